//! Pausing a match, and changing its speed.

use std::time::Duration;

use super::{Server, ServerEvent};
use crate::base::codec;
use crate::base::net::Channel;
use crate::base::tick::{Moment, Tick};
use crate::base::time_scale::{self, BadTimeScale};
use crate::gameplay::world::Game;
use crate::wire::{Down, FASTEST, Pace};

/// What is allowed for jitter and frames, beyond the time that the news of a change takes to overtake a prediction.
const SLACK: Duration = Duration::from_millis(100);
/// One slow client holds a change back for no longer than this.
const LONGEST_NOTICE: Duration = Duration::from_secs(1);
/// How often clients hear from a server whose ticks are slow or stopped.
const PULSE: Duration = Duration::from_millis(100);

impl<G: Game> Server<G> {
    /// Runs the match at `scale` times its speed. Zero pauses it, and 1 is its own speed. Returns the tick from
    /// which that holds, here and on every client.
    ///
    /// Clients are ahead of the server, so that tick is about a round trip away, and at most a second. A pause
    /// then waits for the tick of an update. With no remote player it is this one or the next.
    ///
    /// # Errors
    /// If `scale` is not from 0 to 4. Nothing is changed.
    #[doc(alias = "pause")]
    pub fn set_time_scale(&mut self, scale: f32) -> Result<Tick, BadTimeScale> {
        time_scale::check(scale, FASTEST)?;
        let mut earliest = self.after_notice();
        // The tick of a pause is sent, and shots are judged only between the ticks of the usual updates.
        let has_remote_players = earliest > self.clock.steady();
        if scale == 0.0
            && has_remote_players
            && let Some((pace, arrival)) = self.clock.tempo.run_on(earliest, self.config.ticks_per_update.into())
        {
            self.announce_pace(pace);
            earliest = arrival;
        }
        let pace = self.clock.tempo.schedule(earliest, scale);
        self.announce_pace(pace);
        Ok(pace.moment().tick())
    }

    fn announce_pace(&mut self, pace: Pace) {
        let mut message = Vec::new();
        codec::put(&Down::Pace(pace), &mut message);
        self.connections.tell_all(&message);
    }

    /// The steady time by which news that is sent now has overtaken every client's prediction.
    pub(super) fn after_notice(&mut self) -> Moment {
        let rate = self.rules().rate();
        let connections = &mut self.connections;
        let mut notice = Duration::ZERO;
        for session in connections.sessions.iter_mut() {
            if Some(session.connection) != connections.local {
                notice = notice.max(session.lead(rate) + SLACK);
            }
        }
        self.clock.steady().plus(rate.parts(notice.min(LONGEST_NOTICE)))
    }

    /// The time scale at the last [`update`](Self::update).
    pub fn time_scale(&self) -> f32 {
        self.clock.scale()
    }

    /// The share of its speed at which the match runs. It is 1 unless the server cannot keep up.
    ///
    /// When ticks cost more than they last, the server slows the match to what it can run, and clients slow with it. So
    /// updates stay even, and no command is late. [`ServerEvent::FellBehind`] and [`ServerEvent::CaughtUp`] say when.
    pub fn speed(&self) -> f32 {
        self.clock.speed()
    }

    /// Tells the clients and the game if the speed is not what it was `before`.
    pub(super) fn announce_speed(&mut self, before: f32) {
        let speed = self.speed();
        if speed == before {
            return;
        }
        let mut message = Vec::new();
        codec::put(&Down::Speed(speed), &mut message);
        self.connections.tell_all(&message);
        if before == 1.0 {
            tracing::warn!(speed, "ticks cost more than they last, so the match is slowed");
            self.events.push(ServerEvent::FellBehind);
        } else if speed == 1.0 {
            tracing::info!("the server has caught up");
            self.events.push(ServerEvent::CaughtUp);
        }
    }

    /// Does for the connections what ticks do, while those are rare. Steady time was `before` on the last frame.
    pub(super) fn keep_alive(&mut self, before: Tick) {
        let steady = self.clock.steady().tick();
        if self.time_scale() >= 1.0 || steady == before {
            return;
        }
        let every = self.rules().rate().ticks(PULSE).max(1);
        let is_due = before.get() / every < steady.get() / every;
        let connections = &mut self.connections;
        for session in connections.sessions.iter_mut() {
            session.renew_packets();
            if let Some(timing) = session.timing(steady).filter(|_| is_due) {
                let write = |out: &mut Vec<u8>| codec::put(&Down::Pulse(timing), out);
                session.stats.bytes_sent +=
                    connections.outbox.push(session.connection, Channel::Datagram, write) as u64;
            }
        }
    }
}
