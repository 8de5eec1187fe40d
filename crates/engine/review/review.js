// The review page. Every text comes from a flow or a page, so it is only ever set as text.

/** @typedef {{id: string, flow: string, why: string, stage: string, rubric: string, read: {id: string, what: string}[]}} Question */
/** @typedef {{id: string, flow: string, baseline: string, difference: string | null}} Baseline */
/** @typedef {{questions: Question[], baselines: Baseline[], finished: {flow: string, verdict: string, reason: string}[]}} Review */

/** @type {(Question | Baseline)[]} */
let items = [];
let place = 0;
let verdict = "";
let isBusy = false;

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const form = /** @type {HTMLFormElement} */ (byId("question"));

/** @param {string} tag @param {Record<string, string>} properties @returns {HTMLElement} */
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** @param {string} attribute @param {string} value */
function press(attribute, value) {
  for (const button of document.querySelectorAll(`[${attribute}]`)) {
    button.setAttribute("aria-pressed", String(button.getAttribute(attribute) === value));
  }
}

/** @param {string} view */
function showPicture(view) {
  press("data-view", view);
  byId("screen").replaceChildren(make("img", { src: `${items[place].id}/${view}`, alt: `The ${view}` }));
}

/** @param {Question} question */
function showQuestion({ flow, stage, why, rubric, read }) {
  byId("title").textContent = `${flow}: ${stage}`;
  byId("why").textContent = `You are asked because ${why}.`;
  byId("rubric").replaceChildren(...rubric.split("\n").map((line) => make("li", { textContent: line })));
  const field = (/** @type {Question["read"][0]} */ { id, what }) => {
    const label = make("label", { textContent: `Type ${what}, as it is shown` });
    const input = make("input", { autocomplete: "off" });
    input.dataset.reading = id;
    label.append(input);
    return label;
  };
  byId("readings").replaceChildren(...read.map(field));
  showPicture("screen");
}

/** @param {Baseline} changed */
function showBaseline({ flow, baseline, difference }) {
  byId("title").textContent = `${flow}: ${baseline.split(/[\\/]/).pop()}`;
  byId("why").textContent = difference ? "The screen differs from its baseline." : "The screen has no baseline yet.";
  byId("views").hidden = !difference;
  showPicture(difference ? "difference" : "candidate");
}

function show() {
  const item = items[place];
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  form.reset();
  press("data-verdict", (verdict = ""));
  form.hidden = !item || !("rubric" in item);
  byId("baseline").hidden = !item || "rubric" in item;
  byId("progress").textContent = item ? `${place + 1} of ${items.length} open` : "";
  if (item) return "rubric" in item ? showQuestion(item) : showBaseline(item);
  byId("title").textContent = "Nothing is open";
  byId("why").textContent = "Press Q to quit.";
  byId("screen").replaceChildren();
}

/** Sends a decision, or just asks what is open. Gives whether that went well. @param {unknown} [decision] */
async function exchange(decision) {
  if (isBusy) return false;
  isBusy = true;
  try {
    const response = await fetch("state", decision ? { method: "POST", body: JSON.stringify(decision) } : {});
    if (!response.ok) throw new Error((await response.json()).error);
    const review = /** @type {Review} */ (await response.json());
    const lines = review.finished.map((it) => make("li", { textContent: `${it.verdict} ${it.flow}: ${it.reason}` }));
    byId("finished").replaceChildren(...lines.reverse());
    byId("problem").textContent = "";
    items = [...review.questions, ...review.baselines];
    place = Math.max(0, Math.min(place, items.length - 1));
    show();
    return true;
  } catch (error) {
    byId("problem").textContent = `That was not saved: ${error instanceof Error ? error.message : error}`;
    return false;
  } finally {
    isBusy = false;
  }
}

/** @param {number} by */
function move(by) {
  place = items.length ? (place + by + items.length) % items.length : 0;
  show();
}

/** @param {string} chosen */
function choose(chosen) {
  press("data-verdict", (verdict = chosen));
  // Only a PASS rests on its readings.
  for (const input of byId("readings").querySelectorAll("input")) input.required = chosen === "PASS";
  /** @type {HTMLElement} */ (form.querySelector("input:required")).focus();
}

async function quit() {
  if (!(await exchange("quit"))) return;
  document.body.replaceChildren(make("figure", { textContent: "The review has ended. You can close this tab." }));
}

/** @type {Record<string, () => unknown>} */
const ACTIONS = {
  j: () => move(1),
  k: () => move(-1),
  q: quit,
  a: () => exchange({ accept: items[place].id }),
  r: () => exchange({ reject: items[place].id }),
};

for (const button of document.querySelectorAll("button")) {
  const { key = "", verdict: chosen, view } = button.dataset;
  button.addEventListener("click", () => (chosen ? choose(chosen) : view ? showPicture(view) : ACTIONS[key]?.()));
}

document.addEventListener("keydown", (event) => {
  if (event.target instanceof HTMLInputElement) return void (event.key === "Escape" && event.target.blur());
  // A key that is held down must not accept one picture after another.
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const buttons = [...document.querySelectorAll("button")];
  const button = buttons.find((it) => it.dataset.key === event.key.toLowerCase() && !it.closest("[hidden]"));
  if (!button) return;
  event.preventDefault();
  button.click();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!verdict) return void (byId("problem").textContent = "Choose Pass, Fail or Unsure first.");
  const fields = [...byId("readings").querySelectorAll("input")];
  const readings = Object.fromEntries(fields.map((input) => [input.dataset.reading, input.value]));
  const saw = /** @type {HTMLInputElement} */ (byId("saw")).value;
  exchange({ answer: { id: items[place].id, answer: { verdict, confidence: "high", saw, readings } } });
});

await exchange();
