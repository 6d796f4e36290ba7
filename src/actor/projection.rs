//! An actor as one audience may know it.

use super::{Actor, Allowance, Definitions, Dice};
use crate::ability::{Activation, Until};
use crate::attribute::{Aggregate, Capture, Side};
use crate::codec::Payload;
use crate::effect::Applied;
use crate::id::{ActorId, AttributeId, Audience};

impl<B> Actor<B> {
    /// Makes this a copy of `whole` with only what `viewer` may know. The body is left to the caller.
    ///
    /// Projecting a projection changes nothing, so a client can project its prediction and compare.
    pub(crate) fn project_from(&mut self, whole: &Self, defs: &Definitions, viewer: Audience) {
        self.copy_all_but_body(whole);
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
                let hidden = whole.aggregate(defs, attribute, |effect| !shown(effect));
                self.veiled.extend((hidden != Aggregate::NONE).then_some((attribute, hidden)));
            }
        }
        for effect in &mut self.effects {
            let own = effect.spec.instigator == id;
            effect.spec.captured.retain(|captured| may_know(captured.0, own, defs, viewer));
        }
        self.tags.retain(|tag| defs.tags.audience(tag).includes(viewer));
        self.loose_tags.retain(|tag| defs.tags.audience(tag).includes(viewer));
        self.cues.retain(|cue| defs.lasting_cues.get(cue.index()).is_some_and(|audience| audience.includes(viewer)));
        if viewer == Audience::Everyone {
            self.grants.clear();
            self.activations.clear();
            self.cooldowns.clear();
            self.buffered = None;
            self.dice = Dice::default();
            self.allowance = Allowance::default();
        }
        for grant in &mut self.grants {
            grant.fired &= defs.terms(grant.ability).is_some_and(|terms| !terms.fires_on_hidden_tag);
        }
        for activation in &mut self.activations {
            conceal(activation, defs, viewer);
        }
    }
}

/// Takes out of an activation what would tell of a hidden tag, attribute, effect or cue.
fn conceal(activation: &mut Activation, defs: &Definitions, viewer: Audience) {
    let is_server_only = defs.is_server_only(activation.ability);
    if is_server_only {
        activation.state = Payload::default();
    }
    if let Some(wait) = &mut activation.wait {
        // Of a wait that it does not run, a client needs only what its commands can answer.
        let is_for_commands = |until: Until| matches!(until, Until::Event(_) | Until::Release);
        wait.until.retain(|until| if is_server_only { is_for_commands(*until) } else { !defs.hides(*until) });
    }
    activation.held_effects.retain(|(_, effect)| defs.effect(*effect).is_some_and(|def| def.audience.includes(viewer)));
    activation.held_cues.retain(|cue| defs.lasting_cues.get(cue.index()).is_some_and(|it| it.includes(viewer)));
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
