//! Turns a build of `tacita-web` into an ES module. With this, nobody has to install a tool of the matching version.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let [_, input, directory, name] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("give the WebAssembly file, a directory and a name");
    };
    (Bindgen::new().input_path(input).out_name(name).web(true)?)
        .typescript(true)
        .omit_default_module_path(true)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(directory)
}
