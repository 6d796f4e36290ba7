//! Data that a release stored. A fixture is written by that release's own code, and is never changed.
//!
//! That goes for the texts of expected values beside the fixtures too. If a test here fails, the library has stopped
//! opening what its users have stored. A new format gets new fixtures, in a folder of their own.

pub mod c56a1b9;
pub mod describe;
pub mod game;
mod sheet;

use std::io::Cursor;

use precast::recording::Playback;
use precast::{Migration, Seat, Server, ServerConfig};

use crate::saves;

use crate::support::wire::bytes;

#[test]
fn a_seat_stored_by_the_first_release_opens_whole() {
    let text = include_str!("../../fixtures/9f6c82f/seat.json").trim();
    let binary = include_bytes!("../../fixtures/9f6c82f/seat.bincode");

    let from_text: Seat = serde_json::from_str(text).unwrap();
    let (from_binary, _): (Seat, _) = bincode::serde::decode_from_slice(binary, bincode::config::standard()).unwrap();

    assert_eq!(from_text.player().get(), 1);
    assert_eq!(bytes(&from_text), binary);
    assert_eq!(serde_json::to_string(&from_binary).unwrap(), text);
}

// These three are of `saves::veteran`. The rules that open them have gained definitions, as a game's do.

#[test]
fn an_actor_saved_in_format_one_opens_whole() {
    let (rules, kit) = saves::rules(30, &["New"], "Haste");
    let spawn = rules.load_actor(include_bytes!("../../fixtures/format-1/actor"), &Migration::default()).unwrap();
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    let id = server.spawn(spawn);
    saves::assert_veteran(&rules, server.actor(id).unwrap(), &kit);
}

#[test]
fn a_match_saved_in_format_one_opens_whole() {
    let (rules, kit) = saves::rules(30, &["New"], "Haste");
    let save = include_bytes!("../../fixtures/format-1/match");
    let server = Server::load(rules.clone(), ServerConfig::default(), save, &Migration::default()).unwrap();
    saves::assert_veteran(&rules, server.actors().next().unwrap(), &kit);
}

#[test]
fn a_recording_in_format_one_plays_to_its_end_as_it_was_recorded() {
    let (rules, kit) = saves::rules(60, &[], "Haste");
    let recording = Cursor::new(include_bytes!("../../fixtures/format-1/recording"));
    let mut playback = Playback::open(rules.clone(), recording).unwrap();
    assert_eq!(playback.verify().unwrap(), None);
    saves::assert_veteran(&rules, playback.scene().next().unwrap().state(), &kit);
}
