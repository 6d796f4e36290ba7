//! Finding every mistake in a set of definitions.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::mistakes::{BuildError, Mistakes};
use super::{attribute_graph, overflows};
use crate::base::id::{AttributeId, Audience, Registry, TagId, TunableId};
use crate::gameplay::ability::{Overlap, Prediction, Terms, Trigger};
use crate::gameplay::actor::Definitions;
use crate::gameplay::attribute::{
    Attribute, AttributeValue, Input, Keeps, Magnitude, Side, TUNABLE_DEPTH, TunedValues,
};
use crate::gameplay::effect::{Adjusted, Diminishing, EffectDef, Lifetime, Refresh, Response, When};
use crate::gameplay::tag::TagQuery;

/// Checks `defs`, and fills in the tables that are worked out from them.
pub(super) fn finish(defs: &mut Definitions, mut mistakes: Mistakes) -> Result<(), BuildError> {
    if !(1..=1000).contains(&defs.rate.get()) {
        mistakes.add("tick rate", &defs.rate.get().to_string(), "is out of range; use 1 to 1,000 ticks a second");
    }
    let mut spellings = BTreeMap::new();
    for (_, name, _) in defs.tags.iter() {
        if let Some(other) = spellings.insert(name.to_lowercase(), name) {
            mistakes.add("tag", name, format!("differs from {other:?} only in letter case; spell them alike"));
        }
    }
    let tuned = TunedValues::new(&defs.tunables);
    check_each(defs, &defs.attributes, "attribute", &mut mistakes, |check, def| check.attribute(def));
    check_each(defs, &defs.effects, "effect", &mut mistakes, |check, def| check.effect(def, &tuned));
    check_each(defs, &defs.abilities, "ability", &mut mistakes, |check, def| check.ability(def, &tuned));
    check_tunables(defs, &tuned, &mut mistakes);
    check_sight(defs, &mut mistakes);
    overflows::report_cycles(defs, &mut mistakes);
    attribute_graph::order(defs, &mut mistakes);
    mistakes.into_result()?;
    defs.tags.mark_hidden();
    for def in defs.effects.values_mut().flatten() {
        def.list_inputs(&defs.tunables);
    }
    defs.has_adjustments = defs.effects.defined().any(|def| !def.adjustments.is_empty());
    let mut bounds = defs.attributes.defined().flat_map(Attribute::magnitudes).flat_map(Magnitude::inputs);
    let attributes_read_tunables = bounds.any(|input| matches!(input, Input::Tunable(_)));
    drop(bounds);
    defs.attributes_read_tunables = attributes_read_tunables;
    for index in 0..defs.abilities.len() {
        if let Some(Some(terms)) = defs.abilities.get_mut(index) {
            let audiences = terms.firing_tags().into_iter().map(|tag| defs.tags.audience(tag));
            terms.firing_audience = audiences.max().unwrap_or(Audience::Everyone);
        }
    }
    defs.movably_limited = movably_limited(defs);
    defs.reading_audience = reading_audience(defs);
    let mut template = defs.template.clone();
    let initial = defs.attributes.iter().filter_map(|entry| entry.2.as_ref()).map(|def| def.initial);
    template.attributes = initial.map(|base| AttributeValue { base, current: base }).collect();
    template.recompute_all(defs);
    defs.template = template;
    Ok(())
}

fn check_tunables(defs: &Definitions, tuned: &TunedValues, mistakes: &mut Mistakes) {
    let mut is_grounded = vec![false; defs.tunables.len()];
    for _ in 0..TUNABLE_DEPTH {
        let stands = |input: &Input| match input {
            Input::Tunable(id) => is_grounded.get(id.index()).is_none_or(|is_grounded| *is_grounded),
            _ => true,
        };
        let values = defs.tunables.iter().map(|(_, _, value)| value);
        is_grounded =
            values.map(|value| value.iter().flat_map(Magnitude::inputs).all(|input| stands(&input))).collect();
    }
    for ((number, name, value), is_grounded) in defs.tunables.iter().zip(is_grounded) {
        let mut check = Check { defs, problems: Vec::new() };
        check.magnitudes(value.iter(), Subject::Tunable);
        check.forbid(
            !is_grounded,
            format_args!("reads itself, or is more than {TUNABLE_DEPTH} tunables deep; give one of them a number"),
        );
        if defs.unsigned_tunables.contains(&TunableId(number)) {
            check.numbers(value, tuned, |value| value < 0.0, "may not be below zero");
        }
        if value.is_none() {
            let defined = defs.tunables.iter().filter(|(_, _, value)| value.is_some()).map(|(_, name, _)| name);
            check
                .problems
                .push(format!("is asked for by the code, and is not defined{}", mistakes.hint(name, defined)));
        }
        for problem in check.problems {
            mistakes.add("tunable", name, problem);
        }
    }
}

