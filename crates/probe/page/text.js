// The text that a page shows.

import { MIN_OPACITY } from "./colour.js";
import { childrenOf, isEditable, isPassword, isTextField, lineage, parentOf, valueOf } from "./dom.js";
import { normalize, SEAM, textPattern, tidy } from "./normalize.js";
import { CONTEXT_CHARS } from "./phrases.js";
import { hiddenByLayout, hiddenElement, hiddenText, isClippedAway, opacityOf, ownOpacity } from "./visibility.js";
/** @import { Occurrence } from "./phrases.js" */

/**
 * @typedef {object} Run The text of one node.
 * @property {Text | Element} node
 * @property {number} start Where it stands in the gathered text.
 * @property {string} text
 * @property {string} gap What stands before it there: nothing, a space or a seam.
 * @property {boolean} opensClause Whether the run before it is in another box or control.
 */

/** What a field shows. @param {Element} element @param {string[]} typed */
function fieldText(element, typed) {
  if (element instanceof HTMLSelectElement) {
    const shown = element.multiple || element.size > 1 ? element.options : element.selectedOptions;
    return [...shown].map((option) => option.label).join(" ");
  }
  if (!isTextField(element))
    return element.matches("[type=submit], [type=button], [type=reset]")
      ? /** @type {HTMLInputElement} */ (element).value
      : "";
  if (!element.value) return element.placeholder;
  return isPassword(element) || isEcho(element.value, typed) ? "" : element.value;
}

/** Text that the flow has typed proves nothing while it only sits in a field. @param {string} value @param {string[]} typed */
function isEcho(value, typed) {
  const plain = (/** @type {string} */ text) => normalize(text).trim().toLowerCase();
  return typed.some((text) => plain(text) !== "" && plain(value).includes(plain(text)));
}

/**
 * The rendered text below `root`, with the node that each stretch comes from.
 * @param {Element} root
 * @param {{typed?: string[], fields?: boolean, generated?: boolean, unseen?: boolean, without?: string}} options
 *   `generated` adds `::before` and `::after`; `unseen` adds text that is hidden by style. `without` is a
 *   selector of what to leave out.
 */
export function gatherText(root, { typed = [], fields = true, generated = false, unseen = false, without } = {}) {
  const skipped = new Set(without ? root.querySelectorAll(without) : []);
  /** @type {Run[]} */
  const runs = [];
  let [text, gap, last] = ["", "", ""];
  let opensClause = true;
  /** @param {Text | Element} node @param {string} raw */
  const add = (node, raw) => {
    const piece = normalize(raw);
    if (piece.trim() === "") return void (piece && (gap = " "));
    // Flex items are words apart, but a sign may well touch its number.
    if (gap === "flex") gap = /^[\p{L}\p{N}]{2}/u.test(last + piece[0]) ? " " : SEAM;
    text += gap;
    runs.push({ node, start: text.length, text: piece, gap, opensClause });
    opensClause = false;
    text += piece;
    [gap, last] = ["", piece[piece.length - 1]];
  };
  /** @param {string} kind */
  const separate = (kind) => void (gap = gap === " " || (gap === "flex" && kind === SEAM) ? gap : kind);
  /** @param {Element} element @param {string} pseudo */
  const addGenerated = (element, pseudo) => {
    const content = generated ? /^"(.*)"$/.exec(getComputedStyle(element, pseudo).getPropertyValue("content")) : null;
    if (content) add(element, content[1].replace(/\\(.)/g, "$1"));
  };
  /** @param {Element} element @param {number} opacity @param {boolean} inFlex */
  const visit = (element, opacity, inFlex) => {
    if (/^(script|style|noscript|template|head|title|desc|iframe|canvas|video)$/.test(element.localName)) return;
    if (skipped.has(element)) return;
    const style = getComputedStyle(element);
    // This runs for every element, and `getPropertyValue` is the faster way to read.
    const display = style.getPropertyValue("display");
    opacity *= ownOpacity(style);
    const hidesContent = display === "none" || style.getPropertyValue("content-visibility") === "hidden";
    const isGone = hidesContent || opacity < MIN_OPACITY || isClippedAway(style);
    if (isGone && !unseen) return;
    const isInline = /^(inline|contents|ruby)/.test(display) && element.localName !== "br";
    const boundary = isInline ? SEAM : inFlex ? "flex" : " ";
    const shows = unseen || style.getPropertyValue("visibility") === "visible";
    const isBox = !isInline || display.startsWith("inline-");
    separate(boundary);
    opensClause ||= isBox;
    if (/^(input|textarea|select)$/.test(element.localName)) {
      separate(" ");
      if (fields && shows) add(element, fieldText(element, typed));
      opensClause = true;
      return separate(" ");
    }
    if (isEditable(element) && (!fields || isEcho(valueOf(element) ?? "", typed))) return;
    const isFolded = !unseen && element instanceof HTMLDetailsElement && !element.open;
    addGenerated(element, "::before");
    for (const child of childrenOf(element)) {
      if (isFolded && child.nodeName !== "SUMMARY") continue;
      if (child instanceof Element) visit(child, opacity, display.endsWith("flex"));
      else if (child instanceof Text && shows) add(child, child.data);
    }
    addGenerated(element, "::after");
    separate(boundary);
    opensClause ||= isBox || /^(a|label)$/.test(element.localName);
  };
  const outer = parentOf(root);
  if (unseen || !outer || lineage(outer).every((element) => getComputedStyle(element).display !== "none")) {
    visit(root, outer ? opacityOf(outer) : 1, false);
  }
  return { text, runs };
}

