// Whether a text says a phrase: in whole words and numbers, and not negated. The rules are `uiproof_core::text::phrase`'s.
// Exported specs run this file in Node too, so it must not use the DOM.

import { textPattern } from "./normalize.js";

/** How many characters on each side of a phrase can change its meaning. */
export const CONTEXT_CHARS = 80;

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
export function isWholeWords({ before, phrase, after }) {
  return !phraseRules.joined.test(`${before}\u0002${phrase}\u0003${after}`);
}

/** @param {Occurrence} occurrence */
export function standsAlone(occurrence) {
  return isWholeWords(occurrence) && !phraseRules.negated.test(clauseAround(occurrence));
}

/** Whether a control of this name does what the phrase says, and not its opposite. @param {Occurrence} occurrence */
export function namesTheSameAction(occurrence) {
  return standsAlone(occurrence) && !phraseRules.opposed.test(clauseAround(occurrence));
}

/** The occurrences of `wanted` in a plain text. @param {string} text @param {string} wanted @returns {Occurrence[]} */
export function occurrencesIn(text, wanted) {
  return [...text.replaceAll("\n", " ").matchAll(textPattern(wanted))].map(({ index, 0: phrase }) => ({
    before: text.slice(Math.max(0, index - CONTEXT_CHARS), index),
    phrase,
    after: text.slice(index + phrase.length, index + phrase.length + CONTEXT_CHARS),
  }));
}

/** The few words around an occurrence, for a message. @param {Occurrence} occurrence */
export function quoteOf({ before, phrase, after }) {
  return `${/([^ \n]* ){0,5}[^ \n]*$/.exec(before)?.[0]}${phrase}${/^[^ \n]*/.exec(after)?.[0]}`.trim();
}
