//! Corrupts a recording.

#![no_main]

use precast_fuzz::files::{Damage, open_recording};

libfuzzer_sys::fuzz_target!(|damage: Damage| open_recording(&damage));
