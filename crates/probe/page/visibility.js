// Whether a person could see something after scrolling. Each function gives the reason why not, or null.

import { meltsIn, MIN_OPACITY, parseColour, pseudoLayers } from "./colour.js";
import { isMaskedAway, maskOpacityAt } from "./css-masks.js";
import { encloses, firstMatch, isTextField, lineage, parentOf, tagOf } from "./dom.js";
import { area, centre, inView, reachableShare, samplePoints } from "./geometry.js";
import { labelsOf } from "./names.js";
/** @import { Box } from "./geometry.js" */

/** A layer that lets less light through than this hides what is under it. A dialog's dim backdrop does not. */
const OPAQUE = 0.9;
export const NOT_RENDERED = "it is not rendered";
export const TRANSPARENT = "it is transparent";
export const COVERED = "it is covered by ";
export const OUT_OF_REACH = "it is clipped away, or off the page";
export const NO_SIZE = "it has no size";

/** @param {CSSStyleDeclaration} style */
export function ownOpacity(style) {
  // This and `isClippedAway` run for every element, and `getPropertyValue` is the faster way to read.
  const [opacity, filter] = [style.getPropertyValue("opacity"), style.getPropertyValue("filter")];
  if ((opacity === "1" && filter === "none") || style.display === "contents") return 1;
  return Number(opacity) * Number(/opacity\(([\d.]+)\)/.exec(filter)?.[1] ?? 1);
}

/** @param {Element} element */
export function opacityOf(element) {
  return lineage(element).reduce((opacity, outer) => opacity * ownOpacity(getComputedStyle(outer)), 1);
}

/** The well-known ways to keep something for screen readers alone. @param {CSSStyleDeclaration} style */
export function isClippedAway(style) {
  const [clip, path] = [style.getPropertyValue("clip"), style.getPropertyValue("clip-path")];
  if (clip !== "auto" && /absolute|fixed/.test(style.position)) {
    const [top, right, bottom, left] = (clip.match(/-?[\d.]+(?=px)/g) ?? []).map(Number);
    if (right - left <= 1 || bottom - top <= 1) return true;
  }
  return isMaskedAway(style) || /^(inset\((50|100)%\)|circle\(0(px|%)?[ )])/.test(path);
}

/** Whether `node` lies in a `<details>` whose content is styled away, even if it is open. @param {Node} node */
function isFoldedAway(node) {
  const parent = parentOf(node);
  if (!(parent instanceof HTMLDetailsElement) || node.nodeName === "SUMMARY") return false;
  const style = getComputedStyle(parent, "::details-content");
  return (
    (/hidden|clip/.test(style.overflowY) && parseFloat(style.height) < 4) || parseFloat(style.opacity) < MIN_OPACITY
  );
}

/** @param {Element} element */
export function hiddenByStyle(element) {
  const chain = lineage(element);
  const box = chain.find((outer) => getComputedStyle(outer).display !== "contents");
  if (!box?.checkVisibility()) return NOT_RENDERED;
  if (getComputedStyle(element).visibility !== "visible") return "it has visibility: hidden";
  if (opacityOf(element) < MIN_OPACITY) return TRANSPARENT;
  return chain.some((outer) => isClippedAway(getComputedStyle(outer)) || isFoldedAway(outer))
    ? "it is clipped away"
    : null;
}

/** The boxes that an element paints in: its own, or else those of its content. @param {Element} element @returns {Box[]} */
export function boxesOf(element) {
  const own = [...element.getClientRects()].filter((box) => area(box) > 0);
  const style = getComputedStyle(element);
  if (own.length || (style.overflow !== "visible" && style.display !== "contents")) return own;
  const range = document.createRange();
  range.selectNodeContents(element.shadowRoot ?? element);
  return [...range.getClientRects()].filter((box) => area(box) > 0);
}

/** Decided from style and layout alone, which is cheap enough for every element of a page. @param {Element} element */
export function hiddenByLayout(element) {
  const reason = hiddenByStyle(element);
  if (reason) return reason;
  const boxes = boxesOf(element);
  if (!boxes.some((box) => area(box) > 1)) return NO_SIZE;
  return boxes.some((box) => reachableShare(box, element) > 0) ? null : OUT_OF_REACH;
}

/** @param {Element} cover @param {{x: number, y: number}} point @param {boolean} isAncestor */
function hidesWhatIsUnder(cover, { x, y }, isAncestor) {
  const paints = (/** @type {CSSStyleDeclaration} */ style, opacity = 1) =>
    opacity *
      (/^linear-gradient(?!.*(rgba|\/))/.test(style.backgroundImage) ? 1 : parseColour(style.backgroundColor)[3]) >=
    OPAQUE;
  const [opacity, box] = [opacityOf(cover), cover.getBoundingClientRect()];
  const isWide = (/** @type {CSSStyleDeclaration} */ style) =>
    parseFloat(style.width) >= box.width * 0.9 && parseFloat(style.height) >= box.height * 0.9;
  const isOver = (/** @type {CSSStyleDeclaration} */ style) => !(Number(style.zIndex) < 0) && isWide(style);
  const pseudos = pseudoLayers(cover);
  if (pseudos.some((style) => isOver(style) && paints(style, opacity * Number(style.opacity)))) return true;
  // An ancestor is hit first either through a pseudo-element, or because its child has a negative z-index.
  if (isAncestor && (pseudos.length || cover === document.body || cover === document.documentElement)) return false;
  if (x < box.left || x > box.right || y < box.top || y > box.bottom) {
    return cover.matches(":modal") && paints(getComputedStyle(cover, "::backdrop"));
  }
  return paints(getComputedStyle(cover), opacity) || (opacity >= OPAQUE && /^(img|video)$/.test(cover.localName));
}

