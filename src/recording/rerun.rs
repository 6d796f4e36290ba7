//! Running a recording's ticks again, with today's code.

use super::block::Source;
use super::digest::{Digester, Mismatch};
use super::film::Still;
use super::frame::{Frame, Header, Keyframe, RawActor};
use super::reader::{Entry, Reader};
use crate::actor::{Actor, Timeline, Tuning};
use crate::codec;
use crate::cue::Cue;
use crate::id::{ActorId, PlayerId};
use crate::mark::DefinitionKind;
use crate::sim::{Compensation, Driver, Fact, Milestone, Sim, State, TickInput, TickOutput};
use crate::stored::FileError;
use crate::tick::Tick;
use crate::world::{Game, Queries, Rules, Work, World};

pub(super) struct Rerun<G: Game> {
    pub(super) reader: Reader,
    /// Those for the ticks before any reload.
    pub(super) first_rules: Rules<G>,
    pub(super) rules: Rules<G>,
    pub(super) mismatch: Option<Mismatch>,
    state: State<G::Body>,
    /// What the last tick was given, and what it did outside the state.
    input: TickInput<G::Input>,
    cues: Vec<(Cue, Vec<PlayerId>)>,
    despawned: Vec<Actor<G::Body>>,
    work: Work<G>,
    /// A peer's recording has none.
    compensation: Option<Compensation>,
    digester: Digester,
}

/// A handle in a recording is a number, so each recorded definition must be where it was.
fn check_rules<G: Game>(header: &Header, rules: &Rules<G>) -> Result<(), FileError> {
    if header.ticks_per_second != rules.rate().get() {
        return Err(FileError::OtherRules(format!("its tick rate is {}", header.ticks_per_second)));
    }
    for (kind, recorded) in DefinitionKind::ALL.into_iter().zip(&header.names) {
        let today = rules.defs().names(kind);
        if let Some((_, name)) = recorded.iter().enumerate().find(|(at, name)| today.get(*at) != Some(&name.as_str())) {
            return Err(FileError::OtherRules(format!("{kind} {name:?} has been moved or removed")));
        }
    }
    if header.usual.len() > rules.defs().attributes.len() {
        return Err(FileError::damaged("it has more attributes than names"));
    }
    Ok(())
}

fn put_actors<G: Game>(rules: &Rules<G>, world: &mut World<G::Body>, actors: Vec<RawActor>) -> Result<(), FileError> {
    let defs = rules.defs();
    for (bytes, is_gone) in actors {
        let mut actor: Actor<G::Body> = codec::decode(&bytes).map_err(FileError::bad_data("an actor's body"))?;
        let added_since = defs.template.attributes.get(actor.attributes.len()..);
        actor.attributes.extend_from_slice(added_since.ok_or_else(|| FileError::damaged("an actor cannot be"))?);
        world.adopt(defs, &actor);
        if is_gone {
            world.discard(actor.id);
        }
    }
    Ok(())
}

impl<G: Game> Rerun<G> {
    pub(super) fn open(rules: Rules<G>, source: Box<dyn Source>) -> Result<Self, FileError> {
        let reader = Reader::open::<G>(source)?;
        check_rules(&reader.header, &rules)?;
        let mut rerun = Self {
            digester: Digester::new(reader.header.usual.clone()),
            reader,
            first_rules: rules.clone(),
            rules,
            mismatch: None,
            state: State::new(Tick::ZERO),
            input: TickInput::new(0),
            cues: Vec::new(),
            despawned: Vec::new(),
            work: Work::new(),
            compensation: None,
        };
        rerun.start_before(Tick::ZERO)?;
        Ok(rerun)
    }

    pub(super) fn tick(&self) -> Tick {
        self.state.world.tick
    }

    pub(super) fn players(&self) -> impl Iterator<Item = PlayerId> {
        self.input.players.iter().map(|given| given.player)
    }

    pub(super) fn controlled_by(&self, player: PlayerId) -> Option<ActorId> {
        self.state.world.controlled_by(player).map(|actor| actor.id)
    }

