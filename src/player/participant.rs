//! A local player with its backend left out of the type.

use std::time::Duration;

use super::local::{Backend, LocalPlayer};
use super::{Event, Playback, Registrar, Scene, SceneSource};
use crate::base::codec::Data;
use crate::base::id::{AbilityId, ActorId, PlayerId};
use crate::base::net::{MessageError, NetEvent, Outgoing, Transport};
use crate::base::tick::Tick;
use crate::gameplay::ability::{Command, Refusal};
use crate::gameplay::actor::ActorRef;
use crate::gameplay::world::{Game, Rules};
use crate::prediction::{PredictionKey, UnknownKey};

mod sealed {
    pub trait Sealed {}
}

impl<G: Game, B> sealed::Sealed for LocalPlayer<G, B> {}

/// One player's side of a match: a [`Client`](crate::Client) or a [`Mesh`](crate::Mesh). Write your controls and HUD against it, and they
/// work in every mode.
///
/// Most methods are those of the same name on [`LocalPlayer`]. Through `dyn Participant`, use
/// [`issue`](Self::issue) and [`registrar`](Self::registrar) in place of the generic ones.
pub trait Participant<G: Game>: SceneSource<G> + sealed::Sealed {
    /// Runs one frame with `input`. To watch among peers, give `None` to `Mesh::update` itself.
    fn update(&mut self, now: Duration, input: G::Input, view: &mut G::View<'_>);

    /// Whether commands are taken now.
    fn is_playing(&self) -> bool;

    /// The player. A client has none until it is accepted.
    fn player(&self) -> Option<PlayerId>;

    /// Takes one event from the transport.
    fn handle(&mut self, event: NetEvent);

    /// Takes all that `transport` has.
    fn receive(&mut self, transport: &mut dyn Transport);

    /// Gives `transport` all that there is to say.
    fn send(&mut self, transport: &mut dyn Transport);

    /// The next thing to send, in place of [`send`](Self::send).
    fn poll_outgoing(&mut self) -> Option<Outgoing<'_>>;

    /// The next event.
    fn poll_event(&mut self) -> Option<Event>;

    /// Leaves the match.
    fn leave(&mut self);

    /// Runs a command at once.
    ///
    /// # Errors
    /// Why it was refused. Nothing has then happened.
    fn issue(&mut self, command: Command) -> Result<PredictionKey, Refusal>;

    /// Whether [`issue`](Self::issue) would take `command` now.
    ///
    /// # Errors
    /// Why it would be refused.
    fn check(&self, command: Command) -> Result<(), Refusal>;

    /// Activates an ability of the actor that the player controls.
    ///
    /// # Errors
    /// Why it was refused. Nothing has then happened.
    fn activate<A: Data>(&mut self, ability: AbilityId<A>, args: A) -> Result<PredictionKey, Refusal>
    where
        Self: Sized,
    {
        self.issue(Command::activate(ability, args))
    }

    /// Calls `callback` if `key` is confirmed, or just was.
    ///
    /// # Errors
    /// If `key` is neither pending nor recently settled.
    fn on_confirm(
        &mut self,
        key: PredictionKey,
        callback: impl FnOnce(&mut G::View<'_>) + Send + Sync + 'static,
    ) -> Result<(), UnknownKey>
    where
        Self: Sized;

    /// Calls `callback` if `key` is rejected, or just was.
    ///
    /// # Errors
    /// If `key` is neither pending nor recently settled.
    fn on_reject(
        &mut self,
        key: PredictionKey,
        callback: impl FnOnce(&mut G::View<'_>, &Refusal) + Send + Sync + 'static,
    ) -> Result<(), UnknownKey>
    where
        Self: Sized;

    /// Sends one of the game's own messages: to the server, or to every connected peer.
    ///
    /// # Errors
    /// If it is too large, or the session is not open.
    fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError>
    where
        Self: Sized;

    /// A handle that registers callbacks.
    fn registrar(&self) -> Registrar<G>;

    /// The rules.
    fn rules(&self) -> &Rules<G>;

    /// The tick that is predicted.
    fn tick(&self) -> Tick;

    /// The tick of the newest state that will not be taken back.
    fn confirmed_tick(&self) -> Tick;

    /// The actor that the player controls, as predicted.
    fn me(&self) -> Option<ActorRef<'_, G::Body>>;

    /// An actor as predicted.
    fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>>;

    /// Every actor that the player can see, as predicted, in order of id.
    fn actors(&self) -> Box<dyn Iterator<Item = ActorRef<'_, G::Body>> + '_>;

    /// An actor as it was last confirmed. If part of an update was lost, that can be a few ticks off the confirmed tick.
    fn confirmed(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>>;

    /// A body as it should be drawn on this frame.
    fn drawn(&self, id: ActorId) -> Option<G::Body>;

    /// The last seconds again, from `killer`'s place, if they are being kept.
    fn kill_cam(&self, killer: ActorId, behind: Duration) -> Option<Playback<G>>;

    /// Starts recording the timeline.
    fn record_timeline(&mut self);

    /// The timeline as one HTML page, if it is being recorded.
    fn timeline_html(&self) -> Option<String>;
}

// The type's own methods take precedence, so none of these calls itself.
impl<G: Game, B: Backend<G>> Participant<G> for LocalPlayer<G, B> {
    fn update(&mut self, now: Duration, input: G::Input, view: &mut G::View<'_>) {
        self.run_frame(now, Some(input), view);
    }

    fn is_playing(&self) -> bool {
        self.backend.is_playing()
    }

    fn player(&self) -> Option<PlayerId> {
        self.backend.player()
    }

    fn handle(&mut self, event: NetEvent) {
        self.handle(event);
    }

    fn receive(&mut self, transport: &mut dyn Transport) {
        self.receive(transport);
    }

    fn send(&mut self, transport: &mut dyn Transport) {
        self.send(transport);
    }

    fn poll_outgoing(&mut self) -> Option<Outgoing<'_>> {
        self.poll_outgoing()
    }

    fn poll_event(&mut self) -> Option<Event> {
        self.poll_event()
    }

    fn leave(&mut self) {
        self.leave();
    }

    fn issue(&mut self, command: Command) -> Result<PredictionKey, Refusal> {
        self.issue(command)
    }

    fn check(&self, command: Command) -> Result<(), Refusal> {
        self.check(command)
    }

    fn on_confirm(
        &mut self,
        key: PredictionKey,
        callback: impl FnOnce(&mut G::View<'_>) + Send + Sync + 'static,
    ) -> Result<(), UnknownKey> {
        self.on_confirm(key, callback)
    }

    fn on_reject(
        &mut self,
        key: PredictionKey,
        callback: impl FnOnce(&mut G::View<'_>, &Refusal) + Send + Sync + 'static,
    ) -> Result<(), UnknownKey> {
        self.on_reject(key, callback)
    }

    fn send_message<T: Data>(&mut self, message: &T) -> Result<(), MessageError> {
        self.send_message(message)
    }

    fn registrar(&self) -> Registrar<G> {
        self.registrar()
    }

    fn rules(&self) -> &Rules<G> {
        self.rules()
    }

    fn tick(&self) -> Tick {
        self.tick()
    }

    fn confirmed_tick(&self) -> Tick {
        self.confirmed_tick()
    }

    fn me(&self) -> Option<ActorRef<'_, G::Body>> {
        self.me()
    }

    fn actor(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.actor(id)
    }

    fn actors(&self) -> Box<dyn Iterator<Item = ActorRef<'_, G::Body>> + '_> {
        Box::new(self.actors())
    }

    fn confirmed(&self, id: ActorId) -> Option<ActorRef<'_, G::Body>> {
        self.confirmed(id)
    }

    fn drawn(&self, id: ActorId) -> Option<G::Body> {
        self.drawn(id)
    }

    fn kill_cam(&self, killer: ActorId, behind: Duration) -> Option<Playback<G>> {
        self.kill_cam(killer, behind)
    }

    fn record_timeline(&mut self) {
        self.record_timeline();
    }

    fn timeline_html(&self) -> Option<String> {
        self.timeline_html()
    }
}

impl<G: Game, B: Backend<G>> SceneSource<G> for LocalPlayer<G, B> {
    fn scene(&self) -> Scene<'_, G> {
        self.scene()
    }

    fn poll_scene_event(&mut self) -> Option<Event> {
        self.poll_scene_event()
    }
}
