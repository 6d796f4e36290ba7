//! The scene, inputs and input delay among peers.

use precast::peer::PeerConfig;
use precast::testkit::Switchboard;
use precast::{Impact, InputDelay, Mesh};
use precast_abilities::Projectile;

use super::input::mashing;
use super::line::*;
use crate::support::table::Table;

fn table(rules: RulesBuilder<Line>, line: Line, ping: u32, config: PeerConfig) -> Table<Line> {
    let mut table = Table::with_config(Switchboard::new(1), &rules.build(line).unwrap(), 2, &Link::ping(ping), config);
    table.run(120);
    table
}

#[test]
fn a_rollback_is_blended_out_of_the_drawing_unless_smoothing_is_off() {
    for (smoothing, jumps) in [(0.15, false), (0.0, true)] {
        let (rules, line) = line();
        let mut table = table(rules, line, 300, PeerConfig::default().smoothing(secs(smoothing)));
        let walker = table.actor(1);
        table.inputs[1] = Some(walking(1.0));
        let place = |_| {
            table.run(1);
            table.peers[0].drawn(walker).unwrap().x
        };
        let path: Vec<_> = (0..40).map(place).collect();
        assert_eq!(path.windows(2).any(|pair| pair[1] - pair[0] > 2.5), jumps, "{path:?}");
        assert!((path[39] - table.peers[1].drawn(walker).unwrap().x).abs() < 1.0);
        let timelines = [0, 1].map(|seat| table.peers[seat].scene().actor(walker).unwrap().timeline());
        assert_eq!(timelines, [Timeline::Foreseen, Timeline::Owned]);
    }
}

#[test]
fn among_peers_a_correction_fades_on_time_while_others_cause_rollbacks() {
    let (rules, line) = line();
    let rules = rules.build(line).unwrap();
    let mut table = Table::with_config(Switchboard::new(1), &rules, 3, &Link::ping(300), PeerConfig::default());
    table.run(120);
    let walker = table.actor(1);
    let place = |frame| {
        table.inputs[2] = Some(walking(frame as f32 / 100.0));
        if frame == 30 {
            table.inputs[1] = Some(walking(1.0));
        }
        table.run(1);
        table.peers[0].drawn(walker).unwrap().x
    };
    let path: Vec<_> = (0..90).map(place).collect();
    // It makes up the lost ground in 150 ms, which are nine frames.
    assert_eq!(path.windows(2).filter(|pair| pair[1] - pair[0] > 1.01).count(), 9, "{path:?}");
}

#[test]
fn among_peers_a_projectile_is_drawn_under_its_impact_even_if_its_life_is_over_when_the_news_comes() {
    let (mut rules, line) = line();
    let launch = rules.cue("Launch");
    let impact = rules.cue::<Impact>("Impact");
    let nothing = rules.effect("Nothing", EffectDef::instant());
    let fire = Projectile::new(nothing, line.target, 60.0, ticks(3)).cues(launch, impact).def(&mut rules, "Fire");
    let fire = rules.ability("Fire", fire);
    let mut table = table(rules, Line { avatar: at(0.0).grant(fire), ..line }, 300, PeerConfig::default());
    while table.peers[0].poll_scene_event().is_some() {}
    table.peers[1].activate(fire, EAST).unwrap();
    let mut impacts = Vec::new();
    let mut story = Vec::new();
    for _ in 0..60 {
        table.run(1);
        story.extend(std::iter::from_fn(|| table.peers[0].poll_scene_event()));
        for (peer, events) in table.peers.iter().zip(&mut table.events) {
            for event in events.drain(..).filter(is_cue(impact)) {
                let Event::Cue(cue) = event else { continue };
                impacts.push(peer.drawn(cue.target()).map(|body| body.x.round()));
            }
        }
    }
    assert_eq!(impacts, [Some(3.0); 2]);
    let is_whole = matches!(story[..], [Event::Appeared(came), Event::Cue(_), Event::Cue(_), Event::Despawned(went)] if came == went);
    assert!(is_whole, "{story:?}");
}

