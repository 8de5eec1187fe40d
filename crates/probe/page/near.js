// `near`: which of several controls a text stands beside. A text never reaches out of its row, so a row that lacks
// the control does not get its neighbour's.

import { childrenOf, encloses, lineage, parentOf } from "./dom.js";
import { normalize, tidy } from "./normalize.js";
import { standsAlone } from "./phrases.js";
import { once, remembering } from "./remembering.js";
import { rowFinder } from "./rows.js";
import { ALERTS, POLITE_ALERTS, REGIONS } from "./selectors.js";
import { gatherText, occurrenceAt, stretchesOf } from "./text.js";
/** @import { Run } from "./text.js" */

/** A text on the page, with the index of its first run. @typedef {{text: string, element: Element, at: number}} Piece */
/** A control as seen from a box around it. @typedef {{control: Element, place: number, left: "nothing" | "text" | "row"}} Held */

/** Parts of a page whose texts say nothing about the controls outside them. */
const APART = `${REGIONS.dialog}, ${ALERTS}, ${POLITE_ALERTS}, nav, [role="menu"], [role="tooltip"]`;
const HEADINGS = 'h1, h2, h3, h4, h5, h6, [role="heading"], legend, caption, dt';
/** How many texts of a box are tried as the `near` of a control in it, and in how many boxes. */
const [TEXTS_TRIED, BOXES_TRIED] = [12, 3];
/** A text that stands in more places than this tells no row. */
const MAX_PLACES = 8;

/** @param {string} text */
const keyOf = (text) => normalize(text).trim().toLowerCase();
/** @param {Run} run */
const ownerOf = ({ node }) => (node instanceof Element ? node : (parentOf(node) ?? document.documentElement));
/** @param {Element} heading */
const levelOf = (heading) => Number(/^h(\d)/.exec(heading.localName)?.[1] ?? heading.getAttribute("aria-level") ?? 7);
/** The same for texts that play one part in their rows. @param {Piece} piece */
const styleOf = ({ element }) => `${element.localName}.${element.getAttribute("class")}`;

/** The place of each node in the order of reading. The browser's own comparison walks over all siblings. */
function placesOfNodes() {
  /** @type {Map<Node, number>} */
  const places = new Map();
  const visit = (/** @type {Node} */ node) => {
    places.set(node, places.size);
    for (const child of childrenOf(node)) visit(child);
  };
  visit(document.documentElement);
  return places;
}

/** Joins runs into pieces. @param {Run[]} runs @param {(run: Run, before: Run) => boolean} goesOn @returns {Piece[]} */
function joined(runs, goesOn) {
  /** @type {Piece[]} */
  const pieces = [];
  runs.forEach((run, at) => {
    if (at && !run.opensClause && goesOn(run, runs[at - 1])) pieces[pieces.length - 1].text += run.gap + run.text;
    else pieces.push({ text: run.text, element: ownerOf(run), at });
  });
  return pieces.map((piece) => ({ ...piece, text: tidy(piece.text) }));
}

/** For each heading, the next one that is not below it. @param {Piece[]} pieces */
function sectionEnds(pieces) {
  /** @type {Map<Element, Element>} */
  const ends = new Map();
  const open = [];
  for (const heading of new Set(pieces.flatMap(({ element }) => element.closest(HEADINGS) ?? []))) {
    while (open.length && levelOf(open[open.length - 1]) >= levelOf(heading))
      ends.set(/** @type {Element} */ (open.pop()), heading);
    open.push(heading);
  }
  return ends;
}

