// The work on a dev server: the React app in bench/app, with the same 24 tests for each tool.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { setTimeout } from "node:timers/promises";
import { project } from "./work.js";

const VITE = ["node_modules/vite/bin/vite.js", "--host", "127.0.0.1", "--port"];
const EDITED = "pages/Firing.jsx";

/** Each test is a page, a button and the text that it brings. Two reach the file that is edited. */
export const TESTS = [
  ...Array(2).fill(["/firing", "Load a pot", "In the kiln: 1"]),
  ...Array.from({ length: 22 }, (_, at) => ["Bowl", "Jug"][at % 2]).map((it) => ["/", `Pick ${it}`, `Picked: ${it}`]),
];

const flow = ([url, button, text], number) => `steps:
  - {action: open, url: ${url}}
  - {action: click, target: ${button}}
  - {action: assert_text, expected: "${text}"}
  - {action: screenshot, filename: end-${number}.png}
`;

const SPEC = `const { test, expect } = require("@playwright/test");
for (const [number, [url, name, text]] of ${JSON.stringify(TESTS)}.entries())
  test("pot " + number, async ({ page }, info) => {
    await page.goto(url);
    await page.getByRole("button", { name }).click();
    await expect(page.getByText(text)).toBeVisible();
    await page.screenshot({ path: info.outputPath("end.png"), fullPage: true });
  });`;

async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Starts the app from a repository of its own. `edit` makes another sound change to one page. */
export async function startApp(browser) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const [folder, specs] = [project(url, browser, 0), project(url, browser, 0)];
  fs.writeFileSync(path.join(specs, "suite.spec.js"), SPEC);
  fs.cpSync(path.join(import.meta.dirname, "app"), folder, { recursive: true });
  fs.symlinkSync(path.join(import.meta.dirname, "../node_modules"), path.join(folder, "node_modules"));
  const write = (name, text) => fs.writeFileSync(path.join(folder, name), text);
  write("package.json", JSON.stringify({ private: true, devDependencies: { vite: "*" } }));
  write("vite.config.mjs", `export default { cacheDir: ".vite" };`);
  write(".gitignore", "node_modules\n.vite\n");
  write("visual-tests/_config.yaml", `base_url: ${url}\nworkers: 2\napp: {start: "node ${VITE.join(" ")} {port}"}\n`);
  TESTS.forEach((test, number) => write(`visual-tests/pot-${number}.yaml`, flow(test, number)));
  const author = ["-c", "user.name=Bench", "-c", "user.email=bench@example.test", "-c", "commit.gpgsign=false"];
  for (const args of ["init -q -b main", "add -A", "commit -qm Start"])
    execFileSync("git", [...author, ...args.split(" ")], { cwd: folder });

  const server = spawn("node", [...VITE, String(port)], { cwd: folder, stdio: ["ignore", "ignore", "inherit"] });
  process.on("exit", () => server.kill());
  server.unref();
  while (!(await fetch(url).catch(() => undefined))) {
    if (server.exitCode !== null) throw new Error("Vite did not start");
    await setTimeout(100);
  }
  const text = fs.readFileSync(path.join(folder, EDITED), "utf8");
  let edits = 0;
  const edit = () => write(EDITED, text.replace("pots + 1", `pots + ${++edits + 1} - ${edits}`));
  return { folder, specs, edit };
}
