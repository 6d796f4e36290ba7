//! One player's side of a match, whichever way it is played.

use std::path::Path;
use std::time::Duration;
use std::{fmt, io};

use super::kill_cam::KillCamBuffer;
use super::presenter::{Presenter, Worlds};
use super::scene::Viewing;
use super::timeline::{self, TimelineSource};
use super::{Event, Playback, Registrar, Scene, SceneActor};
use crate::base::codec::Data;
use crate::base::id::{AbilityId, ActorId, PlayerId};
use crate::base::net::{self, MessageError, NetEvent, Outbox, Outgoing, Transport};
use crate::base::tick::Tick;
use crate::gameplay::ability::{Command, Refusal};
use crate::gameplay::actor::ActorRef;
use crate::gameplay::world::{Game, Rules};
use crate::prediction::{Callback, PredictionKey, UnknownKey};

/// What differs between play with a server and play among peers: the connection, and how the prediction is made.
pub(crate) trait Backend<G: Game> {
    /// With the numbers of the predicted tick.
    fn rules(&self) -> &Rules<G>;
    fn player(&self) -> Option<PlayerId>;
    fn is_playing(&self) -> bool;
    /// There are none until it has joined.
    fn worlds(&self) -> Option<Worlds<'_, G::Body>>;

    fn timeout(&self) -> Duration;
    fn handle(&mut self, event: NetEvent);
    fn outbox(&mut self) -> &mut Outbox;
    fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError>;

    /// Takes in what has arrived, runs the ticks that are due, and presents the result. `now` never goes back.
    fn run_frame(&mut self, presenter: &mut Presenter<G>, now: Duration, input: Option<G::Input>);
    fn issue(&mut self, presenter: &mut Presenter<G>, command: Command) -> Result<PredictionKey, Refusal>;
    fn check(&self, presenter: &Presenter<G>, command: Command) -> Result<(), Refusal>;
    fn leave(&mut self, presenter: &mut Presenter<G>);

    /// Has each window that the player predicts say what it changed, for the timeline.
    fn explain_windows(&mut self);

    /// Adds what has been drawn, and is not yet certain enough to be kept, to a copy of the kill cam's buffer.
    fn complete_kill_cam(&self, kill_cam: &mut KillCamBuffer<G::Body>);
}

/// The player at this machine: their keys, callbacks, cues and scene. It is a [`Client`](crate::Client) or a
/// [`Mesh`](crate::Mesh), and those add what only their own mode has.
///
/// On each frame call [`receive`](Self::receive), `update` and [`send`](Self::send), poll the
/// [events](Self::poll_event), and draw the [scene](Self::scene). Issue commands at any point in the frame.
pub struct LocalPlayer<G: Game, B> {
    pub(super) presenter: Presenter<G>,
    pub(super) backend: B,
}

#[expect(private_bounds, reason = "there are two backends, and a game writes none")]
impl<G: Game, B: Backend<G>> LocalPlayer<G, B> {
    pub(super) fn run_frame(&mut self, now: Duration, input: Option<G::Input>, view: &mut G::View<'_>) {
        let now = self.presenter.begin_frame(now);
        self.backend.run_frame(&mut self.presenter, now, input);
        self.presenter.end_frame(self.backend.rules(), view);
    }

    /// Takes one event from the transport. It has no effect until the next `update`.
    pub fn handle(&mut self, event: NetEvent) {
        self.backend.handle(event);
    }

    /// [`handle`](Self::handle)s all that `transport` has.
    pub fn receive(&mut self, transport: &mut (impl Transport + ?Sized)) {
        transport.set_timeout(self.backend.timeout());
        net::drain(transport, |event| self.handle(event));
    }

    /// Gives `transport` all that there is to say.
    pub fn send(&mut self, transport: &mut (impl Transport + ?Sized)) {
        self.backend.outbox().flush(transport);
    }

