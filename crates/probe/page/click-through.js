// Hit testing misses what lets clicks through, although that may well cover a text. Here it is made to see such boxes.

import { pseudoLayers } from "./colour.js";
import { addStyle, allRoots, parentOf, queryAll } from "./dom.js";

const SOLID = { pointerEvents: ["auto", "auto"] };
/** In a layer, so that it outweighs a class such as Bootstrap's `pe-none`. */
const SOLID_SHEET = "@layer { *, ::before, ::after { pointer-events: auto !important } }";
/** For more boxes than this, it is faster to restyle the whole page. */
const MAX_ANIMATIONS = 400;

/** Set while `seeingAllLayers` runs. @type {((hosts: Element[]) => void) | null} */
let solidifyPseudos = null;

/** @param {CSSStyleDeclaration} style */
function isClickThrough(style) {
  return style.getPropertyValue("pointer-events") === "none";
}

/** The elements that let clicks through, and those whose `::before` or `::after` may lie far from them. */
function surveyBoxes() {
  const [elements, hosts] = [/** @type {Element[]} */ ([]), /** @type {Element[]} */ ([])];
  for (const element of queryAll("*")) {
    if (!element.checkVisibility({ visibilityProperty: true })) continue;
    const style = getComputedStyle(element);
    if (isClickThrough(style)) elements.push(element);
    const isEmpty = !element.firstChild && element instanceof HTMLElement && !element.clientHeight;
    if (isEmpty || style.getPropertyValue("position") !== "static") hosts.push(element);
  }
  return { elements, hosts };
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
  if (solidifyPseudos) return look();
  /** @type {(() => void)[]} */
  const undos = [];
  let hasSheet = false;
  const addSheet = () => {
    if (!hasSheet) undos.push(addStyle(SOLID_SHEET, allRoots()));
    hasSheet = true;
  };
  /** @param {Element} element @param {string} [pseudoElement] */
  const animate = (element, pseudoElement) => {
    const animation = element.animate(SOLID, { duration: 1e6, pseudoElement });
    undos.push(() => animation.cancel());
  };
  /** @type {Set<Element>} */
  const knownHosts = new Set();
  const hasHiddenPseudo = (/** @type {Element} */ host) => pseudoLayers(host).some(isClickThrough);
  solidifyPseudos = (hosts) => {
    const due = hosts.filter(
      (host) => !hasSheet && !knownHosts.has(host) && knownHosts.add(host) && hasHiddenPseudo(host),
    );
    for (const host of due) for (const pseudo of ["::before", "::after"]) animate(host, pseudo);
    if (due.some(hasHiddenPseudo)) addSheet();
  };
  try {
    const boxes = surveyBoxes();
    // Most of them only inherit it.
    for (let left = boxes.elements, round = 0; left.length && !hasSheet; round++) {
      const all = new Set(left);
      const outermost = left.filter((element) => !all.has(parentOf(element) ?? document.head));
      if (round === 3 || outermost.length > MAX_ANIMATIONS) addSheet();
      else outermost.forEach((element) => animate(element));
      left = left.filter((element) => isClickThrough(getComputedStyle(element)));
      if (hasSheet) undos.push(...left.slice(0, MAX_ANIMATIONS).map(solidifyInline));
    }
    solidifyPseudos(boxes.hosts);
    return look();
  } finally {
    solidifyPseudos = null;
    undos.forEach((undo) => undo());
  }
}

/** The elements at a point, from the top down. @param {Document | ShadowRoot} root @param {{x: number, y: number}} point @param {Element[]} around Those around what is looked for. */
export function layersAt(root, { x, y }, around) {
  solidifyPseudos?.(around);
  return root.elementsFromPoint(x, y);
}
