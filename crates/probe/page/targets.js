// Finds the elements that a target may mean.

const CONTROLS = `a[href], button, input:not([type="hidden"]), select, textarea, summary, [contenteditable=""],
  [contenteditable="true"], [contenteditable="plaintext-only"], [onclick], [draggable="true"], [role="button"],
  [role="link"], [role="checkbox"], [role="radio"], [role="switch"], [role="tab"], [role^="menuitem"], [role="option"],
  [role="treeitem"], [role="combobox"], [role="listbox"], [role="textbox"], [role="searchbox"], [role="slider"]`;
/** Controls that may take the clicks of many items, so that a text in them is a target of its own. */
const HOLDERS = '[role="listbox"], [role="combobox"], [onclick]:not(a[href], button, summary, [role])';
const TEST_IDS = ["data-testid", "data-test-id", "data-test", "data-cy", "data-qa"];
const FITS = ["exact", "loose", "test-id", "selector", "attribute", "partial", "tag"];
/** Generated manifests cut long targets at 80 characters, in the middle of a word. */
const CUT_TARGET_CHARS = 70;

/** @typedef {"point" | "fill" | "select" | "check" | "upload" | "read"} Purpose */

/** The candidates of the latest searches, by id. @type {Map<number, Element>} */
const offered = new Map();
let offeredCount = 0;

/** @param {number} id */
function offeredElement(id) {
  const element = offered.get(id);
  return element?.isConnected ? element : null;
}

/** The text of an element as a name: with the words of its icons, and without the fields in it. @param {Node} node @returns {string} */
function contentName(node) {
  if (node instanceof Text) return node.data;
  if (!(node instanceof Element) || /^(script|style|select|textarea|input)$/.test(node.localName)) return "";
  const { display } = getComputedStyle(node);
  const own = node.getAttribute("aria-label") ?? node.getAttribute("alt");
  const isShown = (/** @type {Node} */ child) =>
    !(child instanceof Element) || getComputedStyle(child).display !== "none" || child.localName === "title";
  const name = own ?? [...childrenOf(node)].filter(isShown).map(contentName).join("");
  return display === "inline" && own === null && node.localName !== "br" ? name : ` ${name} `;
}

/** @param {Element} element @returns {Element[]} */
function labelsOf(element) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  const named = (element.getAttribute("aria-labelledby") ?? "")
    .split(/\s+/)
    .flatMap((id) => (id && root.getElementById(id)) || []);
  const { labels: tied } = /** @type {HTMLInputElement} */ (element);
  const labels = [...(tied ?? []), ...named];
  if (labels.length || !element.matches("input, select, textarea")) return labels;
  // A label that is not tied to its field still names it for a person.
  const parent = element.parentElement;
  const isAlone = parent && holdsOneField(parent);
  const near = [
    element.previousElementSibling,
    ...(isAlone ? [element.nextElementSibling, parent.previousElementSibling] : []),
  ];
  return near
    .filter((other) => other instanceof HTMLLabelElement && !other.control)
    .slice(0, 1)
    .flatMap((label) => label ?? []);
}

/** The labels of a custom element, which name the field inside it. @param {Element} host */
function labelsOfHost(host) {
  const labels = /** @type {Document | ShadowRoot} */ (host.getRootNode()).querySelectorAll("label");
  return [...labels].filter((label) => label.control === host || (label.htmlFor !== "" && label.htmlFor === host.id));
}

/** Everything that a person might call the element. @param {Element} element */
function namesOf(element) {
  const attributes = [
    "aria-label",
    "placeholder",
    "aria-placeholder",
    "data-placeholder",
    "title",
    "alt",
    "data-tooltip-content",
  ];
  const names = [...labelsOf(element).map(contentName), ...attributes.map((name) => element.getAttribute(name))];
  if (element instanceof HTMLInputElement && /^(submit|button|reset)$/.test(element.type)) {
    names.unshift(element.value || element.type);
  } else if (!element.matches("input, select, textarea") && !isEditable(element)) {
    const content = element.getAttribute("aria-label") === null ? contentName(element) : "";
    names.unshift(element instanceof HTMLElement ? element.innerText : "", content);
  }
  const host = /** @type {ShadowRoot} */ (element.getRootNode()).host;
  names.push(host?.getAttribute("label") ?? null, host?.getAttribute("aria-label") ?? null);
  if (host && element.matches("input, select, textarea")) names.push(...labelsOfHost(host).map(contentName));
  return names.map((name) => normalize(name ?? "").trim()).filter(Boolean);
}

