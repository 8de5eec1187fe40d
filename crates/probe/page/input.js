// Gets an element ready for real mouse and keyboard input, and checks that the input arrived.

import {
  elementAt,
  encloses,
  isChecked,
  isEnabled,
  isPassword,
  isTextField,
  lineage,
  parentOf,
  queryAll,
  tagOf,
} from "./dom.js";
import { offeredElement } from "./element-ids.js";
import { announceChange, describeField, editorOf, filledFields } from "./fields.js";
import { area, centre, inView, samplePoints } from "./geometry.js";
import { beginAction } from "./mutations.js";
import { labelsOf, nameFitter } from "./names.js";
import { native, sleep } from "./native.js";
import { normalize } from "./normalize.js";
import { CONTROLS } from "./selectors.js";
import { boxesOf, COVERED, handleOf } from "./visibility.js";

/** The element that the next click is meant for. @type {{element: Element, missed: string | null} | null} */
let aimedClick = null;

/** @param {Element} element @param {Element | null} hit */
function takesHit(element, hit) {
  const passesOn = (/** @type {Element} */ label) => label instanceof HTMLLabelElement && encloses(label, hit);
  // Content that lets clicks through hands them to the control around it.
  const around =
    hit?.matches("a[href], button, [role=button], label") && encloses(hit, element) && !element.matches(CONTROLS);
  return encloses(element, hit) || labelsOf(element).some(passesOn) || Boolean(around);
}

/**
 * A point at which a click would land on the element.
 * @param {Element} element @param {boolean} stay Whether to stay scrolled to it.
 * @returns {{x: number, y: number} | {blocked: string}}
 */
export function reach(element, stay) {
  const handle = handleOf(element);
  const points = () =>
    boxesOf(handle)
      .slice(0, 4)
      .flatMap((box) => samplePoints(inView(box, handle)));
  const free = () =>
    points().find(({ x, y }) => takesHit(element, elementAt(x, y)) || takesHit(handle, elementAt(x, y)));
  const here = free();
  if (here) return here;
  const scrollBack = centre(() => boxesOf(handle)[0] ?? handle.getBoundingClientRect(), handle);
  const [there, [middle]] = [free(), points()];
  const cover = middle && elementAt(middle.x, middle.y);
  if (!stay) scrollBack();
  if (there) return there;
  if (getComputedStyle(handle).pointerEvents === "none") return { blocked: "it has pointer-events: none" };
  return { blocked: cover ? COVERED + tagOf(cover) : "it cannot be scrolled into view" };
}

/**
 * The point at an offset from the element's top left corner, if a click there would land on it.
 * @param {Element} element @param {{x: number, y: number}} offset
 * @returns {{x: number, y: number} | {blocked: string}}
 */
function reachPosition(element, offset) {
  const { width, height } = element.getBoundingClientRect();
  if (offset.x >= width || offset.y >= height)
    return { blocked: `the position is outside its ${Math.round(width)} × ${Math.round(height)} pixels` };
  const spot = () => {
    const { left, top } = element.getBoundingClientRect();
    return new DOMRect(left + offset.x, top + offset.y, 1, 1);
  };
  const hit = () => elementAt(spot().x, spot().y);
  if (!takesHit(element, hit())) centre(spot, element);
  const [{ x, y }, found] = [spot(), hit()];
  if (takesHit(element, found)) return { x, y };
  return { blocked: found ? COVERED + tagOf(found) : "it cannot be scrolled into view" };
}

/** @param {Element} element */
function isMoving(element) {
  const moves = (/** @type {Animation} */ animation) => {
    const effect = /** @type {KeyframeEffect | null} */ (animation.effect);
    const isShort = animation.playState === "running" && Number(effect?.getComputedTiming().endTime) <= 1500;
    const properties = isShort ? (effect?.getKeyframes() ?? []).flatMap(Object.keys).join() : "";
    return (
      /transform|translate|scale|top|left|right|bottom|height|width|margin/i.test(properties) &&
      effect?.target &&
      encloses(effect.target, element)
    );
  };
  return document.getAnimations().some(moves);
}

/** Whether text can go into a field. A floating label may lie over it, so only a real cover counts. @param {Element} element */
function reachField(element) {
  const point = reach(element, true);
  if (!("blocked" in point)) return point;
  const [middle] = samplePoints(inView(handleOf(element).getBoundingClientRect(), element));
  const hit = middle && elementAt(middle.x, middle.y);
  const frame = parentOf(element);
  const isOwnDecoration =
    hit &&
    frame &&
    frame !== document.body &&
    encloses(frame, hit) &&
    area(hit.getBoundingClientRect()) < 4 * area(frame.getBoundingClientRect()) &&
    frame.querySelectorAll(CONTROLS).length <= 2 &&
    getComputedStyle(hit).position !== "fixed";
  return isOwnDecoration ? middle : point;
}