/** Why the part of `run` from `from` to `to` cannot be seen. @param {Run} run @param {number} from @param {number} to */
function hiddenRun({ node, text }, from = 0, to = text.length) {
  if (node instanceof Element) return hiddenByLayout(node) ?? hiddenElement(node);
  // Normalizing changes lengths, so the offsets in the node are found by bisection.
  const rawOffset = (/** @type {number} */ offset) => {
    let [low, high] = [0, node.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (normalize(node.data.slice(0, middle)).length < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  const range = document.createRange();
  range.setStart(node, rawOffset(from));
  range.setEnd(node, rawOffset(to));
  return hiddenText(range);
}

/** The runs in `element` that a person could read. Long texts get the cheap checks alone. @param {Element} element @param {Parameters<typeof gatherText>[1]} [options] */
export function readableRuns(element, options) {
  const { runs } = gatherText(element, options);
  if (runs.length > 40) return runs;
  return runs.map((run) => (hiddenRun(run) ? { ...run, text: " " } : run));
}

/** @param {Run[]} runs */
export function textOf(runs) {
  return tidy(runs.map((run) => run.gap + run.text).join(""));
}

/** @param {Element} element @param {Parameters<typeof gatherText>[1]} [options] */
export function readableText(element, options) {
  return textOf(readableRuns(element, options));
}

/**
 * Each place where `wanted` stands in the gathered text: its offsets, and the indexes of its first and last run.
 * @param {string} wanted @param {ReturnType<typeof gatherText>} gathered
 */
export function* stretchesOf(wanted, { text, runs }) {
  let first = 0;
  for (const match of text.matchAll(textPattern(wanted))) {
    const [from, to] = [match.index, match.index + match[0].length];
    while (first < runs.length - 1 && runs[first].start + runs[first].text.length <= from) first++;
    let last = first;
    while (last < runs.length - 1 && runs[last + 1].start < to) last++;
    if (runs.length) yield { from, to, first, last };
  }
}

/** Why a stretch of gathered text cannot be seen. @param {Run[]} runs @param {{from: number, to: number, first: number, last: number}} stretch */
export function hiddenStretch(runs, { from, to, first, last }) {
  for (const run of runs.slice(first, last + 1)) {
    const reason = hiddenRun(run, Math.max(0, from - run.start), Math.min(run.text.length, to - run.start));
    if (reason) return reason;
  }
  return null;
}

/** Whether two runs with no space between them are drawn as one word. @param {Run} first @param {Run} second */
function runsTouch(first, second) {
  if (!(first.node instanceof Text && second.node instanceof Text)) return false;
  // Two elements that meet as "HomeAbout" are still two words.
  const [end, start] = [first.text[first.text.length - 1], second.text[0]];
  if (end !== end.toUpperCase() && start !== start.toLowerCase()) return false;
  const boxesOfText = (/** @type {Text} */ node) => {
    const range = document.createRange();
    range.selectNodeContents(node);
    return [...range.getClientRects()];
  };
  const [left, right] = [boxesOfText(first.node).at(-1), boxesOfText(second.node)[0]];
  if (!left || !right || left.bottom <= right.top + 1 || right.bottom <= left.top + 1) return false;
  return Math.max(right.left - left.right, left.left - right.right) < left.height / 8;
}

/** What a reader sees between two runs: nothing, a space, or the end of a clause. @param {Run} first @param {Run} second */
function gapBetween(first, second) {
  const hasSpace = second.gap === " " || first.text.endsWith(" ") || second.text.startsWith(" ");
  if (!hasSpace && (second.gap === "" || runsTouch(first, second))) return "";
  return second.opensClause ? "\n" : " ";
}

/** @param {string} text */
function withSingleGaps(text) {
  return text.replace(/\s+/g, (gap) => (gap.includes("\n") ? "\n" : " "));
}

/** The text of `runs` as it is read: with a space where words are drawn apart, and a line for each box. @param {Run[]} runs */
export function linesOf(runs) {
  return withSingleGaps(runs.map((run, at) => (at ? gapBetween(runs[at - 1], run) : "") + run.text).join("")).trim();
}

/**
 * The stretch of gathered text from `from` in the run `first` to `to` in the run `last`, with the text around it.
 * @param {ReturnType<typeof gatherText>} gathered @param {{from: number, to: number, first: number, last: number}} stretch
 * @returns {Occurrence}
 */
export function occurrenceAt({ text, runs }, { from, to, first, last }) {
  const [start, end] = [from - runs[first].start, to - runs[last].start];
  let before = runs[first].text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  for (let at = first; at > 0 && before.length < CONTEXT_CHARS && !before.includes("\n"); at--) {
    before = runs[at - 1].text.slice(-CONTEXT_CHARS) + gapBetween(runs[at - 1], runs[at]) + before;
  }
  let after = runs[last].text.slice(end, end + CONTEXT_CHARS);
  for (let at = last + 1; at < runs.length && after.length < CONTEXT_CHARS && !after.includes("\n"); at++) {
    after += gapBetween(runs[at - 1], runs[at]) + runs[at].text.slice(0, CONTEXT_CHARS);
  }
  return { before: withSingleGaps(before), phrase: tidy(text.slice(from, to)), after: withSingleGaps(after) };
}
