// Where a box is, whether scrolling can reach it, and what clips it.

import { elementAt, encloses, firstMatch, lineage } from "./dom.js";
import { native } from "./native.js";

/** @typedef {{left: number, top: number, right: number, bottom: number}} Box */

/** @param {Box} box */
export function area(box) {
  return Math.max(0, box.right - box.left) * Math.max(0, box.bottom - box.top);
}

/** @param {Box} a @param {Box} b @returns {Box} */
export function overlap(a, b) {
  const [left, top] = [Math.max(a.left, b.left), Math.max(a.top, b.top)];
  return { left, top, right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom) };
}

/** The part of this frame that the page around it does not cut away, or null if all of it can be scrolled to. @type {(Box & {scrolls: boolean}) | null} */
export let frameCrop = null;

/** @returns {Box} */
function viewportBox() {
  return frameCrop ?? { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

/** The element whose `overflow` applies to the window. */
export function viewportOwner() {
  const root = document.documentElement;
  return getComputedStyle(root).overflow === "visible" && document.body ? document.body : root;
}

/** @param {CSSStyleDeclaration} style */
export function holdsFixed(style) {
  const effects = [style.transform, style.translate, style.scale, style.filter, style.perspective];
  return effects.some((effect) => effect && effect !== "none") || /paint|layout|strict|content/.test(style.contain);
}

/**
 * The elements whose overflow applies to what is in `element`, innermost first. A positioned box escapes those
 * between it and its containing block.
 * @param {Element} element
 */
function clippers(element) {
  const found = [];
  let position = "static";
  const owner = viewportOwner();
  for (const outer of lineage(element)) {
    const style = getComputedStyle(outer);
    const escapes = position === "fixed" || (position === "absolute" && style.position === "static");
    if (style.display === "contents" || (escapes && !holdsFixed(style))) continue;
    position = style.position;
    const isWindow = outer === owner || outer === document.documentElement;
    if (style.overflow !== "visible" && style.display !== "inline" && !isWindow) found.push({ element: outer, style });
    if (outer.matches(":modal, :popover-open")) break;
  }
  return { found, fixed: position === "fixed" };
}

/**
 * What is left of the stretch `[from, to]` in a port, after the best scrolling that a person could do.
 * @param {number[]} stretch @param {number[]} port @param {string} overflow
 * @param {number[]} travel How far the port can scroll back and on.
 */
function throughPort([from, to], [start, end], overflow, [back, on]) {
  if (overflow === "visible") return [from, to];
  if (overflow !== "hidden" && overflow !== "clip") {
    const shift = from < start ? Math.min(start - from, back) : -Math.max(0, Math.min(to - end, from - start, on));
    [from, to] = [from + shift, to + shift];
  }
  return [Math.max(from, start), Math.min(to, end)];
}

/** @param {Element} scroller @param {boolean} rightToLeft */
export function travelOf(scroller, rightToLeft) {
  const [rangeX, rangeY] = [scroller.scrollWidth - scroller.clientWidth, scroller.scrollHeight - scroller.clientHeight];
  const [x, y] = [scroller.scrollLeft, scroller.scrollTop];
  // Reversed flows count their scroll position from the far end, downwards from zero.
  const reversed = y < 0 || getComputedStyle(scroller).flexDirection === "column-reverse";
  return { x: rightToLeft ? [rangeX + x, -x] : [x, rangeX - x], y: reversed ? [rangeY + y, -y] : [y, rangeY - y] };
}

/**
 * The part of `box` that no `overflow: hidden` cuts away, or null if scrolling cannot bring it into the window.
 * @param {Box} box @param {Element} element The element that the box is drawn in.
 */
export function reachablePart(box, element) {
  const { found, fixed } = clippers(element);
  const windowStyle = getComputedStyle(viewportOwner());
  // A dialog locks the page only while it is open.
  const locked =
    /hidden|clip/.test(windowStyle.overflowY) &&
    firstMatch('dialog[open], [aria-modal="true"], [role="dialog"], .modal-open');
  const scrolls = (/** @type {string} */ overflow) =>
    fixed || frameCrop?.scrolls === false ? "hidden" : overflow === "visible" ? "auto" : overflow;
  const ports = found.map(({ element: scroller, style }) => ({
    port: /** @type {Box} */ (scroller.getBoundingClientRect()),
    overflow: [style.overflowX, style.overflowY],
    travel: travelOf(scroller, style.direction === "rtl"),
  }));
  ports.push({
    port: viewportBox(),
    overflow: [scrolls(windowStyle.overflowX), scrolls(locked ? "auto" : windowStyle.overflowY)],
    travel: travelOf(document.scrollingElement ?? document.documentElement, windowStyle.direction === "rtl"),
  });
  const part = { left: box.left, top: box.top, right: box.right, bottom: box.bottom };
  for (const { port, overflow, travel } of ports) {
    const [left, right] = throughPort([box.left, box.right], [port.left, port.right], overflow[0], travel.x);
    const [top, bottom] = throughPort([box.top, box.bottom], [port.top, port.bottom], overflow[1], travel.y);
    if (right - left < 1.5 && right - left < box.right - box.left) return null;
    if (bottom - top < 1.5 && bottom - top < box.bottom - box.top) return null;
    if (/hidden|clip/.test(overflow[0])) {
      const scale = (part.right - part.left) / (box.right - box.left);
      part.left += (left - box.left) * scale;
      part.right -= (box.right - right) * scale;
    }
    if (/hidden|clip/.test(overflow[1])) {
      const scale = (part.bottom - part.top) / (box.bottom - box.top);
      part.top += (top - box.top) * scale;
      part.bottom -= (box.bottom - bottom) * scale;
    }
    if (port === frameCrop && !/hidden|clip/.test(overflow[1])) {
      // A frame cannot scroll its last lines up into what is left of it.
      part.bottom -= Math.max(0, box.bottom - port.bottom - travel.y[1]);
    }
    box = { left, top, right, bottom };
  }
  return part;
}

/** The share of `box` that a person could scroll to. @param {Box} box @param {Element} element */
export function reachableShare(box, element) {
  const part = reachablePart(box, element);
  return part ? area(part) / area(box) : 0;
}

/** The part of `box` that is in view now. @param {Box} box @param {Element} element */
export function inView(box, element) {
  const ports = clippers(element).found.map((clipper) => clipper.element.getBoundingClientRect());
  return [viewportBox(), ...ports].reduce(overlap, box);
}

/**
 * The middle of the tallest stretch of `port` that no sticky or fixed bar lies over, at the position `x`.
 * @param {Box} port @param {number} x @param {Element} element What is to be brought there.
 */
function middleBetweenBars(port, x, element) {
  const isBar = (/** @type {Element} */ outer) =>
    /fixed|sticky/.test(getComputedStyle(outer).position) && !encloses(outer, element);
  const isFree = (/** @type {number} */ y) => !lineage(elementAt(x, y)).some(isBar);
  const middle = (port.top + port.bottom) / 2;
  if (isFree(middle)) return middle;
  const { top, bottom } = overlap(port, viewportBox());
  let best = { from: middle, to: middle };
  for (let [y, from] = [top + 4, top + 4]; y < bottom; y += 12) {
    if (!isFree(y)) from = y + 12;
    else if (y - from > best.to - best.from) best = { from, to: y };
  }
  return (best.from + best.to) / 2;
}

/**
 * Scrolls, as a person could, until the box is in the middle of what the window's bars leave free.
 * @param {() => Box} measure @param {Element} element
 * @returns {() => void} Scrolls back.
 */
export function centre(measure, element) {
  const { found, fixed } = clippers(element);
  const page = document.scrollingElement ?? document.documentElement;
  const scrollers = found.filter(({ style }) => /auto|scroll/.test(style.overflow)).map((clipper) => clipper.element);
  const undo = (fixed ? scrollers : [...scrollers, page]).map((scroller) => {
    const [box, port] = [measure(), scroller === page ? viewportBox() : scroller.getBoundingClientRect()];
    const before = { left: scroller.scrollLeft, top: scroller.scrollTop };
    const sideways = box.left < port.left || box.right > port.right;
    const left = sideways ? (box.left + box.right - port.left - port.right) / 2 : 0;
    scroller.scrollBy({ left, top: (box.top + box.bottom - port.top - port.bottom) / 2, behavior: "instant" });
    // Sticky bars are in their places only now.
    const centred = measure();
    const free = middleBetweenBars(port, (centred.left + centred.right) / 2, element);
    scroller.scrollBy({ top: (centred.top + centred.bottom) / 2 - free, behavior: "instant" });
    return () => scroller.scrollTo({ ...before, behavior: "instant" });
  });
  return () => undo.forEach((scrollBack) => scrollBack());
}

/** Points spread over a box, its middle first. @param {Box} box */
export function samplePoints(box) {
  if (area(box) <= 0) return [];
  const shares = [0.5, 0.5, 0.15, 0.5, 0.85, 0.5, 0.3, 0.2, 0.7, 0.8];
  return [0, 2, 4, 6, 8].map((at) => ({
    x: box.left + (box.right - box.left) * shares[at],
    y: box.top + (box.bottom - box.top) * shares[at + 1],
  }));
}

/** Takes what `viewOfFrame` found in the page around this one. Tells whether that is news. @param {{crop: typeof frameCrop}} request */
export function setFrameCrop({ crop }) {
  const isNews = native.stringify(crop) !== native.stringify(frameCrop);
  frameCrop = crop;
  return isNews;
}
