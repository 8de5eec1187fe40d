// Hit testing misses what lets clicks through, although that may well cover a text. Here it is made to see such boxes.

import { pseudoLayers } from "./colour.js";
import { addStyle, allRoots, lineage, parentOf, queryAll } from "./dom.js";
import { DEV_TOOLS } from "./selectors.js";

const SOLID = { pointerEvents: ["auto", "auto"] };
/** In a layer, so that it outweighs a class such as Bootstrap's `pe-none`. */
const SOLID_SHEET = "@layer { *, ::before, ::after { pointer-events: auto !important } }";
/** For more boxes than this, it is faster to restyle the whole page. */
const MAX_ANIMATIONS = 400;
/** On a larger page, to ask each element for its `::before` and `::after` takes too long for a look at every change. */
const MAX_WATCHED_HOSTS = 2000;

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
  const tools = new Set(queryAll(DEV_TOOLS, roots).flatMap((tool) => [...tool.querySelectorAll("*")]));
  return queryAll("*", roots).filter(
    (one) => !tools.has(one) && (one.checkVisibility() || parentOf(one)?.checkVisibility()),
  );
}

/** Those of `all` whose `::before` or `::after` is asked about: on a large page, only what is likely to lie over one of `changed`. @param {Element[]} all @param {Element[]} [changed] */
function possibleHosts(all, changed) {
  if (!changed || all.length <= MAX_WATCHED_HOSTS) return all;
  const around = new Set(changed.flatMap(lineage));
  return all.filter((one) => around.has(one) || !one.firstChild || getComputedStyle(one).position !== "static");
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
 * @template T @param {() => T} look @param {Element[]} [changed] Given by a look that comes with every change.
 */
export function seeingAllLayers(look, changed) {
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
    const hosts = left.length ? [] : possibleHosts(all, changed).filter(hasClickThroughPseudo);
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
