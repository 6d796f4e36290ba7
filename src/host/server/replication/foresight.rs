//! Which actors a client foresees, and how they are encoded for it.

use std::time::Duration;

use super::edition::{Edition, Handling};
use super::encoder::ActorEncoder;
use super::happenings::Push;
use super::lineup::Lineup;
use super::single::{Presence, Single, TimelineState};
use super::snapshot::WorldSnapshot;
use super::survey::Findings;
use crate::base::codec::{CodecError, Payload};
use crate::base::id::{Audience, PlayerId};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::{Actor, Foresight, GuessedInput, Standpoint, Timeline};
use crate::gameplay::sim::{Placement, PlayerInput};
use crate::gameplay::world::{Fault, Game};
use crate::prediction::Origin;

/// The most actors that one client foresees.
const FORESEEN_LIMIT: usize = 256;
/// How long a pushed actor stays foreseen. By then the past that its pusher draws has caught up with the push.
const PUSH_LASTS: Duration = Duration::from_millis(750);

/// How one client stands with the limit on what it foresees.
#[derive(Default)]
pub(super) struct ForesightLimit {
    foreseen: usize,
    /// The game wanted more.
    is_passed: bool,
}

/// The choice of timelines for one update of one client.
pub(super) struct Choice<'a, G: Game> {
    snapshot: &'a WorldSnapshot<'a, G>,
    limit: &'a mut ForesightLimit,
    player: PlayerId,
    origin: Origin,
    /// About what the client will be drawing when this update reaches it.
    drawn: Moment,
    /// Those that are foreseen already keep their places, so this is for the others.
    room: usize,
    wanted: usize,
    foreseen: usize,
    placements: Vec<Placement>,
}

impl<'a, G: Game> Choice<'a, G> {
    pub(super) fn new(
        snapshot: &'a WorldSnapshot<'a, G>,
        player: &PlayerInput<G::Input>,
        ticks_per_update: u16,
        limit: &'a mut ForesightLimit,
    ) -> Self {
        Self {
            snapshot,
            player: player.player,
            origin: player.origin,
            drawn: (snapshot.world.tick - 2 * u64::from(ticks_per_update)).into(),
            room: FORESEEN_LIMIT - limit.foreseen,
            limit,
            wanted: 0,
            foreseen: 0,
            placements: Vec::new(),
        }
    }

    /// Gives an edition to each actor that the survey has left undecided. Returns how those are drawn for which that is not
    /// plain, in order of id.
    pub(super) fn run(
        mut self,
        findings: &Findings,
        lineup: &mut Lineup,
        encoder: &mut ActorEncoder<G>,
    ) -> Vec<Placement> {
        let singles = &mut lineup.baselines.singles;
        for &(key, push) in &findings.pushes {
            self.push(singles[key].timeline.get_or_insert_default(), push);
        }
        for &(key, slot, wish) in &findings.undecided {
            self.decide(&mut singles[key], slot as usize, wish, encoder);
        }
        self.check_limit();
        self.placements.sort_unstable_by_key(|placement| placement.actor);
        self.placements
    }

    fn push(&self, standing: &mut TimelineState, push: Push) {
        match push {
            Push::IntoPresent(drawn) => {
                standing.pushed_at.get_or_insert(drawn);
                standing.pushed_until = self.push_ends();
            }
            Push::Displaced => standing.displaced_until = self.push_ends(),
        }
    }

    fn push_ends(&self) -> Tick {
        self.snapshot.world.tick + self.snapshot.rules.rate().ticks(PUSH_LASTS)
    }

    fn decide(&mut self, sent: &mut Single, slot: usize, wish: Edition, encoder: &mut ActorEncoder<G>) {
        if matches!(sent.presence, Presence::InView(had) if had.is_allied != wish.is_allied) {
            sent.baseline.start_over(self.snapshot.world.tick);
        }
        if wish.handling == Handling::Watched && sent.timeline.is_none() {
            sent.presence = Presence::InView(wish);
            return;
        }
        let edition = self.weigh(wish, self.snapshot.world.at(slot), sent);
        self.encode(slot, edition, encoder);
    }

    /// Decides on an actor that is more than watched, or lately was.
    fn weigh(&mut self, wish: Edition, actor: &Actor<G::Body>, sent: &mut Single) -> Edition {
        let Edition { handling: wish, is_allied } = wish;
        let tick = self.snapshot.world.tick;
        let had = if let Presence::InView(edition) = sent.presence { Some(edition.handling) } else { None };
        let mut standing = sent.timeline.take().unwrap_or_default();
        let wish = if wish == Handling::Watched { self.follow_push(actor, &mut standing) } else { wish };
        let handling = self.admit(wish, had);
        let edition = Edition { handling, is_allied };
        sent.presence = Presence::InView(edition);

        // A client that pushes does not wait to be told.
        let start = standing.pushed_at.take().unwrap_or(self.drawn);
        let before = had.unwrap_or(handling);
        if before != handling {
            sent.baseline.start_over(tick);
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
            sent.timeline = Some(standing);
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
            *until = self.push_ends();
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

    /// Brings an edition up to date, if it is a foreseen one.
    fn encode(&self, slot: usize, edition: Edition, encoder: &mut ActorEncoder<G>) {
        let Some(index) = edition.among_foreseen() else { return };
        let catalog = self.snapshot.encoded.catalog;
        let actor = self.snapshot.world.at(slot);
        catalog.at(slot).refresh_foreseen(index, catalog.stamp, || {
            let foresight = match edition.handling {
                Handling::Chosen => Foresight::Chosen(guess_input(self.snapshot, actor).map(GuessedInput::from)),
                Handling::Displaced => Foresight::Displaced,
                _ => Foresight::Pushed,
            };
            let audience = if edition.is_allied { Audience::Allies } else { Audience::Everyone };
            let standpoint = Standpoint { timeline: Timeline::Foreseen, audience };
            encoder.encode(self.snapshot.rules, actor, standpoint, Some(foresight))
        });
    }

    /// Reports a fault if the game has just gone past the limit.
    fn check_limit(&mut self) {
        let Self { player, wanted, foreseen, .. } = *self;
        let before = std::mem::replace(self.limit, ForesightLimit { foreseen, is_passed: wanted > FORESEEN_LIMIT });
        if self.limit.is_passed && !before.is_passed {
            self.snapshot.rules.hooks().report(Fault::TooManyForeseen { player, wanted, limit: FORESEEN_LIMIT });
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
