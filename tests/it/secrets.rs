//! What a client may not see reaches it neither in a refusal nor in its actor's state.

use precast::{Audience, Prediction, Timeline};

use crate::support::*;

struct Hidden {
    rules: Builder,
    arena: Arena,
    favour: AttributeId,
    suspect: TagId,
}

/// An attribute that starts at zero and a tag, both known only to the server.
fn hidden() -> Hidden {
    let (mut rules, arena) = arena();
    let favour = rules.attribute("Favour", Attribute::new(0.0).audience(Audience::Server));
    let suspect = rules.tag("State.Suspect");
    rules.tag_audience(suspect, Audience::Server);
    Hidden { rules, arena, favour, suspect }
}

fn on_server(ability: AbilityDef<Arena>) -> AbilityDef<Arena> {
    ability.prediction(Prediction::ServerOnly).pressable(true)
}

/// Presses `ability`, and returns the refusal as the client and the server know it.
fn refusals(game: &mut Match<Arena>, me: Tester, ability: AbilityId) -> [Option<Refusal>; 2] {
    let key = game.press(me, ability);
    game.settle();
    let true_one = game.server_events().iter().find_map(|event| match event {
        ServerEvent::Verdict { verdict, .. } if verdict.key() == key => verdict.rejection().copied(),
        _ => None,
    });
    [game.outcome(me, key).unwrap().err(), true_one]
}

#[test]
fn the_server_alone_rules_on_a_hidden_cost_and_does_not_say_what_is_short() {
    let Hidden { mut rules, arena, favour, .. } = hidden();
    let bribe = rules.ability("Bribe", on_server(nothing().cost(favour, 100.0)));
    let (mut game, me) = solo(rules, arena, at(0.0).grant(bribe).attribute(favour, 137.0));

    assert_eq!(game.predicted(me).can_activate(bribe), Ok(()));
    assert_eq!(refusals(&mut game, me, bribe), [None, None]);
    let short = Refusal::Cost { attribute: favour, short: 63.0 };
    assert_eq!(refusals(&mut game, me, bribe), [Some(Refusal::Withheld), Some(short)]);
}

#[test]
fn a_visible_cost_whose_size_is_hidden_does_not_say_what_is_short() {
    let Hidden { mut rules, arena, favour, .. } = hidden();
    let tithe = rules.ability("Tithe", on_server(nothing().cost(arena.mana, favour)));
    let (mut game, me) = solo(rules, arena, at(0.0).grant(tithe).attribute(favour, 137.0));
    assert_eq!(refusals(&mut game, me, tithe)[0], Some(Refusal::Withheld));
}

#[test]
fn a_refusal_names_no_hidden_tag_however_the_ability_asks_for_it() {
    let Hidden { mut rules, arena, suspect, .. } = hidden();
    let state = rules.tag("State");
    let by_hand = AbilityDef::instant(move |cx: &mut Cx<Arena>, ()| match cx.me().has(suspect) {
        true => Err(Refusal::Blocked(suspect)),
        false => Ok(()),
    });
    let abilities = [
        rules.ability("Direct", nothing().blocked_by(suspect)),
        rules.ability("ByParent", nothing().blocked_by(state)),
        rules.ability("ByQuery", nothing().only_if(TagQuery::none([suspect]))),
        rules.ability("ByHand", by_hand),
    ];
    let (mut game, me) = solo(rules, arena, abilities.into_iter().fold(at(0.0).tag(suspect), Spawn::grant));
    for ability in abilities {
        assert_eq!(refusals(&mut game, me, ability)[0], Some(Refusal::Withheld));
    }
}

#[test]
fn a_visible_reason_is_given_ahead_of_a_hidden_one() {
    let Hidden { mut rules, arena, suspect, .. } = hidden();
    let cast = rules.ability("Cast", nothing().blocked_by(suspect).cost(arena.mana, 30.0));
    let (mut game, me) = solo(rules, arena, at(0.0).tag(suspect).grant(cast));
    game.meddle(game.actor(me), |cx, id| cx.set_base(id, arena.mana, 10.0));
    assert_eq!(refusals(&mut game, me, cast)[0], Some(Refusal::Cost { attribute: arena.mana, short: 20.0 }));
}

