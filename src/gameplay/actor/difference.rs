//! Saying in words how two states of one actor differ.

use std::fmt::Display;

use serde::Serialize;

use super::{Actor, Definitions};
use crate::base::codec::Difference;
use crate::base::id::Counts;

/// Pairs up the items of two lists by `id`, in the order of the first and then of the second.
fn pairs<'a, T, K: PartialEq>(
    [first, second]: [&'a [T]; 2],
    id: impl Fn(&T) -> K + Copy + 'a,
) -> impl Iterator<Item = (&'a T, [Option<&'a T>; 2])> {
    let find = move |list: &'a [T], item: &T| list.iter().find(|other| id(other) == id(item));
    let added = second.iter().filter(move |item| find(first, item).is_none());
    first.iter().chain(added).map(move |item| (item, [find(first, item), find(second, item)]))
}

struct Found(Vec<Difference>);

impl Found {
    fn values(&mut self, name: impl Display, [a, b]: [impl Display; 2]) {
        self.0.push(Difference::new(name.to_string(), a, b));
    }

    fn fields<T: Serialize>(&mut self, name: &str, [a, b]: [&T; 2]) {
        self.0.extend(Difference::all(name, a, b));
    }

    fn members<T: Serialize, K: PartialEq>(
        &mut self,
        lists: [&[T]; 2],
        id: impl Fn(&T) -> K + Copy,
        name: impl Fn(&T) -> String,
    ) {
        for (item, pair) in pairs(lists, id) {
            match pair {
                [Some(a), Some(b)] => self.0.extend(Difference::between(&name(item), a, b)),
                pair => self.values(name(item), pair.map(|side| if side.is_some() { "on" } else { "off" })),
            }
        }
    }

    fn counts<T: Copy + Ord>(&mut self, counts: [&Counts<T>; 2], name: impl Fn(T) -> String) {
        let [a, b] = counts.map(|counts| counts.iter().collect::<Vec<_>>());
        for (held, pair) in pairs([&a, &b], |held| held.0) {
            let counts = pair.map(|held| held.map_or(0, |held| held.1));
            if counts[0] != counts[1] {
                let words =
                    |count| if count < 2 { ["off", "on"][count as usize].to_owned() } else { format!("x{count}") };
                self.values(name(held.0), counts.map(words));
            }
        }
    }
}

/// Each way in which two states of an actor differ, causes before their results: an effect before the
/// attribute that it changes, and that before the body.
pub(crate) fn differences<B: Serialize>(defs: &Definitions, sides: [Option<&Actor<B>>; 2]) -> Vec<Difference> {
    let sides = sides.map(|side| side.filter(|actor| !actor.notes.gone));
    let mut found = Found(Vec::new());
    let [Some(a), Some(b)] = sides else {
        if sides.iter().any(Option::is_some) {
            found.values("the actor", sides.map(|side| if side.is_some() { "there" } else { "not there" }));
        }
        return found.0;
    };
    let ability = |id: crate::base::id::AbilityId<_>| defs.abilities.name(id.index());
    let effect =
        |it: &crate::gameplay::effect::Applied| format!("effect {}", defs.effects.name(it.spec.effect.index()));
    found.members([&a.effects, &b.effects], |effect| effect.serial, effect);
    found.counts([&a.tags, &b.tags], |tag| format!("tag {}", defs.tags.name(tag.index())));
    for (index, (a, b)) in a.attributes.iter().zip(&b.attributes).enumerate() {
        let name = defs.attributes.name(index);
        if a.current.to_bits() != b.current.to_bits() {
            found.values(format_args!("attribute {name}"), [a.current, b.current]);
        } else if a.base.to_bits() != b.base.to_bits() {
            found.values(format_args!("the base of attribute {name}"), [a.base, b.base]);
        }
    }
    found.fields("body", [&a.body, &b.body]);
    found.members([&a.activations, &b.activations], |it| it.id, |it| format!("activation {}", ability(it.ability)));
    for (grant, pair) in pairs([&a.grants, &b.grants], |grant| grant.id) {
        let ends = pair.map(|grant| grant.and_then(|grant| grant.recharges.last()).map(|recharge| recharge.1));
        if ends[0] != ends[1] {
            let words = ends.map(|end| end.map_or("none".to_owned(), |end| format!("until tick {end}")));
            found.values(format_args!("cooldown of {}", ability(grant.ability)), words);
        } else {
            let [a, b] = pair.map(|grant| grant.map_or(&[][..], std::slice::from_ref));
            found.members([a, b], |grant| grant.id, |grant| format!("grant {}", ability(grant.ability)));
        }
    }
    found.members(
        [&a.cooldowns, &b.cooldowns],
        |it| it.0,
        |it| format!("cooldown {}", defs.cooldowns.name(it.0.index())),
    );
    let cue = |cue: crate::base::id::LastingCueId| format!("cue {}", defs.lasting_cues.name(cue.index()));
    found.counts([&a.cue_counts(), &b.cue_counts()], cue);
    found.fields("roles", [&a.roles, &b.roles]);
    found.fields("dice", [&a.dice, &b.dice]);
    found.fields("buffered press", [&a.buffered, &b.buffered]);
    found.fields("allowance for late commands", [&a.allowance, &b.allowance]);
    found.fields("hidden modifiers", [&a.veiled, &b.veiled]);
    found.fields("tags added by hand", [&a.loose_tags, &b.loose_tags]);
    if found.0.is_empty() {
        found.fields("moves by others", [&a.shoves, &b.shoves]);
        found.members([&a.showings, &b.showings], |it| it.instance, |it| cue(it.cue));
    }
    found.0
}
