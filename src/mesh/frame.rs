//! Running commands at once, and presenting what the peer's rollbacks and final ticks bring.

use std::time::Duration;

use super::step::{Doings, Intent, PeerHost, Presses, hearing, lock};
use super::{Mesh, MeshGame};
use crate::ability::{Command, Issued, Refusal};
use crate::codec::{self, Sampled};
use crate::id::PlayerId;
use crate::peer::{INTENT_LIMIT, PeerPhase, Progress};
use crate::prediction::{KeyId, Origin, PredictionKey, Standing};
use crate::presentation::timeline::Note;
use crate::presentation::{Event, Presenter, Sight};
use crate::protocol::INPUT_LIMIT;
use crate::tick::{Lag, Tick};
use crate::world::{COMMANDS_PER_TICK, Cx, Fault, Game, Machine, Record, Rules, Work, World};

/// The room that one tick's commands have in an intent, beside two inputs and a stamp.
const COMMAND_BYTES: usize = INTENT_LIMIT - 2 * INPUT_LIMIT - 16;

/// A command whose tick is not final.
pub(super) struct Unsettled {
    /// It has none until the open tick is run.
    stamp: Option<Tick>,
    key: KeyId,
    /// A release or cancel, and the first key of the activation that it lets go of.
    letting_go: Option<(Command, KeyId)>,
}

fn show<G: Game>(
    presenter: &mut Presenter<G>,
    (rules, me): (&Rules<G>, PlayerId),
    doings: &Doings<G>,
    world: &World<G::Body>,
    [tick, present]: [Tick; 2],
) {
    let mut records = std::mem::take(&mut *lock(&doings.records));
    records.retain(|record| match *record {
        Record::Callback { key, loose, .. } => {
            presenter.takes_callbacks(key.filter(|_| loose.is_none()).map(PredictionKey::current), loose.unwrap_or(0))
        }
        Record::Changed { key, .. } => presenter.takes_callbacks(Some(key), 0),
        _ => true,
    });
    presenter.absorb(&mut records, tick, |cue| rules.hear(cue, me, world, present));
}

impl<G: MeshGame> Mesh<G> {
    /// Runs one frame: takes in what has arrived, rolls back if need be, runs the ticks that are due with `input`,
    /// and calls the callbacks whose verdicts have come. With an input this peer plays, and with none it watches.
    ///
    /// `now` is the time on any steady clock of yours.
    pub fn update(&mut self, now: Duration, input: Option<G::Input>, view: &mut G::View<'_>) {
        let (me, present) = (self.player(), self.tick());
        let Self { peer, rules, presenter, open, commands, presses, last_input, unsettled, .. } = self;
        presenter.events.recorder.iter_mut().for_each(|recorder| recorder.now = now);
        let input = input.map(|input| {
            Sampled::new(&input, INPUT_LIMIT).unwrap_or_else(|error| {
                presenter.report_faults([Fault::BadData { what: "the input".to_owned(), cause: error.to_string() }]);
                last_input.clone()
            })
        });
        let (mut stamped, mut is_stale, mut replaced) = (None, false, false);
        let intent = |stamp| {
            stamped = Some(stamp);
            let commands: Vec<_> = commands.drain(..).map(|command| Issued { stamp, ..command }).collect();
            let input = input?;
            if !commands.is_empty() {
                *presses = Some(Presses { stamp, input: last_input.value.clone(), commands });
            } else if input.bytes != last_input.bytes {
                *presses = None;
            }
            *last_input = input;
            Some(Intent { input: last_input.value.clone(), presses: presses.clone() })
        };
        peer.run_frame(now, intent, &mut |progress| match progress {
            Progress::Unwound(tick) => {
                presenter.events.note(|| Note::Replay { ticks: (present + 1).since(tick) });
                presenter.unwind(tick);
            }
            Progress::Shown(tick, state) => {
                if !std::mem::replace(&mut is_stale, true) {
                    presenter.unwind(present + 1);
                }
                if let Some(doings) = &state.doings {
                    show(presenter, (rules, me), doings, &state.world, [tick, present]);
                }
            }
            Progress::Final(state) => {
                if let Some(doings) = &state.doings {
                    doings.verdicts.iter().for_each(|(key, refusal)| presenter.settle(*key, *refusal));
                    doings.cues.iter().for_each(|cue| _ = presenter.confirm_cue(*cue));
                    presenter.report_faults(doings.faults.iter().cloned());
                }
            }
            Progress::Replaced => {
                presenter.abandon();
                replaced = true;
            }
        });
        if replaced {
            commands.clear();
            self.lost_releases.extend(unsettled.drain(..).filter_map(|command| command.letting_go));
        }
        unsettled.iter_mut().for_each(|command| command.stamp = command.stamp.or(stamped));
        if is_stale || replaced {
            *open = None;
            for command in commands.clone() {
                let _settled_when_its_tick_is_final = self.run_open(&command);
            }
        }
        self.conclude();
        self.present();
        self.presenter.ledger.dispatch(view);
    }

