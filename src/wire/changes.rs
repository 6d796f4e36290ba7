//! How an actor differs from what the client can work out.
//!
//! The client takes a body to have gone on as it was going. If it has, and nothing else is new, there is nothing to
//! send.

use std::sync::Arc;

use super::bits::{Packed, PackedReader, malformed};
use super::motion::{BodyDelta, Nudge};
use super::patch;
use super::sections::{ACTOR_LIMIT, BodyBytes, Encoded, Section, Sections};
use crate::base::net::Disconnect;

/// What a body is told by, most usual first.
const NUDGED: u32 = 0;
const FROM_EXPECTED: u32 = 1;
const FROM_BASE: u32 = 2;
const SPLICED: u32 = 3;

/// What a client knows of an actor before it reads an entry.
pub(crate) struct Known<'a> {
    base: &'a Encoded,
    expected: BodyBytes,
}

impl<'a> Known<'a> {
    pub(crate) fn still(base: &'a Encoded) -> Self {
        Self { base, expected: base.body.clone() }
    }

    /// The body was `prior` some ticks `before` the base, and is wanted some ticks `after` it.
    pub(super) fn moving(mut self, prior: &[u8], before: u64, after: u64) -> Self {
        if let (Ok(before @ 1..), Ok(after)) = (u16::try_from(before), u16::try_from(after))
            && prior.len() == self.expected.len()
        {
            let mut motion = BodyDelta::between(prior, &self.expected);
            motion.stretch(before, after);
            motion.apply(&mut self.expected);
        }
        self
    }

    pub(crate) fn base(&self) -> &Encoded {
        self.base
    }

    pub(crate) fn expected(&self) -> &[u8] {
        &self.expected
    }

    pub(super) fn expects(&self, new: &Encoded) -> bool {
        self.base.rest == new.rest && self.expected == new.body
    }

    /// It writes nothing if `new` is as expected.
    pub(crate) fn write_changes(&self, new: &Encoded, out: &mut Packed) {
        if self.expects(new) {
            return;
        }
        self.write_body(&new.body, out);
        let has_same_rest = self.base.rest == new.rest;
        out.put_flag(!has_same_rest);
        for section in Section::ALL.into_iter().filter(|_| !has_same_rest) {
            let [old, new] = [self.base, new].map(|side| side.rest.get(section));
            out.put_flag(old != new);
            if old != new {
                write_section(old, new, out);
            }
        }
    }

    pub(super) fn write_body(&self, new: &[u8], out: &mut Packed) {
        if new.len() != self.expected.len() {
            out.put_choice(SPLICED, SPLICED);
            return out.put_bytes(|out| patch::write(&self.base.body, new, out));
        }
        let surprise = BodyDelta::between(&self.expected, new);
        if let Some(nudge) = Nudge::of(&surprise).filter(|_| !surprise.is_none()) {
            out.put_choice(NUDGED, SPLICED);
            return nudge.write(out);
        }
        let step = (!surprise.is_none()).then(|| BodyDelta::between(&self.base.body, new));
        let (choice, motion) = match step.filter(|step| step.weight() < surprise.weight()) {
            Some(step) => (FROM_BASE, step),
            None => (FROM_EXPECTED, surprise),
        };
        out.put_choice(choice, SPLICED);
        motion.write(out);
    }

    /// How many bits of the changes are for the body.
    pub(crate) fn cost_of_body(&self, new: &Encoded) -> usize {
        let mut packed = Packed::default();
        if self.expected != new.body {
            self.write_body(&new.body, &mut packed);
        }
        packed.size()
    }

    /// How many bits of the changes are for `section`.
    pub(crate) fn cost_of(&self, section: Section, new: &Encoded) -> usize {
        let mut packed = Packed::default();
        let [old, new] = [self.base, new].map(|side| side.rest.get(section));
        if old != new {
            write_section(old, new, &mut packed);
        }
        packed.size()
    }
}

/// A section is patched, or spelled out if that is shorter. A few tags or roles are mostly zeros and ones.
fn write_section(old: &[u8], new: &[u8], out: &mut Packed) {
    let mut patched = Packed::default();
    patched.put_bytes(|out| patch::write(old, new, out));
    let mut spelled = Packed::default();
    spelled.put_number(new.len() as u64);
    for byte in new {
        spelled.put_number((*byte).into());
        if spelled.size() >= patched.size() {
            break;
        }
    }
    let is_spelled = spelled.size() < patched.size();
    out.put_flag(is_spelled);
    out.append(if is_spelled { &spelled } else { &patched });
}

enum SectionChange<'a> {
    None,
    Patched(&'a [u8]),
    Spelled(Vec<u8>),
}

impl<'a> SectionChange<'a> {
    fn read(from: &mut PackedReader<'a>) -> Result<Self, Disconnect> {
        if !from.flag()? {
            return Ok(Self::None);
        }
        if !from.flag()? {
            return from.bytes().map(Self::Patched);
        }
        (0..from.number()?).map(|_| from.narrow::<u8>()).collect::<Result<_, _>>().map(Self::Spelled)
    }
}

pub(super) enum BodyChange<'a> {
    FromExpected(BodyDelta),
    FromBase(BodyDelta),
    Spliced(&'a [u8]),
}

impl<'a> BodyChange<'a> {
    pub(super) fn read(from: &mut PackedReader<'a>) -> Result<Self, Disconnect> {
        Ok(match from.choice(SPLICED)? {
            NUDGED => Self::FromExpected(Nudge::read(from)?),
            FROM_EXPECTED => Self::FromExpected(BodyDelta::read(from)?),
            FROM_BASE => Self::FromBase(BodyDelta::read(from)?),
            _ => Self::Spliced(from.bytes()?),
        })
    }

