//! Writing a match down as it runs.

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use super::Recorder;
use super::block::{Block, Kind};
use super::digest::Digester;
use super::frame::{Extras, Header, Lanes};
use crate::actor::Actor;
use crate::codec::{self, CodecError};
use crate::cue::Cue;
use crate::id::PlayerId;
use crate::mark::DefinitionKind;
use crate::prediction::KeyId;
use crate::protocol::Packed;
use crate::sim::{Compensation, CompensationSettings, Fact, State, TickInput};
use crate::stored::{FileError, Format};
use crate::tick::Tick;
use crate::world::{Game, Rules, Work, World};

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
    out: Mutex<Box<dyn Write + Send>>,
    header: Header,
    lanes: Lanes,
    digester: Digester,
    /// The ticks that wait to be written as one block, and how many they are.
    ticks: Packed,
    waiting: u16,
    /// The newest tick that is in the recording, once it has a keyframe.
    newest: Option<Tick>,
    next_keyframe: Tick,
    interval: u64,
    /// Each keyframe after a reload has the numbers, even if they are the header's again.
    has_reloaded: bool,
    /// What the next keyframe needs to answer traces from.
    poses: Vec<(Tick, Vec<Actor<G::Body>>)>,
}

fn unsuited(cause: CodecError) -> FileError {
    FileError::bad_data("a body or an input")(cause)
}

impl<G: Game> Writer<G> {
    /// Starts a recording. Its first state is the one that is first given to [`restart`](Self::restart).
    pub(crate) fn new(
        recorder: Recorder,
        rules: &Rules<G>,
        grace: u64,
        compensation: Option<CompensationSettings>,
    ) -> Result<Self, FileError> {
        let defs = rules.defs();
        let header = Header {
            ticks_per_second: rules.rate().get(),
            names: DefinitionKind::ALL.map(|kind| defs.names(kind).into_iter().map(str::to_owned).collect()).into(),
            tuning: rules.tuning(),
            usual: defs.template.attributes.clone(),
            grace,
            compensation,
        };
        let memory = compensation.map_or(0, |settings| settings.memory(rules.rate()));
        let mut writer = Self {
            out: recorder.out,
            lanes: Lanes::new(&header),
            digester: Digester::new(header.usual.clone()),
            header,
            ticks: Packed::default(),
            waiting: 0,
            newest: None,
            next_keyframe: Tick::NEVER,
            interval: rules.rate().ticks(recorder.full_state_every).clamp(memory + 1, u32::MAX.into()),
            has_reloaded: false,
            poses: Vec::new(),
        };
        let header = codec::to_bytes(&writer.header).map_err(FileError::bad_data("the rules"))?;
        writer.out().write_all(&Format::Recording.head())?;
        Block::write(Kind::Header, Tick::ZERO, 0, &header, writer.out())?;
        Ok(writer)
    }

    fn out(&mut self) -> &mut dyn Write {
        self.out.get_mut().unwrap_or_else(PoisonError::into_inner)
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
        if compensation.history.bodies().next().is_some() {
            self.next_keyframe = world.tick + compensation.settings.memory(rules.rate());
            return Ok(());
        }
        self.poses.extend(compensation.history.ticks().map(|tick| (tick, Vec::new())));
        self.restart(rules, world, input)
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
        has_reloaded: bool,
    ) -> Result<(), FileError> {
        self.has_reloaded |= has_reloaded;
        if self.newest.is_some() {
            let tuning = has_reloaded.then(|| rules.tuning());
            let extras = Extras { cues: opening.cues.clone(), standing: opening.standing.clone(), tuning };
            let edited: Vec<_> = opening.edited.iter().collect();
            let is_peer = self.header.compensation.is_none();
            self.lanes.actors.write(&edited, &mut self.ticks).map_err(unsuited)?;
            extras.write(&mut self.ticks).map_err(unsuited)?;
            self.lanes.inputs.write(input, is_peer, &mut self.ticks).map_err(unsuited)?;
            self.lanes.digest.write(self.digester.digest(world).map_err(unsuited)?, &mut self.ticks);
            self.newest = Some(world.tick);
            self.waiting += 1;
        }
        self.note_poses(rules, world);
        if world.tick >= self.next_keyframe {
            self.restart(rules, world, input)
        } else if u32::from(self.waiting) >= rules.rate().get() {
            self.flush()
        } else {
            Ok(())
        }
    }

    fn note_poses(&mut self, rules: &Rules<G>, world: &World<G::Body>) {
        let Some(settings) = self.header.compensation else { return };
        if settings.captures(world.tick) && world.tick + settings.memory(rules.rate()) > self.next_keyframe {
            let rigged = world.iter().filter(|actor| rules.game().rig(rules.view(actor, world.tick)).is_some());
            self.poses.push((world.tick, rigged.cloned().collect()));
        }
    }

    /// Writes `world` whole, and goes on from it. One that is older than the recording is passed over.
    pub(crate) fn restart(
        &mut self,
        rules: &Rules<G>,
        world: &World<G::Body>,
        input: &TickInput<G::Input>,
    ) -> Result<(), FileError> {
        self.flush()?;
        if Some(world.tick) < self.newest {
            return Ok(());
        }
        self.lanes = Lanes::new(&self.header);
        let mut bits = Packed::default();
        bits.put_number(self.poses.len() as u64);
        for (tick, rigged) in std::mem::take(&mut self.poses) {
            bits.put_number(world.tick.since(tick));
            self.lanes.actors.write(&rigged.iter().collect::<Vec<_>>(), &mut bits).map_err(unsuited)?;
        }
        let tuning = self.has_reloaded.then(|| rules.tuning());
        self.lanes.actors.write(&world.iter().collect::<Vec<_>>(), &mut bits).map_err(unsuited)?;
        Extras { tuning, ..Extras::default() }.write(&mut bits).map_err(unsuited)?;
        self.lanes.inputs.write(input, self.header.compensation.is_none(), &mut bits).map_err(unsuited)?;
        self.newest = Some(world.tick);
        self.next_keyframe = world.tick + self.interval;
        self.write_block(Kind::Keyframe, 0, &bits)
    }

    fn write_block(&mut self, kind: Kind, ticks: u16, bits: &Packed) -> Result<(), FileError> {
        let mut content = Vec::new();
        bits.write(&mut content);
        Block::write(kind, self.newest.unwrap_or_default(), ticks, &content, self.out())
    }

    /// Writes the ticks that wait.
    pub(crate) fn flush(&mut self) -> Result<(), FileError> {
        let ticks = std::mem::take(&mut self.ticks);
        match std::mem::take(&mut self.waiting) {
            0 => Ok(()),
            waiting => self.write_block(Kind::Ticks, waiting, &ticks),
        }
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
