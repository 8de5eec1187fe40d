// Loaded into each Node process and worker of the app, through NODE_OPTIONS. It hands the scripts that may hold a
// changed file to uiproof, which puts probes into them, and it logs the probes that fire. It writes only beside itself.

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const vm = require("node:vm");
const { isMainThread, parentPort, threadId } = require("node:worker_threads");

/** @typedef {{ id: number, start: [number, number] | null }} Place */

const { appendFileSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } = fs;
const now = performance.now.bind(performance);

/** @type {{ function: string, scripts: string[], templates: Record<string, Place[]>, repeatMs: number }} */
const plan = JSON.parse(readFileSync(path.join(__dirname, "plan.json"), "utf8"));
/** What a script or its map must mention to be worth a closer look. A map may escape other characters. */
const names = plan.scripts.map((file) => /[\w.-]*$/.exec(path.basename(file))?.[0] ?? "");
const PATIENCE_MS = 60_000;

function log(/** @type {string} */ event, /** @type {unknown} */ subject) {
  try {
    appendFileSync(path.join(__dirname, "events"), JSON.stringify({ [event]: subject }) + "\n");
  } catch {
    // uiproof has ended, and the app is about to.
  }
}

/** @type {Map<number, number>} */
const loggedAt = new Map();
function ran(/** @type {number} */ id) {
  if (now() - (loggedAt.get(id) ?? -Infinity) < plan.repeatMs) return;
  loggedAt.set(id, now());
  log("ran", id);
}

/** Node's loaders are synchronous, so this waits for the answer. */
function ask(/** @type {{ address: string, text: string, map?: string }} */ script) {
  const name = `${process.pid}-${threadId}`;
  const [draft, answer] = [path.join(__dirname, `${name}.draft`), path.join(__dirname, `${name}.answer`)];
  writeFileSync(draft, JSON.stringify(script));
  renameSync(draft, path.join(__dirname, "questions", name));
  const [deadline, nothing] = [now() + PATIENCE_MS, new Int32Array(new SharedArrayBuffer(4))];
  while (!existsSync(answer) && existsSync(__filename) && now() < deadline) Atomics.wait(nothing, 0, 0, 2);
  const text = readFileSync(answer, "utf8");
  rmSync(answer);
  return text || script.text;
}

