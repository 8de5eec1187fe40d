// Lists a page's controls and forms, each with a target that `findCandidates` takes to mean it alone.

import { wrap } from "./causes.js";
import { controlsAndClickables } from "./clickables.js";
import { isInDevTools } from "./dev-tools.js";
import {
  addressOf,
  allRoots,
  encloses,
  isChecked,
  isEditable,
  isEnabled,
  isPassword,
  isTextField,
  lineage,
  parentOf,
  queryAll,
  valueOf,
} from "./dom.js";
import { controlNamer } from "./naming.js";
import { native } from "./native.js";
import { normalize, tidy } from "./normalize.js";
import { fadedIn, takeAddedByScrolling } from "./reveal.js";
import { hasLoginForm } from "./screen.js";
import { CONTROLS, REGIONS, ROWS } from "./selectors.js";
import { gatherText, linesOf, readableRuns } from "./text.js";
import { hiddenByLayout, hiddenByStyle, TRANSPARENT } from "./visibility.js";
/** @import { Purpose } from "./targets.js" */

const MAX_SURVEYED = 600;
const MAX_SURVEY_TEXT = 100_000;
/** Controls that say that they open a menu or unfold a part of the page, and have not yet. */
const OPENERS = `[aria-expanded="false"]:not([aria-haspopup="dialog"], [aria-haspopup="listbox"], [role="combobox"]),
  :is([aria-haspopup="menu"], [aria-haspopup="true"], [data-bs-toggle="dropdown"], [data-toggle="dropdown"]):not([aria-expanded="true"])`;
/** @type {Record<string, Purpose>} */
const PURPOSES = { field: "fill", select: "select", checkbox: "check", radio: "check", file: "upload" };

/** How often the DOM has changed since the first survey. */
let surveyedChanges = -1;

/** @param {Element} element */
function roleOf(element) {
  const role = element.getAttribute("role") ?? "";
  if (!element.matches(CONTROLS)) return "other";
  if (isTextField(element) || isEditable(element)) return "field";
  if (element.matches('input[type="file"]')) return "file";
  if (element instanceof HTMLSelectElement || /^(combobox|listbox)$/.test(role)) return "select";
  if (element.matches('[type="radio"], [role="radio"]')) return "radio";
  if (element.matches('[type="checkbox"], [role="checkbox"], [role="switch"]')) return "checkbox";
  if (addressOf(element)) return "link";
  return /^(option|slider|textbox|searchbox)$/.test(role) || element.matches("[draggable]") ? "other" : "button";
}

/** The form of a field; for one without, the smallest box that also has a button. @param {Element} field */
function groupOf(field) {
  const native = /** @type {HTMLInputElement} */ (field).form ?? field.closest("form");
  if (native instanceof HTMLFormElement) return native;
  if (field.closest(ROWS) && /checkbox|radio/.test(roleOf(field))) return null;
  const hasButton = (/** @type {Element} */ box) =>
    [...box.querySelectorAll('button, [type="submit"], [type="button"], [role="button"]')].some(
      (button) => isLooseIn(box, button) && !hiddenByLayout(button),
    );
  return lineage(parentOf(field)).slice(0, 5).find(hasButton) ?? field;
}

/** Whether a button belongs to `box` itself, and not to a form, a row or a menu in it. @param {Element} box @param {Element} button */
function isLooseIn(box, button) {
  const owner = button.closest(`form, ${ROWS}, ${REGIONS.navigation}`);
  return encloses(box, button) && (!owner || encloses(owner, box));
}

/** The buttons at a dialog's foot often stand outside its one form. @param {Element} button @param {Element[]} groups */
function formOfDialog(button, groups) {
  const dialog = button.closest(REGIONS.dialog);
  const inside = dialog && isLooseIn(dialog, button) ? groups.filter((group) => encloses(dialog, group)) : [];
  return inside.length === 1 ? inside[0] : null;
}

/** @param {Element} group @param {Element[]} headings */
function describeForm(group, headings) {
  const isBefore = (/** @type {Element} */ heading) =>
    heading.compareDocumentPosition(group) & heading.DOCUMENT_POSITION_FOLLOWING;
  const heading = headings.find((one) => encloses(group, one)) ?? headings.findLast(isBefore);
  const [isNative, action] = [group instanceof HTMLFormElement, group.getAttribute("action")];
  return {
    name: group.getAttribute("aria-label") ?? (heading ? shortText(heading) : ""),
    method: isNative ? (group.getAttribute("method")?.toUpperCase() ?? null) : null,
    action: isNative && action ? (URL.parse(action, document.baseURI)?.href ?? null) : null,
    is_search: group.closest('[role="search"], search') !== null,
  };
}

/** @param {Element} element */
function shortText(element) {
  return tidy(gatherText(element, { fields: false }).text).slice(0, 200);
}

