// Packs the npm tarballs: one for each binary that is named, and the launcher.
//
//   node npm/pack.js OUT_DIR [TARGET=]BINARY...
//
// TARGET is a key of uiproof/platforms.json, by default this machine's. The versions come from the Rust sources.
import { execSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

/** @typedef {{os: string, cpu: string}} Platform */

const root = fileURLToPath(new URL("..", import.meta.url));

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

/** @param {string} file */
const read = (file) => fs.readFileSync(path.join(root, file), "utf8");

/** @param {string} file @param {RegExp} pattern */
const find = (file, pattern) => pattern.exec(read(file))?.[1] ?? fail(`${file} has no match for ${pattern}`);

/** @param {Platform} platform */
const nameOf = (platform) => `uiproof-${platform.os}-${platform.cpu}`;

/** @type {Record<string, Platform>} */
const platforms = JSON.parse(read("npm/uiproof/platforms.json"));
const launcher = JSON.parse(read("npm/uiproof/package.json"));
const version = find("Cargo.toml", /^version = "(.+)"/m);
const driver = find("crates/probe/src/driver/toolchain.rs", /DRIVER_VERSION: &str = "(.+)"/);

/** @param {string} argument @returns {{platform: Platform, binary: string}} */
function parse(argument) {
  const [, target, binary] = /^(?:([\w-]+)=)?(.*)$/s.exec(argument) ?? [];
  const isHere = (/** @type {Platform} */ it) => it.os === process.platform && it.cpu === process.arch;
  const platform = target ? platforms[target] : Object.values(platforms).find(isHere);
  if (!platform) fail(`${argument}: the target must be one of ${Object.keys(platforms).join(", ")}`);
  if (!fs.statSync(binary, { throwIfNoEntry: false })?.isFile()) fail(`${binary} is not a file`);
  return { platform, binary };
}

/**
 * @param {string} out
 * @param {{name: string} & Record<string, unknown>} manifest
 * @param {(dir: string) => void} fill Puts the package's own files into its folder.
 */
function pack(out, manifest, fill) {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "uiproof-pack-"));
  try {
    fill(dir);
    for (const file of ["LICENSE-APACHE", "LICENSE-MIT"]) fs.copyFileSync(path.join(root, file), path.join(dir, file));
    fs.writeFileSync(path.join(dir, "package.json"), `${JSON.stringify({ ...manifest, version }, null, 2)}\n`);
    // Through a shell, because npm is a batch file on Windows.
    execSync("npm pack --loglevel=error", { cwd: dir, stdio: ["ignore", "ignore", "inherit"] });
    const tarball = `${manifest.name}-${version}.tgz`;
    fs.copyFileSync(path.join(dir, tarball), path.join(out, tarball));
    console.log(path.join(out, tarball));
  } finally {
    fs.rmSync(dir, { recursive: true });
  }
}

const [out, ...named] = process.argv.slice(2);
if (!named.length) fail("usage: node npm/pack.js OUT_DIR [TARGET=]BINARY...");
const binaries = named.map(parse);
fs.mkdirSync(out, { recursive: true });

for (const { platform, binary } of binaries) {
  const manifest = {
    name: nameOf(platform),
    description: `The binary of uiproof for ${platform.os} on ${platform.cpu}`,
    license: launcher.license,
    os: [platform.os],
    cpu: [platform.cpu],
    libc: platform.os === "linux" ? ["glibc"] : undefined,
    // Yarn would otherwise keep it in a zip file, from which it cannot run.
    preferUnplugged: true,
  };
  pack(out, manifest, (dir) => {
    const program = path.join(dir, platform.os === "win32" ? "uiproof.exe" : "uiproof");
    fs.copyFileSync(binary, program);
    fs.chmodSync(program, 0o755);
  });
}

const optionalDependencies = Object.fromEntries(Object.values(platforms).map((it) => [nameOf(it), version]));
pack(out, { ...launcher, dependencies: { "playwright-core": driver }, optionalDependencies }, (dir) => {
  fs.cpSync(path.join(root, "npm/uiproof"), dir, { recursive: true });
  fs.copyFileSync(path.join(root, "README.md"), path.join(dir, "README.md"));
});
