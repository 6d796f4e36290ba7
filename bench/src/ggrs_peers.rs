//! The peer for the `peer` benchmark: ggrs, on the same inputs and a link of the same delay.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use ggrs::{GgrsRequest, Message, NonBlockingSocket, PlayerType, PredictRepeatLast, SessionBuilder, SessionState};
use precast::TickRate;

use crate::brawler::Pad;
use crate::peer::{DELAY, Totals};

struct Config;

impl ggrs::Config for Config {
    type Input = Pad;
    type InputPredictor = PredictRepeatLast;
    // Its traffic and its rollbacks follow from the inputs alone.
    type State = ();
    type Address = usize;
}

#[derive(Default)]
struct Wire {
    frame: u64,
    /// The frame on which each arrives, its sender and its receiver.
    flying: VecDeque<(u64, usize, usize, Message)>,
    totals: Totals,
}

struct Socket(usize, Arc<Mutex<Wire>>);

impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, to: &usize) {
        let wire = &mut *self.1.lock().unwrap();
        // This is what its own UDP socket sends.
        wire.totals.bytes += bincode::serde::encode_to_vec(message, bincode::config::legacy()).unwrap().len() as u64;
        wire.totals.packets += 1;
        wire.flying.push_back((wire.frame + DELAY, self.0, *to, message.clone()));
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        let wire = &mut *self.1.lock().unwrap();
        let (due, later): (VecDeque<_>, _) = wire.flying.drain(..).partition(|it| it.0 <= wire.frame && it.2 == self.0);
        wire.flying = later;
        due.into_iter().map(|(_, from, _, message)| (from, message)).collect()
    }
}

/// Plays one script for each peer. Its timers read the wall clock, so its traffic counts only in `real_time`.
pub fn play(scripts: &[Vec<Pad>], real_time: bool) -> Totals {
    let wire = Arc::new(Mutex::new(Wire::default()));
    let start = |me| {
        let builder = SessionBuilder::<Config>::new().with_num_players(scripts.len()).unwrap().with_input_delay(0);
        let builder = (0..scripts.len()).fold(builder.with_max_prediction_window(2 * DELAY as usize), |builder, it| {
            builder.add_player(if it == me { PlayerType::Local } else { PlayerType::Remote(it) }, it).unwrap()
        });
        builder.start_p2p_session(Socket(me, Arc::clone(&wire))).unwrap()
    };
    let mut sessions: Vec<_> = (0..scripts.len()).map(start).collect();
    let began = Instant::now();
    let next_frame = || {
        let wire = &mut *wire.lock().unwrap();
        wire.frame += 1;
        if real_time {
            std::thread::sleep(TickRate::hz(60).duration(wire.frame).saturating_sub(began.elapsed()));
        }
    };
    while sessions.iter().any(|session| session.current_state() != SessionState::Running) {
        next_frame();
        sessions.iter_mut().for_each(|session| session.poll_remote_clients());
    }
    wire.lock().unwrap().totals = Totals::default();
    let mut rollbacks = 0;
    for frame in 0..scripts[0].len() {
        next_frame();
        for (me, (session, script)) in sessions.iter_mut().zip(scripts).enumerate() {
            session.add_local_input(me, script[frame]).unwrap();
            for request in session.advance_frame().expect("the window is longer than the delay") {
                match request {
                    GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(()), None),
                    GgrsRequest::LoadGameState { .. } => rollbacks += 1,
                    GgrsRequest::AdvanceFrame { .. } => {}
                }
            }
        }
    }
    Totals { rollbacks, ..wire.lock().unwrap().totals }
}
