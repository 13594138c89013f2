//! Turns on the entry points in the command line's source, as `cargo fuzz` would, so that lints see them.

fn main() {
    println!("cargo::rustc-cfg=fuzzing");
}
