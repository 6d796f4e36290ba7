//! The parts of a kit, written in a sheet.

use precast::{AimKind, BuildError, Relation, Status};

use super::yard::*;

const SHEET: &str = r#"
tags = [
    "Magic",
    "Stealth",
    { name = "Asleep", rules = ["incapacitating", "untargetable"] },
    { name = "Rock", rules = "obstacle" },
]
amounts = ["Fuel"]
sight = { range = "Sight", stealth = "Stealth", true_sight = "TrueSight", blocked_by_level = true }

[tunables]
Zap.Charges = 2
"Drain.Power" = { product = [3, 2] }

[attributes]
Sight = { initial = 0 }
TrueSight = { initial = 0 }
Most = { initial = 100 }
Rage = { initial = 50, max = "Most", keeps = "share", audience = "allies" }

[effects.Drain]
modifiers = [{ attribute = "Mana", magnitude = { product = [-1, { tunable = "Drain.Power" }] } }]

[effects.Dud]
chance = 0
modifiers = [{ attribute = "Mana", magnitude = -1 }]

[effects.Rot]
duration = 2
amounts = { Fuel = "Drain.Power" }
stacking = { limit = 3, carry_over = 0.5 }
on = [{ when = 2, apply = "Drain" }, { when = "expired", execute = "Note" }]

[effects.Resolve]
duration = 10
stacking = { limit = 2 }

[effects.Sleep]
duration = 2
grants = "Asleep"
diminishing = { counter = "Resolve", shares = [0.5, 0] }

[effects.Talent]
duration = "infinite"
modifiers = [
    { attribute = "Most", magnitude = 100 },
    { tunable = "Zap.Range", op = "multiply", magnitude = 2 },
    { cost_of = "Magic", magnitude = -5 },
    { cooldown_of = "Magic", magnitude = -1 },
    { charges_of = "Magic", magnitude = 1 },
]

[abilities.Zap]
tags = "Magic"
cost = { Mana = 20 }
cooldown = 4
charges = "Zap.Charges"
despite = "Stunned"
aim = { actor = 10, relations = ["ally"], matching = "Hero", through_walls = true, radius = 1, cone = 0.5 }
"#;

fn from_sheet(text: &str) -> Result<Rules<Yard>, BuildError> {
    let (mut rules, kit) = yard();
    rules.load(toml::from_str(text).unwrap());
    rules.execution("Note", |cx, _| cx.body_mut().plan += 1);
    rules.ability("Zap", AbilityDef::instant(|_, _: ActorId| Ok(())));
    rules.build(Yard::new(kit))
}

fn from_the_sheet() -> (Match<Yard>, Kit, Rules<Yard>) {
    let rules = from_sheet(SHEET).unwrap();
    (Match::new(rules.clone()), rules.game().kit, rules)
}

#[test]
fn a_sheet_gives_effects_amounts_responses_a_chance_a_carry_over_and_diminishing_returns() {
    let (mut game, kit, rules) = from_the_sheet();
    let [dud, rot, sleep] = ["Dud", "Rot", "Sleep"].map(|name| rules.find(name).unwrap());
    let id = game.add(kit.hero(RED, 0.0));
    assert_eq!(game.give(id, dud).status(), Status::Missed);
    (0..2).for_each(|_| _ = game.give(id, rot));
    let fuel = game.real(id).effect(rot).unwrap().spec().amount(rules.find("Fuel").unwrap());
    assert_eq!((fuel, time_left(game.real(id), rot), game.real(id).get(kit.mana)), (Some(6.0), 3.0, 94.0));

    for wanted in [2.0, 1.0] {
        game.give(id, sleep);
        assert_eq!(time_left(game.real(id), sleep), wanted);
        game.run_for(secs(2.5));
    }
    assert_eq!((game.give(id, sleep).status(), game.real(id).body().plan), (Status::Immune, 1));
}

#[test]
fn a_sheet_declares_an_aim_and_a_talent_that_changes_it() {
    let (mut game, kit, rules) = from_the_sheet();
    let zap: AbilityId<ActorId> = rules.find("Zap").unwrap();
    let id = game.add(kit.hero(RED, 0.0).grant(zap));
    let tooltip = |actor: ActorRef<'_, Body>| {
        let (grant, rage) = (actor.grant(zap).unwrap(), actor.get(rules.find("Rage").unwrap()));
        let (cost, cooldown) = (grant.costs().next().unwrap().1, grant.cooldown_length().unwrap().as_secs());
        (grant.aim().unwrap().range(), cost, cooldown, grant.max_charges(), rage)
    };
    let aim = game.real(id).grant(zap).unwrap().aim().unwrap();
    assert_eq!((aim.kind(), aim.radius(), aim.half_angle()), (AimKind::Actor, 1.0, 0.5));
    assert_eq!(tooltip(game.real(id)), (10.0, 20.0, 4, 2, 50.0));
    game.give(id, rules.find("Talent").unwrap());
    assert_eq!(tooltip(game.real(id)), (20.0, 15.0, 3, 3, 100.0));
}

