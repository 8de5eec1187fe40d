// The calls of a layout inspection, in the order of their use. uiproof sets the width and takes the pictures.

import { seeingAllLayers } from "../click-through.js";
import { DEV_TOOLS } from "../dev-tools.js";
import { addStyle, lineage, queryAll, select } from "../dom.js";
import { area, centre, inView, overlap } from "../geometry.js";
import { namesOf } from "../names.js";
import { native, sleep } from "../native.js";
import { normalize } from "../normalize.js";
import { settle } from "../settle.js";
import { measurePage } from "./items.js";
import { measureInk, withoutInk } from "./pixels.js";
import * as find from "./suspects.js";
import { breakpoints, noteBreakpoints, widthsToTry } from "./widths.js";
/** @import { Box } from "../geometry.js" */
/** @import { Suspect } from "./suspects.js" */

/** Long enough for a debounced handler of `resize`. */
const PATIENCE = { boundMs: 1500, timerMs: 500, requestMs: 1000, quietMs: 0 };
const LANDMARKS = "header, nav, main, aside, footer, form, table, dialog";
const MAX_TEXTS = 50;

/** The scroll positions to go back to. @type {{element: Element, left: number, top: number}[]} */
let scrolled = [];
/** The suspects of the latest look by key, the worst of each first. @type {Map<string, Suspect[]>} */
let groups = new Map();
/** @type {Suspect | undefined} */
let shown;
let restoreInk = () => {};
let scrollBack = () => {};
let showDevTools = () => {};

/** Classes and generated ids change from one version of a page to the next, so they are left out. @param {Element} element */
function stableName(element) {
  const id = element.getAttribute("id");
  return element.localName + (id && /^[a-z][a-z_-]*$/i.test(id) ? `#${id}` : "");
}

/** @param {Element} element */
function stableDescription(element) {
  const [own, ...outer] = lineage(element);
  const landmark = outer.find((one) => one.matches(LANDMARKS) || stableName(one).includes("#"));
  return [landmark, own].flatMap((one) => (one ? stableName(one) : [])).join(" ");
}

/** @param {Text | Element} node */
function textOf(node) {
  const text = node instanceof Text ? node.data : node.childElementCount > 3 ? "" : (namesOf(node)[0] ?? "");
  return normalize(text).trim().slice(0, 10_000);
}

/** Alike rows of a list have the same key. @param {Suspect} suspect */
function keyOf({ kind, cause }) {
  if (typeof cause === "string") return `${kind} ${cause}`;
  return `${kind} ${cause.classList[0]} ${lineage(cause).map(stableName).join(" ")}`;
}

/** Undoes what was done to show a suspect. */
function hideSuspect() {
  restoreInk();
  scrollBack();
  restoreInk = scrollBack = () => {};
}

/** Waits until the page has answered a change of its window. */
async function rest() {
  // No timer fires in a frame that allows no scripts, and one that is out of sight is not drawn.
  if (native.matchMedia("(scripting: none)").matches) return;
  const isDrawn = window === window.top && !document.hidden;
  // Media queries are matched along with the styles, and their listeners are told in the frame after that.
  document.documentElement.getBoundingClientRect();
  await Promise.race([new native.Promise(native.requestAnimationFrame), sleep(isDrawn ? 2000 : 20)]);
  await settle(PATIENCE);
  for (const animation of document.getAnimations()) if (animation instanceof CSSTransition) animation.finish();
}

/** @param {Box} box @param {Box} view */
function inWholePixels(box, view) {
  const { left, top, right, bottom } = overlap(box, view);
  const [x, y] = [Math.ceil(left), Math.ceil(top)];
  return { x, y, width: Math.max(0, Math.floor(right) - x), height: Math.max(0, Math.floor(bottom) - y) };
}

