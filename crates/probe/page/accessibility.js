// Runs axe-core, which uiproof has put into every frame.

import { select } from "./dom.js";
import { offerElement } from "./element-ids.js";
import { describe } from "./names.js";
import { findOutlines } from "./outlines.js";

/** @param {{within?: string | null, ignore: string[], skip: string[]}} request */
export async function auditAccessibility({ within, ignore, skip }) {
  const { axe } = /** @type {{axe: typeof import("axe-core")}} */ (/** @type {unknown} */ (window));
  const [scopes, exclude] = [within ? select(within) : null, ignore.flatMap(select)];
  const unknownRule = skip.find((id) => !axe.getRules().some((rule) => rule.ruleId === id));
  const scopeMissing = scopes?.some((scope) => scope.checkVisibility()) === false;
  if (unknownRule || scopeMissing) return { unknownRule, scopeMissing, violations: [] };
  const rules = Object.fromEntries(skip.map((id) => [id, { enabled: false }]));
  // To preload is to send requests, which would count as the page's.
  const options = {
    rules,
    elementRef: true,
    preload: false,
    resultTypes: /** @type {["violations"]} */ (["violations"]),
  };
  const { violations } = await axe.run(scopes ? { include: scopes, exclude } : { exclude }, options);
  return {
    violations: violations.map(({ id, impact, help, nodes }) => ({
      rule: id,
      impact,
      help,
      elements: nodes.map(({ element, target }) => (element ? describe(element) : target.join(" "))),
      outlines: findOutlines({
        ids: nodes.slice(0, 20).flatMap(({ element }) => (element ? offerElement(element) : [])),
      }),
    })),
  };
}