/**
 * Scrolls to a candidate and gives the point for the mouse.
 * @param {{id: number, intent: "click" | "hover" | "drop" | "enter" | "operate", position?: {x: number, y: number}}} request
 */
export async function aim({ id, intent, position }) {
  const target = offeredElement(id);
  if (!target) return { blocked: "it has left the page" };
  const editor = editorOf(target);
  const element = editor ?? target;
  for (const start = native.now(); isMoving(element) && native.now() - start < 1500;) await sleep(16);
  if (/click|enter|operate/.test(intent) && !isEnabled(target)) return { blocked: "it is disabled" };
  if (intent === "enter" && isTextField(target) && target.readOnly) return { blocked: "it is read-only" };
  let point = /enter|operate/.test(intent) ? reachField(element) : reach(element, true);
  if (position) point = reachPosition(element, position);
  if ("blocked" in point && intent === "drop")
    point = samplePoints(inView(element.getBoundingClientRect(), element))[0] ?? point;
  if ("blocked" in point) return point;
  aimedClick = intent === "click" ? { element, missed: null } : null;
  beginAction();
  return {
    ...point,
    checked: isChecked(element),
    secret: isPassword(element),
    nativeList: element instanceof HTMLSelectElement,
    field: intent === "enter" ? describeField(target) : null,
  };
}

/** Swallows a click that would land elsewhere because the page moved, so that it can be tried again. */
export function guardClicks() {
  for (const type of [
    "pointerdown",
    "mousedown",
    "pointerup",
    "mouseup",
    "click",
    "auxclick",
    "dblclick",
    "contextmenu",
  ]) {
    const guard = (/** @type {Event} */ event) => {
      if (!aimedClick || !event.isTrusted) return;
      const { element } = aimedClick;
      const hit = event.composedPath().find((node) => node instanceof Element) ?? null;
      if (!aimedClick.missed && (takesHit(element, hit) || takesHit(handleOf(element), hit))) {
        aimedClick = null;
        return filledFields.clear();
      }
      aimedClick.missed ??= hit ? tagOf(hit) : "nothing";
      event.preventDefault();
      event.stopImmediatePropagation();
    };
    window.addEventListener(type, guard, true);
  }
  window.addEventListener("keydown", (event) => event.key !== "Delete" && filledFields.clear(), true);
}

/** What the click hit in place of its target, or null if it arrived. */
export function missedClick() {
  const missed = aimedClick && (aimedClick.missed ?? "something outside its frame");
  aimedClick = null;
  return missed;
}

/** Picks options of a `<select>`. Gives what stood in the way, or null. @param {{id: number, options: string[]}} request */
export function pickOptions({ id, options }) {
  const list = offeredElement(id);
  if (!(list instanceof HTMLSelectElement)) return "it has left the page";
  if (options.length > 1 && !list.multiple) return "it takes only one option";
  const all = [...list.options];
  const picked = [];
  for (const wanted of options) {
    const fit = nameFitter(wanted);
    const by = (/** @type {string} */ fitness) => all.find((option) => fit(normalize(option.label).trim()) === fitness);
    const option = by("exact") ?? all.find((option) => option.value === wanted) ?? by("loose");
    if (!option)
      return `it has no option "${wanted}", only: ${all
        .slice(0, 20)
        .map((option) => option.label)
        .join(", ")}`;
    if (option.matches(":disabled")) return `the option "${wanted}" is disabled`;
    picked.push(option);
  }
  list.focus({ preventScroll: true });
  list.selectedIndex = -1;
  for (const option of picked) option.selected = true;
  announceChange(list);
  return picked.every((option) => option.selected || !option.isConnected) ? null : "the page set it back";
}

/** @param {{id?: number | null, to: "target" | "top" | "bottom" | {by: number}}} request */
export function scrollPage({ id, to }) {
  const element = typeof id === "number" ? offeredElement(id) : null;
  beginAction();
  if (to === "target") return void (element && centre(() => element.getBoundingClientRect(), element));
  const page = document.scrollingElement ?? document.documentElement;
  const overflows = (/** @type {Element} */ box) =>
    box.scrollHeight > box.clientHeight + 1 && (box === page || /auto|scroll/.test(getComputedStyle(box).overflowY));
  // Many apps scroll a pane and not the window.
  const largest = () =>
    queryAll("*")
      .filter(overflows)
      .sort((a, b) => b.clientHeight * b.clientWidth - a.clientHeight * a.clientWidth)[0];
  const scroller = (element ? lineage(element).find(overflows) : overflows(page) ? page : largest()) ?? page;
  const top = to === "top" ? 0 : to === "bottom" ? scroller.scrollHeight : scroller.scrollTop + to.by;
  scroller.scrollTo({ top, behavior: "instant" });
}
