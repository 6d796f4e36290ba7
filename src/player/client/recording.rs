//! A client's timeline.

use std::io;
use std::path::Path;

use super::Client;
use crate::base::tick::Tick;
use crate::gameplay::world::Game;
use crate::player::presentation::timeline::{self, Note, TimelineSource};
use crate::wire::{UpdateHeader, Welcome};

impl<G: Game> Client<G> {
    /// Starts recording keys, effects, cues, replays and lost packets for [`write_timeline`](Self::write_timeline).
    ///
    /// It keeps the newest 131,072 things that happen. Until this is called, nothing is kept.
    pub fn record_timeline(&mut self) {
        self.presenter.events.record(self.link.last_sent);
        self.forecast.work.tracking.explains = true;
    }

    /// Writes what has been recorded as one HTML page, which needs no network. Recording goes on.
    ///
    /// # Errors
    /// If nothing is being recorded, or the file cannot be written.
    pub fn write_timeline(&self, path: impl AsRef<Path>) -> io::Result<()> {
        timeline::write(self.timeline_html(), path.as_ref())
    }

    /// The same page as text, if a timeline is being recorded. A browser has no files.
    pub fn timeline_html(&self) -> Option<String> {
        timeline::page(&self.rules, [self.timeline()])
    }

    pub(crate) fn timeline(&self) -> TimelineSource<'_> {
        let recorder = self.presenter.events.recorder.as_deref();
        TimelineSource { recorder, player: self.player(), actor: self.me().map(|me| me.id()) }
    }

    /// Notes what an update says of the server and the link. `known` is the tick of the one before.
    pub(super) fn record_update(&mut self, welcome: Welcome, update: &UpdateHeader<'_>, known: Option<Tick>) {
        let tick = self.received.replica.world.tick;
        let inputs_lost =
            update.echo.lost.saturating_sub(std::mem::replace(&mut self.link.packets_lost, update.echo.lost));
        let Some(recorder) = &mut self.presenter.events.recorder else { return };
        let rate = self.rules.rate();
        let sent = recorder.now.saturating_sub(rate.span(self.clock.round_trip() / 2.0));
        for notice in update.verdicts.iter().filter(|notice| Some(notice.tick) > known) {
            let at = sent.saturating_sub(rate.duration(tick.since(notice.tick)));
            recorder.note(at, Note::Ruling(notice.what.key, notice.what.refusal, notice.tick));
        }
        recorder.note_truth(sent, &self.received.replica.world);
        let due = known.map_or(0, |known| tick.since(known)) / u64::from(welcome.ticks_per_update.max(1));
        if due > 1 {
            recorder.note(sent, Note::UpdatesLost(due - 1));
        }
        if inputs_lost > 0 {
            recorder.note(sent, Note::InputsLost(inputs_lost));
        }
    }
}