#[test]
fn a_sheet_says_whom_an_aim_meets_and_what_a_tag_means() {
    let (mut game, kit, rules) = from_the_sheet();
    let zap: AbilityId<ActorId> = rules.find("Zap").unwrap();
    let [asleep, rock] = ["Asleep", "Rock"].map(|name| rules.find(name).unwrap());
    let me = game.enter(kit.hero(RED, 0.0).grant(zap).tag(kit.stunned).attribute(rules.find("Sight").unwrap(), 9.0));
    let sheltered = game.add(kit.hero(RED, -7.0));
    game.cast(me, zap, sheltered);
    for (target, relation) in [
        (kit.hero(BLUE, 3.0), Relation::Enemy),
        (at(NORTH).team(RED), Relation::Ally),
        (kit.hero(RED, 3.0).tag(asleep), Relation::Ally),
    ] {
        let target = game.add(target);
        assert_eq!(game.client_mut(me).activate(zap, target), Err(Refusal::WrongTarget(relation)));
    }
    game.meddle(game.actor(me), |cx| [asleep, rock].map(|tag| cx.add_tag(cx.id(), tag)));
    assert_eq!(
        (game.actual(me).can_activate(zap), game.actual(me).is_obstacle()),
        (Err(Refusal::Blocked(asleep)), true)
    );
}

#[test]
fn a_sheet_sets_up_the_sight_of_teams_and_an_audience_of_allies() {
    let (mut game, kit, rules) = from_the_sheet();
    let [sight, true_sight, rage] = ["Sight", "TrueSight", "Rage"].map(|name| rules.find(name).unwrap());
    let me = game.enter(kit.hero(RED, 0.0).attribute(sight, 10.0).attribute(true_sight, 4.0));
    let sneak = |z| kit.hero(BLUE, z).tag(rules.find("Stealth").unwrap());
    let others = [kit.hero(RED, 99.0), kit.hero(BLUE, 8.0), sneak(3.0), sneak(8.0), kit.hero(BLUE, -7.0)];
    let others = others.map(|hero| game.add(hero.attribute(rage, 70.0)));
    let told = others.map(|id| game.client(me).actor(id).map(|actor| actor.get(rage)));
    assert_eq!(told, [Some(70.0), Some(50.0), Some(50.0), None, None]);
}

#[test]
fn a_mistake_in_a_kit_that_is_in_a_sheet_is_named() {
    for (from, to, wanted) in [
        ("Zap.Charges = 2", "Zap.Charges = 2\nRifle.Damag = 1", "the nearest is \"Rifle.Damage\""),
        ("Zap.Charges = 2", "Zap.Charges = 2\nRilfe.Damage = 1", "the nearest is \"Rifle.Damage\""),
        ("Zap.Charges = 2", "Zap.Charges = 2\nHealth.DamageTakn = 1", "the nearest is \"Health.DamageTaken\""),
        ("Zap.Charges = 2", "Zap.Charges = 2\nZap.HalfAngle = 45", "in radians"),
        ("actor = 10", "actor = -10", "below zero"),
        ("tunable = \"Zap.Range\"", "tunable = \"Zap.Rang\"", "the nearest is \"Zap.Range\""),
        ("product = [3, 2]", "product = [3, \"Drain.Power\"]", "Drain.Power"),
        ("actor = 10", "actor = 10, point = 5", "just one of"),
        ("actor = 10", "point = 10", "is for an aim at an actor"),
        ("[\"ally\"]", "[\"friend\"]", "friend"),
        ("when = 2, apply = \"Drain\"", "when = 2", "needs one of [\"apply\", \"execute\"]"),
        ("when = 2", "when = 9", "Rot"),
        ("carry_over = 0.5", "carry_over = 5", "Rot"),
        ("chance = 0", "chance = 30", "Dud"),
        ("counter = \"Resolve\"", "counter = \"Drain\"", "Sleep"),
        ("cost_of = \"Magic\"", "cost_of = \"Magic\", attribute = \"Mana\"", "just one of"),
        ("keeps = \"share\"", "keeps = \"ratio\"", "ratio"),
        ("range = \"Sight\"", "range = \"Sigt\"", "the nearest is \"Sight\""),
    ] {
        assert!(SHEET.contains(from), "{from}");
        let error = from_sheet(&SHEET.replace(from, to)).err().map(|error| error.to_string()).unwrap_or_default();
        assert!(error.contains(wanted), "{to} gives {error:?}");
    }
}
