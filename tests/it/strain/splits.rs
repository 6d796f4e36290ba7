//! Peers that are split, or that wait for one another.

use std::collections::BTreeSet;

use precast::peer::PeerEvent;
use precast::testkit::Switchboard;
use precast::{Mesh, MeshGame};

use super::*;
use crate::support::table::Table;

/// An actor walks by its input, and each tap scores.
struct Rally {
    tap: AbilityId,
    score: AttributeId,
}

impl Game for Rally {
    type Input = f32;
    type Body = f32;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        *cx.body_mut() += *cx.input();
    }
}

impl MeshGame for Rally {
    fn avatar(&self, _: PlayerId) -> Spawn<f32> {
        Spawn::default().grant(self.tap)
    }
}

fn rally(peers: u64) -> Table<Rally> {
    let mut rules = Rules::builder(TickRate::hz(60));
    let score = rules.attribute("Score", Attribute::new(0.0));
    let tap = rules.ability("Tap", AbilityDef::instant(move |cx, ()| Ok(_ = cx.add_base(cx.id(), score, 1.0))));
    let mut table =
        Table::new(Switchboard::new(1), &rules.build(Rally { tap, score }).unwrap(), peers, &Link::ping(100));
    table.run(60);
    table
}

fn link_sides(table: &mut Table<Rally>, smaller: &[usize], link: &Link) {
    for larger in (0..table.peers.len()).filter(|seat| !smaller.contains(seat)) {
        for &smaller in smaller {
            table.link(larger, smaller, link.clone());
            table.link(smaller, larger, link.clone());
        }
    }
}

fn dead() -> Link {
    Link::ping(100).loss(1.0)
}

/// Has each peer that is not frozen tap five times a second. Returns the keys, by seat.
fn play(table: &mut Table<Rally>, fifths: u64) -> Vec<(usize, PredictionKey)> {
    let mut keys = Vec::new();
    for _ in 0..fifths {
        for (seat, peer) in table.peers.iter_mut().enumerate().filter(|(seat, _)| !table.frozen.contains(seat)) {
            keys.extend(peer.activate(peer.rules().game().tap, ()).map(|key| (seat, key)));
        }
        table.run(12);
    }
    keys
}

fn recovered(table: &Table<Rally>) -> Vec<usize> {
    let is_recovery = |event: &Event| matches!(event, Event::Peer(PeerEvent::Recovered { .. }));
    (0..table.peers.len()).filter(|seat| table.count(*seat, is_recovery) > 0).collect()
}

/// Checks that each tap outside `smaller` was confirmed, and that every peer has them all.
#[track_caller]
fn assert_kept(table: &Table<Rally>, smaller: &[usize], keys: &[(usize, PredictionKey)]) {
    assert_eq!(recovered(table), smaller);
    for seat in (0..table.peers.len()).filter(|seat| !smaller.contains(seat)) {
        let outcomes: Vec<_> = keys.iter().filter(|key| key.0 == seat).map(|key| table.outcome(seat, key.1)).collect();
        assert!(outcomes.len() > 10 && outcomes.iter().all(|outcome| *outcome == Some(None)), "{seat}: {outcomes:?}");
        let score =
            |peer: &Mesh<Rally>| peer.confirmed(table.actor(seat)).map(|actor| actor.get(peer.rules().game().score));
        assert!(
            table
                .peers
                .iter()
                .all(|peer| score(peer) == Some(outcomes.len() as f32) && peer.players().count() == table.peers.len())
        );
    }
}

#[test]
fn seven_peers_who_hitch_while_one_is_cut_off_win_against_it_though_it_is_ahead() {
    let mut table = rally(8);
    link_sides(&mut table, &[0], &dead());
    let mut keys = play(&mut table, 15);
    table.frozen = (1..8).collect();
    play(&mut table, 10);
    table.frozen.clear();
    keys.extend(play(&mut table, 15));
    link_sides(&mut table, &[0], &Link::ping(100));
    keys.extend(play(&mut table, 10));
    table.run(240);
    assert_kept(&table, &[0], &keys);
}

#[test]
fn when_a_split_of_six_to_two_heals_only_the_two_recover_however_long_it_lasted() {
    for fifths in [7, 9, 16, 25] {
        let mut table = rally(8);
        link_sides(&mut table, &[0, 5], &dead());
        let mut keys = play(&mut table, fifths);
        link_sides(&mut table, &[0, 5], &Link::ping(100));
        keys.extend(play(&mut table, 10));
        table.run(240);
        assert_kept(&table, &[0, 5], &keys);
    }
}

#[test]
fn a_peer_that_hears_no_one_cannot_drop_those_who_hear_it() {
    let mut table = rally(3);
    [1, 2].into_iter().for_each(|from| table.link(from, 0, dead()));
    let keys = play(&mut table, 25);
    link_sides(&mut table, &[0], &Link::ping(100));
    table.run(300);
    assert_kept(&table, &[0], &keys);
}

#[test]
fn once_a_split_has_healed_no_name_comes_back_among_those_who_are_waited_for() {
    for (peers, fifths) in [(2, 12), (2, 30), (3, 12), (3, 30), (5, 30)] {
        for cut_off in [0, 1] {
            let mut table = rally(peers);
            link_sides(&mut table, &[cut_off], &dead());
            play(&mut table, fifths);
            link_sides(&mut table, &[cut_off], &Link::ping(100));
            let awaited = |table: &Table<Rally>| -> BTreeSet<_> {
                table.peers.iter().flat_map(|peer| peer.waiting_for().map(|other| (peer.player(), other))).collect()
            };
            for frame in 0..240 {
                let before = awaited(&table);
                table.run(1);
                assert!(awaited(&table).is_subset(&before), "{peers} peers, {fifths}, {cut_off}: frame {frame}");
            }
            assert!(awaited(&table).is_empty());
        }
    }
}

#[test]
fn a_peer_whose_others_all_vanish_moves_freely_and_is_told_whom_it_is_waiting_for() {
    for peers in [2, 3] {
        let mut table = rally(peers);
        let others: Vec<_> = table.peers[1..].iter().map(Mesh::player).collect();
        assert_eq!(table.peers[0].waiting_for().count(), 0);
        table.frozen = (1..peers as usize).collect();
        let mut walked = 0.0;
        for frame in 0..300 {
            let stride = (1 + frame / 10 % 3) as f32;
            table.inputs[0] = Some(stride);
            table.run(1);
            walked += stride;
            assert_eq!(*table.peers[0].me().unwrap().body(), walked, "frame {frame} of {peers} peers");
            if (50..160).contains(&frame) {
                assert_eq!(table.peers[0].waiting_for().collect::<Vec<_>>(), others);
            }
        }
        assert_eq!((table.peers[0].players().count(), table.peers[0].waiting_for().count()), (1, 0));
    }
}

#[test]
fn one_of_three_peers_who_is_cut_off_for_two_seconds_is_told_that_its_presses_expired_and_never_that_they_counted() {
    let mut table = rally(3);
    link_sides(&mut table, &[2], &dead());
    let tap = table.peers[2].rules().game().tap;
    let key = table.peers[2].activate(tap, ()).unwrap();
    table.run(120);
    link_sides(&mut table, &[2], &Link::ping(100));
    table.run(200);
    assert_eq!((table.outcome(2, key), recovered(&table)), (Some(Some(Refusal::Expired)), vec![]));
    assert!(table.peers.iter().all(|peer| peer.waiting_for().count() == 0));
}
