//! Building the client's datagram.

use std::borrow::Cow;
use std::time::Duration;

use super::congestion::Congestion;
use super::forecast::Forecast;
use crate::base::codec;
use crate::base::net::MAX_DATAGRAM;
use crate::base::tick::Tick;
use crate::gameplay::ability::Issued;
use crate::gameplay::world::Game;
use crate::wire::{Ack, ClientPacket, InputFrame};

/// More than any margin. An older input would arrive after its tick even in the first packet that carried it.
const INPUTS_PER_PACKET: usize = 32;
/// For this many ticks a command is sent again even if older ones fill the first packet.
const RECENT: u64 = 4;
/// The most packets that one frame sends.
pub(super) const PACKETS_PER_FRAME: usize = 8;
/// Room for the fixed fields of a report.
const HEADER: usize = 64;
/// Room that commands leave, so that the newest input always fits.
const KEPT_FOR_INPUTS: usize = 320;
/// On a congested link, older commands are sent again only this often.
const RESEND_EVERY: Duration = Duration::from_millis(200);

#[derive(Debug, Default)]
pub(super) struct Uplink {
    pub(super) congestion: Congestion,
    last_resend: Duration,
    pub(super) packets: u64,
    /// The number of the last command that has been sent, and of the last that has arrived.
    pub(super) commands_sent: u64,
    pub(super) commands_arrived: u64,
    pub(super) inputs_arrived: Tick,
    pub(super) newest_sent: Tick,
    inputs: Vec<InputFrame>,
    commands: Vec<Issued>,
    scratch: Vec<u8>,
}

impl Uplink {
    /// The number of the last command that a frame's packets leave out.
    pub(super) fn begin_frame<G: Game>(&mut self, forecast: &Forecast<G>, now: Duration) -> u64 {
        if !self.congestion.is_congested() || now >= self.last_resend + RESEND_EVERY {
            self.last_resend = now;
            return self.commands_arrived;
        }
        let is_old =
            |command: &&Issued| command.number <= self.commands_sent && command.stamp + RECENT <= forecast.tick();
        forecast.commands.iter().take_while(is_old).map(|command| command.number).fold(self.commands_arrived, u64::max)
    }

    /// Writes the commands after number `after` and the newest inputs that the server lacks, as many as fit.
    /// Returns where a further packet should start, if recent commands were left out: they must not wait a
    /// round trip for the older ones to be acknowledged.
    pub(super) fn write<G: Game>(
        &mut self,
        forecast: &Forecast<G>,
        after: u64,
        ack: Option<Ack>,
        corrections: u64,
        out: &mut Vec<u8>,
    ) -> Option<u64> {
        self.scratch.clear();
        self.commands.clear();
        for command in forecast.commands.iter().filter(|command| command.number > after) {
            let before = self.scratch.len();
            codec::put(command, &mut self.scratch);
            if self.scratch.len() > MAX_DATAGRAM - HEADER - KEPT_FOR_INPUTS {
                self.scratch.truncate(before);
                break;
            }
            self.commands_sent = self.commands_sent.max(command.number);
            self.commands.push(command.clone());
        }
        self.inputs.clear();
        let mut newer = None;
        let arrived = self.inputs_arrived;
        let unacknowledged = forecast.buffer.inputs().rev().take_while(|(tick, _)| *tick > arrived);
        let new_ticks = forecast.tick().since(std::mem::replace(&mut self.newest_sent, forecast.tick()));
        let most = if self.congestion.is_congested() { (new_ticks + RECENT) as usize } else { INPUTS_PER_PACKET };
        for (_, frame) in unacknowledged.take(most.min(INPUTS_PER_PACKET)) {
            let bytes = &frame.input.bytes;
            let frame =
                InputFrame { input: (newer.replace(bytes) != Some(bytes)).then(|| bytes.clone()), lag: frame.lag };
            codec::put(&frame, &mut self.scratch);
            if self.scratch.len() > MAX_DATAGRAM - HEADER {
                break;
            }
            self.inputs.push(frame);
        }
        self.packets += 1;
        let inputs = Cow::Borrowed(&*self.inputs);
        let commands = Cow::Borrowed(&*self.commands);
        codec::put(
            &ClientPacket { packet: self.packets, ack, corrections, newest_input: forecast.tick(), inputs, commands },
            out,
        );
        let last = self.commands.last()?.number;
        let recent = forecast.tick() - RECENT;
        let left_out = |command: &&Issued| {
            command.number > last && (command.number > self.commands_sent || command.stamp > recent)
        };
        forecast.commands.iter().find(left_out).map(|command| command.number - 1)
    }
}
