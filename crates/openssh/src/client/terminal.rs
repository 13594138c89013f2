//! Asking the user, as ssh would have.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use tacita_core::Secret;

use super::config::Config;

pub(super) enum Asker {
    Terminal,
    /// The user's own `SSH_ASKPASS`.
    Program(OsString),
    Nobody,
}

impl Asker {
    pub(super) fn new(config: &Config) -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let requirement = env::var("SSH_ASKPASS_REQUIRE").unwrap_or_default().to_ascii_lowercase();
        let has_display = variable("DISPLAY").or(variable("WAYLAND_DISPLAY")).is_some();
        let program = variable("SSH_ASKPASS")
            .filter(|_| requirement == "force" || has_display && requirement != "never");
        match (program, open_terminal()) {
            _ if config.is("batchmode", "yes") => Self::Nobody,
            (Some(program), terminal)
                if terminal.is_none() || matches!(&*requirement, "force" | "prefer") =>
            {
                Self::Program(program)
            }
            (_, Some(_)) => Self::Terminal,
            (_, None) => Self::Nobody,
        }
    }

    /// `None` if nobody answered.
    pub(super) fn ask(&self, question: &str, echo: bool) -> Option<Secret<Vec<u8>>> {
        let mut answer = Secret::new(match self {
            Self::Nobody => return None,
            Self::Program(program) => {
                let output = Command::new(program)
                    .arg(question)
                    .stdin(Stdio::null())
                    .stderr(Stdio::inherit())
                    .output();
                output.ok().filter(|output| output.status.success())?.stdout
            }
            Self::Terminal if echo => {
                let (mut terminal, mut line) = (open_terminal()?, Vec::new());
                terminal.write_all(question.as_bytes()).ok()?;
                BufReader::new(terminal).read_until(b'\n', &mut line).ok()?;
                line
            }
            Self::Terminal => rpassword::prompt_password(question).ok()?.into_bytes(),
        });
        let len = answer.iter().take_while(|byte| !matches!(byte, b'\r' | b'\n')).count();
        answer.truncate(len);
        Some(answer)
    }
}

fn open_terminal() -> Option<File> {
    File::options().read(true).write(true).open("/dev/tty").ok()
}
