// What the screen rules look at, and what is kept as evidence.

import { askedFor, isAskedFor } from "./checks.js";
import { seeingAllLayers } from "./click-through.js";
import { isPicture, parseColour } from "./colour.js";
import { DEV_TOOLS, isInDevTools } from "./dev-tools.js";
import { addStyle, allRoots, encloses, parentOf, queryAll, select, tagOf, tiedLabels } from "./dom.js";
import { area, inView } from "./geometry.js";
import { isUnhydrated } from "./hydration.js";
import { domRevision, noteAlerts } from "./mutations.js";
import { describe, namesOf } from "./names.js";
import { native } from "./native.js";
import { escapeRegExp, normalize, tidy } from "./normalize.js";
import { CONTROLS, SPINNERS } from "./selectors.js";
import { gatherText } from "./text.js";
import { boxesOf, hiddenByLayout, hiddenByStyle, hiddenElement } from "./visibility.js";
/** @import { Run } from "./text.js" */

const LOADING_TEXT =
  /^(loading|please wait|chargement|cargando|wird geladen)[\p{L} ]{0,24}\.{3}$|^(loading|please wait)$/iu;
const OVERLAYS = "vite-error-overlay, nextjs-portal, #webpack-dev-server-client-overlay, #react-refresh-overlay";

/** @type {(() => void)[]} */
let undoMasks = [];

/** @param {Element} element */
function showsInWindow(element) {
  return !hiddenByLayout(element) && boxesOf(element).some((box) => area(inView(box, element)) > 0);
}

/** @param {Run[]} runs @param {(Document | ShadowRoot)[]} roots */
export function findSpinners(runs, roots) {
  const endless = roots
    .flatMap((root) => root.getAnimations())
    .filter((animation) => animation.playState === "running" && animation.effect?.getTiming().iterations === Infinity);
  const effects = endless.map((animation) => /** @type {KeyframeEffect} */ (animation.effect));
  const isAnimated = (/** @type {Element} */ element) =>
    effects.some(({ target }) => encloses(element, target)) || element.querySelector("animateTransform") !== null;
  const marked = queryAll(SPINNERS, roots).filter((element) => {
    if (element.matches('[role="progressbar"], progress, [aria-busy="true"]')) return true;
    const names = `${element.getAttribute("class")} ${element.getAttribute("id")} ${element.getAttribute("aria-label")}`;
    const isSmall = (element.textContent ?? "").trim().length < 40 && !element.querySelector(CONTROLS);
    const isStill = /(^|\s)(spinner|loader|loading-spinner)(\s|$)/i.test(names);
    return (
      isSmall &&
      (isStill || (/(?<![a-z])(spin(ner)?|loader|loading|skeleton)(?![a-z])/i.test(names) && isAnimated(element)))
    );
  });
  // A small ring that turns without end is a spinner under any name. A turning logo is a picture.
  const isRing = (/** @type {Element} */ element) =>
    !isPicture(element) &&
    !element.textContent?.trim() &&
    element.clientWidth <= 120 &&
    getComputedStyle(element).borderTopStyle !== "none";
  const turning = effects.flatMap((effect) =>
    effect.target && isRing(effect.target) && /rotate/.test(native.stringify(effect.getKeyframes()))
      ? effect.target
      : [],
  );
  const isOwnLine = (/** @type {Run} */ { node, text }) => {
    const parent = parentOf(node);
    const isTitle = parent?.closest("a, h1, h2, h3, h4, th, td, li, code, option, label") && !text.includes("...");
    return parent && !isTitle && normalize(parent.textContent ?? "").trim() === text.trim() ? [parent] : [];
  };
  const worded = runs.filter((run) => run.text.length < 50 && LOADING_TEXT.test(run.text.trim())).flatMap(isOwnLine);
  const shown = [...new Set([...marked, ...turning, ...worded])].slice(0, 100).filter(showsInWindow);
  return shown.length ? seeingAllLayers(() => shown.filter((element) => !hiddenElement(element))) : [];
}

