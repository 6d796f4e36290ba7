// The two ways to a server. Each returns what `line.rs` holds, and never throws.

const MAX_RELIABLE = 1 << 22;
// The connection ends if this many reliable bytes have not gone.
const BYTES_WAITING = 2 * MAX_RELIABLE;
// A datagram is dropped in place of joining a queue of this many bytes.
const STALE_FROM = 4096;
// Set in the length of a datagram that goes on the stream, because it is too large to go as one.
const IS_DATAGRAM = 2 ** 31;
// Milliseconds to connect in, and to deliver what is left after a close.
const TIME_TO_OPEN = 4000;
const FAREWELL = 3000;

const FAILED = { send() {}, close() {} };
const ignore = () => {};

function failed(report, why) {
  report("closed", why);
  return FAILED;
}

export function websocket(url, report) {
  let socket;
  try {
    socket = new WebSocket(url);
  } catch (error) {
    return failed(report, error.message);
  }
  const end = (why) => {
    report("closed", why);
    socket.close();
  };
  const timer = setTimeout(() => socket.readyState === WebSocket.CONNECTING && end("no answer came"), TIME_TO_OPEN);
  // A browser tells a page nothing of why a handshake failed.
  let why = "no server is there, or it refused this page";
  socket.binaryType = "arraybuffer";
  socket.onopen = () => {
    clearTimeout(timer);
    why = "closed";
    report("open");
  };
  socket.onclose = () => end(why);
  socket.onmessage = ({ data }) => {
    const bytes = new Uint8Array(typeof data === "string" ? 0 : data);
    const kind = ["datagram", "reliable"][bytes[0]];
    kind ? report(kind, null, bytes.subarray(1)) : end("it is not a precast server");
  };
  return {
    send(isReliable, bytes) {
      if (socket.readyState !== WebSocket.OPEN || (!isReliable && socket.bufferedAmount > STALE_FROM)) return;
      if (socket.bufferedAmount > BYTES_WAITING) return end("too many reliable bytes are unread");
      const message = new Uint8Array(1 + bytes.length);
      message[0] = isReliable ? 1 : 0;
      message.set(bytes, 1);
      socket.send(message);
    },
    close: () => socket.close(),
  };
}

function hashes(fingerprint) {
  const digits = fingerprint.replace(/[:\s]/g, "");
  if (!/^[0-9a-f]{64}$/i.test(digits)) throw new Error("a fingerprint is 64 hex digits");
  const value = Uint8Array.from(digits.match(/../g), (pair) => parseInt(pair, 16));
  return { serverCertificateHashes: [{ algorithm: "sha-256", value }] };
}

async function readDatagrams(session, report) {
  const reader = session.datagrams.readable.getReader();
  for (let next; !(next = await reader.read()).done; ) report("datagram", null, next.value);
}

async function readMessages(session, report) {
  const reader = (await session.incomingUnidirectionalStreams.getReader().read()).value.getReader();
  let chunk = new Uint8Array();
  const take = async (length) => {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length; ) {
      if (!chunk.length) chunk = (await reader.read()).value;
      if (!chunk) throw new Error("closed");
      const part = chunk.subarray(0, length - filled);
      bytes.set(part, filled);
      filled += part.length;
      chunk = chunk.subarray(part.length);
    }
    return bytes;
  };
  for (;;) {
    const head = new DataView((await take(4)).buffer).getUint32(0, true);
    const length = head % IS_DATAGRAM;
    if (length > MAX_RELIABLE) throw new Error(`a message claims ${length} bytes, and the limit is ${MAX_RELIABLE}`);
    report(head < IS_DATAGRAM ? "reliable" : "datagram", null, await take(length));
  }
}

export function webtransport(url, fingerprint, report) {
  if (!isSecureContext) return failed(report, "it needs a page on HTTPS or localhost");
  if (typeof WebTransport === "undefined") return failed(report, "this browser lacks it");
  let session;
  try {
    session = new WebTransport(url, fingerprint ? hashes(fingerprint) : {});
  } catch (error) {
    return failed(report, error.message);
  }
  let stream, datagrams;
  let waiting = 0;
  const end = (why) => {
    report("closed", why);
    stream = undefined;
    try {
      session.close();
    } catch {
      // It had failed already.
    }
  };
  const timer = setTimeout(() => end("no answer came; UDP may be blocked"), TIME_TO_OPEN);
  const open = async () => {
    await session.ready;
    // The standard has moved from the second form to the first.
    datagrams = (session.datagrams.createWritable?.() ?? session.datagrams.writable).getWriter();
    stream = (await session.createUnidirectionalStream()).getWriter();
    clearTimeout(timer);
    report("open");
    readDatagrams(session, report).catch(ignore);
    // Only this reports the end, so that a goodbye which has arrived is read first.
    await readMessages(session, report).catch((error) => end(error.message));
  };
  session.closed.catch(ignore);
  open().catch(() => end("no server is there, it refused this page, or its certificate is not the one expected"));
  return {
    send(isReliable, bytes) {
      if (!stream) return;
      if (!isReliable && bytes.length <= session.datagrams.maxDatagramSize) return void datagrams.write(bytes).catch(ignore);
      if (!isReliable && waiting > STALE_FROM) return;
      if (waiting > BYTES_WAITING) return end("too many reliable bytes are unread");
      const message = new Uint8Array(4 + bytes.length);
      new DataView(message.buffer).setUint32(0, bytes.length + (isReliable ? 0 : IS_DATAGRAM), true);
      message.set(bytes, 4);
      waiting += message.length;
      stream.write(message).then(() => (waiting -= message.length), ignore);
    },
    close() {
      if (!stream) return end("closed");
      stream.close().catch(ignore);
      setTimeout(end, FAREWELL, "closed");
    },
  };
}
