//! Installing the npm packages that the opt-in tests drive.

use std::fs;
use std::process::Command;

use serde_json::Value;

use super::process::Ran;

/// Installs packages, each a name and an exact version, unless they are in the folder already.
/// None of their install scripts is run.
pub fn npm_install(folder: &str, packages: &[(&str, &str)]) {
    if packages
        .iter()
        .all(|(name, version)| is_installed(folder, name, version))
    {
        return;
    }
    fs::create_dir_all(folder).unwrap();
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund"]);
    npm.args(["--prefix", folder]);
    for (name, version) in packages {
        npm.arg(format!("{name}@{version}"));
    }
    Ran::of(&mut npm).succeeded();
}

fn is_installed(folder: &str, name: &str, version: &str) -> bool {
    let manifest =
        fs::read(format!("{folder}/node_modules/{name}/package.json")).unwrap_or_default();
    serde_json::from_slice::<Value>(&manifest).is_ok_and(|manifest| manifest["version"] == version)
}
