//! What an effect is, before it is applied to anyone.

use serde::Serialize;

use super::{Response, Stacking, When};
use crate::base::id::{
    AbilityId, AmountId, AttributeId, Audience, CaptureId, CueId, EffectId, Erased, ExecutionId, LastingCueId, TagId,
    TunableId,
};
use crate::gameplay::attribute::{Input, Magnitude, Op, Side, Tunables};
use crate::gameplay::tag::TagQuery;

#[derive(Clone, Debug, Serialize)]
pub(crate) enum Lifetime {
    Instant,
    Timed(Magnitude),
    Infinite,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Modifier {
    pub(crate) attribute: AttributeId,
    pub(crate) op: Op,
    pub(crate) magnitude: Magnitude,
    pub(crate) group: Option<TagId>,
}

/// A number of the rules that an effect can change for its bearer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) enum Adjusted {
    Tunable(TunableId),
    /// This and the rest are of the abilities that have the tag.
    Cost(TagId),
    Cooldown(TagId),
    Charges(TagId),
}

/// A modifier on such a number. No actor stores the result, which is worked out when it is read.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Adjustment {
    pub(crate) number: Adjusted,
    pub(crate) op: Op,
    pub(crate) magnitude: Magnitude,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Diminishing {
    /// Its stacks count the recent applications.
    pub(crate) counter: EffectId,
    /// The share of the duration that is left at one stack, at two, and so on.
    pub(crate) shares: Vec<f32>,
}

/// What a periodic effect does when its ongoing requirement holds again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum OnResume {
    /// It next runs when it would have anyway.
    #[default]
    KeepPhase,
    /// It next runs a whole period later.
    Reset,
    /// It runs now, and again a whole period later.
    RunAndReset,
}

/// The definition of an effect: a change to an actor, at once, for a time, or until removed.
///
/// The modifiers of an instant or periodic effect change the *base* value each time it runs. Those of any
/// other effect are *held*: they change the current value, for as long as the effect is on.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct EffectDef {
    pub(crate) lifetime: Lifetime,
    pub(crate) period: Option<Magnitude>,
    pub(crate) runs_on_application: bool,
    pub(crate) on_resume: OnResume,
    pub(crate) modifiers: Vec<Modifier>,
    pub(crate) adjustments: Vec<Adjustment>,
    pub(crate) executions: Vec<ExecutionId>,
    pub(crate) responses: Vec<(When, Response)>,
    /// What its amounts start at, unless the spec sets them.
    pub(crate) amounts: Vec<(AmountId, Magnitude)>,
    pub(crate) chance: Option<Magnitude>,
    pub(crate) diminishing: Option<Diminishing>,
    /// One with no handle is an amount that the executions read from the spec.
    pub(crate) captures: Vec<(Option<CaptureId>, Magnitude)>,
    pub(crate) tags: Vec<TagId>,
    pub(crate) granted_tags: Vec<TagId>,
    pub(crate) granted_abilities: Vec<AbilityId<Erased>>,
    pub(crate) cues: Vec<CueId>,
    pub(crate) lasting_cues: Vec<LastingCueId>,
    pub(crate) application_requirements: Vec<TagQuery>,
    pub(crate) ongoing_requirements: Vec<TagQuery>,
    pub(crate) removed_when: Vec<TagQuery>,
    pub(crate) immunities: Vec<TagQuery>,
    pub(crate) removes: Vec<TagQuery>,
    pub(crate) stacking: Option<Stacking>,
    pub(crate) audience: Audience,
    /// All that its magnitudes read, each once. It is filled in when the rules are built.
    pub(crate) inputs: Vec<Input>,
}

impl EffectDef {
    fn new(lifetime: Lifetime) -> Self {
        Self {
            lifetime,
            period: None,
            runs_on_application: false,
            on_resume: OnResume::default(),
            modifiers: Vec::new(),
            adjustments: Vec::new(),
            executions: Vec::new(),
            responses: Vec::new(),
            amounts: Vec::new(),
            chance: None,
            diminishing: None,
            captures: Vec::new(),
            tags: Vec::new(),
            granted_tags: Vec::new(),
            granted_abilities: Vec::new(),
            cues: Vec::new(),
            lasting_cues: Vec::new(),
            application_requirements: Vec::new(),
            ongoing_requirements: Vec::new(),
            removed_when: Vec::new(),
            immunities: Vec::new(),
            removes: Vec::new(),
            stacking: None,
            audience: Audience::Everyone,
            inputs: Vec::new(),
        }
    }

    /// An effect that runs once and leaves nothing on the target, such as damage.
    pub fn instant() -> Self {
        Self::new(Lifetime::Instant)
    }

    /// An effect that lasts for `duration`: a [`Duration`](std::time::Duration), or a magnitude in seconds.
    pub fn timed(duration: impl Into<Magnitude>) -> Self {
        Self::new(Lifetime::Timed(duration.into()))
    }

