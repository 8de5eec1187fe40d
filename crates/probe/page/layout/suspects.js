// What the measures of a page say may be wrong with it. Pixels have yet to confirm it.

import { seeingAllLayers } from "../click-through.js";
import { blend, canvasColour, contrastOf, paintsText, parseColour } from "../colour.js";
import { childrenOf, encloses, isEnabled, isTextField, lineage, parentOf } from "../dom.js";
import { area, centre, inView, overlap } from "../geometry.js";
import { CONTROLS } from "../selectors.js";
import { isMeantToBeCut, isMoved, isStackedUnder } from "./design.js";
import { hasLetters } from "./items.js";
/** @import { Colour } from "../colour.js" */
/** @import { Box } from "../geometry.js" */
/** @import { Bounds, Cover, Frame, Item, Paint } from "./items.js" */

/**
 * @typedef {object} Suspect
 * @property {"scrolls-sideways" | "off-screen" | "cut-off" | "covered" | "collision" | "faint" | "sticks-out"} kind
 * @property {Element} element
 * @property {Text | Element} node
 * @property {Element | null} other What cuts it, covers it or collides with it.
 * @property {Element | string} cause Suspects of one kind and cause are one fault.
 * @property {Box} box What to outline in a picture.
 * @property {Box} region Where to compare pixels.
 * @property {(Text | Element)[]} inks What to take away for that, in turn.
 * @property {number} amount How bad it is, beside others of its kind.
 */

/** Below this contrast ratio, text is hard to make out. Pale hints have 1.5 or more. */
const FAINT = 1.4;
/** The height of the strips into which the page is divided, so that only neighbours are compared. */
const STRIP = 48;
/** A bar this near to an edge leaves no room to read beside it. */
const EDGE = 24;
/**
 * How far beyond the window these must reach to count: a text or a field, another box, and one that draws nothing there.
 * The last is more than a grid's gutter or a scroll bar.
 */
const MIN_OVERHANG = { ofText: 4, ofBox: 8, ofNothing: 20 };
/** A wider picture may be meant to run off the screen. */
const MAX_LOGO = 160;
const MAX_CULPRITS = 3;
const SIDES = /** @type {const} */ (["left", "right", "top", "bottom"]);

const width = (/** @type {Box} */ box) => box.right - box.left;
const height = (/** @type {Box} */ box) => box.bottom - box.top;

/** The outermost element around `element` that reaches beyond a side of `limits`. @param {Element} element @param {Box} limits */
function outermostBeyond(element, limits) {
  const isBeyond = (/** @type {Element} */ outer) => {
    const { left, right } = outer.getBoundingClientRect();
    return right > limits.right + 1 || left < limits.left - 1;
  };
  const chain = lineage(element).filter((outer) => outer !== document.documentElement);
  return chain.findLast(isBeyond) ?? element;
}

