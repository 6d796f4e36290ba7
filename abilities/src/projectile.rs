//! Projectiles, fired at once or after charging.

use std::ops::RangeInclusive;

use precast::prelude::*;
use precast::{AmountId, EffectSpec, Impact, Tick};
use serde::Serialize;

use crate::deflect::{Course, Strike};
use crate::flight::{Flight, Flying, Sizes};
use crate::numbers::{declared_aim, signed, tunable};
use crate::space::{Space, Vector, along, eyes, heading, here, locate};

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
///
/// Its tunables are `Speed`, `Lifetime`, `Range` and `Radius`, and if it is set up for them `Inherited`, `Gravity`,
/// `TurnRate`, `HomingRange`, `Bounces`, `Elasticity` and `BlastRadius`. It has them as its shooter did when it was fired.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Projectile {
    effect: EffectId,
    tag: Option<TagId>,
    pub(crate) targets: Filter,
    pub(crate) cues: Option<(CueId, CueId<Impact>)>,
    pub(crate) favour: Favour,
    pub(crate) gravity: Option<Vector>,
    #[serde(skip)]
    pub(crate) numbers: Numbers,
}

/// A [`Projectile`]'s magnitudes. It has none for what it is not set up to do.
#[derive(Clone, Debug)]
pub(crate) struct Numbers {
    speed: Magnitude,
    inherited: Option<Magnitude>,
    bounces: Option<Magnitude>,
    pub(crate) lifetime: Magnitude,
    pub(crate) radius: Magnitude,
    /// A factor on its acceleration.
    pub(crate) gravity: Option<Magnitude>,
    pub(crate) turn_rate: Option<Magnitude>,
    pub(crate) homing_range: Option<Magnitude>,
    /// The share of its speed that it keeps in a bounce.
    pub(crate) elasticity: Option<Magnitude>,
    /// That of the blast at the end of its life.
    pub(crate) blast_radius: Option<Magnitude>,
}

impl Numbers {
    /// The same, each as a tunable of `name`.
    fn named<G: Game>(&self, rules: &mut RulesBuilder<G>, name: &str) -> Self {
        let [speed, lifetime, radius] =
            [("Speed", &self.speed), ("Lifetime", &self.lifetime), ("Radius", &self.radius)]
                .map(|(part, value)| tunable(rules, name, part, value));
        let [inherited, gravity] = [("Inherited", &self.inherited), ("Gravity", &self.gravity)]
            .map(|(part, value)| value.as_ref().map(|value| signed(rules, name, part, value)));
        let mut optional = |part, value: &Option<_>| value.as_ref().map(|value| tunable(rules, name, part, value));
        Self {
            speed,
            lifetime,
            radius,
            inherited,
            bounces: optional("Bounces", &self.bounces),
            gravity,
            turn_rate: optional("TurnRate", &self.turn_rate),
            homing_range: optional("HomingRange", &self.homing_range),
            elasticity: optional("Elasticity", &self.elasticity),
            blast_radius: optional("BlastRadius", &self.blast_radius),
        }
    }
}

impl Projectile {
    /// Flies at `speed` for up to `lifetime`, and hits the actors that `targets` meets, but not its shooter. A tag stands
    /// for the [foes](Filter::foes) that have it.
    pub fn new(
        effect: EffectId,
        targets: impl Into<Filter>,
        speed: impl Into<Magnitude>,
        lifetime: impl Into<Magnitude>,
    ) -> Self {
        let numbers = Numbers {
            speed: speed.into(),
            lifetime: lifetime.into(),
            radius: 0.5.into(),
            inherited: None,
            bounces: None,
            gravity: None,
            turn_rate: None,
            homing_range: None,
            elasticity: None,
            blast_radius: None,
        };
        Self { effect, targets: targets.into(), tag: None, cues: None, favour: Favour::Shooter, gravity: None, numbers }
    }

    /// It is launched with this `share` of its shooter's [`velocity`](Space::velocity) on top of its own.
    pub fn inheriting(mut self, share: impl Into<Magnitude>) -> Self {
        self.numbers.inherited = Some(share.into());
        self
    }

