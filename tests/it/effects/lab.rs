//! Runs a case twice: on the server alone, and predicted at 200 ms by a client that causes every step.

use std::sync::{Arc, Mutex};

use precast::{EffectHandle, EffectSpec, Outcome};

use crate::support::*;

type Act = Box<dyn Fn(&mut Cx<Arena>) + Send + Sync>;

/// A match with a target and a source. In the predicted run one client controls both.
pub struct Lab {
    pub game: Match<Arena>,
    pub target: ActorId,
    pub source: ActorId,
    client: Option<Tester>,
    /// The steps so far. A command names one by its number, so that each side can run it.
    acts: Arc<Mutex<Vec<Act>>>,
    act: AbilityId<usize>,
    start: u64,
}

/// Runs `script` in both ways, with the definitions that `define` makes.
pub fn both<T>(define: impl Fn(&mut Builder) -> T, script: impl Fn(&mut Lab, T)) {
    for predicted in [false, true] {
        let ((mut rules, a), acts) = (arena(), Arc::new(Mutex::new(Vec::<Act>::new())));
        let (defined, shared) = (define(&mut rules), Arc::clone(&acts));
        let act = AbilityDef::instant(move |cx, number: usize| {
            shared.lock().unwrap()[number](cx);
            Ok(())
        });
        let act = rules.ability("Act", act);
        let mut game = Match::new(rules.build(a).unwrap());
        game.step();
        let client = predicted.then(|| game.join(Link::ping(200), at(0.0)));
        let spawn =
            client.into_iter().fold(at(0.0).grant(act), |spawn, client| spawn.controlled_by(game.player(client)));
        let [target, source] = [(); 2].map(|()| game.server_mut().spawn(spawn.clone()));
        game.settle();
        let mut lab = Lab { game, target, source, client, acts, act, start: 0 };
        lab.start = lab.tick();
        script(&mut lab, defined);
        if let Some(client) = client {
            lab.game.settle();
            assert_eq!(lab.game.corrections(client), 0);
        }
    }
}

impl Lab {
    fn tick(&self) -> u64 {
        self.client.map_or(self.game.server().tick(), |client| self.game.client(client).tick()).get()
    }

    /// Runs until `seconds` after the start, and all that is due then has happened.
    pub fn at(&mut self, seconds: f64) -> &mut Self {
        let goal = self.start + (seconds * 60.0).round() as u64;
        while self.tick() < goal {
            self.game.step();
        }
        assert_eq!(self.tick(), goal);
        self
    }

