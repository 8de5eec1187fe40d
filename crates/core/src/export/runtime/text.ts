import { normalize } from "../../../../probe/page/normalize.js";
import { occurrencesIn, standsAlone } from "../../../../probe/page/phrases.js";

const secrets = new Map<string, string>();

/** A secret from the environment. Failures show its name in its place. */
export function env(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`the environment variable ${name} is not set, or is empty`);
  withhold(value, name);
  return value;
}

export function withhold(value: string, name: string) {
  if (value.length >= 4) secrets.set(value, name).set(encodeURIComponent(value), name);
}

export function redact(text: string) {
  const longestFirst = [...secrets].sort(([a], [b]) => b.length - a.length);
  return longestFirst.reduce((clean, [value, name]) => clean.split(value).join(`\${${name}}`), text);
}

export const plain = (text: string) => normalize(text).trim();

export const mentions = (text: string, part: string): boolean =>
  plain(text).toLowerCase().includes(plain(part).toLowerCase());

/** Whether `text` says `phrase`. `partial` asks for a plain substring, and `inCase` for the phrase's letter case. */
export function says(text: string, phrase: string, { partial, inCase }: { partial?: boolean; inCase?: boolean } = {}) {
  const found = occurrencesIn(text.split("\n").map(plain).filter(Boolean).join("\n"), phrase);
  const spelt = found.filter((one) => !inCase || one.phrase === plain(phrase));
  return !plain(phrase) || spelt.some((one) => partial || standsAlone(one));
}

/** Throws `problem` unless `condition` holds. */
export function demand(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new Error(problem);
}
