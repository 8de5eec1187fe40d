export type Agent = {
  isLaidOut(element: Element): boolean;
  isVisible(element: Element): boolean;
  textOf(root: Node, typed?: string[]): string;
  /** The text as it is read: a line for each box and control, and a space where words are drawn apart. */
  linesOf(root: Node, typed?: string[]): string;
  isBusy(): boolean;
};

declare global {
  var uiproof: Agent;
  var uiproofReport: (kind: "flash" | "poll", text: string, around?: string) => Promise<void>;
}

/** Runs in every frame before the app does, so it can use nothing from outside its own body. */
export function agent() {
  const parentOf = (node: Node) => node.parentElement ?? (node.parentNode as ShadowRoot | null)?.host ?? null;
  const lineage = (element: Element | null): Element[] => (element ? [element, ...lineage(parentOf(element))] : []);
  const isInline = (element: Element): boolean => /^(inline|contents)$/.test(getComputedStyle(element).display);
  const isOpaque = (colour: string) => colour.startsWith("rgb(");

  function isLaidOut(element: Element): boolean {
    if (getComputedStyle(element).display === "contents") return [...element.children].some(isLaidOut);
    if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
    const box = element.getBoundingClientRect();
    if (box.width <= 1 || box.height <= 1) return false;
    for (const outer of lineage(element)) {
      const [style, frame] = [getComputedStyle(outer), outer.getBoundingClientRect()];
      if (outer === document.body) break;
      if (/auto|scroll/.test(style.overflow) && frame.width > 1 && frame.height > 1) return true;
      const isOutside =
        (style.overflowX !== "visible" && Math.min(box.right, frame.right) - Math.max(box.left, frame.left) <= 1) ||
        (style.overflowY !== "visible" && Math.min(box.bottom, frame.bottom) - Math.max(box.top, frame.top) <= 1);
      if (isOutside) return false;
      if (/fixed|absolute/.test(style.position)) break;
    }
    return box.right + scrollX > 0 && box.bottom + scrollY > 0;
  }

  function isCovered(element: Element) {
    const [box, own] = [element.getBoundingClientRect(), lineage(element)];
    const root = element.getRootNode() as Document | ShadowRoot;
    return [0.1, 0.5, 0.9].every((share) => {
      const stack = root.elementsFromPoint(box.left + box.width * share, box.top + box.height / 2);
      return stack.slice(0, Math.max(0, stack.indexOf(element))).some((over) => {
        const style = getComputedStyle(over);
        // Scrolling frees what lies under a sticky bar.
        const isBar = over.clientHeight < innerHeight / 3 && /fixed|sticky/.test(style.position);
        const isOther = !own.includes(over) && !lineage(over).includes(element);
        return isOther && !isBar && style.opacity === "1" && isOpaque(style.backgroundColor);
      });
    });
  }

  function isLegible(element: Element) {
    const styles = lineage(element).map((outer) => getComputedStyle(outer));
    const behind = styles.find((style) => isOpaque(style.backgroundColor) || style.backgroundImage !== "none");
    if (behind && behind.backgroundImage !== "none") return true;
    const isLifted = !behind && styles.some((style) => /fixed|absolute/.test(style.position));
    const background = behind?.backgroundColor ?? (styles[0].colorScheme.includes("dark") ? "" : "rgb(255, 255, 255)");
    return !/^rgba\(.*, 0\)$/.test(styles[0].color) && (isLifted || styles[0].color !== background);
  }

  const isVisible = (element: Element) => isLaidOut(element) && !isCovered(element);

  const textOf = (node: Node, typed: string[] = []): string => gather(node, typed, false);
  const linesOf = (node: Node, typed: string[] = []): string => gather(node, typed, true);

  function gather(node: Node, typed: string[], asLines: boolean): string {
    const boxed = (text: string): string => (asLines ? `\n${text}\n` : ` ${text} `);
    if (node instanceof Text) {
      if (!node.data.trim()) return " ";
      const around = lineage(node.assignedSlot ?? parentOf(node));
      const holder = around.find((outer) => getComputedStyle(outer).display !== "contents");
      return holder && isVisible(holder) && isLegible(holder) ? node.data.replace(/\s+/g, " ") : "";
    }
    if (!(node instanceof Element)) return "";
    const style = getComputedStyle(node);
    if (style.display === "none") return "";
    if (node instanceof HTMLSelectElement) return isVisible(node) ? boxed(node.selectedOptions[0]?.text ?? "") : "";
    if (node instanceof HTMLInputElement || node instanceof HTMLTextAreaElement) {
      // What the flow typed itself proves nothing about the app.
      const counts = !/password|checkbox|radio/.test(node.type) && !typed.includes(node.value);
      return counts && isVisible(node) ? boxed(node.value || node.placeholder) : "";
    }
    const slotted = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    const children = slotted.length ? slotted : [...(node.shadowRoot ?? node).childNodes];
    // Two elements that meet as "HomeAbout" are still two words.
    const join = (before: string, next: string): string =>
      asLines && /\p{Ll}$/u.test(before.slice(-2)) && /^\p{Lu}/u.test(next) ? `${before} ${next}` : before + next;
    const text = children.map((child) => gather(child, typed, asLines)).reduce(join, "");
    if (!isInline(node) || node.localName === "br") return boxed(text);
    if (!asLines) return text;
    const gap = (...sides: string[]): string =>
      sides.reduce((sum, side) => sum + (parseFloat(side) || 0), 0) > parseFloat(style.fontSize) / 7 ? " " : "";
    const end = /^(a|label)$/.test(node.localName) ? "\n" : gap(style.marginRight, style.paddingRight);
    return gap(style.marginLeft, style.paddingLeft) + text + end;
  }

  // A short timer is work that the page still owes, until it has come round often enough to be a loop.
  const [owed, rounds] = [new Set<number>(), new Map<string, number>()];
  let [isBackground, changedAt] = [false, 0];
  const inBackground =
    (task: Exclude<TimerHandler, string>) =>
    (...args: unknown[]) => {
      isBackground = true;
      try {
        task(...args);
      } finally {
        isBackground = false;
      }
    };
  const { setTimeout, setInterval, clearTimeout, fetch } = window;
  const openRequest = XMLHttpRequest.prototype.open;
  const noteRequest = (method: string, url: unknown) => {
    if (!isBackground || !URL.canParse(String(url), document.baseURI)) return;
    void uiproofReport("poll", `${method.toUpperCase()} ${new URL(String(url), document.baseURI).href.split("?")[0]}`);
  };
  Object.assign(window, {
    setInterval: (task: TimerHandler, ...rest: number[]) =>
      setInterval(typeof task === "function" ? inBackground(task) : task, ...rest),
    setTimeout(task: TimerHandler, delay = 0, ...args: unknown[]) {
      if (typeof task !== "function") return setTimeout(task, delay);
      const key = `${delay} ${task}`;
      rounds.set(key, (rounds.get(key) ?? 0) + 1);
      if (delay > 1000 || rounds.get(key)! > 3) return setTimeout(inBackground(task), delay, ...args);
      const id: number = setTimeout(() => (owed.delete(id), task(...args)), delay);
      owed.add(id);
      return id;
    },
    clearTimeout: (id: number) => (owed.delete(id), clearTimeout(id)),
    fetch(input: RequestInfo | URL, init?: RequestInit) {
      const request = input instanceof Request ? input : undefined;
      noteRequest(init?.method ?? request?.method ?? "GET", request?.url ?? input);
      return fetch(input, init);
    },
  });
  XMLHttpRequest.prototype.open = function (this: XMLHttpRequest, ...args: [string, string | URL]) {
    noteRequest(...args);
    Reflect.apply(openRequest, this, args);
  };
  for (const input of ["pointerdown", "keydown", "input"]) addEventListener(input, () => rounds.clear(), true);

  new MutationObserver((changes) => {
    changedAt = performance.now();
    if (document.readyState === "loading") return;
    const nodes = changes.flatMap((change) =>
      change.type === "characterData" ? change.target : [...change.addedNodes],
    );
    requestAnimationFrame(() => {
      // A doctype has no text at all.
      const small = nodes.slice(0, 50).filter((node) => node.isConnected && (node.textContent?.length ?? 500) < 500);
      // What stands around a new piece of text can change its meaning.
      const boxOf = (node: Node): Element | undefined =>
        lineage(node instanceof Element ? node : parentOf(node)).find((outer) => !isInline(outer));
      for (const node of small) {
        const [text, box] = [textOf(node), boxOf(node)];
        if (text.trim()) void uiproofReport("flash", text, linesOf(box && box.textContent.length < 2000 ? box : node));
      }
    });
  }).observe(document, { subtree: true, childList: true, characterData: true });

  const isBusy = () => owed.size > 0 || performance.now() - changedAt < 50 || document.readyState === "loading";
  window.uiproof = { isLaidOut, isVisible, textOf, linesOf, isBusy };
}