/** @param {Item[]} items @param {Bounds} page @param {Box} view @param {Element[]} ignored @returns {Suspect[]} */
export function findOverhangs(items, page, view, ignored) {
  const amount = page.travel.left + page.travel.right;
  // A frame is a box that scrolls.
  if (amount < MIN_OVERHANG.ofText || window !== window.top) return [];
  const beyond = (/** @type {Box} */ box) =>
    Math.min(page.travel.left ? view.left - box.left : box.right - view.right, amount);
  /** @param {Element} element @param {Text | Element} node @param {Box} box @returns {Suspect} */
  const suspect = (element, node, box) => {
    const cause = outermostBeyond(element, view);
    const other = cause === element ? null : cause;
    // The window's edge must be in the picture, however far the page goes on.
    const [edge, reach] = [page.travel.left ? view.left : view.right, width(view) / 4];
    const region = {
      left: edge - reach,
      right: edge + reach,
      top: box.top,
      bottom: Math.min(box.bottom, box.top + 200),
    };
    return { kind: "scrolls-sideways", element, node, other, cause, box, region, inks: [], amount: beyond(box) };
  };
  const inPage = items.filter(({ place }) => place.flow.port === page.port);
  const ofItems = inPage.flatMap(({ element, node, boxes, place }) => {
    const least = node instanceof Text || isTextField(element) ? MIN_OVERHANG.ofText : MIN_OVERHANG.ofBox;
    const box = boxes.map((one) => overlap(one, place.flow.limits)).find((one) => area(one) && beyond(one) >= least);
    if (!box) return [];
    const [found, inside] = [suspect(element, node, box), overlap(box, { ...view, top: box.top, bottom: box.bottom })];
    // What the window's edge cuts in two makes the clearest picture.
    return width(inside) > height(box) ? { ...found, region: inside } : { ...found, amount: 1 };
  });
  if (ofItems.length || amount < MIN_OVERHANG.ofBox) return ofItems;
  /** @param {Element} element @returns {Element[]} */
  const culpritsIn = (element) => {
    const { position, overflowX, display } = getComputedStyle(element);
    if (position === "fixed" || display === "none") return [];
    // The page's width is rounded.
    if (Math.ceil(beyond(element.getBoundingClientRect())) >= MIN_OVERHANG.ofBox) return [element];
    const holdsIn = overflowX !== "visible" && element !== document.body;
    return holdsIn ? [] : childrenOf(element).flatMap((child) => (child instanceof Element ? culpritsIn(child) : []));
  };
  const culprits = document.body ? culpritsIn(document.body) : [];
  // With no box to take away, pixels cannot tell whether anything is drawn out there.
  if (!culprits.length && amount < MIN_OVERHANG.ofNothing) return [];
  const blamed = (culprits.length ? culprits : [document.documentElement]).filter(
    (one) => !culprits.length || !ignored.some((outer) => encloses(outer, one) || encloses(one, outer)),
  );
  return blamed.slice(0, MAX_CULPRITS).map((element) => {
    const found = { ...suspect(element, element, element.getBoundingClientRect()), cause: blamed[0], amount };
    // A slot for an advertisement or an embed that has not come has no content.
    const hasContent = /** @type {HTMLElement} */ (element).innerText?.trim() || element.querySelector(CONTROLS);
    if (hasContent && amount >= MIN_OVERHANG.ofNothing) return found;
    const outside = page.travel.left ? { right: view.left } : { left: view.right };
    return { ...found, region: { ...found.region, ...outside }, inks: [element] };
  });
}

/** @param {Item[]} items @param {Box} view */
export function findCuts(items, view) {
  const cuts = items.flatMap((item) => findCut(item, view));
  // A box that shows none of its texts and controls is closed, or shows a picture in their place.
  const showsPart = (/** @type {Item} */ { boxes, place }) =>
    boxes.some((box) => area(overlap(box, place.flow.limits)) > 4);
  const flows = new Set(cuts.length ? items.filter(showsPart).map(({ place }) => place.flow) : []);
  /** @type {Set<Element | string>} */
  const open = new Set([...flows].flatMap((flow) => Object.values(flow.cutters)));
  return cuts.filter(({ kind, inks, cause }) => kind === "off-screen" || inks.length || open.has(cause));
}

/** The logos and other small pictures that the page's flow has pushed partly off the screen. @param {Cover[]} pictures @returns {Suspect[]} */
export function findCutPictures(pictures) {
  return pictures.flatMap(({ element, box, place: { flow } }) => {
    const side = box.left < flow.limits.left ? "left" : "right";
    const region = overlap(box, flow.limits);
    const amount = width(box) - width(region);
    if (amount < Math.max(MIN_OVERHANG.ofBox, 0.1 * width(box)) || width(box) > MAX_LOGO || !area(region)) return [];
    const isPlaced = (/** @type {Element} */ outer) => /absolute|fixed/.test(getComputedStyle(outer).position);
    const isOrnament =
      element.matches('[alt=""], [role="presentation"], [role="none"]') || lineage(element).some(isPlaced);
    const isPulledOut = parseFloat(getComputedStyle(element).getPropertyValue(`margin-${side}`)) < 0;
    // Many pages have their body cut in the window's place.
    const isCropped = (flow.cutters[side] ?? document.body) !== document.body;
    if (isCropped || isOrnament || isPulledOut) return [];
    if (isMeantToBeCut(element, null, flow.limits, { sideways: true, wholly: true })) return [];
    const cause = outermostBeyond(element, flow.limits);
    return [{ kind: "off-screen", element, node: element, other: null, cause, box, region, inks: [element], amount }];
  });
}

