//! Two wizards in a window. The arrow keys walk, Space dashes, and F fires.

mod game;

use std::error::Error;
use std::net::SocketAddr;

use bevy::prelude::*;
use clap::Parser;
use precast::transport::Link;
use precast::transport::quic::{Fingerprint, Identity, Quic, Trust};
use precast::{Client, ClientConfig, Server, ServerConfig, ServerEvent};
use precast_bevy::*;

use crate::game::Duel;

const PIXELS: f32 = 40.0;

/// Hosts a duel, or joins one. The arrow keys walk, Space dashes, and F fires.
#[derive(Parser)]
struct Flags {
    /// The address to host at, or with --pin to join.
    #[arg(default_value = "127.0.0.1:4433")]
    address: SocketAddr,
    /// The fingerprint that the host printed.
    #[arg(long)]
    pin: Option<Fingerprint>,
    /// The round trip to add when joining.
    #[arg(long, value_name = "MS", default_value_t = 150, value_parser = clap::value_parser!(u32).range(..=1000))]
    rtt: u32,
}

fn session(flags: &Flags) -> Result<Session<Duel>, Box<dyn Error>> {
    let rules = game::rules()?;
    if let Some(pin) = flags.pin {
        let wire = Wire::simulated(Quic::connect(flags.address, &Trust::pinned(pin))?, Link::ping(flags.rtt), 1);
        return Ok(Session::join(Client::new(rules, ClientConfig::default()), wire));
    }
    let identity = Identity::self_signed()?;
    let quic = Quic::listen(flags.address, &identity)?;
    println!("To join: cargo run -- {} --pin {}", quic.local_addr(), identity.fingerprint());
    Ok(Session::listen(Server::new(rules, ServerConfig::default()), ClientConfig::default(), Wire::new(quic)))
}

/// The server's side: a wizard for each player, for as long as they stay.
fn seat(event: On<FromServer>, mut session: ResMut<Session<Duel>>) {
    let Some(server) = session.server_mut() else { return };
    let game = *server.rules().game();
    match event.0 {
        ServerEvent::Joined(player) => {
            let at = [if player.get() % 2 == 1 { 5.0 } else { -5.0 }, 0.0];
            server.spawn(
                precast::Spawn::new(at).tag(game.wizard).grant(game.dash).grant(game.bolt).controlled_by(player),
            );
        }
        ServerEvent::Left(player) => {
            let owned: Vec<_> = server.actors().filter(|it| it.owner() == Some(player)).map(|it| it.id()).collect();
            owned.into_iter().for_each(|actor| server.despawn(actor));
        }
        _ => {}
    }
}

fn walk(keys: Res<ButtonInput<KeyCode>>, mut input: ResMut<PlayerInput<Duel>>) {
    let axis = |less, more| f32::from(keys.pressed(more)) - f32::from(keys.pressed(less));
    input.0 = [axis(KeyCode::ArrowLeft, KeyCode::ArrowRight), axis(KeyCode::ArrowDown, KeyCode::ArrowUp)];
}

/// Both abilities go the way that the player last walked.
fn press(
    keys: Res<ButtonInput<KeyCode>>,
    input: Res<PlayerInput<Duel>>,
    mut way: Local<Option<[f32; 2]>>,
    mut abilities: Abilities<Duel>,
) {
    *way = Some(input.0).filter(|walk| *walk != [0.0; 2]).or(*way);
    let [x, y] = way.unwrap_or([1.0, 0.0]);
    let Some(rules) = abilities.rules().cloned() else { return };
    for (button, ability) in [(KeyCode::Space, rules.game().dash), (KeyCode::KeyF, rules.game().bolt)] {
        if !keys.just_pressed(button) {
            continue;
        }
        let names = rules.names();
        match abilities.activate(ability, [x, y, 0.0]) {
            Ok(key) => abilities.on_reject(key, move |_world, why| info!("undone: {}", names.explain(why))),
            Err(why) => info!("refused: {}", names.explain(&why)),
        }
    }
}

fn dress(
    mut commands: Commands,
    session: Res<Session<Duel>>,
    new: Query<(Entity, &Tags, Has<Controlled>), Added<Actor>>,
) {
    for (entity, tags, is_mine) in new {
        let sprite = match (tags.has(session.rules().game().wizard), is_mine) {
            (true, true) => Sprite::from_color(Color::srgb(0.3, 0.7, 1.0), Vec2::splat(PIXELS)),
            (true, false) => Sprite::from_color(Color::srgb(1.0, 0.4, 0.3), Vec2::splat(PIXELS)),
            (false, _) => Sprite::from_color(Color::srgb(1.0, 0.9, 0.4), Vec2::splat(PIXELS / 4.0)),
        };
        commands.entity(entity).insert(sprite);
    }
}

fn place(moved: Query<(&Body<Duel>, &mut Transform), Changed<Body<Duel>>>) {
    for (body, mut transform) in moved {
        transform.translation = (Vec2::from(**body) * PIXELS).extend(0.0);
    }
}

/// A wizard fades as their health falls.
fn fade(session: Res<Session<Duel>>, changed: Query<(&Attributes, &mut Sprite), Changed<Attributes>>) {
    for (attributes, mut sprite) in changed {
        let health = attributes.get(session.rules().game().health);
        sprite.color.set_alpha(0.2 + 0.008 * health);
        if health < 100.0 {
            info!("a wizard has {health} health");
        }
    }
}

fn main() -> Result<AppExit, Box<dyn Error>> {
    let session = session(&Flags::parse())?;
    let mut app = App::new();
    app.add_plugins((DefaultPlugins, PrecastPlugin::<Duel>::default()))
        .insert_resource(session)
        .add_observer(seat)
        .add_systems(Startup, |mut commands: Commands| _ = commands.spawn(Camera2d))
        .add_systems(PreUpdate, walk.in_set(PrecastSystems::Input))
        .add_systems(Update, press.run_if(in_state(SessionState::Playing)))
        .add_systems(
            PostUpdate,
            (dress, place, fade).chain().after(PrecastSystems::Present).before(TransformSystems::Propagate),
        );
    Ok(app.run())
}
