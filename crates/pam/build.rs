//! Keeps the module mapped once it is loaded.

fn main() {
    // PAM unloads its modules, while Rust and AWS-LC leave destructors to run when a thread ends.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
