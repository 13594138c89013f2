//! Which address a request comes from.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use hyper::header::HeaderName;
use hyper::http::request::Parts;
use ipnet::IpNet;

use super::link::Link;
use crate::error::{Error, Result};

type FindPeer = dyn Fn(&Parts) -> Option<IpAddr> + Send + Sync;

/// How a server learns a client's address, for its caps and its log. By default that is the socket's peer.
///
/// ```
/// use tacita_set::server::Addresses;
///
/// let behind_nginx = Addresses::default().trust_proxy("10.0.0.0/8")?.header("X-Real-IP")?;
/// # Ok::<(), tacita_set::Error>(())
/// ```
#[must_use]
pub struct Addresses {
    proxies: Vec<IpNet>,
    header: HeaderName,
    peer: Box<FindPeer>,
}

impl Default for Addresses {
    fn default() -> Self {
        Self {
            proxies: Vec::new(),
            header: HeaderName::from_static("x-forwarded-for"),
            peer: Box::new(|request| Some(Link::of(request)?.peer)),
        }
    }
}

impl Addresses {
    /// Believes what a proxy at this address, or in this network, says of its client.
    ///
    /// # Errors
    /// [`ErrorKind::Setting`](crate::ErrorKind::Setting) unless it is like `192.0.2.1` or `10.0.0.0/8`.
    pub fn trust_proxy(mut self, network: &str) -> Result<Self> {
        let parsed = network.parse().or_else(|_| network.parse::<IpAddr>().map(IpNet::from));
        let invalid =
            |_| Error::setting("give an address, or a network such as 10.0.0.0/8").at(network);
        self.proxies.push(parsed.map_err(invalid)?);
        Ok(self)
    }

    /// The header in which proxies list addresses, the nearest last. By default, `X-Forwarded-For`.
    ///
    /// # Errors
    /// [`ErrorKind::Setting`](crate::ErrorKind::Setting) if no header can have this name.
    pub fn header(self, name: &str) -> Result<Self> {
        let header = name.parse().map_err(|_| Error::setting("it is no header's name").at(name))?;
        Ok(Self { header, ..self })
    }

    /// Finds the peer of a request that another HTTP server took, such as in axum's `ConnectInfo`.
    /// Without that, a mounted service has no caps for addresses.
    pub fn peer(self, find: impl Fn(&Parts) -> Option<IpAddr> + Send + Sync + 'static) -> Self {
        Self { peer: Box::new(find), ..self }
    }

    /// The nearest hop that is not a trusted proxy. Whatever stands before it is the client's own claim.
    pub(super) fn client(&self, request: &Parts) -> Option<IpAddr> {
        let mut client = (self.peer)(request)?.to_canonical();
        let mut hops = hops(request, self.header.as_str());
        while self.is_proxy(client)
            && let Some(Some(hop)) = hops.next()
        {
            client = hop;
        }
        Some(client)
    }

    pub(super) fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.iter().any(|network| network.contains(&address))
    }
}

impl fmt::Debug for Addresses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Addresses(..)")
    }
}

/// The entries of a header, from the last. Each is `None` unless it is an address, with or without a port.
pub(super) fn hops<'a>(
    request: &'a Parts,
    header: &str,
) -> impl Iterator<Item = Option<IpAddr>> + use<'a> {
    let lines = request.headers.get_all(header).into_iter().rev();
    lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b',')).map(|entry| {
        let entry = str::from_utf8(entry).ok()?.trim();
        // RFC 7239's `Forwarded` has it among other parameters.
        let mut parameters =
            entry.split(';').filter_map(|parameter| parameter.trim().split_once('='));
        let named = parameters.find(|(name, _)| name.eq_ignore_ascii_case("for"));
        let entry = named.map_or(entry, |(_, value)| value.trim_matches('"'));
        let with_port = || entry.parse().ok().as_ref().map(SocketAddr::ip);
        entry
            .trim_matches(['[', ']'])
            .parse()
            .ok()
            .or_else(with_port)
            .as_ref()
            .map(IpAddr::to_canonical)
    })
}

/// What the caps count by. Whoever has one IPv6 address has its whole /64.
pub(super) fn block_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        IpAddr::V4(_) => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(peer: &str, lines: &[&str]) -> String {
        let peer = peer.parse().ok();
        let addresses = Addresses::default().trust_proxy("10.0.0.0/8").unwrap().peer(move |_| peer);
        let request = (lines.iter()).fold(hyper::Request::builder(), |request, line| {
            request.header("X-Forwarded-For", *line)
        });
        addresses.client(&request.body(()).unwrap().into_parts().0).unwrap().to_string()
    }

    #[test]
    fn only_what_trusted_proxies_wrote_is_believed() {
        assert_eq!(client("192.0.2.1", &["192.0.2.2"]), "192.0.2.1");
        assert_eq!(client("10.0.0.1", &[]), "10.0.0.1");
        assert_eq!(client("::ffff:10.0.0.1", &["192.0.2.3, 192.0.2.2"]), "192.0.2.2");
        assert_eq!(client("10.0.0.1", &["192.0.2.3", "192.0.2.2:80,10.0.0.2"]), "192.0.2.2");
        assert_eq!(client("10.0.0.1", &["192.0.2.3, unknown, 10.0.0.2"]), "10.0.0.2");
        assert_eq!(client("10.0.0.1", &["proto=https;For=\"[2001:db8::1]:80\""]), "2001:db8::1");
    }

    #[test]
    fn ipv6_addresses_are_counted_by_their_network() {
        let block = |text: &str| block_of(text.parse().unwrap());
        assert_eq!(block("2001:db8::1"), block("2001:db8::8000:0:0:2"));
        assert_ne!(block("2001:db8::1"), block("2001:db8:0:1::1"));
        assert_ne!(block("192.0.2.1"), block("192.0.2.2"));
    }
}
