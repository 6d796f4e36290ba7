//! Mistakes in the game's own methods and in its body.

use precast::rewind::{Hitbox, Pose, Rig};
use precast::testkit::Switchboard;
use precast::{Angle, Audience, Mesh, MeshGame, Position, Viewer};
use serde::{Deserialize, Serialize};

use super::*;
use crate::support::table::Table;

/// Where the game goes wrong over a body or an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Flaw {
    #[default]
    None,
    Step,
    CanSee,
    Redact,
    Foresees,
    Priority,
    Rig,
    Pose,
    Locate,
    Blend,
    RepeatInput,
    RedactInput,
}

impl Flaw {
    fn reach(self, place: Self) {
        assert_ne!(self, place);
    }
}

/// It reads back only up to 100, which no sample that `build` makes is above.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u8")]
struct Percent(u8);

impl TryFrom<u8> for Percent {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        if number <= 100 { Ok(Self(number)) } else { Err("it is above 100") }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Cart {
    at: Position<64>,
    facing: Angle,
    speed: f32,
    spin: f32,
    fuel: Percent,
    flaw: Flaw,
    steps: u32,
}

struct Track(Rig);

impl Game for Track {
    type Input = Flaw;
    type Body = Cart;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let cart = cx.body_mut();
        cart.steps += 1;
        cart.flaw.reach(Flaw::Step);
        cart.at = Position::new([cart.at.get()[0] + cart.speed, 0.0, 0.0]);
        cart.facing = Angle::new(cart.facing.get() + cart.spin);
    }

    fn can_see(&self, _: Viewer<'_, Cart>, actor: ActorRef<'_, Cart>) -> bool {
        actor.body().flaw.reach(Flaw::CanSee);
        true
    }

    fn redact(&self, body: &mut Cart, audience: Audience) {
        if audience == Audience::Everyone {
            body.flaw.reach(Flaw::Redact);
        }
    }

    fn foresees(&self, _: Viewer<'_, Cart>, actor: ActorRef<'_, Cart>) -> bool {
        actor.body().flaw.reach(Flaw::Foresees);
        actor.body().flaw == Flaw::RedactInput
    }

    fn priority(&self, _: Viewer<'_, Cart>, actor: ActorRef<'_, Cart>) -> f32 {
        actor.body().flaw.reach(Flaw::Priority);
        1.0
    }

    fn rig(&self, actor: ActorRef<'_, Cart>) -> Option<&Rig> {
        actor.body().flaw.reach(Flaw::Rig);
        Some(&self.0)
    }

    fn pose(&self, body: &Cart, bones: &mut [Pose]) {
        body.flaw.reach(Flaw::Pose);
        bones[0] = Pose::at(body.at.get());
    }

    fn blend(&self, _: &Cart, to: &Cart, _: f32) -> Cart {
        to.flaw.reach(Flaw::Blend);
        *to
    }

    fn repeat_input(&self, input: &mut Flaw) {
        input.reach(Flaw::RepeatInput);
    }

    fn redact_input(&self, input: &mut Flaw) {
        input.reach(Flaw::RedactInput);
    }
}

impl MeshGame for Track {
    fn avatar(&self, player: PlayerId) -> Spawn<Cart> {
        assert_ne!(player.get(), 3, "there are two colours");
        cart(if player.get() == 1 { Flaw::Step } else { Flaw::None })
    }
}

fn cart(flaw: Flaw) -> Spawn<Cart> {
    Spawn::new(Cart { speed: 1.0, flaw, ..Cart::default() })
}

fn rules() -> Rules<Track> {
    let mut rules = Rules::builder(TickRate::hz(60));
    rules.locate(8.0, |cart: &Cart| {
        cart.flaw.reach(Flaw::Locate);
        cart.at.get()
    });
    rules.build(Track(Rig::new([Hitbox::sphere(1.0)]).unwrap())).unwrap()
}

/// A driver and a watcher, each with a cart.
fn two() -> (Match<Track>, [Tester; 2]) {
    let mut game = Match::new(rules());
    let players = [(); 2].map(|()| game.join(Link::ping(100), cart(Flaw::None)));
    game.settle();
    (game, players)
}

