//! Certificate requests (PKCS#10) that carry a proof where the signature would be, and their certificates.
//!
//! A device fills in a [`Template`], which makes a [`Request`] for a new key or for one that it has. A CA
//! verifies that to get a [`ProvenRequest`], for which its [`Issuer`] makes a [`Certificate`].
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
//! assert_eq!(proven.key().to_spki_pem(), key.public_key().to_spki_pem());
//! # Ok::<(), kem_pop::Error>(())
//! ```
//!
//! The keys implement the traits of [`pkcs8`] and [`spki`], and a CA's signer those of [`signature`].

mod authority;
mod certificate;
mod chain;
mod constraints;
mod encoding;
mod fields;
mod issuer;
mod keys;
mod name;
mod oids;
mod profile;
mod request;
mod revoked;
mod subject;
mod template;

pub use certificate::{Certificate, SignatureAlgorithm, Unsigned, Usage};
pub use chain::Chain;
pub use issuer::Issuer;
pub use name::Name;
pub use pkcs8;
pub use pkcs8::spki;
pub use request::{ProvenRequest, Request};
pub use signature;
pub use template::Template;
