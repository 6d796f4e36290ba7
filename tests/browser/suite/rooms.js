// Peers in pages, on real WebRTC and in real time. Ids count from 1 in the order of joining.
import assert from "node:assert/strict";
import { isDeepStrictEqual as same } from "node:util";
import { sleep, until } from "./stage.js";

const said = (report, pattern) => report.events.filter((event) => pattern.test(event));
const isPlaying = (it) => it.phase === "Playing";
const have = (peers, players) => until(peers, (it) => same(it.players, players) && same(Object.keys(it.pullers ?? {}).map(Number), players));
const pulls = (peers, id, force) => until(peers, (it) => it.pullers?.[id]?.force === force);

// Waits until all so far is final, and all have the same state on one tick.
async function converge(peers) {
  const [{ tick }] = await until(peers, (it) => it.tick > 0);
  return until(peers, (it, all) => {
    const shared = Object.keys(all[0].finals).findLast((final) => final > tick && all.every((other) => other.finals[final]));
    return shared && it.finals[shared] === all[0].finals[shared];
  });
}

// The same, and no one may have needed another's state for it.
async function agree(peers) {
  const reports = await converge(peers);
  for (const report of reports) assert.deepEqual(said(report, /Desync|Recovered/), []);
  return reports;
}

// The same, but another peer may have disagreed with them.
async function prevail(peers) {
  const reports = await converge(peers);
  for (const report of reports) assert.deepEqual(said(report, /Recovered/), []);
  return reports;
}

class Party {
  static async open(stage, count, terms = {}) {
    const party = Object.assign(new Party(), { stage, terms, signaller: await stage.process({ kind: "signaller" }) });
    party.peers = [];
    while (party.peers.length < count) party.peers.push(await party.player());
    await have(party.peers, party.peers.map((_, index) => index + 1));
    return party;
  }

  start(terms) {
    return { kind: "puller", signaller: this.signaller.url, room: "tug of war", ...this.terms, ...terms };
  }

  page(terms) {
    return this.stage.page(this.start(terms));
  }

  async player(terms, isNative) {
    const peer = await (isNative ? this.stage.process(this.start(terms)) : this.page(terms));
    await until(peer, isPlaying);
    return peer;
  }
}

const scenario = (count, play, terms) => async (stage) => {
  const party = await Party.open(stage, count, terms);
  await play(party.peers, party);
};

// The third peer sends this to the others, who must drop it and play on.
const droppedFor = (order, why, settle = agree) =>
  scenario(3, async ([a, b, c]) => {
    await c.tell(order);
    // On two busy cores, a data channel can take over half a minute to carry 4 MiB.
    await until([a, b], (it) => said(it, why).length, 120);
    await c.close();
    await b.tell({ pull: 1 });
    await have([a, b], [1, 2]);
    assert.equal((await settle([a, b]))[0].pullers[2].force, 1);
  });

