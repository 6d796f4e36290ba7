//! A button in an input, whose presses the library counts.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use crate::base::codec::{Data, LeafKind, LeafPath, Leaves};
use crate::base::mark::read_newtype;

/// A button in a [`Game::Input`](crate::Game::Input). Give it the state of the key on each frame, and each press
/// counts on exactly one tick, at any frame rate.
///
/// ```
/// # use precast::prelude::*;
/// #[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
/// struct Pad {
///     jump: Button,
/// }
/// # let is_space_down = true;
/// let pad = Pad { jump: Button::new(is_space_down) };
/// ```
///
/// The library finds it anywhere in the input, and looks after it whatever your `fold_input` and `repeat_input` do. In
/// JSON or TOML it is whether it is down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Button {
    is_held: bool,
    presses: u8,
}

impl Button {
    const LABEL: &str = "precast.Button";
    const MOST_PRESSES: u8 = u8::MAX >> 1;

    /// The button on one frame. It has been pressed if it is down, and was not on the frame before.
    pub fn new(is_down: bool) -> Self {
        Self { is_held: is_down, presses: is_down.into() }
    }

    /// Whether it is down on this tick. A tap that came and went between two ticks counts.
    pub fn is_down(self) -> bool {
        self.is_held || self.is_pressed()
    }

    /// Whether it has been pressed since the last tick.
    pub fn is_pressed(self) -> bool {
        self.presses > 0
    }

    /// How often it has been pressed since the last tick, up to 127. Like any input, it comes from the player.
    pub fn presses(self) -> u8 {
        self.presses
    }

    fn to_byte(self) -> u8 {
        self.presses << 1 | u8::from(self.is_held)
    }

    fn from_byte(byte: u8) -> Self {
        Self { is_held: byte & 1 == 1, presses: byte >> 1 }
    }

    /// This frame's button, if the frame before had `before`.
    fn after(self, before: Self) -> Self {
        Self { presses: if before.is_held { 0 } else { self.presses }, ..self }
    }

    /// This button, with the presses of an `earlier` one that no tick has used.
    fn with_presses_of(self, earlier: Self) -> Self {
        Self { presses: (self.presses + earlier.presses).min(Self::MOST_PRESSES), ..self }
    }
}

impl Serialize for Button {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return self.is_down().serialize(serializer);
        }
        serializer.serialize_newtype_struct(Self::LABEL, &self.to_byte())
    }
}

impl<'de> Deserialize<'de> for Button {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return bool::deserialize(deserializer).map(Self::new);
        }
        read_newtype(Self::LABEL, deserializer).map(Self::from_byte)
    }
}

/// The buttons of one input, in order of path.
#[derive(Default)]
pub(crate) struct Buttons(SmallVec<[(LeafPath, Button); 8]>);

impl Buttons {
    /// Has `change` replace each button in `input`, and returns the new ones.
    fn rewrite<I: Data>(input: &mut I, change: impl Fn(LeafPath, Button) -> Button) -> Self {
        let mut buttons = Self::default();
        // An input that cannot be encoded is reported when it is sampled.
        let Ok(mut leaves) = Leaves::of(input) else { return buttons };
        let changed = leaves.rewrite(|path, kind, bytes| {
            if let (LeafKind::Labelled(Button::LABEL), Some(byte)) = (kind, bytes.first_mut()) {
                let button = change(path, Button::from_byte(*byte));
                *byte = button.to_byte();
                buttons.0.push((path, button));
            }
        });
        if let Some(changed) = changed {
            *input = changed;
        }
        buttons
    }

    pub(crate) fn of<I: Data>(input: &mut I) -> Self {
        Self::rewrite(input, |_, button| button)
    }

    fn at(&self, path: LeafPath) -> Button {
        self.0.binary_search_by_key(&path, |entry| entry.0).map_or(Button::default(), |place| self.0[place].1)
    }

    pub(crate) fn is_any_pressed(&self) -> bool {
        self.0.iter().any(|(_, button)| button.is_pressed())
    }

    /// Leaves `frame` with the presses that are new since the frame of these buttons, and returns its own.
    pub(crate) fn follow<I: Data>(&self, frame: &mut I) -> Self {
        Self::rewrite(frame, |path, button| button.after(self.at(path)))
    }

    /// The same as [`follow`](Self::follow), for an input that replaces one whose presses no tick has used.
    pub(crate) fn replace<I: Data>(&self, input: &mut I) -> Self {
        Self::rewrite(input, |path, button| button.after(self.at(path)).with_presses_of(self.at(path)))
    }

    /// Runs the game's `fold`, and then gives each button the presses of both inputs.
    pub(crate) fn fold<I: Data>(gathered: &mut I, mut later: I, fold: impl FnOnce(&mut I, &I)) {
        let [earlier_buttons, later_buttons] = [&mut *gathered, &mut later].map(Self::of);
        fold(gathered, &later);
        if !earlier_buttons.0.is_empty() || !later_buttons.0.is_empty() {
            Self::rewrite(gathered, |path, _| later_buttons.at(path).with_presses_of(earlier_buttons.at(path)));
        }
    }

    /// Takes the presses out of an input that a tick has used.
    pub(crate) fn use_up<I: Data>(input: &mut I) {
        Self::rewrite(input, |_, button| Button { presses: 0, ..button });
    }
}
