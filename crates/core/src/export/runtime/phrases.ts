import { normalize } from "./text";

/** The engine's own rules. In the texts that they are matched against, U+0002 and U+0003 stand around the phrase. */
declare const PHRASE_PATTERNS: Record<"joined" | "clauseEnd" | "negated" | "opposed", string>;

/** How many characters on each side of a phrase can change its meaning. */
const CONTEXT_CHARS = 80;

/** `partial` asks for a plain substring, and `inCase` for the phrase's letter case. */
type Matching = { partial?: boolean; inCase?: boolean };
type Occurrence = { before: string; phrase: string; after: string };

/** Where `phrase` stands in `text`, in which a line break ends a clause. Occurrences may overlap. */
export function occurrencesIn(text: string, phrase: string, inCase = false): Occurrence[] {
  const lines = text.split("\n").map(normalize).filter(Boolean).join("\n");
  // Each character keeps its length, so that an offset holds for both texts.
  const lower = (char: string): string => (char.toLowerCase().length === char.length ? char.toLowerCase() : char);
  const fold = (text: string): string => (inCase ? text : [...text].map(lower).join("").replaceAll("ς", "σ"));
  const [flat, wanted] = [fold(lines.replaceAll("\n", " ")), fold(normalize(phrase))];
  const found: Occurrence[] = [];
  for (let at = flat.indexOf(wanted); wanted && at >= 0; at = flat.indexOf(wanted, at + 1)) {
    const end = at + wanted.length;
    const before = lines.slice(Math.max(0, at - CONTEXT_CHARS), at);
    found.push({ before, phrase: lines.slice(at, end), after: lines.slice(end, end + CONTEXT_CHARS) });
  }
  return found;
}

export function isWholeWords({ before, phrase, after }: Occurrence): boolean {
  return !new RegExp(PHRASE_PATTERNS.joined).test(`${before}\u0002${phrase}\u0003${after}`);
}

function clauseIs(rule: "negated" | "opposed", { before, after }: Occurrence): boolean {
  const clause = before.toLowerCase().split(new RegExp(PHRASE_PATTERNS.clauseEnd)).at(-1);
  return new RegExp(PHRASE_PATTERNS[rule]).test(`${clause}\u0002\u0003${after.toLowerCase()}`);
}

const standsAlone = (one: Occurrence): boolean => isWholeWords(one) && !clauseIs("negated", one);

/** Whether a control of this name does what the phrase says, and not its opposite. */
export const namesTheSameAction = (one: Occurrence): boolean => standsAlone(one) && !clauseIs("opposed", one);

/** How often `text` says `phrase`: in whole words and numbers, and not negated. */
export function timesSaid(text: string, phrase: string, { partial, inCase }: Matching = {}): number {
  return occurrencesIn(text, phrase, inCase).filter((one) => partial || standsAlone(one)).length;
}

export function says(text: string, phrase: string, matching: Matching = {}): boolean {
  return !normalize(phrase) || timesSaid(text, phrase, matching) > 0;
}

/** The same for a part of the page. Its `text` counts only for a phrase that runs across words which are drawn apart. */
export function timesShown(
  { text, lines }: { text: string; lines: string },
  phrase: string,
  matching: Matching = {},
): number {
  return timesSaid(occurrencesIn(lines, phrase, matching.inCase).length ? lines : text, phrase, matching);
}