/** @param {Box} box @param {Box} outer */
function liesIn(box, outer) {
  return box.left >= outer.left && box.right <= outer.right && box.top >= outer.top && box.bottom <= outer.bottom;
}

/** Whether a person sees where a box ends on one side. @param {Frame} frame @param {keyof Box} side @param {Colour} canvas */
function showsEdge({ element, box, paint }, side, canvas) {
  const style = getComputedStyle(element);
  const hasBorder = parseFloat(style.getPropertyValue(`border-${side}-width`)) > 0;
  if (hasBorder && parseColour(style.getPropertyValue(`border-${side}-color`))[3] > 0.05) return true;
  const [x, y] = [(box.left + box.right) / 2, (box.top + box.bottom) / 2];
  // A gradient may fade into what is around it.
  if (paint?.colours.length !== 1) return false;
  return contrastOf(coloursAt(paint, x, y, canvas)[0], coloursAt(paint.outer, x, y, canvas)[0]) > 1.1;
}

/** The texts and controls that run over the edge of the box that they are in. @param {Item[]} items @param {Box} view @returns {Suspect[]} */
export function findSpills(items, view) {
  const canvas = canvasColour();
  return items.flatMap(({ node, element, boxes, place: { frame, flow } }) => {
    if (!frame || boxes.every((box) => liesIn(box, frame.box))) return [];
    // Initials, counts and icons often stand on an edge.
    if (node instanceof Text ? node.data.trim().length <= 3 : !isTextField(element)) return [];
    const lines = boxes.map((box) => overlap(box, flow.limits)).filter(area);
    if (!lines.some((line) => area(overlap(line, frame.box)))) return [];
    for (const box of lines) {
      for (const side of SIDES) {
        const [sideways, outwards] = [side === "left" || side === "right", side === "left" || side === "top" ? -1 : 1];
        const amount = (box[side] - frame.box[side]) * outwards;
        // About a letter, or half a line.
        const slack = node instanceof Text ? height(box) * (sideways ? 1 : 0.5) : 12;
        // A page that is wider than its window is a fault of its own, and one that is longer is none.
        const isOfPage = sideways ? (box[side] - view[side]) * outwards > 0 : height(frame.box) > height(view) / 2;
        if (amount <= slack || isOfPage || !showsEdge(frame, side, canvas) || isMoved(element, frame.element, side))
          continue;
        const region = overlap(box, { ...box, [SIDES[SIDES.indexOf(side) ^ 1]]: frame.box[side] + outwards });
        const other = frame.element === element ? null : frame.element;
        return [{ kind: "sticks-out", element, node, other, cause: frame.element, box, region, inks: [node], amount }];
      }
    }
    return [];
  });
}

