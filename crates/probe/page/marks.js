// Tells which marks of source files show on the page, so that a change can be traced to a flow that shows it.

/** @typedef {{kind: "text" | "testId" | "class" | "origin", values: string[]}} Mark */

/** Without what differs between a source and a screen: spaces, and the kinds of quotes and dashes. @param {string} text */
function essenceOf(text) {
  return text.normalize("NFKC").replace(/[\s\p{Cf}\p{Pd}\p{Pi}\p{Pf}'"]|\ufe0f/gu, "");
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
  const ofReact = [];
  const key = Object.keys(element).find((name) => name.startsWith("__reactFiber$"));
  for (let fiber = key && element[key]; fiber && !fibers.has(fiber); fiber = fiber.return) {
    fibers.add(fiber);
    const caller = fiber._debugStack?.stack?.split("\n")[2]?.match(/[a-z-]+:\/\/.*/)?.[0];
    if (fiber._debugSource ?? fiber._debugStack) ofReact.push(fiber._debugSource?.fileName ?? caller);
  }
  const others = [element.__svelte_meta?.loc?.file, element.getAttribute("data-astro-source-file")];
  for (let part = element.__vueParentComponent; part; part = part.parent) others.push(part.type?.__file);
  return { files: [...ofReact, ...others].map(sourcePath).filter(Boolean), isByReact: ofReact.length > 0 };
}

/** @param {{marks: Mark[]}} request */
function findMarks({ marks }) {
  /** @type {Record<string, Set<string | null>>} */
  const seen = { testId: new Set(), class: new Set(), origin: new Set() };
  const [texts, fibers] = [/** @type {string[]} */ ([]), new Set()];
  let isAttributed = false;
  for (const element of queryAll("*").filter((element) => !hiddenByLayout(element))) {
    texts.push(essenceOf([...element.childNodes].map((node) => (node instanceof Text ? node.data : "")).join("")));
    seen.testId.add(element.getAttribute("data-testid"));
    // CSS modules wrap a class in a file's name and a hash.
    for (const name of element.classList) [name, ...name.split("_")].forEach((part) => seen.class.add(part));
    const { files, isByReact } = makersOf(element, fibers);
    files.forEach((file) => seen.origin.add(file));
    isAttributed ||= isByReact;
  }
  const page = texts.join("\n");
  const shows = (/** @type {Mark} */ { kind, values }) =>
    values.some((value) => (kind === "text" ? page.includes(essenceOf(value)) : seen[kind].has(value)));
  return { marks: marks.flatMap((mark, index) => (shows(mark) ? [index] : [])), isAttributed };
}
