//! A puppet in a page.

use std::cell::RefCell;

use precast::ClientConfig;
use precast_web::{RoomConfig, Route, ServerLink, recall, remember};
use serde_json::Value;
use wasm_bindgen::prelude::*;

use crate::Puppet;
use crate::duel::Duellist;
use crate::puller::Puller;

thread_local! {
    static PUPPET: RefCell<Option<Box<dyn Puppet>>> = const { RefCell::new(None) };
}

fn make(start: &Value) -> Box<dyn Puppet> {
    if start["kind"] == "puller" {
        let config = recall("ticket").into_iter().fold(RoomConfig::default(), RoomConfig::resume);
        return Box::new(Puller::new(start, config));
    }
    let first = start["webtransport"].as_str().map(|url| Route::webtransport(url, start["fingerprint"].as_str()));
    let link = ServerLink::connect(first.into_iter().chain(start["websocket"].as_str().map(Route::websocket)));
    let config = recall("seat").into_iter().fold(ClientConfig::default(), ClientConfig::resume);
    Box::new(Duellist::new(link, config, |link| format!("{:?}", link.way())))
}

#[wasm_bindgen]
pub fn obey(order: &str) -> String {
    console_error_panic_hook::set_once();
    let order: Value = serde_json::from_str(order).unwrap();
    if order["kind"] == "hashes" {
        return crate::hashes::all().to_string();
    }
    let report = PUPPET.with_borrow_mut(|puppet| {
        let start = || {
            precast_web::run_frames(|frame| PUPPET.with_borrow_mut(|it| it.as_mut().unwrap().update(frame.now)));
            make(&order)
        };
        puppet.get_or_insert_with(start).obey(order.clone())
    });
    for key in ["ticket", "seat"].into_iter().filter(|key| !report[key].is_null()) {
        assert!(remember(key, &report[key]));
    }
    report.to_string()
}
