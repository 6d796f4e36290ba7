// A page and a server, over each way between them.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { ORIGIN, sleep, until } from "./stage.js";

const routes = {
  WebTransport: ({ webtransport, fingerprint }) => ({ webtransport, fingerprint }),
  WebSocket: ({ websocket }) => ({ websocket }),
};
const converge = (all) => until(all, (it, [server]) => !it.pending && isDeepStrictEqual(it.actors, server.actors));
const actor = (report, id) => report.actors.find((it) => it.id === id);

async function joined(puppet) {
  const [report] = await until(await puppet, (it) => it.playing);
  return { ...(await puppet), me: report.me, way: report.way };
}

async function ending(puppet) {
  return (await until(await puppet, (it) => it.ending))[0].ending;
}

export const duel = (way) => `${way}: a page and a native client fight, with a confirmed and a rejected cast`;

const overEach = (way, route) => ({
  async [duel(way)](stage) {
    const server = await stage.process({ kind: "server" });
    const page = await joined(stage.page(route(server)));
    const native = await joined(stage.process({ address: server.address, fingerprint: server.fingerprint, kind: "client" }));
    assert.equal(page.way, `Some(${way})`);
    await converge([server, page, native]);
    assert.equal(actor(await page.tell({ fireball: native.me }), native.me).health, 90, "it shows at once");
    await until(page, (it) => it.said[0] === "confirmed");

    // The page hears of the stun half a second after the server has run it.
    await page.tell({ ping: 1000 });
    await sleep(3000);
    await native.tell({ stun: page.me });
    await until(server, (it) => actor(it, page.me).stunned);
    assert.equal(actor(await page.tell({ fireball: native.me }), page.me).mana, 80);
    const [truth, report] = await converge([server, page, native]);
    assert.deepEqual([actor(truth, page.me).mana, actor(truth, native.me).health], [90, 90]);
    assert.match(report.said.join(), /^confirmed,rejected: Blocked[^,]*$/);
  },

  async [`${way}: full datagrams go both ways, and an actor of 400 KB arrives`](stage) {
    const server = await stage.process({ kind: "server" });
    const page = await joined(stage.page(route(server)));
    await server.tell({ cargo: [50000, ...Array(40).fill(12)] });
    await page.tell({ fireball: page.me, times: 3, padding: 345 });
    const [truth] = await converge([server, page]);
    assert.deepEqual([truth.actors.length, actor(truth, page.me).health], [42, 70]);
  },

  async [`${way}: a hidden tab keeps its seat and stays up to date`](stage) {
    const server = await stage.process({ kind: "server" });
    const page = await joined(stage.page(route(server)));
    await page.hide(true);
    // The server gives up on a client after 4 s.
    await sleep(6000);
    await server.tell({ cargo: [1] });
    await converge([server, page]);
    await page.hide(false);
    await page.tell({ fireball: page.me });
    const [truth] = await converge([server, page]);
    assert.deepEqual([truth.events.length, actor(truth, page.me).health], [1, 90]);
  },

  async [`${way}: a reload takes the same actor back`](stage) {
    const server = await stage.process({ kind: "server" });
    const page = await joined(stage.page(route(server)));
    await page.tell({ fireball: page.me });
    await converge([server, page]);
    await page.reload();
    const [report] = await until(page, (it) => it.playing);
    assert.deepEqual([report.me, report.actors.length, report.actors[0].mana], [page.me, 1, 90]);
  },

  async [`${way}: each side hears the other's goodbye`](stage) {
    const server = await stage.process({ kind: "server" });
    await (await joined(stage.page(route(server)))).tell({ leave: true });
    await until(server, (it) => it.events.some((event) => /Disconnected.*Left/.test(event)));
    const page = await joined(stage.page(route(server)));
    await server.tell({ kick: "camping" });
    assert.match(await ending(page), /kicked: "camping"/);
  },

  async [`${way}: only the allowed origins get in`](stage) {
    const other = await stage.process({ kind: "server", origin: "https://game.example" });
    assert.match(await ending(stage.page(route(other))), /refused this page/);
    assert.deepEqual((await other.tell({})).events, []);
    await joined(stage.page(route(await stage.process({ kind: "server", origin: `${ORIGIN.toUpperCase()}/play/` }))));
  },

  async [`${way}: one address gets only its share of the connections`](stage) {
    const server = await stage.process({ kind: "server", perAddress: 1 });
    await joined(stage.page(route(server)));
    assert.match(await ending(stage.page(route(server))), /the connection failed/);
  },

  async [`${way}: an oversized datagram ends the connection`](stage) {
    const server = await stage.process({ kind: "server" });
    const page = await joined(stage.page(route(server)));
    await page.tell({ oversized: true });
    await until(server, (it) => it.events.some((event) => event.includes("the limit is 1150")));
    await ending(page);
  },
});

export const scenarios = {
  ...overEach("WebTransport", routes.WebTransport),
  ...overEach("WebSocket", routes.WebSocket),

  async "a page whose WebTransport gets no answer falls back to WebSocket"(stage) {
    const server = await stage.process({ kind: "server" });
    const gone = await stage.process({ kind: "server" });
    await gone.close();
    const page = await joined(stage.page({ ...routes.WebTransport(gone), websocket: server.websocket }));
    assert.equal(page.way, "Some(WebSocket)");
  },

  async "a renewed certificate keeps those who are connected, and its old hash is refused"(stage) {
    const server = await stage.process({ kind: "server" });
    const page = await joined(stage.page(routes.WebTransport(server)));
    const renewed = await server.tell({ renew: true });
    assert.match(await ending(stage.page(routes.WebTransport(server))), /certificate is not the one expected/);
    const fingerprint = renewed.fingerprint.toUpperCase().match(/../g).join(":");
    await converge([server, page, await joined(stage.page({ webtransport: server.webtransport, fingerprint }))]);
  },

  async "a page that cannot connect says what was wrong with each route"(stage) {
    const why = await ending(stage.page({ webtransport: ORIGIN.replace("http", "https"), fingerprint: "12", websocket: "ftp://localhost" }));
    assert.match(why, /WebTransport to .*64 hex digits; WebSocket to ftp:.*scheme/);
  },
};
