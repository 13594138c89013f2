//! What each kind of line grants, and what is said about it. The command line's tests put many of the
//! same lines to a real sshd.

use base64ct::{Base64, Encoding};
use mkem::{DecodeError, KeyType, PrivateKey};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tacita_core::Prg;
use tacita_core::codec::Writer;
use tacita_openssh::{AuthorizedKeys, Error, Origin, Selection, SkipReason};

fn key(seed: u8) -> String {
    PrivateKey::generate(KeyType::Ed25519, &mut Prg::new(&[seed; 32]))
        .unwrap()
        .public_key()
        .to_openssh()
}

fn rsa(bytes: usize, exponent: &[u8]) -> String {
    let modulus = [vec![0], vec![0xc5; bytes]].concat();
    let blob = Writer::default().string(b"ssh-rsa").string(exponent).string(&modulus).finish();
    format!("ssh-rsa {}", Base64::encode_string(&blob))
}

/// For 10.1.2.3, at the start of 2030.
fn select(file: impl AsRef<[u8]>) -> Selection {
    let now = std::time::UNIX_EPOCH + std::time::Duration::from_millis(1_893_456_000_500);
    AuthorizedKeys::parse(file.as_ref())
        .unwrap()
        .select(&Origin::address([10, 1, 2, 3].into()), now)
}

fn keys(selection: &Selection) -> Vec<String> {
    selection.keys().iter().map(mkem::PublicKey::to_openssh).collect()
}

fn reasons(selection: &Selection) -> Vec<(usize, SkipReason)> {
    selection.skipped().iter().map(|skipped| (skipped.line, skipped.reason.clone())).collect()
}

/// Why `text` is skipped. It must be reported once, and spoil neither of its neighbours.
fn only_reason(text: impl AsRef<[u8]>) -> SkipReason {
    let selection =
        select([key(8).as_bytes(), b"\n", text.as_ref(), b"\n", key(9).as_bytes()].concat());
    assert_eq!(keys(&selection), [key(8), key(9)]);
    let [(2, reason)] = &reasons(&selection)[..] else { panic!("{:?}", selection.skipped()) };
    reason.clone()
}

#[test]
fn blank_lines_comments_and_line_ends_make_no_difference() {
    let spaced = key(3).replace(' ', " \t ");
    let mut file =
        format!("# {}\r\n\r\n \t\n  {}\r\n\t{} a \"comment\r\n{spaced}\t", key(0), key(1), key(2))
            .into_bytes();
    file.push(0xb2);
    let selection = select(file);
    assert_eq!((keys(&selection), reasons(&selection)), (vec![key(1), key(2), key(3)], vec![]));
}

#[test]
fn a_mangled_file_is_named_for_what_happened_to_it() {
    let long = rsa(384, &[1, 0, 1]);
    let pieces: Vec<_> =
        long.as_bytes().chunks(72).map(|piece| str::from_utf8(piece).unwrap()).collect();
    let armour =
        |label: &str| format!("-----BEGIN {label}-----\nAAAA\nBBBB\n-----END {label}-----");
    let rfc4716 =
        "---- BEGIN SSH2 PUBLIC KEY ----\nComment: \"a b\"\nAAAA\n---- END SSH2 PUBLIC KEY ----";

    assert_eq!(only_reason(format!("\u{feff}{}", key(1))), SkipReason::ByteOrderMark);
    assert_eq!(only_reason(pieces.join("\r\n") + " me@host"), SkipReason::Wrapped);
    assert_eq!(only_reason(key(1).replace(' ', "\n")), SkipReason::Wrapped);
    assert_eq!(only_reason(rfc4716), SkipReason::Rfc4716);
    assert_eq!(only_reason(armour("PUBLIC KEY")), SkipReason::Pem);
    assert_eq!(only_reason(armour("RSA PRIVATE KEY")), SkipReason::PrivateKey);
    assert_eq!(only_reason(format!("# old Mac\r{}", key(1))), SkipReason::KeyInComment);
    assert_eq!(only_reason(&key(1)[12..]), SkipReason::NoKey);

    let glued = select(format!("{} me@host{}", key(1), key(2)));
    assert_eq!(
        (keys(&glued), reasons(&glued)),
        (vec![key(1)], vec![(1, SkipReason::KeyInComment)])
    );
}

