// Watches the DOM: for quiet, for text that shows only briefly, and for alerts.

import { actionCause, beginInput, currentCause, noteActivity, pendingWork, wrap } from "./causes.js";
import { seeingAllLayers } from "./click-through.js";
import { parseColour } from "./colour.js";
import { isInDevTools } from "./dev-tools.js";
import { encloses, lineage, parentOf, queryAll } from "./dom.js";
import { area, inView } from "./geometry.js";
import { emit, native } from "./native.js";
import { tidy } from "./normalize.js";
import { remembering } from "./remembering.js";
import { ALERTS, CONTROLS, POLITE_ALERTS, SPINNERS } from "./selectors.js";
import { scriptsHaveRun } from "./settle.js";
import { gatherText, linesOf, readableRuns, textOf } from "./text.js";
import { boxesOf, hiddenByLayout } from "./visibility.js";
import { isAheadOfAnswer, noteWithdrawals, writingInput } from "./write-responses.js";
/** @import { Cause } from "./causes.js" */
/** @import { Box } from "./geometry.js" */
/** @import { Run } from "./text.js" */

/** A text that is fading in is looked at again so often, this far apart. */
const [LOOKS, LOOK_AGAIN_MS] = [8, 70];
export const MAX_FLASH_CHARS = 1500;
/** A node that has changed this often since the last action is an animation, and no longer breaks the quiet. */
const RESTLESS_CHANGES = 6;
/** A page tells its size whenever it has grown by so many elements. */
const SIZE_STEP = 10_000;

/** Elements that have changed, with the number of looks left for each. @type {Map<Element, number>} */
export const changedElements = new Map();
/**
 * @typedef {object} Flash A text that has appeared.
 * @property {string} text
 * @property {string} lines The same, as `linesOf` reads it.
 * @property {Element} element
 * @property {Element[]} around
 * @property {Box} box
 * @property {Cause} cause
 * @property {string | null} source The element's content, while it stands and if it came before any answer to a write.
 */

/** @type {Flash[]} */
export const flashes = [];
/** @type {WeakMap<Element, string>} */
const reportedAlerts = new WeakMap();
/** @type {WeakMap<Node, {cause: Cause, count: number}>} */
const changeCounts = new WeakMap();
/** @type {Set<WeakRef<ShadowRoot>>} */
const watchedShadows = new Set();
/** The nodes that have changed since the flow's last input; null before its first, or if they are many. @type {Set<Node> | null} */
let touchedNodes = null;
let lookPlanned = false;
let toldSize = 0;
/** How often the DOM has changed. */
export let domRevision = 0;

export function watchDom() {
  const observer = new MutationObserver(noteChanges);
  const attributeFilter = ["class", "style", "hidden", "open", "role", "disabled", "data-state"];
  const options = { subtree: true, childList: true, characterData: true, attributeFilter };
  observer.observe(document, options);
  wrap(Element.prototype, "attachShadow", (original, element, args) => {
    const root = Reflect.apply(original, element, args);
    if (root.mode === "open") {
      observer.observe(root, options);
      watchedShadows.add(new WeakRef(root));
    }
    return root;
  });
  document.addEventListener("DOMContentLoaded", planLook);
  // A popover opens without a change to the DOM.
  document.addEventListener("toggle", (event) => event.target instanceof Element && noteChanged(event.target), true);
}

/** @param {MutationRecord[]} records */
function noteChanges(records) {
  domRevision++;
  noteSize(records);
  noteTouched(records);
  noteWithdrawals();
  const caused = !currentCause().background;
  // What shows before the page's scripts have run may never have been meant to.
  if (!scriptsHaveRun) return noteActivity();
  for (const target of new Set(records.map((record) => record.target))) {
    const earlier = changeCounts.get(target);
    const count = earlier?.cause === actionCause ? earlier.count + 1 : 1;
    changeCounts.set(target, { cause: actionCause, count });
    if (caused && count <= RESTLESS_CHANGES) noteActivity();
  }
  for (const record of records.slice(-200)) {
    if (record.type === "attributes" && (changeCounts.get(record.target)?.count ?? 0) > RESTLESS_CHANGES) continue;
    for (const node of record.type === "childList" ? [...record.addedNodes].slice(-20) : [record.target]) {
      const element = node instanceof Element ? node : parentOf(node);
      if (element) noteChanged(element);
    }
  }
}

/** Tells of a large page before the browser lays it out, which can take long. @param {MutationRecord[]} records */
function noteSize(records) {
  if (!records.some((record) => record.type === "childList")) return;
  const elements = document.getElementsByTagName("*").length;
  if (elements > toldSize + SIZE_STEP) emit("size", { elements: (toldSize = elements) });
}

/** Marks the start of a step's input, which may send many events. */
export function beginAction() {
  beginInput();
  touchedNodes = new Set();
  // A late look at these would put what an earlier action has shown down to this one.
  changedElements.clear();
}

/** @param {MutationRecord[]} records */
function noteTouched(records) {
  for (const { addedNodes, target } of touchedNodes ? records : []) {
    for (const node of addedNodes.length ? addedNodes : [target]) touchedNodes?.add(node);
  }
  if (touchedNodes && touchedNodes.size > 500) touchedNodes = null;
}

/** Whether the last input is known to have left `element` as it was. Messages go by themselves. @param {Element} element */
export function predatesInput(element) {
  const fleeting = `${ALERTS}, ${POLITE_ALERTS}, ${SPINNERS}, [role="tooltip"], [class*="toast" i], [class*="flash" i]`;
  if (!touchedNodes || lineage(element).some((outer) => outer.matches(fleeting))) return false;
  return [...touchedNodes].every((node) => {
    const touched = node instanceof Element ? node : parentOf(node);
    return !touched || !(encloses(touched, element) || encloses(element, touched));
  });
}

