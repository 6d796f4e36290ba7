// The arena as a visitor meets it, served by the README's command. Set SHOTS to a folder to keep pictures of it.
import assert from "node:assert/strict";
import { ORIGIN, sleep } from "./stage.js";

const DESKTOP = { width: 1280, height: 720 };

async function serve(stage) {
  const server = stage.run(`${process.env.PROGRAMS}/serve-arena`, ["--port", "0", "--bots", "0"]);
  for await (const line of server.lines) {
    const [url] = line.match(/http:\S+/) ?? [];
    if (url) return { url, close: server.close };
  }
  throw new Error("the arena was not served");
}

const playing = (page) => page.waitForSelector("#obstacle", { state: "hidden" });
const shows = (page, selector, text) => page.locator(selector, { hasText: text }).waitFor();
const shoot = (page, name) => process.env.SHOTS && page.screenshot({ path: `${process.env.SHOTS}/${name}.png` });
const shieldIsCoolingDown = (page) => shows(page, "#slots li:nth-child(7) b", /\d/);

async function timelineShows(page, pattern) {
  await page.click("#open-timeline");
  await page.frameLocator("#timeline iframe").locator("#fit").click();
  assert.match(await page.getAttribute("#timeline iframe", "srcdoc"), pattern);
  await page.click("#timeline form button");
}

export const scenarios = {
  async "arena: a visitor plays against bots at once, from any web server"(stage) {
    const page = await stage.tab(`${ORIGIN}/arena/index.html`, DESKTOP);
    await playing(page);
    await page.keyboard.press("r");
    await shieldIsCoolingDown(page);
    await page.locator("#latency").fill("300");
    await shows(page, "#summary", /round trip (29|3\d)\d ms/);
    await page.mouse.move(700, 250);
    await page.keyboard.down("a");
    for (const key of ["Space", "e", "Space"]) await page.keyboard.press(key, { delay: 400 });
    await page.mouse.down();
    await sleep(700);
    await shoot(page, "bots");
    await page.mouse.up();
    await timelineShows(page, /"tone":"(confirmed|rejected)"[^}]*"label":"Shield/);
  },

  async "arena: it fits any window, and nothing overlaps"(stage) {
    const page = await stage.tab(`${ORIGIN}/arena/index.html`, DESKTOP);
    await playing(page);
    for (const [width, height] of [[1920, 1080], [1024, 640], [800, 450], [400, 800]]) {
      await page.setViewportSize({ width, height });
      const boxes = await Promise.all(["header", "#field", "#slots", "footer"].map((it) => page.locator(it).boundingBox()));
      for (const [index, box] of boxes.entries()) {
        const fits = box.x >= 0 && box.x + box.width <= width + 1 && box.y + box.height <= (boxes[index + 1]?.y ?? height) + 1;
        assert(fits && boxes[1].height > height / 3, JSON.stringify({ width, height, boxes }));
      }
      await sleep(100);
      await shoot(page, `${width}`);
    }
  },

  async "arena: a visitor joins the server, keeps their fighter over a reload, and is told when it goes"(stage) {
    const server = await serve(stage);
    const page = await stage.tab(server.url, DESKTOP);
    await page.click("#mode-server");
    await shows(page, "#summary", "WebTransport");
    await playing(page);
    await page.keyboard.press("r");
    await sleep(500);
    await page.reload();
    await shieldIsCoolingDown(page);
    await server.close();
    await shows(page, "#obstacle.bad", /Cannot reach the server.*WebTransport to .*WebSocket to /s);
    await shoot(page, "gone");
  },

  async "arena: a visitor opens a room, and a friend joins by its link"(stage) {
    const server = await serve(stage);
    const page = await stage.tab(server.url, DESKTOP);
    await page.click("#mode-room");
    await shows(page, "#summary", "players 1");
    await page.click("#invite");
    await shows(page, "#invite", "Copied");
    const friend = await stage.tab(await page.evaluate(() => navigator.clipboard.readText()), { width: 640, height: 480 });
    await Promise.all([page, friend].map((it) => shows(it, "#summary", "players 2")));
    await playing(friend);
    await friend.keyboard.press("r");
    await sleep(500);
    await friend.reload();
    await shieldIsCoolingDown(friend);
    await shoot(page, "room");
    await timelineShows(page, /Shield|Guarded/);
  },

  async "arena: a visitor who is killed sees the kill cam, and can watch the replay and skip in it"(stage) {
    const page = await stage.tab(`${ORIGIN}/arena/index.html`, DESKTOP);
    await page.locator("#caption", { hasText: "Kill cam" }).waitFor({ timeout: 180_000 });
    await sleep(1500);
    await shoot(page, "kill-cam");
    await page.waitForSelector("#caption", { state: "hidden" });
    await page.click("#replay");
    await shows(page, "#caption", "Replay");
    for (let skips = 0; skips < 40; skips++) await page.keyboard.press("ArrowLeft");
    await shows(page, "#caption", /Replay 0:0[0-4]/);
    await shoot(page, "replay");
    await page.keyboard.press("p");
    await page.locator("#caption", { hasText: "Replay" }).waitFor({ state: "hidden" });
  },

  async "tutorial: two players meet in the book's duel, and one stuns the other"(stage) {
    const signaller = stage.run(`${process.env.PROGRAMS}/precast-signal`, ["--listen", "127.0.0.1:0"]);
    const [address] = (await signaller.lines.next()).value.match(/ws:\S+/);
    const open = () => stage.tab(`${ORIGIN}/tutorial/index.html?signaller=${address}`, { width: 820, height: 420 });
    const hasColour = (colour) => {
      const row = document.querySelector("canvas").getContext("2d").getImageData(0, 200, 800, 1).data;
      return row.join().includes(colour);
    };
    const [BLUE, RED, GOLD] = ["65,105,225,255", "255,99,71,255", "255,215,0,255"];
    const first = await open();
    await first.waitForFunction(hasColour, BLUE);
    const second = await open();
    await Promise.all([first, second].map((page) => page.waitForFunction(hasColour, RED)));
    await second.keyboard.down("z");
    await first.waitForFunction(hasColour, GOLD);
  },

  async "arena: it says in words why it cannot start"(stage) {
    await shows(await stage.tab(`${ORIGIN}/arena/index.html?server`), "#obstacle.bad", "names no server");
    const { url } = await serve(stage);
    await shows(await stage.tab(`${url}/?room=${"<b>".repeat(30)}`), "#obstacle.bad", "1 to 64 characters");
  },
};
