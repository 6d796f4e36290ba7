//! How an actor differs from what the client can work out.
//!
//! The client takes a body to have gone on as it was going. If it has, and nothing else is new, that takes a bit or two.

use std::sync::Arc;

use super::bits::{Packed, PackedReader, malformed};
use super::motion::{BodyDelta, BodyMotion, Nudge};
use super::patch::{self, BytePatch};
use super::sections::{ACTOR_LIMIT, BodyBytes, Encoded, Section, Sections};
use crate::base::net::Disconnect;

/// What the changes to an actor begin with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Opener {
    AsExpected,
    /// Only its body is not as expected, by a [`Nudge`] or by more.
    Nudged,
    Moved,
    /// Its body in any way, and then its sections.
    Edited,
    /// The entry has a head, and the changes come after that.
    Head,
}

/// How an actor is taken to move, which decides the openers that are short.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bearing {
    /// In a straight line from its birth.
    Straight,
    Free,
}

impl Bearing {
    /// Most usual first.
    fn openers(self) -> &'static [Opener] {
        match self {
            Self::Straight => &[Opener::Nudged, Opener::AsExpected, Opener::Head, Opener::Moved, Opener::Edited],
            Self::Free => &[Opener::Moved, Opener::AsExpected, Opener::Head, Opener::Edited],
        }
    }

    #[inline]
    pub(super) fn write(self, opener: Opener, out: &mut Packed) {
        let openers = self.openers();
        let choice = openers.iter().position(|it| *it == opener).unwrap_or_default();
        out.put_choice(choice as u32, openers.len() as u32 - 1);
    }

    pub(super) fn read(self, from: &mut PackedReader<'_>) -> Result<Opener, Disconnect> {
        let openers = self.openers();
        Ok(openers[from.choice(openers.len() as u32 - 1)? as usize])
    }
}

/// What the body of an edited actor is told by, most usual first.
const FROM_BASE: u32 = 0;
const FROM_EXPECTED: u32 = 1;
const UNSURPRISING: u32 = 2;
const PATCHED: u32 = 3;

/// The bits that an edit takes beyond a move. A body is told from its base only if that saves more.
const EDIT_WEIGHT: u32 = 4;
/// Up to the first of these weights, no other way to tell a body is looked for. Past the second, a patch is tried too.
const SMALL_SURPRISE: u32 = 20;
const LARGE_SURPRISE: u32 = 192;

/// What a client knows of an actor before it reads an entry.
pub(crate) struct Known<'a> {
    base: &'a Encoded,
    motion: Option<BodyMotion<'a>>,
    bearing: Bearing,
}

impl<'a> Known<'a> {
    #[inline]
    pub(crate) fn still(base: &'a Encoded) -> Self {
        Self { base, motion: None, bearing: Bearing::Free }
    }

    /// The body was `prior` some ticks `before` the base, and is wanted some ticks `after` it.
    #[inline]
    pub(super) fn moving(base: &'a Encoded, bearing: Bearing, prior: &'a [u8], before: u64, after: u64) -> Self {
        Self { base, motion: BodyMotion::new(prior, &base.body, before, after), bearing }
    }

    pub(crate) fn base(&self) -> &Encoded {
        self.base
    }

    pub(crate) fn expected(&self) -> BodyBytes {
        let mut body = BodyBytes::from_slice(&self.base.body);
        self.motion.inspect(|motion| motion.apply(&mut body));
        body
    }

    /// Writes the opener, and all that follows it.
    pub(crate) fn write_changes(&self, new: &Encoded, out: &mut Packed) {
        let body = self.compare_body(&new.body);
        let changed = self.changed_rest(new);
        match (&body, changed) {
            (BodyDifference::FromExpected(surprise), None) => self.write_surprise(surprise, out),
            _ => {
                self.bearing.write(Opener::Edited, out);
                self.write_edit(&body, changed, out);
            }
        }
    }

