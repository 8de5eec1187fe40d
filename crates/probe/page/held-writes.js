// Holds back the writes that the driver's routing cannot: messages on a socket, and what outlives its page.

import { wrap } from "./causes.js";

let isHolding = false;
/** The address and the text of each. @type {[string, string][]} */
const heldMessages = [];

export function holdWrites() {
  if (isHolding) return;
  isHolding = true;
  // As plain requests these are routed, or else end with their page.
  wrap(window, "fetch", (original, self, [input, init]) =>
    Reflect.apply(original, self, [input, init?.keepalive ? { ...init, keepalive: false } : init]),
  );
  wrap(Navigator.prototype, "sendBeacon", () => true);
}

/** Keeps a message that an input sends, if writes are held. Gives whether they are. @param {string} url @param {unknown} data */
export function holdsMessage(url, data) {
  if (isHolding) heldMessages.push([url, typeof data === "string" ? data : "binary data"]);
  return isHolding;
}

export function takeHeldMessages() {
  return heldMessages.splice(0);
}
