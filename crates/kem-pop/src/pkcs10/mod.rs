//! Certificate requests (PKCS#10) that carry a proof where the signature would be, and their certificates.
//!
//! ```
//! use kem_pop::pkcs10::{Name, Request, Template};
//! use kem_pop::{Kem, Parameters, Preset};
//!
//! let rng = &mut kem_pop::rand_core::UnwrapErr(getrandom::SysRng);
//! let template = Template::new("CN=sensor 17,O=Example")?.name(Name::dns("s17.example.com")?);
//! let (key, request) = template.generate(Parameters::new(Kem::MlKem768, Preset::Default)?, rng)?;
//! let (key_file, request_file) = (key.to_pkcs8_pem(), request.to_pem());
//!
//! let proven = Request::from_file_contents(request_file.as_bytes())?.verify(Preset::CHEAP)?;
//! assert_eq!(proven.subject(), "CN=sensor 17,O=Example");
//! # Ok::<(), kem_pop::Error>(())
//! ```

mod issuer;
mod keys;
mod name;
mod oids;
mod request;
mod subject;
mod template;

pub use issuer::{Issuer, SignatureAlgorithm, Unsigned};
pub use name::Name;
pub use request::{ProvenRequest, Request};
pub use template::Template;

use crate::Error;

/// All of a request but its key and its proof is no longer than this.
const MAX_FIELDS_LEN: usize = 1 << 15;

fn malformed(_: der::Error) -> Error {
    Error::Malformed("its DER encoding is invalid")
}

/// What was decoded or checked already can fail to encode only by its size.
fn too_long(_: der::Error) -> Error {
    Error::InvalidField("a field is too long")
}
