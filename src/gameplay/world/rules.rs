//! A game's definitions, checked and frozen.

use std::any::{Any, TypeId};
use std::fmt;
use std::sync::Arc;

use super::ability::ErasedAbility;
use super::lending::Lending;
use super::places::{PlaceFn, Places};
use super::steps::StepsCatalogue;
use super::{Cx, Execution, Game, Hooks, Named, Names, RulesBuilder, Sheet, Viewer, World};
use crate::base::button::Buttons;
use crate::base::id::{ActorId, Audience, PlayerId, Registry};
use crate::base::tick::{Tick, TickRate};
use crate::gameplay::ability::Refusal;
use crate::gameplay::actor::{Actor, ActorRef, Definitions, Standpoint};
use crate::gameplay::cue::Cue;
use crate::gameplay::stage::Member;

pub(super) type ExecutionFn<G> = dyn Fn(&mut Cx<G>, &Execution) + Send + Sync;

type MemberFn<G> = dyn Fn(&mut Cx<G>, &mut dyn Any) + Send + Sync;

pub(super) struct StageDef<G: Game> {
    pub(super) value_type: TypeId,
    /// In the order in which they joined.
    pub(super) members: Vec<(Member, Arc<MemberFn<G>>)>,
}

impl<G: Game> Clone for StageDef<G> {
    fn clone(&self) -> Self {
        Self { value_type: self.value_type, members: self.members.clone() }
    }
}

pub(super) type Stages<G> = Registry<StageDef<G>>;

pub(super) struct Inner<G: Game> {
    pub(super) hooks: Arc<Hooks<G>>,
    pub(super) defs: Arc<Definitions>,
    /// The same definitions.
    pub(super) names: Names,
    pub(super) abilities: Arc<[Option<Arc<dyn ErasedAbility<G>>>]>,
    pub(super) executions: Arc<[Arc<ExecutionFn<G>>]>,
    pub(super) stages: Arc<Stages<G>>,
    pub(super) places: Places<G::Body>,
    pub(super) placer: Option<PlaceFn<G>>,
    pub(super) idle_input: G::Input,
    pub(super) fingerprint: u64,
    /// A hash of the part of the fingerprint that the game added.
    pub(super) added: u64,
    pub(super) version: u32,
    pub(super) catalogue: Arc<StepsCatalogue<G>>,
    /// What the code registered, before any sheet was read into it.
    pub(super) origin: Arc<RulesBuilder<G>>,
    pub(super) sheets: Vec<Sheet>,
    /// A reload has changed more than its numbers.
    pub(super) is_revised: bool,
    pub(super) lending: Lending,
}

impl<G: Game> Inner<G> {
    /// See [`Rules::project`].
    #[must_use]
    pub(super) fn project(
        &self,
        actor: &Actor<G::Body>,
        standpoint: Standpoint,
        into: &mut Actor<G::Body>,
    ) -> Option<()> {
        into.project_from(actor, &self.defs, standpoint);
        self.conceal_readings(into, standpoint.audience);
        self.project_body(actor, standpoint.audience, &mut into.body)
    }

    fn project_body(&self, actor: &Actor<G::Body>, audience: Audience, into: &mut G::Body) -> Option<()> {
        into.clone_from(&actor.body);
        self.hooks.redact(actor.id, into, audience)
    }

    fn copy(&self) -> Self {
        Self {
            hooks: Arc::clone(&self.hooks),
            defs: Arc::clone(&self.defs),
            names: self.names.clone(),
            abilities: Arc::clone(&self.abilities),
            executions: Arc::clone(&self.executions),
            stages: Arc::clone(&self.stages),
            places: self.places.clone(),
            idle_input: G::Input::default(),
            catalogue: Arc::clone(&self.catalogue),
            origin: Arc::clone(&self.origin),
            sheets: self.sheets.clone(),
            lending: self.lending.copy(),
            ..*self
        }
    }
}

/// Everything that client and server must agree on. It is immutable, and cheap to clone.
pub struct Rules<G: Game>(pub(super) Arc<Inner<G>>);

impl<G: Game> Rules<G> {
    /// The game.
    pub fn game(&self) -> &G {
        &self.0.hooks.game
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
        self.0.names.name(handle)
    }

    /// A refusal in words, with the names filled in.
    pub fn explain(&self, refusal: &Refusal) -> String {
        self.0.names.explain(refusal)
    }

    /// The names alone, to keep where the rules are out of reach.
    pub fn names(&self) -> Names {
        self.0.names.clone()
    }

