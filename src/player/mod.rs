//! What runs on a player's machine: their keys and callbacks, the scene that they see, and the way to the match.
//!
//! A `LocalPlayer` is a `presenter`, which is the same in every mode, over a backend that predicts with a server
//! (`client`) or among peers (`mesh`). Those two and a `playback` all fill the same `scene`.

mod changes;
mod client;
mod event;
mod kill_cam;
mod lasting_cues;
mod local;
mod mesh;
mod participant;
mod playback;
mod presenter;
mod scene;
pub(crate) mod timeline;

pub use client::{Client, ClientBackend, ClientConfig, ClientStats, Phase};
pub use event::Event;
pub use local::LocalPlayer;
pub use mesh::{Mesh, MeshBackend, MeshGame};
pub use participant::Participant;
pub use playback::Playback;
pub use presenter::Registrar;
pub use scene::{Scene, SceneActor, SceneSource};
