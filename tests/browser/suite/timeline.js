// Drives timeline pages in headless Chromium. Arguments: the browser, the combo example's page, a ten-minute match's page.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, combo, long] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
const trouble = [];
page.on("pageerror", (error) => trouble.push(error.message));
page.on("request", (request) => /^(file|data):/.test(request.url()) || trouble.push(request.url()));
const labels = () => page.locator("#chart text").allTextContents();
const keys = page.locator(".mark.keys");

await page.goto(pathToFileURL(combo).href);
assert((await labels()).includes("Kick 1.2 · rejected: blocked by State.Rooted"));
assert((await labels()).some((label) => label.startsWith("Slam 1.3 · rejected with its parent")));
assert.equal(await page.locator(".thread:not(.far)").count(), 2);

await keys.nth(2).click();
assert.match(await page.innerText("#details"), /Slam 1\.3.*Undone.*Health: 85 → 55.*cancelled.*Depends on.*Kick/s);
await page.locator("#details button").first().click();
await page.locator("#details button").first().click();
assert.equal(await page.innerText("#outcome"), "confirmed");

await page.check("#rejected");
assert.equal(await keys.count(), 2);
await page.fill("#search", " SLAM ");
assert.equal(await keys.count(), 1);
const before = await keys.boundingBox();
await page.mouse.move(before.x + 5, before.y + 5);
await page.mouse.wheel(0, 277);
await page.waitForFunction((width) => document.querySelector(".mark.keys").getBBox().width < width * 0.6, before.width);
await page.uncheck("input[name=keys]");
assert.equal(await keys.count(), 0);

const name = "<img src=x onerror=oops()>";
writeFileSync(combo, readFileSync(combo, "utf8").replaceAll('"Kick', `"${name.replace("<", "\\u003c")}`));
await page.reload();
assert.equal(await page.innerText("#details h2"), `${name} 1.2`);

// What keeps it quick is that the shapes drawn follow the screen and not the match.
await page.goto(pathToFileURL(long).href);
await page.click("#fit");
const { marks, shapes, ms } = await page.evaluate(() => {
  const start = performance.now();
  draw();
  chart.getBBox();
  return { marks: all.length, shapes: chart.childElementCount, ms: Math.round(performance.now() - start) };
});
console.log(`${marks} marks are drawn as ${shapes} shapes in ${ms} ms`);
assert(marks > 30000 && shapes < marks / 3);

assert.deepEqual(trouble, []);
await browser.close();
