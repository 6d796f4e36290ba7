//! The player's side, as a state machine with no sockets and no clock of its own.
//!
//! What is shown is always the server's newest state (`received`) plus a replay of what the server has not
//! answered (`forecast`). Only an update changes the first, and the second can be thrown away and made again.

mod aiming;
mod clock;
mod comparison;
mod config;
mod congestion;
mod drawing;
mod forecast;
mod frame;
mod host;
mod received;
mod recording;
mod replica;
mod roster;
mod scene;
mod session;
mod stepper;
mod track;
mod uplink;

use std::fmt;
use std::num::NonZeroUsize;
use std::time::Duration;

pub use config::ClientConfig;

use crate::base::codec::{self, Data, Sampled};
use crate::gameplay::ability::{Command, Refusal};
use crate::gameplay::actor::{Actor, ActorRef};

use crate::base::id::{AbilityId, ActorId, PlayerId};
use crate::base::net::{self, Channel, Message, MessageError, Monotonic, Outgoing, Transport};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::world::{Game, Rules};
use crate::player::presentation::{Event, Presenter, Registrar, SceneEvents};
use crate::prediction::{Callback, PredictionKey, UnknownKey};
use crate::stored::recording::{Playback, Recollection};
use crate::wire::{INPUT_LIMIT, Seat, Up, Welcome};

/// Where a client is in its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// It is connecting, or waiting for its first state.
    Joining,
    /// It is playing.
    Predicting,
    /// For longer than the horizon, the server has been silent or has not heard this client. Commands are refused until
    /// that is over.
    Stalled,
    /// The session is over. To reconnect, make a new client with [`ClientConfig::resume`].
    Disconnected,
}

/// A client's figures. Counts are totals since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ClientStats {
    /// The round trip, including the wait for each side's next frame.
    pub round_trip: Duration,
    /// How early inputs aim to reach the server.
    pub margin: Duration,
    /// How far behind arriving updates other actors are drawn.
    pub drawing_delay: Duration,
    /// The share of this client's packets that were lost lately, from 0 to 1.
    pub loss: f32,
    /// Updates in which an owned actor was not as predicted, or a key was rejected.
    pub corrections: u64,
    /// Updates in which the player's own actors were as predicted, and a foreseen one was not.
    pub wrong_guesses: u64,
    /// Updates after which a replay moved one of the player's actors, because it had read a watched actor that moves.
    /// Such a prediction is always a round trip out of date. Foresee what it reads.
    pub stale_reads: u64,
    /// The actor that was read, the last time. If the prediction listed all actors, it is the first that moved.
    pub last_stale_read: Option<ActorId>,
    /// By how many ticks the scene is delayed now.
    pub input_delay: u64,
    /// Replays, whether or not they changed anything.
    pub replays: u64,
    /// The ticks that those replays ran.
    pub ticks_replayed: u64,
    /// Keys that wait for a verdict now.
    pub pending_keys: usize,
    /// Bytes of datagrams sent, without the transport's own overhead.
    pub bytes_sent: u64,
    /// Bytes received, without the transport's own overhead.
    pub bytes_received: u64,
}

/// One player's connection to a server, and their prediction.
///
/// On each frame call [`receive`](Self::receive), [`update`](Self::update) and [`send`](Self::send), and
/// then poll the [events](Self::poll_event). Issue commands at any point in the frame.
pub struct Client<G: Game> {
    /// With the numbers of the predicted tick.
    rules: Rules<G>,
    pub(crate) config: ClientConfig,
    phase: Phase,
    link: session::ServerLink,
    given_time: Monotonic,
    clock: clock::Clock,
    received: received::Received<G>,
    forecast: forecast::Forecast<G>,
    comparison: comparison::Comparison<G>,
    presenter: Presenter<G>,
    scene_events: SceneEvents,
    recollection: Option<Recollection<G::Body>>,
    stats: ClientStats,
}

