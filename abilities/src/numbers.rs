//! The numbers of the ready-made abilities, each of which is a tunable that is named after its ability.

use precast::AimShape;
use precast::prelude::*;

/// Registers `value` as `<name>.<part>`, and returns what reads that. It is never below zero.
pub(crate) fn tunable<G: Game>(rules: &mut RulesBuilder<G>, name: &str, part: &str, value: &Magnitude) -> Magnitude {
    rules.unsigned_tunable(&format!("{name}.{part}"), value.clone()).into()
}

/// A [`tunable`] that means something below zero, as a pull or an amount that is added to health does.
pub(crate) fn signed<G: Game>(rules: &mut RulesBuilder<G>, name: &str, part: &str, value: &Magnitude) -> Magnitude {
    rules.tunable(&format!("{name}.{part}"), value.clone()).into()
}

/// `magnitude` as a whole number, which is zero for what is negative or not a number.
pub(crate) fn count<G: Game>(cx: &Cx<G>, magnitude: &Magnitude) -> u16 {
    cx.evaluate(magnitude) as u16
}

/// The running ability's aim, with the caster's talents counted.
pub(crate) fn declared_aim<G: Game>(cx: &Cx<G>) -> Result<AimShape, Refusal> {
    cx.running_grant().and_then(|grant| grant.aim()).ok_or(Refusal::NotGranted)
}
