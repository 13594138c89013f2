//! Input past a limit is refused, under a cap on memory and CPU time. Where it can be, the input is endless.

use tacita_core::Prg;

use crate::common::{Dir, Output, TACITA};

/// 512 MiB of data, and ten seconds. Each thread has a stack, so their number is fixed too.
const CAPS: &str =
    "ulimit -d 524288; ulimit -t 10; export RAYON_NUM_THREADS=2 TOKIO_WORKER_THREADS=2";

/// Each script calls `tacita`, which must fail with the message.
fn assert_refused(dir: &Dir, cases: &[(&str, &str)]) {
    for (script, message) in cases {
        let script = format!("{CAPS}; tacita() {{ \"$0\" \"$@\"; }}; {script}");
        let Output { code, stderr, .. } =
            Output::of(dir.command("sh").args(["-c", &script, TACITA]));
        assert!(code == 2 && stderr.contains(message), "{script}: {code}: {stderr}");
    }
}

#[test]
fn the_caps_stop_a_command_that_would_run_for_ever() {
    let dir = Dir::new();
    dir.tacita("set keygen --out key").assert_prints("");
    let script = format!("{CAPS}; ulimit -t 1; yes | \"$0\" set publish --key key --out set -");
    assert!(Output::of(dir.command("sh").args(["-c", &script, TACITA])).code > 128);
}

#[test]
fn ssh() {
    let dir = Dir::new();
    let key = dir.ed25519_key("key", &mut Prg::new(&[1; 32]));
    dir.write("authorized", key.to_openssh());
    assert_refused(
        &dir,
        &[
            ("tacita ssh check -i key --authorized-keys /dev/zero", "limit of 65536 KiB"),
            (
                "yes x | head -n 262145 | tacita ssh check -i key --authorized-keys -",
                "262,144 lines",
            ),
            ("tacita ssh check -i /dev/zero --authorized-keys authorized", "limit of 1024 KiB"),
            ("tacita ssh check -i key --authorized-keys authorized --pad 65537", "65536"),
        ],
    );
}

#[test]
fn set() {
    let dir = Dir::new();
    dir.write("items", "a\n");
    dir.tacita("set keygen --out key").assert_prints("");
    dir.tacita("set publish --key key --out set items").assert_prints("");
    let publish = |flags: &str| format!("tacita set publish --key key --out other {flags}");
    let serve = "tacita set serve --key key --listen 0 --tokens";
    let query = "tacita set query --public-key key.pub --set set --server 1";
    assert_refused(
        &dir,
        &[
            (&format!("yes | tr -d '\\n' | {}", publish("-")), "1 MiB"),
            (&format!("(echo a; echo '\"'; yes) | {}", publish("--column a -")), "1 MiB"),
            (
                &format!(
                    "(echo a; yes , | head -n 65536 | tr -d '\\n') | {}",
                    publish("--column a -")
                ),
                "65536 fields",
            ),
            (&publish("--capacity 4294967297 items"), "4294967296"),
            (&publish("--shard 1/1048577 items"), "1048576"),
            (&publish(&format!("--name {} items", "n".repeat(256))), "255 bytes"),
            ("yes \"$(cat key)\" | tacita set serve --key - --listen 0", "limit of 64 KiB"),
            (&format!("{serve} /dev/zero"), "limit of 65536 KiB"),
            (&format!("echo {} 1 | {serve} -", "t".repeat(1025)), "1024 characters"),
            (&format!("seq 16777217 | {query} -"), "line 1048577: it is over the limit"),
            (&format!("yes | {query} -"), "1048576 lines"),
            (&format!("yes '' | {query} -"), "1048576 lines"),
            (&format!("yes '' | {query} --column a -"), "1048576 lines"),
            (&format!("(echo a,b; yes ,) | {query} --column a -"), "1048576 lines"),
            (&format!("{query} --null /dev/zero"), "1048576 lines"),
            (&format!("yes {} | gzip -1 | {query} -", "x".repeat(129)), "128 MiB"),
            (&format!("yes {} | {query} -", "x".repeat(100_000)), "128 MiB"),
            (&format!("{query} --pad 16777217 items"), "16777216"),
            (&format!("ln -sf /dev/zero set/manifest; {query} items"), "limit"),
        ],
    );
}

#[test]
fn certificate_requests() {
    let request = "tacita pop request --kem ml-kem-512 --key-out key --out request --subject";
    assert_refused(
        &Dir::new(),
        &[
            ("tacita pop verify /dev/zero", "limit of 32768 KiB"),
            (&format!("{request} CN={}", "a".repeat(1 << 15)), "32 KiB"),
        ],
    );
}

#[test]
fn kemtls() {
    let dir = Dir::new();
    dir.tacita("kemtls keygen --out key").assert_prints("");
    let connect = "tacita kemtls connect 1 --key key";
    assert_refused(
        &dir,
        &[
            (&format!("{connect} --server-key /dev/zero"), "limit of 65536 KiB"),
            (
                &format!("truncate -s 1G state; {connect} --server-key key.pub --state state"),
                "limit of 1024 KiB",
            ),
        ],
    );
}