export const LAYOUT_CALLS = {
  /** Gives the window as it is. */
  beginLayout() {
    // They are not the app's, and may have more elements to restyle at each width than it has.
    showDevTools();
    if (document.querySelector(DEV_TOOLS))
      showDevTools = addStyle(`${DEV_TOOLS} { display: none !important }`, [document]);
    noteBreakpoints();
    const moved = queryAll("*").filter((one) => one === document.scrollingElement || one.scrollLeft || one.scrollTop);
    scrolled = moved.map((element) => ({ element, left: element.scrollLeft, top: element.scrollTop }));
    // A phone shrinks a page that is too wide for it.
    const [width, height] = [innerWidth, innerHeight].map((side) => Math.round(side * (visualViewport?.scale ?? 1)));
    const scheme = /** @type {"light" | "dark"} */ (
      native.matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"
    );
    return { width, height, scheme };
  },

  /** Asked at the narrowest width, where a page may have other parts. @param {{minWidth: number, maxWidth: number}} request */
  layoutWidths({ minWidth, maxWidth }) {
    noteBreakpoints();
    return widthsToTry(minWidth, maxWidth);
  },

  /** A text that is another in the dark scheme, if the page has one. */
  async sampleColours() {
    await rest();
    const all = queryAll("*");
    const styles = all
      .filter((_, at) => at < 100 || at % Math.ceil(all.length / 400) === 0)
      .map((one) => getComputedStyle(one));
    return [...new Set(styles.map((style) => style.color + style.backgroundColor))].join();
  },

  /** @param {{ignore: string[]}} request */
  async findSuspects({ ignore }) {
    const ignored = ignore.flatMap(select);
    hideSuspect();
    await rest();
    scrollTo({ left: 0, top: 0, behavior: "instant" });
    const { items, covers, pictures, window } = measurePage(ignored);
    const [view, linesAt] = [window.fixed.limits, find.indexLines(items)];
    const all = [
      ...find.findOverhangs(items, window.absolute, view, ignored),
      ...find.findCuts(items, view),
      ...find.findCutPictures(pictures),
      ...find.findCovered(items, covers, linesAt),
      ...items.flatMap((item) => find.findCollisions(item, linesAt)),
      ...find.findFaint(items, covers, linesAt),
      ...find.findSpills(items, view),
    ];
    groups = Map.groupBy(
      all.sort((a, b) => b.amount - a.amount),
      keyOf,
    );
    return [...groups].map(([key, alike]) => ({
      key,
      kind: alike[0].kind,
      amount: alike[0].amount,
      texts: [...new Set(alike.slice(0, MAX_TEXTS).map(({ node }) => textOf(node)))],
    }));
  },

  /** Scrolls to a suspect. Gives null if there is none of that number, or it is not drawn there. @param {{key: string, index: number}} request */
  showSuspect({ key, index }) {
    hideSuspect();
    shown = groups.get(key)?.[index];
    if (!shown) return null;
    const { kind, element, node, other, inks } = shown;
    const [region, box] = [shown.region, shown.box].map((one) => find.following(one, element));
    scrollBack = centre(region, element);
    const view = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
    const clip = inWholePixels(inView(region(), element), view);
    if (inks.length && area({ left: 0, top: 0, right: clip.width, bottom: clip.height }) === 0) return null;
    // Text that something hides has no contrast either.
    const paints = (/** @type {Element} */ layer) => getComputedStyle(layer).backgroundColor !== "rgba(0, 0, 0, 0)";
    if (kind === "faint" && (seeingAllLayers(() => find.layersOver(element, region()))?.some(paints) ?? true))
      return null;
    return {
      element: stableDescription(element),
      text: textOf(node),
      other: other && { element: stableDescription(other), text: kind === "collision" ? textOf(inks[1]) : "" },
      inks: inks.length,
      clip,
      outline: inWholePixels(area(overlap(box(), view)) ? box() : region(), view),
    };
  },

  /** Takes one ink of the shown suspect away, in place of the last. @param {{ink: number}} request */
  hideInk({ ink }) {
    restoreInk();
    if (shown) restoreInk = withoutInk(shown.inks[ink], shown.kind === "faint");
  },

  /** @param {{pictures: string[]}} request */
  measureInk({ pictures }) {
    restoreInk();
    return measureInk(pictures);
  },

  async endLayout() {
    hideSuspect();
    showDevTools();
    await rest();
    for (const { element, left, top } of scrolled) element.scrollTo({ left, top, behavior: "instant" });
    [scrolled, groups, shown] = [[], new Map(), undefined];
    find.stacking.clear();
    breakpoints.clear();
  },
};
