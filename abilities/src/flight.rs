//! What a projectile does on each tick.

use precast::prelude::*;
use precast::rewind::{Hit, Trace};
use precast::{EffectSpec, Impact, StageId, Tick, Vantage};
use serde::{Deserialize, Serialize};

use crate::deflect::{Course, Strike};
use crate::projectile::{Favour, Numbers, Projectile};
use crate::space::{Remainder, Space, Vector, along, distance, dot, heading, here, is_exposed};

#[derive(Serialize, Deserialize)]
pub(crate) struct Flight {
    heading: Vector,
    speed: f32,
    /// How many it has left.
    bounces: u8,
    /// There is none here if the load has it.
    pub(crate) spec: Option<EffectSpec>,
    pub(crate) struck: Option<ActorId>,
    remainder: Remainder,
    /// There are none unless its shooter's talents or level have changed them.
    #[serde(default)]
    pub(crate) sizes: Option<Sizes>,
    /// When its life is over, if it has changed hands.
    #[serde(default)]
    ends: Option<Tick>,
}

/// The numbers that a projectile needs in flight. Each is zero if it is not set up for that.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sizes {
    pub(crate) lifetime: f32,
    pub(crate) radius: f32,
    pub(crate) gravity: f32,
    pub(crate) turn_rate: f32,
    pub(crate) homing_range: f32,
    pub(crate) elasticity: f32,
    pub(crate) blast_radius: f32,
}

impl Sizes {
    /// As the running actor has them.
    pub(crate) fn of<G: Game>(cx: &Cx<G>, numbers: &Numbers) -> Self {
        let optional = |number: &Option<Magnitude>| number.as_ref().map_or(0.0, |number| cx.evaluate(number));
        Self {
            lifetime: cx.evaluate(&numbers.lifetime),
            radius: cx.evaluate(&numbers.radius),
            gravity: optional(&numbers.gravity),
            turn_rate: optional(&numbers.turn_rate),
            homing_range: optional(&numbers.homing_range),
            elasticity: optional(&numbers.elasticity),
            blast_radius: optional(&numbers.blast_radius),
        }
    }

    fn lifetime(self) -> Duration {
        Duration::try_from_secs_f32(self.lifetime).unwrap_or_default()
    }
}

/// A [`Flight`] as it was first stored.
#[derive(Serialize, Deserialize)]
pub(crate) struct FirstFlight {
    heading: Vector,
    speed: f32,
    bounces: u8,
    spec: Option<EffectSpec>,
    struck: Option<ActorId>,
}

impl Flight {
    pub(crate) fn new(heading: Vector, speed: f32, bounces: u8) -> Self {
        Self {
            heading,
            speed,
            bounces,
            spec: None,
            struck: None,
            remainder: Remainder::default(),
            sizes: None,
            ends: None,
        }
    }

    pub(crate) fn from_first(FirstFlight { heading, speed, bounces, spec, struck }: FirstFlight, _: TickRate) -> Self {
        Self { spec, struck, ..Self::new(heading, speed, bounces) }
    }

    pub(crate) fn accelerate(&mut self, by: Vector) {
        let velocity = along(by, self.heading, self.speed);
        self.speed = dot(velocity, velocity).sqrt();
        self.heading = heading(velocity).unwrap_or(self.heading);
    }

    /// Turns towards `wanted`, by a chord of at most `most`. Trigonometry would round differently on each platform.
    fn turn(&mut self, wanted: Vector, most: f32) {
        let chord = along(wanted, self.heading, -1.0);
        let share = (most / dot(chord, chord).sqrt()).min(1.0);
        self.heading = heading(along(self.heading, chord, share)).unwrap_or(self.heading);
    }

    fn bounce(&mut self, normal: Vector, elasticity: f32) {
        self.heading = along(self.heading, normal, -2.0 * dot(self.heading, normal));
        self.speed *= elasticity;
        self.bounces -= 1;
    }

    /// The course that the target which it has struck sends it off on, if it does.
    pub(crate) fn deflection<G: Game>(&self, cx: &mut Cx<G>, strikes: StageId<Strike>) -> Option<Course> {
        let mut strike = Strike { projectile: cx.id(), heading: self.heading, turned: None };
        cx.run_stage(self.struck?, strikes, &mut strike);
        strike.turned
    }

