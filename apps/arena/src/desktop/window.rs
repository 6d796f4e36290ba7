//! The window: its loop, and the keyboard and mouse.

use std::cell::RefCell;
use std::error::Error;
use std::rc::Rc;
use std::time::Instant;

use macroquad::prelude::*;
use precast::{Event, Refusal};

use crate::hud::Hud;
use crate::picture::Picture;
use crate::session::Session;
use crate::{Flags, Network, paint};
use arena::cinema::Cinema;
use arena::controls::{Button, towards};
use arena::game::{Fizzles, Stick};

#[derive(Clone, Copy)]
enum Binding {
    Key(KeyCode),
    Mouse(MouseButton),
}

fn binding(button: Button) -> (Binding, &'static str) {
    match button {
        Button::Rifle => (Binding::Mouse(MouseButton::Left), "LMB"),
        Button::Bow => (Binding::Mouse(MouseButton::Right), "RMB"),
        Button::Dash => (Binding::Key(KeyCode::Space), "Space"),
        Button::Stun => (Binding::Key(KeyCode::Q), "Q"),
        Button::Shove => (Binding::Key(KeyCode::C), "C"),
        Button::Frost => (Binding::Key(KeyCode::E), "E"),
        Button::Shield => (Binding::Key(KeyCode::R), "R"),
        Button::Heal => (Binding::Key(KeyCode::F), "F"),
        Button::Sprint => (Binding::Key(KeyCode::LeftShift), "Shift"),
    }
}

pub fn key_name(button: Button) -> &'static str {
    binding(button).1
}

pub(crate) fn open(session: Session, flags: Flags) -> Result<(), Box<dyn Error>> {
    let [window_width, window_height] = paint::CANVAS.to_array().map(|side| side as i32);
    let config =
        Conf { window_title: "precast arena".into(), window_width, window_height, sample_count: 4, ..Conf::default() };
    let result = Rc::new(RefCell::new(Ok(())));
    let slot = Rc::clone(&result);
    macroquad::Window::from_config(config, async move { *slot.borrow_mut() = play(session, flags).await });
    result.replace(Ok(()))
}

/// Issues the commands for the buttons that went down or up, and returns the stick.
fn read_controls(session: &mut Session, hud: &mut Hud) -> Stick {
    let (client, cursor) = (&mut session.me.client, paint::cursor());
    for button in Button::ALL {
        let (pressed, released) = match binding(button).0 {
            Binding::Key(key) => (is_key_pressed(key), is_key_released(key)),
            Binding::Mouse(it) => (is_mouse_button_pressed(it), is_mouse_button_released(it)),
        };
        let results = [pressed.then(|| button.press(client, cursor)), released.then(|| button.release(client, cursor))];
        for why in results.into_iter().flatten().filter_map(Result::err).filter(|why| *why != Refusal::NotWaiting) {
            hud.refuse(client.rules().explain(&why));
        }
    }
    let axis = |less, more| f32::from(is_key_down(more)) - f32::from(is_key_down(less));
    let aim = client.me().map_or([0.0; 2], |me| towards(me.body().at, cursor));
    Stick { walk: [axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S)], aim }
}

fn control_replay(session: &Session, cinema: &mut Cinema) -> Result<(), Box<dyn Error>> {
    if is_key_pressed(KeyCode::P) {
        let recording = session.recording.as_ref().ok_or("Only the host has a replay")?;
        cinema.toggle_replay(session.me.client.rules(), recording)?;
    }
    Ok(cinema.skip(i64::from(is_key_pressed(KeyCode::Right)) - i64::from(is_key_pressed(KeyCode::Left)))?)
}

fn adjust(Network { rtt, loss }: Network) -> Network {
    let nudge = |value: u32, less, more, step: i32| {
        value.saturating_add_signed(step * (i32::from(is_key_pressed(more)) - i32::from(is_key_pressed(less))))
    };
    Network {
        rtt: nudge(rtt, KeyCode::Key1, KeyCode::Key2, 50).min(1000),
        loss: nudge(loss, KeyCode::Key3, KeyCode::Key4, 5).min(50),
    }
}

async fn play(mut session: Session, flags: Flags) -> Result<(), Box<dyn Error>> {
    let (start, mut network, mut picture, mut hud) =
        (Instant::now(), flags.network, Picture::default(), Hud::default());
    let (mut fizzles, mut ending) = (Fizzles::new(), None);
    let mut has_ghosts = true;
    let mut cinema = Cinema::default();
    if flags.timeline.is_some() {
        session.me.client.record_timeline();
    }
    prevent_quit();
    let is_over = || flags.seconds.is_some_and(|seconds| start.elapsed().as_secs() >= seconds);
    while !(is_quit_requested() || is_key_pressed(KeyCode::Escape) || is_over() || ending.is_some()) {
        network = adjust(network);
        session.me.link.set_link(network.link());
        has_ghosts ^= is_key_pressed(KeyCode::G);
        let stick = read_controls(&mut session, &mut hud);
        session.update(start.elapsed(), stick, &mut fizzles);

        let trouble = control_replay(&session, &mut cinema).err().map(|error| error.to_string());
        for notice in trouble.into_iter().chain(session.follow_numbers(start.elapsed())) {
            hud.refuse(notice);
        }

        let events: Vec<_> = std::iter::from_fn(|| session.me.client.poll_event()).collect();
        ending =
            events.iter().find_map(|event| if let Event::Disconnected(why) = event { Some(why.clone()) } else { None });
        let client = &session.me.client;
        cinema.update(client, start.elapsed(), &events, session.me.behind());
        for (ability, why) in fizzles.drain(..) {
            let rules = client.rules();
            picture.fizzle(client, format!("{} fizzled: {}", rules.name(ability), rules.explain(&why)));
            hud.flash(ability);
        }
        let me = client.player();
        let ghosts = if has_ghosts && cinema.is_live() { session.true_bodies() } else { Default::default() };
        paint::begin();
        picture.draw(cinema.screen(&mut session.me.client), me, &ghosts);
        if let Some(caption) = cinema.caption() {
            paint::centred(&caption, vec2(paint::CANVAS.x / 2.0, 84.0), 24, paint::AMBER);
        }
        hud.draw(&session.me.client, network, has_ghosts);
        next_frame().await;
    }
    flags.timeline.iter().try_for_each(|path| session.me.client.write_timeline(path))?;
    session.leave(start.elapsed());
    ending.map_or(Ok(()), |why| Err(why.into()))
}
