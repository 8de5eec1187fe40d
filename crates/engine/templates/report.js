// Filters, steps, sliders and keys. Without this script, the page still shows each flow at its telling step.

/** @param {string} selector @param {ParentNode} root */
const all = (selector, root = document) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

const flows = all(".flow");
const search = document.querySelector("input#search");
let wanted = "";

/** Presses one button of its group. @param {HTMLElement} button */
function press(button) {
  for (const other of all("button", button.parentElement ?? button)) other.ariaPressed = String(other === button);
}

function filter() {
  const words = search instanceof HTMLInputElement ? search.value.toLowerCase().split(/\s+/).filter(Boolean) : [];
  for (const flow of flows) {
    const text = words.length ? (flow.textContent ?? "").toLowerCase() : "";
    flow.hidden = (wanted !== "" && !flow.classList.contains(wanted)) || !words.every((word) => text.includes(word));
  }
  const count = flows.filter((flow) => !flow.hidden).length;
  for (const line of all("#matches"))
    line.textContent = count < flows.length ? `${count} of ${flows.length} flows` : "";
}

/** Brings the selected step and the first outline into view, without moving the page. @param {Element} root */
function reveal(root) {
  const middle = (/** @type {Element} */ element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return { x: x + width / 2, y: y + height / 2 };
  };
  for (const tab of all('[aria-selected="true"]', root)) {
    const strip = tab.closest(".strip");
    if (strip) strip.scrollLeft += middle(tab).x - middle(strip).x;
  }
  for (const outline of all("figure:not([hidden]) rect:first-child", root)) {
    const viewport = outline.closest(".viewport");
    if (viewport) viewport.scrollTop += middle(outline).y - middle(viewport).y;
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
}

document.addEventListener("click", ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (!button) return;
  if (button.id === "theme") return setTheme(button.ariaPressed !== "true");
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

document.addEventListener("toggle", ({ target }) => target instanceof Element && reveal(target), true);
addEventListener("hashchange", openLinkedFlow);
const darkness = matchMedia("(prefers-color-scheme: dark)");
darkness.addEventListener("change", () => setTheme(darkness.matches));
setTheme(darkness.matches);
openLinkedFlow();
all(".flow[open]").forEach(reveal);

export {};
