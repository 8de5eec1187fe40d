// Writes the bundles that the crates embed. With `--check`, fails if a committed one is stale.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";

const root = import.meta.dirname;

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

const bundles = { "crates/core/bundles/page.bundle.js": page };

for (const [file, text] of Object.entries(bundles)) {
  if (!process.argv.includes("--check")) {
    writeFileSync(join(root, file), text);
  } else if (readFileSync(join(root, file), "utf8") !== text) {
    console.error(`${file} is stale: run \`npm run bundle\``);
    process.exitCode = 1;
  }
}
