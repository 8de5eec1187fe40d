// A page in a real browser, for what a flow cannot do: two tabs, Back, and keys at a person's speed.

import { chromium } from "@playwright/test";

/** Gives `use` a page, and fails if a script of it throws. @param {(page: import("@playwright/test").Page) => Promise<void>} use */
export async function withPage(use) {
  const browser = await chromium.launch({ executablePath: process.env.TEST_BROWSER });
  try {
    const context = await browser.newContext({ viewport: { width: 1280, height: 720 } });
    /** @type {Error[]} */
    const errors = [];
    context.on("weberror", (thrown) => errors.push(thrown.error()));
    await use(await context.newPage());
    if (errors.length) throw errors[0];
  } finally {
    await browser.close();
  }
}
