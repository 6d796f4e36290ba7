//! Telling the presenter what happens to a peer's ticks.

use super::step::{MeshState, lock};
use crate::base::id::PlayerId;
use crate::base::tick::Tick;
use crate::gameplay::sim::Fact;
use crate::gameplay::world::{Game, Record, Rules, World};
use crate::peer::RollbackEvent;
use crate::player::kill_cam::{CueCause, KillCamBuffer};
use crate::player::presenter::Presenter;
use crate::player::timeline::Note;
use crate::prediction::PredictionKey;
use crate::wire::Departure;

/// It lasts for one frame.
pub(super) struct MeshDisplay<'a, G: Game> {
    presenter: &'a mut Presenter<G>,
    rules: &'a Rules<G>,
    me: PlayerId,
    /// The tick that was shown when the frame began.
    present: Tick,
    /// A tick has been shown, so the open one must be built again.
    pub(super) has_advanced: bool,
    /// The first tick that has been run again.
    pub(super) unwound: Option<Tick>,
    pub(super) was_replaced: bool,
}

impl<'a, G: Game> MeshDisplay<'a, G> {
    pub(super) fn new(presenter: &'a mut Presenter<G>, rules: &'a Rules<G>, me: PlayerId, present: Tick) -> Self {
        Self { presenter, rules, me, present, has_advanced: false, unwound: None, was_replaced: false }
    }

    pub(super) fn follow(&mut self, event: RollbackEvent<'_, MeshState<G>>) {
        match event {
            RollbackEvent::Unwound(tick) => {
                self.presenter.events.note(|| Note::Replay { ticks: (self.present + 1).since(tick) });
                self.unwound = Some(self.unwound.map_or(tick, |first| first.min(tick)));
                self.presenter.unwind(tick..=self.present);
            }
            RollbackEvent::Shown(tick, state) => {
                self.has_advanced = true;
                if tick > self.present {
                    // What was run ahead of this tick has now been run as part of it.
                    self.presenter.unwind(tick..=tick);
                }
                let Some(result) = &state.result else { return };
                let Some(records) = lock(&result.records).take() else { return };
                self.show(records, state.world(), tick);
                for actor in &result.despawned {
                    self.presenter.scene.foreground.note_death(tick, actor.clone());
                }
            }
            RollbackEvent::Final(state) => {
                if let Some(kill_cam) = &mut self.presenter.kill_cam {
                    keep_for_kill_cam(kill_cam, self.rules, self.me, state);
                }
                self.settle(state);
            }
            RollbackEvent::Replaced => {
                self.presenter.abandon();
                self.was_replaced = true;
            }
        }
    }

    pub(super) fn show(&mut self, mut records: Vec<Record<G>>, world: &World<G::Body>, tick: Tick) {
        // The shared step cannot ask the presenter whether it is a first run, so that is asked here.
        records.retain(|record| match *record {
            Record::Callback { loose: Some(cause), .. } => self.presenter.takes_callbacks(None, cause),
            Record::Callback { key, .. } => self.presenter.takes_callbacks(key.map(PredictionKey::current), 0),
            Record::Changed { key, .. } | Record::Stepped { key, .. } => self.presenter.takes_callbacks(Some(key), 0),
            _ => true,
        });
        self.presenter
            .absorb(&mut records, tick, self.me, |cue| self.rules.hear_as_peer(cue, self.me, world, self.present));
    }

    fn settle(&mut self, state: &MeshState<G>) {
        let Some(result) = &state.result else { return };
        for fact in &result.output.facts {
            match fact {
                Fact::Verdict(ruled) if ruled.player == self.me => {
                    self.presenter.settle(ruled.key.current(), ruled.refusal)
                }
                Fact::Cue { cue, .. } => self.presenter.finish_cue(cue.instance),
                _ => {}
            }
        }
        self.presenter.report_faults(result.faults.iter().cloned());
    }
}

/// Gives the kill cam of the player `me` the tick that led to `state`, unless it has that already.
pub(super) fn keep_for_kill_cam<G: Game>(
    kill_cam: &mut KillCamBuffer<G::Body>,
    rules: &Rules<G>,
    me: PlayerId,
    state: &MeshState<G>,
) {
    let world = state.world();
    if !kill_cam.lacks(world.tick) {
        return;
    }
    let despawned = state.result.as_ref().map_or(&[][..], |result| &result.despawned);
    kill_cam.past.add_tick(world.tick, world.iter(), despawned, |_| Departure::Despawned);
    for fact in state.result.iter().flat_map(|result| &result.output.facts) {
        if let Fact::Cue { cue, .. } = fact
            && let Some(cue) = rules.hear_as_peer(cue.clone(), me, world, world.tick)
        {
            kill_cam.add_cue(world.tick, cue, CueCause::Unknown);
        }
    }
    kill_cam.advance(world.tick);
}
