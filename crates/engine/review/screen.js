// The picture that a decision is about, with its changes outlined.

/** @import {Region} from "./server.js" */

const figure = /** @type {HTMLElement} */ (document.getElementById("screen"));
let change = 0;

function revealChange() {
  const outline = figure.querySelectorAll("i")[change];
  if (!outline) return scrollTo(0, 0);
  const { top, height } = outline.getBoundingClientRect();
  scrollBy(0, top + Math.min(height, innerHeight / 2) / 2 - innerHeight / 2);
}

export function showNextChange() {
  change = (change + 1) % Math.max(1, figure.querySelectorAll("i").length);
  revealChange();
}

export function clearScreen() {
  figure.replaceChildren();
  figure.dataset.shown = "";
  change = 0;
}

/**
 * Shows a view of the item `id`. Another view of the same item keeps the place. Gives whether the picture has loaded.
 * @param {string} id @param {string} view @param {Region[]} regions
 */
export async function showScreen(id, view, regions) {
  const [src, isNew] = [`${id}/${view}`, figure.dataset.shown !== id];
  if (isNew) clearScreen();
  figure.dataset.wanted = src;
  const image = Object.assign(new Image(), { src, alt: `The ${view}` });
  const hasLoaded = await image.decode().then(
    () => true,
    () => false,
  );
  if (figure.dataset.wanted !== src) return true;
  if (!hasLoaded) {
    clearScreen();
    return false;
  }
  const { naturalWidth: wide, naturalHeight: high } = image;
  const outlines = regions
    .filter(({ x, y }) => x < wide && y < high)
    .map(({ x, y, width, height }) => {
      const outline = document.createElement("i");
      const shares = {
        left: x / wide,
        top: y / high,
        width: Math.min(width, wide - x) / wide,
        height: Math.min(height, high - y) / high,
      };
      for (const [side, share] of Object.entries(shares)) outline.style.setProperty(side, `${share * 100}%`);
      return outline;
    });
  figure.replaceChildren(image, ...outlines);
  figure.dataset.shown = id;
  if (isNew) revealChange();
  return true;
}
