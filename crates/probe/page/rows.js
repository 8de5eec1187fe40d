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
  const repeatedIn = remembering((/** @type {Element} */ parent) => {
    const boxes = elementsIn(parent).filter((child) => !child.matches('td, th, [role$="cell"]'));
    const groups = boxes.length > 1 ? [...Map.groupBy(boxes, makeOf).values()] : [];
    return new Set(groups.filter((group) => group.length > 1 && group.some(isItem)).flat());
  });
  /** @param {Element} box */
  const isRow = (box) => {
    const parent = parentOf(box);
    return box.matches(ROWS) || (parent !== null && repeatedIn(parent).has(box));
  };
  /** The innermost row around it that is more than a lone control. @type {(element: Element | null) => Element | null} */
  const rowOf = remembering((element) =>
    !element || (isRow(element) && isItem(element)) ? element : rowOf(parentOf(element)),
  );
  return { contentOf, isItem, isRow, rowOf };
}