    /// Its own size. It hits when it comes this near to a target's hitboxes, or to the position of one that has none.
    /// With another favour than the shooter's it always goes by the position. The default is 0.5.
    pub fn radius(mut self, radius: impl Into<Magnitude>) -> Self {
        self.numbers.radius = radius.into();
        self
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
    pub fn homing(mut self, turn_rate: impl Into<Magnitude>, range: impl Into<Magnitude>) -> Self {
        self.numbers.turn_rate = Some(turn_rate.into());
        self.numbers.homing_range = Some(range.into());
        self
    }

    /// It bounces off the level up to `times`, by [`Space::normal`], and `keeps` this share of its speed each time.
    pub fn bouncing(mut self, times: impl Into<Magnitude>, keeps: impl Into<Magnitude>) -> Self {
        self.numbers.bounces = Some(times.into());
        self.numbers.elasticity = Some(keeps.into());
        self
    }

    /// It falls with this acceleration, times its tunable `Gravity`, which is 1.
    pub fn gravity(mut self, acceleration: [f32; 3]) -> Self {
        self.numbers.gravity = Some(1.0.into());
        Self { gravity: Some(acceleration), ..self }
    }

    /// Its lifetime is a fuse. It passes through targets and comes to rest against the level, and at the end it hits
    /// every target within `radius` that the level does not cover. With [`gravity`](Self::gravity) it is a grenade.
    pub fn fuse(mut self, radius: impl Into<Magnitude>) -> Self {
        self.numbers.blast_radius = Some(radius.into());
        self
    }

    /// The ability that fires it. Its argument is the direction. It registers abilities whose names begin with `name`.
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G, [f32; 3]> {
        let launcher = self.register(rules, name);
        let Numbers { speed, lifetime, radius, .. } = launcher.numbers.clone();
        AbilityDef::instant(move |cx, heading| launcher.launch(cx, heading, cx.spec(launcher.effect)))
            .aim(Targeting::direction(speed.times(lifetime)).radius(radius))
    }

    fn register<G: Space>(&self, rules: &mut RulesBuilder<G>, name: &str) -> Launcher {
        rules.add_to_fingerprint(self);
        locate(rules);
        // With no tags to look for, it meets what has hitboxes. Every actor would include the other projectiles.
        if let Some(query) = self.targets.query() {
            rules.mark_targets(query);
        }
        if self.favour == Favour::Shooter {
            rules.keep_positions();
        }
        let Self { effect, tag, favour, .. } = *self;
        let numbers = self.numbers.named(rules, name);
        // A spec may hold the shooter's hidden numbers, so a flight that everyone is told of leaves it in a grant of
        // its own.
        let inert = || AbilityDef::instant(|_, ()| Ok(())).pressable(false).keeps::<EffectSpec>();
        let load = (favour == Favour::Dodger).then(|| rules.ability(&format!("{name}.Load"), inert()));
        let projectile = Self { numbers: numbers.clone(), ..self.clone() };
        let flying = Flying { projectile, load, course: Course::event(rules), strikes: Strike::stage(rules) };
        let flight = AbilityDef::new(flying).pressable(false).ticks_last().state_was(Flight::from_first);
        let flight = rules.ability(&format!("{name}.Flight"), if load.is_some() { flight.public() } else { flight });
        Launcher { flight, load, effect, numbers, tag, favour }
    }
}

struct Launcher {
    flight: AbilityId<Flight>,
    load: Option<AbilityId>,
    effect: EffectId,
    numbers: Numbers,
    tag: Option<TagId>,
    favour: Favour,
}

impl Launcher {
    fn launch<G: Space>(&self, cx: &mut Cx<G>, heading: Vector, spec: EffectSpec) -> Result<(), Refusal> {
        let Numbers { speed, bounces, inherited, .. } = &self.numbers;
        let speed = cx.evaluate(speed);
        let bounces = bounces.as_ref().map_or(0, |bounces| cx.evaluate(bounces) as u8);
        let mut flight = Flight::new(heading, speed, bounces);
        if let Some(share) = inherited {
            flight.accelerate(along([0.0; 3], cx.game().velocity(cx.body()), cx.evaluate(share)));
        }
        let sizes = self.shooters_sizes(cx, speed);

        let mut body = G::Body::default();
        // One that meets positions must fly at their height.
        cx.game().place(&mut body, if self.favour == Favour::Shooter { cx.as_seen(eyes(cx)) } else { here(cx) });
        let mut spawn = self.tag.into_iter().fold(Spawn::new(body).intangible().grant(self.flight), Spawn::tag);
        match self.load {
            Some(load) => spawn = spawn.foreseen().grant(Grant::new(load).data(&spec)),
            None => flight.spec = Some(spec),
        }
        let id = cx.spawn(spawn);
        let start = |cx: &mut Cx<G>| {
            flight.sizes = Some(sizes).filter(|sizes| *sizes != Sizes::of(cx, &self.numbers));
            cx.activate(self.flight, flight)
        };
        cx.as_actor(id, start).unwrap_or(Ok(()))
    }

