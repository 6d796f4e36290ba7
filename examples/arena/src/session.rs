//! The machines of one game in this process: perhaps a server with its bots, and the player's client.

use std::error::Error;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use precast::prelude::*;
use precast::transport::quic::{Identity, Quic, Trust};
use precast::transport::{Link, Memory, Simulated, Transport};

use crate::Flags;
use crate::bot::Bot;
use crate::game::{Arena, Fizzles, Stick};

pub fn server_config() -> ServerConfig {
    ServerConfig::default().ticks_per_update(2)
}

pub struct Seat {
    pub client: Client<Arena>,
    pub link: Simulated<Box<dyn Transport>>,
}

impl Seat {
    fn update(&mut self, now: Duration, stick: Stick, fizzles: &mut Fizzles) {
        self.link.advance(now);
        self.client.receive(&mut self.link);
        self.client.update(now, stick, fizzles);
        self.client.send(&mut self.link);
        self.link.advance(now);
    }
}

pub struct Session {
    pub me: Seat,
    host: Option<(Server<Arena>, Box<dyn Transport>)>,
    bots: Vec<(Bot, Seat, Stick)>,
    bots_think_at: Duration,
}

impl Session {
    pub(crate) fn start(flags: &Flags, rules: &Rules<Arena>) -> Result<Self, Box<dyn Error>> {
        let seats = 1 + usize::from(flags.bots);
        let (mut ends, mut door) = (Vec::<Box<dyn Transport>>::new(), None::<Box<dyn Transport>>);
        if let Some((address, pin)) = flags.join.zip(flags.pin) {
            ends.push(Box::new(Quic::connect(address, &Trust::pinned(pin))?));
        } else if let Some(address) = flags.host {
            let identity = Identity::self_signed()?;
            let quic = Quic::listen(address, &identity)?;
            println!("cargo run -p arena -- --join {} --pin {}", quic.local_addr(), identity.fingerprint());
            let here = match quic.local_addr() {
                SocketAddr::V4(any) if any.ip().is_unspecified() => (Ipv4Addr::LOCALHOST, any.port()).into(),
                SocketAddr::V6(any) if any.ip().is_unspecified() => (Ipv6Addr::LOCALHOST, any.port()).into(),
                address => address,
            };
            for _ in 0..seats {
                ends.push(Box::new(Quic::connect(here, &Trust::pinned(identity.fingerprint()))?));
            }
            door = Some(Box::new(quic));
        } else {
            let memory = Memory::new();
            for end in (0..seats).map(|_| Memory::new()) {
                end.connect(&memory);
                ends.push(Box::new(end));
            }
            door = Some(Box::new(memory));
        }
        let mut seats = ends.into_iter().zip(flags.seed..).map(|(end, seed)| {
            let client = Client::new(rules.clone(), ClientConfig::default());
            (Bot::new(seed), Seat { client, link: Simulated::new(end, Link::ping(60), seed) }, Stick::default())
        });
        let (_, me, _) = seats.next().ok_or("there is no seat")?;
        let host = door.map(|door| {
            let mut server = Server::new(rules.clone(), server_config().seed(flags.seed));
            crate::props::spawn(&mut server);
            (server, door)
        });
        Ok(Self { me, host, bots: seats.collect(), bots_think_at: Duration::ZERO })
    }

    pub fn server(&self) -> Option<&Server<Arena>> {
        self.host.as_ref().map(|host| &host.0)
    }

    pub fn update(&mut self, now: Duration, stick: Stick, fizzles: &mut Fizzles) {
        if let Some((server, door)) = &mut self.host {
            server.receive(door);
            server.update(now);
            server.send(door);
            while let Some(event) = server.poll_event() {
                seat_players(server, &event);
            }
        }
        let think = now >= self.bots_think_at;
        if think {
            self.bots_think_at = now + Duration::from_millis(15);
        }
        for (bot, seat, stick) in &mut self.bots {
            *stick = if think { bot.play(&mut seat.client) } else { *stick };
            seat.update(now, *stick, &mut Fizzles::new());
            while seat.client.poll_event().is_some() {}
        }
        self.me.update(now, stick, fizzles);
    }

    /// Says goodbye, so that no one has to wait for a timeout.
    pub fn leave(mut self, now: Duration) {
        self.me.client.leave();
        self.me.client.send(&mut self.me.link);
        self.me.link.advance(now + Duration::from_secs(60));
        if let Some((server, door)) = &mut self.host {
            server.shut_down();
            server.send(door);
        }
    }
}

fn seat_players(server: &mut Server<Arena>, event: &ServerEvent) {
    match *event {
        ServerEvent::Joined(player) => {
            _ = server.spawn(server.rules().game().kit.fighter(player.get()).controlled_by(player))
        }
        ServerEvent::Left(player) => {
            let owned: Vec<_> = server.actors().filter(|it| it.owner() == Some(player)).map(|it| it.id()).collect();
            owned.into_iter().for_each(|actor| server.despawn(actor));
        }
        ServerEvent::Fault(ref fault) => eprintln!("fault: {fault}"),
        _ => {}
    }
}
