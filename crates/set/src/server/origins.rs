//! Which other sites' pages a browser may let use this server (CORS).

use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode, Uri};

use super::access::Access;
use super::reply::{self, Response};
use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct Origins {
    /// As a browser writes them.
    named: Vec<String>,
    has_any: bool,
}

impl Origins {
    pub(super) fn allow(&mut self, origin: &str) -> Result<()> {
        if origin == "*" {
            self.has_any = true;
            return Ok(());
        }
        self.named.push(as_a_browser_writes(origin).ok_or_else(|| {
            Error::setting("an origin is a scheme, a host in ASCII and perhaps a port, such as https://example.com, or else *")
                .at(format_args!("{origin:?}"))
        })?);
        Ok(())
    }

    /// Where a browser's place or its cookies are what lets it in, `*` would let in every site that it visits.
    pub(super) fn suit(&self, access: &Access) -> Result<()> {
        if self.has_any && matches!(access, Access::Local | Access::Accounts(_)) {
            let advice =
                "only a server that is public or has tokens can allow every origin: name each one";
            return Err(Error::setting(advice));
        }
        Ok(())
    }

    /// Whether a request is from a page whose own origin was named.
    pub(super) fn names(&self, request: &Parts) -> bool {
        let origin = request.headers.get(header::ORIGIN);
        origin.is_some_and(|origin| self.named.iter().any(|named| origin == named))
    }

    /// The value of `Access-Control-Allow-Origin` for a request.
    pub(super) fn grant(&self, request: &Parts) -> Option<HeaderValue> {
        if self.has_any {
            return Some(HeaderValue::from_static("*"));
        }
        request.headers.get(header::ORIGIN).filter(|_| self.names(request)).cloned()
    }

    /// The answer to a browser that asks whether a page may show a token.
    pub(super) fn preflight(&self, request: &Parts) -> Option<Response> {
        self.grant(request).filter(|_| request.method == Method::OPTIONS)?;
        let mut response = Response::new("".into());
        *response.status_mut() = StatusCode::NO_CONTENT;
        reply::set(
            &mut response,
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            "authorization, content-type",
        );
        reply::set(&mut response, header::ACCESS_CONTROL_MAX_AGE, "7200");
        Some(response)
    }

    pub(super) fn mark(&self, response: &mut Response, grant: Option<HeaderValue>) {
        // Or a cache would give one site's copy of a file to another.
        if !self.has_any && !self.named.is_empty() {
            response.headers_mut().append(header::VARY, HeaderValue::from_static("origin"));
        }
        if let Some(grant) = grant {
            response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, grant);
            reply::set(
                response,
                header::ACCESS_CONTROL_EXPOSE_HEADERS,
                "tacita-refusal, retry-after",
            );
        }
    }
}

/// In lower case, and with neither a final slash nor the scheme's own port. A path or a wildcard would promise a
/// limit, or a reach, that browsers do not give.
fn as_a_browser_writes(origin: &str) -> Option<String> {
    let uri: Uri = origin.trim().to_ascii_lowercase().parse().ok()?;
    let (scheme, authority) = (uri.scheme_str()?, uri.authority()?);
    let is_bare =
        uri.path_and_query()? == "/" && !origin.contains(['@', '*', '#']) && origin.is_ascii();
    let host = match (scheme, authority.port_u16()) {
        ("http", Some(80)) | ("https", Some(443)) => authority.host(),
        (_, None) if authority.host() != authority.as_str() => return None,
        _ => authority.as_str(),
    };
    is_bare.then(|| format!("{scheme}://{host}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_read_as_people_copy_it() {
        for (text, origin) in [
            ("https://example.com", "https://example.com"),
            (" HTTPS://Example.com:443/", "https://example.com"),
            ("http://localhost:443", "http://localhost:443"),
            ("http://[::1]:80", "http://[::1]"),
            ("chrome-extension://abcd", "chrome-extension://abcd"),
        ] {
            assert_eq!(as_a_browser_writes(text).as_deref(), Some(origin));
        }
        for text in [
            "",
            "null",
            "example.com",
            "example.com:80",
            "https://*.example.com",
            "https://a.example/page",
            "https://a.example?b",
            "https://a@b.example",
            "https://a.example:99999",
            "https://bücher.example",
        ] {
            assert_eq!(as_a_browser_writes(text), None, "{text}");
        }
    }
}
