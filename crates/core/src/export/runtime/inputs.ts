import * as fs from "node:fs";
import * as paths from "node:path";
import { OPTION_SCOPES } from "../../../../probe/page/selectors.js";
import type { Purpose } from "../../../../probe/page/targets.js";
import { ask, askAbout, handleOf } from "./frames";
import { find, locate, type Target } from "./targets";
import { demand } from "./text";
import { sleep, Ui } from "./ui";

type Intent = "click" | "hover" | "drop" | "enter" | "operate";
type Click = { button?: "middle" | "right"; clickCount?: number; position?: { x: number; y: number } };

/** One try at scrolling to the target and finding a point on it, in the tab's viewport. */
async function aimAt(ui: Ui, target: Target, purpose: Purpose, intent: Intent, position?: Click["position"]) {
  const element = await find(ui, target, purpose);
  const aim = await ask(element.frame, "aim", { id: element.id, intent, position });
  let point: { x?: number; y?: number; blocked?: string } = aim;
  for (let frame = element.frame; frame.parentFrame() && !point.blocked; frame = frame.parentFrame()!)
    point = await askAbout(frame, "pointOutOfFrame", point);
  demand(!point.blocked, `action-failed: ${element.description} cannot be used: ${point.blocked}`);
  return { ...element, ...(aim as Exclude<typeof aim, { blocked: string }>), x: point.x!, y: point.y! };
}

async function clickOn(ui: Ui, target: Target, purpose: Purpose, how: Click = {}) {
  // Only a click that has missed is repeated, and the page script has swallowed that one.
  await ui.until(async () => {
    const { frame, x, y } = await aimAt(ui, target, purpose, "click", how.position);
    await ui.page.mouse.click(x, y, how).catch((error) => demand(ui.page.isClosed(), error.message));
    const hit = await ask(frame, "missedClick").catch(() => null);
    demand(!hit, `action-failed: the click lands on ${hit}`);
  });
}

export const click = (ui: Ui, target: Target, how?: Click) => clickOn(ui, target, "point", how);

/** Asserts that `target` means one control, of a kind that fits `purpose`, and that a person could use it. */
export async function witness(ui: Ui, target: Target, purpose: Purpose) {
  await ui.until(() => aimAt(ui, target, purpose, "operate"));
}

export async function hover(ui: Ui, target: Target) {
  const { x, y } = await ui.until(() => aimAt(ui, target, "point", "hover"));
  await ui.page.mouse.move(x, y);
  return { x, y };
}

export async function fill(ui: Ui, target: Target, value: string) {
  // An input mask may add its own marks and change the case.
  const essence = (text: string) => text.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();
  await ui.until(async () => {
    const { frame, id, x, y, field } = await aimAt(ui, target, "fill", "enter");
    if (field?.isEditor) await ui.page.mouse.click(x, y);
    const next = await ask(frame, "focusField", { id, value });
    demand(next !== "unfocused", "the field does not take the focus");
    if (next === "selectAll") await ui.page.keyboard.press("ControlOrMeta+a");
    if (next !== "done") await (value ? ui.page.keyboard.insertText(value) : ui.page.keyboard.press("Delete"));
    const after = await ask(frame, "filledField", { id, lastKey: [...value.trim()].at(-1) }).catch(() => null);
    // A field that leaves the page has taken its text, as the last box of a code does.
    const held = after?.value ?? value;
    const isSameNumber = value.trim() !== "" && Number(held.replace(/[^\d.-]/g, "")) === Number(value);
    const isDrawn = after?.isEditor && essence(after.nearby).includes(essence(value));
    demand(essence(held) === essence(value) || isSameNumber || isDrawn, "the field did not take its text");
  });
  ui.typed.push(value);
}

async function focusOn(ui: Ui, target: Target, purpose: Purpose, intent: Intent) {
  const { frame, id } = await ui.until(() => aimAt(ui, target, purpose, intent));
  demand((await ask(frame, "focusField", { id })) !== "unfocused", "it does not take the focus");
}

export async function typeText(ui: Ui, target: Target | null, value: string) {
  if (target) await focusOn(ui, target, "fill", "enter");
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
  if (target) await focusOn(ui, target, "point", "operate");
  await ui.page.keyboard.press(chord.replace(/[a-z]{2,}/gi, named));
}

export async function select(ui: Ui, target: Target, options: string[]) {
  // Options often arrive after their list.
  const isNative = await ui.until(async () => {
    const { frame, id, nativeList } = await aimAt(ui, target, "select", "operate");
    const obstacle = nativeList && (await ask(frame, "pickOptions", { id, options }).catch(() => null));
    demand(!obstacle, `action-failed: ${obstacle}`);
    return nativeList;
  });
  for (const name of isNative ? [] : options) {
    const option = { name, within: OPTION_SCOPES };
    await locate(ui, option, "point").catch(() => clickOn(ui, target, "select"));
    await click(ui, option);
  }
}

export async function setChecked(ui: Ui, target: Target, checked: boolean) {
  const box = await ui.until(() => aimAt(ui, target, "check", "operate"));
  if (box.checked === checked) return;
  await clickOn(ui, target, "check");
  const state = () => ask(box.frame, "checkedState", { id: box.id }).catch(() => null);
  await ui.until(async () => demand((await state()) !== !checked, "a click does not set it"));
}

export function fileOf(ui: Ui, name: string) {
  const file = ["", ui.settings.suite].map((folder) => paths.resolve(ui.root, folder, name)).find(fs.existsSync);
  demand(file, `there is no file ${name} in the project`);
  return file;
}

export async function upload(ui: Ui, target: Target, names: string[]) {
  const files = names.map((name) => fileOf(ui, name));
  const element = await ui.until(() => find(ui, target, "upload"));
  const isEnabledInput = await ask(element.frame, "isEnabledFileInput", { id: element.id });
  demand(isEnabledInput !== false, "action-failed: it is disabled");
  if (isEnabledInput) return (await handleOf(element)).setInputFiles(files);
  const opened = ui.page.waitForEvent("filechooser", { timeout: ui.timeout });
  const [chooser] = await Promise.all([opened, clickOn(ui, target, "upload")]);
  await chooser.setFiles(files);
}

export async function drag(ui: Ui, target: Target, to: Target, holdMs = 0) {
  const [start, { mouse }] = [await hover(ui, target), ui.page];
  await mouse.down();
  await sleep(holdMs);
  await mouse.move(start.x + 8, start.y + 8, { steps: 3 });
  const end = await ui.until(() => aimAt(ui, to, "point", "drop"));
  // A drop needs a `dragover` on its target, which only a further move sends.
  for (const steps of [8, 1]) await mouse.move(end.x, end.y, { steps });
  await mouse.up();
}

/** Scrolls the target into view, or moves the nearest part of the page around it that scrolls. */
export async function scroll(ui: Ui, target: Target | null, to: "target" | "top" | "bottom" | number) {
  const element = target ? await ui.until(() => find(ui, target, "read")) : undefined;
  const request = { id: element?.id, to: typeof to === "number" ? { by: to } : to };
  await ask(element?.frame ?? ui.page.mainFrame(), "scrollPage", request);
}
