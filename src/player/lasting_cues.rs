//! Telling the game when lasting cues start and stop on one actor.
//!
//! The cues of an actor that is drawn in the past follow that past. One that this player has started or stopped on such
//! an actor follows the prediction for the rest of its life, or it would blink when it is confirmed.

use std::time::Duration;

use smallvec::SmallVec;

use super::Event;
use crate::base::id::{ActorId, LastingCueId};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::actor::{Actor, Definitions};
use crate::gameplay::cue::CueInstance;
use crate::gameplay::lasting_cue::{CueStop, LastingCue, Showing};

/// For how long an instance is remembered once no state has it. A late correction can bring it back.
const MEMORY: Duration = Duration::from_secs(4);

/// The states of one actor that its lasting cues are read from.
pub(super) struct CueSources<'a, B> {
    /// With all that this player has predicted.
    pub(super) state: &'a Actor<B>,
    pub(super) present: Moment,
    /// The state and the moment at which it is drawn, if that is in the past.
    pub(super) past: Option<(&'a Actor<B>, Moment)>,
    /// Its newest true state.
    pub(super) confirmed: Option<&'a Actor<B>>,
    /// Whether `state` is a prediction on top of that.
    pub(super) is_predicted: bool,
}

impl<'a, B> CueSources<'a, B> {
    /// For a state that is true, and is drawn at its own moment.
    pub(super) fn of_truth(state: &'a Actor<B>, present: Moment) -> Self {
        Self { state, present, past: None, confirmed: Some(state), is_predicted: false }
    }

    fn drawn(&self) -> (&'a Actor<B>, Moment) {
        self.past.unwrap_or((self.state, self.present))
    }

    /// `instance` as it is to be shown now, whether or not it has stopped.
    fn read(&self, instance: CueInstance, lead: Lead) -> Option<(&'a Actor<B>, &'a Showing, Moment)> {
        let (actor, moment) = match lead {
            Lead::None => self.drawn(),
            Lead::Start => (self.state, self.present),
            Lead::Stop => (self.state, self.drawn().1),
        };
        Some((actor, actor.showing(instance)?, moment))
    }

    fn describe(&self, defs: &Definitions, instance: CueInstance, lead: Lead) -> Option<LastingCue> {
        let (actor, showing, moment) = self.read(instance, lead)?;
        Some(LastingCue { is_ahead: lead == Lead::Start, ..actor.lasting_cue(defs, showing, moment) })
    }

    /// `cue` with the age and the length that it has now, unless it has stopped.
    pub(super) fn refresh(&self, defs: &Definitions, cue: &LastingCue) -> Option<LastingCue> {
        let lead = if cue.is_ahead { Lead::Start } else { Lead::None };
        self.read(cue.instance, lead).filter(|(_, showing, _)| showing.is_live())?;
        self.describe(defs, cue.instance, lead)
    }

