// The key timeline: a bar for each prediction key, from its press to its verdict.
import { AMBER, BAD, FAINT, GOOD, INK, Pen } from "./pen.js";

const PIXELS_PER_SECOND = 150;
const ROW = 15;
// About how wide a letter of a label is.
const LETTER = 6.5;
const KEPT = 512;

export class Keys {
  bars = [];

  constructor(canvas) {
    this.pen = new Pen(canvas);
  }

  hear({ kind, id, name, rejection, time }, rows) {
    if (kind === "key") {
      // A key that repeats the one before it goes unnamed, so that a burst of fire stays readable.
      const last = this.bars.at(-1);
      const label = last?.name === name && time - last.start < 0.3 ? "" : (name ?? "");
      const busyUntil = (row) => {
        const bar = this.bars.findLast((bar) => bar.row === row);
        return bar ? (bar.end ?? time) + (bar.label.length * LETTER + 8) / PIXELS_PER_SECOND : 0;
      };
      const all = [...Array(rows).keys()];
      const row = all.find((row) => busyUntil(row) < time) ?? all.sort((a, b) => busyUntil(a) - busyUntil(b))[0];
      this.bars = [...this.bars.slice(-KEPT), { id, name, label, row, start: time }];
    } else if (kind === "verdict") {
      const bar = this.bars.findLast((bar) => bar.id === id);
      if (!bar) return;
      Object.assign(bar, { end: time, rejection });
      if (rejection) bar.label = `${bar.name ?? "Event"}: ${rejection}`;
      else if (bar.label) bar.label += ` ${Math.round(1000 * (time - bar.start))} ms`;
    }
  }

  draw(news, now) {
    const { pen } = this;
    const [width, height] = pen.begin();
    const present = width - 150;
    const x = (time) => present - (now - time) * PIXELS_PER_SECOND;
    for (const item of news) this.hear(item, Math.max(1, Math.floor((height - 6) / ROW)));

    for (let second = Math.floor(now); x(second) > 0; second--) pen.line([x(second), 6], [x(second), height], "#1a2336", 1);
    pen.line([present, 6], [present, height], "#4a5e88", 1);
    const shown = this.bars.filter((bar) => x(bar.end ?? now) > -200);
    if (!shown.length) pen.text("Use an ability, and its key appears here", [present - 12, height / 2 + 6], 12, FAINT, "right");
    for (const { start, end, row, label, rejection } of shown) {
      const top = 9 + row * ROW;
      const colour = end === undefined ? AMBER : rejection ? BAD : GOOD;
      pen.box([x(start), top], [Math.max(4, x(end ?? now) - x(start)), 8], 4, colour);
      pen.text(label, [x(end ?? now) + 6, top + 8], 11, rejection ? BAD : INK, "left");
    }
  }
}
