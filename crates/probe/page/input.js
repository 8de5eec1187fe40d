// Gets an element ready for real mouse and keyboard input, and checks that the input arrived.

/** The fields filled since the last click or key, with the value that each took. @type {Map<Element, string>} */
const filledFields = new Map();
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
function reach(element, stay) {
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
 * @param {{id: number, intent: "click" | "hover" | "drop" | "enter" | "operate"}} request
 */
async function aim({ id, intent }) {
  const element = offeredElement(id);
  if (!element) return { blocked: "it has left the page" };
  for (const start = native.now(); isMoving(element) && native.now() - start < 1500;) await sleep(16);
  if (/click|enter|operate/.test(intent) && !isEnabled(element)) return { blocked: "it is disabled" };
  if (intent === "enter" && isTextField(element) && element.readOnly) return { blocked: "it is read-only" };
  let point = /enter|operate/.test(intent) ? reachField(element) : reach(element, true);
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
  };
}

/** Swallows a click that would land elsewhere because the page moved, so that it can be tried again. */
function guardClicks() {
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
function missedClick() {
  const missed = aimedClick && (aimedClick.missed ?? "something outside its frame");
  aimedClick = null;
  return missed;
}

/** Sets a value as the browser would, past the setters that frameworks put on the element. @param {HTMLInputElement} input @param {string} value */
function setValue(input, value) {
  Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value")?.set?.call(input, value);
  announceChange(input);
}

/** @param {Element} element */
function announceChange(element) {
  for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
}

/**
 * Puts the focus in a field. With a `value`, its text is selected, or set outright where it cannot be typed.
 * @param {{id: number, value?: string | null}} request
 * @returns {"type" | "done" | "unfocused"}
 */
function focusField({ id, value }) {
  const element = offeredElement(id);
  if (!(element instanceof HTMLElement || element instanceof SVGElement)) return "unfocused";
  const hadFocus = encloses(element, focusedElement());
  element.focus({ preventScroll: true });
  const focused = focusedElement();
  if (!encloses(element, focused) && !(focused && isEditable(element) && encloses(focused, element)))
    return "unfocused";
  if (typeof value !== "string") {
    if (!hadFocus && isTextField(element) && element.selectionStart !== null)
      element.setSelectionRange(element.value.length, element.value.length);
    return "type";
  }
  if (element instanceof HTMLInputElement && /^(date|time|datetime-local|month|week|color|range)$/.test(element.type)) {
    setValue(element, value.trim());
    return "done";
  }
  if (isTextField(element)) element.select();
  else getSelection()?.selectAllChildren(element);
  return "type";
}

/** The value that a field has after it was filled, or null if it has left the page. @param {{id: number}} request */
function filledValue({ id }) {
  const element = offeredElement(id);
  const value = element && valueOf(element);
  if (element && value) filledFields.set(element, value);
  return value;
}

/** For each field filled since the last click or key, in order: whether it has lost its text since. */
function wipedFields() {
  return [...filledFields].map(([element, value]) => {
    const twin = ["id", "name"].flatMap((name) =>
      element.getAttribute(name)
        ? `${element.localName}[${name}="${CSS.escape(element.getAttribute(name) ?? "")}"]`
        : [],
    );
    const now = element.isConnected ? element : twin.length ? document.querySelector(twin.join()) : null;
    const initial = now && isTextField(now) ? now.defaultValue : "";
    return now !== null && valueOf(now) !== value && [initial, ""].includes(valueOf(now) ?? "");
  });
}

/** Picks options of a `<select>`. Gives what stood in the way, or null. @param {{id: number, options: string[]}} request */
function pickOptions({ id, options }) {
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
function scrollPage({ id, to }) {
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

/**
 * Looks at a frame's element from the page around it. With a point in the frame, gives the same point in this page.
 * @param {Element} frame @param {{point?: {x: number, y: number} | null}} request
 */
function lookAtFrame(frame, { point }) {
  const hidden = hiddenByLayout(frame) ?? (point ? null : seeingAllLayers(() => hiddenElement(frame)));
  if (hidden || !point) return hidden ? { blocked: hidden } : { x: 0, y: 0 };
  const place = () => {
    const [box, style] = [frame.getBoundingClientRect(), getComputedStyle(frame)];
    const scale = frame instanceof HTMLElement && frame.offsetWidth ? box.width / frame.offsetWidth : 1;
    const x = box.left + (frame.clientLeft + parseFloat(style.paddingLeft) + point.x) * scale;
    const y = box.top + (frame.clientTop + parseFloat(style.paddingTop) + point.y) * scale;
    return { x, y, left: x, right: x + 1, top: y, bottom: y + 1 };
  };
  if (elementAt(place().x, place().y) !== frame) centre(place, frame);
  const { x, y } = place();
  const hit = elementAt(x, y);
  return hit === frame ? { x, y } : { blocked: hit ? COVERED + tagOf(hit) : "it cannot be scrolled into view" };
}
