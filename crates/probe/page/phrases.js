// Whether a text says a phrase: in whole words and numbers, and not negated. The rules are `uiproof_core::phrase`'s.

/** How many characters on each side of a phrase can change its meaning. */
const CONTEXT_CHARS = 80;

/** @type {Record<keyof typeof PHRASE_PATTERNS, RegExp>} */
const phraseRules = {
  joined: new RegExp(PHRASE_PATTERNS.joined),
  clauseEnd: new RegExp(PHRASE_PATTERNS.clauseEnd),
  negated: new RegExp(PHRASE_PATTERNS.negated),
  opposed: new RegExp(PHRASE_PATTERNS.opposed),
};

/** An occurrence of a phrase with the text around it, in which a line break ends a clause. @typedef {{before: string, phrase: string, after: string}} Occurrence */

/** @param {Occurrence} occurrence */
function clauseAround({ before, after }) {
  return `${before.toLowerCase().split(phraseRules.clauseEnd).at(-1)}\u0002\u0003${after.toLowerCase()}`;
}

/** @param {Occurrence} occurrence */
function isWholeWords({ before, phrase, after }) {
  return !phraseRules.joined.test(`${before}\u0002${phrase}\u0003${after}`);
}

/** @param {Occurrence} occurrence */
function standsAlone(occurrence) {
  return isWholeWords(occurrence) && !phraseRules.negated.test(clauseAround(occurrence));
}

/** Whether a control of this name does what the phrase says, and not its opposite. @param {Occurrence} occurrence */
function namesTheSameAction(occurrence) {
  return standsAlone(occurrence) && !phraseRules.opposed.test(clauseAround(occurrence));
}

/** The occurrences of `wanted` in a plain text. @param {string} text @param {string} wanted @returns {Occurrence[]} */
function occurrencesIn(text, wanted) {
  return [...text.replaceAll("\n", " ").matchAll(textPattern(wanted))].map(({ index, 0: phrase }) => ({
    before: text.slice(Math.max(0, index - CONTEXT_CHARS), index),
    phrase,
    after: text.slice(index + phrase.length, index + phrase.length + CONTEXT_CHARS),
  }));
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
function linesOf(runs) {
  return withSingleGaps(runs.map((run, at) => (at ? gapBetween(runs[at - 1], run) : "") + run.text).join("")).trim();
}

/**
 * The stretch of gathered text from `from` in the run `first` to `to` in the run `last`, with the text around it.
 * @param {ReturnType<typeof gatherText>} gathered @param {{from: number, to: number, first: number, last: number}} stretch
 * @returns {Occurrence}
 */
function occurrenceAt({ text, runs }, { from, to, first, last }) {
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

/** The few words around an occurrence, for a message. @param {Occurrence} occurrence */
function quoteOf({ before, phrase, after }) {
  return `${/([^ \n]* ){0,5}[^ \n]*$/.exec(before)?.[0]}${phrase}${/^[^ \n]*/.exec(after)?.[0]}`.trim();
}
