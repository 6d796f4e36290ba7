//! How far a player has moved targets that they draw in the past.
//!
//! Such a target is drawn at its watched past, plus what this player has done to it that the past does not show yet. It
//! so moves at once, and goes on running as it really did. The sum depends on nothing but the drawn moment, so a server
//! that keeps the same log has a shot meet the target just where it was drawn.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::World;
use crate::base::id::ActorId;
use crate::base::space::{Point, along};
use crate::base::tick::{Moment, Tick};
use crate::prediction::KeyId;

/// One tick of a displacement.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Shift<D> {
    pub(crate) by: Point,
    /// What a client needs in order to draw it.
    pub(crate) drawing: D,
}

/// What one write to a body has moved it by.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Displacement<D> {
    /// One for a move, or one for each tick that follows from a change of speed.
    pub(crate) shifts: Vec<Shift<D>>,
    pub(crate) is_teleport: bool,
    /// The actor's count of teleports after the write.
    pub(crate) teleports: u32,
}

impl<D> Displacement<D> {
    pub(crate) fn undrawn(&self) -> Displacement<()> {
        let shifts = self.shifts.iter().map(|shift| Shift { by: shift.by, drawing: () }).collect();
        Displacement { shifts, is_teleport: self.is_teleport, teleports: self.teleports }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct LoggedDisplacement<D> {
    /// The first tick whose state has it.
    tick: Tick,
    /// The moment that the player was drawing when they made it.
    drawn: Moment,
    /// The command that made it, if one did. Only a client notes this, since it may have to take that back.
    #[serde(skip)]
    command: Option<KeyId>,
    displacement: Displacement<D>,
}

/// One look at the past.
#[derive(Clone, Copy)]
pub(crate) struct Glance {
    /// The player's drawn moment.
    pub(crate) drawn: Moment,
    /// The moment at which this actor is taken, and the ticks of the two updates that it is interpolated between.
    pub(crate) past: Moment,
    pub(crate) between: [Tick; 2],
}

/// One player's log. Each actor's entries are in the order made.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Displacements<D>(BTreeMap<ActorId, Vec<LoggedDisplacement<D>>>);

impl<D> Default for Displacements<D> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<D> Displacements<D> {
    pub(crate) fn add(
        &mut self,
        actor: ActorId,
        tick: Tick,
        drawn: Moment,
        command: Option<KeyId>,
        displacement: Displacement<D>,
    ) {
        self.0.entry(actor).or_default().push(LoggedDisplacement { tick, drawn, command, displacement });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn actors(&self) -> impl Iterator<Item = ActorId> {
        self.0.keys().copied()
    }

    /// Keeps the entries for whose actor, tick and command `keep` holds.
    pub(crate) fn retain(&mut self, keep: impl Fn(ActorId, Tick, Option<KeyId>) -> bool) {
        self.0.retain(|actor, entries| {
            entries.retain(|entry| keep(*actor, entry.tick, entry.command));
            !entries.is_empty()
        });
    }

    /// Drops what was over before `oldest`, and what was still to come for an actor of `truth` that has teleported.
    pub(crate) fn forget<B>(&mut self, truth: &World<B>, oldest: Tick) {
        self.0.retain(|actor, entries| {
            let teleports = truth.get(*actor).map(|actor| actor.roles.teleports);
            entries.retain_mut(|LoggedDisplacement { tick, displacement, .. }| {
                if *tick <= truth.tick && teleports != Some(displacement.teleports) {
                    displacement.shifts.truncate(truth.tick.since(*tick) as usize + 1);
                }
                *tick + displacement.shifts.len() as u64 > oldest
            });
            !entries.is_empty()
        });
    }

    /// Each shift that is drawn on top of an actor's past, with the share of it that is.
    pub(crate) fn shown(&self, actor: ActorId, glance: Glance) -> impl Iterator<Item = (&Shift<D>, f32)> {
        let entries = self.0.get(&actor).map_or(&[][..], Vec::as_slice);
        // A change of speed takes the place of what was left of the last. Added up, those that only cancel the actor's
        // own motion, as when it is held up against gravity, would carry it off.
        let lasting = entries.iter().rev().scan(Tick::NEVER, |replaced_on, entry| {
            let until = *replaced_on;
            if entry.displacement.shifts.len() > 1 {
                *replaced_on = entry.tick;
            }
            Some((entry, until.since(entry.tick).max(1)))
        });
        let shifts = lasting.flat_map(move |(entry, count)| {
            (0..count).zip(&entry.displacement.shifts).map(move |(age, shift)| (shift, entry.share(age, glance)))
        });
        shifts.filter(|(_, share)| *share > 0.0)
    }

    /// The actor's count of teleports after each one of the player's that is drawn on top of its past.
    pub(crate) fn teleports(&self, actor: ActorId, glance: Glance) -> impl Iterator<Item = u32> {
        let entries = self.0.get(&actor).into_iter().flatten();
        let shown = entries.filter(move |entry| entry.displacement.is_teleport && entry.share(0, glance) > 0.0);
        shown.map(|entry| entry.displacement.teleports)
    }

    /// The sum of what is [`shown`](Self::shown).
    pub(crate) fn offset(&self, actor: ActorId, glance: Glance) -> Point {
        self.shown(actor, glance).fold([0.0; 3], |sum, (shift, share)| along(sum, shift.by, share))
    }
}

impl<D> LoggedDisplacement<D> {
    /// A shift comes into the drawing over one tick, and leaves it just as the past brings it in.
    fn share(&self, age: u64, Glance { drawn, past, between: [from, to] }: Glance) -> f32 {
        let start = self.drawn.plus(age * Moment::PARTS);
        let is_teleport = self.displacement.is_teleport;
        let come = if is_teleport { f32::from(drawn >= start) } else { 1.0 - drawn.share_left(start, 1) };
        let in_past = match self.tick + age {
            tick if tick <= from => 1.0,
            tick if tick > to || is_teleport => 0.0,
            _ => past.share(from, to),
        };
        come - in_past
    }
}
