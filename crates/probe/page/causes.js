// Follows each timer and request back to what set it off, so that the work of an action can be told from
// background work. When the cause is unknown, it is the latest action: that can cost time, but never hides a failure.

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

/** @typedef {{kind: "timer" | "loop" | "request" | "socket", cause: Cause, since: number, delay: number}} Work */

/** A timer that is longer than this is background work. */
const LONG_TIMER_MS = 2000;
const MAX_CHAIN = 24;
/** How many promise reactions in a row inherit a cause. */
const MICROTASK_HOPS = 24;

/** @type {Set<Work>} */
const pendingWork = new Set();
/** @type {WeakMap<object, Cause>} */
const causeOf = new WeakMap();
let actionCause = rootCause("load");
/** @type {Cause | null} */
let ambientCause = null;
let hopsLeft = 0;
let requestCount = 0;
let lastActivity = native.now();

/** @param {Cause["trigger"]} trigger @returns {Cause} */
function rootCause(trigger) {
  return { trigger, began: native.now(), background: false, parent: null, site: "", depth: 0, requests: [] };
}

/** @returns {Cause} */
function currentCause() {
  if (ambientCause) return ambientCause;
  const event = window.event;
  const target = event instanceof Event ? event.target : null;
  if ((target instanceof WebSocket || target instanceof EventSource) && event?.type !== "open") {
    return { ...rootCause("load"), background: true };
  }
  return (target && causeOf.get(target)) || actionCause;
}

/** Makes `cause` the current one for the rest of this task. @param {Cause} cause */
function enterCause(cause) {
  const hop = () => {
    if (--hopsLeft > 0) native.queueMicrotask(hop);
    else ambientCause = null;
  };
  if (!ambientCause) native.queueMicrotask(hop);
  ambientCause = cause;
  hopsLeft = MICROTASK_HOPS;
}

/** @param {Cause} parent @param {string} site @param {boolean} background @returns {Cause} */
function childCause(parent, site, background) {
  if (parent.background) return parent;
  const depth = parent.depth + 1;
  return { ...parent, parent, site, depth, background: background || depth > MAX_CHAIN, requests: [] };
}

/**
 * Whether `site` already stands in the chain above. If so, the last round was a poll too, and is reported as one.
 * @param {Cause} cause @param {string} site
 */
function closesLoop(cause, site) {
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
function beginWork(kind, cause, delay = 0) {
  const work = { kind, cause, since: native.now(), delay };
  // What an input set off may still be a countdown that ends in a write, so `settle` gets to see it.
  if (!cause.background || (cause.trigger === "input" && work.since - cause.began < LONG_TIMER_MS)) {
    pendingWork.add(work);
  }
  return work;
}

/** @param {Work | undefined} work */
function endWork(work) {
  if (work && pendingWork.delete(work) && !work.cause.background && work.kind !== "timer") lastActivity = native.now();
}

/**
 * Replaces a function of the platform, keeping its name and length for the pages that look at them.
 * @param {any} owner @param {string} name
 * @param {(original: Function, self: any, args: any[]) => any} around
 */
function wrap(owner, name, around) {
  if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { apply: around });
}

