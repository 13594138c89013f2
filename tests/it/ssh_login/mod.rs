//! Whole logins through OpenSSH's own ssh and sshd, on loopback.
//!
//! These need root, and the module from `cargo build -p pam-tacita` or at `$TACITA_PAM_MODULE`.

#![cfg(target_os = "linux")]

mod agent;
mod cheating_clients;
mod cheating_servers;
mod exposure;
mod fail_closed;
mod host;
mod logins;
mod restrictions;
mod setup;
mod wrapper;
