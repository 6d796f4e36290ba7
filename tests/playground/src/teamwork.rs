//! What a script adds to a match to make it one between teams.

use precast::{Rng, Team};

use crate::heroics::Sides;
use crate::script::{Action, Line, Mode, Script, pick};

impl Script {
    pub(crate) fn add_teams(&mut self, rng: &mut Rng) {
        if rng.chance(0.4) {
            return;
        }
        let has_server = self.setup.mode != Mode::Mesh;
        let is_rough = has_server && !self.setup.is_calm;
        let teams = pick(rng, &[1, 2, 2, 2]);
        let fog = (is_rough && self.setup.crowd == 0 && rng.chance(0.4)).then(|| rng.range(2.0..8.0));
        let may_keep_secrets = self.has_twin && teams == 2 && self.has_room();
        let secretive = (may_keep_secrets && rng.chance(0.6)).then_some(Team::new(0));
        self.setup.sides = Some(Sides { teams, fog, secretive });

        for _ in 0..self.lines.len() / 3 {
            let action = match rng.below(40) {
                0 if is_rough => Action::Doom,
                1 if is_rough && secretive.is_none() => Action::Defect,
                2..5 if is_rough => Action::Confide(rng.below(u32::MAX)),
                _ => Action::Heroic(rng.below(u32::MAX)),
            };
            self.lines.push(Line { action, ..pick(rng, &self.lines) });
        }
        self.lines.sort_by_key(|line| line.at);
    }

    /// Whether a few more bytes to one client hold nothing back. Otherwise its player would act otherwise in a twin, and
    /// the other team would rightly see that.
    fn has_room(&self) -> bool {
        let is_narrowed = self.lines.iter().any(|line| matches!(line.action, Action::DeepQueue(_)));
        self.setup.bytes_per_second >= 64_000 && self.setup.crowd == 0 && !is_narrowed
    }
}
