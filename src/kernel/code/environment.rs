//! The environment variables that change what a check runs.
//!
//! A check inherits the environment of whoever calls loopx. So an agent can narrow it, as with
//! `PYTEST_ADDOPTS='-k quick'`, and change no file. A run's record names such variables. Their values
//! are read only here, to pass over the settings that an ordinary shell has.

use crate::model::Text;

/// The most names that one run records.
const MAX_NAMES: usize = 10;

const RUST_TUNING: &[&str] = &[
    "-C",
    "-D",
    "warnings",
    "-Dwarnings",
    "-Ctarget-*",
    "-Clink*",
    "-Cdebuginfo=*",
    "target-*",
    "link*",
    "debuginfo=*",
];
const MAKE_TUNING: &[&str] = &[
    "-j*",
    "-l*",
    "-O*",
    "--job*",
    "--output-sync*",
    "--no-print-directory",
    "-s",
    "s",
    "w",
];
const NODE_TUNING: &[&str] = &[
    "--max*",
    "--no-warnings",
    "--no-deprecation",
    "--disable-warning=*",
    "--trace-*",
    "--use-*",
    "--dns-result-order=*",
    "--enable-source-maps",
    "--experimental-vm-modules",
    "--openssl-legacy-provider",
];
const GO_TUNING: &[&str] = &[
    "-mod=*",
    "-modcacherw",
    "-buildvcs*",
    "-trimpath",
    "-count=1",
    "-race",
    "-v",
];
const PYTEST_TUNING: &[&str] = &["-q*", "-v*", "-r*", "--color=*", "--tb=*", "--durations=*"];
const OFF: &[&str] = &["false", "no", "0"];

/// Each variable, with the words of its value that change nothing of what runs. A `*` stands for
/// any text. npm reads its settings in either case, so names are compared in upper case.
const VARIABLES: [(&str, &[&str]); 32] = [
    ("PYTEST_ADDOPTS", PYTEST_TUNING),
    ("PYTEST_PLUGINS", &[]),
    ("PYTHONOPTIMIZE", OFF),
    ("TOX_SKIP_ENV", &[]),
    ("NODE_OPTIONS", NODE_TUNING),
    ("NODE_TEST_CONTEXT", &[]),
    ("MOCHA_OPTIONS", &[]),
    ("NPM_CONFIG_NODE_OPTIONS", NODE_TUNING),
    ("NPM_CONFIG_SCRIPT_SHELL", &["*/sh", "*/bash", "sh", "bash"]),
    ("NPM_CONFIG_IGNORE_SCRIPTS", OFF),
    ("NPM_CONFIG_IF_PRESENT", OFF),
    ("NPM_CONFIG_WORKSPACE*", OFF),
    ("NPM_CONFIG_USERCONFIG", &["*npmrc"]),
    ("NPM_CONFIG_GLOBALCONFIG", &["*npmrc"]),
    ("GOFLAGS", GO_TUNING),
    ("MAKEFLAGS", MAKE_TUNING),
    ("GNUMAKEFLAGS", MAKE_TUNING),
    ("MAKEFILES", &[]),
    ("RUSTFLAGS", RUST_TUNING),
    ("RUSTDOCFLAGS", RUST_TUNING),
    ("CARGO_*_RUSTFLAGS", RUST_TUNING),
    ("CARGO_TARGET_*_RUNNER", &[]),
    ("CARGO_ALIAS_*", &[]),
    ("CARGO_PROFILE_*_DEBUG_ASSERTIONS", &["true"]),
    ("RUSTC_*WRAPPER", &["*sccache"]),
    ("NEXTEST_PROFILE", &["default", "ci"]),
    ("INSTA_UPDATE", &["no", "new", "auto"]),
    ("INSTA_FORCE_PASS", OFF),
    ("UPDATE_EXPECT", &[]),
    ("SPEC_OPTS", &[]),
    ("TESTOPTS", &["-v"]),
    ("MAVEN_ARGS", &["-B", "-q", "-T*", "-ntp"]),
];

/// The names of those variables that may change what a check runs.
pub fn changing_what_runs<'v>(variables: impl Iterator<Item = (&'v str, &'v str)>) -> Vec<Text> {
    let found = variables.filter(|(name, value)| changes_what_runs(name, value));
    let names = found.map(|(name, _)| Text::clipped(name));
    names.take(MAX_NAMES).collect()
}

fn changes_what_runs(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase().replace('-', "_");
    let Some((_, harmless)) = VARIABLES.iter().find(|(known, _)| fits(known, &name)) else {
        return false;
    };
    let words: Vec<&str> = value.split_whitespace().collect();
    for (index, word) in words.iter().enumerate() {
        // As in `-j 8`.
        let is_a_count = index > 0 && word.parse::<u32>().is_ok();
        if !is_a_count && !harmless.iter().any(|pattern| fits(pattern, word)) {
            return true;
        }
    }
    false
}

fn fits(pattern: &str, word: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => word.strip_prefix(start).is_some_and(|it| it.ends_with(end)),
        None => pattern == word,
    }
}

#[cfg(test)]
mod tests {
    use super::changes_what_runs;

    #[test]
    fn only_a_setting_that_changes_what_runs_is_named() {
        let named = [
            "PYTEST_ADDOPTS=-q -k quick",
            "PYTHONOPTIMIZE=1",
            "NODE_OPTIONS=--require ./quiet.js",
            "npm_config_script_shell=true",
            "npm_config_script-shell=/bin/true",
            "GOFLAGS=-run=None",
            "MAKEFLAGS=-n",
            "RUSTFLAGS=--cfg quick",
            "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER=true",
        ];
        let ordinary = [
            "PATH=/bin",
            "PYTEST_ADDOPTS=",
            "PYTEST_ADDOPTS=-q --color=yes",
            "NODE_OPTIONS=--max-old-space-size=4096",
            "npm_config_user_agent=npm/10 node/v22",
            "npm_config_userconfig=/home/ann/.npmrc",
            "npm_config_cache=/home/ann/.npm",
            "MAKEFLAGS=-j 8",
            "RUSTFLAGS=-C target-cpu=native -D warnings",
            "CARGO_TARGET_DIR=/tmp/target",
            "RUSTC_WRAPPER=/usr/bin/sccache",
        ];
        for (settings, expected) in [(&named[..], true), (&ordinary[..], false)] {
            for setting in settings {
                let (name, value) = setting.split_once('=').unwrap();
                assert_eq!(changes_what_runs(name, value), expected, "{setting}");
            }
        }
    }
}
