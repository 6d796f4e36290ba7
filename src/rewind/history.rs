//! The ring of captured ticks.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use slotmap::SlotMap;

use super::frame::{PoseFrame, Tracked, TrackingId, position};
use super::pose::BlendedPose;
use super::recorder::PoseRecorder;
use super::{Clamp, Hit, Latency, Level, Motion, Outline, Pose, Probe, RewindError, Rig, Trace};
use crate::base::tick::{Gap, Moment, Span, Tick};

type Between<'a, K> = (&'a PoseFrame<K>, Option<&'a PoseFrame<K>>, f32);

/// A history's figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HistoryStats {
    /// How many bodies are tracked.
    pub bodies: usize,
    /// The newest tick that was captured.
    pub newest: Option<Tick>,
    /// How many traces and rewind scopes there have been.
    pub rewinds: u64,
    /// How many claims [`History::admit`] has moved.
    pub claims_clamped: u64,
}

/// The poses of tracked bodies over the last ticks. `K` is the key by which the game knows a body.
///
/// A body is not there before it was first captured, nor after it was forgotten. A moment past the newest
/// tick, or before the oldest that is still kept, is answered from that tick.
pub struct History<K> {
    length: u64,
    roster: Arc<Vec<Tracked<K>>>,
    spells: SlotMap<TrackingId, ()>,
    recorder: PoseRecorder,
    frames: VecDeque<PoseFrame<K>>,
    has_dropped: bool,
    level: Option<Arc<dyn Level>>,
    pub(super) rewinds: AtomicU64,
    claims_clamped: AtomicU64,
}

impl<K: Copy + Ord + fmt::Debug> History<K> {
    /// A history that can look `ticks` back from its newest. It takes 28 bytes for each bone on each tick,
    /// and 40 if the body is scaled.
    pub fn new(ticks: u64) -> Self {
        Self {
            length: ticks,
            roster: Arc::default(),
            spells: SlotMap::with_key(),
            recorder: PoseRecorder::new(),
            frames: VecDeque::new(),
            has_dropped: false,
            level: None,
            rewinds: AtomicU64::new(0),
            claims_clamped: AtomicU64::new(0),
        }
    }

    /// Merges hits on `level` into every trace. It is never rewound.
    pub fn set_level(&mut self, level: Arc<dyn Level>) {
        self.level = Some(level);
    }

    /// Captures `body` from now on. Tracking it again with another rig starts afresh, as a respawn does.
    pub fn track(&mut self, body: K, rig: Rig) {
        if self.rig(body).is_some_and(|held| held.is(&rig)) {
            return;
        }
        self.forget(body);
        let spell = self.spells.insert(());
        self.recorder.make_room(&rig);
        let at = self.roster.partition_point(|tracked| tracked.key < body);
        Arc::make_mut(&mut self.roster).insert(at, Tracked { key: body, rig, spell, start: 0 });
        self.lay_out(at);
    }

    /// Stops capturing `body`. The ticks that it is in already keep it.
    pub fn forget(&mut self, body: K) {
        if let Some(index) = position(&self.roster, body) {
            let tracked = Arc::make_mut(&mut self.roster).remove(index);
            self.spells.remove(tracked.spell);
            self.lay_out(index);
        }
    }

    /// Gives each body from `index` on the room after the one before.
    fn lay_out(&mut self, index: usize) {
        let (before, rest) = Arc::make_mut(&mut self.roster).split_at_mut(index);
        rest.iter_mut().fold(before.last().map_or(0, Tracked::end), |start, tracked| {
            tracked.start = start;
            tracked.end()
        });
    }

    /// Whether `body` will be in the next capture.
    pub fn is_tracked(&self, body: K) -> bool {
        self.rig(body).is_some()
    }

    pub(crate) fn rig(&self, body: K) -> Option<&Rig> {
        position(&self.roster, body).map(|index| &self.roster[index].rig)
    }

    /// The tracked bodies, in order.
    pub fn bodies(&self) -> impl Iterator<Item = K> {
        self.roster.iter().map(|tracked| tracked.key)
    }