/** @param {Run[]} runs @param {Element[]} spinners @param {(Document | ShadowRoot)[]} roots */
function hasContent(runs, spinners, roots) {
  const isContent = (/** @type {Element | null} */ element) =>
    element &&
    !spinners.some((spinner) => !spinner.matches("[aria-busy]") && encloses(spinner, element)) &&
    !isInDevTools(element) &&
    !hiddenByLayout(element);
  if (runs.some(({ node }) => isContent(node instanceof Element ? node : parentOf(node)))) return true;
  if (
    queryAll("img, svg, canvas, video, iframe, embed, object, input, button, select, textarea", roots).some(isContent)
  )
    return true;
  if (gatherText(document.documentElement, { generated: true, without: DEV_TOOLS }).runs.length > runs.length)
    return true;
  // Drawn with CSS alone, or inside a closed shadow root.
  const painted = queryAll("body *", roots).slice(0, 2000).filter(isContent);
  const isCustom = (/** @type {Element} */ element) =>
    element.localName.includes("-") && !element.shadowRoot && !element.childElementCount && element.matches(":defined");
  const styles = painted.map((element) => getComputedStyle(element));
  const coloured = styles.filter((style) => parseColour(style.backgroundColor)[3] > 0);
  return (
    coloured.length >= 4 || styles.some((style) => style.backgroundImage.includes("url(")) || painted.some(isCustom)
  );
}

/** @param {(Document | ShadowRoot)[]} roots */
function findOverlay(roots) {
  for (const element of queryAll(OVERLAYS, roots)) {
    // Next keeps its portal on every page, for the dev tools button.
    const shown =
      element.localName === "nextjs-portal"
        ? element.shadowRoot?.querySelector(
            "[data-nextjs-dialog], [data-nextjs-dialog-overlay], [data-nextjs-error-overlay], [role=dialog]",
          )
        : element;
    if (!shown || hiddenByStyle(shown)) continue;
    const inner =
      shown instanceof HTMLIFrameElement ? shown.contentDocument?.body?.innerText : tidy(gatherText(shown).text);
    return inner?.trim() || tagOf(element);
  }
  return null;
}

/** @param {(Document | ShadowRoot)[]} roots */
export function hasLoginForm(roots) {
  const passwords = queryAll('input[type="password"]', roots).filter((field) => !hiddenByLayout(field));
  if (passwords.length !== 1 || passwords[0].getAttribute("autocomplete") === "new-password") return false;
  const signIn = /\b(sign|log) ?(in|on)\b|connexion|se connecter|anmelden|iniciar sesi/i;
  const around = passwords[0].closest("form") ?? document;
  return [...around.querySelectorAll('button, [type="submit"], [role="button"]')].some((button) =>
    namesOf(button).some((name) => signIn.test(name)),
  );
}

/** @param {Element} image */
export function isBrokenImage(image) {
  // An SVG without a size of its own has no natural width either.
  return (
    image instanceof HTMLImageElement &&
    image.complete &&
    image.naturalWidth === 0 &&
    Boolean(image.currentSrc || image.getAttribute("src")) &&
    !hiddenByLayout(image)
  );
}

/** @param {HTMLElement | null} part */
export function exceedsWindow(part) {
  if (!part) return false;
  return (
    Math.max(part.scrollWidth, part.offsetWidth) > innerWidth ||
    Math.max(part.scrollHeight, part.offsetHeight) > innerHeight
  );
}

export function inspectScreen() {
  if (!document.documentElement) return {};
  noteAlerts();
  const [{ runs }, roots] = [gatherText(document.documentElement, { without: DEV_TOOLS }), allRoots()];
  const spinners = findSpinners(runs, roots);
  const broken = /** @type {HTMLImageElement[]} */ (queryAll("img", roots).filter(isBrokenImage));
  const isExpected = (/** @type {Element} */ spinner) =>
    isAskedFor(spinner) || [...spinner.querySelectorAll("*")].slice(0, 20).some((inner) => askedFor.has(inner));
  return {
    hasContent: hasContent(
      runs,
      spinners.filter((spinner) => !isExpected(spinner)),
      roots,
    ),
    spinners: [
      ...spinners.filter((spinner) => !isExpected(spinner)).map(describe),
      ...(isUnhydrated() ? ["the server's HTML, which no script has hydrated,"] : []),
    ],
    brokenImages: [...new Set(broken.map((image) => image.currentSrc || image.src))].slice(0, 50),
    overlay: findOverlay(roots),
    hasLoginForm: hasLoginForm(roots),
    revision: [native.timeOrigin, domRevision, innerWidth, innerHeight],
  };
}

