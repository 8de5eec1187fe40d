// Carries causes through `fetch` and `XMLHttpRequest`, and tells why each request was sent.

import {
  beginWork,
  causeOf,
  childCause,
  closesLoop,
  currentCause,
  endWork,
  enterCause,
  watchGetter,
  wrap,
} from "./causes.js";
import { changedElements, noteAlerts } from "./mutations.js";
import { emit, native } from "./native.js";
import { noteReceived, noteSent } from "./sockets.js";
import {
  followWriteAnswer,
  holdsRefusal,
  isGraphqlQuery,
  isRefusal,
  noteAnswer,
  noteAnswerRead,
  noteWrite,
  reportRefusal,
} from "./write-responses.js";
/** @import { Cause, Work } from "./causes.js" */

/** @typedef {Work & {id: number, label: string, isInputWrite: boolean}} RequestWork */

/** The addresses of requests that a server holds open until it has news. */
const LONG_POLL = /[?&](transport=polling|feed=longpoll|watch=true)|\/(long-?poll|sockjs|cometd|message-bus\/)/i;

/** Begins at random, so that no two documents give a request the same id. */
export let requestCount = Math.floor(Math.random() * 2 ** 30) * 2 ** 20;
/** @type {WeakSet<Cause>} */
const slowCauses = new WeakSet();
/** The causes under which a request was sent. A loop among them is a poll. @type {WeakSet<Cause>} */
export const sendingCauses = new WeakSet();

/** @param {string} address */
export function absoluteUrl(address) {
  return URL.canParse(address, document.baseURI) ? new URL(address, document.baseURI).href.split("#")[0] : "";
}

/** Whether a script that the app serves is on the stack, and not only an embedded widget or a tracker. */
function isAppCalling() {
  const isOwnFrame = window === window.top || Boolean(window.frameElement);
  return isOwnFrame && String(new Error().stack).includes(`://${location.hostname}`);
}

/** @param {string} verb @param {string} address @param {Cause} parent @returns {RequestWork} */
export function beginRequest(verb, address, parent = currentCause()) {
  const [method, url] = [verb.toUpperCase(), absoluteUrl(address)];
  const site = method + url.split("?")[0];
  // A request that follows the slow answer to its own twin is a long poll.
  const isLongPoll = parent.site === site && slowCauses.has(parent) && closesLoop(parent, site);
  const cause = childCause(parent, site, isLongPoll || LONG_POLL.test(url));
  const id = ++requestCount;
  sendingCauses.add(parent);
  if (!parent.background && parent.requests.length < 100) parent.requests.push(id);
  if (/^(http|ws)/.test(url))
    emit("request", { id, method, url, background: cause.background, trigger: cause.trigger });
  const isInputWrite = cause.trigger === "input" && !/^(GET|HEAD|OPTIONS)$/.test(method);
  if (isInputWrite) noteWrite(cause);
  if (isInputWrite && !cause.background && isAppCalling()) emit("writeOfApp", { url });
  return Object.assign(beginWork("request", cause), { id, label: `${method} ${url.split("?")[0]}`, isInputWrite });
}

/** @param {Work} work */
function endRequest(work) {
  // A status line that has stood while the page waited must be known as such, even if no frame was drawn meanwhile.
  if (work.cause.trigger === "load" && !work.cause.background && changedElements.size) noteAlerts();
  endWork(work);
  if (native.now() - work.since > 1000) slowCauses.add(work.cause);
}

/** @template T @param {Promise<T>} promise @param {Work} work @param {(value: T) => void} arrived */
function followPromise(promise, work, arrived) {
  const resume = () => {
    endRequest(work);
    enterCause(work.cause);
  };
  return promise.then(
    (value) => {
      resume();
      arrived(value);
      return value;
    },
    (error) => {
      resume();
      throw error;
    },
  );
}

export function trackFetch() {
  /** @type {WeakMap<Response, RequestWork>} */
  const requestOf = new WeakMap();
  wrap(window, "fetch", (original, self, args) => {
    const [input, init] = args;
    const promise = Reflect.apply(original, self, args);
    const [method, url] = input instanceof Request ? [input.method, input.url] : ["GET", String(input)];
    const request = beginRequest(String(init?.method ?? method), url);
    return followPromise(promise, request, (/** @type {Response} */ response) => {
      noteAnswer(request);
      if (request.isInputWrite) void followWriteAnswer(response, request, init?.body);
      requestOf.set(response, request);
    });
  });
  for (const name of ["json", "text", "blob", "arrayBuffer", "formData"]) {
    wrap(Response.prototype, name, (original, response, args) => {
      const request = requestOf.get(response);
      const work = beginWork("request", request?.cause ?? currentCause());
      noteAnswerRead(request);
      return followPromise(Reflect.apply(original, response, args), work, () => request && noteAnswer(request));
    });
  }
  for (const name of ["ok", "status", "body", "headers"]) {
    watchGetter(Response.prototype, name, (response) => noteAnswerRead(requestOf.get(response)));
  }
}

export function trackXhr() {
  /** @type {WeakMap<XMLHttpRequest, [string, string]>} */
  const opened = new WeakMap();
  /** @type {WeakMap<XMLHttpRequest, RequestWork>} */
  const requestOf = new WeakMap();
  let isOwnLook = false;
  wrap(XMLHttpRequest.prototype, "open", (original, xhr, args) => {
    opened.set(xhr, [String(args[0]), String(args[1])]);
    return Reflect.apply(original, xhr, args);
  });
  wrap(XMLHttpRequest.prototype, "send", (original, xhr, args) => {
    const [method, address] = opened.get(xhr) ?? ["GET", "about:blank"];
    const [request, isSocket] = [beginRequest(method, address), address.includes("transport=polling")];
    if (isSocket && method === "POST") noteSent(absoluteUrl(address), args[0]);
    causeOf.set(xhr, request.cause);
    requestOf.set(xhr, request);
    const ended = () => {
      endRequest(request);
      noteAnswer(request);
      if (isSocket && method === "GET") noteReceived(absoluteUrl(address), xhr.response);
      if (!request.isInputWrite || isGraphqlQuery(args[0]) || !/^(|text|json)$/.test(xhr.responseType)) return;
      isOwnLook = true;
      if (xhr.responseType === "json" ? isRefusal(xhr.response) : holdsRefusal(xhr.response)) reportRefusal(request);
      isOwnLook = false;
    };
    xhr.addEventListener("loadend", ended, { once: true });
    return Reflect.apply(original, xhr, args);
  });
  for (const name of ["status", "response", "responseText"]) {
    watchGetter(XMLHttpRequest.prototype, name, (xhr) => isOwnLook || noteAnswerRead(requestOf.get(xhr)));
  }
}
