//! The three ways to play: against bots in the page, on a server, or in a room.

use std::error::Error;

use arena::cinema::KILL_CAM;
use arena::game::{Arena, Fizzles, Stick};
use arena::host::{Host, Player, client_config};
use precast::peer::{PeerConfig, PeerEvent, PeerPhase};
use precast::prelude::*;
use precast::recording::{MemoryFile, Recorder};
use precast::transport::{Link, Memory, Simulated};
use precast::{Disconnect, Mesh, Participant, Phase};
use precast_web::{Room, RoomConfig, Route, ServerLink, forget, recall, remember};
use serde::Deserialize;

const BOTS: u8 = 3;
const RETRY_AFTER: Duration = Duration::from_secs(3);
/// Peers wait this long for a silent player, which is time enough for a reload.
const PEER_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(tag = "mode", rename_all = "lowercase")]
pub enum Setup {
    Bots { seed: u32 },
    Server { webtransport: Option<String>, fingerprint: Option<String>, websocket: Option<String> },
    Room { name: String, signaller: String, stun: Option<String> },
}

enum Mode {
    Bots(Box<Host>, Player<Memory>),
    Server { routes: Vec<Route>, player: Player<ServerLink>, retry_at: Option<Duration> },
    Room { room: Simulated<Room>, mesh: Option<Mesh<Arena>> },
}

pub struct Table {
    pub link: Link,
    /// A remote server's player has none.
    pub recording: Option<MemoryFile>,
    rules: Rules<Arena>,
    mode: Mode,
    /// What the seat or the ticket is remembered under.
    key: String,
    /// What last went wrong, until it goes right.
    trouble: Option<String>,
}

fn dial(rules: &Rules<Arena>, routes: &[Route], key: &str) -> Player<ServerLink> {
    let config = recall(key).into_iter().fold(client_config(), ClientConfig::resume);
    let mut player = Player::new(rules, config, ServerLink::connect(routes.iter().cloned()), 1);
    player.client.record_timeline();
    player
}

fn explain(why: &Disconnect) -> String {
    if let Disconnect::Transport(cause) = why { cause.clone() } else { why.to_string() }
}

impl Table {
    pub fn open(setup: Setup) -> Result<Self, Box<dyn Error>> {
        let rules = arena::kit::rules()?;
        let mut recording = None;
        let (mode, key) = match setup {
            Setup::Bots { seed } => {
                let mut host = Host::new(&rules, seed.into(), BOTS, Memory::new());
                recording = Some(host.record()?);
                let mut player = Player::new(&rules, client_config(), host.connect(), 1);
                player.client.record_timeline();
                (Mode::Bots(Box::new(host), player), String::new())
            }
            Setup::Server { webtransport, fingerprint, websocket } => {
                let key = format!("seat at {webtransport:?} {websocket:?}");
                let first = webtransport.map(|url| Route::webtransport(url, fingerprint.as_deref()));
                let routes: Vec<_> = first.into_iter().chain(websocket.map(Route::websocket)).collect();
                (Mode::Server { player: dial(&rules, &routes, &key), routes, retry_at: None }, key)
            }
            Setup::Room { name, signaller, stun } => {
                let name = name.parse()?;
                let key = format!("ticket for {name}");
                let config = stun.into_iter().fold(RoomConfig::default(), RoomConfig::stun);
                let room = Room::enter(&signaller, name, recall(&key).into_iter().fold(config, RoomConfig::resume))?;
                (Mode::Room { room: Simulated::new(room, Link::default(), 1), mesh: None }, key)
            }
        };
        Ok(Self { link: Link::default(), recording, rules, mode, key, trouble: None })
    }

    pub fn participant(&self) -> Option<&dyn Participant<Arena>> {
        match &self.mode {
            Mode::Bots(_, Player { client, .. }) | Mode::Server { player: Player { client, .. }, .. } => Some(client),
            Mode::Room { mesh, .. } => Some(mesh.as_ref()?),
        }
    }

    pub fn participant_mut(&mut self) -> Option<&mut dyn Participant<Arena>> {
        match &mut self.mode {
            Mode::Bots(_, Player { client, .. }) | Mode::Server { player: Player { client, .. }, .. } => Some(client),
            Mode::Room { mesh, .. } => Some(mesh.as_mut()?),
        }
    }

    /// How late the player sees the others.
    pub fn behind(&self) -> Duration {
        match &self.mode {
            Mode::Bots(_, player) => player.behind(),
            Mode::Server { player, .. } => player.behind(),
            Mode::Room { .. } => Duration::ZERO,
        }
    }

