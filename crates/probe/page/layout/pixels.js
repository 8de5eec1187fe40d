// Measures the ink of a text: the pixels that differ between a picture with it and a picture without it.

import { contrastOf } from "../colour.js";
import { addStyle, allRoots } from "../dom.js";

/** Channels that differ by no more than this are the same. */
const NOISE = 3;

/** Gives what undoes it. @param {Element} element @param {Keyframe} style */
function restyle(element, style) {
  const animation = element.animate([style, style], { duration: 1e6 });
  return () => animation.cancel();
}

/** Stops `node` from being drawn, without touching the DOM. Gives what undoes that. @param {Text | Element} node @param {boolean} lettersOnly */
export function withoutInk(node, lettersOnly) {
  if (node instanceof Element) return restyle(node, lettersOnly ? { color: "transparent" } : { opacity: 0 });
  // A highlight does not change the letters of a drawing.
  const { parentElement } = node;
  if (parentElement instanceof SVGTextContentElement)
    return restyle(parentElement, { fillOpacity: 0, strokeOpacity: 0 });
  const range = document.createRange();
  range.selectNodeContents(node);
  CSS.highlights.set("uiproof-ink", new Highlight(range));
  const unstyle = addStyle("::highlight(uiproof-ink) { color: transparent }", allRoots());
  return () => (CSS.highlights.delete("uiproof-ink"), unstyle());
}

/** @param {string} base64 A PNG file. */
async function decoded(base64) {
  const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (char) => char.charCodeAt(0))]));
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d", { willReadFrequently: true });
  canvas?.drawImage(bitmap, 0, 0);
  return canvas?.getImageData(0, 0, bitmap.width, bitmap.height) ?? new ImageData(1, 1);
}

/**
 * Gives an `Ink` of `uiproof_core::observation::layout`.
 * @param {string[]} pictures The picture with everything, and then one without each ink.
 */
export async function measureInk(pictures) {
  const [whole, ...others] = await Promise.all(pictures.map(decoded));
  const pixel = (/** @type {ImageData} */ { data }, /** @type {number} */ at) => [...data.subarray(4 * at, 4 * at + 3)];
  const differs = (/** @type {ImageData} */ { data }, /** @type {number} */ at, by = NOISE) =>
    [0, 1, 2].some((channel) => Math.abs(data[4 * at + channel] - whole.data[4 * at + channel]) > by);
  const found = { contrast: 1, shift: 0, touching: 0 };
  const columns = Array(whole.width).fill(" ");
  for (let at = 0; at < whole.width * whole.height; at++) {
    if (!differs(others[0], at)) continue;
    columns[at % whole.width] = "x";
    const [ink, behind] = [pixel(whole, at), pixel(others[0], at)];
    found.contrast = Math.max(found.contrast, contrastOf(ink, behind));
    found.shift = Math.max(found.shift, Math.abs(ink[0] - behind[0]), Math.abs(ink[1] - behind[1]));
    const beside = [at, at - 1, at + 1, at - whole.width, at + whole.width];
    if (others[1] && differs(others[0], at, 24) && beside.some((near) => differs(others[1], near, 24)))
      found.touching++;
  }
  const bare = Math.max(
    ...columns
      .join("")
      .split("x")
      .map((stretch) => stretch.length),
  );
  return { ...found, bareWidths: bare / whole.width, bareHeights: bare / whole.height };
}
