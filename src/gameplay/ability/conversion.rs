//! A closure that turns a stored value of an old type into one of a newer.

use std::fmt;
use std::sync::Arc;

use crate::base::codec::{self, CodecError, Data, Translation, Value};
use crate::base::tick::TickRate;

type Convert = dyn Fn(Value, Translation<'_>, TickRate) -> Result<Value, CodecError> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Conversion {
    convert: Arc<Convert>,
    /// How many of some bytes from the wire a value of the old type takes.
    pub(crate) measure: fn(&[u8]) -> Result<usize, CodecError>,
}

impl Conversion {
    pub(crate) fn new<Old: Data, New: Data>(convert: impl Fn(Old, TickRate) -> New + Send + Sync + 'static) -> Self {
        Self {
            convert: Arc::new(move |value, translation, rate| Value::of(&convert(value.read(translation)?, rate))),
            measure: codec::measure::<Old>,
        }
    }

    /// The closure is given the value in today's handles and ticks. `rate` is the one that it was stored at.
    pub(crate) fn apply(
        &self,
        value: Value,
        translation: Translation<'_>,
        rate: TickRate,
    ) -> Result<Value, CodecError> {
        (self.convert)(value, translation, rate)
    }
}

impl fmt::Debug for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Conversion")
    }
}
