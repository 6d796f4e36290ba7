//! One player's connection: its rate limits, what it has sent, and what is measured of it.

use std::time::Duration;

use super::intake::Intake;
use crate::base::codec;
use crate::base::id::PlayerId;
use crate::base::net::{Channel, ConnectionId, Disconnect, Inbox, MessageAllowance, RecentMinimum};
use crate::base::queue::Queue;
use crate::base::tick::{Lag, Moment, Tick, TickRate};
use crate::gameplay::sim::{Lookback, PlayerInput};
use crate::gameplay::world::{Game, Rules};
use crate::host::server::replication::{Feed, Receipt};
use crate::host::server::{ConnectionStats, ServerEvent};
use crate::wire::{ClientPacket, Echo, Timing, Up, WINDOW};

/// How many datagrams of one client are read on a tick. It is also how many are queued: the oldest go.
const PACKETS_PER_TICK: usize = 16;
/// What a client's drawing delay may have grown by for jitter.
const JITTER_ALLOWED: Duration = Duration::from_millis(40);
/// The most that a round trip is taken to be above its minimum, for the jitter that is measured.
const MOST_JITTER: Duration = Duration::from_millis(50);
/// About how many packets the margin is a mean of.
const MARGIN_SAMPLES: f64 = 32.0;

/// The server's time when a batch of packets is read.
#[derive(Clone, Copy, Debug)]
pub(in crate::host::server) struct ArrivalTime {
    pub(in crate::host::server) now: Duration,
    /// Since the last batch.
    pub(in crate::host::server) elapsed: Duration,
    /// What long frames have lately added to a round trip. It is no sign of a queue on the link.
    pub(in crate::host::server) frame_wait: Duration,
    pub(in crate::host::server) moment: Moment,
    pub(in crate::host::server) steady: Moment,
    pub(in crate::host::server) rate: TickRate,
}

/// What has been measured of the link.
#[derive(Default)]
struct Measurements {
    round_trip: RecentMinimum,
    /// How early inputs come, in ticks, and by how much that varies.
    margin: f64,
    deviation: f64,
    packets: u64,
    newest_packet: u64,
    /// In steady time.
    newest_arrived: Moment,
    last_heard: Duration,
}

impl Measurements {
    fn packets_lost(&self) -> u64 {
        self.newest_packet.saturating_sub(self.packets)
    }
}

pub(in crate::host::server) struct Session<G: Game> {
    pub(in crate::host::server) player: PlayerId,
    pub(in crate::host::server) connection: ConnectionId,
    pub(in crate::host::server) intake: Intake<G::Input>,
    pub(in crate::host::server) feed: Feed,
    pub(in crate::host::server) stats: ConnectionStats,
    inbox: Inbox<PACKETS_PER_TICK>,
    packets_left: usize,
    messages: MessageAllowance,
    measured: Measurements,
}

impl<G: Game> Session<G> {
    pub(in crate::host::server) fn new(player: PlayerId, connection: ConnectionId, now: Duration, feed: Feed) -> Self {
        Self {
            player,
            connection,
            intake: Intake::new(),
            feed,
            stats: ConnectionStats::default(),
            inbox: Inbox::default(),
            packets_left: PACKETS_PER_TICK,
            messages: MessageAllowance::default(),
            measured: Measurements { last_heard: now, ..Measurements::default() },
        }
    }

    /// Lifts the limits on messages, for a client in this process.
    pub(in crate::host::server) fn trust(&mut self) {
        self.inbox.is_local = true;
    }

    pub(super) fn accept(&mut self, channel: Channel, bytes: Vec<u8>) {
        self.stats.bytes_received += bytes.len() as u64;
        if channel == Channel::Reliable
            && !self.inbox.is_local
            && let Err(reason) = self.messages.spend(bytes.len())
        {
            self.end(reason);
        }
        self.inbox.accept(channel, bytes);
    }

    /// Ends the session at the next [`read`](Self::read), after what has come already.
    pub(super) fn end(&mut self, reason: Disconnect) {
        self.inbox.end(reason);
    }

    /// Reads what has been queued, as far as this tick's share goes. An error ends the session.
    pub(super) fn read(
        &mut self,
        time: ArrivalTime,
        timeout: Duration,
        events: &mut Queue<ServerEvent>,
    ) -> Result<(), Disconnect> {
        self.messages.pass_time(time.elapsed);
        for bytes in self.inbox.take_reliable() {
            match codec::decode(&bytes)? {
                Up::Message(message) => events.push(ServerEvent::Message(self.player, message.sent_by(self.player))),
                Up::Leave => return Err(Disconnect::Left),
            }
        }
        while let Some(bytes) = self.inbox.datagrams.pop_front_if(|_| self.packets_left > 0) {
            self.packets_left -= 1;
            self.read_packet(&codec::decode(&bytes)?, time)?;
        }
        if let Some(reason) = self.inbox.ended.take() {
            return Err(reason);
        }
        if self.feed.is_overloaded() {
            return Err(Disconnect::Overloaded);
        }
        if time.now.saturating_sub(self.measured.last_heard) > timeout { Err(Disconnect::TimedOut) } else { Ok(()) }
    }

