//! Serving the master's hooks while it logs in, and judging what came of it.

use std::time::Instant;

use super::Login;
use super::exchange::{self, Exchange, Verdict};
use super::failure::{Failure, Objection};
use super::hooks::{Call, Caller};
use super::identities::Identities;
use super::master::{GRACE, Master};
use super::memory::Memory;
use super::process::{Ending, Signals};
use super::terminal::Asker;
use crate::error::Context;

/// Returns once the master is logged in and a key has matched. `Some` means a signal.
#[expect(
    clippy::needless_pass_by_value,
    reason = "the keys are wiped as soon as the login is over"
)]
pub(super) fn serve(
    login: &Login<'_>,
    master: &mut Master<'_>,
    identities: Identities,
    memory: &Memory,
    asker: &Asker,
    signals: &mut Signals,
) -> Result<Option<Ending>, Failure> {
    let (config, scope) = (login.config, login.scope.as_ref());
    let exchange = &mut Exchange::new(
        &identities,
        config.user(),
        scope,
        master.one_time_key,
        login.arguments.limits,
    );
    let prefix = format!("({}@{}) ", config.user(), config.host());
    let (mut host_key, mut last_prompt) = (None, Instant::now());

    let is_logged_in = loop {
        if let Some(ending) = signals.pending() {
            return Ok(Some(ending));
        }
        // ssh makes its control socket once the server has let it in. Under `ControlPersist` it then exits.
        let has_exited = master.child.try_wait().context("ssh")?.is_some();
        if master.control_path().exists() {
            break true;
        }
        let is_overdue = last_prompt.elapsed() > GRACE;
        if has_exited
            || is_overdue && exchange.verdict().is_some_and(|verdict| verdict.refusal.is_some())
        {
            break false;
        }
        let patience = if exchange.verdict().is_some() && !is_overdue { 1 } else { 50 };
        let Some((call, caller)) = master.hooks.next(patience).context("a helper failed")? else {
            continue;
        };
        let replied = match call {
            Call::HostKey(key) if *host_key.get_or_insert(key) == key => {
                exchange.usual_set_size = memory.set_size(config, scope, &key);
                caller.answer("")
            }
            Call::HostKey(_) => return Err(Failure::HostKeyChanged),
            // ssh's own questions never start with a bracket, and a jump host's come from another ssh.
            Call::Prompt { from_process, text }
                if text.starts_with(&prefix)
                    || text.starts_with('(') && from_process == master.child.id() =>
            {
                // ssh has verified the host key by now, or no prompt would have come.
                let host_key = host_key.ok_or(Failure::NoHostKey)?;
                let prompt =
                    text.strip_prefix(&prefix).or(text.split_once(") ").map(|parts| parts.1));
                let prompt = prompt.unwrap_or(&text);
                if exchange.is_for_the_user(prompt) {
                    refer(login, prompt, caller, asker)?;
                    continue;
                }
                let answer = exchange.answer(prompt, &host_key)?;
                last_prompt = Instant::now();
                let replied = caller.answer(&answer);
                if let Some(verdict) = exchange.verdict() {
                    // The host has had the proof, whatever it does next. It is not kept waiting for this.
                    report(login, exchange, verdict, &identities);
                    remember(
                        login,
                        memory,
                        &host_key,
                        exchange.usual_set_size,
                        verdict,
                        &identities,
                    )?;
                }
                replied
            }
            Call::Prompt { .. } => caller.refer_to(asker),
        };
        replied.context("a helper failed")?;
    };

    match (exchange.verdict(), is_logged_in) {
        (Some(Verdict { refusal: Some(Objection::NoMatch), .. }), _) => Err(Failure::NoMatch {
            account: scope
                .map_or(config.user().into(), |scope| format!("{} in {scope}", config.user())),
            unused: identities.unused(config),
        }),
        (Some(Verdict { refusal: Some(objection), .. }), _) => {
            Err(Failure::Declined(objection.clone()))
        }
        (Some(verdict), true) => master.open(verdict.set_size).map(|()| None),
        (Some(_), false) => Err(Failure::Refused),
        (None, true) => Err(Failure::AdmittedWithoutProof),
        (None, false) => Err(Failure::NoExchange),
    }
}

/// A code or a password can name the user, so only a marked host may ask for one.
fn refer(login: &Login<'_>, prompt: &str, caller: Caller, asker: &Asker) -> Result<(), Failure> {
    let words: Vec<_> = prompt.split_whitespace().collect();
    let prompt = words.join(" ").chars().take(200).collect();
    match asker {
        _ if !login.has_second_factor => {
            Err(Failure::SecondFactor { prompt, host: login.config.name().into() })
        }
        Asker::Nobody => Err(Failure::NobodyToAsk(prompt)),
        _ => Ok(caller.refer_to(asker).context("a helper failed")?),
    }
}

/// A small change leaves the usual size as it is, or a server could halve its set at each login.
fn remember(
    Login { config, scope, log, .. }: &Login<'_>,
    memory: &Memory,
    host_key: &[u8; 32],
    usual: Option<usize>,
    verdict: &Verdict,
    identities: &Identities,
) -> Result<(), Failure> {
    // A set that was declined for its size must not change which keys take part next time.
    if matches!(verdict.refusal, None | Some(Objection::NoMatch)) {
        memory.keep_last_key(config, scope.as_ref(), identities.handiest(&verdict.matches));
    }
    if verdict.refusal.is_some() {
        return Ok(());
    }
    memory.keep_host(config, host_key)?;
    let size = verdict.set_size;
    let kept = usual.filter(|&usual| !exchange::is_sharp_change(usual, size));
    if let (Some(usual), None) = (usual, kept) {
        log.warn(format_args!(
            "this host's set has gone from {usual} keys to {size}, as you allowed"
        ));
    }
    memory.keep_set_size(config, scope.as_ref(), host_key, kept.unwrap_or(size))
}

fn report(
    Login { log, .. }: &Login<'_>,
    exchange: &Exchange<'_, Identities>,
    verdict: &Verdict,
    identities: &Identities,
) {
    let traffic = &exchange.traffic;
    if traffic.was_late {
        log.warn("your keys took longer than --delay, which hints at their types: raise it");
    }
    log.verbose(format_args!(
        "{} prompts: {} bytes received, {} sent",
        traffic.prompts, traffic.received, traffic.sent
    ));
    for (name, key) in verdict.matches.iter().filter_map(|&index| identities.keys().nth(index)) {
        log.verbose(format_args!(
            "matched {} {name}, hidden among up to {} keys",
            key.fingerprint(),
            verdict.set_size
        ));
    }
}
