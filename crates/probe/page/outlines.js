// Where the elements that a failure is about are in a screenshot of the full page.

import { allRoots, inScope, queryAll, select } from "./dom.js";
import { offeredElement } from "./element-ids.js";
import { area } from "./geometry.js";
import { findSpinners, isBrokenImage } from "./screen.js";
import { gatherText } from "./text.js";

/** @param {{ids?: number[], selector?: string, within?: string | null, kind?: "images" | "spinners"}} query */
export function findOutlines({ ids = [], selector, within, kind }) {
  const elements = ids.flatMap((id) => offeredElement(id) ?? []);
  if (selector) elements.push(...inScope(select(selector), within));
  if (kind === "images") elements.push(...queryAll("img").filter(isBrokenImage));
  if (kind === "spinners") elements.push(...findSpinners(gatherText(document.documentElement).runs, allRoots()));
  const scaled = (/** @type {number} */ length) => Math.round(length * devicePixelRatio);
  return elements
    .slice(0, 200)
    .map((element) => element.getBoundingClientRect())
    .filter((box) => area(box) > 0)
    .slice(0, 20)
    .map(({ x, y, width, height }) => ({
      x: scaled(x + scrollX),
      y: scaled(y + scrollY),
      width: scaled(width),
      height: scaled(height),
    }));
}
