// One walk over the page that measures its texts, its controls and the boxes that could cover them.

import { isPicture, MIN_OPACITY, parseColour } from "../colour.js";
import { DEV_TOOLS } from "../dev-tools.js";
import { childrenOf, isTextField } from "../dom.js";
import { area, holdsFixed, overlap, travelOf, viewportOwner } from "../geometry.js";
import { isClippedAway, ownOpacity } from "../visibility.js";
import { isFloating } from "./design.js";
/** @import { Colour } from "../colour.js" */
/** @import { Box } from "../geometry.js" */

/**
 * @typedef {object} Bounds What scrolling can reach of an element's content.
 * @property {Box} limits
 * @property {Partial<Record<keyof Box, Element>>} cutters What sets each limit, where the window does not.
 * @property {Element | null} port The innermost box that scrolls the content or holds it still.
 * @property {Box} travel How far the content can be scrolled towards each side.
 *
 * @typedef {{colours: Colour[], box: Box, fillsWindow: boolean, outer: Paint | null}} Paint A background, with each colour of a gradient.
 *
 * @typedef {{element: Element, box: Box, paint: Paint | null}} Frame A box with a background or a border, for what flows in it.
 *
 * @typedef {object} Holder An element that may be the containing block of a positioned box.
 * @property {CSSStyleDeclaration} style
 * @property {boolean} isPositioned
 * @property {boolean | undefined} holdsFixed Asked only when such a box is met, because it takes six properties.
 * @property {Bounds} flow
 * @property {Holder | null} outer
 *
 * @typedef {object} Place What an element inherits from those around it.
 * @property {Bounds} flow
 * @property {Holder | null} holder
 * @property {Frame | null} frame
 * @property {number} opacity
 * @property {Paint | null} paint
 * @property {Element | null} layer The menu or dialog that it is in.
 * @property {boolean} isIgnored
 *
 * @typedef {object} Item A text or a control.
 * @property {Text | Element} node
 * @property {Element} element
 * @property {Box[]} boxes For a text, each line from its baseline to the top of its capitals.
 * @property {Place} place
 * @property {CSSStyleDeclaration} style
 * @property {number} order The number of its element in the walk.
 *
 * @typedef {{element: Element, box: Box, place: Place, first: number, last: number}} Cover
 */

const NO_CONTENT = /^(script|style|noscript|template|head|title|desc|defs|option|optgroup|datalist|br)$/;
const OWN_CONTENT = /^(input|select|textarea|img|video|canvas|iframe|embed|object)$/;
const CLEAR = "rgba(0, 0, 0, 0)";
const STILL = { left: 0, right: 0, top: 0, bottom: 0 };
const MOVES = /transform|translate|opacity|left|right|top|bottom|margin|width|height/i;

/** @param {Bounds} outer @param {Element | null} cutter @param {Box} box @param {string[]} overflow @returns {Bounds} */
function confined(outer, cutter, box, overflow) {
  const scroller = cutter ?? document.scrollingElement ?? document.documentElement;
  const bounds = { ...outer, limits: { ...outer.limits }, cutters: { ...outer.cutters }, travel: { ...outer.travel } };
  const scrolls = overflow.map((kind) => kind === "auto" || kind === "scroll");
  const room = scrolls.includes(true) && travelOf(scroller, getComputedStyle(scroller).direction === "rtl");
  const sides = /** @type {const} */ (["left", "right", "top", "bottom"]);
  sides.forEach((side, at) => {
    const [axis, outwards] = [at >> 1, at % 2 ? 1 : -1];
    if (overflow[axis] === "visible") return;
    if (box[side] * outwards <= outer.limits[side] * outwards)
      [bounds.limits[side], bounds.cutters[side]] = [box[side], cutter ?? undefined];
    const distance = room && scrolls[axis] ? (axis ? room.y : room.x)[at % 2] : 0;
    if (distance <= 0) return;
    bounds.limits[side] += distance * outwards;
    bounds.travel[side] += distance;
    bounds.port = scroller;
  });
  // Scrolling does not open a box that is shut.
  const shown = overlap(outer.limits, box);
  const isShut = [shown.right - shown.left, shown.bottom - shown.top].some(
    (size, axis) => size <= 2 && overflow[axis] !== "visible",
  );
  const isTiny = box.right - box.left <= 2 || box.bottom - box.top <= 2;
  return isShut && (isTiny || scrolls.includes(true)) ? { ...bounds, limits: STILL } : bounds;
}

