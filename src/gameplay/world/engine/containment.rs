//! Running the game's code so that a mistake in it costs no more than that code.

use super::reactions::ChainLink;
use super::{CallFrame, Engine};
use crate::base::id::{AbilityId, EffectId, Erased};
use crate::base::space;
use crate::base::unwind;
use crate::gameplay::ability::Refusal;
use crate::gameplay::stage::StageId;
use crate::gameplay::world::{Fault, Game};

/// The code that the library has called, for a fault to name.
#[derive(Clone, Copy)]
pub(super) enum EntryPoint {
    Step,
    Ability(AbilityId<Erased>),
    Execution(EffectId),
    Stage(StageId<Erased>),
    /// A window of no ability, such as a server's edit.
    Window,
}

/// Where the engine was when it called the game's code.
pub(super) struct CallMark {
    frame: CallFrame,
    /// The length of the chain.
    depth: usize,
}

/// What some code returned or panicked with, and whether the positions that it made were finite.
pub(in crate::gameplay::world) type Guarded<T> = (Result<T, String>, space::Finiteness);

#[inline]
pub(in crate::gameplay::world) fn guard<T>(code: impl FnOnce() -> T) -> Guarded<T> {
    space::watch_numbers(|| unwind::catch(code))
}

impl<G: Game> Engine<'_, G> {
    /// Runs `body`, and reports a fault if it panics or makes a position from a number that is not finite.
    ///
    /// The calls that a panic cut short are closed, but what they changed is the caller's to undo.
    #[inline]
    pub(super) fn contain<T>(&mut self, entry: EntryPoint, body: impl FnOnce(&mut Self) -> T) -> Result<T, Refusal> {
        let mark = self.call_mark();
        let outcome = guard(|| body(self));
        self.judge(entry, mark, outcome)
    }

    /// Runs code that the library calls in the middle of its own work. A window can undo all of that work. Without
    /// one, the library must get to finish it.
    pub(super) fn run_contained(&mut self, entry: EntryPoint, body: impl FnOnce(&mut Self)) {
        if self.work.journal.open_window.is_some() {
            body(self);
        } else {
            let _the_code_ends_there = self.contain(entry, body);
        }
    }

    #[inline]
    pub(super) fn call_mark(&self) -> CallMark {
        CallMark { frame: self.work.frame, depth: self.work.cascade.chain.len() }
    }

    /// The second half of [`contain`](Self::contain), for code that was called at `mark`.
    #[inline]
    pub(super) fn judge<T>(&mut self, entry: EntryPoint, mark: CallMark, outcome: Guarded<T>) -> Result<T, Refusal> {
        let CallMark { frame, depth } = mark;
        match outcome {
            (Ok(value), space::Finiteness::Finite) => Ok(value),
            (Ok(_), space::Finiteness::NotFinite) => {
                self.fault(Fault::BadPosition { code: self.describe(entry), actor: frame.actor });
                Err(Refusal::NotFinite)
            }
            (Err(message), _) => {
                self.recover(entry, message, frame, depth);
                Err(Refusal::Panicked)
            }
        }
    }

    /// Like [`contain`](Self::contain), and all that `body` did is undone if it fails.
    pub(super) fn contain_whole<T>(
        &mut self,
        entry: EntryPoint,
        body: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, Refusal> {
        let savepoint = self.save();
        let result = self.contain(entry, body);
        match result {
            Ok(_) => self.keep(savepoint),
            Err(_) => self.undo(savepoint),
        }
        result
    }

    /// Reports a panic, and goes back to `frame`. Unwinding has left the frame and the chain as they were at the panic.
    #[cold]
    fn recover(&mut self, entry: EntryPoint, message: String, frame: CallFrame, depth: usize) {
        let mut code = self.describe(entry);
        let innermost_effect = self.work.cascade.chain[depth..].iter().rev().find_map(|link| match link {
            ChainLink::Effect(effect) => Some(*effect),
            ChainLink::Ability(_) | ChainLink::Stage(_) => None,
        });
        if let Some(effect) = innermost_effect {
            code = format!("{}, in {code},", self.describe(EntryPoint::Execution(effect)));
        }
        self.work.frame = frame;
        self.work.cascade.chain.truncate(depth);
        self.fault(Fault::Panicked { code, actor: Some(frame.actor), message });
    }

    #[cold]
    fn describe(&self, entry: EntryPoint) -> String {
        let defs = self.defs();
        match entry {
            EntryPoint::Step => "`Game::step`".to_owned(),
            EntryPoint::Ability(ability) => format!("ability {:?}", defs.abilities.name(ability.index())),
            EntryPoint::Execution(effect) => format!("effect {:?}", defs.effects.name(effect.index())),
            EntryPoint::Stage(stage) => format!("stage {:?}", self.rules.stages.name(stage.index())),
            EntryPoint::Window => "a window".to_owned(),
        }
    }
}
