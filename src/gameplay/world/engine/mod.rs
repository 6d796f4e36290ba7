//! The interpreter of actors, abilities and effects. A method that shares its name with one of `Cx` is documented there.
//!
//! Two things keep a prediction, a replay and the true run alike. Every id is derived from its cause, never from
//! a tick or a counter that another machine could have moved. And every write passes through `touch` or
//! `own_mut`, where the open window saves the actor first.

mod activation;
mod actors;
mod aims;
mod applied;
mod attributes;
mod commands;
mod containment;
mod costs;
mod effects;
mod execution;
mod foresight;
mod gathering;
mod grants;
mod journal;
mod overshoots;
mod presentation;
mod pushes;
mod queries;
mod reactions;
mod rehearsal;
mod renewal;
mod shoves;
mod showings;
mod spatial;
mod stacks;
mod stages;
mod step;
mod steps;
mod targets;
mod timers;
mod touches;
mod tracking;
mod window;
mod work;

use std::fmt;
use std::time::Duration;

use serde::Serialize;

pub(crate) use commands::{COMMANDS_PER_TICK, CommandContext, Handled};
pub(super) use containment::guard;
pub use execution::Execution;
pub use targets::Vantage;
pub(crate) use tracking::first_stray;
pub(crate) use work::Work;

use self::rehearsal::Rehearsal;
use super::rules::Inner;
use super::{Cx, Fault, Game, Gate, Host, Machine, Names, Rules, World};
use crate::base::codec::mix;
use crate::base::id::{AbilityId, ActivationId, ActorId, Audience, Erased, GrantId, PlayerId};
use crate::base::mark::{DefinitionKind, Mark};
use crate::base::query::Query;
use crate::base::rng::Rng;
use crate::base::tick::{Moment, Tick, TickRate};
use crate::gameplay::actor::{Actor, ActorRef, Definitions, Dirty};
use crate::gameplay::attribute::Magnitude;
use crate::gameplay::effect::EffectSpec;
use crate::prediction::PredictionKey;

/// The kinds of thing whose ids are derived from a cause.
#[derive(Clone, Copy)]
enum IdKind {
    Window,
    Activate,
    Activation,
    Wake,
    Wait,
    Tick,
    Step,
    Beat,
    Effect,
    Grant,
    Spawn,
    Cue,
    Retune,
    Showing,
    Roll,
}

/// What is causing the things that happen now.
#[derive(Clone, Copy, Debug)]
struct Scope {
    /// The seed of their ids.
    cause: u64,
    /// The key that they ride on.
    key: Option<PredictionKey>,
    /// Whether this is `key`'s own window. Otherwise it is something that the key led to, later.
    is_window: bool,
    gate: Gate,
}

impl Scope {
    const OUTSIDE: Self = Self { cause: 0, key: None, is_window: false, gate: Gate::Passed };
}

/// The activation whose code is running.
#[derive(Clone, Copy, Debug)]
struct Running {
    id: ActivationId,
    grant: GrantId,
    ability: AbilityId<Erased>,
    level: u16,
    began: Tick,
    /// What its next delay counts from.
    now: Moment,
    /// Whether this step of it has paid.
    committed: bool,
    /// Whether this step has paid what the activation owes, or waived it. An end hook has no activation to note that in.
    has_settled: bool,
}

/// The effect whose execution is running.
#[derive(Clone, Copy, Debug)]
struct Executing {
    instigator: ActorId,
    causer: ActorId,
    level: u16,
    /// Its serial on the running actor. It is zero for an instant one.
    serial: u64,
}

