//! Opening saves and recordings after a patch has changed the game's types.

mod bodies;
mod model;
mod names;
mod payloads;
mod random;

use std::sync::{Arc, Mutex};

use precast::prelude::*;
use precast::recording::{MemoryFile, Playback, Recorder};
use precast::{Data, FileError, Migration};

/// A game of any body and input.
pub struct Plain<B, I = ()>(fn(&mut B, &I));

impl<B, I> Plain<B, I> {
    pub fn still() -> Self {
        Self::stepping(|_, _| {})
    }

    pub fn stepping(step: fn(&mut B, &I)) -> Self {
        Self(step)
    }
}

impl<B: Data + Clone + Default + Send + Sync, I: Data + Clone + Default + Send + Sync> Game for Plain<B, I> {
    type Input = I;
    type Body = B;
    type View<'v> = ();

    fn step(&self, cx: &mut Cx<Self>) {
        let input = cx.input();
        self.0(cx.body_mut(), input);
    }
}

/// Waits with its arguments as its state. When it is cancelled, it hands that out.
pub struct Holds<S>(Arc<Mutex<Option<S>>>);

impl<S> Holds<S> {
    pub fn new() -> (Self, Arc<Mutex<Option<S>>>) {
        let handed_out = Arc::default();
        (Self(Arc::clone(&handed_out)), handed_out)
    }
}

impl<G: Game, S: Data + Send> Ability<G> for Holds<S> {
    type Args = S;
    type State = S;

    fn activate(&self, _: &mut Cx<G>, state: S) -> Result<Step<S>, Refusal> {
        Ok(Step::wait(state))
    }

    fn end(&self, _: &mut Cx<G>, state: Waited<S>, _: Ending) {
        let Waited::With(state) = state else { panic!("it waited") };
        *self.0.lock().unwrap() = Some(state);
    }
}

pub fn builder<G: Game>(version: u32) -> RulesBuilder<G> {
    let mut rules = Rules::builder(TickRate::hz(60));
    rules.version(version);
    rules
}

pub fn load<G: Game>(rules: &Rules<G>, save: &[u8], migration: &Migration) -> Result<Server<G>, FileError> {
    Server::load(rules.clone(), ServerConfig::default(), save, migration)
}

/// Records what `prepare` does to a new server, and so many ticks after that.
pub fn record<G: Game>(rules: &Rules<G>, ticks: u64, prepare: impl FnOnce(&mut Server<G>)) -> MemoryFile {
    let file = MemoryFile::default();
    let mut server = Server::new(rules.clone(), ServerConfig::default());
    server.record(Recorder::new(file.clone())).unwrap();
    prepare(&mut server);
    (0..=ticks).for_each(|frame| server.update(rules.rate().duration(frame)));
    server.stop_recording().unwrap();
    file
}

pub fn play_to_the_end<G: Game>(
    rules: &Rules<G>,
    file: &MemoryFile,
    migration: &Migration,
) -> Result<Playback<G>, FileError> {
    let mut playback = Playback::open_with(rules.clone(), file.contents(), migration)?;
    playback.seek(playback.span().1)?;
    Ok(playback)
}

#[track_caller]
pub fn assert_names<T>(result: Result<T, FileError>, words: &[&str]) {
    let error = result.err().expect("it opened").to_string();
    assert!(words.iter().all(|word| error.contains(word)), "{error}");
}
