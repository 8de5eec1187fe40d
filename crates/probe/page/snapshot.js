// Reads a page so that two versions of an app can be compared by it: its text and its controls, each with its place.

import { DEV_TOOLS } from "./dev-tools.js";
import { allRoots, firstMatch, isChecked, lineage, queryAll } from "./dom.js";
import { native } from "./native.js";
import { tidy } from "./normalize.js";
import { remembering } from "./remembering.js";
import { surveyControls } from "./survey.js";
import { gatherText } from "./text.js";
import { hiddenText } from "./visibility.js";

const MAX_LINES = 5000;
/** Each text of a smaller page is tested for being cut off or transparent. */
const MAX_TESTED_RUNS = 400;
const ROWS = 'li, tr, option, [role="listitem"], [role="row"], [role="option"], [role^="menuitem"]';
/** What comes and goes by a timer, and is compared as an alert. And what a dev server adds. */
const UNCOMPARED =
  "[data-sonner-toaster], .Toastify, .toast, .MuiSnackbar-root, .ant-message, .ant-notification, " +
  `next-route-announcer, vite-error-overlay, ${DEV_TOOLS}`;
const STATES = ["expanded", "pressed", "selected", "invalid", "required"];

/** Gives the function that tells an element's place. It remembers what it has worked out. */
function placeFinder() {
  /** @type {Map<Element, {group: string, part: string}>} */
  const places = new Map();
  const isShort = (/** @type {Element} */ element) => (element.textContent ?? "").length < 500;
  /** Whether its children are boxes of one make, as cards are. */
  const isList = remembering((/** @type {Element} */ parent) => {
    const [first, ...rest] = parent.children;
    const isLike = (/** @type {Element} */ other) =>
      other.localName === first.localName && other.className === first.className && isShort(other);
    const isBox = () => (first.className || first.localName === "article") && !first.matches("button, input, label");
    return rest.length > 0 && Boolean(isBox()) && rest.every(isLike);
  });
  /** @param {Element} element @returns {{group: string, part: string}} */
  const placeOf = (element) => {
    const known = places.get(element);
    if (known) return known;
    const parent = lineage(element)[1];
    let place = { group: "", part: "" };
    if (parent && element !== document.body) {
      const outer = placeOf(parent);
      if (!outer.part && isShort(element) && (element.matches(ROWS) || isList(parent))) {
        place = { group: `${outer.group}/*`, part: element.localName };
      } else {
        let number = 1;
        for (let other = element.previousElementSibling; other; other = other.previousElementSibling)
          number += Number(other.localName === element.localName);
        const step = `/${element.localName}${number}`;
        place = outer.part ? { ...outer, part: outer.part + step } : { group: outer.group + step, part: "" };
      }
    }
    places.set(element, place);
    return place;
  };
  return placeOf;
}

/** Takes the present time out of a text. Any other time stays. @param {string} text */
function withoutClock(text) {
  return text.replace(/\b(\d{1,2}):(\d\d):\d\d\b/g, (time, hours, minutes) => {
    const now = new Date();
    const age = ((now.getHours() - hours) * 60 + now.getMinutes() - minutes + 1440) % 720;
    return age < 3 ? "HH:MM:SS" : time;
  });
}

/** @param {Element} element */
function isUncompared(element) {
  const isToast = (/** @type {Element} */ outer) =>
    outer.matches('[aria-live], [role="status"], [role="alert"]') &&
    lineage(outer).some((box) => getComputedStyle(box).position === "fixed") &&
    !outer.closest('dialog, [role="dialog"]');
  return lineage(element).some((outer) => outer.matches(UNCOMPARED) || isToast(outer));
}

