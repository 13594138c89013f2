//! Entry points for fuzzers.

#![expect(clippy::missing_panics_doc, reason = "a panic is the finding")]

use std::ffi::OsString;
use std::time::Duration;

use mkem::PrivateKey;

use super::arguments::Invocation;
use super::config::Config;
use super::exchange::{Exchange, Limits};
use super::hosts::{Hosts, Mark};
use super::{exposure, forge, jump};
use crate::carrier::Prompt;

/// Reads `words` as a command line, and `resolved` as what `ssh -G` printed for it and as a file of hosts.
pub fn configure(words: &[OsString], resolved: &str) {
    let config = Config::parse("/nonexistent/ssh".as_ref(), &format!("loglevel QUIET\n{resolved}"));
    config.expand(resolved);
    let _ = Hosts::parse("hosts".into(), resolved.as_bytes())
        .map(|hosts| hosts.marks(Mark::Plain, &["host"]));
    assert!(!config.for_master(&[]).lines().any(|line| line.starts_with("identityfile")));
    if let Ok(Invocation::Login(arguments)) = Invocation::parse(words) {
        drop((jump::for_master(&arguments, &config), forge::scope(&arguments.command)));
        assert!(!exposure::named_variables(&arguments).concat().contains(char::is_whitespace));
        let respelt = [arguments.options(|_| true), vec!["--".into(), "host".into()]].concat();
        // `-v-` has the letter `-`, which ssh refuses.
        if !arguments.options(|letter| letter == b'-').is_empty() {
            return;
        }
        let again = Invocation::parse(&respelt);
        assert!(matches!(again, Ok(Invocation::Login(again))
            if again.options(|_| true) == arguments.options(|_| true)));
    }
}

/// Answers any prompts. None that a fuzzer makes up finds a key, and nothing follows an error or a verdict.
pub fn answer(keys: &[PrivateKey], prompts: &[String]) {
    let limits = Limits { delay: Duration::ZERO, ..Limits::default() };
    let (mut exchange, mut is_over) = (Exchange::new(keys, "user", None, [1; 32], limits), false);
    for prompt in prompts {
        assert!(
            Prompt::parse(prompt).is_none_or(
                |parsed| matches!(parsed, Prompt::Greeting) || parsed.to_text() == *prompt
            )
        );
        let has_failed = exchange.answer(prompt, &[2; 32]).is_err();
        assert!(has_failed || !is_over);
        assert!(exchange.verdict().is_none_or(|verdict| verdict.matches.is_empty()));
        is_over = has_failed || exchange.verdict().is_some();
    }
}
