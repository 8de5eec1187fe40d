// Reports what a person does, with each control named as `look` names it.

import { wrap } from "./causes.js";
import { encloses, isChecked, isEditable, isPassword, isTextField, lineage, queryAll, valueOf } from "./dom.js";
import { domRevision } from "./mutations.js";
import { emit, native } from "./native.js";
import { tidy } from "./normalize.js";
import { buttonAt, showBar, tell } from "./recorder-bar.js";
import { surveyControls } from "./survey.js";
import { gatherText } from "./text.js";

/** @typedef {{target: string, selector?: string, role?: string}} Control */

/** How long a page has to answer a click on something that is no control. */
const REACTION_MS = 700;
const MAX_TARGET_CHARS = 60;
const MAX_CHECKED_CHARS = 120;
/** The keys that only move through a text or edit it, which a `fill` covers. */
const EDITING_KEY = /^(Backspace|Delete|Home|End|Page\w+|Arrow(Left|Right)|[acvxyz])$/i;
const UNRECORDED_KEY = /^(Shift|Control|Alt|AltGraph|Meta|CapsLock|Tab|Dead|Process|Unidentified|F5|F12)$/;

/** A click on no control, which counts only if the page reacts. @type {{gesture: object, revision: number} | null} */
let unsure = null;
/** The field that is being typed into, as it was before that. @type {{element: Element, control: Control, isSecret: boolean} | null} */
let typing = null;
/** Whether the next click points at a text to check. */
let isPointing = false;
/** Whether the events of the click in hand are the recorder's, and not the page's. */
let isOwnClick = false;

/** @param {boolean} [hasReacted] */
function settleUnsure(hasReacted = unsure?.revision !== domRevision) {
  if (unsure && hasReacted) emit("gesture", unsure.gesture);
  unsure = null;
}

/** @param {string} kind @param {object} [details] */
function report(kind, details) {
  settleUnsure();
  emit("gesture", { kind, ...details });
}

/** @param {Event} event */
function targetOf(event) {
  return event.composedPath().find((node) => node instanceof Element) ?? document.documentElement;
}

/** The innermost control that `element` is or is in. @param {Element} element */
function controlAround(element) {
  const around = lineage(element);
  const found = (surveyControls().controls ?? []).flatMap((control) => {
    const own = queryAll(control.selector).find((match) => encloses(match, element));
    return own ? { control: /** @type {Control} */ (control), element: own } : [];
  });
  return found.sort((one, other) => around.indexOf(one.element) - around.indexOf(other.element))[0];
}

/** @param {Element} element */
function textOf(element) {
  return tidy(gatherText(element, { fields: false }).text);
}

/** Whether using `element` ends in an `input` event, which says more than the click. @param {Element} element */
function reportsItself(element) {
  if (isTextField(element)) return !element.readOnly && !element.matches('[role="combobox"]');
  return (
    isEditable(element) ||
    element.matches('select, option, input:not([type="submit"], [type="button"], [type="reset"], [type="image"])')
  );
}

/** @param {MouseEvent} event @param {number} count */
function clickOnNoControl(event, count) {
  const target = textOf(targetOf(event));
  return target && target.length <= MAX_TARGET_CHARS
    ? { kind: "click", control: { target }, isRight: event.button === 2, count }
    : { kind: "clickAt", x: Math.max(0, Math.round(event.pageX)), y: Math.max(0, Math.round(event.pageY)) };
}

/** Menus open when the button goes down, and may have gone by the time of the click. @param {PointerEvent} event */
function notePointer(event) {
  const element = targetOf(event);
  const labelled = element.closest("a[href], button") ? null : element.closest("label")?.control;
  if (event.button === 1 || reportsItself(labelled ?? element)) return settleUnsure();
  const found = controlAround(labelled ?? element);
  if (!found) {
    settleUnsure();
    const own = (unsure = { gesture: clickOnNoControl(event, 1), revision: domRevision });
    return void native.setTimeout(() => unsure === own && settleUnsure(), REACTION_MS);
  }
  const { control } = found;
  if (/checkbox|radio/.test(control.role ?? "") && event.button === 0)
    return report("check", { control, checked: control.role === "radio" || !isChecked(found.element) });
  report("click", { control, isRight: event.button === 2, count: 1 });
}

/** @param {MouseEvent} event */
function noteDoubleClick(event) {
  const element = targetOf(event);
  if (reportsItself(element)) return;
  if (controlAround(element)) return report("doubled");
  unsure = { gesture: clickOnNoControl(event, 2), revision: domRevision };
}

