//! One actor, saved to be carried into another match.

use super::{Context, FileError, Format, Migration, Packer, StoredActor, Unpacker};
use crate::id::ActorId;
use crate::world::{Game, Rules, Spawn, World};

pub(crate) fn save_actor<G: Game>(rules: &Rules<G>, world: &World<G::Body>, id: ActorId) -> Result<Vec<u8>, FileError> {
    let packer = Packer::new(rules);
    let actor = packer.actor(world.get(id).filter(|actor| !actor.notes.gone).ok_or(FileError::NoActor)?)?;
    Format::Actor.seal(&(packer.finish(world.tick), actor))
}

impl<G: Game> Rules<G> {
    /// A spawn of the actor that `save_actor` gave as `bytes`, with no owner yet. Its effects and cooldowns have as
    /// long left when it is spawned as they had when it was saved.
    ///
    /// # Errors
    /// If the bytes are no such save, or it uses what these rules lack and `migration` does not settle.
    pub fn load_actor(&self, bytes: &[u8], migration: &Migration) -> Result<Spawn<G::Body>, FileError> {
        let (context, stored): (Context, StoredActor) = Format::Actor.open(bytes)?;
        let unpacker = Unpacker::new(self, &context, migration)?;
        let (_, actor) = unpacker.actors(&[stored])?.pop_first().ok_or(FileError::NoActor)?;
        Ok(Spawn::of_saved(actor, unpacker.tick()))
    }
}
