//! A description of a new actor.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::base::id::{AttributeId, EffectId, PlayerId, TagId};
use crate::base::tick::Tick;
use crate::gameplay::ability::Grant;
use crate::gameplay::actor::{Actor, Roles};
use crate::gameplay::team::Team;

/// A saved actor, already in the handles and the tick rate of these rules.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Saved {
    pub(super) actor: Actor<()>,
    /// The present that its times count from.
    pub(super) at: Tick,
    /// The spawn's body is the saved one, so its times and ids are from there too.
    pub(super) has_body: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Ownership {
    Spawner,
    Nobody,
    Owned(PlayerId),
    Controlled(PlayerId),
}

/// A new actor, for `Server::spawn` or `Cx::spawn`. `B` is the game's body type.
///
/// One that an actor spawns is owned by that actor's owner, so it is predicted, and the spawner gets the
/// credit for what it does.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Spawn<B> {
    pub(super) body: B,
    pub(super) ownership: Ownership,
    pub(super) independent: bool,
    pub(super) is_foreseen: bool,
    /// There is none if it takes its spawner's.
    pub(super) team: Option<Option<Team>>,
    pub(super) is_always_visible: bool,
    pub(super) is_intangible: bool,
    pub(super) attributes: SmallVec<[(AttributeId, f32); 4]>,
    pub(super) tags: SmallVec<[TagId; 4]>,
    pub(super) grants: SmallVec<[Grant; 2]>,
    pub(super) effects: SmallVec<[EffectId; 4]>,
    pub(super) saved: Option<Box<Saved>>,
}

impl<B> Spawn<B> {
    /// An actor with this body, every attribute at its initial value, and nothing else.
    pub fn new(body: B) -> Self {
        Self {
            body,
            ownership: Ownership::Spawner,
            independent: false,
            is_foreseen: false,
            team: None,
            is_always_visible: false,
            is_intangible: false,
            attributes: SmallVec::new(),
            tags: SmallVec::new(),
            grants: SmallVec::new(),
            effects: SmallVec::new(),
            saved: None,
        }
    }

    pub(crate) fn of_saved(actor: Actor<B>, at: Tick) -> Self {
        let saved = Some(Box::new(Saved { actor: actor.with_body(()), at, has_body: true }));
        let Roles { is_foreseen, team, is_always_visible, is_intangible, .. } = actor.roles;
        Self { saved, is_foreseen, team: team.map(Some), is_always_visible, is_intangible, ..Self::new(actor.body) }
    }

    /// The same for a game with another type of body.
    pub(super) fn with_body<T>(self, body: T) -> Spawn<T> {
        let Self { ownership, independent, is_foreseen, team, is_always_visible, is_intangible, .. } = self;
        let Self { attributes, tags, grants, effects, .. } = self;
        let plain = Spawn::new(body);
        Spawn {
            ownership,
            independent,
            is_foreseen,
            team,
            is_always_visible,
            is_intangible,
            attributes,
            tags,
            grants,
            effects,
            ..plain
        }
    }

    /// Replaces the body, so that one description can be cloned for many places.
    pub fn body(mut self, body: B) -> Self {
        self.saved.iter_mut().for_each(|saved| saved.has_body = false);
        Self { body, ..self }
    }

    /// `player` owns it, and it gets their input and commands.
    pub fn controlled_by(mut self, player: PlayerId) -> Self {
        self.ownership = Ownership::Controlled(player);
        self
    }

    /// `player` predicts it, and cannot command it.
    pub fn owned_by(mut self, player: PlayerId) -> Self {
        self.ownership = Ownership::Owned(player);
        self
    }

    /// Only the server runs it.
    pub fn ownerless(mut self) -> Self {
        self.ownership = Ownership::Nobody;
        self
    }

    /// It is its own instigator, so its effects read its attributes and not its spawner's.
    pub fn independent(mut self) -> Self {
        self.independent = true;
        self
    }

    /// All who see it foresee it, whatever [`Game::foresees`](crate::Game::foresees) says.
    pub fn foreseen(mut self) -> Self {
        self.is_foreseen = true;
        self
    }

    /// Puts it on a team, or on none. By default it has that of the actor which spawns it.
    pub fn team(mut self, team: impl Into<Option<Team>>) -> Self {
        self.team = Some(team.into());
        self
    }

    /// No range of sight, list of interest or fog hides it, as suits a score or a tower. Stealth and
    /// [`Game::can_see`](crate::Game::can_see) still do.
    pub fn always_visible(mut self) -> Self {
        self.is_always_visible = true;
        self
    }

    /// No [`Filter`](crate::Filter) meets it unless it has hitboxes, or the filter names one of its tags. So an area
    /// spell passes over a projectile or a trap.
    pub fn intangible(mut self) -> Self {
        self.is_intangible = true;
        self
    }

    /// Sets the base of an attribute. They are set in the order given.
    pub fn attribute(mut self, attribute: AttributeId, base: f32) -> Self {
        self.attributes.push((attribute, base));
        self
    }

    /// Adds a tag.
    pub fn tag(mut self, tag: TagId) -> Self {
        self.tags.push(tag);
        self
    }

    /// Grants an ability.
    pub fn grant(mut self, grant: impl Into<Grant>) -> Self {
        self.grants.push(grant.into());
        self
    }

    /// Has it apply an effect to itself.
    pub fn effect(mut self, effect: EffectId) -> Self {
        self.effects.push(effect);
        self
    }
}

impl<B: Default> Default for Spawn<B> {
    fn default() -> Self {
        Self::new(B::default())
    }
}
