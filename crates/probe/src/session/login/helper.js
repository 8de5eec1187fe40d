// Runs a project's login helper, and prints what came of it as the last line.
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const order = JSON.parse(process.env.UIPROOF_HELPER ?? "");
delete process.env.UIPROOF_HELPER;

/**
 * The default export, or else the one function whose name says that it signs in, or else the only one.
 * @param {Record<string, any>} exported
 */
function helperOf(exported) {
  if (typeof exported.default === "function") return exported.default;
  const functions = Object.entries({ ...exported.default, ...exported }).filter(([, one]) => typeof one === "function");
  const named = functions.filter(([name]) => /log_?in|sign_?in|authenticate/i.test(name));
  const [only, another] = named.length ? named : functions;
  if (only && !another) return only[1];
  throw new Error(
    `it needs a default export; its functions are: ${functions.map(([name]) => name).join(", ") || "none"}`,
  );
}

async function signIn() {
  const helper = helperOf(await import(pathToFileURL(order.module).href));
  const { chromium } = createRequire(order.module)(order.driver);
  const browser = await chromium.launch({ executablePath: order.browser, args: ["--disable-gpu"] });
  const { isLocal, ...user } = order.user;
  const context = await browser.newContext({ baseURL: user.baseUrl, ignoreHTTPSErrors: isLocal });
  const page = await context.newPage();
  // A helper that writes to `localStorage` needs a page of the app.
  await page.goto(user.baseUrl, { waitUntil: "domcontentloaded" }).catch(() => {});
  const result = await helper(page, user);
  if (Array.isArray(result?.cookies ?? result?.origins)) return { state: result };
  const read = () => ({ origin: location.origin, items: Object.entries(sessionStorage) });
  return {
    token: typeof result === "string" ? result : undefined,
    sessionStorage: await page.evaluate(read).catch(() => null),
    state: await context.storageState({ indexedDB: true }),
  };
}

const answer = await signIn().catch((error) => ({ thrown: String(error?.message ?? error).split("\n")[0] }));
process.stdout.write(`\n${JSON.stringify(answer)}`, () => process.exit(0));
