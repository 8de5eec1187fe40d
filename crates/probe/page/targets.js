// Finds the elements that a target may mean.

import { isClickable } from "./clickables.js";
import {
  allRoots,
  encloses,
  inScope,
  isChecked,
  isEditable,
  isTextField,
  lineage,
  parentOf,
  queryAll,
  select,
} from "./dom.js";
import { offered, offerElement } from "./element-ids.js";
import { editorOf, hasEditContext } from "./fields.js";
import { iconName, iconOf, ICONS } from "./icons.js";
import { reach } from "./input.js";
import { describe, kindOf, labelsOf, nameFitter, namesOf } from "./names.js";
import { nearFinder } from "./near.js";
import { tidy } from "./normalize.js";
import { once, remembering } from "./remembering.js";
import { CONTROLS, FITS, HOLDERS, TEST_IDS } from "./selectors.js";
import { gatherText, stretchesOf } from "./text.js";
import { coaxIntoView, handleOf, hiddenByLayout, NO_SIZE, OUT_OF_REACH, TRANSPARENT } from "./visibility.js";

/** @typedef {"point" | "fill" | "select" | "check" | "upload" | "read"} Purpose */

/** The element that `purpose` acts on when a target matches `element`, if any. @param {Element} element @param {Purpose} purpose @returns {Element | null} */
export function usableFor(element, purpose) {
  const fits = {
    point: () => true,
    read: () => true,
    fill: (/** @type {Element} */ e) => isTextField(e) || isEditable(e) || hasEditContext(e),
    select: (/** @type {Element} */ e) => e.matches('select, [role="combobox"], [role="listbox"], [aria-haspopup]'),
    check: (/** @type {Element} */ e) => !(e instanceof HTMLLabelElement) && isChecked(e) !== null,
    upload: (/** @type {Element} */ e) => !isTextField(e) && !(e instanceof HTMLLabelElement && e.control),
  }[purpose];
  if (fits(element)) return element;
  const control = element instanceof HTMLLabelElement ? element.control : null;
  // A test id often stands on the wrapper of a field.
  const inner = control
    ? [control]
    : queryAll(CONTROLS, [/** @type {ShadowRoot} */ (element.shadowRoot ?? /** @type {unknown} */ (element))]);
  const usable = inner.filter(fits);
  return usable.length === 1 ? usable[0] : null;
}

/** @param {Element} element @param {Purpose} purpose */
export function hiddenTarget(element, purpose) {
  if (purpose === "upload" && element.matches('input[type="file"]')) return null;
  if (/fill|point/.test(purpose) && editorOf(element)) return null;
  const reason = hiddenByLayout(handleOf(element));
  const parent = parentOf(element);
  const isStyled =
    reason === TRANSPARENT &&
    element.matches('[type="checkbox"], [type="radio"], select') &&
    parent &&
    !hiddenByLayout(parent);
  return isStyled ? null : reason;
}