    /// All of `new` but its body, unless that is the same as in the base.
    #[inline]
    fn changed_rest<'n>(&self, new: &'n Encoded) -> Option<&'n Sections> {
        (!self.base.has_rest_of(new)).then_some(&new.rest)
    }

    /// How a `surprise` is told when nothing else has changed, if that can be as a nudge.
    fn nudge(&self, surprise: &BodyDelta) -> Option<Nudge> {
        (self.bearing == Bearing::Straight).then(|| Nudge::of(surprise)).flatten()
    }

    fn write_surprise(&self, surprise: &BodyDelta, out: &mut Packed) {
        if surprise.is_none() {
            self.bearing.write(Opener::AsExpected, out);
        } else if let Some(nudge) = self.nudge(surprise) {
            self.bearing.write(Opener::Nudged, out);
            nudge.write(out);
        } else {
            self.bearing.write(Opener::Moved, out);
            surprise.write(out);
        }
    }

    /// Writes `new` as an edit, with no opener.
    pub(super) fn write_as_edit(&self, new: &Encoded, out: &mut Packed) {
        self.write_edit(&self.compare_body(&new.body), self.changed_rest(new), out);
    }

    fn write_edit(&self, body: &BodyDifference, changed: Option<&Sections>, out: &mut Packed) {
        self.write_body_difference(body, out);
        out.put_flag(changed.is_some());
        let Some(changed) = changed else { return };
        for section in Section::ALL {
            let (old, new) = (self.base.rest.get(section), changed.get(section));
            out.put_flag(old != new);
            if old != new {
                patch::write(old, new, out);
            }
        }
    }

    #[inline]
    fn compare_body(&self, new: &[u8]) -> BodyDifference {
        let base = &self.base.body;
        if new.len() != base.len() {
            return BodyDifference::Patched(pack_patch(base, new));
        }
        let surprise = BodyDelta::between(base, self.motion, new);
        let weight = surprise.weight();
        if weight <= SMALL_SURPRISE {
            BodyDifference::FromExpected(surprise)
        } else {
            self.shorten(surprise, weight, new)
        }
    }

    /// The shortest way to tell a body that is a `surprise` of this `weight`.
    fn shorten(&self, surprise: BodyDelta, mut weight: u32, new: &[u8]) -> BodyDifference {
        let base = &self.base.body;
        let mut shortest = BodyDifference::FromExpected(surprise);
        // One that has stopped or turned may be nearer to its base.
        let step = self.motion.map(|_| BodyDelta::between(base, None, new));
        if let Some(step) = step.filter(|step| step.weight() + EDIT_WEIGHT < weight) {
            weight = step.weight();
            shortest = BodyDifference::FromBase(step);
        }
        // A list in it may have gained as much as it has lost, and so have shifted with no change of length.
        let patch = (weight > LARGE_SURPRISE && **base != *new).then(|| pack_patch(base, new));
        patch.filter(|patch| patch.size() < weight as usize).map_or(shortest, BodyDifference::Patched)
    }

    pub(super) fn write_body(&self, new: &[u8], out: &mut Packed) {
        self.write_body_difference(&self.compare_body(new), out);
    }

    fn write_body_difference(&self, difference: &BodyDifference, out: &mut Packed) {
        let (choice, motion) = match difference {
            BodyDifference::FromExpected(motion) if motion.is_none() => return out.put_choice(UNSURPRISING, PATCHED),
            BodyDifference::FromExpected(motion) if self.motion.is_none() => (FROM_BASE, motion),
            BodyDifference::FromExpected(motion) => (FROM_EXPECTED, motion),
            BodyDifference::FromBase(motion) => (FROM_BASE, motion),
            BodyDifference::Patched(patch) => {
                out.put_choice(PATCHED, PATCHED);
                return out.append(patch);
            }
        };
        out.put_choice(choice, PATCHED);
        motion.write(out);
    }

    /// How many bits of the changes are for the body, beside their opener.
    pub(crate) fn cost_of_body(&self, new: &Encoded) -> usize {
        let mut packed = Packed::default();
        match self.compare_body(&new.body) {
            BodyDifference::FromExpected(motion) if motion.is_none() => {}
            BodyDifference::FromExpected(motion) => match self.nudge(&motion).filter(|_| self.base.has_rest_of(new)) {
                Some(nudge) => nudge.write(&mut packed),
                None => motion.write(&mut packed),
            },
            BodyDifference::FromBase(motion) => motion.write(&mut packed),
            BodyDifference::Patched(patch) => packed = patch,
        }
        packed.size()
    }

    /// How many bits of the changes are for `section`.
    pub(crate) fn cost_of(&self, section: Section, new: &Encoded) -> usize {
        let [old, new] = [self.base, new].map(|side| side.rest.get(section));
        if old == new { 0 } else { pack_patch(old, new).size() }
    }
}

/// How a body is to be told.
enum BodyDifference {
    FromExpected(BodyDelta),
    FromBase(BodyDelta),
    Patched(Packed),
}

/// The two must differ.
fn pack_patch(old: &[u8], new: &[u8]) -> Packed {
    let mut packed = Packed::default();
    patch::write(old, new, &mut packed);
    packed
}

/// How a body has been told.
pub(super) enum BodyChange {
    FromExpected(BodyDelta),
    FromBase(BodyDelta),
    Patched(BytePatch),
}

