//! Definitions from a file, and reloading their numbers.

use precast::recording::{MemoryFile, Playback, Recorder};
use precast::{BuildError, ReloadError, Sheet, Stacking, Tick};

use crate::support::*;

const SHEET: &str = r#"
tags = ["Burning"]

[attributes]
Armour = { initial = 5, min = 0 }

[effects.Burn]
duration = 10
period = 1
grants = "Burning"
modifiers = [{ attribute = "Health", magnitude = -2 }]

[effects.Haste]
duration = 20
modifiers = [{ attribute = "Speed", op = "add", magnitude = 1 }]
stacking = { limit = 3 }

[abilities.Hurry]
cost = { Mana = 10 }
cooldown = 0.1
blocked_by = ["State.Stunned"]
"#;

fn from_sheet(sheet: Sheet) -> Result<Rules<Arena>, BuildError> {
    let (mut r, a) = arena();
    r.load(sheet);
    let haste = r.named("Haste");
    r.ability("Hurry", applying(haste));
    r.build(a)
}

fn from_toml(text: &str) -> Result<Rules<Arena>, BuildError> {
    from_sheet(toml::from_str(text).unwrap())
}

fn changed(from: &str, to: &str) -> Rules<Arena> {
    assert!(SHEET.contains(from));
    from_toml(&SHEET.replace(from, to)).unwrap()
}

fn hurrying(link: Link) -> (Match<Arena>, Tester, AbilityId, Arena) {
    let rules = from_toml(SHEET).unwrap();
    let (hurry, a) = (rules.find("Hurry").unwrap(), *rules.game());
    let mut game = Match::new(rules);
    let me = game.join(link, at(0.0).grant(hurry));
    game.run(60);
    (game, me, hurry, a)
}

#[test]
fn a_sheet_in_toml_or_json_makes_the_same_rules_as_code_does() {
    let (mut r, a) = arena();
    let haste =
        r.effect("Haste", EffectDef::timed(20.0).modify(a.speed, Op::Add, 1.0).stacking(Stacking::by_target(3)));
    r.ability("Hurry", applying(haste).cost(a.mana, 10.0).cooldown(0.1).blocked_by(a.stunned));
    // What the code does not ask a sheet for is numbered last.
    let burning = r.tag("Burning");
    r.attribute("Armour", Attribute::new(5.0).min(0.0));
    r.effect("Burn", EffectDef::timed(10.0).every(1.0).grants(burning).modify(a.health, Op::Add, -2.0));

    let json = serde_json::to_string(&toml::from_str::<toml::Value>(SHEET).unwrap()).unwrap();
    let as_windows_saves_it = format!("\u{feff}{}", SHEET.replace('\n', "\r\n"));
    let loaded = [from_toml(SHEET), from_toml(&as_windows_saves_it), from_sheet(serde_json::from_str(&json).unwrap())];
    assert_eq!(loaded.map(|rules| rules.unwrap().fingerprint()), [r.build(a).unwrap().fingerprint(); 3]);
}

#[test]
fn every_mistake_in_a_sheet_is_reported_at_once_with_its_place_and_the_nearest_name() {
    let typos =
        [("\"Health\"", "\"Helth\""), ("period", "peroid"), ("\"add\"", "\"ad\""), ("State.Stunned", "Stunned")];
    let text = typos.iter().fold(SHEET.replace("limit = 3", "limit = -3"), |text, (from, to)| text.replace(from, to));
    let error = from_toml(&text).unwrap_err().to_string();
    for (place, words) in [
        ("effects.Burn.modifiers[0].attribute", "\"Health\""),
        ("effects.Burn.peroid", "\"period\""),
        ("effects.Haste.modifiers[0].op", "\"add\""),
        ("effects.Haste.stacking.limit", "-3"),
        ("abilities.Hurry.blocked_by[0]", "\"State.Stunned\""),
    ] {
        assert!(error.lines().any(|line| line.contains(place) && line.contains(words)), "{place} in:\n{error}");
    }
}

