//! Simulated links among any number of peers.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::time::Duration;

#[cfg(feature = "quic")]
use super::loopback::Loopback;
use crate::base::codec::mix;
use crate::base::net::{Channel, ConnectionId, NetEvent, Transport};
#[cfg(feature = "quic")]
use crate::transport::quic::QuicError;
use crate::transport::{Link, Pipe};

/// One end of a [`Switchboard`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Socket(usize);

/// One direction of a connection.
struct Wire {
    to: Socket,
    link: Link,
    pipe: Pipe,
}

/// A seeded bad network among any number of ends, on virtual time, for testing a [`Peer`](crate::peer::Peer)
/// or a [`Mesh`](crate::Mesh).
///
/// On each frame call [`advance`](Self::advance), and then let each peer use its [`transport`](Self::transport).
pub struct Switchboard {
    seed: u64,
    now: Duration,
    arrived: Vec<VecDeque<NetEvent>>,
    wires: BTreeMap<(Socket, ConnectionId), Wire>,
    connections: u64,
    #[cfg(feature = "quic")]
    loopback: Option<Loopback>,
}

impl Switchboard {
    /// A network whose faults all follow from `seed`.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            now: Duration::ZERO,
            arrived: Vec::new(),
            wires: BTreeMap::new(),
            connections: 0,
            #[cfg(feature = "quic")]
            loopback: None,
        }
    }

    /// Like [`new`](Self::new), and all that gets through a link then crosses real QUIC on loopback. Time stays
    /// virtual: each frame waits for its packets.
    ///
    /// # Errors
    /// If no certificate can be made.
    #[cfg(feature = "quic")]
    pub fn over_quic(seed: u64) -> Result<Self, QuicError> {
        Ok(Self { loopback: Some(Loopback::new()?), ..Self::new(seed) })
    }

    /// Adds an end with no connections.
    pub fn socket(&mut self) -> Socket {
        self.arrived.push(VecDeque::new());
        Socket(self.arrived.len() - 1)
    }

    /// Connects two ends. Both know the connection by the id that is returned.
    ///
    /// # Panics
    /// If QUIC cannot connect on loopback.
    pub fn connect(&mut self, a: Socket, b: Socket, link: Link) -> ConnectionId {
        self.connections += 1;
        let id = ConnectionId::new(self.connections);
        for (from, to) in [(a, b), (b, a)] {
            let pipe = Pipe::new(mix([self.seed, id.get(), from.0 as u64]));
            self.wires.insert((from, id), Wire { to, link: link.clone(), pipe });
            self.arrived[from.0].push_back(NetEvent::Connected(id));
        }
        #[cfg(feature = "quic")]
        if let Some(loopback) = &mut self.loopback {
            loopback.connect(id, [a.0, b.0]);
        }
        id
    }

    /// Changes what happens to the packets that `from` sends to `to` from now on. The way back stays as it is.
    pub fn set_link(&mut self, from: Socket, to: Socket, link: Link) {
        let wires = self.wires.iter_mut().filter(|(key, wire)| key.0 == from && wire.to == to);
        for (_, wire) in wires {
            wire.link = link.clone();
        }
    }

    /// Moves time on to `now`, and delivers what has arrived.
    pub fn advance(&mut self, now: Duration) {
        self.now = self.now.max(now);
        let mut due = Vec::new();
        for (&(from, _), wire) in &mut self.wires {
            wire.pipe.take(&wire.link, self.now, |event| due.push(([from.0, wire.to.0], event)));
        }
        // As on a real connection, nothing reaches an end that has closed it.
        due.retain(|([from, to], event)| {
            let open = self.wires.contains_key(&(Socket(*from), event.connection()));
            if let NetEvent::Disconnected(id, _) = event {
                self.wires.remove(&(Socket(*from), *id));
                self.wires.remove(&(Socket(*to), *id));
            }
            open
        });
        #[cfg(feature = "quic")]
        if let Some(loopback) = &mut self.loopback {
            due = loopback.carry(due);
        }
        for ([_, to], event) in due {
            self.arrived[to].push_back(event);
        }
    }

    /// The transport of one end.
    pub fn transport(&mut self, socket: Socket) -> impl Transport + '_ {
        Plug(self, socket)
    }
}

impl fmt::Debug for Switchboard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Switchboard").field("seed", &self.seed).field("now", &self.now).finish_non_exhaustive()
    }
}

struct Plug<'a>(&'a mut Switchboard, Socket);

impl Plug<'_> {
    fn put(&mut self, event: NetEvent) {
        if let Some(wire) = self.0.wires.get_mut(&(self.1, event.connection())) {
            wire.pipe.put(&wire.link, self.0.now, event);
        }
    }
}

impl Transport for Plug<'_> {
    fn poll(&mut self) -> Option<NetEvent> {
        self.0.arrived[self.1.0].pop_front()
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        self.put(NetEvent::Received(to, channel, bytes.to_vec()));
    }

    fn close(&mut self, connection: ConnectionId) {
        self.put(NetEvent::Disconnected(connection, "closed by the other side".to_owned()));
    }
}
