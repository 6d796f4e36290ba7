//! Corrupts what the server hears.

#![no_main]

use precast_fuzz::{Script, Victim, play};

libfuzzer_sys::fuzz_target!(|script: Script| play(Victim::Server, &script));
