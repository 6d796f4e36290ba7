//! The first stage of an update: which actors one client sees, and in which edition.

use super::edition::{Edition, Handling};
use super::snapshot::WorldSnapshot;
use crate::base::id::{ActorId, Audience};
use crate::gameplay::actor::Actor;
use crate::gameplay::sim::{PlayerInput, Sight};
use crate::gameplay::team::Team;
use crate::gameplay::world::{Game, Viewer};

/// The slots of the actors that fog leaves to each team, in order. They are found once for all of its players.
#[derive(Default)]
pub(super) struct TeamViews(Vec<(Option<Team>, Vec<usize>)>);

impl TeamViews {
    /// It has none for a game with no fog, nor for a player with limits of their own, who is asked about fewer actors.
    pub(super) fn new<'p, G: Game>(
        snapshot: &WorldSnapshot<'_, G>,
        players: impl Iterator<Item = &'p PlayerInput<G::Input>>,
    ) -> Self {
        let &WorldSnapshot { rules, world, .. } = snapshot;
        let mut views = Self::default();
        if rules.defs().sight.is_none() {
            return views;
        }
        for player in players.filter(|player| !player.visibility.has_limits()) {
            let team = player.viewer(rules, world).team();
            if views.of(team).is_none() {
                let seen = (0..world.ids().len()).filter(|slot| rules.team_sees(world, team, world.at(*slot)));
                views.0.push((team, seen.collect()));
            }
        }
        views
    }

    fn of(&self, team: Option<Team>) -> Option<&[usize]> {
        self.0.iter().find(|view| view.0 == team).map(|view| &view.1[..])
    }
}

/// What one client sees. Its storage is reused for the next.
#[derive(Default)]
pub(super) struct Outlook {
    /// For each slot that is visible, the edition that the game wishes for. A push or a limit can still change that.
    editions: Vec<Option<Edition>>,
    /// The slots that were considered, in order, unless all were.
    candidates: Option<Vec<usize>>,
    visible: usize,
    /// It is empty between clients.
    found: SlotSet,
}

impl Outlook {
    /// There is none for an actor that is hidden.
    #[inline]
    pub(super) fn edition(&self, slot: u32) -> Option<Edition> {
        self.editions[slot as usize]
    }

    /// The same for each slot.
    #[inline]
    pub(super) fn editions(&self) -> &[Option<Edition>] {
        &self.editions
    }

    /// How many actors are visible.
    pub(super) fn count(&self) -> usize {
        self.visible
    }

    /// Their slots, in order.
    pub(super) fn slots(&self) -> impl Iterator<Item = usize> {
        let all = 0..if self.candidates.is_none() { self.editions.len() } else { 0 };
        all.chain(self.candidates.iter().flatten().copied()).filter(|slot| self.editions[*slot].is_some())
    }

    pub(super) fn look<G: Game>(
        &mut self,
        snapshot: &WorldSnapshot<'_, G>,
        teams: &TeamViews,
        player: &PlayerInput<G::Input>,
    ) {
        let &WorldSnapshot { rules, world, .. } = snapshot;
        let catalog = snapshot.encoded.catalog;
        let viewer = player.viewer(rules, world);
        if player.visibility.has_limits() || rules.defs().sight.is_some() {
            let mut candidates = self.clear(world.ids().len());
            find_candidates(snapshot, teams, player, &mut self.found);
            self.found.drain_into(&mut candidates);
            candidates.iter().for_each(|&slot| self.editions[slot] = catalog.usual_editions[slot]);
            self.visible = candidates.len();
            self.candidates = Some(candidates);
        } else {
            self.editions.clone_from(&catalog.usual_editions);
            self.visible = self.editions.len();
            self.candidates = None;
        }
        catalog.owned_by(player.player).for_each(|slot| self.editions[slot] = Some(Edition::OWNED));

        // For a game that writes neither method, the compiler leaves nothing of this walk.
        self.review(snapshot, |actor, edition| {
            let actor = rules.view(actor, world.tick);
            if !rules.hooks().can_see(viewer, actor) {
                *edition = None;
            } else if *edition == Some(Edition::WATCHED) && rules.hooks().foresees(viewer, actor) {
                *edition = Some(Edition { handling: Handling::Chosen, is_allied: false });
            }
        });
        if viewer.member().is_some() {
            self.find_allies(snapshot, viewer);
        }
        for &slot in catalog.unsendable.iter().filter(|slot| !catalog.at(**slot).can_be_sent_to(player.player)) {
            self.visible -= usize::from(self.editions[slot].take().is_some());
        }
    }

