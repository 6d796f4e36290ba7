//! All that goes into one tick.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::id::{ActorId, PlayerId};
use crate::base::space::{Point, Region, distance};
use crate::base::tick::{Lag, Moment};
use crate::gameplay::ability::Issued;
use crate::gameplay::actor::Actor;
use crate::gameplay::team::SIGHT_MARGIN;
use crate::gameplay::world::Spawn;
use crate::prediction::{Origin, PredictionKey};
use crate::rewind::Latency;

/// `I` is the game's input.
#[derive(Serialize, Deserialize)]
pub(crate) struct TickInput<I> {
    /// Those who are playing, in order of id.
    pub(crate) players: Vec<PlayerInput<I>>,
    /// The inputs of actors that none of those players controls.
    pub(crate) bots: BTreeMap<ActorId, I>,
    /// How many ticks late a command may be.
    pub(crate) grace: u64,
}

impl<I> TickInput<I> {
    pub(crate) fn new(grace: u64) -> Self {
        Self { players: Vec::new(), bots: BTreeMap::new(), grace }
    }

    fn place_of(&self, player: PlayerId) -> Result<usize, usize> {
        self.players.binary_search_by_key(&player, |input| input.player)
    }

    pub(crate) fn of(&self, player: PlayerId) -> Option<&PlayerInput<I>> {
        Some(&self.players[self.place_of(player).ok()?])
    }

    pub(crate) fn of_mut(&mut self, player: PlayerId) -> Option<&mut PlayerInput<I>> {
        let place = self.place_of(player).ok()?;
        Some(&mut self.players[place])
    }

    /// The input that `actor` was last stepped with.
    pub(crate) fn driving<B>(&self, actor: &Actor<B>) -> Option<&I> {
        let controller = actor.roles.controller.and_then(|player| self.of(player));
        controller.map(|controller| &controller.input).or_else(|| self.bots.get(&actor.id))
    }

    pub(crate) fn add(&mut self, input: PlayerInput<I>) {
        match self.place_of(input.player) {
            Ok(place) => self.players[place] = input,
            Err(place) => self.players.insert(place, input),
        }
    }

    pub(crate) fn remove(&mut self, player: PlayerId) {
        if let Ok(place) = self.place_of(player) {
            self.players.remove(place);
        }
    }
}

/// A change that no player commanded. Its key names all that it leads to, and must be new.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Edit<B> {
    Join(PlayerId),
    Leave(PlayerId),
    Spawn {
        id: ActorId,
        key: PredictionKey,
        seed: u64,
        spawn: Box<Spawn<B>>,
    },
    Despawn {
        actor: ActorId,
        key: PredictionKey,
    },
    /// The actor's player has gone, so what they had it doing stops.
    Abandon {
        actor: ActorId,
        key: PredictionKey,
    },
}

/// What one player gives a tick, and what is known of their view.
#[derive(Serialize, Deserialize)]
pub(crate) struct PlayerInput<I> {
    pub(crate) player: PlayerId,
    pub(crate) origin: Origin,
    /// Those that are due, in the order issued.
    pub(crate) commands: Vec<Issued>,
    /// The input that commands see. At the moment of a press, this tick's has not been sampled yet.
    pub(crate) earlier_input: I,
    pub(crate) input: I,
    /// How far behind this tick the player drew others.
    pub(crate) lag: Lag,
    /// With none, the player sees everyone in the present.
    pub(crate) lookback: Option<Lookback>,
    pub(crate) visibility: Visibility,
    /// The tick has asked for `lag` or `lookback`. A recording leaves them out when it has not.
    #[serde(skip)]
    pub(crate) is_claim_read: AtomicBool,
    /// The actors that their last update had in view, in order, if they have a range of sight. A recording lacks this,
    /// so no tick's outcome may depend on it.
    #[serde(skip)]
    pub(crate) in_view: Option<Vec<ActorId>>,
}

impl<I> PlayerInput<I> {
    /// `lag` and `lookback` as four numbers of a fixed width, which differ little from tick to tick. Recordings hold
    /// these bytes.
    pub(crate) fn claim_bytes(&self) -> [u8; 16] {
        let Lookback { round_trip, margin, drawing_delay } = self.lookback.unwrap_or_default();
        let words = [self.lag.bits(), round_trip, margin, drawing_delay];
        std::array::from_fn(|at| words[at / 4].to_le_bytes()[at % 4])
    }

