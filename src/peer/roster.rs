//! Who is playing on one tick, and what each intends.

use std::sync::Arc;

use super::log::Log;
use crate::base::codec::{self, Sampled};
use crate::base::id::PlayerId;
use crate::base::tick::Tick;

/// The most peers that play at once. More can watch.
pub(super) const PLAYER_LIMIT: usize = 32;

pub(super) struct RosterEntry<I> {
    pub(super) id: PlayerId,
    pub(super) since: Tick,
    pub(super) intent: Arc<Sampled<I>>,
}

impl<I> RosterEntry<I> {
    /// The least of these is the authority.
    pub(super) fn seniority(&self) -> (Tick, PlayerId) {
        (self.since, self.id)
    }
}

impl<I> Clone for RosterEntry<I> {
    fn clone(&self) -> Self {
        Self { intent: Arc::clone(&self.intent), ..*self }
    }
}

pub(super) struct Roster<I> {
    /// In order of id.
    pub(super) members: Vec<RosterEntry<I>>,
    /// Those who were members on the tick before.
    pub(super) left: Vec<PlayerId>,
}

impl<I> Roster<I> {
    pub(super) fn new(members: Vec<RosterEntry<I>>) -> Self {
        Self { members, left: Vec::new() }
    }

    fn place(&self, id: PlayerId) -> Result<usize, usize> {
        self.members.binary_search_by_key(&id, |member| member.id)
    }

    pub(super) fn get(&self, id: PlayerId) -> Option<&RosterEntry<I>> {
        self.place(id).ok().map(|place| &self.members[place])
    }

    pub(super) fn joined(&self, tick: Tick) -> impl Iterator<Item = PlayerId> + use<'_, I> {
        self.members.iter().filter(move |member| member.since == tick).map(|member| member.id)
    }

    pub(super) fn authority(&self) -> Option<(Tick, PlayerId)> {
        self.members.iter().map(RosterEntry::seniority).min()
    }

    pub(super) fn has_same_players(&self, other: &Self) -> bool {
        self.left == other.left
            && self.members.iter().map(RosterEntry::seniority).eq(other.members.iter().map(RosterEntry::seniority))
    }

    pub(super) fn digest(&self) -> u64 {
        self.members.iter().fold(0, |digest, member| {
            codec::mix([digest, member.id.0, member.since.get(), codec::hash(member.intent.bytes.bytes())])
        })
    }

    /// The roster of `tick`, given that this is the one before. An intent from someone who is not playing is a join.
    pub(super) fn next(self: &Arc<Self>, tick: Tick, log: &Log<I>) -> Arc<Self> {
        if self.left.is_empty() && log.at(tick).next().is_none() {
            return Arc::clone(self);
        }
        let mut next = Self::new(self.members.clone());
        for (id, change) in log.at(tick) {
            match (next.place(id), change.intent.clone()) {
                (Ok(place), Some(intent)) => next.members[place].intent = intent,
                (Ok(place), None) => drop(next.members.remove(place)),
                (Err(place), Some(intent)) if next.members.len() < PLAYER_LIMIT => {
                    next.members.insert(place, RosterEntry { id, since: tick, intent });
                }
                (Err(_), _) => {}
            }
        }
        // Someone who has been dropped cannot drop those who dropped them.
        for (id, change) in log.at(tick) {
            if next.get(id).is_some_and(|member| member.since < tick) {
                next.members.retain(|member| !change.drops.contains(&member.id));
            }
        }
        next.left = self.members.iter().map(|member| member.id).filter(|id| next.get(*id).is_none()).collect();
        Arc::new(next)
    }
}
