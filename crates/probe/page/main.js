// The entry of the bundle, which runs in every frame before the page's own code: the calls that uiproof can make, and
// the start of the watching. The page scripts only observe; what an observation means is decided outside the browser.

import { auditAccessibility } from "./accessibility.js";
import { liftFault, listTexts, plantFault } from "./calibration-faults.js";
import { trackInput, wrap } from "./causes.js";
import { findText, inspectMatches, pageText } from "./checks.js";
import { readChooser, readOption } from "./comboboxes.js";
import { focusedElement, isChecked, isEnabled, isPassword, NeedsPlaywright, providedMatches, queryAll } from "./dom.js";
import { offeredElement } from "./element-ids.js";
import {
  describeField,
  filledField,
  filledFields,
  focusedField,
  focusField,
  watchKeys,
  wipedFields,
} from "./fields.js";
import { isFrameInScope, pointOutOfFrame, setFrameScopes, viewOfFrame } from "./frames.js";
import { setFrameCrop } from "./geometry.js";
import { holdWrites, takeHeldMessages } from "./held-writes.js";
import { aim, guardClicks, missedClick, pickOptions, scrollPage } from "./input.js";
import { LAYOUT_CALLS } from "./layout/calls.js";
import { watchMediaQueries } from "./layout/widths.js";
import { beginAction, watchDom } from "./mutations.js";
import { native, sleep } from "./native.js";
import { findOutlines } from "./outlines.js";
import { startRecorder } from "./recorder.js";
import { trackFetch, trackXhr } from "./requests.js";
import { revealPage } from "./reveal.js";
import { exceedsWindow, exposedText, inspectScreen, maskScreen, snapshotDom, unmaskScreen } from "./screen.js";
import { hideScreenshotResize } from "./screenshot-resize.js";
import { CONTROLS } from "./selectors.js";
import { settle, trackLoading } from "./settle.js";
import { snapshotPage } from "./snapshot.js";
import { trackStreams } from "./sockets.js";
import { fenceRequests, isAsSurveyed, surveyPage } from "./survey.js";
import { findCandidates, listControls } from "./targets.js";
import { placeTexts } from "./text-places.js";
import { runLateTimers, trackTimers } from "./timers.js";

/** @satisfies {Record<string, (request: any) => unknown>} */
const CALLS = {
  settle: async (patience) => (await settle(patience), wipedFields()),
  beginInput: () => (beginAction(), isPassword(focusedElement() ?? document.documentElement)),
  insertText: (text) => document.execCommand("insertText", false, text),
  forgetFills: () => filledFields.clear(),
  checkedState: ({ id }) => [offeredElement(id)].map((element) => element && isChecked(element))[0],
  isEnabledFileInput: ({ id }) =>
    [offeredElement(id)].map((input) => (input?.matches("[type=file]") ? isEnabled(input) : null))[0],
  sessionStorage: () => ({ origin: location.origin, items: Object.entries(sessionStorage) }),
  setSessionStorage: (saved) => {
    if (saved?.origin === location.origin) for (const [key, value] of saved.items) sessionStorage.setItem(key, value);
  },
  describeWindow: () =>
    document.readyState === "loading"
      ? null
      : {
          url: location.href,
          title: document.title,
          hasControls: queryAll(CONTROLS).length > 0,
          isSmall: innerWidth < 640 && innerHeight < 480,
        },
  storedValue: ({ storage, key }) => (storage === "local" ? localStorage : sessionStorage).getItem(key),
  title: () => document.title,
  placeTexts,
  viewport: () => [innerWidth, innerHeight],
  windowThatHoldsAll: () =>
    [document.documentElement, document.body].some(exceedsWindow) ? null : [innerWidth, innerHeight],
  findCandidates,
  holdWrites,
  startRecorder,
  snapshotPage,
  takeHeldMessages,
  findOutlines,
  listControls,
  aim,
  missedClick,
  focusField,
  filledField,
  focusedField,
  // The page gets a moment to set the field back.
  typedField: async ({ id }) => (await sleep(20), describeField(offeredElement(id))),
  runLateTimers,
  setFrameScopes,
  setFrameCrop,
  pickOptions,
  readChooser,
  readOption,
  scrollPage,
  inspectMatches,
  findText,
  pageText,
  inspectScreen,
  exposedText,
  maskScreen,
  unmaskScreen,
  snapshotDom,
  listTexts,
  plantFault,
  liftFault,
  revealPage,
  surveyPage,
  isAsSurveyed,
  fenceRequests,
  auditAccessibility,
  ...LAYOUT_CALLS,
};

/** The calls about the element of a frame. @type {Record<string, (frame: Element, request: any) => unknown>} */
const FRAME_CALLS = { isFrameInScope, viewOfFrame, pointOutOfFrame };

const UNTRACED_TASK = { run: (/** @type {() => unknown} */ work) => work() };

const agent = {
  /** Takes and gives JSON text, which crosses the driver much faster than objects do. @param {string} message */
  async call(message) {
    const [name, request] = native.parse(message);
    try {
      const value = await /** @type {Record<string, Function>} */ (CALLS)[name](request);
      providedMatches.clear();
      // Half a surrogate pair would make the answer unreadable.
      return native.stringify({ value: value ?? null }, (_, part) =>
        typeof part === "string" ? part.toWellFormed() : part,
      );
    } catch (error) {
      if (error instanceof NeedsPlaywright) return native.stringify({ needs: error.selector });
      providedMatches.clear();
      throw error;
    }
  },
  /** @param {Element[]} elements @param {string} selector */
  provide: (elements, selector) => void providedMatches.set(selector, elements),
  /** @param {Element} frame @param {string} message */
  callOnFrame(frame, message) {
    const [name, request] = native.parse(message);
    return native.stringify(FRAME_CALLS[name](frame, request));
  },
  offeredElement,
};

/** @typedef {typeof agent} Agent */
/** @typedef {typeof CALLS} Calls */

if (!(Symbol.for("uiproof") in window)) {
  Object.defineProperty(window, Symbol.for("uiproof"), { value: agent });
  trackTimers();
  trackFetch();
  trackXhr();
  trackStreams();
  trackInput();
  trackLoading();
  guardClicks();
  watchKeys();
  watchDom();
  watchMediaQueries();
  hideScreenshotResize();
  // It only keeps a stack for a debugger. React calls it for each element that it renders, which is slow.
  wrap(console, "createTask", () => UNTRACED_TASK);
}
