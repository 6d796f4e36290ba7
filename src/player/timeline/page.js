"use strict";
// Only what is in view is drawn, and marks that share a few pixels are drawn as one, so a long match stays quick.
const sections = JSON.parse(document.getElementById("data").textContent);
const [chart, details, search, onlyRejected] = ["chart", "details", "search", "rejected"].map((id) => document.getElementById(id));
const [GUTTER, ROW, LETTER, SMALLEST] = [132, 22, 6.6, 4];
// Each is a lane's name in the data, its side, its title, and the most rows that it takes.
const LANES = [
  ["keys", "Client", "keys", 10], ["effects", "Client", "effects", 6], ["cues", "Client", "cues", 4],
  ["timelines", "Client", "timelines", 6], ["replays", "Client", "replays", 2], ["lost", "Network", "lost packets", 1],
  ["verdicts", "Server", "verdicts", 4], ["server_effects", "Server", "effects", 6],
];
const URGENCY = { plain: 0, confirmed: 1, warning: 2, rejected: 3 };
const hidden = new Set();
let [from, to, chosen, lanes, drag] = [0, 1, null, [], null];

for (const { marks } of sections) {
  for (const mark of marks) {
    mark.text = mark.outcome && mark.lane !== "verdicts" ? `${mark.label} · ${mark.outcome}` : mark.label;
    mark.parent = marks[mark.parent];
    if (mark.parent) (mark.parent.children ??= []).push(mark);
  }
  marks.sort((a, b) => a.start - b.start);
}
const all = sections.flatMap((section) => section.marks);
const keys = all.filter((mark) => mark.lane === "keys");

function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function filter() {
  const wanted = search.value.trim().toLowerCase();
  const passes = (mark) => (!onlyRejected.checked || mark.tone === "rejected") && mark.text.toLowerCase().includes(wanted);
  lanes = sections.map(({ marks }) => LANES.filter((lane) => !hidden.has(lane[2]) && marks.some((mark) => mark.lane === lane[0]))
    .map((lane) => [lane, marks.filter((mark) => mark.lane === lane[0] && passes(mark))]));
  draw();
}

// Puts each mark on the first row with room for its label, or failing that for its bar, or else over the last.
function pack(marks, most, x) {
  const rows = [];
  for (const mark of marks) {
    if (mark.end < from || mark.start > to) continue;
    const left = Math.max(x(mark.start), GUTTER);
    const right = Math.max(Math.min(x(mark.end), x(to)), left + 2);
    const spot = { mark, left, right, reach: Math.max(right, left + 14 + mark.text.length * LETTER) };
    let row = rows.find((row) => row.at(-1).reach + 4 <= left);
    if (!row && rows.length < most) rows.push((row = []));
    row ??= rows.find((row) => row.at(-1).right + 1 <= left) ?? rows.at(-1);
    const last = row.at(-1);
    if (!last || left - last.left >= SMALLEST) row.push(spot);
    else if (mark === chosen || (last.mark !== chosen && URGENCY[mark.tone] > URGENCY[last.mark.tone])) last.mark = mark;
  }
  return rows;
}

function drawRow(row, y, width, places) {
  row.forEach(({ mark, left, right }, index) => {
    const isPoint = right - left <= SMALLEST;
    const look = `mark ${mark.lane} ${mark.tone}${isPoint ? " point" : ""}${mark === chosen ? " chosen" : ""}`;
    const box = { class: look, x: left, y: y + 2, width: Math.max(right - left, SMALLEST - 1), height: ROW - 4, rx: isPoint ? 1 : 3 };
    add(chart, "rect", box).mark = mark;
    places.set(mark, [left, y]);
    const letters = Math.floor(((row[index + 1]?.left ?? width) - left - 10) / LETTER);
    const text = mark.text.length > letters ? `${mark.text.slice(0, letters - 1)}…` : mark.text;
    if (letters > 5) add(chart, "text", { x: left + 8, y: y + 15 }, text);
  });
}

function drawAxis(x, height) {
  const rough = (to - from) / 7;
  const step = [1, 2, 5, 10].map((times) => times * 10 ** Math.floor(Math.log10(rough))).find((step) => step >= rough);
  for (let time = Math.max(0, Math.ceil(from / step) * step); time <= to; time += step) {
    chart.prepend(add(chart, "line", { class: "rule", x1: x(time), x2: x(time), y1: 6, y2: height }));
    add(chart, "text", { class: "faint time", x: x(time) + 4, y: 16 }, `${+(time / 1000).toFixed(3)} s`);
  }
}

