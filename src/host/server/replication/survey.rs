//! Finding which actors one client can see, which it has stopped seeing, and what has happened to each.

use slotmap::SecondaryMap;
use smallvec::SmallVec;

use super::WorldSnapshot;
use super::catalog::ListingKey;
use super::feed::Feed;
use super::foresight::Edition;
use super::sent_actor::{Presence, SentActor};
use crate::base::id::{ActorId, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::sim::{PlayerInput, Sight};
use crate::gameplay::world::Game;
use crate::wire::WINDOW;

/// What one survey has found of one actor.
#[derive(Clone, Copy, Default)]
struct SurveyResult {
    survey: u64,
    /// Its place among the feed's actors.
    place: Option<u32>,
    is_visible: bool,
    was_seen_to_end: bool,
}

/// Storage that is reused from one client to the next.
#[derive(Default)]
pub(super) struct Survey {
    number: u64,
    marks: SecondaryMap<ListingKey, SurveyResult>,
    /// Slots of the world, in order.
    visible: Vec<usize>,
    /// For each cue that the client may lack, the place of its target and its own, in order.
    pub(super) cues: Vec<(u32, u32)>,
}

impl Survey {
    pub(super) fn run<G: Game>(
        &mut self,
        snapshot: &WorldSnapshot<'_, G>,
        feed: &mut Feed,
        player: &PlayerInput<G::Input>,
    ) {
        self.number += 1;
        self.mark_visible(snapshot, feed, player);
        for key in feed.died.drain(..) {
            self.mark(key).into_iter().for_each(|mark| mark.was_seen_to_end = true);
        }
        let mut in_view = self.follow_known(snapshot, feed);

        // The newborn come first and stay together, since their entries will have the same bases.
        let mut born = std::mem::take(&mut feed.born);
        for key in born.drain(..) {
            if self.mark(key).is_some_and(|mark| mark.place.is_none() && (mark.is_visible || mark.was_seen_to_end))
                && let Some(place) = self.add(snapshot, feed, key, player.player)
            {
                feed.actors[place].has_birth = true;
                in_view += usize::from(!feed.actors[place].has_left());
            }
        }
        feed.born = born;
        if in_view < self.visible.len() {
            for index in 0..self.visible.len() {
                self.add(snapshot, feed, snapshot.catalog.present[self.visible[index]].1, player.player);
            }
        }
        self.take_in_deeds(snapshot, feed);
        self.list_cues(snapshot, feed, player.player);
    }

    /// There is none for a listing that has long been dropped.
    #[inline]
    fn mark(&mut self, key: ListingKey) -> Option<&mut SurveyResult> {
        let mark = self.marks.entry(key)?.or_default();
        if mark.survey != self.number {
            *mark = SurveyResult { survey: self.number, ..SurveyResult::default() };
        }
        Some(mark)
    }

    fn place(&mut self, key: ListingKey) -> Option<usize> {
        self.mark(key)?.place.map(|place| place as usize)
    }

    fn mark_visible<G: Game>(
        &mut self,
        snapshot: &WorldSnapshot<'_, G>,
        feed: &mut Feed,
        player: &PlayerInput<G::Input>,
    ) {
        let &WorldSnapshot { rules, world, catalog, .. } = snapshot;
        let viewer = player.viewer(rules, world);
        self.list_candidates(snapshot, player, &feed.owned);
        if rules.defs().sight.is_some() {
            let team = viewer.team();
            let is_seen = |actor| rules.team_sees(world, team, actor) || actor.is_owned_by(viewer.player);
            self.visible.retain(|&slot| is_seen(world.at(slot)));
        }
        self.visible.retain(|&slot| {
            let actor = world.at(slot);
            rules.hooks().can_see(viewer, rules.view(actor, world.tick)) || actor.is_owned_by(viewer.player)
        });
        if catalog.has_unsendable {
            self.visible.retain(|&slot| catalog.listings[catalog.present[slot].1].can_be_sent_to(viewer.player));
        }
        for &slot in &self.visible {
            let mark = SurveyResult { survey: self.number, is_visible: true, ..SurveyResult::default() };
            self.marks.insert(catalog.present[slot].1, mark);
        }
        feed.in_view.clear();
        if player.in_view.is_some() {
            feed.in_view.extend(self.visible.iter().map(|slot| world.ids()[*slot]));
        }
    }

    /// Fills `visible` with the actors that the game is to be asked about.
    fn list_candidates<G: Game>(
        &mut self,
        snapshot: &WorldSnapshot<'_, G>,
        player: &PlayerInput<G::Input>,
        owned: &[usize],
    ) {
        let (world, visibility) = (snapshot.world, &player.visibility);
        self.visible.clear();
        match (visibility.sight, &visibility.interest) {
            (None, None) => return self.visible.extend(0..world.ids().len()),
            (None, Some(interest)) => self.visible.extend(interest.iter().filter_map(|id| world.slot(*id))),
            (Some(sight), _) => {
                if let Some((locator, region)) = snapshot.rules.locator().zip(sight.region()) {
                    world.find(locator, &region, |id| {
                        self.visible.extend(world.slot(id).filter(|_| visibility.is_of_interest(id)));
                    });
                    self.visible.sort_unstable();
                    self.add_margin(snapshot, sight, player);
                }
            }
        }
        self.visible.extend(owned.iter().chain(snapshot.always_visible));
        // They come in a few runs that are in order, which the stable sort only merges.
        self.visible.sort();
        self.visible.dedup();
    }

    /// Adds the actors that were in view, and have left the range of `sight` but not its margin. Those in range must be
    /// listed already, in order.
    fn add_margin<G: Game>(&mut self, snapshot: &WorldSnapshot<'_, G>, sight: Sight, player: &PlayerInput<G::Input>) {
        let &WorldSnapshot { rules, world, .. } = snapshot;
        let (Some(margin), Some(in_view)) = (sight.region_with_margin(), &player.in_view) else { return };
        let mut in_range = self.visible.iter().map(|slot| world.ids()[*slot]).peekable();
        let has_left_range = |id: &ActorId| {
            while in_range.next_if(|near| near < id).is_some() {}
            in_range.peek() != Some(id)
        };
        let is_in_margin = |slot: &usize| rules.locate(world.at(*slot)).is_some_and(|point| margin.contains(point));
        let leavers = in_view.iter().copied().filter(has_left_range).filter(|id| player.visibility.is_of_interest(*id));
        let kept: SmallVec<[usize; 16]> = leavers.filter_map(|id| world.slot(id)).filter(is_in_margin).collect();
        self.visible.extend(kept);
    }

    /// Sees off the feed's actors that are out of view, and drops those of which the client has heard the last.
    /// Returns how many are in view.
    fn follow_known<G: Game>(&mut self, snapshot: &WorldSnapshot<'_, G>, feed: &mut Feed) -> usize {
        let tick = snapshot.world.tick;
        let mut kept = 0;
        let mut in_view = 0;
        let mut departed = 0;
        let oldest = tick - snapshot.rules.rate().ticks(WINDOW);
        feed.actors.retain_mut(|actor| {
            let mut unlisted = SurveyResult::default();
            let mark = self.mark(actor.listing).unwrap_or(&mut unlisted);
            if actor.presence == Presence::Hidden && mark.was_seen_to_end {
                // It came back into view just in time to end. The cues of that need the place where it did.
                see_off(snapshot, actor, true);
            } else if actor.has_left() {
                let is_old_news = !actor.was_sent() && actor.eventful < oldest;
                if actor.acknowledged() >= actor.eventful || is_old_news {
                    return false;
                }
                if mark.is_visible {
                    actor.presence = Presence::Arriving;
                    actor.start_over(tick);
                }
            } else if !mark.is_visible {
                if !actor.was_sent() && !mark.was_seen_to_end && actor.eventful == Tick::ZERO {
                    return false;
                }
                see_off(snapshot, actor, mark.was_seen_to_end);
            }
            mark.place = Some(kept);
            kept += 1;
            in_view += usize::from(mark.is_visible);
            departed += usize::from(actor.has_left() && actor.was_sent_news() && actor.eventful < oldest);
            true
        });
        feed.departed = departed;
        in_view
    }

    /// The place of an actor, which is added to the feed unless it is there.
    #[inline]
    fn add<G: Game>(
        &mut self,
        snapshot: &WorldSnapshot<'_, G>,
        feed: &mut Feed,
        key: ListingKey,
        player: PlayerId,
    ) -> Option<usize> {
        let mark = self.mark(key)?;
        if let Some(place) = mark.place {
            return Some(place as usize);
        }
        let listing = snapshot.catalog.listings.get(key)?;
        feed.last_serial = feed.last_serial.next();
        let mut actor = SentActor::new(feed.last_serial, listing.id, key, Presence::Arriving);
        if !mark.is_visible {
            see_off(snapshot, &mut actor, mark.was_seen_to_end);
            if listing.owner == Some(player) || listing.is_foreseen {
                actor.urgent = snapshot.world.tick;
            }
        }
        mark.place = Some(feed.actors.len() as u32);
        feed.actors.push(actor);
        Some(feed.actors.len() - 1)
    }

    /// Marks the actors that the player has touched or pushed.
    fn take_in_deeds<G: Game>(&mut self, snapshot: &WorldSnapshot<'_, G>, feed: &mut Feed) {
        let mut place_of = |id| self.place(snapshot.catalog.key(id)?);
        for place in feed.touched.drain(..).filter_map(&mut place_of) {
            feed.actors[place].urgent = snapshot.world.tick;
        }
        for (id, push) in feed.pushed.drain(..) {
            if let Some(actor) = place_of(id).map(|place| &mut feed.actors[place]).filter(|actor| !actor.has_left()) {
                actor.standing.get_or_insert_default().push(snapshot, push);
            }
        }
    }

    /// Drops the cues that the client has, and ties the new ones to their targets.
    fn list_cues<G: Game>(&mut self, snapshot: &WorldSnapshot<'_, G>, feed: &mut Feed, player: PlayerId) {
        let tick = snapshot.world.tick;
        self.cues.clear();
        let mut cues = std::mem::take(&mut feed.cues);
        cues.retain_mut(|pending| {
            // It is from an edit in a pause. All that follow it are too, so they need no places.
            if pending.tick > tick {
                return true;
            }
            let target = pending.cue.target;
            let is_new = pending.serial.is_none();
            let place = if is_new { self.add(snapshot, feed, target, player) } else { self.place(target) };
            let Some(place) = place else { return false };
            if is_new {
                // The client cancels a cue that it predicted if the first piece does not have it.
                if self.may_run(snapshot, feed, pending.cue.root, player) {
                    feed.actors[place].urgent = tick;
                }
                feed.actors[place].eventful = feed.actors[place].eventful.max(pending.tick);
            }
            let actor = &feed.actors[place];
            let is_due =
                *pending.serial.get_or_insert(actor.serial) == actor.serial && pending.tick > actor.acknowledged();
            if is_due {
                self.cues.push((place as u32, self.cues.len() as u32));
            }
            is_due
        });
        feed.cues = cues;
        self.cues.sort_unstable();
    }

    /// Whether the client may have been running an actor since the last update.
    fn may_run<G: Game>(
        &mut self,
        snapshot: &WorldSnapshot<'_, G>,
        feed: &Feed,
        key: ListingKey,
        player: PlayerId,
    ) -> bool {
        let listing = snapshot.catalog.listings.get(key);
        let is_run = |actor: &SentActor| {
            let is_simulated = matches!(actor.presence, Presence::InView(edition) if edition.is_simulated());
            is_simulated || actor.urgent > feed.reckoned
        };
        listing.is_some_and(|listing| listing.owner == Some(player))
            || self
                .place(key)
                .is_some_and(|place| is_run(&feed.actors[place]) || listing.is_some_and(|it| it.is_foreseen))
    }
}

fn see_off<G: Game>(snapshot: &WorldSnapshot<'_, G>, actor: &mut SentActor, was_seen_to_end: bool) {
    let tick = snapshot.world.tick;
    let was = actor.presence;
    actor.presence = if was_seen_to_end { Presence::Ended } else { Presence::Hidden };
    // A last state is told as a watcher knows it, so it can build on no other edition.
    if !was_seen_to_end || was != Presence::InView(Edition::WATCHED) {
        actor.start_over(tick);
    }
    if matches!(was, Presence::InView(edition) if edition.is_simulated()) {
        actor.urgent = tick;
    }
    actor.eventful = tick;
    actor.standing = None;
}