export const scenarios = {
  "a founder plays alone": scenario(1, async ([a]) => {
    await a.tell({ pull: 1 });
    await until(a, (it) => it.pullers[1].pulled > 30);
  }),

  "an intent counts from the same tick everywhere, and all get the founder's rolls": scenario(3, async (peers) => {
    await peers[1].tell({ pull: -1, fire: true });
    await pulls(peers, 2, -1);
    const [a, b, c] = await agree(peers);
    assert.deepEqual([b.shots[0], c.shots[0], a.shots[0][1]], [a.shots[0], a.shots[0], 2]);
  }),

  "a late join gets the final state and the intents since": scenario(2, async ([a, b], party) => {
    await a.tell({ pull: 1 });
    await until(a, (it) => it.pullers[1].pulled > 60);
    await b.tell({ pull: -1, fire: true });
    const [late] = await agree([await party.player(), a, b]);
    assert(late.pullers[1].pulled > 60 && late.shots.length > 0 && late.joins.length === 3);
  }),

  "two who join at once both get in": scenario(1, async ([a], party) => {
    const all = [a, ...(await Promise.all([party.player(), party.player()]))];
    await have(all, [1, 2, 3]);
    await agree(all);
  }),

  "a newcomer joins a busy game through heavy loss": scenario(2, async ([a, b], party) => {
    const c = await party.page();
    await c.tell({ ping: 60, loss: 0.3 });
    for (let turn = 0; turn < 40; turn++) await a.tell({ pull: turn % 2 ? 1 : -1 }).then(() => sleep(40));
    await have([a, b, c], [1, 2, 3]);
    await converge([a, b, c]);
  }),

  "a player who leaves is gone with no wait": scenario(3, async ([a, b, c]) => {
    const { tick } = await c.tell({ leave: true });
    await have([a, b], [1, 2]);
    const [report] = await agree([a, b]);
    assert.deepEqual([report.leaves, said(report, /the player left/).length], [[[3, tick + 1]], 1]);
  }),

  "a player whose tab is closed is dropped after the timeout": scenario(3, async ([a, b, c]) => {
    await c.close();
    await have([a, b], [1, 2]);
    await agree([a, b]);
  }),

  "when the authority leaves the next in line takes over, and a newcomer can join": scenario(3, async ([a, b, c], party) => {
    await a.tell({ leave: true });
    await until([b, c], (it) => it.authority === 2);
    await a.close();
    const all = [b, c, await party.player()];
    await have(all, [2, 3, 4]);
    await agree(all);
  }),

  "when the authority falls silent the next in line drops it": scenario(3, async ([a, b, c]) => {
    await a.tell({ frozen: true });
    await have([b, c], [2, 3]);
    assert.equal((await agree([b, c]))[1].authority, 2);
  }),

  "a spectator sees the same game and is not in it": scenario(2, async ([a, b], party) => {
    const c = await party.page({ watch: true });
    await until(c, (it) => it.phase === "Watching");
    await b.tell({ pull: 1 });
    await pulls(c, 2, 1);
    assert.equal((await agree([a, b, c]))[0].joins.length, 2);
  }),

  "a player becomes a spectator, and then a player again": scenario(2, async (peers) => {
    await peers[1].tell({ watch: true });
    await have(peers, [1]);
    await peers[1].tell({ pull: 1 });
    await pulls(peers, 2, 1);
    await agree(peers);
  }),

  "a hidden tab keeps its seat, and its intents and the others' still count": scenario(3, async (peers) => {
    const [a, , c] = peers;
    await c.hide(true);
    await sleep(5000);
    await Promise.all([a.tell({ pull: 1 }), c.tell({ pull: -1 })]);
    await pulls(peers, 1, 1);
    await pulls(peers, 3, -1);
    await c.hide(false);
    await until(peers, (it, [first]) => Math.abs(it.tick - first.tick) <= 4);
    assert.deepEqual((await agree(peers))[0].leaves, []);
  }),

  "a hidden authority holds no one up, and lets a newcomer in": scenario(2, async ([a, b], party) => {
    await a.hide(true);
    const [{ tick }, began] = [await b.tell({ pull: 1 }), Date.now()];
    await sleep(4000);
    assert((await b.tell({})).tick - tick > 0.9 * 0.06 * (Date.now() - began));
    const all = [a, b, await party.player()];
    await have(all, [1, 2, 3]);
    assert.deepEqual((await agree(all))[0].leaves, []);
  }),

  "a reload carries on in the same place": scenario(2, async (peers) => {
    await peers[1].tell({ pull: 1 });
    const [before] = await until(peers, (it) => it.pullers[2].pulled > 30);
    await peers[1].reload();
    assert.equal((await until(peers[1], isPlaying))[0].id, 2);
    const [after] = await agree(peers);
    assert.deepEqual([after.joins, after.leaves], [before.joins, []]);
    assert(after.pullers[2].pulled > before.pullers[2].pulled);
  }, { timeout: 10 }),

  "a native peer joins pages, and a page joins after it": scenario(1, async ([a], party) => {
    const native = await party.player({}, true);
    const all = [a, native, await party.player()];
    await native.tell({ pull: 1 });
    await pulls(all, 2, 1);
    await agree(all);
    await native.tell({ leave: true });
    await until(a, (it) => said(it, /the player left/).length);
  }),

  "a native founder sends a large state to a page and to another native peer": scenario(0, async (_, party) => {
    const all = [await party.player({ ballast: 30000 }, true), await party.player(), await party.player({}, true)];
    await have(all, [1, 2, 3]);
    assert.deepEqual((await converge(all)).map((it) => it.ballast), [30000, 30000, 30000]);
  }),

  "a connection that either side ends is made again": scenario(2, async (peers) => {
    for (const [index, times] of [[0, 2], [1, 3]]) {
      await peers[index].tell({ hangUp: 2 - index });
      await until(peers[1 - index], (it) => said(it, /^Connected/).length === times);
      await until(peers[index], (it) => said(it, /^Connected/).length === times);
    }
    await peers[1].tell({ pull: 1 });
    await pulls(peers, 2, 1);
    await converge(peers);
  }, { timeout: 10 }),

  "play goes on without the signaller, and all keep their ids when it is back": scenario(2, async (peers, party) => {
    await party.signaller.close();
    await until(peers, (it) => /out of reach/.test(it.problem));
    await peers[1].tell({ pull: 1 });
    await pulls(peers, 2, 1);
    await party.stage.process({ kind: "signaller", port: party.signaller.port });
    await until(peers, (it) => !it.problem);
    const all = [...peers, await party.player()];
    await have(all, [1, 2, 3]);
    assert.deepEqual(said((await agree(all))[0], /^Disconnected/), []);
  }),

  "a room's name is found in any case, and other rooms stay apart": scenario(1, async ([a], party) => {
    const apart = await party.player({ room: "another" });
    await have([a, await party.player({ room: "  Tug  of WAR " })], [1, 2]);
    await have(apart, [1]);
  }),

  "a late intent rolls back, and every guess being wrong at 300 ms is no desync": scenario(2, async (peers) => {
    await peers[1].tell({ ping: 300 });
    await sleep(1000);
    for (let turn = 0; turn < 20; turn++) await peers[1].tell({ pull: turn % 2 ? 1 : -1 }).then(() => sleep(80));
    assert((await agree(peers))[0].rollbacks >= 10);
  }),

  "large changes that are lost, repeated and reordered count once": scenario(2, async (peers) => {
    await peers[1].tell({ ping: 40, loss: 0.1, disorder: 0.3 });
    for (let turn = 0; turn < 30; turn++) await peers[1].tell({ pull: turn % 2 ? 1 : -1, chatter: 900 }).then(() => sleep(30));
    assert.equal((await agree(peers))[0].pullers[2].force, 1);
  }),

  "two players with no link play through a third": scenario(3, async (peers) => {
    await peers[2].tell({ to: 1, ping: 0, loss: 1 });
    await sleep(4000);
    await peers[2].tell({ pull: 1 });
    await pulls(peers, 3, 1);
    assert.deepEqual((await agree(peers))[0].leaves, []);
  }),

  "a partition that heals within grace merges with no desync": scenario(2, async (peers) => {
    await peers[1].tell({ ping: 0, loss: 1, pull: 1 });
    await sleep(300);
    await peers[1].tell({ ping: 0 });
    await pulls(peers, 2, 1);
    await agree(peers);
  }),

  "the larger side of a long partition wins, and the loser joins again": scenario(3, async ([a, b, c]) => {
    await a.tell({ ping: 0, loss: 1 });
    await have([b, c], [2, 3]);
    await a.tell({ ping: 0 });
    await have([a, b, c], [1, 2, 3]);
    const [loser, winner] = await converge([a, b, c]);
    assert.deepEqual([said(loser, /Recovered/).length > 0, said(winner, /Recovered/)], [true, []]);
  }),

  "a corrupted peer is told the tick, and takes the authority's state": scenario(1, async ([a], party) => {
    const corruptAt = (await a.tell({})).tick + 360;
    const b = await party.player({ corruptAt });
    const [report] = await until(b, (it) => said(it, /Recovered/).length);
    assert.match(said(report, /Desync/)[0], new RegExp(`\\b${corruptAt}\\b.*State`));
    assert.deepEqual(said((await converge([a, b]))[0], /Recovered/), []);
  }),

  "a player who froze past the timeout takes a fresh state and joins again": scenario(2, async ([a, b]) => {
    await b.tell({ frozen: true });
    await have(a, [1]);
    await b.tell({ frozen: false });
    await have([a, b], [1, 2]);
    assert.equal((await converge([a, b]))[0].joins.length, 3);
  }),

  "two games that were founded apart become one": scenario(1, async ([a], party) => {
    const all = [a, await party.player({ founds: true })];
    await have(all, [1, 2]);
    await converge(all);
  }),

  "the game's own messages arrive in order": scenario(2, async ([a, b]) => {
    const say = Array.from({ length: 12 }, (_, index) => `${index} `.repeat(index * 450));
    await a.tell({ say });
    await until(b, (it) => same(it.messages, say));
  }),

  "a peer with another fingerprint is told so": scenario(1, async ([a], party) => {
    const reports = await until([a, await party.page({ level: 2 })], (it) => said(it, /other rules/).length);
    assert.deepEqual([reports[0].players, reports[1].phase], [[1], "Joining"]);
  }),

  "a peer that sends a malformed datagram is dropped": droppedFor({ datagram: [1, 200] }, /malformed/),
  "a peer that sends a malformed reliable message is dropped": droppedFor({ reliable: [3, 0, 250] }, /malformed/),
  "a peer that sends an oversized datagram is dropped": droppedFor({ datagram: [0], times: 1151 }, /too large/),
  // Sending 4 MiB can hold up the sender's datagrams for longer than the timeout. It is then dropped as silent, and
  // comes back with a history of its own, which is a desync.
  "a peer that sends an oversized reliable message is dropped": droppedFor({ reliable: [0], times: 2 ** 22 + 1 }, /over the limit/, prevail),
};

// Each page takes a third of a core to copy and hash this state, and a newcomer needs more to catch up.
export const heavyScenarios = {
  "a state of 900 KB reaches a newcomer whole": scenario(2, async ([, b]) => assert.equal((await b.tell({})).ballast, 100000), { ballast: 100000 }),
};
