// The part of Electron's API that the test app uses, on top of Chromium in app mode.
const { spawn } = require("node:child_process");
const { EventEmitter } = require("node:events");
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

// Electron leaves all of its command line in `process.argv`.
process.argv.splice(1, 1);
const args = process.argv.slice(1);
const preloads = args.filter((_, at) => args[at - 1] === "-r");
const switches = args.filter((arg) => arg.startsWith("--"));
const profile = switches.find((arg) => arg.startsWith("--user-data-dir=")).split("=")[1];
const paths = { userData: profile };

async function devtools(call, method = "GET") {
  const [port] = fs.readFileSync(path.join(profile, "DevToolsActivePort"), "utf8").split("\n");
  return (await fetch(`http://127.0.0.1:${port}/json/${call}`, { method })).text();
}

// In Electron, DevTools is a page like any other, and logs errors about what Electron lacks.
async function openDevTools() {
  const { ws: WebSocket } = require("playwright-core/lib/utilsBundle");
  const tools = JSON.parse(await devtools("new?devtools://devtools/bundled/devtools_app.html", "PUT"));
  const socket = new WebSocket(tools.webSocketDebuggerUrl);
  const expression = `console.error("Request Autofill.enable failed.")`;
  const complain = () => socket.send(JSON.stringify({ id: 1, method: "Runtime.evaluate", params: { expression } }));
  socket.on("open", () => setInterval(complain, 100));
}

class BrowserWindow {
  constructor({ width, height }) {
    this.size = `--window-size=${width},${height}`;
    this.webContents = { openDevTools };
  }

  async loadFile(file, { query }) {
    const url = pathToFileURL(file) + (query ? `?${new URLSearchParams(query)}` : "");
    const quiet = ["--no-first-run", "--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
    spawn("chromium", [...switches, ...quiet, this.size, `--app=${url}`], { stdio: ["ignore", "ignore", "inherit"] });
    while (!this.id) {
      await new Promise((resolve) => setTimeout(resolve, 50));
      this.id = JSON.parse(await devtools("list").catch(() => "[]")).find((target) => target.url === url)?.id;
    }
  }

  close() {
    devtools(`close/${this.id}`);
  }
}

const electron = {
  BrowserWindow,
  ipcMain: new EventEmitter(),
  // A real dialog would wait for a person.
  dialog: { showMessageBoxSync: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) },
  app: Object.assign(new EventEmitter(), {
    whenReady: async () => {},
    getPath: (name) => paths[name],
    setPath: (name, value) => (paths[name] = value),
    exit: (status) => process.exit(status),
  }),
};
const load = Module._load;
Module._load = (name, ...rest) => (name === "electron" ? electron : load(name, ...rest));

try {
  if (!process.env.NOTES_INSTALLED) preloads.forEach((module) => require(module));
  require(path.resolve(process.env.NOTES_INSTALLED ?? args.find((arg) => !arg.startsWith("-") && !preloads.includes(arg))));
} catch (error) {
  console.error("App threw an error during load\n", error);
  setInterval(() => {}, 1000);
}
