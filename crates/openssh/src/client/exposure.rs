//! What a session may carry that would name the user: an agent, a display and variables.
//!
//! `ssh_config` often turns these on for every host. So they pass only if the command line asks for them, or
//! the file of hosts marks the host.

use std::path::PathBuf;

use super::arguments::Arguments;
use super::config::Config;
use super::hosts::{Hosts, Mark};
use super::log::Log;

pub(super) struct Exposure {
    /// The socket of the agent that is forwarded.
    pub(super) agent: Option<PathBuf>,
    pub(super) x11: bool,
    /// Patterns for the names of variables.
    pub(super) variables: Vec<String>,
}

impl Exposure {
    pub(super) fn new(arguments: &Arguments, config: &Config, hosts: &Hosts, log: Log) -> Self {
        let is_marked = |mark| hosts.marks(mark, &config.names());
        let withhold = |setting: &str, mark: Mark| {
            let (mark, file) = (mark.name(), hosts.path.display());
            log.verbose(format_args!(
                "{setting} is left out, since no `{mark}` line of {file} names this host"
            ));
        };
        let forwards = |setting: &str, letters: &[u8], mark| {
            let is_asked = letters.iter().any(|&letter| arguments.has(letter))
                || arguments.settings(setting).next().is_some();
            let is_on = !config.is(setting, "no");
            if is_on && !is_asked && !is_marked(mark) {
                withhold(setting, mark);
                return false;
            }
            is_on
        };

        let variables =
            if is_marked(Mark::Env) { vec!["*".into()] } else { named_variables(arguments) };
        if variables.is_empty() && config.get("sendenv").or(config.get("setenv")).is_some() {
            withhold("each variable", Mark::Env);
        }
        Self {
            agent: forwards("forwardagent", b"A", Mark::Agent)
                .then(|| config.forwarded_agent())
                .flatten(),
            x11: forwards("forwardx11", b"XY", Mark::X11),
            variables,
        }
    }
}

/// Those of `-o SendEnv` and `-o SetEnv`, as git gives them.
pub(super) fn named_variables(arguments: &Arguments) -> Vec<String> {
    let lists = arguments.settings("sendenv").chain(arguments.settings("setenv"));
    let names = lists
        .filter_map(shlex::split)
        .flatten()
        .filter_map(|word| word.split('=').next().map(String::from));
    let is_plain = |name: &String| {
        !name.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_*?".contains(&byte))
    };
    names.filter(is_plain).collect()
}
