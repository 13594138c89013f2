//! What to configure on a host, and what is wrong with its configuration. Nothing here changes a file.

mod audit;
mod instructions;
mod pam;
mod sshd;
mod users;

pub use audit::audit;
pub use instructions::instructions;