    /// The handle of the definition called `name`, in exactly that spelling: `rules.find::<EffectId>("Poison")`.
    ///
    /// An ability, event or cue is found only with the type that it was registered with, or with
    /// [`Erased`](crate::Erased).
    pub fn find<H: Named + 'static>(&self, name: &str) -> Option<H> {
        self.0.names.find(name, |kind, number| self.0.lending.lend(self.defs(), kind, number))
    }

    /// Every handle that [`find`](Self::find) can give, in the order of registration.
    pub fn all<H: Named + 'static>(&self) -> impl Iterator<Item = H> {
        self.0.names.all(|kind, number| self.0.lending.lend(self.defs(), kind, number))
    }

    pub(crate) fn version(&self) -> u32 {
        self.0.version
    }

    /// The first handle that these rules have given out, and that means something else in `others`.
    pub(crate) fn first_moved_handle(&self, others: &Self) -> Option<String> {
        self.0.lending.first_moved(self.defs(), others.defs())
    }

    /// From now on, these rules give out no such handle.
    pub(crate) fn withhold_moved_handles(&self, others: &Self) {
        self.0.lending.withhold_moved(self.defs(), others.defs());
    }

    /// The same rules for one machine, which then hears of no other's faults.
    pub(crate) fn for_one_machine(&self) -> Self {
        let hooks = Arc::new(Hooks::new(Arc::clone(&self.0.hooks.game)));
        Self(Arc::new(Inner { places: self.0.places.reporting_to(&hooks), hooks, ..self.0.copy() }))
    }

    pub(crate) fn hooks(&self) -> &Hooks<G> {
        &self.0.hooks
    }

    pub(crate) fn defs(&self) -> &Definitions {
        &self.0.defs
    }

    /// Makes `into` a copy of `actor` with only what a client may know from `standpoint`. There is none if
    /// the game panics over that, and no one may then be shown `into`.
    #[must_use]
    pub(crate) fn project(
        &self,
        actor: &Actor<G::Body>,
        standpoint: Standpoint,
        into: &mut Actor<G::Body>,
    ) -> Option<()> {
        self.0.project(actor, standpoint, into)
    }

    /// The same for its body alone.
    pub(crate) fn project_body(&self, actor: &Actor<G::Body>, audience: Audience, into: &mut G::Body) -> Option<()> {
        self.0.project_body(actor, audience, into)
    }

    /// `input` as it is on a tick that has none of its own.
    pub(crate) fn repeated(&self, input: &G::Input) -> G::Input {
        let mut input = input.clone();
        self.hooks().change_input("`Game::repeat_input`", &mut input, G::repeat_input);
        Buttons::use_up(&mut input);
        input
    }

    /// Adds a `later` input to those that have been `gathered` for one tick.
    pub(crate) fn fold_input(&self, gathered: &mut Option<G::Input>, later: G::Input) {
        match gathered {
            Some(gathered) => Buttons::fold(gathered, later, |gathered, later| {
                self.hooks()
                    .change_input("`Game::fold_input`", gathered, |game, gathered| game.fold_input(gathered, later));
            }),
            None => *gathered = Some(later),
        }
    }

    /// `cue` as it is shown at `now`, if the player is in its audience. `viewer` gives the narrowest that they belong to
    /// for its target.
    pub(crate) fn hear(&self, cue: Cue, now: Tick, viewer: impl FnOnce(ActorId) -> Option<Audience>) -> Option<Cue> {
        let audience = *self.defs().cues.get(cue.id.index())?;
        let heard =
            audience == Audience::Everyone || viewer(cue.target).is_some_and(|viewer| audience.includes(viewer));
        heard.then(|| Cue { age: self.rate().duration(now.since(cue.tick)), ..cue })
    }

    /// The same for a peer, who holds the whole of `world`.
    pub(crate) fn hear_as_peer(&self, cue: Cue, player: PlayerId, world: &World<G::Body>, now: Tick) -> Option<Cue> {
        self.hear(cue, now, |target| {
            let viewer = Viewer { player, actor: world.controlled_by(player).map(|actor| self.view(actor, now)) };
            Some(self.audience(viewer, self.view(world.get(target)?, now)))
        })
    }

    pub(crate) fn view<'a>(&'a self, state: &'a Actor<G::Body>, now: Tick) -> ActorRef<'a, G::Body> {
        ActorRef { state, body: &state.body, defs: self.defs(), now }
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
