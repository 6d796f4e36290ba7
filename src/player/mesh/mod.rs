//! The ability world, played among peers with no server.
//!
//! The peer owns the ticks, and this adds only the one that is open. A command is run there at once, and counts
//! only when a final tick holds it.

mod archive;
mod frame;
mod open;
mod scene;
mod step;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;
use std::{fmt, io};

use self::archive::Archive;
use self::open::OpenTick;
use self::step::{Abilities, MeshState};
use crate::base::codec::Data;
use crate::base::id::{AbilityId, ActorId, PlayerId};
use crate::base::net::{Disconnect, MessageError, NetEvent, Outgoing, Transport};
use crate::base::tick::Tick;
use crate::gameplay::ability::{Command, Refusal};
use crate::gameplay::actor::ActorRef;
use crate::gameplay::world::{Cx, Game, Rules, Spawn, Work, World};
use crate::peer::{Peer, PeerConfig, PeerPhase, PeerStats};
use crate::player::presentation::timeline::{self, TimelineSource};
use crate::player::presentation::{Event, Presenter, Registrar, SceneEvents};
use crate::prediction::{Callback, KeyId, PredictionKey, UnknownKey};

/// What a [`Mesh`] needs to know in place of a server's own code. Every peer runs it, so it must be deterministic.
pub trait MeshGame: Game {
    /// The actor that a player controls on joining.
    fn avatar(&self, player: PlayerId) -> Spawn<Self::Body>;

    /// The actors that the game starts with, such as one that keeps the score. By default there are none.
    fn scenery(&self) -> Vec<Spawn<Self::Body>> {
        Vec::new()
    }

    /// Runs for each actor of a player who has left. By default it despawns the actor.
    fn player_left(&self, cx: &mut Cx<Self>) {
        cx.despawn(cx.id());
    }
}

/// One player of a [`Game`] that has no server. It is used like a [`Client`](crate::Client), over a [`Peer`].
///
/// Every peer runs every actor and knows everything. A key is confirmed when its tick becomes final with the
/// key in it, and is rejected otherwise.
pub struct Mesh<G: MeshGame> {
    rules: Rules<G>,
    peer: Peer<Abilities<G>>,
    presenter: Presenter<G>,
    scene_events: SceneEvents,
    smoothing: Duration,
    open: OpenTick<G>,
    archive: Archive<G>,
    /// Releases and cancels to issue again, each with the first key of its activation.
    lost_releases: Vec<(Command, KeyId)>,
    /// The number of the last command, once the peer has caught up.
    issued: Option<u64>,
}

impl<G: MeshGame> Mesh<G> {
    /// Starts a game. One peer founds it, and the others [`join`](Self::join). Each needs an id of its own.
    pub fn found(rules: Rules<G>, me: PlayerId, config: PeerConfig) -> Self {
        Self::new(rules, me, config, |abilities, config| Peer::found(abilities, MeshState::new(), me, config))
    }

    /// Joins the game of whichever peers its transport connects to.
    pub fn join(rules: Rules<G>, me: PlayerId, config: PeerConfig) -> Self {
        Self::new(rules, me, config, |abilities, config| Peer::join(abilities, me, config))
    }

    fn new(
        rules: Rules<G>,
        me: PlayerId,
        config: PeerConfig,
        peer: impl FnOnce(Abilities<G>, PeerConfig) -> Peer<Abilities<G>>,
    ) -> Self {
        let rules = rules.for_one_machine();
        let config = config.rate(rules.rate()).add_to_fingerprint(rules.fingerprint().to_le_bytes());
        let memory = config.terms().longest_doubt();
        let work = Mutex::new(Work::new());
        Self {
            scene_events: SceneEvents::default(),
            smoothing: config.smoothing,
            archive: Archive::new(&rules, config.kill_cam),
            peer: peer(Abilities { rules: rules.clone(), me, memory, work }, config),
            rules,
            presenter: Presenter::new(),
            open: OpenTick::new(),
            lost_releases: Vec::new(),
            issued: None,
        }
    }

    /// Takes one event from the transport. It has no effect until the next [`update`](Self::update).
    pub fn handle(&mut self, event: NetEvent) {
        self.peer.handle(event);
    }

    /// [`handle`](Self::handle)s all that `transport` has.
    pub fn receive(&mut self, transport: &mut (impl Transport + ?Sized)) {
        self.peer.receive(transport);
    }

    /// Gives `transport` all that this peer has to say.
    pub fn send(&mut self, transport: &mut (impl Transport + ?Sized)) {
        self.peer.send(transport);
    }

