//! Starting and stopping lasting cues.

use super::{Engine, IdKind, Scope};
use crate::base::id::{ActorId, EffectHandle, LastingCueId};
use crate::base::mark::DefinitionKind;
use crate::base::tick::Tick;
use crate::gameplay::carried::Carried;
use crate::gameplay::cue::CueInstance;
use crate::gameplay::effect::EffectDef;
use crate::gameplay::lasting_cue::{CueSpec, CueStop, Showing};
use crate::gameplay::world::{Fault, Game};

impl<G: Game> Engine<'_, G> {
    pub(crate) fn hold_cue(&mut self, CueSpec { cue, payload, length }: CueSpec) {
        let Some(running) = self.running_for("Cx::hold_cue") else { return };
        let cues = &self.defs().lasting_cues;
        if cue.index() >= cues.len() {
            return self.fault(Fault::ForeignHandle { what: "a lasting cue" });
        }
        let payload = match payload {
            Ok(payload) => payload,
            Err(error) => {
                let what = format!("the payload of cue {:?}", cues.name(cue.index()));
                return self.fault(Fault::BadData { what, cause: error.to_string() });
            }
        };
        let holder = running.id.0;
        let is_it = |showing: &Showing| (showing.holder, showing.cue) == (holder, cue);
        let is_same = |showing: &Showing| showing.is_live() && showing.ends.is_none() && showing.payload == payload;
        let goes_on = length.is_none() && self.own().showings.iter().any(|showing| is_it(showing) && is_same(showing));
        if goes_on || self.own().activation(running.id).is_none() {
            return;
        }

        let now = self.tick();
        // One that is about to finish has not been cut short by the next.
        let is_over = |showing: &Showing| is_it(showing) && showing.ends.is_some_and(|ends| ends <= now);
        self.own_mut().stop_showings(now, CueStop::Finished, is_over);
        self.own_mut().stop_showings(now, CueStop::Interrupted, is_it);
        let ends = length.map(|length| now + self.rate().ticks(length).max(1));
        self.show(self.id(), cue, holder, ends, payload);
        if let Some(activation) = self.own_mut().activation_mut(running.id) {
            activation.held_cues.push(cue);
        }
    }

    pub(crate) fn release_cue(&mut self, cue: LastingCueId) {
        let Some(running) = self.running_for("Cx::release_cue") else { return };
        let now = self.tick();
        self.own_mut().stop_showings(now, CueStop::Finished, |it| (it.holder, it.cue) == (running.id.0, cue));
    }

    /// Starts the lasting cues of an effect that has come into force.
    pub(super) fn show_effect(&mut self, handle: EffectHandle, def: &EffectDef) {
        for cue in &def.lasting_cues {
            // The spec's data is for those who are told of the effect.
            let may_tell = self.defs().lasting_cues.get(cue.index()).is_some_and(|cue| def.audience.includes(*cue));
            let data = self.applied(handle).and_then(|effect| effect.spec.carried()).filter(|_| may_tell);
            self.show(handle.target, *cue, handle.serial, None, data.cloned().unwrap_or_default());
        }
    }

    fn show(&mut self, target: ActorId, cue: LastingCueId, holder: u64, ends: Option<Tick>, payload: Carried) {
        let subject = self.subject(DefinitionKind::LastingCue, cue.0);
        let instance = CueInstance::derived(self.derive(IdKind::Showing, subject, holder));
        let began = self.tick();
        if let Some(actor) = self.touch(target) {
            actor.start_showing(Showing { instance, cue, holder, began, ends, payload, stopped: None });
        }
    }

    pub(super) fn expire_showings(&mut self, slot: usize) {
        self.root(slot, Scope::OUTSIDE, |engine| {
            let (defs, now) = (engine.defs(), engine.tick());
            engine.own_mut().expire_showings(defs, now);
        });
    }
}
