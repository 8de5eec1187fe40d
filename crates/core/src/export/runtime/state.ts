import { devices, test } from "@playwright/test";
import type * as pw from "@playwright/test";
import * as processes from "node:child_process";
import * as paths from "node:path";
import { isAddress } from "./address";
import { ask } from "./frames";
import { fileOf } from "./inputs";
import { demand, withhold } from "./text";
import { isWrite, sleep, Ui } from "./ui";

type Pairs = [string, string][];
/** Without a `status`, the connection is lost. */
export type Mock = {
  url: string;
  method?: string;
  status?: number;
  headers?: Pairs;
  json?: unknown;
  body?: string;
  file?: string;
  delay?: number;
  times?: number;
  isShared?: boolean;
  uses?: number;
};
export type State = {
  clock?: string | number;
  offline?: boolean;
  cookies?: Pairs;
  localStorage?: Pairs;
  sessionStorage?: Pairs;
  httpCredentials?: [string, string];
  mocks?: Mock[];
};

/** The options of a device, without its choice of a browser, which a group of tests cannot make. */
export function device(name: string) {
  const plain = (text: string) => text.toLowerCase().replace(/[ _-]/g, "");
  const found = Object.entries(devices).find(([known]) => plain(known) === plain(name));
  demand(found, `Playwright has no device ${name}`);
  return Object.fromEntries(Object.entries(found[1]).filter(([key]) => key !== "defaultBrowserType"));
}

export function resetApp(ui: Ui, command: string, folder: string) {
  demand(test.info().config.workers === 1, "this test resets the app's data, so it needs --workers=1");
  const { port, protocol } = new URL(ui.baseUrl);
  const filled = command
    .replaceAll("{port}", port || (protocol === "https:" ? "443" : "80"))
    .replaceAll("{base_url}", () => `'${ui.baseUrl.replaceAll("'", "%27")}'`);
  processes.execSync(filled, { cwd: paths.resolve(ui.root, folder), stdio: "pipe" });
}

export async function startIn(ui: Ui, state: State) {
  ui.state = state;
  ui.mocks.push(...(state.mocks ?? []));
  if (state.clock !== undefined) ui.clockLead = new Date(state.clock).getTime() - Date.now();
  await prepare(ui, ui.page);
}

/** Puts a new window into the flow's state. */
async function prepare(ui: Ui, page: pw.Page) {
  const [context, { origin }] = [page.context(), new URL(ui.baseUrl)];
  const { clock, offline, cookies = [], localStorage = [], sessionStorage = [], httpCredentials } = ui.state;
  if (localStorage.length || sessionStorage.length) {
    await page.route("**/*", (route) => route.fulfill({ contentType: "text/html", body: "" }));
    await page.goto(origin);
    const store = (all: Record<"localStorage" | "sessionStorage", Pairs>) => {
      for (const name of ["localStorage", "sessionStorage"] as const)
        for (const [key, value] of all[name]) Reflect.get(globalThis, name).setItem(key, value);
    };
    await page.evaluate(store, { localStorage, sessionStorage });
    await page.evaluate("location.replace('about:blank')");
    await page.waitForURL("about:blank");
    await page.unrouteAll();
    ui.exchanges = ui.exchanges.filter(({ request }) => request.serviceWorker() || request.frame().page() !== page);
  }
  if (clock !== undefined) await context.clock.install({ time: Date.now() + ui.clockLead });
  if (offline) await context.addInitScript(`${OFFLINE_SCRIPT}()`);
  await context.addCookies(cookies.map(([name, value]) => ({ name, value, url: origin })));
  if (httpCredentials) {
    const [username, password] = httpCredentials;
    withhold(Buffer.from(`${username}:${password}`).toString("base64"), "http_password");
    await context.setHTTPCredentials({ username, password, origin } as pw.HTTPCredentials);
  }
  if (offline || ui.mocks.length) await intercept(ui, context);
}

async function intercept(ui: Ui, context: pw.BrowserContext) {
  await context.unrouteAll();
  await context.route("**/*", async (route, request) => {
    const takes = ({ url, method, times = Infinity, uses = 0 }: Mock) =>
      uses < times && (method ?? request.method()) === request.method() && isAddress(url, request.url(), ui.baseUrl);
    const mock = ui.mocks.findLast(takes);
    const isData = isWrite({ request }) || ["fetch", "xhr", "eventsource", "media"].includes(request.resourceType());
    if (!mock && !(ui.state.offline && isData)) return route.fallback();
    ui.mocked.add(request);
    if (!mock) return route.abort("internetdisconnected");
    mock.uses = (mock.uses ?? 0) + 1;
    await sleep(mock.delay ?? 0);
    const { status, body, json, file } = mock;
    const headers = Object.fromEntries(mock.headers ?? []);
    const answer = () => route.fulfill({ status, headers, body, json, path: file && fileOf(ui, file) });
    // The page may have gone meanwhile.
    await (status ? answer() : route.abort()).catch(() => {});
  });
}

export async function mock(ui: Ui, added: Mock) {
  if (ui.visit) await ui.settle({ thorough: true });
  if (ui.mocks.push(added) === 1) await Promise.all(ui.contexts.map((context) => intercept(ui, context)));
}

/** Runs the timers that come due in stretches that grow, and jumps over what would take too long. */
export async function advance(ui: Ui, ms: number) {
  await ui.settle({ thorough: true });
  ui.clockLead += ms;
  const ends = Date.now() + 8000;
  for (let [left, stretch, expected] = [ms, 1000, 0]; left > 0; stretch *= 8) {
    const [started, isJump] = [Date.now(), Date.now() + expected > ends];
    for (const { clock } of ui.contexts)
      await (isJump ? clock.fastForward(left) : clock.runFor(Math.min(stretch, left)));
    left = isJump ? 0 : left - stretch;
    expected = ((Date.now() - started) * Math.min(stretch * 8, left)) / stretch;
  }
}

/** Goes from the window of the user `from` to that of `to`. The default user's name is empty, and a visitor has none. */
export async function switchUser(ui: Ui, from: string | null, to: string) {
  await ui.leave();
  demand(!ui.problems().length, "the page had errors");
  if (from !== null) ui.windows.set(from, { page: ui.page, visit: ui.visit });
  const left = ui.windows.get(to);
  // In a test, a new context gets the options of `test.use`.
  const page = left?.page ?? (await (await ui.page.context().browser()!.newContext()).newPage());
  [ui.page, ui.visit] = [page, left?.visit];
  ui.beginAction();
  if (left) return void (await ask(page.mainFrame(), "beginInput"));
  await ui.listenTo(page);
  await prepare(ui, page);
}
