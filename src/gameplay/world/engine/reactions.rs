//! What one piece of a tick sets off: wakes, triggers, passives and interruptions.
//!
//! They are queued and run after the piece is over, so none of them enters an ability that is running. Only a
//! direct call does: `activate` runs the other ability at once, and `cancel` its end hook.

use smallvec::SmallVec;

use super::{Engine, Scope};
use crate::base::codec::{Data, Payload};
use crate::base::id::{AbilityId, ActorId, EffectId, Erased, EventId};
use crate::gameplay::ability::{Ending, Granted, Signal, Trigger, Until, Wake};
use crate::gameplay::actor::Knowledge;
use crate::gameplay::stage::StageId;
use crate::gameplay::world::{Fault, Game};

const MAX_DEPTH: usize = 16;
/// A chain that branches would take for ever to reach the greatest depth, so the links of one piece are counted too.
/// A blast that sets off a few effects on each of 50,000 actors stays below this.
const MOST_LINKS: usize = 1 << 18;
/// Few real chains get past this depth, so a runaway one can be cut much sooner there.
const DEEP: usize = 6;
const MOST_DEEP_LINKS: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub(super) enum ChainLink {
    Ability(AbilityId<Erased>),
    Effect(EffectId),
    Stage(StageId<Erased>),
}

/// The abilities and effects that led to what is running.
pub(super) type Chain = SmallVec<[ChainLink; MAX_DEPTH]>;

/// How much of its allowance of links one piece of a tick has used.
#[derive(Default)]
pub(super) struct ChainUsage {
    links: usize,
    deep_links: usize,
    reported: bool,
}

pub(super) struct Reaction {
    actor: ActorId,
    /// `None` for a change of tags, attributes or grants.
    event: Option<Signal>,
    scope: Scope,
    chain: Chain,
}

