import * as fs from "node:fs";
import * as paths from "node:path";
import { expect } from "@playwright/test";
import { find, locate, Target } from "./targets";
import { demand, normalize } from "./text";
import { Ui } from "./ui";

export async function click(ui: Ui, target: Target, how: { button?: "middle" | "right"; clickCount?: number } = {}) {
  const element = await find(ui, target, "point");
  // A styled checkbox hides its input, and is clicked by its label.
  const handle = await element.evaluateHandle((one: HTMLInputElement) =>
    uiproof.isLaidOut(one) ? one : ([...(one.labels ?? [])].find(uiproof.isLaidOut) ?? one),
  );
  await handle.click({ ...how, timeout: ui.timeout });
}

/** Asserts that `target` means one control, of a kind that fits `purpose`, and that a person could use it. */
export async function witness(ui: Ui, target: Target, purpose: "point" | "fill" | "select" | "check") {
  await ui.until(async () => {
    const control = await locate(ui, target, purpose);
    await expect(control).toBeEnabled({ timeout: 500 });
    // A styled checkbox or list hides its input, and shows its label.
    if (!(await control.evaluate((one) => one.matches('[type="checkbox"], [type="radio"], select'))))
      await expect(control).toBeVisible({ timeout: 500 });
  });
}

export async function hover(ui: Ui, target: Target) {
  await (await find(ui, target, "point")).hover({ timeout: ui.timeout });
}

export async function fill(ui: Ui, target: Target, value: string) {
  const field = await (await find(ui, target, "fill")).elementHandle();
  // An input mask may add its own marks and change the case.
  const essence = (text: string) => text.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();
  await field!.fill(value, { timeout: ui.timeout });
  const read = (one: HTMLInputElement) => (one.isConnected ? (one.value ?? one.innerText) : null);
  // A field that leaves the page has taken its text, as the last box of a code does.
  const held = (await field!.evaluate(read).catch(() => null)) ?? value;
  const isSameNumber = value.trim() !== "" && Number(held.replace(/[^\d.-]/g, "")) === Number(value);
  demand(essence(held) === essence(value) || isSameNumber, "the field did not take its text");
  ui.typed.push(value);
}

export async function typeText(ui: Ui, target: Target | null, value: string) {
  if (target) await (await find(ui, target, "fill")).focus();
  await ui.page.keyboard.type(value);
  ui.typed.push(value);
}

export async function press(ui: Ui, target: Target | null, chord: string) {
  const short: Record<string, string> = {
    ctrl: "Control",
    cmd: "Meta",
    command: "Meta",
    esc: "Escape",
    return: "Enter",
  };
  const names = "Enter Escape Tab Space Backspace Delete Home End PageUp PageDown Control Shift Alt Meta".split(" ");
  names.push("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight");
  const named = (key: string) =>
    short[key.toLowerCase()] ?? names.find((name) => new RegExp(`^(arrow)?${key}$`, "i").test(name)) ?? key;
  if (target) await (await find(ui, target, "point")).focus();
  await ui.page.keyboard.press(chord.replace(/[a-z]{2,}/gi, named));
}

export async function select(ui: Ui, target: Target, options: string[]) {
  const list = await find(ui, target, "select");
  if (await list.evaluate((one) => one.localName === "select")) {
    const indexes = await ui.until(async () => {
      const all = await list.evaluate((one: HTMLSelectElement) => [...one.options].map((o) => [o.label, o.value]));
      const same = (a: string, b: string) => normalize(a).toLowerCase() === normalize(b).toLowerCase();
      return options.map((wanted) => {
        const byLabel = all.findIndex(([label]) => same(label, wanted));
        const index = byLabel < 0 ? all.findIndex(([, value]) => value === wanted) : byLabel;
        demand(index >= 0, `the list has no option "${wanted}"`);
        return { index };
      });
    });
    await list.selectOption(indexes, { timeout: ui.timeout });
    return;
  }
  for (const name of options) {
    const option = { name, within: '[role="listbox"], [role="menu"], .menu, .ant-select-dropdown' };
    await locate(ui, option, "point").catch(() => list.click({ timeout: ui.timeout }));
    await click(ui, option);
  }
}

export async function setChecked(ui: Ui, target: Target, checked: boolean) {
  const box = (await (await find(ui, target, "check")).elementHandle())!;
  const state = (one: HTMLInputElement) => one.checked ?? (one.ariaChecked ?? one.ariaPressed) === "true";
  if ((await box.evaluate(state)) === checked) return;
  const handle = await box.evaluateHandle((one: HTMLInputElement) =>
    uiproof.isLaidOut(one) ? one : ([...(one.labels ?? [])].find(uiproof.isLaidOut) ?? one),
  );
  await handle.click({ timeout: ui.timeout });
  await ui.until(async () =>
    demand((await box.evaluate(state).catch(() => checked)) === checked, "a click does not set it"),
  );
}

export async function upload(ui: Ui, target: Target, names: string[]) {
  const files = names.map((name) => {
    const file = ["", ui.settings.suite].map((folder) => paths.resolve(ui.root, folder, name)).find(fs.existsSync);
    demand(file, `there is no file ${name} in the project`);
    return file;
  });
  const element = await find(ui, target, "upload");
  if (await element.evaluate((one) => one.matches('[type="file"]'))) return element.setInputFiles(files);
  const timeout = ui.timeout;
  const [chooser] = await Promise.all([ui.page.waitForEvent("filechooser", { timeout }), element.click({ timeout })]);
  await chooser.setFiles(files);
}

export async function drag(ui: Ui, target: Target, to: Target) {
  await (await find(ui, target, "point")).dragTo(await find(ui, to, "point"), { steps: 8, timeout: ui.timeout });
}

/** Scrolls the target into view, or moves the nearest part of the page around it that scrolls. */
export async function scroll(ui: Ui, target: Target | null, to: "target" | "top" | "bottom" | number) {
  const element = target ? await find(ui, target, "read") : ui.page.locator("html");
  await element.evaluate((one: Element, to) => {
    if (to === "target") return one.scrollIntoView({ block: "center", behavior: "instant" });
    const scrolls = (part: Element) =>
      part.scrollHeight > part.clientHeight &&
      (part === document.scrollingElement || /auto|scroll/.test(getComputedStyle(part).overflowY));
    let part: Element | null | undefined = one;
    while (part && !scrolls(part)) part = part.parentElement;
    part ??= [...one.querySelectorAll("*")].filter(scrolls).sort((a, b) => b.clientHeight - a.clientHeight)[0];
    const top = to === "top" ? 0 : to === "bottom" ? part?.scrollHeight : part?.scrollTop + to;
    part?.scrollTo({ top, behavior: "instant" });
  }, to);
}
