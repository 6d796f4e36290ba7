//! A game's definitions, checked and frozen.

use std::fmt;
use std::sync::Arc;

use super::ability::Code;
use super::{Cx, Execution, Game, RulesBuilder, World};
use crate::ability::Refusal;
use crate::actor::{Actor, ActorRef, Definitions};
use crate::cue::Cue;
use crate::id::{
    AbilityId, AmountId, AttributeId, Audience, CooldownId, CueId, EffectId, EventId, LastingCueId, PlayerId, ReasonId,
    TagId,
};
use crate::tick::{Tick, TickRate};

pub(super) type ExecutionFn<G> = dyn Fn(&mut Cx<G>, &Execution) + Send + Sync;

pub(super) struct Inner<G: Game> {
    pub(super) game: G,
    pub(super) defs: Definitions,
    pub(super) abilities: Vec<Option<Box<dyn Code<G>>>>,
    pub(super) executions: Vec<Box<ExecutionFn<G>>>,
    pub(super) idle_input: G::Input,
    pub(super) fingerprint: u64,
}

/// Everything that client and server must agree on. It is immutable, and cheap to clone.
pub struct Rules<G: Game>(pub(super) Arc<Inner<G>>);

impl<G: Game> Rules<G> {
    /// Starts a set of rules. Register the same things in the same order on every machine.
    pub fn builder(rate: TickRate) -> RulesBuilder<G> {
        RulesBuilder::new(rate)
    }

    /// The game.
    pub fn game(&self) -> &G {
        &self.0.game
    }

    /// The tick rate.
    pub fn rate(&self) -> TickRate {
        self.0.defs.rate
    }

    /// A hash of every definition, which the handshake compares. It does not cover code.
    pub fn fingerprint(&self) -> u64 {
        self.0.fingerprint
    }

    /// The name that a handle was registered with.
    pub fn name(&self, handle: impl Named) -> &str {
        handle.name_in(sealed::Names(&self.0.defs))
    }

    /// A refusal in words, with the names filled in.
    pub fn explain(&self, refusal: &Refusal) -> String {
        match *refusal {
            Refusal::Game(reason) => self.name(reason).to_owned(),
            Refusal::Blocked(tag) => format!("blocked by {}", self.name(tag)),
            Refusal::Missing(tag) => format!("needs {}", self.name(tag)),
            Refusal::Busy(ability) => format!("busy with {}", self.name(ability)),
            Refusal::Cost { attribute, short } => format!("needs {short} more {}", self.name(attribute)),
            other => other.to_string(),
        }
    }

    pub(crate) fn defs(&self) -> &Definitions {
        &self.0.defs
    }

    /// Makes `into` a copy of `actor` with only what `viewer` may know.
    pub(crate) fn project(&self, actor: &Actor<G::Body>, viewer: Audience, into: &mut Actor<G::Body>) {
        into.project_from(actor, self.defs(), viewer);
        into.body.clone_from(&actor.body);
        self.game().redact(&mut into.body, viewer);
    }

    /// `cue` as `player` is shown it at `now`, if they are in its audience.
    pub(crate) fn hear(&self, cue: Cue, player: PlayerId, world: &World<G::Body>, now: Tick) -> Option<Cue> {
        let viewer = world.get(cue.target).map_or(Audience::Everyone, |actor| actor.timeline(player).audience());
        let heard = self.defs().cues.get(cue.id.index())?.includes(viewer);
        heard.then(|| Cue { age: self.rate().duration(now.since(cue.tick)), ..cue })
    }

    pub(crate) fn view<'a>(&'a self, state: &'a Actor<G::Body>, now: Tick) -> ActorRef<'a, G::Body> {
        ActorRef { state, defs: self.defs(), now }
    }
}

impl<G: Game> Clone for Rules<G> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<G: Game> fmt::Debug for Rules<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rules").field("fingerprint", &self.fingerprint()).finish_non_exhaustive()
    }
}

mod sealed {
    #[derive(Debug)]
    pub struct Names<'a>(pub(super) &'a super::Definitions);

    pub trait Sealed {
        fn name_in(self, names: Names<'_>) -> &str;
    }
}

/// A handle that has a name. See [`Rules::name`].
pub trait Named: sealed::Sealed {}

macro_rules! named {
    ($($handle:ident $(<$payload:ident>)? => $registry:ident,)*) => {$(
        impl$(<$payload>)? Named for $handle$(<$payload>)? {}

        impl$(<$payload>)? sealed::Sealed for $handle$(<$payload>)? {
            fn name_in(self, names: sealed::Names<'_>) -> &str {
                names.0.$registry.name(self.index())
            }
        }
    )*};
}

named! {
    TagId => tags,
    AttributeId => attributes,
    EffectId => effects,
    AbilityId<A> => abilities,
    EventId<P> => events,
    CueId<P> => cues,
    LastingCueId => lasting_cues,
    AmountId => amounts,
    CooldownId => cooldowns,
    ReasonId => reasons,
}
