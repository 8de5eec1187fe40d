// The tree as it is rendered, through open shadow roots and slots.

import { rememberingForNow } from "./remembering.js";

/** Thrown for a selector that the browser cannot match by itself. Playwright then matches it, and the call is repeated. */
export class NeedsPlaywright {
  /** @param {string} selector */
  constructor(selector) {
    this.selector = selector;
  }
}

/** The matches that Playwright has found for the current call. @type {Map<string, Element[]>} */
export const providedMatches = new Map();

/** @param {Node} node @returns {Element | null} */
export function parentOf(node) {
  const parent = /** @type {Element} */ (node).assignedSlot ?? node.parentNode;
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

/** @param {Node} node @returns {Node[]} */
export function childrenOf(node) {
  const children = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
  if (children.length) return children;
  const shadow = node instanceof Element ? node.shadowRoot : null;
  // Several times as fast as iterating `childNodes`.
  for (let child = (shadow ?? node).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** The element and those around it, innermost first. @param {Element | null} element */
export function lineage(element) {
  const all = [];
  for (; element; element = parentOf(element)) all.push(element);
  return all;
}

/** @param {Element} outer @param {Element | null} inner */
export function encloses(outer, inner) {
  while (inner && inner !== outer) inner = parentOf(inner);
  return inner === outer;
}

/** The document and every open shadow root in it. */
export function allRoots() {
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [document];
  for (const root of roots) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      const shadow = /** @type {Element} */ (node).shadowRoot;
      if (shadow) roots.push(shadow);
    }
  }
  return roots;
}

/** @param {string} css @param {(Document | ShadowRoot)[]} roots */
export function queryAll(css, roots = allRoots()) {
  return roots.flatMap((root) => [...root.querySelectorAll(css)]);
}

/** `document.querySelector`, for what is asked of every element, such as whether a dialog is open. */
export const firstMatch = rememberingForNow((/** @type {string} */ css) => document.querySelector(css));

const labelsByControl = rememberingForNow((/** @type {Node} */ root) =>
  Map.groupBy(
    /** @type {ParentNode} */ (root).querySelectorAll("label"),
    (label) => /** @type {Element | null} */ (label.control),
  ),
);

/** The same as `element.labels`, which walks the whole document each time. @param {Element} element */
export function tiedLabels(element) {
  return ("labels" in element && labelsByControl(element.getRootNode()).get(element)) || [];
}

/** The matches of a user's selector, which may be CSS or one of Playwright's. @param {string} selector */
export function select(selector) {
  const provided = providedMatches.get(selector);
  if (provided) return provided;
  const roots = allRoots();
  // Playwright's combinators reach into shadow roots. It also refuses `[a=b`, which the browser would complete.
  const mayCrossRoots = roots.length > 1 && /[\s>]/.test(selector.trim());
  if (!mayCrossRoots && CSS.supports(`selector(:is(${selector}))`) && CSS.supports(`selector(:not(${selector}))`)) {
    return queryAll(selector, roots);
  }
  throw new NeedsPlaywright(selector);
}

/** Keeps what lies in a match of `within`. @param {Element[]} elements @param {string | null | undefined} within */
export function inScope(elements, within) {
  if (!within) return elements;
  const scopes = new Set(select(within));
  return elements.filter((element) => lineage(element).some((outer) => scopes.has(outer)));
}

/** Hit testing gives the host for its own text, which is drawn in a slot. @param {Element} host @param {number} x @param {number} y */
function slotAt(host, x, y) {
  const range = document.createRange();
  const isHit = (/** @type {Text} */ text) => {
    range.selectNodeContents(text);
    return [...range.getClientRects()].some(
      (box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom,
    );
  };
  return [...host.childNodes].filter((node) => node instanceof Text).find(isHit)?.assignedSlot;
}

/** The element at a point of the viewport. @param {number} x @param {number} y */
export function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  while (element?.shadowRoot) {
    const inner = element.shadowRoot.elementFromPoint(x, y);
    if (!inner || inner === element) return slotAt(element, x, y) ?? element;
    element = inner;
  }
  return element;
}

export function focusedElement() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

/** A short selector-like name for messages. @param {Element} element */
export function tagOf(element) {
  // Attributes, because the fields of a form shadow its properties.
  const [id, className] = [element.getAttribute("id"), element.getAttribute("class")?.trim().split(/\s+/)[0]];
  return element.localName + (id ? `#${id}` : className ? `.${className}` : "");
}

/** @param {Element} element */
export function isEnabled(element) {
  const control = element instanceof HTMLLabelElement ? (element.control ?? element) : element;
  const disabling = 'button:disabled, [aria-disabled="true"], [inert]';
  return !control.matches(":disabled") && !lineage(control).some((outer) => outer.matches(disabling));
}

/** `null` if it is not something that can be checked. @param {Element} element */
export function isChecked(element) {
  const control = element instanceof HTMLLabelElement ? (element.control ?? element) : element;
  if (control instanceof HTMLInputElement && /^(checkbox|radio)$/.test(control.type)) return control.checked;
  const state = control.getAttribute("aria-checked") ?? control.getAttribute("aria-pressed");
  return state === null ? null : state === "true";
}

/** @param {Element} element @returns {element is HTMLInputElement | HTMLTextAreaElement} */
export function isTextField(element) {
  const notText = /^(button|submit|reset|image|checkbox|radio|file|hidden)$/;
  return element instanceof HTMLTextAreaElement || (element instanceof HTMLInputElement && !notText.test(element.type));
}

/** @param {Element} box */
export function holdsOneField(box) {
  return box.querySelectorAll('input:not([type="hidden"]), select, textarea').length === 1;
}

/** @param {Element} element */
export function isPassword(element) {
  if (!(element instanceof HTMLInputElement)) return false;
  return element.type === "password" || /(current|new)-password/.test(element.getAttribute("autocomplete") ?? "");
}

/** @param {Element} element */
export function isEditable(element) {
  return element instanceof HTMLElement && element.isContentEditable;
}

/** The text in a field, an editor or a list; `null` for other elements. @param {Element} element */
export function valueOf(element) {
  if (isTextField(element) || element instanceof HTMLSelectElement) return element.value;
  return isEditable(element) ? /** @type {HTMLElement} */ (element).innerText : null;
}

/** Styles every root for a while, without touching the DOM. @param {string} css @param {(Document | ShadowRoot)[]} roots */
export function addStyle(css, roots) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  for (const root of roots) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  return () => {
    for (const root of roots) root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet);
  };
}

/** Where a link leads. @param {Element} element */
export function addressOf(element) {
  const href = element.getAttribute("href") ?? "";
  return element instanceof HTMLAnchorElement && !/^(#?$|#!$|javascript:)/.test(href) ? element.href : null;
}
