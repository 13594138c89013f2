//! `tacita set`, end to end.

mod by_hand;
mod counting;
mod distribution;
mod fairness;
mod formats;
mod functions;
mod http;
mod item_files;
mod labels;
mod library;
mod nginx;
mod origins;
mod privacy;
mod proxies;
mod publishing;
mod reloading;
mod republishing;
mod retrieval;
mod retrying;
mod serving;
mod spoiling;
pub(crate) mod web_server;

use std::fs;
use std::ops::{Deref, Range};

use serde_json::Value;

use crate::common::daemon::{Daemon, free_port};
use crate::common::{Dir, Output, TACITA};

const TOKEN: &str = "0123456789abcdef";

/// A publisher with the keys `key`, and a query server.
struct Service {
    dir: Dir,
    server: Daemon,
}

impl Service {
    fn new() -> Self {
        let dir = Dir::new();
        dir.tacita("set keygen --out key").assert_prints("");
        Self { server: dir.daemon("set serve --key key --listen 127.0.0.1:0"), dir }
    }

    /// With these items in the directory `set`.
    fn of(items: &str) -> Self {
        let service = Self::new();
        service.publish(items, "").assert_prints("");
        service
    }

    /// Another server.
    fn serve(&self, flags: &str) -> Daemon {
        self.daemon(&format!("set serve --key key --listen 0 {flags}"))
    }

    fn publish(&self, items: impl AsRef<[u8]>, flags: &str) -> Output {
        self.write("listed", items);
        self.tacita(&format!("set publish --key key --out set listed {flags}"))
    }

    fn update(&self, add: &str, remove: &str, flags: &str) -> Output {
        self.write("add", add);
        self.write("remove", remove);
        self.tacita(&format!("set update --key key --set set --add add --remove remove {flags}"))
    }

    /// Unless `flags` say otherwise, it reads `set` and asks the service's own server.
    fn query(&self, items: impl AsRef<[u8]>, flags: &str) -> Output {
        self.write("asked", items);
        let defaults =
            [("--set ", "set"), ("--server ", &self.server.address), ("--public-key ", "key.pub")];
        let missing = defaults.into_iter().filter(|(flag, _)| !flags.contains(flag));
        let defaults: Vec<_> = missing.flat_map(<[_; 2]>::from).collect();
        self.tacita(&format!("set query asked {} {flags}", defaults.join(" ")))
    }

    /// The same for a shell, without the items.
    fn query_command(&self) -> String {
        format!(
            "'{TACITA}' set query --public-key key.pub --set set --server {}",
            self.server.address
        )
    }

    /// The names in a directory that end so, sorted.
    fn files(&self, directory: &str, suffix: &str) -> Vec<String> {
        let names =
            fs::read_dir(self.path(directory)).unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
        names.retain(|name| name.ends_with(suffix));
        names.sort();
        names
    }

    /// Writes `cert.pem` and `cert.key`, self-signed for `localhost`.
    fn certify(&self) {
        let certified = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        self.write("cert.pem", certified.cert.pem());
        self.write("cert.key", certified.signing_key.serialize_pem());
    }
}

impl Deref for Service {
    type Target = Dir;

    fn deref(&self) -> &Dir {
        &self.dir
    }
}

fn numbers(range: Range<u32>) -> String {
    range.map(|number| number.to_string() + "\n").collect()
}

#[test]
fn the_demo_finds_its_leaked_passwords() {
    let json: Value = Dir::new().tacita("demo set --json").json();
    assert_eq!(json["set"]["query"]["matches"], serde_json::json!(["password123", "password2026"]));
    let private = &json["set"]["private"];
    assert!(private["label"] == "seen in 28 breaches" && private["bytes"].as_u64() < Some(110_000));
}
