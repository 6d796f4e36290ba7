//! A transport that connects each member of a room to every other.
//!
//! Of each pair, the one with the higher id dials, and dials again whenever the connection ends while both are present.

mod config;
mod link;
mod lobby;
mod retry;

use std::collections::{BTreeMap, VecDeque};
use std::{fmt, io};

pub use config::RoomConfig;
use precast::PlayerId;
use precast::transport::{Channel, ConnectionId, NetEvent, Transport};

use self::link::Link;
use self::lobby::Lobby;
use self::retry::Retry;
#[cfg(target_family = "wasm")]
use crate::browser::{Line, Network};
use crate::inlet::Report;
#[cfg(not(target_family = "wasm"))]
use crate::native::{Line, Network};
use crate::protocol::{Down, Member, RoomName, Signal, Ticket};

/// Which end of a WebRTC connection this is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Dialler,
    Answerer,
}

/// Another member. One who has left the signaller is kept for as long as the link to them lasts.
struct Neighbour {
    member: Member,
    is_present: bool,
    link: Option<Link>,
    /// The newest of their attempts that has been answered.
    answered: u64,
    retry: Retry,
}

impl Neighbour {
    fn end_link(&mut self, cause: &str, events: &mut VecDeque<NetEvent>) {
        if let Some(link) = self.link.take() {
            events.push_back(NetEvent::Disconnected(link.id, cause.to_owned()));
            self.retry.note_failure();
        }
    }
}

/// The transport of a [`Mesh`](precast::Mesh) or a [`Peer`](precast::peer::Peer) whose players find each other by a
/// room's name. It connects to every other member over WebRTC, and again when a connection ends.
///
/// Call [`poll_player`](Self::poll_player) on each frame until it gives an id. Then found the game if the room
/// [`is_empty`](Self::is_empty), and join it if not. Dropping the room leaves it.
pub struct Room {
    config: RoomConfig,
    lobby: Lobby,
    neighbours: BTreeMap<PlayerId, Neighbour>,
    events: VecDeque<NetEvent>,
    links_made: u64,
    /// It is dropped last, and natively waits for the connections' goodbyes.
    network: Network,
}

impl Room {
    /// Starts to enter `room` at the signalling server `url`, such as `wss://signal.game.example`.
    ///
    /// # Errors
    /// If the system has no thread or randomness to give. Trouble with the server comes as a [`problem`](Self::problem).
    pub fn enter(url: &str, room: RoomName, config: RoomConfig) -> io::Result<Self> {
        let run = getrandom::u32().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self {
            lobby: Lobby::new(url.trim().to_owned(), room, run, config.ticket),
            config,
            neighbours: BTreeMap::new(),
            events: VecDeque::new(),
            links_made: 0,
            network: Network::start()?,
        })
    }

    /// This member's id, once the room has given one. It never changes.
    pub fn poll_player(&mut self) -> Option<PlayerId> {
        while let Some(news) = self.lobby.poll(&self.network) {
            self.hear(news);
        }
        self.ticket().map(|ticket| ticket.player)
    }

    /// Whether no one else is known to be in the room.
    pub fn is_empty(&self) -> bool {
        self.neighbours.is_empty()
    }

    /// What [`RoomConfig::resume`] needs to take this member's id back after a reload.
    pub fn ticket(&self) -> Option<Ticket> {
        self.lobby.ticket()
    }

    /// Why the signalling server cannot be used now, in words. Those who are connected play on without it, and the
    /// room keeps trying unless it was refused.
    pub fn problem(&self) -> Option<&str> {
        self.lobby.problem.as_deref()
    }

    fn hear(&mut self, news: Down) {
        match news {
            Down::Welcome { others, .. } => {
                for neighbour in self.neighbours.values_mut() {
                    neighbour.is_present = false;
                }
                others.into_iter().for_each(|member| self.meet(member));
            }
            Down::Arrived(member) => self.meet(member),
            Down::Gone(player) => {
                self.neighbours.entry(player).and_modify(|neighbour| neighbour.is_present = false);
            }
            Down::Signal(signal) => self.take_signal(&signal),
            Down::Refused(_) => {}
        }
    }

    fn meet(&mut self, member: Member) {
        if let Some(known) = self.neighbours.get_mut(&member.player) {
            if known.member == member {
                known.is_present = true;
                return;
            }
            known.end_link("the player has started again", &mut self.events);
        }
        let neighbour = Neighbour { member, is_present: true, link: None, answered: 0, retry: Retry::at_once() };
        self.neighbours.insert(member.player, neighbour);
    }

    fn take_signal(&mut self, signal: &Signal) {
        let is_dialler = self.ticket().is_some_and(|me| signal.other.player > me.player);
        let Some(from) = self.neighbours.get_mut(&signal.other.player) else { return };
        if is_dialler && signal.attempt > from.answered {
            from.answered = signal.attempt;
            from.end_link("the other side has dialled again", &mut self.events);
            self.links_made += 1;
            let line = self.network.webrtc(&self.config, End::Answerer);
            from.link = Some(Link::new(ConnectionId::new(self.links_made), signal.attempt, line));
        }
        if let Some(link) = from.link.as_ref().filter(|link| link.attempt == signal.attempt) {
            link.signal(&signal.body);
        }
    }

    /// Dials those who are due, and takes one event from each link, so that none can crowd the others out.
    fn work(&mut self) {
        let Some(me) = self.poll_player() else { return };
        let Self { config, lobby, neighbours, events, links_made, network } = self;
        for neighbour in neighbours.values_mut() {
            let is_to_dial = neighbour.link.is_none() && neighbour.is_present && neighbour.member.player < me;
            if is_to_dial && lobby.is_inside() && neighbour.retry.is_due() {
                *links_made += 1;
                let line = network.webrtc(config, End::Dialler);
                neighbour.link = Some(Link::new(ConnectionId::new(*links_made), *links_made, line));
            }
            while let Some(link) = &mut neighbour.link {
                match link.poll() {
                    Some(Report::Signal(body)) => {
                        lobby.signal(Signal { other: neighbour.member, attempt: link.attempt, body });
                        continue;
                    }
                    Some(Report::Open) => events.push_back(NetEvent::Connected(link.id)),
                    Some(Report::Data(channel, bytes)) => events.push_back(NetEvent::Received(link.id, channel, bytes)),
                    Some(Report::Closed(cause)) => neighbour.end_link(&cause, events),
                    None if !link.is_open && !neighbour.is_present => neighbour.end_link("the player has left", events),
                    None => {}
                }
                break;
            }
        }
        neighbours.retain(|_, neighbour| neighbour.is_present || neighbour.link.is_some());
    }

    fn neighbour_on(&mut self, connection: ConnectionId) -> Option<&mut Neighbour> {
        self.neighbours.values_mut().find(|it| it.link.as_ref().is_some_and(|link| link.id == connection))
    }
}

impl Transport for Room {
    fn poll(&mut self) -> Option<NetEvent> {
        if self.events.is_empty() {
            self.work();
        }
        self.events.pop_front()
    }

    fn send(&mut self, to: ConnectionId, channel: Channel, bytes: &[u8]) {
        if let Some(link) = self.neighbour_on(to).and_then(|neighbour| neighbour.link.as_ref()) {
            link.send(channel, bytes);
        }
    }

    fn close(&mut self, connection: ConnectionId) {
        if let Some(neighbour) = self.neighbour_on(connection) {
            neighbour.link = None;
            neighbour.retry.note_failure();
        }
    }
}

impl fmt::Debug for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Room");
        fields.field("ticket", &self.ticket()).field("others", &self.neighbours.len()).finish_non_exhaustive()
    }
}
