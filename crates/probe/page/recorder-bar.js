// The recorder's two buttons. They take no events of their own, since a page's modal dialog would keep those from them.

/** @typedef {"check" | "finish"} BarButton */

const CHECK = "Check a text";

/** @type {HTMLElement | null} */
let bar = null;
/** @type {Map<BarButton, HTMLElement>} */
const buttons = new Map();

/** Shows the bar over all else, out of the page's sight. */
export function showBar() {
  if (!bar) {
    bar = document.createElement("uiproof-recorder");
    bar.popover = "manual";
    bar.style.cssText = `all: initial; position: fixed; inset: auto auto 8px 50%; translate: -50%; display: flex;
      gap: 6px; padding: 6px; border-radius: 8px; background: #1f2937; pointer-events: none`;
    const root = bar.attachShadow({ mode: "closed" });
    for (const [name, label] of /** @type {[BarButton, string][]} */ ([
      ["check", CHECK],
      ["finish", "Finish"],
    ])) {
      const button = root.appendChild(document.createElement("span"));
      button.textContent = label;
      button.style.cssText = `padding: 6px 12px; border-radius: 5px; font: 14px system-ui, sans-serif; color: #fff;
        background: ${name === "check" ? "#2563eb" : "#b91c1c"}; white-space: nowrap`;
      buttons.set(name, button);
    }
  }
  if (!bar.isConnected) document.documentElement.append(bar);
  bar.togglePopover(false);
  bar.togglePopover(true);
}

/** Says on the first button what is going on, or with no text what it is for. @param {string} [text] */
export function tell(text = CHECK) {
  const button = buttons.get("check");
  if (button) button.textContent = text;
}

/** @param {number} x @param {number} y @returns {BarButton | undefined} */
export function buttonAt(x, y) {
  for (const [name, button] of buttons) {
    const { left, right, top, bottom } = button.getBoundingClientRect();
    if (x >= left && x < right && y >= top && y < bottom) return name;
  }
  return undefined;
}
