//! The server's newest state, and the older encodings that its deltas may build on.

use std::collections::{BTreeMap, VecDeque};

use crate::actor::{Actor, Foresight, Knowledge, Notes};
use crate::id::{ActorId, PlayerId};
use crate::net::Disconnect;
use crate::protocol::{BASES_KEPT, Base, Departure, Encoded, Entries, Update, read_changes};
use crate::tick::Tick;
use crate::world::{Game, Rules, World};

/// The most actors that a client holds.
const ACTOR_LIMIT: usize = 1 << 16;

/// How an actor stood before the updates that have come since the last reconciliation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Before {
    Absent,
    Owned,
    Other,
}

pub(super) struct Replica<G: Game> {
    pub(super) world: World<G::Body>,
    /// The tick of the newest update, once there has been one.
    pub(super) tick: Option<Tick>,
    /// The actors that have changed, come or gone since the last reconciliation.
    pub(super) changed: Vec<(ActorId, Before)>,
    /// Those of them whose bodies have changed.
    pub(super) moved: Vec<ActorId>,
    /// The inputs that foreseen actors are run with.
    pub(super) guesses: BTreeMap<ActorId, G::Input>,
    /// The actors that the last update carried, and whether it changed each one's body.
    pub(super) carried: Vec<(ActorId, bool)>,
    pub(super) hidden: Vec<ActorId>,
    versions: BTreeMap<ActorId, VecDeque<(Tick, Encoded)>>,
    blank: Encoded,
    staged: Vec<Staged<G>>,
    spare: Vec<Encoded>,
}

struct Staged<G: Game> {
    id: ActorId,
    base: Option<Tick>,
    encoded: Encoded,
    /// `None` if it has not changed.
    actor: Option<Box<Actor<G::Body>>>,
    guess: Option<G::Input>,
}

impl<G: Game> Replica<G> {
    pub(super) fn new(rules: &Rules<G>) -> Self {
        Self {
            world: World::new(Tick::ZERO),
            tick: None,
            changed: Vec::new(),
            moved: Vec::new(),
            guesses: BTreeMap::new(),
            carried: Vec::new(),
            hidden: Vec::new(),
            versions: BTreeMap::new(),
            blank: Encoded::blank::<G::Body>(rules.defs()),
            staged: Vec::new(),
            spare: Vec::new(),
        }
    }

    /// The bytes of an actor's newest state.
    pub(super) fn encoded(&self, id: ActorId) -> Option<&Encoded> {
        self.versions.get(&id)?.back().map(|version| &version.1)
    }

    /// Whether `update` is newer than this, and builds on nothing that has yet to arrive.
    pub(super) fn can_apply(&self, update: &Update<'_>) -> bool {
        self.tick < Some(update.tick) && (update.base_age == 0 || Some(update.tick - update.base_age) <= self.tick)
    }

    /// Applies an update whole, or not at all.
    pub(super) fn apply(
        &mut self,
        rules: &Rules<G>,
        player: PlayerId,
        update: &Update<'_>,
        entries: &[u8],
    ) -> Result<(), Disconnect> {
        self.staged.clear();
        let mut entries = Entries::new(entries);
        while let Some((id, base)) = entries.next()? {
            self.stage(rules, update, id, base, &mut entries)?;
        }
        let before = |world: &World<_>, id| match world.get(id) {
            None => Before::Absent,
            Some(actor) if actor.is_owned_by(player) => Before::Owned,
            Some(_) => Before::Other,
        };
        for &(id, departure) in update.departures.iter() {
            if self.versions.remove(&id).is_some() {
                self.changed.push((id, before(&self.world, id)));
                self.hidden.extend((departure == Departure::Hidden).then_some(id));
                self.world.remove(id);
                self.guesses.remove(&id);
            }
        }
        self.carried.clear();
        for Staged { id, base, encoded, actor, guess } in self.staged.drain(..) {
            let versions = self.versions.entry(id).or_default();
            let has_moved = versions.back().is_some_and(|(_, held)| !held.has_same_body(&encoded));
            if has_moved {
                self.moved.push(id);
            }
            while versions.len() > BASES_KEPT || versions.front().is_some_and(|oldest| Some(oldest.0) < base) {
                self.spare.extend(versions.pop_front().map(|version| version.1));
            }
            versions.push_back((update.tick, encoded));
            self.carried.push((id, has_moved));
            if let Some(actor) = actor {
                self.changed.push((id, before(&self.world, id)));
                self.world.insert(actor);
                match guess {
                    Some(input) => self.guesses.insert(id, input),
                    None => self.guesses.remove(&id),
                };
            }
        }
        self.tick = Some(update.tick);
        self.world.tick = update.tick;
        Ok(())
    }

    fn stage(
        &mut self,
        rules: &Rules<G>,
        update: &Update<'_>,
        id: ActorId,
        base: Base,
        entries: &mut Entries<'_>,
    ) -> Result<(), Disconnect> {
        if self.versions.len() + self.staged.len() > 2 * ACTOR_LIMIT {
            return Err(Disconnect::malformed("too many actors"));
        }
        let base = match base {
            Base::Common => Some(update.tick - update.base_age),
            Base::Aged(age) => Some(update.tick - age),
            Base::Blank => None,
        };
        let versions = self.versions.get(&id);
        let old = match base {
            Some(tick) => versions.into_iter().flatten().find(|version| version.0 == tick).map(|version| &version.1),
            None => Some(&self.blank),
        };
        let mut encoded = self.spare.pop().unwrap_or_default();
        entries.apply(
            old.ok_or_else(|| Disconnect::malformed("a delta names a base that was never sent"))?,
            &mut encoded,
        )?;
        let held = versions.and_then(VecDeque::back).map(|version| &version.1);
        let mut actor = None;
        if held != Some(&encoded) {
            let copy = actor.insert(match self.world.slot(id) {
                Some(slot) => self.world.copy_at(slot),
                None => self.world.fresh(rules.defs(), id, G::Body::default()),
            });
            copy.notes = Notes { knowledge: Knowledge::Owners, ..Notes::default() };
            encoded.read_into(copy, held.unwrap_or(&self.blank))?;
            check_attributes(rules, copy)?;
        }
        let guess = match actor.as_ref().and_then(|actor| actor.foresight.as_ref()) {
            Some(Foresight::Chosen(Some(input))) => Some(input.decode()?),
            _ => None,
        };
        self.staged.push(Staged { id, base, encoded, actor, guess });
        Ok(())
    }

    /// Reads an actor from its changes to a new one.
    pub(super) fn read_whole(
        &self,
        rules: &Rules<G>,
        id: ActorId,
        changes: &[u8],
    ) -> Result<Actor<G::Body>, Disconnect> {
        let mut encoded = Encoded::default();
        read_changes(&self.blank, changes, &mut encoded)?;
        let mut actor = Actor::bare(id, G::Body::default());
        actor.copy_all_but_body(&rules.defs().template);
        actor.id = id;
        encoded.read_into(&mut actor, &self.blank)?;
        check_attributes(rules, &actor)?;
        Ok(actor)
    }
}

fn check_attributes<G: Game>(rules: &Rules<G>, actor: &Actor<G::Body>) -> Result<(), Disconnect> {
    if actor.attributes.len() != rules.defs().attributes.len() {
        return Err(Disconnect::malformed("an actor has the wrong number of attributes"));
    }
    Ok(())
}
