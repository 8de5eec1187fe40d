#!/usr/bin/env node
// Starts the binary of this platform's package in our place: same arguments, streams, signals and exit.
"use strict";
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const { constants } = require("node:os");
const path = require("node:path");

const { version } = require("../package.json");
const platforms = require("../platforms.json");

/** uiproof's exit code for a tool that is missing. */
const INFRASTRUCTURE = 2;
const FROM_SOURCE = "Build it with Rust instead: cargo install --locked uiproof-cli";
const { platform, arch } = process;

/** @param {string} message @returns {never} */
function fail(message) {
  fs.writeSync(2, `error: ${message}\n`);
  if (process.argv.includes("--json")) {
    const document = { status: "error", exit_code: INFRASTRUCTURE, error: message, problems: [] };
    fs.writeSync(1, `${JSON.stringify(document)}\n`);
  }
  // To a coding agent, a hook that exits with 2 means "go on working", and it would never stop.
  process.exit(process.argv.includes("stop-hook") ? 1 : INFRASTRUCTURE);
}

/** @param {string} name @returns {string | undefined} */
function manifestOf(name) {
  try {
    return require.resolve(`${name}/package.json`);
  } catch {
    return undefined;
  }
}

/** The report is slow, so this is asked only after a failure. */
function failOnMusl() {
  if (platform !== "linux") return;
  const report = /** @type {{header: {glibcVersionRuntime?: string}}} */ (process.report.getReport());
  if (report.header.glibcVersionRuntime) return;
  fail(`uiproof's binary needs glibc, and this system has musl. Use an image such as node:22-slim.\n${FROM_SOURCE}`);
}

/** @returns {string} */
function findBinary() {
  if (!Object.values(platforms).some(({ os, cpu }) => os === platform && cpu === arch)) {
    fail(`uiproof has no binary for ${platform} on ${arch}.\n${FROM_SOURCE}`);
  }
  const name = `uiproof-${platform}-${arch}`;
  const manifest = manifestOf(name);
  if (!manifest) {
    failOnMusl();
    fail(
      `the package ${name}, which holds uiproof's binary, is not installed. It is an optional dependency: ` +
        "install without --omit=optional, and do not copy node_modules from another system. " +
        `If the lock file lacks it, run: npm install --save-optional ${name}@${version}`,
    );
  }
  const found = require(manifest).version;
  if (found !== version) fail(`uiproof is at ${version}, but ${name} is at ${found}. Install the same version of both`);
  return path.join(path.dirname(manifest), platform === "win32" ? "uiproof.exe" : "uiproof");
}

/** What this user types to start uiproof. @returns {string} */
function usersCommand() {
  if (process.versions.pnp) return "yarn uiproof";
  // A package manager adds its `.bin` folders to the PATH for one command only.
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((dir) => path.basename(dir) !== ".bin");
  const isGlobal = !process.env.npm_execpath && folders.some((dir) => dir && fs.existsSync(path.join(dir, "uiproof")));
  return isGlobal ? "uiproof" : "npx uiproof";
}

const binary = findBinary();
const driver = manifestOf("playwright-core");

/** @type {NodeJS.Signals[]} */
const signals = platform === "win32" ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
for (const signal of signals) {
  // On Windows the console tells the binary itself, and `kill` would leave it no time to clean up.
  process.on(signal, () => platform === "win32" || child.kill(signal));
}

// The binary reads these in `crates/core/src/launcher.rs`, and keeps them from the app.
const child = spawn(binary, process.argv.slice(2), {
  stdio: "inherit",
  env: {
    ...process.env,
    UIPROOF_LAUNCHER_PID: String(process.pid),
    UIPROOF_LAUNCHER_DRIVER: driver && path.dirname(driver),
    UIPROOF_LAUNCHER_COMMAND: usersCommand(),
  },
});

child.on("error", (error) => {
  failOnMusl();
  fail(`${binary} could not be started: ${error.message}`);
});

child.on("exit", (code, signal) => {
  if (!signal) process.exit(code);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
  // Node ignores a few signals. This is the code that a shell would give.
  process.exitCode = 128 + constants.signals[signal];
});
