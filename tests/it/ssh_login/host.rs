//! An sshd of our own. It runs in a mount namespace with its own users, PAM service and `/run`, so that it
//! neither reads nor changes the system's.

#![allow(dead_code, reason = "the benchmark uses only a part")]

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::common::{Dir, Output, TACITA};

pub(crate) const USERS: [&str; 4] = ["alice", "bob", "repo-a", "repo-b"];

/// Lets plain publickey in as well, as during a migration.
pub(crate) const MIGRATING: &str =
    "AuthenticationMethods keyboard-interactive:pam,publickey publickey
AuthorizedKeysFile /run/tacita/%u .ssh/authorized_keys";

const PREPARE: &str = r#"
chmod 755 .; mkdir -p run/sshd run/home pam.d tmp; chmod 755 run run/home
ssh-keygen -q -N '' -t ed25519 -f host_key
ssh-keygen -q -N '' -t ed25519 -f key
grep -E '^(root|sshd):' /etc/passwd | sed 's|:/root:|:/run/home/root:|' > passwd; echo root:x:0: > group
id=20000
for user in $USERS; do
    id=$((id + 1)); mkdir -p run/home/$user/.ssh; chown -R $id:$id run/home/$user; chmod -R 700 run/home/$user
    echo "$user:*:$id:$id::/run/home/$user:/bin/sh" >> passwd; echo "$user:x:$id:" >> group
done
cat > inside <<END
#!/bin/sh
exec unshare --mount sh -ec 'for name in passwd group pam.d; do mount --bind $PWD/\$name /etc/\$name; done
${SSHD:+for name in sbin/sshd lib/openssh; do mount --bind $SSHD/usr/\$name /usr/\$name; done}
mount --bind $PWD/run /run; exec "\$@"' - "\$@"
END
chmod +x inside; chmod 644 passwd group
"#;

pub(crate) struct Host {
    pub(crate) dir: Dir,
    pub(crate) port: u16,
    sshd: Option<Child>,
}

pub(crate) fn module() -> PathBuf {
    let built = Path::new(TACITA).with_file_name("libpam_tacita.so");
    let module = env::var_os("TACITA_PAM_MODULE").map_or(built, PathBuf::from);
    assert!(module.exists(), "build {} first, with `cargo build -p pam-tacita`", module.display());
    module
}

pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_mins(1), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

impl Host {
    /// A host where alice has authorized `key`, before its sshd is started.
    pub(crate) fn prepare() -> Self {
        let host = Self { dir: Dir::new(), port: 0, sshd: None };
        let sshd = env::var("TACITA_SSHD").unwrap_or_default();
        host.shell(&format!("USERS='{}' SSHD='{sshd}'\n{PREPARE}", USERS.join(" ")));
        host.authorize("alice", "cat key.pub");
        host
    }

    pub(crate) fn new() -> Self {
        Self::prepare().start("", "")
    }

    /// Starts sshd as `tacita ssh setup` says to, with `settings` above its lines and `arguments` after the
    /// module's.
    pub(crate) fn start(self, settings: &str, arguments: &str) -> Self {
        let (auth, lines) = self.instructions(settings);
        self.start_as_given(&format!("{settings}\n{lines}"), &format!("{auth} {arguments}"))
    }

    /// The PAM lines and the sshd lines that `tacita ssh setup` prints for an sshd with `settings`.
    pub(crate) fn instructions(&self, settings: &str) -> (String, String) {
        self.configure(settings, "");
        Self::lines_of(&self.shell("./inside tacita ssh setup --sshd-config sshd_config"))
    }

    pub(crate) fn lines_of(instructions: &str) -> (String, String) {
        let lines = instructions.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let printed = lines.collect::<Vec<_>>().join("\n");
        let (lines, auth) = printed.trim_end().split_at(printed.find("auth requisite").unwrap());
        (auth.replace("pam_tacita.so", module().to_str().unwrap()), lines.trim_end().into())
    }

    pub(crate) fn configure(&self, settings: &str, auth: &str) {
        let own = "ListenAddress 127.0.0.1\nPidFile none\nLogLevel DEBUG3\nMaxStartups 100\nAcceptEnv TEST_*\n\
                   Subsystem sftp internal-sftp\nPrintMotd no\nPrintLastLog no";
        let host_key = self.dir.path("host_key");
        // From 9.8, sshd shuts out an address that has failed a few times.
        let penalties = env::var_os("TACITA_SSHD").map_or("", |_| "PerSourcePenalties no");
        // A block lasts to the end of the file.
        let (general, blocks) =
            settings.split_at(settings.find("Match ").unwrap_or(settings.len()));
        self.dir.write(
            "sshd_config",
            format!("{general}\n{own}\n{penalties}\nHostKey {}\n{blocks}\n", host_key.display()),
        );
        self.dir.write(
            "pam.d/sshd",
            format!("{auth}\naccount required pam_permit.so\nsession required pam_permit.so\n"),
        );
    }

