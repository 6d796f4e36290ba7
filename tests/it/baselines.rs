//! What an entry builds on, while actors come, go, stop and start, and that only what has changed is sent.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use precast::Rng;

use crate::support::*;

/// All that a watcher is told of an actor in these tests, as bits.
type Look = [u32; 4];

fn look(actor: ActorRef<'_, Pawn>, a: Arena) -> Look {
    let [x, y, z] = actor.body().at;
    [x, y, z, actor.get(a.health)].map(f32::to_bits)
}

/// A crowd in which a little of everything happens on each frame.
struct Churn {
    game: Match<Arena>,
    a: Arena,
    ping: CueId<u32>,
    rng: Rng,
    crowd: Vec<ActorId>,
    /// Each look that each actor has had. No two actors have the same y, so a change that reaches the wrong one shows.
    looks: BTreeMap<ActorId, BTreeSet<Look>>,
    /// The cues on actors that were not hidden.
    pings: Vec<u32>,
}

impl Churn {
    fn spawn(&mut self) {
        let body = Pawn { at: [0.0, self.looks.len() as f32, 0.0], secret: 0 };
        let actor = self.game.server_mut().spawn(Spawn::new(body).team(Team::new(1 + self.rng.below(2) as u16)));
        self.game.server_mut().drive(actor, self.rng.range(-1.0..1.0));
        self.looks.insert(actor, BTreeSet::new());
        self.crowd.push(actor);
    }

    fn stir(&mut self) {
        let Self { game, a, ping, rng, crowd, pings, .. } = self;
        let place = rng.below(crowd.len() as u32) as usize;
        let (actor, server) = (crowd[place], game.server_mut());
        let is_hidden = server.actor(actor).unwrap().has(a.hidden);
        let mut edit = |code: &dyn Fn(&mut Cx<Arena>)| {
            let code = |cx: &mut Cx<Arena>| {
                code(cx);
                Ok(())
            };
            server.edit(actor, code).unwrap();
        };
        let team = Team::new(rng.below(3) as u16);
        match rng.below(12) {
            0 => server.despawn(crowd.swap_remove(place)),
            1 => self.spawn(),
            2..4 => server.drive(actor, 0.0),
            4 => edit(&|cx| _ = cx.add_base(actor, a.health, -1.0)),
            5 => edit(&|cx| cx.set_team(actor, Some(team))),
            _ if is_hidden => edit(&|cx| cx.remove_tag(actor, a.hidden)),
            6 => edit(&|cx| cx.add_tag(actor, a.hidden)),
            7 => {
                let number = pings.len() as u32;
                pings.push(number);
                edit(&|cx| cx.cue_on(actor, *ping, number));
            }
            _ => server.drive(actor, rng.range(-1.0..1.0)),
        }
    }

    fn step(&mut self, watchers: &[Tester]) {
        self.game.step();
        for actor in self.game.server().actors() {
            self.looks.entry(actor.id()).or_default().insert(look(actor, self.a));
        }
        for watcher in watchers {
            let watched = self.game.client(*watcher).actors().filter(|actor| actor.owner().is_none());
            for actor in watched {
                assert!(self.looks[&actor.id()].contains(&look(actor, self.a)), "{actor:?} was never so");
            }
        }
    }
}

#[test]
fn in_a_churning_crowd_on_bad_links_a_client_only_holds_states_that_their_actors_had_and_misses_no_cue() {
    for seed in 0..6 {
        let (mut rules, a) = arena();
        let ping = rules.cue("Ping");
        // The smaller budget is passed now and then, which breaks up the runs.
        let config = ServerConfig::default().ticks_per_update(1 + seed as u16 % 3);
        let config = config.bytes_per_second(if seed < 3 { 400_000 } else { 24_000 });
        let mut game = Match::with_config(rules.build(a).unwrap(), config, seed);
        let links = [Link::ping(40).loss(0.02), Link::ping(150).jitter(60).loss(0.15), Link::ping(400).loss(0.05)];
        let watchers = links.map(|link| game.join(link, at(0.0).team(Team::new(1))));
        let rng = Rng::seeded(seed);
        let mut churn = Churn { game, a, ping, rng, crowd: Vec::new(), looks: BTreeMap::new(), pings: Vec::new() };
        (0..400).for_each(|_| churn.spawn());
        for _ in 0..400 {
            (0..6).for_each(|_| churn.stir());
            churn.step(&watchers);
        }
        churn.crowd.iter().for_each(|actor| churn.game.server_mut().drive(*actor, 0.0));
        (0..300).for_each(|_| churn.step(&watchers));

        let Churn { game, pings, .. } = churn;
        for watcher in watchers {
            let shown = game.server().actors().filter(|actor| !actor.has(a.hidden)).map(|it| (it.id(), look(it, a)));
            assert!(game.client(watcher).actors().map(|it| (it.id(), look(it, a))).eq(shown), "seed {seed}");
            let payload = |event: &Event| if let Event::Cue(cue) = event { cue.payload(ping) } else { None };
            let mut played: Vec<_> = game.events(watcher).iter().filter_map(payload).collect();
            played.sort_unstable();
            assert_eq!(played, pings, "seed {seed}");
        }
    }
}

#[test]
fn what_a_client_is_sent_does_not_depend_on_whether_others_were_sent_the_same_actors_first() {
    let sizes = |is_first: bool| {
        let (rules, a) = arena();
        let config = ServerConfig::default().bytes_per_second(1_000_000);
        let mut game = Match::with_config(rules.build(a).unwrap(), config, 0);
        let [other, me] = [(); 2].map(|()| game.join(Link::ping(100), at(0.0)));
        if is_first {
            let player = game.player(other);
            game.server_mut().set_interest(player, Some(&[]));
        }
        let crowd: Vec<_> = (0..600).map(|_| game.server_mut().spawn(at(0.0))).collect();
        let mut rng = Rng::seeded(0);
        let mut size = |_| {
            crowd.iter().for_each(|actor| game.server_mut().drive(*actor, rng.range(0.1..1.0)));
            game.step();
            game.client(me).stats().bytes_received
        };
        (0..200).map(&mut size).collect::<Vec<_>>()
    };
    assert_eq!(sizes(true), sizes(false));
}

