//! The client with no I/O: bytes, time and randomness go in, and bytes and answers come out.
//!
//! It needs only `alloc`. Each state owns its data and is `Send` and `'static`, so it can wait in a
//! future, in a browser's worker or in another language's object. Each check returns the state that the
//! next step needs, so none can be left out by accident.
//!
//! | State | Holds | The caller's part |
//! |---|---|---|
//! | [`Candidate`] | A manifest that is signed, fresh and of the right set | Fetch the file [`MANIFEST`] |
//! | [`Ancestry`] | A walk back to the versions seen before | Fetch each manifest that it names |
//! | [`Version`] | A manifest that follows them | Store it for next time, and fetch its files or [its tables](Version::retrieving) |
//! | [`Set`] | That, and its checked files | Keep it for any number of lookups |
//! | [`Lookup`] | One query's exchanges | Carry messages to the query server and back |
//!
//! ```
//! use tacita_set::machine::{Candidate, Expected, Followed, Lookup, MANIFEST};
//! use tacita_set::ovuf::set::Files;
//! use tacita_set::{Manifest, Query};
//!
//! # use tacita_set::ovuf::set::{Change, Contents, Parameters, SigningKey};
//! # use tacita_set::ovuf::{PrivateKey, Request, Server, ServerStep};
//! # let (rng, now) = (&mut tacita_core::Prg::new(&[0; 32]), 1);
//! # let (key, signer) = (PrivateKey::generate(rng), SigningKey::generate(rng));
//! # let (publisher, mut host) = (signer.verifying_key().into(), Files::new());
//! # let parameters = Parameters::new(9, 40)?;
//! # let mut trees = Contents::new("trees", key.public_key(), Default::default(), parameters)?;
//! # trees.apply(Change::Add, key.tags(&["oak"]), &mut host)?;
//! # host.insert(MANIFEST.into(), Manifest::sign(&trees, 0..9, None, &signer)?.as_bytes().into());
//! # let fetch = |file: &str| host[file].clone();
//! # let mut server = None::<Server>;
//! # let mut exchange = |message: &[u8]| {
//! #     let rng = &mut tacita_core::Prg::new(&[1; 32]);
//! #     let (next, reply) = match server.take().map(|server| server.step(message).unwrap()) {
//! #         None => Server::start(&key, &Request::from_bytes(message).unwrap(), rng).unwrap(),
//! #         Some(ServerStep::Send(next, reply)) => (next, reply),
//! #         Some(ServerStep::Done(reply)) => return reply,
//! #     };
//! #     server = Some(next);
//! #     reply
//! # };
//! # let mut last_seen = None::<Manifest>;
//! let expected = Expected::new(publisher).name("trees");
//! let candidate = Candidate::verify(&fetch(MANIFEST), &expected, now)?;
//! let mut followed = candidate.follow(last_seen.as_slice())?;
//! let version = loop {
//!     match followed {
//!         Followed::Fetch(ancestry) => {
//!             let earlier = fetch(&ancestry.file());
//!             followed = ancestry.step(&earlier)?;
//!         }
//!         Followed::Done(version) => break version,
//!     }
//! };
//! last_seen = Some(version.manifest().clone());
//! let files: Files = version.files().map(|(name, _)| (name.into(), fetch(name))).collect();
//! let set = version.check(files)?;
//!
//! let mut lookup = Lookup::new(&set, Query::from(["fir", "oak"]), now, rng)?;
//! while let Some(opening) = lookup.open()? {
//!     let mut reply = exchange(opening.request());
//!     while let Some(message) = lookup.receive(&reply)? {
//!         reply = exchange(&message);
//!     }
//! }
//! assert!(lookup.finish()?.matches().eq([b"oak"]));
//! # Ok::<(), tacita_set::Error>(())
//! ```

mod lookup;
mod opening;
mod retrieve;
mod version;

pub use lookup::Lookup;
pub use opening::{Exchange, Opening};
pub use version::{Ancestry, Candidate, Expected, Followed, MANIFEST, Version};

pub use crate::set::Set;
