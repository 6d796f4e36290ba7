//! Finding every mistake in a set of definitions.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::mistakes::{BuildError, Mistakes};
use super::{attribute_graph, overflows};
use crate::base::id::{AttributeId, Audience, Registry, TagId};
use crate::gameplay::ability::{Overlap, Prediction, Terms, Trigger};
use crate::gameplay::actor::Definitions;
use crate::gameplay::attribute::{Attribute, AttributeValue, Input, Magnitude, Side};
use crate::gameplay::effect::{EffectDef, Lifetime};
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
    check_each(defs, &defs.attributes, "attribute", &mut mistakes, |check, def| check.attribute(def));
    check_each(defs, &defs.effects, "effect", &mut mistakes, |check, def| check.effect(def));
    check_each(defs, &defs.abilities, "ability", &mut mistakes, |check, def| check.ability(def));
    overflows::report_cycles(defs, &mut mistakes);
    attribute_graph::order(defs, &mut mistakes);
    mistakes.into_result()?;
    defs.tags.mark_hidden();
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
        for input in magnitudes.flat_map(Magnitude::inputs) {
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
    }

    fn effect(&mut self, def: &EffectDef) {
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

        match &def.lifetime {
            Lifetime::Instant => {
                let lasting = [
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
            Lifetime::Timed(duration) => self.forbid(
                duration.fixed_values().iter().any(|seconds| *seconds <= 0.0),
                "duration is not above zero; use `EffectDef::instant` for an effect that does not last",
            ),
            Lifetime::Infinite => {}
        }
        let periods = def.period.as_ref().map_or(&[][..], Magnitude::fixed_values);
        self.forbid(periods.contains(&0.0), "period is zero; leave it out for an effect that does not repeat");
        self.forbid(periods.iter().any(|seconds| *seconds != 0.0 && *seconds < 0.001), "period is below a millisecond");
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

    fn ability(&mut self, terms: &Terms) {
        let defs = self.defs;
        self.magnitudes(terms.magnitudes(), Subject::Ability);
        if terms.prediction == Prediction::Predicted {
            self.reads_nothing_hidden(terms.magnitudes(), Audience::Owner);
            for (attribute, _) in &terms.costs {
                let is_hidden = defs.attribute(*attribute).is_some_and(|def| def.audience == Audience::Server);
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
            &[required, blocked_by, interrupted_by, tags, owned_tags, cancels, blocks],
            watched.chain(&terms.conditions),
        );
        self.handles(&defs.attributes, "an attribute", terms.costs.iter().map(|cost| cost.0.index()));
        self.handles(&defs.cooldowns, "a cooldown", terms.shared_cooldowns.iter().map(|shared| shared.0.index()));
        for trigger in &terms.triggers {
            if let Trigger::Event(event) = trigger {
                self.handles(&defs.events, "an event", [event.index()]);
            }
        }
        for cost in &terms.costs {
            self.changes_base(cost.0);
        }
        let negative = terms.magnitudes().flat_map(Magnitude::fixed_values).any(|value| *value < 0.0);
        self.forbid(negative, "a cost or cooldown is negative");
        self.forbid(terms.charges == Some(0), "has zero charges; use 1 or more");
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
}
