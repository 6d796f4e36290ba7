//! What a player's write to the body of an actor that is not theirs does to that actor's timeline.
//!
//! A write that moves nothing does nothing. A target that is moved stays in the past, with a displacement on top. Any
//! other actor is foreseen for a while. A server and the player's client work this out alike, from public state.

use std::time::Duration;

use super::{Engine, Rehearsal};
use crate::base::codec;
use crate::base::id::{ActorId, PlayerId};
use crate::base::space::{Point, along, distance, minus};
use crate::gameplay::actor::{Actor, Foresight};
use crate::gameplay::world::{Displacement, Game, Machine, Record, Seen, Shift};

/// For how long the motion that follows from a change of speed is worked out.
const LONGEST_REHEARSAL: Duration = Duration::from_millis(750);
/// A write to an acceleration takes this many steps to reach a position.
const QUIET_STEPS: usize = 3;

/// A body as it was before it was lent to a player's code.
pub(super) struct Loan<B> {
    player: PlayerId,
    body: B,
    teleports: u32,
}

type Shifts<B> = Vec<Shift<[B; 2]>>;

impl<G: Game> Engine<'_, G> {
    /// Keeps a copy of the body of `id`, if a write to it now would be a player's push.
    #[inline]
    pub(super) fn note_loan(&mut self, id: ActorId) {
        let Some(player) = self.pusher(id) else { return };
        let Some(actor) = self.world.slot_near(id, self.work.frame.slot).map(|slot| self.world.at(slot)) else {
            return;
        };
        if !actor.is_owned_by(player) && self.draws_for(player) {
            let loan = || Loan { player, body: actor.body.clone(), teleports: actor.roles.teleports };
            self.work.loans.entry(id).or_insert_with(loan);
        }
    }

    /// The player who predicts the running code's write to `id`.
    #[inline]
    fn pusher(&self, id: ActorId) -> Option<PlayerId> {
        if self.work.frame.is_server_only {
            return None;
        }
        // A knockback goes on as a public ability of its target, under a key of the player who started it.
        let running = self.work.frame.running.filter(|running| {
            id == self.id() && self.defs().terms(running.ability).is_some_and(|it| it.is_public && !it.is_passive())
        });
        let starter = running
            .filter(|_| self.rules.is_target(self.me()))
            .and_then(|running| self.host.player_of(self.own().activation(running.id)?.first_key.current().origin()));
        starter.or(self.work.frame.sponsor)
    }

    /// Whether this machine needs to know how `player` draws others.
    fn draws_for(&self, player: PlayerId) -> bool {
        match self.host.machine() {
            Machine::Server => true,
            Machine::Client(me) => me == player,
            Machine::Peer => false,
        }
    }

    /// Looks at what has become of each body that was lent.
    #[inline]
    pub(super) fn settle_loans(&mut self) {
        if !self.work.loans.is_empty() {
            self.settle_each_loan();
        }
    }

    #[inline(never)]
    fn settle_each_loan(&mut self) {
        while let Some((id, loan)) = self.work.loans.pop_first() {
            self.settle_loan(id, loan);
        }
    }

    fn settle_loan(&mut self, id: ActorId, Loan { player, body: before, teleports }: Loan<G::Body>) {
        let Some(actor) = self.world.get(id).filter(|actor| !actor.notes.gone && !actor.is_owned_by(player)) else {
            return;
        };
        let after = actor.body.clone();
        let is_changed = codec::to_bytes(&before) != codec::to_bytes(&after);
        let is_target = self.rules.is_target(self.view(actor));
        // What a player carries stays in the present while they stand still.
        let is_in_present = self.host.past(player).is_some_and(|past| past.seen(player, actor) == Seen::Present);
        let is_teleport = actor.roles.teleports != teleports;
        let teleports = actor.roles.teleports;

        let shifts = match [&before, &after].map(|body| self.whereabouts(id, body)) {
            _ if !is_changed => Shifts::new(),
            [Some(from), Some(to)] if from != to => vec![Shift { by: minus(to, from), drawing: [before, after] }],
            [Some(_), Some(_)] => self.parting(id, [before, after], is_target),
            // With no way to tell where it is, any change may be a move. But to foresee a hidden one would tell of it.
            _ if self.look_alike(actor, [&before, &after], player) => Shifts::new(),
            _ => return self.foresee(id, player),
        };
        match shifts.iter().find(|shift| shift.by != [0.0; 3]) {
            Some(shift) if is_target && self.can_draw(id, shift) => {
                self.raise_foresight(id, Foresight::Displaced);
                let displacement = Displacement { shifts, is_teleport, teleports };
                self.work.output.records.push(Record::Displaced { actor: id, player, displacement });
            }
            Some(_) => self.foresee(id, player),
            None if is_in_present => self.foresee(id, player),
            None => {}
        }
    }

    /// Whether two `bodies` of `actor` differ in nothing that `player` is told.
    fn look_alike(&self, actor: &Actor<G::Body>, bodies: [&G::Body; 2], player: PlayerId) -> bool {
        let audience = self.host.audience(self.world, player, actor);
        let [first, second] = bodies.map(|body| {
            let mut body = body.clone();
            self.rules.hooks.redact(actor.id, &mut body, audience)?;
            codec::to_bytes(&body).ok()
        });
        first == second
    }

    fn whereabouts(&self, id: ActorId, body: &G::Body) -> Option<Point> {
        self.rules.whereabouts(id, self.rules.hooks.rig(self.view(self.world.get(id)?)), body)
    }

    /// A displacement is drawn by blends, so the game's blend must move the position.
    fn can_draw(&self, id: ActorId, Shift { by, drawing: [before, after] }: &Shift<[G::Body; 2]>) -> bool {
        let beyond = self.whereabouts(id, &self.rules.hooks.blend(before, after, 2.0));
        beyond
            .zip(self.whereabouts(id, after))
            .is_some_and(|(beyond, after)| distance(beyond, along(after, *by, 1.0)) < distance(beyond, after))
    }

    /// Steps an actor on from each of two `bodies` with no input, and returns how far they part on each tick. All of it is
    /// undone. It stops at the first move unless `is_whole`.
    fn parting(&mut self, id: ActorId, bodies: [G::Body; 2], is_whole: bool) -> Shifts<G::Body> {
        let mut shifts = Shifts::new();
        self.rehearse(id, Rehearsal::Idle, |engine| engine.step_apart(bodies, is_whole, &mut shifts));
        shifts
    }

    fn step_apart(&mut self, mut bodies: [G::Body; 2], is_whole: bool, shifts: &mut Shifts<G::Body>) {
        let (id, game) = (self.id(), self.game());
        let mut quiet_steps = 0;
        for _ in 0..self.rate().ticks(LONGEST_REHEARSAL) {
            let stepped = bodies.clone().map(|body| {
                *self.body_mut() = body;
                game.step(&mut self.cx());
                self.body().clone()
            });
            let [unpushed, pushed] = [0, 1].map(|which| {
                Some(minus(self.whereabouts(id, &stepped[which])?, self.whereabouts(id, &bodies[which])?))
            });
            let Some(by) = pushed.zip(unpushed).map(|(pushed, unpushed)| minus(pushed, unpushed)) else { break };
            // The pushed body's step, less the one that it would have taken anyway.
            let [idle_before, before] = std::mem::replace(&mut bodies, stepped);
            let after = game.blend(&bodies[0], &game.blend(&idle_before, &bodies[1], 0.5), 2.0);
            shifts.push(Shift { by, drawing: [before, after] });
            quiet_steps = if by == [0.0; 3] { quiet_steps + 1 } else { 0 };
            if quiet_steps == QUIET_STEPS || (quiet_steps == 0 && !is_whole) || self.own().notes.gone {
                break;
            }
        }
    }

    /// Has `player` draw an actor in the present for a while: their client from now on, and the server tells it to go on.
    pub(super) fn foresee(&mut self, id: ActorId, player: PlayerId) {
        if !self.draws_for(player) || self.world.get(id).is_none_or(|actor| actor.is_owned_by(player)) {
            return;
        }
        self.raise_foresight(id, Foresight::Pushed);
        if !self.is_client() {
            self.work.output.records.push(Record::Pushed { actor: id, player });
        }
    }

    /// Has a client run an actor, unless it has a stronger reason to already.
    fn raise_foresight(&mut self, id: ActorId, foresight: Foresight) {
        let is_weaker = |slot: &usize| matches!(self.world.at(*slot).foresight, None | Some(Foresight::Displaced));
        if let Some(slot) = self.world.slot(id).filter(|slot| self.is_client() && is_weaker(slot)) {
            self.touch_slot(slot).foresight = Some(foresight);
        }
    }
}
