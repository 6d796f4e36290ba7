//! The ready-made projectiles: whom they favour, and how they fly.

use precast::{Audience, Impact};
use precast_abilities::{Damage, Favour, Projectile};

use super::line::*;

struct Range {
    game: Match<Line>,
    line: Line,
    shooter: Tester,
    fire: AbilityId<[f32; 3]>,
    impact: CueId<Impact>,
}

impl Range {
    /// A shooter at `x`, whose projectile deals 10 and flies one unit a tick for a second unless `shape` says otherwise.
    fn new(x: f32, shape: impl FnOnce(Projectile) -> Projectile) -> Self {
        let (mut rules, line) = line();
        let launch = rules.cue("Launch");
        let impact = rules.cue("Impact");
        let power = rules.attribute("Power", Attribute::new(0.0).audience(Audience::Owner));
        let hit =
            Damage::new(line.health).effect(&mut rules, "Hit", EffectDef::instant(), Magnitude::source_snapshot(power));
        let projectile = Projectile::new(hit, line.target, 60.0, secs(1.0)).cues(launch, impact);
        let fire = shape(projectile).def(&mut rules, "Fire");
        let fire = rules.ability("Fire", fire);
        let mut game = start(rules, &line);
        let shooter = game.enter(at(x).attribute(power, 10.0).grant(fire));
        Self { game, line, shooter, fire, impact }
    }

    fn dummy(&mut self, x: f32, y: f32) -> ActorId {
        let dummy = self.game.server_mut().spawn(Spawn::new(Point { x, y, ..Point::default() }).tag(self.line.target));
        self.game.run(30);
        dummy
    }

    /// Fires, and returns the projectile.
    fn shoot(&mut self, aim: [f32; 3]) -> ActorId {
        let client = self.game.client_mut(self.shooter);
        client.activate(self.fire, aim).unwrap();
        client.actors().last().unwrap().id()
    }

    /// Fires, and returns where the server's projectile was on each tick.
    fn path(&mut self, aim: [f32; 3]) -> Vec<Point> {
        let bolt = self.shoot(aim);
        let place = |_| {
            self.game.step();
            self.game.server().actor(bolt).map(|bolt| *bolt.body())
        };
        let path = (0..100).filter_map(place).collect();
        assert_eq!(self.game.client(self.shooter).stats().corrections, 0);
        path
    }

    fn health(&self, actor: ActorId) -> f32 {
        self.game.server().actor(actor).unwrap().get(self.line.health)
    }

    fn impact_seen_by(&self, who: Tester) -> Vec<f32> {
        let cues = self.game.events(who).iter().filter_map(|event| match event {
            Event::Cue(cue) => cue.payload(self.impact),
            _ => None,
        });
        cues.map(|impact| impact.point[0].round()).collect()
    }
}

#[test]
fn a_projectile_in_flight_keeps_its_effect_in_a_save_that_is_loaded_with_more_definitions() {
    for favour in [Favour::Shooter, Favour::Dodger] {
        let with_extras = |extras: &[&str]| {
            let (mut rules, line) = line();
            extras.iter().for_each(|name| _ = rules.effect(name, EffectDef::instant()));
            let hit = rules.effect("Hit", EffectDef::instant().modify(line.health, Op::Add, -10.0));
            let fire = Projectile::new(hit, line.target, 60.0, secs(1.0)).favour(favour).def(&mut rules, "Fire");
            let fire = rules.ability("Fire", fire);
            (rules.build(line.clone()).unwrap(), line, fire)
        };
        let (rules, line, fire) = with_extras(&[]);
        let mut server = Server::new(rules, ServerConfig::default());
        let shooter = server.spawn(at(0.0).grant(fire));
        let target = server.spawn(at(20.0).tag(line.target));
        server.edit(shooter, |cx| cx.activate(fire, EAST)).unwrap();

        let (rules, save) = (with_extras(&["New"]).0, server.save().unwrap());
        let mut loaded = Server::load(rules, ServerConfig::default(), &save, &Default::default()).unwrap();
        (0..60).for_each(|frame| loaded.update(ticks(frame)));
        assert_eq!(loaded.actor(target).unwrap().get(line.health), 90.0, "{favour:?}");
    }
}