/** @param {Item} item @param {Box} view @returns {Suspect[]} */
function findCut({ node, element, boxes, place }, view) {
  const { limits, cutters } = place.flow;
  const isText = node instanceof Text;
  if (element instanceof HTMLInputElement && /submit|button|reset/.test(element.type)) {
    const [amount, [box]] = [element.scrollWidth - element.clientWidth, boxes];
    if (amount > 4 && getComputedStyle(element).textOverflow === "clip")
      return [{ kind: "cut-off", element, node, other: null, cause: element, box, region: box, inks: [node], amount }];
  }
  for (const box of boxes) {
    if (liesIn(box, limits)) continue;
    // A text may lose a third of a letter, a field a little of its end, and an icon some of its padding.
    const slack = element.matches("input, select, textarea") ? 12 : 0.3 * width(box);
    const [slackX, slackY] = isText ? [Math.max(3, 0.4 * height(box)), 0.25 * height(box)] : [slack, 0.4 * height(box)];
    // A box may trim a field to its own shape, but the window does not.
    const slackAt = (/** @type {keyof Box} */ side) =>
      !cutters[side] && isTextField(element) && !isMoved(element, document.documentElement, side)
        ? MIN_OVERHANG.ofText
        : slackX;
    const losses = {
      left: limits.left - box.left - slackAt("left"),
      right: box.right - limits.right - slackAt("right"),
      top: limits.top - box.top - slackY,
      bottom: box.bottom - limits.bottom - slackY,
    };
    const side = /** @type {(keyof Box)[]} */ (Object.keys(losses)).find((one) => losses[one] > 0);
    if (!side) continue;
    const [cutter, sideways] = [cutters[side] ?? null, side === "left" || side === "right"];
    const shown = boxes.map((line) => overlap(line, limits)).find((part) => width(part) > 3 && height(part) > 2);
    // Prose that a box hides altogether is an excerpt more often than not.
    const isAtEdge = !cutter || (sideways && Math.abs(limits[side] - view[side]) < 1);
    const control = lineage(element).find((outer) => outer.matches(CONTROLS));
    if (!shown && cutter && (control ? encloses(control, cutter) : !isAtEdge)) return [];
    if (isMeantToBeCut(element, cutter, limits, { sideways, wholly: !shown })) return [];
    return [
      {
        kind: isAtEdge ? "off-screen" : "cut-off",
        element,
        node,
        other: isAtEdge || cutter === element ? null : cutter,
        cause: isAtEdge ? outermostBeyond(element, limits) : (cutter ?? element),
        box,
        region: shown ?? overlap(limits, (cutter ?? element).getBoundingClientRect()),
        inks: shown ? [node] : [],
        // What is cut in the middle makes the clearer picture.
        amount: shown ? losses[side] + 1 : 0.5,
      },
    ];
  }
  return [];
}

/**
 * The part of `box` that `other` lies over however the two are scrolled.
 * @param {Box} box @param {Bounds} bounds @param {Box} other @param {Bounds} otherBounds
 */
function lastingOverlap(box, bounds, other, otherBounds) {
  const [part, otherPart] = [overlap(box, bounds.limits), overlap(other, otherBounds.limits)];
  if (bounds.port === otherBounds.port) return overlap(part, otherPart);
  const apart = (/** @type {keyof Box} */ side) => Math.abs(bounds.travel[side] - otherBounds.travel[side]);
  // What is scrolled out from under a bar at the edge of its port is out of sight too.
  const { limits, travel } = bounds;
  const { left, right, top, bottom } = otherPart;
  if (area(otherPart) === 0) return otherPart;
  return overlap(part, {
    left: left + (left <= limits.left + travel.left + EDGE ? -apart("left") : apart("right")),
    right: right + (right >= limits.right - travel.right - EDGE ? apart("right") : -apart("left")),
    top: top + (top <= limits.top + travel.top + EDGE ? -apart("top") : apart("bottom")),
    bottom: bottom + (bottom >= limits.bottom - travel.bottom - EDGE ? apart("bottom") : -apart("top")),
  });
}

/** @typedef {{item: Item, box: Box}} Line */

/** Gives the function that finds the lines which touch a box. @param {Item[]} items */
export function indexLines(items) {
  /** @type {Map<number, Line[]>} */
  const strips = new Map();
  const stripsOf = (/** @type {Box} */ { top, bottom }) => [Math.floor(top / STRIP), Math.floor(bottom / STRIP)];
  for (const item of items) {
    for (const box of item.boxes) {
      const [line, [first, last]] = [{ item, box }, stripsOf(box)];
      for (let at = first; at <= last; at++) strips.get(at)?.push(line) ?? strips.set(at, [line]);
    }
  }
  return (/** @type {Box} */ box) => {
    const [first, last] = stripsOf(box);
    /** @type {Set<Line>} */
    const found = new Set();
    for (let at = first; at <= Math.min(last, first + 5000); at++) {
      for (const line of strips.get(at) ?? []) {
        const other = line.box;
        if (other.left < box.right && other.right > box.left && other.top < box.bottom && other.bottom > box.top)
          found.add(line);
      }
    }
    return found;
  };
}

