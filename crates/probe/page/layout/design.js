// Tells the things that are meant to be cut, hidden or on top from those that are so by mistake.

import { lineage, parentOf } from "../dom.js";
import { area, overlap } from "../geometry.js";
import { CONTROLS } from "../selectors.js";
/** @import { Box } from "../geometry.js" */

const FLOATING = `dialog, [popover], [role$="dialog"], [role="menu"], [role="listbox"], [role="tooltip"], [role="alert"],
  [role="status"], [aria-live], [data-radix-popper-content-wrapper], details[open] > *, [aria-expanded="true"] ~ *,
  [aria-expanded="true"] *`;
const FLOATING_NAME =
  /drop-?down|pop-?(up|over|per)|tooltip|tippy|modal|toast|snack|cookie|consent|drawer|overlay|sub-?menu/i;
const MOVING_NAME =
  /carousel|slide(r|s|show)|swiper|slick|splide|embla|glide|marquee|ticker|scroller|(^| )ps( |$)|leaflet|mapbox|monaco/i;

/** @param {Element} element */
function namesOfBox(element) {
  return ["class", "id", "aria-roledescription"].map((name) => element.getAttribute(name) ?? "").join(" ");
}

/** Whether `box` is or holds a control whose name or class matches. @param {Element | null} box @param {RegExp} pattern */
function hasControl(box, pattern) {
  const controls = box?.matches(CONTROLS) ? [box] : [...(box?.querySelectorAll(CONTROLS) ?? [])].slice(0, 200);
  const marks = (/** @type {Element} */ one) => [one.textContent, one.ariaLabel, one.getAttribute("class")];
  return controls.some((one) => marks(one).some((mark) => pattern.test(mark?.trim() ?? "")));
}

/**
 * Whether a positioned element is a menu, a dialog or the like, which lies over the page until it is closed.
 * @param {Element} element @param {CSSStyleDeclaration} style
 */
export function isFloating(element, style) {
  if (element.matches(FLOATING) || FLOATING_NAME.test(namesOfBox(element))) return true;
  const { width, height } = element.getBoundingClientRect();
  const isBar = width > 0.9 * innerWidth || height > 0.9 * innerHeight;
  const isMenu = () => !isBar && element.querySelectorAll(CONTROLS).length > 1;
  if (style.position === "absolute") {
    const isRaised = style.boxShadow !== "none" && Number(style.zIndex) > 0;
    return isRaised || (style.backgroundColor !== "rgba(0, 0, 0, 0)" && isMenu());
  }
  if (width * height > 0.6 * innerWidth * innerHeight || isMenu()) return true;
  return hasControl(element, /^(close|dismiss|accept|got it|ok|×|✕)( all| cookies)?$/i);
}

/** @param {CSSStyleDeclaration} style */
function isTranslated(style) {
  const { m41, m42 } = new DOMMatrix(style.transform);
  return Math.abs(m41) + Math.abs(m42) > 4 || /[1-9]/.test(style.translate);
}

/** Whether `track` lines up slides, of which `cutter` shows a few at a time. @param {Element} track @param {Element} cutter */
function holdsSlides(track, cutter) {
  const [first, second] = [...track.children].slice(0, 2).map((slide) => slide.getBoundingClientRect());
  if (!second || Math.abs(first.width - second.width) > 1 || Math.abs(first.top - second.top) > 1) return false;
  const canMove = /transform|translate|left/.test(getComputedStyle(track).transitionProperty);
  return (
    canMove ||
    Math.abs(first.width - cutter.clientWidth) < 0.05 * first.width ||
    hasControl(parentOf(cutter), /^(next|prev(ious)?|[‹›<>←→❮❯])( slide)?$|\b(next|prev)\b.*-|-(next|prev)\b/i)
  );
}

/** Whether a box ends in a fade, or has a control that shows the rest. @param {Element} cutter */
function isTeaser(cutter) {
  const fades = [getComputedStyle(cutter).maskImage, getComputedStyle(cutter, "::after").backgroundImage];
  const neighbours = [cutter, cutter.previousElementSibling, cutter.nextElementSibling];
  const opens = neighbours.some(
    (box) => hasControl(box, /^(\w+ )?(more|all)\W*$|expand/i) || box?.ariaExpanded === "false",
  );
  return fades.some((image) => image.includes("gradient")) || opens;
}

/**
 * Whether `element` is meant to reach beyond `limits`: behind an ellipsis, in a carousel, or in a closed drawer.
 * @param {Element} element @param {Element | null} cutter What sets the limits; `null` for the window.
 * @param {Box} limits @param {{sideways: boolean, wholly: boolean}} cut
 */
export function isMeantToBeCut(element, cutter, limits, { sideways, wholly }) {
  const chain = lineage(element);
  const end = cutter ? chain.indexOf(cutter) : chain.length - 1;
  if (chain.slice(0, end + 2).some((box) => box !== document.body && MOVING_NAME.test(namesOfBox(box)))) return true;
  if (cutter) {
    const style = getComputedStyle(cutter);
    const isLine = chain.slice(0, end).every((box) => getComputedStyle(box).display.startsWith("inline"));
    if (sideways && isLine && style.textOverflow !== "clip" && !/flex|grid/.test(style.display)) return true;
    if (sideways ? style.maskImage !== "none" : style.webkitLineClamp !== "none" || isTeaser(cutter)) return true;
    if (sideways && chain.slice(1, end + 1).some((track) => holdsSlides(track, cutter))) return true;
  }
  return chain.slice(0, end).some((box) => {
    const [style, place] = [getComputedStyle(box), box.getBoundingClientRect()];
    const shown = area(overlap(place, limits)) / area(place);
    if (isTranslated(style)) return wholly || shown < 0.4 || (cutter !== null && style.position === "static");
    if (parseFloat(style.textIndent) < -99 || (wholly && parseFloat(style.textIndent) > 0)) return true;
    // A lone control to the right of the window is no drawer, and no link for screen readers.
    if (box === element && box.matches(CONTROLS) && !cutter && place.left >= limits.right) return false;
    const isPlaced = style.position !== "static" || parseFloat(style.marginLeft) + parseFloat(style.marginTop) < -40;
    return isPlaced && !(shown > 0.15);
  });
}

/**
 * Whether `cover` is meant to take the place of `element`, as one of a stack of panels or as a picture over its fallback.
 * @param {Element} element @param {Box} cover
 */
export function isStackedUnder(element, cover) {
  return lineage(element).some((outer) => {
    const box = outer.getBoundingClientRect();
    return area(overlap(box, cover)) > 0.85 * Math.max(area(box), area(cover));
  });
}

/** Whether `element` has been pushed over a side of `frame` on purpose. @param {Element} element @param {Element} frame @param {keyof Box} side */
export function isMoved(element, frame, side) {
  const chain = lineage(element);
  return chain.slice(0, chain.indexOf(frame) + 1).some((box) => {
    const style = getComputedStyle(box);
    const isTransformed = [style.transform, style.translate, style.rotate, style.scale].some((it) => it !== "none");
    if (isTransformed || parseFloat(style.textIndent) || MOVING_NAME.test(namesOfBox(box))) return true;
    const isShifted = style.position !== "static" && Boolean(parseFloat(style.top) || parseFloat(style.left));
    return box !== frame && (isShifted || parseFloat(style.getPropertyValue(`margin-${side}`)) < 0);
  });
}