    pub(crate) fn start_as_given(self, settings: &str, auth: &str) -> Self {
        self.configure(settings, auth);
        self.start_as_configured()
    }

    pub(crate) fn start_as_configured(mut self) -> Self {
        static CHOOSING_A_PORT: Mutex<()> = Mutex::new(());
        let _alone = CHOOSING_A_PORT.lock();
        self.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();

        let (port, directory) = (self.port, self.dir.path("").display().to_string());
        self.dir
            .write("known_hosts", format!("[127.0.0.1]:{port} {}", self.dir.read("host_key.pub")));
        self.dir.write("ssh_config", format!("Host host\nHostName 127.0.0.1\nPort {port}\nHost *\nUser alice\nUserKnownHostsFile {directory}known_hosts\n"));
        let start = format!(
            "exec ./inside /usr/sbin/sshd -D -p {port} -f {directory}sshd_config -E {directory}sshd.log"
        );
        self.sshd = Some(self.command(&start).spawn().unwrap());
        wait_until("sshd listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        self
    }

    pub(crate) fn sshd_process(&self) -> u32 {
        self.sshd.as_ref().unwrap().id()
    }

    /// Makes what `script` prints the user's `authorized_keys`.
    pub(crate) fn authorize(&self, user: &str, script: &str) {
        let file = format!("run/home/{user}/.ssh/authorized_keys");
        self.shell(&format!("rm -f {file}; {{ {script}\n}} > {file}; chmod 600 {file}; chown --reference run/home/{user} {file}"));
    }

    /// Writes the user's file of hosts.
    pub(crate) fn mark(&self, lines: &str) {
        self.shell("mkdir -p .config/tacita");
        self.dir.write(".config/tacita/hosts", lines);
    }

    /// A script in which `$T` is `tacita-ssh`, and `$S` is ssh, each with our configuration alone.
    pub(crate) fn command(&self, script: &str) -> Command {
        let binaries = Path::new(TACITA).parent().unwrap().display();
        let config = self.dir.path("ssh_config").display().to_string();
        let mut command = self.dir.command("setsid");
        command.args(["sh", "-ec", script]).env_clear();
        command.env("PATH", format!("{binaries}:{}", env::var("PATH").unwrap()));
        command.envs([("T", format!("tacita-ssh -F {config}")), ("S", format!("ssh -F {config}"))]);
        command.envs([
            ("HOME", self.dir.path("")),
            ("TMPDIR", self.dir.path("tmp")),
            ("TACITA_AGENT_SOCK", self.dir.path("agent/socket")),
        ]);
        command.env("TACITA_DELAY", "0");
        command
    }

    pub(crate) fn run(&self, script: &str) -> Output {
        let mut command = self.command(r#"exec timeout 120 sh -ec "$SCRIPT""#);
        Output::of(command.env("SCRIPT", script))
    }

    /// Runs a script that must succeed, and returns what it prints.
    #[track_caller]
    pub(crate) fn shell(&self, script: &str) -> String {
        let output = self.run(script);
        assert_eq!(output.code, 0, "{script}\n{}{}", output.stdout, output.stderr);
        output.stdout
    }

    /// Runs a script that must fail as ssh does, for the reason given.
    #[track_caller]
    pub(crate) fn assert_refused(&self, script: &str, reason: &str) {
        let output = self.run(script);
        assert_eq!((output.code, output.stdout.as_str()), (255, ""), "{script}\n{}", output.stderr);
        assert!(output.stderr.contains(reason), "expected {reason:?} in {:?}", output.stderr);
    }

    /// Waits until every client's processes have ended, and its private directory has gone.
    pub(crate) fn wait_until_nothing_is_left(&self) {
        let name = self.dir.path("").display().to_string();
        let find = format!("ls tmp | grep . || pgrep -af '{name}(ssh_[c]onfig|[t]mp/)'");
        wait_until("no client is left", || self.run(&find).code != 0);
    }

    /// The users that have a file of grants.
    pub(crate) fn grants(&self) -> Vec<String> {
        let entries = fs::read_dir(self.dir.path("run/tacita")).into_iter().flatten();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| !name.starts_with('.')).collect()
    }

    /// Whether sshd's log has the fingerprint or the text of the key in this `.pub` file.
    pub(crate) fn log_names(&self, public_key: &str) -> bool {
        let names = self.shell(&format!(
            "ssh-keygen -l -f {public_key} | cut -d ' ' -f 2; cut -d ' ' -f 2 {public_key}"
        ));
        let log = self.dir.read("sshd.log");
        names.lines().any(|name| log.contains(name))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.run("tacita ssh agent --stop");
        if let Some(mut sshd) = self.sshd.take() {
            sshd.kill().and_then(|()| sshd.wait()).unwrap();
        }
    }
}
