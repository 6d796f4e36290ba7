//! What a HUD reads of an actor's effects, grants and activations.

use std::fmt;
use std::time::Duration;

use super::ActorRef;
use crate::base::codec::Data;
use crate::base::id::{AbilityId, ActivationId, ActorId, AttributeId, EffectHandle, EffectId, Erased, GrantId, TagId};
use crate::base::tick::{Tick, TickRate};
use crate::gameplay::ability::{Activation, AimShape, Granted, Refusal};
use crate::gameplay::effect::{Applied, EffectSpec};
use crate::prediction::PredictionKey;

/// How far along a cooldown, a cast or a timed effect is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    left: Duration,
    total: Duration,
}

impl Progress {
    fn new((began, ends): (Tick, Tick), now: Tick, rate: TickRate) -> Self {
        let left = rate.duration(ends.since(now));
        Self { left, total: rate.duration(ends.since(began)).max(left) }
    }

    /// The time until it is over.
    pub fn left(self) -> Duration {
        self.left
    }

    /// The time that it takes in all.
    pub fn total(self) -> Duration {
        self.total
    }

    /// From 0 at the start to 1 at the end.
    pub fn fraction(self) -> f32 {
        if self.total.is_zero() { 1.0 } else { 1.0 - self.left.div_duration_f32(self.total) }
    }
}

impl<'a, B> ActorRef<'a, B> {
    /// The effects on it, oldest first.
    pub fn effects(self) -> impl Iterator<Item = EffectRef<'a>> + 'a {
        let target = self.state.id;
        let rate = self.defs.rate;
        let now = self.now;
        self.state.effects.iter().map(move |applied| EffectRef { applied, target, rate, now })
    }

    /// The oldest application of `effect` on it.
    pub fn effect(self, effect: EffectId) -> Option<EffectRef<'a>> {
        self.effects().find(|applied| applied.spec().effect() == effect)
    }

    /// The abilities granted to it, oldest first.
    pub fn grants(self) -> impl Iterator<Item = GrantRef<'a, B>> + 'a {
        self.state.grants.iter().map(move |granted| GrantRef { actor: self, granted })
    }

    /// Its oldest grant of `ability`.
    pub fn grant<A>(self, ability: AbilityId<A>) -> Option<GrantRef<'a, B>> {
        self.grants().find(|grant| grant.ability() == ability)
    }

    /// The abilities that it is running, oldest first.
    pub fn activations(self) -> impl Iterator<Item = ActivationRef<'a>> + 'a {
        let rate = self.defs.rate;
        let now = self.now;
        self.state.activations.iter().map(move |activation| ActivationRef { activation, rate, now })
    }

    /// Its oldest activation of `ability`.
    pub fn activation<A>(self, ability: AbilityId<A>) -> Option<ActivationRef<'a>> {
        self.activations().find(|activation| activation.ability() == ability)
    }

    /// Whether its tags, cooldowns and attributes let it start `ability` now. The ability's own code is not asked.
    ///
    /// # Errors
    /// Why not.
    pub fn can_activate<A>(self, ability: AbilityId<A>) -> Result<(), Refusal> {
        self.grant(ability).ok_or(Refusal::NotGranted)?.can_activate()
    }
}

/// An effect that is on an actor.
#[derive(Clone, Copy, Debug)]
pub struct EffectRef<'a> {
    applied: &'a Applied,
    target: ActorId,
    rate: TickRate,
    now: Tick,
}

impl<'a> EffectRef<'a> {
    /// The handle by which it can be removed.
    pub fn handle(self) -> EffectHandle {
        EffectHandle { target: self.target, serial: self.applied.serial }
    }

    /// Which effect it is, its level and who applied it.
    pub fn spec(self) -> &'a EffectSpec {
        &self.applied.spec
    }

    /// How many stacks it has.
    pub fn stacks(self) -> u16 {
        self.applied.stacks
    }

    /// Its time left, unless it is infinite.
    pub fn progress(self) -> Option<Progress> {
        let expiry = self.applied.expiry?;
        Some(Progress::new((expiry.due.minus(expiry.length).nearest(), expiry.due.nearest()), self.now, self.rate))
    }

    /// Whether its ongoing requirement is unmet.
    pub fn is_inhibited(self) -> bool {
        self.applied.inhibited
    }
}

/// An ability that an actor has been granted.
pub struct GrantRef<'a, B> {
    actor: ActorRef<'a, B>,
    granted: &'a Granted,
}

