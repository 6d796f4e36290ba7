//! Building rules.

use precast::{Audience, Stacking};

use crate::support::*;

fn mistakes(rules: Builder, arena: Arena) -> Vec<String> {
    rules.build(arena).unwrap_err().mistakes().iter().map(ToString::to_string).collect()
}

#[test]
fn every_mistake_is_reported_at_once_and_by_name() {
    let (mut rules, a) = arena();
    rules.tag("State..Odd");
    rules.tag("state");
    rules.attribute("Health", Attribute::new(1.0));
    rules.attribute("Rage", Attribute::new(5.0).min(10.0).max(0.0));
    rules.effect("Burn", EffectDef::timed(secs(1.0)).every(0.0));
    rules.effect("Hit", EffectDef::instant().stacking(Stacking::by_target(0)).modify(a.health, Op::Add, f32::NAN));
    rules.declare_ability::<()>("Later");
    rules.ability("Blink", nothing().charges(2).requires(a.stunned).blocked_by(a.stunned));
    assert_eq!(
        mistakes(rules, a),
        [
            r#"tag "State..Odd": has an empty part or a space beside a dot; write it like "State.Stunned""#,
            r#"attribute "Health": is registered twice; keep the first handle, or choose another name"#,
            r#"tag "state": differs from "State" only in letter case; spell them alike"#,
            r#"attribute "Rage": the minimum 10 is above the maximum 0"#,
            r#"effect "Burn": period is zero; leave it out for an effect that does not repeat"#,
            r#"effect "Hit": a magnitude is not a finite number"#,
            r#"effect "Hit": is instant, so it cannot have stacking; make it timed or infinite"#,
            r#"effect "Hit": the stack limit is zero; use 1 or more"#,
            r#"ability "Later": is declared and never defined; call `define_ability`"#,
            r#"ability "Blink": has charges but no cooldown to bring them back"#,
            r#"ability "Blink": requires a tag that also blocks it, so it can never start"#,
        ]
    );
}

#[test]
fn a_cycle_of_attributes_is_refused_with_its_path() {
    let (mut rules, a) = arena();
    let power = rules.attribute("Power", Attribute::derived(a.speed));
    rules.effect("Surge", EffectDef::infinite().modify(a.speed, Op::Add, power));
    let found = mistakes(rules, a);
    assert_eq!(found.len(), 1);
    assert!(found[0].contains(r#"reads "Power" (through effect "Surge"), which reads "Speed""#), "{found:?}");
}

#[test]
fn a_handle_from_other_rules_is_a_mistake_and_not_a_panic() {
    let (mut other, _) = arena();
    let foreign = other.attribute("Extra", Attribute::new(0.0));
    let (mut rules, a) = arena();
    rules.ability("Spend", nothing().cost(foreign, 1.0));
    assert_eq!(mistakes(rules, a), [r#"ability "Spend": names an attribute that is not from these rules"#]);
}

#[test]
fn a_public_attribute_may_not_be_derived_from_a_hidden_one() {
    let (mut rules, a) = arena();
    let luck = rules.attribute("Luck", Attribute::new(1.0).audience(Audience::Server));
    rules.attribute("Crit", Attribute::derived(luck));
    assert!(mistakes(rules, a)[0].contains(r#"reads "Luck", which has a narrower audience"#));
}

#[test]
fn a_tick_rate_of_zero_is_refused() {
    let (rules, a) = arena_at(0);
    assert!(mistakes(rules, a)[0].starts_with("tick rate \"0\""));
}

#[test]
fn the_fingerprint_follows_every_number_and_the_games_own_data() {
    let fingerprint = |cost: f32, level: &str| {
        let (mut rules, a) = arena();
        rules.ability("Zap", nothing().cost(a.mana, cost));
        rules.add_to_fingerprint(level);
        rules.build(a).unwrap().fingerprint()
    };
    assert_eq!(fingerprint(1.0, "docks"), fingerprint(1.0, "docks"));
    assert_ne!(fingerprint(1.0, "docks"), fingerprint(2.0, "docks"));
    assert_ne!(fingerprint(1.0, "docks"), fingerprint(1.0, "mines"));
}

#[test]
fn a_refusal_is_explained_with_names() {
    let (mut rules, a) = arena();
    let far = rules.reason("out of range");
    let rules = rules.build(a).unwrap();
    assert_eq!(rules.explain(&Refusal::Blocked(a.stunned)), "blocked by State.Stunned");
    assert_eq!(rules.explain(&far.into()), "out of range");
}

#[test]
fn clients_servers_and_rules_can_be_sent_and_shared_between_threads() {
    fn shared_with_a_thread<T: Send + Sync + std::fmt::Debug>(value: &T) -> String {
        std::thread::scope(|scope| scope.spawn(|| format!("{value:?}")).join().unwrap())
    }
    let (rules, a) = arena();
    let rules = rules.build(a).unwrap();
    assert!(shared_with_a_thread(&Client::new(rules.clone(), ClientConfig::default())).contains("Joining"));
    assert!(shared_with_a_thread(&Server::new(rules, ServerConfig::default())).contains("players: 0"));
}