/** @param {Item} item @param {ReturnType<typeof indexLines>} linesAt @returns {Suspect[]} */
export function findCollisions(item, linesAt) {
  const { node, element, place } = item;
  if (!(node instanceof Text)) return [];
  return item.boxes.flatMap((box) =>
    [...linesAt(box)].flatMap(({ item: other, box: otherBox }) => {
      const isLater = other === item ? otherBox.top > box.top + 1 : other.order > item.order;
      if (!isLater || !(other.node instanceof Text) || other.place.layer !== place.layer) return [];
      const region = lastingOverlap(box, place.flow, otherBox, other.place.flow);
      const size = Math.min(height(box), height(otherBox));
      // A copy of a text at the same place is a shadow or a highlight.
      if (
        width(region) < 0.5 * size ||
        height(region) < 0.25 * size ||
        (other !== item && other.node.data === node.data)
      )
        return [];
      const cause = lineage(element).find((outer) => encloses(outer, other.element)) ?? element;
      const [inks, amount] = [[node, other.node], area(region)];
      return [{ kind: "collision", element, node, other: other.element, cause, box: region, region, inks, amount }];
    }),
  );
}

/** Gives the function that tells where a box of `element` is after scrolling. @param {Box} box @param {Element} element */
export function following(box, element) {
  const anchor = lineage(element).find((outer) => outer.getClientRects().length) ?? element;
  const before = anchor.getBoundingClientRect();
  return () => {
    const { left, top } = anchor.getBoundingClientRect();
    const [x, y] = [left - before.left, top - before.top];
    return { left: box.left + x, right: box.right + x, top: box.top + y, bottom: box.bottom + y };
  };
}

/** The elements that are drawn over `element` in the middle of `box`, or null if it is not drawn there. @param {Element} element @param {Box} box */
export function layersOver(element, box) {
  const { left, right, top, bottom } = inView(box, element);
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const layers = root.elementsFromPoint((left + right) / 2, (top + bottom) / 2);
  const drawnIn = getComputedStyle(element).display === "contents" ? (parentOf(element) ?? element) : element;
  const own = layers.findIndex((layer) => encloses(drawnIn, layer));
  // Hit testing ends at the edge of a button, though its text may go on.
  return own >= 0 ? layers.slice(0, own) : element.closest("button") ? [] : null;
}

/** Which boxes lie over which elements. That seldom changes with the width. @type {Map<Element, Map<Element, boolean>>} */
export const stacking = new Map();

/** @param {Item[]} items @param {Cover[]} covers @param {ReturnType<typeof indexLines>} linesAt @returns {Suspect[]} */
export function findCovered(items, covers, linesAt) {
  const travels = [...new Set([0, ...items.map(({ place }) => place.flow.travel.bottom)])];
  // A box that stays where it is also meets what is scrolled up to it.
  const linesUnder = (/** @type {Cover} */ { box: { left, right, top, bottom }, place }) =>
    (place.flow.travel.bottom ? [0] : travels).flatMap((down) => [
      ...linesAt({ left, right, top: top + down, bottom: bottom + down }),
    ]);
  /** @type {Suspect[]} */
  const found = [];
  for (const cover of covers) {
    for (const { item, box } of linesUnder(cover)) {
      const { node, element, order, place } = item;
      if ((order >= cover.first && order <= cover.last) || cover.place.layer !== place.layer) continue;
      const region = lastingOverlap(box, place.flow, cover.box, cover.place.flow);
      // Initials and counts stand in avatars and badges, which overlap by design.
      const isLarge =
        node instanceof Text && node.data.trim().length > 3
          ? width(region) > height(box) && height(region) > 0.4 * height(box)
          : area(region) > 0.6 * area(box);
      // A styled checkbox or list is drawn over the real one.
      if (!isLarge || element.matches('select, [type="checkbox"], [type="radio"], [type="file"], [type="range"]'))
        continue;
      if (node instanceof Element && encloses(element, cover.element)) continue;
      const [other, amount] = [cover.element, area(region)];
      found.push({ kind: "covered", element, node, other, cause: other, box, region, inks: [node], amount });
    }
  }
  const known = (/** @type {Suspect} */ { element, other }) => other && stacking.get(element)?.get(other);
  const learn = (/** @type {Suspect} */ { element, other, region }) => {
    const measure = following(region, element);
    const scrollBack = centre(measure, element);
    const isOver = layersOver(element, measure())?.some((layer) => other && encloses(other, layer)) ?? false;
    scrollBack();
    if (other) stacking.set(element, (stacking.get(element) ?? new Map()).set(other, isOver));
  };
  if (found.some((one) => known(one) === undefined))
    seeingAllLayers(() => found.forEach((one) => known(one) ?? learn(one)));
  const isFault = (/** @type {Suspect} */ one) =>
    known(one) && one.other && !isStackedUnder(one.element, one.other.getBoundingClientRect());
  // Of the boxes over one text, the one that covers most is blamed, and of those the outermost.
  const worstLast = found.filter(isFault).sort((a, b) => a.amount - b.amount);
  return [...new Map(worstLast.map((one) => [one.node, one])).values()];
}

