import * as fs from "node:fs";
import { ask } from "./frames";
import { click } from "./inputs";
import type { Target } from "./targets";
import { demand, mentions, says } from "./text";
import { Ui } from "./ui";

export async function download(ui: Ui, target: Target | null, wanted: { filename?: string; contains?: string }) {
  if (target) {
    ui.downloads = [];
    await click(ui, target);
  }
  await ui.until(() => demand(ui.downloads.length, "nothing was downloaded"));
  const file = ui.downloads.shift()!;
  const content = fs.readFileSync(await file.path(), "utf8");
  demand(
    mentions(file.suggestedFilename(), wanted.filename ?? ""),
    `the download is called ${file.suggestedFilename()}`,
  );
  demand(content, "the download is empty");
  // In a table, a comma between digits parts two numbers.
  const [part, spaced] = [wanted.contains ?? "", (text: string): string => text.replaceAll(",", " , ")];
  const hasIt = says(content, part, ui.terms) || says(spaced(content), spaced(part), ui.terms);
  demand(hasIt, `the download does not have "${part}" in it`);
}

/** `to` is `new`, `last`, `first`, a number from 1, or a part of the tab's address. */
export async function switchTab(ui: Ui, to: string, { close = false } = {}) {
  await ui.settle();
  await ui.effects?.sample(false);
  const context = ui.page.context();
  if (close) {
    demand(context.pages().length > 1, "there is no other tab to go on in");
    await ui.page.close();
  }
  ui.page = await ui.until(() => {
    const tabs = context.pages();
    const last = tabs.at(-1);
    const named = new Map(
      Object.entries({ new: last === ui.page ? undefined : last, last, first: tabs[0], main: tabs[0] }),
    );
    const other = /^\d+$/.test(to) ? tabs[Number(to) - 1] : tabs.findLast((tab) => tab.url().includes(to));
    const tab = named.has(to) ? named.get(to) : other;
    demand(tab, `there is no tab "${to}" among ${tabs.map((one) => one.url()).join(", ")}`);
    return tab;
  });
  await ui.page.bringToFront();
  await ui.settle();
}

export async function travel(ui: Ui, way: "goBack" | "goForward") {
  await ui.leave();
  ui.beginAction();
  await ask(ui.page.mainFrame(), "beginInput");
  let hasMoved = false;
  ui.page.once("framenavigated", () => (hasMoved = true));
  await ui.page[way]({ waitUntil: "domcontentloaded", timeout: ui.terms.timeout });
  demand(hasMoved && ui.page.url() !== "about:blank", "action-failed: the tab has no page there");
  ui.visit = { asked: ui.page.url(), mayShowLogin: true };
}
