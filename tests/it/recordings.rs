//! Recording a match, playing it again, and kill cams.

use std::io::{self, Cursor, Write};

use precast::peer::PeerConfig;
use precast::recording::{MemoryFile, Playback, Recorder};
use precast::rewind::Trace;
use precast::testkit::Switchboard;
use precast::{Audience, DefinitionKind, FileError, Migration, Tick};
use precast_playground::{Field, Stick};

use crate::support::table::Table;
use crate::support::*;

#[derive(Clone, Copy)]
struct Kit {
    a: Arena,
    gold: AttributeId,
    /// Hurts the first actor on a line north through its x.
    poke: AbilityId<f32>,
    poked: CueId,
}

fn rules(damage: f32) -> (Rules<Arena>, Kit) {
    rules_after(&[], damage)
}

/// The `extras` come first, so that the handles have other numbers.
fn rules_after(extras: &[&str], damage: f32) -> (Rules<Arena>, Kit) {
    let (mut r, a) = arena();
    for name in extras {
        r.attribute(name, Attribute::new(3.0));
        r.effect(name, EffectDef::infinite());
        r.ability(name, nothing());
    }
    let gold = r.attribute("Gold", Attribute::new(0.0).audience(Audience::Owner));
    let poked = r.cue("Poked");
    let wound = r.effect("Wound", EffectDef::instant().modify(a.health, Op::Add, -damage).cue(poked));
    let poke = AbilityDef::instant(move |cx, x| {
        let hits = cx.trace(Trace::ray([x, 0.0, 5.0], [x, 0.0, 50.0]).first_only())?;
        Ok(hits.iter().filter_map(|hit| hit.body).for_each(|target| _ = cx.apply(wound, target)))
    });
    let poke = r.ability("Poke", poke);
    (r.build(a).unwrap(), Kit { a, gold, poke, poked })
}

struct Gallery {
    game: Match<Arena>,
    kit: Kit,
    me: Tester,
    /// It runs past at one unit a tick.
    runner: ActorId,
    file: MemoryFile,
}

impl Gallery {
    fn new() -> Self {
        let (rules, kit) = rules(1.0);
        let mut game = Match::with_config(rules, ServerConfig::default().ticks_per_update(3), 1);
        let file = MemoryFile::default();
        game.server_mut().record(Recorder::new(file.clone()).full_state_every(secs(2.0))).unwrap();
        let me = game.connect(Link::ping(200), ClientConfig::default().kill_cam(secs(2.0)), Box::default());
        game.possess(me, at(0.0).grant(kit.poke).attribute(kit.gold, 7.0));
        let runner =
            game.server_mut().spawn(Spawn::new(Pawn { at: [0.0, 0.0, 9.0], secret: 5 }).attribute(kit.gold, 9.0));
        game.server_mut().drive(runner, 1.0);
        game.run(90);
        Self { game, kit, me, runner, file }
    }

    /// Pokes at where the runner is drawn, which only a rewind makes a hit.
    fn poke(&mut self, times: usize) {
        for _ in 0..times {
            let x = self.game.client(self.me).drawn(self.runner).unwrap().at[0];
            self.game.client_mut(self.me).activate(self.kit.poke, x).unwrap();
            self.game.run(17);
        }
    }

    fn bytes(&mut self) -> Vec<u8> {
        self.game.server_mut().stop_recording().unwrap();
        self.file.contents().into_inner()
    }

    fn playback(&mut self) -> Playback<Arena> {
        open(self.bytes()).unwrap()
    }
}

fn open(bytes: Vec<u8>) -> Result<Playback<Arena>, FileError> {
    Playback::open(rules(1.0).0, Cursor::new(bytes))
}

/// Plays at 60 frames a second, and returns the cues.
fn play_out(playback: &mut Playback<Arena>, mut each_frame: impl FnMut(&Playback<Arena>)) -> Vec<precast::Cue> {
    let mut cues = Vec::new();
    for frame in 0.. {
        playback.update(ticks(frame)).unwrap();
        while let Some(Event::Cue(cue)) = playback.poll_event() {
            assert!(playback.scene().actor(cue.target()).is_some());
            cues.push(cue);
        }
        each_frame(playback);
        if playback.is_over() {
            break;
        }
    }
    cues
}

