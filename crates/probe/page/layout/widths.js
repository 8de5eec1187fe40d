// The widths at which a page's layout is looked at.

import { wrap } from "../causes.js";
import { allRoots } from "../dom.js";

/** No two neighbouring widths are further apart. */
const MAX_GAP = 200;
const MAX_BREAKPOINTS = 20;
/** What stands in for a style sheet of another origin, which cannot be read. */
const USUAL_QUERIES = [576, 768, 992, 1024, 1200].map((width) => `(min-width: ${width}px)`);

/** The media queries that the page's scripts have asked about. @type {Set<string>} */
const askedQueries = new Set();

export function watchMediaQueries() {
  wrap(window, "matchMedia", (original, self, args) => {
    if (askedQueries.size < 200) askedQueries.add(String(args[0]));
    return Reflect.apply(original, self, args);
  });
}

/** The breakpoints that bear on this screen, each with the number of its uses. @type {Map<number, number>} */
export const breakpoints = new Map();

/** Whether a rule may style something in `root`. In doubt it does. @param {CSSRule} rule @param {Document | ShadowRoot} root @returns {boolean} */
function mayApply(rule, root) {
  if (rule instanceof CSSMediaRule || rule instanceof CSSSupportsRule) {
    // A nested rule styles what its outermost selector matches, or something near that.
    let outermost = /** @type {CSSRule | null} */ (null);
    for (let outer = rule.parentRule; outer; outer = outer.parentRule)
      if (outer instanceof CSSStyleRule) outermost = outer;
    return outermost ? mayApply(outermost, root) : [...rule.cssRules].some((inner) => mayApply(inner, root));
  }
  if (!(rule instanceof CSSStyleRule) || /:host|::slotted|::part|:scope|&/.test(rule.selectorText)) return true;
  try {
    return root.querySelector(rule.selectorText.replace(/(?<!\\)::[\w-]+/g, ":is(*)")) !== null;
  } catch {
    return true;
  }
}

/** @param {CSSStyleSheet | CSSRule} holder @param {Document | ShadowRoot} root @returns {string[]} */
function queriesIn(holder, root) {
  const { media, styleSheet, cssRules } = /** @type {CSSImportRule & CSSMediaRule} */ (holder);
  const rules = cssRules?.length ? [...cssRules] : [];
  const inner = styleSheet ? queriesOfSheet(styleSheet, root) : rules.flatMap((rule) => queriesIn(rule, root));
  const counts = media?.mediaText.includes("width") && (holder instanceof CSSStyleSheet || mayApply(holder, root));
  return counts ? [media.mediaText, ...inner] : inner;
}

/** @param {CSSStyleSheet} sheet @param {Document | ShadowRoot} root */
function queriesOfSheet(sheet, root) {
  try {
    return queriesIn(sheet, root);
  } catch {
    return USUAL_QUERIES;
  }
}

/** For each condition on the width in `query`, the last whole width on its narrow side. @param {string} query */
function breakpointsOf(query) {
  const conditions = query.match(/\([^()]*(?<!device-)width[^()]*\)/g) ?? [];
  return conditions.flatMap((condition) =>
    [...condition.matchAll(/([\d.]+)(px|r?em)/g)].map(({ 1: number, 2: unit, index }) => {
      const pixels = Number(number) * (unit === "px" ? 1 : 16);
      const endsThere = index > condition.indexOf("width") ? /max-width|width\s*(<=|>(?!=))/ : /(>=|<(?!=))\s*width/;
      return endsThere.test(condition) ? Math.floor(pixels) : Math.ceil(pixels) - 1;
    }),
  );
}

/** Adds the breakpoints of the page as it is now. A site's style sheet has many that are for its other screens. */
export function noteBreakpoints() {
  const ofSheets = allRoots().flatMap((root) =>
    [...root.styleSheets, ...root.adoptedStyleSheets].flatMap((sheet) => queriesOfSheet(sheet, root)),
  );
  for (const width of [...ofSheets, ...askedQueries].flatMap(breakpointsOf))
    breakpoints.set(width, (breakpoints.get(width) ?? 0) + 1);
}

/** Both ends, both sides of each breakpoint, and enough between them. @param {number} narrowest @param {number} widest */
export function widthsToTry(narrowest, widest) {
  const uses = [...breakpoints].filter(([width]) => width >= narrowest && width < widest);
  const mostUsed = uses.sort((a, b) => b[1] - a[1]).slice(0, MAX_BREAKPOINTS);
  const marks = [...new Set([narrowest, widest, ...mostUsed.flatMap(([width]) => [width, width + 1])])];
  marks.sort((a, b) => a - b);
  return marks.flatMap((width, at) => {
    const gap = (marks[at + 1] ?? width + 1) - width;
    const steps = Math.ceil(gap / MAX_GAP);
    return Array.from({ length: steps }, (_, step) => width + Math.round((gap * step) / steps));
  });
}