/** The text of a script's source map, and whether that is a file of its own. */
function mapOf(/** @type {string} */ file, /** @type {string} */ text) {
  const at = text.lastIndexOf("//# sourceMappingURL=");
  const address = at < 0 ? undefined : /^[^=]*=([^\s"\\]+)\s*(\n\/\/.*\s*)*$/.exec(text.slice(at))?.[1];
  if (address?.startsWith("data:")) return { map: Buffer.from(address.split(",")[1], "base64").toString() };
  const own = address ? fileURLToPath(new URL(address, pathToFileURL(file))) : `${file}.map`;
  return existsSync(own) ? { map: readFileSync(own, "utf8"), isFile: true } : {};
}

function withProbes(/** @type {string} */ file, /** @type {string} */ text) {
  // Vite puts its bundled config into a folder with a dot, and Turbopack names its chunks of packages after them.
  if (names.length === 0 || /node_modules(?![/\\]\.(vite-temp|cache))/.test(file)) return text;
  try {
    const { map, isFile } = mapOf(file, text);
    const isBundle = !map && /[/\\](\.next|\.output|dist|build|out)[/\\]/.test(file);
    const mayHold = isBundle || names.some((name) => file.endsWith(name) || (map ?? text).includes(name));
    return mayHold ? ask({ address: file, text, map: isFile ? map : undefined }) : text;
  } catch {
    // The script runs without probes, so its changes stay unproven.
    return text;
  }
}

/** Puts a function of ours around a method. */
function wrap(
  /** @type {any} */ owner,
  /** @type {string} */ name,
  /** @type {(self: any, args: any[], original: Function) => any} */ around,
) {
  owner[name] = new Proxy(owner[name], { apply: (original, self, args) => around(self, args, original) });
}

function loaded(/** @type {string} */ url, /** @type {any} */ module) {
  if (!url.startsWith("file:") || !module.source || /^(json|wasm)$/.test(module.format)) return module;
  const text = typeof module.source === "string" ? module.source : new TextDecoder().decode(module.source);
  const source = withProbes(fileURLToPath(url), text);
  return source === text ? module : { ...module, source };
}

/** The hook for ES modules, which Node calls in a thread of its own. */
exports.load = async (/** @type {string} */ url, /** @type {object} */ context, /** @type {Function} */ next) =>
  loaded(url, await next(url, context));

function watchScripts() {
  wrap(Module.prototype, "_compile", (module, [text, file, ...rest], compile) => {
    const result = compile.call(module, withProbes(file, text), file, ...rest);
    if (/[/\\]express[/\\]lib[/\\]view\.js$/.test(file)) watchViews(module.exports);
    return result;
  });
  if (names.length === 0) return;
  // `register` is deprecated from Node 25 on, and `registerHooks` does not mix with other loaders before it.
  if (parseInt(process.versions.node) < 25) Module.register?.(pathToFileURL(__filename));
  else Module.registerHooks({ load: (url, context, next) => loaded(url, next(url, context)) });

  // Next's edge runtime, jiti and vite-node evaluate modules themselves.
  for (const name of ["runInContext", "runInThisContext"]) {
    wrap(vm, name, (self, [text, ...rest], run) => {
      const file = rest.at(-1)?.filename ?? rest.at(-1);
      if (name === "runInContext" && vm.isContext(rest[0])) rest[0][plan.function] ??= ran;
      return run.call(self, typeof file === "string" ? withProbes(file, text) : text, ...rest);
    });
  }
  // So does Vite for SSR. Its maps count the two lines that come before the body of such a function.
  const { prototype } = async function () {}.constructor;
  const construct = (/** @type {any} */ original, /** @type {any[]} */ args) => {
    const file = /\n\/\/# sourceURL=(.+)/.exec(args.at(-1))?.[1];
    return new original(...(file ? [...args.slice(0, -1), withProbes(file, `\n\n${args.at(-1)}`).slice(2)] : args));
  };
  Object.defineProperty(prototype, "constructor", { value: new Proxy(prototype.constructor, { construct }) });
}

/** Express renders a view in any language. Only EJS is given probes for its branches. */
function watchViews(/** @type {Function} */ View) {
  wrap(View.prototype, "render", (view, args, render) => {
    for (const { id, start } of plan.templates[view.path] ?? []) if (!start) ran(id);
    return render.apply(view, args);
  });
}

function watchEjs() {
  wrap(fs, "readFileSync", (self, args, read) => {
    const content = read.apply(self, args);
    const places = typeof args[0] === "string" && args[0].endsWith(".ejs") && plan.templates[path.resolve(args[0])];
    // Other readers, such as a scanner of class names, get the file as it is.
    if (!places || !/[/\\]ejs[/\\]/.test(new Error().stack ?? "")) return content;
    const lines = String(content)
      .replace(/^\uFEFF/, "")
      .split("\n")
      .map((line) => Buffer.from(line));
    for (const { id, start } of places) {
      const [line, column] = start ?? [1, 0];
      const [own, tag] = [lines[line - 1], Buffer.from(`<% globalThis.${plan.function}?.(${id}) %>`)];
      if (own) lines[line - 1] = Buffer.concat([own.subarray(0, column), tag, own.subarray(column)]);
    }
    log("loaded", { path: path.resolve(args[0]), placed: places.map(({ id }) => id) });
    return lines.join("\n");
  });
}

// Node loads this into the thread of its hooks too, which alone has no parent.
if (isMainThread || parentPort) {
  Object.defineProperty(globalThis, plan.function, { value: ran, configurable: true });
  watchScripts();
  if (Object.keys(plan.templates).some((file) => file.endsWith(".ejs"))) watchEjs();
}