fn change(game: &mut Match<Track>, actor: ActorId, change: impl FnOnce(&mut Cart)) {
    game.server_mut()
        .edit(actor, |cx| {
            change(cx.body_mut());
            Ok(())
        })
        .unwrap();
}

#[test]
fn a_panic_in_a_step_ends_the_step_of_that_actor_and_no_other() {
    let (mut game, [driver, watcher]) = two();
    let id = game.actor(driver);
    change(&mut game, id, |cart| cart.flaw = Flaw::Step);
    let before = [driver, watcher].map(|who| *game.actual(who).body());
    game.run(10);
    let after = [driver, watcher].map(|who| *game.actual(who).body());
    assert_eq!((after[0].steps - before[0].steps, after[0].at), (10, before[0].at));
    assert_eq!(after[1].at.get()[0] - before[1].at.get()[0], 10.0);
    assert!(
        matches!(&faults(&game)[0], Fault::Panicked { code, actor, .. } if code == "`Game::step`" && *actor == Some(id))
    );
    game.settle();
}

#[test]
fn a_panic_in_can_see_or_redact_hides_the_actor_from_all_but_its_owner_until_it_stops() {
    for flaw in [Flaw::CanSee, Flaw::Redact] {
        let (mut game, [driver, watcher]) = two();
        let id = game.actor(driver);
        change(&mut game, id, |cart| cart.flaw = flaw);
        game.settle();
        assert!(game.client(watcher).actor(id).is_none() && game.events(watcher).contains(&Event::Hidden(id)));
        assert_eq!(game.predicted(driver).body().flaw, flaw);
        assert!(matches!(faults(&game)[0], Fault::Panicked { actor, .. } if actor == Some(id)));

        change(&mut game, id, |cart| cart.flaw = Flaw::None);
        game.settle();
        assert!(game.client(watcher).actor(id).is_some() && drops(&game).is_empty());
    }
}

#[test]
fn a_panic_in_any_other_method_of_the_game_is_a_fault_that_names_it_and_drops_no_one() {
    let methods = [
        (Flaw::Foresees, "`Game::foresees`"),
        (Flaw::Priority, "`Game::priority`"),
        (Flaw::Rig, "`Game::rig`"),
        (Flaw::Pose, "`Game::pose`"),
        (Flaw::Locate, "`locate`"),
        (Flaw::Blend, "`Game::blend`"),
        (Flaw::RepeatInput, "`Game::repeat_input`"),
        (Flaw::RedactInput, "`Game::redact_input`"),
    ];
    for (flaw, name) in methods {
        let mut game = Match::with_config(rules(), ServerConfig::default().bytes_per_second(1000), 0);
        let [driver, watcher] = [(); 2].map(|()| game.join(Link::ping(100).loss(0.3), cart(Flaw::None)));
        let (id, player) = (game.actor(driver), game.player(watcher));
        game.server_mut().set_sight(player, Some(1e6));
        game.set_input(driver, flaw);
        change(&mut game, id, |cart| cart.flaw = flaw);
        for _ in 0..120 {
            game.step();
            assert!(game.client(watcher).scene().count() > 0);
        }
        let reports =
            faults(&game).iter().map(Fault::to_string).chain(client_faults(game.events(watcher))).collect::<Vec<_>>();
        assert!(!reports.is_empty() && reports.iter().all(|report| report.starts_with(name)), "{name}: {reports:?}");
        assert!(drops(&game).is_empty());
    }
}

#[test]
fn a_body_that_does_not_decode_hides_its_actor_with_a_fault_that_names_it_and_its_type_and_drops_no_one() {
    let (mut game, [driver, watcher]) = two();
    let id = game.actor(driver);
    change(&mut game, id, |cart| cart.fuel = Percent(101));
    let born_so = game.server_mut().spawn(Spawn::new(Cart { fuel: Percent(200), ..Cart::default() }));
    game.settle();
    assert!([driver, watcher].iter().all(|who| game.client(*who).actors().count() == 1));
    let expected =
        format!("{id}, whose body is a `it::strain::hooks::Cart`, is hidden since it cannot be sent: it is above 100");
    assert!(faults(&game).iter().any(|fault| fault.to_string() == expected), "{:?}", faults(&game));

    game.server_mut().despawn(born_so);
    change(&mut game, id, |cart| cart.fuel = Percent(100));
    game.settle();
    assert_eq!((game.predicted(driver).body().fuel, drops(&game).len()), (Percent(100), 0));
}

