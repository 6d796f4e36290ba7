//! Moving another actor.

use precast::prelude::*;
use precast::{Overlap, Vantage};
use serde::Serialize;

use crate::movement::{Slide, slide};
use crate::space::{Reach, Space, Vector, along, distance, heading, here};

/// Pushes a target away, or pulls it near. The level stops it, by [`Space::clip`].
///
/// The player who causes it sees the target move at once, and sees it glide back if the server refuses. Its range and
/// its direction go by where that player drew the target, so their shots meet the target all the way.
///
/// Several on one target add up. The move ends if the target teleports, or gains a tag that this ability is `interrupted_by`. For a tag that should
/// only keep the caster from pressing it, use `blocked_by`.
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Knockback {
    distance: f32,
    duration: Duration,
    range: f32,
}

impl Knockback {
    /// Moves a target that is within `range` by `distance` over `duration`. A negative distance pulls, and never
    /// by more than the way to the one who pulls.
    pub fn new(distance: f32, duration: Duration, range: f32) -> Self {
        Self { distance, duration, range }
    }

    /// The ability. Its argument is the target. It registers the ability `name`.Slide, which the target is granted
    /// while it moves.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G, ActorId> {
        rules.add_to_fingerprint(&self);
        rules.keep_positions();
        let reach = Reach::new(rules, self.range);
        let sliding = AbilityDef::new(Sliding).public().pressable(false).overlap(Overlap::UpTo(u8::MAX));
        let sliding = rules.ability(&format!("{name}.Slide"), sliding.state_was(Slide::from_unrated));
        AbilityDef::instant(move |cx, target| {
            let there = cx.position_of(target, Vantage::Owner).ok_or(Refusal::NoTarget)?;
            reach.check_point(cx, there)?;
            let whole_way = self.distance.max(-distance(here(cx), there));
            let mut rest = Slide::new(away(cx, there, whole_way), whole_way, self.duration, cx.rate());
            let interruptions: Vec<_> = cx.running_grant().into_iter().flat_map(|it| it.interrupted_by()).collect();
            let knock = |cx: &mut Cx<G>| {
                // Moving it is what has the player's client run it, and so run the rest.
                if slide(cx, &mut rest) == Flow::Wake {
                    return Ok(());
                }
                if cx.me().grant(sliding).is_none() {
                    cx.grant(target, sliding);
                }
                cx.activate(sliding, (rest, interruptions))
            };
            cx.as_actor(target, knock).ok_or(Refusal::NoTarget)?
        })
    }
}

/// The direction from the running actor to `there`. On the very same spot, it is the way along x that has more room.
fn away<G: Space>(cx: &Cx<G>, there: Vector, whole_way: f32) -> Vector {
    heading(along(there, here(cx), -1.0)).unwrap_or_else(|_| {
        let [east, west] = [[1.0, 0.0, 0.0], [-1.0, 0.0, 0.0]];
        let room = |way| distance(there, cx.game().clip(there, along(there, way, whole_way)));
        if room(west) > room(east) { west } else { east }
    })
}

struct Sliding;

impl<G: Space> Ability<G> for Sliding {
    /// With the tags that end it.
    type Args = (Slide, Vec<TagId>);
    type State = Slide;

    fn activate(&self, cx: &mut Cx<G>, (rest, interruptions): Self::Args) -> Result<Step<Slide>, Refusal> {
        // One who is stunned already can still be moved.
        let new_tags = interruptions.into_iter().filter(|tag| !cx.me().has(*tag));
        Ok(new_tags.fold(Step::wait(rest).until_teleport().ticking(), Step::until_tag))
    }

    fn tick(&self, cx: &mut Cx<G>, rest: &mut Slide) -> Flow {
        slide(cx, rest)
    }

    fn end(&self, cx: &mut Cx<G>, _: Waited<Slide>, _: Ending) {
        let is_idle = |grant: &precast::GrantId| cx.me().activations().all(|other| other.grant() != *grant);
        if let Some(grant) = cx.running_grant().map(|grant| grant.id()).filter(is_idle) {
            cx.revoke(cx.id(), grant);
        }
    }
}
