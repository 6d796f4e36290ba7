// The keyboard and the mouse.

// In the order of `Button::ALL`: a name, the code that presses it, that code in words, and an icon.
export const BUTTONS = [
  ["Rifle", "Mouse0", "LMB", "M12 2v5m0 10v5M2 12h5m10 0h5M12 5a7 7 0 1 0 0 14 7 7 0 0 0 0-14"],
  ["Bow", "Mouse2", "RMB", "M4 20 20 4m0 0h-5m5 0v5M4 5c8 0 15 7 15 15z"],
  ["Dash", "Space", "Space", "m5 6 6 6-6 6m8-12 6 6-6 6"],
  ["Stun", "KeyQ", "Q", "M13 2 5 14h6l-1 8 9-13h-6z"],
  ["Shove", "KeyC", "C", "M3 12h12m-4-5 5 5-5 5M20 4v16"],
  ["Frost", "KeyE", "E", "M12 2v20M3.5 7l17 10m0-10-17 10M9 4l3 3 3-3M9 20l3-3 3 3"],
  ["Shield", "KeyR", "R", "M12 3 4 6v6c0 5 4 8 8 9 4-1 8-4 8-9V6z"],
  ["Heal", "KeyF", "F", "M9 3h6v6h6v6h-6v6H9v-6H3V9h6z"],
  ["Sprint", "ShiftLeft", "Shift", "M3 8h11a3 3 0 1 0-3-3M3 12h18M3 16h9a3 3 0 1 1-3 3"],
];
const WALKS = { KeyW: [0, -1], KeyA: [-1, 0], KeyS: [0, 1], KeyD: [1, 0] };

const SKIPS = { KeyP: 0, ArrowLeft: -1, ArrowRight: 1 };

export function listen(game, field, onPlay) {
  const held = new Set();
  const slotOf = (code) => BUTTONS.findIndex((button) => button[1] === code);
  const set = (code, isDown) => {
    if (held.has(code) === isDown) return;
    isDown ? held.add(code) : held.delete(code);
    const along = (axis) => [...held].reduce((sum, code) => sum + (WALKS[code]?.[axis] ?? 0), 0);
    game.walk(along(0), along(1));
    if (slotOf(code) >= 0) game.button(slotOf(code), isDown);
    onPlay();
  };
  addEventListener("keydown", (event) => {
    const isReplays = event.code in SKIPS && (event.code === "KeyP" || !document.getElementById("caption").hidden);
    const isOurs = isReplays || event.code in WALKS || slotOf(event.code) >= 0;
    if (!isOurs || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (isReplays && !event.repeat) game.replay(SKIPS[event.code]);
    set(event.code, true);
  });
  addEventListener("keyup", (event) => set(event.code, false));
  addEventListener("mousemove", (event) => game.aim(...field.pointAt(event)));
  field.canvas.addEventListener("mousedown", (event) => set(`Mouse${event.button}`, true));
  field.canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  addEventListener("mouseup", (event) => set(`Mouse${event.button}`, false));
  // A tab that is left never hears of the keys that are let go.
  addEventListener("blur", () => [...held].forEach((code) => set(code, false)));
}
