//! What a projectile does on each tick.

use precast::prelude::*;
use precast::rewind::{Hit, Trace};
use precast::{EffectSpec, Impact, Vantage};
use serde::{Deserialize, Serialize};

use crate::projectile::{Favour, Homing, Projectile};
use crate::space::{Remainder, Space, Vector, along, distance, dot, heading, here, is_exposed};

#[derive(Serialize, Deserialize)]
pub(crate) struct Flight {
    heading: Vector,
    speed: f32,
    /// How many it has left.
    bounces: u8,
    /// There is none here if the load has it.
    pub(crate) spec: Option<EffectSpec>,
    struck: Option<ActorId>,
    remainder: Remainder,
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
        Self { heading, speed, bounces, spec: None, struck: None, remainder: Remainder::default() }
    }

    pub(crate) fn from_first(FirstFlight { heading, speed, bounces, spec, struck }: FirstFlight, _: TickRate) -> Self {
        Self { spec, struck, ..Self::new(heading, speed, bounces) }
    }

    fn accelerate(&mut self, by: Vector) {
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
}

pub(crate) struct Flying {
    pub(crate) projectile: Projectile,
    /// The ability whose grant holds the spec.
    pub(crate) load: Option<AbilityId>,
}

impl Flying {
    fn vantage(&self) -> Vantage {
        if self.projectile.favour == Favour::Shooter { Vantage::Owner } else { Vantage::Present }
    }

    /// The targets that a sphere meets on this tick, earliest first. One may be listed more than once.
    fn targets<G: Space>(
        &self,
        cx: &Cx<G>,
        from: Vector,
        to: Vector,
        radius: f32,
    ) -> impl Iterator<Item = (ActorId, Hit<ActorId>)> {
        let trace = Trace::sweep(from, to, radius).ignoring(cx.me().instigator());
        let hits = cx.sweep_targets(trace, self.vantage()).unwrap_or_default().into_iter();
        let hits = hits.filter_map(|hit| Some((hit.body?, hit)));
        hits.filter(|(id, _)| cx.actor(*id).is_some_and(|actor| actor.matches(&self.projectile.targets)))
    }

    /// The first target that it meets between two points, and where it is then.
    fn first_struck<G: Space>(&self, cx: &Cx<G>, from: Vector, to: Vector) -> Option<(ActorId, Vector)> {
        self.targets(cx, from, to, self.projectile.radius).find_map(|(target, hit)| {
            let place = along(from, heading(along(to, from, -1.0)).unwrap_or_default(), hit.entry.distance);
            is_exposed(cx.game(), place, &hit).then_some((target, place))
        })
    }

    fn home<G: Space>(&self, cx: &Cx<G>, flight: &mut Flight, Homing { turn_rate, range }: Homing) {
        let from = here(cx);
        let places = self.targets(cx, from, from, range).filter_map(|(id, _)| cx.position_of(id, self.vantage()));
        let in_range = places.map(|place| (place, distance(from, place))).filter(|(_, far)| *far <= range);
        if let Some((place, _)) = in_range.min_by(|a, b| a.1.total_cmp(&b.1))
            && let Ok(wanted) = heading(along(place, from, -1.0))
        {
            flight.turn(wanted, turn_rate * cx.dt());
        }
    }

    fn victims<G: Space>(&self, cx: &Cx<G>, flight: &Flight) -> Vec<ActorId> {
        let Some(radius) = self.projectile.fuse else { return Vec::from_iter(flight.struck) };
        let centre = here(cx);
        let exposed = self.targets(cx, centre, centre, radius).filter(|(_, hit)| is_exposed(cx.game(), centre, hit));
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
        Ok(Step::wait(flight).after(self.projectile.lifetime).ticking())
    }

    fn tick(&self, cx: &mut Cx<G>, flight: &mut Flight) -> Flow {
        let Projectile { gravity, homing, elasticity, fuse, .. } = self.projectile;
        let game = cx.game();
        if let Some(homing) = homing {
            self.home(cx, flight, homing);
        }
        if let Some(gravity) = gravity {
            flight.accelerate(along([0.0; 3], gravity, cx.dt()));
        }

        let from = here(cx);
        let wanted = along(flight.remainder.exact(cx), flight.heading, flight.speed * cx.dt());
        let reached = game.clip(from, wanted);
        if let Some((target, place)) = fuse.is_none().then(|| self.first_struck(cx, from, reached)).flatten() {
            game.place(cx.body_mut(), place);
            flight.struck = Some(target);
            return Flow::Wake;
        }
        flight.remainder.place(cx, wanted, reached);
        if reached == wanted {
            return Flow::Continue;
        }
        if flight.bounces > 0 {
            flight.bounce(game.normal(from, wanted), elasticity);
            return Flow::Continue;
        }
        flight.speed = 0.0;
        if fuse.is_some() { Flow::Continue } else { Flow::Wake }
    }

    fn resume(&self, cx: &mut Cx<G>, flight: Flight, _: Wake) -> Result<Step<Flight>, Refusal> {
        let id = cx.id();
        let impact = Impact::new(here(cx), flight.heading.map(|part| -part), 0);
        let victims = self.victims(cx, &flight);
        // One who only foresees the projectile is not told of its load, and leaves the effect to the server.
        if let Some(spec) = flight.spec.or_else(|| cx.me().grant(self.load?)?.data()) {
            for victim in victims {
                cx.apply_spec(spec.clone().with_causer(id).with_impact(impact), victim);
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
