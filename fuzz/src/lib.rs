//! A real client and server, or two peers, play while the fuzzer rewrites the messages that one of them hears.
//!
//! Starting from real traffic reaches deltas, verdicts and replays, which random bytes seldom do.

pub mod files;
pub mod sheets;

use std::sync::LazyLock;

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use precast::peer::PeerConfig;
use precast::prelude::*;
use precast::transport::{Channel, Memory, NetEvent, Transport};
use precast::{Mesh, Rng};
use precast_playground::{Field, Kit, Stick, rules};

const FRAMES: u64 = 24;

static RULES: LazyLock<(Rules<Field>, Kit)> = LazyLock::new(rules);

#[derive(Clone, Copy, PartialEq)]
pub enum Victim {
    Server,
    Client,
}

/// One change to a message or a file.
#[derive(Debug, Arbitrary)]
pub enum Edit {
    Overwrite { at: u16, bytes: Vec<u8> },
    Splice { at: u16, remove: u8, bytes: Vec<u8> },
    Replace(Vec<u8>),
    OtherChannel,
}

impl Edit {
    fn apply(&self, message: &mut Vec<u8>) {
        let length = message.len();
        let within = |at: &u16| usize::from(*at) % (length + 1);
        match self {
            Self::Overwrite { at, bytes } => {
                message[within(at)..].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new)
            }
            Self::Splice { at, remove, bytes } => {
                drop(message.splice(within(at)..length.min(within(at) + usize::from(*remove)), bytes.clone()));
            }
            Self::Replace(bytes) => message.clone_from(bytes),
            Self::OtherChannel => {}
        }
    }
}

/// What the player does, and what is done to the messages of which frame.
#[derive(Debug, Arbitrary)]
pub struct Script {
    seed: u8,
    edits: Vec<(u8, Edit)>,
}

fn corrupt(script: &Script, frame: u64, mut event: NetEvent) -> NetEvent {
    let NetEvent::Received(_, channel, message) = &mut event else { return event };
    for (_, edit) in script.edits.iter().filter(|edit| u64::from(edit.0) % FRAMES == frame) {
        edit.apply(message);
        if matches!(edit, Edit::OtherChannel) {
            *channel = if *channel == Channel::Datagram { Channel::Reliable } else { Channel::Datagram };
        }
    }
    event
}

pub fn play(victim: Victim, script: &Script) {
    let ((rules, kit), mut rng) = (&*RULES, Rng::seeded(script.seed.into()));
    let (mut up, mut down) = (Memory::new(), Memory::new());
    down.connect(&up);
    let mut server = Server::new(rules.clone(), ServerConfig::default().seed(0));
    let mut client = Client::new(rules.clone(), ClientConfig::default());
    let (there, aim) = ([0.0, 0.0, 2.0], [0.0, 0.0, 1.0]);
    let dummy = server.spawn(kit.dummy(there));
    for frame in 0..FRAMES {
        let now = rules.rate().duration(2 * frame);
        let hear = |side, event| if side == victim { corrupt(script, frame, event) } else { event };
        std::iter::from_fn(|| down.poll()).for_each(|event| client.handle(hear(Victim::Client, event)));
        let _refused_or_not = client.issue(kit.any_command(&mut rng, dummy, [there, aim]));
        client.update(now, Stick { walk: [0.1, 0.0, 0.0], aim, ..Stick::default() }, &mut Vec::new());
        client.send(&mut down);
        client.actors().for_each(|actor| _ = (client.drawn(actor.id()), client.stats()));
        std::iter::from_fn(|| up.poll()).for_each(|event| server.handle(hear(Victim::Server, event)));
        server.update(now);
        server.send(&mut up);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Joined(player) = event {
                server.spawn(kit.fighter().controlled_by(player));
            }
        }
        server.players().for_each(|player| _ = server.stats(player));
    }
}

/// The low bit of the seed says whether the founder or the newcomer is the victim.
pub fn play_among_peers(script: &Script) {
    let ((rules, kit), mut rng) = (&*RULES, Rng::seeded(script.seed.into()));
    let config = PeerConfig::default().seed(0).acceptance(Duration::from_millis(100)).grace(Duration::ZERO);
    let (config, mut ends) = (config.heartbeat(Duration::from_millis(60)), [Memory::new(), Memory::new()]);
    ends[0].connect(&ends[1]);
    let mut peers = [
        Mesh::found(rules.clone(), PlayerId::new(1), config.clone()),
        Mesh::join(rules.clone(), PlayerId::new(2), config),
    ];
    let (there, aim) = ([0.0, 0.0, 2.0], [0.0, 0.0, 1.0]);
    // The newcomer starts late, so that the state which it is sent has something in it.
    for frame in 0..FRAMES + 8 {
        for (seat, (peer, end)) in peers.iter_mut().zip(&mut ends).enumerate().take(if frame < 8 { 1 } else { 2 }) {
            while let Some(event) = end.poll() {
                let is_victim = seat == usize::from(script.seed & 1);
                peer.handle(if is_victim { corrupt(script, frame % FRAMES, event) } else { event });
            }
            let target = peer.actors().next().map(|actor| actor.id());
            let _refused_or_not = target.map(|target| peer.issue(kit.any_command(&mut rng, target, [there, aim])));
            peer.update(
                rules.rate().duration(2 * frame),
                Some(Stick { walk: [0.1, 0.0, 0.0], aim, ..Stick::default() }),
                &mut Vec::new(),
            );
            peer.send(end);
        }
    }
}
