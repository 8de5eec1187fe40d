// Tells whether a page that came rendered from its server has yet to come alive. Until then its controls are dead and
// its errors are still to come, though no timer or request says so.

import { native } from "./native.js";

/** A dev build on a busy machine takes seconds. They count from the page's arrival, since compiling it may take longer. */
export const hydrationDeadline = native.now() + 12_000;

let isHydrated = false;

/** @param {any} node @param {string} prefix */
function reactField(node, prefix) {
  const key = node && Object.keys(node).find((name) => name.startsWith(prefix));
  return key ? node[key] : null;
}

/** React hydrates each `Suspense` boundary after the rest, and marks its start with a comment. */
function hasDryBoundary() {
  const comments = document.createTreeWalker(document, NodeFilter.SHOW_COMMENT);
  while (comments.nextNode()) {
    const { nodeValue, nextSibling } = comments.currentNode;
    const isShown = nextSibling instanceof Element && nextSibling.checkVisibility();
    if (nodeValue === "$" && isShown && !reactField(nextSibling, "__reactFiber$")) return true;
  }
  return false;
}

function reactRoot() {
  const containers = [document, ...["__next", "root", "app"].map((id) => document.getElementById(id))];
  return containers.map((node) => reactField(node, "__reactContainer$")).find(Boolean)?.stateNode?.current;
}

/** Whether React has taken over nothing of a page that is made for it. */
export function isUnhydrated() {
  const isNext = "__next_f" in window || document.getElementById("__NEXT_DATA__") !== null;
  return reactRoot()?.memoizedState?.isDehydrated ?? isNext;
}

export function awaitsHydration() {
  if (isHydrated) return false;
  const islands = [...document.getElementsByTagName("astro-island")];
  if (isUnhydrated() || islands.some((island) => island.matches('[ssr][client="load"]'))) return true;
  if (!reactRoot()) return false;
  isHydrated = !hasDryBoundary();
  return !isHydrated;
}
