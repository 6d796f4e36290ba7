//! A bounded buffer of inputs and the states that they led to, and the replay that corrects it.
//!
//! It knows nothing of abilities or connections, so it can predict any simulation.
//!
//! ```
//! use std::num::NonZeroUsize;
//! use precast::{Tick, reconcile::Buffer};
//!
//! let mut buffer = Buffer::new(NonZeroUsize::new(64).unwrap());
//! for tick in 0..10 {
//!     buffer.push(Tick::new(tick), 1, &(tick + 1))?;
//! }
//! // The server says that the state at tick 5 was 100. Ticks 6 to 9 run again on top of that.
//! buffer.reconcile(Tick::new(5), &100, |state, _tick, input| *state += input)?;
//! assert_eq!(buffer.head(), Some((Tick::new(9), &104)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::VecDeque;
use std::mem;
use std::num::NonZeroUsize;

use crate::base::tick::Tick;

#[derive(Clone, Debug)]
struct BufferedTick<I, S> {
    tick: Tick,
    input: I,
    state: S,
}

/// Inputs for consecutive ticks, each with the state that it led to.
///
/// States are copied with [`Clone::clone_from`] into slots that are reused. If your state implements
/// that without allocating, neither a push nor a replay allocates once the buffer is warm.
#[derive(Clone, Debug)]
pub struct Buffer<I, S> {
    capacity: NonZeroUsize,
    slots: VecDeque<BufferedTick<I, S>>,
    /// The newest acknowledged state. It is the head when there are no slots.
    base: Option<(Tick, S)>,
    spare: Vec<S>,
}

/// A replay needs an input that the buffer no longer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot replay: the input for tick {needed} is gone, and the oldest held is for tick {oldest}")]
#[non_exhaustive]
pub struct MissingInput {
    /// The first tick that the replay would have run.
    pub needed: Tick,
    /// The oldest tick that the buffer could run.
    pub oldest: Tick,
}

/// A pushed tick does not follow the head.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot push tick {pushed}: ticks are consecutive, and the next is {expected}")]
#[non_exhaustive]
pub struct OutOfOrder {
    /// The tick that was pushed.
    pub pushed: Tick,
    /// The tick after the head.
    pub expected: Tick,
}

impl<I, S: Clone> Buffer<I, S> {
    /// An empty buffer that holds up to `capacity` inputs. It allocates only as it fills.
    pub fn new(capacity: NonZeroUsize) -> Self {
        Self { capacity, slots: VecDeque::new(), base: None, spare: Vec::new() }
    }

    /// The most inputs that it holds.
    pub fn capacity(&self) -> NonZeroUsize {
        self.capacity
    }

    /// How many inputs it holds.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether it holds no input. It may still have a [`head`](Self::head).
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// The newest state and its tick.
    pub fn head(&self) -> Option<(Tick, &S)> {
        let newest = self.slots.back().map(|slot| (slot.tick, &slot.state));
        newest.or_else(|| self.base.as_ref().map(|(tick, state)| (*tick, state)))
    }

    /// The state that was predicted for `tick`, to compare with the server's.
    pub fn state_at(&self, tick: Tick) -> Option<&S> {
        match &self.base {
            Some((at, state)) if *at == tick => Some(state),
            _ => {
                let index = tick.get().checked_sub(self.slots.front()?.tick.get())?;
                self.slots.get(usize::try_from(index).ok()?).map(|slot| &slot.state)
            }
        }
    }

    /// The inputs that are not acknowledged, oldest first.
    pub fn inputs(&self) -> impl DoubleEndedIterator<Item = (Tick, &I)> + ExactSizeIterator {
        self.slots.iter().map(|slot| (slot.tick, &slot.input))
    }

    /// Records that `input` led to `state` at `tick`. A full buffer drops its oldest entry.
    ///
    /// # Errors
    /// If there is a head and `tick` is not the one after it. Nothing is changed.
    pub fn push(&mut self, tick: Tick, input: I, state: &S) -> Result<(), OutOfOrder> {
        if let Some((head, _)) = self.head()
            && tick != head + 1
        {
            return Err(OutOfOrder { pushed: tick, expected: head + 1 });
        }
        let recycled = match self.slots.len() == self.capacity.get() {
            true => self.slots.pop_front().map(|slot| slot.state),
            false => self.spare.pop(),
        };
        self.slots.push_back(BufferedTick { tick, input, state: copy_into(recycled, state) });
        Ok(())
    }

    /// Drops the entries up to and including `tick`, for when the server agrees with them.
    pub fn acknowledge(&mut self, tick: Tick) {
        while let Some(slot) = self.slots.pop_front_if(|slot| slot.tick <= tick) {
            let older = self.base.replace((slot.tick, slot.state));
            self.spare.extend(older.map(|(_, state)| state));
        }
    }

    /// Takes `state` as the truth at `tick`, and runs every later input again on top of it.
    ///
    /// Returns the number of ticks replayed. A state as new as the head, or newer, empties the buffer
    /// and becomes the head.
    ///
    /// # Errors
    /// If an input between `tick` and the head is gone. Nothing is changed.
    pub fn reconcile(
        &mut self,
        tick: Tick,
        state: &S,
        mut step: impl FnMut(&mut S, Tick, &I),
    ) -> Result<usize, MissingInput> {
        let oldest = self.slots.front().map(|slot| slot.tick).or(self.base.as_ref().map(|base| base.0 + 1));
        if let Some(oldest) = oldest
            && oldest > tick + 1
        {
            return Err(MissingInput { needed: tick + 1, oldest });
        }
        self.acknowledge(tick);
        let mut previous: &S = match &mut self.base {
            Some((at, base)) => {
                *at = tick;
                base.clone_from(state);
                base
            }
            none => &none.insert((tick, state.clone())).1,
        };
        let replayed = self.slots.len();
        for slot in &mut self.slots {
            slot.state.clone_from(previous);
            step(&mut slot.state, slot.tick, &slot.input);
            previous = &slot.state;
        }
        Ok(replayed)
    }

    /// Forgets every entry and the head.
    pub fn clear(&mut self) {
        self.spare.extend(self.slots.drain(..).map(|slot| slot.state));
        self.spare.extend(mem::take(&mut self.base).map(|(_, state)| state));
    }
}

fn copy_into<S: Clone>(recycled: Option<S>, state: &S) -> S {
    match recycled {
        Some(mut slot) => {
            slot.clone_from(state);
            slot
        }
        None => state.clone(),
    }
}
