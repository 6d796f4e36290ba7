//! Cues and callbacks: what gameplay code asks of the view.

use super::{Engine, IdKind};
use crate::base::codec::{Data, Payload};
use crate::base::id::{ActorId, CueId, Erased};
use crate::base::mark::DefinitionKind;
use crate::gameplay::ability::Refusal;
use crate::gameplay::cue::{Cue, CueInstance};
use crate::gameplay::world::{Fault, Game, GameCallback, Record};
use crate::prediction::{Callback, PredictionKey};

impl<G: Game> Engine<'_, G> {
    pub(crate) fn cue(&mut self, cue: CueId) {
        self.cue_on(self.id(), cue, ());
    }

    pub(crate) fn cue_on<P: Data>(&mut self, target: ActorId, cue: CueId<P>, payload: P) {
        let cues = &self.defs().cues;
        if cue.index() >= cues.len() {
            return self.fault(Fault::ForeignHandle { what: "a cue" });
        }
        let payload = match Payload::encode(&payload) {
            Ok(payload) => payload,
            Err(error) => {
                let what = format!("the payload of cue {:?}", cues.name(cue.index()));
                return self.fault(Fault::BadData { what, cause: error.to_string() });
            }
        };
        self.play(target, cue.erase(), payload);
    }

    pub(crate) fn play(&mut self, target: ActorId, cue: CueId<Erased>, payload: Payload) {
        if self.find_any(target).is_none() {
            return;
        }
        let subject = self.subject(DefinitionKind::Cue, cue.number);
        let instance = CueInstance::derived(self.derive(IdKind::Cue, subject, target.0));
        let cue = Cue { instance, id: cue, target, payload, tick: self.tick(), age: Default::default() };
        let scope = self.work.frame.scope;
        self.work.output.records.push(Record::Cue {
            cue,
            key: scope.key.map(PredictionKey::current),
            gate: scope.gate,
            root: self.work.frame.root,
        });
    }

    pub(crate) fn on_reject(&mut self, callback: impl FnOnce(&mut G::View<'_>, &Refusal) + Send + Sync + 'static) {
        self.register(|| Callback::OnReject(Box::new(callback)));
    }

    pub(crate) fn on_confirm(&mut self, callback: impl FnOnce(&mut G::View<'_>) + Send + Sync + 'static) {
        self.register(|| Callback::OnConfirm(Box::new(callback)));
    }

    pub(crate) fn once(&mut self, callback: impl FnOnce(&mut G::View<'_>) + Send + Sync + 'static) {
        self.register(|| Callback::Now(Box::new(callback)));
    }

    fn register(&mut self, callback: impl FnOnce() -> GameCallback<G>) {
        let scope = self.work.frame.scope;
        let window = scope.key.filter(|_| scope.is_window).map(PredictionKey::current);
        if !self.is_foreseeing() && self.host.takes_callbacks(self.work.frame.sponsor, window, scope.cause) {
            let loose = (!scope.is_window).then_some(scope.cause);
            self.work.output.records.push(Record::Callback { key: scope.key, loose, callback: callback() });
        }
    }
}
