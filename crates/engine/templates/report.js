// Filters, steps, sliders and keys. Without this script, the page still shows each flow at its telling step.

/** @param {string} selector @param {ParentNode} root */
const all = (selector, root = document) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

const flows = all(".flow");
const search = document.querySelector("input#search");
let wanted = "";

/** Presses one button of its group. @param {HTMLElement} button */
function press(button) {
  for (const other of all("button", button.parentElement ?? button))
    if (other.ariaPressed) other.ariaPressed = String(other === button);
}

/** Whether `text` has `word`. A number must be whole, so that 500 is not found in 1500. @param {string} text @param {string} word */
const has = (text, word) =>
  /^\d+$/.test(word) ? new RegExp(`(?<!\\d)${word}(?!\\d|ms)`).test(text) : text.includes(word);

function filter() {
  const words = search instanceof HTMLInputElement ? search.value.toLowerCase().split(/\s+/).filter(Boolean) : [];
  for (const flow of flows) {
    const text = words.length ? (flow.dataset.searched ?? "").toLowerCase() : "";
    flow.hidden = (wanted !== "" && !flow.classList.contains(wanted)) || !words.every((word) => has(text, word));
  }
  const count = flows.filter((flow) => !flow.hidden).length;
  for (const line of all("#matches"))
    line.textContent = count < flows.length ? `${count} of ${flows.length} flows` : "";
}

/** Brings the selected step and the current outline into view, without moving the page. @param {Element} root */
function reveal(root) {
  const middle = (/** @type {Element} */ element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { x: x + width / 2, y: y + height / 2 };
  };
  for (const tab of all('[aria-selected="true"]', root)) {
    const strip = tab.closest(".strip");
    if (strip) strip.scrollLeft += middle(tab).x - middle(strip).x;
  }
  for (const outline of all("rect.current:not([hidden] *)", root)) {
    const viewport = outline.closest(".viewport");
    if (!viewport) continue;
    // Of an outline that is taller than the view, the top shows.
    const surplus = Math.max(0, outline.getBoundingClientRect().height - viewport.clientHeight / 2);
    viewport.scrollTop += middle(outline).y - surplus / 2 - middle(viewport).y;
  }
}

/** @param {HTMLElement} tab */
function selectStep(tab) {
  const run = tab.closest(".run") ?? tab;
  for (const other of all('[role="tab"]', run)) {
    other.ariaSelected = String(other === tab);
    other.tabIndex = other === tab ? 0 : -1;
  }
  for (const panel of all('[role="tabpanel"]', run)) panel.hidden = panel.id !== tab.getAttribute("aria-controls");
  all("figure", run).forEach((figure, at) => (figure.hidden = String(at) !== tab.dataset.screen));
  tab.focus({ preventScroll: true });
  reveal(run);
}

/** @param {HTMLElement} button */
function showNextChange(button) {
  const comparison = button.closest(".comparison") ?? button;
  const regions = all("rect", comparison);
  const next = (Number(button.dataset.change) + 1) % regions.length;
  regions.forEach((region, at) => region.classList.toggle("current", at === next));
  button.dataset.change = String(next);
  for (const count of all("b", button)) count.textContent = `${next + 1} of ${regions.length}`;
  reveal(comparison);
}

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  for (const button of all("#theme")) button.ariaPressed = String(isDark);
}

function openLinkedFlow() {
  const flow = document.getElementById(location.hash.slice(1));
  if (!(flow instanceof HTMLDetailsElement)) return;
  [flow.open, flow.hidden] = [true, false];
  flow.scrollIntoView();
  reveal(flow);
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (!button) return;
  if (button.id === "theme") return setTheme(button.ariaPressed !== "true");
  if (button.dataset.change) return showNextChange(button);
  if (button.role === "tab") return selectStep(button);
  press(button);
  if (button.dataset.mode) return button.closest(".comparison")?.setAttribute("data-mode", button.dataset.mode);
  wanted = button.dataset.filter ?? "";
  filter();
});

