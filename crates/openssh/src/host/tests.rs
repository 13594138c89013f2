//! The server's side against the client's, with neither ssh nor PAM between them.

use std::fs;
use std::time::Duration;

use mkem::{KeyType, PrivateKey};
use tacita_core::Prg;
use tacita_core::codec::Writer;
use tempfile::TempDir;

use super::*;
use crate::carrier::{Answer, Prompt};
use crate::client::exchange::{Exchange, Limits};
use crate::system;

const ONE_TIME_KEY: [u8; 32] = [7; 32];

struct Setting {
    directory: TempDir,
    keys: [PrivateKey; 1],
    user: String,
    host_key: [u8; 32],
}

/// A client, and whoever stands between it and the server.
struct Wire<'a> {
    exchange: Exchange<'a, [PrivateKey]>,
    host_key: [u8; 32],
    edit: fn(&mut Answer),
    prompts: Vec<String>,
    log: Vec<String>,
}

impl Conversation for Wire<'_> {
    fn ask(&mut self, prompt: &str) -> Option<Vec<u8>> {
        self.prompts.push(prompt.into());
        let text = self.exchange.answer(prompt, &self.host_key).ok()?;
        let Ok(mut answer) = Answer::from_text(text.as_bytes()) else { return Some(text.into()) };
        (self.edit)(&mut answer);
        Some(answer.to_pieces().concat().into())
    }

    fn log(&mut self, message: &str) {
        self.log.push(message.into());
    }
}

impl Setting {
    fn new() -> Self {
        let (directory, rng) = (TempDir::new().unwrap(), &mut Prg::new(&[1; 32]));
        let [key, host_key] =
            [(); 2].map(|()| PrivateKey::generate(KeyType::Ed25519, rng).unwrap());
        fs::write(
            directory.path().join("keys"),
            format!("junk\nno-pty {}", key.public_key().to_openssh()),
        )
        .unwrap();
        fs::write(directory.path().join("host.pub"), host_key.public_key().to_openssh()).unwrap();
        let host_key = config::read_host_key(&directory.path().join("host.pub")).unwrap();
        Self { directory, keys: [key], user: system::current_user().unwrap().name, host_key }
    }

    fn wire<'a>(&'a self, user: &'a str) -> Wire<'a> {
        let exchange = Exchange::new(
            &self.keys[..],
            user,
            None,
            ONE_TIME_KEY,
            Limits { delay: Duration::ZERO, ..Limits::default() },
        );
        Wire { exchange, host_key: self.host_key, edit: |_| {}, prompts: vec![], log: vec![] }
    }

    fn authenticate(
        &self,
        user: &str,
        extra: &str,
        wire: &mut dyn Conversation,
    ) -> Option<Granted> {
        let arguments = format!(
            "authorized_keys=@/keys host_key=@/host.pub grants=@/grants strict_modes=no {extra}"
        );
        let arguments: Vec<_> = arguments
            .split(' ')
            .map(|a| a.replace('@', self.directory.path().to_str().unwrap()))
            .collect();
        authenticate(
            &arguments.iter().map(String::as_str).collect::<Vec<_>>(),
            user,
            [10, 1, 2, 3].into(),
            None,
            wire,
        )
    }

    fn grants(&self) -> String {
        fs::read_to_string(self.directory.path().join("grants").join(&self.user))
            .unwrap_or_default()
    }

    #[track_caller]
    fn assert_refuses(&self, mut wire: Wire<'_>, reason: &str) {
        assert!(self.authenticate(&self.user, "delay=0", &mut wire).is_none());
        assert!(wire.log.last().unwrap().contains(reason), "{:?}", wire.log);
        assert_eq!((wire.prompts.len(), self.grants().as_str()), (3, ""));
    }
}

