//! A whole kit in each mode of play, and across a save, a reconnect and a recording.

use precast::recording::{MemoryFile, Playback, Recorder};
use precast::testkit::{FrameLog, Switchboard};
use precast::transport::Memory;
use precast::{CueStop, ListenServer, Migration};

use super::lasting_cues::{ages_in_step, play_out, story};
use super::yard::*;
use crate::support::table::Table;

/// The health of each of the line-up, as it changes in a brawl.
const HEALTHS: [&[f32]; 3] = [&[100.0], &[100.0, 90.0], &[100.0, 95.0, 85.0, 55.0, 25.0, 0.0, 100.0]];

/// Blue deflects a bolt into the shooter's ally, and takes a round on a shield and one on a barrier. Then it is blasted,
/// shot dead, and respawns. `frame` issues each seat's commands, runs one frame, and returns the true healths.
#[track_caller]
fn brawl(kit: Kit, mut frame: impl FnMut(Vec<(usize, Command)>) -> [f32; 3]) {
    let commands = |frame| match frame {
        0 => vec![(2, Command::activate(kit.deflect, ()))],
        30 => vec![(0, Command::activate(kit.bolt, NORTH))],
        150 => vec![(2, Command::activate(kit.guard, ())), (1, Command::activate(kit.chant, ()))],
        220 => vec![(2, Command::activate(kit.barrier, ()))],
        290 => vec![(2, Command::release(kit.barrier))],
        330 => vec![(1, Command::activate(kit.blast, [0.0, 0.0, 6.0]))],
        180 | 260 | 360 | 380 | 400 => kit.tap().map(|command| (0, command)).into(),
        _ => Vec::new(),
    };
    // Among peers a tick is final only a while after it has run.
    let healths: Vec<_> = (0..720).map(|number| frame(commands(number))).collect();
    assert_eq!([0, 1, 2].map(|seat| changes(healths.iter().map(|all| all[seat]))), HEALTHS);
}

/// Checks that each of these events tells of one kill, by the first of `ids` with the help of the second.
#[track_caller]
fn assert_one_kill(kit: Kit, events: &[Event], ids: [ActorId; 3]) {
    let kill = |event: &Event| if let Event::Cue(cue) = event { cue.payload(kit.killed) } else { None };
    let kills = events.iter().filter_map(kill).map(|kill| (kill.victim(), kill.killer(), kill.assists().to_vec()));
    assert_eq!(kills.collect::<Vec<_>>(), [(ids[2], Some(ids[0]), vec![ids[1]])]);
}

#[test]
fn a_brawl_on_a_server_is_recorded_played_back_and_verified() {
    let (mut game, kit) = plain();
    let file = MemoryFile::default();
    game.server_mut().record(Recorder::new(file.clone()).full_state_every(secs(1.0))).unwrap();
    game.check_determinism();
    let testers = kit.line_up().map(|hero| game.enter(hero));
    let ids = testers.map(|who| game.actor(who));
    brawl(kit, |commands| {
        commands.into_iter().for_each(|(seat, command)| _ = game.client_mut(testers[seat]).issue(command).unwrap());
        game.step();
        ids.map(|id| game.health(id))
    });
    game.settle();
    testers.into_iter().for_each(|who| assert_one_kill(kit, game.events(who), ids));
    game.server_mut().stop_recording().unwrap();

    let open = || Playback::open(game.server().rules().clone(), file.contents()).unwrap();
    assert_eq!(open().verify().unwrap(), None);
    let frames = play_out(open());
    assert_eq!(ids.map(|id| shown(&frames, id, |actor| actor.get(kit.health))), HEALTHS);
    assert_eq!(story(&frames), [None, Some(CueStop::Finished)]);
}

#[test]
fn a_brawl_goes_the_same_way_on_a_listen_server() {
    let (rules, kit) = yard();
    let rules = build(rules, kit);
    let mut host = ListenServer::new(rules.clone(), ServerConfig::default(), Memory::new());
    let mut guests = [(); 2].map(|()| (Client::new(rules.clone(), ClientConfig::default()), Memory::new()));
    guests.iter_mut().for_each(|(_, net)| _ = net.connect(host.transport_mut()));
    let mut now = Duration::ZERO;
    let mut run = |host: &mut ListenServer<Yard>, guests: &mut [(Client<Yard>, Memory); 2], frames| {
        for _ in 0..frames {
            now += ticks(1);
            host.update(now, (), &mut ());
            for (client, net) in guests.iter_mut() {
                client.receive(net);
                client.update(now, (), &mut ());
                client.send(net);
            }
        }
    };
    run(&mut host, &mut guests, 30);
    let players = [host.client(), &guests[0].0, &guests[1].0].map(|client| client.player().unwrap());
    let ids = [0, 1, 2].map(|seat| host.server_mut().spawn(kit.line_up()[seat].clone().controlled_by(players[seat])));
    run(&mut host, &mut guests, 60);

    let mut events = Vec::new();
    brawl(kit, |commands| {
        for (seat, command) in commands {
            if seat == 0 { host.client_mut() } else { &mut guests[seat - 1].0 }.issue(command).unwrap();
        }
        run(&mut host, &mut guests, 1);
        events.extend(std::iter::from_fn(|| host.client_mut().poll_event()));
        ids.map(|id| host.server().actor(id).unwrap().get(kit.health))
    });
    assert_one_kill(kit, &events, ids);
}

