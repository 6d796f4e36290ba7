//! Moving another actor.

use precast::prelude::*;
use precast::{Overlap, Vantage};

use crate::movement::{Slide, slide};
use crate::numbers::{signed, tunable};
use crate::space::{Space, Vector, along, distance, heading, here, locate};

/// Pushes a target away, or pulls it near. The level stops it, by [`Space::clip`].
///
/// The player who causes it sees the target move at once, and sees it glide back if the server refuses. Its range and
/// its direction go by where that player drew the target, so their shots meet the target all the way.
///
/// Several on one target add up. The move ends if the target teleports, or gains a tag that this ability is `interrupted_by`. For a tag that should
/// only keep the caster from pressing it, use `blocked_by`.
///
/// Its tunables are `Distance`, `Duration` and `Range`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Knockback {
    distance: Magnitude,
    duration: Magnitude,
    range: Magnitude,
    filter: Filter,
}

impl Knockback {
    /// Moves a target that is within `range` by `distance` over `duration`. A negative distance pulls, and never
    /// by more than the way to the one who pulls.
    pub fn new(distance: impl Into<Magnitude>, duration: impl Into<Magnitude>, range: impl Into<Magnitude>) -> Self {
        Self { distance: distance.into(), duration: duration.into(), range: range.into(), filter: Filter::foes() }
    }

    /// Whom it may be aimed at. The default is [`Filter::foes`].
    pub fn filter(self, filter: impl Into<Filter>) -> Self {
        Self { filter: filter.into(), ..self }
    }

    /// The ability. Its argument is the target. It registers the ability `name`.Slide, which the target is granted
    /// while it moves.
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>, name: &str) -> AbilityDef<G, ActorId> {
        locate(rules);
        let length = signed(rules, name, "Distance", &self.distance);
        let duration = tunable(rules, name, "Duration", &self.duration);
        let sliding = sliding(rules, &format!("{name}.Slide"));
        let push = AbilityDef::instant(move |cx, target| {
            let shove = Shove {
                from: cx.as_seen(here(cx)),
                length: cx.evaluate(&length),
                duration: cx.duration(&duration),
                ended_by: cx.running_grant().into_iter().flat_map(|it| it.interrupted_by()).collect(),
                lasts_while: None,
            };
            shove.give(cx, sliding, target)
        });
        push.aim(Targeting::actor(self.range.clone(), self.filter.clone()))
    }
}

/// What is left of the move, the tags that end it, and the tag that it needs.
pub(crate) type SlideArguments = (Slide, Vec<TagId>, Option<TagId>);

/// Registers the ability that a target is granted while it moves.
pub(crate) fn sliding<G: Space>(rules: &mut RulesBuilder<G>, name: &str) -> AbilityId<SlideArguments> {
    let sliding = AbilityDef::new(Sliding).public().pressable(false).overlap(Overlap::UpTo(u8::MAX));
    rules.ability(name, sliding.state_was(Slide::from_unrated))
}

/// One move of another actor, away `from` a point.
pub(crate) struct Shove {
    pub(crate) from: Vector,
    pub(crate) length: f32,
    pub(crate) duration: Duration,
    pub(crate) ended_by: Vec<TagId>,
    pub(crate) lasts_while: Option<TagId>,
}

impl Shove {
    pub(crate) fn give<G: Space>(
        self,
        cx: &mut Cx<G>,
        sliding: AbilityId<SlideArguments>,
        target: ActorId,
    ) -> Result<(), Refusal> {
        let there = cx.position_of(target, Vantage::Owner).ok_or(Refusal::NoTarget)?;
        let whole_way = self.length.max(-distance(self.from, there));
        let mut rest = Slide::new(away(cx, self.from, there, whole_way), whole_way, self.duration, cx.rate());
        let knock = |cx: &mut Cx<G>| {
            // Moving it is what has the player's client run it, and so run the rest.
            if self.lasts_while.is_some_and(|tag| !cx.me().has(tag)) || slide(cx, &mut rest) == Flow::Wake {
                return Ok(());
            }
            if cx.me().grant(sliding).is_none() {
                cx.grant(target, sliding);
            }
            cx.activate(sliding, (rest, self.ended_by, self.lasts_while))
        };
        cx.as_actor(target, knock).ok_or(Refusal::NoTarget)?
    }
}

/// The direction from `from` to `there`. On the very same spot, it is the way along x that has more room.
fn away<G: Space>(cx: &Cx<G>, from: Vector, there: Vector, whole_way: f32) -> Vector {
    heading(along(there, from, -1.0)).unwrap_or_else(|_| {
        let [east, west] = [[1.0, 0.0, 0.0], [-1.0, 0.0, 0.0]];
        let room = |way| distance(there, cx.game().clip(there, along(there, way, whole_way)));
        if room(west) > room(east) { west } else { east }
    })
}

struct Sliding;

impl<G: Space> Ability<G> for Sliding {
    type Args = SlideArguments;
    type State = Slide;

    fn activate(&self, cx: &mut Cx<G>, (rest, interruptions, needed): Self::Args) -> Result<Step<Slide>, Refusal> {
        // One who is stunned already can still be moved.
        let new_tags = interruptions.into_iter().filter(|tag| !cx.me().has(*tag));
        let wait = new_tags.fold(Step::wait(rest).until_teleport().ticking(), Step::until_tag);
        Ok(needed.into_iter().fold(wait, Step::until_no_tag))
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
