//! Writing a match down as it runs.

use super::Recorder;
use super::block::{Block, BlockKind};
use super::digest::Digester;
use super::format2::Encoder;
use super::frame::{Extras, Header};
use super::poses::PoseLog;
use super::sink::Sink;
use super::verifier::layouts;
use crate::base::codec::Value;
use crate::base::id::PlayerId;
use crate::base::tick::Tick;
use crate::gameplay::actor::Actor;
use crate::gameplay::cue::Cue;
use crate::gameplay::sim::{Compensation, CompensationSettings, Fact, State, TickInput};
use crate::gameplay::world::{Game, Rules, Work, World};
use crate::prediction::KeyId;
use crate::stored::{self, FileContext, FileError, Format};

/// Ticks that take this many bytes are written without waiting for their second to end.
const FULL_BLOCK: usize = 1 << 20;

/// What a tick starts from, beyond the state after the last one and its own input.
///
/// The game's edits are code, which cannot be stored. What they leave behind is stored in their place.
pub(crate) struct Opening<B> {
    edited: Vec<Actor<B>>,
    cues: Vec<(Cue, Vec<PlayerId>)>,
    standing: Vec<(PlayerId, KeyId)>,
}

impl<B: Clone> Opening<B> {
    /// Starts to note what edits write to.
    pub(crate) fn begin<G: Game<Body = B>>(work: &mut Work<G>) -> Self {
        work.tracking.written = Some(Default::default());
        Self { edited: Vec::new(), cues: Vec::new(), standing: Vec::new() }
    }

    pub(crate) fn note_cues(&mut self, facts: &[Fact]) {
        for fact in facts {
            if let Fact::Cue { cue, hearers, .. } = fact {
                self.cues.push((cue.clone(), hearers.clone()));
            }
        }
    }

    /// The edits are over, and the tick of `input` is about to run.
    pub(crate) fn end<G: Game<Body = B>>(&mut self, work: &mut Work<G>, state: &State<B>, input: &TickInput<G::Input>) {
        let written = work.tracking.written.take().unwrap_or_default();
        self.edited.extend(written.into_iter().filter_map(|id| state.world.get(id)).cloned());
        for sender in &input.players {
            let awaited = sender.commands.iter().filter_map(|command| command.awaits);
            let standing = awaited.filter(|key| state.admits(sender.player, Some(*key)));
            self.standing.extend(standing.map(|key| (sender.player, key)));
        }
    }
}

pub(crate) struct Writer<G: Game> {
    sink: Sink,
    encoder: Encoder,
    digester: Digester,
    /// How many ticks wait in the encoder, to be written as one block.
    waiting: u16,
    /// The newest tick that is in the recording, once it has a keyframe.
    newest: Option<Tick>,
    has_standby: bool,
    next_keyframe: Tick,
    interval: u64,
    /// Each keyframe after a reload has the numbers, even if they are the header's again.
    has_reloaded: bool,
    /// What the next keyframe needs to answer traces from.
    poses: PoseLog<G::Body>,
}

impl<G: Game> Writer<G> {
    /// Starts a recording. Its first state is the one that is first given to [`restart`](Self::restart).
    pub(crate) fn new(
        recorder: Recorder,
        rules: &Rules<G>,
        grace: u64,
        compensation: Option<CompensationSettings>,
    ) -> Result<Self, FileError> {
        let header = Header {
            context: FileContext::new(rules, Tick::ZERO, |_, _| true),
            tuning: rules.tuning(),
            usual: rules.defs().template.attributes.clone(),
            grace,
            compensation,
            layouts: Some(layouts(rules)),
        };
        let mut content = Vec::new();
        stored::write_item(&Value::of(&header).map_err(FileError::bad_data("the rules"))?, &mut content)?;
        let start = [Format::Recording.head(), Block::bytes(BlockKind::Header, Tick::ZERO, 0, content)?].concat();
        let memory = compensation.map_or(0, |settings| settings.memory(rules.rate()));
        Ok(Self {
            interval: rules.rate().ticks(recorder.full_state_every).clamp(memory + 1, u32::MAX.into()),
            sink: recorder.start(&start)?,
            encoder: Encoder::new(&header),
            digester: Digester::new(header.usual),
            waiting: 0,
            newest: None,
            has_standby: false,
            next_keyframe: Tick::NEVER,
            has_reloaded: false,
            poses: PoseLog::default(),
        })
    }

