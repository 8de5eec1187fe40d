// Brings out what a page shows only after its entry animations, or once it has been scrolled to.

import { queryAll } from "./dom.js";
import { domRevision } from "./mutations.js";
import { native, sleep } from "./native.js";
import { CONTROLS, REGIONS } from "./selectors.js";
import { hiddenByStyle, NOT_RENDERED, TRANSPARENT } from "./visibility.js";

/** A longer animation is decoration, or counts down the life of a toast. */
const ENTRY_MS = 3000;
/** Long enough for an observer to hear of a scroll, and for a framework to draw what follows. */
const QUIET_MS = 50;
const STOP_MS = 1000;
const MAX_STOPS = 30;

/** The controls that scrolling has faded in. Some pages fade them out again. @type {WeakSet<Element>} */
export const fadedIn = new WeakSet();
/** The controls that were rendered before the scrolling, until the next survey. @type {Set<Element> | null} */
let renderedBefore = null;

/** Gives the function that tells whether a control is there only because `revealPage` has just scrolled. */
export function takeAddedByScrolling() {
  const before = renderedBefore;
  renderedBefore = null;
  return (/** @type {Element} */ control) => before !== null && control.matches(CONTROLS) && !before.has(control);
}

function isAnimating() {
  const endsSoon = (/** @type {Animation} */ animation) =>
    animation.playState === "running" &&
    animation.timeline === document.timeline &&
    Number(animation.effect?.getComputedTiming().endTime) <= ENTRY_MS;
  return document.getAnimations().some(endsSoon);
}

/** Waits until nothing moves, by a style sheet or by a script. @param {number} until */
async function rest(until) {
  for (let seen = -1; (seen !== domRevision || isAnimating()) && native.now() < until;) {
    seen = domRevision;
    await sleep(QUIET_MS);
  }
}

/** The window, and the largest pane that scrolls by itself. */
function scrollers() {
  const page = document.scrollingElement ?? document.documentElement;
  const overflows = (/** @type {Element} */ box) => box.scrollHeight > box.clientHeight + 1;
  const isPane = (/** @type {Element} */ box) =>
    box !== page &&
    box.clientHeight > innerHeight / 3 &&
    overflows(box) &&
    /auto|scroll/.test(getComputedStyle(box).overflowY);
  const panes = queryAll("*").filter(isPane);
  panes.sort((a, b) => b.clientHeight * b.clientWidth - a.clientHeight * a.clientWidth);
  return [page, ...panes.slice(0, 1)].filter(overflows);
}

/** Lets animations end, scrolls through the page and back. @param {{boundMs: number}} request */
export async function revealPage({ boundMs }) {
  const deadline = native.now() + boundMs;
  // A page that never rests must leave time for the scrolling.
  await rest(native.now() + Math.min(boundMs / 2, isAnimating() ? ENTRY_MS : STOP_MS));
  // Scrolling closes some menus, and a dialog keeps a person from the page behind it.
  const isOpen = (/** @type {Element} */ layer) =>
    layer.matches(':modal, [aria-modal="true"], [data-state="open"], :focus-within') && !hiddenByStyle(layer);
  if (queryAll(`${REGIONS.dialog}, [role="menu"], [role="listbox"]`).some(isOpen)) return;
  const boxes = scrollers();
  if (!boxes.length) return;
  const before = new Map(queryAll(CONTROLS).map((control) => [control, hiddenByStyle(control)]));
  const faint = new Set([...before.keys()].filter((control) => before.get(control) === TRANSPARENT).slice(0, 500));
  for (const box of boxes) {
    // The end is fixed beforehand, since a feed has none.
    const [start, end] = [box.scrollTop, box.scrollHeight - box.clientHeight];
    const stride = Math.max(box.clientHeight * 0.7, end / MAX_STOPS);
    for (let top = start; top < end && native.now() < deadline;) {
      top = Math.min(top + stride, end);
      box.scrollTo({ top, behavior: "instant" });
      // The time that is left is shared among the stops.
      const patience = Math.min(STOP_MS, ((deadline - native.now()) * stride) / (end - top + stride));
      await rest(native.now() + Math.max(patience, 1));
      for (const control of faint) if (!hiddenByStyle(control) && faint.delete(control)) fadedIn.add(control);
    }
    box.scrollTo({ top: start, behavior: "instant" });
  }
  await rest(Math.min(deadline, native.now() + STOP_MS));
  renderedBefore = new Set(
    [...before.keys()].filter((one) => before.get(one) !== NOT_RENDERED || one.matches("input, select")),
  );
}
