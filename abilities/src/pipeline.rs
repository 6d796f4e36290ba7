//! What damage and healing share: their stages, and the change that passes through those.

use precast::prelude::*;
use precast::{EffectSpec, Member, StageId};

/// A point on the way of a hit or a heal, at which effects and abilities can [join](crate::Damage::join) in. They come
/// in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// On whoever deals it, after the crit.
    Dealt,
    /// On the target, before armour.
    Taken,
    /// On the target, after armour. Shields take their part here, from the oldest on.
    Absorbed,
    /// On the target, which may [pass on](HealthChange::redirect) some of what is left.
    Redirected,
    /// On the target, while what is left would take the last of its health. A heal never gets here.
    Lethal,
    /// On the target, once its health has changed. The amount is by how much, and changing that does nothing.
    Suffered,
    /// The same, on whoever dealt it.
    Inflicted,
}

impl Stage {
    const ALL: [Self; 7] =
        [Self::Dealt, Self::Taken, Self::Absorbed, Self::Redirected, Self::Lethal, Self::Suffered, Self::Inflicted];
}

/// A hit or a heal on its way through the [stages](Stage).
#[derive(Clone, Debug)]
pub struct HealthChange {
    pub(crate) health: AttributeId,
    /// The attribute whose shields absorb it.
    pub(crate) shield: Option<AttributeId>,
    spec: EffectSpec,
    target: ActorId,
    amount: f32,
    pub(crate) is_crit: bool,
    is_redirected: bool,
    /// The parts that go on to other actors.
    redirects: Vec<(ActorId, f32)>,
}

impl HealthChange {
    pub(crate) fn new(health: AttributeId, spec: EffectSpec, target: ActorId, amount: f32) -> Self {
        let redirects = Vec::new();
        Self { health, shield: None, spec, target, amount, is_crit: false, is_redirected: false, redirects }
    }

    /// How much there is of it so far. It is never negative.
    pub fn amount(&self) -> f32 {
        self.amount
    }

    /// Changes how much there is of it. What is negative or not finite counts as zero.
    pub fn set_amount(&mut self, amount: f32) {
        self.amount = if amount.is_finite() && amount > 0.0 { amount } else { 0.0 };
    }

    /// Multiplies its amount.
    pub fn scale(&mut self, factor: f32) {
        self.set_amount(self.amount * factor);
    }

    /// Takes up to `most` off its amount, and returns how much that was.
    pub fn absorb(&mut self, most: f32) -> f32 {
        let taken = self.amount.min(most.max(0.0));
        self.amount -= taken;
        taken
    }

    /// Passes `share` of it, from 0 to 1, on to another actor. That part starts again at [`Stage::Taken`] once this
    /// target has had the rest. It does nothing to a part that has been passed on already.
    pub fn redirect(&mut self, to: ActorId, share: f32) {
        if !self.is_redirected && to != self.target {
            let part = self.absorb(self.amount * share);
            self.redirects.push((to, part));
        }
    }

    /// Whether it is a part that another target has passed on.
    pub fn is_redirected(&self) -> bool {
        self.is_redirected
    }

    /// Whether it is a critical hit.
    pub fn is_crit(&self) -> bool {
        self.is_crit
    }

    /// Who deals it. They may be gone by now.
    pub fn instigator(&self) -> ActorId {
        self.spec.instigator()
    }

    /// Who gets it.
    pub fn target(&self) -> ActorId {
        self.target
    }

    /// The effect that it comes from, with its impact and data. Ask `Cx::effect_is` about that for its kind.
    pub fn spec(&self) -> &EffectSpec {
        &self.spec
    }

    /// Runs `deliver` for each part that has been passed on, as that part's target.
    pub(crate) fn pass_on<G: Game>(mut self, cx: &mut Cx<G>, deliver: impl Fn(&mut Cx<G>, Self)) {
        for (target, amount) in std::mem::take(&mut self.redirects) {
            let part = Self { target, amount, is_redirected: true, ..self.clone() };
            cx.as_actor(target, |cx| deliver(cx, part));
        }
    }
}

/// Which way a change goes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Way {
    Damage,
    Healing,
}

impl Way {
    pub(crate) fn stage<G: Game>(self, rules: &mut RulesBuilder<G>, stage: Stage) -> StageId<HealthChange> {
        rules.stage(&format!("{self:?}.{stage:?}"))
    }

    /// Joins `code` to the changes of `health` that still have something left to change.
    pub(crate) fn join<G: Game>(
        self,
        rules: &mut RulesBuilder<G>,
        (health, stage): (AttributeId, Stage),
        member: Member,
        code: impl Fn(&mut Cx<G>, &mut HealthChange) + Send + Sync + 'static,
    ) {
        let id = self.stage(rules, stage);
        rules.join(id, member, move |cx, change| {
            let is_averted = stage == Stage::Lethal && change.amount < cx.me().base(health);
            if change.health == health && change.amount > 0.0 && !is_averted {
                code(cx, change);
            }
        });
    }
}

/// The definitions that all damage, or all healing, of one attribute shares.
#[derive(Clone, Copy)]
pub(crate) struct Pipeline {
    stages: [StageId<HealthChange>; Stage::ALL.len()],
    /// The factors that a sheet's effects can modify.
    pub(crate) dealt: TunableId,
    taken: TunableId,
}

impl Pipeline {
    /// Registers them, unless that has been done.
    pub(crate) fn of<G: Game>(rules: &mut RulesBuilder<G>, way: Way, health: AttributeId) -> Self {
        let [dealt, taken] = ["Dealt", "Taken"].map(|part| {
            let name = format!("{}.{way:?}{part}", rules.name(health));
            rules.find(&name).unwrap_or_else(|| rules.tunable(&name, 1.0))
        });
        Self { stages: Stage::ALL.map(|stage| way.stage(rules, stage)), dealt, taken }
    }

    pub(crate) fn run<G: Game>(&self, cx: &mut Cx<G>, stage: Stage, change: &mut HealthChange) {
        let actor = if matches!(stage, Stage::Dealt | Stage::Inflicted) { change.instigator() } else { change.target };
        cx.run_stage(actor, self.stages[stage as usize], change);
    }

    /// Runs [`Stage::Taken`] on the running actor, and then applies its factor.
    pub(crate) fn take<G: Game>(&self, cx: &mut Cx<G>, change: &mut HealthChange) {
        self.run(cx, Stage::Taken, change);
        change.scale(cx.me().tunable(self.taken));
    }

    /// Tells both sides that the target's health has changed by `amount`.
    pub(crate) fn report<G: Game>(&self, cx: &mut Cx<G>, change: &mut HealthChange, amount: f32) {
        for stage in [Stage::Suffered, Stage::Inflicted] {
            change.set_amount(amount);
            self.run(cx, stage, change);
        }
    }
}
