//! The server alone, and the tape of all that it is given.
//!
//! A server that shares a machine with its clients finds nothing in the cache. So a fight is played once for its tape,
//! and the server is timed as it goes through that again.

use std::hash::{DefaultHasher, Hasher};

use precast::Cue;
use precast::prelude::*;
use precast::transport::{Channel, NetEvent};

use super::game::{Body, Fight, HEALTH, Moves, Stick, rules};
use super::stopwatch::spent;
use crate::measure::time;
use crate::server::Tray;

/// Something that the game does to the server.
#[derive(Clone)]
pub enum Deed {
    Spawn(Box<Spawn<Body>>),
    Sight(PlayerId, Option<f32>),
    Drive(ActorId, Stick),
    Fire(ActorId, [f32; 3]),
    Revive(ActorId),
}

#[derive(Clone, Default)]
pub struct Frame {
    pub now: Duration,
    pub deeds: Vec<Deed>,
    pub arrivals: Vec<NetEvent>,
}

/// What some frames cost the server. Times are in nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub server: f64,
    pub replication: f64,
    pub bytes: f64,
}

pub struct Stage {
    pub server: Server<Fight>,
    /// The cues since this was last emptied.
    pub cues: Vec<Cue>,
    /// Of every datagram that the server has sent.
    pub digest: DefaultHasher,
    moves: Moves,
}

impl Stage {
    pub fn new(config: ServerConfig) -> Self {
        let (rules, moves) = rules();
        Self { server: Server::new(rules, config), cues: Vec::new(), digest: DefaultHasher::new(), moves }
    }

    pub fn play(&mut self, Frame { now, deeds, arrivals }: Frame, cost: &mut Cost) -> Tray {
        let mut tray = Tray::default();
        cost.server += time(|| {
            deeds.into_iter().for_each(|deed| self.commit(deed));
            arrivals.into_iter().for_each(|event| self.server.handle(event));
            self.server.update(now);
        });
        let sending = time(|| self.server.send(&mut tray));
        cost.server += sending;
        cost.replication += sending + spent();
        for (_, channel, bytes) in &tray.0 {
            cost.bytes += bytes.len() as f64;
            // A welcome holds a secret, which is random.
            if *channel == Channel::Datagram {
                self.digest.write(bytes);
            }
        }
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Cue(cue) => self.cues.push(cue),
                ServerEvent::Fault(fault) => panic!("{fault}"),
                _ => {}
            }
        }
        tray
    }

    fn commit(&mut self, deed: Deed) {
        let server = &mut self.server;
        match deed {
            Deed::Spawn(spawn) => drop(server.spawn(*spawn)),
            Deed::Sight(player, range) => server.set_sight(player, range),
            Deed::Drive(actor, stick) => server.drive(actor, stick),
            Deed::Fire(actor, aim) => drop(server.edit(actor, |cx| cx.activate(self.moves.bolt, aim))),
            Deed::Revive(actor) => drop(server.edit(actor, |cx| Ok(cx.set_base(actor, cx.game().health, HEALTH)))),
        }
    }
}

/// A fight that has been played.
pub struct Tape {
    pub config: ServerConfig,
    /// The frames up to each update, and how many of those lists come before the air is full.
    pub updates: Vec<Vec<Frame>>,
    pub warm_up: usize,
    pub digest: u64,
}

/// A server that goes through a tape.
pub struct Rerun<'a> {
    pub stage: Stage,
    tape: &'a Tape,
    played: usize,
}

impl<'a> Rerun<'a> {
    pub fn new(tape: &'a Tape, is_parallel: bool) -> Self {
        let mut rerun = Self { stage: Stage::new(tape.config.clone().parallel(is_parallel)), tape, played: 0 };

        rerun.run(tape.warm_up);
        rerun
    }

    pub fn run(&mut self, updates: usize) -> Cost {
        let mut cost = Cost::default();
        self.stage.cues.clear();
        for frame in self.tape.updates[self.played..][..updates].iter().flatten() {
            self.stage.play(frame.clone(), &mut cost);
        }
        self.played += updates;
        if self.played == self.tape.updates.len() {
            assert_eq!(self.stage.digest.finish(), self.tape.digest, "the server sent other bytes this time");
        }
        cost
    }
}
