//! Saves, and what recordings have in common with them.
//!
//! A file holds every value with the names of its fields, the library's own as well as the game's. So one of the
//! library's stored types may gain a field with a default, or rename one with an alias, and needs no new format for it.
//! Format 1 has no names, and is read through the frozen copy of its layout in `format1`. The fixtures under
//! `tests/fixtures` fail for a change that would lose an old file.

mod cbor;
mod character;
mod context;
mod error;
mod format;
pub(crate) mod format1;
mod migration;
mod packing;
pub(crate) mod recording;
mod save;
mod unpacking;

pub(crate) use cbor::{read_item, write_item};
pub(crate) use character::save_actor;
pub(crate) use context::FileContext;
pub use error::FileError;
pub(crate) use error::SIZE_LIMIT;
pub(crate) use format::{Format, Version};
pub use migration::{Migration, StoredType};
pub(crate) use packing::{Packer, StoredActor};
pub(crate) use save::{Save, SaveWriter};
pub(crate) use unpacking::{Losses, Unpacker};