    fn read_packet(&mut self, packet: &ClientPacket<'_>, time: ArrivalTime) -> Result<(), Disconnect> {
        let ArrivalTime { now, moment, rate, .. } = time;
        let measured = &mut self.measured;
        let known = self.intake.newest_input();
        self.intake.take(packet, moment.tick() + rate.ticks(WINDOW), &mut self.stats)?;
        if let Some(ack) = packet.ack
            && let Some(round_trip) = self.feed.acknowledge(ack, now, measured.round_trip.get() + time.frame_wait)?
        {
            measured.round_trip.add(now, round_trip);
        }
        if self.intake.newest_input() > known {
            let early = (packet.newest_input.get() as f64 - moment.ticks()).max(0.0);
            let samples = if known == Tick::ZERO { 1.0 } else { MARGIN_SAMPLES };
            measured.margin += (early - measured.margin) / samples;
            measured.deviation += ((early - measured.margin).abs() - measured.deviation) / samples;
        }
        if packet.packet > measured.newest_packet {
            measured.newest_packet = packet.packet;
            measured.newest_arrived = time.steady;
            self.stats.corrections = packet.corrections;
        }
        measured.packets += 1;
        measured.last_heard = now;
        Ok(())
    }

    /// Fills in this player's part of `tick`, and renews their share of packets.
    pub(in crate::host::server) fn feed_tick(
        &mut self,
        tick: Tick,
        rules: &Rules<G>,
        scale: f32,
        given: &mut PlayerInput<G::Input>,
    ) {
        self.intake.feed_tick(tick, rules, given, &mut self.stats);
        if let Some(lookback) = &mut given.lookback {
            *lookback = self.lookback(rules.rate(), scale);
        }
        self.renew_packets();
    }

    pub(in crate::host::server) fn renew_packets(&mut self) {
        self.packets_left = PACKETS_PER_TICK;
    }

    /// It is in the match's time, of which more passes in a round trip when the match is sped up by `scale`.
    pub(in crate::host::server) fn lookback(&self, rate: TickRate, scale: f32) -> Lookback {
        // The shortest round trip has had the best of the jitter on both ways. Each is about twice the mean deviation.
        let jitter = rate.span(4.0 * self.measured.deviation).min(MOST_JITTER);
        let round_trip = self.measured.round_trip.get() + jitter;
        let round_trip = if scale > 1.0 { round_trip.mul_f32(scale) } else { round_trip };
        let drawing_delay = rate.duration(2 * u64::from(self.feed.ticks_per_update)) + JITTER_ALLOWED;
        Lookback::new(round_trip, rate.span(self.measured.margin), drawing_delay)
    }

    /// How far the client's prediction is ahead of the news that reaches it.
    pub(in crate::host::server) fn lead(&self, rate: TickRate) -> Duration {
        self.measured.round_trip.get() + rate.span(self.measured.margin)
    }

    /// What is said of the client's packets at the steady time `sent`. A client that has sent none is told nothing,
    /// so that no datagram overtakes its welcome.
    pub(in crate::host::server) fn timing(&self, sent: Tick) -> Option<Timing> {
        let measured = &self.measured;
        let arrived = Lag::between(measured.newest_arrived, sent + 1);
        let echo = Echo { packet: measured.newest_packet, arrived, lost: measured.packets_lost() };
        (measured.packets > 0).then_some(Timing { sent, echo })
    }

    /// What the update of `tick` says of all that the client has sent.
    pub(in crate::host::server) fn receipt(&self, tick: Tick, sent: Tick) -> Option<Receipt> {
        Some(Receipt {
            handled: self.intake.handled(),
            queued: self.intake.queued() as u16,
            inputs_ahead: self.intake.newest_input().since(tick) as u16,
            timing: self.timing(sent)?,
        })
    }

    pub(in crate::host::server) fn figures(&self, rate: TickRate) -> ConnectionStats {
        ConnectionStats {
            round_trip: self.measured.round_trip.get(),
            margin: rate.span(self.measured.margin),
            loss: self.measured.packets_lost() as f32 / self.measured.newest_packet.max(1) as f32,
            dropped_packets: self.inbox.dropped,
            throttled_to: self.feed.budget.throttle(),
            ..self.stats.clone()
        }
    }
}
