// The floor: the benchmark's work through the bare DevTools protocol, with no checks and no driver.
// Usage: node floor.js BROWSER URL FLOWS, where 0 flows is one look at the page.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const [program, url, flows] = process.argv.slice(2);
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "uiproof-floor-"));
const flags = ["--headless", "--no-sandbox", "--disable-gpu", "--no-startup-window", "--remote-debugging-pipe"];
const browser = spawn(program, [...flags, `--user-data-dir=${folder}`], {
  stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  detached: true,
});

/** Who waits for an answer, by its id, or for an event, by its session and name. */
const waiting = new Map();
let [lastId, unread] = [0, ""];
browser.stdio[4].on("data", (chunk) => {
  const messages = (unread + chunk).split("\0");
  unread = messages.pop();
  for (const { id, sessionId, method, result, error } of messages.map((message) => JSON.parse(message))) {
    if (error) throw new Error(error.message);
    waiting.get(id ?? sessionId + method)?.(result);
  }
});
const expect = (key) => new Promise((resolve) => waiting.set(key, resolve));
function send(method, params = {}, sessionId = undefined) {
  browser.stdio[3].write(`${JSON.stringify({ id: ++lastId, method, params, sessionId })}\0`);
  return expect(lastId);
}

async function visit(number) {
  const context = await send("Target.createBrowserContext");
  const target = await send("Target.createTarget", { url: "about:blank", width: 1280, height: 720, ...context });
  const { sessionId } = await send("Target.attachToTarget", { ...target, flatten: true });
  const call = (method, params) => send(method, params, sessionId);
  const evaluate = async (expression) =>
    (await call("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true })).result.value;
  await call("Page.enable");
  await Promise.all([expect(`${sessionId}Page.domContentEventFired`), call("Page.navigate", { url })]);
  const { x, y } = await evaluate("field.focus(), save.getBoundingClientRect().toJSON()");
  if (number === undefined) return;
  await call("Input.insertText", { text: `Ada${number}` });
  const mouse = (type) => call("Input.dispatchMouseEvent", { type, x: x + 5, y: y + 5, button: "left", clickCount: 1 });
  await Promise.all(["mousePressed", "mouseReleased"].map(mouse));
  await evaluate("new Promise(function look(done) { out.textContent ? done() : setTimeout(look, 4, done) })");
  const { data } = await call("Page.captureScreenshot");
  fs.writeFileSync(path.join(folder, `${number}.png`), data, "base64");
  await send("Target.disposeBrowserContext", context);
}

const queue = Array(Number(flows)).keys();
const work = async () => {
  for (const number of queue) await visit(number);
};
await (Number(flows) ? Promise.all([work(), work()]) : visit());
process.kill(-browser.pid, "SIGKILL");
await once(browser, "exit");
fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
