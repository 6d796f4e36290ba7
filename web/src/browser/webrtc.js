// One WebRTC connection, as `line.rs` holds it. `native/webrtc.rs` is its counterpart.

// A datagram is dropped if this many bytes of others have not gone.
const STALE_FROM = 64 * 1024;
// The connection ends if this many reliable bytes have not. Chromium's own queue holds 16 MiB.
const BYTES_WAITING = 1 << 23;
// Milliseconds in which to deliver what is left after a close.
const FAREWELL = 3000;

export function webrtc(iceServers, isDialler, report) {
  let connection;
  try {
    connection = new RTCPeerConnection({ iceServers: JSON.parse(iceServers) });
  } catch (error) {
    report("closed", error.message);
    return { send() {}, signal() {}, close() {} };
  }
  const end = (why) => {
    report("closed", why);
    connection.close();
  };
  const tell = (step) => report("signal", JSON.stringify(step));
  const open = (kind, terms) => {
    const channel = connection.createDataChannel(kind, { negotiated: true, ...terms });
    channel.binaryType = "arraybuffer";
    channel.onmessage = ({ data }) => report(kind, null, new Uint8Array(typeof data === "string" ? 0 : data));
    return channel;
  };
  const datagrams = open("datagram", { id: 0, ordered: false, maxRetransmits: 0 });
  const reliable = open("reliable", { id: 1 });
  reliable.onopen = () => report("open");
  reliable.onclose = () => end("closed");
  connection.onicecandidate = ({ candidate }) => candidate?.candidate && tell({ candidate: candidate.candidate });
  connection.onconnectionstatechange = () => {
    if (connection.connectionState === "failed") end("the way to the peer was lost, or never found");
  };

  const describe = async () => {
    await connection.setLocalDescription();
    tell({ [connection.localDescription.type]: connection.localDescription.sdp });
  };
  const follow = async ({ offer, answer, candidate }) => {
    // Another candidate may do if one cannot be used.
    if (candidate) return connection.addIceCandidate({ candidate, sdpMLineIndex: 0 }).catch(() => {});
    await connection.setRemoteDescription({ type: offer ? "offer" : "answer", sdp: offer ?? answer });
    if (offer) await describe();
  };
  // Each step waits for the one before it.
  let steps = Promise.resolve();
  const then = (step) => (steps = steps.then(step).catch((error) => end(error.message)));
  if (isDialler) then(describe);

  return {
    send(isReliable, bytes) {
      const channel = isReliable ? reliable : datagrams;
      if (channel.readyState !== "open" || (!isReliable && channel.bufferedAmount > STALE_FROM)) return;
      if (channel.bufferedAmount > BYTES_WAITING) return end("too many reliable bytes are unread");
      try {
        channel.send(bytes);
      } catch {
        // It is closing, which is reported after what has arrived.
      }
    },
    signal: (body) => void then(() => follow(JSON.parse(body))),
    close() {
      reliable.close();
      setTimeout(end, FAREWELL, "closed");
    },
  };
}
