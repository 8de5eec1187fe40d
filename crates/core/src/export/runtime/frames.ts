// Calls into the page script, which is the one that a run uses.

import type { Frame } from "@playwright/test";
import type { Agent, Calls } from "../../../../probe/page/main.js";

type Answer<Name extends keyof Calls> = Awaited<ReturnType<Calls[Name]>>;
type Query = { within?: string | null; id?: number | null; [more: string]: unknown };
type WithAgent = Record<symbol, Agent>;

export async function ask<Name extends keyof Calls>(frame: Frame, name: Name, request: unknown = {}) {
  const call = (message: string) => (globalThis as WithAgent)[Symbol.for("uiproof")]?.call(message);
  const provide = (all: Element[], selector: string) =>
    (globalThis as WithAgent)[Symbol.for("uiproof")].provide(all, selector);
  for (;;) {
    const answer = await frame.evaluate(call, JSON.stringify([name, request]));
    const { value, needs } = JSON.parse(answer ?? "{}");
    // Error pages and some blank frames do not run init scripts.
    if (!answer) await frame.evaluate(PAGE_SCRIPT);
    else if (needs) await frame.locator(needs).evaluateAll(provide, needs);
    else return value as Answer<Name>;
  }
}

/** Makes a call about the element of `frame`, in the page around it. */
export async function askAbout(frame: Frame, name: string, request?: unknown) {
  const call = (owner: Element, message: string) =>
    (globalThis as WithAgent)[Symbol.for("uiproof")].callOnFrame(owner, message);
  return JSON.parse(await (await frame.frameElement()).evaluate(call, JSON.stringify([name, request])));
}

/**
 * Asks `frame` and the frames in it. `query` may be confined to the selector `within` or to the element `id`; a frame in
 * that scope is asked about all of itself. `hidden` is why a person could not see a frame.
 */
export async function askFrames<Name extends keyof Calls>(frame: Frame, name: Name, query: Query, hidden?: string) {
  const answers = [{ frame, hidden, query, found: await ask(frame, name, query) }];
  for (const inner of frame.childFrames().filter((one) => one.url())) {
    try {
      await ask(frame, "setFrameScopes", query);
      const isInScope = await askAbout(inner, "isFrameInScope");
      if (query.id && !isInScope) continue;
      const { blocked, crop = null } = await askAbout(inner, "viewOfFrame");
      await ask(inner, "setFrameCrop", { crop });
      const own = isInScope ? { ...query, within: null, id: null } : query;
      answers.push(...(await askFrames(inner, name, own, hidden ?? blocked)));
    } catch (error) {
      if (!inner.isDetached()) throw error;
    }
  }
  return answers;
}

export async function handleOf({ frame, id }: { frame: Frame; id: number }) {
  return frame.evaluateHandle((id) => (globalThis as WithAgent)[Symbol.for("uiproof")].offeredElement(id)!, id);
}
