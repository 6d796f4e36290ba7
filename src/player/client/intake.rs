//! Reading what the server has sent.

use super::backend::ClientBackend;
use crate::base::codec;
use crate::base::net::{self, Channel, Disconnect};
use crate::base::tick::Tick;
use crate::gameplay::world::Game;
use crate::player::Event;
use crate::player::presenter::Presenter;
use crate::player::timeline::Note;
use crate::wire::{Down, HelloReply, Piece, Timing, UpdateHeader, Welcome};

fn plausible(timing: Timing) -> Result<Timing, Disconnect> {
    if timing.sent > Tick::LAST {
        return Err(Disconnect::malformed("an update counts commands or ticks that cannot be"));
    }
    Ok(timing)
}

impl<G: Game> ClientBackend<G> {
    /// Reads all that has arrived.
    pub(super) fn read_inbox(&mut self, presenter: &mut Presenter<G>) -> Result<(), Disconnect> {
        let mut newest = None;
        for bytes in self.connection.inbox.take_reliable() {
            let Some(welcome) = self.connection.welcome else {
                self.read_welcome(presenter, &bytes)?;
                continue;
            };
            while let Some(earlier) = self.connection.datagram_before(&bytes) {
                newest = self.read(presenter, welcome, Channel::Datagram, &earlier)?.or(newest);
            }
            newest = self.read(presenter, welcome, Channel::Reliable, &bytes)?.or(newest);
        }
        while let Some(bytes) = self.connection.inbox.datagrams.pop_front() {
            let welcome =
                self.connection.welcome.ok_or_else(|| Disconnect::malformed("a datagram came before the welcome"))?;
            newest = self.read(presenter, welcome, Channel::Datagram, &bytes)?.or(newest);
        }
        // The others waited here while the game was busy, so their timing says nothing of the link.
        if let Some(round_trip) = newest.and_then(|timing| self.clock.heard(timing)) {
            let rate = self.rules.rate();
            self.connection.uplink.congestion.note_round_trip(rate.span(round_trip), self.connection.now, rate);
        }
        self.connection.check_open(self.config.timeout)
    }

    fn read_welcome(&mut self, presenter: &mut Presenter<G>, bytes: &[u8]) -> Result<(), Disconnect> {
        let (welcome, paces, tunings) = codec::decode::<HelloReply>(net::read_greeting(bytes)?)??;
        for (tick, tuning) in tunings {
            self.received.reload(tick, &tuning)?;
        }
        if let Some(handle) = self.rules.first_moved_handle(self.received.eras.newest()) {
            tracing::error!(
                "the handle that `Rules::find` gave for {handle} is another in this match; ask `Client::rules` once joined"
            );
            return Err(Disconnect::OtherRules);
        }
        for pace in paces {
            self.clock.tempo.follow(pace)?;
        }
        self.received.updates.ticks_per_update = welcome.ticks_per_update.max(1).into();
        presenter.scene.switches.length = welcome.switching.into();
        self.clock.ticks_per_update = welcome.ticks_per_update.into();
        self.connection.welcome = Some(welcome);
        Ok(())
    }

    fn read(
        &mut self,
        presenter: &mut Presenter<G>,
        welcome: Welcome,
        channel: Channel,
        bytes: &[u8],
    ) -> Result<Option<Timing>, Disconnect> {
        match (codec::decode_prefix(bytes)?, channel) {
            ((Down::Piece(piece), _), _) if !self.received.replica.admit(&piece) => Ok(None),
            ((Down::Piece(piece), entries), _) => {
                let timing = piece.header.as_ref().map(|it| plausible(it.timing(piece.tick))).transpose()?;
                self.apply(presenter, welcome, &piece, entries).map(|()| timing)
            }
            ((Down::Message(message), []), Channel::Reliable) => {
                presenter.events.push(Event::Message(message));
                Ok(None)
            }
            ((Down::Pace(pace), []), Channel::Reliable) => self.clock.tempo.follow(pace).map(|()| None),
            ((Down::Reload(tick, tuning), []), Channel::Reliable) => {
                self.received.has_late_reload |= tick <= self.forecast.tick();
                self.received.reload(tick.max(Tick::new(1)), &tuning).map(|()| None)
            }
            ((Down::Speed(speed), []), Channel::Reliable) => self.clock.follow_speed(speed).map(|()| None),
            ((Down::Pulse(timing), []), Channel::Datagram) => plausible(timing).map(Some),
            ((Down::Goodbye(reason), []), Channel::Reliable) => Err(reason),
            _ => Err(Disconnect::malformed("a message came on the wrong channel, or with bytes left over")),
        }
    }

    fn apply(
        &mut self,
        presenter: &mut Presenter<G>,
        welcome: Welcome,
        piece: &Piece<'_>,
        entries: &[u8],
    ) -> Result<(), Disconnect> {
        let is_miscounted = |header: &UpdateHeader<'_>| {
            let arrived = header.handled.saturating_add(header.queued.into());
            header.handled < self.received.handled || arrived > self.connection.uplink.commands_sent
        };
        if piece.header.as_ref().is_some_and(is_miscounted) || piece.tick > Tick::LAST {
            return Err(Disconnect::malformed("an update counts commands or ticks that cannot be"));
        }
        let known = self.received.replica.tick;
        self.received.replica.apply(&self.received.eras, welcome.seat.player, piece, entries)?;
        self.received.pass_on_news(&self.rules, welcome.seat.player, piece.tick, presenter)?;
        if let Some(header) = &piece.header {
            self.take_header(presenter, header, known);
        }
        self.received.pass_on_cues(presenter);
        self.received.has_news = true;
        Ok(())
    }

    /// Takes in what the newest update says of the client's own packets. `known` is the tick of the one before.
    fn take_header(&mut self, presenter: &mut Presenter<G>, header: &UpdateHeader<'_>, known: Option<Tick>) {
        self.received.handled = header.handled;
        self.connection.uplink.commands_arrived = header.handled + u64::from(header.queued);
        self.connection.uplink.inputs_arrived = self.received.replica.world.tick + header.inputs_ahead.into();
        self.note_on_timeline(presenter, header, known);
        for verdict in header.verdicts.iter().filter(|notice| Some(notice.tick) > known) {
            presenter.settle(verdict.what.key, verdict.what.refusal);
        }
    }

    /// Notes what an update says of the server and the link.
    fn note_on_timeline(&mut self, presenter: &mut Presenter<G>, header: &UpdateHeader<'_>, known: Option<Tick>) {
        let tick = self.received.replica.world.tick;
        let lost_before = std::mem::replace(&mut self.connection.packets_lost, header.echo.lost);
        let Some(timeline) = &mut presenter.events.timeline else { return };
        let rate = self.rules.rate();
        let sent = timeline.now.saturating_sub(rate.span(self.clock.round_trip() / 2.0));
        for notice in header.verdicts.iter().filter(|notice| Some(notice.tick) > known) {
            let at = sent.saturating_sub(rate.duration(tick.since(notice.tick)));
            timeline.note(at, Note::Ruling(notice.what.key, notice.what.refusal, notice.tick));
        }
        timeline.note_truth(self.rules.defs(), sent, &self.received.replica.world);
        let due = known.map_or(0, |known| tick.since(known)) / self.received.updates.ticks_per_update;
        if due > 1 {
            timeline.note(sent, Note::UpdatesLost(due - 1));
        }
        if header.echo.lost > lost_before {
            timeline.note(sent, Note::InputsLost(header.echo.lost - lost_before));
        }
    }
}
