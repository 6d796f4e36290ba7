//! Connections that have not joined yet. Each may hold one small hello, and there are only so many.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::base::net::{Channel, ConnectionId, Disconnect};

const TOKEN_LIMIT: usize = 4096;
const HELLO_LIMIT: usize = TOKEN_LIMIT + 128;

enum HandshakeStage {
    Silent,
    Greeted(Vec<u8>),
    /// The game has been asked.
    Asked,
}

struct Handshake {
    /// Set by the first update that sees it.
    since: Option<Duration>,
    stage: HandshakeStage,
}

pub(super) enum Admission {
    Free,
    /// There was no room, so this connection must be turned away. It may be the new one.
    InPlaceOf(ConnectionId),
}

pub(in crate::host::server) struct Handshakes {
    open: BTreeMap<ConnectionId, Handshake>,
    limit: usize,
}

impl Handshakes {
    pub(super) fn new(limit: usize) -> Self {
        Self { open: BTreeMap::new(), limit }
    }

    /// When there is no room, the one that has been silent longest gives way.
    pub(super) fn open(&mut self, connection: ConnectionId) -> Admission {
        let mut admission = Admission::Free;
        if self.open.len() >= self.limit {
            let silent = self.open.iter().filter(|(_, handshake)| matches!(handshake.stage, HandshakeStage::Silent));
            let oldest = silent.min_by_key(|(_, handshake)| handshake.since.unwrap_or(Duration::MAX));
            admission = Admission::InPlaceOf(oldest.map_or(connection, |(oldest, _)| *oldest));
        }
        self.open.insert(connection, Handshake { since: None, stage: HandshakeStage::Silent });
        admission
    }

    pub(super) fn accept(&mut self, from: ConnectionId, channel: Channel, bytes: Vec<u8>) -> Result<(), Disconnect> {
        let Some(Handshake { stage, .. }) = self.open.get_mut(&from) else { return Ok(()) };
        if !matches!(stage, HandshakeStage::Silent) || channel != Channel::Reliable || bytes.len() > HELLO_LIMIT {
            return Err(Disconnect::malformed("expected one hello, with a token of up to 4 KiB"));
        }
        *stage = HandshakeStage::Greeted(bytes);
        Ok(())
    }

    pub(super) fn close(&mut self, connection: ConnectionId) {
        self.open.remove(&connection);
    }

    /// The hellos that have come, and the connections that have run out of time. The caller answers each.
    pub(in crate::host::server) fn take_ready(
        &mut self,
        now: Duration,
        timeout: Duration,
    ) -> Vec<(ConnectionId, Result<Vec<u8>, Disconnect>)> {
        let mut ready = Vec::new();
        for (connection, handshake) in &mut self.open {
            let since = *handshake.since.get_or_insert(now);
            if let HandshakeStage::Greeted(bytes) = &mut handshake.stage {
                ready.push((*connection, Ok(std::mem::take(bytes))));
            } else if now.saturating_sub(since) > timeout {
                ready.push((*connection, Err(Disconnect::TimedOut)));
            }
        }
        ready
    }

    pub(in crate::host::server) fn leave_to_game(&mut self, connection: ConnectionId) {
        if let Some(handshake) = self.open.get_mut(&connection) {
            handshake.stage = HandshakeStage::Asked;
        }
    }

    pub(in crate::host::server) fn awaits_game(&self, connection: ConnectionId) -> bool {
        self.open.get(&connection).is_some_and(|handshake| matches!(handshake.stage, HandshakeStage::Asked))
    }

    pub(in crate::host::server) fn connections(&self) -> Vec<ConnectionId> {
        self.open.keys().copied().collect()
    }
}
