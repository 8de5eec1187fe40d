// The review page. Every text comes from a flow or a page, so it is only ever set as text.
//
// No letter writes anything: a key chooses, and Enter confirms. So words that are typed outside a field do no harm.

import { clearScreen, showNextChange, showScreen } from "./screen.js";
import { exchange } from "./server.js";

/** @import {Baseline, Question, Review} from "./server.js" */
/** @typedef {(Question | Baseline) & {isOpen: boolean}} Item */
/** @typedef {{verdict: string, saw: string, readings: Record<string, string>}} Draft */

/** In the order in which this tab first saw them, so that a decision moves none. @type {Item[]} */
let items = [];
let place = 0;
let verdict = "";
let isBusy = false;
/** The button that Enter will press. @type {HTMLElement | undefined} */
let armed;
/** The letters that have just chosen a verdict, and may yet turn out to start a word. */
let letters = "";
/** Whether words are being typed at a screenshot, which has no field for them. */
let isTyping = false;

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ (byId("question"));
const note = /** @type {HTMLInputElement} */ (byId("saw"));
const readingFields = () => [...byId("readings").querySelectorAll("input")];

/** @param {string} tag @param {Record<string, string>} properties @returns {HTMLElement} */
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** @param {string} attribute @param {string} value */
function press(attribute, value) {
  for (const button of document.querySelectorAll(`[${attribute}]`)) {
    button.setAttribute("aria-pressed", String(button.getAttribute(attribute) === value));
  }
}

