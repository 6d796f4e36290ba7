//! One direction of a simulated link.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::Link;
use crate::base::net::{Channel, NetEvent};
use crate::base::rng::Rng;

/// Added to the round trip before a lost reliable message is sent again.
const RESEND_DELAY: Duration = Duration::from_millis(25);

/// How long a datagram may wait for a link of limited bandwidth, unless the link says otherwise.
const USUAL_QUEUE: Duration = Duration::from_millis(250);

#[derive(Debug)]
enum PacketFate {
    ArrivesAt(Duration),
    ResentAt(Duration),
}

/// One direction. Both carry [`NetEvent`]s: on the way out, one stands for the call that will cause it.
#[derive(Debug)]
pub(crate) struct Pipe {
    rng: Rng,
    in_burst: bool,
    sent: u64,
    /// When the datagrams that wait for the link will all have left.
    busy_until: Duration,
    datagrams: BTreeMap<(Duration, u64), NetEvent>,
    /// All that must arrive in order.
    ordered: VecDeque<(PacketFate, NetEvent)>,
}

impl Pipe {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            rng: Rng::seeded(seed),
            in_burst: false,
            sent: 0,
            busy_until: Duration::ZERO,
            datagrams: BTreeMap::new(),
            ordered: VecDeque::new(),
        }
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

    /// When a datagram that is sent at `now` has had its turn on the link, unless the queue is full.
    fn queue(&mut self, link: &Link, now: Duration, size: usize) -> Option<Duration> {
        let Some(rate) = link.bytes_per_second else { return Some(now) };
        if self.busy_until > now.saturating_add(link.queue.unwrap_or(USUAL_QUEUE)) {
            return None;
        }
        self.busy_until = self.busy_until.max(now) + Duration::from_secs(size as u64) / rate;
        Some(self.busy_until)
    }

    pub(crate) fn put(&mut self, link: &Link, now: Duration, event: NetEvent) {
        match &event {
            NetEvent::Received(_, Channel::Datagram, bytes) => {
                let Some(now) = self.queue(link, now, bytes.len()) else { return };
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
            NetEvent::Connected(_) => self.ordered.push_back((PacketFate::ArrivesAt(now), event)),
            _ => self.ordered.push_back((PacketFate::ResentAt(now), event)),
        }
    }

    pub(crate) fn take(&mut self, link: &Link, now: Duration, mut deliver: impl FnMut(NetEvent)) {
        // Frame times are rounded to nanoseconds, and a delay of whole frames must not spill into one more.
        let now = now.saturating_add(Duration::from_micros(1));
        for (fate, _) in &mut self.ordered {
            while let PacketFate::ResentAt(at) = *fate
                && at <= now
            {
                let arrival = Self::attempt(&mut self.rng, &mut self.in_burst, link, at);
                *fate =
                    arrival.map_or(PacketFate::ResentAt(at + link.round_trip + RESEND_DELAY), PacketFate::ArrivesAt);
            }
        }
        while let Some((_, event)) =
            self.ordered.pop_front_if(|next| matches!(next.0, PacketFate::ArrivesAt(at) if at <= now))
        {
            deliver(event);
        }
        while let Some(next) = self.datagrams.first_entry().filter(|next| next.key().0 <= now) {
            deliver(next.remove());
        }
    }
}
