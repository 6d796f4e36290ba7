//! Whether an ability may start. These checks change nothing.

use smallvec::SmallVec;

use super::{Actor, Definitions, Knowledge};
use crate::base::id::{AbilityId, AttributeId, Audience, Erased, GrantId, TagId};
use crate::base::tick::Tick;
use crate::gameplay::ability::{Granted, Overlap, Refusal, Terms, Until};
use crate::gameplay::effect::Adjusted;

pub(crate) type Bill = SmallVec<[(AttributeId, f32); 4]>;

impl<B> Actor<B> {
    /// The grant of `ability` that a command means.
    pub(crate) fn pick_grant(&self, ability: AbilityId<Erased>, grant: Option<GrantId>) -> Result<&Granted, Refusal> {
        let wanted = |held: &&Granted| held.ability == ability && grant.is_none_or(|grant| held.id == grant);
        self.grants.iter().find(wanted).ok_or(Refusal::NotGranted)
    }

    pub(crate) fn waits_for_press(&self, grant: GrantId) -> bool {
        self.activations.iter().any(|activation| activation.grant == grant && activation.waits_for(Until::Press))
    }

    pub(crate) fn check_start(
        &self,
        defs: &Definitions,
        grant: &Granted,
        now: Tick,
        knowledge: Knowledge,
    ) -> Result<(), Refusal> {
        let terms = defs.terms(grant.ability).ok_or(Refusal::NotGranted)?;
        self.check_tags(defs, terms, knowledge)?;
        let mut running = 0;
        for other in &self.activations {
            if other.grant == grant.id {
                running += 1;
            } else if defs.terms(other.ability).is_some_and(|other| defs.tags.any_is_a(&terms.tags, &other.blocks)) {
                return Err(Refusal::Busy(other.ability));
            }
        }
        match terms.overlap {
            Overlap::Refuse if running > 0 => return Err(Refusal::AlreadyActive),
            Overlap::UpTo(most) if running >= usize::from(most) => return Err(Refusal::AlreadyActive),
            _ => {}
        }
        self.check_cooldown(defs, terms, grant, now)?;
        self.bill(defs, terms, grant.level, &[], knowledge).map(drop)
    }

    pub(crate) fn check_tags(&self, defs: &Definitions, terms: &Terms, knowledge: Knowledge) -> Result<(), Refusal> {
        let is_whole = knowledge == Knowledge::Whole;
        let is_known = |tag: &TagId| is_whole || defs.tags.audience(*tag) != Audience::Server;
        let held = self.tags.iter().map(|held| held.0).filter(is_known);
        let has = |tag: TagId| held.clone().any(|held| defs.tags.is_a(held, tag));

        if let Some(tag) = terms.blocked_by.iter().chain(&terms.interrupted_by).find(|tag| has(**tag)) {
            return Err(Refusal::Blocked(*tag));
        }
        let is_missing = |tag: &&TagId| !has(**tag) && (is_whole || !defs.tags.may_be_hidden(**tag));
        if let Some(tag) = terms.required.iter().find(is_missing) {
            return Err(Refusal::Missing(*tag));
        }
        let fails = terms.conditions.iter().any(|query| match knowledge {
            Knowledge::Whole => !query.matches(&defs.tags, &held),
            Knowledge::Owners => query.matches_for_owner(&defs.tags, &held) == Some(false),
        });
        if fails { Err(Refusal::Condition) } else { Ok(()) }
    }

    pub(crate) fn check_cooldown(
        &self,
        defs: &Definitions,
        terms: &Terms,
        grant: &Granted,
        now: Tick,
    ) -> Result<(), Refusal> {
        match self.cooldown(defs, terms, grant, now) {
            Some((_, ends)) => Err(Refusal::Cooldown { left: defs.rate.duration(ends.since(now)) }),
            None => Ok(()),
        }
    }

    /// Stops bringing back the charges that its grants can no longer store. Otherwise it would wait for all of them.
    pub(crate) fn drop_lost_charges(&mut self, defs: &Definitions, now: Tick) {
        for index in 0..self.grants.len() {
            let grant = &self.grants[index];
            let Some(terms) = defs.terms(grant.ability) else { continue };
            let most = self.most_charges(defs, terms, grant.level);
            let recharges = &mut self.grants[index].recharges;
            let over = recharges.iter().filter(|recharge| recharge.1 <= now).count();
            recharges.truncate(over + usize::from(most));
        }
    }

    /// From when until when the grant is held up, by its own cooldown or by a shared one.
    pub(crate) fn cooldown(
        &self,
        defs: &Definitions,
        terms: &Terms,
        grant: &Granted,
        now: Tick,
    ) -> Option<(Tick, Tick)> {
        // More may be on their way back than it can store, if it has lost a charge since they were spent.
        let surplus = grant.recharging(now).count().checked_sub(self.most_charges(defs, terms, grant.level).into());
        let own = surplus.and_then(|surplus| grant.recharging(now).nth(surplus));
        let shared = self
            .cooldowns
            .iter()
            .filter(|running| running.2 > now && terms.shared_cooldowns.iter().any(|shared| shared.0 == running.0));
        shared.map(|running| (running.1, running.2)).chain(own).max_by_key(|span| span.1)
    }

    /// The cost, summed by attribute. `prices` is the part that the arguments set.
    pub(crate) fn costs(
        &self,
        defs: &Definitions,
        terms: &Terms,
        level: u16,
        prices: &[(AttributeId, f32)],
        knowledge: Knowledge,
    ) -> Result<Bill, Refusal> {
        let is_unknown =
            |attribute| knowledge == Knowledge::Owners && defs.attribute_audience(attribute) == Audience::Server;
        let known = terms.costs.iter().filter(|(_, magnitude)| !magnitude.reads(&defs.tunables, &is_unknown));
        let parts = known.map(|(attribute, magnitude)| (*attribute, self.evaluate_own(defs, magnitude, level)));
        let not_negative = |amount: f32| if amount < 0.0 { 0.0 } else { amount };
        let mut bill = Bill::new();
        for (attribute, amount) in parts.chain(prices.iter().copied()).filter(|part| !is_unknown(part.0)) {
            if !amount.is_finite() {
                return Err(Refusal::NotFinite);
            }
            match bill.iter_mut().find(|item| item.0 == attribute) {
                Some(item) => item.1 += not_negative(amount),
                None => bill.push((attribute, not_negative(amount))),
            }
        }
        let modifiers = self.modifiers_for(defs, terms, Adjusted::Cost);
        for (_, amount) in &mut bill {
            *amount = not_negative(modifiers.adjust(*amount));
        }
        Ok(bill)
    }

    /// The same, if it is payable in full from the base values.
    pub(crate) fn bill(
        &self,
        defs: &Definitions,
        terms: &Terms,
        level: u16,
        prices: &[(AttributeId, f32)],
        knowledge: Knowledge,
    ) -> Result<Bill, Refusal> {
        let bill = self.costs(defs, terms, level, prices, knowledge)?;
        for &(attribute, amount) in &bill {
            let floor = defs.attribute(attribute).and_then(|def| def.min.as_ref());
            let floor = floor.map_or(0.0, |min| self.evaluate_own(defs, min, 1));
            let short = amount - (self.value(attribute).base - floor);
            if short > 0.0 {
                return Err(Refusal::Cost { attribute, short });
            }
        }
        Ok(bill)
    }
}
