// For a screenshot of a full page, Chromium shrinks the window to one pixel for a moment. A responsive app would render
// its phone layout and then its usual one anew, which takes long and loses what was open or typed. So it is not told.

import { watchGetter, wrap } from "./causes.js";

export function hideScreenshotResize() {
  if (window !== window.top) return;
  const readWidth = Object.getOwnPropertyDescriptor(window, "innerWidth")?.get?.bind(window);
  const readMatches = Object.getOwnPropertyDescriptor(MediaQueryList.prototype, "matches")?.get;
  const isShrunk = () => readWidth?.() === 1;
  /** How often the page has seen the shrunken window for itself. It must then hear of the way back. */
  let sightings = 0;
  const noteSighting = () => void (sightings += Number(isShrunk()));
  watchGetter(window, "innerWidth", noteSighting);
  watchGetter(MediaQueryList.prototype, "matches", noteSighting);

  const hideIfShrunk = (/** @type {Event} */ event) => isShrunk() && event.stopImmediatePropagation();
  window.addEventListener("resize", hideIfShrunk, true);
  wrap(window, "matchMedia", (original, self, args) => {
    const list = Reflect.apply(original, self, args);
    let told = { matches: readMatches?.call(list), sightings };
    list.addEventListener("change", (/** @type {MediaQueryListEvent} */ event) => {
      const isKnown = event.matches === told.matches && sightings === told.sightings;
      if (event.isTrusted && (isShrunk() || isKnown)) event.stopImmediatePropagation();
      else told = { matches: event.matches, sightings };
    });
    return list;
  });
}
