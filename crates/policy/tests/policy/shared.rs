//! The `shared` folder beside the workspace.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub fn shared(name: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    if !folder.exists() {
        assert!(!env::var("CI").is_ok_and(|ci| ci == "true"), "CI needs ../shared/{name}");
        // The harness hides what `eprintln!` prints in a test that passes.
        writeln!(io::stderr(), "skipped: ../shared/{name} is absent").unwrap();
        return None;
    }
    Some(folder.join(name))
}
