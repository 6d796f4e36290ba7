//! Running a recording's ticks again, with today's code.

use std::collections::BTreeSet;
use std::io::{Read, Seek};

use super::frame::{Frame, Keyframe};
use super::poses::capture_again;
use super::reader::{RecordedItem, RecordingReader};
use super::verifier::{Mismatch, Verifier};
use crate::base::id::{ActorId, Audience, PlayerId};
use crate::base::tick::Tick;
use crate::gameplay::actor::{Actor, Standpoint, Tuning};
use crate::gameplay::cue::Cue;
use crate::gameplay::sim::{Compensation, Driver, Fact, Milestone, Sim, State, TickInput, TickOutput};
use crate::gameplay::world::{Game, Queries, Rules, Work};
use crate::stored::{FileError, Losses, Migration};

/// All that one viewer knows of one tick.
pub(crate) struct VisibleTick<B> {
    pub(crate) tick: Tick,
    pub(crate) living: Vec<Actor<B>>,
    /// As they ended.
    pub(crate) despawned: Vec<Actor<B>>,
    /// Those that are there, and out of view.
    pub(crate) hidden: BTreeSet<ActorId>,
    pub(crate) cues: Vec<Cue>,
}

pub(crate) struct Rerun<G: Game> {
    reader: RecordingReader<G>,
    /// Those for the ticks before any reload.
    first_rules: Rules<G>,
    rules: Rules<G>,
    mismatch: Option<Mismatch>,
    state: State<G::Body>,
    /// What the last tick was given, and what it did outside the state.
    input: TickInput<G::Input>,
    cues: Vec<(Cue, Vec<PlayerId>)>,
    despawned: Vec<Actor<G::Body>>,
    follows_on: bool,
    work: Work<G>,
    /// A peer's recording has none.
    compensation: Option<Compensation>,
    verifier: Verifier,
}

impl<G: Game> Rerun<G> {
    pub(crate) fn open(
        rules: Rules<G>,
        source: impl Read + Seek + Send + 'static,
        migration: &Migration,
    ) -> Result<Self, FileError> {
        let reader = RecordingReader::open(&rules, Box::new(source), migration)?;
        let mut work = Work::new();
        work.recorded_numbers = reader.unpacker.recorded_numbers();
        work.has_one_stream = reader.is_format_1();
        let mut rerun = Self {
            verifier: Verifier::new(&reader.header, &reader.unpacker),
            reader,
            first_rules: rules.clone(),
            rules,
            mismatch: None,
            state: State::new(Tick::ZERO),
            input: TickInput::new(0),
            cues: Vec::new(),
            despawned: Vec::new(),
            follows_on: false,
            work,
            compensation: None,
        };
        // It began after a reload, whose steps and definitions the given rules may lack.
        let tuning = rerun.reader.header.tuning.clone();
        if tuning.revision.is_some() || !tuning.retired.is_empty() {
            rerun.first_rules = rerun.tuned(&tuning)?;
        }
        rerun.start_before(Tick::ZERO)?;
        Ok(rerun)
    }

    pub(crate) fn tick(&self) -> Tick {
        self.state.world.tick
    }

    /// With the numbers of this tick.
    pub(crate) fn rules(&self) -> &Rules<G> {
        &self.rules
    }

    pub(crate) fn span(&self) -> (Tick, Tick) {
        self.reader.span
    }

    pub(crate) fn first_lost(&self) -> Option<Tick> {
        self.reader.first_lost()
    }

    pub(crate) fn mismatch(&self) -> Option<&Mismatch> {
        self.mismatch.as_ref()
    }

    /// Runs from the start, as far as the first mismatch.
    pub(crate) fn verify(&mut self) -> Result<(), FileError> {
        self.mismatch = None;
        self.start_before(Tick::ZERO)?;
        while self.mismatch.is_none() && self.advance()? {}
        Ok(())
    }

    /// Takes the numbers that the recording began with, and goes back to the last keyframe at or before `tick`.
    pub(crate) fn use_recorded_numbers(&mut self, tick: Tick) -> Result<(), FileError> {
        self.first_rules = self.tuned(&self.reader.header.tuning.clone())?;
        self.mismatch = None;
        self.start_before(tick)
    }

