//! Which files make up a goal's checks, and what they were when the goal began.
//!
//! An agent can get a check to pass by changing the check. So the audit also runs the checks on the
//! final code with these files put back.
//!
//! - This file gives each path its [`FileRole`], and `names` has the names that it goes by.
//! - `manifest`, `makefile` and `rust` put back the check's part of a file that has other parts too.
//! - `plan` makes the list of all that is to be put back.

pub(super) mod makefile;
pub(super) mod manifest;
mod names;
pub mod plan;
pub mod rust;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use crate::model::{Goal, PathMatcher, RepoPath};

/// Besides white space, these can end a word in a command line.
const SEPARATORS: &str = "'\"`;&|<>()=:";

/// What a file is to the checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// A test, or its data.
    Test,
    /// A test runner finds it by its name, so adding one can change what runs.
    RunnerConfig,
    /// A check's script, or a linter's settings. A new one takes nothing from an earlier check.
    CheckInput,
    /// A part of it may belong to the checks.
    Mixed(MixedFormat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MixedFormat {
    PackageJson,
    CargoToml,
    Pyproject,
    ViteConfig,
    Makefile,
    RustSource,
}

/// The files of one goal's checks.
pub struct TestFiles<'a> {
    /// What the goal's `--test-files` match. They take the place of the usual names of tests.
    own: Option<PathMatcher<'a>>,
    /// The words of the goal's checks.
    named: HashSet<String>,
}

impl<'a> TestFiles<'a> {
    pub fn of(goal: &'a Goal) -> Self {
        let mut own = None;
        if !goal.test_files.is_empty() {
            own = PathMatcher::new(&goal.test_files).ok();
        }
        let checks = goal.validation_command.iter().chain(&goal.accept);
        let named = checks.flat_map(|check| words(check)).collect();
        Self { own, named }
    }

    /// None if the path is no part of a check.
    pub fn role_of(&self, path: &str) -> Option<FileRole> {
        if names::is_runner_config(path) {
            return Some(FileRole::RunnerConfig);
        }
        let format = names::mixed_format(path);
        let is_test = match &self.own {
            Some(own) => own.matches(path),
            // A manifest in a folder of tests may gain a dependency, as any other may.
            None => names::is_test(path) && format.is_none_or(|it| it == MixedFormat::RustSource),
        };
        if is_test {
            return Some(FileRole::Test);
        }
        if names::is_check_input(path, self.named.contains(path)) {
            return Some(FileRole::CheckInput);
        }
        format.map(FileRole::Mixed)
    }

    /// Whether code with these files has tests. A Rust package may have them in any source file.
    pub fn has_tests_among(&self, paths: &[RepoPath]) -> bool {
        let may_hold_tests = |path: &RepoPath| {
            matches!(
                self.role_of(path),
                Some(FileRole::Test | FileRole::Mixed(MixedFormat::CargoToml))
            )
        };
        paths.iter().any(may_hold_tests)
    }

    /// Whether a file that git ignores can change which tests run, unseen by any turn.
    pub fn hides_tests_if_ignored(&self, path: &str) -> bool {
        self.role_of(path) == Some(FileRole::RunnerConfig) && !names::is_tool_config(path)
    }

    /// Whether a check's command asks for this file: by its path, or as `cargo test --test` does.
    fn is_named(&self, path: &str) -> bool {
        let rust_test = path
            .strip_prefix("tests/")
            .and_then(|it| it.strip_suffix(".rs"));
        let is_cargos = |name: &str| self.named.contains("--test") && self.named.contains(name);
        self.named.contains(path) || rust_test.is_some_and(is_cargos)
    }
}

/// The words of a command that could be paths. It is split both as a shell would, which keeps a
/// quoted path whole, and at every separator, which finds a path inside `sh -c '…'` or `--file=…`.
pub fn words(command: &str) -> Vec<String> {
    let shell_words = shlex::split(command).unwrap_or_default();
    let pieces = command.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c));
    let all = shell_words.iter().map(String::as_str).chain(pieces);
    all.map(|word| word.trim_start_matches("./").to_owned())
        .collect()
}
