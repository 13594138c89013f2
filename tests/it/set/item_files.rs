//! Item files as users have them, on both sides.

use std::io::Write;

use flate2::write::GzEncoder;

use super::Service;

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
        "Trees of \"Europe\", 5\" and up\n\nid,name\n1,ash\n2,café\n3,東京\n".into(),
        "Trees;;\r;;\rid;name;\r1;ash;\r2;café;\r3;東京;\r".into(),
        "Exported,today\n\nid,name\n1,ash\n2,café\n3,東京\n".into(),
        "Name\nid;name\n1;ash\n2;café\n3;東京\n".into(),
        "Name,,\n,,\nid,note,name\n1,x,ash\n2,x,café\n3,x,東京\n".into(),
        ",name\n0,ash\n1,café\n2,東京\n".into(),
        "name,kind\nash,name\ncafé,name\n東京,name\n".into(),
        "All our trees\nname\nash\ncafé\n東京\n".into(),
        "\"the\nid\",name\n1,ash\n2,café\n3,東京\n".into(),
        "NAME,name\nx,ash\nx,café\nx,東京\n".into(),
        gzip(&utf16("\u{feff}id\tname\n1\tash\n2\tcafé\n3\t東京\n", u16::to_le_bytes)),
    ];
    assert_all_same(&files, "--column name");
}

/// Each file must be refused, by a publisher and by a client, and never be quoted back.
fn assert_all_refused(files: &[(&[u8], &str)], rules: &str, flags: &str) {
    let service = Service::new();
    service.publish("1\n", rules).assert_prints("");
    let manifest = service.read("set/manifest");
    for (file, message) in files {
        for output in [service.publish(file, flags), service.query(file, flags)] {
            output.assert_fails_with(message);
            assert!(!output.stderr.contains("fox"), "{output:?}");
        }
    }
    assert_eq!(service.read("set/manifest"), manifest);
}

#[test]
fn lines_that_could_be_misread_are_refused() {
    let cut_short = gzip(super::numbers(0..50_000).as_bytes())[..60_000].to_vec();
    let files: [(&[u8], _); _] = [
        (&cut_short, "cannot read it"),
        (&[b"a\n".into(), vec![b'x'; (1 << 20) + 1]].concat(), "line 2: it is over the limit"),
        (b"", "no items"),
        (b"\r\n\n", "no items"),
        (b"fox\ncaf\xe9\n", "line 2: it is not text"),
        ("fox\ncaf\u{fffd}\n".as_bytes(), "line 2: it is not text"),
        (&utf16("fox\n", u16::to_le_bytes), "line 1: it is not text"),
        (b"\xff\xfea\0\n\0\0\xd8\n\0", "line 2: it is not text"),
        (b"PK\x03\x04\x14\0", "line 1: it is not text"),
        (&gzip(&gzip(b"fox")), "line 1: it is not text"),
        (b"ash\nfox \noak \n", "line 2: it has spaces at an end"),
        (b"id,name\n1,fox\n", "line 1: it looks like a table"),
        (b"Animals\nid;name\n1;fox\n", "line 2: it looks like a table"),
        (b"\"name\"\n\"fox\"\n", "line 1: it looks like a table"),
    ];
    assert_all_refused(&files, "", "");
}

