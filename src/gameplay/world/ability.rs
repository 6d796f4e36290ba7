//! The trait that an ability implements, and its definition.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use super::{Cx, Fault, Game, RulesBuilder};
use crate::base::codec::{CodecError, Data, Payload, ValueType};
use crate::base::id::{AttributeId, CooldownId, EventId, TagId};
use crate::base::tick::TickRate;
use crate::gameplay::ability::{
    AimFinder, Aimable, Conversion, Ending, Flow, Overlap, Prediction, Pricing, Refusal, Step, Targeting, Terms,
    Trigger, Waited, Wake,
};
use crate::gameplay::attribute::Magnitude;
use crate::gameplay::tag::TagQuery;

/// What an ability does. It is written once, and runs on the server, in prediction and in replay.
///
/// It is a state machine over plain data and not an `async fn`, because a future cannot be copied,
/// compared or sent. `activate` and each `resume` run in a window: an `Err` undoes all that the call did.
pub trait Ability<G: Game>: Send + Sync + 'static {
    /// What it is activated with. A player chooses this, so declare an [aim](AbilityDef::aim) or check it. It may take up to 512 bytes.
    type Args: Data;

    /// What it keeps while it waits. It may take up to 4,096 bytes.
    type State: Data;

    /// Starts the ability. Its tags, cooldown and cost have been checked, and nothing is paid until
    /// [`Cx::commit`]. To finish without that is a [`Fault`], unless it has called [`Cx::waive`].
    ///
    /// # Errors
    /// A refusal rejects the activation.
    fn activate(&self, cx: &mut Cx<G>, args: Self::Args) -> Result<Step<Self::State>, Refusal>;

    /// Goes on after a wait, under a dependent key. By default the ability ends.
    ///
    /// # Errors
    /// A refusal undoes this step and ends the ability. If a player's command woke it, that command is
    /// refused and the ability goes on waiting.
    fn resume(&self, cx: &mut Cx<G>, state: Self::State, wake: Wake) -> Result<Step<Self::State>, Refusal> {
        let _ = (cx, state, wake);
        Ok(Step::end())
    }

    /// Runs on each tick of a [ticking](Step::ticking) wait, before [`Game::step`]. It opens no window
    /// and needs no verdict, so it is the cheap way to move something.
    fn tick(&self, cx: &mut Cx<G>, state: &mut Self::State) -> Flow {
        let _ = (cx, state);
        Flow::Continue
    }

    /// Runs once when the activation ends, however it ends. `last` has the state that it last waited with, so this is
    /// the place to despawn what it spawned. Owned tags and all that it holds have been removed already.
    fn end(&self, cx: &mut Cx<G>, last: Waited<Self::State>, ending: Ending) {
        let _ = (cx, last, ending);
    }
}

/// An [`Ability`] with its types turned into bytes.
pub(super) trait ErasedAbility<G: Game>: Send + Sync {
    fn arguments_type(&self) -> ValueType;
    fn state_type(&self) -> ValueType;
    fn activate(&self, cx: &mut Cx<G>, args: &Payload) -> Result<Step<Payload>, Refusal>;
    fn resume(&self, cx: &mut Cx<G>, state: &Payload, wake: Wake) -> Result<Step<Payload>, Refusal>;
    fn tick(&self, cx: &mut Cx<G>, state: &mut Payload) -> Flow;
    fn end(&self, cx: &mut Cx<G>, state: Option<&Payload>, ending: Ending);
}

pub(super) fn bad_state<G: Game>(cx: &mut Cx<G>, error: &CodecError) -> Refusal {
    cx.engine.fault(Fault::BadData {
        what: format!("the state of ability {:?}", cx.engine.running_name()),
        cause: error.to_string(),
    });
    Refusal::BadState
}

struct Typed<A>(A);

impl<G: Game, A: Ability<G>> ErasedAbility<G> for Typed<A> {
    fn arguments_type(&self) -> ValueType {
        ValueType::commanded::<A::Args>()
    }

