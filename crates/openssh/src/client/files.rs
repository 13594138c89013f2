//! Where the wrapper keeps its own files.

use std::env;
use std::path::PathBuf;

/// `tacita` in the directory that `variable` names, or else in `default` under `$HOME`.
pub(super) fn own_directory(variable: &str, default: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(default)))?.join("tacita"))
}
