// The palette, and the few shapes that the canvases are made of.
export const INK = "#e8edf5";
export const FAINT = "#8e9bb3";
export const MINE = "#4cc9f0";
export const GOOD = "#5fd38d";
export const BAD = "#ff5d6c";
export const AMBER = "#ffd166";
export const ICE = "#a9c7ff";
export const DARK = "#0b0f17";

export class Pen {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
  }

  // Clears the canvas, and returns its size in the page's pixels.
  begin() {
    const { canvas, context } = this;
    const size = [canvas.clientWidth, canvas.clientHeight];
    const [width, height] = size.map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.resetTransform();
    context.clearRect(0, 0, width, height);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.lineCap = context.lineJoin = "round";
    return size;
  }

  faded(alpha, draw) {
    const before = this.context.globalAlpha;
    this.context.globalAlpha *= Math.max(0, Math.min(1, alpha));
    draw();
    this.context.globalAlpha = before;
  }

  // Fills the path, or strokes it if it has a thickness.
  shape(colour, thickness, path) {
    const { context } = this;
    context.beginPath();
    path(context);
    Object.assign(context, thickness ? { strokeStyle: colour, lineWidth: thickness } : { fillStyle: colour });
    thickness ? context.stroke() : context.fill();
  }

  circle([x, y], radius, colour, thickness) {
    this.shape(colour, thickness, (path) => path.arc(x, y, Math.max(0, radius), 0, 2 * Math.PI));
  }

  box([x, y], [width, height], corner, colour, thickness) {
    this.shape(colour, thickness, (path) => path.roundRect(x, y, width, height, corner));
  }

  line(from, to, colour, thickness) {
    this.shape(colour, thickness, (path) => {
      path.moveTo(from[0], from[1]);
      path.lineTo(to[0], to[1]);
    });
  }

  glow([x, y], radius, colour) {
    const light = this.context.createRadialGradient(x, y, 0, x, y, radius);
    light.addColorStop(0, `${colour}55`);
    light.addColorStop(1, `${colour}00`);
    this.circle([x, y], radius, light);
  }

  // The size is in the page's pixels, whatever the scale.
  text(words, [x, y], size, colour, align = "center") {
    const { context } = this;
    context.save();
    const unit = devicePixelRatio / context.getTransform().a;
    context.translate(x, y);
    context.scale(unit, unit);
    Object.assign(context, { font: `600 ${size}px system-ui, sans-serif`, textAlign: align, fillStyle: colour });
    context.fillText(words, 0, 0);
    context.restore();
  }
}
