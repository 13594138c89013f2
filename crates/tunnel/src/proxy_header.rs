//! The PROXY protocol: reading a balancer's header, and writing one for the service.

use std::io;
use std::net::SocketAddr;

use kemtls_ss::Peer;
use ppp::{v1, v2};

use crate::socket::{Route, Socket};
use crate::{Error, fingerprint};

/// Version 1's limit, with its line end.
const MAX_LINE_LEN: usize = 107;

/// Three of the types that the protocol leaves to applications.
const FINGERPRINT: u8 = 0xe0;
const SUBJECT: u8 = 0xe1;
const ALTERNATIVE_NAME: u8 = 0xe2;

/// The flags of `PP2_TYPE_SSL`: the connection is protected, and the client has shown a credential on it.
const PROTECTED: u8 = 1;
const AUTHENTICATED: u8 = 2;

const MISSING: Error =
    Error::ProxyHeader("it sent no PROXY header, which --accept-proxy-protocol requires");
const DAMAGED: Error = Error::ProxyHeader("its PROXY header is damaged");

/// Whether a connection starts as a header of either version does. No KEMTLS record does.
pub(crate) fn is_started_by(bytes: &[u8]) -> bool {
    [v1::PROTOCOL_PREFIX.as_bytes(), v2::PROTOCOL_PREFIX]
        .iter()
        .any(|prefix| prefix.iter().zip(bytes).all(|(a, b)| a == b))
}

/// Takes a header off a socket, and gives its addresses if it has any. Whatever else it says is dropped.
pub(crate) async fn read(socket: &mut Socket) -> Result<Option<Route>, Error> {
    loop {
        if let Some((len, route)) = parse(&socket.ahead)? {
            socket.ahead.drain(..len);
            return Ok(route);
        }
        if !socket.read_ahead().await.map_err(Error::Handshake)? {
            return Err(DAMAGED);
        }
    }
}

/// The header's length and addresses, once it is whole.
fn parse(bytes: &[u8]) -> Result<Option<(usize, Option<Route>)>, Error> {
    let route = |source: SocketAddr, destination: SocketAddr| Some(Route { source, destination });
    let short = |ends: v1::IPv4| {
        route(
            (ends.source_address, ends.source_port).into(),
            (ends.destination_address, ends.destination_port).into(),
        )
    };
    let long = |ends: v1::IPv6| {
        route(
            (ends.source_address, ends.source_port).into(),
            (ends.destination_address, ends.destination_port).into(),
        )
    };
    if !is_started_by(bytes) {
        return Err(MISSING);
    }
    if bytes.starts_with(b"P") {
        let line = bytes
            .iter()
            .take(MAX_LINE_LEN)
            .position(|&byte| byte == b'\n')
            .and_then(|end| bytes.get(..=end));
        let Some(line) = line else {
            return if bytes.len() < MAX_LINE_LEN { Ok(None) } else { Err(DAMAGED) };
        };
        // The library cuts text at byte offsets.
        let header = Some(line)
            .filter(|line| line.is_ascii())
            .and_then(|line| v1::Header::try_from(line).ok());
        let route = match header.ok_or(DAMAGED)?.addresses {
            v1::Addresses::Tcp4(ends) => short(ends),
            v1::Addresses::Tcp6(ends) => long(ends),
            v1::Addresses::Unknown => None,
        };
        return Ok(Some((line.len(), route)));
    }
    let header = match v2::Header::try_from(bytes) {
        Err(v2::ParseError::Incomplete(_) | v2::ParseError::Partial(..)) => return Ok(None),
        other => other.or(Err(DAMAGED))?,
    };
    let route = match (header.command, header.addresses) {
        (v2::Command::Proxy, v2::Addresses::IPv4(ends)) => short(ends),
        (v2::Command::Proxy, v2::Addresses::IPv6(ends)) => long(ends),
        _ => None,
    };
    Ok(Some((header.len(), route)))
}

/// A header of version 2, with all that has been verified of the client.
pub(crate) fn write(route: Option<Route>, client: Option<&Peer>) -> io::Result<Vec<u8>> {
    let plain = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
    let addresses = route.map_or(v2::Addresses::Unspecified, |route| {
        let ends = (plain(route.source), plain(route.destination));
        if ends.0.is_ipv4() == ends.1.is_ipv4() { ends } else { (route.source, route.destination) }
            .into()
    });
    let protocol = if addresses == v2::Addresses::Unspecified {
        v2::Protocol::Unspecified
    } else {
        v2::Protocol::Stream
    };

    // After the flags comes the verdict, in which zero means verified.
    let mut ssl = match client {
        Some(_) => vec![PROTECTED | AUTHENTICATED, 0, 0, 0, 0],
        None => vec![PROTECTED, 0, 0, 0, 1],
    };
    let common_name =
        client.and_then(Peer::common_name).map(|name| (v2::Type::SSLCommonName, name));
    for (kind, text) in [(v2::Type::SSLVersion, "KEMTLS".into())].into_iter().chain(common_name) {
        ssl.extend(v2::WriteToHeader::to_bytes(&(kind, text.as_bytes()))?);
    }
    let mut header =
        v2::Builder::with_addresses(v2::Version::Two | v2::Command::Proxy, protocol, addresses)
            .write_tlv(v2::Type::SSL, &ssl)?;
    if let Some(client) = client {
        let names = client.alternative_names().into_iter().map(|name| (ALTERNATIVE_NAME, name));
        let subject = client.subject().map(|subject| (SUBJECT, subject));
        for (kind, text) in
            [(FINGERPRINT, fingerprint(&client.key))].into_iter().chain(subject).chain(names)
        {
            header = header.write_tlv(kind, text.as_bytes())?;
        }
    }
    header.build()
}

/// For fuzzers.
///
/// # Panics
/// If a header is longer than its bytes, or would have been taken before it was whole.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    if let Ok(Some((len, _))) = parse(bytes) {
        assert!(len <= bytes.len() && matches!(parse(bytes.split_at(len - 1).0), Ok(None)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_taken_once_it_is_whole_and_no_further() {
        let route = Route {
            source: "10.0.0.1:1".parse().unwrap(),
            destination: "10.0.0.2:2".parse().unwrap(),
        };
        for (header, expected) in [
            (b"PROXY TCP4 10.0.0.1 10.0.0.2 1 2\r\n".to_vec(), Some(route)),
            (b"PROXY UNKNOWN\r\n".to_vec(), None),
            (write(Some(route), None).unwrap(), Some(route)),
            (write(None, None).unwrap(), None),
            ([v2::PROTOCOL_PREFIX, b"\x20\0\0\0"].concat(), None),
        ] {
            assert!((0..header.len()).all(|len| matches!(parse(&header[..len]), Ok(None))));
            assert_eq!(
                parse(&[&header[..], b"\x16\n"].concat()).unwrap(),
                Some((header.len(), expected))
            );
        }
        assert!(is_started_by(b"PROXY ") && !is_started_by(b"\x16\x03\x03"));
        let endless = [&b"PROXY "[..], &[b'A'; 200]].concat();
        let of_version_3 = [v2::PROTOCOL_PREFIX, b"\x31\0\0\0"].concat();
        for bad in [
            &b"\x16\x03\x03"[..],
            b"PROXY TCP4 a b 1 2\r\n",
            "PROXY UNKNOWN\r\u{e9}\n".as_bytes(),
            &endless,
            &of_version_3,
        ] {
            assert!(parse(bad).is_err(), "{bad:?}");
        }
    }
}
