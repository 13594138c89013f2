//! What to configure on a host, and what is wrong with its configuration. Nothing here changes a file.

mod audit;
mod config_file;
mod instructions;
mod obstacles;
mod ordinary;
mod pad;
mod plan;
mod sshd;
mod users;

pub use audit::audit;
pub use instructions::{instructions, instructions_with_ordinary_logins};
pub use ordinary::ordinary_keys;

/// For fuzzers: reads a file as a PAM service and as `sshd_config`, and `settings` as what `sshd -T` printed.
#[cfg(fuzzing)]
pub fn fuzz(service: &std::path::Path, settings: &str) {
    use crate::pam_service::{Stack, rules};

    rules(service, Stack::Auth).iter().flatten().for_each(|rule| drop(rule.config()));
    let _ = config_file::ConfigFile::read(service).map(|config| config.unmatched_port());
    let sshd = sshd::Sshd::parse(settings);
    drop((plan::keys_command(&sshd), ordinary::are_kept(&sshd)));
    drop((sshd.key_files(), sshd.key_types(), sshd.host_keys().count(), sshd.pam_file()));
}
