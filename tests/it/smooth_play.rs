//! Margins, clocks that disagree, and drawing.

use precast::Phase;
use precast::transport::{Memory, Simulated};

use crate::support::*;

/// A client that walks, and a server, each on a clock of its own.
struct Pair {
    server: Server<Arena>,
    client: Client<Arena>,
    net: Memory,
    link: Simulated<Memory>,
    frames: u32,
    fps: f64,
    /// How fast the server's clock runs, against the client's.
    server_speed: f64,
}

impl Pair {
    fn new(fps: f64, server_speed: f64) -> Self {
        let ((rules, a), net, near) = (arena(), Memory::new(), Memory::new());
        near.connect(&net);
        let (rules, link) = (rules.build(a).unwrap(), Simulated::new(near, Link::ping(200), 0));
        let (server, client) =
            (Server::new(rules.clone(), ServerConfig::default()), Client::new(rules, ClientConfig::default()));
        let mut pair = Self { server, client, net, link, frames: 0, fps, server_speed };
        pair.run(5.0);
        pair
    }

    fn frame(&mut self) {
        // The server looks at its socket more often than a slow client draws.
        for part in 1..=4 {
            let now = (f64::from(self.frames) + f64::from(part) / 4.0) / self.fps;
            self.link.advance(secs(now));
            self.server.receive(&mut self.net);
            self.server.update(secs(now * self.server_speed));
            self.server.send(&mut self.net);
        }
        self.frames += 1;
        while let Some(event) = self.server.poll_event() {
            if let ServerEvent::Joined(player) = event {
                self.server.spawn(at(0.0).controlled_by(player));
            }
        }
        self.client.receive(&mut self.link);
        self.client.update(secs(f64::from(self.frames) / self.fps), 1.0, &mut Vec::new());
        self.client.send(&mut self.link);
    }

    fn run(&mut self, seconds: f64) {
        (0..(seconds * self.fps) as u32).for_each(|_| self.frame());
    }

    fn guessed(&self) -> u64 {
        self.server.stats(self.client.player().unwrap()).unwrap().guessed_inputs
    }

    /// How far the player's body is drawn moving on each of the next frames, in ticks' worth for each tick.
    fn strides(&mut self, frames: usize) -> Vec<f32> {
        let x = |pair: &Self| pair.client.drawn(pair.client.me().unwrap().id()).unwrap().at[0];
        let stride = |_| {
            let before = x(self);
            self.frame();
            (x(self) - before) * self.fps as f32 / 60.0
        };
        (0..frames).map(stride).collect()
    }
}

#[test]
fn the_margin_grows_with_jitter_and_with_loss() {
    let margin = |link| {
        let (rules, a) = arena();
        let mut game = Match::new(rules.build(a).unwrap());
        let me = game.join(link, at(0.0));
        game.run(900);
        game.client(me).stats().margin.as_millis()
    };
    let [clean, jittery, lossy] = [Link::ping(200), Link::ping(200).jitter(50), Link::ping(200).loss(0.3)].map(margin);
    assert!(clean < 34 && jittery > clean + 10 && lossy > clean + 6, "{clean} {jittery} {lossy}");
}

#[test]
fn inputs_stay_on_time_when_the_servers_clock_drifts_or_is_slow() {
    for server_speed in [1.01, 0.99, 0.6] {
        let mut pair = Pair::new(60.0, server_speed);
        let guessed = pair.guessed();
        pair.run(60.0);
        assert_eq!((pair.guessed() - guessed, pair.client.phase()), (0, Phase::Predicting), "at {server_speed}");
        let lead = pair.client.tick().since(pair.server.tick());
        assert!(lead <= if server_speed < 0.9 { 45 } else { 10 }, "{lead} ahead at {server_speed}");
    }
}

#[test]
fn a_client_that_freezes_for_seconds_plays_on_at_once() {
    let (mut rules, a) = arena();
    let zap = rules.ability("Zap", nothing());
    let (mut game, me) = solo(rules, a, at(0.0).grant(zap));
    game.set_frozen(me, true);
    game.run_for(secs(6.0));
    game.set_frozen(me, false);
    game.step();
    let key = game.press(me, zap);
    game.settle();
    assert_eq!((game.outcome(me, key), game.server().stats(game.player(me)).unwrap().late_commands), (Some(Ok(())), 0));
}

#[test]
fn the_players_own_body_is_drawn_smoothly_at_any_frame_rate() {
    for fps in [24.0, 50.0, 60.0, 144.0, 500.0] {
        let strides = Pair::new(fps, 1.0).strides(200);
        assert!(strides.iter().all(|stride| (0.95..1.05).contains(stride)), "at {fps}: {strides:?}");
    }
}

#[test]
fn a_correction_is_blended_out_in_the_drawing_and_never_in_the_state_but_a_teleport_snaps() {
    for teleports in [false, true] {
        let mut pair = Pair::new(60.0, 1.0);
        let (id, offset) = (pair.client.me().unwrap().id(), |pair: &Pair| {
            pair.client.me().unwrap().body().at[0] - pair.client.tick().get() as f32
        });
        let shove = |cx: &mut Cx<Arena>| {
            cx.body_mut().at[0] += 9.0;
            Ok(teleports.then(|| cx.mark_teleport()))
        };
        let (before, mut strides) = (offset(&pair), Vec::new());
        pair.server.edit(id, shove).unwrap();
        for _ in 0..30 {
            strides.extend(pair.strides(1));
            assert!([before, before + 9.0].contains(&offset(&pair)));
        }
        assert!((strides.iter().sum::<f32>() - 39.0).abs() < 0.2, "{strides:?}");
        assert_eq!(strides.iter().any(|stride| *stride > 2.1), teleports, "{strides:?}");
    }
}
