//! How many connections each address holds.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// An address is listed only while it holds a connection.
#[derive(Clone, Default)]
pub(super) struct Addresses(Arc<Mutex<BTreeMap<IpAddr, usize>>>);

/// One connection of an address. Dropping it gives the place back.
pub(in crate::transport) struct AddressSlot {
    addresses: Addresses,
    subscriber: IpAddr,
}

/// One subscriber is given a whole /64 of IPv6, and a dual-stack socket shows IPv4 addresses as IPv6.
fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}

impl Addresses {
    fn counts(&self) -> MutexGuard<'_, BTreeMap<IpAddr, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn held_by(&self, address: IpAddr) -> usize {
        self.counts().get(&subscriber(address)).copied().unwrap_or(0)
    }

    pub(super) fn take_place(&self, address: IpAddr) -> AddressSlot {
        let subscriber = subscriber(address);
        *self.counts().entry(subscriber).or_default() += 1;
        AddressSlot { addresses: self.clone(), subscriber }
    }
}

impl Drop for AddressSlot {
    fn drop(&mut self) {
        let mut counts = self.addresses.counts();
        match counts.get_mut(&self.subscriber) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(&self.subscriber)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Addresses;
    use crate::transport::quic::QuicConfig;

    #[test]
    fn the_addresses_of_one_subscriber_share_a_limit_of_256() {
        let ip = |text: &str| text.parse().unwrap();
        let addresses = Addresses::default();
        let _places = ["2001:db8::1", "2001:db8::2:3", "::ffff:192.0.2.1"].map(|it| addresses.take_place(ip(it)));
        let held = ["2001:db8::9", "2001:db8:0:1::1", "192.0.2.1", "192.0.2.2"].map(|it| addresses.held_by(ip(it)));
        assert_eq!(held, [2, 0, 1, 0]);
        assert_eq!(QuicConfig::default().limit_for(ip("192.0.2.1")), 256);
    }
}
