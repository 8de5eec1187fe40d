// The states of an element that only some expectations ask for.

import { parseColour } from "./colour.js";
import { area, inView } from "./geometry.js";

/** Whether the page marks a field as refused, or the browser would refuse to send it. @param {Element} element */
export function isRefused(element) {
  if (element.matches('[aria-invalid]:not([aria-invalid="false"], [aria-invalid=""]), .is-invalid')) return true;
  if (!element.matches(":is(input, select, textarea):invalid")) return false;
  const { form, validity } = /** @type {HTMLInputElement} */ (element);
  // With `novalidate`, the form is sent all the same.
  return !form?.noValidate || validity.customError || form.matches(".was-validated");
}

/** Whether half of it is in view, or it fills half the window. @param {Element} element */
export function isInView(element) {
  const box = element.getBoundingClientRect();
  const fitting = Math.min(box.width, innerWidth) * Math.min(box.height, innerHeight);
  return fitting > 0 && area(inView(box, element)) >= fitting / 2;
}

/** A computed style. The same colour in another notation is given as `wanted`. @param {Element} element @param {[string, string]} style */
export function styleOf(element, [name, wanted]) {
  const computed = getComputedStyle(element).getPropertyValue(name);
  const channels = (/** @type {string} */ css) => {
    const [red, green, blue, alpha] = parseColour(css);
    return [red, green, blue, alpha * 255];
  };
  const isColour = (/** @type {string} */ css) =>
    CSS.supports("color", css) && !/^(current|inherit|initial|unset|revert|var\()/i.test(css);
  if (!isColour(computed) || !isColour(wanted)) return computed || null;
  const [found, meant] = [channels(computed), channels(wanted)];
  return found.every((channel, at) => Math.abs(channel - meant[at]) <= 1) ? wanted : computed;
}
