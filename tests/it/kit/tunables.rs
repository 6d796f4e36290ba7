//! Tunables, talents and prices.

use precast::Stacking;
use precast_abilities::on_self;

use super::yard::*;

#[test]
fn a_magnitude_reads_a_tunable_with_the_talents_of_its_source_and_not_of_its_target() {
    let (mut rules, kit) = yard();
    let power = rules.tunable("Zap.Power", 10.0);
    let zap = rules.effect("Zap", EffectDef::instant().modify(kit.mana, Op::Add, Magnitude::from(power).times(-1.0)));
    let talent = rules.effect("Talent", EffectDef::infinite().modify_tunable(power, Op::Add, 5.0));
    let mut game = start(rules, kit);
    let (gifted, novice) = (game.add(kit.hero(RED, 0.0).effect(talent)), game.add(kit.hero(BLUE, 3.0)));
    game.meddle(gifted, |cx| cx.apply(zap, novice));
    game.meddle(novice, |cx| cx.apply(zap, gifted));
    let found = [gifted, novice].map(|id| (game.real(id).tunable(power), game.real(id).get(kit.mana)));
    assert_eq!(found, [(15.0, 90.0), (10.0, 85.0)]);
}

#[test]
fn a_reload_changes_the_numbers_of_ready_made_abilities_in_a_running_match() {
    let (mut game, kit) = plain();
    let me = game.enter(kit.hero(RED, 0.0));
    let foe = game.add(kit.hero(BLUE, 6.0));
    let attack = |game: &mut Match<Yard>| {
        game.shoot(me);
        game.cast(me, kit.blast, [0.0, 0.0, 2.0]);
        game.health(foe)
    };
    assert_eq!(attack(&mut game), 70.0);

    let (mut patch, _) = yard();
    patch.load(toml::from_str("[tunables]\nRifle.Damage = 5\n\"Blast.Radius\" = 5").unwrap());
    game.server_mut().reload(&build(patch, kit)).unwrap();
    game.run(60);
    assert_eq!(game.predicted(me).grant(kit.blast).unwrap().aim().unwrap().radius(), 5.0);
    assert_eq!((attack(&mut game), game.corrections(me)), (55.0, 0));
}

#[test]
fn a_talent_widens_a_ready_made_blast_and_speeds_a_bolt_until_it_is_lost() {
    let (mut rules, kit) = yard();
    let [radius, speed] = ["Blast.Radius", "Bolt.Speed"].map(|name| rules.named(name));
    let talent = EffectDef::timed(4.0).modify_tunable(radius, Op::Multiply, 2.5).modify_tunable(speed, Op::Add, 20.0);
    let talent = rules.effect("Talent", talent);
    let learn = rules.ability("Learn", on_self(talent));
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(learn));
    let (near, far) = (
        game.add(kit.hero(BLUE, 0.0).body(Body { at: [4.0, 0.0, 0.0], ..Body::default() })),
        game.add(kit.hero(BLUE, 60.0)),
    );
    game.client_mut(me).activate(learn, ()).unwrap();

    for ranges in [[5.0, 80.0], [2.0, 40.0]] {
        let aim = |ability| game.predicted(me).grant(ability).unwrap().aim().unwrap();
        assert_eq!([aim(kit.blast).radius(), aim(kit.bolt).range()], ranges);
        game.cast(me, kit.blast, NORTH);
        game.cast(me, kit.bolt, NORTH);
        game.run_for(secs(2.5));
        assert_eq!(([near, far].map(|id| game.health(id)), game.corrections(me)), ([90.0; 2], 0));
    }
}

precast::handles!(
    struct Spells;

    fn register(rules: &mut Builder, mana: AttributeId) -> Self {
        let [magic, frost] = ["Magic", "Magic.Frost"].map(|name| rules.tag(name));
        let def = || AbilityDef::instant(|_, ()| Ok(())).cost(mana, 20.0).cooldown(secs(8.0));
        let spell: AbilityId = rules.ability("Spell", def().tagged(frost));
        let kick: AbilityId = rules.ability("Kick", def());
        let thrift = EffectDef::infinite().modify_cost(magic, Op::Multiply, 0.5).modify_cooldown(magic, Op::Add, -6.0);
        let thrift: EffectId = rules.effect("Thrift", thrift);
        let depth: EffectId = rules.effect("Depth", EffectDef::infinite().modify_charges(magic, Op::Add, 2.0));
    }
);

