//! Prediction, rejection and replay.

use crate::support::*;

struct Fireball {
    windup: CueId,
    burn: EffectId,
}

impl Ability<Arena> for Fireball {
    type Args = ActorId;
    type State = ActorId;

    fn activate(&self, cx: &mut Cx<Arena>, target: ActorId) -> Result<Step<ActorId>, Refusal> {
        cx.commit()?;
        cx.cue(self.windup);
        cx.once(|log| log.push("cast".into()));
        cx.on_reject(|log, why| log.push(format!("fizzled: {}", why.label())));
        Ok(Step::wait(target).after(ticks(6)))
    }

    fn resume(&self, cx: &mut Cx<Arena>, target: ActorId, _: Wake) -> Result<Step<ActorId>, Refusal> {
        cx.apply(self.burn, target);
        cx.on_confirm(|log| log.push("landed".into()));
        Ok(Step::end())
    }
}

fn fireball_rules() -> (Rules<Arena>, AbilityId<ActorId>) {
    let (mut rules, a) = arena();
    let burn = rules.effect("Burn", EffectDef::instant().modify(a.health, Op::Add, -30.0));
    let def = AbilityDef::new(Fireball { windup: rules.cue("Windup"), burn });
    let fireball = rules.ability("Fireball", def.cost(a.mana, 30.0).cooldown(ticks(30)).interrupted_by(a.stunned));
    (rules.build(a).unwrap(), fireball)
}

/// One cast that is confirmed, and one that is rejected because the server stunned the caster first.
pub fn fireball_story(new_match: impl FnOnce(Rules<Arena>) -> Match<Arena>, link: Link) {
    let (rules, fireball) = fireball_rules();
    let (a, mut game) = (*rules.game(), new_match(rules));
    let (enemy, me) = (game.server_mut().spawn(at(5.0)), game.join(link, at(0.0).grant(fireball)));
    let first = game.client_mut(me).activate(fireball, enemy).unwrap();
    assert_eq!(game.predicted(me).get(a.mana), 70.0);
    game.run_until(|game| game.predicted(me).can_activate(fireball).is_ok() && game.outcome(me, first).is_some());
    game.stun(me);
    let second = game.client_mut(me).activate(fireball, enemy).unwrap();
    assert_eq!(game.predicted(me).get(a.mana), 40.0);
    game.settle();
    assert_eq!(
        (game.outcome(me, first), game.outcome(me, second)),
        (Some(Ok(())), Some(Err(Refusal::Blocked(a.stunned))))
    );
    assert_eq!(game.predicted(me).get(a.mana), 70.0);
    assert_eq!(game.predicted(me).grant(fireball).unwrap().cooldown(), None);
    assert_eq!(game.client(me).actor(enemy).unwrap().get(a.health), 70.0);
    assert_eq!(game.count(me, is_cancellation), 1);
    let mut log = game.view(me).clone();
    log.sort();
    assert_eq!(log, ["cast", "cast", "fizzled: blocked", "landed"]);
}

#[test]
fn a_cast_is_confirmed_and_one_by_a_stunned_caster_is_undone() {
    fireball_story(Match::new, Link::ping(200).jitter(20).loss(0.1).duplication(0.1));
}

#[test]
fn a_refused_press_does_nothing_and_sends_nothing() {
    let (mut rules, a) = arena();
    let costly = rules.ability("Costly", nothing().cost(a.mana, 130.0));
    let (mut game, me) = solo(rules, a, at(0.0).grant(costly));
    assert_eq!(game.client_mut(me).activate(costly, ()), Err(Refusal::Cost { attribute: a.mana, short: 30.0 }));
    game.settle();
    assert!(!game.server_events().iter().any(|event| matches!(event, ServerEvent::Verdict { .. })));
}

#[test]
fn a_hit_on_another_actor_is_never_counted_twice_and_never_blinks_back() {
    let (rules, fireball) = fireball_rules();
    let (a, mut game) = (*rules.game(), Match::new(rules));
    let (enemy, me) =
        (game.server_mut().spawn(at(5.0)), game.join(Link::ping(200).jitter(10), at(0.0).grant(fireball)));
    game.server_mut().drive(enemy, 1.0);
    game.client_mut(me).activate(fireball, enemy).unwrap();
    game.settle();
    let changes = game.events(me).iter().filter_map(|event| match *event {
        Event::AttributeChanged { actor, attribute, to, .. } if (actor, attribute) == (enemy, a.health) => Some(to),
        _ => None,
    });
    assert_eq!(changes.collect::<Vec<_>>(), [70.0]);
}

