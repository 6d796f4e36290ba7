//! Changing a projectile's course in flight.

use precast::StageId;
use precast::prelude::*;
use serde::{Deserialize, Serialize};

use crate::numbers::tunable;
use crate::space::Vector;

/// A new course for a [`Projectile`](crate::Projectile), which stays the same actor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Course {
    pub(crate) heading: Vector,
    pub(crate) instigator: Option<ActorId>,
}

impl Course {
    /// It flies on in this direction, as fast as before.
    pub fn new(direction: [f32; 3]) -> Self {
        Self { heading: direction, instigator: None }
    }

    /// It counts as fired by `instigator` now: it has their team, hits for their credit, and starts its lifetime again.
    /// The player who fired it goes on predicting it.
    pub fn credited_to(self, instigator: ActorId) -> Self {
        Self { instigator: Some(instigator), ..self }
    }

    /// The event that gives any projectile in flight a new course, for `Cx::send`.
    pub fn event<G: Game>(rules: &mut RulesBuilder<G>) -> EventId<Self> {
        const NAME: &str = "Projectile.Course";
        rules.find(NAME).unwrap_or_else(|| rules.event(NAME))
    }
}

/// A projectile that is about to hit the running actor.
#[derive(Clone, Copy, Debug)]
pub struct Strike {
    pub(crate) projectile: ActorId,
    pub(crate) heading: Vector,
    pub(crate) turned: Option<Course>,
}

impl Strike {
    /// The stage that each strike passes on its target. [Join](RulesBuilder::join) it for a deflect of your own.
    pub fn stage<G: Game>(rules: &mut RulesBuilder<G>) -> StageId<Self> {
        rules.stage("Projectile.Strike")
    }

    /// The projectile.
    pub fn projectile(&self) -> ActorId {
        self.projectile
    }

    /// The direction that it flies in, one long.
    pub fn heading(&self) -> [f32; 3] {
        self.heading
    }

    /// It does not hit, and flies on along `course`.
    pub fn turn(&mut self, course: Course) {
        self.turned = Some(course);
    }
}

/// For a while, projectiles that would hit the caster are sent back the way they came, and count as the caster's.
///
/// Its tunable is `Duration`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Deflect {
    duration: Magnitude,
    cue: Option<LastingCueId>,
}

impl Deflect {
    /// It deflects for `duration`, unless it is interrupted.
    pub fn new(duration: impl Into<Magnitude>) -> Self {
        Self { duration: duration.into(), cue: None }
    }

    /// Shows `cue` on the caster meanwhile.
    pub fn cue(self, cue: LastingCueId) -> Self {
        Self { cue: Some(cue), ..self }
    }

    /// The ability. If that is called `Deflect`, it holds the effect `Deflect.Stance`, by which a shooter predicts it.
    pub fn def<G: Game>(&self, rules: &mut RulesBuilder<G>) -> AbilityDef<G> {
        let (deflect, strikes) = (self.clone(), Strike::stage(rules));
        AbilityDef::by_name(move |rules: &mut RulesBuilder<G>, name| {
            let duration = tunable(rules, name, "Duration", &deflect.duration);
            let stance = deflect.cue.into_iter().fold(EffectDef::timed(duration.clone()), EffectDef::lasting_cue);
            let stance = rules.effect(&format!("{name}.Stance"), stance);
            rules.join(strikes, stance, send_back);
            Deflecting { stance, duration }
        })
    }
}

/// Turns a projectile back the way it came, as the running actor's.
pub(crate) fn send_back<G: Game>(cx: &mut Cx<G>, strike: &mut Strike) {
    strike.turn(Course::new(strike.heading.map(|part| -part)).credited_to(cx.id()));
}

struct Deflecting {
    stance: EffectId,
    duration: Magnitude,
}

impl<G: Game> Ability<G> for Deflecting {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<G>, (): ()) -> Result<Step, Refusal> {
        cx.commit()?;
        cx.hold(self.stance, cx.id());
        Ok(Step::wait(()).after(cx.duration(&self.duration)))
    }
}
