//! Keys, windows and callbacks, alone.

use precast::prediction::{Authority, PredictionKey, Predictor, Rejection, Ticket, Window};

type Log = Vec<String>;
type Client = Predictor<Log, &'static str>;
type Scope<'a> = Window<'a, i32, Log, &'static str>;

fn add_one(window: &mut Scope) -> Result<(), &'static str> {
    *window.state_mut() += 1;
    Ok(())
}

fn refuse(_: &mut Scope) -> Result<(), &'static str> {
    Err("no")
}

fn root(client: &mut Client) -> Ticket {
    client.window(&mut 0, add_one).unwrap().0
}

fn after(client: &mut Client, parent: Ticket) -> Ticket {
    client.window_after(parent.key(), &mut 0, add_one).unwrap().0
}

fn verdicts(client: &mut Client) -> Vec<(PredictionKey, bool)> {
    std::iter::from_fn(|| client.poll_verdict()).map(|verdict| (verdict.key(), verdict.is_confirmed())).collect()
}

fn dispatched(client: &mut Client) -> Log {
    let mut log = Log::new();
    client.dispatch(&mut log);
    log
}

#[test]
fn a_dependent_key_has_its_own_id_and_the_base_of_its_root() {
    let mut client = Client::new();
    let first = root(&mut client);
    let second = after(&mut client, first);
    let third = after(&mut client, second).key();
    assert!(first.key().is_root() && !third.is_root());
    assert_eq!(third.base(), first.key().current());
    assert_ne!(third.current(), second.key().current());
}

#[test]
fn the_outer_key_is_current_again_after_a_nested_window() {
    let (_, keys) = Client::new()
        .window(&mut 0, |outer| Ok([outer.key(), outer.window("inner", |inner| Ok(inner.key()))?, outer.key()]))
        .unwrap();
    assert_eq!(keys[0], keys[2]);
    assert!(keys[1].current().is_derived() && keys[1].base() == keys[0].current());
}

#[test]
fn a_window_that_fails_restores_the_state_and_makes_no_key() {
    let (mut client, mut state) = (Client::new(), 0);
    let result = client.window(&mut state, |window| {
        window.window("inner", add_one)?;
        refuse(window)
    });
    assert_eq!((result, state, client.pending_keys()), (Err("no"), 0, 0));
}

#[test]
fn a_nested_window_can_fail_while_the_outer_one_stands() {
    let mut state = 0;
    let body = |window: &mut Scope| {
        add_one(window)?;
        assert_eq!(window.window("inner", |inner| add_one(inner).and(refuse(inner))), Err("no"));
        Ok(())
    };
    Client::new().window(&mut state, body).unwrap();
    assert_eq!(state, 1);
}

#[test]
fn rejecting_a_key_rejects_its_dependents_newest_first_and_spares_its_parent_and_sibling() {
    let (mut client, mut server) = (Client::new(), Authority::new());
    let parent = root(&mut client);
    let (middle, sibling) = (after(&mut client, parent), after(&mut client, parent));
    let child = after(&mut client, middle);
    let grandchild = after(&mut client, child);
    client.settle(server.window(parent, &mut 0, add_one));
    client.settle(server.window(middle, &mut 0, refuse));
    let expected = [(parent.key(), true), (grandchild.key(), false), (child.key(), false), (middle.key(), false)];
    assert_eq!(verdicts(&mut client), expected);
    assert!(client.is_pending(sibling.key()));
}

#[test]
fn the_server_never_runs_a_dependent_of_a_rejected_key() {
    let (mut client, mut server, mut state) = (Client::new(), Authority::new(), 0);
    let parent = root(&mut client);
    let child = after(&mut client, parent);
    let _ = server.window(parent, &mut state, refuse);
    assert_eq!(server.window(child, &mut state, add_one).rejection(), Some(&Rejection::ParentRejected));
    assert_eq!(state, 0);
}

#[test]
fn a_confirmation_that_overtakes_its_parents_waits_for_it_and_repeats_change_nothing() {
    let (mut client, mut server) = (Client::new(), Authority::new());
    let parent = root(&mut client);
    let child = after(&mut client, parent);
    let reports = [parent, child].map(|ticket| server.window(ticket, &mut 0, add_one));
    for index in [1, 1, 0, 0, 1] {
        client.settle(reports[index].clone());
    }
    assert_eq!(verdicts(&mut client), [(parent.key(), true), (child.key(), true)]);
}

#[test]
fn derived_keys_agree_although_one_side_takes_an_extra_branch() {
    let run = |extra: &'static str| {
        move |window: &mut Scope| {
            window.window(extra, |inner| {
                inner.on_reject(|log, why| log.push(why.to_string()));
                Ok(())
            })?;
            window.window("shared", |inner| {
                inner.on_confirm(|log| log.push("shared".into()));
                Ok(())
            })
        }
    };
    let mut client = Client::new();
    let (ticket, ()) = client.window(&mut 0, run("only on the client")).unwrap();
    client.settle(Authority::new().window(ticket, &mut 0, run("only on the server")));
    assert_eq!(dispatched(&mut client), ["it did not happen on the server", "shared"]);
    assert_eq!(client.pending_keys(), 0);
}

#[test]
fn every_callback_of_the_right_kind_runs_once_and_may_register_more() {
    let mut client = Client::new();
    let ticket = root(&mut client);
    let (key, registrar) = (ticket.key(), client.registrar());
    client.on_confirm(key, |log| log.push("never".into())).unwrap();
    client.on_reject(key, |log, why| log.push(format!("first: {why}"))).unwrap();
    client.on_reject(key, move |_, _| registrar.on_reject(key, |log, _| log.push("from inside".into()))).unwrap();
    client.settle(Authority::new().window(ticket, &mut 0, refuse));
    assert_eq!(dispatched(&mut client), ["first: no", "from inside"]);
    assert_eq!(dispatched(&mut client), Log::new());
}

#[test]
fn a_callback_on_a_key_just_settled_learns_the_verdict_and_one_on_an_unknown_key_is_an_error() {
    let mut client = Client::new();
    let ticket = root(&mut client);
    client.settle(Authority::new().window(ticket, &mut 0, add_one));
    client.on_confirm(ticket.key(), |log| log.push("late".into())).unwrap();
    assert_eq!(dispatched(&mut client), ["late"]);
    assert!(Client::new().on_confirm(ticket.key(), |_| {}).is_err());
}

#[test]
fn a_disconnect_rejects_what_is_pending_as_unknown() {
    let mut client = Client::new();
    root(&mut client);
    client.disconnect();
    assert_eq!(client.poll_verdict().unwrap().rejection(), Some(&Rejection::OutcomeUnknown));
}
