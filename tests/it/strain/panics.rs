//! Panics in abilities, executions and callbacks.

use precast::Prediction;

use super::*;

/// Pays, spawns and cues, and then indexes three prices with its argument.
fn buy(rules: &mut Builder, a: Arena) -> AbilityDef<Arena, usize> {
    let bought = rules.cue("Bought");
    let buy = AbilityDef::instant(move |cx, item: usize| {
        cx.spawn(at(9.0));
        cx.cue(bought);
        cx.add_base(cx.id(), a.health, -[1.0, 2.0, 3.0][item]);
        Ok(())
    });
    buy.cost(a.mana, 10.0).owns(a.stunned)
}

#[test]
fn a_panic_in_a_server_only_ability_undoes_its_window_rejects_its_key_and_is_a_fault_that_names_it() {
    let (mut rules, a) = arena();
    let buy = buy(&mut rules, a).prediction(Prediction::ServerOnly).pressable(true);
    let buy = rules.ability("Buy", buy);
    let (mut game, me) = solo(rules, a, at(0.0).grant(buy));
    let key = game.client_mut(me).activate(buy, 7).unwrap();
    game.settle();
    assert_eq!(game.outcome(me, key), Some(Err(Refusal::Panicked)));
    let expected = format!(
        "ability \"Buy\" panicked for {}: index out of bounds: the len is 3 but the index is 7",
        game.actor(me)
    );
    assert_eq!(faults(&game).iter().map(Fault::to_string).collect::<Vec<_>>(), [expected]);
    let actual = game.actual(me);
    assert_eq!((actual.get(a.mana), actual.has(a.stunned), actual.activations().count()), (100.0, false, 0));
    assert_eq!((game.server().actors().count(), game.count(me, |event| matches!(event, Event::Cue(_)))), (1, 0));

    let key = game.client_mut(me).activate(buy, 2).unwrap();
    game.settle();
    assert_eq!((game.outcome(me, key), game.actual(me).get(a.health)), (Some(Ok(())), 97.0));
}

#[test]
fn a_panic_in_a_predicted_press_is_a_refusal_and_a_fault_on_that_machine_alone() {
    let (mut rules, a) = arena();
    let buy = buy(&mut rules, a);
    let buy = rules.ability("Buy", buy);
    let (mut game, me) = solo(rules, a, at(0.0).grant(buy));
    assert_eq!(game.client_mut(me).activate(buy, 7), Err(Refusal::Panicked));
    game.settle();
    assert!(client_faults(game.events(me))[0].starts_with("ability \"Buy\" panicked"));
    assert_eq!((faults(&game), game.predicted(me).get(a.mana), game.corrections(me)), (vec![], 100.0, 0));
}