    /// Rejects what the final ticks lack.
    fn conclude(&mut self) {
        let newest = self.peer.confirmed_tick();
        while let Some(command) = self.unsettled.pop_front_if(|it| it.stamp.is_some_and(|stamp| stamp <= newest)) {
            self.presenter.settle(command.key, Some(Refusal::Expired));
            let is_lost = self.presenter.ledger.standing(command.key) == Standing::Rejected(&Refusal::Expired);
            self.lost_releases.extend(command.letting_go.filter(|_| is_lost));
        }
        // If no one took a release, the button would stay held for ever.
        for (again, first) in std::mem::take(&mut self.lost_releases) {
            let mut activations = self.world().into_iter().flat_map(World::iter).flat_map(|actor| &actor.activations);
            let is_held = activations.any(|activation| activation.first_key.current() == first);
            drop(activations);
            if self.phase() == PeerPhase::CatchingUp || (is_held && self.issue(again.clone()) == Err(Refusal::TooMany))
            {
                self.lost_releases.push((again, first));
            }
        }
        if let Some(state) = self.peer.confirmed_state() {
            self.presenter.conclude(&state.world, Machine::Peer);
        }
    }

    /// Tells the game what has changed.
    pub(super) fn present(&mut self) {
        while let Some(event) = self.peer.poll_event() {
            self.presenter.events.push(Event::Peer(event));
        }
        let is_live = matches!(self.phase(), PeerPhase::Playing | PeerPhase::Watching);
        let Some(world) = self.open.as_ref().or(self.peer.state().map(|state| &state.world)).filter(|_| is_live) else {
            return;
        };
        if self.issued.is_none() {
            // An earlier run of the program with this id cannot have issued so many.
            self.issued = Some(world.tick.get() * COMMANDS_PER_TICK as u64);
            self.presenter.events.push(Event::Joined(self.peer.player()));
        }
        let sights = world.iter().filter(|actor| !actor.notes.gone).map(|predicted| Sight { predicted, delayed: None });
        self.changes.tell(sights, |_| false, &mut self.presenter.events);
    }

    fn run_on(&self, world: &mut World<G::Body>, work: &mut Work<G>, command: &Issued) -> Result<(), Refusal> {
        let (me, stands) = (self.player(), command.awaits.is_none_or(|parent| self.presenter.stands(parent)));
        let host = PeerHost { me, inputs: &[(me, &self.last_input.value)], queries: None };
        let command = Issued { stamp: world.tick + 1, ..command.clone() };
        Cx::new(&self.rules, world, work, &host).run_command(&command, hearing(me, stands)).result()
    }

    /// Runs a command at the start of the tick that is open.
    fn run_open(&mut self, command: &Issued) -> Result<(), Refusal> {
        let mut world = self.open.take().or_else(|| self.world().cloned()).ok_or(Refusal::NotPredicting)?;
        let mut work = lock(&self.peer.simulation().work);
        let (result, me) = (self.run_on(&mut world, &mut work, command), self.player());
        let doings = Doings::take(&mut work, me);
        show(&mut self.presenter, (&self.rules, me), &doings, &world, [world.tick + 1, world.tick]);
        if result.is_err() {
            // Those of a command that runs are reported when its tick is final.
            self.presenter.report_faults(doings.faults);
        }
        self.open = Some(world);
        result
    }

    /// The command with its defaults filled in, and its parent even if that is settled.
    fn prepare(&self, command: Command) -> Result<(Issued, Option<KeyId>), Refusal> {
        let playing = self.world().zip(self.issued).filter(|_| self.phase() == PeerPhase::Playing);
        let (world, issued) = playing.ok_or(Refusal::NotPredicting)?;
        let mut issued = world.issue(self.player(), issued + 1, Lag::default(), command)?;
        let (parent, mut bytes) = (issued.awaits, Vec::new());
        self.presenter.forget_settled_parent(&mut issued, world);
        codec::put(&(&self.commands, &issued), &mut bytes);
        // A later stamp may take a few bytes more in each.
        if self.commands.len() >= COMMANDS_PER_TICK / 2 || bytes.len() + 8 * COMMANDS_PER_TICK / 2 > COMMAND_BYTES {
            return Err(Refusal::TooMany);
        }
        Ok((issued, parent))
    }

    /// Runs any command at once, and sends it with the next tick.
    ///
    /// # Errors
    /// Why it was refused. Nothing has then happened, and nothing is sent.
    pub fn issue(&mut self, command: Command) -> Result<PredictionKey, Refusal> {
        let (issued, parent) = self.prepare(command.clone())?;
        self.run_open(&issued)?;
        let key = issued.key(Origin(self.player().0));
        let letting_go = parent.filter(|_| !issued.action.can_expire()).map(|first| (command, first));
        self.unsettled.push_back(Unsettled { stamp: None, key: key.current(), letting_go });
        self.issued = Some(issued.number);
        self.commands.push(issued);
        self.present();
        Ok(key)
    }

    /// Whether [`issue`](Self::issue) would take `command` now. It has no side effect.
    ///
    /// # Errors
    /// Why it would be refused.
    pub fn check(&self, command: Command) -> Result<(), Refusal> {
        let (issued, _) = self.prepare(command)?;
        let mut world = self.world().cloned().ok_or(Refusal::NotPredicting)?;
        self.run_on(&mut world, &mut lock(&self.peer.simulation().work).fork(), &issued)
    }
}
