//! The command line, end to end. They share a binary, since each binary is compiled and linked apart.

mod command_line;
mod common;
mod kemtls;
mod key_files;
mod limits;
mod pop;
mod released;
mod set;
mod ssh_login;
mod sshd;
