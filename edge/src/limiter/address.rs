//! Where a request comes from.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use http::HeaderMap;
use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;

/// A CIDR range, or one address.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", title = "address or CIDR range")]
pub struct Network(IpNet);

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.parse().or_else(|_| text.parse().map(|one: IpAddr| one.to_canonical().into()));
        network
            .map(Self)
            .map_err(|_| format!("expected an address or a range such as 10.0.0.0/8, found {text:?}"))
    }
}

impl Network {
    pub(super) fn contains(&self, address: IpAddr) -> bool {
        self.0.contains(&address)
    }

    pub(super) fn prefix_len(&self) -> u8 {
        self.0.prefix_len()
    }
}

/// Each proxy appends the address that it heard from, so `X-Forwarded-For` is read from its end, and only for as
/// long as whoever wrote the next entry is trusted. The rest is the client's to invent.
pub fn client(peer: IpAddr, headers: &HeaderMap, trusted: &[Network]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").into_iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','));
    let mut client = peer.to_canonical();
    while trusted.iter().any(|proxy| proxy.contains(client))
        && let Some(hop) = hops.next().and_then(parse_hop)
    {
        client = hop.to_canonical();
    }
    client
}

/// Some proxies add the port, or brackets.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    hop.parse().map(|socket: SocketAddr| socket.ip()).or_else(|_| hop.trim_matches(['[', ']']).parse()).ok()
}

/// What counts as one caller: an IPv6 subscriber can pick any address in a /64.
pub fn subscriber(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
    }
}
