//! How each side's first message begins. This never changes, so any two versions can tell that they differ.

use super::Disconnect;

/// Raised whenever the bytes of any message, or the result of any step, change.
const VERSION: u16 = 9;

const MAGIC: &[u8] = b"precast";

pub(crate) fn greeting(out: &mut Vec<u8>) {
    out.extend_from_slice(MAGIC);
    out.extend_from_slice(&VERSION.to_le_bytes());
}

/// The rest of the other side's first message.
pub(crate) fn read_greeting(bytes: &[u8]) -> Result<&[u8], Disconnect> {
    let parts = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
    let (version, rest) = parts.ok_or_else(|| Disconnect::malformed("the first message is not a precast greeting"))?;
    match u16::from_le_bytes(*version) {
        VERSION => Ok(rest),
        theirs => Err(Disconnect::OtherVersion { ours: VERSION, theirs }),
    }
}
