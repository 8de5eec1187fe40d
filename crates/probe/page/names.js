// What a person would call an element, and how well such a name fits a target.

import { childrenOf, holdsOneField, isEditable, isTextField, tagOf, tiedLabels } from "./dom.js";
import { iconOf } from "./icons.js";
import { normalize, textPattern } from "./normalize.js";
import { isWholeWords, namesTheSameAction, occurrencesIn } from "./phrases.js";
import { CONTROLS } from "./selectors.js";
import { gatherText, linesOf } from "./text.js";
/** @import { Occurrence } from "./phrases.js" */

/** Generated manifests cut long targets at 80 characters, in the middle of a word. */
const CUT_TARGET_CHARS = 70;

/** The text of an element as a name: with the words of its icons, and without the fields in it. @param {Node} node @returns {string} */
function contentName(node) {
  if (node instanceof Text) return node.data;
  if (!(node instanceof Element) || /^(script|style|select|textarea|input)$/.test(node.localName)) return "";
  const { display } = getComputedStyle(node);
  const own = node.getAttribute("aria-label") ?? node.getAttribute("alt");
  const isShown = (/** @type {Node} */ child) =>
    !(child instanceof Element) || getComputedStyle(child).display !== "none" || child.localName === "title";
  const name = own ?? [...childrenOf(node)].filter(isShown).map(contentName).join("");
  return display === "inline" && own === null && node.localName !== "br" ? name : ` ${name} `;
}

/** @param {Element} element @returns {Element[]} */
export function labelsOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const named = (element.getAttribute("aria-labelledby") ?? "")
    .split(/\s+/)
    .flatMap((id) => (id && root.getElementById(id)) || []);
  const labels = [...tiedLabels(element), ...named];
  if (labels.length || !element.matches("input, select, textarea")) return labels;
  // A label that is not tied to its field still names it for a person.
  const parent = element.parentElement;
  const isAlone = parent && holdsOneField(parent);
  const near = [
    element.previousElementSibling,
    ...(isAlone ? [element.nextElementSibling, parent.previousElementSibling] : []),
  ];
  return near
    .filter((other) => other instanceof HTMLLabelElement && !other.control)
    .slice(0, 1)
    .flatMap((label) => label ?? []);
}

/** The labels of a custom element, which name the field inside it. @param {Element} host */
function labelsOfHost(host) {
  const labels = /** @type {Document | ShadowRoot} */ (host.getRootNode()).querySelectorAll("label");
  return [...labels].filter((label) => label.control === host || (label.htmlFor !== "" && label.htmlFor === host.id));
}

/** Everything that a person might call the element. @param {Element} element */
export function namesOf(element) {
  const attributes = [
    "aria-label",
    "placeholder",
    "aria-placeholder",
    "data-placeholder",
    "title",
    "alt",
    "data-tooltip-content",
  ];
  const names = [...labelsOf(element).map(contentName), ...attributes.map((name) => element.getAttribute(name))];
  if (element instanceof HTMLInputElement && /^(submit|button|reset)$/.test(element.type)) {
    names.unshift(element.value || element.type);
  } else if (!element.matches("input, select, textarea") && !isEditable(element)) {
    const content = element.getAttribute("aria-label") === null ? contentName(element) : "";
    names.unshift(element instanceof HTMLElement ? element.innerText : "", content);
  }
  const host = /** @type {ShadowRoot} */ (element.getRootNode()).host;
  names.push(host?.getAttribute("label") ?? null, host?.getAttribute("aria-label") ?? null);
  if (host && element.matches("input, select, textarea")) names.push(...labelsOfHost(host).map(contentName));
  return names.map((name) => normalize(name ?? "").trim()).filter(Boolean);
}

/** @param {Element} element */
export function describe(element) {
  const isLink = element.matches("a[href]");
  const kind =
    element.getAttribute("role") ??
    (isLink ? "link" : isTextField(element) ? "field" : element.matches(CONTROLS) ? element.localName : tagOf(element));
  const icon = () => (iconOf(element) ? `${iconOf(element)} icon` : "");
  const name = (element.textContent ?? "").length > 2000 ? "" : (namesOf(element)[0] ?? icon());
  return name ? `${kind} "${name}"` : tagOf(element);
}

/** @param {Element} element */
export function kindOf(element) {
  if (isTextField(element) || isEditable(element) || element instanceof HTMLSelectElement) return "field";
  if (element.matches(CONTROLS) || getComputedStyle(element).cursor === "pointer") return "control";
  return element.closest("h1, h2, h3, h4, h5, h6, p, legend, caption, label, th") ? "prose" : "box";
}

/**
 * Gives the function that tells how a name of an element fits `target`.
 * @param {string} target @param {boolean} partial Whether any name with the target in it fits.
 */
export function nameFitter(target, partial = false) {
  const exact = normalize(target).trim();
  // Unicode's classes take milliseconds to compile in each new page, and plain ASCII has no need of them.
  const isPlain = (/** @type {string} */ text) => !/[^ -~]/.test(text);
  // Icons, arrows and the star of a required field are no part of what people call a control.
  const bare = (/** @type {string} */ text) =>
    text.toLowerCase().replace(isPlain(text) ? /^[^a-z\d]+|[^a-z\d]+$/g : /^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, "");
  const looksLikeSelector = /^[#.[]\S/.test(exact);
  const loose = looksLikeSelector ? "" : bare(exact);
  const inName = new RegExp(textPattern(loose || exact), "iu");
  /** @param {string} name @param {(occurrence: Occurrence) => boolean} fits */
  const has = (name, fits) =>
    occurrencesIn(name, loose || exact).some((one) =>
      fits(exact.length < CUT_TARGET_CHARS ? one : { ...one, after: "" }),
    );
  /** @param {string} name @param {Element} [element] */
  const isMeantBy = (name, element) => {
    // A field does nothing by its name, whatever that says.
    if (partial || (element && kindOf(element) === "field")) return partial || has(name, isWholeWords);
    // The name of a card runs its lines together, so that a "No" in one seems to negate the next.
    const hasParts = element && (element.childElementCount > 0 || element.shadowRoot);
    return has(name, namesTheSameAction) || (hasParts && has(linesOf(gatherText(element).runs), namesTheSameAction));
  };
  /** @param {string} name @param {Element} [element] */
  const fit = (name, element) => {
    if (name === exact) return "exact";
    if (loose && bare(name) === loose) return "loose";
    return inName.test(name) && isMeantBy(name, element) ? "partial" : null;
  };
  return fit;
}
