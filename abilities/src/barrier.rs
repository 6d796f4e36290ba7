//! A barrier with its own health.

use precast::TagRule;
use precast::prelude::*;
use serde::Serialize;

use crate::numbers::tunable;
use crate::space::{Space, locate};

/// An actor with its own health that stops foes' shots and projectiles, and lets friends' through. It lasts until it is
/// broken, its time is over, or the ability is released or interrupted.
///
/// It has a copy of its caster's body, and a tag. Have [`Game::rig`] give actors with that tag a plate that stands in
/// front of the body, and have [`Game::step`] leave them alone.
///
/// Its tunables are `Health` and `Duration`.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Barrier {
    tag: TagId,
    health: AttributeId,
    max_health: Option<AttributeId>,
    #[serde(skip)]
    points: Magnitude,
    #[serde(skip)]
    duration: Magnitude,
    is_carried: bool,
    cue: Option<LastingCueId>,
}

impl Barrier {
    /// A barrier that has `tag` and `points` of `health`, and that its caster carries for up to `duration`.
    pub fn new(tag: TagId, health: AttributeId, points: impl Into<Magnitude>, duration: impl Into<Magnitude>) -> Self {
        let (points, duration) = (points.into(), duration.into());
        Self { tag, health, max_health: None, points, duration, is_carried: true, cue: None }
    }

    /// Sets `maximum` to its points too. Call it if that attribute limits health, or it would limit the barrier's.
    pub fn max_health(self, maximum: AttributeId) -> Self {
        Self { max_health: Some(maximum), ..self }
    }

    /// It stays where it was raised, and a release does not lower it.
    pub fn standing(self) -> Self {
        Self { is_carried: false, ..self }
    }

    /// Shows `cue` on the caster while it is up.
    pub fn cue(self, cue: LastingCueId) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability.
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>) -> AbilityDef<G> {
        rules.add_to_fingerprint(self);
        locate(rules);
        rules.tag_rule(self.tag, TagRule::Obstacle);
        let barrier = self.clone();
        let raising = move |rules: &mut RulesBuilder<G>, name: &str| {
            let points = tunable(rules, name, "Health", &barrier.points);
            let duration = tunable(rules, name, "Duration", &barrier.duration);
            Raising(Self { points, duration, ..barrier })
        };
        // It follows its caster once that has stepped.
        AbilityDef::by_name(raising).ticks_last()
    }
}

struct Raising(Barrier);

impl<G: Space> Ability<G> for Raising {
    type Args = ();
    type State = ActorId;

    fn activate(&self, cx: &mut Cx<G>, (): ()) -> Result<Step<ActorId>, Refusal> {
        let Barrier { tag, health, max_health, is_carried, cue, .. } = self.0;
        cx.commit()?;
        let (points, duration) = (cx.evaluate(&self.0.points), cx.duration(&self.0.duration));
        let spawn = Spawn::new(cx.body().clone()).tag(tag);
        let spawn = max_health.into_iter().chain([health]).fold(spawn, |spawn, it| spawn.attribute(it, points));
        let wait = Step::wait(cx.hold_spawn(spawn)).after(duration).ticking();
        if let Some(cue) = cue {
            cx.hold_cue(cue.lasting(duration));
        }
        Ok(if is_carried { wait.until_release().until_teleport() } else { wait })
    }

    fn tick(&self, cx: &mut Cx<G>, barrier: &mut ActorId) -> Flow {
        if cx.actor(*barrier).is_none_or(|barrier| barrier.base(self.0.health) <= 0.0) {
            return Flow::Wake;
        }
        if self.0.is_carried {
            let carrier = cx.body().clone();
            cx.body_of(*barrier).into_iter().for_each(|body| body.clone_from(&carrier));
        }
        Flow::Continue
    }
}
