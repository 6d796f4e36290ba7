//! Corrupts what a peer hears.

#![no_main]

libfuzzer_sys::fuzz_target!(|script: precast_fuzz::Script| precast_fuzz::play_among_peers(&script));