/** @param {Element} element */
function noteChanged(element) {
  changedElements.delete(element);
  changedElements.set(element, LOOKS);
  // The latest changes matter most: a toast comes after the list that it announces.
  for (const oldest of changedElements.keys()) {
    if (changedElements.size <= 24) break;
    changedElements.delete(oldest);
  }
  planLook();
}

function planLook() {
  if (lookPlanned) return;
  lookPlanned = true;
  native.requestAnimationFrame(() => {
    lookAtChanges();
    native.setTimeout(() => {
      lookPlanned = false;
      if (changedElements.size) planLook();
    }, LOOK_AGAIN_MS);
  });
}

export function lookAtChanges() {
  for (const [element, looks] of changedElements) {
    if (!mayFlash(element) || looks === 1) changedElements.delete(element);
    else changedElements.set(element, looks - 1);
  }
  noteFlashes();
  noteAlerts();
}

/** A busy machine may draw no frame before a write is answered. A text that a check finds must be on record by then. */
export function noteTextsAheadOfAnswer() {
  if (writingInput?.began !== actionCause.began || writingInput.answer) return;
  noteFlashes();
}

/** Notes the texts that the changed elements show, and is done with those elements. */
function noteFlashes() {
  const hasText = (/** @type {Element} */ element) => gatherText(element, { fields: false }).runs.length > 0;
  const due = [...changedElements.keys()].filter((one) => mayFlash(one) && isInWindow(one) && hasText(one));
  const blocks = new Map(due.map((element) => [element, blockAround(element)]));
  if (!blocks.size) return;
  seeingAllLayers(() => {
    // A row, a cell and a word in it often change together.
    const read = remembering((/** @type {Element} */ element) => readableRuns(element, { fields: false }));
    for (const [element, block] of blocks) {
      if (!textOf(read(element))) continue;
      noteFlash(element, block, read(block));
      changedElements.delete(element);
    }
  });
}

/** @param {Element} element */
function mayFlash(element) {
  const length = element.isConnected ? (element.textContent ?? "").length : 0;
  return length > 0 && length <= MAX_FLASH_CHARS && !isInDevTools(element);
}

/** Only what is in the window counts, so that looking never scrolls. @param {Element} element */
function isInWindow(element) {
  return element.checkVisibility() && boxesOf(element).some((box) => area(inView(box, element)) > 0);
}

/** The sentence around a changed word is what a flow checks for. @param {Element} changed */
function blockAround(changed) {
  const block = lineage(changed).find((outer) => !getComputedStyle(outer).display.startsWith("inline")) ?? changed;
  return (block.textContent ?? "").length <= MAX_FLASH_CHARS && isInWindow(block) ? block : changed;
}

/** @param {Element} changed @param {Element} element The block around it. @param {Run[]} runs What that shows. */
function noteFlash(changed, element, runs) {
  const around = lineage(changed);
  const text = textOf(runs);
  if (!flashes.some((flash) => flash.text === text && flash.cause === actionCause)) {
    const lines = linesOf(runs);
    const source = isAheadOfAnswer(changed) ? element.textContent : null;
    flashes.push({ text, lines, element, around, box: changed.getBoundingClientRect(), cause: actionCause, source });
    if (flashes.length > 200) flashes.shift();
    // A frame cannot tell whether it is visible itself, so its flashes are only given when asked for.
    if (window === window.top)
      emit("flash", { text, lines, isAhead: source !== null, marked: runs.slice(0, 20).some(looksLikeError) });
  }
}

/** What an element's class and attributes say of its kind. @param {Element} element */
function marksOf(element) {
  return ["class", "data-type", "data-variant", "data-severity"].map((name) => element.getAttribute(name)).join(" ");
}

/** Whether a text is red, or stands in something that is marked as an error or a warning. @param {Run} run */
function looksLikeError({ node }) {
  const around = lineage(node instanceof Element ? node : parentOf(node)).slice(0, 4);
  if (!around.length || around.some((outer) => outer.matches(CONTROLS))) return false;
  const [red, green, blue] = parseColour(getComputedStyle(around[0]).color);
  // Utility classes such as `aria-invalid:ring` name a state that the element need not be in.
  const isMarked = (/** @type {Element} */ outer) => /(error|invalid|danger|warning)(?!\S*:)/i.test(marksOf(outer));
  return (red > 120 && red > 2 * Math.max(green, blue)) || around.some(isMarked);
}

export function noteAlerts() {
  // Only the app's own frames know their element, and what a hidden one says is no alert.
  if (window !== window.top && !window.frameElement?.checkVisibility({ opacityProperty: true })) return;
  const shadows = [...watchedShadows].flatMap(
    (reference) => reference.deref() ?? (watchedShadows.delete(reference), []),
  );
  for (const element of queryAll(`${ALERTS}, ${POLITE_ALERTS}`, [document, ...shadows])) {
    const source = element.textContent ?? "";
    if (reportedAlerts.get(element) === source || !source.trim() || source.length > 20_000) continue;
    const { text, runs } = gatherText(element, { fields: false });
    if (!runs.some(({ node }) => !hiddenByLayout(parentOf(node) ?? element))) continue;
    reportedAlerts.set(element, source);
    const marked = /error|negative|failure/i.test(marksOf(element));
    const success = /success|positive/i.test(marksOf(element));
    const isLoading = [...pendingWork].some((work) => work.kind === "request");
    emit("alert", { text: tidy(text), marked, success, polite: !element.matches(ALERTS), isLoading });
  }
}