    /// An effect that lasts until it is removed.
    pub fn infinite() -> Self {
        Self::new(Lifetime::Infinite)
    }

    /// Runs the effect once every `period`. A period that falls due at expiry runs first.
    pub fn every(mut self, period: impl Into<Magnitude>) -> Self {
        self.period = Some(period.into());
        self
    }

    /// Also runs a periodic effect at once when it is applied. Adding a stack does not run it.
    pub fn run_on_application(mut self) -> Self {
        self.runs_on_application = true;
        self
    }

    /// What the period does after the effect was inhibited. The default keeps its phase.
    pub fn on_resume(mut self, policy: OnResume) -> Self {
        self.on_resume = policy;
        self
    }

    /// Adds a modifier. Those that change the base are applied in the order given.
    pub fn modify(mut self, attribute: AttributeId, op: Op, magnitude: impl Into<Magnitude>) -> Self {
        self.modifiers.push(Modifier { attribute, op, magnitude: magnitude.into(), group: None });
        self
    }

    /// Adds a held modifier of which only the strongest counts, among all on the target with the same
    /// `group`, attribute and operation.
    pub fn modify_strongest(
        mut self,
        group: TagId,
        attribute: AttributeId,
        op: Op,
        magnitude: impl Into<Magnitude>,
    ) -> Self {
        self.modifiers.push(Modifier { attribute, op, magnitude: magnitude.into(), group: Some(group) });
        self
    }

    /// Modifies `tunable` for the target while the effect is on, as a talent does. Modifiers on one tunable combine as
    /// held ones do on an attribute.
    pub fn modify_tunable(self, tunable: TunableId, op: Op, magnitude: impl Into<Magnitude>) -> Self {
        self.adjust(Adjusted::Tunable(tunable), op, magnitude.into())
    }

    /// Modifies the cost of the target's abilities that are [tagged](crate::AbilityDef::tagged) `tag`, in each attribute.
    pub fn modify_cost(self, tag: TagId, op: Op, magnitude: impl Into<Magnitude>) -> Self {
        self.adjust(Adjusted::Cost(tag), op, magnitude.into())
    }

    /// The same for their own cooldowns, in seconds. One that is running, and a shared one, stay as they are.
    pub fn modify_cooldown(self, tag: TagId, op: Op, magnitude: impl Into<Magnitude>) -> Self {
        self.adjust(Adjusted::Cooldown(tag), op, magnitude.into())
    }

    /// The same for their counts of charges. A charge that is gained is ready at once.
    pub fn modify_charges(self, tag: TagId, op: Op, magnitude: impl Into<Magnitude>) -> Self {
        self.adjust(Adjusted::Charges(tag), op, magnitude.into())
    }

    fn adjust(mut self, number: Adjusted, op: Op, magnitude: Magnitude) -> Self {
        self.adjustments.push(Adjustment { number, op, magnitude });
        self
    }

    /// Applies another effect, or runs an execution, `when` this one gets to that point. It is skipped while the effect
    /// is inhibited.
    pub fn on(mut self, when: When, response: impl Into<Response>) -> Self {
        self.responses.push((when, response.into()));
        self
    }

    /// Starts `amount` at `value` as the effect is applied, unless the spec has set it. It is for state that the effect's
    /// own code then [changes](crate::Cx::set_amount), such as a shield's points.
    pub fn amount(mut self, amount: AmountId, value: impl Into<Magnitude>) -> Self {
        self.amounts.push((amount, value.into()));
        self
    }

    /// It is applied only with this `probability`, from 0 to 1. Whoever applies it rolls, so they predict the outcome.
    pub fn chance(mut self, probability: impl Into<Magnitude>) -> Self {
        self.chance = Some(probability.into());
        self
    }

    /// Gives it diminishing returns. Each application also applies `counter`, a timed effect that stacks by target.
    ///
    /// With one stack of that on the target, the duration is the first of `shares` of what it would be, with two the
    /// second, and so on. A share of zero makes the target immune. Effects that share a counter diminish one another.
    pub fn diminishing(mut self, counter: EffectId, shares: impl IntoIterator<Item = f32>) -> Self {
        self.diminishing = Some(Diminishing { counter, shares: shares.into_iter().collect() });
        self
    }

    /// Calls `execution` each time the effect runs, after its modifiers.
    pub fn execute(mut self, execution: ExecutionId) -> Self {
        self.executions.push(execution);
        self
    }

    /// Says that its executions read `amount` from the spec. A spec that lacks it is then not applied, and is a
    /// [`Fault`](crate::Fault).
    pub fn capture(mut self, amount: AmountId) -> Self {
        self.captures.push((None, amount.into()));
        self
    }

    /// Keeps `magnitude` for its executions, which [`evaluate`](crate::Execution::evaluate) it by `handle`.
    ///
    /// What it reads of the source travels in the spec, so it is still there when the source is gone.
    pub fn capture_as(mut self, handle: CaptureId, magnitude: impl Into<Magnitude>) -> Self {
        self.captures.push((Some(handle), magnitude.into()));
        self
    }

