//! All that the server has said, which every prediction is laid over.

use std::sync::OnceLock;

use super::aiming::TargetIndex;
use super::replica::Replica;
use super::setting::Setting;
use super::update_log::UpdateLog;
use crate::base::net::Disconnect;
use crate::base::tick::Tick;
use crate::gameplay::actor::Tuning;
use crate::gameplay::world::{Eras, Game, Rules};
use crate::wire::Welcome;

/// More reloads than a server can send within a client's timeout.
const RELOADS_AHEAD: usize = 4096;

pub(super) struct Received<G: Game> {
    pub(super) replica: Replica<G>,
    pub(super) eras: Eras<G>,
    /// A reload has come for a tick that was predicted already.
    pub(super) has_late_reload: bool,
    pub(super) updates: UpdateLog,
    /// It is made by the first search after an update.
    pub(super) targets: OnceLock<TargetIndex>,
    /// The number of the last command that the server has handled.
    pub(super) handled: u64,
    /// An update has been applied since the last reconciliation.
    pub(super) has_news: bool,
}

impl<G: Game> Received<G> {
    pub(super) fn new(rules: &Rules<G>) -> Self {
        Self {
            replica: Replica::new(rules),
            eras: Eras::new(rules.clone()),
            has_late_reload: false,
            updates: UpdateLog::new(),
            targets: OnceLock::new(),
            handled: 0,
            has_news: false,
        }
    }

    /// Takes in a reload. The numbers that the server began with come as one for tick zero, ahead of any update.
    pub(super) fn reload(&mut self, tick: Tick, tuning: &Tuning) -> Result<(), Disconnect> {
        let rules = self.eras.first().tuned(tuning).map_err(|_| Disconnect::malformed("a reload breaks the rules"))?;
        if tick == Tick::ZERO && self.replica.tick.is_none() {
            self.replica = Replica::new(&rules);
            self.eras = Eras::new(rules);
            return Ok(());
        }
        self.eras.forget(self.replica.world.tick);
        self.eras.add(tick, rules);
        if self.eras.after(self.replica.world.tick).count() > RELOADS_AHEAD {
            return Err(Disconnect::malformed("too many reloads are waiting"));
        }
        Ok(())
    }

    pub(super) fn setting(&self, welcome: Welcome) -> Setting<'_, G> {
        Setting {
            rules: self.eras.at(self.replica.world.tick),
            eras: &self.eras,
            welcome,
            confirmed: &self.replica.world,
            involved: &self.replica.involved,
            guesses: &self.replica.guesses,
            updates: &self.updates,
            targets: &self.targets,
        }
    }
}
