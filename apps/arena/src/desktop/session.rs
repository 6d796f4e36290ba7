//! The machines of one game in this process: the player's client, and perhaps a server with its bots.

use std::collections::BTreeMap;
use std::error::Error;

use arena::game::{Arena, Body, Fizzles, Stick};
use arena::host::{Host, Player, client_config};
use precast::prelude::*;
use precast::recording::MemoryFile;
use precast::transport::quic::{Identity, Quic, Trust};
use precast::transport::{Memory, Transport};

use crate::Flags;
use crate::numbers::Numbers;

pub struct Session {
    pub me: Player<Box<dyn Transport>>,
    /// Only the machine with the server has one.
    pub recording: Option<MemoryFile>,
    host: Option<Host<Box<dyn Transport>>>,
    numbers: Numbers,
}

impl Session {
    pub(crate) fn start(flags: &Flags, rules: &Rules<Arena>) -> Result<Self, Box<dyn Error>> {
        let player = |transport| Player::<Box<dyn Transport>>::new(rules, client_config(), transport, flags.seed);
        let numbers = Numbers::new(flags.numbers.clone());
        if let Some((address, pin)) = flags.join.zip(flags.pin) {
            let me = player(Box::new(Quic::connect(address, &Trust::pinned(pin))?));
            return Ok(Self { me, recording: None, host: None, numbers });
        }
        let mut door: Box<dyn Transport> = Box::new(Memory::new());
        if let Some(address) = flags.host {
            let identity = Identity::self_signed()?;
            let quic = Quic::listen(address, &identity)?;
            println!("cargo run -p arena -- --join {} --pin {}", quic.local_addr(), identity.fingerprint());
            door = Box::new(quic);
        }
        let mut host = Host::new(rules, flags.seed, flags.bots, door);
        Ok(Self { me: player(Box::new(host.connect())), recording: Some(host.record()?), host: Some(host), numbers })
    }

    /// Where the server has all but the dead. With no server in this process, it is where the server last said.
    pub fn true_bodies(&self) -> BTreeMap<ActorId, Body> {
        let client = &self.me.client;
        let kit = &client.rules().game().kit;
        let truth = |id| self.host.as_ref().map_or_else(|| client.confirmed(id), |host| host.server.actor(id));
        let actors = client.actors().filter_map(|actor| truth(actor.id()));
        actors
            .filter(|actor| !actor.has(kit.fighter) || actor.has(kit.alive))
            .map(|actor| (actor.id(), *actor.body()))
            .collect()
    }

    /// Returns what to tell the player, if the file of numbers has changed.
    pub fn follow_numbers(&mut self, now: Duration) -> Option<String> {
        self.numbers.follow(now, &mut self.host.as_mut()?.server)
    }

    pub fn update(&mut self, now: Duration, stick: Stick, fizzles: &mut Fizzles) {
        if let Some(host) = &mut self.host {
            host.update(now);
        }
        self.me.update(now, stick, fizzles);
    }

    /// Says goodbye, so that no one has to wait for a timeout.
    pub fn leave(mut self, now: Duration) {
        self.me.client.leave();
        self.me.client.send(&mut self.me.link);
        self.me.link.advance(now + Duration::from_secs(60));
        if let Some(host) = self.host {
            host.shut_down();
        }
    }
}
