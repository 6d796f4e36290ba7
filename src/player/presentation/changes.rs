//! Turning the state into events, by comparing it with what the game was last told.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Event, Events};
use crate::base::id::{
    AbilityId, ActivationId, ActorId, AttributeId, Counts, EffectHandle, EffectId, Erased, LastingCueId, TagId,
};
use crate::gameplay::actor::Actor;

/// One actor as a player has it.
pub(crate) struct Sight<'a, B> {
    pub(crate) predicted: &'a Actor<B>,
    /// For someone else's actor: its lasting cues in the newest update, and at the moment being drawn.
    pub(crate) delayed: Option<[&'a Counts<LastingCueId>; 2]>,
}

#[derive(Default)]
struct Told {
    round: u64,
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
pub(crate) struct Changes {
    told: BTreeMap<ActorId, Told>,
    round: u64,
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

impl Changes {
    pub(crate) fn tell<'a, B: 'a>(
        &mut self,
        sights: impl Iterator<Item = Sight<'a, B>>,
        is_hidden: impl Fn(ActorId) -> bool,
        events: &mut Events,
    ) {
        self.round += 1;
        for sight in sights {
            let id = sight.predicted.id;
            let mut is_new = false;
            let told = self.told.entry(id).or_insert_with(|| {
                is_new = true;
                events.push(Event::Appeared(id));
                Told {
                    attributes: sight.predicted.attributes.iter().map(|value| value.current).collect(),
                    ..Told::default()
                }
            });
            told.round = self.round;
            told.follow_state(sight.predicted, events);
            told.follow_cues(&sight, is_new, events);
        }
        for (actor, told) in self.told.extract_if(.., |_, told| told.round != self.round) {
            for cue in told.cues {
                events.push(Event::CueStopped { actor, cue });
            }
            for (id, ability) in told.activations {
                events.offer(Event::AbilityEnded { actor, ability, activation: id });
            }
            events.push(if is_hidden(actor) { Event::Hidden(actor) } else { Event::Despawned(actor) });
        }
    }
}

impl Told {
    fn follow_state<B>(&mut self, state: &Actor<B>, events: &mut Events) {
        let actor = state.id;
        for (index, (told, value)) in self.attributes.iter_mut().zip(&state.attributes).enumerate() {
            let from = std::mem::replace(told, value.current);
            let to = value.current;
            if from.to_bits() != to.to_bits() {
                events.offer(Event::AttributeChanged { actor, attribute: AttributeId(index as u16), from, to });
            }
        }
        follow(&mut self.tags, state.tags.iter().map(|held| held.0), |tag, came| {
            events.offer(if came { Event::TagAdded(actor, tag) } else { Event::TagRemoved(actor, tag) });
        });
        let handle = |serial| EffectHandle { target: actor, serial };
        follow(
            &mut self.stacks,
            state.effects.iter().map(|effect| (effect.serial, effect.stacks)),
            |(serial, stacks), came| {
                if came && self.effects.iter().any(|known| known.0 == serial) {
                    events.offer(Event::EffectStacks { handle: handle(serial), stacks });
                }
            },
        );
        follow(
            &mut self.effects,
            state.effects.iter().map(|effect| (effect.serial, effect.spec.effect)),
            |(serial, effect), came| {
                events.offer(if came {
                    Event::EffectAdded { handle: handle(serial), effect }
                } else {
                    Event::EffectRemoved { handle: handle(serial), effect }
                });
            },
        );
        follow(&mut self.activations, state.activations.iter().map(|it| (it.id, it.ability)), |(id, ability), came| {
            events.offer(if came {
                Event::AbilityStarted { actor, ability, activation: id }
            } else {
                Event::AbilityEnded { actor, ability, activation: id }
            });
        });
    }

    /// Another actor's cues follow the drawn timeline. One that this player predicted is ahead of that,
    /// and stays ahead until the timeline has caught up, or it would blink when it is confirmed.
    fn follow_cues<B>(&mut self, sight: &Sight<'_, B>, is_new: bool, events: &mut Events) {
        let actor = sight.predicted.id;
        let predicted = &sight.predicted.cues;
        let [confirmed, drawn] = sight.delayed.unwrap_or([predicted; 2]);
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
        let already_active = is_new && sight.delayed.is_some();
        follow(&mut self.cues, known.iter().copied(), |cue, came| {
            events.push(if came {
                Event::CueStarted { actor, cue, already_active }
            } else {
                Event::CueStopped { actor, cue }
            });
        });
    }
}
