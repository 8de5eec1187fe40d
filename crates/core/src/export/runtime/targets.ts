import { test } from "@playwright/test";
import type * as pw from "@playwright/test";
import { isWholeWords, namesTheSameAction, occurrencesIn } from "./phrases";
import { demand, escapeRegExp, normalize, redact } from "./text";
import { Ui } from "./ui";

/** A name, a test id or a selector; or one of these with a selector for the part of the page to look in. */
export type Target = string | { name: string; within: string };
type Purpose = "point" | "fill" | "select" | "check" | "upload" | "read";

const TEST_IDS = ["data-testid", "data-test-id", "data-test", "data-cy", "data-qa"];
const CONTROLS = ["button", "link", "tab", "menuitem", "option", "checkbox", "radio", "switch", "treeitem"] as const;
const FIELDS: Partial<Record<Purpose, string>> = {
  fill: 'input:not([type="hidden"], [type="checkbox"], [type="radio"], [type="file"], [type="submit"]), textarea, [contenteditable], [role="textbox"]',
  select: 'select, [role="combobox"], [role="listbox"], [aria-haspopup]',
  check: '[type="checkbox"], [type="radio"], [aria-checked], [aria-pressed]',
};

/** A target of this length may be the start of a longer name. */
const CUT_TARGET_CHARS = 70;

/** One way to read a target. With `words`, its matches only have those somewhere in a name. */
type Reading = { matches: pw.Locator; words?: string };

