// Runs the script of an `eval` step. It may be an expression, a function, or a body with `return` or `await`.
/** @param {string} script */
async (script) => {
  const globalEval = window.eval;
  let value;
  try {
    // Only compiled here, so that a script which throws a SyntaxError while running is not run twice.
    new Function(`"use strict"; class Top { static { ${script}\n} }`);
    value = () => globalEval(script);
  } catch {
    try {
      value = globalEval(`async () => (${script}\n)`);
    } catch {
      value = /\b(return|await)\b/.test(script) ? globalEval(`async () => {${script}\n}`) : () => globalEval(script);
    }
  }
  value = await value();
  if (typeof value === "function") value = await value();
  try {
    return JSON.stringify(value ?? null);
  } catch {
    return JSON.stringify(String(value));
  }
};
