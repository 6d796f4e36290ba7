// Starts the game that the address asks for, and connects it to the page.
import { listen } from "./controls.js";
import { Field } from "./field.js";
import init, { Game } from "./game.js";
import { Hud, showObstacle } from "./hud.js";
import { Keys } from "./keys.js";

const $ = (id) => document.getElementById(id);
const query = new URLSearchParams(location.search);
const mode = ["room", "server"].find((name) => query.has(name)) ?? "bots";
const random = () => crypto.getRandomValues(new Uint32Array(1))[0];

async function setup() {
  if (mode === "bots") return { mode, seed: random() };
  const listing = await (await fetch("servers.json")).text();
  const servers = JSON.parse(listing.replaceAll("{host}", location.hostname));
  const isListed = mode === "room" ? servers.signaller : (servers.webtransport ?? servers.websocket);
  if (!isListed) throw new Error(`This site's servers.json names no ${mode === "room" ? "signaller" : "server"}.`);
  if (mode === "room" && !query.get("room")) {
    query.set("room", random().toString(36) + random().toString(36));
    history.replaceState(null, "", `?${query}`);
  }
  return { ...servers, mode, name: query.get("room") };
}

function connectControls(game) {
  const setLink = () => {
    $("latency-shown").value = `${$("latency").value} ms`;
    $("loss-shown").value = `${$("loss").value}%`;
    game.link($("latency").valueAsNumber, $("loss").valueAsNumber);
  };
  // A real connection has latency of its own.
  $("latency").value = mode === "bots" ? 150 : 0;
  $("latency").oninput = $("loss").oninput = setLink;
  setLink();
  $("open-timeline").onclick = () => {
    document.querySelector("#timeline iframe").srcdoc = game.timeline() ?? "Nothing has happened yet.";
    $("timeline").showModal();
  };
  $("replay").onclick = () => (game.replay(0), $("replay").blur());
  $("invite").onclick = async () => {
    try {
      await navigator.clipboard.writeText(location.href);
      $("invite").textContent = "Copied. Send it to a friend";
    } catch {
      $("invite").textContent = location.href;
    }
  };
}

$(`mode-${mode}`).setAttribute("aria-current", "page");
$("invite").hidden = mode !== "room";
$("ghosts-label").hidden = mode === "room";
try {
  await init();
  const field = new Field($("field"), JSON.parse(Game.level()));
  const [hud, keys] = [new Hud(), new Keys($("keys"))];
  const paint = (json) => {
    const picture = JSON.parse(json);
    const now = performance.now() / 1000;
    field.draw(picture, now, $("ghosts").checked);
    hud.draw(picture, now);
    $("caption").hidden = !picture.caption;
    $("caption").textContent = picture.caption;
    keys.draw(picture.news, now);
  };
  const game = new Game(JSON.stringify(await setup()), { paint });
  connectControls(game);
  listen(game, field, () => ($("hint").hidden = true));
} catch (error) {
  showObstacle(["Cannot start the game", error.message]);
}