    /// Where the server has an actor, or last said that it had.
    pub fn truth(&self, id: ActorId) -> Option<ActorRef<'_, arena::game::Body>> {
        match &self.mode {
            Mode::Bots(host, _) => host.server.actor(id),
            Mode::Server { player, .. } => player.client.confirmed(id),
            Mode::Room { .. } => None,
        }
    }

    /// Runs one frame, and returns its events.
    pub fn update(&mut self, now: Duration, stick: Stick, fizzles: &mut Fizzles) -> Vec<Event> {
        match &mut self.mode {
            Mode::Bots(host, player) => {
                host.update(now);
                player.link.set_link(self.link.clone());
                player.update(now, stick, fizzles);
            }
            Mode::Server { routes, player, retry_at } => {
                if retry_at.take_if(|at| *at <= now).is_some() {
                    *player = dial(&self.rules, routes, &self.key);
                }
                player.link.set_link(self.link.clone());
                player.update(now, stick, fizzles);
            }
            Mode::Room { room, mesh } => {
                room.set_link(self.link.clone());
                // Those who had the game may all leave before they have passed it on.
                let is_stranded = |mesh: &Mesh<Arena>| mesh.phase() == PeerPhase::Joining && room.inner().is_empty();
                if mesh.as_ref().is_none_or(is_stranded) {
                    *mesh = sit_down(&self.rules, room.inner_mut(), &self.key);
                    let file = MemoryFile::default();
                    let started = mesh.as_mut().and_then(|mesh| mesh.record(Recorder::new(file.clone())).ok());
                    self.recording = started.map(|()| file);
                }
                if let Some(mesh) = mesh {
                    room.advance(now);
                    mesh.receive(room);
                    mesh.update(now, Some(stick), fizzles);
                    mesh.send(room);
                    room.advance(now);
                }
            }
        }
        let events: Vec<_> = std::iter::from_fn(|| self.participant_mut()?.poll_event()).collect();
        events.iter().for_each(|event| self.follow(now, event));
        events
    }

    fn follow(&mut self, now: Duration, event: &Event) {
        match (event, &mut self.mode) {
            (Event::Joined(_), Mode::Server { player, .. }) => {
                remember(&self.key, &player.client.seat());
                self.trouble = None;
            }
            (Event::Disconnected(Disconnect::UnknownSeat), Mode::Server { retry_at, .. }) => {
                forget(&self.key);
                *retry_at = Some(now);
            }
            (Event::Disconnected(why), Mode::Server { retry_at, .. }) => {
                // A tab that took its seat back would only throw the other tab out again.
                *retry_at = (*why != Disconnect::Replaced).then_some(now + RETRY_AFTER);
                self.trouble = Some(explain(why));
            }
            (Event::Disconnected(why) | Event::Peer(PeerEvent::Disconnected(_, why)), _) => {
                self.trouble = Some(explain(why));
            }
            (Event::Joined(_), _) => self.trouble = None,
            _ => {}
        }
    }

    /// A heading and its details, for as long as the player cannot play.
    pub fn obstacle(&self) -> Option<(&'static str, Option<&str>)> {
        if self.participant().is_some_and(|it| it.is_playing() && it.me().is_some()) {
            return None;
        }
        let trouble = self.trouble.as_deref();
        Some(match &self.mode {
            Mode::Server { .. } if trouble.is_some() => ("Cannot reach the server", trouble),
            Mode::Server { player, .. } if player.client.phase() == Phase::Joining => ("Joining the server", None),
            Mode::Bots(..) | Mode::Server { .. } => ("Waiting for the server", trouble),
            Mode::Room { room, .. } if room.inner().problem().is_some() => {
                ("Cannot enter the room", room.inner().problem())
            }
            Mode::Room { .. } if trouble.is_some() => ("Cannot reach the other players", trouble),
            Mode::Room { .. } => ("Entering the room", None),
        })
    }

    /// One line on the connection.
    pub fn summary(&self) -> String {
        let figures = |client: &Client<Arena>| {
            let stats = client.stats();
            format!("round trip {} ms · corrections {}", stats.round_trip.as_millis(), stats.corrections)
        };
        match &self.mode {
            Mode::Bots(_, player) => format!("Server in this page · {}", figures(&player.client)),
            Mode::Server { player, .. } => {
                player.link.inner().way().map_or(String::new(), |way| format!("{way} · {}", figures(&player.client)))
            }
            Mode::Room { mesh: Some(mesh), room } => {
                let closed = if room.inner().problem().is_some() { " · no one new can join" } else { "" };
                format!("WebRTC · players {} · rollbacks {}{closed}", mesh.players().count(), mesh.stats().rollbacks)
            }
            Mode::Room { mesh: None, .. } => String::new(),
        }
    }
}

/// Founds or joins the room's game, once the room has given an id.
fn sit_down(rules: &Rules<Arena>, room: &mut Room, key: &str) -> Option<Mesh<Arena>> {
    let me = room.poll_player()?;
    remember(key, &room.ticket());
    let start = if room.is_empty() { Mesh::found } else { Mesh::join };
    let mut mesh = start(rules.clone(), me, PeerConfig::default().timeout(PEER_TIMEOUT).kill_cam(KILL_CAM));
    mesh.record_timeline();
    Some(mesh)
}
