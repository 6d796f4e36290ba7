//! The conditions under which an ability runs.

use std::time::Duration;

use serde::Serialize;

use super::{AimFinder, Conversion, Pricing, Targeting};
use crate::base::codec::ValueType;
use crate::base::id::{AttributeId, Audience, CooldownId, Erased, EventId, TagId};
use crate::gameplay::attribute::Magnitude;
use crate::gameplay::tag::TagQuery;

/// Where an ability runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum Prediction {
    /// On the owner's client at once, and on the server.
    #[default]
    Predicted,
    /// The server starts it. Once the owner learns of it, the owner predicts the rest.
    ServerStarted,
    /// Only on the server. Clients see what it did. Among peers, it runs on every one.
    ServerOnly,
}

/// What activating an ability does while the same grant is already active.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum Overlap {
    /// It is refused.
    #[default]
    Refuse,
    /// The one that is running is cancelled.
    Restart,
    /// Both run, up to this many at once.
    UpTo(u8),
}

#[derive(Clone, Debug, Serialize)]
pub(crate) enum Trigger {
    Event(EventId<Erased>),
    /// When the actor's tags come to match.
    Tags(TagQuery),
    /// Whenever the ability's own requirements hold.
    Passive,
}

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Terms {
    pub(crate) costs: Vec<(AttributeId, Magnitude)>,
    /// The costs that depend on the arguments.
    pub(crate) prices: Vec<(AttributeId, Pricing)>,
    pub(crate) cooldown: Option<Magnitude>,
    pub(crate) charges: Option<Magnitude>,
    pub(crate) shared_cooldowns: Vec<(CooldownId, Magnitude)>,
    pub(crate) required: Vec<TagId>,
    pub(crate) blocked_by: Vec<TagId>,
    pub(crate) conditions: Vec<TagQuery>,
    pub(crate) interrupted_by: Vec<TagId>,
    /// How many of those, at their end, are there since they incapacitate.
    pub(crate) incapacitating: usize,
    /// The incapacitating tags that do not stop it.
    pub(crate) despite: Vec<TagId>,
    pub(crate) tags: Vec<TagId>,
    pub(crate) owned_tags: Vec<TagId>,
    pub(crate) cancels: Vec<TagId>,
    pub(crate) blocks: Vec<TagId>,
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) aim: Option<Targeting>,
    /// Where the aim is in its arguments, unless it is the whole of them.
    #[serde(skip)]
    pub(crate) aim_finder: Option<AimFinder>,
    /// It was given aims of two kinds.
    #[serde(skip)]
    pub(crate) has_two_aims: bool,
    pub(crate) overlap: Overlap,
    pub(crate) prediction: Prediction,
    pub(crate) pressable: Option<bool>,
    pub(crate) uncancellable: bool,
    pub(crate) buffer: Duration,
    pub(crate) is_public: bool,
    pub(crate) ticks_last: bool,
    /// Who is told of all its [firing tags](Self::firing_tags).
    #[serde(skip)]
    pub(crate) firing_audience: Audience,
    /// The type of its grants' data, if it has said.
    #[serde(skip)]
    pub(crate) data_type: Option<ValueType>,
    /// What leads from each earlier type of its state to the next, oldest first.
    #[serde(skip)]
    pub(crate) state_revisions: Vec<Conversion>,
    /// The same for its data.
    #[serde(skip)]
    pub(crate) data_revisions: Vec<Conversion>,
}

impl Terms {
    pub(crate) fn is_pressable(&self) -> bool {
        self.pressable.unwrap_or(self.prediction == Prediction::Predicted && self.triggers.is_empty())
    }

    pub(crate) fn set_aim(&mut self, aim: Targeting) {
        self.has_two_aims |= self.aim.as_ref().is_some_and(|old| old.kind != aim.kind);
        self.aim = Some(aim);
    }

    pub(crate) fn has_cost(&self) -> bool {
        !self.costs.is_empty() || !self.prices.is_empty()
    }

    /// Whether a commit would do anything.
    pub(crate) fn has_price(&self) -> bool {
        self.has_cost() || self.magnitudes().next().is_some()
    }

    pub(crate) fn is_passive(&self) -> bool {
        self.triggers.iter().any(|trigger| matches!(trigger, Trigger::Passive))
    }

    pub(crate) fn trigger_event(&self) -> Option<EventId<Erased>> {
        self.triggers.iter().find_map(|trigger| if let Trigger::Event(event) = trigger { Some(*event) } else { None })
    }

    pub(crate) fn is_triggered_by(&self, event: EventId<Erased>) -> bool {
        self.triggers.iter().any(|trigger| matches!(trigger, Trigger::Event(own) if *own == event))
    }

    /// The tags that its tag trigger, or its condition as a passive, names.
    pub(crate) fn firing_tags(&self) -> Vec<TagId> {
        let mut tags = Vec::new();
        for trigger in &self.triggers {
            match trigger {
                Trigger::Event(_) => {}
                Trigger::Tags(query) => tags.extend(query.tags()),
                Trigger::Passive => {
                    tags.extend(self.required.iter().chain(&self.blocked_by).chain(&self.interrupted_by));
                    tags.extend(self.conditions.iter().flat_map(TagQuery::tags));
                }
            }
        }
        tags
    }

    pub(crate) fn all_magnitudes(&self) -> impl Iterator<Item = &Magnitude> {
        self.magnitudes().chain(&self.charges).chain(self.aim.iter().flat_map(Targeting::magnitudes))
    }

    /// Those of its costs and cooldowns.
    pub(crate) fn magnitudes(&self) -> impl Iterator<Item = &Magnitude> {
        let shared = self.shared_cooldowns.iter().map(|shared| &shared.1);
        self.costs.iter().map(|cost| &cost.1).chain(&self.cooldown).chain(shared)
    }
}
