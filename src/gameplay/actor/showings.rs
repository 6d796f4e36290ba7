//! The lasting cues on an actor.

use super::{Actor, Definitions};
use crate::base::codec::mix;
use crate::base::id::{Counts, LastingCueId};
use crate::base::tick::{Moment, Tick};
use crate::gameplay::carried::Carried;
use crate::gameplay::cue::CueInstance;
use crate::gameplay::effect::Expiry;
use crate::gameplay::lasting_cue::{CueStop, LastingCue, Showing};

/// The most playings of one cue that are kept after they have stopped.
const MOST_STOPPED: usize = 4;

impl<B> Actor<B> {
    pub(crate) fn showing(&self, instance: CueInstance) -> Option<&Showing> {
        self.showings.iter().find(|showing| showing.instance == instance)
    }

    /// How many times each lasting cue is held.
    pub(crate) fn cue_counts(&self) -> Counts<LastingCueId> {
        let mut counts = Counts::default();
        self.showings.iter().filter(|showing| showing.is_live()).for_each(|showing| counts.add(showing.cue));
        counts
    }

    pub(crate) fn start_showing(&mut self, showing: Showing) {
        let is_old = |other: &Showing| other.cue == showing.cue && !other.is_live();
        if self.showings.iter().filter(|other| is_old(other)).count() > MOST_STOPPED
            && let Some(oldest) = self.showings.iter().position(is_old)
        {
            self.showings.remove(oldest);
        }
        self.showings.push(showing);
        self.notes.idle_until = Tick::ZERO;
    }

    pub(crate) fn stop_showings(&mut self, now: Tick, how: CueStop, is_it: impl Fn(&Showing) -> bool) {
        for showing in self.showings.iter_mut().filter(|showing| showing.is_live() && is_it(showing)) {
            showing.stopped = Some((now, how));
            self.notes.idle_until = Tick::ZERO;
            if let Some(holder) = self.activations.iter_mut().find(|activation| activation.id.0 == showing.holder) {
                holder.held_cues.retain(|cue| *cue != showing.cue);
            }
        }
    }

    /// When one of them next finishes by itself, or is forgotten.
    #[inline]
    pub(crate) fn next_showing_due(&self, defs: &Definitions) -> Option<Tick> {
        self.showings.iter().filter_map(|showing| due(showing, defs)).min()
    }

    pub(crate) fn expire_showings(&mut self, defs: &Definitions, now: Tick) {
        let is_due = |showing: &Showing| due(showing, defs).is_some_and(|due| due <= now);
        self.showings.retain(|showing| showing.is_live() || !is_due(showing));
        self.stop_showings(now, CueStop::Finished, is_due);
    }

    /// When `showing` is to finish, if that is known.
    pub(crate) fn end_of(&self, defs: &Definitions, showing: &Showing) -> Option<Tick> {
        let Some(effect) = self.effect(showing.holder) else { return showing.ends };
        let is_last_round = match defs.effect(effect.spec.effect)?.stacking.as_ref().map(|rule| rule.expiry) {
            Some(Expiry::DropOne) => effect.stacks == 1,
            Some(Expiry::RestartOnly) => false,
            Some(Expiry::ClearAll) | None => true,
        };
        Some(effect.expiry.filter(|_| is_last_round)?.due.nearest())
    }

    /// `showing` for a player who draws it at `moment`.
    pub(crate) fn lasting_cue(&self, defs: &Definitions, showing: &Showing, moment: Moment) -> LastingCue {
        let age = moment.parts_since(showing.began.into()) as f64 / Moment::PARTS as f64;
        LastingCue {
            instance: showing.instance,
            id: showing.cue,
            target: self.id,
            payload: showing.payload.clone(),
            age: defs.rate.span(age),
            length: self.end_of(defs, showing).map(|end| defs.rate.duration(end.since(showing.began))),
            is_ahead: false,
        }
    }

    /// Makes the live showings those that its effects and activations hold, for an actor that was stored under other
    /// definitions or before there were showings.
    pub(crate) fn align_showings(&mut self, defs: &Definitions, now: Tick) {
        let mut held = Vec::new();
        for effect in self.effects.iter().filter(|effect| !effect.inhibited) {
            let began = effect.expiry.map_or(now, |expiry| expiry.due.minus(expiry.length).nearest().min(now));
            let cues = defs.effect(effect.spec.effect).into_iter().flat_map(|def| &def.lasting_cues);
            held.extend(cues.map(|cue| (effect.serial, *cue, began)));
        }
        let exists = |cue: LastingCueId| cue.index() < defs.lasting_cues.len();
        for activation in &mut self.activations {
            activation.held_cues.retain(|cue| exists(*cue));
            held.extend(activation.held_cues.iter().map(|cue| (activation.id.0, *cue, activation.began)));
        }
        let is_held = |showing: &Showing| held.iter().any(|it| (it.0, it.1) == (showing.holder, showing.cue));
        self.showings.retain(|showing| exists(showing.cue) && (!showing.is_live() || is_held(showing)));
        for (place, (holder, cue, began)) in (0..).zip(held) {
            if !self.showings.iter().any(|it| it.is_live() && (it.holder, it.cue) == (holder, cue)) {
                let instance = CueInstance::derived(mix([holder, place]));
                let payload = Carried::default();
                self.start_showing(Showing { instance, cue, holder, began, ends: None, payload, stopped: None });
            }
        }
    }
}

fn due(showing: &Showing, defs: &Definitions) -> Option<Tick> {
    showing.stopped.map(|(tick, _)| tick + defs.rate.ticks(Showing::AFTERLIFE).max(2)).or(showing.ends)
}
