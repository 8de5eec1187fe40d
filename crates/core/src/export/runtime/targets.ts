import { test } from "@playwright/test";
import type { Frame } from "@playwright/test";
import { FITS, TEST_IDS } from "../../../../probe/page/selectors.js";
import type { findCandidates, Purpose } from "../../../../probe/page/targets.js";
import { askFrames, handleOf } from "./frames";
import { demand, redact } from "./text";
import { Ui } from "./ui";

/** A name, a test id or a selector; or one of these with the part of the page to look in, or a text beside it. */
export type Target = string | { name: string; within?: string; near?: string };
export type Candidate = ReturnType<typeof findCandidates>[number] & { frame: Frame };

/** Lower is better. The order is that of `uiproof_judge::checks::target`, but that `strict` puts test ids first. */
function rank(ui: Ui, { fit, kind, covered, leadsHere }: Candidate, purpose: Purpose) {
  const [isUsable, isNamed] = [kind === "control" || kind === "field", fit === "exact" || fit === "loose"];
  const isSelected = fit === "test-id" || fit === "selector";
  const tier = [
    fit === "test-id" && ui.settings.selectors === "strict",
    isNamed && isUsable,
    isSelected,
    fit === "attribute" && (isUsable || purpose === "read"),
    isNamed && kind === "box",
    fit === "partial" && isUsable,
    fit === "icon" && purpose !== "read",
    isNamed,
    fit === "attribute" || fit === "tag",
    fit === "partial",
    true,
  ].indexOf(true);
  const drawbacks = [covered, purpose === "point" && kind === "field" && !isSelected, leadsHere && !isSelected];
  return [tier.toString(16), ...drawbacks.map(Number), FITS.indexOf(fit!)].join();
}

/** One look for the one element that `target` means. */
export async function locate(ui: Ui, target: Target, purpose: Purpose): Promise<Candidate> {
  const { name, within = null, near = null } = typeof target === "string" ? { name: target } : target;
  const called = near === null ? `"${name}"` : `"${name}" near "${near}"`;
  const query = { target: name, within, near, purpose, partial: purpose !== "read" && !!ui.terms.partial };
  const all = (await askFrames(ui.page.mainFrame(), "findCandidates", query)).flatMap(({ frame, hidden, found }) =>
    found.map((one) => ({ ...one, frame, hidden: one.hidden ?? hidden })),
  );
  const shown = all.filter((one) => !one.hidden);
  const [best] = shown.map((one) => rank(ui, one, purpose)).sort();
  const [first, ...others] = shown.filter((one) => rank(ui, one, purpose) === best);
  const isOne = others.every((one) => one.address && one.address === first.address);
  demand(isOne, `target-ambiguous: ${others.length + 1} controls match ${called}`);
  // Text that merely mentions a control's name must not stand in for that control while it is hidden.
  const hasHiddenControl = all.some((one) => one.hidden && one.kind === "control" && /exact|loose/.test(one.fit!));
  const isStandIn = (first?.kind === "prose" || first?.fit === "icon") && purpose !== "read" && hasHiddenControl;
  demand(first && !isStandIn, `target-missing: no visible control matches ${called}`);
  return first;
}

/** The same for an action, which notes a missing test id under `strict`. */
export async function find(ui: Ui, target: Target, purpose: Purpose) {
  const element = await locate(ui, target, purpose);
  const hasId = (one: Element, names: string[]) => names.some((name) => one.hasAttribute(name));
  const [{ annotations }, description] = [test.info(), redact(JSON.stringify(target))];
  const isToBeNoted = ui.settings.selectors === "strict" && !annotations.some((one) => one.description === description);
  if (isToBeNoted && !(await (await handleOf(element)).evaluate(hasId, TEST_IDS)))
    annotations.push({ type: "missing-test-id", description });
  return element;
}
