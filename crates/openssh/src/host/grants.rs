//! Grants: short-lived `authorized_keys` lines for one-time keys, in a file for each user.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::IpAddr;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown};
use std::path::Path;
use std::time::{Duration, SystemTime};

use base64ct::{Base64, Encoding};

use nix::unistd::User;
use tz::UtcDateTime;

use super::refusal::Refusal;
use crate::error::Context;
use crate::{Error, carrier, system};

/// What sshd's `AuthorizedKeysFile` calls a user's file, and their [second one](second_name).
#[cfg(feature = "setup")]
pub(crate) const FILE_PATTERNS: [&str; 2] = ["%u", ".%U-%u"];

/// Users choose their own options, and must not be able to fill the disk with them.
pub(super) const MAX_OPTIONS_LEN: usize = 16 << 10;

/// Room for thousands of logins within one lifetime. Past this, the oldest grants give way.
const MAX_FILE_LEN: usize = 1 << 20;

const TIME_PREFIX: &[u8] = b"expiry-time=\"";
const COMMENT: &str = "tacita-grant-v1";

pub(super) struct Grant {
    pub(super) key: [u8; 32],
    pub(super) address: IpAddr,
    pub(super) options: Vec<u8>,
    pub(super) lifetime: Duration,
}

impl Grant {
    /// Adds this grant to the user's file, and drops those that have expired.
    pub(super) fn write(
        &self,
        directory: &Path,
        user: &User,
        now: SystemTime,
    ) -> Result<(), Refusal> {
        if user.name.is_empty() || user.name.starts_with('.') || user.name.contains('/') {
            return Err(Refusal::UnusableName);
        }
        let path = directory.join(&user.name);
        let _lock = lock(directory)?;
        let earlier = match system::read(&path, MAX_FILE_LEN) {
            Ok((contents, _)) => contents,
            // Whatever else is there holds no grant worth keeping.
            Err(_) => tacita_core::Secret::default(),
        };

        // These times have a fixed width, so they compare as text.
        let (cutoff, line) = (timestamp(now)?, self.line(&timestamp(now + self.lifetime)?));
        let is_live = |line: &&[u8]| {
            line.strip_prefix(TIME_PREFIX).is_some_and(|time| time >= cutoff.as_bytes())
        };
        let mut contents = line;
        for line in earlier.split_inclusive(|&byte| byte == b'\n').filter(is_live) {
            if contents.len() + line.len() <= MAX_FILE_LEN {
                contents.extend(line);
            }
        }

        // sshd reads the file with the user's rights, and must never find it half written.
        let replace = |path: &Path| -> io::Result<()> {
            // Under the lock, a draft that is there already can only be left from a crash.
            let draft = directory.join(".new");
            let _ = fs::remove_file(&draft);
            let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
            fchown(&file, None, Some(user.gid.as_raw()))?;
            file.set_permissions(fs::Permissions::from_mode(0o640))?;
            file.write_all(&contents)?;
            fs::rename(&draft, path)
        };
        for path in
            [Some(path), second_name(user).map(|name| directory.join(name))].iter().flatten()
        {
            replace(path).at(path)?;
        }
        Ok(())
    }

    /// The key is written from its 32 bytes, so none of the client's text gets here. `from=` keeps the
    /// grant from serving an address that the real key's own `from=` would have refused.
    fn line(&self, expiry: &str) -> Vec<u8> {
        let from = match self.address.to_canonical() {
            IpAddr::V6(address) if address.is_unicast_link_local() => format!("{address}%*"),
            address => address.to_string(),
        };
        let own_options = format!(
            "{expiry}Z\",from=\"{from}\"{}",
            if self.options.is_empty() { "" } else { "," }
        );
        let key = format!(
            " ssh-ed25519 {} {COMMENT}\n",
            Base64::encode_string(&carrier::ed25519_blob(&self.key))
        );
        [TIME_PREFIX, own_options.as_bytes(), &self.options, key.as_bytes()].concat()
    }
}

/// From 10.0 sshd takes a file's name for a glob, so for `CORP\name` it opens `CORPname`, which may be another
/// account's. Such a user gets a second file, whose name has their number too.
fn second_name(user: &User) -> Option<String> {
    // As in a glob, two backslashes stand for one.
    let parts = user.name.split("\\\\").map(|part| part.replace('\\', ""));
    let unescaped = parts.collect::<Vec<_>>().join("\\");
    (unescaped != user.name).then(|| format!(".{}-{unescaped}", user.uid))
}

/// Removes every user's file whose newest grant has expired.
pub(super) fn sweep(directory: &Path, lifetime: Duration) -> Result<(), Error> {
    let _lock = lock(directory)?;
    for entry in fs::read_dir(directory).at(directory)?.flatten() {
        let age =
            entry.metadata().and_then(|metadata| metadata.modified()).map(|time| time.elapsed());
        // The check on the contents spares other files, should the directory have been mistyped.
        let is_ours = || {
            system::read(&entry.path(), MAX_FILE_LEN)
                .is_ok_and(|(text, _)| text.trim_ascii_end().ends_with(COMMENT.as_bytes()))
        };
        if matches!(age, Ok(Ok(age)) if age > lifetime + Duration::from_secs(1)) && is_ours() {
            fs::remove_file(entry.path()).at(&entry.path())?;
        }
    }
    Ok(())
}

