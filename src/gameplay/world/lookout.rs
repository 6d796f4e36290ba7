//! What a world remembers about its teams' eyes, so that they are not listed for each question.

use std::sync::OnceLock;

use crate::base::space::Point;
use crate::gameplay::team::Team;

/// An actor that sees for its team.
#[derive(Debug)]
pub(super) struct Eye {
    pub(super) team: Team,
    pub(super) position: Point,
    /// Where its lines of sight start.
    pub(super) origin: Point,
    pub(super) range: f32,
    pub(super) true_range: f32,
}

/// It is no state: a fresh one gives the same answers.
#[derive(Debug, Default)]
pub(super) struct Lookout {
    /// Nothing has changed since each actor was told who sees it.
    pub(super) is_surveyed: bool,
    pub(super) eyes: OnceLock<Vec<Eye>>,
}
