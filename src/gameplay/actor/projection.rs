//! An actor as one audience may know it.

use super::tally::Tally;
use super::{Actor, Allowance, Definitions, Dice, Knowledge, Standpoint, Timeline};
use crate::base::codec::Payload;
use crate::base::id::{ActorId, AmountId, AttributeId, Audience};
use crate::gameplay::ability::{Activation, Until};
use crate::gameplay::attribute::{Capture, Side};
use crate::gameplay::effect::{Applied, EffectDef};

impl<B> Actor<B> {
    /// Makes this a copy of `whole` with only what a client may know from `standpoint`. The body is left to
    /// the caller.
    ///
    /// Projecting a projection changes nothing, so a client can project its prediction and compare.
    pub(crate) fn project_from(&mut self, whole: &Self, defs: &Definitions, standpoint: Standpoint) {
        let Standpoint { timeline, audience: viewer } = standpoint;
        self.copy_all_but_body(whole);
        self.notes.knowledge = Knowledge::Owners;
        self.is_allied = viewer == Audience::Allies;
        self.seen_by.clear();
        self.foresight.take_if(|_| timeline != Timeline::Foreseen);
        let id = whole.id;
        let shown = |effect: &Applied| is_shown(effect, id, defs, viewer);
        self.effects.retain(shown);
        let any_hidden = self.effects.len() < whole.effects.len();
        self.veiled.clear();
        for (index, value) in self.attributes.iter_mut().enumerate() {
            let attribute = AttributeId(index as u16);
            if !defs.attribute_audience(attribute).includes(viewer) {
                *value = defs.template.value(attribute);
            } else if any_hidden || !whole.veiled.is_empty() {
                let hidden = whole.tally(defs, attribute, value.base, &|effect| !shown(effect));
                self.veiled.extend((hidden != Tally::NONE).then_some((attribute, hidden)));
            }
        }
        for effect in &mut self.effects {
            let own = effect.spec.instigator == id;
            effect.spec.captured.retain(|captured| may_know(captured.0, own, defs, viewer));
            if let Some(def) = defs.effect(effect.spec.effect).filter(|def| def.is_held()) {
                effect.spec.amounts.retain(|(amount, _)| !tells_hidden_attribute(def, *amount, defs, viewer));
            }
        }
        self.tags.retain(|tag| defs.tags.audience(tag).includes(viewer));
        self.loose_tags.retain(|tag| defs.tags.audience(tag).includes(viewer));
        self.showings.retain(|it| defs.lasting_cues.get(it.cue.index()).is_some_and(|cue| cue.includes(viewer)));
        if viewer != Audience::Owner {
            self.keep_public_abilities(defs, timeline);
            self.buffered = None;
            self.dice = Dice::default();
            self.allowance = Allowance::default();
            self.shoves.clear();
        }
        for grant in &mut self.grants {
            grant.fired &= defs.terms(grant.ability).is_some_and(|terms| terms.firing_audience.includes(viewer));
        }
        for activation in &mut self.activations {
            conceal(activation, defs, viewer);
        }
    }

    /// Their grants let a player who takes the actor over press them at once. Only one who runs the actor has a use
    /// for their activations.
    fn keep_public_abilities(&mut self, defs: &Definitions, timeline: Timeline) {
        let public = |ability| defs.terms(ability).filter(|terms| terms.is_public);
        self.grants.retain(|grant| public(grant.ability).is_some());
        self.activations.retain(|activation| timeline.is_simulated() && public(activation.ability).is_some());
        let terms = self.grants.iter().filter_map(|grant| public(grant.ability));
        let shared = terms.flat_map(|terms| &terms.shared_cooldowns);
        self.cooldowns.retain(|running| shared.clone().any(|shared| shared.0 == running.0));
    }
}

/// Takes out of an activation what would tell of a hidden tag, attribute, effect or cue.
fn conceal(activation: &mut Activation, defs: &Definitions, viewer: Audience) {
    let is_server_only = defs.is_server_only(activation.ability);
    if is_server_only {
        activation.state = Payload::default();
        activation.owes = false;
        activation.prices.clear();
        activation.held_spawns.clear();
    }
    if let Some(wait) = &mut activation.wait {
        // Of a wait that it does not run, a client needs only what its commands can answer.
        let is_for_commands = |until: Until| matches!(until, Until::Event(_) | Until::Release | Until::Press);
        wait.until.retain(|until| if is_server_only { is_for_commands(*until) } else { !defs.hides(*until, viewer) });
    }
    activation.held_effects.retain(|(_, effect)| defs.effect(*effect).is_some_and(|def| def.audience.includes(viewer)));
    activation.held_cues.retain(|cue| defs.lasting_cues.get(cue.index()).is_some_and(|it| it.includes(viewer)));
}

/// Whether `amount` sizes a held effect's modifiers only on attributes that `viewer` is not told of, as a hidden
/// shield's points do.
fn tells_hidden_attribute(def: &EffectDef, amount: AmountId, defs: &Definitions, viewer: Audience) -> bool {
    let mut sized = def.modifiers.iter().filter(|modifier| modifier.magnitude.reads_amount(amount)).peekable();
    sized.peek().is_some() && sized.all(|modifier| !defs.attribute_audience(modifier.attribute).includes(viewer))
}

/// A held effect whose size comes from a hidden number is hidden with it, and its modifiers are veiled.
fn is_shown(effect: &Applied, target: ActorId, defs: &Definitions, viewer: Audience) -> bool {
    let own = effect.spec.instigator == target;
    defs.effect(effect.spec.effect).is_some_and(|def| {
        def.audience.includes(viewer)
            && (!def.is_held() || effect.spec.captured.iter().all(|captured| may_know(captured.0, own, defs, viewer)))
    })
}

/// Owning the target gives no right to another instigator's numbers.
fn may_know(capture: Capture, own: bool, defs: &Definitions, viewer: Audience) -> bool {
    let viewer = if capture.side == Side::Target || own { viewer } else { Audience::Everyone };
    defs.attribute_audience(capture.attribute).includes(viewer)
}