/** What a field takes, and what it holds. @param {Element} element */
function describeInput(element) {
  const attribute = (/** @type {string} */ name) => element.getAttribute(name) ?? undefined;
  const input = /** @type {HTMLInputElement} */ (element);
  const isList = element instanceof HTMLSelectElement;
  const value = isList ? element.selectedOptions[0]?.label : isPassword(element) ? "" : valueOf(element);
  const plainKind = element instanceof HTMLInputElement ? input.type : element.localName;
  // Text in such a field only narrows a list of choices.
  const isPicker = plainKind === "text" && element.closest('[role="combobox"], .dropdown') !== null;
  const options = isList ? [...element.options].filter((option) => option.value && !option.disabled) : [];
  return {
    kind: isPassword(element) ? "password" : isPicker ? "combobox" : plainKind,
    key: attribute("name") ?? attribute("id"),
    value: value?.slice(0, 2000) ?? "",
    options: options.slice(0, 50).map((option) => option.label),
    required: input.required === true || attribute("aria-required") === "true",
    invalid: (input.willValidate && !input.validity.valid) || attribute("aria-invalid") === "true",
    placeholder: attribute("placeholder"),
    pattern: attribute("pattern"),
    min: attribute("min"),
    max: attribute("max"),
    min_length: input.minLength > 0 ? input.minLength : undefined,
    max_length: input.maxLength > 0 ? input.maxLength : undefined,
  };
}

/** What the markup says of a control's purpose, beside its name. @param {Element} element */
function hintsOf(element) {
  const telling = /^(id|name|value|formaction|onclick|download|hx-|data-(url|method|action|modal|confirm|turbo))/;
  const own = [...element.attributes].filter(({ name }) => telling.test(name) && !isTextField(element));
  const words = own.map(({ name, value }) =>
    /^(download|hx-|data-.*confirm)/.test(name) ? `${name} ${value}` : value,
  );
  const icons = [...element.querySelectorAll("svg, i")].slice(0, 2);
  const classes = [...(isTextField(element) ? [] : [element]), ...icons].flatMap((part) => [...part.classList]);
  return { hints: words.join("\n").slice(0, 400), classes: classes.slice(0, 80).join(" ") };
}

/** Whether it is a transparent button in a row or a group that shows. @param {Element} element */
function mayShowOnHover(element) {
  const row = element.matches('button, a, [role="button"]') && element.closest(`${ROWS}, .group, [class*="group/"]`);
  return Boolean(row && hiddenByStyle(element) === TRANSPARENT && !hiddenByStyle(row));
}

/** A button that prints, copies or plays is not dead, in whatever language it says so. */
function countUnseenEffects() {
  const methods = /** @type {[unknown, string[]][]} */ ([
    [window, ["print"]],
    [navigator, ["share"]],
    [navigator.clipboard, ["write", "writeText", "readText"]],
    [navigator.geolocation, ["getCurrentPosition"]],
    [window.speechSynthesis, ["speak"]],
    [document, ["execCommand"]],
    [Element.prototype, ["requestFullscreen"]],
    [HTMLMediaElement.prototype, ["play", "pause"]],
  ]);
  for (const [owner, names] of methods) {
    for (const name of names)
      wrap(owner, name, (original, self, args) => (surveyedChanges++, Reflect.apply(original, self, args)));
  }
}