/** @param {Event} event */
function noteInput(event) {
  const element = targetOf(event);
  const known = typing?.element === element ? typing : null;
  const control = known?.control ?? controlAround(element)?.control;
  if (!control) return;
  if (element instanceof HTMLSelectElement)
    return report("select", { control, options: [...element.selectedOptions].map((option) => option.label) });
  if (element instanceof HTMLInputElement && element.files)
    return report("upload", { control, files: [...element.files].map((file) => file.name) });
  if (element.matches('[type="checkbox"], [type="radio"]'))
    return report("check", { control, checked: isChecked(element) });
  // A password stays one when the person has it shown.
  typing = { element, control, isSecret: Boolean(known?.isSecret) || isPassword(element) };
  report("fill", { control, value: valueOf(element) ?? "", isSecret: typing.isSecret });
}

/** @param {KeyboardEvent} event */
function noteKey(event) {
  const [element, { key }] = [targetOf(event), event];
  const isChord = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const isOfBrowser = isChord && (/^[lrtw]$/i.test(key) || event.altKey);
  if (event.isComposing || UNRECORDED_KEY.test(key) || isOfBrowser) return;
  if (reportsItself(element) || isTextField(element)) {
    const isOwn = key === "Enter" ? !isChord && !element.matches("input") : key.length === 1 && !isChord;
    const movesChoice = key.startsWith("Arrow") && !element.matches('[role="combobox"], [aria-autocomplete]');
    if (isOwn || movesChoice || EDITING_KEY.test(key)) return;
  }
  const held = [
    (event.ctrlKey || event.metaKey) && "ControlOrMeta",
    event.shiftKey && (isChord || key.length > 1) && "Shift",
  ];
  // The focus may have come here by Tab, which is not recorded.
  const control = /^(Enter| )$/.test(key)
    ? (typing?.element === element ? typing : controlAround(element))?.control
    : null;
  report("press", { control, key: [...held.filter(Boolean), key === " " ? "Space" : key].join("+") });
}

/** Checks the text under the pointer, up to its last whole word that fits. @param {PointerEvent} event */
function point(event) {
  const text = textOf(targetOf(event));
  const checked = text.length > MAX_CHECKED_CHARS ? text.slice(0, MAX_CHECKED_CHARS).replace(/ \S*$/, "") : text;
  if (checked) report("point", { text: checked });
  isPointing = !checked && isPointing;
  tell(checked ? `Checked “${checked.slice(0, 30)}”` : "That is no text");
  native.setTimeout(() => !isPointing && tell(), 1500);
}

/** Takes a click on the bar, or one that points at a text. Tells whether it was such a click. @param {PointerEvent} event */
function takeOwnClick(event) {
  const button = buttonAt(event.clientX, event.clientY);
  if (button === "finish") report("finish");
  else if (button === "check") {
    isPointing = !isPointing;
    tell(isPointing ? "Click the text" : undefined);
  } else if (isPointing || event.altKey) point(event);
  else return false;
  return true;
}

function watchDialogs() {
  for (const kind of ["alert", "confirm", "prompt"]) {
    wrap(window, kind, (original, self, args) => {
      settleUnsure(true);
      const answer = Reflect.apply(original, self, args);
      report("dialog", {
        accept: answer !== false && answer !== null,
        value: typeof answer === "string" ? answer : null,
      });
      return answer;
    });
  }
}

/** A page hears of each move that it makes itself. One that it has not heard of came from the address bar. @param {boolean} isNewDocument */
function watchAddress(isNewDocument) {
  const navigation = Reflect.get(window, "navigation");
  navigation?.addEventListener("navigate", (/** @type {any} */ { navigationType, userInitiated, destination }) => {
    if (navigationType === "traverse" && userInitiated)
      report("travel", { forward: destination.index > navigation.currentEntry.index });
    else settleUnsure(true);
    if (!destination.sameDocument) report("leaves");
  });
  const [entry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  // Where a browser has no `navigation`, the referrer tells a link from the address bar.
  if (isNewDocument && !navigation?.currentEntry && document.referrer && entry?.type === "navigate") report("leaves");
  if (isNewDocument) report("arrived", { url: location.href, isReload: entry?.type === "reload" });
}

/** @param {{isNewDocument: boolean}} request */
export function startRecorder({ isNewDocument }) {
  /** @param {string} type @param {(event: any) => void} listener */
  const listen = (type, listener) => window.addEventListener(type, (event) => event.isTrusted && listener(event), true);
  listen("pointerdown", (event) => (isOwnClick = takeOwnClick(event)) || notePointer(event));
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick"])
    listen(type, (event) => isOwnClick && (event.preventDefault(), event.stopImmediatePropagation()));
  listen("dblclick", noteDoubleClick);
  listen("input", noteInput);
  listen("keydown", (event) => ((isOwnClick = false), noteKey(event)));
  watchDialogs();
  if (window !== window.top) return;
  watchAddress(isNewDocument);
  if (document.readyState === "complete") showBar();
  else window.addEventListener("load", showBar);
  // A dialog that opens lies over it, and a page that draws its whole document anew drops it.
  listen("pointerup", () => native.setTimeout(showBar, REACTION_MS + 50));
}