function blur() {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

/** Ends what the last keys have begun. @param {string} [hint] */
function resetKeys(hint = "") {
  armed?.classList.remove("armed");
  [armed, letters, isTyping] = [undefined, "", false];
  byId("hint").textContent = hint;
}

/** What is typed and not saved yet, by the id of its question. @type {Map<string, Draft>} */
const drafts = new Map();
try {
  for (const [id, draft] of JSON.parse(sessionStorage.getItem("drafts") ?? "[]")) drafts.set(id, draft);
  addEventListener("pagehide", () => sessionStorage.setItem("drafts", JSON.stringify([...drafts])));
} catch {
  // Without storage, they last until the page is loaded again.
}

/** @returns {Draft} */
function keepDraft() {
  const readings = Object.fromEntries(readingFields().map((input) => [input.dataset.reading, input.value]));
  const draft = { verdict, saw: note.value, readings };
  drafts.set(items[place].id, draft);
  return draft;
}

/** @param {string} chosen */
function choose(chosen) {
  press("data-verdict", (verdict = chosen));
  // Only a PASS rests on its readings.
  for (const input of readingFields()) input.required = chosen === "PASS";
}

/** The first field that the answer still needs. */
const emptyField = () => [...form.querySelectorAll("input")].find((input) => input.required && !input.value.trim());

/** @param {string} view */
async function showPicture(view) {
  const item = items[place];
  press("data-view", view);
  if (await showScreen(item.id, view, "regions" in item ? item.regions : [])) return;
  const why = await exchange().then(
    () => "Its flow may have run again, so reload this page.",
    (error) => error.message,
  );
  byId("problem").textContent = `The picture could not be loaded. ${why}`;
}

/** @param {Question & Item} question */
function showQuestion({ id, why, rubric, read, isOpen }) {
  const draft = drafts.get(id);
  byId("why").textContent = isOpen ? `You are asked because ${why}.` : `${why}. A new answer replaces that.`;
  byId("rubric").replaceChildren(...rubric.split("\n").map((line) => make("li", { textContent: line })));
  const field = (/** @type {Question["read"][0]} */ { id, what }) => {
    const label = make("label", { textContent: `Type ${what}, as it is shown` });
    const input = make("input", { autocomplete: "off", value: draft?.readings[id] ?? "" });
    input.dataset.reading = id;
    label.append(input);
    return label;
  };
  byId("readings").replaceChildren(...read.map(field));
  note.value = draft?.saw ?? "";
  choose(draft?.verdict ?? "");
  showPicture("screen");
}

/** @param {Baseline} changed */
function showBaseline({ difference, regions, decision }) {
  const open = difference ? "The screen differs from its baseline." : "The screen has no baseline yet.";
  const decided = {
    accepted: "Accepted. This screen is the baseline now.",
    rejected: "Rejected. The flow fails on it.",
  };
  byId("why").textContent = decision ? decided[decision] : open;
  byId("views").hidden = !difference;
  byId("change").hidden = regions.length < 2;
  const results = { accept: "accepted", reject: "rejected", undo: null };
  for (const [id, result] of Object.entries(results)) byId(id).toggleAttribute("disabled", decision === result);
  showPicture(difference ? "difference" : "candidate");
}

/** @param {Item} item */
const subjectOf = (item) => ("rubric" in item ? item.stage : item.baseline.split(/[\\/]/).pop());

/** @param {Item} item */
function stateOf(item) {
  if (item.isOpen) return "open";
  if ("decision" in item) return String(item.decision);
  return { PASS: "passed", FAIL: "failed" }[item.ruling] ?? "answered";
}

/** @param {Item} item @param {number} at */
function listEntry(item, at) {
  const button = make("button", { ariaCurrent: String(at === place) });
  const state = make("b", { textContent: stateOf(item) });
  state.dataset.state = stateOf(item);
  button.append(state, `${item.name}: ${subjectOf(item)}`);
  button.addEventListener("click", () => moveTo(at));
  const entry = make("li", {});
  entry.append(button);
  return entry;
}

function show() {
  const item = items[place];
  const open = items.filter((it) => it.isOpen).length;
  blur();
  resetKeys();
  form.hidden = !item || !("rubric" in item);
  byId("baseline").hidden = !item || "rubric" in item;
  byId("progress").textContent = open ? `${open} of ${items.length} open` : "Nothing is open";
  byId("items").replaceChildren(...items.map(listEntry));
  byId("title").textContent = item?.name ?? "There is nothing to review";
  byId("place").textContent = item ? `${item.flow}: ${subjectOf(item)}` : "";
  byId("why").textContent = "";
  byId("why").dataset.state = item ? stateOf(item) : "";
  if (!item) clearScreen();
  else if ("rubric" in item) showQuestion(item);
  else showBaseline(item);
}

/** @param {number} at */
function moveTo(at) {
  place = items.length ? (at + items.length) % items.length : 0;
  byId("problem").textContent = "";
  show();
}

/** @param {Review} review */
function take(review) {
  const [known, current] = [items.map((it) => it.id), items[place]?.id];
  const rank = (/** @type {Item} */ { id }) => (known.includes(id) ? known.indexOf(id) : known.length);
  items = [
    ...[...review.questions, ...review.baselines].map((it) => ({ ...it, isOpen: true })),
    ...[...review.decided, ...review.decided_baselines].map((it) => ({ ...it, isOpen: false })),
  ].sort((a, b) => rank(a) - rank(b));
  place = Math.max(
    0,
    items.findIndex((it) => it.id === current),
  );
  const lines = review.finished.map(({ verdict, flow, reason }) =>
    make("li", { textContent: `${verdict === "ESCALATE" ? "UNDECIDED" : verdict} ${flow}: ${reason}` }),
  );
  byId("finished").replaceChildren(...lines.reverse());
}

/**
 * Sends a decision on the item in view.
 * @param {{action: string, id: string} & Record<string, unknown>} decision
 * @param {boolean} goesOn Whether the next open item follows.
 */
async function decide(decision, goesOn) {
  if (isBusy) return;
  isBusy = true;
  try {
    take(await exchange(decision));
    drafts.delete(decision.id);
    const later = [...items.slice(place + 1), ...items.slice(0, place)].find((it) => it.isOpen);
    moveTo(goesOn && later && items[place]?.id === decision.id ? items.indexOf(later) : place);
  } catch (error) {
    // Another tab or a run may have changed things, and the next try must start from that.
    const review = await exchange().catch(() => {});
    if (review) {
      take(review);
      show();
    }
    byId("problem").textContent = `That was not saved. ${error instanceof Error ? error.message : error}`;
  } finally {
    isBusy = false;
  }
}

/** @param {string} action @param {boolean} byKey */
function decideBaseline(action, byKey) {
  const { id, decision } = /** @type {Baseline} */ (items[place]);
  // After a click the item stays, so that a second click cannot hit one that nobody has seen.
  decide({ action, id, decision }, byKey && action !== "undo");
}

async function quit() {
  try {
    await exchange({ action: "quit" });
    document.removeEventListener("keydown", onKey);
    document.body.replaceChildren(make("figure", { textContent: "The review has ended. You can close this tab." }));
  } catch (error) {
    byId("problem").textContent = error instanceof Error ? error.message : String(error);
  }
}

/** @type {Record<string, (byKey: boolean) => unknown>} */
const ACTIONS = {
  j: () => moveTo(place + 1),
  k: () => moveTo(place - 1),
  n: showNextChange,
  q: quit,
  a: (byKey) => decideBaseline("accept", byKey),
  r: (byKey) => decideBaseline("reject", byKey),
  z: (byKey) => decideBaseline("undo", byKey),
};

const buttons = [...document.querySelectorAll("button")];
for (const button of buttons) {
  const { key = "", verdict: chosen, view } = button.dataset;
  button.addEventListener("click", (event) => {
    if (view) showPicture(view);
    else if (!chosen) ACTIONS[key]?.(event.detail === 0);
    else {
      choose(chosen);
      keepDraft();
      (emptyField() ?? note).focus();
    }
    // Or a space or an Enter among typed words would press it again.
    if (event.detail > 0) button.blur();
  });
}

/** A character that is no shortcut goes into a field. @param {string} key */
function startTyping(key) {
  if (form.hidden) {
    resetKeys("A screenshot takes no note. Press Escape to use the keys again.");
    isTyping = true;
    return;
  }
  // "price is wrong" starts with the key for Pass, and "quite good" with the one for Quit.
  if (letters && /^\p{Ll}$/u.test(key)) {
    note.value += letters;
    choose("");
  }
  const field = (verdict && emptyField()) || note;
  field.value += key;
  field.focus();
  keepDraft();
  resetKeys();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Escape") {
    blur();
    return resetKeys();
  }
  if (target instanceof HTMLInputElement) return;
  // A key that is held down must not decide one item after another.
  if (event.repeat && (key === "Enter" || key.length === 1)) return event.preventDefault();
  if (key === "Enter" && (armed || letters || !(target instanceof HTMLButtonElement))) {
    event.preventDefault();
    const confirmed = armed;
    resetKeys();
    if (confirmed) confirmed.click();
    else if (!form.hidden) form.requestSubmit();
    return;
  }
  if (key === "Tab" && (armed || letters)) return resetKeys();
  if ([...key].length !== 1 || (key === " " && !armed && !letters && !isTyping)) return;
  event.preventDefault();
  const button = buttons.find((it) => it.dataset.key === key.toLowerCase() && !it.closest("[hidden]"));
  if (!button || isTyping) return startTyping(key);
  const word = letters + key;
  blur();
  resetKeys();
  if (button.dataset.verdict) {
    choose(button.dataset.verdict);
    keepDraft();
    byId("hint").textContent = "Press Enter to go on.";
    letters = word;
  } else if (button.hasAttribute("data-confirm") && !button.disabled) {
    [armed, letters] = [button, word];
    button.classList.add("armed");
    byId("hint").textContent = `Press Enter to ${button.lastChild?.textContent?.trim().toLowerCase()}.`;
  } else button.click();
}

document.addEventListener("keydown", onKey);
document.addEventListener(
  "click",
  (event) => {
    resetKeys();
    // The first click of two may have brought another item, and another button, under the pointer.
    const button = event.target instanceof Element && event.target.closest("aside button:not(#change)");
    if (event.detail < 2 || !button) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);
form.addEventListener("input", keepDraft);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const missing = emptyField();
  if (!verdict) {
    blur();
    return resetKeys("Choose Pass, Fail or Unsure, and then press Enter.");
  }
  if (missing) {
    missing.focus();
    return resetKeys("Fill in the field, and then press Enter.");
  }
  const { id, revision } = /** @type {Question} */ (items[place]);
  decide({ action: "answer", id, revision, answer: { ...keepDraft(), confidence: "high" } }, true);
});

try {
  take(await exchange());
  show();
} catch (error) {
  byId("problem").textContent = error instanceof Error ? error.message : String(error);
}
