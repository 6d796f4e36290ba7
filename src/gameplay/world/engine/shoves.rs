//! Noting the moves of a player's actor that the player could not predict, and taking them off where they aim from.

use super::{Engine, Rehearsal};
use crate::base::id::{ActivationId, ActorId, PlayerId};
use crate::base::space::{Point, Spot, along, minus};
use crate::base::tick::Tick;
use crate::gameplay::ability::Activation;
use crate::gameplay::actor::{Actor, Shove};
use crate::gameplay::world::Game;

/// How far from a wall a shot starts that would have started beyond it.
const WALL_MARGIN: f32 = 0.01;

/// A player's actor whose body the running piece may be shoving.
pub(super) struct Shoving {
    actor: ActorId,
    from: Spot,
    cause: ShoveCause,
}

#[derive(Clone, Copy)]
enum ShoveCause {
    /// Code that `player` does not predict. Only a server knows that it has run.
    Unpredicted { player: PlayerId, told_on: Tick },
    /// The activation that such code has left running.
    Carrier(ActivationId),
}

impl<G: Game> Engine<'_, G> {
    pub(crate) fn as_seen(&self, point: Point) -> Point {
        let heard = self.onlooker(self.own().roles.controller).and_then(|(past, player)| past.heard_until(player));
        let seen = heard.map_or(point, |heard| minus(point, self.own().shoved_since(heard)));
        if seen == point {
            return point;
        }
        // A wall may have cut short a dash or an earlier push where the player was, and not where the actor is.
        match self.game().level().and_then(|level| level.obstacle(point, seen)) {
            Some(wall) if wall.distance > 0.0 => along(wall.point, wall.normal, WALL_MARGIN),
            Some(_) => point,
            None => seen,
        }
    }

    /// Notes where the body of `id` is, if a write to it now would be a shove.
    #[inline]
    pub(super) fn note_shove(&mut self, id: ActorId) {
        let frame = &self.work.frame;
        let is_own_step = frame.root == id && frame.running.is_none() && !frame.scope.is_window;
        if !is_own_step && frame.rehearsal.is_none() {
            let shoving = self.shoving(id);
            self.work.shovings.extend(shoving);
        }
    }

    #[inline(never)]
    fn shoving(&self, id: ActorId) -> Option<Shoving> {
        let frame = &self.work.frame;
        let actor = self.world.at(self.world.slot_near(id, frame.slot)?);
        let player = actor.roles.controller?;
        if self.work.shovings.iter().any(|noted| noted.actor == id) {
            return None;
        }
        let predictable_root = self.world.get(frame.root).filter(|_| !frame.is_server_only);
        let cause = match self.host.tells_late(player, predictable_root) {
            Some(told_on) => ShoveCause::Unpredicted { player, told_on },
            None => {
                let running = frame.running?.id;
                actor.shoves.iter().find(|shove| shove.carrier == Some(running))?;
                ShoveCause::Carrier(running)
            }
        };
        Some(Shoving { actor: id, from: self.finite_spot(actor)?, cause })
    }

    /// Adds what has become of each such body to its actor's shoves.
    #[inline]
    pub(super) fn settle_shoves(&mut self) {
        while let Some(shoving) = self.work.shovings.pop() {
            self.settle_shove(shoving);
        }
    }

    #[cold]
    fn settle_shove(&mut self, Shoving { actor: id, from, cause }: Shoving) -> Option<()> {
        let actor = self.world.get(id)?;
        let to = self.finite_spot(actor).filter(|to| to.teleports == from.teleports)?;
        let by = minus(to.point, from.point);
        if by == [0.0; 3] {
            return None;
        }
        match cause {
            ShoveCause::Unpredicted { player, told_on } => {
                let shove = Shove { told_on, carrier: self.new_carrier(actor, player), teleports: to.teleports, by };
                self.touch(id)?.add_shove(shove);
            }
            ShoveCause::Carrier(carrier) => {
                let shove = self.touch(id)?.shoves.iter_mut().find(|shove| shove.carrier == Some(carrier))?;
                shove.by = along(shove.by, by, 1.0);
            }
        }
        Some(())
    }

    /// Where the running actor's step would lead without its newest shove, without the newest two, and so on. The same
    /// step may go otherwise from there, with no wall in its way or no ledge to fall from.
    #[cold]
    pub(super) fn step_unshoved(&mut self) -> Option<Vec<Point>> {
        let second_ago = self.tick() - u64::from(self.rate().get());
        self.own_mut().forget_shoves(second_ago);
        self.own().shove_offsets().into_iter().map(|offset| self.step_from_elsewhere(offset)).collect()
    }

    /// Has the shoves lead from those `ends` to where the real step has.
    #[cold]
    pub(super) fn resize_shoves(&mut self, ends: Vec<Point>) {
        if let Some(here) = self.finite_spot(self.own()) {
            self.own_mut().set_shove_offsets(ends.into_iter().map(|end| minus(here.point, end)));
        }
    }

    /// Where the running actor's step would lead, if it were moved back by `offset` first.
    fn step_from_elsewhere(&mut self, offset: Point) -> Option<Point> {
        let (place, from) = self.rules.placer.zip(self.finite_spot(self.own()))?;
        let (game, mut end) = (self.game(), None);
        self.rehearse(self.id(), Rehearsal::WithInput, |engine| {
            place(game, engine.body_mut(), minus(from.point, offset));
            game.step(&mut engine.cx());
            end = engine.finite_spot(engine.own()).filter(|end| end.teleports == from.teleports);
        });
        end.map(|end| end.point)
    }

    /// A position that is no number is the body's fault, and must not spread to the shoves.
    fn finite_spot(&self, actor: &Actor<G::Body>) -> Option<Spot> {
        self.rules.spot(actor).filter(|spot| spot.point.iter().all(|part| part.is_finite()))
    }

    /// The activation that someone other than `player` has just started on their actor.
    fn new_carrier(&self, actor: &Actor<G::Body>, player: PlayerId) -> Option<ActivationId> {
        let is_new_and_foreign = |activation: &&Activation| {
            activation.began == self.tick()
                && self.host.player_of(activation.first_key.current().origin()) != Some(player)
                && self.defs().terms(activation.ability).is_some_and(|terms| !terms.is_passive())
        };
        actor.activations.iter().rev().find(is_new_and_foreign).map(|activation| activation.id)
    }
}
