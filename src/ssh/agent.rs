//! `tacita ssh agent`, `add` and `list`.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{self, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use mkem::PublicKey;
use serde_json::{Value, json};
use tacita_core::text::escape;
use tacita_openssh::agent::{self, Agent, SOCKET_VARIABLE, Server};

use super::identities;
use super::login::key_to_json;
use crate::args::ssh as args;
use crate::input;
use crate::output::Report;

const READY: &str = "listening on ";
const NO_FRONT: &str = "tacita: ssh-add cannot load this agent: ";
const SSH_VARIABLE: &str = "SSH_AUTH_SOCK";
const DEFAULT_KEYS: [&str; 3] = ["id_ed25519", "id_ecdsa", "id_rsa"];

pub(crate) fn run(args: &args::Agent) -> Result<Report> {
    let path = path::absolute(agent::socket_path())?;
    if args.stop {
        Agent::connect(&path)?.stop()?;
    } else if args.foreground {
        let mut server = Server::bind(&path)?;
        let ssh_agent = env::var_os(SSH_VARIABLE).map(PathBuf::from);
        if let Err(error) = server.stand_in_front_of(ssh_agent.as_deref()) {
            writeln!(io::stderr(), "{NO_FRONT}{}", escape(&error.to_string()))?;
        }
        writeln!(io::stderr(), "{READY}{}", escape(&path.to_string_lossy()))?;
        server.run(args.detach)?;
    } else {
        return start(&path.to_string_lossy());
    }
    Ok(Report::done(json!({})))
}

pub(crate) fn add(args: &args::Add) -> Result<Report> {
    input::ensure_one_stdin(args.identities.iter().chain(&args.passphrase_file))?;
    let paths = if args.identities.is_empty() { default_keys()? } else { args.identities.clone() };
    let agent = connect()?;
    let identities = identities::load(&paths, args.passphrase_file.as_deref())?;

    let mut added = Vec::new();
    for (path, identity) in paths.iter().zip(&identities) {
        let name = input::name(&path.canonicalize().unwrap_or(path.clone()));
        agent.add(&name, &identity.file, &identity.passphrase).context(name.clone())?;
        added.push((identity.key.public_key(), name));
    }
    Ok(listing(&added))
}

pub(crate) fn list() -> Result<Report> {
    let held = connect()?.list()?;
    Ok(listing(&held.iter().map(|held| (&held.key, held.name.clone())).collect::<Vec<_>>()))
}

/// Starts a copy in the background, and prints what `ssh-agent` would for a shell to evaluate.
fn start(path: &str) -> Result<Report> {
    let mut child = Command::new(env::current_exe()?)
        .args(["ssh", "agent", "--foreground", "--detach", "--threads", "1"])
        .env(SOCKET_VARIABLE, path)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let mut said = BufReader::new(child.stderr.take().context("the agent has no stderr")?).lines();
    let mut line = said.next().transpose()?.unwrap_or_default();
    let has_front = !line.starts_with(NO_FRONT);
    if !has_front {
        writeln!(io::stderr(), "{line}")?;
        line = said.next().transpose()?.unwrap_or_default();
    }
    if !line.starts_with(READY) {
        bail!("{}", line.trim_start_matches("tacita: error: "));
    }
    writeln!(io::stderr(), "{line}")?;

    let front = has_front.then(|| agent::front_path(path.as_ref()).to_string_lossy().into_owned());
    let export = |name: &str, value: &str| {
        format!("{name}='{}'; export {name};", value.replace('\'', r"'\''"))
    };
    let mut lines = vec![
        export(SOCKET_VARIABLE, path),
        format!("TACITA_AGENT_PID={}; export TACITA_AGENT_PID;", child.id()),
    ];
    lines.extend(front.iter().map(|front| export(SSH_VARIABLE, front)));
    Ok(Report::new(
        true,
        lines,
        json!({ "socket": path, "pid": child.id(), "ssh_auth_sock": front }),
    ))
}

fn connect() -> Result<Agent> {
    Agent::connect(&agent::socket_path())
        .map_err(|error| anyhow!("{error}: start one with `tacita ssh agent`"))
}

fn default_keys() -> Result<Vec<PathBuf>> {
    let directory =
        env::home_dir().context("there is no home directory: name the keys")?.join(".ssh");
    let paths: Vec<_> =
        DEFAULT_KEYS.iter().map(|name| directory.join(name)).filter(|path| path.exists()).collect();
    ensure!(
        !paths.is_empty(),
        "{} has none of {}: name the keys",
        directory.display(),
        DEFAULT_KEYS.join(", ")
    );
    Ok(paths)
}

fn listing(keys: &[(&PublicKey, String)]) -> Report {
    let object = |(key, name): &(&PublicKey, String)| {
        let mut object = key_to_json(key);
        object["file"] = name.as_str().into();
        object
    };
    let line = |(key, name): &(&PublicKey, String)| {
        format!("{} {} {name}", key.fingerprint(), key.key_type())
    };
    let json = json!({ "keys": keys.iter().map(object).collect::<Value>() });
    Report::new(!keys.is_empty(), keys.iter().map(line).collect(), json)
}
