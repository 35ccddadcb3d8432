//! Runs build tools, for this crate's build script and for the helper that a host's script calls.

use std::{env, io, path::PathBuf, process::Command};

pub fn failure(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::Other, message)
}

/// Reads an environment variable, and has Cargo run the script again when it changes.
pub fn variable(name: &str) -> Option<String> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Reads a variable such as `CC`, or one of the forms that name it for Cargo's target.
pub fn target_variable(name: &str) -> Option<String> {
    let target = env::var("TARGET").unwrap_or_default().replace('-', "_");
    let kind = if is_cross() { "TARGET" } else { "HOST" };
    variable(&format!("{name}_{target}"))
        .or_else(|| variable(&format!("{kind}_{name}")))
        .or_else(|| variable(name))
}

pub fn is_cross() -> bool {
    env::var_os("TARGET") != env::var_os("HOST")
}

/// The C compiler for Cargo's target. As in make, it may be several words.
pub fn compiler() -> io::Result<String> {
    match target_variable("CC") {
        Some(compiler) => Ok(compiler),
        None if is_cross() => env::var("RUSTC_LINKER")
            .map_err(|_| failure("no C compiler is named for the target; set TARGET_CC".into())),
        None => Ok("cc".into()),
    }
}

pub fn archiver() -> String {
    target_variable("AR").unwrap_or_else(|| "ar".into())
}

pub fn out_dir() -> io::Result<PathBuf> {
    env::var_os("OUT_DIR")
        .map(PathBuf::from)
        .ok_or_else(|| failure("OUT_DIR is not set; call this from build.rs".into()))
}

/// A command whose program and first arguments are the words of `line`.
pub fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

/// Returns what the command prints. What it says about a failure goes to Cargo's log.
pub fn run(command: &mut Command) -> io::Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let done = command
        .output()
        .map_err(|error| failure(format!("cannot run {program}: {error}; install it")))?;
    if !done.status.success() {
        eprintln!("{command:?}\n{}", String::from_utf8_lossy(&done.stderr));
        return Err(failure(format!("{program} failed; see its message above")));
    }
    Ok(String::from_utf8_lossy(&done.stdout).trim().into())
}
