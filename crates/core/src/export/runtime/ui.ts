import { test } from "@playwright/test";
import type * as pw from "@playwright/test";
import * as paths from "node:path";
import { addressOf, isLogin } from "./address";
import { ask } from "./frames";
import type { Mock, State } from "./state";
import { demand, mentions, redact, says } from "./text";

type Terms = { timeout?: number; allow?: string[]; allowErrors?: string[]; partial?: boolean };
type Settings = Required<Omit<Terms, "partial">> & {
  baseUrl: string | undefined;
  selectors: "strict" | "flexible";
  origins: string[];
  screenshots: string;
  report: string;
  suite: string;
  root: string | null;
};
export type Exchange = {
  request: pw.Request;
  terms: Terms;
  at: number;
  status?: number;
  failure?: string;
  done?: true;
};

/** Starts the console messages in which the page script reports. */
const REPORT_PREFIX = "\u0001uiproof";

export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
export const isWrite = ({ request }: Pick<Exchange, "request">) =>
  !["GET", "HEAD", "OPTIONS"].includes(request.method());
const isPage = ({ request }: Exchange) => request.isNavigationRequest() && !request.frame().parentFrame();

/** One run of a flow: its current tab, and all that has happened in its browser context. */
export class Ui {
  page: pw.Page;
  settings: Settings;
  baseUrl: string;
  root: string;
  startedAt = new Date(Date.now() - new Date().getTimezoneOffset() * 60_000).toISOString();
  sessionId = Math.random().toString(16).slice(2, 10);
  /** Orders what happens. */
  clock = 0;
  actedAt = 0;
  /** What is allowed now, and what the step in hand allows itself. */
  terms: Terms = {};
  ownTerms: Terms = {};
  exchanges: Exchange[] = [];
  logs: { text: string; at: number }[] = [];
  errors: string[] = [];
  /** Each text that has appeared since the last action. */
  flashes: string[] = [];
  typed: string[] = [];
  /** The endpoint of each request that the page script has reported, and those that it has seen polled. */
  endpoints = new Map<number, string>();
  polls = new Set<string>();
  /** When each positive check held. */
  confirmations: number[] = [];
  dialogs: { accept: boolean; value?: string; expected?: string; partial?: boolean; message?: string }[] = [];
  downloads: pw.Download[] = [];
  mail = { mailbox: "", stale: new Set<string>(), code: "", link: "" };
  remembered = new Map<string, string>();
  state: State = {};
  /** How far the pages' clock is ahead of ours. */
  clockLead = 0;
  mocks: Mock[] = [];
  mocked = new WeakSet<pw.Request>();
  contexts: pw.BrowserContext[] = [];
  /** Those that have the page script. It comes with the first page, since it must follow the clock's. */
  scripted = new WeakSet<pw.BrowserContext>();
  windows = new Map<string, Pick<Ui, "page" | "visit">>();
  visit?: { asked: string; mayShowLogin: boolean };
  effects?: { sample(isInput: boolean): Promise<void>; require(): Promise<void>; means(one: Exchange): boolean };

  constructor(page: pw.Page, settings: Settings) {
    demand(settings.baseUrl, "the address of the app is unknown: set UIPROOF_BASE_URL, or `baseURL` in the config");
    this.page = page;
    this.settings = settings;
    this.baseUrl = settings.baseUrl.replace(/\/+$/, "");
    this.root = settings.root === null ? process.cwd() : paths.resolve(paths.dirname(test.info().file), settings.root);
    settings.origins.push(new URL(this.baseUrl).origin);
  }

  static async watch(page: pw.Page, settings: Settings) {
    const ui = new Ui(page, settings);
    await ui.listenTo(page);
    return ui;
  }

