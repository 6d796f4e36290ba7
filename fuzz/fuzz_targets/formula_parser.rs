//! Writes a formula into a step and into an effect.

#![no_main]

use precast_fuzz::sheets::play_formula;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| play_formula(bytes));
