//! What can be read of an actor, in a form that compares bit for bit.

use precast::prelude::*;
use precast::{EffectHandle, GrantId};

use crate::field::Body;
use crate::kit::Kit;

#[derive(Debug, PartialEq)]
pub(crate) struct Facts {
    id: ActorId,
    roles: [Option<PlayerId>; 2],
    body: [u32; 3],
    attributes: Vec<u32>,
    tags: Vec<TagId>,
    cues: Vec<LastingCueId>,
    effects: Vec<(EffectHandle, u16)>,
    /// The rest is for an owner only.
    mana: Option<u32>,
    grants: Vec<(GrantId, u8, Option<Duration>)>,
    running: Vec<PredictionKey>,
}

impl Facts {
    /// What `viewer` should know of `actor`.
    pub(crate) fn of(actor: ActorRef<'_, Body>, viewer: Option<PlayerId>, kit: &Kit) -> Self {
        let owned = Some(actor).filter(|actor| viewer.is_some() && actor.owner() == viewer);
        let is_public = |effect: EffectId| effect != kit.ward && effect != kit.probes.curse;
        let grants = owned.into_iter().flat_map(ActorRef::grants);
        Self {
            id: actor.id(),
            roles: [actor.owner(), actor.controller()],
            body: actor.body().map(f32::to_bits),
            attributes: kit.attributes.iter().map(|id| actor.get(*id).to_bits()).collect(),
            tags: actor.tags().filter(|tag| *tag != kit.probes.cursed).collect(),
            cues: actor.lasting_cues().collect(),
            effects: actor
                .effects()
                .filter(|it| is_public(it.spec().effect()))
                .map(|it| (it.handle(), it.stacks()))
                .collect(),
            mana: owned.map(|actor| actor.get(kit.mana).to_bits()),
            grants: grants.map(|grant| (grant.id(), grant.charges(), grant.cooldown().map(|it| it.left()))).collect(),
            running: owned.into_iter().flat_map(ActorRef::activations).map(|activation| activation.key()).collect(),
        }
    }
}