/** Reads the page once, and gives the functions that relate its texts to its controls. */
export function nearFinder() {
  const gathered = gatherText(document.documentElement);
  const { contentOf, hasTwin, isItem, isRow, rowOf } = rowFinder();
  const pieces = joined(gathered.runs, (run, before) => ownerOf(run) === ownerOf(before));
  const lines = joined(gathered.runs, () => true);
  // What a field holds names a row, but not the buttons around a search box.
  const counts = (/** @type {Piece} */ { element }) => !element.matches("input, textarea, select") || rowOf(element);
  const wholeTexts = Map.groupBy([...pieces, ...lines].filter(counts), (piece) => keyOf(piece.text));
  const [ends, nodePlaces, byStyle] = [sectionEnds(pieces), placesOfNodes(), Map.groupBy(pieces, styleOf)];
  const placeOf = (/** @type {Node} */ node) => nodePlaces.get(node) ?? -1;
  const startOf = (/** @type {Piece} */ { at }) => placeOf(gathered.runs[at].node);
  /** The index of the first piece in each box. @type {Map<Element, number>} */
  const firsts = new Map();
  pieces.forEach(({ element }, index) => {
    for (let box = /** @type {Element | null} */ (element); box && !firsts.has(box); box = parentOf(box))
      firsts.set(box, index);
  });

  /** The first texts in a box. */
  const textsIn = remembering((/** @type {Element} */ box) => {
    const first = firsts.get(box) ?? pieces.length;
    return pieces.slice(first, first + TEXTS_TRIED).filter((piece) => encloses(box, piece.element));
  });

  /** The controls in each box, with what lies between them and the box. @param {Element[]} controls */
  const boxesWith = (controls) => {
    /** @type {Map<Element, Held[]>} */
    const boxes = new Map();
    for (const control of controls) {
      /** @type {Held["left"]} */
      let left = "nothing";
      for (const box of lineage(control)) {
        const held = { control, place: placeOf(control), left };
        boxes.get(box)?.push(held) ?? boxes.set(box, [held]);
        if (box.matches(APART)) break;
        if (isRow(box) && isItem(box)) left = "row";
        else if (left === "nothing" && contentOf(box).texts > contentOf(control).texts) left = "text";
      }
    }
    return boxes;
  };

  /**
   * The controls in the smallest box around a text that has any for it.
   * @param {Piece} piece @param {boolean} isWhole Whether the text is all that its element or its line says.
   * @param {Map<Element, Held[]>} boxes @param {(control: Element) => boolean} shows
   */
  const reachedFrom = (piece, isWhole, boxes, shows) => {
    const heading = piece.element.closest(HEADINGS);
    const end = heading && ends.get(heading);
    const [start, limit] = [heading ? placeOf(heading) : startOf(piece), end ? placeOf(end) : Infinity];
    const around = lineage(piece.element);
    /** @type {Element[]} */
    const reached = [];
    let isListed = false;
    for (const box of around) {
      const isInRow = rowOf(box) !== null;
      const isFirst = pieces[firsts.get(box) ?? -1]?.at === piece.at;
      // Headings of one level divide a box that has no element for each part.
      const divides = heading && rowOf(box) !== box && ((end && encloses(box, end)) || !isFirst);
      /** Where the box first has another text of this kind, which is likely the name of another item. */
      const rivalStart = once(() => {
        const rival = byStyle
          .get(styleOf(piece))
          ?.find((other) => other.at !== piece.at && startOf(other) > placeOf(box));
        return rival ? startOf(rival) : Infinity;
      });
      const isFor = (/** @type {Held} */ { control, left, place }) => {
        if (control === box) return true;
        const isUnder = start < place && place < limit;
        if (divides && !isUnder) return false;
        if (isInRow && left !== "row") return true;
        // A control ahead of the text may be the toolbar of its list, or belong to the item before.
        if (left === "nothing") return start < place || !(isListed || rivalStart() < place);
        // Only a title speaks for a control that has texts of its own beside it.
        if (!isWhole || heading) return isWhole && isUnder;
        return isFirst && place < rivalStart() && !(left === "row" && control.closest("li, tr"));
      };
      const own = (boxes.get(box) ?? []).filter(isFor).map(({ control }) => control);
      for (const control of own) reached.push(control);
      if (isInRow ? own.some(shows) : own.length) return reached;
      if (isRow(box) || box.matches(APART)) break;
      isListed ||= hasTwin(box);
    }
    // A target such as `section` holds the text, however deep.
    const holder = around.find((box) => boxes.get(box)?.some(({ control }) => control === box));
    return holder ? [...reached, holder] : reached;
  };

  /** Where `text` is part of a longer text. @param {string} text @param {boolean} partial @returns {Piece[]} */
  const mentionsOf = (text, partial) =>
    [...stretchesOf(text, gathered)]
      .filter((stretch) => partial || standsAlone(occurrenceAt(gathered, stretch)))
      .map(({ first }) => ({ text, element: ownerOf(gathered.runs[first]), at: first }))
      .filter(counts);

  /** @param {Piece[]} places @param {boolean} isWhole @param {Map<Element, Held[]>} boxes @param {(control: Element) => boolean} shows */
  const reachedFromAll = (places, isWhole, boxes, shows) => {
    /** @type {Set<Element>} */
    const all = new Set();
    for (const place of places) {
      for (const control of reachedFrom(place, isWhole, boxes, shows)) all.add(control);
      if (all.size > 50 && [...all].filter(shows).length > 1) break;
    }
    return [...all];
  };

  return {
    rowOf,
    textsIn,
    boxesWith,
    /** The elements that have just this text. @param {string} text */
    elementsSaying: (text) => (wholeTexts.get(keyOf(text)) ?? []).map(({ element }) => element),

    /**
     * Those of `controls` that `text` stands beside. "Gull" means "Gull II" only where no row says just "Gull".
     * @param {Element[]} controls @param {string} text @param {boolean} partial @param {(control: Element) => boolean} shows
     */
    beside(controls, text, partial, shows) {
      if (!keyOf(text)) return [];
      const [boxes, whole] = [boxesWith(controls), wholeTexts.get(keyOf(text)) ?? []];
      const reached = reachedFromAll(whole, true, boxes, shows);
      if (reached.length || whole.some(({ element }) => lineage(element).some(isRow) && !element.closest(APART)))
        return reached;
      return reachedFromAll(mentionsOf(text, partial), false, boxes, shows);
    },

    /**
     * A text for which `beside` gives `control` alone.
     * @param {Element} control @param {Map<Element, Held[]>} boxes From `boxesWith`, for it and its visible rivals.
     * @param {(text: string) => boolean} isUsable
     */
    textFor(control, boxes, isUsable) {
      const tells = (/** @type {Piece} */ { text }) => {
        const places = wholeTexts.get(keyOf(text)) ?? [];
        if (!isUsable(text) || places.length > 2 * MAX_PLACES) return false;
        const reached = reachedFromAll(places, true, boxes, () => true);
        return reached.length === 1 && reached[0] === control;
      };
      // Initials, counts and times are the last to be picked, since they say little or soon change.
      const weakness = (/** @type {Piece} */ { text, element }) =>
        !/\p{L}.*\p{L}.*[\p{L}\d]/u.test(text) || /\d:\d\d|\bago\b/.test(text) ? 2 : element.closest(HEADINGS) ? 0 : 1;
      const own = lineage(control).filter((box) => boxes.get(box)?.length === 1 && textsIn(box).length);
      const row = rowOf(control);
      const byText = [...new Map(own.map((box) => [textsIn(box).map(({ at }) => at) + "", box])).values()];
      const tried = [...(row ? [row] : []), ...byText.slice(-BOXES_TRIED).reverse()];
      const texts = tried.flatMap((box) => textsIn(box).toSorted((a, b) => weakness(a) - weakness(b)));
      const heading = lineage(control).flatMap((box) => box.previousElementSibling ?? []);
      texts.push(...heading.filter((one) => one.matches(HEADINGS)).flatMap(textsIn));
      return texts.find(tells)?.text ?? null;
    },
  };
}

/** @typedef {ReturnType<typeof nearFinder>} NearFinder */