/** The colours that may be behind a point. @param {Paint | null} paint @param {number} x @param {number} y @param {Colour} canvas @returns {Colour[]} */
function coloursAt(paint, x, y, canvas) {
  if (!paint) return [canvas];
  const { colours, box, outer } = paint;
  const isInside = x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
  if (!isInside && !paint.fillsWindow) return coloursAt(outer, x, y, canvas);
  return colours.map((colour) => (colour[3] === 1 ? colour : blend(colour, coloursAt(outer, x, y, canvas)[0])));
}

/** @param {Item[]} items @param {Cover[]} covers @param {ReturnType<typeof indexLines>} linesAt @returns {Suspect[]} */
export function findFaint(items, covers, linesAt) {
  const canvas = canvasColour();
  /** The backgrounds of the boxes that a text stands on without being in them. @type {Map<Item, Paint>} */
  const neighbours = new Map();
  for (const { box, first, last, place } of covers) {
    for (const { item } of place.paint?.box === box ? linesAt(box) : []) {
      const isBeside = (item.order < first || item.order > last) && item.place.flow.port === place.flow.port;
      if (isBeside && place.paint && item.place.layer === place.layer) neighbours.set(item, place.paint);
    }
  }
  return items.filter(hasLetters).flatMap((item) => {
    const { node, element, style, place } = item;
    const [red, green, blue, alpha] = parseColour(
      style.getPropertyValue(element instanceof SVGElement ? "fill" : "-webkit-text-fill-color"),
    );
    // Text without any ink is hidden on purpose.
    if (alpha < 0.05) return [];
    const ink = [red, green, blue, alpha * place.opacity];
    for (const box of item.boxes.length > 2 ? [item.boxes[0], ...item.boxes.slice(-1)] : item.boxes) {
      const line = overlap(box, place.flow.limits);
      const [y, step] = [(line.top + line.bottom) / 2, Math.min(height(line), width(line) / 2)];
      for (const x of area(line) ? [line.left + step, line.right - step] : []) {
        const paints = neighbours.has(item) ? [place.paint, neighbours.get(item) ?? null] : [place.paint];
        const behind = paints.flatMap((paint) => coloursAt(paint, x, y, canvas));
        const like = behind.find((colour) => contrastOf(blend(ink, colour), colour) < FAINT);
        if (!like) continue;
        const isOutlined = style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth) > 0;
        const isGreyedOut = !isEnabled(element) || element.closest(".disabled, [data-disabled]");
        const isWatermark = parseFloat(style.fontSize) >= 60;
        if (
          isOutlined ||
          isGreyedOut ||
          isWatermark ||
          lineage(element).some((one) => paintsText(getComputedStyle(one)))
        )
          return [];
        const region = node instanceof Text ? { ...line, left: x - step, right: x + step } : line;
        const cause = `${element.localName} ${ink} ${like}`;
        return [{ kind: "faint", element, node, other: null, cause, box, region, inks: [node], amount: 1 }];
      }
    }
    return [];
  });
}
