//! A sheet with every key that c56a1b9 knew.

use precast::prelude::*;
use precast::testkit::{Link, Match};

struct Plain;

impl Game for Plain {
    type Input = ();
    type Body = ();
    type View<'v> = ();
}

/// It runs until it is stopped.
struct Endless;

impl Ability<Plain> for Endless {
    type Args = ();
    type State = ();

    fn activate(&self, cx: &mut Cx<Plain>, (): ()) -> Result<Step, Refusal> {
        cx.commit()?;
        Ok(Step::wait(()))
    }
}

fn rules() -> Rules<Plain> {
    let mut r = Rules::<Plain>::builder(TickRate::hz(60));
    r.load(toml::from_str(include_str!("../../fixtures/c56a1b9/sheet.toml")).unwrap());
    let (heat, power) = (r.named("Heat"), r.named("Scorch"));
    r.execution("Heat", move |cx, run| _ = cx.add_base(cx.id(), heat, run.evaluate(cx, power)));
    r.ability("Channel", AbilityDef::new(Endless));
    r.ability("Silence", AbilityDef::new(Endless));
    r.build(Plain).unwrap()
}

#[test]
fn the_attributes_and_effects_in_a_sheet_of_c56a1b9_mean_what_they_did() {
    let rules = rules();
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    let id = server.spawn(Spawn::default());
    let mut apply = |effect, level| {
        let (effect, charge) = (rules.find(effect).unwrap(), rules.find("Charge").unwrap());
        server
            .edit(id, |cx| Ok(cx.apply_spec(cx.spec(effect).with_level(level).with_amount(charge, 6.0), id)))
            .unwrap();
        let actor = server.actor(id).unwrap();
        let values = ["Health", "Heat", "Speed", "Armour"].map(|name| actor.get(rules.find(name).unwrap()));
        let effects = actor.effects().map(|effect| {
            let left = effect.progress().map_or("for ever".to_owned(), |it| format!("{:?}", it.left()));
            format!("{} x{} {left}", rules.name(effect.spec().effect()), effect.stacks())
        });
        format!("{values:?} {}", effects.collect::<Vec<_>>().join(", "))
    };

    assert_eq!(apply("Zap", 1), "[127.0, 0.0, 8.0, 40.0] ");
    assert_eq!(apply("Burn", 1), "[122.0, 0.0, 8.0, 40.0] Burn x1 3s");
    assert_eq!(apply("Burn", 1), "[122.0, 0.0, 8.0, 40.0] Burn x2 6s");
    assert_eq!(apply("Burn", 1), "[122.0, 10.0, 8.0, 40.0] ");
    assert_eq!(apply("Slow", 1), "[122.0, 10.0, 6.0, 40.0] Slow x1 1s");
    assert_eq!(apply("Slow", 2), "[122.0, 10.0, 4.0, 40.0] Slow x1 1s, Slow x1 2s");
    assert_eq!(apply("Stance", 1), "[122.0, 10.0, 2.0, 70.0] Stance x1 for ever");
    assert_eq!(apply("Slow", 1), "[122.0, 10.0, 2.0, 70.0] Stance x1 for ever");
    assert_eq!(server.actor(id).unwrap().get(rules.find("MaxHealth").unwrap()), 200.0);
}

#[test]
fn the_terms_of_abilities_in_a_sheet_of_c56a1b9_mean_what_they_did() {
    let rules = rules();
    let [channel, silence]: [AbilityId; 2] = ["Channel", "Silence"].map(|name| rules.find(name).unwrap());
    let casting = rules.find("Casting").unwrap();
    let mut game = Match::new(rules.clone());
    let me = game.join(Link::ping(50), Spawn::default().effect(rules.find("Stance").unwrap()).grant(silence));
    game.client_mut(me).activate(channel, ()).unwrap();
    game.settle();

    let actor = game.actual(me);
    let grant = actor.grant(channel).unwrap();
    assert_eq!((actor.get(rules.find("Mana").unwrap()), grant.charges(), actor.has(casting)), (70.0, 2, true));
    assert_eq!([grant.recharge(), grant.cooldown()].map(|it| it.unwrap().total().as_millis()), [2000, 500]);

    game.client_mut(me).activate(silence, ()).unwrap();
    game.run(60);
    assert!(!game.actual(me).has(casting) && game.actual(me).can_activate(channel).is_err());

    let server = game.server_mut();
    let mut is_ready_with = |tags: &[&str]| {
        let id =
            server.spawn(tags.iter().fold(Spawn::default().grant(channel), |it, tag| it.tag(rules.find(tag).unwrap())));
        server.actor(id).unwrap().can_activate(channel).is_ok()
    };
    assert!(is_ready_with(&["Armed"]) && !is_ready_with(&[]));
    assert!(["Wet", "Stunned", "Marked"].into_iter().all(|tag| !is_ready_with(&["Armed", tag])));
}
