// Carries causes through timers, and runs the timers that inputs have left when a flow ends.

import {
  beginWork,
  childCause,
  closesLoop,
  currentCause,
  endWork,
  enterCause,
  LONG_TIMER_MS,
  pendingWork,
  wrap,
} from "./causes.js";
import { changedElements, lookAtChanges } from "./mutations.js";
import { isClockReplaced, native, sleep } from "./native.js";
import { requestCount, sendingCauses } from "./requests.js";
/** @import { Cause, Work } from "./causes.js" */

/** @typedef {{cause: Cause, work?: Work, due: number, delay: number, repeats: boolean, run: () => void}} Timer */

/** How far the page's clock is put forward at most. Later timers are idle time-outs and the like. */
const LATE_TIMER_MS = 10_000;
/** A loop that is faster than this is an animation, and no countdown. */
const MIN_COUNTDOWN_MS = 500;
const MAX_LATE_TIMERS = 100;
/** A timer of this length or more ends a toast; a shorter one only defers rendering. */
const MIN_TOAST_MS = 100;

/** @type {Map<number, Timer>} */
const timers = new Map();
/** How far the page's clock is ahead of ours. */
let clockLead = 0;
export let lastToastTimer = -Infinity;

/** @param {number} id */
function forgetTimer(id) {
  endWork(timers.get(id)?.work);
  timers.delete(id);
}

/** @param {Function} callback @param {Cause} cause @param {() => void} before */
function underCause(callback, cause, before) {
  /** @this {unknown} @param {unknown[]} args */
  return function (...args) {
    before();
    enterCause(cause);
    if (!isClockReplaced) return Reflect.apply(callback, this, args);
    try {
      Reflect.apply(callback, this, args);
    } catch (error) {
      // Playwright's clock would catch it, and only log it.
      reportError(error);
    }
  };
}

export function trackTimers() {
  // The first three lines are the message, this function and our wrapper. The bundler must not inline it.
  const callSite = () => String(new Error().stack).split("\n", 7).slice(3).join();
  for (const name of ["setTimeout", "setInterval"]) {
    wrap(window, name, (original, self, [callback, ...rest]) => {
      if (typeof callback !== "function") return Reflect.apply(original, self, [callback, ...rest]);
      const [parent, delay, repeats] = [currentCause(), Number(rest[0]) || 0, name === "setInterval"];
      const site = parent.background ? "" : callSite() + delay;
      const isUnrelated = delay > (parent.trigger === "input" ? LATE_TIMER_MS : LONG_TIMER_MS);
      const cause = childCause(parent, site, repeats || isUnrelated || (site !== "" && closesLoop(parent, site)));
      const run = underCause(callback, cause, () => {
        if (repeats) return void (timer.due = native.now() + clockLead + delay);
        if (delay >= MIN_TOAST_MS) lastToastTimer = native.now();
        forgetTimer(id);
      });
      const id = Reflect.apply(original, self, [run, ...rest]);
      const work = delay > LONG_TIMER_MS ? undefined : beginWork(cause.background ? "loop" : "timer", cause, delay);
      const due = native.now() + clockLead + delay;
      /** @type {Timer} */
      const timer = { cause, work, due, delay, repeats, run: () => Reflect.apply(run, window, rest.slice(1)) };
      timers.set(id, timer);
      return id;
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    wrap(window, name, (original, self, args) => {
      forgetTimer(Number(args[0]));
      return Reflect.apply(original, self, args);
    });
  }
  wrap(window, "requestAnimationFrame", (original, self, [callback]) => {
    if (typeof callback !== "function") return Reflect.apply(original, self, [callback]);
    const parent = currentCause();
    // Two frames in a row are a common way to wait for layout; more are an animation.
    const cause = childCause(parent, "frame", parent.site === "frame" && parent.parent?.site === "frame");
    return Reflect.apply(original, self, [underCause(callback, cause, () => {})]);
  });
  // From the start, because libraries keep a reference to it.
  wrap(Date, "now", (original) => original() + Math.ceil(clockLead));
}

/** A debounce that finds too little time gone would only set its timer again. @param {number} lead */
function putClockForward(lead) {
  if (lead <= clockLead) return;
  if (clockLead === 0) {
    wrap(performance, "now", () => native.now() + clockLead);
    window.Date = new Proxy(Date, {
      construct: (original, args, subclass) => Reflect.construct(original, args.length ? args : [Date.now()], subclass),
    });
  }
  clockLead = lead;
}

/** The timer of an input that is due next, within `LATE_TIMER_MS` of the flow's end. */
function nextLateTimer() {
  const open = [...pendingWork].filter((work) => work.kind === "request" || work.kind === "stream");
  // Beside a request that is still open, it may be that request's time-out.
  const mayGuard = (/** @type {Timer} */ timer) => open.some((work) => work.cause.began === timer.cause.began);
  const isLate = (/** @type {Timer} */ timer) =>
    timer.cause.trigger === "input" &&
    timer.due <= native.now() + LATE_TIMER_MS &&
    (!timer.cause.background || (timer.delay >= MIN_COUNTDOWN_MS && !sendingCauses.has(timer.cause))) &&
    !mayGuard(timer);
  return [...timers].filter(([, timer]) => isLate(timer)).sort(([, a], [, b]) => a.due - b.due)[0];
}

/** Runs the timers that inputs have left, in their order and without waiting, until one sends a request. Gives how many ran. */
export async function runLateTimers() {
  const requestsBefore = requestCount;
  let count = 0;
  for (; count < MAX_LATE_TIMERS && requestCount === requestsBefore; count++) {
    const [id, timer] = nextLateTimer() ?? [];
    if (id === undefined || !timer) break;
    putClockForward(timer.due - native.now());
    if (!timer.repeats) clearTimeout(id);
    try {
      timer.run();
    } catch (error) {
      reportError(error);
    }
    await sleep(0);
    // The next timer may take a message away before a frame has shown it.
    if (changedElements.size) lookAtChanges();
  }
  return count;
}
