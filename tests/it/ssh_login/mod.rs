//! Whole logins through OpenSSH's own ssh and sshd, on loopback.
//!
//! These need root, and the module from `cargo build -p pam-tacita` or at `$TACITA_PAM_MODULE`. If
//! `$TACITA_SSHD` is set, the sshd that is unpacked in that directory takes the place of the system's.

#![cfg(target_os = "linux")]

mod agent;
mod cheating_clients;
mod cheating_servers;
mod exposure;
mod fail_closed;
mod forge;
mod host;
mod logins;
mod other_logins;
mod restrictions;
mod round_trip;
mod setup;
mod sharing;
mod wrapper;
