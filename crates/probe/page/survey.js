// Lists a page's controls and forms, each with a target that `findCandidates` takes to mean it alone.

import { wrap } from "./causes.js";
import {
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
import { kindOf, namesOf } from "./names.js";
import { native } from "./native.js";
import { normalize, tidy } from "./normalize.js";
import { hasLoginForm } from "./screen.js";
import { CONTROLS, TEST_IDS } from "./selectors.js";
import { hiddenTarget, usableFor } from "./targets.js";
import { gatherText, readableText } from "./text.js";
import { hiddenByLayout } from "./visibility.js";
/** @import { Purpose } from "./targets.js" */

const MAX_SURVEYED = 600;
const MAX_SURVEY_TEXT = 100_000;
const ROWS = 'li, tr, article, [role="listitem"], [role="row"]';
/** What a dev server lays over a page. */
const DEV_TOOLS = "astro-dev-toolbar, nextjs-portal";
const REGIONS = {
  dialog: 'dialog, [role="dialog"], [role="alertdialog"], .modal',
  navigation: 'nav, header, [role="navigation"], [role="banner"], [role="menu"], [role="tablist"]',
  footer: 'footer, [role="contentinfo"]',
};
/** @type {Record<string, Purpose>} */
const PURPOSES = { field: "fill", select: "select", checkbox: "check", radio: "check", file: "upload" };

/** How often the DOM has changed since the first survey. */
let surveyedChanges = -1;

/** @param {Element} element */
function roleOf(element) {
  const role = element.getAttribute("role") ?? "";
  if (isTextField(element) || isEditable(element)) return "field";
  if (element.matches('input[type="file"]')) return "file";
  if (element instanceof HTMLSelectElement || /^(combobox|listbox)$/.test(role)) return "select";
  if (element.matches('[type="radio"], [role="radio"]')) return "radio";
  if (element.matches('[type="checkbox"], [role="checkbox"], [role="switch"]')) return "checkbox";
  if (addressOf(element)) return "link";
  return /^(option|slider|textbox|searchbox)$/.test(role) || element.matches("[draggable]") ? "other" : "button";
}

/** @param {Element} element */
function addressOf(element) {
  const href = element.getAttribute("href") ?? "";
  return element instanceof HTMLAnchorElement && !/^(#?$|#!$|javascript:)/.test(href) ? element.href : null;
}

/** The same for all names that fit one target exactly or loosely. @param {string} name */
function nameKey(name) {
  return name.toLowerCase().replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, "") || name;
}

/** Text that a flow would read as a variable, or Playwright as its own syntax, cannot be a target. @param {string} text */
function isPlainTarget(text) {
  return text.length <= 69 && !/[{}]|^\w[\w-]*=|^\(?\/\/|>>|^[#.[]\S|:(has-text|text|visible|nth-match)/.test(text);
}

/** @param {Element} element @param {string} name */
function attributeSelector(element, name) {
  const value = element.getAttribute(name);
  // The form of an item has that item's number in its address, and the next run's item has another.
  const tail = name === "action" && /\/\d+(\/[a-z/_-]+)?$/i.exec(value ?? "");
  if (tail) return tail[1] ? `[action$="${tail[1]}"]` : null;
  // Frameworks number their ids anew on each load.
  const isMadeUp = name === "id" && /\d{3}|[:«]|^_|^(radix|mui|headlessui|react|aria|ember)|[-_]\d+$/.test(value ?? "");
  return value && !isMadeUp && value.length < 200 && !/[{}\n"\\]/.test(value) ? `[${name}="${value}"]` : null;
}

/** A CSS selector that matches the element alone. @param {Element} element @param {(Document | ShadowRoot)[]} roots @returns {string} */
function selectorOf(element, roots) {
  const tag = CSS.escape(element.localName);
  const own = (/** @type {string} */ name) => attributeSelector(element, name);
  const marks = [...TEST_IDS, "id", "name", "href", "action"].map(own);
  if (own("name") && own("value") && !isTextField(element)) marks.push(`${own("name")}${own("value")}`);
  const isAlone = (/** @type {string} */ css) =>
    queryAll(css, roots).every((other) => other === element || (addressOf(other) && css.includes("[href=")));
  const marked = marks.flatMap((mark) => (mark ? tag + mark : [])).find(isAlone);
  const parent = element.parentNode;
  if (marked || !parent || element === document.body) return marked ?? tag;
  const place = [...parent.children].filter((other) => other.localName === element.localName).indexOf(element) + 1;
  const around = parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
  return around ? `${selectorOf(around, roots)} > ${tag}:nth-of-type(${place})` : tag;
}

/** A selector for a part of the page that has the element and none of its rivals. @param {Element} element @param {Element[]} rivals */
function scopeWithout(element, rivals) {
  const around = rivals.flatMap(lineage);
  for (const outer of lineage(parentOf(element))) {
    if (around.includes(outer)) break;
    const tag = CSS.escape(outer.localName);
    const marks = [...TEST_IDS, "id", "action", "role"].flatMap((name) => attributeSelector(outer, name) ?? []);
    const isLandmark = /^(nav|main|header|footer|aside|dialog|form|table)$/.test(tag);
    const scopes = [...(isLandmark ? [tag] : []), ...marks.map((mark) => tag + mark)];
    const field = tag === "form" ? outer.querySelector('[name]:not([type="hidden"])') : null;
    const fieldMark = field && attributeSelector(field, "name");
    if (fieldMark) scopes.push(`form:has(${fieldMark})`);
    const free = scopes.find((css) => !around.some((other) => other.matches(css)));
    if (free) return free;
    const label = outer.matches(ROWS) && gatherText(outer, { fields: false }).runs[0]?.node.textContent?.trim();
    const hasLabel = (/** @type {Element} */ other) =>
      other.matches(tag) && other.textContent?.toLowerCase().includes(`${label}`.toLowerCase());
    if (label && isPlainTarget(label) && !/["\\\n]/.test(label) && !around.some(hasLabel))
      return `${tag}:has-text("${label}")`;
  }
  return null;
}

/** Gives the function that names a control as a target. @param {(Document | ShadowRoot)[]} roots */
function targetNamer(roots) {
  /** @type {Map<string, Element[]>} */
  const byName = new Map();
  for (const element of queryAll(`${CONTROLS}, [aria-label], [aria-labelledby], [title], img[alt]`, roots)) {
    if ((element.textContent ?? "").length > 2000 && !element.matches("select, textarea")) continue;
    if (!element.matches("input, select") && hiddenByLayout(element)) continue;
    for (const key of new Set(namesOf(element).map(nameKey))) {
      byName.get(key)?.push(element) ?? byName.set(key, [element]);
    }
  }
  return (/** @type {Element} */ element, /** @type {Purpose} */ purpose, /** @type {string} */ selector) => {
    const isRival = (/** @type {Element} */ other) =>
      !encloses(other, element) &&
      !encloses(element, other) &&
      (purpose !== "point" || kindOf(other) === "control") &&
      (!addressOf(element) || addressOf(other.closest("a[href]") ?? other) !== addressOf(element)) &&
      !hiddenTarget(other, purpose);
    const names = (element.textContent ?? "").length > 2000 ? [] : namesOf(element).filter(isPlainTarget);
    const rivals = names.map((name) =>
      (byName.get(nameKey(name)) ?? [])
        .slice(0, 200)
        .flatMap((other) => usableFor(other, purpose) ?? [])
        .filter(isRival),
    );
    const alone = names.find((_, at) => !rivals[at].length);
    if (alone) return { target: alone, within: null };
    const within = names.length && rivals[0].length < 199 ? scopeWithout(element, rivals[0]) : null;
    return within ? { target: names[0], within } : { target: selector, within: null };
  };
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

export function surveyPage() {
  const root = document.body ?? document.documentElement;
  if (!root) return {};
  if (surveyedChanges < 0) {
    const everything = { subtree: true, childList: true, characterData: true, attributes: true };
    new MutationObserver(() => surveyedChanges++).observe(document, everything);
    surveyedChanges = 0;
    countUnseenEffects();
  }
  const roots = allRoots();
  const name = targetNamer(roots);
  const headings = queryAll('h1, h2, h3, h4, legend, [role="heading"]', roots).filter((one) => !hiddenByLayout(one));
  const isOfApp = (/** @type {Document | ShadowRoot} */ root) =>
    !(root instanceof ShadowRoot && lineage(root.host).some((outer) => outer.matches(DEV_TOOLS)));
  const all = queryAll(CONTROLS, roots.filter(isOfApp)).map((element) => {
    const role = roleOf(element);
    return { element, role, purpose: PURPOSES[role] ?? "point" };
  });
  const shown = all.slice(0, 5000).filter(({ element, purpose }) => !hiddenTarget(element, purpose));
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
    const [selector, row] = [selectorOf(element, roots), element.closest(ROWS)];
    const region = Object.entries(REGIONS).find(([, css]) => element.closest(css))?.[0] ?? "main";
    const current = '[aria-current], [aria-selected="true"], [aria-pressed="true"], .active, .selected';
    return {
      role,
      name: ((element.textContent ?? "").length > 2000 ? "" : (namesOf(element)[0] ?? "")).slice(0, 200),
      ...name(element, purpose, selector),
      selector,
      region,
      href: addressOf(element),
      enabled: isEnabled(element) && !element.matches("input[readonly], textarea[readonly], .disabled"),
      checked: /checkbox|radio/.test(role) ? isChecked(element) : null,
      current: element.matches(current),
      submits: Boolean(ownGroups[at]) && /^(submit|image)$/.test(/** @type {HTMLButtonElement} */ (element).type),
      form: group ? groups.indexOf(group) : null,
      row: row && region === "main" ? { tag: row.localName, text: shortText(row) } : null,
      input: role in PURPOSES ? describeInput(element) : null,
      ...hintsOf(element),
    };
  });
  const isShown = new Set(shown.map(({ element }) => element));
  const folded = all.filter(({ element, role }) => role === "link" && !isShown.has(element)).slice(0, 200);
  return {
    url: location.href,
    title: document.title,
    headings: headings.slice(0, 100).map(shortText).filter(Boolean),
    text: readableText(root, { fields: false }).slice(0, MAX_SURVEY_TEXT),
    controls,
    forms: groups.map((group) => describeForm(group, headings)),
    folded_links: folded.map(({ element }) => ({
      name: normalize(element.textContent ?? "")
        .trim()
        .slice(0, 200),
      href: addressOf(element),
      ...hintsOf(element),
    })),
    omitted: all.length > 5000 ? all.length - listed.length : shown.length - listed.length,
    has_login_form: hasLoginForm(roots),
    state: pageState(),
  };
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
