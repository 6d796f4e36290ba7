//! Inputs at any frame rate, and input delay.

use precast::transport::{Memory, Simulated};
use precast::{InputDelay, ListenServer};

use super::line::*;

/// A frame's keys: a press ten times a second and the mouse on every frame, for ten seconds from the fourth.
pub fn mashing(frame: u32, fps: u32) -> Keys {
    let is_on = (4 * fps..14 * fps).contains(&frame);
    let is_new_tenth = frame * 10 / fps != frame.saturating_sub(1) * 10 / fps;
    Keys { press: is_on && is_new_tenth, mouse: f32::from(is_on), ..Keys::default() }
}

fn spawn_for_joiners(server: &mut Server<Line>) {
    while let Some(event) = server.poll_event() {
        if let ServerEvent::Joined(player) = event {
            server.spawn(at(0.0).controlled_by(player));
        }
    }
}

#[test]
fn a_hundred_presses_of_one_frame_and_all_mouse_movement_reach_the_server_at_any_frame_rate_and_under_loss() {
    for (fps, link) in
        [144, 60, 20].into_iter().flat_map(|fps| [0.0, 0.2].map(|loss| (fps, Link::ping(200).loss(loss))))
    {
        let (rules, line) = line();
        let rules = rules.build(line).unwrap();
        let mut server = Server::new(rules.clone(), ServerConfig::default());
        let mut client = Client::new(rules, ClientConfig::default());
        let mut net = Memory::new();
        let near = Memory::new();
        near.connect(&net);
        let mut link = Simulated::new(near, link, 1);
        // Every frame rate divides 720.
        for instant in 0..16 * 720 {
            let now = secs(f64::from(instant) / 720.0);
            link.advance(now);
            server.receive(&mut net);
            server.update(now);
            server.send(&mut net);
            spawn_for_joiners(&mut server);
            if instant % (720 / fps) == 0 {
                client.receive(&mut link);
                client.update(now, mashing(instant * fps / 720, fps), &mut Vec::new());
                client.send(&mut link);
            }
        }
        let body = *server.actors().next().unwrap().body();
        assert_eq!((body.presses, body.turned), (100, 10.0 * fps as f32), "at {fps}: {link:?}");
    }
}

#[test]
fn the_host_of_a_listen_server_loses_and_doubles_no_press_either() {
    for fps in [144, 60, 20] {
        let (rules, line) = line();
        let mut host = ListenServer::offline(rules.build(line).unwrap(), ServerConfig::default());
        for frame in 0..15 * fps {
            host.update(secs(f64::from(frame) / f64::from(fps)), mashing(frame, fps), &mut Vec::new());
            spawn_for_joiners(host.server_mut());
        }
        let body = *host.server().actors().next().unwrap().body();
        assert_eq!((body.presses, body.turned), (100, 10.0 * fps as f32), "at {fps}");
    }
}

#[test]
fn a_client_with_input_delay_shows_a_step_and_a_cue_that_many_ticks_later_at_any_latency() {
    for (ping, delay, wanted) in
        [(200, InputDelay::fixed(3), 3), (0, InputDelay::fixed(8), 8), (200, InputDelay::between(1, 5), 5)]
    {
        let (mut rules, line) = line();
        let bang = rules.cue("Bang");
        let shout = AbilityDef::instant(move |cx: &mut Cx<Line>, ()| {
            cx.cue(bang);
            Ok(())
        });
        let shout = rules.ability("Shout", shout);
        let mut game = start(rules, &line);
        let me = game.connect(Link::ping(ping), ClientConfig::default().input_delay(delay), Box::default());
        let actor = game.possess(me, at(0.0).grant(shout));
        game.run(200);
        assert_eq!(game.client(me).stats().input_delay, wanted);

        let key = game.client_mut(me).activate(shout, ()).unwrap();
        game.set_input(me, walking(1.0));
        for frame in 0..=wanted {
            game.step();
            assert_eq!(game.events(me).iter().any(is_cue(bang)), frame == wanted, "on frame {frame} of {wanted}");
            let shown = game.client(me).scene().actor(actor).unwrap();
            assert_eq!(shown.state().body().x, f32::from(frame == wanted));
            assert!(shown.body().x <= shown.state().body().x);
        }
        let strides = game.strides(me, actor, 60);
        assert!(strides.iter().all(|stride| (0.9..1.1).contains(stride)), "{strides:?}");
        assert_eq!((game.outcome(me, key), game.client(me).stats().corrections), (Some(Ok(())), 0));
    }
}
