//! Two transports as one.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::base::net::{Channel, ConnectionId, NetEvent, Transport};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum WhichTransport {
    First,
    Second,
}

/// Two transports as one, so that the players of each share a match. Nest it for more.
///
/// It numbers the connections anew, since each transport counts its own.
#[derive(Debug)]
pub struct Both<A, B> {
    first: A,
    second: B,
    /// A connection is in both of these or in neither.
    inner_ids: BTreeMap<ConnectionId, (WhichTransport, ConnectionId)>,
    outer_ids: BTreeMap<(WhichTransport, ConnectionId), ConnectionId>,
    made: u64,
    /// They take turns, so that a flood on one cannot starve the other.
    next: WhichTransport,
}

impl<A: Transport, B: Transport> Both<A, B> {
    /// Joins two transports, of which nothing has been polled yet.
    pub fn new(first: A, second: B) -> Self {
        Self {
            first,
            second,
            inner_ids: BTreeMap::new(),
            outer_ids: BTreeMap::new(),
            made: 0,
            next: WhichTransport::First,
        }
    }

    /// The two transports.
    pub fn parts(&self) -> (&A, &B) {
        (&self.first, &self.second)
    }

    fn side(&mut self, side: WhichTransport) -> &mut dyn Transport {
        match side {
            WhichTransport::First => &mut self.first,
            WhichTransport::Second => &mut self.second,
        }
    }

    fn poll_side(&mut self, side: WhichTransport) -> Option<NetEvent> {
        loop {
            let event = self.side(side).poll()?;
            let inner = (side, event.connection());
            match (event, self.outer_ids.get(&inner).copied()) {
                (NetEvent::Connected(_), _) => {
                    let id = self.new_id();
                    self.inner_ids.insert(id, inner);
                    self.outer_ids.insert(inner, id);
                    return Some(NetEvent::Connected(id));
                }
                (NetEvent::Received(_, channel, bytes), Some(id)) => {
                    return Some(NetEvent::Received(id, channel, bytes));
                }
                // The game has closed it.
                (NetEvent::Received(..), None) => {}
                (NetEvent::Disconnected(_, cause), known) => {
                    let id = known.unwrap_or_else(|| self.new_id());
                    self.forget(id);
                    return Some(NetEvent::Disconnected(id, cause));
                }
            }
        }
    }

    fn new_id(&mut self) -> ConnectionId {
        self.made += 1;
        ConnectionId::new(self.made)
    }

    fn forget(&mut self, id: ConnectionId) -> Option<(WhichTransport, ConnectionId)> {
        let inner = self.inner_ids.remove(&id)?;
        self.outer_ids.remove(&inner);
        Some(inner)
    }
}

impl<A: Transport, B: Transport> Transport for Both<A, B> {
    fn poll(&mut self) -> Option<NetEvent> {
        let side = self.next;
        self.next = if side == WhichTransport::First { WhichTransport::Second } else { WhichTransport::First };
        self.poll_side(side).or_else(|| self.poll_side(self.next))
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        if let Some(&(side, inner)) = self.inner_ids.get(&to) {
            self.side(side).send(inner, channel, bytes);
        }
    }

    fn close(&mut self, connection: ConnectionId) {
        if let Some((side, inner)) = self.forget(connection) {
            self.side(side).close(inner);
        }
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.first.set_timeout(timeout);
        self.second.set_timeout(timeout);
    }
}
