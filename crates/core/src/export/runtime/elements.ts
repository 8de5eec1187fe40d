import { demand } from "./text";
import { Ui } from "./ui";

/** The state of each match of `selector`, in all frames. */
export async function elementsOf(ui: Ui, selector: string, within?: string) {
  const scopes = ui.page.frames().map((frame) => (within ? frame.locator(within) : frame.locator(":root")));
  const counts = await Promise.all(scopes.map((scope) => scope.count()));
  demand(counts.some(Boolean), `nothing on the page matches ${within}`);
  const read = (all: HTMLInputElement[], typed: string[]) =>
    all.map((one) => ({
      shows: uiproof.isLaidOut(one),
      visible: uiproof.isVisible(one),
      text: uiproof.textOf(one, typed),
      lines: uiproof.linesOf(one, typed),
      value: one.matches("input, textarea, select") ? one.value : one.isContentEditable ? one.innerText : null,
      enabled: !one.matches(":disabled") && !one.closest('[aria-disabled="true"], [inert]'),
      checked: one.matches('[type="checkbox"], [type="radio"]')
        ? one.checked
        : { true: true, false: false }[(one.ariaChecked ?? one.ariaPressed) as "true" | "false"],
      focused: one.matches(":focus"),
    }));
  const matches = ui.page.frames().map((frame) => (within ? frame.locator(within) : frame).locator(selector));
  return (await Promise.all(matches.map((locator) => locator.evaluateAll(read, ui.typed)))).flat();
}

/** The visible text of the page with its frames, or of the matches of `selector`. */
export async function visibleText(ui: Ui, selector = ":root"): Promise<{ text: string; lines: string }> {
  const read = (all: Element[], typed: string[]) =>
    all.map((one) => ({ text: uiproof.textOf(one, typed), lines: uiproof.linesOf(one, typed) }));
  const texts = ui.page.frames().map(async (frame) => {
    const shows =
      !frame.parentFrame() || (await (await frame.frameElement()).evaluate((one: Element) => uiproof.isVisible(one)));
    return shows ? frame.locator(selector).evaluateAll(read, ui.typed) : [];
  });
  const parts = (await Promise.all(texts)).flat();
  return { text: parts.map((part) => part.text).join(" "), lines: parts.map((part) => part.lines).join("\n") };
}