#[test]
fn among_peers_a_hundred_presses_count_as_a_hundred_at_any_frame_rate() {
    for fps in [144, 20] {
        let (rules, line) = line();
        let rules = rules.build(line).unwrap();
        let mut net = Switchboard::new(1);
        let sockets = [net.socket(), net.socket()];
        net.connect(sockets[0], sockets[1], Link::ping(100).loss(0.1));
        let config = PeerConfig::default().seed(1);
        let mut peers =
            [Mesh::found(rules.clone(), PlayerId::new(1), config.clone()), Mesh::join(rules, PlayerId::new(2), config)];
        for frame in 0..17 * fps {
            let now = secs(f64::from(frame) / f64::from(fps));
            net.advance(now);
            for (peer, socket) in peers.iter_mut().zip(sockets) {
                peer.receive(&mut net.transport(socket));
                peer.update(now, Some(mashing(frame, fps)), &mut Vec::new());
                peer.send(&mut net.transport(socket));
            }
        }
        let bodies = peers.iter().flat_map(Mesh::actors).map(|actor| (actor.body().presses, actor.body().turned));
        assert_eq!(bodies.collect::<Vec<_>>(), [(100, 10.0 * fps as f32); 4], "at {fps}");
    }
}

#[test]
fn with_three_ticks_of_input_delay_peers_never_roll_back_up_to_100_ms() {
    let cases = [
        (InputDelay::fixed(3), 0, 3),
        (InputDelay::fixed(3), 50, 3),
        (InputDelay::fixed(3), 100, 3),
        (InputDelay::between(0, 9), 200, 6),
    ];
    for (delay, ping, wanted) in cases.into_iter().chain([(InputDelay::default(), 100, 0)]) {
        let (mut rules, line) = line();
        let jab = AbilityDef::instant(|_, ()| Ok(())).cost(line.health, 1.0).cooldown(ticks(10));
        let jab = rules.ability("Jab", jab);
        let health = line.health;
        let line = Line { avatar: at(0.0).grant(jab), ..line };
        let mut table = table(rules, line, ping, PeerConfig::default().input_delay(delay));
        let rollbacks = |table: &Table<Line>| table.peers.iter().map(|peer| peer.stats().rollbacks).sum::<u64>();
        let before = rollbacks(&table);
        for frame in 0..300 {
            for seat in 0..2 {
                table.inputs[seat] = Some(walking((frame / 7 % 3) as f32));
                let _on_cooldown = table.peers[seat].activate(jab, ());
            }
            table.run(1);
            let has_paid = table.peers[0].me().unwrap().get(health) < 100.0;
            assert_eq!(has_paid, frame >= table.peers[0].stats().input_delay, "on frame {frame}");
        }
        table.run(120);
        assert_eq!(rollbacks(&table) > before, wanted == 0, "at {ping} ms");
        assert!((wanted..=wanted + 1).contains(&table.peers[0].stats().input_delay));
        // The cooldown is judged on the tick on which a press counts, so the delay costs no jabs.
        assert_eq!(table.peers[0].actors().map(|actor| actor.get(health)).collect::<Vec<_>>(), [70.0; 2]);
        assert_eq!(table.count(0, crate::support::is_rejection), 0);
        table.assert_no_trouble();
    }
}

#[test]
fn among_peers_a_kill_cam_has_the_shot_that_has_just_been_seen_although_it_is_not_final() {
    let (mut rules, line) = line();
    let bang = rules.cue("Bang");
    let shoot = AbilityDef::instant(move |cx: &mut Cx<Line>, ()| {
        cx.cue(bang);
        Ok(())
    });
    let shoot = rules.ability("Shoot", shoot);
    let config = PeerConfig::default().kill_cam(secs(2.0));
    let mut table = table(rules, Line { avatar: at(0.0).grant(shoot), ..line }, 100, config);
    let killer = table.actor(1);
    table.inputs[1] = Some(walking(1.0));
    table.run(200);
    table.peers[1].activate(shoot, ()).unwrap();
    table.run(10);

    // The second is taken when that tick is final, so the first must have left nothing behind.
    for _ in 0..2 {
        let mut cam = table.peers[0].kill_cam(killer, Duration::ZERO).unwrap();
        assert_eq!(cam.span(), (table.peers[0].tick() - 120, table.peers[0].tick()));
        let (mut bangs, mut path) = (0, Vec::new());
        for frame in 0..=120 {
            cam.update(ticks(frame)).unwrap();
            bangs += std::iter::from_fn(|| cam.poll_scene_event()).filter(is_cue(bang)).count();
            path.push(cam.drawn(killer).unwrap().x);
        }
        assert_eq!(bangs, 1);
        assert!(path.windows(2).all(|pair| (pair[1] - pair[0] - 1.0).abs() < 0.01), "{path:?}");
        table.run(100);
    }
}
