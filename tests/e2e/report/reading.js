// Reads the report of `the_report_leads_its_reader_to_each_failure`.

import { expect } from "@playwright/test";
import { pathToFileURL } from "node:url";
import { withPage } from "../support/browser.js";

await withPage(async (page) => {
  await page.goto(pathToFileURL("visual-tests/_results/report/index.html").href);
  const [save, prices, asks] = ["save", "prices", "asks"].map((id) => page.locator(`#flow-${id}`));
  const search = page.getByRole("searchbox");

  // The step that failed has its own screen, and the later page is not called the failure.
  const screen = save.locator("figure:visible");
  await expect(screen).toContainText("The screen when step 2 failed");
  await expect(screen.locator("img")).toHaveAttribute("src", /failure\.png$/);
  await expect(screen.locator("rect")).toHaveCount(1);
  await expect(save.locator("tr.fail:visible td").last()).toHaveText("500");
  await save.getByRole("tab").last().click();
  await expect(screen).toHaveText("The screen after step 4");

  // Marks and counts agree with the verdicts.
  await expect(page.locator("h1")).toHaveText("2 of 5 flows failed, and 1 is stale");
  await expect(page.locator("[data-filter]")).toHaveText(["All 5", "Failed 2", "Stale 1", "Undecided 1", "Passed 1"]);
  await expect(asks.locator('[role="tab"] .tick')).toHaveText(["✓", "?", "?", "?", "?"]);

  // The view is at the first change, with the slider's handle, and goes on to the next.
  const viewport = prices.locator(".comparison .viewport");
  await viewport.scrollIntoViewIfNeeded();
  await expect(prices.locator("rect").first()).toBeInViewport({ ratio: 0.99 });
  await expect(prices.locator("rect").last()).not.toBeInViewport();
  const handle = await prices.locator(".divider").evaluate((divider) => {
    const { x } = divider.getBoundingClientRect();
    const { y, height } = divider.closest(".viewport").getBoundingClientRect();
    divider.style.pointerEvents = "auto";
    // Beside the line, only the handle can be hit.
    return Array.from({ length: height }).some((_, row) => document.elementFromPoint(x + 8, y + row) === divider);
  });
  expect(handle).toBe(true);
  await prices.getByRole("button", { name: "Next change" }).click();
  await expect(prices.locator("rect").last()).toBeInViewport({ ratio: 0.99 });

  // Every flow has the phrase "no request" somewhere, and one waits for 500ms.
  for (const word of ["request", "500"]) {
    await search.fill(word);
    await expect(page.locator(".flow:visible .title b")).toHaveText(["save"]);
  }

  // Back leads to the same place.
  await page.getByRole("button", { name: "Failed 2" }).click();
  await page.getByRole("button", { name: "Dark theme" }).click();
  await page.locator("#flow-gone").evaluate((flow) => flow.removeAttribute("open"));
  await screen.getByRole("link").click();
  await expect(page).toHaveURL(/end\.png$/);
  await page.goBack();
  await expect(search).toHaveValue("500");
  await expect(page.locator(".flow:visible .title b")).toHaveText(["save"]);
  await expect(page.locator('header [aria-pressed="true"], .tools [aria-pressed="true"]')).toHaveText([
    "Dark theme",
    "Failed 2",
  ]);
  await expect(screen).toHaveText("The screen after step 4");
  await expect(page.locator("#flow-gone")).not.toHaveAttribute("open");
});