fn check_sight(defs: &Definitions, mistakes: &mut Mistakes) {
    let Some(sight) = &defs.sight else { return };
    let mut check = Check { defs, problems: Vec::new() };
    check.handles(&defs.attributes, "an attribute", sight.true_sight.iter().chain([&sight.range]).map(|id| id.index()));
    check.handles(&defs.tags, "a tag", sight.stealth.map(TagId::index));
    check
        .forbid(sight.true_sight.is_some() && sight.stealth.is_none(), "has true sight, and no stealth to see through");
    for problem in check.problems {
        mistakes.add("sight", "of teams", problem);
    }
}

fn movably_limited(defs: &Definitions) -> Vec<AttributeId> {
    let moves = |limit: &Option<Magnitude>| limit.as_ref().is_some_and(|limit| !limit.inputs().is_empty());
    // A derived attribute's base is worked out afresh, so a limit takes nothing from it for good.
    let is_at_risk = |def: &Attribute| def.formula.is_none() && (moves(&def.min) || moves(&def.max));
    defs.attribute_order.iter().copied().filter(|id| defs.attribute(*id).is_some_and(is_at_risk)).collect()
}

fn reading_audience(defs: &Definitions) -> Audience {
    let inputs = defs.effects.iter().filter_map(|entry| entry.2.as_ref()).flat_map(|def| &def.inputs);
    let audiences = inputs.filter_map(|input| match input {
        Input::Attribute(read) if read.side == Side::Source => Some(defs.attribute_audience(read.attribute)),
        _ => None,
    });
    audiences.max().unwrap_or_default()
}

fn check_each<T>(
    defs: &Definitions,
    registry: &Registry<Option<T>>,
    kind: &str,
    mistakes: &mut Mistakes,
    inspect: impl Fn(&mut Check<'_>, &T),
) {
    for (_, name, def) in registry.iter() {
        let mut check = Check { defs, problems: Vec::new() };
        match def {
            Some(def) => inspect(&mut check, def),
            None => check.problems.push(format!("is declared and never defined; call `define_{kind}`")),
        }
        check.problems.dedup();
        for problem in check.problems {
            mistakes.add(kind, name, problem);
        }
    }
}

struct Check<'a> {
    defs: &'a Definitions,
    problems: Vec<String>,
}