function trackTimers() {
  /** @type {Map<number, Work>} */
  const timers = new Map();
  const callSite = () => String(new Error().stack).split("\n", 7).slice(3).join();
  /** @param {Function} callback @param {Cause} cause @param {() => void} done */
  const under = (callback, cause, done) =>
    /** @this {unknown} @param {unknown[]} args */
    function (...args) {
      done();
      enterCause(cause);
      return Reflect.apply(callback, this, args);
    };
  /** @param {number} id */
  const forget = (id) => {
    endWork(timers.get(id));
    timers.delete(id);
  };
  for (const name of ["setTimeout", "setInterval"]) {
    wrap(window, name, (original, self, [callback, ...rest]) => {
      if (typeof callback !== "function") return Reflect.apply(original, self, [callback, ...rest]);
      const [parent, delay, repeats] = [currentCause(), Number(rest[0]) || 0, name === "setInterval"];
      const site = parent.background ? "" : callSite() + delay;
      const long = delay > LONG_TIMER_MS;
      const cause = childCause(parent, site, repeats || long || (site !== "" && closesLoop(parent, site)));
      const id = Reflect.apply(original, self, [under(callback, cause, () => repeats || forget(id)), ...rest]);
      if (!long) timers.set(id, beginWork(cause.background ? "loop" : "timer", cause, delay));
      return id;
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    wrap(window, name, (original, self, args) => {
      forget(args[0]);
      return Reflect.apply(original, self, args);
    });
  }
  wrap(window, "requestAnimationFrame", (original, self, [callback]) => {
    if (typeof callback !== "function") return Reflect.apply(original, self, [callback]);
    const parent = currentCause();
    // Two frames in a row are a common way to wait for layout; more are an animation.
    const cause = childCause(parent, "frame", parent.site === "frame" && parent.parent?.site === "frame");
    return Reflect.apply(original, self, [under(callback, cause, () => {})]);
  });
}

/** @param {string} method @param {string} address @returns {Work} */
function beginRequest(method, address) {
  const parent = currentCause();
  const url = URL.canParse(address, document.baseURI) ? new URL(address, document.baseURI).href.split("#")[0] : "";
  const site = method.toUpperCase() + url.split("?")[0];
  // A request that follows the slow answer to its own twin is a long poll.
  const isLongPoll = parent.site === site && slowCauses.has(parent) && closesLoop(parent, site);
  const cause = childCause(parent, site, isLongPoll || /[?&]transport=polling|\/(long-?poll|sockjs|cometd)/i.test(url));
  const id = ++requestCount;
  if (!parent.background && parent.requests.length < 100) parent.requests.push(id);
  if (url.startsWith("http")) {
    emit("request", { id, method: method.toUpperCase(), url, background: cause.background, trigger: cause.trigger });
  }
  return beginWork("request", cause);
}

/** @type {WeakSet<Cause>} */
const slowCauses = new WeakSet();

/** @param {Work} work */
function endRequest(work) {
  endWork(work);
  if (native.now() - work.since > 1000) slowCauses.add(work.cause);
}

/** @param {Promise<any>} promise @param {Work} work */
function followPromise(promise, work) {
  const resume = () => {
    endRequest(work);
    enterCause(work.cause);
  };
  return promise.then(
    (value) => {
      resume();
      if (value instanceof Response) causeOf.set(value, work.cause);
      return value;
    },
    (error) => {
      resume();
      throw error;
    },
  );
}

function trackRequests() {
  wrap(window, "fetch", (original, self, args) => {
    const [input, init] = args;
    const promise = Reflect.apply(original, self, args);
    const [method, url] = input instanceof Request ? [input.method, input.url] : ["GET", String(input)];
    return followPromise(promise, beginRequest(String(init?.method ?? method), url));
  });
  for (const name of ["json", "text", "blob", "arrayBuffer", "formData"]) {
    wrap(Response.prototype, name, (original, response, args) => {
      const cause = causeOf.get(response) ?? currentCause();
      return followPromise(Reflect.apply(original, response, args), beginWork("request", cause));
    });
  }

  /** @type {WeakMap<XMLHttpRequest, [string, string]>} */
  const opened = new WeakMap();
  wrap(XMLHttpRequest.prototype, "open", (original, request, args) => {
    opened.set(request, [String(args[0]), String(args[1])]);
    return Reflect.apply(original, request, args);
  });
  wrap(XMLHttpRequest.prototype, "send", (original, request, args) => {
    const work = beginRequest(...(opened.get(request) ?? ["GET", "about:blank"]));
    causeOf.set(request, work.cause);
    request.addEventListener("loadend", () => endRequest(work), { once: true });
    return Reflect.apply(original, request, args);
  });

  /** @type {WeakMap<WebSocket, Work>} */
  const unanswered = new WeakMap();
  /** @param {WebSocket} socket */
  const awaitMessage = (socket) => {
    endWork(unanswered.get(socket));
    unanswered.set(socket, beginWork("socket", currentCause()));
  };
  wrap(WebSocket.prototype, "send", (original, socket, args) => {
    awaitMessage(socket);
    return Reflect.apply(original, socket, args);
  });
  window.WebSocket = new Proxy(WebSocket, {
    construct(original, args, subclass) {
      const socket = Reflect.construct(original, args, subclass);
      for (const type of ["message", "close"]) socket.addEventListener(type, () => endWork(unanswered.get(socket)));
      awaitMessage(socket);
      return socket;
    },
  });
  // The browser tells the page's session that such a script was asked for, but only the worker that it has come.
  if (!window.SharedWorker) return;
  window.SharedWorker = new Proxy(window.SharedWorker, {
    construct(original, args, subclass) {
      const worker = Reflect.construct(original, args, subclass);
      emit("sharedWorker", { url: new URL(String(args[0]), document.baseURI).href.split("#")[0] });
      return worker;
    },
  });
}

/** Marks the start of an input, so that what follows counts as its doing. */
function beginInput() {
  actionCause = rootCause("input");
  ambientCause = null;
  lastActivity = native.now();
}

function trackInput() {
  for (const type of ["pointerdown", "pointerup", "click", "keydown", "keyup", "input", "submit", "drop", "wheel"]) {
    const note = (/** @type {Event} */ event) => {
      if (!event.isTrusted) return;
      if (actionCause.trigger !== "input") beginInput();
      lastActivity = native.now();
    };
    window.addEventListener(type, note, { capture: true, passive: true });
  }
}
