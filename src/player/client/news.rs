//! Passing on what a piece of an update has said: to the scene, and in the same form to the kill cam's buffer.

use super::received::Received;
use super::replica::{Farewell, Replica};
use crate::base::codec;
use crate::base::id::PlayerId;
use crate::base::net::Disconnect;
use crate::base::tick::Tick;
use crate::gameplay::actor::Actor;
use crate::gameplay::world::{Game, Rules};
use crate::player::kill_cam::CueCause;
use crate::player::presenter::Presenter;
use crate::player::scene::{Background, Placed, Track};
use crate::wire::Birth;

/// The most actors that are drawn or waiting to be.
const TRACK_LIMIT: usize = 1 << 18;

impl<G: Game> Received<G> {
    /// Takes in the actors of the piece of `tick` that the replica has just applied.
    pub(super) fn pass_on_news(
        &mut self,
        rules: &Rules<G>,
        player: PlayerId,
        tick: Tick,
        presenter: &mut Presenter<G>,
    ) -> Result<(), Disconnect> {
        let Self { replica, updates, targets, .. } = self;
        let still_until = updates.still_until(tick, rules.rate());
        updates.add(tick, replica.news.is_complete);
        targets.take();
        if let Some(kill_cam) = &mut presenter.kill_cam {
            add_news(&mut kill_cam.past, replica, tick, still_until)?;
            replica.tick.into_iter().for_each(|newest| kill_cam.advance(newest));
        }

        let scene = &mut presenter.scene;
        let farewells = replica.news.farewells.iter().map(|farewell| farewell.state.id);
        let strangers: Vec<_> = farewells.filter(|id| !scene.background.get(*id).is_some_and(Track::is_open)).collect();
        add_news(&mut scene.background, replica, tick, still_until)?;
        scene.background.complete = Some(updates.complete);
        for id in strangers {
            // If the prediction has drawn its life, the past must not draw it again.
            let was_predicted = scene.foreground.has(id) || scene.foreground.final_body(id).is_some();
            if let Some(track) = scene.background.get_mut(id) {
                track.is_in_present = was_predicted;
            }
        }
        for &(id, _) in &replica.news.carried {
            let Some((actor, track)) = replica.world.get(id).zip(scene.background.get_mut(id)) else { continue };
            track.is_in_present = actor.is_in_present_for(player);
            if rules.keeps_position_of(rules.view(actor, tick)) {
                track.reach = Some(rules.reach(rules.view(actor, tick)).max(track.reach.unwrap_or(0.0)));
            }
        }
        Ok(())
    }

    /// Takes in that piece's cues.
    pub(super) fn pass_on_cues(&mut self, presenter: &mut Presenter<G>) {
        for heard in self.replica.news.cues.drain(..) {
            let is_new = presenter.confirm_cue(heard.cue.instance);
            if let Some(kill_cam) = &mut presenter.kill_cam {
                let cause = if is_new { CueCause::Unknown } else { CueCause::ThisPlayer };
                kill_cam.add_cue(heard.tick, heard.cue.clone(), cause);
            }
            if is_new {
                presenter.scene.play_on(heard.tick, heard.cue);
            }
        }
    }
}

fn add_news<G: Game>(
    background: &mut Background<G::Body>,
    replica: &Replica<G>,
    tick: Tick,
    still_until: Tick,
) -> Result<(), Disconnect> {
    let news = &replica.news;
    for Farewell { tick, state, birth } in &news.farewells {
        let is_known = background.get(state.id).is_some_and(Track::is_open);
        if let Some(birth) = birth.as_ref().filter(|_| background.get(state.id).is_none()) {
            add_birth::<G>(background, state, birth)?;
        }
        background.add_death(*tick, state, if is_known { still_until } else { Tick::ZERO });
    }
    for &(id, departure) in &news.departures {
        background.add_departure(tick, id, departure);
    }
    // Each birth is of an actor that was carried, in the same order.
    let mut births = news.births.iter().peekable();
    for &(id, mut change) in &news.carried {
        let birth = births.next_if(|(born, _)| *born == id);
        let Some(actor) = replica.world.get(id) else { continue };
        if let Some((_, birth)) = birth.filter(|_| background.get(id).is_none()) {
            add_birth::<G>(background, actor, birth)?;
            change.is_body_only = true;
        }
        background.add_state(tick, actor, still_until, change);
    }
    if background.len() > TRACK_LIMIT { Err(Disconnect::malformed("too many actors")) } else { Ok(()) }
}

fn add_birth<G: Game>(
    background: &mut Background<G::Body>,
    state: &Actor<G::Body>,
    birth: &Birth,
) -> Result<(), Disconnect> {
    background.add_birth(birth.tick, state, Placed::new(codec::decode(&birth.body)?, birth.teleports));
    Ok(())
}