/** @param {Element} element @param {{x: number, y: number}} point @param {boolean} isText */
function hiddenAtPoint(element, point, isText) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const layers = root.elementsFromPoint(point.x, point.y);
  const chain = lineage(element);
  const drawnIn = chain.find((outer) => getComputedStyle(outer).display !== "contents") ?? element;
  const own = layers.findIndex((layer) => encloses(drawnIn, layer));
  // Hit testing skips what is cut away or faces away, but also whatever is inert behind a dialog.
  const isInert = firstMatch(":modal") || chain.some((outer) => outer.hasAttribute("inert"));
  const mayBeUnpainted = (/** @type {CSSStyleDeclaration} */ style) =>
    style.clipPath !== "none" || style.backfaceVisibility === "hidden";
  if (own < 0 && !isInert && chain.some((outer) => mayBeUnpainted(getComputedStyle(outer))))
    return "it is clipped or turned away";
  if (chain.some((outer) => maskOpacityAt(outer, point) < MIN_OPACITY)) return "a mask hides it";
  const above = own >= 0 ? layers.slice(0, own) : isInert ? layers.filter((layer) => !chain.includes(layer)) : [];
  const cover = above.find((layer) => hidesWhatIsUnder(layer, point, chain.includes(layer)));
  if (cover) return COVERED + tagOf(cover);
  const below = [...new Set([element, ...(own >= 0 ? layers.slice(own) : []), ...chain])];
  return isText && meltsIn(element, below) ? "it has the colour of its background" : null;
}

/**
 * Looks at what is painted over and under a box, scrolling to it and back if need be.
 * @param {Element} element @param {() => Box} measure @param {boolean} isText
 */
function hiddenByPaint(element, measure, isText) {
  const look = () => {
    // Text must be readable for the most part; of an element, any part will do.
    const [points, enough] = [samplePoints(inView(measure(), element)), isText ? 3 : 5];
    const hiding = [];
    // Hit tests cost most, so they end once the others could change nothing.
    for (let at = 0; hiding.length < enough && hiding.length + points.length - at >= enough; at++) {
      const reason = hiddenAtPoint(element, points[at], isText);
      if (reason) hiding.push(reason);
    }
    return { inView: points.length > 0, reason: hiding.length >= enough ? hiding[0] : null };
  };
  const here = look();
  if (here.inView && !here.reason) return null;
  const scrollBack = centre(measure, element);
  const there = look();
  scrollBack();
  return there.inView ? there.reason : here.reason;
}

/** @param {Range} range A part of one text node. */
export function hiddenText(range) {
  const element = parentOf(range.startContainer);
  if (!element) return NOT_RENDERED;
  const reason = hiddenByStyle(element);
  if (reason) return reason;
  if (isFoldedAway(range.startContainer)) return "it is clipped away";
  const blur = (/** @type {Element} */ outer) => Number(/blur\(([\d.]+)/.exec(getComputedStyle(outer).filter)?.[1]);
  if (lineage(element).some((outer) => blur(outer) >= 4)) return "it is blurred";
  const lines = () => [...range.getClientRects()].filter((box) => area(box) > 0);
  const boxes = lines();
  if (!boxes.some((box) => box.height >= 4)) return "it is too small to read";
  const shown = boxes.map((box) => area(box) * reachableShare(box, element));
  const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  if (sum(shown) < sum(boxes.map(area)) / 2) return OUT_OF_REACH;
  const best = shown.indexOf(shown.reduce((a, b) => Math.max(a, b)));
  return hiddenByPaint(element, () => lines()[best] ?? boxes[best], true);
}

/** For an element that has passed `hiddenByLayout`. @param {Element} element */
export function hiddenElement(element) {
  const reason = hiddenByPaint(element, () => boxesOf(element)[0] ?? element.getBoundingClientRect(), false);
  if (reason) return reason;
  // An element that is nothing but text is as visible as its text.
  const style = getComputedStyle(element);
  const isPlain =
    parseColour(style.backgroundColor)[3] === 0 && style.backgroundImage === "none" && style.borderStyle === "none";
  const texts = [...element.childNodes].filter((node) => node instanceof Text && node.data.trim());
  if (!isPlain || element.childElementCount || element.shadowRoot || isTextField(element) || !texts.length) return null;
  const range = document.createRange();
  range.selectNodeContents(texts[0]);
  const ofText = hiddenText(range);
  return ofText?.includes("colour") ? ofText : null;
}

/** Scrolls to something that a page reveals only once it is in view. @param {Element} element */
export function coaxIntoView(element) {
  const measure = () => element.getBoundingClientRect();
  if (area(measure()) > 0 && area(inView(measure(), element)) === 0) centre(measure, element);
}

/**
 * What a person would point at to use the element. A styled checkbox or list hides its real input.
 * @param {Element} element
 */
export function handleOf(element) {
  if (!element.matches('[type="checkbox"], [type="radio"], [type="file"], select') || !hiddenByLayout(element))
    return element;
  const isOverlay = hiddenByStyle(element) === TRANSPARENT && area(element.getBoundingClientRect()) > 16;
  const parent = parentOf(element);
  if (isOverlay && parent && !hiddenByStyle(parent)) return element;
  return labelsOf(element).find((label) => !hiddenByLayout(label)) ?? element;
}
