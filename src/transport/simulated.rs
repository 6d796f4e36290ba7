//! A seeded bad network, laid over any transport.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::Link;
use crate::codec::mix;
use crate::net::{self, Channel, ConnectionId, NetEvent, Transport};
use crate::rng::Rng;

/// Added to the round trip before a lost reliable message is sent again.
const RESEND_DELAY: Duration = Duration::from_millis(25);

#[derive(Debug)]
enum Fate {
    ArrivesAt(Duration),
    ResentAt(Duration),
}

/// One direction. Both carry [`NetEvent`]s: on the way out, one stands for the call that will cause it.
#[derive(Debug)]
struct Pipe {
    rng: Rng,
    in_burst: bool,
    sent: u64,
    datagrams: BTreeMap<(Duration, u64), NetEvent>,
    /// All that must arrive in order.
    ordered: VecDeque<(Fate, NetEvent)>,
}

impl Pipe {
    fn new(seed: u64) -> Self {
        Self { rng: Rng::seeded(seed), in_burst: false, sent: 0, datagrams: BTreeMap::new(), ordered: VecDeque::new() }
    }

    /// When a packet that is sent at `now` arrives, if it does.
    fn attempt(rng: &mut Rng, in_burst: &mut bool, link: &Link, now: Duration) -> Option<Duration> {
        let chance = match link.burst > 1.0 && link.loss < 1.0 {
            true if *in_burst => 1.0 - 1.0 / link.burst,
            true => link.loss / (link.burst * (1.0 - link.loss)),
            false => link.loss,
        };
        *in_burst = rng.chance(chance);
        let delay = (link.round_trip / 2 + link.jitter.mul_f32(2.0 * rng.unit())).saturating_sub(link.jitter);
        (!*in_burst && !link.outages.iter().any(|outage| outage.contains(&now))).then_some(now + delay)
    }

    fn put(&mut self, link: &Link, now: Duration, event: NetEvent) {
        match &event {
            NetEvent::Received(_, Channel::Datagram, _) => {
                for _ in 0..1 + usize::from(self.rng.chance(link.duplication)) {
                    let Some(mut arrival) = Self::attempt(&mut self.rng, &mut self.in_burst, link, now) else {
                        continue;
                    };
                    if self.rng.chance(link.reordering) {
                        arrival += Duration::from_millis(100).mul_f32(self.rng.unit());
                    }
                    self.sent += 1;
                    self.datagrams.insert((arrival, self.sent), event.clone());
                }
            }
            // The connection is already made underneath, and nothing may overtake the news of it.
            NetEvent::Connected(_) => self.ordered.push_back((Fate::ArrivesAt(now), event)),
            _ => self.ordered.push_back((Fate::ResentAt(now), event)),
        }
    }

    fn take(&mut self, link: &Link, now: Duration, mut deliver: impl FnMut(NetEvent)) {
        for (fate, _) in &mut self.ordered {
            while let Fate::ResentAt(at) = *fate
                && at <= now
            {
                let arrival = Self::attempt(&mut self.rng, &mut self.in_burst, link, at);
                *fate = arrival.map_or(Fate::ResentAt(at + link.round_trip + RESEND_DELAY), Fate::ArrivesAt);
            }
        }
        while let Some((_, event)) =
            self.ordered.pop_front_if(|next| matches!(next.0, Fate::ArrivesAt(at) if at <= now))
        {
            deliver(event);
        }
        while let Some(next) = self.datagrams.first_entry().filter(|next| next.key().0 <= now) {
            deliver(next.remove());
        }
    }
}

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
        let (exceptions, pipes) = (BTreeMap::new(), BTreeMap::new());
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

    /// Moves time on to `now`, and delivers what has arrived in either direction.
    pub fn advance(&mut self, now: Duration) {
        self.now = self.now.max(now);
        let mut incoming = Vec::new();
        net::drain(&mut self.inner, |event| incoming.push(event));
        incoming.into_iter().for_each(|event| self.put(1, event));
        // Frame times are rounded to nanoseconds, and a delay of whole frames must not spill into one more.
        let now = self.now + Duration::from_micros(1);
        self.pipes.retain(|connection, [outward, inward]| {
            let (link, mut open) = (self.exceptions.get(connection).unwrap_or(&self.link), true);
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
        let (NetEvent::Connected(connection)
        | NetEvent::Received(connection, ..)
        | NetEvent::Disconnected(connection, _)) = event;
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
}