    fn state_type(&self) -> ValueType {
        ValueType::of::<A::State>()
    }

    fn activate(&self, cx: &mut Cx<G>, args: &Payload) -> Result<Step<Payload>, Refusal> {
        let step = self.0.activate(cx, args.decode().map_err(|_| Refusal::BadArguments)?)?;
        step.try_map(|state| Payload::encode(&state)).map_err(|error| bad_state(cx, &error))
    }

    fn resume(&self, cx: &mut Cx<G>, state: &Payload, wake: Wake) -> Result<Step<Payload>, Refusal> {
        let state = state.decode().map_err(|error| bad_state(cx, &error))?;
        let step = self.0.resume(cx, state, wake)?;
        step.try_map(|state| Payload::encode(&state)).map_err(|error| bad_state(cx, &error))
    }

    fn tick(&self, cx: &mut Cx<G>, stored: &mut Payload) -> Flow {
        let ticked = stored.decode().and_then(|mut state| {
            let flow = self.0.tick(cx, &mut state);
            stored.set(&state).map(|()| flow)
        });
        ticked.unwrap_or_else(|error| {
            bad_state(cx, &error);
            Flow::Wake
        })
    }

    fn end(&self, cx: &mut Cx<G>, state: Option<&Payload>, ending: Ending) {
        let state = state.and_then(|state| state.decode().map_err(|error| bad_state(cx, &error)).ok());
        self.0.end(cx, state.map_or(Waited::Never, Waited::With), ending);
    }
}

struct Instant<F, A>(F, PhantomData<fn(A)>);

impl<G: Game, A: Data, F> Ability<G> for Instant<F, A>
where
    F: Fn(&mut Cx<G>, A) -> Result<(), Refusal> + Send + Sync + 'static,
{
    type Args = A;
    type State = ();

    fn activate(&self, cx: &mut Cx<G>, args: A) -> Result<Step, Refusal> {
        cx.commit()?;
        self.0(cx, args).map(|()| Step::end())
    }
}

/// It is given the ability's name.
pub(super) type MakeCode<G> = dyn FnOnce(&mut RulesBuilder<G>, &str) -> Arc<dyn ErasedAbility<G>> + Send + Sync;

/// An ability with the terms on which it runs. `A` is the type of its arguments.
#[must_use]
pub struct AbilityDef<G: Game, A = ()> {
    pub(super) make_code: Box<MakeCode<G>>,
    pub(super) terms: Terms,
    args: PhantomData<fn(A)>,
}

impl<G: Game, A: Data> AbilityDef<G, A> {
    /// An ability that costs nothing, is predicted, and may be activated by the player.
    pub fn new(ability: impl Ability<G, Args = A>) -> Self {
        Self::by_name(|_, _| ability)
    }

    /// The same, for an ability that is made when it is registered. `make` is given its name, so one that other games use
    /// can register [tunables](RulesBuilder::tunable) such as `Dash.Duration` under it.
    pub fn by_name<T: Ability<G, Args = A>>(
        make: impl FnOnce(&mut RulesBuilder<G>, &str) -> T + Send + Sync + 'static,
    ) -> Self {
        Self::made_by(Box::new(|rules, name| Arc::new(Typed(make(rules, name)))))
    }

    pub(super) fn made_by(make_code: Box<MakeCode<G>>) -> Self {
        Self { make_code, terms: Terms::default(), args: PhantomData }
    }

    /// An ability of one step. It commits, runs `body`, and ends.
    pub fn instant(body: impl Fn(&mut Cx<G>, A) -> Result<(), Refusal> + Send + Sync + 'static) -> Self {
        Self::new(Instant(body, PhantomData))
    }

    /// Adds a cost. All parts are summed, and must be payable in full from the base value.
    pub fn cost(mut self, attribute: AttributeId, amount: impl Into<Magnitude>) -> Self {
        self.terms.costs.push((attribute, amount.into()));
        self
    }