    /// What the prediction has done to `instance` ahead of the past that is drawn.
    fn lead_of(&self, instance: CueInstance) -> Lead {
        let Some(confirmed) = self.confirmed.filter(|_| self.is_predicted && self.past.is_some()) else {
            return Lead::None;
        };
        match [self.state, confirmed].map(|actor| actor.showing(instance).map(Showing::is_live)) {
            [Some(_), None] => Lead::Start,
            [None | Some(false), Some(true)] => Lead::Stop,
            _ => Lead::None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lead {
    None,
    Start,
    Stop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Telling {
    NotYet,
    Playing,
    Over,
}

struct KnownCue {
    instance: CueInstance,
    cue: LastingCueId,
    lead: Lead,
    telling: Telling,
    is_confirmed: bool,
    /// When it was to finish, as last known.
    ends: Option<Tick>,
    last_met: Tick,
}

/// The lasting cues of one actor, and what the game has been told of each.
#[derive(Default)]
pub(super) struct KnownCues(Vec<KnownCue>);

impl KnownCues {
    /// Stops all that are playing, for an actor that has gone.
    pub(super) fn stop_all(&self, actor: ActorId, tell: &mut dyn FnMut(Event)) {
        for known in self.0.iter().filter(|known| known.telling == Telling::Playing) {
            tell(Event::CueStopped { actor, cue: known.cue, instance: known.instance, how: CueStop::Interrupted });
        }
    }

    /// Tells the stops first, so that a restart leaves its cue playing. `is_new` says that the actor has just appeared.
    pub(super) fn follow<B>(
        &mut self,
        defs: &Definitions,
        sources: &CueSources<'_, B>,
        is_new: bool,
        tell: &mut dyn FnMut(Event),
    ) {
        self.meet(defs, sources);
        let actor = sources.state.id;
        let showings = self.0.iter().map(|known| Some(sources.read(known.instance, known.lead)?.1));
        let showings: SmallVec<[_; 8]> = showings.collect();
        let live = || showings.iter().flatten().filter(|showing| showing.is_live());
        let is_on_top = |showing: &Showing| {
            let newest = live().filter(|other| other.doubles(showing)).max_by_key(|other| other.began);
            newest.is_some_and(|newest| newest.instance == showing.instance)
        };

        for (known, showing) in self.0.iter_mut().zip(&showings) {
            if known.telling == Telling::Playing && !showing.is_some_and(is_on_top) {
                known.telling = Telling::Over;
                let how = known.why_stopped(*showing, sources.drawn().1);
                tell(Event::CueStopped { actor, cue: known.cue, instance: known.instance, how });
            }
        }
        // These began and stopped since the last look.
        for (known, showing) in self.0.iter_mut().zip(&showings).filter(|(known, _)| known.telling == Telling::NotYet) {
            let Some((showing, (_, how))) = showing.and_then(|showing| Some((showing, showing.stopped?))) else {
                continue;
            };
            known.telling = Telling::Over;
            let is_hidden_behind = live().any(|other| other.doubles(showing) && other.began < showing.began);
            let playing = sources.describe(defs, known.instance, known.lead).filter(|_| !is_new && !is_hidden_behind);
            if let Some(playing) = playing {
                tell(Event::CueStarted { actor, cue: known.cue, already_active: false, playing });
                tell(Event::CueStopped { actor, cue: known.cue, instance: known.instance, how });
            }
        }
        for (known, showing) in self.0.iter_mut().zip(&showings) {
            if known.telling != Telling::Playing
                && showing.is_some_and(is_on_top)
                && let Some(playing) = sources.describe(defs, known.instance, known.lead)
            {
                // A player who reconnects finds their own actor with its cues, and has predicted none of them.
                let was_found = sources.past.is_some() || (sources.is_predicted && known.is_confirmed);
                let already_active = known.telling == Telling::Over || (is_new && was_found);
                known.telling = Telling::Playing;
                tell(Event::CueStarted { actor, cue: known.cue, already_active, playing });
            }
        }
    }

    /// Brings the list up to date with the instances that `sources` have.
    fn meet<B>(&mut self, defs: &Definitions, sources: &CueSources<'_, B>) {
        let now = sources.present.max(sources.drawn().1).tick();
        for actor in [Some(sources.state), sources.past.map(|past| past.0)].into_iter().flatten() {
            for showing in &actor.showings {
                let Showing { instance, cue, .. } = *showing;
                let place = self.0.iter().position(|known| known.instance == instance).unwrap_or_else(|| {
                    let (lead, telling) = (Lead::None, Telling::NotYet);
                    self.0.push(KnownCue {
                        instance,
                        cue,
                        lead,
                        telling,
                        is_confirmed: false,
                        ends: None,
                        last_met: now,
                    });
                    self.0.len() - 1
                });
                let known = &mut self.0[place];
                known.last_met = now;
                known.ends = actor.end_of(defs, showing);
                known.is_confirmed |= sources.confirmed.is_some_and(|truth| truth.showing(instance).is_some());
                if known.lead == Lead::None {
                    known.lead = sources.lead_of(instance);
                }
            }
        }
        let oldest = now - defs.rate.ticks(MEMORY);
        self.0.retain(|known| known.telling == Telling::Playing || known.last_met >= oldest);
    }
}

impl KnownCue {
    /// `showing` is what is left of it at `moment`.
    fn why_stopped(&self, showing: Option<&Showing>, moment: Moment) -> CueStop {
        match showing {
            // One that is still live has had another start over it.
            Some(showing) => showing.stopped.map_or(CueStop::Interrupted, |(_, how)| how),
            None if !self.is_confirmed => CueStop::Rejected,
            // No state was seen for as long as the stop was kept.
            None if self.ends.is_some_and(|ends| ends <= moment.tick()) => CueStop::Finished,
            None => CueStop::Interrupted,
        }
    }
}