    pub(crate) fn set_claim(&mut self, bytes: [u8; 16]) {
        let [lag, round_trip, margin, drawing_delay] =
            std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]));
        self.lag = Lag::from_bits(lag);
        self.lookback = Some(Lookback { round_trip, margin, drawing_delay });
    }
}

impl<I: Default> PlayerInput<I> {
    pub(crate) fn idle(player: PlayerId, origin: Origin) -> Self {
        Self {
            player,
            origin,
            commands: Vec::new(),
            earlier_input: I::default(),
            input: I::default(),
            lag: Lag::default(),
            lookback: None,
            visibility: Visibility::default(),
            is_claim_read: AtomicBool::new(false),
            in_view: None,
        }
    }
}

/// What the server has measured of a player's link, which limits how far back their claims are believed.
///
/// Each is in whole milliseconds, so that it seldom changes and costs a recording little.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Lookback {
    round_trip: u32,
    margin: u32,
    drawing_delay: u32,
}

impl Lookback {
    pub(crate) fn new(round_trip: Duration, margin: Duration, drawing_delay: Duration) -> Self {
        let [round_trip, margin, drawing_delay] = [round_trip, margin, drawing_delay]
            .map(|length| u32::try_from(length.as_micros().div_ceil(1000)).unwrap_or(u32::MAX));
        Self { round_trip, margin, drawing_delay }
    }

    pub(super) fn latency(self) -> Latency {
        let ms = |length: u32| Duration::from_millis(length.into());
        Latency::new(ms(self.round_trip), ms(self.margin), ms(self.drawing_delay))
    }
}

/// What decides, with [`Game::can_see`], which actors a player may know of.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Visibility {
    /// The actor that they see from, as of the last update.
    pub(crate) viewpoint: Option<ActorId>,
    /// Sorted. `None` is every actor.
    pub(crate) interest: Option<Vec<ActorId>>,
    pub(crate) sight: Option<Sight>,
    /// The actors that they foresee or that have lately changed timeline, as of the last update, in order of id.
    pub(crate) placements: Vec<Placement>,
    /// They are sent every tick, and others only some.
    #[serde(default)]
    pub(crate) has_every_tick: bool,
}

/// How far a player sees.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sight {
    pub(crate) range: f32,
    /// Where their viewpoint was at the last update. With none they see nothing.
    pub(crate) eye: Option<Point>,
}

impl Sight {
    /// Where an actor comes into view.
    pub(crate) fn region(self) -> Option<Region> {
        self.eye.map(|eye| Region::sphere(eye, self.range))
    }

    /// Where one that is in view stays so.
    pub(crate) fn region_with_margin(self) -> Option<Region> {
        self.eye.map(|eye| Region::sphere(eye, self.range * (1.0 + SIGHT_MARGIN)))
    }

    /// From 1 at the eye down to a tenth at the edge.
    pub(crate) fn nearness(self, point: Option<Point>) -> f32 {
        self.eye.zip(point).map_or(1.0, |(eye, point)| 1.0 - 0.9 * (distance(eye, point) / self.range).min(1.0))
    }
}

/// When a player draws an actor.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Placement {
    pub(crate) actor: ActorId,
    pub(crate) is_present: bool,
    /// The moment of the past that they were drawing when it set out from the other timeline.
    pub(crate) switched: Option<Moment>,
    /// The same for the changes before that one which still bear on a shot, oldest first.
    #[serde(default)]
    pub(crate) switched_before: Vec<Moment>,
}

impl Placement {
    /// How far it was from the past, at 0, towards the present, at 1, when `drawn` was drawn.
    ///
    /// As on the client, each change starts from where the one before had got to, and takes `switching` ticks.
    pub(super) fn presence(&self, drawn: Moment, switching: u64) -> f32 {
        let starts = self.switched_before.iter().chain(&self.switched);
        let began_in_present = self.is_present == starts.clone().count().is_multiple_of(2);
        let mut goal = f32::from(began_in_present);
        let (mut gap, mut since) = (0.0, Moment::default());
        for start in starts.take_while(|start| **start <= drawn) {
            let reached = goal + gap * start.share_left(since, switching);
            goal = 1.0 - goal;
            gap = reached - goal;
            since = *start;
        }
        goal + gap * drawn.share_left(since, switching)
    }
}
