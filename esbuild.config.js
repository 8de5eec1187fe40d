// Writes the bundles that the crates embed. With `--check`, fails if a committed one is stale.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";

const root = import.meta.dirname;
const read = (/** @type {string} */ file) => readFileSync(join(root, file), "utf8");

/** @param {import("esbuild").BuildOptions} options */
function bundle(options) {
  // The type checker's `strict` must not put the page's callbacks into strict mode.
  const { outputFiles } = buildSync({ absWorkingDir: root, bundle: true, tsconfigRaw: {}, ...options, write: false });
  return outputFiles[0].text;
}

// Every document of every flow has to parse it, so it is minified.
const page = bundle({
  entryPoints: ["crates/probe/page/main.js"],
  inject: ["crates/probe/page/browser-globals.js"],
  format: "iife",
  minify: true,
  lineLimit: 500,
});

/** A file of `standalone`, as the text of an expression. @param {string} name */
const standalone = (name) =>
  JSON.stringify(`(${read(`crates/probe/page/standalone/${name}.js`).replace(/;\s*$/, "")})`);
const specHelpers = bundle({
  entryPoints: ["crates/core/src/export/runtime/main.ts"],
  external: ["@playwright/test", "node:*"],
  define: { EVALUATE_SCRIPT: standalone("evaluate"), OFFLINE_SCRIPT: standalone("offline") },
  format: "esm",
});
// A spec that stands alone shares one scope with the helpers, and calls them by name.
const renamed = /^ {2}\w+ as (\w+),?$/m.exec(specHelpers)?.[1];
if (renamed) throw new Error(`the helper \`${renamed}\` has the name of another function in the bundle`);

const { version } = JSON.parse(read("node_modules/json-p3/package.json"));
const jsonP3 = bundle({
  stdin: { contents: 'export { query } from "json-p3";', resolveDir: root },
  banner: { js: `/*! json-p3 ${version}, for JSONPath (RFC 9535)\n\n${read("node_modules/json-p3/LICENCE")}*/` },
  globalName: "jsonP3",
  format: "iife",
  minify: true,
  lineLimit: 500,
});

const bundles = {
  "crates/core/bundles/page.bundle.js": page,
  "crates/core/bundles/spec-helpers.bundle.js": specHelpers,
  "crates/core/bundles/json-p3.bundle.js": jsonP3,
};

for (const [file, text] of Object.entries(bundles)) {
  if (!process.argv.includes("--check")) {
    writeFileSync(join(root, file), text);
  } else if (read(file) !== text) {
    console.error(`${file} is stale: run \`npm run bundle\``);
    process.exitCode = 1;
  }
}
