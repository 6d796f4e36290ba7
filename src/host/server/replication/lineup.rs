//! The actors that one client holds or may hold, and the baseline of each.
//!
//! Nearly all of them are either in every update or in none. Those are kept in a few bytes, and only the others have a
//! [`Single`]. An actor can be given one at any time, and all then goes on as if it had always had it.

use slotmap::{SecondaryMap, SlotMap};

use super::baseline::{Baseline, Footing};
use super::codes::ListingKey;
use super::edition::Edition;
use super::in_flight::InFlight;
use super::runs::Runs;
use super::single::{Presence, Single, SingleKey};
use crate::base::tick::Tick;
use crate::wire::Serial;

/// How an actor is kept track of.
#[derive(Clone, Copy)]
pub(super) enum TrackedAs {
    /// It is watched, is in every update, and has the baseline of its run.
    InRun {
        is_allied: bool,
        has_birth: bool,
        /// These two are as of the last survey.
        goes_straight: bool,
        slot: u32,
    },
    /// It is watched, and the client has it as it is, from the update of `base`.
    AtRest {
        is_allied: bool,
        base: Tick,
    },
    Singly(SingleKey),
}

#[derive(Clone, Copy)]
pub(super) struct LineupActor {
    pub(super) serial: Serial,
    pub(super) listing: ListingKey,
    pub(super) tracking: TrackedAs,
}

/// The baselines of a [`Lineup`]'s actors.
pub(super) struct Baselines {
    pub(super) runs: Runs,
    pub(super) singles: SlotMap<SingleKey, Single>,
    pub(super) in_flight: InFlight,
    /// Neither end keeps a state for this client that was replaced before this tick.
    pub(super) oldest: Tick,
    /// The tick of the last survey that was finished.
    pub(super) surveyed: Tick,
}

impl Baselines {
    /// The single of `actor`, which is made if there is none.
    #[inline]
    pub(super) fn single_out(&mut self, actor: &mut LineupActor) -> SingleKey {
        match actor.tracking {
            TrackedAs::Singly(key) => key,
            TrackedAs::InRun { is_allied, has_birth, .. } => self.leave_run(actor, is_allied, has_birth),
            TrackedAs::AtRest { is_allied, base } => {
                let baseline = Baseline::settled(Footing::still(base), self.surveyed, base);
                self.add_watched(actor, is_allied, baseline)
            }
        }
    }

    fn leave_run(&mut self, actor: &mut LineupActor, is_allied: bool, has_birth: bool) -> SingleKey {
        let footing = self.runs.of(actor.serial).footing;
        let last_sent = self.in_flight.newest.unwrap_or_default();
        let mut baseline = Baseline::settled(footing, Tick::ZERO, last_sent);
        baseline.has_birth = has_birth && footing.base > Tick::ZERO;
        let key = self.add_watched(actor, is_allied, baseline);
        self.singles[key].in_spans_since = Tick::ZERO;
        self.in_flight.single_out(actor.serial, key);
        key
    }

    fn add_watched(&mut self, actor: &mut LineupActor, is_allied: bool, baseline: Baseline) -> SingleKey {
        let presence = Presence::InView(Edition::watched(is_allied));
        let key = self.singles.insert(Single::new(actor.listing, presence, baseline));
        actor.tracking = TrackedAs::Singly(key);
        key
    }

    /// Tells each run and single of the pieces whose fate is known. One from before `oldest_news` counts as lost.
    pub(super) fn settle(&mut self, now: Tick, oldest_news: Tick) {
        while let Some(sent) = self.in_flight.pop_settled(oldest_news) {
            if sent.has_arrived {
                self.runs.acknowledge(&sent.contents.span, sent.tick);
                self.acknowledge_singles(&sent.contents.singles, sent.tick);
            } else {
                for key in &sent.contents.hopes {
                    self.singles.get_mut(*key).into_iter().for_each(|single| single.baseline.lose(sent.tick, now));
                }
            }
            self.in_flight.recycle(sent.contents);
        }
        self.runs.merge(self.oldest);
    }

    /// Those that have been dropped since, or are no longer single, are passed over.
    pub(super) fn acknowledge_singles(&mut self, singles: &[SingleKey], tick: Tick) {
        for key in singles {
            if let Some(single) = self.singles.get_mut(*key) {
                single.baseline.acknowledge(tick);
            }
        }
    }
}

pub(super) struct Lineup {
    /// In order of serial. The client holds no actor that is not here.
    pub(super) actors: Vec<LineupActor>,
    pub(super) baselines: Baselines,
    last_serial: Serial,
    /// The last update had more to say than it could, so the next is likely to weigh each actor too.
    pub(super) is_short: bool,
    /// How many of the actors the last update had in runs.
    pub(super) in_runs: usize,
    /// How many of the actors had left over a window before the last survey.
    pub(super) departed: usize,
}

impl Lineup {
    pub(super) fn new() -> Self {
        let baselines = Baselines {
            runs: Runs::new(),
            singles: SlotMap::with_key(),
            in_flight: InFlight::default(),
            oldest: Tick::ZERO,
            surveyed: Tick::ZERO,
        };
        Self { actors: Vec::new(), baselines, last_serial: Serial::default(), is_short: false, in_runs: 0, departed: 0 }
    }

    /// Starts fetching the singles from memory, since other clients have had the cache since the last update. If most of
    /// their storage is empty, as it is after a join, they are moved together first.
    pub(super) fn tidy(&mut self) {
        let Baselines { singles, in_flight, .. } = &mut self.baselines;
        if singles.capacity() > 4 * singles.len() + 16 {
            let mut spread = std::mem::replace(singles, SlotMap::with_capacity_and_key(2 * singles.len()));
            let moved: SecondaryMap<_, _> = spread.drain().map(|(key, single)| (key, singles.insert(single))).collect();
            for actor in &mut self.actors {
                if let TrackedAs::Singly(key) = &mut actor.tracking {
                    *key = moved[*key];
                }
            }
            in_flight.rename(&moved);
        }
        singles.values().for_each(Single::prefetch);
    }

    /// The footing that its first run will have once the acknowledgements are settled.
    pub(super) fn likely_footing(&self) -> Footing {
        let mut footing = self.baselines.runs.of(Serial::default()).footing;
        self.baselines.in_flight.first_arrivals().for_each(|tick| footing.build_on(tick));
        footing
    }

    /// Gives an actor the next serial, and the last place.
    pub(super) fn add(&mut self, single: Single) -> SingleKey {
        self.last_serial = self.last_serial.next();
        let listing = single.listing;
        let key = self.baselines.singles.insert(single);
        self.actors.push(LineupActor { serial: self.last_serial, listing, tracking: TrackedAs::Singly(key) });
        key
    }

    /// The single of the actor at `place`, which is made if there is none.
    #[inline]
    pub(super) fn single_out(&mut self, place: usize) -> SingleKey {
        self.baselines.single_out(&mut self.actors[place])
    }

    /// Gives each actor of a run a single, so that an update can leave it out or put it first.
    pub(super) fn break_up_runs(&mut self) {
        for actor in self.actors.iter_mut().filter(|actor| matches!(actor.tracking, TrackedAs::InRun { .. })) {
            self.baselines.single_out(actor);
        }
    }
}
