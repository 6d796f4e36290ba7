//! Which actors a client foresees, and how they are encoded for it.

use std::sync::PoisonError;
use std::time::Duration;

use super::WorldSnapshot;
use super::catalog::{ActorEncoder, Listing};
use super::feed::{Feed, Push};
use super::sent_actor::{Presence, SentActor};
use crate::base::codec::{CodecError, Payload};
use crate::base::id::Audience;
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::{Actor, Foresight, Standpoint, Timeline};
use crate::gameplay::sim::{Placement, PlayerInput};
use crate::gameplay::world::{Fault, Game, Viewer};
use crate::prediction::Origin;

/// The most actors that one client foresees.
const FORESEEN_LIMIT: usize = 256;
/// How long a pushed actor stays foreseen. By then the past that its pusher draws has caught up with the push.
const PUSH_LASTS: Duration = Duration::from_millis(750);

/// Which encoding of an actor a client is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Edition {
    pub(super) handling: Handling,
    /// The player controls an ally of the actor, and does not own it.
    pub(super) is_allied: bool,
}

impl Edition {
    pub(super) const WATCHED: Self = Self { handling: Handling::Watched, is_allied: false };

    pub(super) fn is_simulated(self) -> bool {
        self.handling.is_simulated()
    }

    /// Its place among the editions that are foreseen, if it is one.
    pub(super) fn among_foreseen(self) -> Option<usize> {
        let place = Handling::FORESEEN.iter().position(|handling| *handling == self.handling)?;
        Some(2 * place + usize::from(self.is_allied))
    }
}

/// What a client does with an actor, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Handling {
    Owned,
    Chosen,
    Pushed,
    Displaced,
    Watched,
}

impl Handling {
    const FORESEEN: [Self; 3] = [Self::Chosen, Self::Pushed, Self::Displaced];

    fn is_simulated(self) -> bool {
        self != Self::Watched
    }

    fn is_foreseen(self) -> bool {
        Self::FORESEEN.contains(&self)
    }

    /// Whether shots meet the actor in the present.
    fn is_present(self) -> bool {
        !matches!(self, Self::Displaced | Self::Watched)
    }
}

/// What is kept of one actor's timeline on one client.
#[derive(Default)]
pub(super) struct TimelineState {
    pushed_until: Tick,
    displaced_until: Tick,
    /// The moment that the client was drawing at a push since the last update.
    pushed_at: Option<Moment>,
    /// The moments that the client was drawing when the actor changed timeline, for as long as a shot may ask.
    switches: Vec<Moment>,
}

impl TimelineState {
    pub(super) fn push<G: Game>(&mut self, snapshot: &WorldSnapshot<'_, G>, push: Push) {
        match push {
            Push::IntoPresent(drawn) => {
                self.pushed_at.get_or_insert(drawn);
                self.pushed_until = push_ends(snapshot);
            }
            Push::Displaced => self.displaced_until = push_ends(snapshot),
        }
    }
}

fn push_ends<G: Game>(snapshot: &WorldSnapshot<'_, G>) -> Tick {
    snapshot.world.tick + snapshot.rules.rate().ticks(PUSH_LASTS)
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
    /// How the actors are drawn for which that is not plain.
    placements: Vec<Placement>,
}

impl<'a, G: Game> Choice<'a, G> {
    pub(super) fn new(snapshot: &'a WorldSnapshot<'a, G>, player: &PlayerInput<G::Input>, feed: &Feed) -> Self {
        Self {
            snapshot,
            viewer: player.viewer(snapshot.rules, snapshot.world),
            origin: player.origin,
            drawn: (snapshot.world.tick - 2 * u64::from(feed.ticks_per_update)).into(),
            room: FORESEEN_LIMIT - feed.foreseen,
            wanted: 0,
            foreseen: 0,
            placements: Vec::new(),
        }
    }

    /// Decides on an actor that is in view.
    #[inline]
    pub(super) fn decide(&mut self, listing: &Listing, sent: &mut SentActor, encoder: &mut ActorEncoder<G>) -> Edition {
        let WorldSnapshot { rules, world, .. } = self.snapshot;
        let Some(slot) = listing.slot else { return Edition::WATCHED };
        let is_owned = listing.owner == Some(self.viewer.player);
        let is_chosen = || rules.hooks().foresees(self.viewer, rules.view(world.at(slot), world.tick));
        let wish = match () {
            () if is_owned => Handling::Owned,
            () if listing.is_foreseen || is_chosen() => Handling::Chosen,
            () => Handling::Watched,
        };
        let is_allied =
            listing.has_team && rules.audience(self.viewer, rules.view(world.at(slot), world.tick)) == Audience::Allies;
        if matches!(sent.presence, Presence::InView(had) if had.is_allied != is_allied) {
            sent.start_over(world.tick);
        }
        let wish = Edition { handling: wish, is_allied };
        if wish.handling == Handling::Watched && sent.standing.is_none() {
            sent.presence = Presence::InView(wish);
            return wish;
        }
        let edition = self.weigh(wish, world.at(slot), sent);
        self.encode(listing, world.at(slot), edition, encoder);
        edition
    }

