//! The targets, on each tick before a full state that a shot may still look back to.
//!
//! A pose is made of a rig and a body. So an actor is kept whole only once, and after that only its body is, for as long
//! as the one that was kept gives the same rig.

use std::collections::BTreeMap;

use crate::base::id::ActorId;
use crate::base::tick::Tick;
use crate::gameplay::actor::Actor;
use crate::gameplay::sim::Compensation;
use crate::gameplay::world::{Game, Rules, World};

pub(super) enum Posed<B> {
    Whole(Box<Actor<B>>),
    Moved(ActorId, B),
}

/// Oldest first.
pub(super) type Poses<B> = Vec<(Tick, Vec<Posed<B>>)>;

#[derive(Default)]
pub(super) struct PoseLog<B> {
    poses: Poses<B>,
    /// Each actor as a reader will have it.
    stand_ins: BTreeMap<ActorId, Actor<B>>,
}

impl<B: Clone> PoseLog<B> {
    pub(super) fn note_empty(&mut self, tick: Tick) {
        self.poses.push((tick, Vec::new()));
    }

    pub(super) fn note<G: Game<Body = B>>(&mut self, rules: &Rules<G>, world: &World<B>) {
        let rig_of = |actor: &Actor<B>| rules.hooks().rig(rules.view(actor, world.tick));
        let is_kept =
            |actor: &&Actor<B>| rig_of(actor).is_some() || rules.keeps_position_of(rules.view(actor, world.tick));
        let mut posed = Vec::new();
        for actor in world.iter().filter(is_kept) {
            let stands_in = self.stand_ins.get_mut(&actor.id).is_some_and(|stand_in| {
                stand_in.body.clone_from(&actor.body);
                let has_same_rig = match [rig_of(stand_in), rig_of(actor)] {
                    [Some(kept), Some(rig)] => kept.is(rig),
                    [kept, rig] => kept.is_none() && rig.is_none(),
                };
                stand_in.roles.teleports == actor.roles.teleports && has_same_rig && is_kept(&&*stand_in)
            });
            if stands_in {
                posed.push(Posed::Moved(actor.id, actor.body.clone()));
            } else {
                self.stand_ins.insert(actor.id, actor.clone());
                posed.push(Posed::Whole(Box::new(actor.clone())));
            }
        }
        self.poses.push((world.tick, posed));
    }

    pub(super) fn take(&mut self) -> Poses<B> {
        self.stand_ins.clear();
        std::mem::take(&mut self.poses)
    }
}

/// Gives `compensation` the history that the server had.
pub(super) fn capture_again<G: Game>(rules: &Rules<G>, poses: Poses<G::Body>, compensation: &mut Compensation) {
    let mut stand_ins = BTreeMap::new();
    let mut world = World::new(Tick::ZERO);
    for (tick, all) in poses {
        world.clear();
        world.tick = tick;
        for posed in all {
            let actor = match posed {
                Posed::Whole(actor) => stand_ins.entry(actor.id).insert_entry(actor).into_mut(),
                Posed::Moved(id, body) => {
                    let Some(actor) = stand_ins.get_mut(&id) else { continue };
                    actor.body = body;
                    actor
                }
            };
            world.adopt(rules.defs(), actor);
        }
        let _reported_by_the_server = compensation.capture(rules, &world);
    }
}
