//! Carrying an actor's handles, times and ids over into another match.

use std::cell::Cell;

use super::rules::Inner;
use super::{Game, Role, Rules, Slot};
use crate::base::codec::{CodecError, Payload, Screen, Translation};
use crate::base::id::{AbilityId, AttributeId, Audience, Erased};
use crate::base::mark::{DefinitionKind, Mark};
use crate::base::tick::{Moment, Tick, TickRate};
use crate::gameplay::actor::Actor;

/// Something of the game's own type that does not decode as that type any more.
pub(crate) struct Unreadable {
    pub(crate) what: String,
    pub(crate) cause: CodecError,
}

/// Moves times from one timeline to another, keeping how far each is from the present.
#[derive(Clone, Copy)]
pub(crate) struct Retiming {
    pub(crate) from: (Tick, TickRate),
    pub(crate) to: (Tick, TickRate),
}

impl Retiming {
    /// A length of time, in any unit that is a fixed part of a tick.
    pub(crate) fn scale(self, length: u64) -> u64 {
        let [old, new] = [self.from.1, self.to.1].map(|rate| u128::from(rate.get().max(1)));
        u64::try_from((u128::from(length) * new + old / 2) / old).unwrap_or(u64::MAX)
    }

    /// Any other mark's number is left as it is.
    pub(crate) fn apply(self, mark: Mark, time: u64) -> u64 {
        let unit = match mark {
            Mark::Tick => 1,
            Mark::Moment => Moment::PARTS,
            Mark::Actor | Mark::Handle(_) | Mark::Reading => return time,
        };
        let [from, to] = [self.from.0, self.to.0].map(|now| now.get().saturating_mul(unit));
        match time {
            u64::MAX => time,
            // What is still to come stays so.
            _ if time > from => to.saturating_add(self.scale(time - from).max(1)),
            _ => to.saturating_sub(self.scale(from - time)),
        }
    }
}

impl<G: Game> Inner<G> {
    /// Gives the specs in an actor's states and data the initial value of each attribute that `viewer` is not told of.
    /// That is also what the viewer's own prediction has read.
    pub(super) fn conceal_readings<B>(&self, actor: &mut Actor<B>, viewer: Audience) {
        if self.defs.reading_audience.includes(viewer) {
            return;
        }
        let attribute = Cell::new(AttributeId(0));
        let conceal = |mark, number| match mark {
            Mark::Handle(DefinitionKind::Attribute) => {
                attribute.set(AttributeId(number as u16));
                number
            }
            Mark::Reading if !self.defs.attribute_audience(attribute.get()).includes(viewer) => {
                self.defs.template.value(attribute.get()).current.to_bits().into()
            }
            _ => number,
        };
        let states = actor.activations.iter_mut().map(|it| (Role::State, it.ability, &mut it.state));
        let data = actor.grants.iter_mut().map(|it| (Role::Data, it.ability, &mut it.data));
        for (role, ability, payload) in states.chain(data).filter(|(.., payload)| !payload.bytes().is_empty()) {
            // One that does not decode is reported when its ability reads it.
            if let Some(value_type) = Slot::Payload(role, ability.number).value_type(&self.defs, &self.abilities)
                && let Ok(concealed) = value_type.screen(payload, Screen::translating(&conceal))
            {
                *payload = concealed;
            }
        }
    }

    /// Translates what an actor holds as bytes: its abilities' states and data, and a buffered press's arguments.
    /// Its own handles must be those of these rules already.
    pub(super) fn translate_payloads<B>(
        &self,
        actor: &mut Actor<B>,
        translation: Translation<'_>,
    ) -> Result<(), Unreadable> {
        let unreadable = |role, ability: AbilityId<Erased>, cause| Unreadable {
            what: Slot::Payload(role, ability.number).in_words(&self.defs),
            cause,
        };
        let translate = |role, ability: AbilityId<Erased>, payload: &mut Payload| {
            if let Some(value_type) = Slot::Payload(role, ability.number).value_type(&self.defs, &self.abilities) {
                let translated = value_type.screen(payload, Screen::translating(translation));
                *payload = translated.map_err(|cause| unreadable(role, ability, cause))?;
            }
            Ok(())
        };
        for activation in &mut actor.activations {
            translate(Role::State, activation.ability, &mut activation.state)?;
        }
        for grant in &mut actor.grants {
            if let Some(terms) = self.defs.terms(grant.ability) {
                let translated = terms.translate_data(&grant.data, translation);
                grant.data = translated.map_err(|cause| unreadable(Role::Data, grant.ability, cause))?;
            }
            if let Some(press) = actor.buffered.as_mut().filter(|press| press.grant == grant.id) {
                translate(Role::Arguments, grant.ability, &mut press.args)?;
            }
        }
        Ok(())
    }
}

impl<G: Game> Rules<G> {
    /// See [`Inner::translate_payloads`].
    pub(crate) fn translate_payloads<B>(
        &self,
        actor: &mut Actor<B>,
        translation: Translation<'_>,
    ) -> Result<(), Unreadable> {
        self.0.translate_payloads(actor, translation)
    }
}