#[test]
fn a_name_that_the_code_asks_for_and_the_sheet_lacks_is_a_mistake() {
    let error = from_toml(&SHEET.replace("effects.Haste", "effects.Hast")).unwrap_err().to_string();
    assert!(error.contains("effect \"Haste\"") && error.contains("the nearest is \"Hast\""), "{error}");
}

#[test]
fn a_reload_takes_hold_on_one_tick_everywhere_with_no_correction() {
    let (mut game, me, hurry, a) = hurrying(Link::ping(300));
    game.set_input(me, 1.0);
    let mut keys = vec![game.press(me, hurry)];
    let tick = game.server_mut().reload(&changed("magnitude = 1 }", "magnitude = 4 }")).unwrap();
    for _ in 0..4 {
        game.run(7);
        keys.push(game.press(me, hurry));
    }
    assert!(game.server().tick() >= tick);
    game.settle();

    assert!(keys.iter().all(|key| game.outcome(me, *key) == Some(Ok(()))));
    assert_eq!((game.actual(me).get(a.speed), game.corrections(me)), (13.0, 0));
    assert_eq!(game.count(me, |event| *event == Event::Reloaded), 1);
    assert_eq!(game.client(me).rules().fingerprint(), game.server().rules().fingerprint());
}

#[test]
fn a_reload_changes_the_amount_that_an_execution_has_captured() {
    let dealing = |amount: f32| {
        let (mut r, a) = arena();
        let amount = Magnitude::source_snapshot(a.speed).times(amount);
        let hit = precast_abilities::Damage::new(a.health).effect(&mut r, "Hit", EffectDef::instant(), amount);
        let hurt = r.ability("Hurt", applying(hit));
        (r.build(a).unwrap(), hurt)
    };
    let (rules, hurt) = dealing(5.0);
    let health = rules.game().health;
    let mut game = Match::new(rules);
    let me = game.join(Link::ping(100), at(0.0).grant(hurt));
    for (amount, left) in [(8.0, 92.0), (20.0, 72.0), (5.0, 67.0)] {
        let tick = game.server_mut().reload(&dealing(amount).0).unwrap();
        game.run_until(|game| game.server().tick() > tick);
        game.press(me, hurt);
        assert_eq!(game.predicted(me).get(health), left);
        game.settle();
        assert_eq!((game.actual(me).get(health), game.corrections(me)), (left, 0));
    }
}

#[test]
fn a_running_effect_takes_the_new_duration_magnitude_and_limit() {
    let (mut game, me, hurry, a) = hurrying(Link::ping(50));
    for _ in 0..3 {
        game.press(me, hurry);
        game.run(10);
    }
    let text = SHEET.replace("limit = 3", "limit = 2").replace("duration = 20", "duration = 1");
    let tick =
        game.server_mut().reload(&from_toml(&text.replace("magnitude = 1 }", "magnitude = 5 }")).unwrap()).unwrap();
    game.run_until(|game| game.server().tick() == tick - 1);
    assert_eq!(game.actual(me).get(a.speed), 4.0);
    game.step();
    assert_eq!(game.actual(me).get(a.speed), 11.0);
    let left = game.actual(me).effects().next().unwrap().progress().unwrap().left();
    assert!((secs(0.9)..secs(1.0)).contains(&left), "{left:?}");
}

#[test]
fn a_client_that_hears_of_a_reload_late_is_corrected_and_each_key_gets_one_verdict() {
    let (mut game, me, hurry, a) = hurrying(Link::ping(100));
    game.set_link(me, Link::ping(100).outage(game.now()..game.now() + secs(0.6)));
    game.server_mut().reload(&changed("Mana = 10", "Mana = 500")).unwrap();
    game.run(30);
    let key = game.press(me, hurry);
    game.settle();
    assert!(matches!(game.outcome(me, key), Some(Err(_))));
    assert_eq!((game.count(me, is_rejection), game.predicted(me).get(a.mana)), (1, 100.0));
}