#[test]
fn utf16_is_reported_once() {
    for mark in ["\u{feff}", ""] {
        let text = format!("{mark}{}\r\n\r\n{}\r\n", key(1), key(2));
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let selection = select(text.encode_utf16().flat_map(unit).collect::<Vec<_>>());
            assert_eq!(
                (keys(&selection), reasons(&selection)),
                (vec![], vec![(1, SkipReason::Utf16)])
            );
        }
    }
}

#[test]
fn a_key_that_cannot_take_part_is_named() {
    let bad_key = |error| SkipReason::BadKey(error);
    for name in ["ssh-dss", "sk-ssh-ed25519@openssh.com", "ssh-ed25519-cert-v01@openssh.com"] {
        let expected = bad_key(mkem::Error::UnsupportedKeyType(name.into()));
        assert_eq!(only_reason(format!("no-pty {name} AAAA")), expected);
    }
    assert_eq!(only_reason(rsa(96, &[3])), bad_key(mkem::Error::RsaSize(768)));
    assert_eq!(only_reason(rsa(385, &[1; 9])), SkipReason::HugeExponent);
    assert_eq!(select([rsa(385, &[1; 8]), rsa(384, &[1; 9])].join("\n")).keys().len(), 2);
    assert_eq!(only_reason(&key(1)[..60]), bad_key(DecodeError::Truncated.into()));
    let mislabelled = key(1).replace("ssh-ed25519", "ssh-rsa");
    assert_eq!(only_reason(mislabelled), bad_key(DecodeError::InvalidField("type name").into()));
    assert_eq!(only_reason(format!("cert-authority {}", key(1))), SkipReason::CertificateAuthority);
}

#[test]
fn bad_options_spoil_their_line() {
    for (options, fault) in [
        ("no-ptty", "`no-ptty` is not an option, or not in that form"),
        ("pty=\"yes\"", "`pty` is not an option, or not in that form"),
        ("\x1b[2J", "`\\x1b[2J` is not an option, or not in that form"),
        ("command=ls", "`command` needs a value in double quotes"),
        ("command=\"ls", "a quote is not closed"),
        ("command=\"a\"pty", "`command` is not followed by a comma"),
        ("command=\"a\",command=\"a\"", "`command` is given twice"),
        ("from=\"*\",from=\"*\"", "`from` is given twice"),
        (&"permitopen=\"h:1\",".repeat(4098), "`permitopen` is given too often"),
    ] {
        assert_eq!(
            only_reason(format!("{options} {}", key(1))),
            SkipReason::BadOptions(fault.into())
        );
    }
}

#[test]
fn the_first_line_that_admits_the_client_counts() {
    let lines = [
        "from=\"192.0.2.*\",command=\"elsewhere\"",
        "expiry-time=\"20400101Z\",expiry-time=\"20291231235959Z\",command=\"earlier\"",
        "from=\"10.0.0.0/8\",expiry-time=\"20300101Z\",command=\"now\"",
        "",
    ];
    let selection = select(lines.map(|options| format!("{options} {}\n", key(1))).concat());
    assert_eq!(
        (keys(&selection), selection.options()),
        (vec![key(1)], b"command=\"now\"".to_vec())
    );
    assert_eq!(
        reasons(&selection),
        [(1, SkipReason::WrongOrigin), (2, SkipReason::Expired), (4, SkipReason::Repeated)]
    );
    assert!(selection.depends_on_origin() && !select(key(1)).depends_on_origin());
}

