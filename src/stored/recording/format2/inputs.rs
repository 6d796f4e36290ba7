//! A tick's input: who gives any, what the few players who have more than an input have, and then each one's input.

use std::sync::atomic::Ordering;

use serde::Serialize;

use super::values::{COMMAND, INPUT, PAYLOAD, ROSTER, VIEW, ValueLane, ValuesIn, ValuesOut};
use crate::base::codec::{self, Value};
use crate::base::id::{ActorId, PlayerId};
use crate::gameplay::ability::Issued;
use crate::gameplay::sim::{PlayerInput, TickInput, Visibility};
use crate::gameplay::world::{Game, Rules, Slot};
use crate::prediction::Origin;
use crate::stored::recording::codes::{BitReader, Unread, place_bits};
use crate::stored::recording::frame::{payload_of, unpack_payload};
use crate::stored::{FileError, Packer, Unpacker};

/// Who gives input: the players and the bots, each in order of id.
type Members = (Vec<(PlayerId, Origin)>, Vec<ActorId>);

/// The lanes of each member, in the same order. `I` is what is kept of their last input.
#[derive(Default)]
struct MemberLanes<I> {
    members: Members,
    lane: ValueLane,
    players: Vec<PlayerLanes<I>>,
    bots: Vec<(ValueLane, I)>,
}

#[derive(Default)]
struct PlayerLanes<I> {
    input: (ValueLane, I),
    /// The input that their commands saw, when that was not the last tick's.
    earlier: ValueLane,
    /// What they see, and whether they see it in the past.
    view: (Visibility, bool),
    view_lane: ValueLane,
    /// It is kept up only on the ticks that ask for it.
    claim: [u8; 16],
    claim_lane: ValueLane,
    command: ValueLane,
}

impl<I: Default> MemberLanes<I> {
    /// Those who stay keep their lanes.
    fn change_to(&mut self, members: Members) {
        fn kept<K: Ord, T: Default>(old: &[K], mut lanes: Vec<T>, new: &[K]) -> Vec<T> {
            let places = new.iter().map(|member| old.binary_search(member));
            places.map(|place| place.map(|place| std::mem::take(&mut lanes[place])).unwrap_or_default()).collect()
        }
        self.players = kept(&self.members.0, std::mem::take(&mut self.players), &members.0);
        self.bots = kept(&self.members.1, std::mem::take(&mut self.bots), &members.1);
        self.members = members;
    }
}

#[derive(Default)]
pub(super) struct InputWriter {
    /// It keeps each last input in the wire's bytes, which are the quickest to compare.
    roster: MemberLanes<Option<Vec<u8>>>,
    scratch: Vec<u8>,
}

/// Whether `input` is what `last` has. `scratch` is left with its bytes.
#[inline]
fn repeats(input: &impl Serialize, last: Option<&Vec<u8>>, scratch: &mut Vec<u8>) -> Result<bool, FileError> {
    scratch.clear();
    codec::encode(input, scratch).map_err(FileError::bad_data("an input"))?;
    Ok(last == Some(scratch))
}

impl InputWriter {
    pub(super) fn write<G: Game>(
        &mut self,
        rules: &Rules<G>,
        given: &TickInput<G::Input>,
        is_peer: bool,
        packer: &mut Packer,
        out: &mut ValuesOut,
    ) -> Result<(), FileError> {
        let Self { roster, scratch } = self;
        let players = given.players.iter().map(|it| (it.player, it.origin));
        let is_same =
            roster.members.0.iter().copied().eq(players.clone()) && roster.members.1.iter().eq(given.bots.keys());
        out.bits.flag(!is_same);
        if !is_same {
            roster.change_to((players.collect(), given.bots.keys().copied().collect()));
            out.write(&mut roster.lane, "the players", |writer| writer.typed(ROSTER, &roster.members))?;
        }

        for (place, (player, lanes)) in given.players.iter().zip(&mut roster.players).enumerate() {
            // Among peers, only a player's own commands see their earlier input.
            let is_earlier_read = !is_peer || !player.commands.is_empty();
            let has_earlier = is_earlier_read && !repeats(&player.earlier_input, lanes.input.1.as_ref(), scratch)?;
            let has_view = lanes.view.0 != player.visibility || lanes.view.1 != player.lookback.is_some();
            let has_claim = player.is_claim_read.swap(false, Ordering::Relaxed);
            if !has_earlier && !has_view && !has_claim && player.commands.is_empty() {
                continue;
            }
            out.bits.flag(true);
            out.bits.put(place as u64, place_bits(given.players.len()));
            out.bits.flag(has_view);
            if has_view {
                lanes.view = (player.visibility.clone(), player.lookback.is_some());
                out.write(&mut lanes.view_lane, "a view", |writer| writer.typed(VIEW, &lanes.view))?;
            }
            out.bits.flag(has_claim);
            if has_claim {
                out.write_bytes(&mut lanes.claim_lane, &player.claim_bytes())?;
            }
            out.bits.flag(has_earlier);
            if has_earlier {
                out.write(&mut lanes.earlier, "an input", |writer| writer.typed(INPUT, &player.earlier_input))?;
            }
            out.bits.count(player.commands.len());
            for command in &player.commands {
                write_command(rules, command.clone(), &mut lanes.command, packer, out)?;
            }
        }
        out.bits.flag(false);

        let inputs = given.players.iter().map(|player| &player.input).chain(given.bots.values());
        let lanes = roster.players.iter_mut().map(|lanes| &mut lanes.input).chain(&mut roster.bots);
        for (input, (lane, last)) in inputs.zip(lanes) {
            if repeats(input, last.as_ref(), scratch)? && out.try_repeat(lane)? {
                continue;
            }
            std::mem::swap(last.get_or_insert_default(), scratch);
            out.write(lane, "an input", |writer| writer.typed(INPUT, input))?;
        }
        Ok(())
    }
}

