// Works the review page of `a_slip_on_the_review_page_costs_nothing`.

import { expect } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { withPage } from "../support/browser.js";

/** @param {string} port */
async function serve(port) {
  const server = spawn(String(process.env.UIPROOF), ["review", "--serve", "--all", "--port", port]);
  process.on("exit", () => server.kill());
  const [line] = await once(server.stderr, "data");
  return { server, url: new URL(String(line).match(/http\S+/)[0]) };
}

const baselines = () => ["a", "b"].map((id) => readFileSync(`visual-tests/_baselines/${id}/page.png`, "base64"));
const results = () => JSON.parse(readFileSync("visual-tests/_results/visual-results.json", "utf8")).tests;
const invoice = () => results().find((test) => test.id === "invoice");

await withPage(async (page) => {
  const [{ server, url }, before] = [await serve("0"), baselines()];
  const button = (/** @type {string | RegExp} */ name, tab = page) => tab.getByRole("button", { name });
  const [why, note, problem] = [page.locator("#why"), page.getByLabel("What do you see?"), page.getByRole("alert")];
  await page.goto(url.href);
  await expect(page.locator("h2")).toHaveText("The monthly invoice");

  // Words that start with a shortcut write nothing, on a question or on a screenshot.
  await page.keyboard.type("price is fair\n");
  await expect(note).toHaveValue("price is fair");
  await expect(page.getByRole("status")).toContainText("Choose Pass, Fail or Unsure");
  await page.keyboard.type("just a remark\n");
  await expect(page.locator("h2")).toHaveText("Price list A");
  await page.keyboard.type("all quite right\n");
  await expect(page.locator("#screen i")).toBeInViewport();
  await page.reload();
  await expect(page.locator("#progress")).toHaveText("3 of 3 open");
  expect([baselines(), existsSync("visual-tests/_answers.json")]).toEqual([before, false]);

  // The note has outlasted Next and the reload.
  await expect(note).toHaveValue("price is fair");

  // A click counts while a hint shows.
  await page.keyboard.press("q");
  await button(/Price list B/).click();
  await expect(page.locator("h2")).toHaveText("Price list B");

  // A double click accepts one screenshot, however slow it is, and that can be undone.
  await button(/Price list A/).click();
  await button(/Accept$/).dblclick();
  await expect(why).toContainText("Accepted");
  await page.mouse.down();
  await page.mouse.up();
  await page.reload();
  await expect(page.locator("#items b")).toHaveText(["open", "open", "accepted"]);
  expect(baselines().map((now, at) => now === before[at])).toEqual([false, true]);
  await button(/Price list A/).click();
  await button(/Undo$/).click();
  await expect(why).toContainText("differs from its baseline");
  expect(baselines()).toEqual(before);

  // An older tab does not replace an answer that it has not seen.
  await button(/The monthly invoice/).click();
  const newer = await page.context().newPage();
  await newer.goto(url.href);
  await button(/Fail$/, newer).click();
  await newer.keyboard.type("the total is cut off\n");
  await expect(newer.locator("#finished")).toHaveText(/FAIL invoice: the reviewer finds the screen wrong/);
  await button(/Pass$/).click();
  await page.keyboard.type("$1,234.50\n");
  await expect(problem).toContainText("Already answered");
  await expect(why).toContainText("the total is cut off");
  expect(invoice().status).toBe("FAIL");

  // Now that it is seen, it can be corrected.
  await button(/Save the answer/).click();
  await expect(page.locator("#finished li").first()).toHaveText("PASS invoice: corroborated");
  await expect(page.locator("#finished")).not.toContainText("FAIL");
  expect(invoice().status).toBe("PASS");

  // A server that is down, or has been restarted, says what to do.
  await expect(page.locator("#screen img")).toHaveAttribute("alt", "The difference");
  server.kill();
  await once(server, "exit");
  await button(/Reject$/).click();
  await expect(problem).toContainText("Start `uiproof review --serve` again");
  const restarted = await serve(url.port);
  await button(/Reject$/).click();
  await expect(problem).toContainText("has been restarted");
  restarted.server.kill();
  await once(restarted.server, "exit");
});
