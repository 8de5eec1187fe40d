// Reads a list that is no `<select>`, to tell whether it took a choice.

import { holdsOneField, isTextField, lineage, parentOf } from "./dom.js";
import { offeredElement } from "./element-ids.js";
import { tidy } from "./normalize.js";
import { CHOSEN, OPTION_LISTS, OPTIONS } from "./selectors.js";
import { gatherText } from "./text.js";
/** @import { Run } from "./text.js" */

/** The text in `root` beside that of open lists. @param {Element} root */
function textBesideOptions(root) {
  const isOption = (/** @type {Run} */ { node }) =>
    lineage(node instanceof Element ? node : parentOf(node)).some((outer) => outer.matches(OPTION_LISTS));
  const { runs } = gatherText(root);
  return tidy(runs.flatMap((run) => (isOption(run) ? [] : run.text)).join(" "));
}

/** Many comboboxes keep their field empty, and show the choice in a box around it. @param {Element} control */
function shownChoice(control) {
  const around = lineage(control).slice(1, isTextField(control) ? 4 : 1);
  const own = around.filter((box) => !box.querySelector("h1, h2, h3, p, label") && holdsOneField(box));
  return [control, ...own].map(textBesideOptions).find(Boolean) ?? "";
}

/** `null` for what need not show its choice, such as a menu. @param {{id: number}} request */
export function readChooser({ id }) {
  const control = offeredElement(id);
  if (!control?.matches('[role="combobox"], [aria-haspopup="listbox"]')) return null;
  const shown = shownChoice(control);
  const isEmpty = isTextField(control) ? !control.value : !shown && !control.querySelector("img, svg");
  const isClosed = control.matches('[aria-expanded="false"]');
  return { shown, isEmpty, isClosed, page: `${location.href} ${textBesideOptions(document.documentElement)}` };
}

/** `null` for what is no option of a list. @param {{id: number}} request */
export function readOption({ id }) {
  const option = lineage(offeredElement(id)).find((outer) => outer.matches(OPTIONS));
  if (!option) return null;
  const list = lineage(option).find((outer) => outer.matches('[role="listbox"]')) ?? parentOf(option) ?? option;
  const others = [...list.querySelectorAll(OPTIONS)].filter((other) => other !== option);
  const label = (/** @type {Element} */ one) => tidy(gatherText(one).text);
  return { label: label(option), isSelected: option.matches(CHOSEN), others: others.map(label) };
}
