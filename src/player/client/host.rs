//! Answers the world's questions in a prediction, from what the client holds and has drawn.

use std::cell::RefCell;

use super::aiming::PastTargets;
use super::setting::{Reads, Setting};
use crate::base::id::{ActorId, PlayerId};
use crate::base::space::{Point, Region, Travel};
use crate::base::tick::{Lag, Moment, Tick};
use crate::gameplay::ability::Issued;
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Host, Ids, Machine, Past, Seen, World};
use crate::player::presenter::Presenter;
use crate::player::scene::Placed;
use crate::prediction::{KeyId, Origin};
use crate::rewind::Probe;
use crate::wire::Departure;

/// When other actors were drawn for an input or a command.
#[derive(Clone, Copy)]
pub(super) struct ViewTime {
    pub(super) lag: Lag,
    /// The tick that it was given for.
    pub(super) stamp: Tick,
}

impl ViewTime {
    pub(super) fn of_command(command: &Issued) -> Self {
        Self { lag: command.lag, stamp: command.stamp }
    }

    pub(super) fn moment(self) -> Moment {
        self.lag.before(self.stamp)
    }

    /// The moment that went with the tick before.
    fn earlier(self) -> Moment {
        self.moment().minus(self.lag.advance())
    }
}

pub(super) struct ClientHost<'a, G: Game> {
    setting: &'a Setting<'a, G>,
    presenter: &'a Presenter<G>,
    reads: RefCell<&'a mut Reads>,
    departed: RefCell<Vec<ActorId>>,
    input: &'a G::Input,
    /// The tick being produced.
    tick: Tick,
    claim: ViewTime,
}

impl<'a, G: Game> ClientHost<'a, G> {
    pub(super) fn new(
        setting: &'a Setting<'a, G>,
        presenter: &'a Presenter<G>,
        reads: &'a mut Reads,
        input: &'a G::Input,
        tick: Tick,
        claim: ViewTime,
    ) -> Self {
        Self { setting, presenter, reads: RefCell::new(reads), departed: RefCell::default(), input, tick, claim }
    }

    /// The actors that have been read from the scene, since they are drawn there and the server has hidden them.
    pub(super) fn into_departed(self) -> Vec<ActorId> {
        self.departed.into_inner()
    }

    fn targets(&self) -> PastTargets<'_, G> {
        let ticks_per_update = self.setting.updates.ticks_per_update;
        PastTargets { rules: self.setting.rules, scene: &self.presenter.scene, ticks_per_update }
    }

    /// An actor that has left the player's sight, if it was still drawn. The server has a shot meet it, so the client must.
    fn still_drawn(&self, id: ActorId) -> Option<&Actor<G::Body>> {
        let track = self.presenter.scene.background.get(id).filter(|track| !track.is_in_present)?;
        track.newest().filter(|newest| newest.end == Some(Departure::Hidden))?;
        let actor = track.sample_at(self.claim.moment())?.whole()?;
        if actor.is_simulated_by(self.setting.player()) {
            return None;
        }
        self.departed.borrow_mut().push(id);
        Some(actor)
    }

    /// An actor of the present as it was drawn on its way there.
    fn between(&self, actor: &Actor<G::Body>) -> G::Body {
        let mut placed = Placed::of(actor).cloned();
        self.presenter.scene.switches.shift(self.setting.rules.hooks(), actor.id, self.claim.moment(), &mut placed);
        placed.body
    }
}