impl<G: Game> Engine<'_, G> {
    pub(crate) fn send<P: Data>(&mut self, to: ActorId, event: EventId<P>, payload: P) {
        match Payload::encode(&payload) {
            Ok(payload) => self.signal(to, event.erase(), payload),
            Err(error) => {
                let what = format!("the payload of event {:?}", self.defs().events.name(event.index()));
                self.fault(Fault::BadData { what, cause: error.to_string() });
            }
        }
    }

    pub(crate) fn signal(&mut self, to: ActorId, event: EventId<Erased>, payload: Payload) {
        self.enqueue(to, Some(Signal { event, payload }));
    }

    pub(super) fn notice_change(&mut self, actor: ActorId) {
        let cause = self.work.frame.scope.cause;
        let same = |last: &Reaction| last.actor == actor && last.event.is_none() && last.scope.cause == cause;
        if !self.work.cascade.reactions.back().is_some_and(same) {
            self.enqueue(actor, None);
        }
    }

    fn enqueue(&mut self, actor: ActorId, event: Option<Signal>) {
        let held = self.world.slot_near(actor, self.work.frame.slot).map(|slot| self.world.at(slot));
        if held.is_some_and(|held| self.simulates(held) && !held.grants.is_empty()) {
            let chain = SmallVec::from_slice(&self.work.cascade.chain);
            self.work.cascade.reactions.push_back(Reaction { actor, event, scope: self.work.frame.scope, chain });
        }
    }

    /// Runs `body` one link further down the chain, unless that is too deep or the piece has had too many.
    pub(super) fn deeper<T>(&mut self, link: ChainLink, body: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let depth = self.work.cascade.chain.len();
        let is_deep = depth >= DEEP;
        let budget = &mut self.work.cascade.budget;
        budget.links += 1;
        budget.deep_links += usize::from(is_deep);
        if depth >= MAX_DEPTH || budget.links > MOST_LINKS || (is_deep && budget.deep_links > MOST_DEEP_LINKS) {
            self.report_chain();
            return None;
        }
        self.work.cascade.chain.push(link);
        let value = body(self);
        self.work.cascade.chain.pop();
        Some(value)
    }

    fn report_chain(&mut self) {
        if std::mem::replace(&mut self.work.cascade.budget.reported, true) {
            return;
        }
        let defs = self.defs();
        let names = self.work.cascade.chain.iter().map(|link| match *link {
            ChainLink::Ability(ability) => defs.abilities.name(ability.index()).to_owned(),
            ChainLink::Effect(effect) => defs.effects.name(effect.index()).to_owned(),
            ChainLink::Stage(stage) => self.rules.stages.name(stage.index()).to_owned(),
        });
        self.fault(Fault::EndlessChain { names: names.collect() });
    }

    pub(super) fn react(&mut self) {
        while let Some(Reaction { actor, event, scope, chain }) = self.work.cascade.reactions.pop_front() {
            let Some(slot) = self.world.slot_near(actor, self.work.frame.slot) else { continue };
            if self.world.at(slot).notes.gone {
                continue;
            }
            self.enter(slot, scope);
            self.work.cascade.chain = chain;
            match event {
                Some(signal) => self.deliver(&signal),
                None => self.follow_change(),
            }
            self.settle_moves();
        }
        self.work.cascade.chain.clear();
    }

    fn deliver(&mut self, signal: &Signal) {
        for id in self.waiting_for(Until::Event(signal.event), |_| true) {
            self.wake(id, Wake::Event(signal.clone()), self.tick().into());
        }
        self.trigger(signal);
    }

    /// Activates the grants that `signal` triggers. Returns whether there were any.
    pub(super) fn trigger(&mut self, signal: &Signal) -> bool {
        let triggered = |grant: &&Granted| {
            self.defs().terms(grant.ability).is_some_and(|terms| terms.is_triggered_by(signal.event))
        };
        let grants: SmallVec<[_; 4]> =
            self.own().grants.iter().filter(triggered).map(|grant| (grant.id, grant.ability)).collect();
        for &(grant, ability) in &grants {
            let _refused_like_any_press = self.start_derived(grant, ability, &signal.payload);
        }
        !grants.is_empty()
    }

    fn follow_change(&mut self) {
        let defs = self.defs();
        let stopped = self.activations_where(|_, terms| match terms.is_passive() {
            true => self.own().check_tags(defs, terms, self.own().notes.knowledge).is_err(),
            false => terms.interrupted_by.iter().any(|tag| self.own().has(&defs.tags, *tag)),
        });
        for id in stopped {
            self.end(id, Ending::Cancelled);
        }
        for id in self.activations_where(|activation, _| activation.wait.is_some() && self.runs(activation.ability)) {
            let wait = self.own().activation(id).and_then(|activation| activation.wait.as_ref());
            if let Some(wake) = wait.into_iter().flat_map(|wait| &wait.until).find_map(|until| self.has_come(*until)) {
                self.wake(id, wake, self.tick().into());
            }
        }
        self.follow_latches();
    }

    fn has_come(&self, until: Until) -> Option<Wake> {
        let me = self.me();
        match until {
            _ if self.is_client() && self.defs().hides(until, self.audience()) => None,
            Until::Tag(tag) if me.has(tag) => Some(Wake::Tag(tag)),
            Until::NoTag(tag) if !me.has(tag) => Some(Wake::Tag(tag)),
            Until::Changes(attribute, from) if me.get(attribute) != from => Some(Wake::Attribute(attribute)),
            Until::AtMost(attribute, limit) if me.get(attribute) <= limit => Some(Wake::Attribute(attribute)),
            Until::AtLeast(attribute, limit) if me.get(attribute) >= limit => Some(Wake::Attribute(attribute)),
            Until::Teleport(count) if self.own().roles.teleports != count => Some(Wake::Teleport),
            _ => None,
        }
    }

    /// Fires each tag trigger and passive whose condition has come to hold, and arms those whose has not.
    fn follow_latches(&mut self) {
        let defs = self.defs();
        let audience = self.audience();
        let flipped = self.own().grants.iter().filter_map(|grant| {
            // No one asked for these, so a client takes its copy for the whole, and starts none on a guess.
            let terms = defs.terms(grant.ability).filter(|terms| terms.firing_audience.includes(audience))?;
            let holds = terms.triggers.iter().find_map(|trigger| match trigger {
                Trigger::Event(_) => None,
                Trigger::Tags(query) => Some(self.own().matches(&defs.tags, query)),
                // One that cannot start yet for another reason stays armed, and is tried at the next change.
                Trigger::Passive if grant.fired => Some(self.own().check_tags(defs, terms, Knowledge::Whole).is_ok()),
                Trigger::Passive => Some(self.own().check_start(defs, grant, self.tick(), Knowledge::Whole).is_ok()),
            })?;
            (holds != grant.fired).then_some((grant.id, grant.ability, holds))
        });
        for (id, ability, fire) in flipped.collect::<SmallVec<[_; 4]>>() {
            let Some(grant) = self.own_mut().grant_mut(id) else { continue };
            grant.fired = fire;
            if fire {
                let _refused_like_any_press = self.start_derived(id, ability, &Payload::default());
            }
        }
    }
}
