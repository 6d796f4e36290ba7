//! One player's connection.

use std::collections::VecDeque;
use std::time::Duration;

use super::intake::Intake;
use super::replication::Feed;
use super::{ConnectionStats, ServerEvent};
use crate::codec;
use crate::id::{ActorId, PlayerId};
use crate::net::Message;
use crate::net::{Channel, ConnectionId, Disconnect, MAX_DATAGRAM};
use crate::prediction::{KeyId, Origin, Recent};
use crate::protocol::{Report, Up, WINDOW};
use crate::queue::Queue;
use crate::tick::{Moment, Tick, TickRate};
use crate::world::Game;

/// How many datagrams of one client are read on a tick. It is also how many are queued: the oldest go.
pub(super) const PACKETS_PER_TICK: usize = 16;

/// The rate of the game's own messages from one client, and the most that may come in a burst.
const MESSAGE_BYTES_PER_SECOND: f64 = 65_536.0;
const MESSAGE_BURST: f64 = 262_144.0;
/// What each message counts for beside its bytes, which limits their number too.
const MESSAGE_OVERHEAD: usize = 256;

/// The least of recent samples. Holding acknowledgements back takes ten seconds or more to raise it.
#[derive(Debug, Default)]
pub(super) struct RecentMinimum {
    halves: [Option<Duration>; 2],
    began: Duration,
}

impl RecentMinimum {
    fn add(&mut self, now: Duration, sample: Duration) {
        if now.saturating_sub(self.began) > Duration::from_secs(10) {
            (self.halves, self.began) = ([self.halves[1], None], now);
        }
        self.halves[1] = Some(self.halves[1].map_or(sample, |least| least.min(sample)));
    }

    pub(super) fn get(&self) -> Duration {
        self.halves.into_iter().flatten().min().unwrap_or_default()
    }
}

/// The server's time when a batch of packets is read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Present {
    pub(super) now: Duration,
    pub(super) moment: Moment,
    pub(super) rate: TickRate,
}

pub(super) struct Session<G: Game> {
    pub(super) player: PlayerId,
    pub(super) connection: ConnectionId,
    pub(super) origin: Origin,
    pub(super) intake: Intake<G::Input>,
    pub(super) feed: Feed,
    /// Its keys that were confirmed lately, which a command may name as its parent.
    pub(super) confirmed: Recent<KeyId, ()>,
    /// The actor that it sees from, as of the last update.
    pub(super) viewpoint: Option<ActorId>,
    pub(super) stats: ConnectionStats,
    pub(super) round_trip: RecentMinimum,
    /// In ticks.
    pub(super) margin: f64,
    pub(super) packets_left: usize,
    /// The newest packet's number and when it came, and how many have come in all.
    pub(super) newest_packet: (u64, Moment),
    pub(super) packets: u64,
    pub(super) last_heard: Duration,
    pub(super) ended: Option<Disconnect>,
    datagrams: VecDeque<Vec<u8>>,
    reliable: VecDeque<Vec<u8>>,
    message_credit: f64,
}

impl<G: Game> Session<G> {
    pub(super) fn new(player: PlayerId, connection: ConnectionId, origin: Origin, now: Duration, feed: Feed) -> Self {
        Self {
            player,
            connection,
            origin,
            intake: Intake::new(),
            feed,
            confirmed: Recent::default(),
            viewpoint: None,
            stats: ConnectionStats::default(),
            round_trip: RecentMinimum::default(),
            margin: 0.0,
            packets_left: PACKETS_PER_TICK,
            newest_packet: (0, Moment::default()),
            packets: 0,
            last_heard: now,
            ended: None,
            datagrams: VecDeque::new(),
            reliable: VecDeque::new(),
            message_credit: MESSAGE_BURST,
        }
    }

    /// Queues a message without reading it, so that a flood costs next to nothing.
    pub(super) fn accept(&mut self, channel: Channel, bytes: Vec<u8>) {
        self.stats.bytes_received += bytes.len() as u64;
        match channel {
            _ if self.ended.is_some() => {}
            Channel::Datagram if bytes.len() <= MAX_DATAGRAM => {
                if self.datagrams.len() == PACKETS_PER_TICK {
                    self.datagrams.pop_front();
                    self.stats.dropped_packets += 1;
                }
                self.datagrams.push_back(bytes);
            }
            Channel::Reliable if bytes.len() <= Message::LIMIT + MESSAGE_OVERHEAD => {
                self.message_credit -= (bytes.len() + MESSAGE_OVERHEAD) as f64;
                match self.message_credit < 0.0 {
                    true => self.ended = Some(Disconnect::Overloaded),
                    false => self.reliable.push_back(bytes),
                }
            }
            _ => {
                self.ended =
                    Some(Disconnect::malformed(format_args!("{} bytes is too large for its channel", bytes.len())))
            }
        }
    }

    /// Reads what has been queued, as far as this tick's share goes.
    pub(super) fn read(
        &mut self,
        present: Present,
        elapsed: Duration,
        events: &mut Queue<ServerEvent>,
    ) -> Result<(), Disconnect> {
        self.message_credit =
            (self.message_credit + elapsed.as_secs_f64() * MESSAGE_BYTES_PER_SECOND).min(MESSAGE_BURST);
        while let Some(bytes) = self.reliable.pop_front() {
            match codec::decode(&bytes)? {
                Up::Message(message) => events.push(ServerEvent::Message(self.player, message)),
                Up::Leave => return Err(Disconnect::Left),
            }
        }
        while let Some(bytes) = self.datagrams.pop_front_if(|_| self.packets_left > 0) {
            self.packets_left -= 1;
            self.read_report(&codec::decode(&bytes)?, present)?;
        }
        self.ended.take().map_or(Ok(()), Err)
    }

    fn read_report(&mut self, report: &Report<'_>, Present { now, moment, rate }: Present) -> Result<(), Disconnect> {
        let known = self.intake.newest_input();
        self.intake.take(report, moment.tick() + rate.ticks(WINDOW), &mut self.stats)?;
        if let Some(sent) = report.ack.map(|ack| self.feed.acknowledge(ack)).transpose()?.flatten() {
            self.round_trip.add(now, now.saturating_sub(sent));
        }
        if self.intake.newest_input() > known {
            let early = (report.newest_input.get() as f64 - moment.ticks()).max(0.0);
            self.margin += (early - self.margin) / if known == Tick::ZERO { 1.0 } else { 32.0 };
        }
        if report.packet > self.newest_packet.0 {
            (self.newest_packet, self.stats.corrections) = ((report.packet, moment), report.corrections);
        }
        (self.packets, self.last_heard) = (self.packets + 1, now);
        Ok(())
    }

    pub(super) fn packets_lost(&self) -> u64 {
        self.newest_packet.0.saturating_sub(self.packets)
    }
}
