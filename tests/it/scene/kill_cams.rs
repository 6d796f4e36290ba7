//! A kill cam, as its victim sees it.

use precast::recording::Playback;

use super::line::*;

const BEHIND: Duration = Duration::from_millis(220);

/// A killer who stands still, and a victim who keeps a kill cam.
fn duel(rules: RulesBuilder<Line>, line: &Line, link: Link, victim: Spawn<Point>) -> (Match<Line>, Tester, ActorId) {
    let mut game = start(rules, line);
    let killer = game.server_mut().spawn(at(-9.0));
    let me = game.connect(link, ClientConfig::default().kill_cam(secs(3.0)), Box::default());
    game.possess(me, victim);
    game.run(240);
    (game, me, killer)
}

/// Each frame of `cam` at 60 a second: where it draws `actor`, and the events of its scene.
fn frames(mut cam: Playback<Line>, actor: ActorId) -> Vec<(Option<f32>, Vec<Event>)> {
    let mut frames = Vec::new();
    while !cam.is_over() {
        cam.update(ticks(frames.len() as u64)).unwrap();
        frames.push((cam.drawn(actor).map(|body| body.x), std::iter::from_fn(|| cam.poll_scene_event()).collect()));
    }
    frames
}

fn strides(frames: &[(Option<f32>, Vec<Event>)]) -> Vec<f32> {
    frames.windows(2).filter_map(|pair| Some(pair[1].0? - pair[0].0?)).collect()
}

#[test]
fn in_a_kill_cam_the_victims_bolt_lives_its_whole_life_late_and_bursts_where_it_ends() {
    let (mut rules, line) = line();
    let burst = rules.cue("Burst");
    let fire = rules.ability("Fire", AbilityDef::instant(|cx: &mut Cx<Line>, ()| Ok(_ = cx.spawn(rolling(0.0, 0.33)))));
    let (mut game, me, killer) = duel(rules, &line, Link::ping(200), at(0.0).grant(fire));
    game.client_mut(me).activate(fire, ()).unwrap();
    let bolt = game.client(me).actors().find(|actor| actor.body().speed > 0.0).unwrap().id();
    game.run(60);
    let end = game.server().actor(bolt).unwrap().body().x;
    game.meddle(bolt, |cx| {
        cx.cue(burst);
        cx.despawn(bolt);
    });
    game.run(40);

    let frames = frames(game.client(me).kill_cam(killer, BEHIND).unwrap(), bolt);
    let path: Vec<_> = frames.iter().filter_map(|frame| frame.0).collect();
    assert!(path[0] < 0.34 && path[path.len() - 1] == end, "{path:?}");
    assert!(strides(&frames).iter().all(|stride| (0.0..0.7).contains(stride)), "{path:?}");
    let bursts = frames.iter().filter(|(_, events)| events.iter().any(|event| matches!(event, Event::Cue(_))));
    assert_eq!(bursts.map(|frame| frame.0).collect::<Vec<_>>(), [Some(end)]);
}

#[test]
fn a_kill_cam_of_a_runner_is_even_although_updates_were_lost() {
    let (rules, line) = line();
    let (mut game, me, killer) = duel(rules, &line, Link::ping(200).loss(0.05), at(0.0));
    let runner = game.server_mut().spawn(rolling(0.0, 1.0));
    let mut gaps = 0;
    for _ in 0..5 {
        for _ in 0..200 {
            let before = game.client(me).confirmed_tick();
            game.step();
            gaps += u32::from(game.client(me).confirmed_tick().since(before) > 3);
        }
        let strides = strides(&frames(game.client(me).kill_cam(killer, BEHIND).unwrap(), runner));
        assert!(strides.len() > 160 && strides.iter().all(|stride| (stride - 1.0).abs() < 0.01), "{strides:?}");
    }
    assert!(gaps > 5);
}

#[test]
fn a_kill_cam_tells_an_actor_that_is_hidden_from_one_that_is_despawned_as_it_plays_and_as_it_seeks() {
    let (rules, line) = line();
    let (mut game, me, killer) = duel(rules, &line, Link::ping(200), at(0.0));
    let [sneak, doomed] = [1.0, 2.0].map(|x| game.server_mut().spawn(at(x)));
    game.run(200);
    game.meddle(sneak, |cx| cx.add_tag(sneak, line.hidden));
    game.server_mut().despawn(doomed);
    game.run(60);

    let is_leaving = |event: &Event| matches!(event, Event::Hidden(_) | Event::Despawned(_));
    let played = frames(game.client(me).kill_cam(killer, BEHIND).unwrap(), sneak).into_iter().flat_map(|it| it.1);
    let mut cam = game.client(me).kill_cam(killer, BEHIND).unwrap();
    while cam.poll_scene_event().is_some() {}
    cam.seek(cam.span().1).unwrap();
    let sought = std::iter::from_fn(|| cam.poll_scene_event());
    for left in [played.filter(is_leaving).collect::<Vec<_>>(), sought.filter(is_leaving).collect()] {
        assert!(
            left.len() == 2 && left.contains(&Event::Hidden(sneak)) && left.contains(&Event::Despawned(doomed)),
            "{left:?}"
        );
    }
}

#[test]
fn in_a_kill_cam_the_cues_of_a_targets_teleport_and_death_wait_for_its_body() {
    let (mut rules, line) = line();
    let [poof, die] = ["Poof", "Die"].map(|name| rules.cue(name));
    let (mut game, me, killer) = duel(rules, &line, Link::ping(200), at(0.0));
    let target = game.server_mut().spawn(at(5.0).tag(line.target));
    game.run(200);
    game.meddle(target, |cx| {
        cx.body_mut().x = 50.0;
        cx.mark_teleport();
        cx.cue(poof);
    });
    game.run(40);
    game.meddle(target, |cx| {
        cx.cue(die);
        cx.despawn(target);
    });
    game.run(40);

    let frames = frames(game.client(me).kill_cam(killer, BEHIND).unwrap(), target);
    let [poofed, died] = [poof, die].map(|cue| frames.iter().position(|(_, events)| events.iter().any(is_cue(cue))));
    assert_eq!(poofed.unwrap(), frames.iter().position(|frame| frame.0 == Some(50.0)).unwrap());
    assert_eq!(died.unwrap(), frames.iter().rposition(|frame| frame.0.is_some()).unwrap());
}
