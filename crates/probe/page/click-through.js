// Hit testing misses what lets clicks through, although that may well cover a text. Here it is made to see such boxes.

import { pseudoLayers } from "./colour.js";
import { isInDevTools } from "./dev-tools.js";
import { addStyle, allRoots, parentOf, queryAll } from "./dom.js";

const SOLID = { pointerEvents: ["auto", "auto"] };
/** In a layer, so that it outweighs a class such as Bootstrap's `pe-none`. */
const SOLID_SHEET = "@layer { *, ::before, ::after { pointer-events: auto !important } }";
/** For more boxes than this, it is faster to restyle the whole page. */
const MAX_ANIMATIONS = 400;

/** @param {CSSStyleDeclaration} style */
function isClickThrough(style) {
  return style.getPropertyValue("pointer-events") === "none";
}

/** @param {Element} host */
function hasClickThroughPseudo(host) {
  return pseudoLayers(host).some(isClickThrough);
}

/** The app's elements that have a box, or may hand their content on to their parent's. @param {(Document | ShadowRoot)[]} roots */
function renderedElements(roots) {
  const isRendered = (/** @type {Element} */ one) => one.checkVisibility() || parentOf(one)?.checkVisibility();
  return queryAll("*", roots).filter((one) => !isInDevTools(one) && isRendered(one));
}

/** The last resort, since the page can see it. Gives the function that undoes it. @param {Element} element */
function solidifyInline(element) {
  const { style } = /** @type {HTMLElement} */ (element);
  const [value, priority] = [style.getPropertyValue("pointer-events"), style.getPropertyPriority("pointer-events")];
  style.setProperty("pointer-events", "auto", "important");
  return () => style.setProperty("pointer-events", value, priority);
}

/**
 * Runs `look` while hit testing also sees the boxes that let clicks through. An animation restyles one box without a
 * change to the DOM. A style sheet restyles the whole page twice, so it is only for `!important` and for many boxes.
 * @template T @param {() => T} look
 */
export function seeingAllLayers(look) {
  /** @type {(() => void)[]} */
  const undos = [];
  /** @param {Element} element @param {string} [pseudoElement] */
  const animate = (element, pseudoElement) => {
    const animation = element.animate(SOLID, { duration: 1e6, pseudoElement });
    undos.push(() => animation.cancel());
  };
  const clickThrough = (/** @type {Element[]} */ some) => some.filter((one) => isClickThrough(getComputedStyle(one)));
  try {
    const roots = allRoots();
    const all = renderedElements(roots);
    let left = clickThrough(all);
    // Most of them only inherit it.
    for (let round = 0; left.length && round < 3; round++) {
      const known = new Set(left);
      const outermost = left.filter((one) => !known.has(parentOf(one) ?? document.head));
      if (outermost.length > MAX_ANIMATIONS) break;
      outermost.forEach((one) => animate(one));
      left = clickThrough(left);
    }
    // What is left needs the style sheet, which covers every `::before` and `::after` too.
    const hosts = left.length ? [] : all.filter(hasClickThroughPseudo);
    for (const host of hosts.slice(0, MAX_ANIMATIONS)) ["::before", "::after"].forEach((it) => animate(host, it));
    if (left.length || hosts.some(hasClickThroughPseudo)) {
      undos.push(addStyle(SOLID_SHEET, roots));
      undos.push(...clickThrough(left).slice(0, MAX_ANIMATIONS).map(solidifyInline));
    }
    return look();
  } finally {
    undos.forEach((undo) => undo());
  }
}
