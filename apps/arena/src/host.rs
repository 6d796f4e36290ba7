//! A server with its bots, and a client with its link.

use precast::FileError;
use precast::prelude::*;
use precast::recording::{MemoryFile, Recorder};
use precast::transport::{Both, Link, Memory, Simulated, Transport};

use crate::bot::Bot;
use crate::cinema::KILL_CAM;
use crate::game::{Arena, Fizzles, Stick};
use crate::props;

pub fn server_config() -> ServerConfig {
    ServerConfig::default().ticks_per_update(2)
}

/// The settings for a person's client. A bot has no use for a kill cam.
pub fn client_config() -> ClientConfig {
    ClientConfig::default().kill_cam(KILL_CAM)
}

/// The link that the latency and loss controls lay over a connection.
pub fn bad_link(round_trip_ms: u32, loss_percent: u32) -> Link {
    Link::ping(round_trip_ms).jitter(round_trip_ms / 20).loss(loss_percent as f32 / 100.0)
}

pub struct Player<T> {
    pub client: Client<Arena>,
    pub link: Simulated<T>,
}

impl<T: Transport> Player<T> {
    pub fn new(rules: &Rules<Arena>, config: ClientConfig, transport: T, seed: u64) -> Self {
        Self { client: Client::new(rules.clone(), config), link: Simulated::new(transport, Link::ping(60), seed) }
    }

    /// How late this player sees the others, which is the best guess at how late they see this one.
    pub fn behind(&self) -> Duration {
        let stats = self.client.stats();
        stats.round_trip + stats.drawing_delay
    }

    pub fn update(&mut self, now: Duration, stick: Stick, fizzles: &mut Fizzles) {
        self.link.advance(now);
        self.client.receive(&mut self.link);
        self.client.update(now, stick, fizzles);
        self.client.send(&mut self.link);
        self.link.advance(now);
    }
}

/// `T` is how players in other processes come in.
pub struct Host<T = Memory> {
    pub server: Server<Arena>,
    doors: Both<Memory, T>,
    bots: Vec<(Bot, Player<Memory>, Stick)>,
    bots_think_at: Duration,
}

impl<T: Transport> Host<T> {
    pub fn new(rules: &Rules<Arena>, seed: u64, bots: u8, door: T) -> Self {
        let mut server = Server::new(rules.clone(), server_config().seed(seed));
        props::spawn(&mut server);
        let doors = Both::new(Memory::new(), door);
        let mut host = Self { server, doors, bots: Vec::new(), bots_think_at: Duration::ZERO };
        for seed in (seed + 1..).take(bots.into()) {
            let player = Player::new(rules, ClientConfig::default(), host.connect(), seed);
            host.bots.push((Bot::new(seed), player, Stick::default()));
        }
        host
    }

    /// The transport of one more player in this process.
    pub fn connect(&self) -> Memory {
        let end = Memory::new();
        end.connect(self.doors.parts().0);
        end
    }

    /// Starts a recording in memory.
    pub fn record(&mut self) -> Result<MemoryFile, FileError> {
        let file = MemoryFile::default();
        self.server.record(Recorder::new(file.clone()).full_state_every(Duration::from_secs(10)))?;
        Ok(file)
    }

    pub fn door(&self) -> &T {
        self.doors.parts().1
    }

    pub fn update(&mut self, now: Duration) {
        self.server.receive(&mut self.doors);
        self.server.update(now);
        self.server.send(&mut self.doors);
        while let Some(event) = self.server.poll_event() {
            seat_players(&mut self.server, &event);
        }
        let think = now >= self.bots_think_at;
        if think {
            self.bots_think_at = now + Duration::from_millis(15);
        }
        for (bot, player, stick) in &mut self.bots {
            *stick = if think { bot.play(&mut player.client) } else { *stick };
            player.update(now, *stick, &mut Fizzles::new());
            while player.client.poll_event().is_some() {}
        }
    }

    /// Says goodbye, so that no one has to wait for a timeout.
    pub fn shut_down(mut self) {
        self.server.shut_down();
        self.server.send(&mut self.doors);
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