    /// The next thing to send, for an engine that has its own sockets. Use it in place of [`send`](Self::send).
    pub fn poll_outgoing(&mut self) -> Option<Outgoing<'_>> {
        self.backend.outbox().pop()
    }

    /// Sends one of the game's own messages, reliably and in order: to the server, or to every connected peer.
    ///
    /// # Errors
    /// If it is too large, too many have been sent lately, or the session is not open. A listen server's own player may
    /// send any number.
    pub fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError> {
        self.backend.send_message(message)
    }

    /// Says that the player is leaving. Every pending key is rejected, and the next `update` calls their callbacks.
    /// [`send`](Self::send) once more afterwards.
    pub fn leave(&mut self) {
        self.backend.leave(&mut self.presenter);
    }

    /// Activates an ability of the actor that the player controls. When this returns, it has happened.
    ///
    /// # Errors
    /// Why it cannot be activated. Nothing has then happened, and nothing is sent.
    pub fn activate<A: Data>(&mut self, ability: AbilityId<A>, args: A) -> Result<PredictionKey, Refusal> {
        self.issue(Command::activate(ability, args))
    }

    /// Runs any command at once. The next `update` sends it.
    ///
    /// # Errors
    /// Why it was refused. Nothing has then happened, and nothing is sent.
    pub fn issue(&mut self, command: Command) -> Result<PredictionKey, Refusal> {
        self.backend.issue(&mut self.presenter, command)
    }

    /// Whether [`issue`](Self::issue) would take `command` now. It runs the ability's own code on a copy of the
    /// prediction, and has no side effect.
    ///
    /// # Errors
    /// Why it would be refused.
    pub fn check(&self, command: Command) -> Result<(), Refusal> {
        self.backend.check(&self.presenter, command)
    }

    /// Calls `callback` in an `update` if `key` is confirmed, or just was.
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

    /// Calls `callback` in an `update` if `key` is rejected, or just was. By then the state has been corrected.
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

    /// The next event of the session, of a key, or of the newest state. For what to show on the screen, use
    /// [`poll_scene_event`](Self::poll_scene_event).
    pub fn poll_event(&mut self) -> Option<Event> {
        self.presenter.events.pop()
    }

    /// The rules, with the numbers of any [reload](crate::Server::reload).
    pub fn rules(&self) -> &Rules<G> {
        self.backend.rules()
    }

    /// The tick that the prediction is at.
    pub fn tick(&self) -> Tick {
        self.backend.worlds().map_or(Tick::ZERO, |worlds| worlds.predicted.tick)
    }

    /// The tick of the server's newest state, or among peers the newest final tick.
    pub fn confirmed_tick(&self) -> Tick {
        self.backend.worlds().map_or(Tick::ZERO, |worlds| worlds.confirmed.tick)
    }

    /// The actor that the player controls, or the first by id of several, as predicted.
    pub fn me(&self) -> Option<ActorRef<'_, G::Body>> {
        let predicted = self.backend.worlds()?.predicted;
        Some(self.rules().view(predicted.controlled_by(self.backend.player()?)?, predicted.tick))
    }

    /// An actor as predicted: the newest state that is known, plus what is pending.
    pub fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        let (actor, tick) = self.backend.worlds()?.actor(id)?;
        Some(self.rules().view(actor, tick))
    }

    /// Every actor that the player can see, as predicted, in order of id.
    pub fn actors(&self) -> impl Iterator<Item = ActorRef<'_, G::Body>> {
        self.backend.worlds().into_iter().flat_map(Worlds::ids).filter_map(|id| self.actor(id))
    }

    /// An actor on the [confirmed tick](Self::confirmed_tick). Use this for what must not be taken back, such as a
    /// death. Among peers, a recovery from a desync can still take it back.
    pub fn confirmed(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        let confirmed = self.backend.worlds()?.confirmed;
        Some(self.rules().view(confirmed.get(id)?, confirmed.tick))
    }

    /// The actors to draw on this frame. Watched ones are drawn in the past, so they come and go a little after those of
    /// [`actors`](Self::actors).
    pub fn scene(&self) -> Scene<'_, G> {
        let shown = self.backend.worlds().map(|worlds| worlds.shown);
        Scene::new(&self.presenter.scene, self.rules(), Viewing { viewer: self.backend.player(), shown, camera: None })
    }

    /// An actor's body in the [`scene`](Self::scene).
    pub fn drawn(&self, id: ActorId) -> Option<G::Body> {
        self.scene().actor(id).map(SceneActor::into_body)
    }

    /// See [`SceneSource::poll_scene_event`](crate::SceneSource::poll_scene_event).
    pub fn poll_scene_event(&mut self) -> Option<Event> {
        let worlds = self.backend.worlds();
        let [shown, confirmed] = [worlds.map(|worlds| worlds.shown), worlds.map(|worlds| worlds.confirmed)];
        self.presenter.scene.poll_event(self.backend.rules().defs(), shown, confirmed)
    }

    /// The last seconds again, to be drawn from `killer`'s place while the match goes on. It holds only what this player
    /// was sent. There is none without [`ClientConfig::kill_cam`](crate::ClientConfig::kill_cam) or
    /// [`PeerConfig::kill_cam`](crate::peer::PeerConfig::kill_cam), or before the first state.
    ///
    /// The others are drawn `behind` the killer and what it has spawned, as a player sees them. For shots that favour the
    /// shooter, give a round trip and a drawing delay, and the aim is seen on its target. Zero shows the server's view.
    /// Peers draw no one in the past, so give zero there.
    pub fn kill_cam(&self, killer: ActorId, behind: Duration) -> Option<Playback<G>> {
        let viewer = self.backend.player()?;
        let mut buffer = self.presenter.kill_cam.as_ref()?.copy();
        self.backend.complete_kill_cam(&mut buffer);
        let kill_cam = buffer.kill_cam(self.rules(), viewer, killer, behind)?;
        Some(Playback::of_kill_cam(self.rules().clone(), kill_cam, viewer))
    }

    /// Starts recording keys, effects, cues, replays and lost packets for [`write_timeline`](Self::write_timeline).
    ///
    /// It keeps the newest 131,072 things that happen. Until this is called, nothing is kept.
    pub fn record_timeline(&mut self) {
        self.presenter.record_timeline();
        self.backend.explain_windows();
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
        timeline::page(self.rules(), [self.timeline()])
    }

    pub(crate) fn timeline(&self) -> TimelineSource<'_> {
        let log = self.presenter.events.timeline.as_deref();
        TimelineSource { log, player: self.backend.player(), actor: self.me().map(|me| me.id()) }
    }
}

impl<G: Game, B: fmt::Debug> fmt::Debug for LocalPlayer<G, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.backend.fmt(f)
    }
}
