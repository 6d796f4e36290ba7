//! What comes due when the clock advances.

use super::attributes::Readings;
use super::reactions::ChainLink;
use super::{Engine, Execution, IdKind, Scope};
use crate::base::codec::mix;
use crate::base::id::{ActivationId, ActorId, Audience, EffectHandle, PlayerId};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability::Wake;
use crate::gameplay::actor::Actor;
use crate::gameplay::effect::{Applied, EffectDef, Expiry};
use crate::gameplay::team::Relation;
use crate::gameplay::world::{Game, Gate, Machine};
use crate::prediction::PredictionKey;

/// Far above what periods of a millisecond give. The rest wait for the next tick.
const FIRINGS_PER_TICK: usize = 4096;

#[derive(Clone, Copy)]
enum Due {
    Effect(u64),
    Activation(ActivationId),
    Showing,
}

impl Scope {
    /// The scope of what follows from a wait under `key`, or from its `ticks`th tick.
    pub(super) fn waiting(actor: ActorId, key: PredictionKey, waiter: u64, ticks: Option<u64>) -> Self {
        let kind = if ticks.is_some() { IdKind::Tick } else { IdKind::Wait };
        let cause = mix([key.current().cause(), kind as u64, waiter, ticks.unwrap_or(0)]);
        Self { cause, key: Some(key), is_window: false, gate: Gate::Wait { actor, key: key.current(), ticks } }
    }
}

impl<G: Game> Engine<'_, G> {
    /// Fires the timers of the actor at `slot` that are due, earliest first.
    pub(super) fn run_due(&mut self, mut slot: usize) {
        let id = self.world.at(slot).id;
        for _ in 0..FIRINGS_PER_TICK {
            let next = self.next_due(self.world.at(slot));
            match next.filter(|next| next.0.nearest() <= self.tick()) {
                Some((_, Due::Effect(serial))) => self.beat(slot, serial),
                Some((due, Due::Activation(activation))) => self.wake_alone(slot, activation, Wake::Time, due),
                Some((_, Due::Showing)) => self.expire_showings(slot),
                None => {
                    // A client skips timers that may become its own later, so it looks on every tick.
                    let idle = self.simulates(self.world.at(slot)) && self.world.at(slot).buffered.is_none();
                    let until = next.map_or(Tick::NEVER, |next| next.0.nearest());
                    self.world.at_mut(slot).notes.idle_until = if idle { until } else { Tick::ZERO };
                    break;
                }
            }
            slot = self.world.slot_near(id, slot).unwrap_or(slot);
        }
        self.try_buffered(slot);
    }

    fn next_due(&self, actor: &Actor<G::Body>) -> Option<(Moment, Due)> {
        if actor.notes.gone {
            return None;
        }
        let whole = self.simulates(actor);
        // On someone else's actor, a client runs only the effects that its own actors applied.
        let mine = |effect: &&Applied| {
            whole || self.host.machine() == self.instigating_player(effect).map_or(Machine::Server, Machine::Client)
        };
        // The first to be offered wins a tie.
        let mut next: Option<(Moment, Due)> = None;
        let mut offer = |moment: Option<Moment>, due| {
            if let Some(moment) = moment.filter(|moment| next.is_none_or(|next| *moment < next.0)) {
                next = Some((moment, due));
            }
        };
        for effect in actor.effects.iter().filter(mine) {
            offer(effect.next_due(), Due::Effect(effect.serial));
        }
        if whole {
            for activation in actor.activations.iter().filter(|activation| self.runs(activation.ability)) {
                offer(activation.wait.as_ref().and_then(|wait| wait.timer), Due::Activation(activation.id));
            }
            offer(actor.next_showing_due(self.defs()).map(Moment::from), Due::Showing);
        }
        next
    }

    fn instigating_player(&self, effect: &Applied) -> Option<PlayerId> {
        self.world.get(effect.spec.instigator)?.roles.owner
    }

    /// Whether the audience of `effect` on `bearer` takes in its instigator's player, if they do not own the bearer.
    fn is_known_to_instigator(&self, effect: &Applied, bearer: &Actor<G::Body>) -> bool {
        match self.defs().effect(effect.spec.effect).map(|def| def.audience) {
            _ if self.host.machine() == Machine::Peer => true,
            Some(Audience::Everyone) => true,
            Some(Audience::Allies) => self.world.get(effect.spec.instigator).is_some_and(|instigator| {
                self.rules.relation(self.view(instigator), self.view(bearer)) == Relation::Ally
            }),
            _ => false,
        }
    }

    /// Fires the earlier of an effect's period and expiry. The period goes first in a tie.
    fn beat(&mut self, slot: usize, serial: u64) {
        let actor = self.world.at(slot);
        let defs = self.defs();
        let (handle, Some(effect)) = (EffectHandle { target: actor.id, serial }, actor.effect(serial)) else { return };
        let beat = effect.beats.saturating_add(1);
        let id = effect.spec.effect;
        // A player predicts no effect that is hidden from them, and to hurry what it changes would tell them whose it is.
        let is_sponsored = effect.spec.instigator != actor.id && self.is_known_to_instigator(effect, actor);
        let sponsor = if is_sponsored { self.instigating_player(effect) } else { None };
        let is_period = effect.period.is_some_and(|period| Some(period.due) == effect.next_due());
        let cause = mix([serial, IdKind::Beat as u64, beat, is_period.into()]);
        let gate = Gate::Beat { actor: handle.target, effect: serial, beat };
        let earliest = Moment::from(self.tick() - 1);
        self.work.cascade.fired = effect.next_due().map(|due| (actor.id, due.max(earliest)));
        self.root(slot, Scope { cause, key: effect.key, is_window: false, gate }, |engine| {
            engine.work.frame.sponsor = sponsor.or(engine.work.frame.sponsor);
            let Some(effect) = engine.own_mut().effect_mut(serial) else { return };
            effect.beats = beat;
            let timer = if is_period { &mut effect.period } else { &mut effect.expiry };
            for timer in timer.iter_mut() {
                timer.repeat();
            }
            let Some(def) = defs.effect(id) else { return };
            match def.stacking.as_ref().map(|rule| rule.expiry).unwrap_or_default() {
                _ if is_period => _ = engine.deeper(ChainLink::Effect(id), |engine| engine.run_period(handle, def)),
                Expiry::ClearAll => engine.expire(handle, u16::MAX),
                Expiry::DropOne => engine.expire(handle, 1),
                Expiry::RestartOnly => {}
            }
        });
    }

    pub(super) fn run_period(&mut self, handle: EffectHandle, def: &EffectDef) {
        let Some(effect) = self.applied(handle).filter(|effect| !effect.inhibited) else { return };
        let mut spec = effect.spec.clone();
        let stacks = effect.stacks;
        let seed = mix([effect.seed, effect.beats]);
        // Kept, so that the last reading outlives the source.
        if self.capture_source(def, &mut spec, Readings::Live)
            && let Some(effect) = self.touch(handle.target).and_then(|actor| actor.effect_mut(handle.serial))
        {
            effect.spec.clone_from(&spec);
        }
        self.run_effect(Execution { def, spec: &spec, stacks }, handle, seed);
    }
}
