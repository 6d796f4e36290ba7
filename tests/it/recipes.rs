//! Things that games want, each written as a user would, and played by two clients at 200 ms.

use precast::rewind::Trace;
use precast::{GrantId, Prediction};
use precast_abilities::{ChargedShot, Damage, Magazine, Projectile, Rifle, RifleAction, on_self};

use crate::support::*;

fn pair(rules: Builder, a: Arena, [first, second]: [Spawn<Pawn>; 2]) -> (Match<Arena>, Tester, Tester) {
    let (mut game, me) = solo(rules, a, first);
    let other = game.join(Link::ping(200), second);
    game.run(30);
    game.check_determinism();
    (game, me, other)
}

#[test]
fn a_bow_is_aimed_at_where_the_other_player_is_when_it_is_released() {
    let (mut rules, a) = arena();
    let (power, foe) = (rules.amount("Power"), rules.tag("Foe"));
    let wound = Damage::new(a.health).effect(&mut rules, "Wound", EffectDef::instant(), power);
    let arrow = Projectile::new(wound, foe, 60.0, secs(1.0));
    let (bow, loose) = ChargedShot::new(arrow, power, 10.0..=40.0, secs(0.5)).def(&mut rules, "Bow");
    let bow = rules.ability("Bow", bow);
    let (mut game, me, other) = pair(rules, a, [at(0.0).grant(bow), at(5.0).tag(foe)]);
    game.press(me, bow);
    game.set_input(other, -1.0);
    game.run(12);
    game.set_input(other, 0.0);
    game.run(30);
    let there = game.client(me).drawn(game.actor(other)).unwrap().at;
    assert!(there[0] < 0.0, "the target has crossed to the other side");
    game.client_mut(me).issue(Command::send(loose, there)).unwrap();
    game.settle();
    assert_eq!((game.actual(other).get(a.health), game.corrections(me)), (60.0, 0));
}

#[test]
fn two_rifles_of_one_kind_have_separate_magazines() {
    let (mut rules, a) = arena();
    let power = rules.amount("Power");
    let wound = Damage::new(a.health).effect(&mut rules, "Wound", EffectDef::instant(), power);
    let rifle = Rifle::new(wound, power, 1.0).def(&mut rules);
    let rifle = rules.ability("Rifle", rifle);
    let (mut game, me, other) = pair(rules, a, [at(0.0).grant(rifle).grant(rifle), at(5.0)]);
    let guns: Vec<GrantId> = game.predicted(me).grants().map(|grant| grant.id()).collect();
    for gun in [guns[0], guns[1], guns[1]] {
        game.client_mut(me).issue(Command::activate(rifle, RifleAction::Fire([1.0, 0.0, 0.0])).using(gun)).unwrap();
        game.client_mut(me).issue(Command::release(rifle).using(gun)).unwrap();
        game.run(8);
    }
    game.settle();
    let spent: Vec<_> = game.actual(me).grants().map(|grant| grant.data::<Magazine>().unwrap().spent()).collect();
    assert_eq!((spent, game.actual(other).get(a.health), game.corrections(me)), (vec![1, 2], 97.0, 0));
}

/// Catches the first actor along the aim, and reels it in.
struct Hook;

impl Ability<Arena> for Hook {
    type Args = f32;
    type State = ActorId;

    fn activate(&self, cx: &mut Cx<Arena>, reach: f32) -> Result<Step<ActorId>, Refusal> {
        let from = cx.body().at;
        let hits = cx.trace(Trace::ray(from, [from[0] + reach.clamp(-20.0, 20.0), from[1], from[2]]).first_only())?;
        let victim = hits.first().and_then(|hit| hit.body).ok_or(Refusal::NoTarget)?;
        cx.commit()?;
        Ok(Step::wait(victim).ticking().after(secs(1.0)))
    }

    fn tick(&self, cx: &mut Cx<Arena>, victim: &mut ActorId) -> Flow {
        let here = cx.body().at[0];
        let Some(body) = cx.body_of(*victim).filter(|body| (body.at[0] - here).abs() > 1.0) else { return Flow::Wake };
        body.at[0] += (here - body.at[0]).signum();
        Flow::Continue
    }
}

#[test]
fn a_hook_pulls_another_player_at_once_for_the_thrower_and_then_on_the_victims_own_screen() {
    let (mut rules, a) = arena();
    let hook = rules.ability("Hook", AbilityDef::new(Hook));
    let (mut game, me, other) = pair(rules, a, [at(0.0).grant(hook), at(10.0)]);
    let key = game.client_mut(me).activate(hook, 15.0).unwrap();
    game.advance(me, 3);
    let seen_by = |game: &Match<Arena>, who| game.client(who).actor(game.actor(other)).unwrap().body().at[0];
    assert_eq!([me, other].map(|who| seen_by(&game, who)), [7.0, 10.0]);
    game.run(30);
    game.settle();
    assert_eq!(([me, other].map(|who| seen_by(&game, who)), game.outcome(me, key)), ([1.0; 2], Some(Ok(()))));
    assert_eq!(game.corrections(me), 0);
}

