//! Lasting cues with a payload, an age and a length, and the frames that a tester is shown.

use precast::CueStop;
use precast::recording::{MemoryFile, Playback, Recorder};
use precast::testkit::FrameLog;

use super::yard::*;

/// Each start as `None`, and each stop with its cause.
pub fn story(frames: &[ShownFrame<Yard>]) -> Vec<Option<CueStop>> {
    let told = |event: &Event| match event {
        Event::CueStarted { .. } => Some(None),
        Event::CueStopped { how, .. } => Some(Some(*how)),
        _ => None,
    };
    frames.iter().flat_map(ShownFrame::events).filter_map(told).collect()
}

/// Checks that on each frame a runner's chant is as old as the way that the runner is drawn to have come since it began,
/// to within a tick and a half. Returns the ages.
#[track_caller]
pub fn ages_in_step(frames: &[ShownFrame<Yard>]) -> Vec<f32> {
    let mut ages = Vec::new();
    for frame in frames {
        for cue in frame.lasting_cues() {
            let way = frame.actor(cue.target()).unwrap().body().at[0] - cue.payload::<f32>().unwrap();
            let age = cue.age().as_secs_f32();
            assert!((age - way / 6.0).abs() < 0.025, "an age of {age} after {} s of running", way / 6.0);
            assert_eq!(cue.length(), Some(secs(3.0)));
            ages.push(age);
        }
    }
    ages
}

#[track_caller]
fn assert_whole_chant(frames: &[ShownFrame<Yard>]) {
    let ages = ages_in_step(frames);
    assert_eq!(story(frames), [None, Some(CueStop::Finished)]);
    assert!(ages.is_sorted() && ages[0] < 0.06 && ages[ages.len() - 1] > 2.9, "{ages:?}");
}

pub fn play_out(mut playback: Playback<Yard>) -> Vec<ShownFrame<Yard>> {
    let mut log = FrameLog::default();
    while !playback.is_over() {
        let now = ticks(log.frames().len() as u64);
        playback.update(now).unwrap();
        log.record(now, &mut playback, &[]);
    }
    log.take_frames()
}

/// A runner, and an enemy who watches.
fn chanter() -> (Match<Yard>, Kit, [Tester; 2]) {
    let (mut game, kit) = plain();
    let testers = [kit.runner(), kit.hero(BLUE, 6.0)].map(|hero| game.enter(hero));
    (game, kit, testers)
}

#[test]
fn a_caster_and_a_watcher_each_get_the_age_that_fits_what_they_draw() {
    let (mut game, kit, [me, watcher]) = chanter();
    game.cast(me, kit.chant, ());
    game.run(180);
    assert_whole_chant(game.frames(me));
    assert_whole_chant(game.frames(watcher));
}

#[test]
fn a_late_joiner_takes_up_a_lasting_cue_at_its_age() {
    let (mut game, kit, [me, _]) = chanter();
    game.cast(me, kit.chant, ());
    let late = game.enter(kit.hero(BLUE, 9.0));
    game.run(120);
    let frames = game.frames(late);
    assert!(ages_in_step(frames)[0] > 0.8);
    assert_eq!(story(frames), [None, Some(CueStop::Finished)]);
    let mut events = frames.iter().flat_map(ShownFrame::events);
    assert!(events.any(|event| matches!(event, Event::CueStarted { already_active: true, .. })));
}

#[test]
fn a_playback_gets_the_age_of_a_lasting_cue_as_it_plays_and_after_a_seek() {
    let (mut game, kit, [me, _]) = chanter();
    let file = MemoryFile::default();
    game.server_mut().record(Recorder::new(file.clone())).unwrap();
    game.run(60);
    game.cast(me, kit.chant, ());
    let middle = game.server().tick();
    game.run(180);
    game.server_mut().stop_recording().unwrap();

    let open = || Playback::open(game.server().rules().clone(), file.contents()).unwrap();
    assert_whole_chant(&play_out(open()));
    let mut sought = open();
    sought.seek(middle).unwrap();
    assert!((0.8..1.1).contains(&ages_in_step(&play_out(sought))[0]));
}

#[test]
fn a_kill_cam_gets_the_age_of_a_lasting_cue_on_the_killer_and_on_those_drawn_behind() {
    let (mut game, kit, [me, bystander]) = chanter();
    let victim = game.connect(Link::ping(150), ClientConfig::default().kill_cam(secs(5.0)), Box::default());
    game.possess(victim, kit.hero(BLUE, 9.0));
    game.run(120);
    game.cast(me, kit.chant, ());
    game.run(180);
    for killer in [me, bystander] {
        assert_whole_chant(&play_out(game.client(victim).kill_cam(game.actor(killer), secs(0.25)).unwrap()));
    }
}