#[test]
fn a_rejected_lethal_hit_kills_no_one() {
    let (mut rules, a) = arena();
    let die = script(
        move |_| Ok(Step::wait(()).until_at_most(a.health, 0.0)),
        |cx, _| {
            cx.despawn(cx.id());
            Ok(Step::end())
        },
    );
    let die = rules.ability("Die", die.passive());
    let hit = AbilityDef::instant(move |cx, target| Ok(_ = cx.add_base(target, a.health, -30.0)));
    let hit = rules.ability("Hit", hit.blocked_by(a.stunned));
    let (mut game, me) = solo(rules, a, at(0.0).grant(hit));
    let enemy = game.server_mut().spawn(at(1.0).attribute(a.health, 20.0).grant(die));
    game.settle();
    game.stun(me);
    let key = game.client_mut(me).activate(hit, enemy).unwrap();
    assert_eq!(game.client(me).actor(enemy).unwrap().get(a.health), 0.0);
    game.run_until(|game| {
        assert_eq!(game.client(me).confirmed(enemy).unwrap().get(a.health), 20.0);
        game.outcome(me, key).is_some()
    });
    assert_eq!(game.client(me).actor(enemy).unwrap().get(a.health), 20.0);
    assert_eq!(game.count(me, |event| matches!(event, Event::Despawned(_))), 0);
}

#[test]
fn a_dash_whose_cost_the_server_drained_first_leaves_no_trace() {
    let (mut rules, a) = arena();
    let dash = AbilityDef::instant(|cx: &mut Cx<Arena>, ()| {
        cx.body_mut().at[0] += 5.0;
        Ok(())
    });
    let dash = rules.ability("Dash", dash.cost(a.mana, 25.0).cooldown(secs(5.0)));
    let (mut game, me) = solo(rules, a, at(0.0).attribute(a.mana, 30.0).grant(dash));
    game.press(me, dash);
    game.run(2);
    game.meddle(game.actor(me), |cx, id| cx.add_base(id, a.mana, -20.0));
    game.settle();
    let state = game.predicted(me);
    assert_eq!((state.get(a.mana), state.body().at[0], state.grant(dash).unwrap().cooldown()), (10.0, 0.0, None));
    assert_eq!(game.count(me, is_rejection), 1);
}

#[test]
fn a_speed_buff_covers_exactly_its_ticks_and_needs_no_correction() {
    let (mut rules, a) = arena();
    let haste = rules.effect("Haste", EffectDef::timed(ticks(30)).modify(a.speed, Op::Multiply, 2.0));
    let haste = rules.ability("Haste", applying(haste));
    let (mut game, me) = solo(rules, a, at(0.0).grant(haste));
    game.set_input(me, 1.0);
    game.advance(me, 10);
    game.press(me, haste);
    game.advance(me, 50);
    game.set_input(me, 0.0);
    assert_eq!(game.predicted(me).body().at[0], 90.0);
    let replayed = game.client(me).stats().ticks_replayed;
    game.settle();
    assert_eq!((game.actual(me).body().at[0], game.corrections(me)), (90.0, 0));
    assert_eq!(game.client(me).stats().ticks_replayed, replayed);
}

#[test]
fn a_clamp_holds_on_the_client_in_every_read_and_event() {
    let (mut rules, a) = arena();
    let power = rules.attribute("Power", Attribute::new(600.0).max(1000.0));
    let boost = rules.effect("Boost", EffectDef::infinite().modify(power, Op::Add, 600.0));
    let own = rules.ability("Boost", applying(boost));
    let (mut game, me) = solo(rules, a, at(0.0).grant(own));
    game.meddle(game.actor(me), |cx, id| cx.apply(boost, id));
    game.press(me, own);
    for _ in 0..40 {
        assert_eq!(game.predicted(me).get(power), 1000.0);
        game.step();
    }
    assert_eq!(game.count(me, |event| matches!(event, Event::AttributeChanged { .. })), 1);
    assert_eq!(game.count(me, |event| matches!(event, Event::AttributeChanged { to: 1000.0, .. })), 1);
}

pub fn replaying(rules: Builder, a: Arena, link: Link, spawn: Spawn<Pawn>) -> (Match<Arena>, Tester) {
    let mut game = Match::new(rules.build(a).unwrap());
    let me = game.connect(link, ClientConfig::default().always_replay(true), Box::default());
    game.possess(me, spawn);
    (game, me)
}

