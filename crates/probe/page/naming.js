// Gives a control the target that `findCandidates` takes to mean it alone, in the words that will last longest.

import { addressOf, encloses, isTextField, lineage, parentOf, queryAll } from "./dom.js";
import { iconOf } from "./icons.js";
import { kindOf, namesOf } from "./names.js";
import { nearFinder } from "./near.js";
import { once, remembering } from "./remembering.js";
import { CONTROLS, TEST_IDS } from "./selectors.js";
import { hiddenTarget, usableFor } from "./targets.js";
import { hiddenByLayout } from "./visibility.js";
/** @import { Purpose } from "./targets.js" */

/** @typedef {{target: string, within: string | null, near: string | null}} Naming */

const MARKS = [...TEST_IDS, "id", "name", "href"];
/** These change with the wording or the design, so only a chain is worse. */
const WEAK_MARKS = ["aria-label", "title", "data-slot"];
/** A name that more controls share than this is not told apart by `within`. */
const MAX_RIVALS = 200;

/** The same for all names that fit one target exactly or loosely. @param {string} name */
function nameKey(name) {
  return name.toLowerCase().replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, "") || name;
}

/** Text that a flow would read as a variable, or Playwright as its own syntax, cannot be a target. @param {string} text */
function isPlainTarget(text) {
  return text.length <= 69 && !/[{}]|^\w[\w-]*=|^\(?\/\/|>>|^[#.[]\S|:(has-text|text|visible|nth-match)/.test(text);
}

/** @param {Element} element @param {string} name */
function attributeSelector(element, name) {
  const value = element.getAttribute(name);
  // The form of an item has that item's number in its address, and the next run's item has another.
  const tail = name === "action" && /\/\d+(\/[a-z/_-]+)?$/i.exec(value ?? "");
  if (tail) return tail[1] ? `[action$="${tail[1]}"]` : null;
  // Frameworks number their ids anew on each load.
  const isMadeUp = name === "id" && /\d{3}|[:«]|^_|^(radix|mui|headlessui|react|aria|ember)|[-_]\d+$/.test(value ?? "");
  return value && !isMadeUp && value.length < 200 && !/[{}\n"\\]/.test(value) ? `[${name}="${value}"]` : null;
}

/** The selectors of an element's own attributes, the best first. @param {Element} element @param {string[]} names */
function marksOf(element, names) {
  return names
    .flatMap((name) => attributeSelector(element, name) ?? [])
    .map((it) => CSS.escape(element.localName) + it);
}

/** Gives the functions that make and match CSS selectors. @param {(Document | ShadowRoot)[]} roots */
function selectorMaker(roots) {
  /** @type {Map<string, Element[]>} */
  const byMark = new Map();
  const indexed = [...MARKS, ...WEAK_MARKS];
  for (const element of queryAll(indexed.map((name) => `[${name}]`).join(), roots)) {
    for (const css of marksOf(element, indexed)) byMark.get(css)?.push(element) ?? byMark.set(css, [element]);
  }
  const matchesOf = remembering((/** @type {string} */ css) => byMark.get(css) ?? queryAll(css, roots));
  const placesIn = remembering((/** @type {ParentNode} */ parent) => {
    const kinds = [...Map.groupBy(parent.children, (child) => child.localName).values()];
    return new Map(kinds.flatMap((kind) => kind.map((child, at) => [child, at + 1])));
  });
  /** A selector of its own attributes that matches it alone. @param {Element} element */
  const markOf = (element) => {
    const marks = marksOf(element, [...MARKS, "action"]);
    const [[name], value] = [marksOf(element, ["name"]), attributeSelector(element, "value")];
    if (name && value && !isTextField(element)) marks.push(name + value);
    const isAlone = (/** @type {string} */ css) =>
      matchesOf(css).every((other) => other === element || (addressOf(other) && css.includes("[href=")));
    return marks.find(isAlone);
  };
  /** A selector that matches it alone, by its place if need be. @type {(element: Element) => string} */
  const selectorOf = remembering((element) => {
    const [tag, mark, parent] = [CSS.escape(element.localName), markOf(element), element.parentNode];
    if (mark || !parent || element === document.body) return mark ?? tag;
    const around = parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
    return around ? `${selectorOf(around)} > ${tag}:nth-of-type(${placesIn(parent).get(element)})` : tag;
  });
  return { matchesOf, markOf, selectorOf };
}

/** Short selectors for controls of the element's kind. @param {Element} element */
function kindSelectors(element) {
  const marks = marksOf(element, [...TEST_IDS, "name", "role", "type"]);
  return element.localName === "button" && element.querySelector("svg") ? [...marks, "button:has(svg)"] : marks;
}

/** A selector for a part of the page that has the element and none of its rivals. @param {Element} element @param {Element[]} rivals */
function scopeWithout(element, rivals) {
  const around = new Set(rivals.flatMap(lineage));
  for (const outer of lineage(parentOf(element))) {
    if (around.has(outer)) break;
    const isLandmark = /^(nav|main|header|footer|aside|dialog|form|table|thead)$/.test(outer.localName);
    const scopes = [...(isLandmark ? [outer.localName] : []), ...marksOf(outer, [...TEST_IDS, "id", "action", "role"])];
    const field = outer.localName === "form" ? outer.querySelector('[name]:not([type="hidden"])') : null;
    const fieldMark = field && attributeSelector(field, "name");
    if (fieldMark) scopes.push(`form:has(${fieldMark})`);
    const free = scopes.find((css) => ![...around].some((other) => other.matches(css)));
    if (free) return free;
  }
  return null;
}

/**
 * Gives the functions that name a control. They hold for one state of the page.
 * @param {(Document | ShadowRoot)[]} roots @param {Element[]} controls All of them, and the clickable boxes.
 */
export function controlNamer(roots, controls) {
  const { matchesOf, markOf, selectorOf } = selectorMaker(roots);
  // Most small pages need no `near`, and are not read for it.
  const finder = once(nearFinder);
  /** What it is called. A clickable box goes by its first text, and a control without a name by its icon. */
  const calledOf = remembering((/** @type {Element} */ element) => {
    const isLong = (element.textContent ?? "").length > 2000 && !element.matches("select, textarea");
    const isBox = !element.matches(`${CONTROLS}, [aria-label], [aria-labelledby], [title], img[alt]`);
    const texts = isBox ? finder().textsIn(element) : [];
    const free = texts.filter((piece) => !piece.element.closest(CONTROLS)).map(({ text }) => text);
    const names = isBox
      ? free.toSorted((a, b) => Number(a.length < 3) - Number(b.length < 3))
      : isLong
        ? []
        : namesOf(element);
    const icon = names.length || texts.length || isLong ? "" : iconOf(element);
    return { names: icon ? [`${icon} icon`] : names, icon, isBox: isBox && !icon };
  });
  /** @type {Map<string, Element[]>} */
  const byName = new Map();
  for (const element of new Set([
    ...controls,
    ...queryAll("[aria-label], [aria-labelledby], [title], img[alt]", roots),
  ])) {
    if (!element.matches("input, select") && !element.checkVisibility() && hiddenByLayout(element)) continue;
    for (const key of calledOf(element).isBox ? [] : new Set(calledOf(element).names.map(nameKey))) {
      byName.get(key)?.push(element) ?? byName.set(key, [element]);
    }
  }
  const hiddenFor = remembering((/** @type {Purpose} */ purpose) =>
    remembering((/** @type {Element} */ element) => hiddenTarget(element, purpose)),
  );
  /** The visible elements that a target matches. The key is the purpose, the kind of target and the target, a line each. */
  const groupOf = remembering((/** @type {string} */ key) => {
    const [purpose, kind, target] = /** @type {[Purpose, string, string]} */ (key.split("\n"));
    const named = kind === "selector" ? [] : (byName.get(nameKey(target)) ?? []);
    const matches = [
      ...named.filter((other) => purpose !== "point" || kindOf(other) === "control" || calledOf(other).icon),
      ...(kind === "selector" ? matchesOf(target) : kind === "text" ? finder().elementsSaying(target) : []),
    ];
    const usable = new Set(matches.flatMap((other) => usableFor(other, purpose) ?? []));
    const members = [...usable].filter((other) => !hiddenFor(purpose)(other));
    return { members, boxes: once(() => finder().boxesWith(innermost(members))) };
  });

  /** @param {Element} element @param {Purpose} purpose @returns {Naming} */
  const targetOf = (element, purpose) => {
    const { names, isBox } = calledOf(element);
    const address = addressOf(element);
    const isRival = (/** @type {Element} */ other) =>
      !encloses(other, element) &&
      !encloses(element, other) &&
      (!address || addressOf(other.closest("a[href]") ?? other) !== address);
    const group = (/** @type {string} */ kind, /** @type {string} */ target) =>
      groupOf(`${purpose}\n${kind}\n${target}`);
    const plain = names.filter(isPlainTarget);
    const kind = isBox ? "text" : "name";
    const alone = plain.find((name) => !group(kind, name).members.some(isRival));
    if (alone) return { target: alone, within: null, near: null };
    /** @param {string} kind @param {string} target */
    const byNear = (kind, target) => {
      const { members, boxes } = group(kind, target);
      const own = members.includes(element) ? element : members.find((other) => encloses(element, other));
      const isUsable = (/** @type {string} */ text) => text.length <= 80 && !/[{}]/.test(text) && text !== target;
      const near = finder().textFor(own ?? element, boxes(), isUsable);
      return near ? { target, within: null, near } : null;
    };
    /** @param {string} kind @param {string} target */
    const byScope = (kind, target) => {
      const { members } = group(kind, target);
      const within = members.length <= MAX_RIVALS && scopeWithout(element, members.filter(isRival));
      return within ? { target, within, near: null } : null;
    };
    const ways = plain.length && finder().rowOf(element) ? [byNear, byScope] : [byScope, byNear];
    const named = plain.length ? (ways[0](kind, plain[0]) ?? ways[1](kind, plain[0])) : null;
    if (named) return named;
    for (const css of markOf(element) ? [] : kindSelectors(element)) {
      const naming = byNear("selector", css) ?? byScope("selector", css);
      if (naming) return naming;
    }
    const others = markOf(element) ? [] : marksOf(element, WEAK_MARKS);
    const own = others.find((css) => matchesOf(css).length === 1);
    if (own) return { target: own, within: null, near: null };
    return { target: selectorOf(element), within: null, near: null };
  };

  return {
    /** As `hiddenTarget`. */
    whyHidden: (/** @type {Element} */ element, /** @type {Purpose} */ purpose) => hiddenFor(purpose)(element),
    /** What it is called, or nothing. */
    nameOf: (/** @type {Element} */ element) => (calledOf(element).names[0] ?? "").slice(0, 200),
    /** @param {Element} element @param {Purpose} purpose */
    of(element, purpose) {
      const { names, icon } = calledOf(element);
      return {
        name: (names[0] ?? "").slice(0, 200),
        icon,
        ...targetOf(element, purpose),
        selector: selectorOf(element),
      };
    },
  };
}

/** A link around a button is one control. @param {Element[]} elements */
function innermost(elements) {
  const outer = new Set(elements.flatMap((element) => lineage(parentOf(element))));
  return elements.filter((element) => !outer.has(element));
}
