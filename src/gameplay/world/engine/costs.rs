//! Paying for an ability, and its cooldowns.

use std::time::Duration;

use smallvec::SmallVec;

use super::Engine;
use crate::base::codec::Payload;
use crate::base::id::{AbilityId, ActorId, AttributeId, CooldownId};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::ability::{Granted, Refusal, Terms};
use crate::gameplay::actor::{Actor, Bill, Knowledge};
use crate::gameplay::world::{Game, Machine};

impl<'a, G: Game> Engine<'a, G> {
    pub(crate) fn commit(&mut self) -> Result<(), Refusal> {
        if self.work.frame.running.is_some_and(|running| running.committed) {
            return Ok(());
        }
        let (terms, grant) = self.own_terms()?;
        self.own().check_cooldown(self.defs(), terms, grant, self.tick())?;
        let bill = self.bill()?;
        self.start_cooldown()?;
        self.settle_bill(&bill);
        if let Some(running) = &mut self.work.frame.running {
            running.committed = true;
        }
        Ok(())
    }

    pub(crate) fn pay(&mut self) -> Result<(), Refusal> {
        let bill = self.bill()?;
        self.settle_bill(&bill);
        Ok(())
    }

    /// Runs a check of this actor with all that this machine knows.
    ///
    /// A reason that the owner could have found comes first. Any other is marked to be withheld from them.
    pub(super) fn check<T>(
        &mut self,
        check: impl Fn(&Actor<G::Body>, Knowledge) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let actor = self.own();
        let result = check(actor, actor.notes.knowledge);
        if let Err(refusal) = result
            && self.host.machine() == Machine::Server
        {
            check(actor, Knowledge::Owners)?;
            self.work.cascade.withheld = Some(refusal);
        }
        result
    }

    fn bill(&mut self) -> Result<Bill, Refusal> {
        let defs = self.defs();
        let terms = self.own_terms()?.0;
        let level = self.level();
        let running = self.work.frame.running.map(|running| running.id);
        self.check(|actor, knowledge| {
            let prices = running.and_then(|id| actor.activation(id)).map_or(&[][..], |activation| &activation.prices);
            actor.bill(defs, terms, level, prices, knowledge)
        })
    }

    /// The part of a cost that `args` set, if the whole can be paid.
    pub(super) fn prices(
        &mut self,
        terms: &Terms,
        level: u16,
        args: &Payload,
    ) -> Result<Vec<(AttributeId, f32)>, Refusal> {
        let defs = self.defs();
        let mut prices = Vec::new();
        for (attribute, pricing) in &terms.prices {
            let price = pricing.of(args).ok_or(Refusal::BadArguments)?;
            prices.push((*attribute, self.own().evaluate_own(defs, &price, level)));
        }
        if !prices.is_empty() {
            self.check(|actor, knowledge| actor.bill(defs, terms, level, &prices, knowledge))?;
        }
        Ok(prices)
    }

    fn settle_bill(&mut self, bill: &Bill) {
        for &(attribute, amount) in bill {
            self.add_base(self.id(), attribute, -amount);
        }
        self.waive();
    }

    pub(crate) fn waive(&mut self) {
        self.running_for("Cx::waive");
        let Some(running) = &mut self.work.frame.running else { return };
        running.has_settled = true;
        let id = running.id;
        if self.own().activation(id).is_some_and(|activation| activation.owes)
            && let Some(activation) = self.own_mut().activation_mut(id)
        {
            activation.owes = false;
        }
    }

    pub(crate) fn start_cooldown(&mut self) -> Result<(), Refusal> {
        let now = self.tick();
        let (terms, grant) = self.own_terms()?;
        self.own().check_cooldown(self.defs(), terms, grant, now)?;
        let grant = grant.id;
        let queued_until = self.own_grant().and_then(|grant| grant.recharging(now).last()).map(|recharge| recharge.1);
        let seconds = self.own().cooldown_seconds(self.defs(), terms, self.level());
        let own = seconds.map(|seconds| self.cooldown_span(seconds, queued_until)).transpose()?;
        let mut shared = SmallVec::<[_; 4]>::new();
        for (id, duration) in &terms.shared_cooldowns {
            let (begins, ends) = self.cooldown_span(self.evaluate(duration), None)?;
            shared.push((*id, begins, ends));
        }
        let actor = self.own_mut();
        actor.cooldowns.retain(|running| running.2 > now);
        actor.cooldowns.extend(shared);
        if let (Some(recharge), Some(grant)) = (own, actor.grant_mut(grant)) {
            grant.recharges.retain(|recharge| recharge.1 > now);
            grant.recharges.push(recharge);
        }
        if !terms.has_cost() {
            self.waive();
        }
        Ok(())
    }

    /// From when until when a cooldown of `seconds` runs, if it starts now or when the charges ahead of it are back.
    ///
    /// One that this actor's timer has led to counts from when that was due, as the timer's next round does. The two
    /// then end on the same tick, and automatic fire never finds its own cooldown in the way.
    fn cooldown_span(&self, seconds: f32, queued_until: Option<Tick>) -> Result<(Tick, Tick), Refusal> {
        if !seconds.is_finite() {
            return Err(Refusal::NotFinite);
        }
        let parts = self.rate().parts_of_secs(seconds);
        let begins = queued_until.unwrap_or(self.tick());
        let fired = self.work.cascade.fired.filter(|(actor, _)| *actor == self.id() && queued_until.is_none());
        let ends = match fired {
            _ if seconds <= 0.0 => begins,
            Some((_, due)) => due.plus(parts).nearest().max(begins),
            None => Moment::from(begins).plus(parts).nearest().max(begins + 1),
        };
        Ok((begins, ends))
    }

    pub(crate) fn shorten_cooldown<A>(&mut self, id: ActorId, ability: AbilityId<A>, by: Duration) {
        let ticks = self.rate().ticks(by);
        let grants = self.touch(id).into_iter().flat_map(|actor| &mut actor.grants);
        for recharge in grants.filter(|grant| grant.ability == ability).flat_map(|grant| &mut grant.recharges) {
            *recharge = (recharge.0 - ticks, recharge.1 - ticks);
        }
    }

    pub(crate) fn shorten_shared_cooldown(&mut self, id: ActorId, cooldown: CooldownId, by: Duration) {
        let ticks = self.rate().ticks(by);
        let cooldowns = self.touch(id).into_iter().flat_map(|actor| &mut actor.cooldowns);
        for running in cooldowns.filter(|running| running.0 == cooldown) {
            *running = (cooldown, running.1 - ticks, running.2 - ticks);
        }
    }

    pub(super) fn own_grant(&self) -> Option<&Granted> {
        self.own().grant(self.work.frame.running?.grant)
    }

    fn own_terms(&self) -> Result<(&'a Terms, &Granted), Refusal> {
        let grant = self.own_grant().ok_or(Refusal::NotGranted)?;
        Ok((self.defs().terms(grant.ability).ok_or(Refusal::NotGranted)?, grant))
    }
}
