/**
 * Reports each probe that fires in this document, once: those that scripts call, and those whose signs show.
 * @param {{ name: string, prefix: string, signs: [number, {
 *   texts?: string[],
 *   element?: string,
 *   style?: { selectors: string[], properties: string[], isLocal: boolean, hides: boolean },
 * }[]][] }} settings
 */
({ name, prefix, signs }) => {
  const [say, now] = [console.debug.bind(console), performance.now.bind(performance)];
  const fired = new Set();
  const fire = (/** @type {number} */ id) => void (fired.has(id) || (fired.add(id), say(prefix + id)));

  /** What depends on the user, the theme or the moment, and not on which elements there are. */
  const STATE = new RegExp(
    [
      /::[\w-]+(\([^()]*\))?|:(before|after|first-line|first-letter|-[\w-]+)/,
      /:(hover|active|focus(-within|-visible)?|visited|target|checked|disabled|enabled|open|modal|popover-open)(?![\w-])/,
      /:((user-)?(in)?valid|indeterminate|autofill|placeholder-shown|fullscreen)(?![\w-])/,
      /\[(open|disabled|aria-(expanded|selected|checked|pressed|invalid|disabled)|data-(state|[\w-]*theme))\b[^\]]*\]/,
      /\.(dark|light)(?![\w\\-])/,
    ]
      .map((part) => part.source)
      .join("|"),
    "g",
  );
  /** What a compiler adds to keep a rule within its component. */
  const SCOPE = /\[data-(v|astro-cid)-[\w-]+\]|(:where\()?\.(svelte|astro)-\w+\)?/g;

  const withoutStates = (/** @type {string} */ selector) =>
    selector
      .replace(/:not\([^()]*\)/g, (not) => (not.search(STATE) < 0 ? not : ":hover"))
      .replace(/(^|[\s>+~(,])(?=[:[.])/g, "$1*")
      .replace(STATE, "")
      .replace(/^\* (?=\S)/, "");

  const namesIn = (/** @type {string} */ selector) =>
    selector
      .replace(SCOPE, "")
      .replace(/\[[^\]]*\]|::?[\w-]+/g, "")
      .match(/[.#]?(?:[\w-]|\\.)+/g) ?? [];

  /** @returns {Element[] | null} `null` for what only a preprocessor understands. */
  function select(/** @type {string} */ selector) {
    try {
      return [...document.querySelectorAll(selector)];
    } catch {
      return null;
    }
  }

  /** The rules that the page has loaded, with nesting resolved. A sheet of another origin cannot be read. */
  function loadedRules() {
    /** @type {{ selector: string, names: string[], style: CSSStyleDeclaration }[]} */
    const rules = [];
    let isComplete = true;
    const read = (/** @type {any} */ holder, /** @type {string} */ outer) => {
      try {
        for (const rule of holder.cssRules ?? holder.styleSheet?.cssRules ?? []) {
          const listed = rule.selectorText?.match(/(?:[^,([]|\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])+/g) ?? [];
          const selectors = listed.map((/** @type {string} */ one) => one.trim().replaceAll("&", `:is(${outer})`));
          for (const selector of selectors) rules.push({ selector, names: namesIn(selector), style: rule.style });
          read(rule, selectors.join() || outer);
        }
      } catch {
        isComplete = false;
      }
    };
    for (const sheet of [...document.styleSheets, ...document.adoptedStyleSheets]) read(sheet, ":root");
    return { rules, isComplete };
  }

  /** Whether a CSS module made the class `served` of the class `own`, as in `Card_title__x1` or `_title_x1_4`. */
  const isRenamed = (/** @type {string} */ served, /** @type {string} */ own) =>
    served === own || (served[0] === "." && own[0] === "." && `_${served.slice(1)}_`.includes(`_${own.slice(1)}_`));

  function pageText() {
    const walker = document.createTreeWalker(document, NodeFilter.SHOW_TEXT);
    let text = "";
    while (walker.nextNode()) {
      if (!/^(script|style)$/.test(walker.currentNode.parentElement?.localName ?? "")) {
        text += walker.currentNode.nodeValue;
      }
    }
    return text.replace(/\s+/g, " ");
  }

  function look() {
    /** @type {string | undefined} */
    let text;
    /** @type {ReturnType<typeof loadedRules> | undefined} */
    let loaded;

    /** @param {NonNullable<(typeof signs)[0][1][0]["style"]>} style */
    function applies({ selectors, properties, isLocal, hides }) {
      const isRendered = (/** @type {Element} */ element) =>
        (hides || element.localName === "option" ? (element.parentElement ?? element) : element).checkVisibility();
      const matches = (/** @type {string} */ selector) => select(withoutStates(selector))?.some(isRendered);
      const own = (/** @type {string} */ written) => {
        const selector = written
          .replace(/:+(?:v-)?(?:deep|global|local|slotted)\(((?:[^()]|\([^()]*\))*)\)/g, "$1")
          .replace(/:+(?:v-deep|global|local)|>>>|\/deep\//g, " ")
          .trim();
        const [names, isMatched] = [namesIn(selector), matches(selector)];
        if (isMatched === false && !isLocal) return false;
        // What is left of a selector with a variable in it is the sheet as a whole.
        if (isMatched === undefined || names.length === 0) return isMatched ?? true;
        loaded ??= loadedRules();
        const isSame = (/** @type {string[]} */ served) =>
          served.length === names.length && names.every((one, at) => isRenamed(served[at], one));
        if (!isLocal)
          return !loaded.isComplete || loaded.rules.some((rule) => names.every((one) => rule.names.includes(one)));
        // Of the rules that may have been compiled from this one, it is the one that sets the most of its properties.
        const ranked = loaded.rules
          .filter((rule) => isSame(rule.names))
          .map((rule) => ({ ...rule, rank: properties.filter((one) => rule.style.getPropertyValue(one)).length }));
        const best = Math.max(Math.min(properties.length, 1), ...ranked.map((rule) => rule.rank));
        return ranked.some((rule) => rule.rank === best && matches(rule.selector));
      };
      return selectors.length === 0 || selectors.some(own);
    }

    signs = signs.filter(([id, anyOf]) => {
      const shows = anyOf.some(
        ({ texts, element, style }) =>
          texts?.every((one) => (text ??= pageText()).includes(one)) ||
          (element && select(element)?.length) ||
          (style && document.body?.firstElementChild && applies(style)),
      );
      if (shows) fire(id);
      return !shows;
    });
  }

  // What shows only for a moment counts too. A page that keeps changing spends at most a tenth of its time on this.
  let resumeAt = 0;
  const observer = new MutationObserver(() => {
    const start = now();
    if (start < resumeAt) return;
    look();
    resumeAt = start + 10 * (now() - start);
    if (signs.length === 0) observer.disconnect();
  });
  observer.observe(document, { childList: true, subtree: true });
  Object.defineProperty(globalThis, name, { value: Object.assign(fire, { look }), configurable: true });
};
