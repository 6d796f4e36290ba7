//! Projectiles, fired at once or after charging.

use std::ops::RangeInclusive;

use precast::prelude::*;
use precast::{AmountId, EffectSpec, Impact, Tick};
use serde::{Deserialize, Serialize};

use crate::space::{Space, Vector, along, distance, dot, heading, here};

/// An actor that flies straight and applies an effect to the first target that it meets.
///
/// It exists on the frame of the press, keeps its id when that is confirmed, and vanishes if it is rejected.
/// It meets targets where they are in the present, not where the shooter saw them.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Projectile {
    effect: EffectId,
    targets: TagQuery,
    speed: f32,
    lifetime: Duration,
    radius: f32,
    tag: Option<TagId>,
    cues: Option<(CueId, CueId<Impact>)>,
}

impl Projectile {
    /// Flies at `speed` for up to `lifetime`, and hits actors whose tags match `targets`, but not its shooter.
    pub fn new(effect: EffectId, targets: impl Into<TagQuery>, speed: f32, lifetime: Duration) -> Self {
        Self { effect, targets: targets.into(), speed, lifetime, radius: 0.5, tag: None, cues: None }
    }

    /// How near to a target's position counts as a hit. The default is 0.5.
    pub fn radius(self, radius: f32) -> Self {
        Self { radius, ..self }
    }

    /// Gives the projectile's actor `tag`, by which your `step` and your drawing can know it.
    pub fn tag(self, tag: TagId) -> Self {
        Self { tag: Some(tag), ..self }
    }

    /// Plays `launch` on the projectile when it is fired, and `impact` when it hits or runs out.
    pub fn cues(self, launch: CueId, impact: CueId<Impact>) -> Self {
        Self { cues: Some((launch, impact)), ..self }
    }

    /// The ability that fires it. Its argument is the direction. It registers the ability `name`.Flight.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G, [f32; 3]> {
        let launcher = self.register(rules, name);
        AbilityDef::instant(move |cx, aim| launcher.launch(cx, aim, cx.spec(launcher.effect)))
    }

    fn register<G: Space>(self, rules: &mut RulesBuilder<G>, name: &str) -> Launcher {
        rules.add_to_fingerprint(&self);
        let effect = self.effect;
        let tag = self.tag;
        Launcher {
            flight: rules.ability(&format!("{name}.Flight"), AbilityDef::new(Flying(self)).pressable(false)),
            effect,
            tag,
        }
    }
}

#[derive(Clone, Copy)]
struct Launcher {
    flight: AbilityId<Cargo>,
    effect: EffectId,
    tag: Option<TagId>,
}

impl Launcher {
    fn launch<G: Space>(self, cx: &mut Cx<G>, aim: Vector, spec: EffectSpec) -> Result<(), Refusal> {
        let cargo = Cargo { heading: heading(aim)?, spec, struck: None };
        let mut body = G::Body::default();
        cx.game().place(&mut body, here(cx));
        let id = cx.spawn(self.tag.into_iter().fold(Spawn::new(body).grant(self.flight), Spawn::tag));
        cx.as_actor(id, |cx| cx.activate(self.flight, cargo)).unwrap_or(Ok(()))
    }
}

#[derive(Serialize, Deserialize)]
struct Cargo {
    heading: Vector,
    spec: EffectSpec,
    struck: Option<ActorId>,
}

struct Flying(Projectile);

