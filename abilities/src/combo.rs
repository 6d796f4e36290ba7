//! A melee combo.

use precast::prelude::*;
use serde::{Deserialize, Serialize};

use crate::numbers::tunable;
use crate::space::{Space, locate};

/// A chain of strikes on a target in reach. Activating it is the first, and each follow-up is an event that
/// the player sends, so each strike's key depends on the one before.
///
/// Its tunables are `Range`, `Window`, and `Recovery1`, `Recovery2` and so on.
#[derive(Clone, Debug)]
#[must_use]
pub struct Combo {
    range: Magnitude,
    window: Magnitude,
    strikes: Vec<(EffectId, Magnitude)>,
    filter: Filter,
}

impl Combo {
    /// A combo with no strikes yet. After each strike's recovery, the player has `window` to follow up.
    pub fn new(range: impl Into<Magnitude>, window: impl Into<Magnitude>) -> Self {
        Self { range: range.into(), window: window.into(), strikes: Vec::new(), filter: Filter::foes() }
    }

    /// Adds a strike that applies `effect` at once, and cannot be followed until `recovery` has passed.
    pub fn strike(mut self, effect: EffectId, recovery: impl Into<Magnitude>) -> Self {
        self.strikes.push((effect, recovery.into()));
        self
    }

    /// Whom it may be aimed at. The default is [`Filter::foes`].
    pub fn filter(self, filter: impl Into<Filter>) -> Self {
        Self { filter: filter.into(), ..self }
    }

    /// The ability, and the event `name`.Next that follows up. Both carry the target.
    pub fn def<G: Space>(&self, rules: &mut RulesBuilder<G>, name: &str) -> (AbilityDef<G, ActorId>, EventId<ActorId>) {
        rules.add_to_fingerprint(&Vec::from_iter(self.strikes.iter().map(|strike| strike.0)));
        locate(rules);
        let next = rules.player_event(&format!("{name}.Next"));
        let window = tunable(rules, name, "Window", &self.window);
        let mut strikes = self.strikes.clone();
        for (number, (_, recovery)) in (1..).zip(&mut strikes) {
            *recovery = tunable(rules, name, &format!("Recovery{number}"), recovery);
        }
        let aim = Targeting::actor(self.range.clone(), self.filter.clone());
        // Cancelling would skip the recovery.
        (AbilityDef::new(Striking { window, strikes, next }).aim(aim).uncancellable(), next)
    }
}

struct Striking {
    window: Magnitude,
    strikes: Vec<(EffectId, Magnitude)>,
    next: EventId<ActorId>,
}

/// Each holds the number of the next strike.
#[derive(Serialize, Deserialize)]
enum Stage {
    Recovering(usize),
    Open(usize),
}

impl Striking {
    fn strike<G: Space>(&self, cx: &mut Cx<G>, number: usize, target: ActorId) -> Result<Step<Stage>, Refusal> {
        let Some((effect, recovery)) = self.strikes.get(number) else { return Ok(Step::end()) };
        cx.apply(*effect, target);
        Ok(Step::wait(Stage::Recovering(number + 1)).after(cx.duration(recovery)))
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
            (Stage::Recovering(next), _) if next < self.strikes.len() => {
                Ok(Step::wait(Stage::Open(next)).after(cx.duration(&self.window)).until_event(self.next))
            }
            (Stage::Open(number), Some(target)) => self.strike(cx, number, cx.check_aim(target)?),
            _ => Ok(Step::end()),
        }
    }
}
