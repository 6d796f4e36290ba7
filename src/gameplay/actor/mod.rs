//! One actor's plain state.
//!
//! All of it but its [`Notes`] is sent, compared and rolled back, so equal actors must have equal bytes: every
//! list has an order that follows from what happened, and no handle in it depends on this machine.

mod adjustments;
mod attributes;
mod definitions;
mod difference;
mod fetching;
mod hud;
mod projection;
mod readiness;
mod refit;
mod shoves;
mod showings;
mod stealth;
mod succession;
mod tally;
mod timeline;
mod tuning;
mod view;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use definitions::{Definitions, EventDef};
pub(crate) use difference::differences;
pub use hud::{ActivationRef, EffectRef, GrantRef, Progress};
pub(crate) use readiness::Bill;
pub(crate) use refit::{HeldThing, release_holds};
pub(crate) use timeline::Standpoint;
pub use timeline::Timeline;
pub(crate) use tuning::{NameLists, Revision, Tuning};
pub use view::ActorRef;

use self::tally::Tally;
use crate::base::codec::{Payload, mix};
use crate::base::id::{ActivationId, ActorId, AttributeId, CooldownId, Counts, GrantId, NOTHING, PlayerId, TagId};
use crate::base::space::Point;
use crate::base::tick::Tick;
use crate::gameplay::ability::{Activation, Buffered, Granted};
use crate::gameplay::attribute::AttributeValue;
use crate::gameplay::effect::Applied;
use crate::gameplay::lasting_cue::Showing;
use crate::gameplay::tag::{TagQuery, Tags};
use crate::gameplay::team::Team;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Roles {
    pub(crate) owner: Option<PlayerId>,
    pub(crate) controller: Option<PlayerId>,
    /// Who gets the credit for what it does, if not itself.
    pub(crate) instigator: Option<ActorId>,
    /// Counts jumps that must not be interpolated across.
    pub(crate) teleports: u32,
    /// It was spawned to be foreseen by all who see it.
    pub(crate) is_foreseen: bool,
    #[serde(default)]
    pub(crate) team: Option<Team>,
    /// No limit of range hides it.
    #[serde(default)]
    pub(crate) is_always_visible: bool,
    /// Filters pass over it.
    #[serde(default)]
    pub(crate) is_intangible: bool,
}

/// Two counted streams of rolls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dice {
    pub(crate) seed: u64,
    pub(crate) rolls: u64,
    /// Those for the effects that it applies. How many it makes depends on what it hits, which a client can get wrong.
    /// In one stream, that would throw off each roll after it, such as the spread of the next shot.
    #[serde(default)]
    pub(crate) effect_rolls: u64,
}

impl Dice {
    pub(crate) fn seeded(seed: u64) -> Self {
        Self { seed, rolls: 0, effect_rolls: 0 }
    }

    pub(crate) fn roll(&mut self) -> u64 {
        self.rolls = self.rolls.saturating_add(1);
        mix([self.seed, self.rolls])
    }

    pub(crate) fn roll_for_effect(&mut self) -> u64 {
        self.effect_rolls = self.effect_rolls.saturating_add(1);
        mix([!self.seed, self.effect_rolls])
    }
}

/// After a late command, those stamped up to `until` may wait `ticks` for their checks to pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Allowance {
    pub(crate) ticks: u64,
    pub(crate) until: Tick,
}

/// A move that the actor's player could not predict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shove {
    /// The tick of the first update that has it.
    pub(crate) told_on: Tick,
    /// The actor's activation that goes on with it, as a knockback's does.
    pub(crate) carrier: Option<ActivationId>,
    /// The actor's count of teleports. After the next, the move no longer bears on where it is.
    pub(crate) teleports: u32,
    pub(crate) by: Point,
}

/// What a check may go by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Knowledge {
    /// Every tag and attribute.
    #[default]
    Whole,
    /// What the owner is told. A check that turns on anything else passes, and is left to the server.
    Owners,
}

