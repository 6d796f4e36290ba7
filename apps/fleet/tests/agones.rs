//! The server against a stand-in for the Agones sidecar, written from the HTTP rules of the SDK's `sdk.proto` and
//! `beta.proto`.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use precast::transport::quic::{Quic, Trust};
use precast::{Client, ClientConfig};
use serde_json::Value;
use support::wizards;
use tiny_http::{Method, Response};

/// What the SDK makes of a request, or `None` if it would refuse it.
fn understand(method: &Method, path: &str, body: &Value) -> Option<String> {
    let has_only =
        |keys: &[&str]| body.as_object().is_some_and(|body| body.keys().all(|key| keys.contains(&key.as_str())));
    let number = |key: &str| body[key].as_str()?.parse::<i64>().ok();
    match (method, path) {
        (Method::Post, "/ready" | "/health" | "/shutdown") if has_only(&[]) => Some(path[1..].to_owned()),
        (Method::Put, "/metadata/annotation") if has_only(&["key", "value"]) => {
            Some(format!("{} {}", body["key"].as_str()?, body["value"].as_str()?))
        }
        (Method::Patch, "/v1beta1/counters/players") if has_only(&["name", "count", "capacity", "countDiff"]) => {
            Some(format!("players {} of {}", number("count")?, number("capacity")?))
        }
        _ => None,
    }
}

/// Returns its port and the calls that it takes. It turns the first away, as one that is still starting would.
fn stand_in() -> (u16, mpsc::Receiver<String>) {
    let listener = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let port = listener.server_addr().to_ip().unwrap().port();
    let (calls, received) = mpsc::channel();
    std::thread::spawn(move || {
        listener.recv().unwrap().respond(Response::empty(503)).unwrap();
        for mut request in listener.incoming_requests() {
            let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
            let call = understand(request.method(), request.url(), &body);
            let status = if call.is_some() { 200 } else { 400 };
            _ = calls.send(call.unwrap_or_else(|| format!("refused {} {body}", request.url())));
            _ = request.respond(Response::from_string("{}").with_status_code(status));
        }
    });
    (port, received)
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        _ = self.0.kill();
    }
}

#[test]
fn under_agones_a_server_is_ready_healthy_counted_scraped_and_shut_down_once_it_is_empty() {
    let (port, calls) = stand_in();
    let mut command = Command::new(env!("CARGO_BIN_EXE_fleet"));
    command.args(["--port", "0", "--matches", "1", "--metrics", "127.0.0.1:0", "--idle-seconds", "1"]);
    command.env("AGONES_SDK_HTTP_PORT", port.to_string()).env("RUST_LOG", "info").stderr(Stdio::piped());
    let mut server = Killed(command.spawn().unwrap());
    let mut log = BufReader::new(server.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut address =
        || log.find_map(|line| Some(line.split_once("address=")?.1.split(' ').next()?.to_owned())).unwrap();
    let [metrics, game] = [address(), address()];
    let next = || calls.recv_timeout(Duration::from_secs(30)).unwrap();
    let pin = next().strip_prefix("pin ").unwrap().parse().unwrap();
    assert_eq!([next(), next(), next()], ["ready", "health", "players 0 of 16"]);

    let mut link = Quic::connect(game.parse().unwrap(), &Trust::pinned(pin)).unwrap();
    let mut client = Client::new(wizards::rules().unwrap(), ClientConfig::default());
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let scrape = || agent.get(format!("http://{metrics}/metrics")).call().unwrap().body_mut().read_to_string().unwrap();
    let start = Instant::now();
    let mut is_counted = false;
    while !is_counted || scrape().contains("precast_sent_bytes_total{match=\"0\"} 0") {
        assert!(start.elapsed() < Duration::from_secs(30));
        client.receive(&mut link);
        client.update(start.elapsed(), (), &mut ());
        client.send(&mut link);
        is_counted |= calls.recv_timeout(Duration::from_millis(15)).is_ok_and(|call| call == "players 1 of 16");
    }
    let figures = scrape();
    assert!(
        figures.contains("precast_players{match=\"0\"} 1") && figures.contains("precast_sent_bytes_total"),
        "{figures}"
    );
    let speed = figures.lines().find_map(|line| line.strip_prefix("precast_speed{match=\"0\"} "));
    assert!(speed.is_some_and(|speed| speed.parse::<f64>().unwrap() > 0.0), "{figures}");

    client.leave();
    client.send(&mut link);
    let rest: Vec<_> = std::iter::repeat_with(next).filter(|call| call != "health").take(2).collect();
    assert_eq!(rest, ["players 0 of 16", "shutdown"]);
    assert!(server.0.wait().unwrap().success());
}
