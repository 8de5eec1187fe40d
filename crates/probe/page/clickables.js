// What takes clicks without being a control: a card, a row or an icon with a script behind it.

import { parentOf, queryAll } from "./dom.js";
import { CONTROLS } from "./selectors.js";

/** @param {Element | null} element */
function showsHand(element) {
  return element !== null && getComputedStyle(element).cursor === "pointer";
}

/** Whether `element` is the outermost part of such a thing. @param {Element} element */
export function isClickable(element) {
  // React sets `onclick` for `onClick`. Around controls, a handler mostly just stops their clicks or closes a menu.
  const hasHandler = /** @type {HTMLElement} */ (element).onclick && !element.querySelector(CONTROLS);
  if (!hasHandler && !(showsHand(element) && !showsHand(parentOf(element)))) return false;
  return !element.closest(CONTROLS) && !element.closest("label")?.control && !element.matches("html, body");
}

/** The controls and the clickable boxes, in the order of the document. @param {(Document | ShadowRoot)[]} roots */
export function controlsAndClickables(roots) {
  return queryAll("*", roots).filter((element) => element.matches(CONTROLS) || isClickable(element));
}
