//! Corrupts a saved actor or match.

#![no_main]

use precast_fuzz::files::{Damage, open_save};

libfuzzer_sys::fuzz_target!(|damage: Damage| open_save(&damage));
