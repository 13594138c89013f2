//! Stands in for `ssh`, with a private login.

fn main() -> std::process::ExitCode {
    tacita_openssh::client::main(std::env::args_os().collect())
}
