//! What to configure on a host, and what is wrong with its configuration. Nothing here changes a file.

mod audit;
mod instructions;
mod pam;
mod sshd;
mod users;

pub use audit::audit;
pub use instructions::instructions;

/// For fuzzers: reads a PAM service, and `settings` as what `sshd -T` printed.
#[cfg(fuzzing)]
pub fn fuzz(service: &std::path::Path, settings: &str) {
    pam::auth_rules(service).iter().flatten().for_each(|rule| drop(rule.config()));
    let sshd = sshd::Sshd::parse(settings);
    drop((sshd.key_files(), sshd.key_types(), sshd.host_keys().count(), sshd.pam_file()));
}
