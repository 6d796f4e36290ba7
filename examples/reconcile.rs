//! The reconciliation buffer alone: a character walks, and the server knows of a wall that the client does not.

use std::error::Error;
use std::num::NonZeroUsize;

use precast::Tick;
use precast::reconcile::Buffer;

/// How many ticks old the server's word is when it arrives.
const DELAY: u64 = 4;
const WALL: i32 = 5;

fn walk(position: &mut i32, _: Tick, input: &i32) {
    *position += input;
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut buffer = Buffer::new(NonZeroUsize::new(64).ok_or("a buffer needs room")?);
    let (mut predicted, mut truths) = (0, vec![0]);

    for number in 1..=16 {
        let (tick, input) = (Tick::new(number), if number <= 7 { 1 } else { -1 });
        walk(&mut predicted, tick, &input);
        buffer.push(tick, input, &predicted)?;
        truths.push((truths[truths.len() - 1] + input).min(WALL));
        print!("tick {tick:>2}: input {input:>2}, predicted at {predicted:>2}");

        if number > DELAY {
            let (heard, truth) = (tick - DELAY, truths[(number - DELAY) as usize]);
            if buffer.state_at(heard) == Some(&truth) {
                buffer.acknowledge(heard);
            } else {
                let replayed = buffer.reconcile(heard, &truth, walk)?;
                predicted = buffer.head().map_or(truth, |(_, state)| *state);
                print!("; the server had {truth} at tick {heard}, so {replayed} ticks replay to {predicted}");
            }
        }
        println!();
    }
    Ok(())
}