/** @param {string} target @returns {[Element[], string]} The matches, and how well a selector of this form fits. */
function selectorMatches(target) {
  const isPlaywrights =
    /^(text|css|xpath|role|id|data-testid)=|^\(?\/\/|>>|:(has-text|text|text-is|text-matches|visible|nth-match)\b/.test(
      target,
    );
  const isCss = CSS.supports(`selector(:not(${target}))`);
  if (isPlaywrights || (isCss && /[#.[>:]/.test(target))) return [select(target), "selector"];
  return [isCss && /^[a-z][a-z0-9 -]*$/.test(target) ? queryAll(target) : [], "tag"];
}

/** Elements that are no controls, but have the target as their text. @param {ReturnType<typeof nameFitter>} fit @param {string} target @param {number} limit */
function textMatches(fit, target, limit) {
  const gathered = gatherText(document.documentElement, { fields: false });
  const { runs } = gathered;
  /** @type {Map<Element, string>} */
  const found = new Map();
  for (const { first, last } of stretchesOf(target, gathered)) {
    const element = lineage(parentOf(runs[first].node)).find((outer) => encloses(outer, parentOf(runs[last].node)));
    const isName = lineage(element ?? null).some(
      (outer) =>
        (outer.matches(CONTROLS) && !outer.matches(HOLDERS)) || (outer instanceof HTMLLabelElement && outer.control),
    );
    const fitness = element && !isName && fit(tidy(gatherText(element, { fields: false }).text), element);
    if (fitness) found.set(element, fitness);
    if (found.size > limit) break;
  }
  return found;
}

/**
 * Controls without a name whose icon is the target: "trash icon" is such a control's name, and "trash" will do.
 * @param {string} target @param {(Document | ShadowRoot)[]} roots
 */
function iconMatches(target, roots) {
  const written = target.toLowerCase().replace(/[-_\s]+/g, " ");
  const wanted = written.replace(/ icon$/, "");
  const icons = /^[a-z ]+$/.test(wanted) ? queryAll(`${ICONS}, :is(${CONTROLS})[class]`, roots) : [];
  const ownerOf = (/** @type {Element} */ icon) =>
    lineage(icon).find((outer) => outer.matches(CONTROLS) || isClickable(outer)) ?? [];
  const owners = new Set(icons.filter((icon) => iconName(icon) === wanted).flatMap(ownerOf));
  const unnamed = [...owners].filter((owner) => !namesOf(owner).length && iconOf(owner) === wanted);
  return new Map(unnamed.map((owner) => [owner, written === wanted ? "icon" : "exact"]));
}

/**
 * Whether `part` only belongs to the control `main`: as a piece of its label, its hidden copy, or the button that opens it.
 * @param {Element} part @param {Element} main @param {Purpose} purpose
 */
function isPartOf(part, main, purpose) {
  if (!part.matches(CONTROLS)) return purpose === "point" && part.closest("label")?.control === main;
  const standing = (/** @type {Element} */ one) =>
    one.matches('[aria-hidden="true"]') ? 0 : purpose === "select" && one.matches('select, [role="combobox"]') ? 2 : 1;
  return standing(part) < standing(main) && labelsOf(part).some((label) => labelsOf(main).includes(label));
}

/** @param {{target: string, within?: string | null, near?: string | null, purpose: Purpose, partial: boolean}} query */
export function findCandidates({ target, within, near, purpose, partial }) {
  target = target.trim();
  const [fit, roots] = [nameFitter(target, partial), allRoots()];
  /** @type {Map<Element, string>} */
  const found = new Map();
  /** @param {Element} match @param {string | null} fitness */
  const offer = (match, fitness) => {
    const element = fitness && usableFor(match, purpose);
    const earlier = element && found.get(element);
    if (element && (!earlier || FITS.indexOf(fitness) < FITS.indexOf(earlier))) found.set(element, fitness);
  };
  const [selected, selectorFit] = selectorMatches(target);
  for (const element of selected) offer(element, selectorFit);
  const having = (/** @type {string[]} */ names) =>
    queryAll(names.map((name) => `[${name}="${CSS.escape(target)}"]`).join(), roots);
  for (const element of having(TEST_IDS)) offer(element, "test-id");
  for (const element of having(["id", "name"])) offer(element, "attribute");
  for (const element of queryAll(`${CONTROLS}, [aria-label], [aria-labelledby], [title], img[alt]`, roots)) {
    const isNamed = purpose === "point" || purpose === "read" || element.matches(CONTROLS);
    if (
      !isNamed ||
      ((element.textContent ?? "").length > 2000 && !element.matches("select, textarea") && !isEditable(element))
    )
      continue;
    for (const name of new Set(namesOf(element))) offer(element, fit(name, element));
  }
  const finder = once(nearFinder);
  const shows = remembering((/** @type {Element} */ element) => !hiddenTarget(element, purpose));
  const meant = () => {
    const all = inScope([...found.keys()], within);
    if (typeof near !== "string") return all;
    // A mere mention of the target beside the text must not hide the control that is a little further off.
    const isStrong = (/** @type {Element} */ element) =>
      /test-id|selector/.test(found.get(element) ?? "") ||
      (/exact|loose/.test(found.get(element) ?? "") && /control|field/.test(kindOf(element)));
    const isIcon = (/** @type {Element} */ element) => found.get(element) === "icon";
    const beside = (/** @type {Element[]} */ some) => (some.length ? finder().beside(some, near, partial, shows) : []);
    const strong = beside(all.filter(isStrong));
    return strong.some(shows) ? strong : [...new Set([...strong, ...beside(all.filter(isIcon)), ...beside(all)])];
  };
  let matches = meant();
  if (!matches.some((element) => found.get(element) === "exact" && kindOf(element) === "control" && shows(element))) {
    if (/point|upload|read/.test(purpose))
      textMatches(fit, target, near || within ? Infinity : 50).forEach((fitness, element) => offer(element, fitness));
    iconMatches(target, roots).forEach((fitness, element) => offer(element, fitness));
    matches = meant();
  }

  const rank = (/** @type {Element} */ element) => FITS.indexOf(found.get(element) ?? "tag");
  const ranked = matches.sort((a, b) => rank(a) - rank(b));
  const hidden = new Map(ranked.slice(0, 2000).map((element) => [element, hiddenTarget(element, purpose)]));
  const visible = ranked.filter((element) => hidden.get(element) === null).slice(0, 50);
  // A link around a button, or a menu item around a link, is one control.
  const wraps = (/** @type {Element} */ outer) =>
    found.get(outer) !== "selector" &&
    visible.some(
      (inner) =>
        inner !== outer &&
        rank(inner) <= rank(outer) &&
        encloses(outer, inner) &&
        (kindOf(inner) === "control" || kindOf(outer) !== "control"),
    );
  const isPart = (/** @type {Element} */ part) =>
    visible.some((main) => rank(main) <= rank(part) && isPartOf(part, main, purpose));
  const distinct = visible.filter((element) => !wraps(element) && !isPart(element));
  const unseen = ranked.filter((element) => hidden.get(element)).slice(0, 3);
  if (!distinct.length && hidden.get(unseen[0]) === TRANSPARENT) coaxIntoView(unseen[0]);
  if (offered.size > 500) offered.clear();
  return [...distinct, ...unseen].map((element) => {
    const link = element.closest("a[href]");
    const address =
      link instanceof HTMLAnchorElement && !/^(#?$|#!|javascript:)/.test(link.getAttribute("href") ?? "")
        ? link.href
        : null;
    // Controls of one name differ only by their rows.
    const row = near && distinct.length > 1 ? finder().rowOf(element) : null;
    const rowText = row ? tidy(gatherText(row, { fields: false }).text) : "";
    return {
      id: offerElement(element),
      description: describe(element) + (rowText && ` in "${rowText.split(" ").slice(0, 8).join(" ")}"`),
      fit: found.get(element),
      kind: kindOf(element),
      hidden: hidden.get(element),
      outOfReach: [OUT_OF_REACH, NO_SIZE].includes(hidden.get(element) ?? ""),
      covered: distinct.length > 1 && !hidden.get(element) && "blocked" in reach(element, false),
      address,
      leadsHere: address !== null && !address.includes("#") && address.split("?")[0] === location.href.split(/[?#]/)[0],
    };
  });
}

/** The visible controls that could serve `purpose`, for suggestions. @param {{purpose: Purpose}} query */
export function listControls({ purpose }) {
  const usable = queryAll(CONTROLS)
    .filter((element) => usableFor(element, purpose) === element)
    .slice(0, 1000);
  return usable.filter((element) => !hiddenTarget(element, purpose)).map(describe);
}