#[test]
fn rows_that_could_be_misread_are_refused() {
    let files: [(&[u8], _); _] = [
        (b"a,b\n1,fox\n", "names no column \"c\""),
        (b"c,c\n1,fox\n", "more than one"),
        (b"a,c\n", "no items"),
        (b"a,c\r\n1,2\r\n\r\n1,2,fox\r\n", "line 4: it has 3 fields"),
        (b"a,c\r1,2\rfox\r", "line 3: it has 1 fields"),
        (b"a, c\n1, fox\n2, ash\n", "line 2: it has spaces at an end"),
        (b"a,c,d\nred,fox\n", "line 2: it has 2 fields"),
        (b"C\nExported today\na;c\n1;fox\n", "line 3: it names the column \"c\" again"),
        (b"Report,C,\na,b,c\n1,2,fox\n", "line 2: it names the column \"c\" again"),
        (b"a,c\n1,\"fox\n3,4\n", "line 2: a quote is never closed"),
        (b"a,c\na,\"red\"fox\"\n", "line 2: field 2 has a stray quote"),
        (b"a,c\na,\"red\"fox\n", "line 2: field 2 has a stray quote"),
        (b"a,c\na,\"red\\\"fox\"\n", "line 2: field 2 has a stray quote"),
        (b"a,c\na, \"fox\"\n", "line 2: field 2 has a stray quote"),
        (b"a,c\na,\"fox\" \n", "line 2: field 2 has a stray quote"),
        (b"a,c\nred\"fox,1\n", "line 2: field 1 has a stray quote"),
        (b"a,c\n1,\"red\n2,fox\"\n", "line 2: a quote joins"),
        (b"c,a\nred,\"1\nfox,2\"\n", "line 2: a quote joins"),
        (b"a,c\n1,fox\na,c\n", "line 3: it repeats the header"),
        (b"1,fox\n2,c\n3,d\n", "line 2: it names the column"),
        (b"fox\nc\nd\n", "line 2: it names the column"),
        (b"a,c\n1,caf\xe9\n", "line 2: it is not text"),
        (&utf16("a,c\n1,fox\n", u16::to_le_bytes), "line 1: it is not text"),
    ];
    assert_all_refused(&files, "", "--column c");
}

#[test]
fn numbers_are_read_in_any_script_and_never_as_another() {
    let files: [(&[u8], _); _] = [
        (b"1\n1.2025550142E10\n", "line 2: its digits alone"),
        (b"12025550142.0\n", "line 1: its digits alone"),
        (b"fox\n", "no items"),
    ];
    assert_all_refused(&files, "--normalize digits", "");

    let service = Service::new();
    service.publish("+44 ۷۷۰۰ ۹۰۰۱۲۳\n", "--normalize digits").assert_prints("");
    service.query("+44 ۷۷۰۰ ۹۰۰۹۹۹\n44\n+447700900123\n", "").assert_prints("+447700900123\n");
}

#[test]
fn a_table_is_read_by_lines_only_on_request() {
    let (service, names) = (Service::new(), "Smith, Ann\nJones, Bo\n");
    service.publish(names, "--literal").assert_prints("");
    service.query(names, "--literal").assert_prints(names);
    service.query("Smith, Ann\n", "").assert_prints("Smith, Ann\n");

    service.write("Names.CSV", "name\nAnn\n");
    service.tacita("set publish --key key --out set Names.CSV").assert_fails_with("--column");
    service.publish("a,c\n1,\"x\ny\"\n", "--column c --literal").assert_prints("");
    service.query("x\ny", "--null").assert_prints("x\\ny\n");
    service.query("a,c,d\r\n1,\"x\r\ny\"\r\n", "--column c --literal").assert_prints("x\\ny\n");
}

#[test]
fn null_passes_a_password_verbatim() {
    let (service, odd) = (Service::new(), "\u{feff}a,b\0x\ry,z\0");
    service.publish(format!("password\0{odd}"), "--null").assert_prints("");
    assert_eq!(service.query("x\rpassword\0a,b\0password\n\0", "--null").code, 1);
    service.query("password\n", "--null").assert_fails_with("line 1: it ends in a line break");
    service.query(odd, "--null").assert_prints("\u{feff}a,b\nx\\ry,z\n");
}

