//! Patches to a body and an input, and the game's version.

use std::io::Cursor;

use precast::prelude::*;
use precast::recording::Playback;
use precast::{Angle, DefinitionKind, Direction, FileError, Migration, Position, StoredType};
use serde::{Deserialize, Serialize};

use super::{Plain, assert_names, builder, load, play_to_the_end, record};
use crate::stored::c56a1b9;
use crate::stored::game::{self as yard, RATE};
use crate::support::Pawn;

#[derive(Clone, Default, Serialize, Deserialize)]
struct OldBody {
    x: f32,
    y: f32,
    gold: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct OldStick {
    east: f32,
    north: f32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Body {
    y: f32,
    x: f32,
    #[serde(default)]
    fame: u8,
    gold: i32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Stick {
    north: f32,
    #[serde(default)]
    is_sneaking: bool,
    east: f32,
}

const HERO: OldBody = OldBody { x: 1.0, y: 2.0, gold: 100 };

fn old_rules(version: u32) -> Rules<Plain<OldBody, OldStick>> {
    let walk = |body: &mut OldBody, stick: &OldStick| (body.x, body.y) = (body.x + stick.east, body.y + stick.north);
    builder(version).build(Plain::stepping(walk)).unwrap()
}

fn rules(version: u32) -> Rules<Plain<Body, Stick>> {
    let walk = |body: &mut Body, stick: &Stick| (body.x, body.y) = (body.x + stick.east, body.y + stick.north);
    builder(version).build(Plain::stepping(walk)).unwrap()
}

fn old_save(version: u32) -> Vec<u8> {
    let mut server = Server::new(old_rules(version), ServerConfig::default());
    server.spawn(Spawn::new(HERO));
    server.save().unwrap()
}

fn body_in(save: &[u8], version: u32, migration: &Migration) -> Result<Body, FileError> {
    Ok(load(&rules(version), save, migration)?.actors().next().unwrap().body().clone())
}

#[test]
fn a_body_whose_fields_are_swapped_retyped_and_added_to_opens_with_the_right_values() {
    let body = body_in(&old_save(1), 1, &Migration::default()).unwrap();
    assert_eq!(body, Body { x: 1.0, y: 2.0, gold: 100, fame: 0 });
}

#[test]
fn a_recording_plays_and_verifies_after_its_body_and_its_input_are_patched() {
    let file = record(&old_rules(1), 10, |server| {
        let id = server.spawn(Spawn::new(HERO));
        server.drive(id, OldStick { east: 1.0, north: 10.0 });
    });
    let mut playback = play_to_the_end(&rules(1), &file, &Migration::default()).unwrap();
    assert_eq!(*playback.scene().next().unwrap().body(), Body { x: 11.0, y: 102.0, gold: 100, fame: 0 });
    assert_eq!(playback.verify().unwrap(), None);
}

#[test]
fn conversions_run_in_order_of_version_and_only_on_the_files_that_need_them() {
    let migration = Migration::default()
        .convert(StoredType::Body, ..3, |body: Body| Body { gold: body.gold * 10, ..body })
        .convert(StoredType::Body, ..2, |body: OldBody| OldBody { gold: body.gold + 1, ..body });
    let gold = [1, 2, 3].map(|version| body_in(&old_save(version), 3, &migration).unwrap().gold);
    assert_eq!(gold, [1010, 1000, 100]);
}

#[test]
fn a_file_of_a_later_version_and_a_migration_that_is_ahead_of_the_rules_are_refused() {
    assert_names(body_in(&old_save(4), 3, &Migration::default()), &["version 4", "version 3"]);
    let ahead = Migration::default().convert(StoredType::Body, ..2, |body: Body| body);
    assert_names(body_in(&old_save(1), 1, &ahead), &["before 2", "RulesBuilder::version"]);
    let misspelt = Migration::default().drop_field(StoredType::State("Dahs"), ..1, "x");
    assert_names(body_in(&old_save(1), 1, &misspelt), &["ability \"Dahs\""]);
    assert!(builder(0).build(Plain::<Body, Stick>::still()).unwrap_err().to_string().contains("count from 1"));
}

/// These files are of `saves::veteran`, whose body is a `Pawn` and whose input is an `f32`.
#[test]
fn files_of_format_one_are_version_zero_and_go_through_a_conversion() {
    let discards = [
        (DefinitionKind::Attribute, &["Health", "Mana", "Speed", "Luck"][..]),
        (DefinitionKind::Tag, &["Blessed"]),
        (DefinitionKind::Effect, &["Haste"]),
        (DefinitionKind::Ability, &["Blink"]),
    ];
    let discards = discards.into_iter().flat_map(|(kind, names)| names.iter().map(move |name| (kind, name)));
    let bare = discards.fold(Migration::default(), |migration, (kind, name)| migration.discard(kind, name));
    let migration = bare
        .clone()
        .convert(StoredType::Body, ..1, |pawn: Pawn| Body { x: pawn.at[0], gold: 7, ..Body::default() })
        .convert(StoredType::Input, ..1, |east: f32| Stick { east, ..Stick::default() });
    let converted = Body { x: 4.0, gold: 7, ..Body::default() };

    let save = include_bytes!("../../fixtures/format-1/match");
    assert_eq!(body_in(save, 1, &migration).unwrap(), converted);
    assert_eq!(body_in(&old_save(1), 1, &migration).unwrap().gold, 100);
    assert_names(body_in(save, 1, &bare.drop_field(StoredType::Body, ..1, "secret")), &["`secret`", "`..1`"]);

    let recording = Cursor::new(include_bytes!("../../fixtures/format-1/recording"));
    let mut playback = Playback::open_with(rules(1), recording, &migration).unwrap();
    playback.seek(playback.span().1).unwrap();
    assert_eq!(*playback.scene().next().unwrap().body(), converted);
}

#[test]
fn a_conversion_for_format_one_leaves_the_next_save_alone_and_names_a_type_that_does_not_fit() {
    #[derive(Serialize, Deserialize)]
    struct Then {
        at: Position<128>,
        facing: Angle,
        gold: u32,
        foe: Option<ActorId>,
    }
    #[derive(Serialize, Deserialize)]
    struct Mistaken {
        at: Position<128>,
        facing: Direction,
    }

    let rules = yard::rules(RATE, true);
    let richer = |Then { at, facing, gold, foe }| Then { at, facing, gold: gold + 1, foe };
    let bodies = |migration| {
        let server = load(&rules, c56a1b9::MATCH.bytes, &migration)?;
        let again = load(&rules, &server.save()?, &migration)?;
        Ok(again.actors().map(|actor| (actor.body().at, actor.body().gold)).collect::<Vec<_>>())
    };
    let expected: Vec<_> = bodies(Migration::default()).unwrap().into_iter().map(|(at, gold)| (at, gold + 1)).collect();
    assert_eq!(bodies(Migration::default().convert(StoredType::Body, ..1, richer)).unwrap(), expected);
    let mistaken = Migration::default().convert(StoredType::Body, ..1, |body: Mistaken| body);
    assert_names(bodies(mistaken), &["a body", "Mistaken", "no field names"]);
}