function draw() {
  const width = chart.clientWidth;
  const x = (time) => GUTTER + ((time - from) / (to - from)) * (width - GUTTER);
  const places = new Map();
  let y = 24;
  chart.replaceChildren();
  sections.forEach(({ title }, index) => {
    add(chart, "rect", { class: "band", y, width, height: ROW });
    add(chart, "text", { class: "strong", x: 12, y: y + 15 }, title);
    y += ROW + 3;
    let side;
    for (const [[, group, name, most], marks] of lanes[index]) {
      if (group !== side) {
        if (side) add(chart, "line", { class: "rule", x2: width, y1: y - 3, y2: y - 3 });
        if (group !== "Network") add(chart, "text", { class: "strong", x: 12, y: y + 15 }, group);
        side = group;
      }
      add(chart, "text", { class: "faint", x: GUTTER - 10, y: y + 15, "text-anchor": "end" }, name);
      const rows = pack(marks, most, x);
      rows.forEach((row, number) => drawRow(row, y + number * ROW, width, places));
      y += Math.max(rows.length, 1) * ROW + 6;
    }
  });
  for (const [mark, [left, top]] of places) {
    const parent = places.get(mark.parent);
    if (parent && mark.lane === "keys" && (places.size < 600 || [mark, mark.parent].includes(chosen))) {
      const [x0, y0] = [Math.min(parent[0] + 4, left), parent[1] + (top > parent[1] ? ROW - 2 : 2)];
      add(chart, "path", { class: "thread", d: `M${x0} ${y0}V${top + ROW / 2}H${left}m-4 -3l4 3l-4 3` });
    } else if (parent && mark.lane === "verdicts" && mark.parent === chosen) {
      add(chart, "path", { class: "thread far", d: `M${parent[0]} ${parent[1] + ROW}L${left} ${top}L${x(chosen.end)} ${parent[1] + ROW}` });
    }
  }
  drawAxis(x, y);
  chart.setAttribute("height", y);
}

function list(title, lines) {
  if (!lines.length) return;
  const box = add(details, "div");
  add(box, "h3", {}, title);
  const items = add(box, "ul");
  for (const line of lines) {
    const item = add(items, "li", {}, typeof line === "string" ? line : "");
    if (line.text) add(item, "button", {}, line.text).onclick = () => choose(line);
  }
}

function choose(mark) {
  chosen = mark?.lane === "verdicts" ? mark.parent : mark;
  details.replaceChildren();
  if (chosen) {
    const { label, outcome, start, end, tone, parent, changes = [], children = [] } = chosen;
    const [head, inLane] = [add(details, "div"), (lane) => children.filter((child) => child.lane === lane)];
    add(head, "h2", {}, label);
    add(head, "p", { id: "outcome" }, outcome ?? "");
    add(head, "p", {}, `at ${start / 1000} s${end > start ? `, for ${end - start} ms` : ""}`);
    inLane("verdicts").forEach((ruling) => add(head, "p", {}, `The server ruled ${ruling.outcome}.`));
    list(tone === "rejected" ? "Undone" : "Changed", [...changes, ...inLane("cues").map((cue) => `cue ${cue.text}`)]);
    list("Depends on", parent ? [parent] : []);
    list("Dependents", inLane("keys"));
    if (end < from || start > to) [from, to] = [start - (to - from) / 2, start + (to - from) / 2];
  } else {
    add(details, "p", { id: "hint-empty" }, all.length ? "Click a key to see its verdict and what it changed." : "Nothing was recorded.");
  }
  draw();
}

function zoom(factor, share = 0.5) {
  const [pivot, span] = [from + (to - from) * share, Math.min(Math.max((to - from) * factor, 20), 1e9)];
  [from, to] = [pivot - span * share, pivot + span * (1 - share)];
  draw();
}

function fit(marks) {
  const first = marks.reduce((least, mark) => Math.min(least, mark.start), marks[0]?.start ?? 0);
  const span = Math.max(marks.reduce((most, mark) => Math.max(most, mark.end), first) - first, 100);
  [from, to] = [first - span * 0.06, first + span * (span < 5000 ? 1.6 : 1.03)];
}

for (const name of new Set(LANES.map((lane) => lane[2]))) {
  const label = add(document.getElementById("kinds"), "label");
  add(label, "input", { type: "checkbox", checked: "", name }).onchange = ({ target }) => {
    target.checked ? hidden.delete(name) : hidden.add(name);
    filter();
  };
  label.append(`${name} `);
}
search.oninput = onlyRejected.onchange = filter;
document.getElementById("in").onclick = () => zoom(0.5);
document.getElementById("out").onclick = () => zoom(2);
document.getElementById("fit").onclick = () => (fit(all), draw());
chart.addEventListener("wheel", (event) => {
  if (event.clientX < GUTTER) return;
  event.preventDefault();
  zoom(Math.exp(event.deltaY / 400), (event.clientX - GUTTER) / (chart.clientWidth - GUTTER));
}, { passive: false });
chart.onpointerdown = (event) => (drag = { x: event.clientX, from, to, mark: event.target.mark, moved: false });
onpointermove = (event) => {
  if (!drag || !(drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) return;
  const shift = ((drag.x - event.clientX) / (chart.clientWidth - GUTTER)) * (to - from);
  [from, to] = [drag.from + shift, drag.to + shift];
  draw();
};
onpointerup = onpointercancel = () => {
  if (drag && !drag.moved) choose(drag.mark);
  drag = null;
};
onresize = draw;

fit(keys.length ? keys : all);
filter();
choose(keys.find((key) => key.tone === "rejected"));
