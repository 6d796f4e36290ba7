//! One value through time, stored as how its bytes change.

use crate::codec::CodecError;
use crate::net::Disconnect;
use crate::protocol::{Motion, Packed, Unpacker, patch};
use crate::stored::FileError;

/// Bits that are not what a recorder writes, or that end too soon.
pub(super) struct Garbled;

impl From<Disconnect> for Garbled {
    fn from(_: Disconnect) -> Self {
        Self
    }
}

impl From<CodecError> for Garbled {
    fn from(_: CodecError) -> Self {
        Self
    }
}

impl Garbled {
    pub(super) fn into_error(self) -> FileError {
        FileError::damaged("a block does not hold what it should")
    }
}

/// A change is a step from where the last change would lead again, a step from the last value, or a splice.
const ONWARD: u32 = 0;
const STEP: u32 = 1;
const SPLICE: u32 = 2;

#[derive(Clone, Default)]
pub(super) struct Lane {
    now: Vec<u8>,
    before: Vec<u8>,
}

impl Lane {
    pub(super) fn starting_at(bytes: &[u8]) -> Self {
        Self { now: bytes.to_vec(), before: Vec::new() }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.now
    }

    /// Where the last change began. The next most likely begins there too.
    fn focus(&self) -> usize {
        self.before.iter().zip(&self.now).position(|(before, now)| before != now).unwrap_or(0)
    }

    /// Turns `before` into what repeating the last change gives from `start` on. It is about to be dropped anyway.
    fn look_ahead(&mut self, start: usize) {
        let last_change = Motion::between(&self.before[start..], &self.now[start..]);
        self.before.clone_from(&self.now);
        last_change.apply(&mut self.before[start..]);
    }

    pub(super) fn write(&mut self, new: &[u8], out: &mut Packed) {
        out.put_flag(new != self.now);
        if new == self.now {
            return;
        }
        if new.len() == self.now.len() {
            let focus = self.focus();
            let start = if new[..focus] == self.now[..focus] { focus } else { 0 };
            self.look_ahead(start);
            let step = Motion::between(&self.now[start..], &new[start..]);
            let onward = Motion::between(&self.before[start..], &new[start..]);
            let (code, motion) = if onward.weight() <= step.weight() { (ONWARD, onward) } else { (STEP, step) };
            out.put_choice(code, SPLICE);
            if focus > 0 {
                out.put_flag(start > 0);
            }
            motion.write(out);
        } else {
            let mut splice = Vec::new();
            patch::write(&self.now, new, &mut splice);
            out.put_choice(SPLICE, SPLICE);
            put_bytes(&splice, out);
        }
        std::mem::swap(&mut self.now, &mut self.before);
        self.now.clear();
        self.now.extend_from_slice(new);
    }

    pub(super) fn read(&mut self, from: &mut Unpacker<'_>) -> Result<(), Garbled> {
        let has_changed = from.flag()?;
        if !has_changed {
            return Ok(());
        }
        let code = from.choice(SPLICE)?;
        if code == SPLICE {
            self.before.clear();
            patch::apply(&take_bytes(from)?, &self.now, &mut self.before)?;
        } else {
            let focus = self.focus();
            let start = if focus > 0 && from.flag()? { focus } else { 0 };
            if code == ONWARD {
                self.look_ahead(start)
            } else {
                self.before.clone_from(&self.now)
            }
            Motion::read(from)?.apply(&mut self.before[start..]);
        }
        std::mem::swap(&mut self.now, &mut self.before);
        Ok(())
    }
}

/// The bytes go among the bits, so that whatever is left of a block that was cut off can be read.
pub(super) fn put_bytes(bytes: &[u8], out: &mut Packed) {
    out.put_number(bytes.len() as u64);
    for byte in bytes {
        out.put((*byte).into(), 8);
    }
}

pub(super) fn take_bytes(from: &mut Unpacker<'_>) -> Result<Vec<u8>, Garbled> {
    (0..from.number()?).map(|_| Ok(from.take(8)? as u8)).collect()
}