impl Check<'_> {
    fn forbid(&mut self, wrong: bool, problem: impl fmt::Display) {
        if wrong {
            self.problems.push(problem.to_string());
        }
    }

    /// Reports `problem` for each of `magnitudes` with a value that `is_wrong`, and names the tunables that it is made from.
    fn numbers<'m>(
        &mut self,
        magnitudes: impl IntoIterator<Item = &'m Magnitude>,
        tuned: &TunedValues,
        is_wrong: impl Fn(f32) -> bool,
        problem: &str,
    ) {
        for magnitude in magnitudes {
            let Some(wrong) = tuned.of(magnitude).into_iter().find(|value| is_wrong(*value)) else { continue };
            let name_of = |input| match input {
                Input::Tunable(id) => Some(format!("{:?}", self.defs.tunables.name(id.index()))),
                _ => None,
            };
            let sources: Vec<_> = magnitude.inputs().into_iter().filter_map(name_of).collect();
            self.problems.push(match sources.is_empty() {
                true => problem.to_owned(),
                false => format!("{problem}; it is {wrong}, from {}", sources.join(" and ")),
            });
        }
    }

    fn handles<T>(&mut self, registry: &Registry<T>, what: &str, indexes: impl IntoIterator<Item = usize>) {
        let foreign = indexes.into_iter().any(|index| index >= registry.len());
        self.forbid(foreign, format_args!("names {what} that is not from these rules"));
    }

    fn tags<'t>(&mut self, lists: &[&Vec<TagId>], queries: impl IntoIterator<Item = &'t TagQuery>) {
        let tags =
            lists.iter().flat_map(|list| list.iter().copied()).chain(queries.into_iter().flat_map(TagQuery::tags));
        self.handles(&self.defs.tags, "a tag", tags.map(TagId::index));
    }

    fn magnitudes<'m>(&mut self, magnitudes: impl Iterator<Item = &'m Magnitude>, subject: Subject) {
        for magnitude in magnitudes {
            self.problems.extend(magnitude.flaw().map(|flaw| format!("a magnitude {flaw}")));
            for input in magnitude.inputs() {
                match input {
                    Input::Attribute(read) => {
                        self.handles(&self.defs.attributes, "an attribute", [read.attribute.index()])
                    }
                    Input::Amount(amount) => {
                        self.handles(&self.defs.amounts, "an amount", [amount.index()]);
                        self.forbid(subject != Subject::Effect, "reads an amount, which only an effect's spec can set");
                    }
                    Input::Tunable(tunable) => self.handles(&self.defs.tunables, "a tunable", [tunable.index()]),
                }
            }
        }
    }

    fn changes_base(&mut self, attribute: AttributeId) {
        let derived = self.defs.attribute(attribute).is_some_and(|def| def.formula.is_some());
        let name = self.defs.attributes.name(attribute.index());
        self.forbid(
            derived,
            format_args!("changes the base of {name:?}, which is derived; change what it is derived from"),
        );
    }

    /// A client could not work out `audience`'s part of the state without being told a hidden number.
    fn reads_nothing_hidden<'m>(&mut self, magnitudes: impl Iterator<Item = &'m Magnitude>, audience: Audience) {
        for input in magnitudes.flat_map(|magnitude| magnitude.all_inputs(&self.defs.tunables)) {
            if let Input::Attribute(read) = input
                && self.defs.attribute(read.attribute).is_some_and(|def| !def.audience.includes(audience))
            {
                let name = self.defs.attributes.name(read.attribute.index());
                self.problems.push(format!("reads {name:?}, which has a narrower audience, so it cannot be predicted"));
            }
        }
    }

    fn attribute(&mut self, def: &Attribute) {
        self.magnitudes(def.magnitudes(), Subject::Attribute);
        self.reads_nothing_hidden(def.magnitudes(), def.audience);
        self.forbid(!def.initial.is_finite(), "the initial value is not a finite number");
        let fixed = |bound: &Option<Magnitude>| bound.as_ref().and_then(|bound| bound.fixed_values().first().copied());
        let min = fixed(&def.min).unwrap_or(f32::MIN);
        let max = fixed(&def.max).unwrap_or(f32::MAX);
        self.forbid(min > max, format_args!("the minimum {min} is above the maximum {max}"));
        let outside =
            min <= max && def.formula.is_none() && def.initial.is_finite() && !(min..=max).contains(&def.initial);
        self.forbid(outside, format_args!("the initial value {} is outside its limits", def.initial));
        self.forbid(def.keeps != Keeps::Value && def.max.is_none(), "follows its maximum, and has none; add `max`");
    }

    fn effect(&mut self, def: &EffectDef, tuned: &TunedValues) {
        let defs = self.defs;
        self.magnitudes(def.magnitudes(), Subject::Effect);
        let queries = [
            &def.application_requirements,
            &def.ongoing_requirements,
            &def.removed_when,
            &def.immunities,
            &def.removes,
        ];
        let groups = def.modifiers.iter().filter_map(|modifier| modifier.group).collect();
        self.tags(&[&def.tags, &def.granted_tags, &groups], queries.into_iter().flatten());
        self.handles(&defs.attributes, "an attribute", def.modifiers.iter().map(|modifier| modifier.attribute.index()));
        self.handles(&defs.executions, "an execution", def.executions.iter().map(|id| id.index()));
        let captures: Vec<_> = def.captures.iter().filter_map(|capture| capture.0).collect();
        self.handles(&defs.captures, "a capture", captures.iter().map(|id| id.index()));
        let mut seen = BTreeSet::new();
        for repeated in captures.into_iter().filter(|id| !seen.insert(*id)) {
            self.problems.push(format!("captures {:?} twice", defs.captures.name(repeated.index())));
        }
        self.handles(&defs.abilities, "an ability", def.granted_abilities.iter().map(|id| id.index()));
        self.handles(&defs.cues, "a cue", def.cues.iter().map(|id| id.index()));
        self.handles(&defs.lasting_cues, "a lasting cue", def.lasting_cues.iter().map(|id| id.index()));
        self.handles(
            &defs.effects,
            "an effect",
            def.stacking.iter().flat_map(|rule| &rule.overflow).map(|id| id.index()),
        );

        self.handles(&defs.amounts, "an amount", def.amounts.iter().map(|amount| amount.0.index()));
        self.adjustments(def);
        self.responses(def);
        self.repeats(def, tuned);

        match &def.lifetime {
            Lifetime::Instant => {
                let lasting = [
                    (!def.adjustments.is_empty(), "a modifier on a tunable or an ability"),
                    (def.period.is_some(), "a period"),
                    (def.stacking.is_some(), "stacking"),
                    (!def.lasting_cues.is_empty(), "a lasting cue"),
                    (!def.granted_abilities.is_empty(), "a granted ability"),
                    (!def.immunities.is_empty(), "an immunity"),
                    (!def.ongoing_requirements.is_empty() || !def.removed_when.is_empty(), "an ongoing requirement"),
                ];
                for (has, what) in lasting {
                    self.forbid(has, format_args!("is instant, so it cannot have {what}; make it timed or infinite"));
                }
            }
            Lifetime::Timed(duration) if duration.fixed_values().iter().any(|seconds| *seconds <= 0.0) => {
                let problem = "duration is not above zero; use `EffectDef::instant` for an effect that does not last";
                self.problems.push(problem.to_owned());
            }
            // A tunable may leave it at zero, for a talent to raise.
            Lifetime::Timed(duration) => self.numbers([duration], tuned, |it| it < 0.0, "duration is below zero"),
            Lifetime::Infinite => {}
        }
        let periods = def.period.as_ref().map_or(&[][..], Magnitude::fixed_values);
        self.forbid(periods.contains(&0.0), "period is zero; leave it out for an effect that does not repeat");
        let is_too_short = |seconds: f32| seconds != 0.0 && seconds < 0.001;
        self.numbers(&def.period, tuned, is_too_short, "period is below a millisecond");
        self.forbid(
            def.runs_on_application && def.period.is_none(),
            "runs on application but has no period; add `every`",
        );
        self.forbid(
            def.stacking.as_ref().is_some_and(|rule| rule.limit == 0),
            "the stack limit is zero; use 1 or more",
        );
        if def.is_held() {
            self.forbid(!def.executions.is_empty(), "has an execution but never runs; make it instant, or add `every`");
        } else {
            self.forbid(!groups.is_empty(), "only held modifiers have a strongest; use `modify`");
            for modifier in &def.modifiers {
                self.changes_base(modifier.attribute);
            }
        }
    }

    fn adjustments(&mut self, def: &EffectDef) {
        let defs = self.defs;
        for adjustment in &def.adjustments {
            match adjustment.number {
                Adjusted::Tunable(tunable) => self.handles(&defs.tunables, "a tunable", [tunable.index()]),
                Adjusted::Cost(tag) | Adjusted::Cooldown(tag) | Adjusted::Charges(tag) => {
                    self.handles(&defs.tags, "a tag", [tag.index()]);
                    let is_used = defs.abilities.defined().any(|terms| defs.tags.any_is_a(&terms.tags, &[tag]));
                    let name = defs.tags.name(tag.index());
                    self.forbid(!is_used, format_args!("modifies the abilities that are tagged {name:?}, and none is"));
                }
            }
            // Nothing would work out again the attributes that are made from the result.
            let inputs = adjustment.magnitude.all_inputs(&defs.tunables);
            self.forbid(
                inputs.iter().any(|input| matches!(input, Input::Attribute(read) if read.live)),
                "follows an attribute in a modifier on a tunable or an ability; read a snapshot",
            );
            self.reads_nothing_hidden(std::iter::once(&adjustment.magnitude), Audience::Owner);
            self.forbid(
                def.audience == Audience::Server,
                "modifies a tunable or an ability, and its owner is not told of it, so that cannot be predicted",
            );
        }
    }

    fn responses(&mut self, def: &EffectDef) {
        for (when, response) in &def.responses {
            match response {
                Response::Apply(effect) => self.handles(&self.defs.effects, "an effect", [effect.index()]),
                Response::Execute(id) => self.handles(&self.defs.executions, "an execution", [id.index()]),
            }
            let can_happen = match (when, &def.lifetime) {
                (When::Applied, _) => true,
                (_, Lifetime::Instant) | (When::Expired, Lifetime::Infinite) => false,
                (When::Stacks(count), _) => (1..=def.stack_limit()).contains(count),
                (When::Expired | When::Removed, _) => true,
            };
            self.forbid(
                !can_happen,
                format_args!("responds to `{when:?}`, which its duration or its limit of stacks rules out"),
            );
        }
    }

    /// The settings for an effect that is applied again and again.
    fn repeats(&mut self, def: &EffectDef, tuned: &TunedValues) {
        let is_share = |share: &f32| (0.0..=1.0).contains(share);
        self.numbers(&def.chance, tuned, |chance| !is_share(&chance), "the chance is not from 0 to 1");
        if let Some((rule, share)) = def.stacking.as_ref().and_then(|rule| Some((rule, rule.carry_over?))) {
            self.forbid(!is_share(&share), "the share that carries over is not from 0 to 1");
            let restarts = matches!(rule.refresh, Refresh::KeepLonger | Refresh::Restart) && def.duration().is_some();
            self.forbid(!restarts, "carries time over, and a new stack does not start its duration again");
        }
        if let Some(Diminishing { counter, shares }) = &def.diminishing {
            self.forbid(def.duration().is_none(), "has diminishing returns and no duration; make it timed");
            self.forbid(shares.is_empty() || !shares.iter().all(is_share), "needs diminishing shares from 0 to 1");
            let counts = self.defs.effect(*counter).is_some_and(|counter| {
                let stacks_by_target = counter.stacking.as_ref().is_some_and(|rule| !rule.by_source);
                stacks_by_target && usize::from(counter.stack_limit()) >= shares.len()
            });
            let name = self.defs.effects.name(counter.index());
            self.forbid(
                !counts,
                format_args!("is diminished by {name:?}, which must stack by target up to {} or more", shares.len()),
            );
        }
    }

    fn ability(&mut self, terms: &Terms, tuned: &TunedValues) {
        let defs = self.defs;
        let paid_in = || terms.costs.iter().map(|cost| cost.0).chain(terms.prices.iter().map(|price| price.0));
        self.magnitudes(terms.all_magnitudes(), Subject::Ability);
        if terms.prediction == Prediction::Predicted {
            self.reads_nothing_hidden(terms.all_magnitudes(), Audience::Owner);
            for attribute in paid_in() {
                let is_hidden = defs.attribute(attribute).is_some_and(|def| def.audience == Audience::Server);
                let name = defs.attributes.name(attribute.index());
                self.forbid(
                    is_hidden,
                    format_args!("costs {name:?}, which its owner is not told; make the ability `ServerOnly`"),
                );
            }
        }
        let Terms { required, blocked_by, interrupted_by, tags, owned_tags, cancels, blocks, .. } = terms;
        let watched = terms.triggers.iter().filter_map(|trigger| match trigger {
            Trigger::Tags(query) => Some(query),
            _ => None,
        });
        let latched = watched.clone().count() + usize::from(terms.is_passive());
        self.tags(
            &[required, blocked_by, interrupted_by, &terms.despite, tags, owned_tags, cancels, blocks],
            watched.chain(&terms.conditions).chain(terms.aim.iter().flat_map(|aim| &aim.filter.queries)),
        );
        self.handles(&defs.attributes, "an attribute", paid_in().map(AttributeId::index));
        self.handles(&defs.cooldowns, "a cooldown", terms.shared_cooldowns.iter().map(|shared| shared.0.index()));
        for trigger in &terms.triggers {
            if let Trigger::Event(event) = trigger {
                self.handles(&defs.events, "an event", [event.index()]);
            }
        }
        for attribute in paid_in() {
            self.changes_base(attribute);
        }
        self.numbers(terms.magnitudes(), tuned, |value| value < 0.0, "a cost or cooldown is negative");
        self.numbers(&terms.charges, tuned, |count| count == 0.0, "has zero charges; use 1 or more");
        // Those that are worked out are rounded down.
        let may_round = terms.charges.as_ref().is_some_and(|charges| charges.fixed_values().is_empty());
        let is_no_count = |count: f32| !(0.0..=255.0).contains(&count) || (count.fract() != 0.0 && !may_round);
        self.numbers(&terms.charges, tuned, is_no_count, "its charges are no whole number from 1 to 255");
        self.forbid(
            terms.charges.is_some() && terms.cooldown.is_none(),
            "has charges but no cooldown to bring them back",
        );
        self.forbid(terms.overlap == Overlap::UpTo(0), "may run zero times at once; use 1 or more");
        self.forbid(latched > 1, "has more than one tag trigger, or is also passive; join them with `TagQuery::any`");
        let stopping = [blocked_by.as_slice(), interrupted_by].concat();
        self.forbid(
            defs.tags.any_is_a(required, &stopping),
            "requires a tag that also blocks it, so it can never start",
        );
        let own_stoppers = if terms.is_passive() { &stopping } else { interrupted_by };
        self.forbid(defs.tags.any_is_a(owned_tags, own_stoppers), "owns a tag that cancels it");
    }
}

/// What a magnitude belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Attribute,
    Effect,
    Ability,
    Tunable,
}