    pub(super) fn apply(&self, known: Known<'_>) -> Result<BodyBytes, Disconnect> {
        let (mut body, motion) = match self {
            Self::FromExpected(motion) => (known.expected, motion),
            Self::FromBase(motion) => (known.base.body.clone(), motion),
            Self::Spliced(splice) => {
                let mut body = Vec::new();
                patch::apply(splice, &known.base.body, &mut body)?;
                return Ok(body.into());
            }
        };
        motion.apply(&mut body);
        Ok(body)
    }
}

/// They are read without their base, so that a client which lacks it can still find the next entry.
pub(crate) struct Delta<'a> {
    body: BodyChange<'a>,
    /// One for each section, unless none has changed.
    sections: Vec<SectionChange<'a>>,
}

impl<'a> Delta<'a> {
    pub(super) fn none() -> Self {
        Self { body: BodyChange::FromExpected(BodyDelta::default()), sections: Vec::new() }
    }

    pub(super) fn read(from: &mut PackedReader<'a>) -> Result<Self, Disconnect> {
        let body = BodyChange::read(from)?;
        let count = if from.flag()? { Section::ALL.len() } else { 0 };
        let sections = (0..count).map(|_| SectionChange::read(from)).collect::<Result<_, _>>()?;
        Ok(Self { body, sections })
    }

    pub(crate) fn apply(&self, known: Known<'_>) -> Result<Encoded, Disconnect> {
        let old = &known.base.rest;
        let rest = if self.sections.is_empty() { Arc::clone(old) } else { Arc::new(self.apply_to_sections(old)?) };
        let body = self.body.apply(known)?;
        if body.len() + rest.bytes.len() > ACTOR_LIMIT { Err(malformed()) } else { Ok(Encoded { body, rest }) }
    }

    fn apply_to_sections(&self, old: &Sections) -> Result<Sections, Disconnect> {
        let mut new = Sections { bytes: Vec::with_capacity(old.bytes.len()), ends: old.ends };
        for ((section, change), end) in Section::ALL.into_iter().zip(&self.sections).zip(&mut new.ends) {
            match change {
                SectionChange::None => new.bytes.extend_from_slice(old.get(section)),
                SectionChange::Patched(patch) => patch::apply(patch, old.get(section), &mut new.bytes)?,
                SectionChange::Spelled(bytes) => new.bytes.extend_from_slice(bytes),
            }
            *end = new.bytes.len();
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
            *end = rest.bytes.len();
        }
        Encoded { body: parts[0].clone().into(), rest: Arc::new(rest) }
    }

    /// Few lengths and few values, so that every way of telling a change is common.
    fn parts(rng: &mut Rng) -> Vec<Vec<u8>> {
        let part = |_| {
            let length = [0, 1, 14, 15, 15, 15, 120][rng.below(7) as usize];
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

    #[test]
    fn changes_applied_to_their_base_give_the_new_bytes() {
        let rng = &mut Rng::seeded(1);
        for _ in 0..CASES {
            let [prior, old, new] = [(); 3].map(|()| parts(rng));
            let [old, new] = [old, new].map(|parts| encoded(&parts));
            let known = Known::still(&old).moving(&prior[0], rng.below(9).into(), rng.below(70_000).into());
            let (packed, wire) = written(&known, &new);
            let mut from = PackedReader::new(&wire, packed.packed_len()).unwrap();
            assert_eq!(Delta::read(&mut from).unwrap().apply(known), Ok(new));
            assert!(from.is_spent());
        }
    }

    #[test]
    fn a_body_that_moves_as_it_did_needs_no_changes() {
        let rng = &mut Rng::seeded(1);
        for _ in 0..CASES {
            let axes = [(); 2].map(|()| ((1 << 30) + rng.below(1 << 30), rng.below(120) as i32 - 60));
            let at = |tick: u32| {
                axes.map(|(start, step)| start.wrapping_add_signed(step * tick as i32).to_le_bytes()).concat()
            };
            let [before, after] = [3, 29].map(|most| 1 + rng.below(most));
            let base = encoded(&[at(before)]);
            let known = Known::still(&base).moving(&at(0), before.into(), after.into());
            assert_eq!(written(&known, &encoded(&[at(before + after)])).0.size(), 0);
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
            let known = Known::still(&base).moving(&at(0), before, after);
            // A move of a whole number of 256s is stretched coarsely.
            if known.expects(&new) || at(before).chunks(4).any(|field| field[0] == 0) {
                continue;
            }
            surprises += 1;
            let (packed, wire) = written(&known, &new);
            assert!(packed.size() <= 8);
            let changes = Delta::read(&mut PackedReader::new(&wire, packed.packed_len()).unwrap()).unwrap();
            assert_eq!(changes.apply(known).unwrap().body, new.body);
        }
        assert!(surprises > CASES / 4);
    }

    #[test]
    fn random_changes_grow_their_base_by_no_more_than_a_byte_for_each_bit() {
        let rng = &mut Rng::seeded(1);
        let size = |actor: &Encoded| actor.body.len() + actor.rest.bytes.len();
        for _ in 0..CASES {
            let old = encoded(&parts(rng));
            let wire: Vec<_> = (0..20 + rng.below(60)).map(|_| rng.bits() as u8).collect();
            let changes = Delta::read(&mut PackedReader::new(&wire, 20).unwrap());
            if let Ok(new) = changes.and_then(|changes| changes.apply(Known::still(&old))) {
                assert!(size(&new) <= size(&old) + 8 * wire.len());
            }
        }
    }
}
