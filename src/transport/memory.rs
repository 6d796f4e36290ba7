//! A perfect transport within one process.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::base::net::{Channel, ConnectionId, NetEvent, Transport};

#[derive(Debug, Default)]
struct End {
    events: VecDeque<NetEvent>,
    /// For each connection, the other end and the id that it knows the connection by.
    connections: BTreeMap<ConnectionId, (Weak<Mutex<End>>, ConnectionId)>,
    made: u64,
}

fn lock(end: &Mutex<End>) -> MutexGuard<'_, End> {
    end.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One end of any number of connections within one process. Nothing is lost or delayed.
///
/// Wrap one in [`Simulated`](super::Simulated) to make it a bad link. Dropping one is like killing a
/// process: the other ends hear nothing more.
#[derive(Debug, Default)]
pub struct Memory(Arc<Mutex<End>>);

impl Memory {
    /// An end with no connections.
    pub fn new() -> Self {
        Self::default()
    }

    /// Connects this end to `other`, and returns the id that this end knows the connection by.
    pub fn connect(&self, other: &Self) -> ConnectionId {
        let ids = [self, other].map(|end| {
            let mut end = lock(&end.0);
            end.made += 1;
            ConnectionId::new(end.made)
        });
        for (end, id, far, far_id) in [(self, ids[0], other, ids[1]), (other, ids[1], self, ids[0])] {
            let mut end = lock(&end.0);
            end.connections.insert(id, (Arc::downgrade(&far.0), far_id));
            end.events.push_back(NetEvent::Connected(id));
        }
        ids[0]
    }
}

impl Transport for Memory {
    fn poll(&mut self) -> Option<NetEvent> {
        lock(&self.0).events.pop_front()
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        let far = lock(&self.0).connections.get(&to).and_then(|(far, id)| Some((far.upgrade()?, *id)));
        if let Some((far, id)) = far {
            lock(&far).events.push_back(NetEvent::Received(id, channel, bytes.to_vec()));
        }
    }

    fn close(&mut self, connection: ConnectionId) {
        let far = lock(&self.0).connections.remove(&connection).and_then(|(far, id)| Some((far.upgrade()?, id)));
        if let Some((far, id)) = far {
            let mut far = lock(&far);
            far.connections.remove(&id);
            far.events.push_back(NetEvent::Disconnected(id, "closed by the other side".to_owned()));
        }
    }
}
