//! One actor, saved to be carried into another match.

use std::collections::BTreeMap;

use super::{FileError, Format, Migration, Save, SaveWriter};
use crate::base::id::ActorId;
use crate::gameplay::actor::{Actor, HeldThing, release_holds};
use crate::gameplay::world::{Game, Rules, Spawn, World};

pub(crate) fn save_actor<G: Game>(rules: &Rules<G>, world: &World<G::Body>, id: ActorId) -> Result<Vec<u8>, FileError> {
    let actor = world.get(id).filter(|actor| !actor.notes.gone).ok_or(FileError::NoActor)?;
    let freed = freed_from_others(rules, world, actor);
    let mut save = SaveWriter::new(rules);
    save.add_actor(freed.as_ref().unwrap_or(actor))?;
    save.finish(Format::Actor, world.tick, &())
}

/// `actor` without what other actors hold on it, if they hold anything. They stay behind, and could never let go.
fn freed_from_others<G: Game>(
    rules: &Rules<G>,
    world: &World<G::Body>,
    actor: &Actor<G::Body>,
) -> Option<Actor<G::Body>> {
    let activations = world.iter().filter(|other| other.id != actor.id).flat_map(|other| &other.activations);
    let holds = activations.flat_map(|activation| &activation.held_effects).map(|(handle, _)| *handle);
    let holds: Vec<_> = holds.filter(|handle| handle.target == actor.id).map(HeldThing::Effect).collect();
    if holds.is_empty() {
        return None;
    }
    let mut alone = BTreeMap::from([(actor.id, actor.clone())]);
    release_holds(rules.defs(), &mut alone, holds);
    let mut freed = alone.remove(&actor.id)?;
    freed.refit(rules.defs(), world.tick);
    Some(freed)
}

impl<G: Game> Rules<G> {
    /// A spawn of the actor that `save_actor` gave as `bytes`, with no owner yet. Its effects and cooldowns have as
    /// long left when it is spawned as they had when it was saved.
    ///
    /// # Errors
    /// If the bytes are no such save, or it has definitions or types that these rules lack and `migration` does not settle.
    pub fn load_actor(&self, bytes: &[u8], migration: &Migration) -> Result<Spawn<G::Body>, FileError> {
        let mut save = Save::<G, ()>::open(Format::Actor, bytes, |()| Ok(self.clone()), migration)?;
        let (_, actor) = save.actors.pop_first().ok_or(FileError::NoActor)?;
        Ok(Spawn::of_saved(actor, save.tick))
    }
}
