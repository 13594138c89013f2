//! The library's errors in the command line's words, which name its flags and commands.

use std::iter;

use tacita_set::ovuf::set::Contents;
use tacita_set::{Difference, Error, ErrorKind, KeyKind, Refusal};

use crate::clock::date;
use crate::net::tls::NO_TLS;

pub(super) const KEY_MISSING: &str =
    "it was made with a key that is not in the file given as --key";

/// An error and its causes on one line, with each of the library's reworded.
pub(super) fn advise(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = iter::successors(Some(error), |error| error.source())
        .map(|cause| cause.downcast_ref().and_then(reword).unwrap_or_else(|| cause.to_string()));
    causes.collect::<Vec<_>>().join(": ")
}

/// `None` if its own words will do.
fn reword(error: &Error) -> Option<String> {
    let kind = error.kind();
    let text = match kind {
        ErrorKind::Tls => format!("{kind} (--ca names a private CA)"),
        ErrorKind::NoRetrieval => {
            format!("{kind}: its query server needs --set, or else use --fetch auto")
        }
        ErrorKind::NoTable => {
            format!("{kind}: use --fetch auto, or ask its publisher for tables")
        }
        ErrorKind::LabelsUnwanted => format!("{kind}: publish it again with --labels"),
        ErrorKind::OtherFunction => format!("{kind}: run `set rotate` with --function"),
        ErrorKind::Refused(Refusal::NoToken) => format!("{kind}: give --token-file"),
        ErrorKind::Refused(Refusal::Protocol) => {
            "it refused the query: it does not run this --protocol".into()
        }
        ErrorKind::NotSigned(_) => format!("{kind}: are --set and --public-key right?"),
        ErrorKind::Expired { at } => {
            format!("{kind} ({}): its publisher must run `set update`", date(*at))
        }
        ErrorKind::UnnamedSet(_) => {
            format!(
                "{kind}: give --name, so that the host cannot choose among the publisher's sets"
            )
        }
        ErrorKind::NoCache => {
            "an old version of the set would go unnoticed: give --cache a directory that lasts"
                .into()
        }
        ErrorKind::NoState => format!("{kind}: give --state a directory that lasts"),
        ErrorKind::WrongKeyKind { found, needed } => {
            format!("it is a {} file, where {} is needed", key_file(*found), key_file(*needed))
        }
        ErrorKind::NotAKey => "it is not a key from `tacita set keygen`".into(),
        ErrorKind::NoKey => format!("{kind}: make one with `tacita set keygen`"),
        ErrorKind::KeyMissing => KEY_MISSING.into(),
        ErrorKind::NotEvidence => "it is not a file from `query --evidence`".into(),
        ErrorKind::NoSet => format!("{kind}: make one with `tacita set publish`"),
        ErrorKind::NoShards => format!("{kind}: did `publish --shard` finish?"),
        ErrorKind::ShardsDiffer(difference) => {
            let what = match difference {
                Difference::Function => "--function",
                Difference::Labels => "--labels or --label-length",
                Difference::Rules => "--normalize",
                Difference::Parameters => "--capacity or --false-positive-bits",
                Difference::Input => "file of items (for files that are split already, use 1/1)",
                _ => return None,
            };
            format!("it was made with another {what}")
        }
        ErrorKind::ShardsChangeSet(difference) => {
            let (what, flag) = match difference {
                Difference::Rules => ("other rules", "their --normalize"),
                Difference::Parameters => {
                    ("another rate of false positives", "their --false-positive-bits")
                }
                Difference::Function => ("another function", "their --function and --new-key"),
                Difference::Labels => ("other labels", "their --label-length, or --no-labels"),
                Difference::Key => (
                    "another key",
                    "--new-key. Shards take the last key in their --key file, so that must be the set's",
                ),
                _ => return None,
            };
            format!(
                "the shards have {what} than the set: make them again or, if that is meant, give \
                 `merge` {flag}"
            )
        }
        ErrorKind::OverCapacity { .. } => {
            format!("{kind}: publish them all with a larger --capacity")
        }
        ErrorKind::NameTooLong => {
            format!("give a --name of at most {} bytes", Contents::MAX_NAME_LEN)
        }
        ErrorKind::Address => return Some(format!("--server {error}")),
        ErrorKind::PasswordInAddress => "--server takes no password: use --token-file".into(),
        ErrorKind::NoTls => NO_TLS.into(),
        ErrorKind::Unguarded(_) => format!("{kind}: give --tokens, or --public if you mean that"),
        _ => return None,
    };
    Some(error.context().map_or_else(|| text.clone(), |context| format!("{context}: {text}")))
}

fn key_file(kind: KeyKind) -> &'static str {
    match kind {
        KeyKind::Private => "KEY",
        KeyKind::Signing => "KEY.sign",
        KeyKind::Public => "KEY.pub",
    }
}
