//! The arena in a browser. This half plays, and the scripts in `page` draw what it gives them.

#![cfg(target_family = "wasm")]

mod news;
mod picture;
mod table;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use arena::cinema::Cinema;
use arena::controls::{Button, towards};
use arena::game::{Fizzles, Stick};
use precast::Refusal;
use precast_web::Frame;
use wasm_bindgen::prelude::*;

use self::news::News;
use self::table::Table;

#[wasm_bindgen]
extern "C" {
    /// What draws the frames.
    pub type Painter;

    #[wasm_bindgen(method)]
    fn paint(this: &Painter, picture: &str);
}

struct App {
    table: Table,
    walk: [f32; 2],
    cursor: [f32; 2],
    news: News,
    cinema: Cinema,
    now: Duration,
}

impl App {
    /// Returns what to draw, if the frame is shown.
    fn run(&mut self, frame: Frame) -> Option<String> {
        self.now = frame.now;
        let me = self.table.participant().and_then(|it| Some(it.me()?.body().at));
        let stick = Stick { walk: self.walk, aim: me.map_or([0.0; 2], |at| towards(at, self.cursor)) };
        let mut fizzles = Fizzles::new();
        let events = self.table.update(frame.now, stick, &mut fizzles);
        let behind = self.table.behind();
        let mut actors = Vec::new();
        if let Some(player) = self.table.participant_mut() {
            let me = player.player();
            self.cinema.update(player, frame.now, &events, behind);
            self.news.hear(player, frame.now, &events, &fizzles);
            let screen = self.cinema.screen(player);
            self.news.see(screen, me, frame.now);
            if frame.is_shown {
                actors = picture::actors(&screen.scene(), me);
            }
        }
        frame.is_shown.then(|| picture::of(&self.table, &self.cinema, actors, self.news.take()).to_string())
    }
}

/// The page's handle on the game.
#[wasm_bindgen]
#[allow(missing_debug_implementations, reason = "only scripts hold one")]
pub struct Game(Rc<RefCell<App>>);

#[wasm_bindgen]
impl Game {
    /// Starts to play as `setup` says, and has `painter` draw each frame.
    ///
    /// # Errors
    /// If `setup` is not valid.
    #[wasm_bindgen(constructor)]
    pub fn new(setup: &str, painter: Painter) -> Result<Game, JsError> {
        console_error_panic_hook::set_once();
        let table = Table::open(serde_json::from_str(setup)?).map_err(|error| JsError::new(&error.to_string()))?;
        let app = App {
            table,
            walk: [0.0; 2],
            cursor: [16.0, 7.0],
            news: News::default(),
            cinema: Cinema::default(),
            now: Duration::ZERO,
        };
        let app = Rc::new(RefCell::new(app));
        let game = Self(Rc::clone(&app));
        precast_web::run_frames(move |frame| {
            // The painter may call back, so nothing is borrowed while it runs.
            let picture = app.borrow_mut().run(frame);
            if let Some(picture) = picture {
                painter.paint(&picture);
            }
        });
        Ok(game)
    }

    /// The floor and the walls, as JSON.
    pub fn level() -> String {
        picture::level().to_string()
    }

    /// Sets which way the player walks.
    pub fn walk(&self, x: f32, y: f32) {
        self.0.borrow_mut().walk = [x, y];
    }

    /// Sets the point that they aim at.
    pub fn aim(&self, x: f32, y: f32) {
        self.0.borrow_mut().cursor = [x, y];
    }

    /// Presses or releases the button in `slot`.
    pub fn button(&self, slot: usize, is_down: bool) {
        let App { table, cursor, news, now, .. } = &mut *self.0.borrow_mut();
        let Some((button, player)) = Button::ALL.get(slot).zip(table.participant_mut()) else { return };
        match if is_down { button.press(player, *cursor) } else { button.release(player, *cursor) } {
            Err(why) if is_down && why != Refusal::NotWaiting => news.refuse(*now, player.rules().explain(&why)),
            _ => {}
        }
    }

    /// Starts or ends the replay, or with `skips` goes back or on in it.
    pub fn replay(&self, skips: i32) {
        let App { table, cinema, news, now, .. } = &mut *self.0.borrow_mut();
        let Some((player, recording)) = table.participant().zip(table.recording.as_ref()) else {
            return news.refuse(*now, "Only the server has a recording of this match".to_owned());
        };
        let done = if skips == 0 { cinema.toggle_replay(player.rules(), recording) } else { cinema.skip(skips.into()) };
        if let Err(error) = done {
            news.refuse(*now, format!("No replay: {error}"));
        }
    }

    /// Lays latency and loss over the connection.
    pub fn link(&self, round_trip_ms: u32, loss_percent: u32) {
        self.0.borrow_mut().table.link = arena::host::bad_link(round_trip_ms, loss_percent);
    }

    /// The timeline of the whole session, as a page.
    pub fn timeline(&self) -> Option<String> {
        self.0.borrow().table.participant()?.timeline_html()
    }
}