  async listenTo(page: pw.Page) {
    const [ui, { settings }, context] = [this as Ui, this, page.context()];
    ui.contexts.push(context);
    const update = (request: pw.Request, news: Partial<Exchange>) =>
      Object.assign(ui.exchanges.findLast((one) => one.request === request) ?? {}, news);
    context.on("request", (request) => {
      if (request.url().endsWith("/@vite/client")) settings.origins.push(new URL(request.url()).origin);
      ui.exchanges.push({ request, terms: ui.terms, at: ++ui.clock });
    });
    context.on("response", (response) => {
      const isStream = response.headers()["content-type"]?.startsWith("text/event-stream");
      update(response.request(), { status: response.status(), ...(isStream && { done: true }) });
    });
    context.on("requestfinished", (request) => update(request, { done: true }));
    context.on("requestfailed", (request) => update(request, { done: true, failure: request.failure()?.errorText }));
    context.on("weberror", (event) => {
      const { name, message, stack } = event.error();
      ui.noteError("uncaught-error", `${name}: ${message}`, stack?.match(/(?<=^\s+at .*)https?:\/\/\S+/gm) ?? []);
    });
    context.on("console", (message) => {
      if (message.text().startsWith(REPORT_PREFIX))
        return ui.noteReport(message.text().slice(REPORT_PREFIX.length), context === ui.page.context());
      // A message without arguments is the browser's own, about a request or a policy.
      if (!message.args().length) return;
      ui.logs.push({ text: message.text(), at: ++ui.clock });
      if (message.type() === "error") ui.noteError("console-error", message.text(), [message.location().url]);
    });
    context.on("dialog", (dialog) => {
      const isLeaving = dialog.type() === "beforeunload";
      const planned = isLeaving ? undefined : ui.dialogs.find((one) => one.message === undefined);
      if (planned) planned.message = dialog.message();
      ui.flashes.push(dialog.message());
      const answer =
        isLeaving || planned?.accept ? dialog.accept(planned?.value ?? dialog.defaultValue()) : dialog.dismiss();
      answer.catch(() => {});
    });
    const keepDownloads = (tab: pw.Page) => tab.on("download", (download) => ui.downloads.push(download));
    keepDownloads(page);
    context.on("page", keepDownloads);
  }

  get date() {
    return this.startedAt.slice(0, 10);
  }

  get time() {
    return this.startedAt.slice(11, 19).replaceAll(":", "-");
  }

  get timeout() {
    return this.terms.timeout ?? this.settings.timeout;
  }

  lifts(rule: string, terms = this.terms) {
    return this.settings.allow.includes(rule) || !!terms.allow?.includes(rule);
  }

  isOwn(url: string) {
    // Another port of the same host is the app's own too.
    const hostOf = (address: string): string | undefined =>
      /^https?:\/\/(\[.*?\]|[^/:]*)/.exec(address)?.[1].replace(/^(127\.0\.0\.1|\[::1\]|.*\.localhost)$/, "localhost");
    const host = hostOf(url);
    return url.startsWith("file:") || (!!host && this.settings.origins.some((origin) => hostOf(origin) === host));
  }

  isPoll({ request }: Exchange) {
    const endpoint = (one: pw.Request) => `${one.method()} ${one.url().split("?")[0]}`;
    // A write at the end of a countdown comes from a timer too, but only once.
    const repeats = () => this.exchanges.filter((other) => endpoint(other.request) === endpoint(request)).length > 1;
    const isTimed = this.polls.has(endpoint(request)) && (request.method() === "GET" || repeats());
    return isTimed || ["eventsource", "ping"].includes(request.resourceType());
  }

  noteReport(json: string, isOfCurrentWindow: boolean) {
    const { event, text, lines, id, ids, method, url, background } = JSON.parse(json);
    if (event === "flash" && isOfCurrentWindow) this.flashes.push(text, lines);
    if (event === "request") this.endpoints.set(id, `${method} ${url.split("?")[0]}`);
    for (const poll of ids ?? (background ? [id] : [])) this.polls.add(this.endpoints.get(poll) ?? "");
  }

  noteError(rule: string, text: string, stack: string[]) {
    const isThirdParty = stack.length > 0 && stack.every((place) => place.startsWith("http") && !this.isOwn(place));
    const accepted = [...this.settings.allowErrors, ...(this.terms.allowErrors ?? [])];
    const isMockedFailure = ({ request, at, status = 0, failure }: Exchange) =>
      at > this.actedAt && this.mocked.has(request) && (status >= 400 || failure);
    if (rule === "console-error" && this.exchanges.some(isMockedFailure)) return;
    if (isThirdParty || this.lifts(rule) || accepted.some((part) => mentions(text, part))) return;
    this.errors.push(`${rule}: ${text}`);
  }

  /** Whether the last action showed `text`, if only briefly. */
  flashed(text: string, partial = false) {
    return this.flashes.some((flash) => says(flash, text, { partial }));
  }

