// Follows each timer and request back to what set it off, so that the work of an action can be told from
// background work. When the cause is unknown, it is the latest action: that can cost time, but never hides a failure.

import { emit, native } from "./native.js";

/**
 * @typedef {object} Cause
 * @property {"load" | "input"} trigger
 * @property {number} began When the action at the root began.
 * @property {boolean} background
 * @property {Cause | null} parent
 * @property {string} site Tells a loop from a sequence: the call site of a timer, or the endpoint of a request.
 * @property {number} depth
 * @property {number[]} requests The requests made directly under it.
 */

/**
 * A "stream" is the body of a write's answer, and "message" the answer to what was sent over a socket.
 * @typedef {{kind: "timer" | "loop" | "request" | "stream" | "socket" | "message", cause: Cause, since: number, delay: number}} Work
 */

/** A timer that is longer than this is not waited for. */
export const LONG_TIMER_MS = 2000;
const MAX_CHAIN = 24;
/** How many promise reactions in a row inherit a cause. */
const MICROTASK_HOPS = 24;

/** @type {Set<Work>} */
export const pendingWork = new Set();
/** @type {WeakMap<object, Cause>} */
export const causeOf = new WeakMap();
export let actionCause = rootCause("load");
/** @type {Cause | null} */
let ambientCause = null;
let hopsLeft = 0;
export let lastActivity = native.now();

/** @param {Cause["trigger"]} trigger @returns {Cause} */
function rootCause(trigger) {
  return { trigger, began: native.now(), background: false, parent: null, site: "", depth: 0, requests: [] };
}

/** @returns {Cause} */
export function currentCause() {
  if (ambientCause) return ambientCause;
  const event = window.event;
  const target = event instanceof Event ? event.target : null;
  if ((target instanceof WebSocket || target instanceof EventSource) && event && event.type !== "open") {
    return causeOf.get(event) ?? { ...rootCause("load"), background: true };
  }
  return (target && causeOf.get(target)) || actionCause;
}

/** Makes `cause` the current one for the rest of this task. @param {Cause} cause */
export function enterCause(cause) {
  const hop = () => {
    if (--hopsLeft > 0) native.queueMicrotask(hop);
    else ambientCause = null;
  };
  if (!ambientCause) native.queueMicrotask(hop);
  ambientCause = cause;
  hopsLeft = MICROTASK_HOPS;
}

/** @param {Cause} parent @param {string} site @param {boolean} background @returns {Cause} */
export function childCause(parent, site, background) {
  if (parent.background) return parent;
  const depth = parent.depth + 1;
  return { ...parent, parent, site, depth, background: background || depth > MAX_CHAIN, requests: [] };
}

/**
 * Whether `site` already stands in the chain above. If so, the last round was a poll too, and is reported as one.
 * @param {Cause} cause @param {string} site
 */
export function closesLoop(cause, site) {
  const requests = [];
  for (let link = /** @type {Cause | null} */ (cause); link; link = link.parent) {
    requests.push(...link.requests);
    if (link.site === site) {
      if (requests.length) emit("polls", { ids: requests });
      return true;
    }
  }
  return false;
}

/** @param {Work["kind"]} kind @param {Cause} cause @param {number} delay @returns {Work} */
export function beginWork(kind, cause, delay = 0) {
  const work = { kind, cause, since: native.now(), delay };
  // What an input set off may still be a countdown that ends in a write, so `settle` gets to see it.
  if (!cause.background || (cause.trigger === "input" && work.since - cause.began < LONG_TIMER_MS)) {
    pendingWork.add(work);
  }
  return work;
}

/** @param {Work | undefined} work */
export function endWork(work) {
  if (work && pendingWork.delete(work) && !work.cause.background && work.kind !== "timer") lastActivity = native.now();
}

/**
 * Replaces a function of the platform, keeping its name and length for the pages that look at them.
 * @param {any} owner @param {string} name
 * @param {(original: Function, self: any, args: any[]) => any} around
 */
export function wrap(owner, name, around) {
  if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { apply: around });
}

/** Calls `note` whenever the page reads a property of the platform. @param {object} owner @param {string} name @param {(self: any) => void} note */
export function watchGetter(owner, name, note) {
  const descriptor = Object.getOwnPropertyDescriptor(owner, name);
  if (!descriptor) return;
  wrap(descriptor, "get", (original, self, args) => (note(self), Reflect.apply(original, self, args)));
  Object.defineProperty(owner, name, descriptor);
}

/** Whether an input has set this off, and not through a poll. @param {Cause} cause */
export function isOfInput(cause) {
  return cause.trigger === "input" && !cause.background;
}

/** Notes that the page is not quiet yet. */
export function noteActivity(at = native.now()) {
  lastActivity = at;
}

/** Marks the start of an input, so that what follows counts as its doing. */
export function beginInput() {
  actionCause = rootCause("input");
  ambientCause = null;
  lastActivity = native.now();
}

export function trackInput() {
  for (const type of ["pointerdown", "pointerup", "click", "keydown", "keyup", "input", "submit", "drop", "wheel"]) {
    const note = (/** @type {Event} */ event) => {
      if (!event.isTrusted) return;
      if (actionCause.trigger !== "input") beginInput();
      lastActivity = native.now();
    };
    window.addEventListener(type, note, { capture: true, passive: true });
  }
}