/// Users may pass through the directory, but can neither list it nor hold this lock.
fn lock(directory: &Path) -> Result<File, Error> {
    system::ensure_own_directory(directory, 0o711, 0o022)?;
    let path = directory.join(".lock");
    let file = File::options().append(true).create(true).mode(0o600).open(&path).at(&path)?;
    file.lock().at(&path)?;
    Ok(file)
}

/// `YYYYMMDDHHMMSS`, in UTC.
fn timestamp(time: SystemTime) -> Result<String, Refusal> {
    let seconds = time.duration_since(SystemTime::UNIX_EPOCH).or(Err(Refusal::Clock))?.as_secs();
    let t = UtcDateTime::from_timespec(seconds.cast_signed(), 0).or(Err(Refusal::Clock))?;
    let date = format!("{:04}{:02}{:02}", t.year(), t.month(), t.month_day());
    Ok(format!("{date}{:02}{:02}{:02}", t.hour(), t.minute(), t.second()))
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    const LIFETIME: Duration = Duration::from_secs(30);

    fn grant(key: u8) -> Grant {
        let address = [10, 1, 2, 3].into();
        Grant { key: [key; 32], address, options: b"restrict".into(), lifetime: LIFETIME }
    }

    fn setup() -> (tempfile::TempDir, User, impl Fn() -> String) {
        let (directory, user) = (tempfile::tempdir().unwrap(), system::current_user().unwrap());
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o711)).unwrap();
        let path = directory.path().join(&user.name);
        (directory, user, move || fs::read_to_string(&path).unwrap_or_default())
    }

    #[test]
    fn a_grant_lasts_its_lifetime_and_is_then_dropped() {
        let (directory, user, read) = setup();
        let write = |key, seconds| {
            grant(key).write(
                directory.path(),
                &user,
                SystemTime::UNIX_EPOCH + Duration::from_secs(seconds),
            )
        };
        write(0, 0).unwrap();
        let key = format!("AAAAC3NzaC1lZDI1NTE5AAAAI{}", "A".repeat(43));
        let first = format!(
            "expiry-time=\"19700101000030Z\",from=\"10.1.2.3\",restrict ssh-ed25519 {key} tacita-grant-v1\n"
        );
        assert_eq!(read(), first);

        write(1, 30).unwrap();
        assert!(read().ends_with(&first));
        write(2, 31).unwrap();
        assert_eq!((read().lines().count(), read().contains(&first)), (2, false));
    }

    #[test]
    fn concurrent_logins_keep_each_others_grants() {
        let ((directory, user, read), now) = (setup(), SystemTime::now());
        thread::scope(|scope| {
            for key in 0..32 {
                let (directory, user) = (&directory, &user);
                scope.spawn(move || grant(key).write(directory.path(), user, now).unwrap());
            }
        });
        assert_eq!(read().lines().count(), 32);
    }

    #[test]
    fn a_draft_left_by_a_crash_is_replaced_and_not_followed() {
        let (directory, user, read) = setup();
        let other = directory.path().join("other");
        fs::write(&other, "not a grant").unwrap();
        std::os::unix::fs::symlink(&other, directory.path().join(".new")).unwrap();
        grant(0).write(directory.path(), &user, SystemTime::now()).unwrap();
        assert_eq!(read().lines().count(), 1);
        assert_eq!(fs::read_to_string(&other).unwrap(), "not a grant");
    }

    #[test]
    fn a_file_never_outgrows_its_limit() {
        let (directory, user, read) = setup();
        let long = Grant { options: vec![b'x'; MAX_OPTIONS_LEN], ..grant(0) };
        for _ in 0..70 {
            long.write(directory.path(), &user, SystemTime::now()).unwrap();
        }
        assert_eq!(read().lines().count(), 63);
    }

    #[test]
    fn a_sweep_removes_only_stale_grants() {
        let (directory, user, read) = setup();
        grant(0).write(directory.path(), &user, SystemTime::now()).unwrap();
        sweep(directory.path(), LIFETIME).unwrap();
        assert_ne!(read(), "");

        let other = directory.path().join("other");
        fs::write(&other, "not a grant").unwrap();
        for path in [&other, &directory.path().join(&user.name)] {
            File::open(path).unwrap().set_modified(SystemTime::now() - 2 * LIFETIME).unwrap();
        }
        sweep(directory.path(), LIFETIME).unwrap();
        assert_eq!((read().as_str(), other.exists()), ("", true));
    }

    #[test]
    fn an_unsafe_directory_or_name_gets_no_grant() {
        let (directory, user, _) = setup();
        let climber = User { name: "../x".into(), ..user.clone() };
        assert!(grant(0).write(directory.path(), &climber, SystemTime::now()).is_err());
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(grant(0).write(directory.path(), &user, SystemTime::now()).is_err());
    }
}
