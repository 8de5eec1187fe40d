// Waits until the work that actions have caused is done and the DOM is quiet.

import { actionCause, lastActivity, LONG_TIMER_MS, noteActivity, pendingWork } from "./causes.js";
import { queryAll } from "./dom.js";
import { awaitsHydration, hydrationDeadline } from "./hydration.js";
import { changedElements, flashes, lookAtChanges } from "./mutations.js";
import { native, sleep } from "./native.js";
import { writingInput } from "./write-responses.js";
/** @import { Work } from "./causes.js" */

/**
 * @typedef {object} Patience
 * @property {number} boundMs The longest wait.
 * @property {number} timerMs Longer timers are not waited for.
 * @property {number} requestMs An older request counts as a long poll.
 * @property {number} quietMs How long nothing must have happened.
 * @property {boolean} [thorough] Whether to wait for streamed answers, and for a loop that an input has only just started.
 * @property {boolean} [paint] Whether to wait for fonts and short animations too.
 * @property {boolean} [lazyImages] Whether to load the images that wait to be scrolled to.
 * @property {boolean} [lazyFrames] Whether to load the frames that do.
 * @property {string[]} [held] The requests that will never be answered, each as its method and its address.
 * @property {boolean} [afterNetwork] Whether a script or another resource has only just arrived.
 */

const SOCKET_MS = 400;
/** The same for the answer to an input's message, where a verdict may depend on it. */
const MESSAGE_MS = 2000;
/** A DOM that will not rest holds up a step for no longer than this. */
const RESTLESS_MS = 600;
/** The time that a navigation has to show up as a request, once the page has announced it. */
const LEAVING_MS = 250;
const POLL_MS = 4;
const MAX_LAZY_LOADS = 100;

let leavingSince = -Infinity;
export let scriptsHaveRun = document.readyState !== "loading";
/** @type {WeakSet<EventTarget>} */
const loadedFrames = new WeakSet();

export function trackLoading() {
  document.addEventListener(
    "load",
    ({ target }) => target instanceof HTMLIFrameElement && loadedFrames.add(target),
    true,
  );
  document.addEventListener("DOMContentLoaded", () => (scriptsHaveRun = true));
  window.addEventListener("beforeunload", () => (leavingSince = native.now()), { capture: true });
}

/** @param {Work} work @param {Patience} patience @param {number} now */
function holdsUp(work, patience, now) {
  if (work.cause.background && (!patience.thorough || work.kind === "socket")) return false;
  switch (work.kind) {
    case "timer":
      return work.delay <= patience.timerMs;
    case "loop":
      return now - work.cause.began < LONG_TIMER_MS;
    case "request":
      if ("label" in work && patience.held?.includes(String(work.label))) return false;
      return now - work.since < (work.cause.background ? SOCKET_MS : patience.requestMs);
    case "stream":
      return Boolean(patience.thorough) && now - work.since < patience.requestMs;
    case "message": {
      const isAhead = flashes.some((flash) => flash.cause === actionCause && flash.source !== null);
      return now - work.since < (patience.thorough || isAhead ? MESSAGE_MS : SOCKET_MS);
    }
    case "socket":
      return now - work.since < SOCKET_MS;
  }
}

function isPainting() {
  const endsSoon = (/** @type {Animation} */ animation) =>
    animation.playState === "running" && Number(animation.effect?.getComputedTiming().endTime) <= 1500;
  return document.fonts.status === "loading" || document.getAnimations().some(endsSoon);
}

/** @param {HTMLImageElement | HTMLIFrameElement} element */
function hasLoaded(element) {
  return element instanceof HTMLImageElement ? element.complete : loadedFrames.has(element);
}

/** Loads what waits to be scrolled to. A picture would have holes there, and an absence a blind spot. @param {"img" | "iframe"} tag */
function loadLazy(tag) {
  const lazy = /** @type {(HTMLImageElement | HTMLIFrameElement)[]} */ (queryAll(`${tag}[loading="lazy"]`));
  const waiting = lazy.filter((element) => !hasLoaded(element) && element.checkVisibility()).slice(0, MAX_LAZY_LOADS);
  for (const element of waiting) {
    // The load that this starts goes on.
    element.loading = "eager";
    element.loading = "lazy";
  }
  return waiting;
}

/** @param {Patience} patience */
export async function settle(patience) {
  // Timers never fire in a frame that is sandboxed without scripts.
  if (native.matchMedia("(scripting: none)").matches) return;
  const start = native.now();
  let lastWork = start;
  const lazy = [...(patience.lazyImages ? loadLazy("img") : []), ...(patience.lazyFrames ? loadLazy("iframe") : [])];
  if (patience.afterNetwork) noteActivity(start);
  // At least one turn of the event loop, so that what the last action queued has run.
  for (let wait = 0; native.now() - start < patience.boundMs; wait = POLL_MS) {
    await sleep(wait);
    const now = native.now();
    // A picture that never arrives holds back the load event, but not for long.
    const loading = document.readyState !== "complete" && (!scriptsHaveRun || now < patience.requestMs);
    let busy = loading || now - leavingSince < LEAVING_MS;
    busy ||= now - start < patience.requestMs && !lazy.every(hasLoaded);
    if (now < hydrationDeadline && awaitsHydration()) {
      busy = true;
      noteActivity(now);
    }
    for (const work of pendingWork) {
      busy ||= holdsUp(work, patience, now);
      if (now - work.since > 60_000) pendingWork.delete(work);
    }
    if (busy) lastWork = now;
    const isRestless = () => now - lastActivity < patience.quietMs || (patience.paint && isPainting());
    if (!busy && (now - lastWork > RESTLESS_MS || !isRestless())) break;
  }
  // What the page shows must be on record before a verdict, even if no frame has been drawn since.
  if (writingInput?.began === actionCause.began || (patience.thorough && changedElements.size)) lookAtChanges();
}
