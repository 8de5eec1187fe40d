// Tells, through the console, which page this is and which marks of source files show on it.
// A mark is [kind, ...values]. No name may stand alone in braces here: a flow would take it for a variable.
(marks) => {
  // Without what differs between a source and a screen: spaces, and the kinds of quotes and dashes.
  const plain = (text) => text.normalize("NFKC").replace(/[\s\p{Cf}\p{Pd}\p{Pi}\p{Pf}'"]|\ufe0f/gu, "");
  const seen = { text: [], testId: new Set(), class: new Set(), origin: new Set() };
  const fibers = new Set();
  let isAttributed = false;

  const origin = (place) => {
    if (typeof place !== "string") return;
    const path = place.replace(/^.*?\/\.\//, "").replace(/^[a-z-]+:\/\/[^/]*/, "");
    try {
      seen.origin.add(decodeURI(path.replace(/\?.*|:\d+:\d+\)?$/, "")));
    } catch {
      // Not an address, and so not one of ours.
    }
  };

  // Development builds of React, Vue, Svelte and Astro record the file that made each element.
  const origins = (element) => {
    const key = Object.keys(element).find((name) => name.startsWith("__reactFiber$"));
    for (let fiber = element[key]; fiber && !fibers.has(fiber); fiber = fiber.return) {
      fibers.add(fiber);
      isAttributed ||= Boolean(fiber._debugSource ?? fiber._debugStack);
      origin(fiber._debugSource?.fileName);
      origin(fiber._debugStack?.stack?.split("\n")[2]?.match(/[a-z-]+:\/\/.*/)?.[0]);
    }
    for (let part = element.__vueParentComponent; part; part = part.parent) origin(part.type?.__file);
    origin(element.__svelte_meta?.loc?.file);
    origin(element.getAttribute("data-astro-source-file"));
  };

  const shows = (element) => {
    const box = element.getBoundingClientRect();
    const isDrawn = element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    return isDrawn && box.width > 1 && box.height > 1 && box.right + scrollX > 0 && box.bottom + scrollY > 0;
  };

  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) roots.push(element.shadowRoot);
      if (!shows(element)) continue;
      if (element.contentDocument) roots.push(element.contentDocument);
      const texts = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
      seen.text.push(plain(texts.map((node) => node.data).join("")));
      seen.testId.add(element.getAttribute("data-testid"));
      // CSS modules wrap a class in a file's name and a hash.
      for (const name of element.classList) [name, ...name.split("_")].forEach((part) => seen.class.add(part));
      origins(element);
    }
  }

  const page = seen.text.join("\n");
  const holds = ([kind, ...values]) =>
    values.some((value) => (kind === "text" ? page.includes(plain(value)) : seen[kind].has(value)));
  const lines = ["at " + location.pathname + location.hash];
  if (isAttributed) lines.push("attributed");
  const found = marks.flatMap((mark, index) => (holds(mark) ? [index] : []));
  for (let at = 0; at < found.length; at += 50) lines.push("marks " + found.slice(at, at + 50).join(" "));

  const told = (window[Symbol.for("uiproof-look")] ??= new Set());
  for (const line of lines.filter((line) => !told.has(line))) {
    told.add(line);
    console.warn("uiproof-look " + line);
  }
};
