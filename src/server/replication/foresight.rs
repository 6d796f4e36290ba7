//! Which actors a client foresees, and how they are encoded for it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::WorldSnapshot;
use super::catalog::{Encoder, Version};
use super::feed::{Feed, SentActor};
use crate::actor::{Actor, Foresight, Timeline};
use crate::codec::Payload;
use crate::id::ActorId;
use crate::prediction::Origin;
use crate::protocol::WINDOW;
use crate::sim::Placement;
use crate::tick::{Moment, Tick};
use crate::world::{Fault, Game, Viewer};

/// The most actors that one client foresees.
const FORESEEN_LIMIT: usize = 256;
/// How long a pushed actor stays foreseen. By then the past that its pusher draws has caught up with the push.
const PUSH_LASTS: Duration = Duration::from_millis(750);

/// Which encoding of an actor a client is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Edition {
    Owned,
    Chosen,
    Pushed,
    Nudged,
    Watched,
}

impl Edition {
    pub(super) fn is_simulated(self) -> bool {
        self != Self::Watched
    }

    fn is_foreseen(self) -> bool {
        matches!(self, Self::Chosen | Self::Pushed | Self::Nudged)
    }

    /// Whether shots meet the actor in the present.
    fn is_present(self) -> bool {
        !matches!(self, Self::Nudged | Self::Watched)
    }
}

/// What is kept of one actor's timeline on one client.
#[derive(Default)]
pub(super) struct Standing {
    /// There is none while the actor is out of view.
    pub(super) edition: Option<Edition>,
    pushed_until: Tick,
    /// The moment that the client was drawing at a push since the last update.
    pushed_at: Option<Moment>,
    /// The moment that the client was drawing when the actor last changed timeline, for as long as a shot may ask.
    switched: Option<Moment>,
}

impl Standing {
    /// Takes in a push, made when the client was drawing `moment`.
    pub(super) fn push<G: Game>(&mut self, snapshot: &WorldSnapshot<'_, G>, moment: Moment) {
        self.pushed_at.get_or_insert(moment);
        self.hold(snapshot);
    }

    fn hold<G: Game>(&mut self, snapshot: &WorldSnapshot<'_, G>) {
        self.pushed_until = snapshot.world.tick + snapshot.rules.rate().ticks(PUSH_LASTS);
    }
}

/// The choice of timelines for one update of one client.
pub(super) struct Choice<'a, G: Game> {
    snapshot: &'a WorldSnapshot<'a, G>,
    viewer: Viewer<'a, G::Body>,
    origin: Origin,
    /// About what the client will be drawing when this update reaches it.
    drawn: Moment,
    /// Those that are foreseen already keep their places, so this is for the others.
    room: usize,
    wanted: usize,
    foreseen: usize,
}

impl<'a, G: Game> Choice<'a, G> {
    pub(super) fn new(
        snapshot: &'a WorldSnapshot<'a, G>,
        viewer: Viewer<'a, G::Body>,
        origin: Origin,
        feed: &Feed,
    ) -> Self {
        let drawn = (snapshot.world.tick - 2 * u64::from(feed.ticks_per_update)).into();
        Self { snapshot, viewer, origin, drawn, room: FORESEEN_LIMIT - feed.foreseen, wanted: 0, foreseen: 0 }
    }

    /// Decides on `actor`, and notes in `placements` how it is drawn if that is not plain.
    #[inline]
    pub(super) fn decide(
        &mut self,
        actor: &Actor<G::Body>,
        replica: &mut SentActor,
        placements: &mut Vec<Placement>,
    ) -> Edition {
        let tick = self.snapshot.world.tick;
        let standing = &mut replica.standing;
        let edition = self.admit(self.wish(actor, standing), standing);
        // A client that pushes does not wait to be told.
        let start = standing.pushed_at.take().unwrap_or(self.drawn);
        let before = standing.edition.replace(edition).unwrap_or(edition);
        if before.is_simulated() != edition.is_simulated() {
            // Until it hears of this, the client would go on running the actor from an older tick than the others.
            replica.urgent = tick;
        }
        if before.is_present() != edition.is_present() {
            standing.switched = Some(start);
        }
        standing.switched.take_if(|start| start.tick() + self.snapshot.switch_memory < tick);
        if (edition.is_present() && edition != Edition::Owned) || standing.switched.is_some() {
            placements.push(Placement {
                actor: actor.id,
                is_present: edition.is_present(),
                switched: standing.switched,
            });
        }
        edition
    }

