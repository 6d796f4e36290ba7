//! The server through which the members of a room find each other.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use precast::PlayerId;
use precast::transport::{Channel, ConnectionId, NetEvent, Transport};

use crate::protocol::{Down, Member, RoomName, Signal, Ticket, Up, VERSION, encode};

const ROOM_LIMIT: usize = 128;
/// Past this many, a room forgets the lowest seat that is empty.
const SEATS_KEPT: usize = 1024;
/// A ticket from before a restart is believed only up to this id.
const HIGHEST_CLAIM: u64 = 1 << 31;
const MESSAGE_LIMIT: usize = 16 * 1024;
/// A visitor may send this many bytes at once, and earns them back at the rate below.
const BURST: f64 = (1 << 21) as f64;
const BYTES_PER_SECOND: f64 = (1 << 16) as f64;
/// What each message counts for beside its bytes.
const OVERHEAD: usize = 256;
const TIME_TO_ENTER: Duration = Duration::from_secs(10);
const EVENTS_PER_UPDATE: usize = 1 << 14;

struct Visitor {
    since: Duration,
    /// How many bytes it could send when it last sent any.
    allowance: (f64, Duration),
    place: Option<(RoomName, Member)>,
}

/// It lasts for as long as anyone is in it.
#[derive(Default)]
struct RoomState {
    /// Those of absent players too, so that no one else is given their actors.
    secrets: BTreeMap<PlayerId, [u8; 16]>,
    present: BTreeMap<PlayerId, (ConnectionId, Member)>,
}

impl RoomState {
    /// The seat that `offered` names if it is free or that ticket's own, and otherwise a new one.
    fn seat(&mut self, offered: Option<Ticket>) -> Result<Ticket, String> {
        // One comparison of the whole secret, so that its timing says nothing about a near miss.
        let opens = |ticket: &Ticket| match self.secrets.get(&ticket.player) {
            Some(secret) => u128::from_le_bytes(*secret) ^ u128::from_le_bytes(ticket.secret) == 0,
            None => (1..=HIGHEST_CLAIM).contains(&ticket.player.get()),
        };
        let offered = offered.filter(opens);
        if self.present.len() >= ROOM_LIMIT && !offered.is_some_and(|it| self.present.contains_key(&it.player)) {
            return Err(format!("the room is full, with {ROOM_LIMIT} in it"));
        }
        let ticket = offered.map_or_else(|| self.new_ticket(), Ok)?;
        if self.secrets.len() >= SEATS_KEPT
            && let Some(&empty) = self.secrets.keys().find(|player| !self.present.contains_key(player))
        {
            self.secrets.remove(&empty);
        }
        self.secrets.insert(ticket.player, ticket.secret);
        Ok(ticket)
    }

    fn new_ticket(&self) -> Result<Ticket, String> {
        let highest = self.secrets.keys().next_back().map_or(0, |player| player.get());
        let mut ticket = Ticket { player: PlayerId::new(highest + 1), secret: [0; 16] };
        getrandom::fill(&mut ticket.secret).map_err(|error| format!("the signaller has no randomness: {error}"))?;
        Ok(ticket)
    }

    fn tell_all(&self, transport: &mut dyn Transport, news: &Down) {
        for (connection, _) in self.present.values() {
            tell(transport, *connection, news);
        }
    }
}

fn tell(transport: &mut dyn Transport, to: ConnectionId, news: &Down) {
    transport.send(to, Channel::Reliable, &encode(news));
}

/// Gives the members of each room their ids, and passes on what they need in order to connect. No play goes through it.
///
/// The `precast-signal` program runs one. To run it inside a server of your own, give it a
/// [`WebSockets`](precast::transport::WebSockets).
#[derive(Default)]
pub struct Signaller {
    visitors: BTreeMap<ConnectionId, Visitor>,
    rooms: BTreeMap<RoomName, RoomState>,
}

