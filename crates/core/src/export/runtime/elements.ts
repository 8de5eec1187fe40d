import { askFrames } from "./frames";
import type { Candidate } from "./targets";
import { demand } from "./text";
import { Ui } from "./ui";

/** `exhaustive` is for a claim about all of the page, which a list that renders only some of its rows leaves open. */
type Look = { within?: string; exhaustive?: boolean; inView?: boolean; attribute?: string; style?: string[] };

/** The state of each match of `selector`, in all frames. What a dialog lies over still `shows`. */
export async function elementsOf(ui: Ui, selector: string, look: Look = {}) {
  const query = { selector, text: true, typed: ui.typed, ...look };
  const answers = await askFrames(ui.page.mainFrame(), "inspectMatches", query);
  const hasScope = answers.some(({ found, query }) => query.within === look.within && !found.scopeMissing);
  demand(hasScope, `nothing on the page matches ${look.within}`);
  return answers.flatMap(({ found, hidden, frame }) => {
    demand(hidden || !found.blindSpots.length, `uncertain: ${found.blindSpots[0]}`);
    return found.elements.map((one) => {
      const shows = (!one.hidden || one.covered) && (!hidden || hidden.includes("covered"));
      return { ...one, shows, visible: !one.hidden && !hidden, isInMainFrame: !frame.parentFrame() };
    });
  });
}

/** How often a person could see `text`, whether the last action showed it briefly, and what hides it. */
export async function sightingOf(ui: Ui, text: string, look: Look & { partial?: boolean }, element?: Candidate) {
  const query = { text, typed: ui.typed, id: element?.id, ...look };
  const answers = await askFrames(element?.frame ?? ui.page.mainFrame(), "findText", query);
  const shown = answers.filter(({ hidden }) => !hidden).map(({ found }) => found);
  const hasFlashed = shown.some((one) => one.flashed) || (!element && !look.within && ui.flashed(text, look.partial));
  return {
    count: shown.reduce((sum, one) => sum + one.visible, 0),
    flashed: hasFlashed && !ui.wasRefused(),
    obstacle: shown.find((one) => one.obstacle)?.obstacle,
  };
}