#[test]
fn a_member_gets_a_grant_and_the_log_names_no_key() {
    let setting = Setting::new();
    let mut wire = setting.wire(&setting.user);
    assert!(setting.authenticate(&setting.user, "delay=0", &mut wire).is_some());
    assert!(
        setting
            .grants()
            .contains("from=\"10.1.2.3\",no-pty ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAcHBwcH")
    );

    let [skipped, granted] = &wire.log[..] else { panic!("{:?}", wire.log) };
    assert!(skipped.contains("/keys:1: skipped: it holds no key"));
    assert_eq!(*granted, format!("user {} from 10.1.2.3: granted, among 1 keys", setting.user));
}

#[test]
fn a_client_that_saw_another_host_key_is_refused() {
    let setting = Setting::new();
    setting.assert_refuses(
        Wire { host_key: [9; 32], ..setting.wire(&setting.user) },
        "not among host_key=",
    );
}

#[test]
fn a_relay_cannot_put_in_its_own_one_time_key() {
    let setting = Setting::new();
    let edit = |answer: &mut Answer| answer.one_time_key = [9; 32];
    setting.assert_refuses(Wire { edit, ..setting.wire(&setting.user) }, "proved no key");
}

/// The host's exchange is run by itself, over the same keys for any scope, so that only the context can differ.
#[test]
fn a_proof_for_one_scope_serves_no_other() {
    let setting = Setting::new();
    let (config, keys) = (
        Config { delay: Some(Duration::ZERO), ..Config::default() },
        [setting.keys[0].public_key().clone()],
    );
    let named = Scope::new("a");
    for (scope, is_decoy, is_admitted) in
        [("a", false, true), ("b", false, false), ("", false, false), ("a", true, false)]
    {
        let limits = Limits { delay: Duration::ZERO, ..Limits::default() };
        let exchange =
            Exchange::new(&setting.keys[..], "git", named.as_ref(), ONE_TIME_KEY, limits);
        let wire = &mut Wire { exchange, ..setting.wire("") };
        let client = &mut Client {
            user: "git",
            address: [10, 1, 2, 3].into(),
            scope: Scope::new(scope),
            conversation: wire,
        };
        assert_eq!(exchange::greet(client).unwrap().unwrap(), named);
        let set = exchange::Set {
            keys: &keys,
            is_decoy,
            start: Instant::now(),
            lookup_time: Duration::ZERO,
        };
        assert_eq!(exchange::run(client, &config, &[setting.host_key], &set).is_ok(), is_admitted);
        assert_eq!(wire.exchange.verdict().unwrap().matches.len(), usize::from(is_admitted));
    }
}

#[test]
fn a_scope_that_is_not_plain_or_that_the_host_lacks_gets_the_usual_prompts_and_no_key() {
    struct Naming<'a>(&'a str, Wire<'a>);
    impl Conversation for Naming<'_> {
        fn ask(&mut self, prompt: &str) -> Option<Vec<u8>> {
            let answer = self.1.ask(prompt)?;
            Some(if self.1.prompts.len() == 1 { format!("{:256}", self.0).into() } else { answer })
        }

        fn log(&mut self, message: &str) {
            self.1.log(message);
        }
    }

    let setting = Setting::new();
    for (scope, reason) in
        [("", "granted"), ("--help", "junk"), ("a\nb", "junk"), ("a", "no such scope")]
    {
        let naming = &mut Naming(scope, setting.wire(&setting.user));
        assert_eq!(
            setting.authenticate(&setting.user, "delay=0", naming).is_some(),
            scope.is_empty()
        );
        assert!(
            naming.1.prompts.len() == 3 && naming.1.log.last().unwrap().contains(reason),
            "{scope}"
        );
    }
}

#[test]
fn a_login_meant_for_another_user_is_refused() {
    let setting = Setting::new();
    setting.assert_refuses(setting.wire("someone else"), "proved no key");
}