    /// The next thing to send, for an engine that has its own sockets. Use it in place of [`send`](Self::send).
    pub fn poll_outgoing(&mut self) -> Option<Outgoing<'_>> {
        self.peer.poll_outgoing()
    }

    /// Sends one of the game's own messages to every peer that this one is connected to, reliably and in order.
    /// Each gets an [`Event::Message`].
    ///
    /// # Errors
    /// If it is too large, too many have been sent lately, or this peer has left.
    pub fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError> {
        self.peer.send_message(message)
    }

    /// Like [`send_message`](Self::send_message), to one peer.
    ///
    /// # Errors
    /// If it is too large, too many have been sent lately, or there is no connection to `player`.
    pub fn send_message_to<T: Data>(&mut self, player: PlayerId, message: &T) -> Result<(), MessageError> {
        self.peer.send_message_to(player, message)
    }

    /// Tells the others that the player is leaving. Every pending key is rejected, and the next
    /// [`update`](Self::update) calls their callbacks. [`send`](Self::send) once more afterwards.
    pub fn leave(&mut self) {
        if self.phase() != PeerPhase::Left {
            self.peer.leave();
            self.presenter.abandon();
            self.presenter.events.push(Event::Disconnected(Disconnect::Left));
        }
    }

    /// Activates an ability of the actor that the player controls. When this returns, it has happened.
    ///
    /// # Errors
    /// Why it cannot be activated. Nothing has then happened, and nothing is sent.
    pub fn activate<A: Data>(&mut self, ability: AbilityId<A>, args: A) -> Result<PredictionKey, Refusal> {
        self.issue(Command::activate(ability, args))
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

    /// Calls `callback` in an [`update`](Self::update) if `key` is rejected, or just was.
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

    /// Starts recording, as [`Client::record_timeline`](crate::Client::record_timeline) does. There is no server's lane.
    pub fn record_timeline(&mut self) {
        self.presenter.events.record(self.peer.last_frame());
        step::lock(&self.peer.simulation().work).tracking.explains = true;
    }

    /// Writes what has been recorded as one HTML page, which needs no network. Recording goes on.
    ///
    /// # Errors
    /// If nothing is being recorded, or the file cannot be written.
    pub fn write_timeline(&self, path: impl AsRef<Path>) -> io::Result<()> {
        timeline::write(self.timeline_html(), path.as_ref())
    }

    /// The same page as text, if a timeline is being recorded. A browser has no files.
    pub fn timeline_html(&self) -> Option<String> {
        let recorder = self.presenter.events.recorder.as_deref();
        let actor = self.me().map(|me| me.id());
        timeline::page(&self.rules, [TimelineSource { recorder, player: Some(self.player()), actor }])
    }

    /// The rules.
    pub fn rules(&self) -> &Rules<G> {
        &self.rules
    }

    /// This peer's id.
    pub fn player(&self) -> PlayerId {
        self.peer.player()
    }

    /// Those who are playing now, in order of id.
    pub fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.peer.players()
    }

    /// The players who are out of touch and have not been dropped yet, as from [`Peer::waiting_for`].
    pub fn waiting_for(&self) -> impl Iterator<Item = PlayerId> {
        self.peer.waiting_for()
    }

    /// Where this peer is in its session.
    pub fn phase(&self) -> PeerPhase {
        self.peer.phase()
    }

    /// The tick that is shown.
    pub fn tick(&self) -> Tick {
        self.peer.tick()
    }

    /// The newest final tick.
    pub fn confirmed_tick(&self) -> Tick {
        self.peer.confirmed_tick()
    }

    /// The peer's figures.
    pub fn stats(&self) -> PeerStats {
        self.peer.stats()
    }

    fn world(&self) -> Option<&World<G::Body>> {
        self.open.shown().or(self.peer.state().map(MeshState::world))
    }

    /// The actor that the player controls, or the first by id of several.
    pub fn me(&self) -> Option<ActorRef<'_, G::Body>> {
        self.actor(self.world()?.controlled_by(self.player())?.id)
    }

    /// An actor as it is shown.
    pub fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.world()?.get(id).filter(|actor| !actor.notes.gone).map(|actor| self.rules.view(actor, self.tick()))
    }

    /// Every actor as it is shown, in order of id.
    pub fn actors(&self) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        self.world().into_iter().flat_map(World::iter).filter_map(|actor| self.actor(actor.id))
    }

    /// An actor on the newest final tick. Only a recovery from a desync takes it back, so show a death from this.
    pub fn confirmed(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.peer.confirmed_state()?.world().get(id).map(|actor| self.rules.view(actor, self.confirmed_tick()))
    }
}

impl<G: MeshGame> fmt::Debug for Mesh<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mesh").field(&self.peer).finish()
    }
}
