// Watches the answers to the writes that inputs send: for a refusal in their body, and for the texts that they take away.

import { actionCause, beginWork, endWork } from "./causes.js";
import { changedElements, flashes, MAX_FLASH_CHARS } from "./mutations.js";
import { emit, native } from "./native.js";
import { lastToastTimer } from "./timers.js";
/** @import { Cause } from "./causes.js" */
/** @import { RequestWork } from "./requests.js" */

const MAX_ANSWER_CHARS = 1 << 20;
/** A text that goes this soon after an answer was taken away by it. */
const REACTION_MS = 500;

/** The latest input that has sent a write, with the latest answer that it got. @type {{began: number, answer: {label: string, at: number} | null} | null} */
export let writingInput = null;
/** @type {WeakSet<RequestWork>} */
const readAnswers = new WeakSet();
/** The content that elements had when the first answer came, and that was yet to be looked at. @type {WeakMap<Element, string | null>} */
const textsAhead = new WeakMap();

/** @param {Cause} cause */
export function noteWrite(cause) {
  if (writingInput?.began !== cause.began) writingInput = { began: cause.began, answer: null };
}

/** The answer to a read counts too, since a page may learn of a refusal by asking again. @param {RequestWork} request */
export function noteAnswer({ cause, label }) {
  if (writingInput?.began !== cause.began || cause.background) return;
  // A server on this machine answers before the next frame is drawn.
  if (!writingInput.answer) for (const element of changedElements.keys()) textsAhead.set(element, element.textContent);
  writingInput.answer = { label, at: native.now() };
}

/** A page that never looks at an answer cannot be telling of a refusal. @param {RequestWork | undefined} request */
export function noteAnswerRead(request) {
  if (!request?.isInputWrite || readAnswers.has(request)) return;
  readAnswers.add(request);
  emit("answerRead", { id: request.id });
}

/** @param {RequestWork} request */
export function reportRefusal({ id }) {
  emit("refused", { id });
}

/** It goes by POST, but writes nothing. @param {unknown} body */
export function isGraphqlQuery(body) {
  return typeof body === "string" && /"query":\s*"/.test(body) && !/\bmutation\b/.test(body);
}

/** Whether a value says no, as GraphQL, JSON-RPC and hand-written APIs do. @param {any} value @param {number} depth @returns {boolean} */
export function isRefusal(value, depth = 0) {
  if (typeof value !== "object" || value === null || depth > 2) return false;
  if (Array.isArray(value)) return depth === 0 && value.slice(0, 10).some((item) => isRefusal(item, 1));
  // React writes an absent value as "$undefined".
  const isGiven = (/** @type {any} */ part) =>
    typeof part === "string" ? !/^(\$|$)/.test(part) : part === true || Object.keys(part ?? {}).length > 0;
  if ([value.errors, value.userErrors].some(isGiven) || value.success === false || value.ok === false) return true;
  // A record that was stored may have an `error` or a `status` of its own.
  const isRecord = "id" in value && !("jsonrpc" in value || "type" in value);
  const isFailure = (/** @type {unknown} */ word) => typeof word === "string" && /^(error|fail|failure)$/.test(word);
  if (!isRecord && (isGiven(value.error) || [value.status, value.type].some(isFailure))) return true;
  const payloads = depth === 0 && typeof value.data === "object" ? Object.values(value.data ?? {}) : [];
  return payloads.some((payload) => [payload?.userErrors, payload?.errors].some(isGiven));
}

/** The same for a JSON text, or for lines of JSON behind prefixes such as `data:`, `1:` and `42`. @param {unknown} text */
export function holdsRefusal(text) {
  if (typeof text !== "string" || !/error|fail|false/i.test(text) || text.length > MAX_ANSWER_CHARS) return false;
  // React's mark for an action that threw.
  if (/^[\da-f]+:E\{"digest":"(?!NEXT_)/m.test(text)) return true;
  return [text, ...text.split("\n", 200)].some((line) => {
    try {
      return isRefusal(native.parse(line.replace(/^(data: ?|[\da-f]+:|\d+)(?=[[{])/, "")));
    } catch {
      return false;
    }
  });
}

/** Reads a copy of the answer to its end, where a streamed action has its outcome. @param {Response} response @param {RequestWork} request @param {unknown} sent */
export async function followWriteAnswer(response, request, sent) {
  const type = response.headers.get("content-type") ?? "";
  const body = response.ok && /json|text\/(plain|x-|event-stream)/.test(type) ? response.clone().body : null;
  if (!body) return;
  // An event stream may be the reply of a chat, which the next action is meant to interrupt.
  const work = beginWork(type.includes("event-stream") ? "stream" : "request", request.cause);
  const [reader, decoder] = [body.getReader(), new TextDecoder()];
  let text = "";
  try {
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      noteAnswer(request);
      text += decoder.decode(chunk.value, { stream: true });
      if (text.length > MAX_ANSWER_CHARS) return void reader.cancel().catch(() => {});
    }
    noteAnswer(request);
    if (!isGraphqlQuery(sent) && holdsRefusal(text)) reportRefusal(request);
  } catch {
    // The browser reports an answer that breaks off.
  } finally {
    endWork(work);
  }
}

/** Whether `element` got its text before the latest input had any answer to a write. @param {Element} element */
export function isAheadOfAnswer(element) {
  if (writingInput?.began !== actionCause.began || !writingInput.answer) return true;
  return textsAhead.get(element) === element.textContent;
}

/** Reports the texts that showed ahead of the answer to a write, and that the answer has now taken away. */
export function noteWithdrawals() {
  const input = writingInput;
  if (input?.began !== actionCause.began) return;
  for (const flash of flashes.filter((one) => one.cause === actionCause && one.source !== null).slice(-20)) {
    const source = flash.source ?? "";
    // An element that has left may only have been rendered anew.
    const holder = flash.element.isConnected ? flash.element : document.body;
    const left = holder?.checkVisibility({ visibilityProperty: true }) ? (holder.textContent ?? "") : "";
    if (left.includes(source)) continue;
    flash.source = null;
    const goneAt = native.now();
    // The page may hear of an answer just before we do. No verdict may come in between.
    const report = beginWork("timer", actionCause);
    native.setTimeout(() => {
      endWork(report);
      const { answer } = input;
      if (!answer || answer.at < goneAt - REACTION_MS || (answer.at < lastToastTimer && lastToastTimer <= goneAt))
        return;
      const rest = holder === flash.element ? left.slice(0, 2 * MAX_FLASH_CHARS) : "";
      emit("withdrawn", { lines: flash.lines, left: rest, request: answer.label });
    }, 5);
  }
}
