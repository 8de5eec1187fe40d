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

/** @param {CSSStyleSheet | CSSRule} holder @returns {string[]} */
function queriesIn(holder) {
  const { media, styleSheet, cssRules } = /** @type {CSSImportRule & CSSMediaRule} */ (holder);
  const inner = styleSheet ? queriesOfSheet(styleSheet) : cssRules?.length ? [...cssRules].flatMap(queriesIn) : [];
  return media ? [media.mediaText, ...inner] : inner;
}

/** @param {CSSStyleSheet} sheet */
function queriesOfSheet(sheet) {
  try {
    return queriesIn(sheet);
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

/** Both ends, both sides of each breakpoint, and enough between them. @param {number} narrowest @param {number} widest */
export function widthsToTry(narrowest, widest) {
  const sheets = allRoots().flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets]);
  /** @type {Map<number, number>} */
  const uses = new Map();
  for (const width of [...sheets.flatMap(queriesOfSheet), ...askedQueries].flatMap(breakpointsOf)) {
    if (width >= narrowest && width < widest) uses.set(width, (uses.get(width) ?? 0) + 1);
  }
  const mostUsed = [...uses].sort((a, b) => b[1] - a[1]).slice(0, MAX_BREAKPOINTS);
  const marks = [...new Set([narrowest, widest, ...mostUsed.flatMap(([width]) => [width, width + 1])])];
  marks.sort((a, b) => a - b);
  return marks.flatMap((width, at) => {
    const gap = (marks[at + 1] ?? width + 1) - width;
    const steps = Math.ceil(gap / MAX_GAP);
    return Array.from({ length: steps }, (_, step) => width + Math.round((gap * step) / steps));
  });
}
