//! How a run of bytes differs from one that the client already has. It is one of:
//!
//! - a *patch*, if the length is the same: for each run of 7 bytes that has a change, a byte with a bit
//!   for each changed byte, and then those bytes. More than two runs first say which of them have one.
//! - a *splice*: how much of the start and the end is kept, and the bytes between.
//!
//! The top bit of the first byte tells the two apart.

use super::bits::malformed;
use crate::base::net::Disconnect;

const SPLICE: u8 = 0x80;
const RUN: usize = 7;
const SHORT: usize = 2 * RUN;

/// The two must differ.
pub(crate) fn write(old: &[u8], new: &[u8], out: &mut Vec<u8>) {
    if old.len() == new.len() { write_patch(old, new, out) } else { write_splice(old, new, out) }
}

// bincode spends 3 bytes on any number above 250.
fn write_number(mut number: usize, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn mask(bits: impl Iterator<Item = bool>) -> u8 {
    bits.enumerate().fold(0, |mask, (bit, set)| mask | u8::from(set) << bit)
}

fn write_patch(old: &[u8], new: &[u8], out: &mut Vec<u8>) {
    for (old, new_group) in old.chunks(RUN * RUN).zip(new.chunks(RUN * RUN)) {
        let runs = old.chunks(RUN).zip(new_group.chunks(RUN));
        if new.len() > SHORT {
            out.push(mask(runs.clone().map(|(old, new)| old != new)));
        }
        for (old, run) in runs.filter(|(old, run)| new.len() <= SHORT || old != run) {
            out.push(mask(old.iter().zip(run).map(|(old, new)| old != new)));
            out.extend(old.iter().zip(run).filter(|(old, new)| old != new).map(|pair| pair.1));
        }
    }
}

/// The bits of a splice's first byte that say which of its parts are there.
const HAS_FIRST: u8 = 1;
const KEEPS_START: u8 = 2;
const KEEPS_END: u8 = 4;

fn write_splice(old: &[u8], new: &[u8], out: &mut Vec<u8>) {
    // A list starts with its length, which is what has changed, so the first byte is always sent.
    let first = new.first();
    let old = old.get(1..).unwrap_or_default();
    let new = new.get(1..).unwrap_or_default();
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let middle = &new[start..new.len() - end];
    out.push(SPLICE | mask([first.is_some(), start > 0, end > 0].into_iter()));
    out.extend(first);
    for kept in [start, end].into_iter().filter(|kept| *kept > 0) {
        write_number(kept, out);
    }
    write_number(middle.len(), out);
    out.extend_from_slice(middle);
}

/// Appends what a patch or a splice makes of `old`.
pub(crate) fn apply(patch: &[u8], old: &[u8], out: &mut Vec<u8>) -> Result<(), Disconnect> {
    if patch.first().ok_or_else(malformed)? & SPLICE != 0 {
        return PatchReader(patch).splice(old, out);
    }
    let start = out.len();
    out.extend_from_slice(old);
    PatchReader(patch).patch(&mut out[start..])
}

struct PatchReader<'a>(&'a [u8]);

impl PatchReader<'_> {
    fn byte(&mut self) -> Result<u8, Disconnect> {
        self.0.split_off_first().copied().ok_or_else(malformed)
    }

    fn number(&mut self) -> Result<usize, Disconnect> {
        let mut number = 0;
        for shift in (0..28).step_by(7) {
            let byte = self.byte()?;
            number |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(malformed())
    }

    fn patch(&mut self, section: &mut [u8]) -> Result<(), Disconnect> {
        let short = section.len() <= SHORT;
        for group in section.chunks_mut(RUN * RUN) {
            let runs = if short { u8::MAX } else { self.byte()? };
            for (_, run) in group.chunks_mut(RUN).enumerate().filter(|(bit, _)| runs & 1 << bit != 0) {
                let bytes = self.byte()?;
                for (_, byte) in run.iter_mut().enumerate().filter(|(bit, _)| bytes & 1 << bit != 0) {
                    *byte = self.byte()?;
                }
            }
        }
        Ok(())
    }

    fn splice(&mut self, old: &[u8], out: &mut Vec<u8>) -> Result<(), Disconnect> {
        let parts = self.byte()?;
        if parts & HAS_FIRST != 0 {
            out.push(self.byte()?);
        }
        let start = if parts & KEEPS_START != 0 { self.number()? } else { 0 };
        let end = if parts & KEEPS_END != 0 { self.number()? } else { 0 };
        let middle = self.number()?;
        let (kept, old) = old.get(1..).unwrap_or_default().split_at_checked(start).ok_or_else(malformed)?;
        out.extend_from_slice(kept);
        out.extend_from_slice(self.0.split_off(..middle).ok_or_else(malformed)?);
        out.extend_from_slice(&old[old.len().checked_sub(end).ok_or_else(malformed)?..]);
        Ok(())
    }
}
