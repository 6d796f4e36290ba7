//! What a projectile does on each tick.

use precast::prelude::*;
use precast::rewind::Trace;
use precast::{EffectSpec, Impact, Region};
use serde::{Deserialize, Serialize};

use crate::projectile::{Favour, Homing, Projectile};
use crate::space::{Space, Vector, along, distance, dot, heading, here, near};

#[derive(Serialize, Deserialize)]
pub(crate) struct Flight {
    pub(crate) heading: Vector,
    pub(crate) speed: f32,
    /// How many it has left.
    pub(crate) bounces: u8,
    /// There is none here if the load has it.
    pub(crate) spec: Option<EffectSpec>,
    pub(crate) struck: Option<ActorId>,
}

impl Flight {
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

/// A sphere that moves in a straight line.
struct Pass {
    from: Vector,
    heading: Vector,
    length: f32,
    radius: f32,
}

pub(crate) struct Flying {
    pub(crate) projectile: Projectile,
    /// The ability whose grant holds the spec.
    pub(crate) load: Option<AbilityId>,
}

impl Flying {
    fn is_target<G: Space>(&self, cx: &Cx<G>, actor: ActorRef<'_, G::Body>) -> bool {
        actor.id() != cx.id() && actor.id() != cx.me().instigator() && actor.matches(&self.projectile.targets)
    }

    /// The targets that `pass` meets, and how far along it each is. One may be listed more than once.
    fn targets<G: Space>(&self, cx: &Cx<G>, pass: &Pass) -> Vec<(ActorId, f32)> {
        let &Pass { from, heading, length, radius } = pass;
        let game = cx.game();
        let is_as_drawn = self.projectile.favour == Some(Favour::Shooter);
        // It is a little wide, so that the test below decides alike with an index and without.
        let region = Region::segment(from, along(from, heading, length), radius * 1.01 + 0.01);
        let in_present = near(cx, region).filter(|actor| self.is_target(cx, *actor));
        let in_present = in_present.filter(|actor| !is_as_drawn || game.rig(*actor).is_none());
        let hits = in_present.filter_map(|actor| {
            let centre = game.position(actor.body());
            let nearest = dot(along(centre, from, -1.0), heading).max(0.0).min(length);
            (distance(along(from, heading, nearest), centre) <= radius).then_some((actor.id(), nearest))
        });
        let mut hits: Vec<_> = hits.collect();
        if is_as_drawn {
            let drawn = cx.trace_as_owner(Trace::sweep(from, along(from, heading, length), radius)).unwrap_or_default();
            let drawn = drawn.iter().filter_map(|hit| Some((hit.body?, hit.entry.distance)));
            hits.extend(drawn.filter(|(id, _)| cx.actor(*id).is_some_and(|actor| self.is_target(cx, actor))));
        }
        hits
    }

    fn home<G: Space>(&self, cx: &Cx<G>, flight: &mut Flight, Homing { turn_rate, range }: Homing) {
        let from = here(cx);
        let places = near(cx, Region::sphere(from, range))
            .filter(|actor| self.is_target(cx, *actor))
            .map(|actor| cx.game().position(actor.body()));
        let in_range = places.map(|place| (place, distance(from, place))).filter(|(_, far)| *far <= range);
        if let Some((place, _)) = in_range.min_by(|a, b| a.1.total_cmp(&b.1))
            && let Ok(wanted) = heading(along(place, from, -1.0))
        {
            flight.turn(wanted, turn_rate * cx.dt());
        }
    }

    fn victims<G: Space>(&self, cx: &Cx<G>, flight: &Flight) -> Vec<ActorId> {
        let Some(radius) = self.projectile.fuse else { return Vec::from_iter(flight.struck) };
        let blast = Pass { from: here(cx), heading: flight.heading, length: 0.0, radius };
        let mut victims: Vec<_> = self.targets(cx, &blast).into_iter().map(|(id, _)| id).collect();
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
        let Projectile { radius, gravity, homing, elasticity, fuse, .. } = self.projectile;
        let game = cx.game();
        if let Some(homing) = homing {
            self.home(cx, flight, homing);
        }
        if let Some(gravity) = gravity {
            flight.accelerate(along([0.0; 3], gravity, cx.dt()));
        }

        let from = here(cx);
        let wanted = along(from, flight.heading, flight.speed * cx.dt());
        let reached = game.clip(from, wanted);
        if fuse.is_none() {
            let pass = Pass { from, heading: flight.heading, length: distance(from, reached), radius };
            if let Some((target, far)) = self.targets(cx, &pass).into_iter().min_by(|a, b| a.1.total_cmp(&b.1)) {
                game.place(cx.body_mut(), along(from, flight.heading, far));
                flight.struck = Some(target);
                return Flow::Wake;
            }
        }
        game.place(cx.body_mut(), reached);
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

    fn end(&self, cx: &mut Cx<G>, _: Option<Flight>, _: Ending) {
        cx.despawn(cx.id());
    }
}
