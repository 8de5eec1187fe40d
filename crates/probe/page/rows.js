// The rows of a page: items of lists and tables, and boxes of one make side by side, as cards are.

import { childrenOf, parentOf } from "./dom.js";
import { remembering } from "./remembering.js";
import { CONTROLS, ROWS } from "./selectors.js";

/** @typedef {{controls: number, texts: number}} Content A control's name and its label are no texts here. */

/** @param {Node} node */
function elementsIn(node) {
  return [...childrenOf(node)].filter((child) => child instanceof Element);
}

/** The same for boxes that one template has made. A row's state is mostly a later class. @param {Element} box */
function makeOf(box) {
  return [box, elementsIn(box)[0]].map((part) => `${part?.localName}.${part?.classList[0]}`).join();
}

/** Gives the functions that tell rows. They remember their answers, so they hold for one state of the page. */
export function rowFinder() {
  /** @type {(box: Element) => Content} */
  const contentOf = remembering((box) => {
    const isControl = box.matches(CONTROLS) && !box.querySelector(CONTROLS);
    const content = { controls: Number(isControl), texts: 0 };
    for (const child of isControl || /^(script|style|svg)$/.test(box.localName) ? [] : childrenOf(box)) {
      const inner = child instanceof Element ? contentOf(child) : null;
      content.controls += inner?.controls ?? 0;
      content.texts += inner?.texts ?? Number(child instanceof Text && child.data.trim() !== "");
    }
    return box instanceof HTMLLabelElement ? { ...content, texts: 0 } : content;
  });
  /** Whether it has a control, and something else that the control may be about. @param {Element} box */
  const isItem = (box) => contentOf(box).controls > 0 && contentOf(box).controls + contentOf(box).texts > 1;
  /** The children that have a sibling of their make, each with whether they are rows. */
  const twinsIn = remembering((/** @type {Element} */ parent) => {
    const boxes = elementsIn(parent).filter((child) => !child.matches('td, th, [role$="cell"]'));
    const groups = [...Map.groupBy(boxes, makeOf).values()].filter((group) => group.length > 1);
    /** @type {Map<Element, boolean>} */
    const twins = new Map();
    for (const group of groups) {
      const areRows = group.some(isItem);
      for (const box of group) twins.set(box, areRows);
    }
    return twins;
  });
  const twinsBeside = (/** @type {Element} */ box) => twinsIn(parentOf(box) ?? box);
  /** @param {Element} box */
  const isRow = (box) => box.matches(ROWS) || twinsBeside(box).get(box) === true;
  /** Whether it looks like an item of a list, though none of them has a control. @param {Element} box */
  const hasTwin = (box) => box.classList.length > 0 && box.childElementCount > 0 && twinsBeside(box).has(box);
  /** The innermost row around it that is more than a lone control. @type {(element: Element | null) => Element | null} */
  const rowOf = remembering((element) =>
    !element || (isRow(element) && isItem(element)) ? element : rowOf(parentOf(element)),
  );
  return { contentOf, hasTwin, isItem, isRow, rowOf };
}
