//! Moving another actor.

use precast::Overlap;
use precast::prelude::*;
use serde::Serialize;

use crate::movement::{Slide, slide};
use crate::space::{Reach, Space, along, distance, heading, here};

/// Pushes a target away, or pulls it near. The level stops it, by [`Space::clip`].
///
/// The player who causes it sees the target move at once, and sees it glide back if the server refuses.
#[derive(Clone, Copy, Debug, Serialize)]
#[must_use]
pub struct Knockback {
    distance: f32,
    duration: Duration,
    range: f32,
}

impl Knockback {
    /// Moves a target that is within `range` by `distance` over `duration`. A negative distance pulls, and never
    /// past the one who pulls.
    pub fn new(distance: f32, duration: Duration, range: f32) -> Self {
        Self { distance, duration, range }
    }

    /// The ability. Its argument is the target. It registers the ability `name`.Slide, which the target is granted
    /// while it moves.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G, ActorId> {
        rules.add_to_fingerprint(&self);
        let reach = Reach::new(rules, self.range);
        let sliding = AbilityDef::new(Sliding).public().pressable(false).overlap(Overlap::Restart);
        let sliding = rules.ability(&format!("{name}.Slide"), sliding.state_was(Slide::from_unrated));
        AbilityDef::instant(move |cx, target| {
            reach.check(cx, target)?;
            let from = here(cx);
            let knock = |cx: &mut Cx<G>| {
                let there = here(cx);
                let whole_way = self.distance.max(-distance(from, there));
                let mut rest = Slide::new(heading(along(there, from, -1.0))?, whole_way, self.duration, cx.rate());
                // Moving it is what has the player's client foresee it, and so run the rest.
                if slide(cx, &mut rest) == Flow::Wake {
                    return Ok(());
                }
                if cx.me().grant(sliding).is_none() {
                    cx.grant(target, sliding);
                }
                cx.activate(sliding, rest)
            };
            cx.as_actor(target, knock).ok_or(Refusal::NoTarget)?
        })
    }
}

struct Sliding;

impl<G: Space> Ability<G> for Sliding {
    type Args = Slide;
    type State = Slide;

    fn activate(&self, _: &mut Cx<G>, rest: Slide) -> Result<Step<Slide>, Refusal> {
        Ok(Step::wait(rest).ticking())
    }

    fn tick(&self, cx: &mut Cx<G>, rest: &mut Slide) -> Flow {
        slide(cx, rest)
    }

    fn end(&self, cx: &mut Cx<G>, _: Option<Slide>, ending: Ending) {
        // A second knockback cancels the first, and goes on under the same grant.
        if let Some(grant) = cx.running_grant().map(|grant| grant.id()).filter(|_| ending == Ending::Finished) {
            cx.revoke(cx.id(), grant);
        }
    }
}