/** The bounds of what scrolls with the page, and of what stays in the window. @returns {{absolute: Bounds, fixed: Bounds}} */
function boundsOfWindow() {
  const view = { left: 0, top: 0, right: document.documentElement.clientWidth, bottom: innerHeight };
  const fixed = { limits: view, cutters: {}, port: null, travel: STILL };
  const { overflowX, overflowY } = getComputedStyle(viewportOwner());
  // A dialog or a menu locks the page only while it is open.
  const isLocked = document.querySelector('dialog[open], [role$="dialog"], .modal-open, [data-scroll-locked]');
  const overflow = [overflowX, isLocked ? "auto" : overflowY].map((kind) => (kind === "visible" ? "auto" : kind));
  return { absolute: confined(fixed, null, view, overflow), fixed };
}

/** The bounds of a positioned box, unless they are the window's. @param {Holder | null} holder @param {"absolute" | "fixed"} position */
function boundsWithin(holder, position) {
  for (; holder; holder = holder.outer) {
    if ((position === "absolute" && holder.isPositioned) || (holder.holdsFixed ??= holdsFixed(holder.style)))
      return holder.flow;
  }
  return null;
}

/** @param {string} backgroundColor @param {string} backgroundImage @returns {Colour[]} */
function backgroundsOf(backgroundColor, backgroundImage) {
  if (backgroundImage === "none") return backgroundColor === CLEAR ? [] : [parseColour(backgroundColor)];
  const stops = backgroundImage.includes("gradient") && backgroundImage.match(/\b(rgba?|okl\w+|lab|color)\([^()]*\)/g);
  const shown = (stops || []).map(parseColour).filter((colour) => colour[3] > 0.5);
  return shown.length || backgroundColor === CLEAR ? shown : [parseColour(backgroundColor)];
}

/** Each side of a `DOMRect` is a call into the browser. @param {DOMRect} rect @returns {Box} */
function plainBox({ left, right, top, bottom }) {
  return { left, right, top, bottom };
}

/** @param {Text} text @param {string} data Its content. @param {Range} range */
function linesOfText(text, data, range) {
  range.setStart(text, data.length - data.trimStart().length);
  range.setEnd(text, data.trimEnd().length);
  /** @type {Box[]} */
  const lines = [];
  const rects = range.getClientRects();
  for (let at = 0; at < rects.length; at++) {
    const { left, right, top, height } = rects[at];
    if (right - left > 1 && height >= 5)
      lines.push({ left, right, top: top + 0.22 * height, bottom: top + 0.8 * height });
  }
  return lines;
}

/** Whether an element is a control that has no text node to stand for it. @param {Element} element @param {string} tag */
function isWordlessControl(element, tag) {
  if (tag === "input" || tag === "select" || tag === "textarea") return true;
  const isControl = tag === "button" || (tag === "a" ? element.hasAttribute("href") : element.role === "button");
  return isControl && !(/** @type {HTMLElement} */ (element).innerText?.trim());
}

/** The elements that are on their way somewhere, and so have no place to judge. */
function movingElements() {
  const effects = document
    .getAnimations()
    .filter((animation) => animation.playState === "running" && animation.timeline === document.timeline)
    .map((animation) => /** @type {KeyframeEffect} */ (animation.effect));
  const moves = (/** @type {KeyframeEffect} */ effect) => MOVES.test(effect.getKeyframes().flatMap(Object.keys).join());
  return effects.filter((effect) => !effect.pseudoElement && moves(effect)).map((effect) => effect.target);
}