    pub(crate) fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.input.players.iter().map(|given| given.player)
    }

    pub(crate) fn controlled_by(&self, player: PlayerId) -> Option<ActorId> {
        self.state.world.controlled_by(player).map(|actor| actor.id)
    }

    fn tuned(&mut self, tuning: &Tuning) -> Result<Rules<G>, FileError> {
        let unpacker = &self.reader.unpacker;
        // The reader has learned the numbers of what the reload added.
        self.work.recorded_numbers = unpacker.recorded_numbers();
        self.verifier.recorded_numbers = unpacker.recorded_numbers();
        let rules = match tuning.revision {
            Some(_) => unpacker.rules.adopting(tuning),
            None => self.first_rules.tuned(&tuning.renumbered(&unpacker.renumbering)),
        };
        rules.map_err(|error| FileError::OtherRules(error.to_string()))
    }

    /// Goes to the last keyframe at or before `tick`.
    fn start_before(&mut self, tick: Tick) -> Result<(), FileError> {
        self.reader.go_to_keyframe(tick);
        match self.reader.next()? {
            Some(RecordedItem::Keyframe(keyframe)) => self.load(keyframe),
            _ => Err(FileError::damaged("it has changed since it was opened")),
        }
    }

    /// Goes to `tick`, or to the first after it that the recording has.
    pub(crate) fn seek(&mut self, tick: Tick) -> Result<(), FileError> {
        if !(self.reader.keyframe_before(tick)..=tick).contains(&self.tick()) {
            self.start_before(tick)?;
            // If this tick's own keyframe is damaged, the ticks before it still lead here.
            if self.tick() > tick {
                self.start_before(tick - 1)?;
            }
        }
        while self.tick() < tick && self.advance()? {}
        Ok(())
    }

    /// Whether the present state was run from that of the tick before. If not, the two may be of different histories.
    pub(crate) fn follows_on(&self) -> bool {
        self.follows_on
    }

    /// Goes on to the next tick that the recording has. Returns whether there was one.
    pub(crate) fn advance(&mut self) -> Result<bool, FileError> {
        let before = self.tick();
        while self.tick() == before {
            let item = self.reader.next()?;
            self.follows_on = matches!(item, Some(RecordedItem::Tick(_)));
            match item {
                // Taking each keyframe puts a playback that has strayed back on course.
                Some(RecordedItem::Keyframe(keyframe)) => self.load(keyframe)?,
                Some(RecordedItem::Tick(frame)) => self.run(frame)?,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    fn load(&mut self, Keyframe { tick, poses, whole }: Keyframe<G>) -> Result<(), FileError> {
        self.rules = whole
            .extras
            .tuning
            .map(|tuning| self.tuned(&tuning))
            .transpose()?
            .unwrap_or_else(|| self.first_rules.clone());
        self.compensation = self.reader.header.compensation.map(|it| Compensation::new(it, self.rules.rate()));
        if let Some(compensation) = &mut self.compensation {
            compensation.provide_for(&whole.input, self.rules.rate());
            capture_again(&self.rules, poses, compensation);
            compensation.displacements = whole.extras.displacements;
        }
        self.state = State::new(tick);
        self.put_actors(whole.edited, whole.losses);
        self.state.world.sort();
        self.input = whole.input;
        self.cues.clear();
        self.despawned.clear();
        Ok(())
    }

    fn put_actors(&mut self, mut actors: Vec<Actor<G::Body>>, losses: Losses) {
        let world = &mut self.state.world;
        // Otherwise each is left just as it was recorded, whatever today's numbers would make of it.
        if losses.was_reset || self.reader.unpacker.renumbering.drops_any() {
            let mut by_id = actors.into_iter().map(|actor| (actor.id, actor)).collect();
            losses.settle(self.rules.defs(), &mut by_id, world.tick);
            actors = by_id.into_values().collect();
        }
        for actor in actors {
            world.adopt(self.rules.defs(), &actor);
            if actor.notes.gone {
                world.discard(actor.id);
            }
        }
    }

    fn run(&mut self, Frame { edited, losses, extras, input }: Frame<G>) -> Result<(), FileError> {
        let reloaded = extras.tuning.map(|tuning| self.tuned(&tuning)).transpose()?;
        self.put_actors(edited, losses);
        self.input = input;
        self.cues = extras.cues;
        self.despawned.clear();
        self.state.assume(self.input.players.iter().map(|given| given.player), &extras.standing);

        let queries = Queries::default();
        let driver = match &mut self.compensation {
            Some(compensation) => Driver::Server(compensation),
            None => Driver::Peer { me: PlayerId(0), queries: &queries, on_abandon: |_| {} },
        };
        let mut output = TickOutput::default();
        let (state, work) = (&mut self.state, &mut self.work);
        let mut sim = Sim { rules: &self.rules, state, work, driver, input: &self.input, output: &mut output };
        sim.run_tick(reloaded.as_ref(), |milestone, actor, _| {
            if milestone == Milestone::Died {
                self.despawned.push(actor.clone());
            }
        });
        if let Some(reloaded) = reloaded {
            self.rules = reloaded;
        }
        self.work.output.records.clear();
        for fault in self.work.output.faults.drain(..) {
            tracing::error!(%fault);
        }
        for fact in output.facts {
            if let Fact::Cue { cue, hearers, .. } = fact {
                self.cues.push((cue, hearers));
            }
        }
        self.compare()
    }

    fn compare(&mut self) -> Result<(), FileError> {
        let world = &self.state.world;
        if self.mismatch.as_ref().is_none_or(|known| known.tick() > world.tick) {
            let found = self.verifier.compare(&self.rules, world, self.reader.digest())?;
            self.mismatch = found.or(self.mismatch.take());
        }
        Ok(())
    }

    /// The last tick as `viewer` could know it, or else whole.
    pub(crate) fn visible_to(&self, viewer: Option<PlayerId>) -> VisibleTick<G::Body> {
        let world = &self.state.world;
        // A peer knows everything.
        let limited = viewer.filter(|_| self.compensation.is_some());
        let known = |actor: &Actor<G::Body>| {
            let mut known = actor.clone();
            let Some(player) = limited else { return Some(known) };
            let input = self.input.of(player).filter(|input| input.sees(&self.rules, world, actor))?;
            let standpoint = match input.audience(&self.rules, world, actor) {
                Audience::Owner => Standpoint::OWNER,
                audience => Standpoint { audience, ..Standpoint::STRANGER },
            };
            self.rules.project(actor, standpoint, &mut known).map(|()| known)
        };
        let mut living = Vec::new();
        let mut hidden = BTreeSet::new();
        for actor in world.iter() {
            match known(actor) {
                Some(known) => living.push(known),
                None => _ = hidden.insert(actor.id),
            }
        }
        let cues = self.cues.iter().filter_map(|(cue, hearers)| match viewer {
            None => Some(cue.clone()),
            Some(player) if limited.is_some() => hearers.contains(&player).then(|| cue.clone()),
            Some(player) => self.rules.hear_as_peer(cue.clone(), player, world, world.tick),
        });
        let despawned = self.despawned.iter().filter_map(known).collect();
        VisibleTick { tick: world.tick, living, despawned, hidden, cues: cues.collect() }
    }
}