#[test]
fn a_client_with_the_old_numbers_or_the_new_joins_after_a_reload_and_the_recording_follows() {
    let old = from_toml(SHEET).unwrap();
    let new = changed("initial = 5", "initial = 8");
    let armour = old.find("Armour").unwrap();
    let mut server = Server::new(old.clone(), ServerConfig::default());
    let file = MemoryFile::default();
    server.record(Recorder::new(file.clone())).unwrap();
    let elder = server.spawn(at(0.0));
    assert_eq!(server.reload(&new), Ok(Tick::new(1)));

    let mut door = precast::transport::Memory::new();
    let mut clients = [old.clone(), new.clone()].map(|rules| {
        let end = precast::transport::Memory::new();
        end.connect(&door);
        (Client::new(rules, ClientConfig::default()), end)
    });
    for frame in 0..60 {
        server.receive(&mut door);
        server.update(ticks(frame));
        server.send(&mut door);
        if frame == 30 {
            server.spawn(at(1.0));
        }
        for (client, end) in clients.iter_mut().filter(|_| frame > 5) {
            client.receive(end);
            client.update(ticks(frame), 0.0, &mut Vec::new());
            client.send(end);
        }
    }
    for (client, _) in &clients {
        assert_eq!(client.actors().map(|actor| actor.get(armour)).collect::<Vec<_>>(), [5.0, 8.0]);
        assert_eq!((client.actor(elder).is_some(), client.rules().fingerprint()), (true, new.fingerprint()));
    }
    drop(server);
    let mut playback = Playback::open(old, file.contents()).unwrap();
    assert_eq!((playback.verify().unwrap(), playback.rules().fingerprint()), (None, new.fingerprint()));
}

#[test]
fn a_client_with_the_old_numbers_joins_a_match_that_was_saved_after_a_reload() {
    let (old, new) = (from_toml(SHEET).unwrap(), changed("initial = 5", "initial = 8"));
    let mut game = Match::new(old.clone());
    game.server_mut().reload(&new).unwrap();
    game.run(10);
    let save = game.server().save().unwrap();
    let mut server = Server::load(new.clone(), ServerConfig::default(), &save, &Default::default()).unwrap();
    let id = server.spawn(at(0.0));

    let [mut door, mut end] = [(); 2].map(|()| precast::transport::Memory::new());
    end.connect(&door);
    let mut client = Client::new(old.clone(), ClientConfig::default());
    for frame in 0..60 {
        server.receive(&mut door);
        server.update(ticks(frame));
        server.send(&mut door);
        client.receive(&mut end);
        client.update(ticks(frame), 0.0, &mut Vec::new());
        client.send(&mut end);
    }
    assert_eq!(client.actor(id).map(|actor| actor.get(old.find("Armour").unwrap())), Some(8.0));
    assert_eq!(client.rules().fingerprint(), new.fingerprint());
}

#[test]
fn a_recording_keeps_to_a_reload_that_went_back_to_its_first_numbers() {
    let first = from_toml(SHEET).unwrap();
    let mut game = Match::new(first.clone());
    let file = MemoryFile::default();
    game.server_mut().record(Recorder::new(file.clone()).full_state_every(secs(1.0))).unwrap();
    for rules in [&changed("initial = 5", "initial = 8"), &first] {
        game.server_mut().reload(rules).unwrap();
        game.run(100);
    }
    game.server_mut().stop_recording().unwrap();

    let mut playback = Playback::open(changed("initial = 5", "initial = 9"), file.contents()).unwrap();
    playback.seek(playback.span().1).unwrap();
    assert_eq!(playback.rules().fingerprint(), first.fingerprint());
}

#[test]
fn a_reload_that_a_match_cannot_take_is_refused_by_name_and_leaves_the_match_as_it_was() {
    let (mut game, me, ..) = hurrying(Link::ping(400));
    let before = game.server().rules().fingerprint();
    let error = game.server_mut().reload(&changed("grants = \"Burning\"", "audience = \"owner\"")).unwrap_err();
    assert!(error.to_string().contains("effect \"Burn\""), "{error}");
    game.settle();
    assert_eq!((game.server().rules().fingerprint(), game.count(me, |event| *event == Event::Reloaded)), (before, 0));

    let rules = changed("Mana = 10", "Mana = 11");
    let flood: Vec<_> = (0..9).map(|_| (game.run(2), game.server_mut().reload(&rules)).1.err()).collect();
    assert_eq!(flood[7..], [None, Some(ReloadError::TooMany)]);
}
