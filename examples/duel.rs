//! Three wizards duel with ready-made abilities and no server. Keys, callbacks and cues work as on a client.

use std::path::PathBuf;

use clap::Parser;
use precast::peer::PeerConfig;
use precast::prelude::*;
use precast::transport::Transport;
use precast::{Mesh, MeshGame, Rng};
use precast_abilities::{Projectile, Space, cast, status};
use support::peers::{self, Machine};

struct Duel {
    health: AttributeId,
    fell_on: AttributeId,
    wizard: TagId,
    bolt: AbilityId<[f32; 3]>,
    stun: AbilityId<ActorId>,
}

impl Game for Duel {
    type Input = ();
    type Body = [f32; 3];
    type View<'v> = Vec<Refusal>;

    fn step(&self, cx: &mut Cx<Self>) {
        if cx.me().get(self.health) == 0.0 && cx.me().get(self.fell_on) == 0.0 {
            cx.set_base(cx.id(), self.fell_on, cx.tick().get() as f32);
        }
    }
}

impl Space for Duel {
    fn position(&self, body: &[f32; 3]) -> [f32; 3] {
        *body
    }

    fn place(&self, body: &mut [f32; 3], position: [f32; 3]) {
        *body = position;
    }
}

// With no server to spawn actors, the game says what a player gets on joining.
impl MeshGame for Duel {
    fn avatar(&self, player: PlayerId) -> Spawn<[f32; 3]> {
        let corner = [[0.0, 0.0, 0.0], [8.0, 0.0, 0.0], [4.0, 0.0, 7.0]][player.get() as usize % 3];
        Spawn::new(corner).tag(self.wizard).grant(self.bolt).grant(self.stun)
    }
}

fn rules() -> Result<Rules<Duel>, precast::BuildError> {
    let ms = Duration::from_millis;
    let mut rules = Rules::builder(TickRate::hz(60));
    let health = rules.attribute("Health", Attribute::new(100.0).min(0.0));
    let fell_on = rules.attribute("FellOn", Attribute::new(0.0));
    let (wizard, stunned) = (rules.tag("Wizard"), rules.tag("State.Stunned"));
    let burn = rules.effect("Burn", EffectDef::instant().modify(health, Op::Add, -20.0));
    let daze = rules.effect("Daze", status::stun(stunned, ms(400)));
    let bolt = Projectile::new(burn, wizard, 20.0, ms(1000)).radius(1.0).def(&mut rules, "Bolt");
    let stun = cast(&mut rules, daze, 20.0);
    let bolt = rules.ability("Bolt", bolt.cooldown(ms(500)).blocked_by(stunned));
    let stun = rules.ability("Stun", stun.cooldown(ms(1100)).blocked_by(stunned));
    rules.build(Duel { health, fell_on, wizard, bolt, stun })
}

struct Wizard {
    mesh: Mesh<Duel>,
    bot: Rng,
    timeline: Option<PathBuf>,
}

impl Wizard {
    /// Attacks the next wizard along, until that one is down.
    fn attack(&mut self) -> Option<()> {
        let (game, me) = (self.mesh.rules().game(), self.mesh.me()?);
        let mut wizards: Vec<_> = self.mesh.actors().filter(|actor| actor.has(game.wizard)).collect();
        wizards.sort_by_key(|wizard| (wizard.owner() <= me.owner(), wizard.owner()));
        let is_on = wizards.len() == 3 && wizards.iter().all(|wizard| wizard.get(game.health) > 0.0);
        let command = match self.bot.below(30) {
            0 if is_on => Command::activate(game.stun, wizards[0].id()),
            1..4 if is_on => {
                Command::activate(game.bolt, [0, 1, 2].map(|axis| wizards[0].body()[axis] - me.body()[axis]))
            }
            _ => return None,
        };
        let key = self.mesh.issue(command).ok()?;
        self.mesh.on_reject(key, |fizzles, why| fizzles.push(*why)).ok()
    }
}

impl Machine for Wizard {
    fn frame(&mut self, now: Duration, transport: &mut dyn Transport) -> Option<String> {
        self.attack();
        let (mesh, mut fizzles) = (&mut self.mesh, Vec::new());
        mesh.receive(transport);
        mesh.update(now, Some(()), &mut fizzles);
        mesh.send(transport);
        fizzles.iter().for_each(|why| println!("{}: a cast fizzled: {}", mesh.player(), mesh.rules().explain(why)));
        while let Some(event) = mesh.poll_event() {
            if let Event::Peer(event) = event {
                println!("{}: {event:?}", mesh.player());
            }
        }
        let game = mesh.rules().game();
        let wizards = mesh.actors().filter_map(|actor| mesh.confirmed(actor.id())).filter(|it| it.has(game.wizard));
        let falls = wizards.filter_map(|wizard| Some((wizard.get(game.fell_on) as u64, wizard.owner()?)));
        falls.filter(|fall| fall.0 > 0).min().map(|(tick, player)| format!("{player} fell first, on tick {tick}"))
    }

    fn finish(&self) -> support::Fallible {
        Ok(self.timeline.iter().try_for_each(|path| self.mesh.write_timeline(path))?)
    }
}

/// Three wizards duel with no server.
#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    peers: peers::Flags,
    /// Write the first player's timeline to this HTML file.
    #[arg(long, value_name = "FILE")]
    timeline: Option<PathBuf>,
}

fn main() -> std::process::ExitCode {
    support::run(|| {
        let (Flags { peers: flags, timeline }, rules) = (Flags::parse(), rules()?);
        peers::play(&flags, 3, |me| {
            let start = if me.get() == 1 { Mesh::found } else { Mesh::join };
            let mut mesh = start(rules.clone(), me, PeerConfig::default().seed(flags.link.seed));
            if timeline.is_some() {
                mesh.record_timeline();
            }
            Wizard { mesh, bot: Rng::seeded(flags.link.seed ^ (me.get() << 32)), timeline: timeline.clone() }
        })
    })
}
