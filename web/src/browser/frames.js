// Milliseconds with no frame after which anything that wakes the page runs one.
const LONGEST_GAP = 50;
const loops = [];

function run(loop, isShown) {
  loop.last = performance.now();
  loop.frame(loop.last, isShown);
}

export function start(frame) {
  const loop = { frame, last: 0 };
  const paint = () => {
    requestAnimationFrame(paint);
    run(loop, true);
  };
  loops.push(loop);
  requestAnimationFrame(paint);
  setInterval(wake, LONGEST_GAP);
}

// A connection may report from inside a frame, so the next is never run on the same stack.
export function wake() {
  queueMicrotask(() => {
    for (const loop of loops) {
      if (performance.now() - loop.last >= LONGEST_GAP) run(loop, false);
    }
  });
}