impl<G: Game> Client<G> {
    /// A client that joins the server which its transport connects to.
    pub fn new(rules: Rules<G>, config: ClientConfig) -> Self {
        let rules = rules.for_one_machine();
        let horizon = NonZeroUsize::new(rules.rate().ticks(config.horizon) as usize).unwrap_or(NonZeroUsize::MIN);
        let mut clock = clock::Clock::default();
        clock.extra_margin = rules.rate().fractional(config.extra_margin);
        clock.local_server = config.local;
        clock.horizon = horizon.get() as f64;
        let mut link = session::ServerLink::default();
        link.inbox.is_local = config.local;
        Self {
            phase: Phase::Joining,
            link,
            given_time: Monotonic::default(),
            clock,
            received: received::Received::new(&rules),
            forecast: forecast::Forecast::new(
                horizon,
                Sampled::new(&G::Input::default(), INPUT_LIMIT).unwrap_or_default(),
            ),
            comparison: comparison::Comparison::new(),
            presenter: Presenter::new(),
            scene_events: SceneEvents::default(),
            recollection: Recollection::new(rules.rate(), config.kill_cam),
            stats: ClientStats::default(),
            rules,
            config,
        }
    }

    /// [`handle`](Self::handle)s all that `transport` has.
    pub fn receive(&mut self, transport: &mut (impl Transport + ?Sized)) {
        transport.set_timeout(self.config.timeout);
        net::drain(transport, |event| self.handle(event));
    }

    /// Gives `transport` all that the client has to say.
    pub fn send(&mut self, transport: &mut (impl Transport + ?Sized)) {
        self.link.outbox.flush(transport);
    }

