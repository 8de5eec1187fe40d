// The platform's own functions, taken before the page or our wrappers can replace them.

/** Where a flow sets the clock, Playwright has replaced the timers already. @type {Window} */
const real = Reflect.get(window, "__pwClock")?.builtins ?? window;

export const isClockReplaced = real !== window;

export const native = {
  setTimeout: real.setTimeout.bind(window),
  requestAnimationFrame: real.requestAnimationFrame.bind(window),
  queueMicrotask: window.queueMicrotask.bind(window),
  now: real.performance.now.bind(real.performance),
  timeOrigin: real.performance.timeOrigin,
  matchMedia: window.matchMedia.bind(window),
  debug: console.debug.bind(console),
  stringify: JSON.stringify,
  parse: JSON.parse,
  Promise,
};

/**
 * Reports something at once, so that it is not lost if the page navigates. The console is the one channel that
 * needs no answer.
 * @param {string} event
 * @param {object} details
 */
export function emit(event, details) {
  native.debug("\u0001uiproof" + native.stringify({ event, ...details }));
}

/** @param {number} ms @returns {Promise<void>} */
export function sleep(ms) {
  return new native.Promise((resolve) => native.setTimeout(resolve, ms));
}
