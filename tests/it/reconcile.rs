//! The reconciliation buffer, alone.

use std::num::NonZeroUsize;

use precast::Tick;
use precast::reconcile::Buffer;

/// Inputs for `ticks`, where each led to a state of minus one.
fn filled(capacity: usize, ticks: std::ops::RangeInclusive<u64>) -> Buffer<i32, i32> {
    let mut buffer = Buffer::new(NonZeroUsize::new(capacity).unwrap());
    ticks.for_each(|tick| buffer.push(Tick::new(tick), 1, &-1).unwrap());
    buffer
}

fn add(state: &mut i32, _: Tick, input: &i32) {
    *state += input;
}

fn held(buffer: &Buffer<i32, i32>) -> Vec<u64> {
    buffer.inputs().map(|(tick, _)| tick.get()).collect()
}

#[test]
fn a_state_just_before_the_oldest_input_replays_them_all() {
    let mut buffer = filled(16, 5..=9);
    assert_eq!(buffer.reconcile(Tick::new(4), &0, add), Ok(5));
    assert_eq!(buffer.head(), Some((Tick::new(9), &5)));
    assert_eq!(buffer.state_at(Tick::new(6)), Some(&2));
}

#[test]
fn a_state_in_the_middle_drops_older_inputs_and_replays_the_rest() {
    let mut buffer = filled(16, 0..=9);
    buffer.reconcile(Tick::new(5), &100, add).unwrap();
    assert_eq!((buffer.head(), buffer.len()), (Some((Tick::new(9), &104)), 4));
}

#[test]
fn a_state_newer_than_everything_empties_the_buffer_and_is_the_head() {
    let mut buffer = filled(16, 0..=9);
    assert_eq!(buffer.reconcile(Tick::new(20), &7, add), Ok(0));
    assert_eq!((buffer.head(), buffer.is_empty()), (Some((Tick::new(20), &7)), true));
}

#[test]
fn a_full_buffer_drops_its_oldest_entry() {
    assert_eq!(held(&filled(3, 0..=9)), [7, 8, 9]);
}

#[test]
fn a_missing_input_is_named_and_leaves_the_buffer_untouched() {
    let mut buffer = filled(3, 0..=9);
    let error = buffer.reconcile(Tick::new(2), &0, add).unwrap_err();
    assert_eq!((error.needed, error.oldest), (Tick::new(3), Tick::new(7)));
    assert_eq!((held(&buffer), buffer.head()), (vec![7, 8, 9], Some((Tick::new(9), &-1))));
}

#[test]
fn acknowledging_everything_keeps_the_head_and_refuses_an_older_state() {
    let mut buffer = filled(16, 0..=9);
    buffer.acknowledge(Tick::new(9));
    assert_eq!((buffer.head(), buffer.len()), (Some((Tick::new(9), &-1)), 0));
    assert_eq!(buffer.reconcile(Tick::new(8), &0, add).unwrap_err().needed, Tick::new(9));
}

#[test]
fn a_push_that_skips_a_tick_is_refused() {
    let mut buffer = filled(16, 0..=2);
    assert_eq!(buffer.push(Tick::new(5), 1, &0).unwrap_err().expected, Tick::new(3));
    assert_eq!(held(&buffer), [0, 1, 2]);
}
