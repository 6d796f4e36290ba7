//! Each actor encoded once for each audience. An actor whose bytes are as before keeps its version.

use std::sync::Arc;

use crate::actor::{Actor, Foresight, Timeline};
use crate::id::ActorId;
use crate::protocol::Encoded;
use crate::world::{Fault, Game, Rules, World};

/// One encoding of one actor.
pub(super) struct Version {
    /// No two versions have the same number.
    pub(super) number: u64,
    pub(super) encoded: Encoded,
}

struct Listing {
    id: ActorId,
    watched: Arc<Version>,
    owned: Arc<Version>,
}

/// Makes versions.
pub(super) struct Encoder<G: Game> {
    versions: u64,
    projected: Actor<G::Body>,
    scratch: Encoded,
}

impl<G: Game> Encoder<G> {
    /// Its versions are numbered from `after`.
    pub(super) fn new(after: u64) -> Self {
        Self {
            versions: after,
            projected: Actor::bare(ActorId::NOBODY, G::Body::default()),
            scratch: Encoded::default(),
        }
    }
    /// Brings `version` up to date with `actor`, as a client that has it on `timeline` may know it.
    pub(super) fn update(
        &mut self,
        rules: &Rules<G>,
        actor: &Actor<G::Body>,
        timeline: Timeline,
        foresight: Option<Foresight>,
        version: &mut Arc<Version>,
    ) -> Result<(), Fault> {
        rules.project(actor, timeline, &mut self.projected);
        self.projected.foresight = foresight;
        let written = self.scratch.write(&self.projected);
        written.map_err(|error| Fault::BadData { what: actor.id.to_string(), cause: error.to_string() })?;
        if self.scratch != version.encoded {
            self.versions += 1;
            *version = Arc::new(Version { number: self.versions, encoded: self.scratch.clone() });
        }
        Ok(())
    }
}

pub(super) struct Catalog<G: Game> {
    /// In the order of the world's slots.
    listings: Vec<Listing>,
    earlier: Vec<Listing>,
    /// A new actor, which is the base for one that a client does not hold.
    pub(super) blank: Arc<Version>,
    encoder: Encoder<G>,
}

impl<G: Game> Catalog<G> {
    pub(super) fn new(rules: &Rules<G>) -> Self {
        Self {
            listings: Vec::new(),
            earlier: Vec::new(),
            blank: Arc::new(Version { number: 0, encoded: Encoded::blank::<G::Body>(rules.defs()) }),
            encoder: Encoder::new(0),
        }
    }

    /// Lists the actors of `world`, and encodes those in `changed`, which is in order.
    pub(super) fn refresh(
        &mut self,
        rules: &Rules<G>,
        world: &World<G::Body>,
        changed: &[ActorId],
        faults: &mut Vec<Fault>,
    ) {
        std::mem::swap(&mut self.listings, &mut self.earlier);
        let mut earlier = self.earlier.drain(..).peekable();
        let mut changed = changed.iter().peekable();
        for (slot, &id) in world.ids().iter().enumerate() {
            while earlier.next_if(|listing| listing.id < id).is_some() {}
            let new = || Listing { id, watched: Arc::clone(&self.blank), owned: Arc::clone(&self.blank) };
            let mut listing = earlier.next_if(|listing| listing.id == id).unwrap_or_else(new);
            if changed.next_if_eq(&&id).is_some() {
                let actor = world.at(slot);
                faults.extend(self.encoder.update(rules, actor, Timeline::Watched, None, &mut listing.watched).err());
                if actor.roles.owner.is_some() {
                    faults.extend(self.encoder.update(rules, actor, Timeline::Owned, None, &mut listing.owned).err());
                }
            }
            self.listings.push(listing);
        }
    }

    pub(super) fn owned(&self, slot: usize) -> &Arc<Version> {
        &self.listings[slot].owned
    }

    pub(super) fn watched(&self, slot: usize) -> &Arc<Version> {
        &self.listings[slot].watched
    }
}
