import { isAddress } from "./address";
import { elementsOf, sightingOf } from "./elements";
import { demand, says } from "./text";
import { type Exchange, Ui } from "./ui";

type Effect =
  | { kind: "request"; url: string; method?: string; status?: string }
  | { kind: "appears" | "disappears" | "changes"; text?: string; selector?: string }
  | { kind: "url"; url: string }
  | { kind: "console"; text: string };

/** Effects must be caused by the flow. In one without inputs, opening a page is the action. */
export function expectEffects(ui: Ui, { hasInputs }: { hasInputs: boolean }, effects: Effect[]) {
  const nothing = { count: 0, text: "", flashed: false };
  let before = hasInputs ? undefined : { clock: ui.clock, url: "about:blank", dom: effects.map(() => nothing) };
  const witnessed = new Set<Effect>();

  const describes = (effect: Effect, { request, status }: Exchange) =>
    effect.kind === "request" &&
    (effect.method ?? request.method()) === request.method() &&
    new RegExp(`^${effect.status?.replaceAll("x", ".") ?? "[1-3].."}$`).test(String(status)) &&
    isAddress(effect.url, request.url(), ui.baseUrl);

  async function domOf(effect: Effect) {
    if (effect.kind === "request" || effect.kind === "url" || effect.kind === "console") return nothing;
    if (effect.text) {
      const seen = await sightingOf(ui, effect.text, { within: effect.selector, exhaustive: true });
      // Text that a dialog lies over has not gone.
      const isCovered = effect.kind === "disappears" && !!seen.obstacle?.includes("covered");
      return { ...nothing, ...seen, count: seen.count || Number(isCovered) };
    }
    const all = await elementsOf(ui, effect.selector!, { exhaustive: effect.kind === "disappears" });
    const counted = all.filter((one) => (effect.kind === "disappears" ? one.shows : one.visible));
    return { ...nothing, count: counted.length, text: counted.map((one) => one.text).join(" ") };
  }

  async function holds(effect: Effect) {
    const [{ clock, url, dom }, now] = [before!, await domOf(effect)];
    const then = dom[effects.indexOf(effect)];
    switch (effect.kind) {
      case "request":
        return ui.exchanges.some((one) => one.at > clock && describes(effect, one) && !ui.isPoll(one));
      case "url":
        return isAddress(effect.url, ui.page.url(), ui.baseUrl) && ui.page.url() !== url;
      case "console":
        return ui.logs.some((entry) => entry.at > clock && says(entry.text, effect.text));
      case "appears":
        return now.count > then.count || (!then.count && now.flashed);
      case "disappears":
        return then.count > 0 && now.count === 0;
      case "changes":
        return now.count > 0 && now.text !== then.text;
    }
  }

  ui.effects = {
    means: (exchange) => effects.some((effect) => describes(effect, exchange)),
    async sample(isInput) {
      if (before) {
        // What has gone must stay gone, so that is judged only at the end.
        for (const effect of effects.filter(({ kind }) => kind !== "disappears"))
          if (await holds(effect).catch(() => false)) witnessed.add(effect);
      } else if (isInput) {
        await ui.settle({ thorough: true });
        before = { dom: await ui.until(() => Promise.all(effects.map(domOf))), clock: ui.clock, url: ui.page.url() };
      }
    },
    async require() {
      for (const effect of effects) {
        const problem = `flow-effect-not-witnessed: ${JSON.stringify(effect)}`;
        await ui.until(async () => demand(witnessed.has(effect) || (await holds(effect)), problem));
        if (effect.kind === "appears") ui.confirm();
      }
    },
  };
}
