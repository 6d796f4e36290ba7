// The fight. Lengths are in the game's units.
import { AMBER, BAD, DARK, FAINT, GOOD, ICE, INK, MINE, Pen } from "./pen.js";

// Room around the floor, so that no bar or name leaves the canvas.
const MARGIN = 1;
const RIVALS = ["#f08a4b", "#c792ea", "#f78fb3", "#b8d957"];
const LAYERS = ["platform", "ball", "fighter", "arrow"];
// How many seconds each kind of spark lasts.
const LIVES = { tracer: 0.14, impact: 0.35, frost: 0.6, hurt: 0.7, fizzle: 2 };
const TRAIL_SECONDS = 0.14;

const colourOf = (actor) => (actor.mine ? MINE : RIVALS[(actor.player ?? 0) % RIVALS.length]);
const away = ([x, y], angle, length) => [x + length * Math.cos(angle), y + length * Math.sin(angle)];

export class Field {
  sparks = [];
  trails = new Map();
  corner = [0, 0];
  scale = 1;

  constructor(canvas, level) {
    this.canvas = canvas;
    this.pen = new Pen(canvas);
    this.level = level;
  }

  pointAt({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top].map((place, axis) => (place - this.corner[axis]) / this.scale);
  }

  draw({ actors, me, news }, now, showsGhosts) {
    const { pen, level } = this;
    const size = pen.begin();
    this.scale = Math.max(1, Math.min(...size.map((side, axis) => side / (level.size[axis] + 2 * MARGIN))));
    this.corner = size.map((side, axis) => (side - level.size[axis] * this.scale) / 2);
    pen.context.translate(...this.corner);
    pen.context.scale(this.scale, this.scale);

    this.drawLevel();
    this.followTrails(actors, now);
    for (const actor of actors.sort((a, b) => LAYERS.indexOf(a.kind) - LAYERS.indexOf(b.kind))) {
      if (showsGhosts) this.drawGhost(actor);
      if (actor.kind === "platform") this.drawPlatform(actor);
      else if (actor.kind === "fighter") this.drawFighter(actor, now, actor.mine ? me?.cast : null);
      else this.drawMissile(actor);
    }
    for (const item of news) {
      const isOutdated = (spark) => (item.kind === "cancelled" && spark.id === item.id) || (item.kind === "fizzle" && spark.kind === "fizzle");
      this.sparks = this.sparks.filter((spark) => !isOutdated(spark));
      if (item.kind in LIVES && item.at) this.sparks.push(item);
    }
    this.sparks = this.sparks.filter((spark) => now - spark.time < LIVES[spark.kind]);
    for (const spark of this.sparks) this.drawSpark(spark, Math.max(0, now - spark.time) / LIVES[spark.kind]);
  }

  drawLevel() {
    const { pen } = this;
    const [width, height] = this.level.size;
    pen.box([0, 0], [width, height], 0.4, "#121a2a");
    for (let x = 2; x < width; x += 2) pen.line([x, 0], [x, height], "#182236", 0.03);
    for (let y = 1; y < height; y += 2) pen.line([0, y], [width, y], "#182236", 0.03);
    pen.circle([width / 2, height / 2], 3.2, "#1d2a44", 0.07);
    pen.box([0, 0], [width, height], 0.4, "#2c3c5e", 0.07);
    for (const [[x, y], [across, down]] of this.level.walls) {
      const size = [2 * across, 2 * down];
      pen.box([x - across + 0.1, y - down + 0.18], size, 0.14, "#080b1299");
      pen.box([x - across, y - down], size, 0.14, "#2e3c5a");
      pen.box([x - across, y - down], size, 0.14, "#4a5e88", 0.04);
    }
  }

  followTrails(actors, now) {
    const recent = (actor) => (this.trails.get(actor.id) ?? []).filter((step) => now - step.time < TRAIL_SECONDS);
    const trail = (actor) => (actor.kind === "fighter" && !actor.alive ? [] : [...recent(actor), { at: actor.at, time: now }]);
    this.trails = new Map(actors.map((actor) => [actor.id, trail(actor)]));
  }

  drawTrail(actor, colour, thickness) {
    this.pen.faded(0.25, () => this.pen.line(this.trails.get(actor.id)[0].at, actor.at, colour, thickness));
  }

  drawGhost(actor) {
    if (!actor.ghost || actor.kind === "platform" || (actor.kind === "fighter" && !actor.alive)) return;
    const radius = actor.kind === "arrow" ? 0.14 : this.level.radius;
    this.pen.faded(0.45, () => this.pen.circle(actor.ghost, radius, actor.kind === "ball" ? AMBER : colourOf(actor), 0.035));
  }

