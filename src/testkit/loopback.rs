//! Real QUIC under a switchboard, run in step with its virtual time.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use crate::base::net::{Channel, ConnectionId, NetEvent, Transport};
use crate::transport::quic::{Identity, Quic, QuicError, Trust};

/// How long a frame waits for what must come.
const PATIENCE: Duration = Duration::from_secs(20);
/// How long it waits for a datagram, which even loopback may drop.
const DATAGRAM_PATIENCE: Duration = Duration::from_secs(2);

/// An event, with the numbers of the sockets that it goes from and to.
type Parcel = ([usize; 2], NetEvent);

pub(super) struct Loopback {
    identity: Identity,
    ends: BTreeMap<usize, Quic>,
    /// What each socket's QUIC calls each of the switchboard's connections.
    names: BTreeMap<(usize, ConnectionId), ConnectionId>,
}

impl Loopback {
    pub(super) fn new() -> Result<Self, QuicError> {
        Ok(Self { identity: Identity::self_signed()?, ends: BTreeMap::new(), names: BTreeMap::new() })
    }

    fn end(&mut self, socket: usize) -> &mut Quic {
        let listen = || Quic::listen((Ipv4Addr::LOCALHOST, 0).into(), &self.identity);
        self.ends.entry(socket).or_insert_with(|| listen().expect("a loopback socket opens"))
    }

    fn wait(&mut self, socket: usize, patience: Duration) -> Option<NetEvent> {
        let end = self.end(socket);
        let start = Instant::now();
        loop {
            match end.poll() {
                None if start.elapsed() < patience => std::thread::sleep(Duration::from_micros(20)),
                event => return event,
            }
        }
    }

    pub(super) fn connect(&mut self, id: ConnectionId, sockets @ [a, b]: [usize; 2]) {
        let address = self.end(b).local_addr();
        let trust = Trust::pinned(self.identity.fingerprint());
        self.end(a).dial(address, &trust).expect("loopback can be dialled");
        for socket in sockets {
            let name = std::iter::from_fn(|| self.wait(socket, PATIENCE)).find_map(|event| match event {
                NetEvent::Connected(name) => Some(name),
                _ => None,
            });
            self.names.insert((socket, id), name.expect("QUIC connects on loopback"));
        }
    }

    /// Sends each parcel over QUIC, and returns what comes out, in the order in which it went in.
    pub(super) fn carry(&mut self, parcels: Vec<Parcel>) -> Vec<Parcel> {
        let (closes, messages): (Vec<_>, _) =
            parcels.into_iter().partition(|it| matches!(it.1, NetEvent::Disconnected(..)));
        let mut carried = Vec::new();
        // A close goes last, or it would cut off what is coming the other way.
        for parcels in [messages, closes] {
            for ([from, _], event) in &parcels {
                let name = self.names[&(*from, event.connection())];
                match event {
                    NetEvent::Received(_, channel, bytes) => self.end(*from).send(name, *channel, bytes),
                    _ => self.end(*from).close(name),
                }
            }
            let mut early = Vec::new();
            carried.extend(parcels.into_iter().filter_map(|parcel| self.collect(parcel, &mut early)));
        }
        carried
    }

    /// Waits for what `parcel` turns into. `early` holds what has come ahead of its turn.
    fn collect(&mut self, (ends @ [_, to], sent): Parcel, early: &mut Vec<(usize, NetEvent)>) -> Option<Parcel> {
        let channel = |event: &NetEvent| match event {
            NetEvent::Received(_, channel, _) => Some(*channel),
            _ => None,
        };
        let id = sent.connection();
        let name = self.names[&(to, sent.connection())];
        let patience = if channel(&sent) == Some(Channel::Datagram) { DATAGRAM_PATIENCE } else { PATIENCE };
        let is_it =
            |it: &(usize, NetEvent)| it.0 == to && it.1.connection() == name && channel(&it.1) == channel(&sent);
        loop {
            match early.iter().position(is_it).map(|place| early.remove(place).1) {
                Some(NetEvent::Received(_, channel, bytes)) => {
                    return Some((ends, NetEvent::Received(id, channel, bytes)));
                }
                Some(NetEvent::Disconnected(_, cause)) => return Some((ends, NetEvent::Disconnected(id, cause))),
                _ => early.push((to, self.wait(to, patience)?)),
            }
        }
    }
}

impl Drop for Loopback {
    /// Each endpoint lingers for its goodbyes, so they do that side by side.
    fn drop(&mut self) {
        std::thread::scope(|scope| {
            for end in std::mem::take(&mut self.ends).into_values() {
                drop(scope.spawn(move || drop(end)));
            }
        });
    }
}
