// The text that a page shows.

/** Stands where one inline element meets another. A reader may see a space there, or none. */
const SEAM = "\u0001";
const MAX_OCCURRENCES = 200;

/**
 * @typedef {object} Run The text of one node.
 * @property {Text | Element} node
 * @property {number} start Where it stands in the gathered text.
 * @property {string} text
 * @property {string} gap What stands before it there: nothing, a space or a seam.
 * @property {boolean} opensClause Whether the run before it is in another box or control.
 */

/** Must agree with `uiproof_core::text::normalize`, except that the ends are not trimmed. @param {string} text */
function normalize(text) {
  return text
    .normalize("NFKC")
    .replace(/\ufe0f|[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g, "")
    .replace(/[\u2018-\u201b\u2032\u02bc]/g, "'")
    .replace(/[\u201c-\u201f«»]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/\s+/g, " ");
}

/** @param {string} text */
function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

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
 * @param {{typed?: string[], fields?: boolean, generated?: boolean, unseen?: boolean}} options
 *   `generated` adds `::before` and `::after`; `unseen` adds text that is hidden by style.
 */
function gatherText(root, { typed = [], fields = true, generated = false, unseen = false } = {}) {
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
    const content = generated ? /^"(.*)"$/.exec(getComputedStyle(element, pseudo).content) : null;
    if (content) add(element, content[1].replace(/\\(.)/g, "$1"));
  };
  /** @param {Element} element @param {number} opacity @param {boolean} inFlex */
  const visit = (element, opacity, inFlex) => {
    if (/^(script|style|noscript|template|head|title|desc|iframe|canvas|video)$/.test(element.localName)) return;
    const style = getComputedStyle(element);
    const { display } = style;
    opacity *= ownOpacity(style);
    const isGone =
      display === "none" || opacity < MIN_OPACITY || isClippedAway(style) || style.contentVisibility === "hidden";
    if (isGone && !unseen) return;
    const isInline = /^(inline|contents|ruby)/.test(display) && element.localName !== "br";
    const boundary = isInline ? SEAM : inFlex ? "flex" : " ";
    const shows = unseen || style.visibility === "visible";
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

/** @param {string} gathered */
function tidy(gathered) {
  return gathered.replaceAll(SEAM, "").replace(/ +/g, " ").trim();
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
function readableRuns(element, options) {
  const { runs } = gatherText(element, options);
  if (runs.length > 40) return runs;
  return runs.map((run) => (hiddenRun(run) ? { ...run, text: " " } : run));
}

/** @param {Run[]} runs */
function textOf(runs) {
  return tidy(runs.map((run) => run.gap + run.text).join(""));
}

/** @param {Element} element @param {Parameters<typeof gatherText>[1]} [options] */
function readableText(element, options) {
  return textOf(readableRuns(element, options));
}

/** Matches `wanted` in gathered text, in any letter case. @param {string} wanted */
function textPattern(wanted) {
  const words = normalize(wanted).trim().split(" ");
  return new RegExp(words.map((word) => [...word].map(escapeRegExp).join(`${SEAM}?`)).join(`[ ${SEAM}]+`), "giu");
}

/**
 * Each place where `wanted` stands in the gathered text: its offsets, and the indexes of its first and last run.
 * @param {string} wanted @param {ReturnType<typeof gatherText>} gathered
 */
function* stretchesOf(wanted, { text, runs }) {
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
function hiddenStretch(runs, { from, to, first, last }) {
  for (const run of runs.slice(first, last + 1)) {
    const reason = hiddenRun(run, Math.max(0, from - run.start), Math.min(run.text.length, to - run.start));
    if (reason) return reason;
  }
  return null;
}
