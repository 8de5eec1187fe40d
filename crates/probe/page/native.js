// The page scripts are joined into one function and run in every frame before the page's own code.
// They only observe and report; what an observation means is decided outside the browser.

// Taken before the page, or `causes.js`, can replace them.
const native = {
  setTimeout: window.setTimeout.bind(window),
  clearTimeout: window.clearTimeout.bind(window),
  requestAnimationFrame: window.requestAnimationFrame.bind(window),
  queueMicrotask: window.queueMicrotask.bind(window),
  now: performance.now.bind(performance),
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
function emit(event, details) {
  native.debug("\u0001uiproof" + native.stringify({ event, ...details }));
}

/** @param {number} ms @returns {Promise<void>} */
function sleep(ms) {
  return new native.Promise((resolve) => native.setTimeout(resolve, ms));
}
