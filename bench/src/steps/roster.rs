//! The 24 abilities of `examples/roster`.

use precast::Sheet;
use precast::testkit::Link;
use precast_designer::{Beat, Trial, builder, yard};

use super::casters;
use crate::measure::{Figure, figure, quantile};

#[path = "../../../examples/support/roster.rs"]
mod sheets;

const COLUMNS: usize = 120;

/// A line that is too long counts as many as it needs.
fn lines(text: &str) -> f64 {
    text.lines().map(|line| line.chars().count().div_ceil(COLUMNS).max(1)).sum::<usize>() as f64
}

fn kinds_of_step(schema: &str) -> usize {
    let schema: serde_json::Value = serde_json::from_str(schema).expect("a schema is JSON");
    schema["definitions"]["step"]["anyOf"].as_array().expect("it lists the steps").len()
}

pub fn figures(seed: u64) -> Vec<Figure> {
    let builds_alone = |entry: &&sheets::Entry| Sheet::parse(entry.file, entry.text).and_then(|it| yard([it])).is_ok();
    let in_sheets = sheets::ROSTER.iter().filter(builds_alone).count();
    let custom_actions = kinds_of_step(&builder([]).0.schema()) - kinds_of_step(&casters::schema());
    let mut lengths = sheets::ROSTER.each_ref().map(|entry| lines(entry.text));

    let rules = sheets::sheets().and_then(yard).expect("the roster is sound");
    let corrections = |is_kept: fn(Beat) -> bool| {
        let play = |entry: &sheets::Entry| {
            let mut script = entry.script();
            script.beats.retain(|(_, beat)| is_kept(*beat));
            let mut trial = Trial::new(rules.clone(), &Link::ping(200), seed);
            let story = trial.play(&script).expect("the roster has the ability");
            (story.matches("is corrected").count() + story.matches("REJECTED").count())
                .max(trial.corrections() as usize)
        };
        sheets::ROSTER.iter().map(play).sum::<usize>() as f64
    };
    vec![
        figure("roster_in_sheets", in_sheets as f64).at_least(24.0),
        figure("roster_custom_actions", custom_actions as f64).at_most(2.0),
        figure("roster_median_lines", quantile(&mut lengths, 0.5)).at_most(15.0),
        figure("roster_most_lines", quantile(&mut lengths, 1.0)),
        figure("roster_corrections", corrections(|beat| beat != Beat::Attacked)).at_most(0.0),
        figure("roster_corrections_under_fire", corrections(|_| true)),
    ]
}
