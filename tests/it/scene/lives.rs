//! Every actor is drawn from its first tick to its last, under its cues.

use precast::Impact;
use precast_abilities::{Damage, Projectile};

use super::line::*;

/// Where a watcher draws another's projectile on each frame, which flies one unit a tick for `life` ticks. Also
/// where it was drawn when the impact played.
fn watch_flight(life: u64, link: Link) -> (Vec<f32>, Option<f32>) {
    let (mut rules, line) = line();
    let launch = rules.cue("Launch");
    let impact = rules.cue::<Impact>("Impact");
    let nothing = rules.effect("Nothing", EffectDef::instant());
    let fire = Projectile::new(nothing, line.target, 60.0, ticks(life)).cues(launch, impact).def(&mut rules, "Fire");
    let fire = rules.ability("Fire", fire);
    let mut game = start(rules, &line);
    let shooter = game.enter(at(0.0).grant(fire));
    let me = game.enter(at(0.0));
    game.set_link(me, link);

    game.client_mut(shooter).activate(fire, EAST).unwrap();
    let bolt = game.client(shooter).actors().last().unwrap().id();
    let mut path = Vec::new();
    let mut at_impact = None;
    for _ in 0..200 {
        game.step();
        let x = game.client(me).drawn(bolt).map(|body| body.x);
        path.extend(x);
        if game.take_events(me).iter().any(is_cue(impact)) {
            at_impact = x;
        }
    }
    (path, at_impact)
}

#[test]
fn anothers_projectile_is_drawn_from_the_muzzle_until_it_reaches_the_impact_on_the_frame_of_the_cue() {
    for life in [30, 6, 2, 1] {
        let (path, at_impact) = watch_flight(life, Link::ping(200));
        assert_eq!(path.len() as u64, life + 1, "{path:?}");
        assert!(path[0] < 1.0 && path.windows(2).all(|pair| pair[1] - pair[0] < 1.05), "{path:?}");
        assert_eq!(at_impact, path.last().copied());
        assert!((path[path.len() - 1] - life as f32).abs() < 1e-3, "{path:?}");
    }
}

#[test]
fn a_projectile_whose_whole_life_falls_in_an_outage_is_drawn_afterwards() {
    let (path, at_impact) = watch_flight(12, Link::ping(200).outage(Duration::ZERO..secs(4.6)));
    assert!(path.len() >= 4 && path[0] <= 3.0, "{path:?}");
    assert_eq!(at_impact.map(f32::round), Some(12.0));
}

#[test]
fn each_of_500_actors_that_are_spawned_on_one_tick_is_known_and_drawn_when_its_cue_plays() {
    for count in [1, 500] {
        let (mut rules, line) = line();
        let pop = rules.cue("Pop");
        let mut game = start(rules, &line);
        let me = game.enter(at(0.0));
        for place in 0..count {
            let actor = game.server_mut().spawn(at(place as f32));
            game.meddle(actor, |cx| cx.cue(pop));
        }
        let mut played = 0;
        for _ in 0..120 {
            game.step();
            for event in game.take_events(me) {
                let Event::Cue(cue) = event else { continue };
                let client = game.client(me);
                assert!(client.actor(cue.target()).is_some() && client.drawn(cue.target()).is_some());
                played += 1;
            }
        }
        assert_eq!(played, count);
    }
}

#[test]
fn an_actor_that_the_budget_holds_back_is_still_drawn_from_where_it_was_spawned_and_never_jumps() {
    let (rules, line) = line();
    let config = ServerConfig::default().ticks_per_update(3).bytes_per_second(3000);
    let mut game = Match::with_config(rules.build(line).unwrap(), config, 0);
    let me = game.enter(at(0.0));
    let actors: Vec<_> = (0..20).map(|_| game.server_mut().spawn(rolling(0.0, 1.0))).collect();
    let mut drawn = vec![0.0; actors.len()];
    for _ in 0..240 {
        game.step();
        for (actor, last) in actors.iter().zip(&mut drawn) {
            let x = game.client(me).drawn(*actor).map_or(*last, |body| body.x);
            assert!((0.0..6.0).contains(&(x - *last)), "{actor} went from {last} to {x}");
            *last = x;
        }
    }
    assert!(drawn.iter().all(|x| *x > 150.0), "{drawn:?}");
}

/// A player, a bystander, and a target that the player's ability hurts by 10 with a cue.
fn hurting() -> (Match<Line>, [Tester; 2], ActorId, AbilityId<ActorId>, CueId<f32>, AttributeId) {
    let (mut rules, line) = line();
    let hurt = rules.cue("Hurt");
    let hit = Damage::new(line.health).cue(hurt).effect(&mut rules, "Hit", EffectDef::instant(), 10.0);
    let strike = precast_abilities::cast(&mut rules, hit, 50.0);
    let strike = rules.ability("Strike", strike);
    let mut game = start(rules, &line);
    let target = game.server_mut().spawn(at(3.0));
    let players = [game.enter(at(0.0).grant(strike)), game.enter(at(0.0))];
    (game, players, target, strike, hurt, line.health)
}

