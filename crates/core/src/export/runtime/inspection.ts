import * as fs from "node:fs";
import { createRequire } from "node:module";
import { test } from "@playwright/test";
import { ask } from "./frames";
import { demand } from "./text";
import { Ui } from "./ui";

type Layout = { minWidth: number; maxWidth: number; ignore: string[] };

/** Whether the pixels bear out the suspect that is shown. The limits are those of `uiproof_judge::checks::layout`. */
async function isConfirmed(ui: Ui, kind: string, { inks, clip }: { inks: number; clip: DOMRectInit }) {
  const take = async () =>
    (await ui.page.screenshot({ clip: clip as Required<DOMRectInit>, scale: "css" })).toString("base64");
  if (!inks) return true;
  const pictures = [await take()];
  for (let ink = 0; ink < inks; ink++) {
    await ask(ui.page.mainFrame(), "hideInk", { ink });
    pictures.push(await take());
  }
  const ink = await ask(ui.page.mainFrame(), "measureInk", { pictures });
  if (kind === "covered") return ink.bareWidths >= 0.9 || ink.bareHeights >= 2;
  if (kind === "faint") return ink.contrast < 1.4 && ink.shift <= 96;
  if (kind === "scrolls-sideways") return ink.contrast > 1;
  return kind === "collision" ? ink.touching >= 6 : ink.contrast >= 1.2;
}

/** Fails on the first fault, and leaves the window on it for Playwright's own screenshot. */
export async function expectLayout(ui: Ui, request: Layout) {
  await ui.settle({ thorough: true });
  await ui.inspect(["blank-screen", "stuck-spinner"]);
  const frame = ui.page.mainFrame();
  const { width, height, scheme } = await ask(frame, "beginLayout");
  async function lookAcross(widths: number[], where: string) {
    const tried = new Map<string, number>();
    for (const width of widths) {
      await ui.page.setViewportSize({ width, height });
      for (const { key, kind, amount } of await ask(frame, "findSuspects", request)) {
        if (amount <= 1.5 * (tried.get(key) ?? 0)) continue;
        tried.set(key, amount);
        for (const index of [0, 1, 2]) {
          const shown = await ask(frame, "showSuspect", { key, index });
          const problem = `broken-layout: ${kind} at ${width} px${where}: ${shown?.element} "${shown?.text}"`;
          demand(!shown || !(await isConfirmed(ui, kind, shown)), problem);
        }
      }
    }
  }
  await lookAcross([request.minWidth], "");
  await lookAcross((await ask(frame, "layoutWidths", request)).slice(1), "");
  const colours = await ask(frame, "sampleColours");
  await ui.page.emulateMedia({ colorScheme: "dark" });
  if (colours !== (await ask(frame, "sampleColours")))
    await lookAcross([request.maxWidth, request.minWidth], " in the dark scheme");
  await ui.page.setViewportSize({ width, height });
  await ui.page.emulateMedia({ colorScheme: scheme });
  await ask(frame, "endLayout");
}

function axeSource() {
  try {
    return fs.readFileSync(createRequire(test.info().file).resolve("axe-core/axe.min.js"), "utf8");
  } catch {
    throw new Error("this step needs axe-core: run `npm install --save-dev axe-core`");
  }
}

export async function expectAccessible(ui: Ui, request: { within?: string; ignore: string[]; skip: string[] }) {
  const load = `((define, module) => { ${axeSource()}\n})()`;
  await ui.settle({ thorough: true });
  await ui.inspect(["blank-screen", "stuck-spinner"]);
  for (const frame of ui.page.frames().filter((one) => one.url()))
    await frame.evaluate(load).catch((error) => demand(frame.parentFrame(), error.message));
  const { unknownRule, scopeMissing, violations } = await ask(ui.page.mainFrame(), "auditAccessibility", request);
  demand(!unknownRule, `axe-core has no rule ${unknownRule}`);
  demand(!scopeMissing, `nothing on the page matches ${request.within}`);
  const grave = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const lines = grave.map(({ rule, help, elements }) => `${rule}: ${help}: ${elements.slice(0, 3).join(", ")}`);
  demand(!grave.length, `not-accessible: ${lines.join("; ")}`);
}