    /// Decides on an actor that is more than watched, or lately was.
    fn weigh(&mut self, wish: Edition, actor: &Actor<G::Body>, sent: &mut SentActor) -> Edition {
        let Edition { handling: wish, is_allied } = wish;
        let tick = self.snapshot.world.tick;
        let had = if let Presence::InView(edition) = sent.presence { Some(edition.handling) } else { None };
        let mut standing = sent.standing.take().unwrap_or_default();
        let wish = if wish == Handling::Watched { self.follow_push(actor, &mut standing) } else { wish };
        let handling = self.admit(wish, had);
        let edition = Edition { handling, is_allied };
        sent.presence = Presence::InView(edition);

        // A client that pushes does not wait to be told.
        let start = standing.pushed_at.take().unwrap_or(self.drawn);
        let before = had.unwrap_or(handling);
        if before != handling {
            sent.start_over(tick);
        }
        if before.is_simulated() != handling.is_simulated() {
            // Until it hears of this, the client would go on running the actor from an older tick than the others.
            sent.urgent = tick;
        }
        if before.is_present() != handling.is_present() {
            standing.switches.push(start);
        }
        let forgotten = standing.switches.iter().take_while(|start| start.tick() + self.snapshot.switch_memory < tick);
        standing.switches.drain(..forgotten.count());
        let mut switched_before = standing.switches.clone();
        let switched = switched_before.pop();
        let is_present = handling.is_present();
        if (is_present && handling != Handling::Owned) || switched.is_some() {
            self.placements.push(Placement { actor: actor.id, is_present, switched, switched_before });
        }
        if wish != Handling::Watched || switched.is_some() {
            sent.standing = Some(standing);
        }
        edition
    }

    fn follow_push(&self, actor: &Actor<G::Body>, standing: &mut TimelineState) -> Handling {
        let WorldSnapshot { rules, world, .. } = self.snapshot;
        let (handling, until) = match standing {
            TimelineState { pushed_until, .. } if *pushed_until > world.tick => (Handling::Pushed, pushed_until),
            TimelineState { displaced_until, .. } if *displaced_until > world.tick => {
                (Handling::Displaced, displaced_until)
            }
            _ => return Handling::Watched,
        };
        // A knockback goes on for as long as the ability that the player started on the actor does.
        let mut started = actor.activations.iter().filter(|it| it.first_key.current().origin() == self.origin);
        if started.any(|it| rules.defs().terms(it.ability).is_some_and(|terms| terms.is_public)) {
            *until = push_ends(self.snapshot);
        }
        handling
    }

    fn admit(&mut self, wish: Handling, had: Option<Handling>) -> Handling {
        if !wish.is_foreseen() {
            return wish;
        }
        self.wanted += 1;
        if !had.is_some_and(Handling::is_foreseen) {
            let Some(room) = self.room.checked_sub(1) else { return Handling::Watched };
            self.room = room;
        }
        self.foreseen += 1;
        wish
    }

    /// Brings a foreseen edition up to date, unless that has been done for another client.
    fn encode(&self, listing: &Listing, actor: &Actor<G::Body>, edition: Edition, encoder: &mut ActorEncoder<G>) {
        let Some(index) = edition.among_foreseen() else { return };
        let stamp = self.snapshot.catalog.stamp;
        let mut editions = listing.foreseen.lock().unwrap_or_else(PoisonError::into_inner);
        let (snapshot, versions) = &mut editions.get_or_insert_default()[index];
        if std::mem::replace(snapshot, stamp.snapshot) == stamp.snapshot {
            return;
        }
        let foresight = match edition.handling {
            Handling::Chosen => Foresight::Chosen(guess_input(self.snapshot, actor)),
            Handling::Displaced => Foresight::Displaced,
            _ => Foresight::Pushed,
        };
        let audience = if edition.is_allied { Audience::Allies } else { Audience::Everyone };
        let standpoint = Standpoint { timeline: Timeline::Foreseen, audience };
        if let Some(encoded) = encoder.encode(self.snapshot.rules, actor, standpoint, Some(foresight)) {
            stamp.add(encoded, versions);
        }
    }

    /// Reports a fault if the game has just gone past the limit.
    pub(super) fn finish(self, feed: &mut Feed) {
        let Self { snapshot, viewer, wanted, foreseen, mut placements, .. } = self;
        placements.sort_unstable_by_key(|placement| placement.actor);
        feed.placements = Some(placements);
        feed.foreseen = foreseen;
        let was_over = std::mem::replace(&mut feed.is_over_limit, wanted > FORESEEN_LIMIT);
        if feed.is_over_limit && !was_over {
            snapshot.rules.hooks().report(Fault::TooManyForeseen {
                player: viewer.player,
                wanted,
                limit: FORESEEN_LIMIT,
            });
        }
    }
}

/// What others are to take for the next input of `actor`.
fn guess_input<G: Game>(snapshot: &WorldSnapshot<'_, G>, actor: &Actor<G::Body>) -> Option<Payload> {
    let mut input = snapshot.rules.repeated(snapshot.input.driving(actor)?);
    snapshot.rules.hooks().change_input("`Game::redact_input`", &mut input, G::redact_input);
    let guess = Payload::encode(&input).and_then(|guess| guess.decode::<G::Input>().map(|_| guess));
    let fault =
        |error: CodecError| Fault::BadData { what: format!("the input of {}", actor.id), cause: error.to_string() };
    guess.map_err(|error| snapshot.rules.hooks().report(fault(error))).ok()
}