#[test]
fn a_recording_replays_rewound_shots_and_the_games_edits_across_its_full_states() {
    let mut gallery = Gallery::new();
    gallery.poke(20);
    let Gallery { runner, kit, .. } = gallery;
    gallery.game.meddle(runner, |cx, id| {
        cx.add_base(id, kit.a.health, -50.0);
        cx.cue(kit.poked);
    });
    gallery.game.run(30);

    let mut playback = gallery.playback();
    let cues = play_out(&mut playback, |_| {});
    assert_eq!((playback.mismatch(), playback.tick()), (None, gallery.game.server().tick()));
    assert_eq!(playback.scene().actor(runner).unwrap().state().get(kit.a.health), 30.0);
    assert_eq!(cues.len(), 21);
}

#[test]
fn a_recording_that_starts_in_mid_fight_waits_until_it_can_answer_every_rewind() {
    let mut gallery = Gallery::new();
    gallery.file = MemoryFile::default();
    let began = gallery.game.server().tick();
    gallery.game.server_mut().record(Recorder::new(gallery.file.clone())).unwrap();
    gallery.poke(8);

    let mut playback = gallery.playback();
    assert_eq!(playback.verify().unwrap(), None);
    assert!((24..48).contains(&playback.span().0.since(began)));
}

#[test]
fn playback_names_the_first_tick_and_field_at_which_changed_code_disagrees() {
    let mut gallery = Gallery::new();
    gallery.poke(3);
    let is_poked = |event: &ServerEvent| if let ServerEvent::Cue(cue) = event { Some(cue.tick() + 1) } else { None };
    let first_hit = gallery.game.server_events().iter().find_map(is_poked).unwrap();

    let mut playback = Playback::open(rules(2.0).0, Cursor::new(gallery.bytes())).unwrap();
    let mismatch = playback.verify().unwrap().unwrap();
    assert_eq!((mismatch.tick(), mismatch.fields().collect::<Vec<_>>()), (first_hit, vec!["Health"]));

    playback.use_recorded_numbers().unwrap();
    assert_eq!(playback.verify().unwrap(), None);
}

#[test]
fn playback_seeks_both_ways_pauses_and_draws_between_ticks_at_any_speed() {
    let mut gallery = Gallery::new();
    gallery.game.run(400);
    let mut playback = gallery.playback();
    let x = |playback: &Playback<Arena>| playback.drawn(gallery.runner).unwrap().at[0];
    playback.seek(Tick::new(450)).unwrap();
    let later = x(&playback);
    playback.seek(Tick::new(200)).unwrap();
    let start = x(&playback);
    assert_eq!(later - start, 250.0);

    playback.update(ticks(0)).unwrap();
    for (frame, (speed, gone)) in (1..).zip([(0.0, 0.0), (0.25, 0.25), (8.0, 8.25)]) {
        playback.set_speed(speed).unwrap();
        playback.update(ticks(frame)).unwrap();
        assert!((x(&playback) - start - gone).abs() < 0.01, "{speed}: {}", x(&playback) - start);
    }
    assert!([-1.0, f32::NAN, 65.0].into_iter().all(|speed| playback.set_speed(speed).is_err()));
    playback.seek(Tick::new(u64::MAX)).unwrap();
    assert!(playback.is_over());
}

#[test]
fn a_fast_playback_still_draws_an_actor_that_lived_for_one_tick() {
    let mut gallery = Gallery::new();
    let spark = gallery.game.server_mut().spawn(at(-3.0));
    gallery.game.run(1);
    gallery.game.server_mut().despawn(spark);
    gallery.game.run(200);

    let mut playback = gallery.playback();
    playback.set_speed(64.0).unwrap();
    let mut frames = 0;
    play_out(&mut playback, |playback| frames += usize::from(playback.drawn(spark).is_some()));
    assert_eq!(frames, 1);
}