    pub(crate) fn take_course<G: Game>(&mut self, cx: &mut Cx<G>, course: Course, sizes: Sizes) {
        self.heading = heading(course.heading).unwrap_or(self.heading);
        self.struck = None;
        if let Some(instigator) = course.instigator {
            cx.set_instigator(cx.id(), instigator);
            cx.set_team(cx.id(), cx.actor(instigator).and_then(|instigator| instigator.team()));
            self.ends = Some(cx.tick() + cx.rate().ticks(sizes.lifetime()));
        }
    }

    pub(crate) fn time_left<G: Game>(&self, cx: &Cx<G>, sizes: Sizes) -> Duration {
        let flown = cx.me().activations().next().map_or(0, |flight| cx.rate().ticks(flight.elapsed()));
        let of_lifetime = cx.rate().ticks(sizes.lifetime()).saturating_sub(flown);
        cx.rate().duration(self.ends.map_or(of_lifetime, |ends| ends.since(cx.tick())))
    }
}

/// How a projectile flies, and what it meets.
pub(crate) struct Motion<'a> {
    pub(crate) targets: &'a Filter,
    pub(crate) vantage: Vantage,
    pub(crate) gravity: Option<Vector>,
    pub(crate) homes: bool,
    pub(crate) has_fuse: bool,
    /// It passes through these.
    pub(crate) spared: &'a [ActorId],
}

impl Motion<'_> {
    /// The targets that a sphere meets on this tick, earliest first. One may be listed more than once.
    fn targets<G: Space>(
        &self,
        cx: &Cx<G>,
        from: Vector,
        to: Vector,
        radius: f32,
    ) -> impl Iterator<Item = (ActorId, Hit<ActorId>)> {
        let trace = Trace::sweep(from, to, radius).ignoring(cx.me().instigator());
        let hits = cx.sweep_targets(trace.meeting(self.targets), self.vantage).unwrap_or_default();
        hits.into_iter().filter_map(|hit| Some((hit.body.filter(|it| !self.spared.contains(it))?, hit)))
    }

    /// The first target that it meets between two points, and where it is then.
    fn first_struck<G: Space>(&self, cx: &Cx<G>, from: Vector, to: Vector, radius: f32) -> Option<(ActorId, Vector)> {
        self.targets(cx, from, to, radius).find_map(|(target, hit)| {
            let place = along(from, heading(along(to, from, -1.0)).unwrap_or_default(), hit.entry.distance);
            is_exposed(cx.game(), place, &hit).then_some((target, place))
        })
    }

    fn home<G: Space>(&self, cx: &Cx<G>, flight: &mut Flight, Sizes { turn_rate, homing_range: range, .. }: Sizes) {
        let from = here(cx);
        // A barrier stops it, and does not draw it.
        let quarry = self.targets(cx, from, from, range).filter(|(id, _)| cx.passes(self.targets, *id));
        let places = quarry.filter_map(|(id, _)| cx.position_of(id, self.vantage));
        let in_range = places.map(|place| (place, distance(from, place))).filter(|(_, far)| *far <= range);
        if let Some((place, _)) = in_range.min_by(|a, b| a.1.total_cmp(&b.1))
            && let Ok(wanted) = heading(along(place, from, -1.0))
        {
            flight.turn(wanted, turn_rate * cx.dt());
        }
    }

    /// One tick of `flight`. It wakes when it has struck a target, or the level has stopped it.
    pub(crate) fn advance<G: Space>(&self, cx: &mut Cx<G>, flight: &mut Flight, sizes: Sizes) -> Flow {
        let game = cx.game();
        if self.homes {
            self.home(cx, flight, sizes);
        }
        if let Some(gravity) = self.gravity {
            flight.accelerate(along([0.0; 3], gravity, sizes.gravity * cx.dt()));
        }

        let from = here(cx);
        let wanted = along(flight.remainder.exact(cx), flight.heading, flight.speed * cx.dt());
        let reached = game.clip(from, wanted);
        if !self.has_fuse
            && let Some((target, place)) = self.first_struck(cx, from, reached, sizes.radius)
        {
            game.place(cx.body_mut(), place);
            flight.struck = Some(target);
            return Flow::Wake;
        }
        flight.remainder.place(cx, wanted, reached);
        if reached == wanted {
            return Flow::Continue;
        }
        if flight.bounces > 0 {
            flight.bounce(game.normal(from, wanted), sizes.elasticity);
            return Flow::Continue;
        }
        flight.speed = 0.0;
        if self.has_fuse { Flow::Continue } else { Flow::Wake }
    }
}

