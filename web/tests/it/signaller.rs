//! The signalling server, spoken to in its own JSON.

use std::time::Duration;

use precast::transport::{Channel, ConnectionId, Memory, NetEvent, Transport};
use precast_web::Signaller;
use serde_json::{Value, json};

#[derive(Default)]
struct Hall {
    signaller: Signaller,
    door: Memory,
    now: Duration,
}

impl Hall {
    fn visitor(&self) -> Memory {
        let end = Memory::new();
        end.connect(&self.door);
        end
    }

    fn say(&mut self, end: &mut Memory, message: impl ToString) -> Vec<Value> {
        end.send(ConnectionId::new(1), Channel::Reliable, message.to_string().as_bytes());
        self.signaller.update(self.now, &mut self.door);
        heard(end)
    }

    fn enter(&mut self, room: &str, ticket: &Value) -> (Memory, Value) {
        let mut end = self.visitor();
        let answer = self.say(&mut end, json!({ "Enter": { "version": 1, "room": room, "ticket": ticket, "run": 7 } }));
        (end, answer[0].clone())
    }
}

fn heard(end: &mut Memory) -> Vec<Value> {
    let read = |event| match event {
        NetEvent::Received(_, _, bytes) => serde_json::from_slice(&bytes).ok(),
        NetEvent::Disconnected(..) => Some(json!("closed")),
        _ => None,
    };
    std::iter::from_fn(|| end.poll()).filter_map(read).collect()
}

fn ticket(welcome: &Value) -> &Value {
    &welcome["Welcome"]["ticket"]
}

fn signal(player: u64, run: u32, body: &str) -> Value {
    json!({ "Signal": { "other": { "player": player, "run": run }, "attempt": 1, "body": body } })
}

#[test]
fn a_signal_reaches_only_the_run_that_it_names_in_its_own_room() {
    let mut hall = Hall::default();
    let [mut first, mut second, mut apart] = ["a", " A ", "b"].map(|room| hall.enter(room, &Value::Null).0);
    hall.say(&mut second, signal(1, 8, "to an earlier run"));
    hall.say(&mut second, signal(1, 7, "offer"));
    assert_eq!(heard(&mut first), [json!({ "Arrived": { "player": 2, "run": 7 } }), signal(2, 7, "offer")]);
    assert!(heard(&mut apart).is_empty());
}

#[test]
fn a_ticket_takes_its_own_id_back_and_a_forged_one_gets_a_new_id() {
    let mut hall = Hall::default();
    let (mut first, welcome) = hall.enter("a", &Value::Null);
    let forged = json!({ "player": 1, "secret": vec![0; 16] });
    assert_eq!(ticket(&hall.enter("a", &forged).1)["player"], 2);
    assert_eq!(ticket(&hall.enter("a", ticket(&welcome)).1), ticket(&welcome));
    assert_eq!(heard(&mut first).last(), Some(&json!("closed")));
    let huge = json!({ "player": u64::MAX, "secret": vec![0; 16] });
    assert_eq!(ticket(&hall.enter("a", &huge).1)["player"], 3);
}

#[test]
fn an_absent_members_id_is_not_given_to_another_and_an_empty_room_is_forgotten() {
    let mut hall = Hall::default();
    let [mut first, mut second] = ["a", "a"].map(|room| hall.enter(room, &Value::Null).0);
    second.close(ConnectionId::new(1));
    let (mut third, welcome) = hall.enter("a", &Value::Null);
    assert_eq!(ticket(&welcome)["player"], 3);
    [&mut first, &mut third].into_iter().for_each(|end| end.close(ConnectionId::new(1)));
    assert_eq!(ticket(&hall.enter("a", &Value::Null).1)["player"], 1);
}

#[test]
fn a_visitor_who_breaks_a_limit_is_told_why_and_dropped() {
    let enter =
        |version: u32, room: &str| json!({ "Enter": { "version": version, "room": room, "run": 1 } }).to_string();
    let cases = [
        ("{".to_owned(), "malformed"),
        (" ".repeat(20_000), "the limit is 16384"),
        (enter(9, "a"), "version 9"),
        (enter(1, " "), "1 to 64 characters"),
        (signal(1, 1, "").to_string(), "must enter"),
    ];
    for (message, why) in cases {
        let mut hall = Hall::default();
        let answer = hall.say(&mut hall.visitor(), message);
        assert!(answer[0]["Refused"].as_str().unwrap().contains(why) && answer[1] == "closed", "{answer:?}");
    }
}

#[test]
fn a_full_room_a_flood_and_a_visitor_who_never_enters_are_turned_away() {
    let mut hall = Hall::default();
    let mut members: Vec<_> = (0..128).map(|_| hall.enter("a", &Value::Null).0).collect();
    assert!(hall.enter("a", &Value::Null).1["Refused"].as_str().unwrap().contains("full"));

    let flood = signal(999, 7, &"x".repeat(8000));
    let sent = (0..1000).take_while(|_| hall.say(&mut members[127], &flood).is_empty()).count();
    assert!((200..300).contains(&sent), "{sent}");

    let mut idler = hall.visitor();
    for seconds in [0, 11] {
        assert!(heard(&mut idler).is_empty());
        hall.signaller.update(Duration::from_secs(seconds), &mut hall.door);
    }
    assert_eq!(heard(&mut idler), [json!("closed")]);
}
