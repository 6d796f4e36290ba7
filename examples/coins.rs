//! Two peers race for coins, with no server and no abilities. The game reads like one for a single player.

use std::collections::BTreeMap;
use std::time::Duration;

use clap::Parser;
use precast::PlayerId;
use precast::peer::{Context, Peer, PeerConfig, Simulation};
use precast::transport::Transport;
use serde::{Deserialize, Serialize};
use support::peers::{Flags, Machine};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Track {
    runners: BTreeMap<PlayerId, Runner>,
    coin: i32,
    winner: Option<(PlayerId, u64)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Runner {
    at: i32,
    coins: u32,
}

struct Coins;

impl Simulation for Coins {
    /// Which way to run.
    type Intent = i32;
    type State = Track;

    fn step(&self, track: &mut Track, cx: &mut Context<i32>) {
        track.runners.extend(cx.joined().map(|player| (player, Runner::default())));
        cx.left().for_each(|player| _ = track.runners.remove(&player));
        if track.runners.len() < 2 || track.winner.is_some() {
            return;
        }
        for (&player, runner) in &mut track.runners {
            runner.at += cx.query(player, (), |way, ()| way.signum());
            if runner.at == track.coin {
                runner.coins += 1;
                track.coin = cx.rng().below(60) as i32 - 30;
                track.winner = track.winner.or((runner.coins == 5).then_some((player, cx.tick().get())));
            }
        }
    }
}

struct Bot(Peer<Coins>);

impl Machine for Bot {
    fn frame(&mut self, now: Duration, transport: &mut dyn Transport) -> Option<String> {
        let peer = &mut self.0;
        // A bot stands in for the keyboard: it runs towards the coin that it sees.
        let way = peer.state().and_then(|track| Some((track.coin - track.runners.get(&peer.player())?.at).signum()));
        peer.receive(transport);
        peer.update(now, Some(way.unwrap_or(0)));
        peer.send(transport);
        while let Some(event) = peer.poll_event() {
            println!("{}: {event:?}", peer.player());
        }
        // A win is announced from the final state, which no late intent can take back.
        peer.confirmed_state()?.winner.map(|(player, tick)| format!("{player} won on tick {tick}"))
    }
}

fn main() -> std::process::ExitCode {
    support::run(|| {
        let flags = Flags::parse();
        let config = PeerConfig::default().seed(flags.link.seed);
        support::peers::play(&flags, 2, |me| match me.get() {
            1 => Bot(Peer::found(Coins, Track::default(), me, config.clone())),
            _ => Bot(Peer::join(Coins, me, config.clone())),
        })
    })
}