    /// Has `actor` do something, and returns what its first run gave.
    pub fn run<T: Send + 'static>(
        &mut self,
        actor: ActorId,
        act: impl Fn(&mut Cx<Arena>) -> T + Send + Sync + 'static,
    ) -> T {
        let (result, number) = (Arc::new(Mutex::new(None)), self.acts.lock().unwrap().len());
        let slot = Arc::clone(&result);
        self.acts.lock().unwrap().push(Box::new(move |cx| *slot.lock().unwrap() = Some(act(cx))));
        let act = self.act;
        match self.client {
            Some(client) => drop(self.game.client_mut(client).issue(Command::activate(act, number).by(actor)).unwrap()),
            None => self.game.meddle(actor, |cx, _| cx.activate(act, number)).unwrap(),
        }
        result.lock().unwrap().take().unwrap()
    }

    /// The source applies `effect` to the target.
    pub fn apply(&mut self, effect: EffectId) -> Outcome {
        let target = self.target;
        self.run(self.source, move |cx| cx.apply(effect, target))
    }

    pub fn apply_spec(&mut self, spec: EffectSpec) -> Outcome {
        let target = self.target;
        self.run(self.source, move |cx| cx.apply_spec(spec.clone(), target))
    }

    pub fn hold(&mut self, effect: EffectId) -> EffectHandle {
        self.apply(effect).handle().unwrap()
    }

    pub fn remove(&mut self, handle: EffectHandle) -> &mut Self {
        assert!(self.run(self.source, move |cx| cx.remove_effect(handle)));
        self
    }

    pub fn set(&mut self, actor: ActorId, attribute: AttributeId, base: f32) -> &mut Self {
        self.run(actor, move |cx| cx.set_base(actor, attribute, base));
        self
    }

    pub fn tag(&mut self, tag: TagId, on: bool) -> &mut Self {
        self.run(self.target, move |cx| if on { cx.add_tag(cx.id(), tag) } else { cx.remove_tag(cx.id(), tag) });
        self
    }

    pub fn grant(&mut self, abilities: &[AbilityId]) {
        let abilities = abilities.to_vec();
        self.run(self.target, move |cx| abilities.iter().for_each(|ability| _ = cx.grant(cx.id(), *ability)));
    }

    /// The target's player, or else the server, activates `ability`.
    pub fn press(&mut self, ability: AbilityId) -> Result<(), Refusal> {
        match self.client {
            Some(client) => {
                self.game.client_mut(client).issue(Command::activate(ability, ()).by(self.target)).map(drop)
            }
            None => self.game.meddle(self.target, |cx, _| cx.activate(ability, ())),
        }
    }

    pub fn state(&self) -> ActorRef<'_, Pawn> {
        self.client
            .map_or(self.game.server().actor(self.target), |client| self.game.client(client).actor(self.target))
            .unwrap()
    }

    /// Checks the target's current value.
    #[track_caller]
    pub fn is(&mut self, attribute: AttributeId, wanted: f32) -> &mut Self {
        let found = self.state().get(attribute);
        assert!((found - wanted).abs() < 0.006, "{found} is not {wanted}; predicted: {}", self.client.is_some());
        self
    }

    /// Checks the current value at each of these times.
    #[track_caller]
    pub fn reads(&mut self, attribute: AttributeId, readings: &[(f64, f32)]) {
        for &(seconds, wanted) in readings {
            self.at(seconds).is(attribute, wanted);
        }
    }

    /// The faults on whichever side is being read.
    pub fn faults(&mut self) -> Vec<String> {
        let text = |fault: &precast::Fault| fault.to_string();
        match self.client {
            Some(client) => self
                .game
                .take_events(client)
                .iter()
                .filter_map(|it| if let Event::Fault(it) = it { Some(text(it)) } else { None })
                .collect(),
            None => self
                .game
                .take_server_events()
                .iter()
                .filter_map(|it| if let ServerEvent::Fault(it) = it { Some(text(it)) } else { None })
                .collect(),
        }
    }
}

pub fn stat(rules: &mut Builder, initial: f32) -> AttributeId {
    rules.attribute("Stat", Attribute::new(initial))
}

/// Registers each of `defs` under a name of its own.
pub fn effects<const N: usize>(rules: &mut Builder, defs: [EffectDef; N]) -> [EffectId; N] {
    let mut number = 0;
    defs.map(|def| {
        number += 1;
        rules.effect(&format!("Effect{number}"), def)
    })
}

/// A case with one attribute, and the effects that `defs` makes for it.
pub fn case<const N: usize>(
    attribute: Attribute,
    defs: impl Fn(&mut Builder, AttributeId) -> [EffectDef; N],
    script: impl Fn(&mut Lab, AttributeId, [EffectId; N]),
) {
    let define = |rules: &mut Builder| {
        let stat = rules.attribute("Stat", attribute.clone());
        let defs = defs(rules, stat);
        (stat, effects(rules, defs))
    };
    both(define, |lab, (stat, effects)| script(lab, stat, effects));
}

pub fn held(attribute: AttributeId, op: Op, magnitude: impl Into<Magnitude>) -> EffectDef {
    EffectDef::infinite().modify(attribute, op, magnitude)
}

pub fn instant(attribute: AttributeId, op: Op, magnitude: impl Into<Magnitude>) -> EffectDef {
    EffectDef::instant().modify(attribute, op, magnitude)
}

pub fn timed(seconds: f32, attribute: AttributeId, add: f32) -> EffectDef {
    EffectDef::timed(seconds).modify(attribute, Op::Add, add)
}