impl Executing {
    fn of(spec: &EffectSpec, serial: u64) -> Self {
        Self { instigator: spec.instigator, causer: spec.causer, level: spec.level, serial }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CallFrame {
    actor: ActorId,
    /// The actor whose step, command or timer has led to this.
    root: ActorId,
    /// Where the actor was last seen in the world.
    slot: usize,
    scope: Scope,
    /// The player whose client predicts this.
    sponsor: Option<PlayerId>,
    /// It is the code of an ability that no client runs.
    is_server_only: bool,
    /// It is a step that is only tried, and will be undone.
    rehearsal: Option<Rehearsal>,
    running: Option<Running>,
    executing: Option<Executing>,
}

impl CallFrame {
    /// No user code runs in this frame: each entry point first makes one for a real actor.
    const NONE: Self = Self {
        actor: ActorId::NOBODY,
        root: ActorId::NOBODY,
        slot: 0,
        scope: Scope::OUTSIDE,
        sponsor: None,
        is_server_only: false,
        rehearsal: None,
        running: None,
        executing: None,
    };
}

/// One world, with all that it takes to run it.
pub(crate) struct Engine<'a, G: Game> {
    rules: &'a Inner<G>,
    world: &'a mut World<G::Body>,
    work: &'a mut Work<G>,
    host: &'a dyn Host<G>,
}

impl<'a, G: Game> Engine<'a, G> {
    pub(crate) fn new(
        rules: &'a Rules<G>,
        world: &'a mut World<G::Body>,
        work: &'a mut Work<G>,
        host: &'a dyn Host<G>,
    ) -> Self {
        work.frame = CallFrame::NONE;
        Self { rules: &rules.0, world, work, host }
    }

    /// What the game's code is given, to go on in the present frame.
    #[inline]
    pub(crate) fn cx(&mut self) -> Cx<'_, G> {
        Cx { engine: Engine { rules: self.rules, world: self.world, work: self.work, host: self.host } }
    }

