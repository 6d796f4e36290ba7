//! Turning the state into events, by comparing it with what the game was last told.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::Event;
use super::lasting_cues::{CueSources, KnownCues};
use crate::base::codec::mix;
use crate::base::id::{AbilityId, ActivationId, ActorId, AttributeId, EffectHandle, EffectId, Erased, TagId};
use crate::gameplay::actor::{Actor, Definitions};
use crate::gameplay::carried::Carried;
use crate::gameplay::effect::Applied;
use crate::wire::Departure;

#[derive(Default)]
struct Told {
    attributes: Vec<f32>,
    tags: Vec<TagId>,
    effects: Vec<(u64, EffectId)>,
    /// Each effect's serial, stacks and [content](content_of).
    details: Vec<(u64, u16, u64)>,
    activations: Vec<(ActivationId, AbilityId<Erased>)>,
    cues: KnownCues,
}

#[derive(Default)]
pub(super) struct ChangeTracker {
    told: BTreeMap<ActorId, Told>,
}

/// Makes `told` equal `now`, and reports each item that goes (false) and comes (true).
fn follow<T: Copy + PartialEq>(
    told: &mut Vec<T>,
    now: impl Iterator<Item = T> + Clone,
    mut report: impl FnMut(T, bool),
) {
    if told.iter().copied().eq(now.clone()) {
        return;
    }
    for old in told.iter().filter(|old| !now.clone().any(|new| new == **old)) {
        report(*old, false);
    }
    for new in now.clone().filter(|new| !told.contains(new)) {
        report(new, true);
    }
    told.clear();
    told.extend(now);
}

impl ChangeTracker {
    pub(super) fn knows(&self, id: ActorId) -> bool {
        self.told.contains_key(&id)
    }

    pub(super) fn known(&self) -> impl Iterator<Item = ActorId> {
        self.told.keys().copied()
    }

    /// Tells how each of `ids` differs from when it was last reported. One that cannot be observed has gone.
    pub(super) fn report<'a, B: 'a>(
        &mut self,
        defs: &Definitions,
        ids: impl Iterator<Item = ActorId>,
        observe: impl Fn(ActorId) -> Option<CueSources<'a, B>>,
        departure_of: impl Fn(ActorId) -> Departure,
        mut tell: impl FnMut(Event),
    ) {
        let mut gone = Vec::new();
        for id in ids {
            match observe(id) {
                Some(observed) => self.follow(defs, &observed, &mut tell),
                None => gone.extend(self.told.remove_entry(&id)),
            }
        }
        for (actor, told) in gone {
            told.cues.stop_all(actor, &mut tell);
            for (id, ability) in told.activations {
                tell(Event::AbilityEnded { actor, ability, activation: id });
            }
            tell(match departure_of(actor) {
                Departure::Hidden => Event::Hidden(actor),
                Departure::Despawned => Event::Despawned(actor),
            });
        }
    }

    fn follow<B>(&mut self, defs: &Definitions, observed: &CueSources<'_, B>, tell: &mut dyn FnMut(Event)) {
        let state = observed.state;
        let mut is_new = false;
        let told = self.told.entry(state.id).or_insert_with(|| {
            is_new = true;
            tell(Event::Appeared(state.id));
            Told { attributes: state.attributes.iter().map(|value| value.current).collect(), ..Told::default() }
        });
        told.follow_state(state, tell);
        told.cues.follow(defs, observed, is_new, tell);
    }
}

impl Told {
    fn follow_state<B>(&mut self, state: &Actor<B>, tell: &mut dyn FnMut(Event)) {
        let actor = state.id;
        for (index, (told, value)) in self.attributes.iter_mut().zip(&state.attributes).enumerate() {
            let from = std::mem::replace(told, value.current);
            let to = value.current;
            if from.to_bits() != to.to_bits() {
                tell(Event::AttributeChanged { actor, attribute: AttributeId(index as u16), from, to });
            }
        }
        follow(&mut self.tags, state.tags.iter().map(|held| held.0), |tag, came| {
            tell(if came { Event::TagAdded(actor, tag) } else { Event::TagRemoved(actor, tag) });
        });
        let handle = |serial| EffectHandle { target: actor, serial };
        let details = state.effects.iter().map(|effect| (effect.serial, effect.stacks, content_of(effect)));
        let details: SmallVec<[_; 16]> = details.collect();
        for &(serial, stacks, content) in &details {
            match self.details.iter().find(|known| known.0 == serial) {
                Some(known) if known.1 != stacks => tell(Event::EffectStacks { handle: handle(serial), stacks }),
                Some(known) if known.2 != content => tell(Event::EffectChanged { handle: handle(serial) }),
                _ => {}
            }
        }
        self.details.clear();
        self.details.extend(details);
        follow(
            &mut self.effects,
            state.effects.iter().map(|effect| (effect.serial, effect.spec.effect)),
            |(serial, effect), came| {
                tell(if came {
                    Event::EffectAdded { handle: handle(serial), effect }
                } else {
                    Event::EffectRemoved { handle: handle(serial), effect }
                });
            },
        );
        follow(&mut self.activations, state.activations.iter().map(|it| (it.id, it.ability)), |(id, ability), came| {
            tell(if came {
                Event::AbilityStarted { actor, ability, activation: id }
            } else {
                Event::AbilityEnded { actor, ability, activation: id }
            });
        });
    }
}

/// It differs when an effect's amounts, data or time have been changed.
fn content_of(effect: &Applied) -> u64 {
    let expiry = effect.expiry.map_or(0, |expiry| expiry.due.nearest().get());
    let start = mix([expiry, effect.spec.carried().map_or(0, Carried::hash)]);
    effect.spec.amounts.iter().fold(start, |hash, (_, amount)| mix([hash, amount.to_bits().into()]))
}
