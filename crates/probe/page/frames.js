// Looks at a frame's element from the page around it.

import { seeingAllLayers } from "./click-through.js";
import { elementAt, encloses, select, tagOf } from "./dom.js";
import { offeredElement } from "./element-ids.js";
import { area, centre, reachablePart } from "./geometry.js";
import { COVERED, hiddenByLayout, hiddenElement } from "./visibility.js";

/** The elements that `within` or a target stands for, whose frames are in scope. @type {Element[]} */
let frameScopes = [];

/** @param {{within?: string | null, id?: number | null}} scope */
export function setFrameScopes({ within, id }) {
  frameScopes =
    typeof id === "number" ? [offeredElement(id)].flatMap((one) => one ?? []) : within ? select(within) : [];
}

/** @param {Element} frame */
export function isFrameInScope(frame) {
  return frameScopes.some((scope) => encloses(scope, frame));
}

/** Where the frame's own viewport begins, and how it is scaled. @param {Element} frame */
function originOfFrame(frame) {
  const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
  const scale = frame instanceof HTMLElement && frame.offsetWidth ? box.width / frame.offsetWidth : 1;
  const x = box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scale;
  const y = box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scale;
  return { x, y, scale };
}

/** Why a person could not see the frame, or else the part of its viewport that is left if it is cropped. @param {Element} frame */
export function viewOfFrame(frame) {
  const hidden = hiddenByLayout(frame) ?? seeingAllLayers(() => hiddenElement(frame));
  if (hidden) return { blocked: hidden };
  const [box, { x, y, scale }] = [frame.getBoundingClientRect(), originOfFrame(frame)];
  const part = reachablePart(box, frame);
  const scrolls = !/^(no|off)/i.test(frame.getAttribute("scrolling") ?? "");
  if (!part || (scrolls && area(part) >= area(box) - 1)) return { crop: null };
  const inner = (/** @type {number} */ offset, /** @type {number} */ size) =>
    Math.round(Math.min(Math.max(offset / scale, 0), size));
  const [left, right] = [part.left, part.right].map((side) => inner(side - x, frame.clientWidth));
  const [top, bottom] = [part.top, part.bottom].map((side) => inner(side - y, frame.clientHeight));
  return { crop: { left, top, right, bottom, scrolls } };
}

/** Scrolls to a point in the frame, and gives the same point in this page. @param {Element} frame @param {{x: number, y: number}} point */
export function pointOutOfFrame(frame, point) {
  const hidden = hiddenByLayout(frame);
  if (hidden) return { blocked: hidden };
  const place = () => {
    const origin = originOfFrame(frame);
    const [x, y] = [origin.x + point.x * origin.scale, origin.y + point.y * origin.scale];
    return { x, y, left: x, right: x + 1, top: y, bottom: y + 1 };
  };
  if (elementAt(place().x, place().y) !== frame) centre(place, frame);
  const { x, y } = place();
  const hit = elementAt(x, y);
  return hit === frame ? { x, y } : { blocked: hit ? COVERED + tagOf(hit) : "it cannot be scrolled into view" };
}
