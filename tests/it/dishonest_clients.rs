//! A client that is written against the wire, and lies.

use precast::transport::{Channel, Transport};
use precast::{Disconnect, Prediction};

use crate::support::wire::{Action, ONLY, Order, Report, Rig, bytes};
use crate::support::*;

struct Kit {
    a: Arena,
    zap: AbilityId<f32>,
    ungranted: AbilityId,
    secret: AbilityId,
    recover: AbilityId,
    reward: EventId,
}

fn rig() -> (Rig, Kit) {
    let (mut rules, a) = arena();
    let reward = rules.event("Reward");
    let zap = rules.ability("Zap", AbilityDef::instant(|_, _: f32| Ok(())).cost(a.mana, 40.0).cooldown(ticks(30)));
    let ungranted = rules.ability("Ungranted", nothing());
    let secret = rules.ability("Secret", nothing().prediction(Prediction::ServerOnly).triggered_by(reward));
    let recover = rules.ability("Recover", waiting(|step| step).uncancellable());
    let rig = Rig::new(&rules.build(a).unwrap(), &at(0.0).grant(zap).grant(secret).grant(recover));
    (rig, Kit { a, zap, ungranted, secret, recover, reward })
}

fn zap(rig: &mut Rig, kit: &Kit) -> Order {
    rig.order(Action::Activate(kit.zap.erase(), bytes(&1.0f32)))
}

fn attempt(rig: &mut Rig, action: Action) -> Option<Result<(), Refusal>> {
    let order = rig.order(action);
    rig.attempt(order)
}

fn mana(rig: &Rig, kit: &Kit, actor: ActorId) -> f32 {
    rig.server.actor(actor).unwrap().get(kit.a.mana)
}

#[test]
fn a_client_cannot_run_what_it_was_not_granted_or_may_not_press() {
    let (mut rig, kit) = rig();
    assert_eq!(attempt(&mut rig, Action::Activate(kit.ungranted.erase(), vec![])), Some(Err(Refusal::NotGranted)));
    assert_eq!(attempt(&mut rig, Action::Activate(kit.secret.erase(), vec![])), Some(Err(Refusal::NotAllowed)));
    assert_eq!(attempt(&mut rig, Action::Send(kit.reward.erase(), vec![])), Some(Err(Refusal::NotAllowed)));
    assert_eq!(attempt(&mut rig, Action::Activate(kit.recover.erase(), vec![])), Some(Ok(())));
    assert_eq!(attempt(&mut rig, Action::Cancel(kit.recover.erase())), Some(Err(Refusal::NotAllowed)));
    assert_eq!(attempt(&mut rig, Action::Release(kit.recover.erase())), Some(Err(Refusal::NotWaiting)));
}

#[test]
fn a_client_cannot_act_for_an_actor_that_it_does_not_control() {
    let (mut rig, kit) = rig();
    let order = Order { actor: rig.honest_actor, ..zap(&mut rig, &kit) };
    assert_eq!(rig.attempt(order), Some(Err(Refusal::NotControlled)));
    assert_eq!(mana(&rig, &kit, rig.honest_actor), 100.0);
}

#[test]
fn a_client_cannot_skip_a_cost_or_a_cooldown_however_it_stamps_its_commands() {
    let (mut rig, kit) = rig();
    let mut confirmed = Vec::new();
    for frame in 0..200 {
        let order = Order { stamp: rig.next_tick() - frame % 10, ..zap(&mut rig, &kit) };
        rig.attempt(order);
        let ran =
            |event: &&ServerEvent| matches!(event, ServerEvent::Verdict { verdict, .. } if verdict.is_confirmed());
        confirmed.extend(rig.events.iter().filter(ran).map(|_| frame));
    }
    assert_eq!((confirmed, mana(&rig, &kit, rig.rogue_actor)), (vec![0, 30], 20.0));
}

#[test]
fn a_client_gains_no_ticks_by_sending_inputs_faster() {
    let (mut rig, _) = rig();
    for frame in 0..20 {
        let inputs = vec![(Some(bytes(&1.0f32)), 0); 30];
        rig.say(Report { newest_input: rig.next_tick() + 10 * frame, inputs, ..Report::default() });
        rig.run(1, 0.0);
    }
    assert_eq!(rig.server.actor(rig.rogue_actor).unwrap().body().at[0], 20.0);
}