fn mage() -> (Match<Yard>, Kit, Spells, Tester) {
    let (mut rules, kit) = yard();
    let spells = Spells::register(&mut rules, kit.mana);
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(spells.spell).grant(spells.kick));
    (game, kit, spells, me)
}

#[test]
fn a_talent_changes_the_cost_and_cooldown_of_the_abilities_with_a_tag_until_it_is_lost() {
    let (mut game, kit, spells, me) = mage();
    let tooltips = |game: &Match<Yard>| {
        let grants = [spells.spell, spells.kick].map(|ability| game.predicted(me).grant(ability).unwrap());
        grants.map(|grant| (grant.costs().next().unwrap().1, grant.cooldown_length().unwrap().as_secs()))
    };
    let talent = game.give(game.actor(me), spells.thrift).handle().unwrap();
    game.run(30);
    assert_eq!(tooltips(&game), [(10.0, 2), (20.0, 8)]);
    game.cast(me, spells.spell, ());
    game.run(65);

    game.meddle(game.actor(me), |cx| cx.remove_effect(talent));
    game.run(30);
    assert_eq!(tooltips(&game), [(20.0, 8); 2]);
    game.cast(me, spells.spell, ());
    let cooldown = game.actual(me).grant(spells.spell).unwrap().cooldown().unwrap();
    assert_eq!((game.actual(me).get(kit.mana), cooldown.total()), (70.0, secs(8.0)));
}

#[test]
fn charges_from_a_talent_are_ready_at_once_and_losing_it_leaves_no_debt() {
    let (mut game, _, spells, me) = mage();
    let charges = |game: &Match<Yard>| {
        let grant = game.predicted(me).grant(spells.spell).unwrap();
        (grant.charges(), grant.max_charges())
    };
    game.cast(me, spells.spell, ());
    let talent = game.give(game.actor(me), spells.depth).handle().unwrap();
    game.run(30);
    assert_eq!(charges(&game), (2, 3));
    (0..2).for_each(|_| game.cast(me, spells.spell, ()));
    assert!(matches!(game.client_mut(me).activate(spells.spell, ()), Err(Refusal::Cooldown { .. })));

    game.meddle(game.actor(me), |cx| cx.remove_effect(talent));
    game.run(30);
    assert_eq!(charges(&game), (0, 1));
    game.run_for(secs(8.0));
    assert_eq!(charges(&game), (1, 1));
    game.cast(me, spells.spell, ());
}

#[test]
fn a_shop_charges_by_what_is_bought_and_refuses_what_it_does_not_sell() {
    let (mut rules, kit) = yard();
    let buy = AbilityDef::instant(|cx: &mut Cx<Yard>, item: u32| {
        cx.body_mut().plan = item;
        Ok(())
    });
    let buy = rules.ability("Buy", buy.cost_by(kit.mana, |item| [10.0_f32, 70.0].get(*item as usize).copied()));
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0).grant(buy));
    game.cast(me, buy, 1);
    assert_eq!(game.client_mut(me).activate(buy, 1), Err(Refusal::Cost { attribute: kit.mana, short: 40.0 }));
    assert_eq!(game.client_mut(me).activate(buy, 2), Err(Refusal::BadArguments));
    game.cast(me, buy, 0);
    assert_eq!((game.actual(me).get(kit.mana), game.corrections(me)), (20.0, 0));
}

#[test]
fn a_tunable_that_is_never_given_a_value_is_a_mistake_that_names_the_nearest() {
    let (mut rules, kit) = yard();
    let misspelt = rules.named("Blast.Radios");
    rules.effect("Talent", EffectDef::infinite().modify_tunable(misspelt, Op::Add, 1.0));
    let error = rules.build(Yard::new(kit)).unwrap_err().to_string();
    assert!(error.contains("\"Blast.Radios\"") && error.contains("the nearest is \"Blast.Radius\""), "{error}");
}

