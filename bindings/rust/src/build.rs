//! For a host's `build.rs`: compiles its registries into it.
//!
//! The `sidecar` program can then read them from the executable with `--registry`. A change to the
//! source, its pins or any other file that it includes causes a rebuild.
//!
//! ```no_run
//! gpu_sidecar::build::registry("registry.c")?;
//! # Ok::<(), std::io::Error>(())
//! ```

use crate::tools::{self, run};
use std::collections::hash_map::DefaultHasher;
use std::hash::{Hash, Hasher};
use std::{fs, io, mem, path::Path};

const HEADERS: [(&str, &str); 3] = [
    ("sidecar.h", include_str!("../../../include/sidecar.h")),
    (
        "sidecar_registry.h",
        include_str!("../../../include/sidecar_registry.h"),
    ),
    (
        "sidecar_test.h",
        include_str!("../../../include/sidecar_test.h"),
    ),
];

/// Compiles and links every registry that the C file `source` defines.
pub fn registry(source: impl AsRef<Path>) -> io::Result<()> {
    registry_with_flags(source, &[])
}

/// Like [`registry`], with more flags for the C compiler, such as `-I` and `-D`.
pub fn registry_with_flags(source: impl AsRef<Path>, flags: &[&str]) -> io::Result<()> {
    let source = Path::new(".").join(source);
    let mut hasher = DefaultHasher::new();
    (&source, flags).hash(&mut hasher);
    let name = format!("sidecar_registry_{:x}", hasher.finish());
    let work = tools::out_dir()?.join(&name);
    let (object, rule) = (work.join("registry.o"), work.join("registry.d"));

    fs::create_dir_all(&work)?;
    for (header, text) in HEADERS {
        fs::write(work.join(header), text)?;
    }
    run(tools::command(&tools::compiler()?)
        .args(flags)
        .args(["-c", "-fPIC", "-fno-lto", "-MD", "-MT", "object", "-MF"])
        .args([&rule, &source, Path::new("-o"), &object])
        .args([Path::new("-I"), &work]))?;
    run(tools::command(&tools::archiver())
        .arg("rcs")
        .args([work.join(format!("lib{name}.a")), object]))?;

    for path in prerequisites(&fs::read_to_string(rule)?) {
        if !Path::new(&path).starts_with(&work) {
            println!("cargo:rerun-if-changed={path}");
        }
    }
    println!("cargo:rustc-link-search=native={}", work.display());
    println!("cargo:rustc-link-lib=static={name}");
    Ok(())
}

/// The paths in a make rule that the compiler wrote.
fn prerequisites(rule: &str) -> Vec<String> {
    let rule = rule.replace("\\\n", " ").replace("$$", "$");
    let mut letters = rule.trim_start_matches("object:").chars().peekable();
    let (mut paths, mut path) = (Vec::new(), String::new());

    while let Some(letter) = letters.next() {
        match letter {
            '\\' => path.push(letters.next_if(|c| " \t#".contains(*c)).unwrap_or('\\')),
            ' ' | '\n' => paths.push(mem::take(&mut path)),
            _ => path.push(letter),
        }
    }
    paths.push(path);
    paths.retain(|path| !path.is_empty());
    paths
}