#[test]
fn watching_as_a_player_leaves_out_what_was_hidden_from_them() {
    let mut gallery = Gallery::new();
    let Gallery { kit, runner, .. } = gallery;
    let lurker = gallery.game.server_mut().spawn(at(3.0).tag(kit.a.hidden));
    gallery.game.run(5);
    let mine = gallery.game.actor(gallery.me);
    let mut playback = gallery.playback();
    playback.seek(playback.span().1).unwrap();
    let known = |playback: &Playback<Arena>| {
        [mine, runner, lurker]
            .map(|id| playback.scene().actor(id).map(|it| (it.state().get(kit.gold), it.body().secret)))
    };
    assert_eq!(known(&playback), [Some((7.0, 0)), Some((9.0, 5)), Some((0.0, 0))]);
    while playback.poll_scene_event().is_some() {}

    let player = playback.players().next();
    playback.watch_as(player);
    assert_eq!(known(&playback), [Some((7.0, 0)), Some((0.0, 0)), None]);
    assert_eq!(playback.viewpoint(), Some(mine));
    assert!(std::iter::from_fn(|| playback.poll_scene_event()).any(|event| event == Event::Hidden(lurker)));
}

#[test]
fn a_recording_that_is_cut_off_anywhere_plays_up_to_its_last_whole_tick() {
    let mut gallery = Gallery::new();
    gallery.poke(4);
    let bytes = gallery.bytes();
    let mut ends = Vec::new();
    for length in 0..=bytes.len() {
        match open(bytes[..length].to_vec()) {
            Ok(mut playback) if length % 16 == 0 => {
                assert_eq!((playback.verify().unwrap(), playback.tick()), (None, playback.span().1));
                ends.push(playback.tick());
            }
            Ok(playback) => ends.push(playback.span().1),
            Err(error) => assert!(ends.is_empty(), "{length}: {error}"),
        }
    }
    ends.dedup();
    assert!(ends.is_sorted() && ends.len() as u64 == gallery.game.server().tick().get() + 1, "{ends:?}");
}

#[test]
fn a_file_that_is_no_recording_a_newer_one_or_of_another_tick_rate_gets_an_error_that_says_so() {
    let bytes = Gallery::new().bytes();
    let error = |at: usize, bit: u8| {
        let mut changed = bytes.clone();
        changed[at] ^= bit;
        open(changed).unwrap_err().to_string()
    };
    assert!(error(0, 1).contains("expected a recording"));
    assert!(error(8, 4).contains("update precast"));
    assert!(error(40, 1).contains("damaged"));
    let (r, a) = arena_at(30);
    assert!(matches!(Playback::open(r.build(a).unwrap(), Cursor::new(bytes)), Err(FileError::OtherRules(_))));
}

#[test]
fn a_recording_needs_a_migration_only_for_the_definitions_that_it_uses() {
    let mut gallery = Gallery::new();
    gallery.poke(3);
    gallery.game.run(150);
    let bytes = gallery.bytes();
    let (mut r, a) = arena();
    let coins = r.attribute("Coins", Attribute::new(0.0));
    let rules = r.build(a).unwrap();
    let play = |migration: &Migration| {
        let mut playback = Playback::open_with(rules.clone(), Cursor::new(bytes.clone()), migration)?;
        playback.seek(playback.span().1)?;
        let runner = playback.scene().actor(gallery.runner).unwrap().state();
        Ok::<_, FileError>((runner.get(coins), runner.get(a.health)))
    };

    let migration = Migration::default();
    assert!(play(&migration).unwrap_err().to_string().contains("the rules lack attribute \"Gold\""));
    let migration = migration.rename(DefinitionKind::Attribute, "Gold", "Coins");
    assert!(play(&migration).unwrap_err().to_string().contains("the rules lack ability \"Poke\""));
    // The last full state has what the pokes did. Nothing in the file holds their effect or their cue.
    assert_eq!(play(&migration.discard(DefinitionKind::Ability, "Poke")).unwrap(), (9.0, 97.0));
}

#[test]
fn a_recording_still_names_a_change_of_balance_when_every_handle_has_another_number() {
    let mut gallery = Gallery::new();
    gallery.poke(3);
    let bytes = gallery.bytes();
    let verify = |damage| {
        let rules = rules_after(&["Early"], damage).0;
        let mismatch = Playback::open(rules, Cursor::new(bytes.clone())).unwrap().verify().unwrap();
        mismatch.map(|mismatch| mismatch.fields().collect::<Vec<_>>().join(" "))
    };
    assert_eq!([verify(1.0), verify(2.0)], [None, Some("Health".to_owned())]);
}