#[test]
fn a_reused_key_runs_nothing_and_a_forged_parent_is_not_believed() {
    let (mut rig, kit) = rig();
    let first = zap(&mut rig, &kit);
    assert_eq!(rig.attempt(first.clone()), Some(Ok(())));
    rig.run(40, 0.0);
    assert_eq!(rig.attempt(Order { stamp: rig.next_tick(), ..first }), None);
    let forged = Order { awaits: Some((1, 1)), base: Some((1, 1)), ..zap(&mut rig, &kit) };
    assert_eq!(rig.attempt(forged), Some(Err(Refusal::ParentRejected)));
    assert_eq!(mana(&rig, &kit, rig.rogue_actor), 60.0);
}

#[test]
fn a_command_that_skips_a_number_does_not_run_and_acknowledging_the_future_drops_the_sender() {
    let (mut rig, kit) = rig();
    let skipping = Order { number: 5, ..zap(&mut rig, &kit) };
    assert_eq!(rig.attempt(skipping), None);
    rig.say(Report { ack: Some([999, 0, 0]), ..Report::default() });
    rig.assert_honest_plays_on();
    assert!(matches!(rig.rogue_dropped(), Some(Disconnect::Malformed(_))));
}

#[test]
fn arguments_that_do_not_decode_or_are_not_finite_are_refused() {
    let (mut rig, kit) = rig();
    assert_eq!(attempt(&mut rig, Action::Activate(kit.zap.erase(), vec![1, 2])), Some(Err(Refusal::BadArguments)));
    assert_eq!(attempt(&mut rig, Action::Activate(kit.zap.erase(), vec![0; 5])), Some(Err(Refusal::BadArguments)));
    assert_eq!(
        attempt(&mut rig, Action::Activate(kit.zap.erase(), bytes(&f32::INFINITY))),
        Some(Err(Refusal::NotFinite))
    );
    assert_eq!(rig.honest.activate(kit.zap, f32::NAN), Err(Refusal::NotFinite));
    assert_eq!(mana(&rig, &kit, rig.rogue_actor), 100.0);
}

#[test]
fn stamps_far_ahead_are_refused_and_counted_and_the_next_input_works() {
    let (mut rig, kit) = rig();
    let (order, inputs) = (zap(&mut rig, &kit), vec![(Some(bytes(&1.0f32)), 0)]);
    let used = allocation_counter::measure(|| {
        for ahead in [30_000, 1 << 31] {
            let (stamp, inputs) = (rig.next_tick() + ahead, inputs.clone());
            rig.say(Report {
                newest_input: stamp,
                inputs,
                commands: vec![Order { stamp, ..order.clone() }],
                ..Report::default()
            });
            rig.run(1, 0.0);
        }
    });
    assert!(used.bytes_max < 20_000, "{used:?}");
    assert_eq!(rig.server.stats(rig.rogue_player).unwrap().refused_stamps, 4);
    rig.say(Report { newest_input: rig.next_tick(), inputs, ..Report::default() });
    rig.run(1, 0.0);
    assert_eq!(rig.server.actor(rig.rogue_actor).unwrap().body().at[0], 1.0);
}

#[test]
fn a_client_that_floods_and_never_acknowledges_costs_flat_memory() {
    let (mut rig, _) = rig();
    let flood = |rig: &mut Rig, frames| {
        for frame in 0..frames {
            let report = Report {
                newest_input: rig.next_tick() + 200,
                inputs: vec![(Some(bytes(&1.0f32)), 0); 100],
                ..Report::default()
            };
            (0..30).for_each(|_| rig.say(report.clone()));
            rig.run(1, if frame % 2 == 0 { 1.0 } else { -1.0 });
        }
    };
    flood(&mut rig, 600);
    let grown = allocation_counter::measure(|| flood(&mut rig, 1200)).bytes_current;
    assert!(grown < 4096, "{grown} bytes");
    assert_eq!(rig.rogue_dropped(), None);
    rig.assert_honest_plays_on();
}

#[test]
fn a_client_that_piles_up_unacknowledged_verdicts_or_messages_is_dropped() {
    for messages in [false, true] {
        let (mut rig, kit) = rig();
        for _ in 0..800 {
            let commands = (0..16).map(|_| zap(&mut rig, &kit)).collect();
            match messages {
                true => (0..16).for_each(|_| rig.rogue.send(ONLY, Channel::Reliable, &bytes(&(0u8, vec![0u8; 100])))),
                false => rig.say(Report { commands, ..Report::default() }),
            }
            rig.run(1, 0.0);
        }
        assert_eq!(rig.rogue_dropped(), Some(&Disconnect::Overloaded));
        rig.assert_honest_plays_on();
    }
}
