//! Passing a value through the members of a stage.

use std::any::Any;

use smallvec::SmallVec;

use super::containment::EntryPoint;
use super::reactions::ChainLink;
use super::{Engine, Executing, Running};
use crate::base::id::{ActivationId, ActorId, Erased};
use crate::gameplay::stage::{Member, StageId};
use crate::gameplay::world::{Fault, Game};

/// What an actor has that makes it take part.
#[derive(Clone, Copy)]
enum Participation {
    /// By its serial.
    Effect(u64),
    Activation(ActivationId),
    None,
}

impl<G: Game> Engine<'_, G> {
    pub(crate) fn run_stage(&mut self, id: ActorId, stage: StageId<Erased>, value: &mut dyn Any) {
        let Some(members) = self.rules.stages.get(stage.index()).map(|def| &def.members) else {
            return self.fault(Fault::ForeignHandle { what: "a stage" });
        };
        let Some(actor) = (!members.is_empty()).then(|| self.find(id)).flatten() else { return };

        // They are listed first, so one that is added on the way waits for the next run.
        let effects = actor.effects.iter().map(|it| (Member::Effect(it.spec.effect), Participation::Effect(it.serial)));
        let activations = actor.activations.iter().filter(|it| self.runs(it.ability));
        let activations = activations.map(|it| (Member::Ability(it.ability), Participation::Activation(it.id)));
        let mut turns = SmallVec::<[_; 8]>::new();
        for (held, ticket) in effects.chain(activations) {
            turns.extend(members.iter().filter(|(member, _)| *member == held).map(|(_, code)| (ticket, code)));
        }
        let is_for_actor = |member: &Member| match member {
            Member::Hook(hook) => actor.activations.iter().any(|it| self.defs().programs.has_hook(it.ability, hook.0)),
            member => *member == Member::Everyone,
        };
        turns.extend(
            members.iter().filter(|(member, _)| is_for_actor(member)).map(|(_, code)| (Participation::None, code)),
        );

        for (ticket, code) in turns {
            let run = |engine: &mut Self| {
                engine.deeper(ChainLink::Stage(stage), |engine| {
                    engine.run_contained(EntryPoint::Stage(stage), |engine| code(&mut engine.cx(), value));
                });
            };
            self.as_actor(id, |engine| engine.take_turn(ticket, run));
        }
    }

    /// It does nothing if an earlier member has taken the ticket away.
    fn take_turn(&mut self, ticket: Participation, run: impl FnOnce(&mut Self)) {
        match ticket {
            Participation::Effect(serial) => {
                if let Some(effect) = self.own().effect(serial).filter(|effect| !effect.inhibited) {
                    self.work.frame.executing = Some(Executing::of(&effect.spec, serial));
                    run(self);
                }
            }
            Participation::Activation(id) => {
                if let Some(activation) = self.own().activation(id) {
                    self.run_as(Running::of(activation, self.tick().into()), run);
                }
            }
            Participation::None => run(self),
        }
    }
}