/** The ways to read `name`, the best first: exact beats partial, and controls beat prose. */
function readings(ui: Ui, scope: pw.Frame | pw.Locator, name: string, purpose: Purpose): Reading[] {
  const any = (locators: pw.Locator[]) => locators.reduce((either, other) => either.or(other));
  const having = (names: string[]) => scope.locator(names.map((key) => `[${key}=${JSON.stringify(name)}]`).join());
  const controls = (name: RegExp) =>
    any([...CONTROLS.map((role) => scope.getByRole(role, { name })), scope.locator("summary", { hasText: name })]);
  const fields = (name: RegExp) =>
    any([
      scope.getByLabel(name),
      scope.getByPlaceholder(name),
      scope.getByTitle(name),
      scope.getByAltText(name),
      scope.getByRole("combobox", { name }),
      // A label that is not tied to its field still names it for a person.
      scope
        .locator("label:not([for], :has(input, select, textarea))", { hasText: name })
        .locator("+ :is(input, select, textarea)"),
    ]);
  const pattern = (text: string) =>
    escapeRegExp(text)
      .replace(/ /g, "\\s+")
      .replace(/'/g, "[\\x27‘’]")
      .replace(/"/g, "[\\x22“”]")
      .replace(/-/g, "[-‐–—]");
  // Icons, arrows and the star of a required field are no part of what people call a control.
  const bare = /^[#.[]\S/.test(name) ? "" : normalize(name).replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, "");
  const [words, mark] = [pattern(bare || normalize(name)), "[^0-9a-zÀ-ӿ\\u3040-\\ud7a3]"];
  const exact = new RegExp(`^\\s*${pattern(normalize(name))}\\s*$`);
  const loose = new RegExp(`^${mark}*${words}${mark}*$`, "i");
  const within = new RegExp(words, "i");
  const isSelector = /^(text|css|xpath|role|id|data-testid)=|^\(?\/\/|[#.[>:]/.test(name);
  const prose = (name: RegExp) => (FIELDS[purpose] ? [] : [scope.getByText(name)]);
  const named = [controls(exact), controls(loose), fields(exact), fields(loose)];
  const whole = (matches: pw.Locator): Reading => ({ matches });
  const part = (matches: pw.Locator): Reading => (ui.terms.partial ? { matches } : { matches, words: bare || name });
  return [
    ...(ui.settings.selectors === "strict" ? [having(TEST_IDS), ...named] : [...named, having(TEST_IDS)]).map(whole),
    ...(isSelector ? [whole(scope.locator(name))] : []),
    whole(having(["id", "name"])),
    part(controls(within).or(fields(within))),
    ...prose(loose).map(whole),
    ...(/^[a-z][a-z0-9 -]*$/.test(name) ? [whole(scope.locator(name))] : []),
    ...prose(within).map(part),
  ];
}

/** The matches whose name has `words` as whole words. A control's name must not negate or undo them. */
async function meantBy(matches: pw.Locator, words: string): Promise<pw.Locator[]> {
  const read = (all: Element[]) =>
    all.map((one) => {
      const ids = one.getAttribute("aria-labelledby")?.split(" ") ?? [];
      const labels: (Element | null)[] = [
        ...((one as HTMLInputElement).labels ?? []),
        ...ids.map((id) => document.getElementById(id)),
      ];
      const isField = one.matches(
        'textarea, select, [role="textbox"], [role="combobox"], [contenteditable], input:not([type="submit"], [type="button"], [type="checkbox"], [type="radio"])',
      );
      if (isField && one.previousElementSibling?.localName === "label") labels.push(one.previousElementSibling);
      const attributes = ["aria-label", "title", "alt", "placeholder"].flatMap((key) =>
        [one, ...one.querySelectorAll(`[${key}]`)].map((part) => part.getAttribute(key)),
      );
      const texts = [one, ...labels].map((part) => part && (uiproof.linesOf(part).trim() || part.textContent));
      return { isField, names: [...attributes, ...texts].filter((name) => name !== null) };
    });
  const isMeant = ({ isField, names }: { isField: boolean; names: string[] }): boolean =>
    names
      .flatMap((name) => occurrencesIn(name, words))
      .map((one) => (words.length < CUT_TARGET_CHARS ? one : { ...one, after: "" }))
      .some(isField ? isWholeWords : namesTheSameAction);
  return (await matches.evaluateAll(read)).flatMap((one, index) => (isMeant(one) ? [matches.nth(index)] : []));
}

/** The matches that a person could use, with those that are one control or lead to one address taken as one. */
async function usable(frame: pw.Frame, { matches, words }: Reading, purpose: Purpose) {
  if (words) {
    const meant = await meantBy(matches, words).catch(() => []);
    if (!meant.length) return [];
    matches = meant.reduce((either, other) => either.or(other));
  }
  const field = FIELDS[purpose];
  // A test id often stands on the wrapper of a field.
  if (field) matches = matches.and(frame.locator(field)).or(matches.locator(field));
  const pick = (all: Element[], purpose: Purpose) => {
    const isStyled = (one: Element) =>
      one.matches('[type="checkbox"], [type="radio"], select') &&
      [...((one as HTMLInputElement).labels ?? [])].some(uiproof.isLaidOut);
    const isUpload = (one: Element) => purpose === "upload" && one.matches('[type="file"]');
    const shown = all.filter((one) => uiproof.isLaidOut(one) || isStyled(one) || isUpload(one));
    const inner = shown.filter((outer) => !shown.some((other) => other !== outer && outer.contains(other)));
    const isBehindModal = (one: Element) => !!document.querySelector(":modal") && !one.closest(":modal");
    const uncovered = inner.filter((one) => uiproof.isVisible(one) && !isBehindModal(one));
    const best = uncovered.length ? uncovered : inner;
    const links = best.map(
      (one) => one.closest<HTMLAnchorElement>('a[href]:not([href="#"], [href^="javascript:"])')?.href,
    );
    return (links[0] && new Set(links).size === 1 ? best.slice(0, 1) : best).map((one) => all.indexOf(one));
  };
  // A name with a dot or a colon in it need not be a valid selector.
  const indexes = await matches.evaluateAll(pick, purpose).catch(() => []);
  return indexes.map((index) => matches.nth(index));
}

/** One look for the one element that `target` means. */
export async function locate(ui: Ui, target: Target, purpose: Purpose) {
  const { name, within } = typeof target === "string" ? { name: target, within: undefined } : target;
  const frames = ui.page.frames();
  const byFrame = frames.map((frame) => readings(ui, within ? frame.locator(within) : frame, name.trim(), purpose));
  for (const rank of byFrame[0].keys()) {
    const found = (await Promise.all(byFrame.map((ways, index) => usable(frames[index], ways[rank], purpose)))).flat();
    demand(found.length < 2, `target-ambiguous: ${found.length} controls match "${name}"`);
    if (found.length) return found[0];
  }
  throw new Error(`target-missing: no visible control matches "${name}"`);
}

export async function find(ui: Ui, target: Target, purpose: Purpose) {
  const element = await ui.until(() => locate(ui, target, purpose));
  const hasId = (one: Element, names: string[]) => names.some((name) => one.hasAttribute(name));
  if (ui.settings.selectors === "strict" && !(await element.evaluate(hasId, TEST_IDS)))
    test.info().annotations.push({ type: "missing-test-id", description: redact(JSON.stringify(target)) });
  return element;
}
