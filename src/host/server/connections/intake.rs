//! What one client has asked for: its inputs and commands, within their limits.
//!
//! Commands are numbered without gaps, and each is queued once. An input is used for at most one tick.

use std::collections::VecDeque;

use crate::base::codec::{self, Data, Screen};
use crate::base::net::Disconnect;
use crate::base::tick::{Gap, Lag, Tick};
use crate::gameplay::ability::Issued;
use crate::gameplay::sim::PlayerInput;
use crate::gameplay::world::{COMMANDS_PER_TICK, Game, Rules};
use crate::host::server::ConnectionStats;
use crate::wire::{COMMANDS_PENDING, ClientPacket, INPUT_LIMIT};

struct QueuedInput<I> {
    tick: Tick,
    input: I,
    lag: Lag,
}

pub(in crate::host::server) struct Intake<I> {
    /// Inputs that have not been used, in order of tick.
    inputs: VecDeque<QueuedInput<I>>,
    /// The tick that the input in force was sampled for.
    input_tick: Tick,
    commands: VecDeque<Issued>,
    /// The number of the last command that has been run or rejected.
    handled: u64,
}

impl<I: Data + Clone + Default> Intake<I> {
    pub(super) fn new() -> Self {
        Self { inputs: VecDeque::new(), input_tick: Tick::ZERO, commands: VecDeque::new(), handled: 0 }
    }

    pub(super) fn newest_input(&self) -> Tick {
        self.inputs.back().map_or(self.input_tick, |queued| queued.tick)
    }

    pub(super) fn handled(&self) -> u64 {
        self.handled
    }

    pub(super) fn queued(&self) -> usize {
        self.commands.len()
    }

    pub(in crate::host::server) fn mark_handled(&mut self, number: u64) {
        self.commands.pop_front_if(|command| command.number == number);
        self.handled = number;
    }

    /// Takes what is new in `packet`. Nothing stamped after `latest` is kept.
    pub(super) fn take(
        &mut self,
        packet: &ClientPacket<'_>,
        latest: Tick,
        stats: &mut ConnectionStats,
    ) -> Result<(), Disconnect> {
        for command in packet.commands.iter() {
            let next = self.handled + self.commands.len() as u64 + 1;
            if !command.action.fits() {
                return Err(Disconnect::malformed("a command is too large"));
            }
            // One that follows a gap is sent again.
            if command.number == next {
                if command.stamp > latest || self.commands.len() == COMMANDS_PENDING {
                    stats.refused_stamps += u64::from(command.stamp > latest);
                    break;
                }
                self.commands.push_back(command.clone());
            }
        }
        if packet.newest_input > latest {
            stats.refused_stamps += 1;
            return Ok(());
        }
        let mut bytes = None;
        for (age, frame) in (0..).zip(packet.inputs.iter()) {
            let tick = packet.newest_input - age;
            bytes = frame.input.as_ref().map(|input| input.bytes()).or(bytes);
            let bytes = bytes.filter(|bytes| bytes.len() <= INPUT_LIMIT);
            let bytes = bytes.ok_or_else(|| Disconnect::malformed("an input is missing or too large"))?;
            if tick <= self.input_tick {
                break;
            }
            if let Err(place) = self.inputs.binary_search_by_key(&tick, |queued| queued.tick) {
                let input = codec::decode_screened(bytes, Screen::finite())?;
                self.inputs.insert(place, QueuedInput { tick, input, lag: frame.lag });
            }
        }
        Ok(())
    }

    /// Moves `given` on to `tick`: the commands that are due, and its input with any that came late folded in.
    pub(super) fn feed_tick<G: Game<Input = I>>(
        &mut self,
        tick: Tick,
        rules: &Rules<G>,
        given: &mut PlayerInput<I>,
        stats: &mut ConnectionStats,
    ) {
        let due = self.commands.iter().take_while(|command| command.stamp <= tick);
        given.commands.clear();
        given.commands.extend(due.take(COMMANDS_PER_TICK).cloned());

        let last_claim = given.lag.before(tick - 1);
        let mut gathered: Option<I> = None;
        while let Some(queued) = self.inputs.pop_front_if(|queued| queued.tick <= tick) {
            self.input_tick = queued.tick;
            given.lag = queued.lag;
            rules.fold_input(&mut gathered, queued.input);
        }
        given.input = gathered.unwrap_or_else(|| rules.repeated(&given.input));
        if self.input_tick != tick {
            // It was a gap around another moment.
            given.lag = given.lag.across(Gap::default());
        }
        given.lag = given.lag.leaping_from(last_claim, tick);
        // After a second of guessing, the player is taken to have let go of everything.
        if tick.since(self.input_tick) > rules.rate().get().into() {
            given.input = I::default();
        }
        let is_guessed = self.input_tick != tick && self.input_tick != Tick::ZERO;
        stats.guessed_inputs += u64::from(is_guessed);
    }
}
