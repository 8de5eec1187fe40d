// Runs the script of an `electronChecks` entry in the main process.
/** @param {string} script */
async (script) => {
  const { load } = Reflect.get(globalThis, Symbol.for("uiproof"));
  const electron = load("electron");
  /** @param {Function} check @param {unknown} argument */
  const evaluate = (check, argument) => check(electron, argument);
  const run = new Function(
    "electronApp",
    "electron",
    "require",
    `return (async () => (${script.trim().replace(/;$/, "")}\n))()`,
  );
  const value = await run({ evaluate }, electron, load);
  return (typeof value === "function" ? await value(electron) : value) ?? null;
};