/** @param {Element} element */
function describe(element) {
  const isLink = element.matches("a[href]");
  const kind =
    element.getAttribute("role") ??
    (isLink ? "link" : isTextField(element) ? "field" : element.matches(CONTROLS) ? element.localName : tagOf(element));
  const name = (element.textContent ?? "").length > 2000 ? "" : namesOf(element)[0];
  return name ? `${kind} "${name}"` : tagOf(element);
}

/**
 * Gives the function that tells how a name of an element fits `target`.
 * @param {string} target @param {boolean} partial Whether any name with the target in it fits.
 */
function nameFitter(target, partial = false) {
  const exact = normalize(target).trim();
  // Unicode's classes take milliseconds to compile in each new page, and plain ASCII has no need of them.
  const isPlain = (/** @type {string} */ text) => !/[^ -~]/.test(text);
  // Icons, arrows and the star of a required field are no part of what people call a control.
  const bare = (/** @type {string} */ text) =>
    text.toLowerCase().replace(isPlain(text) ? /^[^a-z\d]+|[^a-z\d]+$/g : /^[^\p{L}\p{N}]+|[^\p{L}\p{N}]+$/gu, "");
  const looksLikeSelector = /^[#.[]\S/.test(exact);
  const loose = looksLikeSelector ? "" : bare(exact);
  const inName = new RegExp(textPattern(loose || exact), "iu");
  /** @param {string} name @param {(occurrence: Occurrence) => boolean} fits */
  const has = (name, fits) =>
    occurrencesIn(name, loose || exact).some((one) =>
      fits(exact.length < CUT_TARGET_CHARS ? one : { ...one, after: "" }),
    );
  /** @param {string} name @param {Element} [element] */
  const isMeantBy = (name, element) => {
    // A field does nothing by its name, whatever that says.
    if (partial || (element && kindOf(element) === "field")) return partial || has(name, isWholeWords);
    // The name of a card runs its lines together, so that a "No" in one seems to negate the next.
    return has(name, namesTheSameAction) || (element && has(linesOf(gatherText(element).runs), namesTheSameAction));
  };
  /** @param {string} name @param {Element} [element] */
  const fit = (name, element) => {
    if (name === exact) return "exact";
    if (loose && bare(name) === loose) return "loose";
    return inName.test(name) && isMeantBy(name, element) ? "partial" : null;
  };
  return fit;
}

/** The element that `purpose` acts on when a target matches `element`, if any. @param {Element} element @param {Purpose} purpose @returns {Element | null} */
function usableFor(element, purpose) {
  const fits = {
    point: () => true,
    read: () => true,
    fill: (/** @type {Element} */ e) => isTextField(e) || isEditable(e) || hasEditContext(e),
    select: (/** @type {Element} */ e) => e.matches('select, [role="combobox"], [role="listbox"], [aria-haspopup]'),
    check: (/** @type {Element} */ e) => !(e instanceof HTMLLabelElement) && isChecked(e) !== null,
    upload: (/** @type {Element} */ e) => !isTextField(e) && !(e instanceof HTMLLabelElement && e.control),
  }[purpose];
  if (fits(element)) return element;
  const control = element instanceof HTMLLabelElement ? element.control : null;
  // A test id often stands on the wrapper of a field.
  const inner = control
    ? [control]
    : queryAll(CONTROLS, [/** @type {ShadowRoot} */ (element.shadowRoot ?? /** @type {unknown} */ (element))]);
  const usable = inner.filter(fits);
  return usable.length === 1 ? usable[0] : null;
}

/**
 * What a person would point at to use the element. A styled checkbox or list hides its real input.
 * @param {Element} element
 */
function handleOf(element) {
  if (!element.matches('[type="checkbox"], [type="radio"], [type="file"], select') || !hiddenByLayout(element))
    return element;
  const isOverlay = hiddenByStyle(element) === TRANSPARENT && area(element.getBoundingClientRect()) > 16;
  const parent = parentOf(element);
  if (isOverlay && parent && !hiddenByStyle(parent)) return element;
  return labelsOf(element).find((label) => !hiddenByLayout(label)) ?? element;
}

/** @param {Element} element @param {Purpose} purpose */
function hiddenTarget(element, purpose) {
  if (purpose === "upload" && element.matches('input[type="file"]')) return null;
  if (/fill|point/.test(purpose) && editorOf(element)) return null;
  const reason = hiddenByLayout(handleOf(element));
  const parent = parentOf(element);
  const isStyled =
    reason === TRANSPARENT &&
    element.matches('[type="checkbox"], [type="radio"], select') &&
    parent &&
    !hiddenByLayout(parent);
  return isStyled ? null : reason;
}

/** @param {Element} element */
function kindOf(element) {
  if (isTextField(element) || isEditable(element) || element instanceof HTMLSelectElement) return "field";
  if (element.matches(CONTROLS) || getComputedStyle(element).cursor === "pointer") return "control";
  return element.closest("h1, h2, h3, h4, h5, h6, p, legend, caption, label, th") ? "prose" : "box";
}

/** @param {string} target @returns {[Element[], string]} The matches, and how well a selector of this form fits. */
function selectorMatches(target) {
  const isPlaywrights =
    /^(text|css|xpath|role|id|data-testid)=|^\(?\/\/|>>|:(has-text|text|text-is|text-matches|visible|nth-match)\b/.test(
      target,
    );
  const isCss = CSS.supports(`selector(:not(${target}))`);
  if (isPlaywrights || (isCss && /[#.[>:]/.test(target))) return [select(target), "selector"];
  return [isCss && /^[a-z][a-z0-9 -]*$/.test(target) ? queryAll(target) : [], "tag"];
}

/** Elements that are no controls, but have the target as their text. @param {ReturnType<typeof nameFitter>} fit @param {string} target */
function textMatches(fit, target) {
  const gathered = gatherText(document.documentElement, { fields: false });
  const { runs } = gathered;
  /** @type {Map<Element, string>} */
  const found = new Map();
  for (const { first, last } of stretchesOf(target, gathered)) {
    const element = lineage(parentOf(runs[first].node)).find((outer) => encloses(outer, parentOf(runs[last].node)));
    const isName = lineage(element ?? null).some(
      (outer) =>
        (outer.matches(CONTROLS) && !outer.matches(HOLDERS)) || (outer instanceof HTMLLabelElement && outer.control),
    );
    const fitness = element && !isName && fit(tidy(gatherText(element, { fields: false }).text), element);
    if (fitness) found.set(element, fitness);
    if (found.size > 50) break;
  }
  return found;
}

/**
 * Whether `part` only belongs to the control `main`: as a piece of its label, its hidden copy, or the button that opens it.
 * @param {Element} part @param {Element} main @param {Purpose} purpose
 */
function isPartOf(part, main, purpose) {
  if (!part.matches(CONTROLS)) return purpose === "point" && part.closest("label")?.control === main;
  const standing = (/** @type {Element} */ one) =>
    one.matches('[aria-hidden="true"]') ? 0 : purpose === "select" && one.matches('select, [role="combobox"]') ? 2 : 1;
  return standing(part) < standing(main) && labelsOf(part).some((label) => labelsOf(main).includes(label));
}

/** @param {{target: string, within?: string | null, purpose: Purpose, partial: boolean}} query */
function findCandidates({ target, within, purpose, partial }) {
  target = target.trim();
  const [fit, roots] = [nameFitter(target, partial), allRoots()];
  /** @type {Map<Element, string>} */
  const found = new Map();
  /** @param {Element} match @param {string | null} fitness */
  const offer = (match, fitness) => {
    const element = fitness && usableFor(match, purpose);
    const earlier = element && found.get(element);
    if (element && (!earlier || FITS.indexOf(fitness) < FITS.indexOf(earlier))) found.set(element, fitness);
  };
  const [selected, selectorFit] = selectorMatches(target);
  for (const element of selected) offer(element, selectorFit);
  const having = (/** @type {string[]} */ names) =>
    queryAll(names.map((name) => `[${name}="${CSS.escape(target)}"]`).join(), roots);
  for (const element of having(TEST_IDS)) offer(element, "test-id");
  for (const element of having(["id", "name"])) offer(element, "attribute");
  for (const element of queryAll(`${CONTROLS}, [aria-label], [aria-labelledby], [title], img[alt]`, roots)) {
    const isNamed = purpose === "point" || purpose === "read" || element.matches(CONTROLS);
    if (
      !isNamed ||
      ((element.textContent ?? "").length > 2000 && !element.matches("select, textarea") && !isEditable(element))
    )
      continue;
    for (const name of namesOf(element)) offer(element, fit(name, element));
  }
  const isSettled = inScope([...found.keys()], within).some(
    (element) => found.get(element) === "exact" && kindOf(element) === "control" && !hiddenTarget(element, purpose),
  );
  if (!isSettled && /point|upload|read/.test(purpose))
    textMatches(fit, target).forEach((fitness, element) => offer(element, fitness));

  const rank = (/** @type {Element} */ element) => FITS.indexOf(found.get(element) ?? "tag");
  const ranked = inScope([...found.keys()], within).sort((a, b) => rank(a) - rank(b));
  const hidden = new Map(ranked.slice(0, 2000).map((element) => [element, hiddenTarget(element, purpose)]));
  const visible = ranked.filter((element) => hidden.get(element) === null).slice(0, 50);
  // A link around a button, or a menu item around a link, is one control.
  const wraps = (/** @type {Element} */ outer) =>
    found.get(outer) !== "selector" &&
    visible.some(
      (inner) =>
        inner !== outer &&
        rank(inner) <= rank(outer) &&
        encloses(outer, inner) &&
        (kindOf(inner) === "control" || kindOf(outer) !== "control"),
    );
  const isPart = (/** @type {Element} */ part) =>
    visible.some((main) => rank(main) <= rank(part) && isPartOf(part, main, purpose));
  const distinct = visible.filter((element) => !wraps(element) && !isPart(element));
  const unseen = ranked.filter((element) => hidden.get(element)).slice(0, 3);
  if (!distinct.length && hidden.get(unseen[0]) === TRANSPARENT) coaxIntoView(unseen[0]);
  if (offered.size > 500) offered.clear();
  return [...distinct, ...unseen].map((element) => {
    offered.set(++offeredCount, element);
    const link = element.closest("a[href]");
    const address =
      link instanceof HTMLAnchorElement && !/^(#?$|#!|javascript:)/.test(link.getAttribute("href") ?? "")
        ? link.href
        : null;
    return {
      id: offeredCount,
      description: describe(element),
      fit: found.get(element),
      kind: kindOf(element),
      hidden: hidden.get(element),
      outOfReach: [OUT_OF_REACH, NO_SIZE].includes(hidden.get(element) ?? ""),
      covered: distinct.length > 1 && !hidden.get(element) && "blocked" in reach(element, false),
      address,
      leadsHere: address !== null && !address.includes("#") && address.split("?")[0] === location.href.split(/[?#]/)[0],
    };
  });
}

/** The visible controls that could serve `purpose`, for suggestions. @param {{purpose: Purpose}} query */
function listControls({ purpose }) {
  const usable = queryAll(CONTROLS)
    .filter((element) => usableFor(element, purpose) === element)
    .slice(0, 1000);
  return usable.filter((element) => !hiddenTarget(element, purpose)).map(describe);
}
