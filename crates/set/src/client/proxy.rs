//! The proxies that the environment names. Going around one would show the address that it is there to hide.

use std::env;

use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use crate::error::{Error, Result};

/// All that the HTTP client reads. It passes over any that it does not understand.
const VARIABLES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

/// The connection to a query server is always direct, so it fails if a proxy is meant for it.
pub(super) fn ensure_none_for(address: &str) -> Result<()> {
    let is_exempt = || {
        let server = format!("tcp://{address}").parse::<Uri>().ok()?;
        Some(Proxy::try_from_env()?.is_no_proxy(&server))
    };
    for name in VARIABLES {
        let Some(value) = env::var_os(name).filter(|value| !value.is_empty()) else { continue };
        // The value is not quoted back, since it may hold a password.
        let Some(proxy) = value.to_str().and_then(|value| Proxy::new(value).ok()) else {
            return Err(Error::setting(format!("{name} is not the URL of a proxy")));
        };
        let is_for_the_web = !name.eq_ignore_ascii_case("ALL_PROXY")
            && matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
        if !is_for_the_web && is_exempt() != Some(true) {
            return Err(Error::setting(format!(
                "{name} names a proxy, and a query cannot go through one: to show {address} your \
                 address, add its host to NO_PROXY"
            )));
        }
    }
    Ok(())
}
