//! The numbers in a program, and the hashes by which a state knows it.

use serde::{Deserialize, Serialize};

use super::expr::Expr;
use super::program::Program;
use crate::base::codec;

/// Steps that a reload has replaced, as a client is sent them and a file holds them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Retired {
    pub(crate) ability: String,
    /// There is none for steps in Rust, of which only the numbers can have changed.
    pub(crate) source: Option<String>,
    pub(crate) numbers: Vec<Vec<f32>>,
}

impl Program {
    pub(crate) fn numbers(&self) -> Vec<Vec<f32>> {
        let mut numbers = Vec::new();
        self.clone().tune(&mut |values| numbers.push(values.clone()));
        numbers
    }

    /// One that has more or fewer numbers keeps its own.
    pub(crate) fn set_numbers(&mut self, numbers: &[Vec<f32>]) {
        if self.numbers().len() == numbers.len() {
            let mut next = numbers.iter().cloned();
            self.tune(&mut |values| *values = next.next().unwrap_or_default());
        }
    }

    /// Lets `tune` change each constant and each table of levels, always in the same order.
    fn tune(&mut self, tune: &mut dyn FnMut(&mut Vec<f32>)) {
        let mut all = Vec::new();
        self.visit(&mut |expr| {
            let mut values = match expr {
                Expr::Number(number) => vec![*number],
                Expr::Levels(values) => values.clone(),
                _ => return,
            };
            tune(&mut values);
            codec::put(&values, &mut all);
            *expr = if let [value] = values[..] { Expr::Number(value) } else { Expr::Levels(values) };
        });
        self.version.numbers = (codec::hash(&all) as u16).to_le_bytes();
    }

    /// Works out its version. `outline` is its steps with their names, and without their numbers.
    pub(crate) fn seal(&mut self, outline: &str) {
        // A release that lays the same steps out otherwise must not take this one's addresses for its own.
        let layout = (outline, &self.labels, &self.live_until);
        let mut bytes = Vec::new();
        codec::put(&layout, &mut bytes);
        self.version.shape = (codec::hash(&bytes) as u32).to_le_bytes();
        self.tune(&mut |_| {});
    }
}
