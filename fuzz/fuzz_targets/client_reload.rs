//! Corrupts the reload that a client hears.

#![no_main]

use precast_fuzz::Edit;
use precast_fuzz::sheets::play_reload;

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Edit>)| play_reload(input.0, &input.1));
