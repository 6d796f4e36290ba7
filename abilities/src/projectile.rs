//! Projectiles, fired at once or after charging.

use std::ops::RangeInclusive;

use precast::prelude::*;
use precast::{AmountId, EffectSpec, Impact, Tick};
use serde::Serialize;

use crate::flight::{Flight, Flying};
use crate::space::{Space, Vector, heading, here, locate};

/// Whose screen a [`Projectile`] agrees with. Under latency, the shooter and the target cannot both be right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Favour {
    /// It meets targets where the shooter drew them, within the server's clamp: their [hitboxes](Game::rig), or their
    /// positions if they have none. This is the default.
    Shooter,
    /// It meets the positions of targets in the present, and all who see it foresee it. What misses on a target's screen
    /// misses, once it has flown for about a round trip.
    Dodger,
    /// It meets the positions of targets in the present, and others watch it. It agrees with no one's screen, and costs
    /// the least: the server keeps no positions for it.
    Neither,
}

/// An actor that flies and applies an effect to the first target that it meets.
///
/// It exists on the frame of the press, keeps its id when that is confirmed, and vanishes if it is rejected.
/// By default it flies straight and [favours](Self::favour) its shooter.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Projectile {
    effect: EffectId,
    speed: f32,
    tag: Option<TagId>,
    pub(crate) targets: TagQuery,
    pub(crate) lifetime: Duration,
    pub(crate) radius: f32,
    pub(crate) cues: Option<(CueId, CueId<Impact>)>,
    pub(crate) favour: Favour,
    pub(crate) gravity: Option<Vector>,
    pub(crate) homing: Option<Homing>,
    bounces: u8,
    /// The share of its speed that it keeps in a bounce.
    pub(crate) elasticity: f32,
    /// The radius of the blast at the end of its life.
    pub(crate) fuse: Option<f32>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Homing {
    pub(crate) turn_rate: f32,
    pub(crate) range: f32,
}

impl Projectile {
    /// Flies at `speed` for up to `lifetime`, and hits actors whose tags match `targets`, but not its shooter.
    pub fn new(effect: EffectId, targets: impl Into<TagQuery>, speed: f32, lifetime: Duration) -> Self {
        Self {
            effect,
            targets: targets.into(),
            speed,
            lifetime,
            radius: 0.5,
            tag: None,
            cues: None,
            favour: Favour::Shooter,
            gravity: None,
            homing: None,
            bounces: 0,
            elasticity: 1.0,
            fuse: None,
        }
    }

    /// Its own size. It hits when it comes this near to a target's hitboxes, or to the position of one that has none.
    /// With another favour than the shooter's it always goes by the position. The default is 0.5.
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

    /// Whose screen it agrees with. Among peers all draw the present, so it only says whether hitboxes count.
    pub fn favour(self, favour: Favour) -> Self {
        Self { favour, ..self }
    }

    /// It turns towards the nearest target within `range`, by about `turn_rate` radians a second. It steers by where
    /// it would meet them.
    pub fn homing(self, turn_rate: f32, range: f32) -> Self {
        Self { homing: Some(Homing { turn_rate, range }), ..self }
    }

    /// It bounces off the level up to `times`, by [`Space::normal`], and `keeps` this share of its speed each time.
    pub fn bouncing(self, times: u8, keeps: f32) -> Self {
        Self { bounces: times, elasticity: keeps, ..self }
    }

    /// It falls with this acceleration.
    pub fn gravity(self, acceleration: [f32; 3]) -> Self {
        Self { gravity: Some(acceleration), ..self }
    }

    /// Its lifetime is a fuse. It passes through targets and comes to rest against the level, and at the end it hits
    /// every target within `radius` that the level does not cover. With [`gravity`](Self::gravity) it is a grenade.
    pub fn fuse(self, radius: f32) -> Self {
        Self { fuse: Some(radius), ..self }
    }

    /// The ability that fires it. Its argument is the direction. It registers abilities whose names begin with `name`.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G, [f32; 3]> {
        let launcher = self.register(rules, name);
        AbilityDef::instant(move |cx, aim| launcher.launch(cx, aim, cx.spec(launcher.effect)))
    }

    fn register<G: Space>(self, rules: &mut RulesBuilder<G>, name: &str) -> Launcher {
        rules.add_to_fingerprint(&self);
        locate(rules);
        rules.mark_targets(self.targets.clone());
        if self.favour == Favour::Shooter {
            rules.keep_positions();
        }
        let Self { effect, speed, bounces, tag, .. } = self;
        // A spec may hold the shooter's hidden numbers, so a flight that everyone is told of leaves it in a grant of
        // its own.
        let inert = || AbilityDef::instant(|_, ()| Ok(())).pressable(false).keeps::<EffectSpec>();
        let load = (self.favour == Favour::Dodger).then(|| rules.ability(&format!("{name}.Load"), inert()));
        let flight = AbilityDef::new(Flying { projectile: self, load }).pressable(false).ticks_last();
        let flight = flight.state_was(Flight::from_first);
        let flight = rules.ability(&format!("{name}.Flight"), if load.is_some() { flight.public() } else { flight });
        Launcher { flight, load, effect, speed, bounces, tag }
    }
}

#[derive(Clone, Copy)]
struct Launcher {
    flight: AbilityId<Flight>,
    load: Option<AbilityId>,
    effect: EffectId,
    speed: f32,
    bounces: u8,
    tag: Option<TagId>,
}

impl Launcher {
    fn launch<G: Space>(self, cx: &mut Cx<G>, aim: Vector, spec: EffectSpec) -> Result<(), Refusal> {
        let mut flight = Flight::new(heading(aim)?, self.speed, self.bounces);
        let mut body = G::Body::default();
        cx.game().place(&mut body, here(cx));
        let mut spawn = self.tag.into_iter().fold(Spawn::new(body).grant(self.flight), Spawn::tag);
        match self.load {
            Some(load) => spawn = spawn.foreseen().grant(Grant::new(load).data(&spec)),
            None => flight.spec = Some(spec),
        }
        let id = cx.spawn(spawn);
        cx.as_actor(id, |cx| cx.activate(self.flight, flight)).unwrap_or(Ok(()))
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