#[test]
fn a_health_bar_in_the_scene_drops_on_the_frame_of_the_hit_and_never_comes_back() {
    let (mut game, players, target, strike, hurt, health) = hurting();
    let mut hits = [0; 2];
    for frame in 0..200 {
        if frame % 40 == 0 {
            game.client_mut(players[0]).activate(strike, target).unwrap();
        }
        for (who, hits) in players.into_iter().zip(&mut hits) {
            *hits += game.take_events(who).iter().filter(|event| is_cue(hurt)(event)).count();
            let shown = game.client(who).scene().actor(target).unwrap().state().get(health);
            assert_eq!(shown, 100.0 - 10.0 * *hits as f32, "{who:?} on frame {frame}");
        }
        game.step();
    }
    assert_eq!(hits, [5, 5]);
}

#[test]
fn the_scene_tells_of_an_actor_on_the_frames_on_which_it_enters_changes_and_leaves() {
    for hides in [false, true] {
        let (rules, line) = line();
        let mut game = start(rules, &line);
        let me = game.enter(at(0.0));
        while game.client_mut(me).poll_scene_event().is_some() {}
        let actor = game.server_mut().spawn(at(1.0));
        let mut story = Vec::new();
        let mut was_drawn = false;
        for frame in 0..90 {
            match frame {
                20 => game.meddle(actor, |cx| cx.add_tag(actor, line.marked)),
                40 if hides => game.meddle(actor, |cx| cx.add_tag(actor, line.hidden)),
                40 => game.server_mut().despawn(actor),
                _ => {}
            }
            game.step();
            let events: Vec<_> = std::iter::from_fn(|| game.client_mut(me).poll_scene_event()).collect();
            let is_drawn = game.client(me).drawn(actor).is_some();
            let comes_or_goes =
                |event: &Event| matches!(event, Event::Appeared(_) | Event::Despawned(_) | Event::Hidden(_));
            assert_eq!(events.iter().any(comes_or_goes), is_drawn != was_drawn);
            was_drawn = is_drawn;
            story.extend(events);
        }
        let end = if hides { Event::Hidden(actor) } else { Event::Despawned(actor) };
        assert_eq!(story, [Event::Appeared(actor), Event::TagAdded(actor, line.marked), end]);
    }
}

#[test]
fn an_actor_that_is_hidden_as_it_is_spawned_is_never_drawn_however_short_its_life() {
    let (rules, line) = line();
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0));
    let trap = game.server_mut().spawn(at(7.0));
    game.meddle(trap, |cx| cx.add_tag(trap, line.hidden));
    game.step();
    game.server_mut().despawn(trap);
    for _ in 0..60 {
        game.step();
        assert_eq!(game.client(me).drawn(trap), None);
    }
}

#[test]
fn an_actor_that_its_own_ability_hides_is_not_given_away_by_its_end() {
    let (mut rules, line) = line();
    let cloak = precast_abilities::Sprint::new(line.health, 1.0, line.health, 0.0).def(&mut rules, "Cloak");
    let cloak = rules.ability("Cloak", cloak.owns(line.hidden).passive());
    let mut game = start(rules, &line);
    let me = game.enter(at(0.0));
    let mine = game.server_mut().spawn(at(7.0).grant(cloak));
    game.run(30);
    game.server_mut().despawn(mine);
    for _ in 0..60 {
        game.step();
        assert_eq!(game.client(me).drawn(mine), None);
    }
}

#[test]
fn under_a_tight_budget_an_actor_that_sets_out_is_drawn_at_the_drawn_moment_and_debris_starves_no_one() {
    let (rules, line) = line();
    let config = ServerConfig::default().ticks_per_update(3).bytes_per_second(4000);
    let mut game = Match::with_config(rules.build(line).unwrap(), config, 0);
    let runner = game.server_mut().spawn(at(0.0));
    let me = game.enter(at(0.0));
    let mut debris = std::collections::VecDeque::new();
    let mut set_out = 0.0;
    let sent_before = game.server().stats(game.player(me)).unwrap().bytes_sent;
    for frame in 0..600 {
        debris.extend((0..10).map(|_| game.server_mut().spawn(rolling(0.0, 1.0))));
        for gone in debris.drain(..debris.len().saturating_sub(40)) {
            game.server_mut().despawn(gone);
        }
        if frame == 300 {
            game.meddle(runner, |cx| cx.body_mut().speed = 1.0);
            set_out = game.server().tick().get() as f32;
        }
        game.step();
        if frame > 340 {
            let behind = game.client(me).drawn_moment().tick().get() as f32 - set_out - game.x(me, runner);
            assert!(behind < 6.0, "{behind} ticks behind on frame {frame}");
        }
    }
    // What must be sent overdraws the budget, and that is bounded however much debris there is.
    let sent = game.server().stats(game.player(me)).unwrap().bytes_sent - sent_before;
    assert!(sent < 10 * 16_000, "{sent}");
}
