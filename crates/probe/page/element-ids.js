// The ids by which uiproof refers to an element from one call to the next.

/** The candidates of the latest searches, by id. @type {Map<number, Element>} */
export const offered = new Map();

let offeredCount = 0;

/** Gives `element` a new id. @param {Element} element */
export function offerElement(element) {
  offered.set(++offeredCount, element);
  return offeredCount;
}

/** @param {number} id */
export function offeredElement(id) {
  const element = offered.get(id);
  return element?.isConnected ? element : null;
}