impl Signaller {
    /// One with no rooms. A room is made by entering it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers all that `transport` has. Call it every few milliseconds, with the time on any steady clock.
    pub fn update(&mut self, now: Duration, transport: &mut dyn Transport) {
        for _ in 0..EVENTS_PER_UPDATE {
            match transport.poll() {
                Some(NetEvent::Connected(from)) => {
                    self.visitors.insert(from, Visitor { since: now, allowance: (BURST, now), place: None });
                }
                Some(NetEvent::Received(from, _, bytes)) => {
                    if let Err(why) = self.read(now, from, &bytes, transport) {
                        self.turn_away(from, why, transport);
                    }
                }
                Some(ending) => self.remove(ending.connection(), transport),
                None => break,
            }
        }
        let is_late = |visitor: &Visitor| visitor.place.is_none() && now.saturating_sub(visitor.since) > TIME_TO_ENTER;
        let late: Vec<_> = self.visitors.iter().filter(|(_, visitor)| is_late(visitor)).map(|(id, _)| *id).collect();
        for connection in late {
            // It is told nothing, so that a tab which was only frozen tries again.
            self.remove(connection, transport);
            transport.close(connection);
        }
    }

    fn read(
        &mut self,
        now: Duration,
        from: ConnectionId,
        bytes: &[u8],
        transport: &mut dyn Transport,
    ) -> Result<(), String> {
        let Some(visitor) = self.visitors.get_mut(&from) else { return Ok(()) };
        if bytes.len() > MESSAGE_LIMIT {
            return Err(format!("a message takes {} bytes, and the limit is {MESSAGE_LIMIT}", bytes.len()));
        }
        let (allowance, then) = visitor.allowance;
        let earned = now.saturating_sub(then).as_secs_f64() * BYTES_PER_SECOND;
        visitor.allowance = ((allowance + earned).min(BURST) - (bytes.len() + OVERHEAD) as f64, now);
        if visitor.allowance.0 < 0.0 {
            return Err("messages came too quickly".to_owned());
        }
        let message = serde_json::from_slice(bytes).map_err(|error| format!("a message is malformed: {error}"))?;
        match (message, &visitor.place) {
            (Up::Enter { version: VERSION, room, ticket, run }, None) => {
                let name = room.parse::<RoomName>().map_err(|error| error.to_string())?;
                self.enter(from, name, ticket, run, transport)
            }
            (Up::Enter { version, .. }, None) => Err(format!(
                "the signaller speaks version {VERSION} and the game version {version}; update the older one"
            )),
            (Up::Signal(signal), Some((name, sender))) => {
                let to = self.rooms.get(name).and_then(|room| room.present.get(&signal.other.player));
                if let Some(&(connection, _)) = to.filter(|(_, member)| *member == signal.other) {
                    tell(transport, connection, &Down::Signal(Signal { other: *sender, ..signal }));
                }
                Ok(())
            }
            _ => Err("a visitor must enter one room first".to_owned()),
        }
    }

    fn enter(
        &mut self,
        from: ConnectionId,
        name: RoomName,
        offered: Option<Ticket>,
        run: u32,
        transport: &mut dyn Transport,
    ) -> Result<(), String> {
        let room = self.rooms.entry(name.clone()).or_default();
        let ticket = room.seat(offered)?;
        let member = Member { player: ticket.player, run };
        if let Some((older, _)) = room.present.remove(&member.player) {
            self.visitors.remove(&older);
            tell(transport, older, &Down::Refused("the player has entered again elsewhere".to_owned()));
            transport.close(older);
        }
        let others = room.present.values().map(|(_, member)| *member).collect();
        tell(transport, from, &Down::Welcome { ticket, others });
        room.tell_all(transport, &Down::Arrived(member));
        room.present.insert(member.player, (from, member));
        self.visitors.entry(from).and_modify(|visitor| visitor.place = Some((name, member)));
        Ok(())
    }

    fn turn_away(&mut self, connection: ConnectionId, why: String, transport: &mut dyn Transport) {
        tell(transport, connection, &Down::Refused(why));
        transport.close(connection);
        self.remove(connection, transport);
    }

    fn remove(&mut self, connection: ConnectionId, transport: &mut dyn Transport) {
        let Some((name, member)) = self.visitors.remove(&connection).and_then(|visitor| visitor.place) else { return };
        let Some(room) = self.rooms.get_mut(&name) else { return };
        room.present.remove(&member.player);
        room.tell_all(transport, &Down::Gone(member.player));
        if room.present.is_empty() {
            self.rooms.remove(&name);
        }
    }
}

impl fmt::Debug for Signaller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signaller").field("visitors", &self.visitors.len()).field("rooms", &self.rooms.len()).finish()
    }
}
