// Pages and processes for one scenario. Each is a puppet: tell it an order, and it reports.
import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export { sleep };
export const PUPPET = `${process.env.PROGRAMS}/puppet`;
const KINDS = { ".js": "text/javascript", ".wasm": "application/wasm", ".html": "text/html", ".css": "text/css" };

const files = createServer(async (request, response) => {
  const { pathname } = new URL(request.url, "http://localhost");
  const body = pathname === "/blank.html" ? "<!doctype html>" : await readFile(new URL(`.${pathname}`, import.meta.url)).catch(() => null);
  response.writeHead(body ? 200 : 404, { "Content-Type": KINDS[extname(pathname)] ?? "text/plain" }).end(body);
});
await new Promise((listening) => files.listen(0, "127.0.0.1", listening));
export const ORIGIN = `http://127.0.0.1:${files.address().port}`;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-features=WebRtcHideLocalIpsWithMdns", "--allow-loopback-in-peer-connection", "--disable-gpu"],
});

export async function closeTheatre() {
  await browser.close();
  files.close();
}

// Waits until `check` holds for the reports of all `puppets`, and returns those.
export async function until(puppets, check, seconds = 30) {
  for (const deadline = Date.now() + 1000 * seconds; ; await sleep(100)) {
    const reports = await Promise.all([puppets].flat().map((puppet) => puppet.tell({})));
    if (reports.every((report) => check(report, reports))) return reports;
    if (Date.now() > deadline) {
      throw new Error(`never ${check}: ${JSON.stringify(reports, (key, value) => (key === "finals" ? undefined : value))}`);
    }
  }
}

export class Stage {
  pageErrors = [];
  endings = [];

  async tab(url, viewport = { width: 200, height: 200 }) {
    if (!this.context) {
      // Chromium lists its interfaces, and so loopback, only to a page that may use the microphone.
      this.context = await browser.newContext({ permissions: ["microphone", "clipboard-read", "clipboard-write"] });
      await this.context.addInitScript({ path: fileURLToPath(new URL("tab.js", import.meta.url)) });
    }
    const page = await this.context.newPage();
    page.on("pageerror", (error) => this.pageErrors.push(error));
    await page.setViewportSize(viewport);
    await page.goto(url);
    return page;
  }

  async page(start) {
    const page = await this.tab(`${ORIGIN}/blank.html`);
    const tell = async (order) => JSON.parse(await page.evaluate((text) => game.obey(text), JSON.stringify(order)));
    const load = async () => {
      await page.evaluate(async () => (window.game = await import("/puppet/game.js")).default().then(() => {}));
      if (start) await tell(start);
    };
    await load();
    return {
      tell,
      hide: (isHidden) => page.evaluate((isHidden) => hideTab(isHidden), isHidden),
      reload: () => page.reload().then(load),
      close: () => page.close(),
    };
  }

  // Starts a program, and returns its lines of output.
  run(program, args) {
    const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
    const exited = new Promise((done) => child.on("exit", done));
    const close = () => (child.kill("SIGKILL"), exited);
    this.endings.push(close);
    return { child, close, lines: createInterface({ input: child.stdout })[Symbol.asyncIterator]() };
  }

  // What it first reports is spread into the puppet, such as a server's addresses.
  async process(start) {
    const { child, close, lines } = this.run(PUPPET, []);
    const tell = async (order) => {
      child.stdin.write(`${JSON.stringify(order)}\n`);
      return JSON.parse((await lines.next()).value);
    };
    return { ...(await tell(start)), tell, close };
  }

  async close() {
    await this.context?.close();
    await Promise.all(this.endings.map((end) => end()));
  }
}
