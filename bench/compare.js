// Times uiproof beside Playwright Test and the floor, and prints the tables of docs/performance.md. Run scripts/bench.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { parseArgs } from "node:util";
import { startApp, TESTS } from "./dev-server.js";
import { LAYOUT, pick, PROBE, project, serve } from "./work.js";

const FLOWS = 48;
const { values, positionals } = parseArgs({
  options: { rounds: { type: "string", default: "5" }, flows: { type: "string", default: "2000" } },
  allowPositionals: true,
});
const COMPARED = ["suite", "dev", "cold", "warm", "act", "plan"];
const wanted = positionals.length ? positionals : [...COMPARED, "layout", "failure", "page"];
const root = path.dirname(import.meta.dirname);
const uiproof = path.resolve(process.env.UIPROOF);
const onPath = (name) => process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, name));
const browser =
  process.env.UIPROOF_BROWSER ?? ["chromium-headless-shell", "chromium"].flatMap(onPath).find(fs.existsSync);
if (!browser) throw new Error("set UIPROOF_BROWSER to the path of a Chromium, for all three to use");
const env = { ...process.env, UIPROOF_BROWSER: browser, NODE_PATH: path.join(root, "node_modules") };
const url = await serve();
const folder = project(url, browser, FLOWS);

/** A command that must end with `exit`: another outcome could be timed as a short run. */
const command =
  (program, args, { cwd = folder, follow = () => {}, exit = 0 } = {}) =>
  async () => {
    const child = spawn(program, args, { cwd, env, stdio: ["ignore", "pipe", "inherit"] });
    let said = "";
    child.stdout.on("data", (chunk) => (said = (said + chunk).slice(-4000)));
    const timer = setInterval(follow, 500, child.pid);
    const [code] = await once(child, "close");
    clearInterval(timer);
    if (code !== exit) throw new Error(`${program} ${args.join(" ")} exited with ${code}:\n${said}`);
  };
const playwright = (spec, options) =>
  command("node", [path.join(root, "node_modules/@playwright/test/cli.js"), "test", spec], options);
const floor = (flows) => command("node", [path.join(root, "bench/floor.js"), browser, url, String(flows)]);

async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

/** The three take turns, so that each share compares runs that met the same machine. */
async function compare(title, ours, theirs, bare) {
  const rounds = [];
  for (let round = 0; round <= Number(values.rounds); round++)
    rounds.push([await seconds(ours), await seconds(theirs), bare && (await seconds(bare))]);
  // The first round fills the caches.
  rounds.shift();
  const time = (column) => `${median(rounds.map((times) => times[column])).toPrecision(3)} s`;
  const share = (column) => median(rounds.map((times) => times[column] / times[1])).toPrecision(2);
  row(title, time(0), time(1), share(0), bare ? share(2) : "");
}