#[test]
fn a_projectile_that_favours_the_shooter_hits_a_target_that_has_left_where_the_shooter_draws_it() {
    for (favour, health) in [(Favour::Shooter, 90.0), (Favour::Dodger, 100.0)] {
        let mut range = Range::new(0.0, |bolt| bolt.favour(favour));
        let target = range.dummy(5.0, 0.0);
        range.game.meddle(target, |cx| cx.body_mut().y = 9.0);
        range.shoot(EAST);
        range.game.run(90);
        assert_eq!(range.health(target), health);
    }
}

#[test]
fn a_projectile_that_favours_the_dodger_is_drawn_in_the_dodgers_present_and_hits_as_they_see_it() {
    let mut range = Range::new(0.0, |bolt| bolt.favour(Favour::Dodger));
    let me = range.game.enter(at(50.0).tag(range.line.target));
    let bolt = range.shoot(EAST);
    range.game.run_until(|game| game.client(me).drawn(bolt).is_some());
    assert_eq!(range.game.timeline(me, bolt), Timeline::Foreseen);
    assert!(range.game.x(me, bolt) < 5.0, "it is seen to leave the muzzle");
    assert_eq!(range.game.client(me).actor(bolt).unwrap().grants().count(), 1, "its load is the shooter's secret");

    let impact = range.impact;
    range.game.run_until(|game| game.events(me).iter().any(is_cue(impact)));
    assert!((range.game.x(me, bolt) - 50.0).abs() <= 0.5);
    assert_eq!(range.health(range.game.actor(me)), 100.0, "the server has not got there");
    range.game.run(60);
    assert_eq!((range.health(range.game.actor(me)), range.impact_seen_by(me)), (90.0, vec![50.0]));
    assert!(!range.game.events(me).iter().any(is_cancellation));
}

#[test]
fn a_homing_projectile_turns_no_faster_than_its_rate_and_hits_what_it_was_not_aimed_at() {
    for (turn_rate, health) in [(3.0, 90.0), (0.1, 100.0)] {
        let mut range = Range::new(0.0, |bolt| bolt.homing(turn_rate, 100.0));
        let target = range.dummy(30.0, 10.0);
        let path = range.path(EAST);
        assert!(path[0].y > 0.0 && path[0].y <= turn_rate / 60.0, "{path:?}");
        assert_eq!(range.health(target), health);
    }
}

#[test]
fn a_bouncing_projectile_comes_back_off_a_wall_more_slowly_and_ends_at_the_bounce_after_its_last() {
    let mut range = Range::new(WALL - 10.0, |bolt| bolt.bouncing(1, 0.5));
    let behind = range.dummy(WALL - 15.0, 0.0);
    let path = range.path(EAST);
    assert_eq!([path[9].x, path[11].x, path[12].x], [WALL, WALL - 0.5, WALL - 1.0]);
    assert_eq!(range.health(behind), 90.0);

    let mut range = Range::new(WALL - 10.0, |bolt| bolt.bouncing(1, 1.0));
    range.path([1.0, -0.1, 0.0]);
    assert_eq!(range.impact_seen_by(range.shooter), [WALL], "the floor took its one bounce");
}

#[test]
fn a_thrown_projectile_flies_an_arc_comes_to_rest_and_hits_all_around_when_its_fuse_runs_out() {
    let mut range = Range::new(0.0, |bolt| bolt.gravity([0.0, -180.0, 0.0]).fuse(3.0));
    let targets = [(1.0, 1.0), (19.0, 0.0), (21.0, 1.0), (30.0, 0.0)].map(|(x, y)| range.dummy(x, y));
    let path = range.path([1.0, 1.0, 0.0]);
    let highest = path.iter().map(|point| point.y).fold(0.0, f32::max);
    assert!((4.5..5.1).contains(&highest) && path.len() == 59, "{highest} {}", path.len());
    assert_eq!(path[40], path[58]);
    assert_eq!(targets.map(|target| range.health(target)), [100.0, 90.0, 90.0, 100.0]);
}
