//! Abilities among peers.

use std::collections::BTreeMap;

use precast::peer::{PeerEvent, PeerPhase};
use precast::testkit::Switchboard;
use precast::{Audience, MeshGame, Prediction, Rng};
use precast_playground::Stick;
use proptest::prelude::*;

use crate::support::table::Table;
use crate::support::*;

#[derive(Clone, Debug)]
struct Duel {
    mana: AttributeId,
    bang: CueId,
    whisper: CueId,
    bolt: AbilityId,
    follow_up: AbilityId,
    stun: AbilityId<ActorId>,
    hold: AbilityId,
    decree: AbilityId,
}

impl Game for Duel {
    /// Walking, and a number that the step never asks about.
    type Input = (f32, u8);
    type Body = f32;
    type View<'v> = Vec<&'static str>;

    fn step(&self, cx: &mut Cx<Self>) {
        *cx.body_mut() += cx.query((), |input, ()| input.0);
    }
}

impl MeshGame for Duel {
    fn avatar(&self, _: PlayerId) -> Spawn<f32> {
        Spawn::default().grant(self.bolt).grant(self.follow_up).grant(self.stun).grant(self.hold).grant(self.decree)
    }

    fn scenery(&self) -> Vec<Spawn<f32>> {
        vec![Spawn::new(42.0)]
    }
}

/// Runs `scenario` with two peers 100 ms apart, on both transports.
fn duel(scenario: impl Fn(&mut Table<Duel>, &Duel)) {
    let mut rules = Rules::<Duel>::builder(TickRate::hz(60));
    let (mana, stunned, bang) =
        (rules.attribute("Mana", Attribute::new(100.0)), rules.tag("Stunned"), rules.cue("Bang"));
    let whisper = rules.cue("Whisper");
    rules.cue_audience(whisper, Audience::Owner);
    let bolt = AbilityDef::instant(move |cx: &mut Cx<Duel>, ()| {
        cx.cue(bang);
        cx.cue(whisper);
        cx.on_confirm(|log| log.push("confirmed"));
        cx.on_reject(|log, _| log.push("rejected"));
        Ok(())
    });
    let stun = rules.effect("Stun", EffectDef::timed(secs(1.0)).grants(stunned));
    let hold = precast_abilities::Sprint::new(mana, 1.0, mana, 0.0).def(&mut rules, "Hold");
    let decree = AbilityDef::instant(|_, ()| Ok(())).cost(mana, 1.0).prediction(Prediction::ServerOnly).pressable(true);
    let game = Duel {
        bolt: rules.ability("Bolt", bolt.cost(mana, 30.0).blocked_by(stunned)),
        follow_up: rules.ability("FollowUp", AbilityDef::instant(|_, ()| Ok(())).cost(mana, 5.0)),
        stun: rules.ability("Stun", AbilityDef::instant(move |cx, target| Ok(_ = cx.apply(stun, target)))),
        hold: rules.ability("Hold", hold),
        decree: rules.ability("Decree", decree),
        mana,
        bang,
        whisper,
    };
    let rules = rules.build(game.clone()).unwrap();
    scenario(&mut Table::new(Switchboard::new(1), &rules, 2, &Link::ping(200)), &game);
    scenario(&mut Table::new(Switchboard::over_quic(1).unwrap(), &rules, 2, &Link::ping(200)), &game);
}

fn mana(table: &Table<Duel>, game: &Duel, viewer: usize, seat: usize) -> f32 {
    table.peers[viewer].actor(table.actor(seat)).unwrap().get(game.mana)
}

#[test]
fn among_peers_an_activation_shows_at_once_and_is_confirmed_when_its_tick_is_final() {
    duel(|table, game| {
        let (key, tick) = (table.peers[1].activate(game.bolt, ()).unwrap(), table.peers[1].tick() + 1);
        assert_eq!((mana(table, game, 1, 1), mana(table, game, 0, 1)), (70.0, 100.0));
        while table.peers[1].confirmed_tick() < tick {
            assert_eq!((table.outcome(1, key), mana(table, game, 1, 1)), (None, 70.0));
            table.run(1);
        }
        assert_eq!((table.outcome(1, key), mana(table, game, 0, 1)), (Some(None), 70.0));
        assert_eq!(table.views, [vec![], vec!["confirmed"]]);
        table.assert_no_trouble();
    });
}

