//! Definitions that would take no end of time or memory.

use precast::{Sheet, Stacking};

use super::*;

fn sheet_mistakes(toml: &str) -> Vec<String> {
    let (mut rules, a) = arena();
    rules.load(toml::from_str::<Sheet>(toml).unwrap());
    rules.build(a).err().iter().flat_map(|error| error.mistakes()).map(ToString::to_string).collect()
}

fn overflowing(name: &str, into: &[&str]) -> String {
    format!("[effects.{name}]\nduration = 9\nstacking = {{ limit = 1, on_overflow = {into:?} }}\n")
}

#[test]
fn build_refuses_an_effect_that_overflows_into_itself_directly_or_not() {
    let direct = sheet_mistakes(&overflowing("A", &["A"; 20]));
    assert!(direct.len() == 1 && direct[0].contains("overflows into itself, which"), "{direct:?}");
    let round =
        sheet_mistakes(&[overflowing("A", &["B"]), overflowing("B", &["C"]), overflowing("C", &["A"])].concat());
    assert!(round.len() == 1 && round[0].contains("through \"B\" and \"C\""), "{round:?}");
    let diamond =
        [overflowing("A", &["B", "C"]), overflowing("B", &["D"]), overflowing("C", &["D"]), overflowing("D", &[])];
    assert_eq!(sheet_mistakes(&diamond.concat()), [""; 0]);
}

#[test]
fn a_shallow_chain_that_branches_is_cut_by_its_total_work() {
    let (mut rules, a) = arena();
    let mut effect = rules.effect("Count", EffectDef::instant().modify(a.health, Op::Add, 1.0));
    // With every stack full, one application would make 30 to the fifth.
    for level in 0..5 {
        let stacking = (0..30).fold(Stacking::by_target(1), |stacking, _| stacking.on_overflow(effect));
        effect = rules.effect(&format!("Level{level}"), EffectDef::infinite().stacking(stacking));
    }
    let (mut game, me) = solo(rules, a, at(0.0));
    game.meddle(game.actor(me), |cx, id| [(); 2].map(|()| cx.apply(effect, id)));
    game.step();
    assert!(matches!(faults(&game)[..], [Fault::EndlessChain { .. }]));
    assert!((200_000.0..262_244.0).contains(&game.actual(me).get(a.health)));
}

#[test]
fn a_tag_may_be_32_levels_deep_and_a_deeper_one_is_refused_with_no_memory_spent_on_it() {
    let build = |levels: usize| {
        let (mut rules, a) = arena();
        let name = vec!["a"; levels].join(".");
        let bytes = allocation_counter::measure(|| _ = rules.tag(&name)).bytes_max;
        (rules.build(a).err().map(|error| error.to_string()), bytes)
    };
    assert_eq!(build(32).0, None);
    for levels in [33, 10_000] {
        let (error, bytes) = build(levels);
        assert!(error.as_ref().is_some_and(|it| it.contains("limit of 32 levels") && it.len() < 200), "{error:?}");
        assert!(bytes < 2000, "{bytes}");
    }
}

#[test]
fn a_call_that_is_about_the_running_ability_is_a_fault_where_none_is_running() {
    let (mut r, a) = arena();
    let glow = r.lasting_cue("Glow");
    let aura = r.effect("Aura", EffectDef::infinite());
    let (mut game, me) = solo(r, a, at(0.0));
    let actor = game.actor(me);
    type Call<'a> = &'a dyn Fn(&mut Cx<Arena>);
    let calls: [(&str, Call<'_>); 5] = [
        ("Cx::hold_cue", &|cx| cx.hold_cue(glow)),
        ("Cx::set_data", &|cx| cx.set_data(&1u8)),
        ("Cx::data", &|cx| _ = cx.data::<u8>()),
        ("Cx::waive", &|cx| cx.waive()),
        ("Cx::hold", &|cx| _ = cx.hold(aura, actor)),
    ];
    for (name, call) in calls {
        game.take_server_events();
        let edit = |cx: &mut Cx<Arena>| {
            call(cx);
            Ok(())
        };
        game.server_mut().edit(actor, edit).unwrap();
        game.step();
        let is_named = |event: &ServerEvent| matches!(event, ServerEvent::Fault(Fault::OutsideAbility { call, .. }) if *call == name);
        assert!(game.server_events().iter().any(is_named), "{name}");
    }
}

#[test]
fn a_callback_that_a_registrar_is_given_for_another_clients_key_is_a_fault() {
    let (mut r, a) = arena();
    let wave = r.ability("Wave", nothing());
    let (mut game, me) = solo(r, a, at(0.0).grant(wave));
    let other = game.join(Link::ping(100), at(1.0));
    let key = game.client_mut(me).activate(wave, ()).unwrap();
    game.client(other).registrar().on_confirm(key, |_| {});
    game.step();
    assert!(
        game.events(other).iter().any(|event| matches!(event, Event::Fault(Fault::UnknownKey(it)) if it.key == key))
    );
}