impl BodyChange {
    pub(super) fn read(from: &mut PackedReader<'_>) -> Result<Self, Disconnect> {
        Ok(match from.choice(PATCHED)? {
            FROM_BASE => Self::FromBase(BodyDelta::read(from)?),
            FROM_EXPECTED => Self::FromExpected(BodyDelta::read(from)?),
            UNSURPRISING => Self::FromExpected(BodyDelta::default()),
            _ => Self::Patched(BytePatch::read(from)?),
        })
    }

    pub(super) fn apply(&self, known: Known<'_>) -> Result<BodyBytes, Disconnect> {
        let (mut body, motion) = match self {
            Self::FromExpected(motion) => (known.expected(), motion),
            Self::FromBase(motion) => (BodyBytes::from_slice(&known.base.body), motion),
            Self::Patched(patch) => {
                let mut body = Vec::new();
                patch.apply(&known.base.body, &mut body)?;
                return Ok(BodyBytes::from_slice(&body));
            }
        };
        motion.apply(&mut body);
        Ok(body)
    }
}

/// They are read without their base, so that a client which lacks it can still find the next entry.
pub(crate) struct Delta {
    body: BodyChange,
    /// One for each section, unless none has changed.
    sections: Vec<BytePatch>,
}

impl Delta {
    /// Reads what follows `opener`.
    pub(super) fn read(opener: Opener, from: &mut PackedReader<'_>) -> Result<Self, Disconnect> {
        let surprise = match opener {
            Opener::AsExpected => BodyDelta::default(),
            Opener::Nudged => Nudge::read(from)?,
            Opener::Moved => BodyDelta::read(from)?,
            Opener::Edited => return Self::read_edit(from),
            Opener::Head => return Err(malformed()),
        };
        Ok(Self { body: BodyChange::FromExpected(surprise), sections: Vec::new() })
    }

    fn read_edit(from: &mut PackedReader<'_>) -> Result<Self, Disconnect> {
        let body = BodyChange::read(from)?;
        let count = if from.flag()? { Section::ALL.len() } else { 0 };
        let section = |_| if from.flag()? { BytePatch::read(from) } else { Ok(BytePatch::default()) };
        Ok(Self { body, sections: (0..count).map(section).collect::<Result<_, _>>()? })
    }

    pub(crate) fn apply(&self, known: Known<'_>) -> Result<Encoded, Disconnect> {
        let old = &known.base.rest;
        let rest = if self.sections.is_empty() { Arc::clone(old) } else { Arc::new(self.apply_to_sections(old)?) };
        let body = self.body.apply(known)?;
        if body.len() + rest.bytes.len() > ACTOR_LIMIT { Err(malformed()) } else { Ok(Encoded { body, rest }) }
    }

