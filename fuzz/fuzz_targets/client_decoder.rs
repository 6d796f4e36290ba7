//! Corrupts what the client hears.

#![no_main]

use precast_fuzz::{Script, Victim, play};

libfuzzer_sys::fuzz_target!(|script: Script| play(Victim::Client, &script));