  /** Whether a write of the last action was refused, so that what showed until then does not count. */
  wasRefused() {
    const isRefused = (one: Exchange) =>
      one.at > this.actedAt && isWrite(one) && (one.status ?? 0) >= 400 && !this.mocked.has(one.request);
    return !this.lifts("write-refused") && this.exchanges.some((one) => isRefused(one) && !this.effects?.means(one));
  }

  /** Waits, within a bound, until the requests and timers of the last action are done and the DOM is quiet. */
  async settle({ thorough = false } = {}) {
    const [started, requestMs] = [Date.now(), thorough ? 5000 : 2000];
    const patience = { thorough, requestMs, paint: thorough, timerMs: thorough ? 2000 : 500, quietMs: 50 };
    const isAwaited = (one: Exchange) => {
      const limit = isWrite(one) || one.request.isNavigationRequest() ? 10_000 : one.at > this.actedAt ? requestMs : 0;
      return !one.done && Date.now() - started < limit && this.isOwn(one.request.url()) && !this.isPoll(one);
    };
    for (let isCalm = false; !isCalm;) {
      while (this.exchanges.some(isAwaited)) await sleep(20);
      if (this.page.isClosed()) this.page = this.page.context().pages().at(-1) ?? this.page;
      const boundMs = started + Math.max(this.timeout, requestMs) - Date.now();
      const settled = await ask(this.page.mainFrame(), "settle", { ...patience, boundMs }).catch(() => sleep(20));
      isCalm = boundMs <= 0 || (!!settled && !this.exchanges.some(isAwaited));
    }
  }

  /** Repeats `attempt` until it no longer throws, or the step's time is up. */
  async until<T>(attempt: () => T | Promise<T>): Promise<T> {
    for (const deadline = Date.now() + this.timeout; ; await sleep(50)) {
      try {
        return await attempt();
      } catch (error) {
        if (Date.now() > deadline) throw error;
      }
    }
  }

  async step(title: string, body: () => unknown, terms: Terms = {}) {
    const mayShowLogin =
      /(sign|log) ?in|password|connexion|(signed|logged) out/i.test(title) && !title.startsWith("open");
    if (this.visit && mayShowLogin) this.visit.mayShowLogin = true;
    const run = async () => {
      const ofLastAction = this.terms;
      this.terms = { ...terms, allow: [...(terms.allow ?? [])], allowErrors: [...(terms.allowErrors ?? [])] };
      // Until the next action, what happens is still the doing of the last.
      this.terms.allow!.push(...(ofLastAction.allow ?? []));
      this.terms.allowErrors!.push(...(ofLastAction.allowErrors ?? []));
      this.ownTerms = terms;
      try {
        await body();
      } catch (error) {
        const reason = error instanceof Error ? error.message : String(error);
        throw new Error(redact([`${title}: ${reason}`, ...this.problems()].join("\n  ")));
      }
    };
    await test.step(title, run, { box: true });
  }

  /** A step that acts on the page as a user would. */
  async input(title: string, body: () => unknown, terms: Terms = {}) {
    const act = async () => {
      await this.settle();
      await this.effects?.sample(true);
      if (this.visit) this.visit.mayShowLogin = true;
      this.beginAction();
      await ask(this.page.mainFrame(), "beginInput");
      await body();
    };
    await this.step(title, act, terms);
  }

  beginAction() {
    [this.actedAt, this.flashes, this.terms] = [++this.clock, [], this.ownTerms];
  }

  confirm() {
    this.confirmations.push(++this.clock);
  }

  /** Leaving a page would cut short the writes and errors that it still owes. */
  async leave() {
    if (!this.visit) return;
    await this.settle({ thorough: true });
    const isTurnedAway = isLogin(this.page.url()) && !isLogin(this.visit.asked) && !this.visit.mayShowLogin;
    demand(!isTurnedAway, `login-redirect: ${this.visit.asked} led to ${this.page.url()}`);
    await this.effects?.sample(false);
  }

  async open(written: string) {
    await this.leave();
    const [asked, context] = [addressOf(this.baseUrl, written), this.page.context()];
    if (!this.scripted.has(context)) await context.addInitScript(PAGE_SCRIPT);
    this.scripted.add(context);
    this.beginAction();
    [this.visit, this.typed] = [{ asked, mayShowLogin: this.lifts("login-redirect") }, []];
    this.settings.origins.push(new URL(asked).origin);
    await this.page.goto(asked, { waitUntil: "domcontentloaded", timeout: this.terms.timeout }).catch((error) => {
      // These are answers too, and what they mean is for the rules to say.
      if (!/ERR_HTTP_RESPONSE_CODE|interrupted by another navigation|Download is starting/.test(error.message))
        throw error;
    });
    const landed = new URL(this.page.url());
    if (landed.pathname === new URL(asked).pathname) this.settings.origins.push(landed.origin);
  }

