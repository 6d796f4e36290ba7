//! Turning an actor into the bytes that one audience may know.

use std::any::type_name;

use crate::base::codec;
use crate::base::id::{ActorId, Audience};
use crate::gameplay::actor::{Actor, Foresight, Standpoint};
use crate::gameplay::world::{Fault, Game, Rules};
use crate::wire::Encoded;

/// Storage for encoding actors.
pub(super) struct ActorEncoder<G: Game> {
    projected: Actor<G::Body>,
    scratch: Encoded,
    body: Vec<u8>,
}

impl<G: Game> Default for ActorEncoder<G> {
    fn default() -> Self {
        let projected = Actor::bare(ActorId::NOBODY, G::Body::default());
        Self { projected, scratch: Encoded::default(), body: Vec::new() }
    }
}

impl<G: Game> ActorEncoder<G> {
    /// `actor`, as a client may know it from `standpoint`. There is none if it cannot be sent, and a
    /// fault then says why.
    pub(super) fn encode(
        &mut self,
        rules: &Rules<G>,
        actor: &Actor<G::Body>,
        standpoint: Standpoint,
        foresight: Option<Foresight>,
    ) -> Option<&Encoded> {
        rules.project(actor, standpoint, &mut self.projected)?;
        self.projected.foresight = foresight;
        // A client could only take a body that it cannot read for a broken connection. All else in an actor is of the
        // library's own types.
        let checked = self.scratch.write(&self.projected).and_then(|()| codec::decode::<G::Body>(&self.scratch.body));
        if let Err(error) = checked {
            let body = type_name::<G::Body>();
            rules.hooks().report(Fault::Unsendable { actor: actor.id, body, cause: error.to_string() });
            return None;
        }
        Some(&self.scratch)
    }

    /// The same for the body alone. If there is none, [`encode`](Self::encode) says why.
    pub(super) fn encode_body(
        &mut self,
        rules: &Rules<G>,
        actor: &Actor<G::Body>,
        audience: Audience,
    ) -> Option<&[u8]> {
        rules.project_body(actor, audience, &mut self.projected.body)?;
        self.body.clear();
        codec::encode(&self.projected.body, &mut self.body).ok()?;
        codec::decode::<G::Body>(&self.body).ok()?;
        Some(&self.body)
    }
}