#[test]
fn a_lasting_cue_that_is_started_again_is_told_again_with_its_new_payload() {
    let (mut game, kit, [me, watcher]) = chanter();
    game.cast(me, kit.chant, ());
    game.client_mut(me).issue(Command::send(kit.again, ())).unwrap();
    game.run(240);
    for frames in [me, watcher].map(|who| game.frames(who)) {
        assert_eq!(story(frames), [None, Some(CueStop::Interrupted), None, Some(CueStop::Finished)]);
        assert_eq!(ages_in_step(frames).windows(2).filter(|pair| pair[1] < pair[0]).count(), 1);
        assert_eq!(changes(frames.iter().flat_map(ShownFrame::lasting_cues).map(|cue| cue.instance())).len(), 2);
    }
}

#[test]
fn a_stun_interrupts_a_lasting_cue_for_the_caster_and_a_watcher() {
    let (mut game, kit, [me, watcher]) = chanter();
    game.cast(me, kit.chant, ());
    game.stun(me);
    game.run(60);
    assert_eq!([me, watcher].map(|who| story(game.frames(who))), [[None, Some(CueStop::Interrupted)]; 2]);
}

#[test]
fn a_lasting_cue_that_did_not_happen_stops_as_rejected_and_no_one_else_sees_it() {
    let (mut game, kit, [me, watcher]) = chanter();
    game.stun(me);
    let key = game.client_mut(me).activate(kit.chant, ()).unwrap();
    game.run(60);
    assert_eq!([me, watcher].map(|who| story(game.frames(who))), [vec![None, Some(CueStop::Rejected)], vec![]]);
    let verdicts = game.frames(me).iter().flat_map(ShownFrame::verdicts).map(|it| (it.key(), it.is_confirmed()));
    assert_eq!(verdicts.collect::<Vec<_>>(), [(key, false)]);
}

#[test]
fn the_cue_of_an_effect_has_its_data_and_length_and_tells_an_expiry_from_a_cleanse() {
    let (mut rules, kit) = yard();
    let flames = rules.lasting_cue("Flames");
    let burn = rules.effect("Burn", EffectDef::timed(1.0).lasting_cue(flames));
    let mut game = start(rules, kit);
    let [me, watcher] = [kit.hero(RED, 0.0), kit.hero(BLUE, 3.0)].map(|hero| game.enter(hero));
    for (heat, frames) in [(1_u32, 90), (2, 30)] {
        let outcome = game.meddle(game.actor(me), |cx| cx.apply_spec(cx.spec(burn).with_data(&heat), cx.id()));
        game.run(frames);
        game.meddle(game.actor(me), |cx| cx.remove_effect(outcome.handle().unwrap()));
    }
    game.run(60);
    for frames in [me, watcher].map(|who| game.frames(who)) {
        assert_eq!(story(frames), [None, Some(CueStop::Finished), None, Some(CueStop::Interrupted)]);
        let cues = frames.iter().flat_map(ShownFrame::lasting_cues).map(|cue| (cue.payload(), cue.length()));
        assert_eq!(changes(cues), [1_u32, 2].map(|heat| (Some(heat), Some(secs(1.0)))));
    }
}

#[test]
fn testers_at_other_frame_rates_are_shown_that_many_frames_each_with_its_own_age() {
    let (mut game, kit, [me, watcher]) = chanter();
    for rates in [[144, 24], [30, 240]] {
        [me, watcher].into_iter().zip(rates).for_each(|(who, rate)| game.set_frame_rate(who, rate));
        game.run(120);
        [me, watcher].into_iter().for_each(|who| _ = game.take_frames(who));
        game.cast(me, kit.chant, ());
        game.run(180);
        for (frames, rate) in [me, watcher].map(|who| game.frames(who)).into_iter().zip(rates) {
            assert!(frames.len().abs_diff(4 * rate as usize) <= 1, "{} frames at {rate} a second", frames.len());
            assert_whole_chant(frames);
            assert!(changes(ages_in_step(frames)).len() as u32 > rate * 29 / 10);
        }
    }
}

#[test]
fn a_player_who_reconnects_is_told_to_skip_the_opening_of_a_cue_on_their_own_actor() {
    let (mut rules, kit) = yard();
    let glow = rules.effect("Glow", EffectDef::infinite().lasting_cue(kit.chanting));
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(RED, 0.0));
    game.give(game.actor(me), glow);
    let starts = |game: &mut Match<Yard>| {
        game.run(90);
        let is_old =
            |event| if let Event::CueStarted { already_active, .. } = event { Some(already_active) } else { None };
        game.take_events(me).into_iter().filter_map(is_old).collect::<Vec<_>>()
    };
    assert_eq!(starts(&mut game), [false]);
    game.reconnect(me, Link::ping(150));
    assert_eq!(starts(&mut game), [true]);
}
