import { expect } from "@playwright/test";
import * as paths from "node:path";
import * as queries from "node:querystring";
import * as util from "node:util";
import { isAddress } from "./address";
import { elementsOf, sightingOf } from "./elements";
import { ask } from "./frames";
import { locate, type Target } from "./targets";
import { demand, plain, redact, says } from "./text";
import { Ui } from "./ui";

export async function expectUrl(ui: Ui, expected: string) {
  await ui.settle();
  await ui.until(() => demand(isAddress(expected, ui.page.url(), ui.baseUrl), `the address is ${ui.page.url()}`));
  if (ui.visit) ui.visit.mayShowLogin = true;
}

export async function expectText(ui: Ui, expected: string, target?: Target) {
  demand(plain(expected), "the expected text is empty, which every page would satisfy");
  await ui.settle();
  await ui.until(async () => {
    const element = target ? await locate(ui, target, "read") : undefined;
    const { count, flashed, obstacle } = await sightingOf(ui, expected, { partial: ui.terms.partial }, element);
    if (count || flashed) return;
    const shown = await ask(element?.frame ?? ui.page.mainFrame(), "pageText", { id: element?.id });
    throw new Error(`the text is not visible${obstacle ? `: ${obstacle}` : ` in "${redact(shown).slice(0, 300)}"`}`);
  });
  ui.confirm();
}