impl<B> GrantRef<'_, B> {
    /// Its id.
    pub fn id(self) -> GrantId {
        self.granted.id
    }

    /// The ability. It compares equal to the typed handle.
    pub fn ability(self) -> AbilityId<Erased> {
        self.granted.ability
    }

    /// Its level.
    pub fn level(self) -> u16 {
        self.granted.level
    }

    /// The actor that it comes from.
    pub fn source(self) -> Option<ActorId> {
        self.granted.source
    }

    /// The tags that its ability is [`interrupted_by`](crate::AbilityDef::interrupted_by), in code or in a sheet.
    /// Those that [incapacitate](crate::TagRule::Incapacitating) every ability are left out.
    pub fn interrupted_by(self) -> impl Iterator<Item = TagId> {
        let terms = self.actor.defs.terms(self.granted.ability).into_iter();
        terms.flat_map(|terms| &terms.interrupted_by[..terms.interrupted_by.len() - terms.incapacitating]).copied()
    }

    /// Its data, if it has any and that can be read as a `T`.
    pub fn data<T: Data>(self) -> Option<T> {
        self.actor.defs.terms(self.granted.ability)?.read_data(&self.granted.data).ok()?
    }

    /// How many charges are ready. An ability that sets none has one.
    pub fn charges(self) -> u8 {
        let spent = self.granted.recharging(self.actor.now).count();
        self.max_charges().saturating_sub(u8::try_from(spent).unwrap_or(u8::MAX))
    }

    /// How many charges it can store. This and the next two are for a tooltip, and count the actor's talents.
    pub fn max_charges(self) -> u8 {
        let ActorRef { state, defs, .. } = self.actor;
        defs.terms(self.granted.ability).map_or(0, |terms| state.most_charges(defs, terms, self.granted.level))
    }

    /// What it would cost now, for each attribute. A cost that depends on the arguments is left out.
    pub fn costs(self) -> impl Iterator<Item = (AttributeId, f32)> {
        let ActorRef { state, defs, .. } = self.actor;
        let costs = |terms| state.costs(defs, terms, self.granted.level, &[], state.notes.knowledge).ok();
        defs.terms(self.granted.ability).and_then(costs).into_iter().flatten()
    }

    /// How long its own cooldown would be if that started now.
    pub fn cooldown_length(self) -> Option<Duration> {
        let ActorRef { state, defs, .. } = self.actor;
        let seconds = state.cooldown_seconds(defs, defs.terms(self.granted.ability)?, self.granted.level)?;
        Some(Duration::try_from_secs_f32(seconds).unwrap_or_default())
    }

    /// Its [declared aim](crate::AbilityDef::aim), if it has one, with the actor's talents counted.
    pub fn aim(self) -> Option<AimShape> {
        let ActorRef { state, defs, .. } = self.actor;
        let aim = defs.terms(self.granted.ability)?.aim.as_ref()?;
        let evaluate = |number| state.evaluate_own(defs, number, self.granted.level);
        let [radius, half_angle] = [&aim.radius, &aim.half_angle].map(|number| number.as_ref().map_or(0.0, evaluate));
        Some(AimShape { kind: aim.kind, range: evaluate(&aim.range), radius, half_angle })
    }

    /// The cooldown that keeps it from being used, its own or a shared one.
    pub fn cooldown(self) -> Option<Progress> {
        let ActorRef { state, defs, now, .. } = self.actor;
        Some(Progress::new(state.cooldown(defs, defs.terms(self.granted.ability)?, self.granted, now)?, now, defs.rate))
    }

    /// The charge that comes back next, even if others are ready.
    pub fn recharge(self) -> Option<Progress> {
        let ActorRef { defs, now, .. } = self.actor;
        Some(Progress::new(self.granted.recharging(now).next()?, now, defs.rate))
    }

    /// See [`ActorRef::can_activate`].
    ///
    /// # Errors
    /// Why not.
    pub fn can_activate(self) -> Result<(), Refusal> {
        let ActorRef { state, defs, now, .. } = self.actor;
        if state.waits_for_press(self.granted.id) {
            return Ok(());
        }
        state.check_start(defs, self.granted, now, state.notes.knowledge)
    }
}

impl<B> Clone for GrantRef<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for GrantRef<'_, B> {}

impl<B> fmt::Debug for GrantRef<'_, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.granted.fmt(f)
    }
}

/// An ability that an actor is running.
#[derive(Clone, Copy, Debug)]
pub struct ActivationRef<'a> {
    activation: &'a Activation,
    rate: TickRate,
    now: Tick,
}

impl ActivationRef<'_> {
    /// Its id.
    pub fn id(self) -> ActivationId {
        self.activation.id
    }

    /// The ability. It compares equal to the typed handle.
    pub fn ability(self) -> AbilityId<Erased> {
        self.activation.ability
    }

    /// The grant that it runs from.
    pub fn grant(self) -> GrantId {
        self.activation.grant
    }

    /// The key of its latest step.
    pub fn key(self) -> PredictionKey {
        self.activation.key
    }

    /// How long ago it was activated.
    pub fn elapsed(self) -> Duration {
        self.rate.duration(self.now.since(self.activation.began))
    }

    /// How far along its present wait is, if that has a delay. This is the cast bar.
    pub fn progress(self) -> Option<Progress> {
        let wait = self.activation.wait.as_ref()?;
        Some(Progress::new((wait.since, wait.timer?.nearest()), self.now, self.rate))
    }

    /// The state that it waits with, if that is an `S`.
    pub fn state<S: Data>(self) -> Option<S> {
        self.activation.state.decode().ok()
    }
}
