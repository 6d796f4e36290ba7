//! Runs a peer example: every peer in this process on a simulated link, or one in each process over QUIC.

use std::time::Duration;

use precast::PlayerId;
use precast::testkit::Switchboard;
use precast::transport::Transport;

use super::{Fallible, LinkFlags};

/// Plays a game among peers, with no server.
#[derive(Debug, clap::Parser)]
#[group(id = "peers")]
pub struct Flags {
    #[command(flatten)]
    pub link: LinkFlags,
    /// Be only this player, over QUIC. Player 1 founds the game, and each prints the flags for the next.
    #[arg(long, value_name = "N")]
    player: Option<u64>,
    /// The address to listen on.
    #[arg(long, default_value = "127.0.0.1:0", requires = "player")]
    listen: std::net::SocketAddr,
    /// A peer to connect to, and its certificate's fingerprint.
    #[arg(long, num_args = 2, value_names = ["ADDRESS", "PIN"], requires = "player")]
    peer: Vec<String>,
}

/// One machine's game.
pub trait Machine {
    /// Runs one frame. Returns the result once that is final.
    fn frame(&mut self, now: Duration, transport: &mut dyn Transport) -> Option<String>;

    /// Runs once, when the game is over.
    fn finish(&self) -> Fallible {
        Ok(())
    }
}

const FRAME: Duration = Duration::from_micros(16_667);

/// `start` is told who the machine is. Player 1 founds the game.
pub fn play<M: Machine>(flags: &Flags, players: u64, start: impl Fn(PlayerId) -> M) -> Fallible {
    if let Some(player) = flags.player {
        return over_quic(flags, player, start(PlayerId::new(player)));
    }
    let (mut net, mut machines) = (Switchboard::new(flags.link.seed), Vec::new());
    for player in (1..=players).map(PlayerId::new) {
        let socket = net.socket();
        machines.iter().for_each(|(other, _, _)| _ = net.connect(socket, *other, flags.link.link()));
        machines.push((socket, start(player), None));
    }
    for now in (0..60 * 120).map(|frame| FRAME * frame) {
        net.advance(now);
        for (socket, machine, result) in &mut machines {
            let latest = machine.frame(now, &mut net.transport(*socket));
            *result = result.take().or(latest);
        }
        if let Some(results) = machines.iter().map(|machine| machine.2.as_ref()).collect::<Option<Vec<_>>>() {
            println!("result: {}\nall {players} agree: {}", results[0], results.iter().all(|it| *it == results[0]));
            return machines[0].1.finish();
        }
    }
    Err("the game did not end in two minutes; the link may be too slow for the acceptance window".into())
}

fn over_quic(flags: &Flags, player: u64, mut machine: impl Machine) -> Fallible {
    use precast::transport::quic::{Identity, Quic, Trust};

    if player != 1 && flags.peer.is_empty() {
        return Err("only player 1 can start with no --peer".into());
    }
    let identity = Identity::self_signed()?;
    let mut quic = Quic::listen(flags.listen, &identity)?;
    let mut known = String::new();
    for peer in flags.peer.chunks(2) {
        quic.dial(peer[0].parse()?, &Trust::pinned(peer[1].parse()?))?;
        known += &format!(" --peer {} {}", peer[0], peer[1]);
    }
    println!("next: --player {}{known} --peer {} {}", player + 1, quic.local_addr(), identity.fingerprint());
    let (start, mut end) = (std::time::Instant::now(), None);
    // It plays on for a moment, until the others have the result too.
    while end.is_none_or(|end| start.elapsed() < end) {
        if let (Some(result), None) = (machine.frame(start.elapsed(), &mut quic), end) {
            println!("result: {result}");
            end = Some(start.elapsed() + Duration::from_millis(500));
        }
        std::thread::sleep(FRAME / 2);
    }
    machine.finish()
}
