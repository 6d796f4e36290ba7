//! Giving and taking abilities, and the data that a grant keeps.

use smallvec::SmallVec;

use super::{Engine, IdKind};
use crate::base::codec::{Data, Payload, ValueType};
use crate::base::id::{ActorId, GrantId};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::{Ending, Grant, Granted, Trigger};
use crate::gameplay::actor::GrantRef;
use crate::gameplay::world::{Fault, Game};

const GRANTS_PER_ACTOR: usize = 256;

impl<G: Game> Engine<'_, G> {
    pub(crate) fn grant(&mut self, id: ActorId, grant: impl Into<Grant>) -> Option<GrantId> {
        self.add_grant(id, grant.into(), None)
    }

    pub(super) fn add_grant(&mut self, target: ActorId, grant: Grant, effect: Option<u64>) -> Option<GrantId> {
        let defs = self.defs();
        let Grant { ability, level, source, data, data_type } = grant;
        let actor = self.find(target)?;
        let name = defs.abilities.name(ability.index());
        let terms = defs.terms(ability);
        let data = data.and_then(|data| terms.map_or(Ok(Payload::default()), |terms| terms.hold_data(data, data_type)));
        let checked = match (terms, data) {
            (None, _) => Err(Fault::ForeignHandle { what: "an ability" }),
            _ if actor.grants.len() >= GRANTS_PER_ACTOR => {
                Err(Fault::Full { what: "grants", limit: GRANTS_PER_ACTOR, name: name.to_owned() })
            }
            (_, Err(error)) => Err(Fault::BadData { what: format!("the data of {name:?}"), cause: error.to_string() }),
            (Some(terms), Ok(data)) => {
                // A tag trigger waits for a change, so tags that match already do not fire it.
                let matches =
                    |trigger: &Trigger| matches!(trigger, Trigger::Tags(query) if actor.matches(&defs.tags, query));
                Ok((data, terms.triggers.iter().any(matches)))
            }
        };
        let (data, fired) = checked.map_err(|fault| self.fault(fault)).ok()?;
        let subject = self.subject(DefinitionKind::Ability, ability.number);
        let id = GrantId(self.derive_unused(IdKind::Grant, [subject, target.0], target, |actor, id| {
            actor.grants.iter().any(|grant| grant.id.0 == id)
        }));
        let grants = &mut self.touch(target)?.grants;
        grants.reserve_exact(1);
        grants.push(Granted { id, ability, level, source, effect, data, recharges: SmallVec::new(), fired });
        self.notice_change(target);
        Some(id)
    }

    pub(crate) fn revoke(&mut self, id: ActorId, grant: GrantId) {
        self.as_actor(id, |engine| {
            engine.end_where(Ending::Revoked, |activation, _| activation.grant == grant);
            let actor = engine.own_mut();
            actor.grants.retain(|held| held.id != grant);
            actor.buffered.take_if(|press| press.grant == grant);
            // An end hook may have started it again.
            engine.end_where(Ending::Revoked, |activation, _| activation.grant == grant);
        });
    }

    pub(crate) fn set_level(&mut self, id: ActorId, grant: GrantId, level: u16) {
        if let Some(grant) = self.touch(id).and_then(|actor| actor.grant_mut(grant)) {
            grant.level = level;
        }
    }

    pub(crate) fn running_grant(&self) -> Option<GrantRef<'_, G::Body>> {
        let grant = self.work.frame.running?.grant;
        self.me().grants().find(|held| held.id() == grant)
    }

    pub(crate) fn data<T: Data>(&self) -> Option<T> {
        let granted = self.own().grant(self.running_for("Cx::data")?.grant)?;
        self.defs().terms(granted.ability)?.read_data(&granted.data).unwrap_or_else(|error| {
            let what = format!("the data of {:?}", self.running_name());
            self.fault_in_read(Fault::BadData { what, cause: error.to_string() });
            None
        })
    }

    pub(crate) fn set_data<T: Data>(&mut self, data: &T) {
        let Some(running) = self.running_for("Cx::set_data") else { return };
        let Some(terms) = self.defs().terms(running.ability) else { return };
        match Payload::encode(data).and_then(|data| terms.hold_data(data, Some(ValueType::of::<T>()))) {
            Ok(data) => {
                if let Some(grant) = self.own_mut().grant_mut(running.grant) {
                    grant.data = data.clone();
                }
            }
            Err(error) => {
                self.fault(Fault::BadData {
                    what: format!("the data of {:?}", self.running_name()),
                    cause: error.to_string(),
                });
            }
        }
    }
}
