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

/** Text as a reader takes it: one kind of space, quote and dash, and one Unicode form. */
export const normalize = (text: string) =>
  text
    .normalize("NFKC")
    .replace(/\ufe0f|[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g, "")
    .replace(/[\u2018-\u201b\u2032\u02bc]/g, "'")
    .replace(/[\u201c-\u201f«»]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/\s+/g, " ")
    .trim();

export const mentions = (text: string, part: string): boolean =>
  normalize(text).toLowerCase().includes(normalize(part).toLowerCase());

export const escapeRegExp = (text: string) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

/** Throws `problem` unless `condition` holds. */
export function demand(condition: unknown, problem: string): asserts condition {
  if (!condition) throw new Error(problem);
}
