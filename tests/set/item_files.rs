//! Item files as users have them, on both sides.

use std::io::Write;

use flate2::write::GzEncoder;

use crate::Service;

const ITEMS: &str = "ash\ncafé\n東京\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

/// Each file must be `ITEMS`, to a publisher and to a client.
fn assert_all_same(files: &[Vec<u8>], flags: &str) {
    let service = Service::of(ITEMS);
    let reference = service.files("set", ".data");
    for file in files {
        let shown = String::from_utf8_lossy(file);
        assert_eq!(service.publish(file, flags).code, 0, "{shown}");
        assert_eq!(service.files("set", ".data"), reference, "{shown}");
        service.query(file, flags).assert_prints(ITEMS);
    }
}

#[test]
fn lines_in_any_dress_are_the_same_items() {
    let windows = "\u{feff}ash\r\ncafé\r\n東京\r\n";
    let files = [
        windows.into(),
        "ash\rcafé\r東京".into(),
        "\n\nash\n\r\nash\n\u{feff}café\nash\n東京".into(),
        utf16(windows, u16::to_le_bytes),
        utf16(windows, u16::to_be_bytes),
        utf16(ITEMS, u16::to_le_bytes),
        utf16(ITEMS, u16::to_be_bytes),
        gzip(&utf16(windows, u16::to_le_bytes)),
        [gzip(b"ash\ncaf"), gzip("é\n東京\n".as_bytes())].concat(),
    ];
    assert_all_same(&files, "");
}

#[test]
fn a_column_in_any_dress_is_the_same_items() {
    let files = [
        "name\nash\ncafé\n東京".into(),
        "\u{feff}\"name\",note\r\nash,\"a, \"\"b\"\"\r\nc\"\r\n\r\n\"café\",\r\n,none\r\n東京\r\n"
            .into(),
        "sep=;\nid; Name \n1,5;ash\n2;café;;\n \n3;東京\n".into(),
        "NAME,name\nx,ash\nx,café\nx,東京\n".into(),
        gzip(&utf16("\u{feff}id\tname\n1\tash\n2\tcafé\n3\t東京\n", u16::to_le_bytes)),
    ];
    assert_all_same(&files, "--column name");
}

#[test]
fn a_file_that_cannot_be_read_whole_publishes_nothing() {
    let service = Service::new();
    let cut_short = gzip(crate::numbers(0..50_000).as_bytes())[..60_000].to_vec();
    let refused: [(&[u8], _, _); 9] = [
        (&cut_short, "", "cannot read it"),
        (b"PK\x03\x04", "", "zip archive"),
        (
            &[b"a\n".into(), vec![b'x'; (1 << 20) + 1]].concat(),
            "",
            "listed: line 2: it is over the limit",
        ),
        (b"a,b\n1,2\n", "--column c", "names no column \"c\""),
        (b"c,c\n1,2\n", "--column c", "more than one"),
        (b"a,c\r\n1,2\r\n\r\n1,2,3\r\n", "--column c", "line 4: it has 3 fields"),
        (b"a,c\n1\n", "--column c", "line 2: it has 1 fields"),
        (b"a,c\n1,\"2\n3,4\n", "--column c", "line 2: a quote is never closed"),
        (b"hunter2\n", "--normalize sha1", "line 1: under sha1"),
    ];
    for (file, flags, message) in refused {
        let output = service.publish(file, flags);
        output.assert_fails_with(message);
        assert!(!output.stderr.contains("hunter2") && !service.path("set/manifest").exists());
    }
}

#[test]
fn a_plain_password_is_found_in_a_breach_list() {
    let lists = [
        ("sha1", "5BAA61E4C9B93F3F0682250B6CF8331B7EE68FD8"),
        ("ntlm", "8846F7EAEE8FB117AD06BDD830B7586C"),
    ];
    for (rule, digest) in lists {
        let (service, list) = (Service::new(), format!("{digest}:52256179\r\n"));
        assert!(service.publish(&list, "").stderr.contains("looks like a list of digests"));
        assert!(
            !service.publish(&list, &format!("--normalize {rule}")).stderr.contains("looks like")
        );

        service.query("Password\npassword\n", "").assert_prints("password\n");
        service.query(digest, "--digests").assert_prints(&format!("{digest}\n"));
        let hashed_twice = service.query(digest, "");
        assert!(hashed_twice.code == 1 && hashed_twice.stderr.contains("--digests"));
    }
}

#[test]
fn a_client_applies_the_sets_rules_and_prints_its_own_spelling() {
    let service = Service::new();
    service.publish(" Café\nBOB\n", "--normalize trim,lowercase --normalize nfc").assert_prints("");
    let output = service.query("bob\teve\nBob\t\nCAFE\u{301}\n  \nbob\nbob\n", "");
    output.assert_prints("Bob\t\nCAFE\u{301}\nbob\n");
    service.server.wait_for("answered 3 items");
}

#[test]
fn bytes_that_are_not_utf8_match_themselves_with_a_warning() {
    let service = Service::new();
    assert!(service.publish(b"caf\xe9\n", "").stderr.contains("not in UTF-8"));
    service.query(b"caf\xe8\ncaf\xe9\n", "").assert_prints("café\n");
}

#[test]
fn stdin_works_and_an_empty_file_is_a_clean_no() {
    let service = Service::new();
    service.write("items", gzip(ITEMS.as_bytes()));
    service.tacita("set publish --key key --out set - < items").assert_prints("");
    let query =
        format!("set query --public-key key.pub --set set --server {} -", service.server.address);
    service.tacita(&format!("{query} < items")).assert_prints(ITEMS);
    assert_eq!(service.tacita(&query).code, 1);

    service.publish("", "").assert_fails_with("the set is left as it is");
    service.tacita("set publish --key key --out empty listed").assert_prints("");
    assert_eq!(service.query(ITEMS, "--set empty").code, 1);
}

#[test]
fn what_could_make_items_miss_draws_a_warning() {
    let service = Service::of("1");
    let cases = [
        ("1\nalice\n", "--normalize digits", "leave nothing of 1 item"),
        ("1\n", "", "had other --normalize rules"),
        ("1 \n2\n", "", "outer spaces count in 1 item"),
        ("a\n\"b\nc\n\"d\n", "--column a", "line 2: the row spans lines"),
        (&"0".repeat(40), "--normalize lowercase,sha1", "before they hash"),
    ];
    for (file, flags, warning) in cases {
        assert!(service.publish(file, flags).stderr.contains(warning), "{warning}");
    }
}
