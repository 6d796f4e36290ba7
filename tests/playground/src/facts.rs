//! What can be read of an actor, in a form that compares bit for bit.

use precast::prelude::*;
use precast::{EffectHandle, GrantId};

use crate::field::Body;
use crate::kit::Kit;

#[derive(Debug, PartialEq)]
pub(crate) struct Facts {
    pub(crate) id: ActorId,
    team: Option<Team>,
    roles: [Option<PlayerId>; 2],
    body: [u32; 3],
    attributes: Vec<u32>,
    tags: Vec<TagId>,
    cues: Vec<LastingCueId>,
    effects: Vec<(EffectHandle, EffectId, u16)>,
    /// It is for allies only.
    ultimate: Option<u32>,
    /// The rest is for an owner only.
    mana: Option<u32>,
    grants: Vec<(GrantId, u8, Option<Duration>)>,
    running: Vec<PredictionKey>,
}

impl Facts {
    /// What `viewer` should know of `actor`, as its ally.
    pub(crate) fn of(actor: ActorRef<'_, Body>, viewer: Option<PlayerId>, kit: &Kit) -> Self {
        let owned = Some(actor).filter(|actor| viewer.is_some() && actor.owner() == viewer);
        let mark = kit.heroics.as_ref().map(|heroics| heroics.mark);
        let is_public = |effect: EffectId| effect != kit.ward && effect != kit.probes.curse && Some(effect) != mark;
        let grants = owned.into_iter().flat_map(ActorRef::grants);
        Self {
            id: actor.id(),
            team: actor.team(),
            ultimate: kit.heroics.as_ref().map(|heroics| actor.get(heroics.for_allies.ultimate).to_bits()),
            roles: [actor.owner(), actor.controller()],
            body: actor.body().map(f32::to_bits),
            attributes: kit.attributes.iter().map(|id| actor.get(*id).to_bits()).collect(),
            tags: actor.tags().filter(|tag| *tag != kit.probes.cursed).collect(),
            cues: actor.lasting_cues().collect(),
            effects: actor
                .effects()
                .filter(|it| is_public(it.spec().effect()))
                .map(|it| (it.handle(), it.spec().effect(), it.stacks()))
                .collect(),
            mana: owned.map(|actor| actor.get(kit.mana).to_bits()),
            grants: grants.map(|grant| (grant.id(), grant.charges(), grant.cooldown().map(|it| it.left()))).collect(),
            running: owned.into_iter().flat_map(ActorRef::activations).map(|activation| activation.key()).collect(),
        }
    }

    /// The same for one who is no ally.
    pub(crate) fn for_outsider(mut self, kit: &Kit) -> Self {
        let Some(hidden) = kit.heroics.as_ref().map(|heroics| heroics.for_allies) else { return self };
        self.ultimate = Some(0.0f32.to_bits());
        self.tags.retain(|tag| *tag != hidden.tag);
        self.cues.retain(|cue| *cue != hidden.lasting_cue);
        self.effects.retain(|(_, effect, _)| *effect != hidden.effect);
        self
    }
}