#[test]
fn an_unknown_user_gets_the_same_prompts_no_sooner() {
    let setting = Setting::new();
    let [known, unknown] = [&*setting.user, "no\x1bbody"].map(|user| {
        let (mut wire, start) = (setting.wire(user), Instant::now());
        setting.authenticate(user, "delay=50", &mut wire);
        assert!(start.elapsed() >= Duration::from_millis(50));
        (wire.prompts.iter().map(String::len).collect::<Vec<_>>(), wire.log.pop().unwrap())
    });
    assert_eq!(known.0, unknown.0);
    assert_eq!(unknown.1, "user no\\u{1b}body from 10.1.2.3: refused: no such user");
}

#[test]
fn the_client_holds_its_first_answer() {
    let setting = Setting::new();
    let limits = Limits { delay: Duration::from_millis(300), ..Limits::default() };
    let mut wire = Wire {
        exchange: Exchange::new(&setting.keys[..], &setting.user, None, ONE_TIME_KEY, limits),
        ..setting.wire("")
    };
    let start = Instant::now();
    assert!(setting.authenticate(&setting.user, "delay=0", &mut wire).is_some());
    assert!(start.elapsed() >= limits.delay);
}

#[test]
fn the_client_answers_no_prompt_out_of_turn() {
    let setting = Setting::new();
    let mut honest = setting.wire(&setting.user);
    assert!(setting.authenticate(&setting.user, "delay=0", &mut honest).is_some());
    let [greeting, hello, challenge] = [0, 1, 2].map(|index| honest.prompts[index].as_str());
    let (more, piece) =
        (Prompt::More.to_text(), Prompt::split(&vec![0; 100_000]).next().unwrap().to_text());

    for (prompts, reason) in [
        (vec![hello, hello], "second prompt is wrong"),
        (vec![hello, challenge, challenge], "second exchange"),
        (vec![hello, challenge, hello], "second exchange"),
        (vec![greeting, greeting], "second exchange"),
        (vec![greeting, hello, greeting], "second exchange"),
        (vec![challenge], "first prompt is wrong"),
        (vec![hello, &more], "an answer that has none"),
        (vec![hello, "Password:"], "never answered"),
        (vec![&piece; 845], "over the limit"),
    ] {
        let mut exchange = setting.wire(&setting.user).exchange;
        let (last, earlier) = prompts.split_last().unwrap();
        assert!(earlier.iter().all(|prompt| exchange.answer(prompt, &[0; 32]).is_ok()));
        assert!(
            exchange.answer(last, &[0; 32]).unwrap_err().to_string().contains(reason),
            "{reason}"
        );
        assert!(exchange.verdict().is_none() && exchange.answer(hello, &[0; 32]).is_err());
    }
}

#[test]
fn options_too_long_for_a_grant_admit_nobody() {
    let setting = Setting::new();
    let line = format!(
        "command=\"{}\" {}",
        "x".repeat(16 << 10),
        setting.keys[0].public_key().to_openssh()
    );
    fs::write(setting.directory.path().join("keys"), line).unwrap();
    setting.assert_refuses(setting.wire(&setting.user), "options are over the limit");
}

/// Were it read only for users who exist, the time that it takes would show which do.
#[test]
fn the_list_of_revoked_keys_is_read_before_the_user_is_looked_up() {
    let setting = Setting::new();
    let mut wire = setting.wire("nobody-here");
    assert!(
        setting.authenticate("nobody-here", "delay=0 revoked_keys=@/missing", &mut wire).is_none()
    );
    assert!(
        wire.prompts.len() == 3 && wire.log[0].contains("/missing: No such file"),
        "{:?}",
        wire.log
    );
}