#[test]
fn a_replay_on_every_frame_does_not_drain_a_cooldown() {
    let (mut rules, a) = arena();
    let slow = rules.ability("Slow", nothing().cooldown(ticks(300)));
    let (mut game, me) = replaying(rules, a, Link::ping(200), at(0.0).grant(slow));
    game.press(me, slow);
    game.advance(me, 299);
    assert_eq!(game.client_mut(me).activate(slow, ()), Err(Refusal::Cooldown { left: ticks(1) }));
    game.advance(me, 1);
    game.press(me, slow);
    assert!(game.client(me).stats().ticks_replayed > 12 * 300);
}

#[test]
fn a_prediction_that_never_gets_through_in_time_is_rejected_once_and_undone() {
    let (mut rules, a) = arena();
    let buff = rules.effect("Buff", EffectDef::infinite().modify(a.speed, Op::Add, 1.0));
    let buff = rules.ability("Buff", applying(buff));
    let (mut game, me) = solo(rules, a, at(0.0).grant(buff));
    game.set_link(me, Link::ping(200).outage(game.now()..game.now() + secs(0.7)));
    let key = game.press(me, buff);
    game.settle();
    assert_eq!((game.outcome(me, key), game.count(me, is_rejection)), (Some(Err(Refusal::Expired)), 1));
    assert_eq!(game.predicted(me).get(a.speed), 1.0);
}

#[test]
fn a_late_command_still_runs_and_the_next_waits_for_its_cooldown_in_place_of_being_rejected() {
    let (mut rules, a) = arena();
    let shot = rules.ability("Shot", nothing().cooldown(ticks(6)).cost(a.mana, 1.0));
    let (mut game, me) = solo(rules, a, at(0.0).grant(shot));
    game.set_link(me, Link::ping(200).outage(game.now()..game.now() + ticks(6)));
    for _ in 0..2 {
        game.press(me, shot);
        game.advance(me, 6);
    }
    game.settle();
    assert_eq!((game.actual(me).get(a.mana), game.count(me, is_rejection)), (98.0, 0));
    assert_eq!(game.server().stats(game.player(me)).unwrap().late_commands, 2);
}

#[test]
fn an_idle_client_learns_of_a_stun_and_refuses_to_activate() {
    let (mut rules, a) = arena();
    let zap = rules.ability("Zap", nothing().blocked_by(a.stunned));
    let (mut game, me) = solo(rules, a, at(0.0).grant(zap));
    game.stun(me);
    game.run(8);
    assert_eq!(game.client_mut(me).activate(zap, ()), Err(Refusal::Blocked(a.stunned)));
}

#[test]
fn a_callback_for_a_step_that_first_runs_in_a_replay_still_counts_once() {
    let (mut rules, a) = arena();
    let resume = |cx: &mut Cx<Arena>, _| {
        cx.on_confirm(|log| log.push("woke".into()));
        Ok(Step::end())
    };
    let timer = rules.ability("Timer", script(|_| Ok(Step::wait(()).after(ticks(5))), resume));
    let (mut game, me) = replaying(rules, a, Link::ping(200), at(0.0).grant(timer));
    game.meddle(game.actor(me), |cx, _| cx.activate(timer, ())).unwrap();
    game.settle();
    assert_eq!(game.view(me), &["woke"]);
}

#[test]
fn a_predicted_wake_that_the_server_never_runs_is_rejected_and_its_parent_stands() {
    let (rules, fireball) = fireball_rules();
    let (a, mut game) = (*rules.game(), Match::new(rules));
    let (enemy, me) = (game.server_mut().spawn(at(5.0)), game.join(Link::ping(200), at(0.0).grant(fireball)));
    let key = game.client_mut(me).activate(fireball, enemy).unwrap();
    game.run_until(|game| game.actual(me).activation(fireball).is_some());
    game.stun(me);
    game.settle();
    let lapsed = |event: &Event| matches!(event, Event::Verdict(it) if it.rejection() == Some(&Refusal::DidNotHappen) && it.key().base() == key.current());
    assert_eq!((game.outcome(me, key), game.count(me, lapsed)), (Some(Ok(())), 1));
    assert_eq!((game.predicted(me).get(a.mana), game.client(me).actor(enemy).unwrap().get(a.health)), (70.0, 100.0));
}