    /// Drops every captured tick. The bodies stay tracked.
    pub fn clear(&mut self) {
        self.frames.clear();
        self.has_dropped = false;
    }

    /// Records `tick`. `pose` is called for each tracked body, and must set every one of its bones.
    ///
    /// # Errors
    /// If `tick` is not after the newest, nothing is captured. If a body's pose is not usable, it is absent
    /// on this tick and the rest are captured.
    pub fn capture(&mut self, tick: Tick, pose: impl FnMut(K, &mut [Pose]) -> Motion) -> Result<(), RewindError> {
        if let Some(newest) = self.frames.back().map(|frame| frame.tick).filter(|newest| *newest >= tick) {
            return Err(RewindError::OutOfOrder { tick, newest });
        }
        let mut spare = None;
        while self.frames.get(1).is_some_and(|second| second.tick + self.length <= tick) {
            spare = self.frames.pop_front();
            self.has_dropped = true;
        }
        let mut frame = spare.unwrap_or_else(|| PoseFrame::new(Arc::clone(&self.roster)));
        frame.begin(tick, &self.roster);
        let bad = self.recorder.record(&mut frame, pose);
        self.recorder.join(self.frames.back_mut(), &mut frame);
        self.frames.push_back(frame);
        bad.map_or(Ok(()), |body| Err(RewindError::BadPose(format!("{body:?}"))))
    }

