//! What a tab keeps across a reload.

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = sessionStorage, js_name = setItem)]
    fn set_item(key: &str, value: &str) -> Result<(), JsValue>;

    #[wasm_bindgen(catch, js_namespace = sessionStorage, js_name = getItem)]
    fn get_item(key: &str) -> Result<Option<String>, JsValue>;

    #[wasm_bindgen(catch, js_namespace = sessionStorage, js_name = removeItem)]
    fn remove_item(key: &str) -> Result<(), JsValue>;
}

/// Keeps a `Seat` or a `Ticket` under `key` until this tab is closed. Other tabs have their own.
///
/// Returns whether it was kept. A browser may forbid that.
pub fn remember(key: &str, value: &impl Serialize) -> bool {
    serde_json::to_string(value).is_ok_and(|text| set_item(key, &text).is_ok())
}

/// Drops what is kept under `key`, such as a seat that the server no longer knows.
pub fn forget(key: &str) {
    let _forbidden_and_so_empty = remove_item(key);
}

/// What this tab was told to [`remember`] under `key`, if that is a `T`.
pub fn recall<T: DeserializeOwned>(key: &str) -> Option<T> {
    serde_json::from_str(&get_item(key).ok()??).ok()
}
