//! Looking into a match.

use std::io;
use std::path::Path;

use super::{Match, ShownFrame, Tester};
use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::{Actor, ActorRef, Standpoint};
use crate::gameplay::world::Game;
use crate::host::server::{Server, ServerEvent};
use crate::player::{Client, Phase};
use crate::player::{Event, timeline};
use crate::prediction::PredictionKey;
use crate::wire::Encoded;

/// More ticks than any horizon.
const TRUTHS_KEPT: usize = 1024;

impl<G: Game> Match<G> {
    /// The server.
    pub fn server(&self) -> &Server<G> {
        &self.server
    }

    /// The server, to spawn and edit with.
    pub fn server_mut(&mut self) -> &mut Server<G> {
        &mut self.server
    }

    /// A client.
    pub fn client(&self, tester: Tester) -> &Client<G> {
        &self.machines[tester.0].client
    }

    /// A client, to press buttons on.
    pub fn client_mut(&mut self, tester: Tester) -> &mut Client<G> {
        &mut self.machines[tester.0].client
    }

    /// What a client's callbacks have touched.
    pub fn view(&self, tester: Tester) -> &G::View<'static> {
        &self.machines[tester.0].view
    }

    /// What a client's callbacks have touched, to clear or change.
    pub fn view_mut(&mut self, tester: Tester) -> &mut G::View<'static> {
        &mut self.machines[tester.0].view
    }

    /// The actor that a client was given.
    ///
    /// # Panics
    /// If it was given none.
    #[track_caller]
    pub fn actor(&self, tester: Tester) -> ActorId {
        self.machines[tester.0].actor.expect("the client was given an actor, by `join` or `possess`")
    }

    /// A client's actor as that client predicts it.
    ///
    /// # Panics
    /// If it has none.
    #[track_caller]
    pub fn predicted(&self, tester: Tester) -> ActorRef<'_, G::Body> {
        self.client(tester).actor(self.actor(tester)).expect("the client holds its actor")
    }

    /// A client's actor as it is on the server.
    ///
    /// # Panics
    /// If it has none.
    #[track_caller]
    pub fn actual(&self, tester: Tester) -> ActorRef<'_, G::Body> {
        self.server.actor(self.actor(tester)).expect("the server holds the client's actor")
    }

    /// A client's events up to the last frame.
    pub fn events(&self, tester: Tester) -> &[Event] {
        &self.machines[tester.0].events
    }

    /// Takes a client's events, with those of commands issued since the last frame.
    pub fn take_events(&mut self, tester: Tester) -> Vec<Event> {
        let machine = &mut self.machines[tester.0];
        machine.events.drain(..).chain(std::iter::from_fn(|| machine.client.poll_event())).collect()
    }

    /// The server's events up to the last frame.
    pub fn server_events(&self) -> &[ServerEvent] {
        &self.server_events
    }

    /// Takes the server's events, with those of edits made since the last frame.
    pub fn take_server_events(&mut self) -> Vec<ServerEvent> {
        self.server_events.drain(..).chain(std::iter::from_fn(|| self.server.poll_event())).collect()
    }

    /// How `key` was settled, if that is among a client's [`events`](Self::events).
    pub fn outcome(&self, tester: Tester, key: PredictionKey) -> Option<Result<(), Refusal>> {
        self.events(tester).iter().find_map(|event| match event {
            Event::Verdict(verdict) if verdict.key() == key => Some(verdict.rejection().copied().map_or(Ok(()), Err)),
            _ => None,
        })
    }

    /// From now on, every client replays twice on every frame, and the match panics with the name of an ability
    /// whose two runs differ.
    pub fn check_determinism(&mut self) {
        self.checks = true;
    }

    /// From now on, all that every client is shown is recorded in its [`frames`](Self::frames). That takes the scene's
    /// events, so read those from there.
    pub fn record_frames(&mut self) {
        self.records_frames = true;
    }

    /// What a client has been shown on each frame, oldest first.
    ///
    /// # Panics
    /// If [`record_frames`](Self::record_frames) has not been called.
    #[track_caller]
    pub fn frames(&self, tester: Tester) -> &[ShownFrame<G>] {
        assert!(self.records_frames, "no frames are being recorded; call `record_frames` first");
        self.machines[tester.0].log.frames()
    }

    /// Takes those frames, and goes on recording.
    ///
    /// # Panics
    /// If [`record_frames`](Self::record_frames) has not been called.
    #[track_caller]
    pub fn take_frames(&mut self, tester: Tester) -> Vec<ShownFrame<G>> {
        assert!(self.records_frames, "no frames are being recorded; call `record_frames` first");
        self.machines[tester.0].log.take_frames()
    }

    /// From now on, every client records a timeline.
    pub fn record_timeline(&mut self) {
        self.records = true;
        self.equip();
    }

    /// Writes what every client has recorded as one HTML page, which needs no network.
    ///
    /// # Errors
    /// If nothing is being recorded, or the file cannot be written.
    pub fn write_timeline(&self, path: impl AsRef<Path>) -> io::Result<()> {
        timeline::write(self.timeline_html(), path.as_ref())
    }

    /// The same page as text, if a timeline is being recorded.
    pub fn timeline_html(&self) -> Option<String> {
        timeline::page(self.server.rules(), self.machines.iter().map(|it| it.client.timeline()))
    }

    /// Turns on in each client, even one that came later, what has been asked of all.
    pub(super) fn equip(&mut self) {
        for machine in &mut self.machines {
            if self.checks {
                machine.client.check_determinism();
            }
            if self.records {
                machine.client.record_timeline();
            }
        }
    }

    pub(super) fn remember_truth(&mut self) {
        if let Some(truths) = &mut self.truths {
            truths.drain(..truths.len().saturating_sub(TRUTHS_KEPT));
            truths.push_back(self.server.world().clone());
        }
    }

    /// Whether each running client is past `goal` with nothing pending, and holds what it may see of the
    /// server's world at the same tick, bit for bit.
    pub(super) fn has_converged(&self, goal: Tick) -> bool {
        let rules = self.server.rules();
        let mut projected = Actor::bare(ActorId::NOBODY, G::Body::default());
        let mut bytes = [Encoded::default(), Encoded::default()];
        let mut running =
            self.machines.iter().filter(|machine| !machine.frozen && machine.client.phase() != Phase::Disconnected);
        self.server.tick() >= goal
            && running.all(|machine| {
                let client = &machine.client;
                let tick = machine.client.confirmed_tick();
                let truth = self.truths.iter().flatten().rev().find(|truth| truth.tick == tick);
                let (Some(truth), Some(player)) = (truth, client.player()) else { return false };
                let mut visible =
                    truth.iter().filter_map(|actor| Some((actor, self.server.shows(player, truth, actor)?)));
                tick >= goal
                    && client.stats().pending_keys == 0
                    && client.held().all(|held| {
                        visible.next().filter(|(actor, _)| actor.id == held.id).is_some_and(|(actor, audience)| {
                            let standpoint = Standpoint { timeline: held.timeline(player), audience };
                            let is_projected = rules.project(actor, standpoint, &mut projected).is_some();
                            projected.foresight.clone_from(&held.foresight);
                            is_projected
                                && bytes[0].write(&projected).is_ok()
                                && bytes[1].write(held).is_ok()
                                && bytes[0] == bytes[1]
                        })
                    })
                    && visible.next().is_none()
            })
    }
}