#[test]
fn actors_that_are_alike_cost_less_each_than_the_first_and_large_ones_still_arrive() {
    let join = |count: usize, tags: usize| {
        let (mut rules, a) = arena();
        let tags: Vec<_> = (0..tags).map(|number| rules.tag(&format!("Trait{number}"))).collect();
        let (mut game, me) = solo(rules, a, at(0.0));
        let spawn = tags.iter().fold(at(1.0), |spawn, tag| spawn.tag(*tag));
        let before = game.client(me).stats().bytes_received;
        let crowd: Vec<_> = (0..count).map(|_| game.server_mut().spawn(spawn.clone())).collect();
        game.run(120);
        assert!(crowd.iter().all(|id| tags.iter().all(|tag| game.client(me).actor(*id).unwrap().has(*tag))));
        game.client(me).stats().bytes_received - before
    };
    let [none, one, eleven] = [0, 1, 11].map(|count| join(count, 60));
    assert!(eleven - one < 3 * (one - none), "{none} {one} {eleven}");
    // These are too large to be told against one another.
    join(5, 500);
}

fn bytes_in_two_seconds(game: &mut Match<Arena>, me: Tester, mut each_frame: impl FnMut(&mut Match<Arena>)) -> u64 {
    let [before, after] = [240, 120].map(|frames| {
        for _ in 0..frames {
            each_frame(game);
            game.step();
        }
        game.client(me).stats().bytes_received
    });
    after - before
}

#[test]
fn effects_that_do_not_change_cost_nothing_when_those_around_them_do() {
    let bytes = |idle| {
        let (mut rules, a) = arena();
        let perk = rules.effect("Perk", EffectDef::infinite());
        let surge = rules.effect("Surge", EffectDef::timed(secs(0.3)));
        let throb = rules.effect("Throb", EffectDef::infinite().every(secs(0.2)));
        let (mut game, me) = solo(rules, a, at(0.0));
        let laden = game.server_mut().spawn((0..idle).fold(at(0.0).effect(throb), |spawn, _| spawn.effect(perk)));
        let bytes = bytes_in_two_seconds(&mut game, me, |game| {
            if game.server().tick().get().is_multiple_of(10) {
                game.server_mut().edit(laden, |cx| Ok(_ = cx.apply(surge, laden))).unwrap();
            }
        });
        assert!(game.client(me).actor(laden).unwrap().effects().count() > idle + 1);
        bytes
    };
    let [bare, laden] = [0, 250].map(bytes);
    assert!(laden < bare + bare / 5, "{laden} against {bare}");
}

/// Keeps where its actor was on this many ticks.
struct Trail(usize);

impl Ability<Arena> for Trail {
    type Args = ();
    type State = VecDeque<[f32; 3]>;

    fn activate(&self, _: &mut Cx<Arena>, (): ()) -> Result<Step<Self::State>, Refusal> {
        Ok(Step::wait(VecDeque::new()).ticking())
    }

    fn tick(&self, cx: &mut Cx<Arena>, trail: &mut Self::State) -> Flow {
        trail.push_back(cx.body().at);
        trail.drain(..trail.len().saturating_sub(self.0));
        Flow::Continue
    }
}

#[test]
fn a_long_queue_in_an_abilitys_state_costs_its_owner_only_what_it_gains() {
    let bytes = |length| {
        let (mut rules, a) = arena();
        let trail = rules.ability("Trail", AbilityDef::new(Trail(length)));
        let (mut game, me) = solo(rules, a, at(0.0).grant(trail));
        game.set_input(me, 0.37);
        game.client_mut(me).activate(trail, ()).unwrap();
        let bytes = bytes_in_two_seconds(&mut game, me, |_| {});
        assert_eq!(game.client(me).stats().corrections, 0);
        bytes
    };
    let [short, long] = [2, 180].map(bytes);
    assert!(long < 2 * short, "{long} against {short}");
}

#[test]
fn a_large_actor_that_stops_and_starts_is_never_sent_whole_again_whatever_the_pause() {
    let (mut rules, a) = arena();
    let perk = rules.effect("Perk", EffectDef::infinite());
    let (mut game, me) = solo(rules, a, at(0.0));
    let laden = game.server_mut().spawn((0..250).fold(at(0.0), |spawn, _| spawn.effect(perk)));
    game.run(120);
    for pause in (1..30).chain([200]) {
        let before = game.client(me).stats().bytes_received;
        for (input, frames) in [(0.37, 20), (0.0, pause)] {
            game.server_mut().drive(laden, input);
            game.run(frames);
        }
        let bytes = game.client(me).stats().bytes_received - before;
        assert!(bytes < 40 * (20 + pause), "{bytes} bytes with a pause of {pause} ticks");
    }
}

#[test]
fn the_state_of_a_drawn_actor_has_the_body_of_its_own_tick() {
    let (rules, a) = arena();
    let (mut game, me) = solo(rules, a, at(0.0));
    let runner = game.server_mut().spawn(at(0.0));
    game.server_mut().drive(runner, 1.0);
    game.run(60);
    let drawn = game.client(me).scene().actor(runner).unwrap();
    let stride = drawn.state().get(a.speed);
    assert!(drawn.body().at[0] > 30.0 * stride);
    assert!((drawn.body().at[0] - drawn.state().body().at[0]).abs() <= stride);
}