    fn apply_to_sections(&self, old: &Sections) -> Result<Sections, Disconnect> {
        let mut new = Sections { bytes: Vec::with_capacity(old.bytes.len()), ends: old.ends };
        for ((section, patch), end) in Section::ALL.into_iter().zip(&self.sections).zip(&mut new.ends) {
            patch.apply(old.get(section), &mut new.bytes)?;
            *end = new.bytes.len() as u32;
        }
        Ok(new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::rng::Rng;

    const CASES: usize = 512;

    fn encoded(parts: &[Vec<u8>]) -> Encoded {
        let mut rest = Sections::default();
        for (end, section) in rest.ends.iter_mut().zip(&parts[1..]) {
            rest.bytes.extend(section);
            *end = rest.bytes.len() as u32;
        }
        Encoded { body: parts[0].clone().into(), rest: Arc::new(rest) }
    }

    /// Few lengths and few values, so that every way of telling a change is common.
    fn parts(rng: &mut Rng) -> Vec<Vec<u8>> {
        let part = |_| {
            let length = [0, 1, 7, 14, 15, 15, 15, 120][rng.below(8) as usize];
            let byte = |_| match rng.below(7) {
                0..3 => 0,
                3 => 255,
                4 => 128,
                _ => rng.bits() as u8,
            };
            (0..length).map(byte).collect()
        };
        (0..=Section::ALL.len()).map(part).collect()
    }

    /// The changes from what is `known` to `new`, packed and as they go on the wire.
    fn written(known: &Known<'_>, new: &Encoded) -> (Packed, Vec<u8>) {
        let mut packed = Packed::default();
        let mut wire = Vec::new();
        known.write_changes(new, &mut packed);
        packed.write(&mut wire);
        (packed, wire)
    }

    fn read(bearing: Bearing, from: &mut PackedReader<'_>) -> Result<Delta, Disconnect> {
        Delta::read(bearing.read(from)?, from)
    }

    #[test]
    fn changes_applied_to_their_base_give_the_new_bytes() {
        let rng = &mut Rng::seeded(1);
        for _ in 0..CASES {
            let [prior, old, new] = [(); 3].map(|()| parts(rng));
            let [old, new] = [old, new].map(|parts| encoded(&parts));
            let new = if rng.chance(0.5) { Encoded { rest: Arc::clone(&old.rest), ..new } } else { new };
            let bearing = if rng.chance(0.5) { Bearing::Straight } else { Bearing::Free };
            let known = Known::moving(&old, bearing, &prior[0], rng.below(9).into(), rng.below(70_000).into());
            let (_, wire) = written(&known, &new);
            let mut from = PackedReader::new(&wire);
            assert_eq!(read(bearing, &mut from).unwrap().apply(known), Ok(new));
            assert!(from.is_spent());
        }
    }

    #[test]
    fn a_body_that_moves_as_it_did_takes_two_bits() {
        let rng = &mut Rng::seeded(1);
        for _ in 0..CASES {
            let axes = [(); 2].map(|()| ((1 << 30) + rng.below(1 << 30), rng.below(120) as i32 - 60));
            let at = |tick: u32| {
                axes.map(|(start, step)| start.wrapping_add_signed(step * tick as i32).to_le_bytes()).concat()
            };
            let [before, after] = [3, 29].map(|most| 1 + rng.below(most));
            let base = encoded(&[at(before)]);
            let start = at(0);
            let known = Known::moving(&base, Bearing::Free, &start, before.into(), after.into());
            assert_eq!(written(&known, &encoded(&[at(before + after)])).0.size(), 2);
        }
    }

    #[test]
    fn a_queue_in_a_body_that_keeps_its_length_costs_only_what_it_gains() {
        let rng = &mut Rng::seeded(1);
        let items: Vec<u8> = (0..900).map(|_| rng.bits() as u8).collect();
        for length in [80, 400, 800] {
            let [prior, base, new] = [0, 4, 12].map(|first| encoded(&[items[first..first + length].to_vec()]));
            let known = Known::moving(&base, Bearing::Free, &prior.body, 1, 2);
            let (_, wire) = written(&known, &new);
            assert!(wire.len() < 8 + 10, "{} bytes", wire.len());
            assert_eq!(read(Bearing::Free, &mut PackedReader::new(&wire)).unwrap().apply(known), Ok(new));
        }
    }

    #[test]
    fn a_rounded_line_that_is_followed_from_its_start_costs_at_most_a_byte() {
        let rng = &mut Rng::seeded(1);
        let mut surprises = 0;
        for _ in 0..CASES {
            let speed = [(); 3].map(|()| f64::from(rng.range(-60.0..60.0)));
            let field = |moved: f64| (1u32 << 31).wrapping_add_signed(moved.round() as i32).to_le_bytes();
            let at = |tick: u64| speed.map(|speed| field(speed * tick as f64)).concat();
            let before = 9 + u64::from(rng.below(191));
            let after = 1 + u64::from(rng.below(8));
            let [base, new] = [before, before + after].map(|tick| encoded(&[at(tick)]));
            let start = at(0);
            let known = Known::moving(&base, Bearing::Straight, &start, before, after);
            // A move of a whole number of 256s is stretched coarsely.
            if known.expected() == new.body || at(before).chunks(4).any(|field| field[0] == 0) {
                continue;
            }
            surprises += 1;
            let (packed, wire) = written(&known, &new);
            assert!(packed.size() <= 8);
            let changes = read(Bearing::Straight, &mut PackedReader::new(&wire)).unwrap();
            assert_eq!(changes.apply(known).unwrap().body, new.body);
        }
        assert!(surprises > CASES / 4);
    }

    #[test]
    fn random_changes_grow_their_base_by_no_more_than_seven_bytes_for_each_bit() {
        let rng = &mut Rng::seeded(1);
        let size = |actor: &Encoded| actor.body.len() + actor.rest.bytes.len();
        for _ in 0..CASES {
            let old = encoded(&parts(rng));
            let wire: Vec<_> = (0..20 + rng.below(60)).map(|_| rng.bits() as u8).collect();
            let changes = Delta::read(Opener::Edited, &mut PackedReader::new(&wire));
            if let Ok(new) = changes.and_then(|changes| changes.apply(Known::still(&old))) {
                assert!(size(&new) <= size(&old) + 7 * 8 * wire.len());
            }
        }
    }
}
