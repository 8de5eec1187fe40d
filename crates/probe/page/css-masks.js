// How much of an element its `mask-image` lets through. A mask that cannot be worked out is taken to let all through.

import { MIN_OPACITY, parseColour } from "./colour.js";

/** The parts of a computed list, which may hold functions. @param {string} list */
function splitList(list) {
  return list.match(/(?:[^,(]|\((?:[^()]|\([^()]*\))*\))+/g)?.map((part) => part.trim()) ?? [];
}

const MASK_COLOUR = /^(?:rgba?|color|oklch|oklab|lab|lch)\([^)]*\)/;

/** Whether a mask lets nothing through anywhere. @param {CSSStyleDeclaration} style */
export function isMaskedAway(style) {
  const image = style.getPropertyValue("mask-image");
  if (!image || image === "none") return false;
  const isClear = (/** @type {string} */ layer) => {
    const stops = splitList(/^[\w-]*gradient\((.*)\)$/.exec(layer)?.[1] ?? "");
    const colours = stops.flatMap((stop) => MASK_COLOUR.exec(stop)?.[0] ?? []);
    return colours.length > 0 && colours.every((colour) => parseColour(colour)[3] < MIN_OPACITY);
  };
  const hasNoSize = (/** @type {string} */ size) => /(^| )0(px|%)( |$)/.test(size);
  return splitList(image).every(isClear) || splitList(style.maskSize).every(hasNoSize);
}

/** @param {string} length In pixels, in per cent, or a sum of both. @param {number} whole */
function lengthInPixels(length, whole) {
  const terms = [...length.replaceAll(" ", "").matchAll(/([+-]?[\d.]+)(px|%)/g)];
  return terms.reduce((sum, [, amount, unit]) => sum + Number(amount) * (unit === "%" ? whole / 100 : 1), 0);
}

/** The opacity, at a point of the viewport, of a mask that is one linear gradient. @param {Element} element @param {{x: number, y: number}} point */
export function maskOpacityAt(element, { x, y }) {
  const style = getComputedStyle(element);
  const isPlain = splitList(style.maskImage ?? "").length === 1 && /^(auto|100% 100%)$/.test(style.maskSize);
  const parts = splitList((isPlain && /^linear-gradient\((.*)\)$/.exec(style.maskImage)?.[1]) || "");
  if (!parts.length) return 1;
  const direction = MASK_COLOUR.test(parts[0]) ? "to bottom" : (parts.shift() ?? "");
  const side = ["to top", "to right", "to bottom", "to left"].indexOf(direction);
  const angle = ((side < 0 ? Number(/^(-?[\d.]+)deg$/.exec(direction)?.[1]) : side * 90) * Math.PI) / 180;
  if (Number.isNaN(angle)) return 1;
  const box = element.getBoundingClientRect();
  const [across, down] = [Math.sin(angle), -Math.cos(angle)];
  const length = Math.abs(box.width * across) + Math.abs(box.height * down);
  const at = length / 2 + (x - box.left - box.width / 2) * across + (y - box.top - box.height / 2) * down;
  const stops = parts.flatMap((part, index) => {
    const colour = MASK_COLOUR.exec(part)?.[0];
    if (!colour) return [];
    const places = part.slice(colour.length).match(/calc\([^)]*\)|\S+/g);
    const offsets = places?.map((place) => lengthInPixels(place, length)) ?? [
      (length * index) / (parts.length - 1 || 1),
    ];
    return offsets.map((offset) => ({ offset, opacity: parseColour(colour)[3] }));
  });
  const next = stops.findIndex((stop) => stop.offset > at);
  if (next <= 0) return stops.at(next)?.opacity ?? 1;
  const [from, to] = [stops[next - 1], stops[next]];
  return from.opacity + ((to.opacity - from.opacity) * (at - from.offset)) / (to.offset - from.offset);
}