#[test]
fn the_unrestricted_keys_take_part_or_else_the_largest_class() {
    let file = |options: &[&str]| {
        select(
            (0..)
                .zip(options)
                .map(|(i, options)| format!("{options} {}", key(i)))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    };
    let other = |first_selected| SkipReason::OtherOptions { first_selected };

    let selection = file(&["no-pty", "no-pty", "from=\"*\""]);
    assert_eq!((keys(&selection), selection.options()), (vec![key(2)], vec![]));
    assert_eq!(reasons(&selection), [(1, other(3)), (2, other(3))]);

    let selection = file(&["restrict", "no-pty,no-X11-forwarding", "NO-x11-forwarding,no-pty"]);
    assert_eq!(keys(&selection), [key(1), key(2)]);
    assert_eq!(selection.options(), b"no-pty,no-x11-forwarding");

    assert_eq!(keys(&file(&["command=\"a\"", "command=\"b\""])), [key(0)]);
}

#[test]
fn no_restriction_is_dropped() {
    let all = r#"restrict,pty,command="echo \"a, b\" \n",environment="B=1",environment="A=2",permitopen="[::1]:22",permitlisten="80",tunnel="3""#;
    assert_eq!(select(format!("{all} {}", key(1))).options(), all.as_bytes());
    assert_eq!(select(format!("pty,restrict {}", key(1))).options(), b"restrict");
}

#[test]
fn a_file_over_a_limit_is_refused() {
    let parse = |byte, len| AuthorizedKeys::parse(&vec![byte; len]).err();
    assert!(parse(b'\n', AuthorizedKeys::MAX_LINES).is_none());
    assert!(matches!(parse(b'\n', AuthorizedKeys::MAX_LINES + 1), Some(Error::TooManyLines)));
    assert!(matches!(parse(b'#', AuthorizedKeys::MAX_LEN + 1), Some(Error::FileTooLarge)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn options_mean_the_same_once_written_back(
        options in r#"((restrict|(no-)?(pty|user-rc)|environment="A=([a, ]|\\"|\\a){0,4}"|permitopen="h:[12]"),){1,6}"#,
    ) {
        let written = select(format!("{options} {}", key(1))).options();
        let both = select([options.as_bytes(), b" ", key(1).as_bytes(), b"\n", &written, b" ", key(2).as_bytes()].concat());
        prop_assert_eq!(keys(&both), [key(1), key(2)]);
    }
}

#[test]
fn a_value_that_is_not_understood_never_lets_a_later_line_count() {
    for (name, value) in [
        ("from", "10.1.2.3/8"),
        ("from", "::1%0"),
        ("expiry-time", "2999 1 1"),
        ("environment", "A-B=c"),
        ("permitopen", "host"),
        ("permitlisten", "0"),
        ("tunnel", "-1"),
    ] {
        let selection = select(format!("{name}=\"{value}\",no-pty {0}\n{0}\n{1}", key(1), key(2)));
        let unclear = SkipReason::Unclear(format!("the value of `{name}`"));
        assert_eq!(keys(&selection), [key(2)]);
        assert_eq!(reasons(&selection), [(1, unclear), (2, SkipReason::Repeated)]);
    }
}

#[test]
fn a_key_in_another_spelling_never_lets_a_later_line_count() {
    let blob = Base64::decode_vec(&key(1)[12..]).unwrap();
    for name in ["ED25519", "ssh-ed25519\0"] {
        let blob = Writer::default().string(name.as_bytes()).bytes(&blob[15..]).finish();
        let selection =
            select(format!("no-pty ssh-ed25519 {}\n{}", Base64::encode_string(&blob), key(1)));
        assert!(matches!(
            reasons(&selection)[..],
            [(1, SkipReason::Unclear(_)), (2, SkipReason::Repeated)]
        ));
    }
}

#[test]
fn only_a_few_keys_may_have_costly_exponents() {
    let selection = select((200..220).map(|bytes| rsa(bytes, &[1; 9]) + "\n").collect::<String>());
    assert_eq!(
        (selection.keys().len(), &reasons(&selection)[0]),
        (16, &(17, SkipReason::HugeExponent))
    );
}

#[test]
fn no_reason_quotes_a_key() {
    for joint in ["\u{a0}", "", "_"] {
        let reason = only_reason(key(1).replace(' ', joint) + " comment").to_string();
        assert!(reason.contains("ssh-ed25519") && !reason.contains("AAAA"), "{reason}");
    }
}

#[test]
fn a_block_that_never_ends_hides_no_bad_line() {
    let selection = select(format!("-----BEGIN PUBLIC KEY-----\nno-ptty {} owner: bob", key(1)));
    assert!(matches!(
        reasons(&selection)[..],
        [(1, SkipReason::Pem), (2, SkipReason::BadOptions(_))]
    ));
}