    fn find_allies<G: Game>(&mut self, snapshot: &WorldSnapshot<'_, G>, viewer: Viewer<'_, G::Body>) {
        let &WorldSnapshot { rules, world, .. } = snapshot;
        self.review(snapshot, |actor, edition| {
            if let Some(edition) = edition {
                edition.is_allied = rules.audience(viewer, rules.view(actor, world.tick)) == Audience::Allies;
            }
        });
    }

    /// Hides all of so many `slots`, and returns an empty list for candidates.
    fn clear(&mut self, slots: usize) -> Vec<usize> {
        let mut candidates = self.candidates.take().unwrap_or_else(|| {
            self.editions.clear();
            Vec::new()
        });
        candidates.drain(..).for_each(|slot| self.editions[slot] = None);
        self.editions.resize(slots, None);
        candidates
    }

    /// Lets `change` hide each visible actor that is not the client's own, or give it another edition.
    #[inline]
    fn review<G: Game>(
        &mut self,
        snapshot: &WorldSnapshot<'_, G>,
        change: impl Fn(&Actor<G::Body>, &mut Option<Edition>),
    ) {
        let mut hidden = 0;
        let mut visit = |actor, edition: &mut Option<Edition>| {
            if edition.is_some_and(|edition| edition.handling != Handling::Owned) {
                change(actor, edition);
                hidden += usize::from(edition.is_none());
            }
        };
        match &self.candidates {
            Some(slots) => slots.iter().for_each(|&slot| visit(snapshot.world.at(slot), &mut self.editions[slot])),
            None => snapshot.world.by_slot().zip(&mut self.editions).for_each(|(actor, edition)| visit(actor, edition)),
        }
        self.visible -= hidden;
    }
}

/// A set of slots, which gives them back in order.
#[derive(Default)]
struct SlotSet(Vec<u64>);

impl SlotSet {
    #[inline]
    fn add(&mut self, slot: usize) {
        if slot / 64 >= self.0.len() {
            self.0.resize(slot / 64 + 1, 0);
        }
        self.0[slot / 64] |= 1 << (slot % 64);
    }

    /// Empties it into `slots`.
    fn drain_into(&mut self, slots: &mut Vec<usize>) {
        for (index, word) in self.0.iter_mut().enumerate() {
            while *word != 0 {
                slots.push(64 * index + word.trailing_zeros() as usize);
                *word &= *word - 1;
            }
        }
    }
}

/// Finds the slots that the player's limits and fog let through, with those of their own actors.
fn find_candidates<G: Game>(
    snapshot: &WorldSnapshot<'_, G>,
    teams: &TeamViews,
    player: &PlayerInput<G::Input>,
    found: &mut SlotSet,
) {
    let &WorldSnapshot { rules, world, .. } = snapshot;
    let catalog = snapshot.encoded.catalog;
    let visibility = &player.visibility;
    let team = player.viewer(rules, world).team();
    catalog.owned_by(player.player).for_each(|slot| found.add(slot));
    if !visibility.has_limits() {
        return teams.of(team).into_iter().flatten().for_each(|slot| found.add(*slot));
    }
    let has_fog = rules.defs().sight.is_some();
    let mut offer = |slot: usize| {
        if !has_fog || rules.team_sees(world, team, world.at(slot)) {
            found.add(slot);
        }
    };
    catalog.always_visible.iter().copied().for_each(&mut offer);
    let offer = |id| catalog.slot(id).into_iter().for_each(&mut offer);
    match visibility.sight {
        Some(sight) => find_in_sight(snapshot, sight, player, offer),
        None => visibility.interest.iter().flatten().copied().for_each(offer),
    }
}

/// Finds the actors of interest that are in range, or that were in view and have not left the margin.
fn find_in_sight<G: Game>(
    snapshot: &WorldSnapshot<'_, G>,
    sight: Sight,
    player: &PlayerInput<G::Input>,
    mut found: impl FnMut(ActorId),
) {
    let (Some(locator), Some(range), Some(margin)) =
        (snapshot.rules.locator(), sight.region(), sight.region_with_margin())
    else {
        return;
    };
    let was_in_view = |id| player.in_view.as_ref().is_some_and(|ids| ids.binary_search(&id).is_ok());
    snapshot.world.find_with_points(locator, &margin, |id, point| {
        if (range.contains(point) || was_in_view(id)) && player.visibility.is_of_interest(id) {
            found(id);
        }
    });
}