/** The elements that draw a text which is in no text node, or which no highlight reaches. */
const DRAW_OWN_TEXT = "input, textarea, select, img[alt]";

/** @param {Element} element One of `DRAW_OWN_TEXT`. */
function drawnText(element) {
  if (element instanceof HTMLSelectElement) return [...element.options].map((option) => option.label).join("\n");
  if (element instanceof HTMLImageElement) return element.naturalWidth ? "" : element.alt;
  const { type, value, placeholder } = /** @type {HTMLInputElement} */ (element);
  return value && ["password", "hidden", "checkbox", "radio"].includes(type) ? "" : value || placeholder;
}

/**
 * All text that a picture could show. Secrets are looked for outside, so that a page is never told one.
 * @param {{joined: boolean}} request Whether the text is wanted without its gaps too.
 */
export function exposedText({ joined }) {
  const [roots, fields] = [allRoots(), queryAll(DRAW_OWN_TEXT)];
  const tops = roots.flatMap((root) => [...root.children]);
  const rendered = tops.map((top) => (top instanceof HTMLElement ? top.innerText : top.textContent));
  // A token in a field is told by the field's name or label.
  const named = fields.flatMap((field) => {
    const names = [field.getAttribute("name") ?? field.id, field.getAttribute("aria-label")];
    names.push(tiedLabels(field)[0]?.innerText.trim() ?? null);
    return [...new Set(names)].map((name) => `${name ?? ""}: ${drawnText(field)} |`);
  });
  const sources = joined
    ? roots.map((root) => (root instanceof Document ? root.documentElement : root)?.textContent)
    : [];
  return {
    joined: [...sources, ...(joined ? fields.map(drawnText) : [])].join("\n"),
    rendered: [...rendered, ...named].join("\n"),
  };
}

/** Blacks out texts that this page is known to have, and the matches of selectors. @param {{texts: string[], selectors: string[]}} request */
export function maskScreen({ texts, selectors }) {
  const hidden = selectors.flatMap(select);
  const roots = allRoots();
  const highlight = new Highlight();
  for (const root of texts.length ? roots : []) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
    const all = nodes.map((node) => node.data).join("");
    for (const match of all.matchAll(
      new RegExp(
        [...texts]
          .sort((a, b) => b.length - a.length)
          .map(escapeRegExp)
          .join("|"),
        "g",
      ),
    )) {
      const range = document.createRange();
      let offset = 0;
      for (const node of nodes) {
        const [from, to] = [match.index - offset, match.index + match[0].length - offset];
        if (from >= 0 && from < node.length) range.setStart(node, from);
        if (to > 0 && to <= node.length) range.setEnd(node, to);
        offset += node.length;
      }
      highlight.add(range);
    }
  }
  CSS.highlights.set("uiproof", highlight);
  undoMasks.push(() => CSS.highlights.delete("uiproof"));
  undoMasks.push(addStyle("::highlight(uiproof) { color: #000; background-color: #000; text-shadow: none }", roots));
  const leaks = (/** @type {Element} */ field) => texts.some((text) => drawnText(field).includes(text));
  // An animation restyles an element without changing the DOM.
  const keyframe = { filter: "brightness(0)", backgroundColor: "#000" };
  for (const element of [...hidden, ...queryAll(DRAW_OWN_TEXT, roots).filter(leaks)]) {
    const mask = element.animate([keyframe, keyframe], { duration: 1e6 });
    undoMasks.push(() => mask.cancel());
  }
}

export function unmaskScreen() {
  undoMasks.forEach((undo) => undo());
  undoMasks = [];
}

/** The DOM as HTML that runs nothing when opened, without passwords and hidden tokens. */
export function snapshotDom() {
  const inert = document.implementation.createHTMLDocument();
  const copy = inert.importNode(document.documentElement, true);
  const named = ["token", "csrf", "secret"].map(
    (word) => `input[type="hidden"][name*="${word}" i], meta[name*="${word}" i]`,
  );
  for (const field of copy.querySelectorAll(`input[type="password"], [autocomplete$="-password"], ${named.join()}`)) {
    field.removeAttribute("value");
    field.removeAttribute("content");
  }
  const policy = `<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="script-src 'none'">`;
  return `<!doctype html>${policy}\n${copy.outerHTML}`;
}
