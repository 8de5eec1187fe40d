// Books a berth in the recorder's window, with real input.
import { chromium } from "@playwright/test";

const browser = await chromium.connectOverCDP(`http://127.0.0.1:${process.argv[2]}`);
const pages = browser.contexts().flatMap((context) => context.pages());
const page = pages.find((one) => one.url().startsWith("http"));
page.on("dialog", (dialog) => dialog.accept());
await page.reload();
await page.getByRole("heading").click();
await page.getByLabel("Boat").click();
await page.keyboard.type("Terx");
for (const key of ["Backspace", "n", "Tab"]) await page.keyboard.press(key);
await page.keyboard.type("sesame-77");
for (const key of ["Tab", "ArrowDown"]) await page.keyboard.press(key);
await page.getByText("Power").click();
await page.getByText("Leave").click();
await page.getByText("Book").click();

const bar = await page.locator("uiproof-recorder").boundingBox();
await page.mouse.click(bar.x + 20, bar.y + bar.height / 2);
await page.getByText("Berth for Tern").click();
const finish = await page.locator("uiproof-recorder").boundingBox();
await page.mouse.move(finish.x + finish.width - 20, finish.y + finish.height / 2);
// The window may have gone before the driver hears of the click.
await page.mouse.down().catch(() => {});
process.exit(0);