document.addEventListener("input", ({ target }) => {
  if (target === search) filter();
  else if (target instanceof HTMLInputElement) target.parentElement?.style.setProperty("--split", `${target.value}%`);
});

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (!(target instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target instanceof HTMLInputElement && (target !== search || key !== "Enter")) return;
  const flow = target.closest(".flow");
  const run = target.closest(".run") ?? target.closest("details[open]")?.querySelector(".run");
  const tabs = run ? all('[role="tab"]', run) : [];
  const at = tabs.findIndex((tab) => tab.ariaSelected === "true");
  /** @type {Record<string, number>} */
  const places = {
    ArrowLeft: at - 1,
    ArrowRight: at + 1,
    ...(target.role === "tab" && { Home: 0, End: tabs.length - 1 }),
  };
  const tab = tabs[places[key]];
  if (tab) selectStep(tab);
  else if (key === "/" && search instanceof HTMLElement) search.focus();
  else if (key === "j" || key === "k" || target === search) {
    const shown = flows.filter((one) => !one.hidden);
    const next = shown[shown.findIndex((one) => one === flow) + (key === "k" ? -1 : 1)];
    next?.querySelector("summary")?.focus();
    next?.scrollIntoView({ block: "nearest" });
  } else return;
  event.preventDefault();
});

/** Tells this report from one that a later run has put in its place. */
const edition = all(".facts")
  .map((facts) => facts.textContent)
  .join();
const storageKey = `uiproof:${location.pathname}`;
const scrollers = all(".viewport, .strip");

function currentView() {
  return {
    edition,
    wanted,
    words: search instanceof HTMLInputElement ? search.value : "",
    isDark: document.documentElement.style.colorScheme === "dark",
    open: all("details").map((details) => details.hasAttribute("open")),
    chosen: all('[role="tab"], button[data-mode]').map((it) => (it.ariaSelected ?? it.ariaPressed) === "true"),
    scrolled: scrollers.map((it) => [it.scrollLeft, it.scrollTop]),
    top: scrollY,
  };
}

/** Puts the page back as it was left, after Back or a reload. Gives whether it has. */
function restoreView() {
  const [entry] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  /** @type {ReturnType<typeof currentView> | null} */
  let view;
  try {
    view = entry?.type === "navigate" ? null : JSON.parse(sessionStorage.getItem(storageKey) ?? "null");
  } catch {
    // A sandboxed page has no storage.
    return false;
  }
  if (!view) return false;
  const { open, chosen, scrolled } = view;
  setTheme(view.isDark);
  // A filter must not hide what a later run has found.
  if (view.edition !== edition) return false;
  if (search instanceof HTMLInputElement) search.value = view.words;
  all("[data-filter]")
    .find((button) => button.dataset.filter === view.wanted)
    ?.click();
  all("details").forEach((details, at) => details.toggleAttribute("open", open[at]));
  all('[role="tab"], button[data-mode]').forEach((button, at) => {
    if (chosen[at] && (button.ariaSelected ?? button.ariaPressed) !== "true") button.click();
  });
  scrollers.forEach((it, at) => it.scrollTo(scrolled[at][0], scrolled[at][1]));
  scrollTo(0, view.top);
  return true;
}

addEventListener("pagehide", () => {
  try {
    sessionStorage.setItem(storageKey, JSON.stringify(currentView()));
  } catch {
    // Without storage, the page starts afresh.
  }
});

// On the reader's click and not on `toggle`, which would undo the restored places.
document.addEventListener("click", ({ target }) => {
  const details = target instanceof Element ? target.closest("summary")?.parentElement : null;
  if (details) requestAnimationFrame(() => reveal(details));
});
addEventListener("hashchange", openLinkedFlow);
const darkness = matchMedia("(prefers-color-scheme: dark)");
darkness.addEventListener("change", () => setTheme(darkness.matches));
setTheme(darkness.matches);
if (!restoreView()) {
  openLinkedFlow();
  reveal(document.body);
}

export {};