/** `expectation` is `visible`, `absent`, `text-contains:Saved`, `count:3` and so on. */
export async function expectThat(ui: Ui, selector: string, expectation: string, within?: string) {
  const [written, ...rest] = expectation.split(":");
  const [name, wanted] = [written.toLowerCase().replace(/[^a-z]/g, ""), plain(rest.join(":"))];
  const isNegative = name === "absent" || name === "hidden" || (name === "count" && Number(wanted) === 0);
  const exhaustive = isNegative || name === "count" || name === "textdiffers";
  const [, property, value] = (name === "style" ? /^(.*?) *[=:] *(.*)$/ : /^(.*?) *(?:= *(.*))?$/).exec(wanted) ?? [];
  const asked = {
    inView: name === "inview",
    ...(name === "attribute" && { attribute: property }),
    ...(name === "style" && { style: [property, value] }),
  };
  const hasAttribute = (found: string | null) =>
    found !== null &&
    [found.trim(), ...(property === "class" ? found.split(/\s+/) : [])].includes(value ?? found.trim());
  const bare = (css: string) => css.replace(/[ "']/g, "").toLowerCase();
  await ui.settle({ thorough: exhaustive });
  // On a blank page, absence proves nothing.
  if (isNegative) await ui.inspect(["blank-screen"]);
  await ui.until(async () => {
    const all = await elementsOf(ui, selector, { within, exhaustive, ...asked });
    const [showing, visible] = [all.filter((one) => one.shows), all.filter((one) => one.visible)];
    const inCase = { partial: ui.terms.partial, inCase: true };
    // A styled checkbox hides its input.
    const boxes = showing.length ? showing : all;
    const verdicts: Record<string, boolean> = {
      visible: visible.length > 0,
      absent: showing.length === 0,
      hidden: all.length > 0 && showing.length === 0,
      exists: all.length > 0,
      enabled: showing.length > 0 && showing.every((one) => one.enabled),
      disabled: showing.length > 0 && showing.every((one) => !one.enabled),
      checked: all.length > 0 && boxes.every((one) => one.checked === true),
      unchecked: all.length > 0 && boxes.every((one) => one.checked === false),
      focused: all.some((one) => one.focused),
      textcontains: visible.some((one) => [one.text, one.lines].some((text) => says(text, wanted, inCase))),
      textequals: visible.some((one) => plain(one.text) === wanted),
      value: all.some((one) => one.value !== null && plain(one.value) === wanted),
      textdiffers: visible.length > 0 && visible.every((one) => plain(one.text) !== wanted),
      invalid: all.length > 0 && boxes.every((one) => one.invalid),
      inview: visible.some((one) => one.inView && one.isInMainFrame),
      attribute: all.length > 0 && boxes.every((one) => hasAttribute(one.property)),
      style: name === "style" && all.length > 0 && boxes.every((one) => bare(one.property ?? "") === bare(value)),
      count: /^\d+$/.test(wanted) && showing.length === Number(wanted),
    };
    const texts = visible.slice(0, 3).map((one) => ` "${redact(one.text).slice(0, 100)}"`);
    demand(verdicts[name] === true, `${all.length} match, and ${visible.length} are visible${texts.join(",")}`);
  });
  if (!isNegative) ui.confirm();
}

export async function expectTitle(ui: Ui, expected: string) {
  await ui.settle({ thorough: true });
  await ui.until(async () => {
    const title = await ui.page.title();
    demand(says(title, expected, { partial: ui.terms.partial }), `the title is "${title}"`);
  });
  ui.confirm();
}

/** A text counts where it is first read, line by line from the top; one that the list repeats, where it is read next. */
export async function expectOrder(ui: Ui, texts: string[], target: Target | null) {
  type Place = { top: number; bottom: number; along: number };
  const isBefore = (a: Place, b: Place) => {
    const isOneLine =
      Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > Math.min(a.bottom - a.top, b.bottom - b.top) / 3;
    return isOneLine ? a.along < b.along : a.top < b.top;
  };
  await ui.settle({ thorough: true });
  await ui.until(async () => {
    const element = target ? await locate(ui, target, "read") : undefined;
    const request = { texts, id: element?.id, typed: ui.typed, partial: ui.terms.partial };
    const found = (await ask(element?.frame ?? ui.page.mainFrame(), "placeTexts", request)).map(
      (places: Place[], at) => {
        const repeats = texts.slice(0, at).filter((earlier) => earlier === texts[at]).length;
        const place = places.sort((a, b) => (isBefore(a, b) ? -1 : 1))[repeats];
        demand(place, `"${texts[at]}" is not visible`);
        return place;
      },
    );
    const early = found.findIndex((place, at) => at > 0 && !isBefore(found[at - 1], place));
    demand(early < 0, `"${texts[early]}" comes before "${texts[early - 1]}"`);
  });
  ui.confirm();
}

export async function remember(ui: Ui, target: Target, name: string) {
  await ui.settle({ thorough: true });
  await ui.until(async () => {
    const { frame, id } = await locate(ui, target, "read");
    const text = await ask(frame, "pageText", { id });
    demand(text.trim(), "it shows no text to remember");
    ui.remembered.set(name, text);
  });
}

type Stored = { exists: boolean; equals?: string; contains?: string };

export async function expectStored(ui: Ui, storage: "local" | "session" | "cookie", key: string, wanted: Stored) {
  const read = async () => {
    if (storage !== "cookie") return [await ask(ui.page.mainFrame(), "storedValue", { storage, key })];
    const isOwn = (domain: string) => `.${new URL(ui.page.url()).hostname}`.endsWith(domain.replace(/^\.?/, "."));
    const cookie = (await ui.page.context().cookies()).findLast(({ name, domain }) => name === key && isOwn(domain));
    // Apps encode what they put into a cookie.
    return cookie ? [cookie.value, queries.unescape(cookie.value)] : [];
  };
  await ui.settle({ thorough: true });
  await ui.until(async () => {
    const forms = (await read()).filter((form) => form !== null);
    const { exists, equals, contains } = wanted;
    demand(forms.length > 0 === exists, `it is ${exists ? "not " : ""}there`);
    demand(equals === undefined || forms.includes(equals), "it has another value");
    const has = (form: string) => says(form, contains!, { partial: ui.terms.partial, inCase: true });
    demand(contains === undefined || forms.some(has), "its value lacks that text");
  });
}

function parsed(json: string) {
  try {
    return JSON.parse(json);
  } catch {
    return json;
  }
}

/** Runs an expression, a function, or a body with `return` or `await`. It may write, so it runs once. */
export async function evaluate(ui: Ui, script: string, expected?: string) {
  await ask(ui.page.mainFrame(), "beginInput");
  const json = await ui.page.evaluate<string>(`${EVALUATE_SCRIPT}(${JSON.stringify(script)})`).catch((error) => {
    if (expected !== undefined || !/context was destroyed/.test(error.message)) throw error;
  });
  if (expected === undefined) return;
  const value = JSON.parse(json ?? "null");
  const isSame = typeof value === "string" ? value === expected : util.isDeepStrictEqual(value, parsed(expected));
  demand(isSame, `the script gave ${json}, not ${expected}`);
  ui.confirm();
}

const pictureName = (name: string) =>
  `${
    redact(name)
      .replace(/\.png$/i, "")
      .replace(/[^\p{L}\p{N}_.-]/gu, "-")
      .replace(/^[.-]+/, "")
      .slice(0, 100) || "_"
  }.png`;

export async function screenshot(ui: Ui, name: string) {
  await ui.settle();
  await ui.inspect(["blank-screen", "broken-image", "error-overlay", "stuck-spinner"]);
  await ui.page.screenshot({
    path: paths.resolve(ui.root, ui.settings.screenshots, pictureName(name)),
    fullPage: true,
  });
}

/** Compares with Playwright's own baseline, which `--update-snapshots` writes. */
export async function expectScreenshot(ui: Ui, name: string, masks: string[], maxDiffPixelRatio: number) {
  await ui.settle({ thorough: true });
  const mask = masks.map((selector) => ui.page.locator(selector));
  const options = { fullPage: true, mask, maxDiffPixelRatio, threshold: 0.05, timeout: ui.timeout };
  await expect(ui.page).toHaveScreenshot(pictureName(name), options);
  ui.confirm();
}
