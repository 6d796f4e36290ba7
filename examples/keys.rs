//! Prediction keys alone: an inventory move that another player beat us to, and the equip that depended on it.

use std::error::Error;

use precast::prediction::{Authority, Predictor, Window};

#[derive(Clone, Debug, Default)]
struct Inventory {
    chest: Vec<&'static str>,
    bag: Vec<&'static str>,
    hand: Option<&'static str>,
}

/// Callbacks get a list of toasts, and a refusal's reason is text.
type Move<'a> = Window<'a, Inventory, Vec<String>, String>;

fn take(window: &mut Move, item: &'static str) -> Result<(), String> {
    let inventory = window.state_mut();
    let slot = inventory.chest.iter().position(|held| *held == item).ok_or(format!("the {item} is gone"))?;
    inventory.bag.push(inventory.chest.remove(slot));
    window.on_confirm(move |toasts| toasts.push(format!("took the {item}")));
    window.on_reject(move |toasts, why| toasts.push(format!("could not take the {item}: {why}")));
    Ok(())
}

fn equip(window: &mut Move) -> Result<(), String> {
    let inventory = window.state_mut();
    inventory.hand = Some(inventory.bag.pop().ok_or("the bag is empty")?);
    window.on_reject(|toasts, why| toasts.push(format!("could not equip: {why}")));
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut client, mut server) = (Predictor::new(), Authority::new());
    let mut predicted = Inventory { chest: vec!["potion", "sword"], ..Inventory::default() };
    let mut truth = Inventory { chest: vec!["potion"], ..Inventory::default() };

    let (potion, ()) = client.window(&mut predicted, |window| take(window, "potion"))?;
    let (sword, ()) = client.window(&mut predicted, |window| take(window, "sword"))?;
    let (wield, ()) = client.window_after(sword.key(), &mut predicted, equip)?;
    println!("predicted: {predicted:?}");

    // Each ticket travels to the server with its request, and each report comes back.
    client.settle(server.window(potion, &mut truth, |window| take(window, "potion")));
    client.settle(server.window(sword, &mut truth, |window| take(window, "sword")));
    client.settle(server.window(wield, &mut truth, equip));

    predicted.clone_from(&truth);
    let mut toasts = Vec::new();
    client.dispatch(&mut toasts);
    println!("corrected: {predicted:?}\ntoasts:    {toasts:#?}");
    Ok(())
}
