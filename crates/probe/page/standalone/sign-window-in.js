// Runs in Node. It hands an app's window to the project's `authHelper` as a Playwright page.
/** @param {(name: string) => any} load @param {string[]} args */
async (load, [driver, endpoint, url, helper]) => {
  const browser = await load(driver).chromium.connectOverCDP(endpoint);
  const page = browser
    .contexts()[0]
    .pages()
    .find((/** @type {any} */ page) => page.url() === url);
  const loaded = await import(load("url").pathToFileURL(helper).href);
  const named = Object.entries({ ...loaded.default, ...loaded }).filter(([name]) => /login|sign_?in|auth/i.test(name));
  const signIn = [loaded.default, ...named.map(([, value]) => value)].find((value) => typeof value === "function");
  if (!signIn) throw new Error("it has no default export, and no function with login, signIn or auth in its name");
  await signIn(page);
  // Closing the connection in good order could close the window too.
  load("process").exit(0);
};