    /// The aim is what a HUD shows, so the projectile goes by that where a talent has changed it.
    fn shooters_sizes<G: Game>(&self, cx: &Cx<G>, speed: f32) -> Sizes {
        let mut sizes = Sizes::of(cx, &self.numbers);
        if let Ok(aim) = declared_aim(cx) {
            sizes.radius = aim.radius();
            if aim.range() != speed * sizes.lifetime && speed > 0.0 {
                sizes.lifetime = aim.range() / speed;
            }
        }
        sizes
    }
}

/// A projectile that grows stronger while the button is held, and is aimed when it is let go.
///
/// Its tunables are `Weakest`, `Strongest` and `FullAfter`, and those of its [`Projectile`] but for `Range`.
#[derive(Clone, Debug)]
#[must_use]
pub struct ChargedShot {
    projectile: Projectile,
    amount: AmountId,
    strength: [Magnitude; 2],
    full_after: Magnitude,
}

impl ChargedShot {
    /// Fires `projectile` with `amount` set within `strength`: its start for a tap, its end after `full_after`.
    pub fn new(
        projectile: Projectile,
        amount: AmountId,
        strength: RangeInclusive<impl Into<Magnitude>>,
        full_after: impl Into<Magnitude>,
    ) -> Self {
        let (weakest, strongest) = strength.into_inner();
        Self { projectile, amount, strength: [weakest.into(), strongest.into()], full_after: full_after.into() }
    }

    /// The ability that starts charging, and the event `name`.Loose that fires and carries the direction.
    ///
    /// Cost and cooldown are paid when it fires, so cancelling is free.
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>, name: &str) -> (AbilityDef<G>, EventId<[f32; 3]>) {
        let Self { projectile, amount, strength: [weakest, strongest], full_after } = self.clone();
        rules.add_to_fingerprint(&amount);
        let strength = [signed(rules, name, "Weakest", &weakest), signed(rules, name, "Strongest", &strongest)];
        let full_after = tunable(rules, name, "FullAfter", &full_after);
        let loose = rules.player_event(&format!("{name}.Loose"));
        let launcher = projectile.register(rules, name);
        (AbilityDef::new(Charging { launcher, loose, amount, strength, full_after }), loose)
    }
}

struct Charging {
    launcher: Launcher,
    loose: EventId<Vector>,
    amount: AmountId,
    strength: [Magnitude; 2],
    full_after: Magnitude,
}

impl<G: Space> Ability<G> for Charging {
    type Args = ();
    /// When charging began. The server counts the ticks itself, so a client cannot claim a longer hold.
    type State = Tick;

    fn activate(&self, cx: &mut Cx<G>, (): ()) -> Result<Step<Tick>, Refusal> {
        // The delay is there for the cast bar.
        Ok(Step::wait(cx.tick()).after(cx.duration(&self.full_after)).until_event(self.loose))
    }

    fn resume(&self, cx: &mut Cx<G>, began: Tick, wake: Wake) -> Result<Step<Tick>, Refusal> {
        let Some(aim) = wake.payload(self.loose) else { return Ok(Step::wait(began).until_event(self.loose)) };
        cx.commit()?;
        let full_after = cx.rate().ticks(cx.duration(&self.full_after)).max(1);
        let charge = (cx.tick().since(began) as f32 / full_after as f32).min(1.0);
        let [weakest, strongest] = self.strength.each_ref().map(|strength| cx.evaluate(strength));
        let spec = cx.spec(self.launcher.effect).with_amount(self.amount, weakest + (strongest - weakest) * charge);
        self.launcher.launch(cx, heading(aim)?, spec)?;
        Ok(Step::end())
    }
}