impl Flying {
    /// The first target within `length` of `from`, and how far it is.
    fn first_target<G: Space>(&self, cx: &Cx<G>, from: Vector, heading: Vector, length: f32) -> Option<(ActorId, f32)> {
        let spared = [cx.id(), cx.me().instigator()];
        let targets = cx.actors().filter(|actor| !spared.contains(&actor.id()) && actor.matches(&self.0.targets));
        let hits = targets.filter_map(|actor| {
            let centre = cx.game().position(actor.body());
            let nearest = dot(along(centre, from, -1.0), heading).max(0.0).min(length);
            (distance(along(from, heading, nearest), centre) <= self.0.radius).then_some((actor.id(), nearest))
        });
        hits.min_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl<G: Space> Ability<G> for Flying {
    type Args = Cargo;
    type State = Cargo;

    fn activate(&self, cx: &mut Cx<G>, cargo: Cargo) -> Result<Step<Cargo>, Refusal> {
        if let Some((launch, _)) = self.0.cues {
            cx.cue(launch);
        }
        Ok(Step::wait(cargo).after(self.0.lifetime).ticking())
    }

    fn tick(&self, cx: &mut Cx<G>, cargo: &mut Cargo) -> Flow {
        let game = cx.game();
        let from = here(cx);
        let wanted = along(from, cargo.heading, self.0.speed * cx.dt());
        let reached = game.clip(from, wanted);
        let hit = self.first_target(cx, from, cargo.heading, distance(from, reached));
        game.place(cx.body_mut(), hit.map_or(reached, |hit| along(from, cargo.heading, hit.1)));
        cargo.struck = hit.map(|hit| hit.0);
        if hit.is_some() || reached != wanted { Flow::Wake } else { Flow::Continue }
    }

    fn resume(&self, cx: &mut Cx<G>, cargo: Cargo, _: Wake) -> Result<Step<Cargo>, Refusal> {
        let id = cx.id();
        let impact = Impact::new(here(cx), cargo.heading.map(|part| -part), 0);
        if let Some(target) = cargo.struck {
            cx.apply_spec(cargo.spec.with_causer(id).with_impact(impact), target);
        }
        if let Some((_, cue)) = self.0.cues {
            cx.cue_on(id, cue, impact);
        }
        Ok(Step::end())
    }

    fn end(&self, cx: &mut Cx<G>, _: Option<Cargo>, _: Ending) {
        cx.despawn(cx.id());
    }
}

/// A projectile that grows stronger while the button is held, and is aimed when it is let go.
#[derive(Clone, Debug)]
#[must_use]
pub struct ChargedShot {
    projectile: Projectile,
    amount: AmountId,
    strength: RangeInclusive<f32>,
    full_after: Duration,
}

impl ChargedShot {
    /// Fires `projectile` with `amount` set within `strength`: its start for a tap, its end after `full_after`.
    pub fn new(projectile: Projectile, amount: AmountId, strength: RangeInclusive<f32>, full_after: Duration) -> Self {
        Self { projectile, amount, strength, full_after }
    }

    /// The ability that starts charging, and the event `name`.Loose that fires and carries the direction.
    ///
    /// Cost and cooldown are paid when it fires, so cancelling is free.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>, name: &str) -> (AbilityDef<G>, EventId<[f32; 3]>) {
        let Self { projectile, amount, strength, full_after } = self;
        rules.add_to_fingerprint(&(amount, &strength, full_after));
        let loose = rules.player_event(&format!("{name}.Loose"));
        let launcher = projectile.register(rules, name);
        (AbilityDef::new(Charging { launcher, loose, amount, strength, full_after }), loose)
    }
}

struct Charging {
    launcher: Launcher,
    loose: EventId<Vector>,
    amount: AmountId,
    strength: RangeInclusive<f32>,
    full_after: Duration,
}

impl<G: Space> Ability<G> for Charging {
    type Args = ();
    /// When charging began. The server counts the ticks itself, so a client cannot claim a longer hold.
    type State = Tick;

    fn activate(&self, cx: &mut Cx<G>, (): ()) -> Result<Step<Tick>, Refusal> {
        // The delay is there for the cast bar.
        Ok(Step::wait(cx.tick()).after(self.full_after).until_event(self.loose))
    }

    fn resume(&self, cx: &mut Cx<G>, began: Tick, wake: Wake) -> Result<Step<Tick>, Refusal> {
        let Some(aim) = wake.payload(self.loose) else { return Ok(Step::wait(began).until_event(self.loose)) };
        cx.commit()?;
        let charge = (cx.tick().since(began) as f32 / cx.rate().ticks(self.full_after).max(1) as f32).min(1.0);
        let strength = self.strength.start() + (self.strength.end() - self.strength.start()) * charge;
        self.launcher.launch(cx, aim, cx.spec(self.launcher.effect).with_amount(self.amount, strength))?;
        Ok(Step::end())
    }
}
