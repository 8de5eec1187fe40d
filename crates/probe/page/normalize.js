// Text as a reader takes it. Exported specs run this file in Node too, so it must not use the DOM.

/** Stands where one inline element meets another. A reader may see a space there, or none. */
export const SEAM = "\u0001";

/** Must agree with `uiproof_core::text::normalize`, except that the ends are not trimmed. @param {string} text */
export function normalize(text) {
  // Most texts are plain ASCII with single spaces.
  if (!/[^ -~]| {2}/.test(text)) return text;
  return text
    .normalize("NFKC")
    .replace(/\ufe0f|[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g, "")
    .replace(/[\u2018-\u201b\u2032\u02bc]/g, "'")
    .replace(/[\u201c-\u201f«»]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/\s+/g, " ");
}

/** @param {string} text */
export function escapeRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/** @param {string} gathered */
export function tidy(gathered) {
  return gathered.replaceAll(SEAM, "").replace(/ +/g, " ").trim();
}

/** Matches `wanted` in gathered text, in any letter case. @param {string} wanted */
export function textPattern(wanted) {
  const words = normalize(wanted).trim().split(" ");
  return new RegExp(words.map((word) => [...word].map(escapeRegExp).join(`${SEAM}?`)).join(`[ ${SEAM}]+`), "giu");
}