/** @param {Element} root @param {ReturnType<typeof placeFinder>} placeOf */
function readLines(root, placeOf) {
  const { runs } = gatherText(root, { fields: false, without: DEV_TOOLS });
  /** @type {{text: string, element: Element}[]} */
  const lines = [];
  for (const run of runs) {
    const element = run.node instanceof Element ? run.node : run.node.parentElement;
    if (!element || (runs.length <= MAX_TESTED_RUNS && isTooSmall(run.node))) continue;
    const last = lines[lines.length - 1];
    if (last && !run.opensClause) last.text += run.gap + run.text;
    else if (lines.length < MAX_LINES) lines.push({ text: run.text, element });
  }
  const options = queryAll("select option").filter((option) => option.closest("select")?.checkVisibility());
  lines.push(...options.slice(0, 300).map((element) => ({ text: element.textContent ?? "", element })));
  const shown = lines.filter(({ text, element }) => text.trim() && !isUncompared(element));
  return shown.map(({ text, element }) => ({ text: withoutClock(tidy(text)), place: placeOf(element) }));
}

/** Whether a text takes no room. What covers it or lets it blend in is a matter of layout. @param {Node} node */
function isTooSmall(node) {
  const range = document.createRange();
  range.selectNodeContents(node);
  const { width, height } = range.getBoundingClientRect();
  return node instanceof Text && width * height < 1 && Boolean(hiddenText(range));
}

/** Whether a click would land elsewhere, as behind a dialog. @param {Element} element */
function isCovered(element) {
  if (element.closest('[inert], [aria-hidden="true"]') || getComputedStyle(element).pointerEvents === "none")
    return true;
  const modal = firstMatch('dialog:modal, [aria-modal="true"]');
  if (modal?.checkVisibility() && !modal.contains(element) && !element.closest('[role="listbox"], [role="menu"]'))
    return true;
  const box = element.getBoundingClientRect();
  const top = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
  const floats = (/** @type {Element} */ outer) =>
    !lineage(element).includes(outer) && /fixed|absolute/.test(getComputedStyle(outer).position);
  return Boolean(top) && !element.contains(top) && lineage(/** @type {Element} */ (top)).some(floats);
}

/** @param {string} text */
function digest(text) {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (sum * 31 + text.charCodeAt(at)) | 0;
  return String(sum);
}

function storageDigest() {
  try {
    return digest(native.stringify([{ ...localStorage }, { ...sessionStorage }, document.cookie]));
  } catch {
    // A sandboxed frame has no storage.
    return "";
  }
}

/** The survey of this frame without its text, and its snapshot. */
export function snapshotPage() {
  const [survey, root] = [surveyControls(), document.body];
  if (!root || !survey.controls) return [survey, {}];
  const [placeOf, roots] = [placeFinder(), allRoots()];
  const controls = survey.controls.flatMap((control) => {
    const { role, target, within, near, selector, href, enabled, input } = control;
    // No check can pin an icon, so one that is swapped is no changed text.
    const name = control.icon ? "" : control.name;
    // Links to one address share a selector.
    const matches = queryAll(selector, roots);
    const element = matches.find((match) => match.checkVisibility()) ?? matches[0];
    if (!element || isUncompared(element)) return [];
    const states = STATES.filter((state) => element.getAttribute(`aria-${state}`) === "true");
    if (!enabled) states.push("disabled");
    if (input?.required && !states.includes("required")) states.push("required");
    if (isChecked(element)) states.push("checked");
    if (element.matches('[aria-current]:not([aria-current="false"])')) states.push("current");
    if (input?.kind === "password") states.push("masked");
    const value = /checkbox|radio/.test(role) ? "" : (input?.value ?? "");
    const [state, place] = [states.join(", "), placeOf(element)];
    return { role, name, target, within, near, selector, href, state, value, place, is_covered: isCovered(element) };
  });
  const lines = readLines(root, placeOf);
  if (document.title && window === window.top)
    lines.push({ text: document.title, place: { group: "title", part: "" } });
  const { backgroundColor, color, fontFamily, direction } = getComputedStyle(root);
  const theme = [backgroundColor, color, fontFamily, direction, getComputedStyle(document.documentElement).colorScheme];
  const digests = { activity: survey.state, theme: digest(theme.join()), storage: storageDigest() };
  return [survey, { address: location.href, lines, controls, digests }];
}
