// Runs in each page before its own scripts.

// Headless Chromium never hides a tab, so this does what a browser does to one at worst: no animation frames, and
// timers once a minute.
{
  const [paintLater, once, every] = [requestAnimationFrame, setTimeout, setInterval];
  let isHidden = false;
  let held = [];
  const hold = (call) => (...args) => (isHidden ? held.push(() => call(...args)) : call(...args));
  const release = () => held.splice(0).forEach((call) => call());
  window.requestAnimationFrame = (call) => paintLater(hold(call));
  window.setTimeout = (call, ...rest) => once(hold(call), ...rest);
  window.setInterval = (call, ...rest) => every((...args) => isHidden || call(...args), ...rest);
  window.hideTab = (hidden) => {
    isHidden = hidden;
    if (!hidden) release();
  };
}

// Peers try loopback only.
{
  const add = RTCPeerConnection.prototype.addIceCandidate;
  RTCPeerConnection.prototype.addIceCandidate = async function (found) {
    if (found.candidate.includes(" 127.0.0.1 ")) await add.call(this, found);
  };
}