  drawPlatform({ at: [x, y] }) {
    const [across, down] = this.level.platform;
    const outline = [[x - across, y - down], [2 * across, 2 * down], 0.2];
    this.pen.box(...outline, "#1b2a47");
    this.pen.box(...outline, "#5f83c4", 0.05);
    for (const side of [-1, 1]) {
      for (const end of [-0.3, 0.3]) this.pen.line([x + side * 0.55, y + end], [x + side * 0.85, y], "#5f83c4", 0.07);
    }
  }

  drawMissile(actor) {
    const [colour, radius] = actor.kind === "ball" ? [AMBER, this.level.radius] : [colourOf(actor), 0.15];
    this.drawTrail(actor, colour, 1.6 * radius);
    this.pen.glow(actor.at, radius + 0.6, colour);
    this.pen.circle(actor.at, radius, colour);
    this.pen.circle(away(actor.at, -2.2, 0.35 * radius), 0.35 * radius, "#ffffff88");
  }

  drawFighter(actor, now, cast) {
    const { pen } = this;
    const { at, facing } = actor;
    const { radius } = this.level;
    const colour = colourOf(actor);
    if (!actor.alive) {
      const arm = (angle) => pen.line(away(at, angle, 0.3), away(at, angle, -0.3), colour, 0.09);
      return pen.faded(0.5, () => [Math.PI / 4, -Math.PI / 4].forEach(arm));
    }
    this.drawTrail(actor, colour, 1.6 * radius);
    pen.glow(at, 3 * radius, actor.slowed ? ICE : colour);
    pen.line(at, away(at, facing, 1.65 * radius), INK, 0.14);
    pen.circle(at, radius, colour);
    pen.circle(at, 0.62 * radius, actor.slowed ? ICE : DARK);
    pen.circle(away(at, facing, 0.25 * radius), 0.22 * radius, colour);
    if (actor.shielded) pen.circle(at, radius + 0.16, INK, 0.06);
    if (actor.spotlit) pen.circle(at, radius + 0.5, AMBER, 0.08);
    if (actor.healing) pen.circle(at, radius + 0.28 + 0.05 * Math.sin(8 * now), GOOD, 0.05);
    if (actor.stunned) [0, 1, 2].forEach((star) => pen.circle(away(at, 6 * now + 2.094 * star, radius + 0.2), 0.09, AMBER));
    this.drawBar([at[0], at[1] - radius - 0.42], actor.health / 100, actor.health > 30 ? GOOD : BAD);
    const name = actor.mine ? "You" : `P${actor.player}`;
    pen.text(actor.kills ? `${name} · ${actor.kills}` : name, [at[0], at[1] - radius - 0.52], 11, actor.mine ? MINE : FAINT);
    if (cast) {
      this.drawBar([at[0], at[1] + radius + 0.3], cast[1], AMBER);
      pen.text(cast[0], [at[0], at[1] + radius + 0.85], 11, AMBER);
    }
  }

  drawBar([x, y], share, colour) {
    this.pen.box([x - 0.55, y], [1.1, 0.12], 0.06, "#26314a");
    this.pen.box([x - 0.55, y], [1.1 * Math.max(0, share), 0.12], 0.06, colour);
  }

  // `age` goes from 0 to 1.
  drawSpark({ kind, at, to, mine, radius, text }, age) {
    const { pen } = this;
    const spread = Math.sqrt(age);
    const rays = (count, reach, colour) => {
      for (let ray = 0; ray < count; ray++) {
        const angle = (2 * Math.PI * ray) / count + at[0];
        pen.line(away(at, angle, reach), away(at, angle, 1.25 * reach), colour, 0.05);
      }
    };
    pen.faded(1 - age ** 3, () => {
      if (kind === "tracer") {
        pen.line(at, to, mine ? MINE : RIVALS[0], 0.05);
        pen.glow(to, 0.45, AMBER);
      } else if (kind === "impact") {
        rays(7, 0.2 + 0.5 * spread, INK);
      } else if (kind === "frost") {
        pen.glow(at, 1.2 * radius, ICE);
        pen.circle(at, radius * (0.5 + spread / 2), ICE, 0.06);
        rays(12, 0.7 * radius * spread, ICE);
      } else if (kind === "hurt") {
        pen.text(text, [at[0] + 0.85, at[1] - 0.7 * age], 15, AMBER);
      } else {
        rays(10, 0.6 + 0.8 * spread, BAD);
        const align = ["left", "center", "right"][Math.min(2, Math.floor((3 * at[0]) / this.level.size[0]))];
        pen.text(text, [at[0], Math.max(0.2, at[1] - 1.7 - 0.4 * age)], 17, BAD, align);
      }
    });
  }
}