    /// The frames on either side of `moment`, and how far it is from the first to the second.
    fn around(&self, moment: Moment) -> Option<Between<'_, K>> {
        let oldest = self.frames.front()?;
        let tick = moment.tick();
        if tick < oldest.tick {
            return self.has_dropped.then_some((oldest, None, 0.0));
        }
        let guess = tick.since(oldest.tick) as usize;
        let index = match self.frames.get(guess) {
            Some(frame) if frame.tick == tick => guess,
            _ => self.frames.partition_point(|frame| frame.tick <= tick) - 1,
        };
        let frame = &self.frames[index];
        let next = self.frames.get(index + 1);
        Some((frame, next, next.map_or(0.0, |next| moment.share(frame.tick, next.tick))))
    }

    /// Fills `hits` with what `trace` meets at `moment`, nearest first. It moves nothing, and allocates only
    /// if `hits` has to grow.
    ///
    /// # Errors
    /// If the trace is not finite.
    pub fn trace(&self, moment: Moment, trace: &Trace<K>, hits: &mut Vec<Hit<K>>) -> Result<(), RewindError> {
        let mut probe = Probe::new(trace, self.level.as_deref(), hits)?;
        self.probe(moment, &mut probe);
        probe.finish();
        Ok(())
    }

    #[inline]
    pub(crate) fn probe(&self, moment: Moment, probe: &mut Probe<'_, K>) {
        if let Some((frame, next, t)) = self.around(moment) {
            frame.probe(next, t, probe);
        }
        self.rewinds.fetch_add(1, Ordering::Relaxed);
    }

    /// Like [`probe`](Self::probe), for one who missed the captures in `gap` and drew straight across them.
    pub(crate) fn probe_across(&self, moment: Moment, gap: Gap, probe: &mut Probe<'_, K>) {
        let Some(span) = self.span(moment, gap).filter(|_| gap != Gap::default()) else {
            return self.probe(moment, probe);
        };
        // A straight line across the gap may leave the boxes that the sieves hold, so every body is asked.
        for (index, tracked) in self.frames[span.here].roster.iter().enumerate() {
            if probe.rewinds(tracked.key) {
                self.probe_in_span(index, span, moment, probe);
            }
        }
        self.rewinds.fetch_add(1, Ordering::Relaxed);
    }

    /// The same for one body.
    pub(crate) fn probe_body_across(&self, body: K, moment: Moment, gap: Gap, probe: &mut Probe<'_, K>) {
        let Some(span) = self.span(moment, gap) else { return self.probe_body(body, moment, probe) };
        if let Some(index) = position(&self.frames[span.here].roster, body) {
            self.probe_in_span(index, span, moment, probe);
        }
    }

    /// There is none unless all its frames are held.
    fn span(&self, moment: Moment, gap: Gap) -> Option<Span> {
        gap.span(self.frames.partition_point(|frame| frame.tick <= moment.tick()), self.frames.len())
    }

    /// Tests the body at `index` in the frame of `moment`.
    fn probe_in_span(&self, index: usize, span: Span, moment: Moment, probe: &mut Probe<'_, K>) {
        let [from, here, next, to] = [span.first, span.here, span.here + 1, span.last].map(|at| &self.frames[at]);
        let tracked = &here.roster[index];
        if let Some(stride) = from.stride_through(tracked.key, self.frames.range(span.first + 1..=span.last)) {
            stride.test(tracked, moment.share(from.tick, to.tick), probe);
        } else if let Some(stride) = here.stride(index, Some(next)) {
            stride.test(tracked, moment.share(here.tick, next.tick), probe);
        }
    }

    /// Tests one body at `moment`, even one that the trace does not rewind.
    pub(crate) fn probe_body(&self, body: K, moment: Moment, probe: &mut Probe<'_, K>) {
        if let Some((rig, placements)) = self.placements(body, moment) {
            probe.test(body, rig, |bones| {
                for (bone, placement) in bones.iter_mut().zip(placements) {
                    *bone = placement.narrow();
                }
            });
        }
    }

    fn placements(&self, body: K, moment: Moment) -> Option<(&Rig, impl Iterator<Item = BlendedPose>)> {
        let (frame, next, t) = self.around(moment)?;
        let index = position(&frame.roster, body)?;
        let rig = &frame.roster[index].rig;
        let stride = frame.stride(index, next)?;
        Some((rig, (0..rig.bones()).map(move |bone| stride.at(bone, t))))
    }

    /// The pose of each of `body`'s bones at `moment`, if it was there.
    pub fn poses(&self, body: K, moment: Moment) -> Option<impl Iterator<Item = Pose>> {
        Some(self.placements(body, moment)?.1.map(|placement| placement.narrow()))
    }

    /// What was captured of `body`, oldest first.
    pub fn samples(&self, body: K) -> impl Iterator<Item = (Tick, Vec<Pose>)> {
        self.frames.iter().filter_map(move |frame| {
            let index = position(&frame.roster, body)?;
            let stride = frame.stride(index, None)?;
            Some((frame.tick, (0..frame.roster[index].rig.bones()).map(|bone| stride.start(bone)).collect()))
        })
    }

    /// Every hitbox at `moment`, as plain data to draw.
    pub fn outlines(&self, moment: Moment) -> Vec<(K, Outline)> {
        let bodies =
            self.around(moment).into_iter().flat_map(|around| around.0.roster.iter().map(|tracked| tracked.key));
        let mut outlines = Vec::new();
        for (body, (rig, bones)) in bodies.filter_map(|body| Some((body, self.placements(body, moment)?))) {
            let bones: Vec<_> = bones.collect();
            outlines.extend(
                rig.0
                    .hitboxes
                    .iter()
                    .map(|hitbox| (body, Outline::of(&hitbox.shape, &bones[usize::from(hitbox.bone)]))),
            );
        }
        outlines
    }

    /// [`Clamp::apply`], and a claim that it moves is counted.
    pub fn admit(&self, clamp: &Clamp, claim: Moment, stamp: Tick, present: Tick, latency: Latency) -> Moment {
        let moment = clamp.apply(claim, stamp, present, latency);
        self.claims_clamped.fetch_add((moment != claim).into(), Ordering::Relaxed);
        moment
    }

    /// The ticks that it holds captures of.
    pub(crate) fn ticks(&self) -> impl Iterator<Item = Tick> {
        self.frames.iter().map(|frame| frame.tick)
    }

    /// The history's figures.
    pub fn stats(&self) -> HistoryStats {
        let [rewinds, claims_clamped] =
            [&self.rewinds, &self.claims_clamped].map(|count| count.load(Ordering::Relaxed));
        HistoryStats {
            bodies: self.roster.len(),
            newest: self.frames.back().map(|frame| frame.tick),
            rewinds,
            claims_clamped,
        }
    }
}

impl<K: Copy + Ord + fmt::Debug> fmt::Debug for History<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("History").field(&self.stats()).finish()
    }
}