    #[inline]
    fn wish(&self, actor: &Actor<G::Body>, standing: &mut Standing) -> Edition {
        let WorldSnapshot { rules, world, .. } = self.snapshot;
        if actor.is_owned_by(self.viewer.player) {
            return Edition::Owned;
        }
        if actor.roles.is_foreseen || rules.game().foresees(self.viewer, rules.view(actor, world.tick)) {
            return Edition::Chosen;
        }
        if standing.pushed_until <= world.tick {
            return Edition::Watched;
        }
        // A knockback goes on for as long as the ability that the player started on the actor does.
        let mut started = actor.activations.iter().filter(|it| it.first_key.current().origin() == self.origin);
        if started.any(|it| rules.defs().terms(it.ability).is_some_and(|terms| terms.is_public)) {
            standing.hold(self.snapshot);
            return Edition::Pushed;
        }
        let is_steered = self.snapshot.input.driving(actor).is_some();
        if is_steered && !standing.edition.is_some_and(Edition::is_present) { Edition::Nudged } else { Edition::Pushed }
    }

    #[inline]
    fn admit(&mut self, wish: Edition, standing: &Standing) -> Edition {
        if !wish.is_foreseen() {
            return wish;
        }
        self.wanted += 1;
        if !standing.edition.is_some_and(Edition::is_foreseen) {
            let Some(room) = self.room.checked_sub(1) else { return Edition::Watched };
            self.room = room;
        }
        self.foreseen += 1;
        wish
    }

    /// Returns a fault if the game has just gone past the limit.
    pub(super) fn finish(self, feed: &mut Feed) -> Option<Fault> {
        let Self { viewer, wanted, foreseen, .. } = self;
        feed.foreseen = foreseen;
        let was_over = std::mem::replace(&mut feed.is_over_limit, wanted > FORESEEN_LIMIT);
        let fault = Fault::TooManyForeseen { player: viewer.player, wanted, limit: FORESEEN_LIMIT };
        (feed.is_over_limit && !was_over).then_some(fault)
    }
}

/// The encodings of foreseen actors. Each is made when a client first needs it in a snapshot.
pub(super) struct ForeseenVersions<G: Game> {
    encoder: Encoder<G>,
    /// Each with the tick that it is up to date for.
    known: BTreeMap<(ActorId, Edition), (Option<Tick>, Arc<Version>)>,
}

impl<G: Game> ForeseenVersions<G> {
    pub(super) fn new() -> Self {
        // Their numbers never meet the catalog's.
        Self { encoder: Encoder::new(1 << 63), known: BTreeMap::new() }
    }

    pub(super) fn begin(&mut self, snapshot: &WorldSnapshot<'_, G>) {
        let oldest = snapshot.world.tick - snapshot.rules.rate().ticks(WINDOW);
        self.known.retain(|(id, _), (tick, _)| *tick >= Some(oldest) && snapshot.world.get(*id).is_some());
    }

    pub(super) fn get(
        &mut self,
        snapshot: &WorldSnapshot<'_, G>,
        actor: &Actor<G::Body>,
        edition: Edition,
    ) -> &Arc<Version> {
        let blank = || (None, Arc::clone(&snapshot.catalog.blank));
        let (tick, version) = self.known.entry((actor.id, edition)).or_insert_with(blank);
        if tick.replace(snapshot.world.tick) != Some(snapshot.world.tick) {
            let foresight = match edition {
                Edition::Chosen => Foresight::Chosen(guess_input(snapshot, actor)),
                Edition::Nudged => Foresight::Nudged,
                _ => Foresight::Pushed,
            };
            let _reported_by_the_catalog =
                self.encoder.update(snapshot.rules, actor, Timeline::Foreseen, Some(foresight), version);
        }
        version
    }
}

/// What others are to take for the next input of `actor`.
fn guess_input<G: Game>(snapshot: &WorldSnapshot<'_, G>, actor: &Actor<G::Body>) -> Option<Payload> {
    let mut input = snapshot.rules.repeated(snapshot.input.driving(actor)?);
    snapshot.rules.game().redact_input(&mut input);
    Payload::encode(&input).ok()
}