#[test]
fn a_key_that_the_policy_excludes_gets_no_grant() {
    let mut setting = Setting::new();
    setting.keys = [PrivateKey::generate_rsa(1024, &mut Prg::new(&[2; 32])).unwrap()];
    let key = setting.keys[0].public_key();
    let write =
        |name, contents: &[u8]| fs::write(setting.directory.path().join(name), contents).unwrap();
    let admits = |extra: &str| {
        let wire = &mut setting.wire(&setting.user);
        setting.authenticate(&setting.user, &format!("delay=0 {extra}"), wire).is_some()
    };
    write("keys", key.to_openssh().as_bytes());
    assert!(admits("min_rsa_bits=1024 key_types=ssh-rsa"));
    assert!(!admits("min_rsa_bits=1025") && !admits("key_types=ssh-ed25519"));

    let krl = |kind: u8, section: &[u8]| {
        let mut writer = Writer::default();
        writer
            .bytes(b"SSHKRL\n\0\0\0\0\x01")
            .bytes(&[0; 32])
            .bytes(&[kind])
            .string(section)
            .finish()
    };
    let listing = |blob: &[u8]| Writer::default().string(blob).finish();
    // A list that cannot be understood admits nobody.
    let lists: [(Vec<u8>, bool); 7] = [
        (b"# none\n\nssh-dss AAAA\nssh-mldsa44-ed25519@openssh.com AAAA\nsk-ssh-ed25519@openssh.com AAAA\n".into(), true),
        (key.to_openssh().into(), false),
        (b"ssh-ed25519-cert-v01@openssh.com AAAA\n".into(), false),
        (krl(2, &listing(b"another key")), true),
        (krl(2, &listing(key.as_blob())), false),
        // An extension, and one that is critical.
        (krl(255, b"\0\0\0\x01x\0\0\0\0\0"), true),
        (krl(255, b"\0\0\0\x01x\x01\0\0\0\0"), false),
    ];
    for (number, (list, is_admitted)) in lists.into_iter().enumerate() {
        write("revoked", &list);
        assert_eq!(admits("revoked_keys=@/revoked"), is_admitted, "{number}");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_logged_and_a_missing_one_is_not() {
    let setting = Setting::new();
    let mut wire = setting.wire(&setting.user);
    let extra = "delay=0 authorized_keys=@/missing authorized_keys=@/keys/below";
    assert!(setting.authenticate(&setting.user, extra, &mut wire).is_some());
    let log = wire.log.concat();
    assert!(log.contains("/keys/below: skipped") && !log.contains("missing"), "{log}");
}

#[test]
fn a_retired_host_key_locks_nobody_out_while_another_is_left() {
    let setting = Setting::new();
    let admits = |wire: &mut Wire<'_>| {
        setting.authenticate(&setting.user, "delay=0 host_key=@/retired.pub", wire).is_some()
    };
    assert!(admits(&mut setting.wire(&setting.user)));
    fs::remove_file(setting.directory.path().join("host.pub")).unwrap();
    let wire = &mut setting.wire(&setting.user);
    assert!(!admits(wire) && wire.log[0].contains("host.pub: No such file"));
}

#[test]
fn a_pattern_stands_for_the_files_that_it_matches() {
    let setting = Setting::new();
    let path = |name: &str| setting.directory.path().join(name);
    fs::create_dir_all(path("keys.d/below")).unwrap();
    let mut last = path("keys");
    for (name, is_admitted) in [
        ("keys.d/a.pub", true),
        ("keys.d/.a.pub", false),
        ("keys.d/a.old", false),
        ("keys.d/below/a.pub", false),
    ] {
        fs::rename(std::mem::replace(&mut last, path(name)), path(name)).unwrap();
        let wire = &mut setting.wire(&setting.user);
        let granted =
            setting.authenticate(&setting.user, "delay=0 authorized_keys=@/keys.d/**.p[u]?", wire);
        assert_eq!(granted.is_some(), is_admitted, "{name}");
    }
}

#[test]
fn a_client_proves_only_among_as_many_keys_as_it_accepts() {
    let setting = Setting::new();
    for (min_set_size, max_set_size, is_admitted) in
        [(16, 16, true), (17, 99, false), (0, 15, false)]
    {
        let limits = Limits { min_set_size, max_set_size, delay: Duration::ZERO };
        let exchange = Exchange::new(&setting.keys[..], &setting.user, None, ONE_TIME_KEY, limits);
        let wire = &mut Wire { exchange, ..setting.wire(&setting.user) };
        assert_eq!(setting.authenticate(&setting.user, "delay=0", wire).is_some(), is_admitted);
    }
}