#[test]
fn a_save_that_could_not_be_loaded_is_refused_with_the_actor_at_fault() {
    let (mut game, [driver, _]) = two();
    let id = game.actor(driver);
    change(&mut game, id, |cart| cart.fuel = Percent(101));
    for refused in [game.server().save(), game.server().save_actor(id)] {
        let expected = format!("the body of {id} does not suit its type: it is above 100");
        assert_eq!(refused.unwrap_err().to_string(), expected);
    }
    game.server_mut().despawn(id);
    game.step();
    let save = game.server().save().unwrap();
    assert!(Server::load(rules(), ServerConfig::default(), &save, &precast::Migration::default()).is_ok());
}

#[test]
fn a_position_or_an_angle_from_a_number_that_is_not_finite_is_a_fault_that_names_the_actor() {
    for (speed, spin) in [(f32::NAN, 0.0), (f32::INFINITY, 0.0), (1.0, f32::NAN)] {
        let (mut game, [driver, _]) = two();
        let id = game.actor(driver);
        // One that is made outside gameplay code is held against no actor.
        let _ = Position::<64>::new([f32::NAN; 3]);
        game.run(2);
        assert_eq!(faults(&game), []);
        change(&mut game, id, |cart| *cart = Cart { speed, spin, ..*cart });
        game.step();
        assert!(matches!(faults(&game)[..], [Fault::BadPosition { actor, .. }] if actor == id), "{:?}", faults(&game));
    }
}

#[test]
fn a_window_that_makes_such_a_position_is_undone() {
    let (mut game, [driver, _]) = two();
    let (id, before) = (game.actor(driver), *game.actual(driver).body());
    let edited = game.server_mut().edit(id, |cx| {
        cx.body_mut().at = Position::new([f32::NAN; 3]);
        Ok(())
    });
    assert_eq!((edited, *game.actual(driver).body()), (Err(Refusal::NotFinite), before));
}

#[test]
fn among_peers_a_panic_in_a_step_or_an_avatar_is_a_fault_on_each_and_they_stay_in_agreement() {
    let mut table = Table::new(Switchboard::new(1), &rules(), 3, &Link::ping(100));
    table.run(200);
    for (peer, events) in table.peers.iter().zip(&table.events) {
        let faults = client_faults(events);
        assert!(["`Game::step`", "`MeshGame::avatar`"].iter().all(|name| faults.iter().any(|it| it.starts_with(name))));
        assert_eq!((peer.players().count(), peer.actors().count()), (3, 2));
        assert!(!events.iter().any(|event| matches!(event, Event::Peer(precast::peer::PeerEvent::Desync { .. }))));
    }
}

#[test]
fn a_peer_does_not_send_a_state_that_a_newcomer_could_not_decode() {
    struct Leaky;
    impl Game for Leaky {
        type Input = ();
        type Body = Percent;
        type View<'v> = ();
    }
    impl MeshGame for Leaky {
        fn avatar(&self, _: PlayerId) -> Spawn<Percent> {
            Spawn::new(Percent(101))
        }
    }
    let rules = Rules::builder(TickRate::hz(60)).build(Leaky).unwrap();
    let mut table = Table::new(Switchboard::new(1), &rules, 1, &Link::ping(100));
    table.add(&rules, &Link::ping(100));
    table.run(120);
    let is_drop = |event: &Event| matches!(event, Event::Peer(precast::peer::PeerEvent::Disconnected(..)));
    assert_eq!((table.count(0, is_drop), table.count(1, is_drop)), (0, 0));
    assert_eq!(table.count(0, |event| matches!(event, Event::Peer(precast::peer::PeerEvent::BadData(_)))), 1);
    assert_eq!(Mesh::phase(&table.peers[1]), precast::peer::PeerPhase::Joining);
}