#[test]
fn stealth_takes_a_player_off_other_screens_until_they_attack() {
    let (mut rules, a) = arena();
    let loud = rules.tag("Loud");
    let veil = rules.effect("Veil", EffectDef::timed(secs(10.0)).grants(a.hidden).removed_when(loud));
    let noise = rules.effect("Noise", EffectDef::timed(secs(0.1)).grants(loud));
    let (vanish, attack) = (rules.ability("Vanish", on_self(veil)), rules.ability("Attack", on_self(noise)));
    let (mut game, me, other) = pair(rules, a, [at(0.0).grant(vanish).grant(attack), at(5.0)]);
    game.press(me, vanish);
    game.set_input(me, 0.5);
    game.run(30);
    let rogue = game.actor(me);
    assert!(game.client(other).actor(rogue).is_none() && game.events(other).contains(&Event::Hidden(rogue)));
    game.set_input(me, 0.0);
    game.press(me, attack);
    game.settle();
    assert_eq!(game.client(other).actor(rogue).unwrap().body(), game.actual(me).body());
}

#[test]
fn of_two_players_who_enter_one_vehicle_at_once_one_drives_it_and_the_other_is_put_back() {
    let (mut rules, a) = arena();
    let taken = rules.reason("someone is driving");
    let enter = AbilityDef::instant(move |cx: &mut Cx<Arena>, car: ActorId| {
        if cx.actor(car).ok_or(Refusal::NoTarget)?.controller().is_some() {
            return Err(taken.into());
        }
        cx.set_controller(car, cx.me().controller());
        cx.set_controller(cx.id(), None);
        Ok(())
    });
    let enter = rules.ability("Enter", enter);
    let (mut game, me, other) = pair(rules, a, [at(0.0).grant(enter), at(0.0).grant(enter)]);
    let car = game.server_mut().spawn(at(100.0));
    game.settle();
    let keys = [me, other].map(|who| {
        let key = game.client_mut(who).activate(enter, car).unwrap();
        assert_eq!(game.client(who).me().unwrap().id(), car);
        game.run(3);
        key
    });
    [me, other].into_iter().for_each(|who| game.set_input(who, 1.0));
    game.run(30);
    assert_eq!([game.outcome(me, keys[0]), game.outcome(other, keys[1])], [Some(Ok(())), Some(Err(taken.into()))]);
    assert_eq!([me, other].map(|who| game.client(who).me().unwrap().id()), [car, game.actor(other)]);
    assert!(game.server().actor(car).unwrap().body().at[0] > 110.0 && game.actual(me).body().at[0] == 0.0);
}

/// Winds up, slams everyone near, and goes round again.
struct Rampage {
    windup: CueId,
    slam: EffectId,
}

impl Ability<Arena> for Rampage {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<Arena>, (): ()) -> Result<Step, Refusal> {
        cx.cue(self.windup);
        Ok(Step::wait(()).after(secs(1.0)))
    }

    fn resume(&self, cx: &mut Cx<Arena>, (): (), _: Wake) -> Result<Step, Refusal> {
        for victim in cx.overlap(cx.body().at, 4.0)? {
            cx.apply(self.slam, victim);
        }
        self.activate(cx, ())
    }
}

#[test]
fn a_boss_run_by_the_server_walks_warns_everyone_and_hits_only_who_stayed() {
    let (mut rules, a) = arena();
    let (windup, slam) =
        (rules.cue("Windup"), rules.effect("Slam", EffectDef::instant().modify(a.health, Op::Add, -25.0)));
    let rampage = AbilityDef::new(Rampage { windup, slam }).passive().prediction(Prediction::ServerOnly);
    let rampage = rules.ability("Rampage", rampage);
    let (mut game, me, other) = pair(rules, a, [at(0.0), at(1.0)]);
    let boss = game.server_mut().spawn(at(-7.0).grant(rampage));
    game.server_mut().drive(boss, 0.1);
    game.run_until(|game| game.count(other, is_cue(windup)) == 1);
    game.set_input(other, 1.0);
    game.run(70);
    assert_eq!([me, other].map(|who| game.predicted(who).get(a.health)), [75.0, 100.0]);
    assert_eq!([me, other].map(|who| game.count(who, is_cue(windup))), [2, 2]);
}
