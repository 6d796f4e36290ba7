//! The effects that change what an actor's attributes add up to, and those sums worked out afresh.

use precast::prelude::*;
use precast::{AmountId, Stacking};

use crate::field::{Body, Field};

/// What an aura adds to armour.
const AURA: f32 = 7.0;
/// What each stack of a chill multiplies speed by. Three are stronger than a slow, and two are not.
const CHILL: f32 = 0.75;
pub(crate) const SPRINT: f32 = 1.6;
pub(crate) const WARD: f32 = 1.5;
pub(crate) const LIFESTEAL: f32 = 0.5;

/// The numbers that a reload changes.
pub(crate) fn slow_factor(balance: u8) -> f32 {
    0.5 - 0.1 * f32::from(balance)
}

pub(crate) fn health_per_vigour(balance: u8) -> f32 {
    50.0 - 5.0 * f32::from(balance)
}

/// Holds an effect on an actor for a while.
struct Hold(EffectId);

impl Ability<Field> for Hold {
    type Args = ActorId;
    type State = ActorId;

    fn activate(&self, cx: &mut Cx<Field>, target: ActorId) -> Result<Step<ActorId>, Refusal> {
        cx.actor(target).ok_or(Refusal::NoTarget)?;
        cx.hold(self.0, target);
        Ok(Step::wait(target).after(Duration::from_millis(700)))
    }
}

/// Holds an aura of one stack on its target. Several can hold it on one actor.
pub(crate) fn aura(r: &mut RulesBuilder<Field>, armour: AttributeId) -> AbilityDef<Field, ActorId> {
    let aura = r.effect("Aura", EffectDef::infinite().modify(armour, Op::Add, AURA).stacking(Stacking::by_target(1)));
    AbilityDef::new(Hold(aura))
}

/// A weak slow that stacks, in the group of `slowed`.
pub(crate) fn chill(speed: AttributeId, slowed: TagId) -> EffectDef {
    let chill = precast_abilities::status::slow(speed, CHILL, slowed, Duration::from_millis(900));
    chill.stacking(Stacking::by_target(4))
}

/// Something that is wrong with an actor's sums.
type Error = String;

/// The definitions that the sums are made of.
pub(crate) struct Ledger<'a>(pub(crate) &'a Rules<Field>);

impl Ledger<'_> {
    fn find<H: precast::Named + 'static>(&self, name: &str) -> H {
        self.0.find(name).expect("the kit has it")
    }

    /// The effects of one kind that are in force on `actor`.
    fn effects<'a>(&self, actor: ActorRef<'a, Body>, name: &str) -> impl Iterator<Item = precast::EffectRef<'a>> {
        let effect: EffectId = self.find(name);
        actor.effects().filter(move |it| it.spec().effect() == effect && !it.is_inhibited())
    }

    fn stacks(&self, actor: ActorRef<'_, Body>, name: &str) -> i32 {
        self.effects(actor, name).map(|effect| i32::from(effect.stacks())).sum()
    }

    /// The sum of an amount over the effects of one kind, if the rules have that.
    fn points(&self, actor: ActorRef<'_, Body>, effect: &str, amount: &str) -> f32 {
        let Some(amount) = self.0.find::<AmountId>(amount) else { return 0.0 };
        self.effects(actor, effect).filter_map(|it| it.spec().amount(amount)).sum()
    }

    /// Checks the sums and the holds of all the `actors` that can have any.
    pub(crate) fn check_world(&self, actors: &[ActorRef<'_, Body>], balance: u8) -> Result<(), Error> {
        actors.iter().try_for_each(|actor| self.check_sums(*actor, balance))?;
        self.check_holds(actors)
    }

    /// Checks each current value against the effects on `actor`, under the numbers of `balance`.
    pub(crate) fn check_sums(&self, actor: ActorRef<'_, Body>, balance: u8) -> Result<(), Error> {
        let base = |name| actor.base(self.find(name));
        let stacks = |name| self.stacks(actor, name) as f32;
        let slow = if stacks("Slow") > 0.0 { slow_factor(balance) } else { 1.0 };
        let strongest_slow = slow.min(CHILL.powi(self.stacks(actor, "Chill")));
        let shields = self.points(actor, "Shield.Points", "Shield.Points")
            + self.points(actor, "Bulwark", "Bulwark.Points")
            + self.points(actor, "Steps.Shield", "Steps.Shield.Points");
        let vigour = base("Vigour") * (1.0 + (WARD - 1.0) * stacks("Ward"));
        let sums = [
            ("Speed", base("Speed") * (1.0 + (SPRINT - 1.0) * stacks("Sprint.Speed")) * strongest_slow),
            ("Armour", base("Armour") + AURA * stacks("Aura")),
            ("Leech", LIFESTEAL * stacks("Lifesteal")),
            ("Shield", shields),
            ("Vigour", vigour),
            ("MaxHealth", vigour * health_per_vigour(balance)),
            ("Health", base("Health").clamp(0.0, vigour * health_per_vigour(balance))),
        ];
        for (name, sum) in sums {
            let current = actor.get(self.find(name));
            if (current - sum).abs() > 1e-4 * sum.abs().max(1.0) {
                return Err(format!("the {name} of {} is {current}, and its effects add up to {sum}", actor.id()));
            }
        }
        Ok(())
    }

    /// Checks that each held effect is on an actor for just as long as one of its holders runs.
    fn check_holds(&self, actors: &[ActorRef<'_, Body>]) -> Result<(), Error> {
        let runs = |actor: ActorRef<'_, Body>, name| actor.activation::<()>(self.find(name)).is_some();
        let aura: AbilityId<ActorId> = self.find("Aura");
        let auras = actors.iter().filter_map(|holder| holder.activation(aura)?.state::<ActorId>());
        let in_auras: Vec<_> = auras.collect();
        for actor in actors {
            let holds = [
                ("Aura", in_auras.contains(&actor.id())),
                ("Sprint.Speed", runs(*actor, "Sprint")),
                ("Shield.Points", runs(*actor, "Shield")),
            ];
            for (name, is_held) in holds {
                let stacks = self.stacks(*actor, name);
                if stacks != i32::from(is_held) {
                    return Err(format!("{} has {stacks} of {name}, and it is held: {is_held}", actor.id()));
                }
            }
        }
        Ok(())
    }
}
