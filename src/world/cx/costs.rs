//! Paying for an ability, and its cooldowns.

use std::time::Duration;

use smallvec::SmallVec;

use super::Cx;
use crate::ability::{Granted, Refusal, Terms};
use crate::actor::{Actor, Bill, Knowledge};
use crate::attribute::Magnitude;
use crate::id::{AbilityId, ActorId, CooldownId};
use crate::tick::Moment;
use crate::world::{Game, Machine};

impl<'a, G: Game> Cx<'a, G> {
    /// Pays the running ability's cost and starts its cooldowns. A second call in the same step does nothing,
    /// and one after a wait pays again.
    ///
    /// # Errors
    /// If a cooldown is running or the cost cannot be paid in full. Nothing is then paid or started.
    pub fn commit(&mut self) -> Result<(), Refusal> {
        if self.frame.running.is_some_and(|running| running.committed) {
            return Ok(());
        }
        let (terms, grant) = self.own_terms()?;
        self.own().check_cooldown(self.defs(), terms, grant, self.tick())?;
        let bill = self.bill()?;
        self.start_cooldown()?;
        self.settle_bill(&bill);
        if let Some(running) = &mut self.frame.running {
            running.committed = true;
        }
        Ok(())
    }

    /// Pays the running ability's cost, and leaves its cooldowns alone.
    ///
    /// # Errors
    /// If the cost cannot be paid in full.
    pub fn pay(&mut self) -> Result<(), Refusal> {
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
            self.work.piece.withheld = Some(refusal);
        }
        result
    }

    fn bill(&mut self) -> Result<Bill, Refusal> {
        let defs = self.defs();
        let terms = self.own_terms()?.0;
        let level = self.level();
        self.check(|actor, knowledge| actor.bill(defs, terms, level, knowledge))
    }

    fn settle_bill(&mut self, bill: &Bill) {
        for &(attribute, amount) in bill {
            self.add_base(self.id(), attribute, -amount);
        }
    }

    /// Spends a charge of the running ability and starts its shared cooldowns. It works in the end hook
    /// too, for a cooldown that begins when the ability is over.
    ///
    /// # Errors
    /// If a cooldown is running already.
    pub fn start_cooldown(&mut self) -> Result<(), Refusal> {
        let now = self.tick();
        let (terms, grant) = self.own_terms()?;
        self.own().check_cooldown(self.defs(), terms, grant, now)?;
        let ticks = |magnitude: &Magnitude| match self.evaluate(magnitude) {
            seconds if !seconds.is_finite() => Err(Refusal::NotFinite),
            seconds if seconds <= 0.0 => Ok(0),
            seconds => Ok(Moment::default().plus(self.rate().parts_of_secs(seconds)).nearest().get().max(1)),
        };
        let grant = grant.id;
        let own = terms.cooldown.as_ref().map(ticks).transpose()?;
        let shared = terms.shared_cooldowns.iter().map(|(id, duration)| Ok((*id, now, now + ticks(duration)?)));
        let shared: SmallVec<[_; 4]> = shared.collect::<Result<_, Refusal>>()?;
        let actor = self.own_mut();
        actor.cooldowns.retain(|running| running.2 > now);
        actor.cooldowns.extend(shared);
        if let (Some(ticks), Some(grant)) = (own, actor.grant_mut(grant)) {
            grant.recharges.retain(|recharge| recharge.1 > now);
            let begins = grant.recharges.last().map_or(now, |recharge| recharge.1);
            grant.recharges.push((begins, begins + ticks));
        }
        Ok(())
    }

    /// Brings forward the cooldown and charges of each of an actor's grants of `ability`.
    /// [`Duration::MAX`] resets them.
    pub fn shorten_cooldown<A>(&mut self, id: ActorId, ability: AbilityId<A>, by: Duration) {
        let ticks = self.rate().ticks(by);
        let grants = self.touch(id).into_iter().flat_map(|actor| &mut actor.grants);
        for recharge in grants.filter(|grant| grant.ability == ability).flat_map(|grant| &mut grant.recharges) {
            *recharge = (recharge.0 - ticks, recharge.1 - ticks);
        }
    }

    /// Brings forward the end of one of an actor's shared cooldowns.
    pub fn shorten_shared_cooldown(&mut self, id: ActorId, cooldown: CooldownId, by: Duration) {
        let ticks = self.rate().ticks(by);
        let cooldowns = self.touch(id).into_iter().flat_map(|actor| &mut actor.cooldowns);
        for running in cooldowns.filter(|running| running.0 == cooldown) {
            *running = (cooldown, running.1 - ticks, running.2 - ticks);
        }
    }

    pub(super) fn own_grant(&self) -> Option<&Granted> {
        self.own().grant(self.frame.running?.grant)
    }

    fn own_terms(&self) -> Result<(&'a Terms, &Granted), Refusal> {
        let grant = self.own_grant().ok_or(Refusal::NotGranted)?;
        Ok((self.defs().terms(grant.ability).ok_or(Refusal::NotGranted)?, grant))
    }
}
