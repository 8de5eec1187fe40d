// Loaded into the driver before Playwright. Keeps V8's compiled form of its two bundles, which is most of its start-up.
// Node's own cache is written on a clean exit, which the driver is never given.
"use strict";
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const vm = require("node:vm");

const compile = Module.prototype._compile;
const importModuleDynamically = vm.constants?.USE_MAIN_CONTEXT_DEFAULT_LOADER;

/** Without a cache, the driver only starts more slowly. @param {() => any} attempt */
function ifPossible(attempt) {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

Module.prototype._compile = function (source, filename, ...rest) {
  if (!/^(core|utils)Bundle\.js$/.test(path.basename(filename))) return compile.call(this, source, filename, ...rest);
  const file = `${filename}.${process.arch}-${process.versions.v8}.cache`;
  const cachedData = ifPossible(() => fs.readFileSync(file));
  const script = new vm.Script(Module.wrap(source), { filename, cachedData, importModuleDynamically });
  if (!cachedData || script.cachedDataRejected) {
    // Later, so that it has the functions that loading has called.
    setImmediate(ifPossible, () => {
      fs.writeFileSync(`${file}.${process.pid}`, script.createCachedData(), { flush: true });
      fs.renameSync(`${file}.${process.pid}`, file);
    });
  }
  const scope = [this.exports, Module.createRequire(filename), this, filename, path.dirname(filename)];
  return script.runInThisContext().apply(this.exports, scope);
};