    pub(super) fn tuned(&self, tuning: &Tuning) -> Result<Rules<G>, FileError> {
        self.first_rules.tuned(tuning).map_err(|error| FileError::OtherRules(error.to_string()))
    }

    /// Goes to the last keyframe at or before `tick`.
    pub(super) fn start_before(&mut self, tick: Tick) -> Result<(), FileError> {
        self.reader.go_to_keyframe(tick);
        match self.reader.next::<G>()? {
            Some(Entry::Keyframe(keyframe)) => self.load(keyframe),
            _ => Err(FileError::damaged("it has changed since it was opened")),
        }
    }

    /// Goes to `tick`, or to the first after it that the recording has.
    pub(super) fn seek(&mut self, tick: Tick) -> Result<(), FileError> {
        if !(self.reader.keyframe_before(tick).0..=tick).contains(&self.tick()) {
            self.start_before(tick)?;
        }
        while self.tick() < tick && self.advance()? {}
        Ok(())
    }

    /// Goes on to the next tick that the recording has. Returns whether there was one.
    pub(super) fn advance(&mut self) -> Result<bool, FileError> {
        let before = self.tick();
        while self.tick() == before {
            match self.reader.next::<G>()? {
                // Taking each keyframe puts a playback that has strayed back on course.
                Some(Entry::Keyframe(keyframe)) => self.load(keyframe)?,
                Some(Entry::Tick(frame)) => self.run(frame)?,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    fn load(&mut self, Keyframe { tick, poses, whole }: Keyframe<G::Input>) -> Result<(), FileError> {
        self.rules = whole.extras.tuning.map_or_else(|| Ok(self.first_rules.clone()), |tuning| self.tuned(&tuning))?;
        let mut compensation = self.reader.header.compensation.map(|it| Compensation::new(it, self.rules.rate()));
        for (tick, rigged) in poses {
            let mut world = World::new(tick);
            put_actors(&self.rules, &mut world, rigged)?;
            let _reported_by_the_server = compensation.as_mut().map(|it| it.capture(&self.rules, &world));
        }
        let mut state = State::new(tick);
        put_actors(&self.rules, &mut state.world, whole.edited)?;
        state.world.sort();
        self.state = state;
        self.compensation = compensation;
        self.input = whole.input;
        self.cues.clear();
        self.despawned.clear();
        Ok(())
    }

    fn run(&mut self, Frame { edited, extras, input }: Frame<G::Input>) -> Result<(), FileError> {
        let reloaded = extras.tuning.map(|tuning| self.tuned(&tuning)).transpose()?;
        put_actors(&self.rules, &mut self.state.world, edited)?;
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
            let digest = self.digester.digest(world).map_err(FileError::bad_data("a body"))?;
            let found = digest.mismatch(self.reader.digest(), self.rules.defs(), world.tick);
            self.mismatch = found.or(self.mismatch.take());
        }
        Ok(())
    }

    /// The last tick as `viewer` could know it, or else whole.
    pub(super) fn still(&self, viewer: Option<PlayerId>) -> Still<G::Body> {
        let world = &self.state.world;
        let mut still = Still::new(world.tick);
        // A peer knows everything.
        let limited = viewer.filter(|_| self.compensation.is_some());
        for actor in world.iter().chain(&self.despawned) {
            let mut known = actor.clone();
            if let Some(player) = limited {
                if !self.input.of(player).is_some_and(|it| it.visibility.shows(&self.rules, world, player, actor)) {
                    still.hidden.extend((!actor.notes.gone).then_some(actor.id));
                    continue;
                }
                let timeline = if actor.is_owned_by(player) { Timeline::Owned } else { Timeline::Watched };
                self.rules.project(actor, timeline, &mut known);
            }
            still.actors.insert(actor.id, known);
        }
        still.cues.extend(self.cues.iter().filter_map(|(cue, hearers)| match viewer {
            None => Some(cue.clone()),
            Some(player) if limited.is_some() => hearers.contains(&player).then(|| cue.clone()),
            Some(player) => self.rules.hear(cue.clone(), player, world, world.tick),
        }));
        still
    }
}