    /// The next thing to send, for an engine that has its own sockets. Use it in place of [`send`](Self::send).
    pub fn poll_outgoing(&mut self) -> Option<Outgoing<'_>> {
        self.link.outbox.pop()
    }

    /// Activates an ability of the actor that the player controls. When this returns, it has happened.
    ///
    /// # Errors
    /// Why it cannot be activated. Nothing has then happened, and nothing is sent.
    pub fn activate<A: Data>(&mut self, ability: AbilityId<A>, args: A) -> Result<PredictionKey, Refusal> {
        self.issue(Command::activate(ability, args))
    }

    /// Runs any command at once, and sends it with the next update.
    ///
    /// # Errors
    /// Why it was refused. Nothing has then happened, and nothing is sent.
    pub fn issue(&mut self, command: Command) -> Result<PredictionKey, Refusal> {
        let welcome = self.taking(&command)?;
        let key =
            self.forecast.issue(&self.received.setting(welcome), &mut self.presenter, command, self.clock.behind())?;
        self.present();
        Ok(key)
    }

    /// Whether [`issue`](Self::issue) would take `command` now. It runs the ability's own code on a copy
    /// of the prediction, and has no side effect.
    ///
    /// # Errors
    /// Why it would be refused.
    pub fn check(&self, command: Command) -> Result<(), Refusal> {
        self.forecast.try_out(
            &self.received.setting(self.taking(&command)?),
            &self.presenter,
            command,
            self.clock.behind(),
        )
    }

    /// Whether the client takes such a command now.
    fn taking(&self, command: &Command) -> Result<Welcome, Refusal> {
        let welcome = self.link.welcome.filter(|_| self.phase == Phase::Predicting).ok_or(Refusal::NotPredicting)?;
        // A button that is let go in a pause must not stay held after it.
        let is_letting_go = command.action.as_ref().is_ok_and(|action| !action.can_expire());
        if self.time_scale() == 0.0 && !is_letting_go { Err(Refusal::Paused) } else { Ok(welcome) }
    }

    /// Calls `callback` in an [`update`](Self::update) if `key` is confirmed, or just was.
    ///
    /// # Errors
    /// If `key` is neither pending nor recently settled.
    pub fn on_confirm(
        &mut self,
        key: PredictionKey,
        callback: impl FnOnce(&mut G::View<'_>) + Send + Sync + 'static,
    ) -> Result<(), UnknownKey> {
        self.presenter.ledger.register(key, Callback::OnConfirm(Box::new(callback)))
    }

    /// Calls `callback` in an [`update`](Self::update) if `key` is rejected, or just was. By then the state
    /// has been corrected.
    ///
    /// # Errors
    /// If `key` is neither pending nor recently settled.
    pub fn on_reject(
        &mut self,
        key: PredictionKey,
        callback: impl FnOnce(&mut G::View<'_>, &Refusal) + Send + Sync + 'static,
    ) -> Result<(), UnknownKey> {
        self.presenter.ledger.register(key, Callback::OnReject(Box::new(callback)))
    }

    /// A handle with which a callback can register more callbacks while it runs.
    pub fn registrar(&self) -> Registrar<G> {
        self.presenter.registrar()
    }

    /// The next event.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.presenter.events.pop()
    }

    /// Sends the server one of the game's own messages, reliably and in order.
    ///
    /// # Errors
    /// If it is too large, too many have been sent lately, or the client is not connected. A listen server's own player
    /// may send any number.
    pub fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError> {
        let connection =
            self.link.connection.filter(|_| self.link.welcome.is_some()).ok_or(MessageError::NotConnected)?;
        let message = Message::new(message)?;
        if !self.config.local {
            self.link.messages.reserve(&message)?;
        }
        let message = Up::Message(message);
        self.link.outbox.push(connection, Channel::Reliable, |out| codec::put(&message, out));
        Ok(())
    }

    /// The last seconds again, to be drawn from `killer`'s place while the match goes on. It holds only what this client
    /// was sent. There is none without [`ClientConfig::kill_cam`], or before the first update.
    ///
    /// The others are drawn `behind` the killer and what it has spawned, as a player sees them. For shots that favour the
    /// shooter, give a round trip and a drawing delay, and the aim is seen on its target. Zero shows the server's view.
    pub fn kill_cam(&self, killer: ActorId, behind: Duration) -> Option<Playback<G>> {
        self.recollection.as_ref()?.replay(&self.rules, self.player()?, killer, behind)
    }

    /// The rules, with the numbers of any [reload](crate::Server::reload).
    pub fn rules(&self) -> &Rules<G> {
        &self.rules
    }

    /// Where the client is in its session.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The player, once the server has accepted them.
    pub fn player(&self) -> Option<PlayerId> {
        self.seat().map(|seat| seat.player)
    }

    /// What [`ClientConfig::resume`] needs to take this player's place back after a disconnect.
    pub fn seat(&self) -> Option<Seat> {
        self.link.welcome.map(|welcome| welcome.seat)
    }

    /// The tick that the prediction is at.
    pub fn tick(&self) -> Tick {
        self.forecast.tick()
    }

    /// The tick of the server's newest state.
    pub fn confirmed_tick(&self) -> Tick {
        self.received.replica.world.tick
    }

    /// The actor that the player controls, or the first by id of several, as predicted.
    pub fn me(&self) -> Option<ActorRef<'_, G::Body>> {
        self.forecast.open.world.controlled_by(self.player()?).map(|actor| self.rules.view(actor, self.tick()))
    }

    /// An actor as predicted: the server's newest state, plus what is pending.
    pub fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        match self.forecast.open.world.get(id) {
            Some(actor) => (!actor.notes.gone).then(|| self.rules.view(actor, self.tick())),
            None => self
                .confirmed(id)
                .filter(|actor| self.player().is_none_or(|player| !actor.state.is_simulated_by(player))),
        }
    }

    /// Every actor that the player can see, as predicted, in order of id.
    pub fn actors(&self) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        let all = self.forecast.open.world.over(self.received.replica.world.iter(), self.player());
        all.filter_map(|actor| self.actor(actor.id))
    }

    /// An actor as the server last sent it. Use this for what must not be taken back, such as a death.
    pub fn confirmed(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.received.replica.world.get(id).map(|actor| self.rules.view(actor, self.confirmed_tick()))
    }

    /// The server's newest state.
    pub(crate) fn held(&self) -> impl Iterator<Item = &Actor<G::Body>> {
        self.received.replica.world.iter()
    }

    /// How fast the match runs at the predicted tick: 1 at its own speed, and 0 in a pause. It is lower while the server
    /// [cannot keep up](crate::Server::speed).
    pub fn time_scale(&self) -> f32 {
        self.clock.scale() * self.clock.speed()
    }

    /// The moment of the server's timeline at which watched actors are drawn.
    pub fn drawn_moment(&self) -> Moment {
        self.clock.behind()
    }

    /// The client's figures.
    pub fn stats(&self) -> ClientStats {
        let rate = self.rules.rate();
        let span = |ticks: f64| rate.span(ticks / f64::from(self.clock.speed()));
        ClientStats {
            round_trip: span(self.clock.round_trip()),
            margin: span(self.clock.margin()),
            drawing_delay: span(self.clock.delay()),
            loss: self.clock.loss_with_overdue() as f32,
            pending_keys: self.presenter.ledger.pending(),
            input_delay: self.forecast.input_delay,
            ..self.stats
        }
    }
}

impl<G: Game> fmt::Debug for Client<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("phase", &self.phase).field("tick", &self.tick()).finish_non_exhaustive()
    }
}