impl<G: Game> Host<G> for ClientHost<'_, G> {
    fn machine(&self) -> Machine {
        Machine::Client(self.setting.player())
    }

    fn input(&self, actor: &Actor<G::Body>) -> Option<&G::Input> {
        if actor.roles.controller == Some(self.setting.player()) {
            Some(self.input)
        } else {
            self.setting.guesses.get(&actor.id)
        }
    }

    fn may_name(&self, _: &World<G::Body>, _: PlayerId, actor: &Actor<G::Body>) -> bool {
        !self.departed.borrow().contains(&actor.id)
    }

    fn remote(&self, id: ActorId) -> Option<&Actor<G::Body>> {
        self.reads.borrow_mut().note(id, self.tick);
        let Some(actor) = self.setting.confirmed.get(id) else { return self.still_drawn(id) };
        // One that the prediction runs and lacks has been despawned in it.
        (!actor.is_simulated_by(self.setting.player())).then_some(actor)
    }

    fn remotes(&self) -> Option<&World<G::Body>> {
        self.reads.borrow_mut().all = self.tick;
        Some(self.setting.confirmed)
    }

    fn player_of(&self, origin: Origin) -> Option<PlayerId> {
        (origin == self.setting.welcome.origin).then(|| self.setting.player())
    }

    fn past(&self, player: PlayerId) -> Option<&dyn Past<G>> {
        (player == self.setting.player()).then_some(self)
    }

    fn takes_callbacks(&self, _: Option<PlayerId>, key: Option<KeyId>, cause: u64) -> bool {
        self.presenter.takes_callbacks(key, cause)
    }
}

impl<G: Game> Past<G> for ClientHost<'_, G> {
    fn seen(&self, player: PlayerId, actor: &Actor<G::Body>) -> Seen {
        if !actor.is_in_present_for(player) {
            Seen::Past
        } else if self.presenter.scene.switches.is_under_way(actor.id, self.claim.moment()) {
            Seen::Between
        } else {
            Seen::Present
        }
    }

    fn heard_until(&self, _: PlayerId) -> Option<Tick> {
        self.reads.borrow_mut().has_asked_heard = true;
        self.claim.lag.heard_until(self.claim.stamp, self.setting.updates.ticks_per_update)
    }

    fn list_ahead(&self, world: &World<G::Body>, _: PlayerId, ids: &mut Ids) {
        ids.extend_from_slice(world.ids());
    }

    fn list_astray(&self, _: PlayerId, ids: &mut Ids) {
        ids.extend(self.presenter.scene.switches.actors().chain(self.presenter.scene.displacements.actors()));
    }

    fn find_in_past(&self, _: PlayerId, widened: &dyn Fn(f32) -> Region, ids: &mut Ids) {
        self.targets().find(self.setting.targets, widened, ids);
    }

    fn past_travel(&self, _: PlayerId, actor: ActorId) -> Option<Travel> {
        let spot = |moment| self.targets().spot(actor, moment);
        Some(spot(self.claim.moment())?.since(spot(self.claim.earlier())))
    }

    fn displacement(&self, _: PlayerId, actor: ActorId) -> Travel {
        let Some(track) = self.presenter.scene.background.get(actor) else { return Travel::default() };
        let offset = |moment| self.presenter.scene.displacements.offset(actor, track.glance(moment, moment));
        Travel { from: offset(self.claim.earlier()), to: offset(self.claim.moment()) }
    }

    fn position_between(&self, _: PlayerId, actor: &Actor<G::Body>) -> Option<Point> {
        Some((self.setting.rules.locator()?.position)(&self.between(actor)))
    }

    fn probe_between(&self, _: PlayerId, actor: &Actor<G::Body>, probe: &mut Probe<'_, ActorId>) {
        let rules = self.setting.rules;
        if let Some(rig) = rules.hooks().rig(rules.view(actor, self.tick - 1)) {
            probe.test(actor.id, rig, |bones| _ = rules.hooks().pose(actor.id, &self.between(actor), bones));
        }
    }

    fn probe_past(&self, _: PlayerId, probe: &mut Probe<'_, ActorId>) {
        self.targets().probe(self.claim.moment(), probe);
    }

    fn probe_past_actor(&self, _: PlayerId, actor: ActorId, probe: &mut Probe<'_, ActorId>) {
        self.targets().probe_actor(actor, self.claim.moment(), probe);
    }
}
