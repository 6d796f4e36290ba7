//! One run of bytes through time, stored as how it changes.

use super::difference::ByteDelta;
use super::{BitReader, BitWriter, Unread};

/// A change is a step from where the last change would lead again, a step from the last bytes, or a splice.
const ONWARD: u32 = 0;
const STEP: u32 = 1;
pub(in crate::stored::recording) const SPLICE: u32 = 2;

#[derive(Default)]
pub(in crate::stored::recording) struct Lane {
    now: Vec<u8>,
    before: Vec<u8>,
}

impl Lane {
    pub(in crate::stored::recording) fn starting_at(bytes: &[u8]) -> Self {
        Self { now: bytes.to_vec(), before: Vec::new() }
    }

    pub(in crate::stored::recording) fn bytes(&self) -> &[u8] {
        &self.now
    }

    /// Where the last change began. The next most likely begins there too.
    fn focus(&self) -> usize {
        first_difference(&self.before, &self.now).unwrap_or(0)
    }

    /// Turns `before` into what repeating the last change gives from `start` on. It is about to be dropped anyway.
    fn look_ahead(&mut self, start: usize) {
        let last_change = ByteDelta::between(&self.before[start..], &self.now[start..]);
        self.before.clone_from(&self.now);
        last_change.add_to(&mut self.before[start..]);
    }

    /// Writes a change to `new`: its code, as a choice of up to `last_code`, and then what that code needs.
    pub(in crate::stored::recording) fn write_change(&mut self, new: &[u8], last_code: u32, out: &mut BitWriter) {
        if new.len() == self.now.len() {
            let focus = self.focus();
            let start = if new[..focus] == self.now[..focus] { focus } else { 0 };
            self.look_ahead(start);
            let step = ByteDelta::between(&self.now[start..], &new[start..]);
            let onward = ByteDelta::between(&self.before[start..], &new[start..]);
            let (code, difference) = if onward.cost() <= step.cost() { (ONWARD, &onward) } else { (STEP, &step) };
            out.choice(code, last_code);
            if focus > 0 {
                out.flag(start > 0);
            }
            difference.write(out);
        } else {
            let start = first_difference(&self.now, new).unwrap_or(self.now.len().min(new.len()));
            let ends = self.now[start..].iter().rev().zip(new[start..].iter().rev());
            let end = ends.take_while(|(old, new)| old == new).count();
            out.choice(SPLICE, last_code);
            out.count(start);
            out.count(end);
            out.bytes(&new[start..new.len() - end]);
        }
        self.before.clear();
        self.before.extend_from_slice(new);
        std::mem::swap(&mut self.now, &mut self.before);
    }

    /// Reads what follows a change's `code`.
    pub(in crate::stored::recording) fn read_change(&mut self, code: u32, from: &mut BitReader) -> Result<(), Unread> {
        if code == SPLICE {
            let (start, end) = (from.count()?, from.count()?);
            return self.splice(start, &from.bytes()?, end);
        }
        let focus = self.focus();
        let start = if focus > 0 && from.flag()? { focus } else { 0 };
        if code == ONWARD {
            self.look_ahead(start);
        } else {
            self.before.clone_from(&self.now);
        }
        ByteDelta::read(self.now.len() - start, from)?.add_to(&mut self.before[start..]);
        std::mem::swap(&mut self.now, &mut self.before);
        Ok(())
    }

    /// Keeps `start` bytes and `end` bytes, with `middle` between them.
    fn splice(&mut self, start: usize, middle: &[u8], end: usize) -> Result<(), Unread> {
        let (head, rest) = self.now.split_at_checked(start).ok_or(Unread::Garbled)?;
        let tail = &rest[rest.len().checked_sub(end).ok_or(Unread::Garbled)?..];
        self.replace([head, middle, tail].concat());
        Ok(())
    }

    pub(in crate::stored::recording) fn replace(&mut self, new: Vec<u8>) {
        self.before = std::mem::replace(&mut self.now, new);
    }
}

/// The first place at which both have a byte and those differ.
fn first_difference(a: &[u8], b: &[u8]) -> Option<usize> {
    a.iter().zip(b).position(|(a, b)| a != b)
}
