//! What the match tells the game. Each is written as a message and triggered for observers, so use whichever suits.

use bevy_app::App;
use bevy_ecs::prelude::*;
use precast::prediction::Verdict;
use precast::{Cue, CueInstance, Refusal, ServerEvent};

use crate::{ActorEntities, BevyGame, Session};

/// One of the player's keys has its verdict. A press has one key, and another for each wake or nested window in it.
#[derive(Message, Event, Clone, Debug)]
#[non_exhaustive]
pub struct Settled {
    /// The key, and what became of it.
    pub verdict: Verdict<Refusal>,
}

/// Play this one-shot cue.
#[derive(Message, Event, Clone, Debug)]
#[non_exhaustive]
pub struct CuePlayed {
    /// The cue.
    pub cue: Cue,
    /// Its target's entity, unless that is not drawn.
    pub entity: Option<Entity>,
}

/// A cue that was played did not truly happen. Stop it if it is still going.
#[derive(Message, Event, Clone, Debug)]
#[non_exhaustive]
pub struct CueCancelled {
    /// What [`Cue::instance`] gave when it was played.
    pub instance: CueInstance,
}

/// Any other event of this machine's player, such as a message or a disconnect.
#[derive(Message, Event, Clone, Debug)]
pub struct FromPlayer(pub precast::Event);

/// An event of this machine's server. Spawn an actor for each player who has joined.
#[derive(Message, Event, Clone, Debug)]
pub struct FromServer(pub ServerEvent);

pub(crate) fn register(app: &mut App) {
    app.add_message::<Settled>().add_message::<CuePlayed>().add_message::<CueCancelled>();
    app.add_message::<FromPlayer>().add_message::<FromServer>();
}

/// Events that wait until the session is back in the world, where an observer may want it.
#[derive(Default)]
pub(crate) struct News {
    server: Vec<ServerEvent>,
    player: Vec<precast::Event>,
}

fn tell<E: Message + Clone + for<'a> Event<Trigger<'a>: Default>>(world: &mut World, event: E) {
    world.write_message(event.clone());
    world.trigger(event);
}

impl News {
    pub(crate) fn take<G: BevyGame>(session: &mut Session<G>) -> Self {
        let server = std::iter::from_fn(|| session.server_mut()?.poll_event()).collect();
        let player = std::iter::from_fn(|| session.participant_mut()?.poll_event()).collect();
        // Polling has changed nothing that is drawn.
        session.take_stale();
        Self { server, player }
    }

    pub(crate) fn announce(self, world: &mut World) {
        for event in self.server {
            tell(world, FromServer(event));
        }
        for event in self.player {
            match event {
                precast::Event::Verdict(verdict) => tell(world, Settled { verdict }),
                precast::Event::CueCancelled(instance) => tell(world, CueCancelled { instance }),
                precast::Event::Cue(cue) => {
                    let entity = world.resource::<ActorEntities>().get(cue.target());
                    tell(world, CuePlayed { cue, entity });
                }
                other => tell(world, FromPlayer(other)),
            }
        }
    }
}
