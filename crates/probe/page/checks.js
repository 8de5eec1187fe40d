// What the checks of a flow ask about: the matches of a selector, and the places where a text shows.

import { actionCause } from "./causes.js";
import { seeingAllLayers } from "./click-through.js";
import { isPicture } from "./colour.js";
import {
  encloses,
  focusedElement,
  inScope,
  isChecked,
  isEnabled,
  isPassword,
  isTextField,
  lineage,
  parentOf,
  queryAll,
  select,
  tagOf,
  valueOf,
} from "./dom.js";
import { offeredElement } from "./element-ids.js";
import { isInView, isRefused, styleOf } from "./element-state.js";
import { area, frameCrop, overlap } from "./geometry.js";
import { flashes, noteTextsAheadOfAnswer, predatesInput } from "./mutations.js";
import { describe } from "./names.js";
import { emit } from "./native.js";
import { normalize, textPattern, tidy } from "./normalize.js";
import { occurrencesIn, quoteOf, standsAlone } from "./phrases.js";
import { ALERTS, POLITE_ALERTS } from "./selectors.js";
import {
  gatherText,
  hiddenStretch,
  linesOf,
  occurrenceAt,
  readableRuns,
  readableText,
  stretchesOf,
  textOf,
} from "./text.js";
import {
  coaxIntoView,
  COVERED,
  handleOf,
  hiddenByLayout,
  hiddenByStyle,
  hiddenElement,
  TRANSPARENT,
} from "./visibility.js";
/** @import { Box } from "./geometry.js" */
/** @import { Occurrence } from "./phrases.js" */

const MAX_OCCURRENCES = 200;

/** Elements that a check has asked about. A spinner or an alert among them is expected. @type {WeakSet<Element>} */
export const askedFor = new WeakSet();

/** @param {Element} element */
export function isAskedFor(element) {
  return lineage(element)
    .slice(0, 3)
    .some((outer) => askedFor.has(outer) && outer !== document.body);
}

/** Lists that render only the rows near the window, so that a search cannot see the rest. @param {Element[] | null} scopes */
function virtualLists(scopes) {
  const isVirtual = (/** @type {Element} */ list) => {
    const isPage = list === document.scrollingElement;
    if (list.scrollHeight < list.clientHeight * 2.5 || list.clientHeight === 0) return false;
    if (!isPage && !/auto|scroll/.test(getComputedStyle(list).overflowY)) return false;
    const filled = [...list.querySelectorAll("*")].filter(
      (inner) => isPicture(inner) || [...inner.childNodes].some((node) => node instanceof Text && node.data.trim()),
    );
    const boxes = filled
      .slice(0, 5000)
      .map((inner) => inner.getBoundingClientRect())
      .filter((box) => area(box) > 0);
    const extent = Math.max(...boxes.map((box) => box.bottom)) - Math.min(...boxes.map((box) => box.top));
    // A window of rows fills the view at least, and leaves most of the scroll range empty.
    return (
      boxes.length >= 5 &&
      filled.length <= 5000 &&
      extent > list.clientHeight * 0.6 &&
      extent < list.scrollHeight / 2 &&
      (!isPage || list.scrollHeight > innerHeight * 10)
    );
  };
  const touches = (/** @type {Element} */ list) =>
    !scopes ||
    scopes.some((scope) => encloses(scope, list) || (encloses(list, scope) && scope.clientHeight > list.clientHeight));
  return queryAll("*")
    .filter(isVirtual)
    .filter(touches)
    .map((list) => `${tagOf(list)} renders only the rows in view`);
}

