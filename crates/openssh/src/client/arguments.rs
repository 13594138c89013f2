//! ssh's command line, and the few long options that are ours.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use super::exchange::Limits;
use super::failure::Failure;
use crate::scope::Scope;
use crate::system;

/// ssh's options that take a value.
const WITH_VALUE: &[u8] = b"BDEFIJLOPQRSWbceilmopw";
/// Those under which ssh makes no connection.
const LOCAL: &[u8] = b"GQVZ";

pub(super) const SCOPE_VARIABLE: &str = "TACITA_SCOPE";

/// Each of ours, and the variable that sets it where no option can be given, as under `scp -S`.
const OWN: [(&str, &str); 4] = [
    ("--scope", SCOPE_VARIABLE),
    ("--min-set-size", "TACITA_MIN_SET_SIZE"),
    ("--max-set-size", "TACITA_MAX_SET_SIZE"),
    ("--delay", "TACITA_DELAY"),
];

const HELP: &str = "\
Usage: tacita-ssh [OPTIONS] [ssh's options] DESTINATION [COMMAND]

Runs ssh with a private login: the server learns only that one of your keys is authorized.
It takes ssh's options and ssh_config. With -i it uses those keys; without, the ones that ssh
would use and those of `tacita ssh agent`. With -v it says which key matched, among how many.

  --scope NAME      Log in among the keys of this part of the account [TACITA_SCOPE]
  --min-set-size N  Log in only if the server's padded set has at least N keys [TACITA_MIN_SET_SIZE]
  --max-set-size N  Log in only if it has at most N keys [TACITA_MAX_SET_SIZE]
  --delay MS        Hold the first answer this long for each 16 keys, to hide their types
                    [TACITA_DELAY]

~/.config/tacita/hosts [TACITA_HOSTS] marks hosts, each line with a word and then patterns:
  plain             These go to plain ssh, unless they have given you a private login
  formerly-private  These go to plain ssh even then
  forge             These are told the repository in git's command, as the scope
  second-factor     These may ask you for a code or a password, once a key has matched
  agent, env, x11   These get what ssh_config forwards or sends, which can name you

Exits with the remote command's status, or 255.
";

pub(super) enum Invocation {
    Login(Arguments),
    /// Arguments for ssh itself, which will not connect.
    Local(Vec<OsString>),
    Print(String),
}

pub(super) struct Arguments {
    options: Vec<(u8, Option<OsString>)>,
    pub(super) destination: OsString,
    pub(super) command: Vec<OsString>,
    pub(super) scope: Option<Scope>,
    pub(super) limits: Limits,
}

impl Invocation {
    /// As in ssh, options may stand before and after the destination, up to `--` or the command.
    pub(super) fn parse(words: &[OsString]) -> Result<Self, Failure> {
        let mut own =
            OWN.map(|(_, variable)| env::var_os(variable).filter(|value| !value.is_empty()));
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let mut value = |attached: Option<&[u8]>| {
                let value = attached
                    .map(OsStr::from_bytes)
                    .or_else(|| words.next().map(OsString::as_os_str));
                value.map(OsString::from).ok_or_else(|| Failure::MissingValue(word.clone()))
            };
            match word.as_bytes() {
                b"--" => break,
                b"--help" => return Ok(Self::Print(HELP.into())),
                b"--version" => {
                    return Ok(Self::Print(format!("tacita-ssh {}\n", env!("CARGO_PKG_VERSION"))));
                }
                long @ [b'-', b'-', ..] => {
                    let mut parts = long.splitn(2, |&byte| byte == b'=');
                    let name = parts.next();
                    let slot = own
                        .iter_mut()
                        .zip(OWN)
                        .find(|(_, (option, _))| Some(option.as_bytes()) == name);
                    let unknown = || Failure::UnknownOption(word.clone());
                    *slot.ok_or_else(unknown)?.0 = Some(value(parts.next())?);
                }
                [b'-', letters @ ..] if !letters.is_empty() => {
                    let mut letters = letters;
                    while let Some(&letter) = letters.split_off_first() {
                        let attached =
                            WITH_VALUE.contains(&letter).then(|| std::mem::take(&mut letters));
                        let value =
                            attached.map(|rest| value(Some(rest).filter(|rest| !rest.is_empty())));
                        let value = value.transpose()?;
                        // The first user to be named counts, and the destination will be passed on last.
                        let has_user =
                            |destination: &OsString| destination.as_bytes().contains(&b'@');
                        if letter != b'l' || !operands.first().is_some_and(has_user) {
                            options.push((letter, value));
                        }
                    }
                }
                _ => {
                    operands.push(word.clone());
                    if operands.len() == 2 {
                        break;
                    }
                }
            }
        }
        operands.extend(words.cloned());

