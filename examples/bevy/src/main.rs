//! A client and a server in one headless Bevy app. One blink is confirmed, and one is rejected.

mod game;
mod plugins;

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use precast::transport::{Link, Memory, Simulated};
use precast::{Client, ClientConfig, CueId, CueInstance, Erased, Server, ServerConfig};

use crate::game::Toast;
use crate::plugins::{Host, Mana, Player, Position, Settled, Sound};

/// What the game's own systems saw.
#[derive(Resource, Default)]
struct Story(Vec<String>);

/// Stands in for a player who presses blink twice, and an enemy who stuns them just before the second.
fn act(mut frame: Local<u32>, mut player: ResMut<Player>, mut host: ResMut<Host>) -> Result {
    *frame += 1;
    let (client, rules) = (&mut player.0, host.0.rules().clone());
    if let (120, Some(me)) = (*frame, client.me()) {
        host.0.edit(me.id(), |cx| {
            cx.add_tag(cx.id(), rules.game().stunned);
            Ok(())
        })?;
    }
    if matches!(*frame, 60 | 120) {
        client.activate(rules.game().blink, ())?;
    }
    Ok(())
}

fn watch(
    (mut verdicts, mut sounds): (MessageReader<Settled>, MessageReader<Sound>),
    toasts: Query<&Toast, Added<Toast>>,
    wizard: Single<(&Position, &Mana)>,
    player: Res<Player>,
    mut playing: Local<BTreeMap<CueInstance, CueId<Erased>>>,
    mut story: ResMut<Story>,
) {
    let (rules, (Position(at), Mana(mana))) = (player.0.rules(), *wizard);
    story.0.extend(sounds.read().map(|sound| match sound {
        Sound::Play(cue) => {
            playing.insert(cue.instance(), cue.id());
            format!("{} plays, with {mana} mana left", rules.name(cue.id()))
        }
        Sound::Stop(instance) => format!("{} is stopped", playing.remove(instance).map_or("", |cue| rules.name(cue))),
    }));
    let word = |confirmed| if confirmed { "confirmed" } else { "rejected" };
    story
        .0
        .extend(verdicts.read().map(|Settled(it)| format!("{}, at {at:.0} with {mana} mana", word(it.is_confirmed()))));
    story.0.extend(toasts.iter().map(|Toast(why)| format!("toast: {}", rules.explain(why))));
}

fn play() -> Result<Vec<String>, Box<dyn Error>> {
    let (rules, near, far) = (game::rules()?, Memory::new(), Memory::new());
    near.connect(&far);
    let mut app = App::new();
    app.add_plugins((TimePlugin, plugins::server, plugins::client))
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60))
        .insert_resource(Host(Server::new(rules.clone(), ServerConfig::default()), far))
        .insert_resource(Player(Client::new(rules, ClientConfig::default()), Simulated::new(near, Link::ping(200), 1)))
        .init_resource::<Story>()
        .add_systems(Update, act)
        .add_systems(Last, watch);
    (0..180).for_each(|_| app.update());
    Ok(std::mem::take(&mut app.world_mut().resource_mut::<Story>().0))
}

fn main() -> Result<(), Box<dyn Error>> {
    play().map(|story| story.iter().for_each(|line| println!("{line}")))
}

#[test]
fn in_bevy_actors_are_entities_verdicts_and_cues_are_messages_and_a_callback_uses_commands() {
    let expected = [
        "Whoosh plays, with 70 mana left",
        "confirmed, at 5 with 70 mana",
        "Whoosh plays, with 40 mana left",
        "Whoosh is stopped",
        "rejected, at 5 with 70 mana",
        "toast: blocked by Stunned",
    ];
    assert_eq!(play().unwrap(), expected);
}
