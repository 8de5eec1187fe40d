// Carries causes through sockets and event streams, and tells of shared workers.

import { actionCause, beginWork, causeOf, currentCause, endWork, isOfInput, pendingWork, wrap } from "./causes.js";
import { holdsMessage } from "./held-writes.js";
import { emit, native } from "./native.js";
import { absoluteUrl, beginRequest } from "./requests.js";
import { holdsRefusal, noteAnswer, reportRefusal } from "./write-responses.js";
/** @import { Work } from "./causes.js" */
/** @import { RequestWork } from "./requests.js" */

/** Stands for the method of a message that is sent over a socket. */
const SOCKET_SEND = "SEND";
/** A refusal that comes later than this after a message is not taken to be its answer. */
const SOCKET_ANSWER_MS = 5000;
/** The protocol or the address of a dev server's socket for hot updates. */
const DEV_SOCKET = /^vite-|\/_next\/(\w+-)?hmr/;
/** Messages that only keep a connection going, in Socket.IO and elsewhere. */
const HEARTBEAT = /^([236](probe)?|4?0[{/].*|p[io]ng|\{"type":"p[io]ng".*)$/i;

/** For each socket, the message that is waited for and the latest that an input sent. @type {Map<string, {awaited?: Work, write?: RequestWork}>} */
const channels = new Map();

/**
 * Has `made` look at each new instance of a class of the platform.
 * @param {"WebSocket" | "EventSource" | "SharedWorker"} name @param {(instance: any, address: string) => void} made
 */
function watchConstructor(name, made) {
  if (!window[name]) return;
  /** @type {any} */ (window)[name] = new Proxy(window[name], {
    construct(original, args, subclass) {
      const instance = Reflect.construct(original, args, subclass);
      made(instance, String(args[0]));
      return instance;
    },
  });
}

/** Follows a socket or an event stream until it is open or refused. @param {WebSocket | EventSource} stream @param {WeakSet<object>} closedByPage */
function followOpening(stream, closedByPage) {
  const request = beginRequest("GET", stream.url);
  // One that the page's load opens would hold up every flow while its server is slow to answer.
  if (!isOfInput(request.cause)) endWork(request);
  causeOf.set(stream, request.cause);
  let hasEnded = false;
  const ended = (/** @type {Event} */ event) => {
    if (hasEnded) return;
    hasEnded = true;
    endWork(request);
    // The browser reports the fate of an event stream itself.
    const isRefused = event.type === "error" && !closedByPage.has(stream);
    if (stream instanceof WebSocket) emit("socketOpened", { id: request.id, refused: isRefused });
  };
  for (const type of ["open", "error"]) stream.addEventListener(type, ended, { once: true });
  return request;
}

/** A socket's key in `channels`. Socket.IO begins with long polls to the same path. @param {string} url */
function channelOf(url) {
  const key = url.replace(/^\w+:|\?.*/g, "");
  if (!channels.has(key)) channels.set(key, {});
  return channels.get(key) ?? {};
}

/** @param {string} url @param {unknown} data */
export function noteSent(url, data) {
  // While it upgrades, Socket.IO holds an input's events back for a moment.
  const wasHeldBack = /^42\d*[[/]/.test(typeof data === "string" ? data : "") && native.now() - actionCause.began < 500;
  const [channel, cause] = [channelOf(url), wasHeldBack ? actionCause : currentCause()];
  // A heartbeat must not end the wait for an input's answer.
  if (cause.background) return;
  // A message is one write, however many frames it takes.
  if (isOfInput(cause) && channel.write?.cause.began !== cause.began) {
    channel.write = beginRequest(SOCKET_SEND, url.replace(/^http/, "ws").split("?")[0], cause);
    endWork(channel.write);
  }
  endWork(channel.awaited);
  channel.awaited = beginWork(isOfInput(cause) ? "message" : "socket", cause);
}

/** Gives the cause of the input that the message answers, if it does. @param {string} url @param {unknown} data */
export function noteReceived(url, data) {
  if (typeof data === "string" && HEARTBEAT.test(data)) return null;
  const { awaited, write } = channelOf(url);
  const cause = awaited?.kind === "message" && pendingWork.has(awaited) ? awaited.cause : null;
  endWork(awaited);
  if (write && native.now() - write.since < SOCKET_ANSWER_MS) {
    noteAnswer(write);
    if (holdsRefusal(data)) reportRefusal(write);
  }
  return cause;
}

export function trackStreams() {
  /** @type {WeakMap<object, Work>} */
  const opening = new WeakMap();
  /** @type {WeakSet<object>} */
  const closedByPage = new WeakSet();
  wrap(WebSocket.prototype, "send", (original, socket, args) => {
    if (!DEV_SOCKET.test(`${socket.protocol} ${socket.url}`)) {
      // Socket.IO sends an event that had to wait for its connection under another cause.
      const isWrite = (isOfInput(currentCause()) && !HEARTBEAT.test(args[0])) || /^4[25]\d*[[/]/.test(args[0]);
      if (isWrite && holdsMessage(socket.url, args[0])) return;
      noteSent(socket.url, args[0]);
    }
    return Reflect.apply(original, socket, args);
  });
  for (const { prototype } of [WebSocket, EventSource]) {
    wrap(prototype, "close", (original, stream, args) => {
      closedByPage.add(stream);
      endWork(opening.get(stream));
      return Reflect.apply(original, stream, args);
    });
  }
  watchConstructor("WebSocket", (/** @type {WebSocket} */ socket) => {
    const answered = (/** @type {Event} */ event) => {
      const cause = noteReceived(socket.url, event instanceof MessageEvent ? event.data : null);
      if (cause) causeOf.set(event, cause);
    };
    for (const type of ["message", "close"]) socket.addEventListener(type, answered);
    opening.set(socket, followOpening(socket, closedByPage));
    const channel = channelOf(socket.url);
    if (channel.awaited?.kind !== "message") channel.awaited = beginWork("socket", currentCause());
  });
  watchConstructor("EventSource", (stream) => opening.set(stream, followOpening(stream, closedByPage)));
  // The browser tells the page's session that such a script was asked for, but only the worker that it has come.
  watchConstructor("SharedWorker", (_, address) => emit("sharedWorker", { url: absoluteUrl(address) }));
}