/** The part of the page that a selector is confined to, or null for all of it. @param {string} selector @param {string | null | undefined} within */
function scopeOf(selector, within) {
  if (within) return select(within);
  const leading = /^([#.\w-]+)[\s>]+[^,]*$/.exec(selector.trim())?.[1];
  const scopes = leading && CSS.supports(`selector(${leading})`) ? queryAll(leading) : [];
  return scopes.length ? scopes : null;
}

/**
 * @param {{selector: string, within?: string | null, text: boolean, exhaustive: boolean, typed: string[],
 *   inView?: boolean, attribute?: string, style?: [string, string]}} query
 */
export function inspectMatches({ selector, within, text, exhaustive, typed, inView, attribute, style }) {
  const matches = inScope(select(selector), within);
  // Before anything scrolls.
  const shownNow = new Set(inView ? matches.filter((element) => isInView(handleOf(element))) : []);
  let seen = 0;
  const describeAll = () =>
    matches.map((element, index) => {
      // Hit tests cost most, and once a few matches are known to show they would change no verdict.
      const drawn = element instanceof HTMLOptionElement ? (element.closest("select") ?? element) : handleOf(element);
      const hidden = hiddenByLayout(drawn) ?? (seen < 20 ? hiddenElement(drawn) : null);
      if (!hidden) seen++;
      if (!exhaustive) askedFor.add(element);
      const isLabelOnly = element.localName === "title" || element instanceof HTMLOptionElement;
      const isRead = text && !isLabelOnly;
      const runs = !isRead
        ? []
        : index < 50
          ? readableRuns(element, { typed: isTextField(element) ? [] : typed })
          : gatherText(element, { typed }).runs;
      return {
        description: index < 5 ? describe(element) : element.localName,
        hidden: element.localName === "title" && text ? null : hidden,
        covered: hidden?.startsWith(COVERED) ?? false,
        enabled: isEnabled(element),
        checked: isChecked(element),
        focused: element === focusedElement(),
        old: !hidden && !exhaustive && seen <= 20 && predatesInput(element),
        text: text && isLabelOnly ? tidy(normalize(element.textContent ?? "")) : textOf(runs),
        lines: linesOf(runs),
        value: text && !isPassword(element) ? valueOf(element) : null,
        invalid: isRefused(element),
        inView: shownNow.has(element),
        property: attribute ? element.getAttribute(attribute) : style ? styleOf(element, style) : null,
      };
    });
  const elements = matches.length ? seeingAllLayers(describeAll) : [];
  if (!exhaustive && !inView && !seen && elements[0]?.hidden === TRANSPARENT) coaxIntoView(matches[0]);
  if (!exhaustive && seen) reportAskedAlerts(matches);
  return {
    elements,
    blindSpots: exhaustive ? virtualLists(scopeOf(selector, within)) : [],
    scopeMissing: Boolean(within) && !select(within ?? "").some((scope) => !hiddenByStyle(scope)),
  };
}

/** An alert that a check has found by its selector is expected, whatever its text. @param {Element[]} matches */
function reportAskedAlerts(matches) {
  for (const alert of queryAll(`${ALERTS}, ${POLITE_ALERTS}`)) {
    if (isAskedFor(alert) || matches.slice(0, 50).some((match) => encloses(alert, match))) {
      emit("alert", { text: tidy(gatherText(alert, { fields: false }).text), asked: true });
    }
  }
}

/** @param {{text: string, id?: number | null, within?: string | null, typed: string[], exhaustive: boolean, partial: boolean}} query */
export function findText({ text, id, within, typed, exhaustive, partial }) {
  noteTextsAheadOfAnswer();
  const target = typeof id === "number" ? [offeredElement(id)].flatMap((element) => element ?? []) : null;
  const scopes = target ?? (within ? select(within) : null);
  const all = new Set(scopes);
  const outermost = scopes?.filter((scope) => !lineage(parentOf(scope)).some((outer) => all.has(outer)));
  const roots = outermost ?? [document.documentElement];
  // A field that is named as the target is meant to be read.
  if (target?.some((element) => valueOf(element) !== null)) typed = [];
  /** The first place where the page has the text with another meaning. @type {Occurrence | undefined} */
  let misread;
  /** @param {Parameters<typeof gatherText>[1]} options */
  const search = (options) => {
    const found = { visible: 0, old: false, obstacle: /** @type {string | null} */ (null) };
    /** @param {ReturnType<typeof gatherText>} gathered */
    const lookAt = (gathered) => {
      let looks = 0;
      for (const stretch of stretchesOf(text, gathered)) {
        const occurrence = partial ? null : occurrenceAt(gathered, stretch);
        if (occurrence && !standsAlone(occurrence)) {
          if (!options?.unseen) misread ??= occurrence;
          continue;
        }
        if (++looks > MAX_OCCURRENCES) return;
        const [reason, { node }] = [hiddenStretch(gathered.runs, stretch), gathered.runs[stretch.first]];
        const element = node instanceof Element ? node : parentOf(node);
        if (!reason) found.visible++;
        if (!reason && element && !exhaustive) {
          found.old = predatesInput(element);
          return void askedFor.add(element);
        }
        if (reason === TRANSPARENT && element && !exhaustive && !found.obstacle) coaxIntoView(element);
        found.obstacle ??= reason;
      }
    };
    const holders = roots.map((root) => gatherText(root, options)).filter((one) => textPattern(text).test(one.text));
    if (holders.length) seeingAllLayers(() => holders.forEach(lookAt));
    return found;
  };
  let found = search({ typed });
  if (!found.visible) found = search({ typed, generated: true });
  if (!found.visible && !found.obstacle) {
    const unseen = search({ typed, unseen: true });
    found.obstacle = unseen.obstacle ?? (unseen.visible ? "it is not rendered" : null);
  }
  if (!found.visible && !found.obstacle && typed.length && search({}).visible)
    found.obstacle = "only in a field that the flow typed it into";
  if (!found.visible && misread)
    found.obstacle ??= `only as a part of "${quoteOf(misread)}", which \`partial: true\` would accept`;
  const says = (/** @type {string} */ shown) => occurrencesIn(shown, text).some((one) => partial || standsAlone(one));
  const isUncropped = (/** @type {Box} */ box) => !frameCrop || area(overlap(box, frameCrop)) >= area(box) / 2;
  const inScopes = (/** @type {Element[]} */ around) =>
    around.some(
      (outer) =>
        scopes?.includes(outer) ||
        (within && !outer.isConnected && CSS.supports(`selector(${within})`) && outer.matches(within)),
    );
  const flashed = flashes.some(
    (flash) =>
      flash.cause === actionCause &&
      isUncropped(flash.box) &&
      (!scopes || inScopes(flash.around)) &&
      [flash.text, flash.lines].some(says),
  );
  return { ...found, flashed, blindSpots: exhaustive ? virtualLists(scopes) : [] };
}

/** What the page says, for a failure's message. @param {{id?: number | null}} request */
export function pageText({ id }) {
  const root =
    typeof id === "number"
      ? offeredElement(id)
      : (document.querySelector(':modal, main, [role="main"]') ?? document.documentElement);
  return root ? readableText(root, { fields: typeof id === "number" }) : "";
}
