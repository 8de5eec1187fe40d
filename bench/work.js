// The work that the benchmark times: one page, and the same steps on it for each tool.
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";

const PAGE = `<!doctype html><html lang=en><meta charset=utf-8><title>Shop</title><h1>Order</h1>
<label>Name <input id=field></label><button id=save>Save</button><p id=out></p>
<script>save.onclick = async () => { await fetch("/orders", {method: "POST"}); out.textContent = "Saved " + field.value }</script>`;

const BASKET = `<!doctype html><html lang=en><meta charset=utf-8><title>Basket</title><h1>Basket</h1>
<button id=add>Add</button><p>Items: <span id=count>0</span></p>
<script>add.onclick = async () => { await fetch("/orders", {method: "POST"}); count.textContent++ }</script>`;

const ROW = `<tr><td><a href=/>Order</a><td><span class=tag>Paid</span><td>Ada Kiln of the potteries<td><b>48.00</b><td><button>Edit</button>`;
/** 2,000 elements, with three breakpoints and a dark scheme. */
const TABLE = `<!doctype html><html lang=en><meta charset=utf-8><title>Orders</title><style>
header { position: sticky; top: 0; background: #235; color: #fff } .tag { background: #cfc } tr:nth-child(odd) { background: #eee }
@media (min-width: 640px) { td { padding: 2px } } @media (min-width: 768px) { td { padding: 4px } } @media (min-width: 1024px) { td { padding: 8px } }
@media (prefers-color-scheme: dark) { :root { color-scheme: dark } .tag, tr:nth-child(odd) { background: #333 } }
</style><header>Orders</header><div style="overflow-x: auto"><table>${ROW.repeat(200)}</table></div>`;

/** A table of about so many elements, whose buttons run `script`. */
const orders = (elements, script) =>
  `<!doctype html><html lang=en><meta charset=utf-8><title>Orders</title><h1>Orders</h1><p id=out></p><table>` +
  Array.from(
    { length: Math.floor(elements / 6) },
    (_, at) =>
      `<tr><td>Order ${at}<td><a href=/${at}>Open ${at}</a><td><button onclick="${script}">Pick ${at}</button>`,
  ).join("");
const PICKS = "out.textContent = 'Picked'";
const PAGES = {
  "/table": TABLE,
  "/basket": BASKET,
  "/sound": orders(30, PICKS),
  "/throws": orders(30, "gone()"),
  "/small": orders(5000, PICKS),
  "/large": orders(50_000, PICKS),
};

export const pick = (page) =>
  `steps: [{action: open, url: /${page}}, {action: click, target: Pick 3}, {action: assert_text, expected: Picked}]`;

export const LAYOUT = "steps: [{action: open, url: /table}, {action: assert_layout}]";

const flow = (number) => `steps:
  - {action: open, url: /}
  - {action: fill, target: Name, value: Ada${number}}
  - {action: click, target: Save}
  - {action: assert_text, expected: Saved Ada${number}}
  - {action: screenshot, filename: end-${number}.png}
`;

const suite = (flows) => `const { test, expect } = require("@playwright/test");
for (let number = 0; number < ${flows}; number++)
  test("order " + number, async ({ page }, info) => {
    await page.goto("/");
    await page.getByLabel("Name").fill("Ada" + number);
    await page.getByRole("button", { name: "Save" }).click();
    await expect(page.getByText("Saved Ada" + number)).toBeVisible();
    await page.screenshot({ path: info.outputPath("end.png"), fullPage: true });
  });`;

const LOOK = `const { test, expect } = require("@playwright/test");
test("look", async ({ page }) => {
  await page.goto("/");
  await expect(page.locator("#save")).toBeVisible();
});`;

export const PROBE = `assertions:\n  - {page: /, checks: [{selector: "#save", expect: visible}]}\n`;

export async function serve() {
  const server = http.createServer(({ url }, answer) =>
    answer.setHeader("Content-Type", "text/html").end(PAGES[url] ?? PAGE),
  );
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve).unref());
  return `http://127.0.0.1:${server.address().port}`;
}

/** Writes a project for both tools into a folder that goes with this process. */
export function project(url, browser, flows) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "uiproof-bench-"));
  process.on("exit", () => fs.rmSync(folder, { recursive: true, force: true }));
  const use = { baseURL: url, launchOptions: { executablePath: browser } };
  const files = [
    ["playwright.config.js", `module.exports = ${JSON.stringify({ fullyParallel: true, workers: 2, use })};`],
    ["suite.spec.js", suite(flows)],
    ["look.spec.js", LOOK],
    ["probe.yaml", PROBE],
    ["visual-tests/_config.yaml", `base_url: ${url}\nworkers: 2\n`],
    ...Array.from({ length: flows }, (_, number) => [`visual-tests/order-${number}.yaml`, flow(number)]),
  ];
  fs.mkdirSync(path.join(folder, "visual-tests"));
  for (const [name, text] of files) fs.writeFileSync(path.join(folder, name), text);
  return folder;
}
