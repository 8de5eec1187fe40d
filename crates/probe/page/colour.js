// Colours, for telling whether text stands out from what is behind it.

import { lineage } from "./dom.js";
import { native } from "./native.js";

/** Red, green and blue from 0 to 255, and alpha from 0 to 1. @typedef {number[]} Colour */

/** Below this contrast ratio, text cannot be made out. Pale hints have 1.5 or more. */
const MIN_CONTRAST = 1.12;
export const MIN_OPACITY = 0.08;

/** @type {OffscreenCanvasRenderingContext2D | null} */
let palette = null;

/** A page has few colours, and converting one can mean reading a canvas. @type {Map<string, Colour>} */
const parsedColours = new Map();

/** @param {string} css A computed colour. @returns {Colour} */
export function parseColour(css) {
  // An animation has new ones for each frame.
  if (parsedColours.size > 1000) parsedColours.clear();
  const colour = parsedColours.get(css) ?? convertColour(css);
  parsedColours.set(css, colour);
  return colour;
}

/** @param {string} css @returns {Colour} */
function convertColour(css) {
  if (css.startsWith("rgb")) {
    const [red, green, blue, alpha = 1] = (css.match(/[\d.]+/g) ?? []).map(Number);
    return [red, green, blue, alpha];
  }
  // oklch() and its kin: let the browser convert.
  palette ??= new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  if (!palette) return [0, 0, 0, 1];
  palette.clearRect(0, 0, 1, 1);
  palette.fillStyle = css;
  palette.fillRect(0, 0, 1, 1);
  const [red, green, blue, alpha] = palette.getImageData(0, 0, 1, 1).data;
  return [red, green, blue, alpha / 255];
}

/** @param {Colour} top @param {Colour} opaque @returns {Colour} */
export function blend(top, opaque) {
  return [...[0, 1, 2].map((at) => top[at] * top[3] + opaque[at] * (1 - top[3])), 1];
}

/** @param {Colour} colour */
function luminance(colour) {
  const linear = (/** @type {number} */ v) => (v <= 10.3 ? v / 255 / 12.92 : ((v / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * linear(colour[0]) + 0.7152 * linear(colour[1]) + 0.0722 * linear(colour[2]);
}

/** The contrast ratio of WCAG, from 1 to 21. @param {Colour} one @param {Colour} other */
export function contrastOf(one, other) {
  const ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05);
  return Math.max(ratio, 1 / ratio);
}

/** The colour of a window that nothing is painted on. @returns {Colour} */
export function canvasColour() {
  const meta = document.querySelector('meta[name="color-scheme"]')?.getAttribute("content") ?? "";
  const schemes = getComputedStyle(document.documentElement).colorScheme + meta;
  const isDark =
    /dark/.test(schemes) && (!/light/.test(schemes) || native.matchMedia("(prefers-color-scheme: dark)").matches);
  return isDark ? [18, 18, 18, 1] : [255, 255, 255, 1];
}

/** @param {Element} element */
export function isPicture(element) {
  return /^(img|video|canvas|iframe|embed|object|svg)$/.test(element.localName);
}

/** The `::before` and `::after` boxes that lie over or under an element's content. @param {Element} element */
export function pseudoLayers(element) {
  const styles = ["::before", "::after"].map((pseudo) => getComputedStyle(element, pseudo));
  // This is asked of every element, and `getPropertyValue` is the faster way to read.
  return styles.filter(
    (style) => style.getPropertyValue("content") !== "none" && /absolute|fixed/.test(style.position),
  );
}

/**
 * The colour behind a point, or `null` where a picture or an effect makes it unknown.
 * @param {Element[]} layers The elements at the point, from the text's own downwards.
 */
function backdrop(layers) {
  const colours = [];
  for (const layer of new Set([...layers, document.body, document.documentElement].filter(Boolean))) {
    const style = getComputedStyle(layer);
    const painted = style.backgroundImage !== "none" || style.boxShadow.includes("inset") || pseudoLayers(layer).length;
    if (painted || isPicture(layer) || layer instanceof SVGElement || style.mixBlendMode !== "normal") return null;
    colours.push(parseColour(style.backgroundColor));
    if (colours[colours.length - 1][3] === 1) break;
  }
  // A frame without a background shows its parent's.
  if (window !== window.top && colours[colours.length - 1]?.[3] !== 1) return null;
  return colours.reduceRight((below, colour) => blend(colour, below), canvasColour());
}

/** Whether a background shows through the letters. @param {CSSStyleDeclaration} style */
export function paintsText(style) {
  const hasBackground = style.backgroundImage !== "none" || parseColour(style.backgroundColor)[3] > 0;
  return style.backgroundClip.includes("text") && hasBackground;
}

/** Whether the text of `element` cannot be told from its background. @param {Element} element @param {Element[]} layers */
export function meltsIn(element, layers) {
  const style = getComputedStyle(element);
  if (element instanceof SVGElement) return style.fill === "none" && style.stroke === "none";
  const showsAnyway =
    style.textShadow !== "none" ||
    parseFloat(style.webkitTextStrokeWidth) > 0 ||
    lineage(element).some((outer) => paintsText(getComputedStyle(outer)));
  if (showsAnyway) return false;
  const ink = parseColour(style.webkitTextFillColor || style.color);
  const behind = backdrop(layers);
  if (!behind) return ink[3] < 0.05;
  const seen = blend(ink, behind);
  const differsInHue = [0, 1, 2].some((at) => Math.abs(seen[at] - behind[at]) > 48);
  return contrastOf(seen, behind) < MIN_CONTRAST && !differsInHue;
}