#[test]
fn among_peers_a_cast_that_a_late_stun_came_before_is_undone_and_rejected_with_its_dependents() {
    duel(|table, game| {
        let victim = table.actor(1);
        table.peers[0].activate(game.stun, victim).unwrap();
        table.run(3);
        let key = table.peers[1].activate(game.bolt, ()).unwrap();
        table.run(1);
        let next = table.peers[1].issue(Command::activate(game.follow_up, ()).after(key)).unwrap();
        assert_eq!(mana(table, game, 1, 1), 65.0);
        table.run(6);
        assert_eq!(mana(table, game, 1, 1), 100.0);
        table.run(100);
        assert!([key, next].iter().all(|key| matches!(table.outcome(1, *key), Some(Some(Refusal::Blocked(_))))));
        assert_eq!((&table.views[1][..], table.count(1, is_cancellation)), (&["rejected"][..], 2));
        assert_eq!((mana(table, game, 0, 1), table.count(0, is_cue(game.bang))), (100.0, 0));
    });
}

#[test]
fn among_peers_a_cue_plays_once_for_its_audience_through_any_number_of_rollbacks() {
    duel(|table, game| {
        table.peers[1].activate(game.bolt, ()).unwrap();
        for frame in 0..120 {
            table.inputs = vec![Some((frame as f32, 0)); 2];
            table.run(1);
        }
        let heard = |cue| [0, 1].map(|seat| table.count(seat, is_cue(cue)));
        assert_eq!((heard(game.bang), heard(game.whisper), table.count(0, is_cancellation)), ([1, 1], [0, 1], 0));
        assert!(table.peers[0].stats().rollbacks > 100 && table.views[1] == ["confirmed"]);
    });
}

#[test]
fn among_peers_a_press_that_no_one_took_is_rejected_as_expired() {
    duel(|table, game| {
        table.link(1, 0, Link::ping(200).loss(1.0));
        let key = table.peers[1].activate(game.bolt, ()).unwrap();
        table.run(40);
        table.link(1, 0, Link::ping(200));
        table.run(150);
        assert_eq!((table.outcome(1, key), mana(table, game, 1, 1)), (Some(Some(Refusal::Expired)), 100.0));
        table.assert_no_trouble();
    });
}

#[test]
fn among_peers_a_release_that_no_one_took_is_sent_again() {
    duel(|table, game| {
        table.peers[1].activate(game.hold, ()).unwrap();
        table.run(20);
        table.link(1, 0, Link::ping(200).loss(1.0));
        table.peers[1].issue(Command::release(game.hold)).unwrap();
        table.run(40);
        table.link(1, 0, Link::ping(200));
        let held = |table: &Table<Duel>| table.peers[0].actor(table.actor(1)).unwrap().activation(game.hold).is_some();
        assert!(held(table));
        table.run(80);
        assert!(!held(table));
    });
}

#[test]
fn among_peers_a_release_that_is_lost_in_a_recovery_is_sent_again() {
    duel(|table, game| {
        table.peers[1].activate(game.hold, ()).unwrap();
        table.run(20);
        // Peer 1 makes this change final, and peer 0 never hears of it: a desync, with no one dropped.
        [(0, 1), (1, 0)].into_iter().for_each(|(from, to)| table.link(from, to, Link::ping(200).loss(1.0)));
        table.inputs[1] = Some((1.0, 0));
        table.run(100);
        table.peers[1].issue(Command::release(game.hold)).unwrap();
        table.run(35);
        [(0, 1), (1, 0)].into_iter().for_each(|(from, to)| table.link(from, to, Link::ping(200)));
        table.run(200);
        assert!(table.count(1, |event| matches!(event, Event::Peer(PeerEvent::Recovered { .. }))) > 0);
        assert!(table.peers[0].actor(table.actor(1)).unwrap().activation(game.hold).is_none());
        assert_eq!(table.count(0, |event| matches!(event, Event::Despawned(_))), 0);
    });
}

