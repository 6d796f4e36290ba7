//! What happens when an effect is applied again.

use serde::Serialize;

use crate::base::id::EffectId;

/// What a new stack does to the effect's duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum Refresh {
    /// The duration starts again, unless more time is left than that would give.
    #[default]
    KeepLonger,
    /// The duration starts again, even if that shortens the effect.
    Restart,
    /// The effect ends when it was going to.
    Never,
    /// The duration is added to what is left.
    Extend,
}

/// What the end of the duration does to a stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub enum Expiry {
    /// The effect is removed with all its stacks.
    #[default]
    ClearAll,
    /// One stack is removed, and the duration starts again.
    DropOne,
    /// Nothing is removed, and the duration starts again.
    RestartOnly,
}

/// How applications of one effect join into a stack. Without it, each application stands alone.
///
/// Modifiers count once for each stack, and granted tags once in all. The stack takes the newest spec.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[must_use]
pub struct Stacking {
    pub(crate) by_source: bool,
    pub(crate) limit: u16,
    pub(crate) refresh: Refresh,
    pub(crate) carry_over: Option<f32>,
    pub(crate) resets_period: bool,
    pub(crate) expiry: Expiry,
    pub(crate) overflow: Vec<EffectId>,
    pub(crate) denies_overflow: bool,
    pub(crate) clears_on_overflow: bool,
}

impl Stacking {
    /// One stack of up to `limit` on the target, whoever applies it.
    pub fn by_target(limit: u16) -> Self {
        Self {
            by_source: false,
            limit,
            refresh: Refresh::default(),
            carry_over: None,
            resets_period: false,
            expiry: Expiry::default(),
            overflow: Vec::new(),
            denies_overflow: false,
            clears_on_overflow: false,
        }
    }

    /// One stack of up to `limit` for each instigator. An instigator with none takes over a stack whose source stayed
    /// behind when its target was [saved](crate::Server::save_actor).
    pub fn by_source(limit: u16) -> Self {
        Self { by_source: true, ..Self::by_target(limit) }
    }

    /// What a new stack does to the duration. The default restarts it, and never shortens it.
    pub fn refresh(mut self, refresh: Refresh) -> Self {
        self.refresh = refresh;
        self
    }

    /// When the duration starts again, this `share` of the time that was left is added to it, from 0 to 1.
    pub fn carry_over(mut self, share: f32) -> Self {
        self.carry_over = Some(share);
        self
    }

    /// A new stack restarts the period. By default the period keeps its phase.
    pub fn reset_period(mut self) -> Self {
        self.resets_period = true;
        self
    }

    /// What the end of the duration does. The default removes every stack.
    pub fn expiry(mut self, expiry: Expiry) -> Self {
        self.expiry = expiry;
        self
    }

    /// Applies `effect` to the target whenever an application finds the stack full.
    pub fn on_overflow(mut self, effect: EffectId) -> Self {
        self.overflow.push(effect);
        self
    }

    /// An application that finds the stack full refreshes nothing. By default it refreshes as usual.
    pub fn deny_overflow(mut self) -> Self {
        self.denies_overflow = true;
        self
    }

    /// An application that finds the stack full removes it.
    pub fn clear_on_overflow(mut self) -> Self {
        self.clears_on_overflow = true;
        self
    }
}
