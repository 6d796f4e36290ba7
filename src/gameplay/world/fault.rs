//! Mistakes in a game's own code that only show when it runs.

use crate::base::codec::Difference;
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::prediction::UnknownKey;

/// A mistake in the game's code, found while it ran. The simulation skips the faulty part and goes on.
///
/// Each is an event, and is logged through `tracing` as an error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The game's code panicked. Its window was undone, or else that piece of code was cut short.
    #[error("{code} panicked{}: {message}", for_actor(*actor))]
    #[non_exhaustive]
    Panicked {
        /// The ability, effect, method of the game or callback, in words.
        code: String,
        /// The actor that it ran for or was asked about, if there is one.
        actor: Option<ActorId>,
        /// The panic's message.
        message: String,
    },
    /// A [`Position`](crate::Position) or an [`Angle`](crate::Angle) was made from a number that is not finite. If
    /// that was in a window, the window was undone.
    #[error("{code} made a `Position` or an `Angle` from a number that is not finite, for {actor}")]
    #[non_exhaustive]
    BadPosition {
        /// The ability or other code, in words.
        code: String,
        /// The actor that it ran for.
        actor: ActorId,
    },
    /// An actor cannot be sent to clients, so it is hidden from them until it can be.
    #[error("{actor}, whose body is a `{body}`, is hidden since it cannot be sent: {cause}")]
    #[non_exhaustive]
    Unsendable {
        /// The actor.
        actor: ActorId,
        /// The name of the body's type.
        body: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// An effect reads an amount that its spec lacks.
    #[error("effect {effect:?} was not applied: its spec has no amount {amount:?}; set it with `with_amount`")]
    #[non_exhaustive]
    MissingAmount {
        /// The effect's name.
        effect: String,
        /// The amount's name.
        amount: String,
    },
    /// An execution has asked for a capture that its effect does not have.
    #[error("effect {effect:?} does not capture {capture:?}, which its execution reads; add it with `capture_as`")]
    #[non_exhaustive]
    MissingCapture {
        /// The effect's name.
        effect: String,
        /// The capture's name.
        capture: String,
    },
    /// An ability finished without paying its cost or, if it has none, without starting its cooldown.
    #[error(
        "ability {ability:?} finished and never committed, so it was free; call `cx.commit()`, or `cx.waive()` if that is meant"
    )]
    #[non_exhaustive]
    NeverCommitted {
        /// The ability's name.
        ability: String,
    },
    /// Code has tried to change the base of an attribute that is always its formula.
    #[error("the base of {attribute:?} was not changed, since it is derived; change what it is derived from")]
    #[non_exhaustive]
    DerivedBase {
        /// The attribute's name.
        attribute: String,
    },
    /// An actor has hitboxes, and nothing puts them where its body is.
    #[error("`Game::rig` gives hitboxes, and `Game::pose` is not implemented, so they cannot follow their bodies")]
    NoPose,
    /// A call needs something that the rules were built without.
    #[error("`{call}` needs rules that have called `RulesBuilder::{needs}`")]
    #[non_exhaustive]
    NotSetUp {
        /// What was called.
        call: &'static str,
        /// The builder's method that it needs.
        needs: &'static str,
    },
    /// A call that is about the running ability was made where none is, such as in `Game::step` or in an execution.
    #[error("`{call}` is about the running ability, and was called outside of one")]
    #[non_exhaustive]
    OutsideAbility {
        /// What was called.
        call: &'static str,
    },
    /// An ability has asked for an aim to be checked, and has not declared one of that type.
    #[error("ability {ability:?} has called `check_aim`, and declares no aim of that type; add `AbilityDef::aim`")]
    #[non_exhaustive]
    NoAim {
        /// The ability's name.
        ability: String,
    },
    /// A number was infinite or not a number, and was not used.
    #[error("{what} is not a finite number, so it was left out")]
    #[non_exhaustive]
    NotFinite {
        /// Which number.
        what: String,
    },
    /// Abilities and effects kept setting one another off, and were cut for their depth or their number.
    #[error("a chain of triggers does not end and was cut: {}", names.join(" -> "))]
    #[non_exhaustive]
    EndlessChain {
        /// The abilities and effects in the chain, first to last.
        names: Vec<String>,
    },
    /// Steps have gone past their limit of work without waiting, and were undone.
    #[error("ability {ability:?} does too much at once, and was cut in its step {step}; give its loop a wait")]
    #[non_exhaustive]
    TooMuchWork {
        /// The ability's name.
        ability: String,
        /// The step that it had got to.
        step: String,
    },
    /// A value could not be stored, sent or read.
    #[error("{what} cannot be stored or read: {cause}")]
    #[non_exhaustive]
    BadData {
        /// Which value.
        what: String,
        /// What is wrong with it.
        cause: String,
    },
    /// An actor has as many of something as it may.
    #[error("an actor has {limit} {what} already, so {name:?} was left out")]
    #[non_exhaustive]
    Full {
        /// What it has too many of.
        what: &'static str,
        /// The limit.
        limit: usize,
        /// The name of the one that did not fit.
        name: String,
    },
    /// The same ticks were run twice from the same state, and came out differently. It is found only with
    /// `ClientConfig::check_determinism`.
    #[error("{code} is not deterministic: on tick {tick}, for {actor}, {} was {} and then {}", difference.field, difference.predicted, difference.actual)]
    #[non_exhaustive]
    NotDeterministic {
        /// The ability, or other code, after which the two runs first differ.
        code: String,
        /// The tick that the world was at.
        tick: Tick,
        /// The actor that differs.
        actor: ActorId,
        /// How it differs.
        difference: Difference,
    },
    /// A player was to foresee more actors than the limit. It is reported each time that the number goes past it.
    #[error("{player} is to foresee {wanted} actors, and the limit is {limit}, so the rest are watched")]
    #[non_exhaustive]
    TooManyForeseen {
        /// The player.
        player: PlayerId,
        /// How many were chosen.
        wanted: usize,
        /// The limit.
        limit: usize,
    },
    /// A callback was given to a [`Registrar`](crate::Registrar) for a key that is unknown, so it will never be called.
    #[error("a callback was dropped: {0}")]
    UnknownKey(UnknownKey),
    /// A handle was made by another `RulesBuilder`.
    #[error("{what} is not from these rules")]
    #[non_exhaustive]
    ForeignHandle {
        /// The kind of handle.
        what: &'static str,
    },
}

fn for_actor(actor: Option<ActorId>) -> String {
    actor.map(|actor| format!(" for {actor}")).unwrap_or_default()
}

/// Adds `fault` to those that wait to be reported, unless it is there or too many are.
pub(super) fn note(faults: &mut Vec<Fault>, fault: Fault) {
    const FAULTS_KEPT: usize = 64;
    if faults.len() < FAULTS_KEPT && !faults.contains(&fault) {
        faults.push(fault);
    }
}
