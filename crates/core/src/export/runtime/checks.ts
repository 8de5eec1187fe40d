import { expect } from "@playwright/test";
import * as paths from "node:path";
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
  const exhaustive = isNegative || name === "count";
  await ui.settle({ thorough: exhaustive });
  // On a blank page, absence proves nothing.
  if (isNegative) await ui.inspect(["blank-screen"]);
  await ui.until(async () => {
    const all = await elementsOf(ui, selector, { within, exhaustive });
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
      count: /^\d+$/.test(wanted) && showing.length === Number(wanted),
    };
    const texts = visible.slice(0, 3).map((one) => ` "${redact(one.text).slice(0, 100)}"`);
    demand(verdicts[name] === true, `${all.length} match, and ${visible.length} are visible${texts.join(",")}`);
  });
  if (!isNegative) ui.confirm();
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