    pub(crate) fn game(&self) -> &'a G {
        &self.rules.hooks.game
    }

    pub(crate) fn names(&self) -> Names {
        self.rules.names.clone()
    }

    pub(crate) fn tick(&self) -> Tick {
        self.world.tick
    }

    pub(crate) fn rate(&self) -> TickRate {
        self.rules.defs.rate
    }

    pub(crate) fn dt(&self) -> f32 {
        self.rate().dt()
    }

    pub(crate) fn id(&self) -> ActorId {
        self.work.frame.actor
    }

    pub(crate) fn me(&self) -> ActorRef<'_, G::Body> {
        self.view(self.own())
    }

    pub(crate) fn body(&self) -> &G::Body {
        &self.own().body
    }

    pub(crate) fn body_mut(&mut self) -> &mut G::Body {
        self.lend_body(self.work.frame.actor);
        &mut self.own_part_mut(Dirty::Body).body
    }

    /// Notes that the running code is about to be given the body of an actor that is in the world.
    #[inline]
    fn lend_body(&mut self, id: ActorId) {
        self.note_loan(id);
        self.note_shove(id);
        self.world.note_move(id);
    }

    /// Looks at what has become of the bodies that were lent.
    #[inline]
    fn settle_moves(&mut self) {
        self.settle_loans();
        self.settle_shoves();
    }

    pub(crate) fn input(&self) -> &'a G::Input {
        let input = self.peek_input();
        if let Some((queries, player)) = self.host.queries().zip(self.own().roles.controller) {
            queries.borrow_mut().push((player, Query::whole(input)));
        }
        input
    }

    #[track_caller]
    pub(crate) fn query<C, A>(&self, context: C, ask: fn(&G::Input, &C) -> A) -> A
    where
        C: fmt::Debug + Send + Sync + 'static,
        A: Serialize + 'static,
    {
        let answer = ask(self.peek_input(), &context);
        if let Some((queries, player)) = self.host.queries().zip(self.own().roles.controller) {
            queries.borrow_mut().push((player, Query::new(context, ask, &answer)));
        }
        answer
    }

    fn peek_input(&self) -> &'a G::Input {
        let is_idle = self.work.frame.rehearsal == Some(Rehearsal::Idle);
        self.host.input(self.own()).filter(|_| !is_idle).unwrap_or(&self.rules.idle_input)
    }

    pub(crate) fn level(&self) -> u16 {
        let CallFrame { running, executing, .. } = self.work.frame;
        running.map(|running| running.level).or(executing.map(|executing| executing.level)).unwrap_or(1)
    }

    pub(crate) fn evaluate(&self, magnitude: &Magnitude) -> f32 {
        self.own().evaluate_own(self.defs(), magnitude, self.level())
    }

    pub(crate) fn duration(&self, magnitude: &Magnitude) -> Duration {
        Duration::try_from_secs_f32(self.evaluate(magnitude)).unwrap_or_default()
    }

    pub(crate) fn rng(&mut self) -> Rng {
        Rng::seeded(self.roll())
    }

    fn roll(&mut self) -> u64 {
        match &mut self.work.cascade.dice {
            Some(dice) => dice.roll(),
            None => self.own_mut().dice.roll(),
        }
    }

    fn roll_for_effect(&mut self, target: ActorId) -> u64 {
        if self.work.cascade.dice.is_some() || self.work.has_one_stream {
            return self.roll();
        }
        let owner_and_target = self.own().roles.owner.filter(|_| target != self.id()).zip(self.find(target));
        let unseen = owner_and_target.filter(|(owner, target)| !self.host.may_name(self.world, *owner, target));
        match unseen.map(|(_, target)| target.dice.seed) {
            // The owner is sent the count of rolls, which would tell them that they have hit something hidden.
            Some(secret) => mix([secret, self.derive(IdKind::Roll, 0, target.0)]),
            None => self.own_mut().dice.roll_for_effect(),
        }
    }

    pub(super) fn defs(&self) -> &'a Definitions {
        &self.rules.defs
    }

    fn view<'s>(&'s self, state: &'s Actor<G::Body>) -> ActorRef<'s, G::Body> {
        ActorRef { state, body: &state.body, defs: self.defs(), now: self.world.tick }
    }

    /// Whether this machine runs `actor`'s steps and abilities.
    fn simulates(&self, actor: &Actor<G::Body>) -> bool {
        self.host.machine().timeline(actor).is_simulated()
    }

    /// How much this machine knows of the running actor.
    fn audience(&self) -> Audience {
        match self.host.machine() {
            Machine::Client(player) => self.own().audience(player),
            Machine::Server | Machine::Peer => Audience::Server,
        }
    }

    fn is_client(&self) -> bool {
        matches!(self.host.machine(), Machine::Client(_))
    }

    /// What stands for a definition in the ids that are derived from it.
    #[inline]
    fn subject(&self, kind: DefinitionKind, number: u16) -> u64 {
        self.work.recorded_numbers.as_ref().map_or(number.into(), |it| it.apply(Mark::Handle(kind), number.into()))
    }

    /// A new id for something of this kind and subject in the present scope.
    fn derive(&mut self, kind: IdKind, subject: u64, target: u64) -> u64 {
        self.work.cascade.ordinals.next(self.work.frame.scope.cause, [kind as u64, subject, target])
    }

    /// A [derived](Self::derive) id that `holder` does not use. An actor from a save has the ids of another match, whose
    /// keys this one gives out again.
    fn derive_unused(
        &mut self,
        kind: IdKind,
        [subject, target]: [u64; 2],
        holder: ActorId,
        uses: impl Fn(&Actor<G::Body>, u64) -> bool,
    ) -> u64 {
        loop {
            let id = self.derive(kind, subject, target);
            if !self.find(holder).is_some_and(|actor| uses(actor, id)) {
                return id;
            }
        }
    }

    pub(super) fn fault(&mut self, fault: Fault) {
        // One that a read has noted came first, and may be this one's cause.
        self.report_faults_in_reads();
        self.work.output.add_fault(fault);
    }

    /// Notes a fault in a call that only reads. The first is enough.
    fn fault_in_read(&self, fault: Fault) {
        let _has_one_already = self.work.cascade.unread.set(fault);
    }

    #[inline]
    fn report_faults_in_reads(&mut self) {
        if let Some(fault) = self.work.cascade.unread.take() {
            self.work.output.add_fault(fault);
        }
    }

    /// The running activation, which `call` makes no sense without.
    fn running_for(&self, call: &'static str) -> Option<Running> {
        if self.work.frame.running.is_none() {
            self.fault_in_read(Fault::OutsideAbility { call });
        }
        self.work.frame.running
    }

    pub(super) fn running_name(&self) -> &'a str {
        self.work.frame.running.map_or("", |running| self.defs().abilities.name(running.ability.index()))
    }
}