/// It is full after so many bytes.
struct Disk(usize);

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or_else(|| io::Error::other("the disk is full"))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Another thread writes, so the frame on which its failure is told is not fixed.
fn wait_for_the_disk(mut has_failed: impl FnMut() -> bool) {
    let mut tries = (0..5000).map(|_| std::thread::sleep(Duration::from_millis(2)));
    assert!(tries.any(|()| has_failed()));
}

#[test]
fn a_failing_disk_ends_the_recording_with_one_event_and_the_match_goes_on() {
    let mut gallery = Gallery::new();
    assert!(gallery.game.server_mut().record(Recorder::new(Disk(0))).is_err());
    gallery.game.server_mut().record(Recorder::new(Disk(4000))).unwrap();
    gallery.poke(40);

    let failed = ServerEvent::RecordingFailed(io::Error::other("the disk is full").into());
    wait_for_the_disk(|| {
        gallery.game.step();
        gallery.game.server_events().contains(&failed)
    });
    gallery.game.run(120);
    assert_eq!(gallery.game.server_events().iter().filter(|event| **event == failed).count(), 1);
    assert_eq!(gallery.game.server().actor(gallery.runner).unwrap().get(gallery.kit.a.health), 60.0);
}

#[test]
fn a_kill_cam_shows_the_killers_aim_on_its_target_and_nothing_that_was_hidden() {
    let mut gallery = Gallery::new();
    let Gallery { kit, runner, me, .. } = gallery;
    let lurker = gallery.game.server_mut().spawn(at(3.0).tag(kit.a.hidden));
    let aim = gallery.game.client(me).drawn(runner).unwrap().at[0];
    let client = gallery.game.client(me);
    let behind = ticks(client.tick().since(client.drawn_moment().tick()));
    gallery.poke(1);
    gallery.game.run(30);

    let killer = gallery.game.actor(me);
    let mut cam = gallery.game.client(me).kill_cam(killer, behind).unwrap();
    gallery.poke(2);
    assert_eq!(cam.viewpoint(), Some(killer));
    let mut hit_at = None;
    let cues = play_out(&mut cam, |cam| {
        let seen = cam.scene().actor(runner);
        assert!(cam.drawn(lurker).is_none() && seen.iter().all(|it| it.state().get(kit.gold) == 0.0));
        hit_at = hit_at.or(seen.filter(|it| it.state().get(kit.a.health) < 100.0).map(|it| it.body().at[0]));
    });
    assert_eq!(cues.len(), 1);
    assert!((hit_at.unwrap() - aim).abs() <= 4.0, "{hit_at:?} for {aim}");
}

#[test]
fn there_is_no_kill_cam_unless_it_is_asked_for() {
    let (r, a) = arena();
    let (game, me) = solo(r, a, at(0.0));
    assert!(game.client(me).kill_cam(game.actor(me), Duration::ZERO).is_none());
}

#[test]
fn a_peer_records_final_ticks_through_rollbacks_and_has_a_kill_cam_and_saves() {
    let (rules, _) = precast_playground::rules();
    let config = PeerConfig::default().kill_cam(secs(3.0));
    let mut table = Table::<Field>::with_config(Switchboard::new(1), &rules, 2, &Link::ping(150), config);
    let file = MemoryFile::default();
    table.peers[0].record(Recorder::new(file.clone())).unwrap();
    table.peers[1].record(Recorder::new(Disk(20_000))).unwrap();
    for turn in 0..12 {
        table.inputs[1] = Some(Stick { walk: [(turn % 3) as f32 - 0.5, 0.0, 0.0], ..Stick::default() });
        table.run(20);
    }
    table.peers[0].stop_recording().unwrap();

    let (peer, rival) = (&table.peers[0], table.actor(1));
    let mut playback = Playback::open(rules.clone(), file.contents()).unwrap();
    let mut cam = peer.kill_cam(rival, Duration::ZERO).unwrap();
    cam.seek(peer.confirmed_tick()).unwrap();
    assert!(peer.stats().rollbacks > 5 && playback.verify().unwrap().is_none());
    let truth = Some(*peer.confirmed(rival).unwrap().body());
    assert_eq!([playback.drawn(rival), cam.drawn(rival)], [truth; 2]);
    assert!(rules.load_actor(&peer.save_actor(rival).unwrap(), &Default::default()).is_ok());
    wait_for_the_disk(|| {
        table.run(1);
        table.count(1, |event| matches!(event, Event::RecordingFailed(_))) == 1
    });
}