    /// Adds a cost that depends on the arguments, as in a shop. `price` gives a number or a tunable, or `None` to refuse
    /// them as [`Refusal::BadArguments`]. It is asked as the ability starts, and must depend on nothing else.
    pub fn cost_by<M: Into<Magnitude>>(
        mut self,
        attribute: AttributeId,
        price: impl Fn(&A) -> Option<M> + Send + Sync + 'static,
    ) -> Self {
        self.terms.prices.push((attribute, Pricing::new(move |arguments| price(arguments).map(M::into))));
        self
    }

    /// How long each grant takes to be ready again: a [`Duration`], or a magnitude in seconds.
    pub fn cooldown(mut self, duration: impl Into<Magnitude>) -> Self {
        self.terms.cooldown = Some(duration.into());
        self
    }

    /// How many uses can be stored. They come back one at a time, each after the cooldown. The default is 1,
    /// and a magnitude is rounded down to a count from 1 to 255.
    pub fn charges(mut self, charges: impl Into<Magnitude>) -> Self {
        self.terms.charges = Some(charges.into());
        self
    }

    /// The ability waits for `cooldown`, and starts it for `duration`. Put one on every ability for a
    /// global cooldown.
    pub fn shared_cooldown(mut self, cooldown: CooldownId, duration: impl Into<Magnitude>) -> Self {
        self.terms.shared_cooldowns.push((cooldown, duration.into()));
        self
    }

    /// It starts only if the actor has `tag`.
    pub fn requires(mut self, tag: TagId) -> Self {
        self.terms.required.push(tag);
        self
    }

    /// It does not start while the actor has `tag`.
    pub fn blocked_by(mut self, tag: TagId) -> Self {
        self.terms.blocked_by.push(tag);
        self
    }

    /// It does not start while the actor has `tag`, and is cancelled if the actor gets it.
    pub fn interrupted_by(mut self, tag: TagId) -> Self {
        self.terms.interrupted_by.push(tag);
        self
    }

    /// It works while the actor has `tag`, though that is [incapacitating](crate::TagRule::Incapacitating).
    pub fn despite(mut self, tag: TagId) -> Self {
        self.terms.despite.push(tag);
        self
    }

    /// Says what it is aimed at. The library checks that before the ability starts, on every machine, and a HUD can
    /// read it. The arguments are the aim: an [`ActorId`](crate::ActorId), or a `[f32; 3]`.
    ///
    /// Its numbers become the tunables `<ability>.Range`, `<ability>.Radius` and `<ability>.HalfAngle`.
    pub fn aim(mut self, aim: Targeting) -> Self {
        self.terms.set_aim(aim);
        self
    }

    /// Says where the [`aim`](Self::aim) is in arguments that hold more. Those for which `find` gives `None` have no aim.
    pub fn aimed_by<T: Aimable>(mut self, find: fn(&mut A) -> Option<&mut T>) -> Self {
        self.terms.aim_finder = Some(AimFinder::new(find));
        self
    }

    /// It starts only if the actor's tags match `query`.
    pub fn only_if(mut self, query: impl Into<TagQuery>) -> Self {
        self.terms.conditions.push(query.into());
        self
    }

    /// Describes the ability itself, for others to cancel or block it by. The actor does not get the tag.
    pub fn tagged(mut self, tag: TagId) -> Self {
        self.terms.tags.push(tag);
        self
    }

    /// The actor has `tag` while the ability is active.
    pub fn owns(mut self, tag: TagId) -> Self {
        self.terms.owned_tags.push(tag);
        self
    }

    /// Starting it cancels the actor's active abilities that are tagged `tag`.
    pub fn cancels(mut self, tag: TagId) -> Self {
        self.terms.cancels.push(tag);
        self
    }

    /// While it is active, the actor's other abilities that are tagged `tag` do not start.
    pub fn blocks(mut self, tag: TagId) -> Self {
        self.terms.blocks.push(tag);
        self
    }