  /** Loads the current address anew, without sending a form again. Going to a fragment would keep the document. */
  async reload() {
    await this.leave();
    await this.open(this.page.url());
    if (this.page.url().includes("#")) await this.page.reload({ waitUntil: "domcontentloaded" });
  }

  /** Ends the login. Only its steps count: what else is wrong with its pages is for the flows about them. */
  async signedIn() {
    await this.settle({ thorough: true });
    const hasForm = async () => (await ask(this.page.mainFrame(), "inspectScreen")).hasLoginForm;
    await this.until(async () => demand(!(await hasForm()), "the sign-in form is still there"));
    const isOfLogin = ({ request }: Exchange) => !request.serviceWorker() && request.frame().page() === this.page;
    this.exchanges = this.exchanges.filter((one) => !isOfLogin(one));
    [this.errors, this.logs, this.visit] = [[], [], undefined];
  }

  /** The errors and failed requests so far. */
  problems() {
    const ruleOf = (one: Exchange) => {
      const [url, status] = [one.request.url(), one.status ?? 0];
      const isIcon = /\/(favicon|apple-touch-icon)[^/]*$/.test(url);
      if (!this.isOwn(url) || isIcon || this.isPoll(one) || this.effects?.means(one) || this.mocked.has(one.request))
        return;
      if (status >= 400 && status < 500) {
        const next = this.exchanges.find((other) => other.at > one.at && !isWrite(one) && isPage(other));
        const isMeant = this.confirmations.some((at) => at > one.at && at < (next?.at ?? Infinity));
        return isPage(one) && !isMeant ? "error-page" : undefined;
      }
      if (status >= 500 || (one.failure && !one.failure.includes("ERR_ABORTED"))) return "request-failed";
      return !status && !one.done && isWrite(one) ? "request-pending" : undefined;
    };
    const failed = this.exchanges.flatMap((one) => {
      const [rule, outcome] = [ruleOf(one), one.status ? `returned ${one.status}` : (one.failure ?? "has no answer")];
      return rule && !this.lifts(rule, one.terms)
        ? `${rule}: ${one.request.method()} ${one.request.url()} ${outcome}`
        : [];
    });
    return [...failed, ...this.errors];
  }

  /** Holds the screen to the rules that need no judge. */
  async inspect(rules: string[]) {
    await this.until(async () => {
      const { hasContent, spinners, brokenImages, overlay } = await ask(this.page.mainFrame(), "inspectScreen");
      const mocked = this.exchanges.filter((one) => this.mocked.has(one.request));
      const isDelayed = mocked.some((one) => !one.done);
      const broken = {
        "error-overlay": overlay,
        "blank-screen": !hasContent && !(spinners?.length && (isDelayed || this.lifts("stuck-spinner"))),
        "stuck-spinner": spinners?.length && !isDelayed,
        "broken-image": brokenImages?.some((url) => mocked.every((one) => one.request.url() !== url)),
      };
      for (const [rule, isBroken] of Object.entries(broken))
        demand(!isBroken || !rules.includes(rule) || this.lifts(rule), `${rule} on ${this.page.url()}`);
    });
  }

  requireDialogs() {
    for (const { message, expected, partial } of this.dialogs) {
      demand(message !== undefined, "no dialog opened");
      demand(says(message, expected ?? "", { partial }), `the dialog says "${message}", not "${expected}"`);
    }
  }

  /** The rules that need the whole flow. */
  async end() {
    await this.step("end of the flow", async () => {
      await this.leave();
      // A timer may lead to another page.
      if (await ask(this.page.mainFrame(), "runLateTimers").catch(() => true)) await this.settle({ thorough: true });
      this.requireDialogs();
      await this.effects?.require();
      await this.inspect(["blank-screen", "error-overlay"]);
      demand(!this.problems().length, "the page had errors");
      const unused = this.mocks.find((mock) => !mock.isShared && !mock.uses);
      demand(!unused, `mock-unused: no request matched ${unused?.url}`);
      await Promise.all(this.contexts.slice(1).map((context) => context.close()));
    });
  }
}