        if options.iter().any(|(letter, _)| LOCAL.contains(letter)) {
            return Ok(Self::Local(
                spell(options.iter()).chain(["--".into()]).chain(operands).collect(),
            ));
        }
        let mut operands = operands.into_iter();
        let destination = operands.next().ok_or(Failure::NoDestination)?;
        let [scope, numbers @ ..] = own;
        let scope = scope.map(|name| name.to_string_lossy().into_owned());
        Ok(Self::Login(Arguments {
            options,
            destination,
            command: operands.collect(),
            scope: scope
                .map(|name| Scope::new(&name).ok_or(Failure::InvalidScope(name)))
                .transpose()?,
            limits: limits(numbers)?,
        }))
    }
}

impl Arguments {
    /// The values of one option.
    pub(super) fn values(&self, letter: u8) -> impl Iterator<Item = &OsString> {
        self.options
            .iter()
            .filter(move |option| option.0 == letter)
            .filter_map(|option| option.1.as_ref())
    }

    pub(super) fn has(&self, letter: u8) -> bool {
        self.options.iter().any(|option| option.0 == letter)
    }

    /// The values that `-o` gives for this keyword, which is in lower case.
    pub(super) fn settings(&self, keyword: &str) -> impl Iterator<Item = &str> {
        let settings =
            self.values(b'o').filter_map(|setting| setting.to_str()).map(system::split_setting);
        settings.filter(move |setting| setting.0 == keyword).map(|setting| setting.1)
    }

    /// The options whose letters `keep` accepts, as arguments for ssh.
    pub(super) fn options(&self, keep: impl Fn(u8) -> bool) -> Vec<OsString> {
        spell(self.options.iter().filter(|option| keep(option.0))).collect()
    }
}

fn spell<'a>(
    options: impl Iterator<Item = &'a (u8, Option<OsString>)>,
) -> impl Iterator<Item = OsString> {
    options
        .flat_map(|(letter, value)| {
            [Some(OsStr::from_bytes(&[b'-', *letter]).into()), value.clone()]
        })
        .flatten()
}

fn limits(values: [Option<OsString>; 3]) -> Result<Limits, Failure> {
    let mut numbers = [None; 3];
    let [_, names @ ..] = OWN;
    for ((number, value), (option, variable)) in numbers.iter_mut().zip(values).zip(names) {
        let invalid = || Failure::NotANumber { option, variable };
        *number = value
            .map(|value| {
                value.to_str().and_then(|text| text.parse::<u32>().ok()).ok_or_else(invalid)
            })
            .transpose()?;
    }
    let ([min, max, delay], default) = (numbers, Limits::default());
    Ok(Limits {
        min_set_size: min.map_or(default.min_set_size, |size| size as usize),
        max_set_size: max.map_or(default.max_set_size, |size| size as usize),
        delay: delay.map_or(default.delay, |delay| Duration::from_millis(delay.into())),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The options, the destination and the command, with bars between them.
    fn parse(line: &str) -> Result<String, Failure> {
        let join = |words: &[OsString]| words.join(OsStr::new(" ")).into_string().unwrap();
        Ok(match Invocation::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())? {
            Invocation::Login(a) => format!(
                "{}|{}|{}",
                join(&a.options(|_| true)),
                a.destination.display(),
                join(&a.command)
            ),
            Invocation::Local(words) => format!("ssh {}", join(&words)),
            Invocation::Print(text) => text,
        })
    }

    #[test]
    fn splits_a_command_line_as_ssh_does() {
        for (line, expected) in [
            ("host", "|host|"),
            ("-l a b@host -l c", "-l a|b@host|"),
            ("-vvp22 -i -k host -t ls -l", "-v -v -p 22 -i -k -t|host|ls -l"),
            ("-oA=b -s -- host -G", "-o A=b -s|host|-G"),
            ("host -- -x --delay", "|host|-x --delay"),
            ("--delay 5 host --min-set-size=2 -", "|host|-"),
            ("--delay=5 -G host", "ssh -G -- host"),
            ("-Z host", "ssh -Z -- host"),
        ] {
            assert_eq!(parse(line).unwrap(), expected);
        }
    }

    #[test]
    fn names_what_is_wrong() {
        for (line, expected) in [
            ("-v", "no destination was given: try --help"),
            ("host -p", "-p needs a value"),
            ("--pad 4 host", "unknown option --pad: try --help"),
            ("--delay=soon host", "--delay and TACITA_DELAY take a whole number"),
        ] {
            assert_eq!(parse(line).unwrap_err().to_string(), expected);
        }
    }
}