#[test]
fn a_panic_in_an_inner_window_or_an_edit_undoes_only_that_one() {
    let (mut rules, a) = arena();
    let buy = buy(&mut rules, a);
    let buy = rules.ability("Buy", buy);
    let (mut game, me) = solo(rules, a, at(0.0).grant(buy));
    let inner = game.meddle(game.actor(me), |cx, id| {
        cx.add_base(id, a.mana, -1.0);
        let inner = cx.activate(buy, 7);
        cx.add_base(id, a.mana, -2.0);
        inner
    });
    assert_eq!((inner, game.actual(me).get(a.mana)), (Err(Refusal::Panicked), 97.0));
    let id = game.actor(me);
    let edited = game.server_mut().edit::<()>(id, |cx| panic!("{:?}", cx.add_base(id, a.mana, -50.0)));
    assert_eq!((edited, game.actual(me).get(a.mana)), (Err(Refusal::Panicked), 97.0));
    game.settle();
    assert_eq!(faults(&game).len(), 2);
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Flaw {
    Resume,
    Tick,
    End,
}

/// Drains mana in the method that it panics in.
struct Flawed(Flaw);

impl Flawed {
    fn reach(&self, cx: &mut Cx<Arena>, method: Flaw) {
        if method == self.0 {
            cx.add_base(cx.id(), cx.game().mana, -1.0);
            panic!("in {method:?}");
        }
    }
}

impl Ability<Arena> for Flawed {
    type Args = ();
    type State = ();

    fn activate(&self, _: &mut Cx<Arena>, (): ()) -> Next {
        Ok(Step::wait(()).ticking().after(ticks(30)))
    }

    fn resume(&self, cx: &mut Cx<Arena>, (): (), _: Wake) -> Next {
        self.reach(cx, Flaw::Resume);
        Ok(Step::end())
    }

    fn tick(&self, cx: &mut Cx<Arena>, (): &mut ()) -> Flow {
        self.reach(cx, Flaw::Tick);
        Flow::Continue
    }

    fn end(&self, cx: &mut Cx<Arena>, _: precast::Waited<()>, _: Ending) {
        self.reach(cx, Flaw::End);
    }
}

#[test]
fn an_ability_that_panics_in_a_wake_a_tick_or_its_end_is_ended_once_and_lets_go_of_its_tags() {
    // A tick opens no window, so what it did before the panic stays.
    for (flaw, mana) in [(Flaw::Resume, 100.0), (Flaw::Tick, 99.0), (Flaw::End, 100.0)] {
        let (mut rules, a) = arena();
        let flawed = rules.ability("Flawed", AbilityDef::new(Flawed(flaw)).owns(a.stunned));
        let (mut game, me) = solo(rules, a, at(0.0).grant(flawed));
        game.press(me, flawed);
        game.run(60);
        game.settle();
        let actual = game.actual(me);
        assert_eq!(
            (actual.activations().count(), actual.has(a.stunned), actual.get(a.mana)),
            (0, false, mana),
            "{flaw:?}"
        );
        assert_eq!((faults(&game).len(), game.corrections(me)), (1, 0), "{flaw:?}");
    }
}

#[test]
fn an_ability_whose_end_panics_can_still_be_cancelled_and_its_actor_despawned() {
    let (mut rules, a) = arena();
    let flawed = rules.ability("Flawed", AbilityDef::new(Flawed(Flaw::End)));
    let (mut game, me) = solo(rules, a, at(0.0).grant(flawed));
    game.press(me, flawed);
    let cancel = game.client_mut(me).issue(Command::cancel(flawed)).unwrap();
    game.settle();
    assert_eq!(game.outcome(me, cancel), Some(Ok(())));

    let id = game.actor(me);
    game.meddle(id, |cx, _| cx.activate(flawed, ())).unwrap();
    game.server_mut().despawn(id);
    assert!(game.server().actor(id).is_none());
}

#[test]
fn a_panic_in_an_execution_undoes_the_window_that_applied_it_and_outside_one_costs_that_run() {
    let (mut rules, a) = arena();
    let execution = rules.execution("Divide", |_, _| panic!("no armour"));
    let hit = rules.effect("Hit", EffectDef::instant().modify(a.health, Op::Add, -1.0).execute(execution));
    let burn = EffectDef::timed(ticks(30)).every(ticks(10)).modify(a.health, Op::Add, -1.0).execute(execution);
    let burn = rules.effect("Burn", burn);
    let strike = rules.ability("Strike", applying(hit));
    let (mut game, me) = solo(rules, a, at(0.0).grant(strike));
    let id = game.actor(me);
    assert_eq!(game.meddle(id, |cx, _| cx.activate(strike, ())), Err(Refusal::Panicked));
    game.meddle(id, |cx, id| cx.apply(burn, id));
    game.run(40);
    assert_eq!((game.actual(me).get(a.health), game.actual(me).effects().count()), (97.0, 0));
    let faults: Vec<_> = faults(&game).iter().map(Fault::to_string).collect();
    assert_eq!(faults[0], format!("effect \"Hit\", in ability \"Strike\", panicked for {id}: no armour"));
    assert_eq!(faults[1..], [(); 3].map(|()| format!("effect \"Burn\" panicked for {id}: no armour")));
}

#[test]
fn a_callback_that_panics_is_a_fault_and_the_next_one_still_runs() {
    let (mut rules, a) = arena();
    let tap = rules.ability("Tap", nothing());
    let (mut game, me) = solo(rules, a, at(0.0).grant(tap));
    let key = game.press(me, tap);
    game.client_mut(me).on_confirm(key, |_| panic!("no such widget")).unwrap();
    game.client_mut(me).on_confirm(key, |hud| hud.push("confirmed".to_owned())).unwrap();
    game.settle();
    assert_eq!(*game.view(me), ["confirmed"]);
    assert_eq!(client_faults(game.events(me)), ["a callback panicked: no such widget"]);
}
