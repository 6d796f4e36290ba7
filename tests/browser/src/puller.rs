//! A peer in a room, playing the tug of war of the native peer tests.

use std::collections::BTreeMap;
use std::time::Duration;

use precast::peer::{Peer, PeerConfig, PeerEvent};
use precast::transport::{Channel, ConnectionId, Link, Simulated, Transport};
use precast_web::{Room, RoomConfig};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use crate::Puppet;
use crate::tug::{Hands, Plant, Rope, Tug};

pub struct Puller {
    start: Value,
    room: Simulated<Room>,
    peer: Option<Peer<Tug>>,
    intent: Option<Hands>,
    is_frozen: bool,
    frames: u64,
    /// The newest connection to each player.
    connections: BTreeMap<u64, ConnectionId>,
    events: Vec<String>,
    messages: Vec<String>,
    /// The hashes of its newest final states, by tick.
    finals: BTreeMap<u64, String>,
}

impl Puller {
    pub fn new(start: &Value, config: RoomConfig) -> Self {
        let name = start["room"].as_str().unwrap().parse().unwrap();
        let room = Room::enter(start["signaller"].as_str().unwrap(), name, config).unwrap();
        Self {
            start: start.clone(),
            room: Simulated::new(room, Link::default(), 1),
            peer: None,
            intent: Some(Hands::default()),
            is_frozen: false,
            frames: 0,
            connections: BTreeMap::new(),
            events: Vec::new(),
            messages: Vec::new(),
            finals: BTreeMap::new(),
        }
    }

    fn sit_down(&mut self) -> Option<Peer<Tug>> {
        let me = self.room.inner_mut().poll_player()?;
        let number = |key: &str| self.start[key].as_u64();
        let mut config = PeerConfig::default().add_to_fingerprint(self.start["level"].to_string());
        config = number("timeout").map(Duration::from_secs).into_iter().fold(config, PeerConfig::timeout);
        let tug = Tug { plant: number("corruptAt").map_or(Plant::Nothing, Plant::CorruptionAt), ..Tug::default() };
        if !self.room.inner().is_empty() && self.start["founds"] != true {
            return Some(Peer::join(tug, me, config));
        }
        let ballast = (0..number("ballast").unwrap_or(0)).map(|word| u64::MAX - word).collect();
        Some(Peer::found(tug, Rope { ballast, ..Rope::default() }, me, config))
    }

    fn steer_links(&mut self, order: &Value) {
        let number = |key: &str| order[key].as_u64();
        if let Some(ping) = number("ping") {
            let share = |key: &str| order[key].as_f64().unwrap_or(0.0) as f32;
            let link = Link::ping(ping as u32).loss(share("loss"));
            let link = link.duplication(share("disorder")).reordering(share("disorder"));
            match number("to") {
                Some(player) => self.room.set_link_of(self.connections[&player], link),
                None => self.room.set_link(link),
            }
        }
        if let Some(player) = number("hangUp") {
            self.room.inner_mut().close(self.connections[&player]);
        }
        for (key, channel) in [("datagram", Channel::Datagram), ("reliable", Channel::Reliable)] {
            if let Ok(bytes) = serde_json::from_value::<Vec<u8>>(order[key].clone()) {
                let bytes = bytes.repeat(number("times").unwrap_or(1) as usize);
                self.connections.values().for_each(|connection| self.room.send(*connection, channel, &bytes));
            }
        }
    }
}

impl Puppet for Puller {
    fn update(&mut self, now: Duration) {
        if self.peer.is_none() {
            self.peer = self.sit_down();
        }
        let Some(peer) = self.peer.as_mut().filter(|_| !self.is_frozen) else { return };
        self.frames += 1;
        self.room.advance(now);
        peer.receive(&mut self.room);
        peer.update(now, self.intent.clone());
        peer.send(&mut self.room);
        self.room.advance(now);
        while let Some(event) = peer.poll_event() {
            match &event {
                PeerEvent::Connected(connection, player) => _ = self.connections.insert(player.get(), *connection),
                PeerEvent::Message(message) => {
                    self.messages.push(message.read().unwrap());
                    continue;
                }
                PeerEvent::Recovered { .. } => self.finals.clear(),
                _ => {}
            }
            let why = if let PeerEvent::Disconnected(_, why) = &event { why.to_string() } else { String::new() };
            self.events.push(format!("{event:?} {why}"));
        }
        if let Some(rope) = peer.confirmed_state() {
            let rest =
                serde_json::to_vec(&(&rope.pullers, &rope.shots, &rope.joins, &rope.leaves, rope.roll, rope.planted));
            self.finals.insert(peer.confirmed_tick().get(), xxh3_64(&rest.unwrap()).to_string());
            while self.finals.len() > 120 && self.finals.pop_first().is_some() {}
        }
    }

    fn obey(&mut self, order: Value) -> Value {
        self.steer_links(&order);
        if let Some(pull) = order["pull"].as_f64() {
            let chatter = vec![7; order["chatter"].as_u64().unwrap_or(0) as usize];
            self.intent = Some(Hands { pull: pull as f32, fire: order["fire"] == true, aim: 9, chatter });
        }
        self.intent.take_if(|_| order["watch"] == true);
        self.is_frozen = order["frozen"].as_bool().unwrap_or(self.is_frozen);
        let room = self.room.inner();
        let Some(peer) = &mut self.peer else { return json!({ "problem": room.problem(), "events": [] }) };
        for message in order["say"].as_array().into_iter().flatten() {
            peer.send_message(&message.as_str().unwrap().to_owned()).unwrap();
        }
        if order["leave"] == true {
            peer.leave();
        }
        let rope = peer.confirmed_state();
        json!({
            "id": peer.player(),
            "phase": format!("{:?}", peer.phase()),
            "tick": peer.tick().get(),
            "players": peer.players().collect::<Vec<_>>(),
            "authority": peer.authority(),
            "pullers": rope.map(|rope| &rope.pullers),
            "shots": rope.map(|rope| &rope.shots),
            "joins": rope.map(|rope| &rope.joins),
            "leaves": rope.map(|rope| &rope.leaves),
            "ballast": rope.map(|rope| rope.ballast.iter().zip(0..).filter(|(word, at)| **word == u64::MAX - at).count()),
            "rollbacks": peer.stats().rollbacks,
            "frames": self.frames,
            "finals": self.finals,
            "events": self.events,
            "messages": self.messages,
            "ticket": room.ticket(),
            "problem": room.problem(),
        })
    }
}