#[test]
fn among_peers_an_input_that_the_step_does_not_query_causes_no_rollback() {
    duel(|table, _| {
        let before = table.peers[0].stats().rollbacks;
        for frame in 0..60 {
            table.inputs[1] = Some((f32::from(frame / 30), frame));
            table.run(1);
        }
        assert_eq!(table.peers[0].stats().rollbacks - before, 1);
    });
}

#[test]
fn among_peers_a_server_only_ability_runs_on_every_peer() {
    duel(|table, game| {
        assert_eq!(table.peers[1].check(Command::activate(game.decree, ())), Ok(()));
        assert_eq!(mana(table, game, 1, 1), 100.0);
        table.peers[1].activate(game.decree, ()).unwrap();
        table.run(10);
        assert_eq!([0, 1].map(|viewer| mana(table, game, viewer, 1)), [99.0; 2]);
    });
}

#[test]
fn among_peers_a_player_who_leaves_loses_their_actor_and_pending_keys_and_the_scenery_stays() {
    duel(|table, game| {
        let (key, actor) = (table.peers[1].activate(game.bolt, ()).unwrap(), table.actor(1));
        table.peers[1].leave();
        table.run(10);
        assert_eq!(
            (table.outcome(1, key), &table.views[1][..]),
            (Some(Some(Refusal::OutcomeUnknown)), &["rejected"][..])
        );
        assert_eq!(table.count(0, |event| *event == Event::Despawned(actor)), 1);
        assert_eq!(table.peers[0].actors().map(|actor| *actor.body()).collect::<Vec<_>>(), [42.0, 0.0]);
    });
}

#[test]
fn among_peers_a_spectator_has_no_actor_and_cannot_press() {
    duel(|table, game| {
        table.inputs[1] = None;
        table.run(1);
        assert_eq!((table.peers[1].phase(), table.peers[1].me().is_none()), (PeerPhase::Watching, true));
        assert_eq!(table.peers[1].activate(game.bolt, ()), Err(Refusal::NotPredicting));
    });
}

#[test]
fn among_peers_a_recovery_rejects_the_pending_keys_as_unknown_and_says_so() {
    duel(|table, game| {
        [(0, 1), (1, 0)].into_iter().for_each(|(from, to)| table.link(from, to, Link::ping(200).loss(1.0)));
        table.run(300);
        [(0, 1), (1, 0)].into_iter().for_each(|(from, to)| table.link(from, to, Link::ping(200)));
        let key = table.peers[1].activate(game.bolt, ()).unwrap();
        table.run(200);
        assert_eq!(table.count(1, |event| matches!(event, Event::Peer(PeerEvent::Recovered { .. }))), 1);
        assert_eq!((table.outcome(1, key), table.peers[0].players().count()), (Some(Some(Refusal::OutcomeUnknown)), 2));
    });
}

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn among_peers_every_ready_made_ability_keeps_the_promises_and_is_deterministic(seed: u64) {
        let ((rules, kit), mut rng) = (precast_playground::rules(), Rng::seeded(seed));
        let link = Link::ping(rng.below(300)).jitter(rng.below(30)).loss(rng.range(0.0..0.15));
        let mut table = Table::new(Switchboard::new(seed), &rules, 2, &link);
        for frame in 0..300 {
            if frame == 100 {
                table.add(&rules, &link);
            }
            for (peer, input) in table.peers.iter_mut().zip(&mut table.inputs) {
                let mut way = || [rng.range(-1.0..1.0), 0.0, rng.range(-1.0..1.0)];
                let (walk, aim) = (way(), way());
                let others: Vec<_> = peer.actors().filter(|it| it.controller().is_some()).map(|it| (it.id(), *it.body())).collect();
                if rng.chance(0.2) && let Some(&(target, there)) = others.get(rng.below(3) as usize) {
                    *input = Some(Stick { walk, aim, hop: Button::default() });
                    let _often_refused = peer.issue(kit.any_command(&mut rng, target, [there, aim]));
                }
            }
            table.run(1);
        }
        table.peers.iter_mut().for_each(|peer| kit.releases().for_each(|command| _ = peer.issue(command)));
        table.run(330);
        table.assert_no_trouble();
        let mut uncancelled = Vec::new();
        for (events, view) in table.events.iter().zip(&table.views) {
            let (mut keys, mut cues) = (BTreeMap::new(), BTreeMap::new());
            for event in events {
                match event {
                    Event::Predicted { key, .. } => assert_eq!(keys.insert(key.current(), None), None),
                    Event::Verdict(verdict) => {
                        assert_eq!(keys.insert(verdict.key().current(), Some(verdict.is_confirmed())), Some(None));
                        let parent = verdict.parent().and_then(|parent| keys.get(&parent));
                        assert!(!verdict.is_confirmed() || parent.is_none_or(|parent| *parent == Some(true)));
                    }
                    Event::Cue(cue) => assert_eq!(cues.insert(cue.instance(), cue.tick().get()), None),
                    Event::CueCancelled(instance) => assert!(cues.remove(instance).is_some()),
                    _ => {}
                }
            }
            assert!(keys.len() > 5 && keys.values().all(Option::is_some), "{keys:?}");
            assert!(view.iter().all(|(key, confirmed)| keys[key] == Some(*confirmed)));
            uncancelled.push(cues.into_keys().collect::<Vec<_>>());
        }
        assert!(uncancelled[0] == uncancelled[1] && uncancelled[0].len() > 10);
    }
}