    /// Gives a server's recording its first state. If traces can already look back at bodies, that has to wait until
    /// the recording has seen as far back as they can.
    pub(crate) fn start(
        &mut self,
        rules: &Rules<G>,
        world: &World<G::Body>,
        input: &TickInput<G::Input>,
        compensation: &Compensation,
    ) -> Result<(), FileError> {
        if compensation.has_targets() {
            self.next_keyframe = world.tick + compensation.settings.memory(rules.rate());
            return self.stand_by(rules, world, input);
        }
        compensation.sent.history.ticks().for_each(|tick| self.poses.note_empty(tick));
        self.restart(rules, world, input, Some(compensation))
    }

    /// Writes a state that no tick can follow, so that the recording opens even if it ends before it could start.
    pub(crate) fn stand_by(
        &mut self,
        rules: &Rules<G>,
        world: &World<G::Body>,
        input: &TickInput<G::Input>,
    ) -> Result<(), FileError> {
        self.encoder.write_keyframe(rules, &Vec::new(), world, Extras::default(), input)?;
        self.has_standby = true;
        self.write_block(BlockKind::Standby, world.tick, 0)
    }

    /// Whether a tick that makes `tick` would follow on from the recording.
    pub(crate) fn is_next(&self, tick: Tick) -> bool {
        self.newest.is_some_and(|newest| newest + 1 == tick)
    }

    /// Adds the tick that has just made `world`. `rules` are those that hold after it.
    pub(crate) fn add_tick(
        &mut self,
        rules: &Rules<G>,
        opening: &Opening<G::Body>,
        input: &TickInput<G::Input>,
        world: &World<G::Body>,
        compensation: Option<&Compensation>,
        has_reloaded: bool,
    ) -> Result<(), FileError> {
        self.sink.check()?;
        self.has_reloaded |= has_reloaded;
        if self.newest.is_some() {
            let tuning = has_reloaded.then(|| rules.tuning());
            let extras =
                Extras { cues: opening.cues.clone(), standing: opening.standing.clone(), tuning, ..Extras::default() };
            let digest = self.digester.digest(world.iter()).map_err(FileError::bad_data("a body"))?;
            self.encoder.write_tick(rules, &opening.edited, extras, input, digest)?;
            self.newest = Some(world.tick);
            self.waiting += 1;
        }
        if let Some(compensation) = compensation
            && compensation.captures(world.tick)
            && world.tick + compensation.settings.memory(rules.rate()) > self.next_keyframe
        {
            self.poses.note(rules, world);
        }
        if world.tick >= self.next_keyframe {
            self.restart(rules, world, input, compensation)
        } else if u32::from(self.waiting) >= rules.rate().get() || self.encoder.byte_count() >= FULL_BLOCK {
            self.flush()
        } else {
            Ok(())
        }
    }

    /// Writes `world` whole, and goes on from it. One that is older than the recording is passed over.
    pub(crate) fn restart(
        &mut self,
        rules: &Rules<G>,
        world: &World<G::Body>,
        input: &TickInput<G::Input>,
        compensation: Option<&Compensation>,
    ) -> Result<(), FileError> {
        self.flush()?;
        if Some(world.tick) < self.newest {
            return Ok(());
        }
        let displacements = compensation.map(|it| it.displacements.clone()).unwrap_or_default();
        let extras = Extras { tuning: self.has_reloaded.then(|| rules.tuning()), displacements, ..Extras::default() };
        self.encoder.write_keyframe(rules, &self.poses.take(), world, extras, input)?;
        self.newest = Some(world.tick);
        self.next_keyframe = world.tick + self.interval;
        self.write_block(BlockKind::Keyframe, world.tick, 0)
    }

    fn write_block(&mut self, kind: BlockKind, tick: Tick, ticks: u16) -> Result<(), FileError> {
        Ok(self.sink.write(&Block::bytes(kind, tick, ticks, self.encoder.take_bytes())?)?)
    }

    /// Writes the ticks that wait.
    fn flush(&mut self) -> Result<(), FileError> {
        match (self.newest, std::mem::take(&mut self.waiting)) {
            (Some(newest), waiting @ 1..) => self.write_block(BlockKind::Ticks, newest, waiting),
            _ => Ok(()),
        }
    }

    /// Ends the recording, and waits until all of it is written.
    pub(crate) fn finish(mut self) -> Result<(), FileError> {
        self.flush()?;
        self.sink.finish()?;
        if self.newest.is_some() || self.has_standby { Ok(()) } else { Err(FileError::NothingRecorded) }
    }

    /// Ends a recording that has failed. That happens within a tick, so it waits for nothing.
    pub(crate) fn abandon(mut self) {
        let _the_first_error_is_reported = self.flush();
        self.sink.abandon();
    }
}

impl<G: Game> Drop for Writer<G> {
    /// The last second before a panic is the one that a bug report needs.
    fn drop(&mut self) {
        if let Err(error) = self.flush() {
            tracing::error!(%error, "the end of a recording was lost");
        }
    }
}
