//! Checking an aim against what its ability has declared.

use std::any::TypeId;

use super::{Engine, Vantage};
use crate::base::codec::Payload;
use crate::base::id::{ActorId, Audience};
use crate::base::space::{Point, along, distance, dot, minus};
use crate::gameplay::ability::{AimKind, AimValue, Aimable, Refusal, Targeting, Terms};
use crate::gameplay::world::{Fault, Game, Machine};

/// A line to a point stops short by this share, so that a point on the floor or on a wall can be chosen.
const SHORTFALL: f32 = 0.01;

impl<G: Game> Engine<'_, G> {
    /// The arguments that an ability with an aim is to be given.
    pub(super) fn check_arguments(
        &self,
        terms: &Terms,
        level: u16,
        args: &Payload,
    ) -> Result<Option<Payload>, Refusal> {
        let Some((aim, finder)) = terms.aim.as_ref().zip(terms.aim_finder.as_ref()) else { return Ok(None) };
        finder.check(args, &|value| self.check_value(aim, level, value)).map(Some)
    }

    pub(crate) fn check_aim<T: Aimable>(&self, mut value: T) -> Result<T, Refusal> {
        let running = self.running_for("Cx::check_aim").ok_or(Refusal::BadArguments)?;
        let aim = self.defs().terms(running.ability).and_then(|terms| terms.aim.as_ref());
        let Some(aim) = aim.filter(|aim| aim.kind.value_type() == TypeId::of::<T>()) else {
            self.fault_in_read(Fault::NoAim { ability: self.running_name().to_owned() });
            return Err(Refusal::BadArguments);
        };
        self.check_value(aim, running.level, value.value()).map(|()| value)
    }

    fn check_value(&self, aim: &Targeting, level: u16, value: AimValue<'_>) -> Result<(), Refusal> {
        let (there, eye_offset) = match value {
            AimValue::Vector(direction) if aim.kind == AimKind::Direction => return make_one_long(direction),
            AimValue::Vector(point) => (*point, None),
            AimValue::Actor(id) => self.find_target(aim, id).map(|[there, eye_offset]| (there, Some(eye_offset)))?,
        };
        let here = self.as_seen(self.locate(self.body()).ok_or(Refusal::OutOfRange)?);
        // What is not a number is out of range too.
        let is_in_range = distance(here, there) <= self.own().evaluate_own(self.defs(), &aim.range, level);
        if !is_in_range {
            return Err(Refusal::OutOfRange);
        }
        let hooks = &self.rules.hooks;
        let eye = along(here, hooks.eye_offset(self.id(), self.body()), 1.0);
        let end = eye_offset.map_or(along(eye, minus(there, eye), 1.0 - SHORTFALL), |offset| along(there, offset, 1.0));
        if aim.needs_clear_line && hooks.is_covered(eye, end) { Err(Refusal::Obstructed) } else { Ok(()) }
    }

    /// Where the caster's player drew an actor that the aim's filter meets, and the offset of its eyes.
    fn find_target(&self, aim: &Targeting, id: ActorId) -> Result<[Point; 2], Refusal> {
        let target = self.actor(id).ok_or(Refusal::NoTarget)?;
        // A client leaves a tag that it is not told of to the server.
        let audience = match self.host.machine() {
            Machine::Client(player) => target.state.audience(player),
            Machine::Server | Machine::Peer => Audience::Server,
        };
        let is_known = |tag| self.defs().tags.audience(tag).includes(audience);
        if !self.rules.passes(&aim.filter, [self.me(), target], is_known) {
            return Err(Refusal::WrongTarget(self.rules.relation(self.me(), target)));
        }
        let there = self.position_of(id, Vantage::Owner).ok_or(Refusal::NoTarget)?;
        Ok([there, self.rules.hooks.eye_offset(id, target.body())])
    }
}

fn make_one_long(direction: &mut Point) -> Result<(), Refusal> {
    let length = dot(*direction, *direction).sqrt();
    if !length.is_normal() {
        return Err(Refusal::BadArguments);
    }
    *direction = direction.map(|part| part / length);
    Ok(())
}
