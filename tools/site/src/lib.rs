//! Builds a crate of this workspace for the browser, and installs the compiler's target for that if need be.

use std::error::Error;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use wasm_bindgen_cli_support::Bindgen;

const TARGET: &str = "wasm32-unknown-unknown";
/// conda-forge's compiler and its wasm library must be the same version.
const CONDA_RUST: &str = "1.96";

/// The workspace's root.
pub fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// Where cargo builds.
pub fn target_dir() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from)
}

fn succeeds(command: &mut Command) -> bool {
    command.status().is_ok_and(|status| status.success())
}

fn has_target(rustc: impl Into<OsString>) -> bool {
    let answer = Command::new(rustc.into()).args(["--print", "target-libdir", "--target", TARGET]).output();
    answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_dir())
}

/// A cargo that can build for the browser: the usual one, or else one from conda-forge.
///
/// # Errors
/// If there is none, and none can be installed.
pub fn cargo() -> Result<Command, Box<dyn Error>> {
    let spare = target_dir().join("tools/wasm");
    let spare_rustc = spare.join("bin/rustc");
    let add_target = || succeeds(Command::new("rustup").args(["target", "add", TARGET]));
    if has_target("rustc") || (!has_target(&spare_rustc) && add_target()) {
        return Ok(Command::new("cargo"));
    }
    let packages = [format!("rust={CONDA_RUST}"), format!("rust-std-{TARGET}={CONDA_RUST}")];
    let mut install = Command::new("micromamba");
    install.args(["create", "-q", "-y", "-c", "conda-forge", "-p"]).arg(&spare).args(packages);
    if !has_target(&spare_rustc) && !succeeds(&mut install) {
        return Err(format!("this Rust cannot build for a browser; run `rustup target add {TARGET}`").into());
    }
    let mut path = vec![spare.join("bin")];
    path.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    let mut cargo = Command::new(spare.join("bin/cargo"));
    cargo.env("PATH", std::env::join_paths(path)?);
    Ok(cargo)
}

/// Builds the library of `package`, and writes `game.js` and all that it loads into `site`.
///
/// # Errors
/// If the build fails, or `site` cannot be written.
pub fn build(package: &str, site: &Path) -> Result<(), Box<dyn Error>> {
    // A folder of its own, since another compiler would have the native build start again.
    let built = std::path::absolute(target_dir().join("wasm"))?;
    let mut cargo = cargo()?;
    cargo.current_dir(root()).args(["build", "--lib", "--profile", "web", "--target", TARGET, "-p", package]);
    if !succeeds(cargo.arg("--target-dir").arg(&built)) {
        return Err(format!("{package} did not build for the browser").into());
    }
    bind(&built.join(TARGET).join("web").join(package.replace('-', "_")).with_extension("wasm"), site)
}

/// Writes `game.js` for a built `module`, and all that it loads, into `site`.
///
/// # Errors
/// If the module is for another version of wasm-bindgen, or `site` cannot be written.
pub fn bind(module: &Path, site: &Path) -> Result<(), Box<dyn Error>> {
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).web(true)?.omit_default_module_path(false);
    bindgen.out_name("game").remove_name_section(true).generate(site)?;
    Ok(())
}
