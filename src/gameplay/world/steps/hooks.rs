//! Running the steps that abilities have for a point in the game's code.

use super::runner::{Halt, Runner};
use super::stepped::program_of;
use crate::base::codec::Payload;
use crate::base::id::{AbilityId, ActorId, Erased};
use crate::gameplay::ability::{Ending, Refusal};
use crate::gameplay::stage::HookId;
use crate::gameplay::steps::{Datum, StepState};
use crate::gameplay::world::ability::bad_state;
use crate::gameplay::world::{Cx, Game};

impl<G: Game> Cx<'_, G> {
    /// Runs the steps that this actor's waiting abilities have for `hook`, the oldest first. They are given `target` and
    /// `amount`, and may change the amount. Steps that refuse are undone, and their ability goes on waiting.
    ///
    /// An ability whose own steps have led here is left out, so one that deals damage on a hit does not set itself off.
    pub fn run_hook(&mut self, hook: HookId, target: ActorId, amount: &mut f32) {
        let programs = &self.engine.defs().programs;
        for id in self.engine.waiting_activations(|ability| programs.has_hook(ability, hook.0)) {
            let _it_goes_on_waiting = self.attempt(|cx| {
                let Some((pause, ability, stored)) = cx.engine.pause(id) else { return Ok(()) };
                let (state, changed) = cx.join_in(hook, (ability, &stored), target, *amount)?;
                cx.engine.unpause(pause, state);
                *amount = changed;
                Ok(())
            });
        }
    }

    /// Returns the activation's new state, and the amount.
    fn join_in(
        &mut self,
        hook: HookId,
        (ability, stored): (AbilityId<Erased>, &Payload),
        target: ActorId,
        amount: f32,
    ) -> Result<(Payload, f32), Refusal> {
        let mut state: StepState = stored.decode().map_err(|_| Refusal::BadState)?;
        let program = program_of(self, ability, &state).ok_or(Refusal::BadState)?;
        let &(_, start, slots) = program.hooks.iter().find(|it| it.0 == hook.0).ok_or(Refusal::NotWaiting)?;
        let waiting_at = std::mem::replace(&mut state.at, start);
        state.set(slots[0], Datum::Actor(target));
        state.set(slots[1], Datum::Number(amount));
        if (Runner { program, state: &mut state }).run(self)? == Halt::Ended {
            self.waive();
            self.engine.end_running(Ending::Finished);
        }
        let amount = state.get(slots[1]).map_or(amount, Datum::number);
        state.at = waiting_at;
        state.retain(|slot| !slots.contains(&slot) && program.is_live(slot, waiting_at));
        Ok((Payload::encode(&state).map_err(|error| bad_state(self, &error))?, amount))
    }
}
