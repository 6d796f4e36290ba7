//! What the rules know of where bodies are, and of which can be shot at.

use std::sync::Arc;

use super::mistakes::Mistakes;
use super::{Game, Hooks};
use crate::base::space::{Locator, Point};
use crate::gameplay::ability::AimKind;
use crate::gameplay::actor::Definitions;
use crate::gameplay::filter::Filter;
use crate::gameplay::tag::TagQuery;

/// Suits a game in metres. Any size gives the same answers.
const USUAL_CELL_SIZE: f32 = 8.0;

#[derive(Clone)]
pub(super) struct Places<B> {
    /// It is the one that the game gave, with its panics caught.
    pub(super) locator: Option<Locator<B>>,
    pub(super) given_locator: Option<Locator<B>>,
    pub(super) targets: Vec<TagQuery>,
    /// The tags of the actors that an ability can be aimed at.
    pub(super) aimed_at: Vec<TagQuery>,
    /// Some step meets actors whatever their tags, so each that is not intangible is a target.
    pub(super) targets_all: bool,
    pub(super) keeps_positions: bool,
    /// Whether any ability ticks last, and so may ask how targets have moved.
    pub(super) notes_travel: bool,
}

impl<B: Clone> Places<B> {
    /// A copy whose locator's panics are reported to `hooks`.
    pub(super) fn reporting_to<G: Game<Body = B>>(&self, hooks: &Arc<Hooks<G>>) -> Self {
        Self { locator: self.given_locator.as_ref().map(|given| hooks.guard(given)), ..self.clone() }
    }
}

type PositionFn<G> = fn(&G, &<G as Game>::Body) -> Point;
pub(super) type PlaceFn<G> = fn(&G, &mut <G as Game>::Body, Point);

/// What a builder has been told of them.
pub(super) struct PlacesBuilder<G: Game> {
    pub(super) places: Places<G::Body>,
    pub(super) fallback: Option<PositionFn<G>>,
    pub(super) placer: Option<PlaceFn<G>>,
}

impl<G: Game> Clone for PlacesBuilder<G> {
    fn clone(&self) -> Self {
        Self { places: self.places.clone(), ..*self }
    }
}

impl<G: Game> PlacesBuilder<G> {
    pub(super) fn new() -> Self {
        let places = Places {
            locator: None,
            given_locator: None,
            targets: Vec::new(),
            aimed_at: Vec::new(),
            targets_all: false,
            keeps_positions: false,
            notes_travel: false,
        };
        Self { places, fallback: None, placer: None }
    }

    pub(super) fn locates(&self) -> bool {
        self.places.given_locator.is_some() || self.fallback.is_some()
    }

    /// Makes targets of the actors that a step's `filter` may meet, so that it finds them as its player drew them.
    pub(super) fn meet(&mut self, filter: &Filter) {
        match filter.query() {
            Some(query) if self.places.targets.contains(&query) => {}
            Some(query) => self.places.targets.push(query),
            None => self.places.targets_all = true,
        }
        self.places.keeps_positions = true;
    }

    pub(super) fn build(self, hooks: &Arc<Hooks<G>>, defs: &Definitions, mistakes: &mut Mistakes) -> Places<G::Body> {
        let Self { mut places, fallback, .. } = self;
        if let (None, Some(position)) = (&places.given_locator, fallback) {
            let game = Arc::clone(&hooks.game);
            let position = Arc::new(move |body: &G::Body| position(&game, body));
            places.given_locator = Some(Locator { cell_size: USUAL_CELL_SIZE, position });
        }
        if places.given_locator.is_none() && (places.keeps_positions || !places.targets.is_empty()) {
            mistakes.add("position", "of a target", "is not known; call `locate`");
        }
        for (_, name, terms) in defs.abilities.iter() {
            let Some(aim) = terms.as_ref().and_then(|terms| terms.aim.as_ref()) else { continue };
            if places.given_locator.is_none() && aim.kind != AimKind::Direction {
                mistakes.add("ability", name, "has a range, and the rules do not know where bodies are; call `locate`");
            }
            let query = TagQuery::all(aim.filter.query());
            if aim.kind == AimKind::Actor && !places.aimed_at.contains(&query) {
                places.aimed_at.push(query);
                places.keeps_positions = true;
            }
        }
        if places.given_locator.is_none() && defs.sight.is_some() {
            mistakes.add("sight", "of teams", "needs to know where bodies are; call `locate`");
        }
        let notes_travel = defs.abilities.defined().any(|terms| terms.ticks_last);
        Places { notes_travel, ..places }.reporting_to(hooks)
    }
}