pub(crate) struct Flying {
    pub(crate) projectile: Projectile,
    /// The ability whose grant holds the spec.
    pub(crate) load: Option<AbilityId>,
    pub(crate) course: EventId<Course>,
    pub(crate) strikes: StageId<Strike>,
}

impl Flying {
    fn motion(&self) -> Motion<'_> {
        let Projectile { targets, favour, gravity, numbers, .. } = &self.projectile;
        let vantage = if *favour == Favour::Shooter { Vantage::Owner } else { Vantage::Present };
        let (homes, has_fuse) = (numbers.turn_rate.is_some(), numbers.blast_radius.is_some());
        Motion { targets, vantage, gravity: *gravity, homes, has_fuse, spared: &[] }
    }

    fn sizes<G: Game>(&self, cx: &Cx<G>, flight: &Flight) -> Sizes {
        flight.sizes.unwrap_or_else(|| Sizes::of(cx, &self.projectile.numbers))
    }

    fn fly(&self, flight: Flight, time: Duration) -> Step<Flight> {
        Step::wait(flight).after(time).until_event(self.course).ticking()
    }

    fn victims<G: Space>(&self, cx: &Cx<G>, flight: &Flight) -> Vec<ActorId> {
        let motion = self.motion();
        if !motion.has_fuse {
            return Vec::from_iter(flight.struck);
        }
        let (centre, radius) = (here(cx), self.sizes(cx, flight).blast_radius);
        let exposed = motion.targets(cx, centre, centre, radius).filter(|(_, hit)| is_exposed(cx.game(), centre, hit));
        let mut victims: Vec<_> = exposed.map(|(id, _)| id).collect();
        victims.sort_unstable();
        victims.dedup();
        victims
    }
}

impl<G: Space> Ability<G> for Flying {
    type Args = Flight;
    type State = Flight;

    fn activate(&self, cx: &mut Cx<G>, flight: Flight) -> Result<Step<Flight>, Refusal> {
        if let Some((launch, _)) = self.projectile.cues {
            cx.cue(launch);
        }
        let lifetime = self.sizes(cx, &flight).lifetime();
        Ok(self.fly(flight, lifetime))
    }

    fn tick(&self, cx: &mut Cx<G>, flight: &mut Flight) -> Flow {
        let sizes = self.sizes(cx, flight);
        self.motion().advance(cx, flight, sizes)
    }

    fn resume(&self, cx: &mut Cx<G>, mut flight: Flight, wake: Wake) -> Result<Step<Flight>, Refusal> {
        if let Some(course) = wake.payload(self.course).or_else(|| flight.deflection(cx, self.strikes)) {
            let sizes = self.sizes(cx, &flight);
            flight.take_course(cx, course, sizes);
            let left = flight.time_left(cx, sizes);
            return Ok(self.fly(flight, left));
        }
        let id = cx.id();
        let impact = Impact::new(here(cx), flight.heading.map(|part| -part), 0);
        let victims = self.victims(cx, &flight);
        // One who only foresees the projectile is not told of its load, and leaves the effect to the server.
        if let Some(spec) = flight.spec.or_else(|| cx.me().grant(self.load?)?.data()) {
            let spec: EffectSpec = spec.with_instigator(cx.me().instigator()).with_causer(id).with_impact(impact);
            for victim in victims {
                cx.apply_spec(spec.clone(), victim);
            }
        }
        if let Some((_, cue)) = self.projectile.cues {
            cx.cue_on(id, cue, impact);
        }
        Ok(Step::end())
    }

    fn end(&self, cx: &mut Cx<G>, _: Waited<Flight>, _: Ending) {
        cx.despawn(cx.id());
    }
}
