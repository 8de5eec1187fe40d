// Tells which marks of source files show on the page, so that a change can be traced to a flow that shows it.

import { queryAll } from "./dom.js";
import { reactField } from "./hydration.js";
import { hiddenByLayout } from "./visibility.js";

/** @typedef {{kind: "text" | "testId" | "class" | "origin" | "component", values: string[]}} Mark */

/** Without what differs between a source and a screen: spaces, and the kinds of quotes and dashes. @param {string} text */
function essenceOf(text) {
  return text.normalize("NFKC").replace(/[\s\p{Cf}\p{Pd}\p{Pi}\p{Pf}'"]|\ufe0f/gu, "");
}

/** @type {WeakMap<Element, string | null>} */
const astroOrigins = new WeakMap();

/** Astro's dev toolbar takes these attributes off once it has loaded. */
export function keepAstroOrigins() {
  document.addEventListener("readystatechange", () => {
    for (const element of document.querySelectorAll("[data-astro-source-file]"))
      astroOrigins.set(element, element.getAttribute("data-astro-source-file"));
  });
}

/** The path of a source file, from an address or a stack frame. @param {unknown} place */
function sourcePath(place) {
  if (typeof place !== "string") return "";
  const path = place.replace(/^.*?\/\.\//, "").replace(/^[a-z-]+:\/\/[^/]*/, "");
  try {
    return decodeURI(path.replace(/\?.*|:\d+:\d+\)?$/, ""));
  } catch {
    return "";
  }
}

/**
 * The files that a development build of React, Vue, Svelte or Astro names as the makers of an element.
 * @param {any} element @param {Set<object>} fibers The React fibers that have been read already.
 */
function makersOf(element, fibers) {
  const [ofReact, bundled, components] = /** @type {any[][]} */ ([[], [], []]);
  for (let fiber = reactField(element, "__reactFiber$"); fiber && !fibers.has(fiber); fiber = fiber.return) {
    fibers.add(fiber);
    const caller = fiber._debugStack?.stack?.split("\n")[2]?.match(/[a-z-]+:\/\/.*/)?.[0];
    if (fiber._debugSource ?? fiber._debugStack) ofReact.push(fiber._debugSource?.fileName ?? caller);
    // Turbopack's stacks name only chunks, but its code names each element's file.
    if (typeof fiber.type === "function") bundled.push(/fileName: "\[project\](.+?)"/.exec(String(fiber.type))?.[1]);
    // Of a server component, only the name reaches the browser.
    components.push(...(fiber._debugInfo ?? []).map((/** @type {any} */ entry) => entry.name));
  }
  const ofAstro = element.getAttribute("data-astro-source-file") ?? astroOrigins.get(element);
  const others = [...bundled, element.__svelte_meta?.loc?.file, ofAstro];
  for (let part = element.__vueParentComponent; part; part = part.parent) others.push(part.type?.__file);
  return { files: [...ofReact, ...others].map(sourcePath).filter(Boolean), components, isByReact: ofReact.length > 0 };
}

/** @param {{marks: Mark[]}} request */
export function findMarks({ marks }) {
  /** @type {Record<string, Set<string | null>>} */
  const seen = { testId: new Set(), class: new Set(), origin: new Set(), component: new Set() };
  const [texts, fibers] = [/** @type {string[]} */ ([]), new Set()];
  let isAttributed = false;
  for (const element of queryAll("*").filter((element) => !hiddenByLayout(element))) {
    texts.push(essenceOf([...element.childNodes].map((node) => (node instanceof Text ? node.data : "")).join("")));
    seen.testId.add(element.getAttribute("data-testid"));
    // CSS modules wrap a class in a file's name and a hash.
    for (const name of element.classList) [name, ...name.split("_")].forEach((part) => seen.class.add(part));
    const { files, components, isByReact } = makersOf(element, fibers);
    files.forEach((file) => seen.origin.add(file));
    components.forEach((name) => seen.component.add(name));
    isAttributed ||= isByReact;
  }
  const page = texts.join("\n");
  const shows = (/** @type {Mark} */ { kind, values }) =>
    values.some((value) => (kind === "text" ? page.includes(essenceOf(value)) : seen[kind].has(value)));
  return { marks: marks.flatMap((mark, index) => (shows(mark) ? [index] : [])), isAttributed };
}
