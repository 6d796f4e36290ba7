//! Rewrites a sheet of the roster.

#![no_main]

use precast_fuzz::sheets::{Rewrite, play_sheet};

libfuzzer_sys::fuzz_target!(|rewrite: Rewrite| play_sheet(&rewrite));