/// Why a client runs an actor that it does not own. Only a client's copy of an actor has one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Foresight {
    /// The game chose it. It is run with this input, if it has one.
    Chosen(Option<GuessedInput>),
    /// The player has moved it or let go of it. The game did not offer its input, so it is run with none.
    Pushed,
    /// The player has moved it, and it is a target. It is run in the same way, for the abilities that go on moving it. But
    /// it is drawn in the past with those moves on top, and that is where shots meet it.
    Displaced,
}

/// The input that a foreseen actor is run with. Few actors have one, so it is kept apart, and copies share it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Payload", into = "Payload")]
pub(crate) struct GuessedInput(pub(crate) Arc<Payload>);

impl From<Payload> for GuessedInput {
    fn from(input: Payload) -> Self {
        Self(Arc::new(input))
    }
}

impl From<GuessedInput> for Payload {
    fn from(input: GuessedInput) -> Self {
        Arc::unwrap_or_clone(input.0)
    }
}

/// How much of an actor has been written to. Each takes in those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dirty {
    Nothing,
    Body,
    /// The state of an ability that ticks.
    AbilityState,
    #[default]
    Anything,
}

/// What the simulation notes about an actor for its own use. It is never sent or compared.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Notes {
    /// No timer is due before this tick.
    pub(crate) idle_until: Tick,
    /// None of its waits is ticking.
    pub(crate) nothing_ticks: bool,
    /// It is being despawned, and may start no ability.
    pub(crate) is_leaving: bool,
    /// Despawned, and not yet swept away.
    pub(crate) gone: bool,
    /// The window whose journal holds its earlier state.
    pub(crate) saved_in: u64,
    /// Since the world last listed its changes.
    pub(crate) written: Dirty,
    /// Whether this is the true actor, or a client's copy that lacks what is hidden.
    pub(crate) knowledge: Knowledge,
}

/// What every tick reads comes first and stays together, so that a large world misses the cache less.
#[derive(Debug, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Actor<B> {
    #[serde(skip)]
    pub(crate) notes: Notes,
    pub(crate) id: ActorId,
    pub(crate) attributes: Vec<AttributeValue>,
    pub(crate) body: B,
    pub(crate) roles: Roles,
    /// The modifiers that this viewer may not see one by one.
    pub(crate) veiled: Vec<(AttributeId, Tally)>,
    pub(crate) tags: Counts<TagId>,
    /// The part of `tags` that was added by hand.
    pub(crate) loose_tags: Counts<TagId>,
    /// Its lasting cues, oldest first.
    #[serde(default)]
    pub(crate) showings: Vec<Showing>,
    pub(crate) effects: Vec<Applied>,
    pub(crate) grants: Vec<Granted>,
    pub(crate) activations: Vec<Activation>,
    /// From when until when each shared cooldown runs.
    pub(crate) cooldowns: Vec<(CooldownId, Tick, Tick)>,
    /// Few actors have one, and it is large.
    pub(crate) buffered: Option<Box<Buffered>>,
    pub(crate) dice: Dice,
    pub(crate) allowance: Allowance,
    /// Oldest first. Only its owner is told.
    #[serde(default)]
    pub(crate) shoves: Vec<Shove>,
    /// The other teams that had it in sight when the last tick ended, in order. No client is told.
    #[serde(default)]
    pub(crate) seen_by: Vec<Team>,
    #[serde(skip)]
    pub(crate) foresight: Option<Foresight>,
    /// It is a client's copy, with what the actor's allies may know.
    #[serde(skip)]
    pub(crate) is_allied: bool,
}