/** @param {Element[]} ignored */
export function measurePage(ignored) {
  /** @type {{items: Item[], covers: Cover[]}} */
  const { items, covers } = { items: [], covers: [] };
  const [range, owner, root] = [document.createRange(), viewportOwner(), boundsOfWindow()];
  const tools = document.querySelectorAll(`${DEV_TOOLS}, [class*="devtools" i]:not(html, body), [id*="devtools" i]`);
  const skipped = new Set([...ignored, ...tools, ...movingElements()]);
  let count = 0;

  /** @param {Element} element @param {Place} outer */
  const visit = (element, outer) => {
    const tag = element.localName;
    if (NO_CONTENT.test(tag) || skipped.has(element)) return;
    const style = getComputedStyle(element);
    // Reading styles is most of the work, so each property is read once.
    const display = style.getPropertyValue("display");
    if (display === "none") return;
    const position = style.getPropertyValue("position");
    const hasBox = display !== "contents";
    const opacity = outer.opacity * ownOpacity(style);
    const isLifted = position === "absolute" || position === "fixed";
    if (opacity < MIN_OPACITY) return;
    if ((isLifted || style.getPropertyValue("clip-path") !== "none") && isClippedAway(style)) return;

    const order = count++;
    const isIgnored = outer.isIgnored || element.ariaHidden === "true" || element.hasAttribute("inert");
    const { flow, holder, frame, paint, layer } = outer;
    /** @type {Place} */
    const place = { flow, holder, frame, opacity, paint, layer, isIgnored };
    if (isLifted) {
      place.flow = (!element.matches(":modal, :popover-open") && boundsWithin(holder, position)) || root[position];
      place.frame = null;
      if (isFloating(element, style)) place.layer = element;
    }
    if (position === "sticky" || place.flow === root.fixed)
      place.flow = { ...place.flow, port: element, travel: STILL };

    const isShown = style.getPropertyValue("visibility") === "visible";
    const isBlock = hasBox && display !== "inline";
    const image = isShown ? style.getPropertyValue("background-image") : "none";
    const colours = isShown && hasBox ? backgroundsOf(style.getPropertyValue("background-color"), image) : [];
    const clips = isBlock && style.getPropertyValue("overflow") !== "visible";
    const isPage = tag === "html" || tag === "body";
    const isFrame = isShown && isBlock && !isPage && (colours.length > 0 || element.clientLeft > 0);
    const isControl = isShown && !isIgnored && isWordlessControl(element, tag);
    const isOpaque =
      colours.some((colour) => colour[3] * opacity >= 0.9) ||
      (isShown && (isPicture(element) || image.includes("url(")));
    /** @type {Cover | undefined} */
    let cover;
    if (colours.length || clips || isControl || isOpaque || isFrame) {
      const box = plainBox(element.getBoundingClientRect());
      if (colours.length) place.paint = { colours, box, fillsWindow: !paint && isPage, outer: paint };
      if (isOpaque) cover = { element, box, place: { ...place }, first: order, last: order };
      if (isControl && box.right - box.left > 4 && box.bottom - box.top > 4)
        items.push({ node: element, element, boxes: [box], place: { ...place }, style, order });
      if (clips || isFrame) place.frame = clips ? null : { element, box, paint: colours.length ? place.paint : null };
      if (clips && element !== owner && element !== document.documentElement)
        place.flow = confined(place.flow, element, box, [style.overflowX, style.overflowY]);
    }
    place.holder = {
      style,
      isPositioned: position !== "static",
      holdsFixed: undefined,
      flow: place.flow,
      outer: holder,
    };

    const isFolded = tag === "details" && !element.hasAttribute("open");
    const hasContent =
      !OWN_CONTENT.test(tag) && !(isBlock && style.getPropertyValue("content-visibility") === "hidden");
    for (const child of hasContent ? childrenOf(element) : []) {
      if (isFolded && child.nodeName !== "SUMMARY") continue;
      if (child instanceof Element) visit(child, place);
      else if (child instanceof Text && isShown && !isIgnored) {
        const { data } = child;
        if (/[\p{L}\p{N}]/u.test(data))
          items.push({ node: child, element, boxes: linesOfText(child, data, range), place, style, order });
      }
    }
    if (cover) covers.push({ ...cover, last: count - 1 });
  };

  const start = { holder: null, frame: null, opacity: 1, paint: null, layer: null, isIgnored: false };
  visit(document.documentElement, { flow: root.absolute, ...start });
  // Only the dialog can be used while it is open, and its backdrop dims the rest.
  const modal = [...document.querySelectorAll(':modal, [aria-modal="true"]')].findLast(
    (one) =>
      one.checkVisibility({ opacityProperty: true, visibilityProperty: true }) &&
      area(overlap(one.getBoundingClientRect(), root.fixed.limits)) > 0,
  );
  const isUsable = (/** @type {Item | Cover} */ { element, place }) =>
    area(place.flow.limits) > 0 && (!modal || modal.contains(element) || element.getRootNode() !== document);
  const pictures = covers.filter((one) => one.element.localName === "img" && !one.place.isIgnored && isUsable(one));
  return { items: items.filter(isUsable), covers, pictures, window: root };
}

/** Whether an item shows letters: its own, or the value of a field. @param {Item} item */
export function hasLetters({ node, element }) {
  if (node instanceof Text) return true;
  const isLettered = isTextField(element) && !/range|color/.test(element.type) ? element.value.trim() : false;
  return Boolean(isLettered) || element.matches('select, input[type="submit"]');
}
