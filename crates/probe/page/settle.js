// Waits until the work that actions have caused is done and the DOM is quiet.

/**
 * @typedef {object} Patience
 * @property {number} boundMs The longest wait.
 * @property {number} timerMs Longer timers are not waited for.
 * @property {number} requestMs An older request counts as a long poll.
 * @property {number} quietMs How long nothing must have happened.
 * @property {boolean} loops Whether to wait for a repeating timer that an input has only just started.
 * @property {boolean} paint Whether to wait for fonts and short animations too.
 * @property {boolean} lazyImages Whether to load the images that wait to be scrolled to.
 * @property {boolean} afterNetwork Whether a script or another resource has only just arrived.
 */

const SOCKET_MS = 400;
/** A DOM that will not rest holds up a step for no longer than this. */
const RESTLESS_MS = 600;
/** The time that a navigation has to show up as a request, once the page has announced it. */
const LEAVING_MS = 250;
const POLL_MS = 4;
const MAX_LAZY_IMAGES = 100;

let leavingSince = -Infinity;
let scriptsHaveRun = document.readyState !== "loading";

function trackLoading() {
  document.addEventListener("DOMContentLoaded", () => (scriptsHaveRun = true));
  window.addEventListener("beforeunload", () => (leavingSince = native.now()), { capture: true });
}

/** @param {Work} work @param {Patience} patience @param {number} now */
function holdsUp(work, patience, now) {
  if (work.cause.background && (!patience.loops || work.kind === "socket")) return false;
  switch (work.kind) {
    case "timer":
      return work.delay <= patience.timerMs;
    case "loop":
      return now - work.cause.began < LONG_TIMER_MS;
    case "request":
      return now - work.since < (work.cause.background ? SOCKET_MS : patience.requestMs);
    case "socket":
      return now - work.since < SOCKET_MS;
  }
}

function isPainting() {
  const endsSoon = (/** @type {Animation} */ animation) =>
    animation.playState === "running" && Number(animation.effect?.getComputedTiming().endTime) <= 1500;
  return document.fonts.status === "loading" || document.getAnimations().some(endsSoon);
}

/** A picture of the whole page would have holes where they are, broken or not. */
function loadLazyImages() {
  const lazy = /** @type {HTMLImageElement[]} */ (queryAll('img[loading="lazy"]'));
  const waiting = lazy.filter((image) => !image.complete && image.checkVisibility()).slice(0, MAX_LAZY_IMAGES);
  for (const image of waiting) {
    // The load that this starts goes on.
    image.loading = "eager";
    image.loading = "lazy";
  }
  return waiting;
}

/** @param {Patience} patience */
async function settle(patience) {
  // Timers never fire in a frame that is sandboxed without scripts.
  if (matchMedia("(scripting: none)").matches) return;
  const start = native.now();
  let lastWork = start;
  const images = patience.lazyImages ? loadLazyImages() : [];
  if (patience.afterNetwork) lastActivity = start;
  // At least one turn of the event loop, so that what the last action queued has run.
  for (let wait = 0; native.now() - start < patience.boundMs; wait = POLL_MS) {
    await sleep(wait);
    const now = native.now();
    // A picture that never arrives holds back the load event, but not for long.
    const loading = document.readyState !== "complete" && (!scriptsHaveRun || now < patience.requestMs);
    let busy = loading || now - leavingSince < LEAVING_MS;
    busy ||= now - start < patience.requestMs && images.some((image) => !image.complete);
    if (now < hydrationDeadline && awaitsHydration()) [busy, lastActivity] = [true, now];
    for (const work of pendingWork) {
      busy ||= holdsUp(work, patience, now);
      if (now - work.since > 60_000) pendingWork.delete(work);
    }
    if (busy) lastWork = now;
    const restless = now - lastActivity < patience.quietMs || (patience.paint && isPainting());
    if (!busy && (!restless || now - lastWork > RESTLESS_MS)) return;
  }
}