/** Gives `work` the function that calls a tool of an MCP server, and fails unless the answer has a status. */
async function withServer(work) {
  const server = spawn(uiproof, ["mcp"], { cwd: folder, env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = readline.createInterface(server.stdout)[Symbol.asyncIterator]();
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let id = 0;
  async function ask(method, params) {
    send({ id: ++id, method, params });
    for (;;) {
      const answer = JSON.parse((await lines.next()).value);
      if (answer.id === id) return answer.result;
    }
  }
  const clientInfo = { name: "bench", version: "1" };
  await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  send({ method: "notifications/initialized" });
  await work(async (name, input, status) => {
    const result = await ask("tools/call", { name, arguments: input });
    if (result?.structuredContent?.status !== status) throw new Error(JSON.stringify(result));
    return result.structuredContent.summary;
  });
  server.stdin.end();
  await once(server, "close");
}

async function warm(call) {
  const probe = () => call("probe", { spec: PROBE }, "confirmed");
  await compare("One probe on a warm browser", probe, playwright("look.spec.js"));
}

/** Each click sends a write and changes a text, which the answer must tell. */
async function act(call) {
  await call("act", { steps: [{ action: "open", url: "/basket" }] }, "done");
  let count = 0;
  const click = async () => {
    const answer = await call("act", { steps: [{ action: "click", target: "Add" }] }, "done");
    if (!answer.includes(`Items: ${++count}`) || !answer.includes("POST /orders")) throw new Error(answer);
  };
  await compare("An `act` with one click", click, playwright("look.spec.js"));
}

async function dev() {
  const { folder: cwd, specs, edit } = await startApp(browser);
  const theirs = playwright("suite.spec.js", { cwd: specs });
  await compare(`${TESTS.length} flows on Vite's dev server`, command(uiproof, ["run", "--all"], { cwd }), theirs);
  const verify = () => (edit(), command(uiproof, ["verify"], { cwd })());
  await compare("`verify` there, after an edit to one page", verify, theirs);
}

/** The resident MiB of uiproof itself, and the proportional MiB of all below it. Linux only. */
function memoryOf(pid) {
  const read = (pid, file) => {
    try {
      return fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
    } catch {
      return "";
    }
  };
  const mebibytes = (text, field) => Number(text.match(new RegExp(`^${field}:\\s+(\\d+)`, "m"))?.[1] ?? 0) / 1024;
  const parents = fs.readdirSync("/proc").map((other) => [other, read(other, "stat").split(") ")[1]?.split(" ")[1]]);
  const below = (top) => parents.flatMap(([other, parent]) => (parent === top ? [other, ...below(other)] : []));
  const others = below(String(pid)).reduce((sum, other) => sum + mebibytes(read(other, "smaps_rollup"), "Pss"), 0);
  return [mebibytes(read(pid, "status"), "VmHWM"), others];
}

async function scale() {
  console.log("\n| Flows | Time for each | uiproof's peak memory | Driver's and browser's |\n|---|---|---|---|");
  for (const flows of [Math.ceil(values.flows / 10), Number(values.flows)]) {
    let peaks = [0, 0];
    const follow = (pid) => (peaks = memoryOf(pid).map((now, index) => Math.max(now, peaks[index])));
    const time = await seconds(command(uiproof, ["run"], { cwd: project(url, browser, flows), follow }));
    row(flows, `${Math.round((time / flows) * 1000)} ms`, ...peaks.map((peak) => `${Math.round(peak)} MiB`));
  }
}

/** Gives the function that runs one flow, and tells the seconds of the whole command and of its second step. */
function oneFlow(text, exit = 0) {
  const cwd = project(url, browser, 0);
  fs.writeFileSync(path.join(cwd, "visual-tests/flow.yaml"), text);
  return async () => {
    const whole = await seconds(command(uiproof, ["run"], { cwd, exit }));
    const results = JSON.parse(fs.readFileSync(path.join(cwd, "visual-tests/_results/visual-results.json"), "utf8"));
    return { whole, step: results.tests[0].steps[1].duration_ms / 1000 };
  };
}

/** The median `part` of each of `flows`, which take turns. */
async function medians(part, ...flows) {
  const times = flows.map(() => []);
  for (let round = 0; round <= Number(values.rounds); round++)
    for (const [at, flow] of flows.entries()) times[at].push((await flow())[part]);
  return times.map((own) => median(own.slice(1)));
}

async function layout() {
  const [time] = await medians("step", oneFlow(LAYOUT));
  console.log(`\n\`assert_layout\` on 2,000 elements: ${time.toPrecision(3)} s`);
}

const ratio = (title, [one, other]) =>
  console.log(`\n${title}: ${one.toPrecision(3)} s / ${other.toPrecision(3)} s = ${(one / other).toPrecision(2)}`);

const WORK = {
  suite: () =>
    compare(`${FLOWS} flows, 2 workers`, command(uiproof, ["run"]), playwright("suite.spec.js"), floor(FLOWS)),
  dev,
  cold: () =>
    compare("One probe from cold", command(uiproof, ["probe", "probe.yaml"]), playwright("look.spec.js"), floor(0)),
  warm: () => withServer(warm),
  act: () => withServer(act),
  async plan() {
    for (const name of ["plan", "verify"])
      await compare(
        `\`${name}\`, with no UI file changed`,
        command(uiproof, [name, "--changed", "README.md"]),
        playwright("look.spec.js"),
      );
  },
  layout,
  failure: async () =>
    ratio(
      "A flow that throws / one that passes",
      await medians("whole", oneFlow(pick("throws"), 1), oneFlow(pick("sound"))),
    ),
  page: async () =>
    ratio(
      "A click at 50,000 elements / at 5,000",
      await medians("step", oneFlow(pick("large")), oneFlow(pick("small"))),
    ),
  scale,
};
const unknown = wanted.find((name) => !Object.hasOwn(WORK, name));
if (unknown) throw new Error(`there is no benchmark ${unknown}; use ${Object.keys(WORK).join(", ")}`);
const version = execFileSync(browser, ["--version"], { encoding: "utf8" }).trim();
console.log(`${os.availableParallelism()} cores of ${os.cpus()[0].model}, ${version}, Node ${process.version}`);
if (wanted.some((name) => COMPARED.includes(name)))
  console.log("\n| Work | uiproof | Playwright Test | Share | Floor's share |\n|---|---|---|---|---|");
for (const [name, work] of Object.entries(WORK)) if (wanted.includes(name)) await work();
