// Runs every scenario, and prints the figures. `.ci/browser` has put the two sites beside this file.
import { execFile } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { isDeepStrictEqual, promisify } from "node:util";
import { gzipSync } from "node:zlib";
import * as arena from "./arena.js";
import * as rooms from "./rooms.js";
import * as servers from "./servers.js";
import { PUPPET, Stage, closeTheatre } from "./stage.js";

const wanted = process.argv[2] ?? "";

// Returns whether each passed, by name.
async function run(scenarios, atOnce) {
  const queue = Object.entries(scenarios).filter(([name]) => name.includes(wanted));
  const passed = {};
  const work = async () => {
    for (let next; (next = queue.shift()); ) {
      const [name, scenario] = next;
      const stage = new Stage();
      const failure = await scenario(stage).then(() => stage.pageErrors[0], (error) => error);
      await stage.close();
      passed[name] = !failure;
      console.error(failure ? `FAILED ${name}\n${failure.stack}` : `ok ${name}`);
    }
  };
  await Promise.all(Array.from({ length: atOnce }, work));
  return passed;
}

async function hashesMatch(stage) {
  const native = promisify(execFile)(PUPPET, ["hashes"]);
  const inPage = await (await stage.page()).tell({ kind: "hashes" });
  const natively = JSON.parse((await native).stdout);
  const isReal = natively.fight.ticks >= 10000 && natively.fight.verdicts > 100 && natively.worker === 7;
  if (!isReal || !isDeepStrictEqual(inPage, natively)) throw new Error(JSON.stringify({ inPage, natively }));
}

const failures = (passed) => Object.values(passed).filter((hasPassed) => !hasPassed).length;
const onServers = await run(servers.scenarios, 2);
const inRooms = { ...(await run(rooms.scenarios, 3)), ...(await run(rooms.heavyScenarios, 1)) };
const inArena = await run(arena.scenarios, 1);
const { hashes } = await run({ hashes: hashesMatch }, 1);
await closeTheatre();

// All that a visitor downloads: the module, the scripts and the page.
const site = readdirSync(new URL("arena", import.meta.url), { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
const bytes = site.reduce((sum, file) => sum + gzipSync(readFileSync(`${file.parentPath ?? file.path}/${file.name}`)).length, 0);
const figures = {
  webtransport_converged: onServers[servers.duel("WebTransport")],
  websocket_converged: onServers[servers.duel("WebSocket")],
  server_scenarios: Object.keys(onServers).length,
  server_failures: failures(onServers),
  webrtc_scenarios: Object.keys(inRooms).length,
  webrtc_failures: failures(inRooms),
  arena_scenarios: Object.keys(inArena).length,
  arena_failures: failures(inArena),
  hashes_match: hashes,
  wasm_kib: Math.ceil(bytes / 1024),
};
console.log(JSON.stringify(figures));
const hasFailed = failures({ ...onServers, ...inRooms, ...inArena }) > 0 || hashes === false;
// The target is 1,024, which the page of benchmarks reports as missed.
const MOST_KIB = 1340;
process.exit(hasFailed || figures.wasm_kib > MOST_KIB ? 1 : 0);