#[test]
fn a_brawl_goes_the_same_way_among_peers() {
    let (rules, kit) = yard();
    let mut table = Table::new(Switchboard::new(1), &build(rules, kit), 3, &Link::ping(100));
    let ids = [0, 1, 2].map(|seat| table.actor(seat));
    brawl(kit, |commands| {
        commands.into_iter().for_each(|(seat, command)| _ = table.peers[seat].issue(command).unwrap());
        table.run(1);
        ids.map(|id| table.peers[1].confirmed(id).unwrap().get(kit.health))
    });
    table.assert_no_trouble();
    table.events.iter().for_each(|events| assert_one_kill(kit, events, ids));
}

/// A blue player with a talent, who has just fallen to their death, and a red bot who is a second into a chant. Each has
/// 15 left of a shield.
fn mid_fight() -> (Match<Yard>, Kit, Tester, ActorId) {
    let (mut rules, kit) = yard();
    let radius = rules.named("Blast.Radius");
    let talent = rules.effect("Talent", EffectDef::infinite().modify_tunable(radius, Op::Add, 3.0));
    let aegis = kit.damage.shield_effect(&mut rules, "Aegis", EffectDef::infinite(), 25.0);
    let mut game = start(rules, kit);
    let me = game.enter(kit.hero(BLUE, 6.0).effect(talent).effect(aegis));
    let (id, bot) = (game.actor(me), game.add(kit.runner()));
    game.meddle(bot, |cx| [kit.guard, kit.chant].map(|ability| cx.activate(ability, ()).unwrap()));
    game.run(60);
    game.hurt(bot, id, 10.0);
    game.hurt(id, bot, 10.0);
    game.meddle(id, |cx| cx.set_base(id, kit.health, 0.0));
    game.run(2);
    (game, kit, me, bot)
}

/// Checks the frames that the player of [`mid_fight`] is shown on coming back.
#[track_caller]
fn assert_fight_goes_on(kit: Kit, frames: &[ShownFrame<Yard>], [me, bot]: [ActorId; 2]) {
    let sides = [me, bot].map(|id| shown(frames, id, |actor| (actor.team(), actor.get(kit.shield))));
    assert_eq!(sides, [[(Some(BLUE), 15.0)], [(Some(RED), 15.0)]]);
    assert_eq!(shown(frames, me, |me| me.grant(kit.blast).unwrap().aim().unwrap().radius()), [5.0]);
    assert_eq!(shown(frames, me, |me| (me.has(kit.dead), me.get(kit.health))), [(true, 0.0), (false, 100.0)]);
    assert!(ages_in_step(frames)[0] > 0.9);
    assert_eq!(story(frames), [None, Some(CueStop::Finished)]);
}

#[test]
fn teams_a_shield_a_talent_a_respawn_and_the_age_of_a_cue_outlast_a_save() {
    let (game, kit, me, bot) = mid_fight();
    let (rules, save) = (game.server().rules().clone(), game.server().save().unwrap());
    let server = Server::load(rules, ServerConfig::default(), &save, &Migration::default()).unwrap();
    let seat = ClientConfig::default().resume(game.client(me).seat().unwrap());
    let (mut host, mut log) = (ListenServer::hosting(server, seat, Memory::new()), FrameLog::default());
    for now in (0..180).map(ticks) {
        host.update(now, (), &mut ());
        log.record(now, host.client_mut(), &[]);
    }
    let me = game.actor(me);
    assert_fight_goes_on(kit, log.frames(), [me, bot]);

    let hit = |cx: &mut Cx<Yard>| Ok(cx.apply_spec(cx.spec(kit.hit).with_amount(kit.points, 20.0), me));
    host.server_mut().edit(bot, hit).unwrap();
    assert_eq!([kit.shield, kit.health].map(|it| host.server().actor(me).unwrap().get(it)), [0.0, 95.0]);
}

#[test]
fn teams_a_shield_a_talent_a_respawn_and_the_age_of_a_cue_outlast_a_reconnect() {
    let (mut game, kit, me, bot) = mid_fight();
    game.reconnect(me, Link::ping(150));
    game.take_frames(me);
    game.run(180);
    assert_fight_goes_on(kit, game.frames(me), [game.actor(me), bot]);
    game.cast(me, kit.bolt, NORTH);
}