#[test]
fn a_plain_password_is_found_in_a_breach_list() {
    let lists = [
        ("sha1", "5BAA61E4C9B93F3F0682250B6CF8331B7EE68FD8"),
        ("ntlm", "8846F7EAEE8FB117AD06BDD830B7586C"),
    ];
    for (rule, digest) in lists {
        let (service, list) = (Service::new(), format!("{digest}:52256179\r\n"));
        service.publish(&list, "").assert_fails_with("line 1: it looks like a list of digests");
        service.publish(&list, &format!("--normalize {rule}")).assert_prints("");
        service.publish("hunter2", "").assert_fails_with("line 1: under sha1");

        service.query("Password\npassword\n", "").assert_prints("password\n");
        service.query(digest, "--digests").assert_prints(&format!("{digest}\n"));
        service
            .query(format!("a\nb\n{digest}"), "")
            .assert_fails_with("line 3: it looks like a digest");
        for printed in ["0".repeat(64), format!("{digest}  -"), format!("SHA1(stdin)= {digest}")] {
            service.query(printed, "").assert_fails_with("--digests");
        }
        assert_eq!(service.query(digest, "--literal").code, 1);

        // A count of zero marks padding, but may still name what to ask about or remove.
        let (padding, other) = (format!("{digest}:0\n"), "1".repeat(digest.len()));
        service.query(&padding, "--digests").assert_prints(&padding);
        service.update(&other, &padding, "").assert_prints("");
        assert_eq!(service.query("password", "").code, 1);
        service.publish(padding + &other, "").assert_prints("");
        assert_eq!(service.query("password", "").code, 1);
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
fn trim_drops_invisible_characters() {
    let service = Service::new();
    service.publish("\u{200b}ash\noak\n", "--normalize trim").assert_prints("");
    service
        .query("ash\n\u{202a}oak\u{202c}\n", "--evidence proof")
        .assert_prints("ash\n\u{202a}oak\u{202c}\n");
    service
        .tacita("set verify --public-key key.pub proof")
        .assert_prints("present ash\npresent oak\n");
}

#[test]
fn a_password_with_an_invisible_end_is_found_under_either_trim() {
    let (service, password) = (Service::new(), "password\u{200b}\n");
    for digest in
        ["5baa61e4c9b93f3f0682250b6cf8331b7ee68fd8", "2fbf2cd0f0c333a6151e5cdc40899c4ebead660c"]
    {
        service.publish(digest, "--normalize trim,sha1").assert_prints("");
        service.query(password, "").assert_prints(password);
    }
}

#[test]
fn other_encodings_are_read_by_name() {
    let service = Service::of(ITEMS);
    service.query(b"caf\xe9\n", "--encoding Windows-1252").assert_prints("café\n");
    service.query(utf16(ITEMS, u16::to_be_bytes), "--encoding utf-16be").assert_prints(ITEMS);
    service.query(b"\x93\x8c\x8b\x9e", "--encoding shift_jis").assert_prints("東京\n");
    service.query(b"\x93\n", "--encoding shift_jis").assert_fails_with("line 1: it is not text");
    service.query(b"n\xe9,name\n\xe9,ash\n", "--column name").assert_prints("ash\n");
}

#[test]
fn raw_bytes_match_themselves_and_are_printed_as_they_came() {
    let (service, items) = (Service::new(), b"\xff\xfea\0\ncaf\xe9\n");
    service.publish(items, "--encoding raw").assert_prints("");
    let json = service.query(b"caf\xe8\ncaf\xe9\n", "--encoding raw --json").json();
    assert_eq!(json["matches"], serde_json::json!(["caf\\xe9"]));
    service.shell(&format!("{} --encoding raw listed | cmp - listed", service.query_command()));
}

#[test]
fn stdin_works_and_an_empty_one_is_no_answer() {
    let service = Service::new();
    service.write("items", gzip(ITEMS.as_bytes()));
    service
        .tacita("set publish --key key --out set -")
        .assert_fails_with("stdin: it holds no items");
    service.tacita("set publish --key key --out set - < items").assert_prints("");
    let query = service.query_command();
    assert_eq!(service.shell(&format!("{query} - < items")), ITEMS);
    assert_eq!(service.shell(&format!("{query} - || echo $?")), "2\n");
}

#[test]
fn the_user_is_told_what_the_rules_make_of_a_file() {
    let service = Service::of("1");
    let cases = [
        ("1 \n2\n", "", "outer spaces count in 1 item"),
        (&"0".repeat(64), "", "clients must ask for the digests"),
        ("1\nalice\n", "--normalize digits", "leave nothing of 1 item"),
        (&"0".repeat(40), "--normalize lowercase,sha1", "before they hash"),
    ];
    for (file, flags, note) in cases {
        assert!(service.publish(file, flags).stderr.contains(note), "{note}");
    }
}