impl<B> Actor<B> {
    /// An actor with no attributes. It allocates nothing.
    pub(crate) fn bare(id: ActorId, body: B) -> Self {
        Self {
            id,
            roles: Roles::default(),
            body,
            attributes: Vec::new(),
            veiled: Vec::new(),
            tags: Counts::default(),
            loose_tags: Counts::default(),
            showings: Vec::new(),
            effects: Vec::new(),
            grants: Vec::new(),
            activations: Vec::new(),
            cooldowns: Vec::new(),
            buffered: None,
            dice: Dice::default(),
            allowance: Allowance::default(),
            shoves: Vec::new(),
            seen_by: Vec::new(),
            foresight: None,
            is_allied: false,
            notes: Notes::default(),
        }
    }

    pub(crate) fn has(&self, tags: &Tags, tag: TagId) -> bool {
        self.tags.iter().any(|held| tags.is_a(held.0, tag))
    }

    pub(crate) fn matches(&self, tags: &Tags, query: &TagQuery) -> bool {
        query.matches(tags, &self.tags.iter().map(|held| held.0))
    }

    pub(crate) fn grant(&self, id: GrantId) -> Option<&Granted> {
        self.grants.iter().find(|grant| grant.id == id)
    }

    /// The number of a grant's ability.
    pub(crate) fn ability_of(&self, grant: GrantId) -> u16 {
        self.grant(grant).map_or(NOTHING, |grant| grant.ability.number)
    }

    pub(crate) fn grant_mut(&mut self, id: GrantId) -> Option<&mut Granted> {
        self.grants.iter_mut().find(|grant| grant.id == id)
    }

    pub(crate) fn activation(&self, id: ActivationId) -> Option<&Activation> {
        self.activations.iter().find(|activation| activation.id == id)
    }

    pub(crate) fn activation_mut(&mut self, id: ActivationId) -> Option<&mut Activation> {
        self.activations.iter_mut().find(|activation| activation.id == id)
    }

    pub(crate) fn effect(&self, serial: u64) -> Option<&Applied> {
        self.effects.iter().find(|effect| effect.serial == serial)
    }

    pub(crate) fn effect_mut(&mut self, serial: u64) -> Option<&mut Applied> {
        self.effects.iter_mut().find(|effect| effect.serial == serial)
    }
}

// Written out because a derived `clone_from` would allocate each list anew on every replayed tick.
impl<B: Clone> Clone for Actor<B> {
    fn clone(&self) -> Self {
        let mut actor = Self::bare(self.id, self.body.clone());
        actor.copy_all_but_body(self);
        actor
    }

    fn clone_from(&mut self, source: &Self) {
        self.body.clone_from(&source.body);
        self.copy_all_but_body(source);
    }
}

impl<B> Actor<B> {
    pub(crate) fn with_body<Other>(&self, body: Other) -> Actor<Other> {
        let mut actor = Actor::bare(self.id, body);
        actor.copy_all_but_body(self);
        actor
    }

    pub(crate) fn copy_all_but_body<Other>(&mut self, source: &Actor<Other>) {
        let Actor {
            id,
            roles,
            body: _,
            attributes,
            veiled,
            tags,
            loose_tags,
            showings,
            effects,
            grants,
            activations,
            cooldowns,
            buffered,
            dice,
            allowance,
            shoves,
            seen_by,
            foresight,
            is_allied,
            notes,
        } = source;
        self.id = *id;
        self.roles = *roles;
        self.dice = *dice;
        self.allowance = *allowance;
        self.notes = *notes;
        self.attributes.clone_from(attributes);
        self.veiled.clone_from(veiled);
        self.tags.clone_from(tags);
        self.loose_tags.clone_from(loose_tags);
        self.showings.clone_from(showings);
        self.effects.clone_from(effects);
        self.grants.clone_from(grants);
        self.activations.clone_from(activations);
        self.cooldowns.clone_from(cooldowns);
        self.buffered.clone_from(buffered);
        self.shoves.clone_from(shoves);
        self.seen_by.clone_from(seen_by);
        self.foresight.clone_from(foresight);
        self.is_allied = *is_allied;
    }
}