#[test]
fn a_message_reaches_every_peer_or_the_one_that_it_is_for_in_order_and_names_its_sender() {
    let mut table = Table::new(Switchboard::new(1), &precast_playground::rules().0, 3, &Link::ping(100).loss(0.2));
    table.peers[0].send_message(&1u8).unwrap();
    table.peers[0].send_message_to(PlayerId::new(3), &2u8).unwrap();
    assert_eq!(table.peers[0].send_message_to(PlayerId::new(9), &3u8), Err(precast::MessageError::NotConnected));
    table.run(120);
    let read = |event: &Event| match event {
        Event::Message(message) => Some((message.sender()?.get(), message.read::<u8>().unwrap())),
        _ => None,
    };
    let heard: Vec<Vec<_>> = table.events.iter().map(|events| events.iter().filter_map(read).collect()).collect();
    assert_eq!(heard, [vec![], vec![(1, 1)], vec![(1, 1), (1, 2)]]);
}

#[test]
fn a_peer_is_refused_the_messages_that_would_have_it_dropped() {
    let mut table = Table::new(Switchboard::new(1), &precast_playground::rules().0, 2, &Link::ping(100));
    let sent = (0..2000).filter(|_| table.peers[0].send_message(&()).is_ok()).count();
    assert_eq!(table.peers[0].send_message(&()), Err(precast::MessageError::TooMany));
    table.run(30);
    assert!(sent > 1000);
    assert_eq!(table.count(1, |event| matches!(event, Event::Message(_))), sent);
    assert_eq!(table.peers[0].send_message(&()), Ok(()));
}

#[test]
fn a_peer_that_floods_another_with_messages_is_dropped() {
    let mut table = Table::new(Switchboard::new(1), &precast_playground::rules().0, 2, &Link::ping(100));
    // Its clock runs fast, so it takes itself to be within the limit.
    for frame in 0..20 {
        table.peers[0].update(secs(10.0) + ticks(30 * frame), Some(Default::default()), &mut Vec::new());
        while table.peers[0].send_message(&()).is_ok() {}
    }
    table.run(30);
    let is_overload =
        |event: &Event| matches!(event, Event::Peer(PeerEvent::Disconnected(_, precast::Disconnect::Overloaded)));
    assert_eq!(table.count(1, is_overload), 1);
}
