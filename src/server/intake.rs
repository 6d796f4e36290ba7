//! What one client has asked for: its inputs and commands, within their limits.

use std::collections::VecDeque;

use super::ConnectionStats;
use crate::ability::Issued;
use crate::codec::{self, Data, Screen};
use crate::net::Disconnect;
use crate::protocol::{COMMANDS_PENDING, INPUT_LIMIT, Report};
use crate::tick::{Lag, Tick};

pub(super) struct Intake<I> {
    /// Inputs that have not been used, in order of tick.
    inputs: VecDeque<(Tick, I, Lag)>,
    /// The input in force, the tick that it was sampled for, and how far behind that others were drawn.
    pub(super) input: I,
    input_tick: Tick,
    pub(super) lag: Lag,
    pub(super) commands: VecDeque<Issued>,
    /// The number of the last command that has been run or rejected.
    pub(super) handled: u64,
}

impl<I: Data + Clone + Default> Intake<I> {
    pub(super) fn new() -> Self {
        let (inputs, commands) = (VecDeque::new(), VecDeque::new());
        Self { inputs, input: I::default(), input_tick: Tick::ZERO, lag: Lag::default(), commands, handled: 0 }
    }

    pub(super) fn newest_input(&self) -> Tick {
        self.inputs.back().map_or(self.input_tick, |input| input.0)
    }

    /// Takes what is new in `report`. Nothing stamped after `latest` is kept.
    pub(super) fn take(
        &mut self,
        report: &Report<'_>,
        latest: Tick,
        stats: &mut ConnectionStats,
    ) -> Result<(), Disconnect> {
        for command in report.commands.iter() {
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
        if report.newest_input > latest {
            stats.refused_stamps += 1;
            return Ok(());
        }
        let mut bytes = None;
        for (age, frame) in (0..).zip(report.inputs.iter()) {
            let tick = report.newest_input - age;
            bytes = frame.input.as_ref().map(|input| input.bytes()).or(bytes);
            let bytes = bytes.filter(|bytes| bytes.len() <= INPUT_LIMIT);
            let bytes = bytes.ok_or_else(|| Disconnect::malformed("an input is missing or too large"))?;
            if tick <= self.input_tick {
                break;
            }
            if let Err(at) = self.inputs.binary_search_by_key(&tick, |input| input.0) {
                self.inputs.insert(at, (tick, codec::decode_screened(bytes, Screen::finite())?, frame.lag));
            }
        }
        Ok(())
    }

    /// Puts in force the newest input up to `tick`, even one that came late. Returns whether it is `tick`'s own.
    /// After `patience` ticks of guessing, the player is taken to have let go of everything.
    pub(super) fn advance(&mut self, tick: Tick, patience: u64) -> bool {
        while let Some(input) = self.inputs.pop_front_if(|input| input.0 <= tick) {
            (self.input_tick, self.input, self.lag) = input;
        }
        if tick.since(self.input_tick) > patience {
            self.input = I::default();
        }
        self.input_tick == tick || self.input_tick == Tick::ZERO
    }
}
