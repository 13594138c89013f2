//! `tacita-openssh`: which lines of a file take part in a login, and why the others do not.

use std::fmt::Write;
use std::time::SystemTime;

use mkem::rand_core::UnwrapErr;
use mkem::{KeyType, PrivateKey};
use tacita_openssh::{AuthorizedKeys, Origin};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut file = String::new();
    for options in [
        r#"restrict,command="git-shell""#,
        r#"restrict,command="git-shell",from="10.0.0.0/8""#,
        r#"restrict,command="git-shell",from="192.0.2.*""#,
        r#"restrict,command="git-shell",expiry-time="20200101""#,
        r#"command="backup""#,
        "no-ptty",
    ] {
        let key = PrivateKey::generate(KeyType::Ed25519, &mut UnwrapErr(getrandom::SysRng))?;
        writeln!(file, "{options} {}", key.public_key().to_openssh())?;
    }

    let origin = Origin::address("10.1.2.3".parse()?);
    let selection = AuthorizedKeys::parse(file.as_bytes())?.select(&origin, SystemTime::now());
    println!(
        "{} keys take part, under {}",
        selection.keys().len(),
        String::from_utf8(selection.options())?
    );
    for skipped in selection.skipped() {
        println!("line {}: {}", skipped.line, skipped.reason);
    }
    Ok(())
}
