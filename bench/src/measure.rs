//! Timing, and printing figures.

use std::time::Instant;

enum Target {
    AtMost(f64),
    AtLeast(f64),
}

pub struct Figure {
    name: String,
    value: f64,
    target: Option<Target>,
}

pub fn figure(name: impl Into<String>, value: f64) -> Figure {
    Figure { name: name.into(), value, target: None }
}

impl Figure {
    pub fn at_most(self, limit: f64) -> Self {
        Self { target: Some(Target::AtMost(limit)), ..self }
    }

    pub fn at_least(self, limit: f64) -> Self {
        Self { target: Some(Target::AtLeast(limit)), ..self }
    }
}

pub fn print_table(figures: &[Figure]) {
    for Figure { name, value, target } in figures {
        let verdict = |met| if met { "met" } else { "MISSED" };
        let target = match target {
            Some(Target::AtMost(limit)) => format!("<= {limit:<6} {}", verdict(value <= limit)),
            Some(Target::AtLeast(limit)) => format!(">= {limit:<6} {}", verdict(value >= limit)),
            None => String::new(),
        };
        println!("{}", format!("{name:<34}{:>14}  {target}", (value * 1e4).round() / 1e4).trim_end());
    }
}

pub fn print_json(figures: &[Figure]) {
    let number = |value: f64| if value.fract() == 0.0 { (value as i64).into() } else { serde_json::Value::from(value) };
    println!(
        "{}",
        figures.iter().map(|figure| (figure.name.clone(), number(figure.value))).collect::<serde_json::Value>()
    );
}

/// The value that `share` of `samples` are at or below.
pub fn quantile(samples: &mut [f64], share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}

/// How many nanoseconds `work` takes.
pub fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_nanos() as f64
}

/// The median nanoseconds of each contender. They take turns, so a change in the machine's load hits all alike.
pub fn race<const N: usize>(rounds: usize, mut contenders: [&mut dyn FnMut(); N]) -> [f64; N] {
    let mut samples = [(); N].map(|()| Vec::new());
    for _ in 0..rounds {
        contenders.iter_mut().zip(&mut samples).for_each(|(work, samples)| samples.push(time(work)));
    }
    samples.map(|mut samples| quantile(&mut samples, 0.5))
}

/// How many times this thread allocates during `work`.
pub fn allocations(work: impl FnOnce()) -> f64 {
    allocation_counter::measure(work).count_total as f64
}

/// The live heap of one match, which is made and played on this thread.
pub struct Heap(i64);

impl Heap {
    /// Starts the count with what `make` builds.
    pub fn of<T>(make: impl FnOnce() -> T) -> (Self, T) {
        let mut made = None;
        let bytes = allocation_counter::measure(|| made = Some(make())).bytes_current;
        (Self(bytes), made.expect("it was made"))
    }

    /// Plays each second of a minute, and returns the mean of the bytes that are held after each.
    ///
    /// The heap holds the last seconds' inputs, states and packets, so one sample says little of a trend.
    pub fn mean_over_minute(&mut self, mut play_second: impl FnMut(usize)) -> f64 {
        let mut sum = 0;
        for second in 0..60 {
            self.0 += allocation_counter::measure(|| play_second(second)).bytes_current;
            sum += self.0;
        }
        sum as f64 / 60.0
    }
}
