// Carries causes through sockets and event streams, and tells of shared workers.

/** Stands for the method of a message that is sent over a socket. */
const SOCKET_SEND = "SEND";
/** A refusal that comes later than this after a message is not taken to be its answer. */
const SOCKET_ANSWER_MS = 5000;
/** The protocol or the address of a dev server's socket for hot updates. */
const DEV_SOCKET = /^vite-|\/_next\/(\w+-)?hmr/;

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

function trackStreams() {
  /** @type {WeakMap<WebSocket, Work>} */
  const unanswered = new WeakMap();
  /** The latest message that an input has sent. @type {WeakMap<WebSocket, RequestWork>} */
  const lastWrite = new WeakMap();
  /** @type {WeakMap<object, Work>} */
  const opening = new WeakMap();
  /** @type {WeakSet<object>} */
  const closedByPage = new WeakSet();
  /** @param {WebSocket} socket @param {Work["kind"]} kind */
  const awaitMessage = (socket, kind) => {
    endWork(unanswered.get(socket));
    unanswered.set(socket, beginWork(kind, currentCause()));
  };
  wrap(WebSocket.prototype, "send", (original, socket, args) => {
    if (DEV_SOCKET.test(`${socket.protocol} ${socket.url}`)) return Reflect.apply(original, socket, args);
    const cause = currentCause();
    // A message is one write, however many frames it takes.
    if (isOfInput(cause) && lastWrite.get(socket)?.cause.began !== cause.began) {
      const request = beginRequest(SOCKET_SEND, socket.url);
      endWork(request);
      lastWrite.set(socket, request);
    }
    // A heartbeat must not end the wait for an input's answer.
    if (!cause.background) awaitMessage(socket, isOfInput(cause) ? "message" : "socket");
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
      const [work, write] = [unanswered.get(socket), lastWrite.get(socket)];
      if (work?.kind === "message" && pendingWork.has(work)) causeOf.set(event, work.cause);
      endWork(work);
      if (!write || native.now() - write.since > SOCKET_ANSWER_MS) return;
      noteAnswer(write);
      if (event instanceof MessageEvent && holdsRefusal(event.data)) reportRefusal(write);
    };
    for (const type of ["message", "close"]) socket.addEventListener(type, answered);
    opening.set(socket, followOpening(socket, closedByPage));
    awaitMessage(socket, "socket");
  });
  watchConstructor("EventSource", (stream) => opening.set(stream, followOpening(stream, closedByPage)));
  // The browser tells the page's session that such a script was asked for, but only the worker that it has come.
  watchConstructor("SharedWorker", (_, address) => emit("sharedWorker", { url: absoluteUrl(address) }));
}