    /// Describes the effect itself, for immunities and cleanses to match. The target does not get the tag.
    pub fn tagged(mut self, tag: TagId) -> Self {
        self.tags.push(tag);
        self
    }

    /// Gives the target `tag` while the effect is on and not inhibited. An instant effect grants nothing.
    pub fn grants(mut self, tag: TagId) -> Self {
        self.granted_tags.push(tag);
        self
    }

    /// Grants the target `ability`, at the effect's level, until the effect is removed.
    pub fn grants_ability<A>(mut self, ability: AbilityId<A>) -> Self {
        self.granted_abilities.push(ability.erase());
        self
    }

    /// Plays `cue` on the target each time the effect runs or, if it is held, each time it is applied.
    pub fn cue(mut self, cue: CueId) -> Self {
        self.cues.push(cue);
        self
    }

    /// Shows `cue` on the target while the effect is on and not inhibited.
    pub fn lasting_cue(mut self, cue: LastingCueId) -> Self {
        self.lasting_cues.push(cue);
        self
    }

    /// The effect is not applied to a target whose tags do not match.
    pub fn applies_if(mut self, query: impl Into<TagQuery>) -> Self {
        self.application_requirements.push(query.into());
        self
    }

    /// While the target's tags do not match, the effect is inhibited: it does nothing, and its clock runs on.
    pub fn active_while(mut self, query: impl Into<TagQuery>) -> Self {
        self.ongoing_requirements.push(query.into());
        self
    }

    /// The effect is removed as soon as the target's tags match.
    pub fn removed_when(mut self, query: impl Into<TagQuery>) -> Self {
        self.removed_when.push(query.into());
        self
    }

    /// While this is on, the target is immune to effects whose own and granted tags match.
    pub fn immune_to(mut self, query: impl Into<TagQuery>) -> Self {
        self.immunities.push(query.into());
        self
    }

    /// When this is applied, effects on the target whose own and granted tags match are removed.
    pub fn removes(mut self, query: impl Into<TagQuery>) -> Self {
        self.removes.push(query.into());
        self
    }

    /// Joins applications into a stack.
    pub fn stacking(mut self, stacking: Stacking) -> Self {
        self.stacking = Some(stacking);
        self
    }

    /// Who is told that the effect is on an actor. The default is everyone. What it does to attributes
    /// and tags is shown by their own audiences.
    pub fn audience(mut self, audience: Audience) -> Self {
        self.audience = audience;
        self
    }

    pub(crate) fn is_instant(&self) -> bool {
        matches!(self.lifetime, Lifetime::Instant)
    }

    /// Whether its modifiers change the current value, and not the base.
    pub(crate) fn is_held(&self) -> bool {
        !matches!(self.lifetime, Lifetime::Instant) && self.period.is_none()
    }

    /// Whether it must be looked at again when its instigator's attributes change.
    pub(crate) fn follows_source(&self) -> bool {
        self.is_held()
            && self.inputs.iter().any(|input| matches!(input, Input::Attribute(c) if c.live && c.side == Side::Source))
    }

    pub(crate) fn magnitudes(&self) -> impl Iterator<Item = &Magnitude> {
        let modifiers = self.modifiers.iter().map(|modifier| &modifier.magnitude);
        let captures = self.captures.iter().map(|capture| &capture.1);
        let adjustments = self.adjustments.iter().map(|adjustment| &adjustment.magnitude);
        let amounts = self.amounts.iter().map(|amount| &amount.1);
        let timers = self.duration().into_iter().chain(&self.period);
        modifiers.chain(timers).chain(captures).chain(adjustments).chain(&self.chance).chain(amounts)
    }

    pub(crate) fn duration(&self) -> Option<&Magnitude> {
        match &self.lifetime {
            Lifetime::Timed(duration) => Some(duration),
            Lifetime::Instant | Lifetime::Infinite => None,
        }
    }

    /// The most stacks that it can have.
    pub(crate) fn stack_limit(&self) -> u16 {
        self.stacking.as_ref().map_or(1, |rule| rule.limit)
    }

    /// The tags by which an immunity or a cleanse knows it.
    pub(crate) fn describing_tags(&self) -> impl Iterator<Item = TagId> + Clone {
        self.tags.iter().chain(&self.granted_tags).copied()
    }

    /// Whether any of the game's code runs with its rolls.
    pub(crate) fn needs_seed(&self) -> bool {
        !self.executions.is_empty() || !self.responses.is_empty()
    }

    pub(crate) fn list_inputs(&mut self, tunables: &Tunables) {
        let mut inputs = Vec::new();
        for input in self.magnitudes().flat_map(|magnitude| magnitude.all_inputs(tunables)) {
            if !inputs.contains(&input) {
                inputs.push(input);
            }
        }
        self.inputs = inputs;
    }
}
