//! A native peer's WebRTC connection. `browser/webrtc.js` is its counterpart.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use precast::transport::{Channel, MAX_RELIABLE};
use rtc::ice::mdns::MulticastDnsMode;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use webrtc::data_channel::{DataChannel, DataChannelEvent, RTCDataChannelInit};
use webrtc::peer_connection::{
    PeerConnection, PeerConnectionBuilder, PeerConnectionEventHandler, RTCConfigurationBuilder, RTCIceCandidateInit,
    RTCIceServer, RTCPeerConnectionIceEvent, RTCPeerConnectionState, RTCSessionDescription, SettingEngineBuilder,
};

use super::{Failure, Order, Orders};
use crate::inlet::{Inlet, Report};
use crate::room::{End, RoomConfig};

/// A datagram is dropped if this many bytes of others have not gone.
const STALE_FROM: usize = 64 * 1024;
/// The connection ends if this many reliable bytes have not.
const BYTES_WAITING: usize = 2 * MAX_RELIABLE;
/// How long a closed connection tries to deliver what is left.
const FAREWELL: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    Offer(String),
    Answer(String),
    Candidate(String),
}

enum News {
    Candidate(String),
    Failed,
}

struct Listener(mpsc::UnboundedSender<News>);

#[async_trait::async_trait]
impl PeerConnectionEventHandler for Listener {
    async fn on_ice_candidate(&self, event: RTCPeerConnectionIceEvent) {
        if let Ok(found) = event.candidate.to_json() {
            let _it_has_ended = self.0.send(News::Candidate(found.candidate));
        }
    }

    async fn on_connection_state_change(&self, state: RTCPeerConnectionState) {
        if matches!(state, RTCPeerConnectionState::Failed | RTCPeerConnectionState::Closed) {
            let _it_has_ended = self.0.send(News::Failed);
        }
    }
}

pub(super) async fn run(config: RoomConfig, end: End, orders: Orders, inlet: Inlet) -> Result<(), Failure> {
    let (listener, news) = mpsc::unbounded_channel();
    let connection = build(config, Listener(listener)).await?;
    let ending = carry(&connection, end, orders, news, &inlet).await;
    let _it_has_ended = connection.close().await;
    ending
}

async fn build(config: RoomConfig, listener: Listener) -> Result<impl PeerConnection, Failure> {
    let servers = config.ice_servers.into_iter();
    let servers = servers.map(|it| RTCIceServer { urls: it.urls, username: it.username, credential: it.credential });
    let every = vec![Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()];
    let addresses = config.interface.map_or(every, |address| vec![address]);
    let mut settings = SettingEngineBuilder::new();
    if config.interface.is_some_and(|address| address.is_loopback()) {
        // Looking names up would open a socket to the network.
        settings = settings.with_include_loopback_candidate(true).with_multicast_dns_mode(MulticastDnsMode::Disabled);
    }
    let builder = PeerConnectionBuilder::new()
        .with_configuration(RTCConfigurationBuilder::new().with_ice_servers(servers.collect()).build())
        .with_setting_engine(settings.build())
        .with_handler(Arc::new(listener))
        .with_udp_addrs(addresses.into_iter().map(|address: IpAddr| SocketAddr::new(address, 0)).collect());
    Ok(builder.build().await?)
}

async fn carry(
    connection: &impl PeerConnection,
    end: End,
    mut orders: Orders,
    mut news: mpsc::UnboundedReceiver<News>,
    inlet: &Inlet,
) -> Result<(), Failure> {
    let lossy =
        RTCDataChannelInit { ordered: false, max_retransmits: Some(0), negotiated: Some(0), ..Default::default() };
    let sure = RTCDataChannelInit { ordered: true, negotiated: Some(1), ..Default::default() };
    let datagrams = connection.create_data_channel("datagrams", Some(lossy)).await?;
    let reliable = connection.create_data_channel("reliable", Some(sure)).await?;
    if end == End::Dialler {
        let offer = connection.create_offer(None).await?;
        tell(inlet, &Step::Offer(offer.sdp.clone()))?;
        connection.set_local_description(offer).await?;
    }
    let speak = async {
        loop {
            tokio::select! {
                order = orders.recv() => match order {
                    Some(Order::Send(Channel::Datagram, bytes)) => send_datagram(&*datagrams, &bytes).await,
                    Some(Order::Send(Channel::Reliable, bytes)) => send_reliably(&*reliable, &bytes).await?,
                    Some(Order::Signal(body)) => follow(connection, serde_json::from_str(&body)?, inlet).await?,
                    None => return Ok(tokio::time::timeout(FAREWELL, flush(&*reliable)).await?),
                },
                Some(news) = news.recv() => match news {
                    News::Candidate(candidate) => tell(inlet, &Step::Candidate(candidate))?,
                    News::Failed => return Err("the way to the peer was lost, or never found".into()),
                },
            }
        }
    };
    // Biased, so that a goodbye which has arrived is read before the close that followed it is noticed.
    tokio::select! {
        biased;
        () = listen(&*reliable, Channel::Reliable, inlet) => Ok(()),
        () = listen(&*datagrams, Channel::Datagram, inlet) => Ok(()),
        ending = speak => ending,
    }
}

fn tell(inlet: &Inlet, step: &Step) -> Result<(), Failure> {
    inlet.put(Report::Signal(serde_json::to_string(step)?));
    Ok(())
}

async fn follow(connection: &impl PeerConnection, step: Step, inlet: &Inlet) -> Result<(), Failure> {
    match step {
        Step::Offer(sdp) => {
            connection.set_remote_description(RTCSessionDescription::offer(sdp)?).await?;
            let answer = connection.create_answer(None).await?;
            tell(inlet, &Step::Answer(answer.sdp.clone()))?;
            connection.set_local_description(answer).await?;
        }
        Step::Answer(sdp) => connection.set_remote_description(RTCSessionDescription::answer(sdp)?).await?,
        Step::Candidate(candidate) => {
            let candidate = RTCIceCandidateInit { candidate, sdp_mline_index: Some(0), ..Default::default() };
            let _another_may_do = connection.add_ice_candidate(candidate).await;
        }
    }
    Ok(())
}

async fn listen(from: &dyn DataChannel, channel: Channel, inlet: &Inlet) {
    while let Some(event) = from.poll().await {
        match event {
            DataChannelEvent::OnOpen if channel == Channel::Reliable => inlet.put(Report::Open),
            DataChannelEvent::OnMessage(message) => inlet.put(Report::Data(channel, message.data.into())),
            DataChannelEvent::OnClose => return,
            _ => {}
        }
    }
}

async fn send_datagram(channel: &dyn DataChannel, bytes: &[u8]) {
    if channel.outstanding_bytes().await.is_ok_and(|waiting| waiting < STALE_FROM) {
        let _it_may_be_lost = channel.send(bytes.into()).await;
    }
}

async fn send_reliably(channel: &dyn DataChannel, bytes: &[u8]) -> Result<(), Failure> {
    if channel.outstanding_bytes().await? > BYTES_WAITING {
        return Err("too many reliable bytes are unread".into());
    }
    Ok(channel.send(bytes.into()).await?)
}

async fn flush(channel: &dyn DataChannel) {
    while channel.outstanding_bytes().await.is_ok_and(|waiting| waiting > 0) {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