/// What `build` says of the yard with this sheet, which is nothing if it builds.
fn mistakes_of(sheet: &str) -> String {
    let (mut rules, kit) = yard();
    rules.load(toml::from_str(sheet).unwrap());
    rules.build(Yard::new(kit)).err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn a_number_that_would_be_a_mistake_is_one_too_when_it_comes_from_a_tunable() {
    let uses = [
        ("effects.Test = { duration = 'Outer' }", 0, -2, "duration is below zero"),
        ("effects.Test = { duration = 1, period = 'Outer' }", 0, -2, "period is below a millisecond"),
        ("effects.Test = { duration = 1, chance = 'Outer' }", 0, 30, "the chance is not from 0 to 1"),
        ("abilities.Bolt = { cooldown = 'Outer' }", 0, -2, "a cost or cooldown is negative"),
        ("abilities.Bolt = { cooldown = 1, charges = 'Outer' }", 1, 0, "has zero charges; use 1 or more"),
        ("abilities.Bolt = { cooldown = 1, charges = 'Outer' }", 1, 300, "no whole number from 1 to 255"),
        ("tunables.Bolt.Speed = 'Outer'", 0, -20, "may not be below zero"),
    ];
    for (usage, least, wrong, problem) in uses {
        let with_second_level = |value: i32| {
            mistakes_of(&format!("{usage}\ntunables.Inner = [1, {value}]\ntunables.Outer = {{ sum = ['Inner', 0] }}"))
        };
        let mistakes = with_second_level(wrong);
        assert!(mistakes.contains(&format!("{problem}; it is {wrong}, from \"Outer\"")), "{usage}: {mistakes}");
        assert_eq!(with_second_level(least), "", "{usage}");
    }
}

#[test]
fn a_ready_made_abilitys_length_speed_or_time_may_not_be_negative_and_its_damage_may() {
    for name in ["Guard.Duration", "Guard.Points", "Death.Delay", "Bolt.Lifetime", "Blast.Radius", "Rifle.Interval"] {
        let mistakes = mistakes_of(&format!("tunables.{name} = -3"));
        assert!(mistakes.contains(&format!("at tunables.{name}: may not be below zero")), "{mistakes}");
    }
    assert_eq!(mistakes_of("tunables.Rifle.Damage = -3"), "");
}

#[test]
fn a_talent_takes_an_unsigned_tunable_no_lower_than_zero() {
    let (mut rules, kit) = yard();
    let (drain, range) = (rules.unsigned_tunable("Drain", 4.0), rules.named("Blast.Range"));
    let zap = rules.effect("Zap", EffectDef::instant().modify(kit.mana, Op::Add, Magnitude::from(drain).times(-1.0)));
    let curse = EffectDef::infinite().modify_tunable(drain, Op::Add, -10.0).modify_tunable(range, Op::Add, -30.0);
    let curse = rules.effect("Curse", curse);
    let mut game = start(rules, kit);
    let cursed = game.add(kit.hero(RED, 0.0).effect(curse));
    game.meddle(cursed, |cx| cx.apply(zap, cursed));
    let cursed = game.real(cursed);
    assert_eq!((cursed.get(kit.mana), cursed.grant(kit.blast).unwrap().aim().unwrap().range()), (100.0, 0.0));
}

#[test]
fn an_effect_that_only_a_talent_gives_a_duration_adds_no_stack_for_one_who_lacks_it() {
    let (mut rules, kit) = yard();
    let length = rules.tunable("Chill.Length", 0.0);
    let chill = EffectDef::timed(length).modify(kit.mana, Op::Add, -10.0).stacking(Stacking::by_target(3));
    let chill = rules.effect("Chill", chill);
    let talent = rules.effect("Talent", EffectDef::infinite().modify_tunable(length, Op::Add, 3.0));
    let mut game = start(rules, kit);
    let (gifted, novice) = (game.add(kit.hero(RED, 0.0).effect(talent)), game.add(kit.hero(RED, 3.0)));
    let victim = game.add(kit.hero(BLUE, 6.0));
    game.meddle(gifted, |cx| cx.apply(chill, victim));
    game.meddle(novice, |cx| cx.apply(chill, victim));
    assert_eq!(game.real(victim).get(kit.mana), 90.0);
}

#[test]
fn a_struct_of_handles_has_a_field_for_each_typed_name() {
    let (mut rules, kit) = yard();
    let Spells { spell, kick, thrift, depth } = Spells::register(&mut rules, kit.mana);
    let names = [rules.name(spell), rules.name(kick), rules.name(thrift), rules.name(depth)];
    assert_eq!(names, ["Spell", "Kick", "Thrift", "Depth"]);
    assert!(rules.find::<TagId>("Magic.Frost").is_some());
}
