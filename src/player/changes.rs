//! Turning the state into events, by comparing it with what the game was last told.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::Event;
use crate::base::id::{
    AbilityId, ActivationId, ActorId, AttributeId, Counts, EffectHandle, EffectId, Erased, LastingCueId, TagId,
};
use crate::gameplay::actor::Actor;
use crate::wire::Departure;

/// One actor as a player has it.
pub(super) struct Observed<'a, B> {
    pub(super) state: &'a Actor<B>,
    /// For someone else's actor: its lasting cues in the newest update, and at the moment being drawn.
    pub(super) delayed_cues: Option<[&'a Counts<LastingCueId>; 2]>,
}

#[derive(Default)]
struct Told {
    attributes: Vec<f32>,
    tags: Vec<TagId>,
    effects: Vec<(u64, EffectId)>,
    stacks: Vec<(u64, u16)>,
    activations: Vec<(ActivationId, AbilityId<Erased>)>,
    cues: Vec<LastingCueId>,
    /// Cues that a prediction moved ahead of the drawn timeline.
    early_cues: Vec<LastingCueId>,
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
        ids: impl Iterator<Item = ActorId>,
        observe: impl Fn(ActorId) -> Option<Observed<'a, B>>,
        departure_of: impl Fn(ActorId) -> Departure,
        mut tell: impl FnMut(Event),
    ) {
        let mut gone = Vec::new();
        for id in ids {
            match observe(id) {
                Some(observed) => self.follow(&observed, &mut tell),
                None => gone.extend(self.told.remove_entry(&id)),
            }
        }
        for (actor, told) in gone {
            for cue in told.cues {
                tell(Event::CueStopped { actor, cue });
            }
            for (id, ability) in told.activations {
                tell(Event::AbilityEnded { actor, ability, activation: id });
            }
            tell(match departure_of(actor) {
                Departure::Hidden => Event::Hidden(actor),
                Departure::Despawned => Event::Despawned(actor),
            });
        }
    }

    fn follow<B>(&mut self, observed: &Observed<'_, B>, tell: &mut dyn FnMut(Event)) {
        let state = observed.state;
        let mut is_new = false;
        let told = self.told.entry(state.id).or_insert_with(|| {
            is_new = true;
            tell(Event::Appeared(state.id));
            Told { attributes: state.attributes.iter().map(|value| value.current).collect(), ..Told::default() }
        });
        told.follow_state(state, tell);
        told.follow_cues(observed, is_new, tell);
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
        follow(
            &mut self.stacks,
            state.effects.iter().map(|effect| (effect.serial, effect.stacks)),
            |(serial, stacks), came| {
                if came && self.effects.iter().any(|known| known.0 == serial) {
                    tell(Event::EffectStacks { handle: handle(serial), stacks });
                }
            },
        );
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

    /// Another actor's cues follow the drawn timeline. One that this player predicted is ahead of that,
    /// and stays ahead until the timeline has caught up, or it would blink when it is confirmed.
    fn follow_cues<B>(&mut self, observed: &Observed<'_, B>, is_new: bool, tell: &mut dyn FnMut(Event)) {
        let actor = observed.state.id;
        let predicted = &observed.state.cues;
        let [confirmed, drawn] = observed.delayed_cues.unwrap_or([predicted; 2]);
        let mut known: SmallVec<[_; 16]> =
            predicted.iter().chain(confirmed.iter()).chain(drawn.iter()).map(|held| held.0).collect();
        known.sort_unstable();
        known.dedup();
        self.early_cues.retain(|cue| confirmed.contains(*cue) != drawn.contains(*cue));
        known.retain(|&mut cue| {
            if predicted.contains(cue) != confirmed.contains(cue) && !self.early_cues.contains(&cue) {
                self.early_cues.push(cue);
            }
            if self.early_cues.contains(&cue) { predicted.contains(cue) } else { drawn.contains(cue) }
        });
        let already_active = is_new && observed.delayed_cues.is_some();
        follow(&mut self.cues, known.iter().copied(), |cue, came| {
            tell(if came {
                Event::CueStarted { actor, cue, already_active }
            } else {
                Event::CueStopped { actor, cue }
            });
        });
    }
}
