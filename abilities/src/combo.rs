//! A melee combo.

use precast::prelude::*;
use serde::{Deserialize, Serialize};

use crate::space::{Reach, Space};

/// A chain of strikes on a target in reach. Activating it is the first, and each follow-up is an event that
/// the player sends, so each strike's key depends on the one before.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Combo {
    range: f32,
    window: Duration,
    strikes: Vec<(EffectId, Duration)>,
}

impl Combo {
    /// A combo with no strikes yet. After each strike's recovery, the player has `window` to follow up.
    pub fn new(range: f32, window: Duration) -> Self {
        Self { range, window, strikes: Vec::new() }
    }

    /// Adds a strike that applies `effect` at once, and cannot be followed until `recovery` has passed.
    pub fn strike(mut self, effect: EffectId, recovery: Duration) -> Self {
        self.strikes.push((effect, recovery));
        self
    }

    /// The ability, and the event `name`.Next that follows up. Both carry the target.
    pub fn def<G: Space>(self, rules: &mut RulesBuilder<G>, name: &str) -> (AbilityDef<G, ActorId>, EventId<ActorId>) {
        rules.add_to_fingerprint(&self);
        let next = rules.player_event(&format!("{name}.Next"));
        let reach = Reach::new(rules, self.range);
        // Cancelling would skip the recovery.
        (AbilityDef::new(Striking { combo: self, next, reach }).uncancellable(), next)
    }
}

struct Striking {
    combo: Combo,
    next: EventId<ActorId>,
    reach: Reach,
}

/// Each holds the number of the next strike.
#[derive(Serialize, Deserialize)]
enum Stage {
    Recovering(usize),
    Open(usize),
}

impl Striking {
    fn strike<G: Space>(&self, cx: &mut Cx<G>, number: usize, target: ActorId) -> Result<Step<Stage>, Refusal> {
        let Some(&(effect, recovery)) = self.combo.strikes.get(number) else { return Ok(Step::end()) };
        self.reach.check(cx, target)?;
        cx.apply(effect, target);
        Ok(Step::wait(Stage::Recovering(number + 1)).after(recovery))
    }
}

impl<G: Space> Ability<G> for Striking {
    type Args = ActorId;
    type State = Stage;

    fn activate(&self, cx: &mut Cx<G>, target: ActorId) -> Result<Step<Stage>, Refusal> {
        cx.commit()?;
        self.strike(cx, 0, target)
    }

    fn resume(&self, cx: &mut Cx<G>, stage: Stage, wake: Wake) -> Result<Step<Stage>, Refusal> {
        match (stage, wake.payload(self.next)) {
            (Stage::Recovering(next), _) if next < self.combo.strikes.len() => {
                Ok(Step::wait(Stage::Open(next)).after(self.combo.window).until_event(self.next))
            }
            (Stage::Open(number), Some(target)) => self.strike(cx, number, target),
            _ => Ok(Step::end()),
        }
    }
}
