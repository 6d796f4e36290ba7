//! The last seconds of what one player has been told. A kill cam is made of nothing else, so it can reveal nothing.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use super::Playback;
use super::film::Still;
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::{Tick, TickRate};
use crate::gameplay::actor::Actor;
use crate::gameplay::cue::{Cue, CueInstance};
use crate::gameplay::world::{Game, Rules, World};

/// The most cues and despawns that are kept from one still to the next.
const MOST_NEWS: usize = 1 << 14;

pub(crate) struct Recollection<B> {
    stills: VecDeque<Still<B>>,
    /// The cues and despawns that wait for the next still.
    news: Still<B>,
    /// The cues that are in either. A server sends one until it is acknowledged.
    heard: BTreeSet<CueInstance>,
    length: u64,
}

impl<B: Clone> Recollection<B> {
    const LONGEST: Duration = Duration::from_secs(30);

    /// There is none for a `length` of zero.
    pub(crate) fn new(rate: TickRate, length: Duration) -> Option<Self> {
        let length = rate.ticks(length.min(Self::LONGEST));
        (length > 0).then(|| Self {
            stills: VecDeque::new(),
            news: Still::new(Tick::ZERO),
            heard: BTreeSet::new(),
            length,
        })
    }

    pub(crate) fn note_cue(&mut self, cue: &Cue) {
        if self.news.cues.len() < MOST_NEWS && self.heard.insert(cue.instance) {
            self.news.cues.push(cue.clone());
        }
    }

    pub(crate) fn note_despawn(&mut self, last: &Actor<B>) {
        if self.news.actors.len() < MOST_NEWS {
            self.news.actors.insert(last.id, last.clone());
        }
    }

    /// Adds a still of `world`, if that is newer than the last.
    pub(crate) fn note_world(&mut self, world: &World<B>) {
        if self.stills.back().is_some_and(|newest| newest.tick >= world.tick) {
            return;
        }
        let mut still = std::mem::replace(&mut self.news, Still::new(Tick::ZERO));
        still.tick = world.tick;
        still.actors.extend(world.iter().map(|actor| (actor.id, actor.clone())));
        self.stills.push_back(still);
        while let Some(old) = self.stills.pop_front_if(|oldest| oldest.tick + self.length < world.tick) {
            for cue in old.cues {
                self.heard.remove(&cue.instance);
            }
        }
    }

    /// A playback in which all but `killer`, and what it has spawned, are `behind` it.
    pub(crate) fn replay<G: Game<Body = B>>(
        &self,
        rules: &Rules<G>,
        me: PlayerId,
        killer: ActorId,
        behind: Duration,
    ) -> Option<Playback<G>> {
        let newest = self.stills.back()?.tick;
        let earlier = newest - rules.rate().ticks(behind);
        let shift = self.stills.iter().filter(|still| still.tick > earlier).count().min(self.stills.len() - 1);
        let is_killers = |actor: &Actor<B>| actor.id == killer || actor.roles.instigator == Some(killer);
        let killers: BTreeSet<_> = self
            .stills
            .iter()
            .flat_map(|still| still.actors.values())
            .filter(|it| is_killers(it))
            .map(|it| it.id)
            .collect();

        // The killer sees the victim's bodies late, and what was done to them at once. So cues and state are not shifted.
        let stills = self.stills.iter().zip(self.stills.iter().skip(shift)).map(|(past, present)| {
            let mut still = present.clone();
            for actor in still.actors.values_mut().filter(|actor| !killers.contains(&actor.id)) {
                if let Some(seen) = past.actors.get(&actor.id) {
                    actor.body.clone_from(&seen.body);
                    actor.roles.teleports = seen.roles.teleports;
                }
            }
            still
        });
        Playback::of_stills(rules.clone(), stills.collect(), me, killer)
    }
}