/** All but the text of the page, which takes most of the time. */
export function surveyControls() {
  const root = document.body ?? document.documentElement;
  if (!root) return {};
  if (surveyedChanges < 0) {
    const everything = { subtree: true, childList: true, characterData: true, attributes: true };
    new MutationObserver(() => surveyedChanges++).observe(document, everything);
    surveyedChanges = 0;
    countUnseenEffects();
  }
  const roots = allRoots();
  const headings = queryAll('h1, h2, h3, h4, legend, [role="heading"]', roots).filter((one) => !hiddenByLayout(one));
  const elements = controlsAndClickables(roots).filter((element) => !isInDevTools(element));
  const name = controlNamer(roots, elements);
  const all = elements.map((element) => {
    const role = roleOf(element);
    return { element, role, purpose: PURPOSES[role] ?? "point" };
  });
  const shows = (/** @type {(typeof all)[number]} */ { element, purpose }) => {
    // Radix keeps such a copy of each of its checkboxes and lists, for the form to send.
    if (element.matches(':is(input, select)[aria-hidden="true"][tabindex="-1"]:not([type="file"])')) return false;
    const reason = name.whyHidden(element, purpose);
    // A step scrolls to a transparent target.
    return !reason || (reason === TRANSPARENT && fadedIn.has(element));
  };
  // A clickable box without a text or an icon is a backdrop, or the frame of a control.
  const isTold = (/** @type {(typeof all)[number]} */ { element }) =>
    element.matches(CONTROLS) || name.nameOf(element) !== "";
  const shown = all.slice(0, 5000).filter(shows).filter(isTold);
  const isAddedByScrolling = takeAddedByScrolling();
  const listed = shown.slice(0, MAX_SURVEYED);
  const ownGroups = listed.map(({ element, role }) =>
    role in PURPOSES ? groupOf(element) : role === "button" && /** @type {HTMLButtonElement} */ (element).form,
  );
  const groups = [...new Set(ownGroups.flatMap((group) => group || []))];
  const controls = listed.map(({ element, role, purpose }, at) => {
    const isAround = (/** @type {Element} */ box) => isLooseIn(box, element) && box !== element;
    const boxes = role === "button" ? groups.filter(isAround) : [];
    const nearest = boxes.find((box) => !boxes.some((other) => other !== box && encloses(box, other)));
    const group = ownGroups[at] || nearest || (role === "button" && formOfDialog(element, groups));
    const row = element.closest(ROWS);
    const region = Object.entries(REGIONS).find(([, css]) => element.closest(css))?.[0] ?? "main";
    const current = '[aria-current], [aria-selected="true"], [aria-pressed="true"], .active, .selected';
    return {
      role,
      ...name.of(element, purpose),
      region,
      href: addressOf(element),
      enabled: isEnabled(element) && !element.matches("input[readonly], textarea[readonly], .disabled"),
      checked: /checkbox|radio/.test(role) ? isChecked(element) : null,
      current: element.matches(current),
      opens: element.matches(OPENERS),
      needs_scroll: isAddedByScrolling(element),
      submits: Boolean(ownGroups[at]) && /^(submit|image)$/.test(/** @type {HTMLButtonElement} */ (element).type),
      form: group ? groups.indexOf(group) : null,
      row: row && region === "main" ? { tag: row.localName, text: shortText(row) } : null,
      input: role in PURPOSES ? describeInput(element) : null,
      ...hintsOf(element),
    };
  });
  const isShown = new Set(shown.map(({ element }) => element));
  const folded = all.filter(({ element, role }) => role === "link" && !isShown.has(element)).slice(0, 200);
  const waitsForPointer = (/** @type {Element} */ element) => !isShown.has(element) && mayShowOnHover(element);
  const onHover = elements.slice(0, 5000).filter(waitsForPointer).slice(0, 200).map(name.nameOf).filter(Boolean);
  return {
    url: location.href,
    title: document.title,
    headings: headings.slice(0, 100).map(shortText).filter(Boolean),
    controls,
    forms: groups.map((group) => describeForm(group, headings)),
    folded_links: folded.map(({ element }) => ({
      name: normalize(element.textContent ?? "")
        .trim()
        .slice(0, 200),
      href: addressOf(element),
      ...hintsOf(element),
    })),
    on_hover: [...new Set(onHover)].slice(0, 8),
    omitted: all.length > 5000 ? all.length - listed.length : shown.length - listed.length,
    has_login_form: hasLoginForm(roots),
    state: pageState(),
  };
}

export function surveyPage() {
  const [survey, root] = [surveyControls(), document.body ?? document.documentElement];
  const text = root ? linesOf(readableRuns(root, { fields: false })).replaceAll("\n", " ") : "";
  return { ...survey, text: text.slice(0, MAX_SURVEY_TEXT) };
}

/** Differs between two surveys if anything has happened in the page. */
function pageState() {
  let stored = "";
  try {
    stored = native.stringify([{ ...localStorage }, { ...sessionStorage }, document.cookie]);
  } catch {
    // A sandboxed frame has no storage.
  }
  const values = queryAll("input, textarea, select").map((field) => `${valueOf(field)}${isChecked(field)}`);
  const digest = [...`${stored}${values}`].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) | 0, 0);
  return [native.timeOrigin, surveyedChanges, queryAll(":popover-open").length, digest].join();
}

/** Changes within a shadow root are not counted, so a page with one may always have changed. @param {{state: string}} survey */
export function isAsSurveyed({ state }) {
  return allRoots().length === 1 && pageState() === state;
}

/** The requests that `fenceRequests` has held back. @type {string[]} */
const fencedRequests = [];
/** @type {RegExp | null} */
let fencePattern = null;

/**
 * From now on, keeps this document's scripts from sending a write whose method and path match `pattern`.
 * Gives those that were held back since the last call.
 * @param {{pattern: string}} request
 */
export function fenceRequests({ pattern }) {
  const isFenced = (/** @type {unknown} */ method, /** @type {unknown} */ url) => {
    const line = `${method} ${URL.parse(String(url), document.baseURI)?.pathname}`;
    return !/^(get|head) /i.test(line) && Boolean(fencePattern?.test(line)) && fencedRequests.push(line) > 0;
  };
  if (!fencePattern) {
    wrap(window, "fetch", (original, self, args) => {
      const [method, url] = [args[1]?.method ?? args[0]?.method ?? "GET", args[0]?.url ?? args[0]];
      return isFenced(method, url) ? new Promise(() => {}) : Reflect.apply(original, self, args);
    });
    wrap(XMLHttpRequest.prototype, "open", (original, self, args) => {
      if (isFenced(args[0], args[1])) self.send = () => {};
      return Reflect.apply(original, self, args);
    });
  }
  fencePattern = new RegExp(pattern, "i");
  return fencedRequests.splice(0);
}