#[test]
fn a_failed_window_drops_its_changes_spawns_cues_events_and_rolls() {
    let (mut rules, a) = arena();
    let (cue, ping) = (rules.cue("Cue"), rules.event("Ping"));
    let answer = rules.ability("Answer", nothing().cost(a.mana, 1.0).triggered_by(ping));
    let (mut game, me) = solo(rules, a, at(0.0).grant(answer));
    let (mut rolled, other) = (0, game.server_mut().spawn(at(1.0)));
    let result = game.meddle(game.actor(me), |cx, id| {
        cx.window(|cx| -> Result<(), Refusal> {
            rolled = cx.rng().bits();
            cx.window(|cx| Ok(cx.add_base(other, a.health, -5.0)))?;
            cx.spawn(at(2.0));
            cx.despawn(other);
            cx.cue(cue);
            cx.send(id, ping, ());
            Err(Refusal::NoTarget)
        })
    });
    assert_eq!(result, Err(Refusal::NoTarget));
    assert_eq!(game.meddle(game.actor(me), |cx, _| cx.rng().bits()), rolled);
    game.settle();
    assert_eq!((game.server().actors().count(), game.server().actor(other).unwrap().get(a.health)), (2, 100.0));
    assert_eq!((game.count(me, is_cue(cue)), game.actual(me).get(a.mana)), (0, 100.0));
}

#[test]
fn a_command_sees_the_same_input_on_client_and_server() {
    let (mut rules, a) = arena();
    let lunge = rules.ability(
        "Lunge",
        AbilityDef::instant(|cx: &mut Cx<Arena>, ()| {
            cx.body_mut().at[1] += 1.0 + cx.input();
            Ok(())
        }),
    );
    let (mut game, me) = solo(rules, a, at(0.0).grant(lunge));
    for input in [1.0, -0.5, 0.25, 0.0] {
        game.set_input(me, input);
        game.press(me, lunge);
        game.step();
    }
    game.settle();
    assert_eq!((game.actual(me).body().at[1], game.corrections(me)), (4.75, 0));
}

#[test]
fn a_view_may_borrow_and_may_be_a_trait_object() {
    struct Borrowing;
    impl Game for Borrowing {
        type Input = ();
        type Body = ();
        type View<'v> = dyn FnMut(&str) + 'v;
    }
    let mut rules = Rules::<Borrowing>::builder(TickRate::hz(60));
    let say = rules.ability(
        "Say",
        AbilityDef::instant(|cx: &mut Cx<Borrowing>, ()| {
            cx.once(|say| say("hello"));
            Ok(())
        }),
    );
    let mut game = Match::new(rules.build(Borrowing).unwrap());
    let me = game.connect(Link::default(), ClientConfig::default(), Box::new(|_: &str| {}));
    game.possess(me, Spawn::default().grant(say));
    game.client_mut(me).activate(say, ()).unwrap();
    let (mut heard, now) = (String::new(), game.now());
    game.client_mut(me).update(now, (), &mut |word: &str| heard.push_str(word));
    assert_eq!(heard, "hello");
}

#[test]
fn large_commands_in_quick_succession_do_not_wait_for_one_another() {
    let (mut rules, a) = arena();
    let draw = rules.ability("Draw", AbilityDef::instant(|_, _: Vec<u8>| Ok(())).cost(a.mana, 1.0));
    let (mut game, me) = solo(rules, a, at(0.0).grant(draw));
    assert_eq!(game.client_mut(me).activate(draw, vec![0; 600]), Err(Refusal::BadArguments));
    for _ in 0..20 {
        game.client_mut(me).activate(draw, vec![0; 500]).unwrap();
        game.step();
    }
    game.settle();
    assert_eq!((game.actual(me).get(a.mana), game.corrections(me)), (80.0, 0));
}

#[test]
fn a_command_after_a_key_that_was_settled_long_ago_runs_only_if_that_was_confirmed() {
    let (mut rules, a) = arena();
    let cast = rules.ability("Cast", nothing().blocked_by(a.stunned));
    let idle = rules.ability("Idle", nothing());
    let (mut game, me) = solo(rules, a, at(0.0).grant(cast).grant(idle));
    let confirmed = game.press(me, idle);
    game.stun(me);
    let rejected = game.press(me, cast);
    for _ in 0..1100 {
        game.press(me, idle);
        game.step();
    }
    game.settle();

    let after = |parent| Command::activate(idle, ()).after(parent);
    assert_eq!(game.client_mut(me).issue(after(rejected)), Err(Refusal::ParentRejected));
    let key = game.client_mut(me).issue(after(confirmed)).unwrap();
    game.settle();
    assert_eq!(game.outcome(me, key), Some(Ok(())));
}

#[test]
fn a_command_after_a_key_that_an_earlier_connection_left_unanswered_never_runs() {
    let (mut rules, a) = arena();
    let idle = rules.ability("Idle", nothing());
    let (mut game, me) = solo(rules, a, at(0.0).grant(idle));
    let lost = game.press(me, idle);
    game.reconnect(me, Link::ping(200));
    game.run(60);
    assert_eq!(game.client_mut(me).issue(Command::activate(idle, ()).after(lost)), Err(Refusal::ParentRejected));
}
