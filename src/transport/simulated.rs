//! A seeded bad network, laid over any transport.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::{Link, Pipe};
use crate::base::codec::mix;
use crate::base::net::{self, Channel, ConnectionId, NetEvent, Transport};

/// A transport with a bad [`Link`] laid over it, in both directions. The same seed gives the same faults.
///
/// It reads no clock: call [`advance`](Self::advance) on each frame, before you poll it.
#[derive(Debug)]
pub struct Simulated<T> {
    inner: T,
    link: Link,
    /// Connections that have a link of their own.
    exceptions: BTreeMap<ConnectionId, Link>,
    seed: u64,
    now: Duration,
    /// The way out and the way in, for each connection.
    pipes: BTreeMap<ConnectionId, [Pipe; 2]>,
    arrived: VecDeque<NetEvent>,
}

impl<T: Transport> Simulated<T> {
    /// Lays `link` over `inner`. Wrap one end of a connection, not both.
    pub fn new(inner: T, link: Link, seed: u64) -> Self {
        let exceptions = BTreeMap::new();
        let pipes = BTreeMap::new();
        Self { inner, link, exceptions, seed, now: Duration::ZERO, pipes, arrived: VecDeque::new() }
    }

    /// Changes the link of every connection, for packets that are sent from now on.
    pub fn set_link(&mut self, link: Link) {
        self.link = link;
        self.exceptions.clear();
    }

    /// Changes the link of one connection.
    pub fn set_link_of(&mut self, connection: ConnectionId, link: Link) {
        self.exceptions.insert(connection, link);
    }

    /// The transport underneath.
    pub fn inner(&self) -> &T {
        &self.inner
    }

    /// The transport underneath, to change.
    pub fn inner_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// Moves time on to `now`, and delivers what has arrived in either direction.
    pub fn advance(&mut self, now: Duration) {
        self.now = self.now.max(now);
        let mut incoming = Vec::new();
        net::drain(&mut self.inner, |event| incoming.push(event));
        for event in incoming {
            self.put(1, event);
        }
        let now = self.now;
        self.pipes.retain(|connection, [outward, inward]| {
            let link = self.exceptions.get(connection).unwrap_or(&self.link);
            let mut open = true;
            outward.take(link, now, |event| match event {
                NetEvent::Received(to, channel, bytes) => self.inner.send(to, channel, &bytes),
                _ => {
                    self.inner.close(*connection);
                    open = false;
                }
            });
            inward.take(link, now, |event| {
                open &= !matches!(event, NetEvent::Disconnected(..));
                self.arrived.push_back(event);
            });
            open
        });
    }

    fn put(&mut self, direction: usize, event: NetEvent) {
        let connection = event.connection();
        let seeded = |direction| Pipe::new(mix([self.seed, connection.get(), direction]));
        let pipes = self.pipes.entry(connection).or_insert_with(|| [seeded(0), seeded(1)]);
        pipes[direction].put(self.exceptions.get(&connection).unwrap_or(&self.link), self.now, event);
    }
}

impl<T: Transport> Transport for Simulated<T> {
    fn poll(&mut self) -> Option<NetEvent> {
        self.arrived.pop_front()
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        self.put(0, NetEvent::Received(to, channel, bytes.to_vec()));
    }

    fn close(&mut self, connection: ConnectionId) {
        self.put(0, NetEvent::Disconnected(connection, String::new()));
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.inner.set_timeout(timeout);
    }
}
