// Where texts are drawn, for the order in which a person reads them.

import { seeingAllLayers } from "./click-through.js";
import { parentOf } from "./dom.js";
import { offeredElement } from "./element-ids.js";
import { standsAlone } from "./phrases.js";
import { gatherText, hiddenStretch, occurrenceAt, stretchesOf } from "./text.js";

const MAX_PLACES = 200;

/** The box of a character of a text node, or of a field. @param {Text | Element} node @param {number} offset */
function boxAt(node, offset) {
  if (node instanceof Element) return node.getBoundingClientRect();
  const range = document.createRange();
  // The offset is into the gathered text, in which each stretch of white space is one character.
  const starts = [...node.data.matchAll(/\s+|\S/g)].map((match) => match.index);
  const at = starts[Math.min(offset, starts.length - 1)];
  range.setStart(node, at);
  range.setEnd(node, at + 1);
  return range.getClientRects()[0] ?? (parentOf(node) ?? document.body).getBoundingClientRect();
}

/** @param {{texts: string[], id?: number | null, typed: string[], partial?: boolean}} request */
export function placeTexts({ texts, id, typed, partial }) {
  const root = typeof id === "number" ? offeredElement(id) : document.body;
  if (!root) return texts.map(() => []);
  const gathered = gatherText(root, { typed });
  const direction = getComputedStyle(root).direction === "rtl" ? -1 : 1;
  const visible = (/** @type {string} */ text) =>
    [...stretchesOf(text, gathered)]
      .filter((stretch) => partial || standsAlone(occurrenceAt(gathered, stretch)))
      .slice(0, MAX_PLACES)
      .filter((stretch) => !hiddenStretch(gathered.runs, stretch));
  // Measured only afterwards, since telling what is visible may scroll.
  return seeingAllLayers(() => texts.map(visible)).map((stretches) =>
    stretches.map(({ first, from }) => {
      const { node, start } = gathered.runs[first];
      const { top, bottom, left } = boxAt(node, Math.max(0, from - start));
      return { top, bottom, along: left * direction };
    }),
  );
}