    /// It is activated when the actor is sent `event`, with the payload as its arguments.
    pub fn triggered_by(mut self, event: EventId<A>) -> Self {
        self.terms.triggers.push(Trigger::Event(event.erase()));
        self
    }

    /// What activating it does while the same grant is active. The default refuses.
    pub fn overlap(mut self, overlap: Overlap) -> Self {
        self.terms.overlap = overlap;
        self
    }

    /// Where it runs. The default is [`Prediction::Predicted`].
    pub fn prediction(mut self, prediction: Prediction) -> Self {
        self.terms.prediction = prediction;
        self
    }

    /// Whether a player may activate it. By default they may if it is predicted and has no trigger.
    ///
    /// Pressing one that is not predicted asks the server, and shows nothing until the answer.
    pub fn pressable(mut self, pressable: bool) -> Self {
        self.terms.pressable = Some(pressable);
        self
    }

    /// A player may not cancel it. By default they may cancel whatever they may activate.
    pub fn uncancellable(mut self) -> Self {
        self.terms.uncancellable = true;
        self
    }

    /// Everyone who sees the actor is told of its grants of this ability, with their data and cooldowns. Those who
    /// foresee the actor are also told of its activations, with their state, and run them.
    ///
    /// Use it for what moves a foreseen actor, and for a vehicle's abilities, which then work from the frame of
    /// boarding. By default only the owner is told.
    pub fn public(mut self) -> Self {
        self.terms.is_public = true;
        self
    }

    /// Its [`tick`](Ability::tick) runs after every actor's step, in place of before its own actor's. A projectile
    /// needs that, so that [`Cx::sweep_targets`] knows how far each target has moved.
    pub fn ticks_last(mut self) -> Self {
        self.terms.ticks_last = true;
        self
    }

    /// Says that its grants' [data](Cx::data) is a `T`. A file whose data is no `T` is then refused as it opens, and
    /// the data is as short and as quick to read as a state. Otherwise each grant's data carries the names of its
    /// fields, and is checked when the ability reads it.
    pub fn keeps<T: Data>(mut self) -> Self {
        self.terms.data_type = Some(ValueType::of::<T>());
        self
    }

    /// Says that its state was once an `Old`. `convert` is given that, and the tick rate that it was stored at.
    ///
    /// It is for an ability that other games use, which cannot know their versions. A game converts its own types with a
    /// [`Migration`](crate::Migration). Add a call for each change, after the earlier ones, and never remove one: a file
    /// notes how many there were, and goes through those that have been added since.
    pub fn state_was<Old: Data, New: Data>(
        mut self,
        convert: impl Fn(Old, TickRate) -> New + Send + Sync + 'static,
    ) -> Self {
        self.terms.state_revisions.push(Conversion::new(convert));
        self
    }

    /// The same as [`state_was`](Self::state_was), for its grants' data.
    pub fn data_was<Old: Data, New: Data>(
        mut self,
        convert: impl Fn(Old, TickRate) -> New + Send + Sync + 'static,
    ) -> Self {
        self.terms.data_revisions.push(Conversion::new(convert));
        self
    }

    /// A press that comes up to `window` early is kept, and runs on the first tick that it can.
    ///
    /// The press's key is confirmed when it is kept. An actor keeps only its newest press.
    pub fn buffered(mut self, window: Duration) -> Self {
        self.terms.buffer = window;
        self
    }
}

impl<G: Game> AbilityDef<G> {
    /// It is activated each time the actor's tags come to match `query`.
    pub fn triggered_when(mut self, query: impl Into<TagQuery>) -> Self {
        self.terms.triggers.push(Trigger::Tags(query.into()));
        self
    }

    /// It is activated whenever its tag requirements come to hold, and cancelled when they stop holding.
    pub fn passive(mut self) -> Self {
        self.terms.triggers.push(Trigger::Passive);
        self
    }
}

impl<G: Game, A> fmt::Debug for AbilityDef<G, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbilityDef").field("terms", &self.terms).finish_non_exhaustive()
    }
}