#[test]
fn a_client_leaves_a_hidden_requirement_to_the_server() {
    let Hidden { mut rules, arena, suspect, .. } = hidden();
    let confess = rules.ability("Confess", nothing().requires(suspect));
    let (mut game, me) = solo(rules, arena, at(0.0).tag(suspect).grant(confess));
    assert_eq!(refusals(&mut game, me, confess), [None, None]);
}

#[test]
fn a_predicted_cost_on_a_hidden_attribute_is_a_mistake() {
    let Hidden { mut rules, arena, favour, .. } = hidden();
    rules.ability("Bribe", nothing().cost(favour, 1.0));
    let error = rules.build(arena).unwrap_err().to_string();
    assert!(error.contains("\"Bribe\"") && error.contains("\"Favour\""), "{error}");
}

#[test]
fn waits_holds_and_triggers_on_what_is_hidden_send_the_same_bytes_whatever_it_is() {
    let heard = |value: f32| {
        let Hidden { mut rules, arena, favour, suspect } = hidden();
        let mark = rules.effect("Mark", EffectDef::infinite().audience(Audience::Server));
        let watch = move |cx: &mut Cx<Arena>| {
            if value > 50.0 {
                cx.hold(mark, cx.id());
            }
            Ok(Step::wait(()).until_change(favour).until_at_least(favour, 2.0 * value))
        };
        let watch = rules.ability("Watch", script(watch, |_, _| Ok(Step::end())).passive());
        let report = rules.ability("Report", on_server(nothing()).triggered_when(suspect));
        let spawn = at(0.0).attribute(favour, value).grant(watch).grant(report);
        let mut rig = wire::Rig::new(&rules.build(arena).unwrap(), &spawn);
        let actor = rig.rogue_actor;
        rig.server
            .edit(actor, |cx| {
                if value > 50.0 {
                    cx.add_tag(actor, suspect);
                }
                Ok(())
            })
            .unwrap();
        rig.say(wire::Report::default());
        rig.run(1, 0.0);
        assert!(!rig.heard.is_empty());
        rig.heard
    };
    assert_eq!(heard(17.0), heard(99.0));
}

/// Its bodies are a number that all see and one that only the owner does. The rules cannot tell where they are.
struct Cards;

impl Game for Cards {
    type Input = ();
    type Body = [u8; 2];
    type View<'v> = ();

    fn step(&self, _: &mut Cx<Self>) {}

    fn redact(&self, body: &mut [u8; 2], audience: Audience) {
        if audience != Audience::Owner {
            body[1] = 0;
        }
    }
}

#[test]
fn a_write_to_a_hidden_field_of_a_body_does_not_have_the_writer_foresee_it() {
    let mut rules = Rules::builder(TickRate::hz(60));
    let write = AbilityDef::instant(|cx: &mut Cx<Cards>, (target, field): (ActorId, usize)| {
        cx.body_of(target).ok_or(Refusal::NoTarget)?[field] += 1;
        Ok(())
    });
    let write = rules.ability("Write", write);
    let mut game = Match::new(rules.build(Cards).unwrap());
    let target = game.server_mut().spawn(Spawn::new([0, 0]));
    let me = game.join(Link::ping(100), Spawn::new([0, 0]).grant(write));
    game.run(60);
    for (field, timeline) in [(1, Timeline::Watched), (0, Timeline::Foreseen)] {
        game.client_mut(me).activate(write, (target, field)).unwrap();
        game.run(30);
        assert_eq!(game.client(me).scene().actor(target).unwrap().timeline(), timeline);
    }
    assert_eq!(*game.server().actor(target).unwrap().body(), [1, 1]);
}