fn write_command<G: Game>(
    rules: &Rules<G>,
    mut command: Issued,
    lane: &mut ValueLane,
    packer: &mut Packer,
    out: &mut ValuesOut,
) -> Result<(), FileError> {
    let payload = payload_of(&mut command.action).map_or(Value::UNIT, |(role, number, payload)| {
        let sent = std::mem::take(payload);
        // What a client sends must not end the recording.
        packer.payload(rules, Slot::Payload(role, number), &sent).unwrap_or_else(|_| Value::positional(sent.bytes()))
    });
    out.write(lane, "a command", |writer| {
        writer.typed(COMMAND, &command)?;
        writer.value(PAYLOAD, &payload)
    })
}

#[derive(Default)]
pub(super) struct InputReader<I>(MemberLanes<I>);

impl<I: Clone + Default> InputReader<I> {
    pub(super) fn read<G: Game<Input = I>>(
        &mut self,
        grace: u64,
        unpacker: &Unpacker<G>,
        values: &mut ValuesIn,
        from: &mut BitReader,
    ) -> Result<TickInput<I>, Unread> {
        let roster = &mut self.0;
        if from.flag()? {
            let [members] = values.read(&mut roster.lane, [ROSTER], from)?;
            let members: Members = unpacker.own(members)?;
            if !members.0.is_sorted_by(|a, b| a.0 < b.0) {
                return Err(Unread::Garbled);
            }
            roster.change_to(members);
        }
        let mut given = TickInput::new(grace);
        for (&(player, origin), lanes) in roster.members.0.iter().zip(&roster.players) {
            given
                .players
                .push(PlayerInput { earlier_input: lanes.input.1.clone(), ..PlayerInput::idle(player, origin) });
        }

        while from.flag()? {
            let place = from.take(place_bits(given.players.len()))? as usize;
            let (read, lanes) =
                given.players.get_mut(place).zip(roster.players.get_mut(place)).ok_or(Unread::Garbled)?;
            if from.flag()? {
                let [view] = values.read(&mut lanes.view_lane, [VIEW], from)?;
                lanes.view = unpacker.own(view)?;
            }
            if from.flag()? {
                lanes.claim =
                    values.read_bytes(&mut lanes.claim_lane, from)?.try_into().map_err(|_| Unread::Garbled)?;
            }
            if from.flag()? {
                let [earlier] = values.read(&mut lanes.earlier, [INPUT], from)?;
                read.earlier_input = unpacker.input(earlier)?;
            }
            for _ in 0..from.count()? {
                let [command, payload] = values.read(&mut lanes.command, [COMMAND, PAYLOAD], from)?;
                let mut command: Issued = unpacker.own(command)?;
                unpack_payload(&mut command.action, payload, unpacker)?;
                read.commands.push(command);
            }
        }

        let mut next_input = |(lane, input): &mut (ValueLane, I)| {
            if values.follow(lane, from)? {
                let [stored] = values.parse(lane, [INPUT])?;
                *input = unpacker.input(stored)?;
            }
            Ok::<_, Unread>(input.clone())
        };
        for (read, lanes) in given.players.iter_mut().zip(&mut roster.players) {
            read.input = next_input(&mut lanes.input)?;
            read.visibility.clone_from(&lanes.view.0);
            if lanes.view.1 {
                read.set_claim(lanes.claim);
            }
        }
        for (id, lane) in roster.members.1.iter().zip(&mut roster.bots) {
            given.bots.insert(*id, next_input(lane)?);
        }
        Ok(given)
    }
}
