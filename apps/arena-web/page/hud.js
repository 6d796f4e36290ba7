// The gauges and the buttons. All text is set as text.
import { BUTTONS } from "./controls.js";

const $ = (id) => document.getElementById(id);

function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function showObstacle(obstacle) {
  const card = $("obstacle");
  card.hidden = !obstacle;
  if (!obstacle) return;
  const [heading, details] = obstacle;
  card.classList.toggle("bad", Boolean(details));
  write(card.children[0], heading);
  write(card.children[1], details?.replaceAll("; WebSocket", "\nWebSocket") ?? "");
}

export class Hud {
  fizzledAt = [];
  refusal = { time: -Infinity };

  constructor() {
    const slot = ([name, , key, icon]) =>
      `<li><b></b><svg viewBox="0 0 24 24"><path d="${icon}"/></svg><span>${name}</span><kbd>${key}</kbd></li>`;
    $("slots").innerHTML = BUTTONS.map(slot).join("");
  }

  draw({ obstacle, summary, me, news }, now) {
    showObstacle(obstacle);
    $("hint").style.visibility = obstacle ? "hidden" : "";
    write($("summary"), summary);
    for (const item of news) {
      if (item.kind === "fizzle") this.fizzledAt[item.slot] = item.time;
      if (item.kind === "refused") this.refusal = item;
    }
    write($("refused"), now - this.refusal.time < 1.2 ? this.refusal.text : "");
    if (!me) return;
    this.drawGauge($("health"), me.health, me.barrier > 0 ? ` + ${Math.ceil(me.barrier)}` : "");
    this.drawGauge($("energy"), me.energy, "");
    write($("timers"), me.timers.map(([name, left]) => `${name} ${left.toFixed(1)} s`).join(" · "));
    me.slots.forEach((slot, index) => {
      const item = $("slots").children[index];
      item.classList.toggle("ready", slot.ready);
      item.classList.toggle("active", slot.active);
      item.classList.toggle("fizzled", now - this.fizzledAt[index] < 2);
      item.style.setProperty("--recharged", slot.recharged.toFixed(2));
      write(item.firstChild, String(slot.seconds?.toFixed(1) ?? slot.count ?? ""));
    });
  }

  drawGauge(gauge, value, extra) {
    gauge.style.setProperty("--share", (value / 100).toFixed(2));
    write(gauge.children[1], Math.ceil(value) + extra);
  }
}
