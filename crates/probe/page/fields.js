// Puts text into fields and code editors, and reads back what they took.

import { encloses, focusedElement, isEditable, isTextField, lineage, valueOf } from "./dom.js";
import { offeredElement, offerElement } from "./element-ids.js";
import { describe } from "./names.js";
import { gatherText, linesOf } from "./text.js";
import { hiddenByLayout, ownOpacity } from "./visibility.js";

/** The fields filled since the last click or key, with the value that each took. @type {Map<Element, string>} */
export const filledFields = new Map();
/** The field that was read last, and whether it has held another value at the end of a key since. @type {{element: Element, value: string | null, hasChanged: boolean} | null} */
let watchedField = null;

/** Whether the browser hands the text to a script, which draws it. @param {Element} element */
export function hasEditContext(element) {
  return "editContext" in element && Boolean(element.editContext);
}

/**
 * The box of the code editor whose keys go to `field`. Such a field is tiny or transparent, and the box draws its text.
 * @param {Element} field
 */
export function editorOf(field) {
  if (!(field instanceof HTMLTextAreaElement) && !hasEditContext(field)) return null;
  if (!field.checkVisibility({ visibilityProperty: true })) return null;
  const around = lineage(field).slice(0, 4);
  const isTiny = (/** @type {Element} */ element) => element.getBoundingClientRect().width <= 16;
  if (!hasEditContext(field) && !around.slice(0, 2).some(isTiny) && ownOpacity(getComputedStyle(field)) > 0)
    return null;
  const box = around.slice(1).find((outer) => !isTiny(outer) && outer.getBoundingClientRect().height >= 10);
  return box && box !== document.body && !hiddenByLayout(box) ? box : null;
}

/** The boxes that belong to a field, innermost first. @param {Element} field */
function boxesAround(field) {
  const isOwn = (/** @type {Element} */ box) => !box.matches("html, body, main") && !box.querySelector("h1, h2");
  return lineage(field).slice(1, 5).filter(isOwn);
}

/** Sets a value as the browser would, past the setters that frameworks put on the element. @param {HTMLInputElement} input @param {string} value */
function setValue(input, value) {
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value")?.set?.call(input, value);
  announceChange(input);
}

/** @param {Element} element */
export function announceChange(element) {
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
}

/**
 * Puts the focus in a field. With a `value`, its text is selected, or set outright where it cannot be typed.
 * @param {{id: number, value?: string | null}} request
 * @returns {"type" | "selectAll" | "done" | "unfocused"}
 */
export function focusField({ id, value }) {
  const element = offeredElement(id);
  if (!(element instanceof HTMLElement || element instanceof SVGElement)) return "unfocused";
  const hadFocus = encloses(element, focusedElement());
  const isEditor = editorOf(element) !== null;
  // A click has just gone to the editor. A field that this does not focus is merely hidden.
  if (isEditor && typeof value === "string") return hadFocus ? "selectAll" : "unfocused";
  element.focus({ preventScroll: true });
  const focused = focusedElement();
  if (!encloses(element, focused) && !(focused && isEditable(element) && encloses(focused, element)))
    return "unfocused";
  if (typeof value !== "string") {
    if (!hadFocus && isTextField(element) && element.selectionStart !== null)
      element.setSelectionRange(element.value.length, element.value.length);
    return "type";
  }
  if (element instanceof HTMLInputElement && /^(date|time|datetime-local|month|week|color|range)$/.test(element.type)) {
    setValue(element, value.trim());
    return "done";
  }
  if (isTextField(element)) element.select();
  else getSelection()?.selectAllChildren(element);
  return "type";
}

/** What a field shows and what stands around it, or null if it has left the page. @param {Element | null} element */
export function describeField(element) {
  if (!element) return null;
  const [value, editor, boxes] = [valueOf(element), editorOf(element), boxesAround(element)];
  const fieldsIn = (/** @type {Element} */ box) => [...box.querySelectorAll("input")].filter(isTextField);
  const own = editor ?? boxes.findLast((box) => fieldsIn(box).length <= 1 && box.localName !== "form");
  const row =
    lineage(element)
      .slice(1, 4)
      .map(fieldsIn)
      .find((fields) => fields.length > 1) ?? [];
  const hasChanged = watchedField?.element === element && watchedField.hasChanged;
  watchedField = { element, value, hasChanged: false };
  return {
    id: offerElement(element),
    description: describe(element),
    value: value ?? "",
    nearby:
      own && (editor || (own.textContent ?? "").length < 5000) ? linesOf(gatherText(own, { fields: false }).runs) : "",
    row: row
      .slice(row.findIndex((field) => field === element))
      .slice(0, 16)
      .map((field) => field.value),
    maxLength: isTextField(element) && element.maxLength >= 0 ? element.maxLength : null,
    isEditor: editor !== null,
    hasChanged,
  };
}

/** The field that keys would go to, or null. */
export function focusedField() {
  const element = document.hasFocus() ? focusedElement() : null;
  return element && (isTextField(element) || isEditable(element) || hasEditContext(element))
    ? describeField(element)
    : null;
}

export function watchKeys() {
  const note = () => watchedField && (watchedField.hasChanged ||= valueOf(watchedField.element) !== watchedField.value);
  window.addEventListener("keyup", note, true);
}

/** Reads a field that was filled, and watches from here on whether it keeps its text. @param {{id: number, lastKey: string | null}} request */
export function filledField({ id, lastKey }) {
  // Some pages hear of new text only by a key.
  if (lastKey)
    offeredElement(id)?.dispatchEvent(new KeyboardEvent("keyup", { key: lastKey, bubbles: true, composed: true }));
  const element = offeredElement(id);
  const value = element && valueOf(element);
  if (element && value?.trim()) filledFields.set(element, value);
  else if (element) filledFields.delete(element);
  return describeField(element);
}

/** For each field filled since the last click or key, in order: whether it has lost its text since. */
export function wipedFields() {
  return [...filledFields].map(([element, value]) => {
    const twin = ["id", "name"].flatMap((name) =>
      element.getAttribute(name)
        ? `${element.localName}[${name}="${CSS.escape(element.getAttribute(name) ?? "")}"]`
        : [],
    );
    const now = element.isConnected ? element : twin.length ? document.querySelector(twin.join()) : null;
    const initial = now && isTextField(now) ? now.defaultValue : "";
    return now !== null && valueOf(now) !== value && [initial, ""].includes(valueOf(now) ?? "");
  });
}
