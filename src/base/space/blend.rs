//! Blending any serde value, for a game that does not say how.

use super::{Angle, Direction, Position};
use crate::base::codec::{self, Data, LeafKind, Leaves};

/// `to`, with each float, [`Position`], [`Angle`] and [`Direction`] in it `t` of the way from its like in `from`.
pub(crate) fn blend<T: Data + Clone>(from: &T, to: &T, t: f32) -> T {
    let (Ok(starts), Ok(mut ends)) = (Leaves::of(from), Leaves::of(to)) else { return to.clone() };
    let blended = ends.rewrite(|path, kind, end| {
        let Some(start) = starts.find(path) else { return };
        match kind {
            LeafKind::F32 => mix(start, end, |from: f32, to| Some(from + (to - from) * t).filter(|it| it.is_finite())),
            LeafKind::F64 => {
                mix(start, end, |from: f64, to| Some(from + (to - from) * f64::from(t)).filter(|it| it.is_finite()))
            }
            LeafKind::Labelled(Angle::LABEL) => mix(start, end, |from: Angle, to| Some(from.blend(to, t))),
            LeafKind::Labelled(Direction::LABEL) => mix(start, end, |from: Direction, to| Some(from.blend(to, t))),
            // Its steps are blended, whatever size they have.
            LeafKind::Labelled(label) if label.starts_with(super::precision::POSITION_LABEL) => {
                mix(start, end, |from: Position<1>, to| Some(from.blend(to, t)))
            }
            LeafKind::Labelled(_) => {}
        }
    });
    blended.unwrap_or_else(|| to.clone())
}

/// Replaces the value at the start of `end`, whose type has a fixed width.
fn mix<T: Data + PartialEq>(start: &[u8], mut end: &mut [u8], blend: impl FnOnce(T, T) -> Option<T>) {
    if let (Ok((from, _)), Ok((to, _))) = (codec::decode_prefix(start), codec::decode_prefix(end))
        && from != to
        && let Some(blended) = blend(from, to)
    {
        let _it_is_as_wide_as_what_it_replaces = codec::encode(&blended, &mut end);
    }
}
