//! Data that a release stored. A fixture is written by that release's own code, and is never changed.

use precast::Seat;

use crate::support::wire::bytes;

#[test]
fn a_seat_stored_by_the_first_release_opens_whole() {
    let text = include_str!("../fixtures/9f6c82f/seat.json").trim();
    let binary = include_bytes!("../fixtures/9f6c82f/seat.bincode");

    let from_text: Seat = serde_json::from_str(text).unwrap();
    let (from_binary, _): (Seat, _) = bincode::serde::decode_from_slice(binary, bincode::config::standard()).unwrap();

    assert_eq!(from_text.player().get(), 1);
    assert_eq!(bytes(&from_text), binary);
    assert_eq!(serde_json::to_string(&from_binary).unwrap(), text);
}
