//! What to put back, so that the final code meets the tests that the goal began with.
//!
//! New tests are taken out too, since one can silence the others, as Mocha's `.only` or Go's
//! `TestMain` does. A check that cannot pass without them gets a second try with them: see
//! [`wants_new_tests`].

use std::collections::HashSet;

use crate::kernel::code::test_files::rust::RustFile;
use crate::kernel::code::test_files::{
    FileRole, MixedFormat, TestFiles, makefile, manifest, names,
};
use crate::model::{Change, Content, RepoPath, Run};

/// With these a check says that it has too few tests, and not that one of them failed.
const TOO_FEW_TESTS: [&str; 11] = [
    "no tests ran",
    "no tests found",
    "no test files found",
    "no tests to run",
    "deselected in",
    "coverage threshold",
    "not meet global threshold",
    "not meet threshold",
    "required test coverage",
    "less than fail-under",
    "no test target named",
];

/// With these a `conftest.py` chooses which tests run, or what counts as a pass.
const PYTEST_HOOKS: [&str; 3] = ["collect_ignore", "def pytest_", "skip"];

/// A path that differs between the goal's start and the final code.
pub struct ChangedFile {
    pub change: Change,
    /// Its text on each side, if its role is `Mixed`. None if it is absent or cannot be read.
    pub text_before: Option<String>,
    pub text_after: Option<String>,
}

/// What a path is to hold while the original tests run.
#[derive(Clone, Debug, PartialEq)]
pub struct PutBack {
    pub change: Change,
    pub original: Original,
    /// It only takes out new tests.
    pub only_adds_tests: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Original {
    /// The whole file as it was, or no file.
    Whole(Option<Content>),
    /// Today's file, with the checks' part as it was.
    Merged(String),
}

/// `start_paths` lists the code at the start. What the goal began with comes first in the result.
pub fn put_back(
    files: &TestFiles,
    changed: &[ChangedFile],
    start_paths: &[RepoPath],
) -> Vec<PutBack> {
    let planner = Planner::new(files, changed, start_paths);
    let mut plan: Vec<PutBack> = changed
        .iter()
        .filter_map(|file| planner.plan(file))
        .collect();
    plan.sort_by_key(|it| (it.only_adds_tests, it.change.before.is_none()));
    plan
}

/// Whether a check failed for want of the new tests: it found no tests, missed its coverage, or
/// asked for one of their files.
pub fn wants_new_tests(run: &Run, plan: &[PutBack]) -> bool {
    let output = run.tail.as_deref().unwrap_or_default();
    let lower_case = output.to_lowercase();
    let mut new_tests = plan.iter().filter(|it| it.only_adds_tests).peekable();
    if new_tests.peek().is_none() {
        return false;
    }
    TOO_FEW_TESTS
        .iter()
        .any(|phrase| lower_case.contains(phrase))
        || new_tests.any(|it| it.change.before.is_none() && output.contains(&*it.change.path))
}

/// Whether a change to what defines a check may leave it asking less from now on. One that only adds
/// lines to a script, or fixtures to pytest, does not.
pub fn may_ask_less(files: &TestFiles, file: &ChangedFile) -> bool {
    let path = &file.change.path;
    let before = file.text_before.as_deref().unwrap_or_default();
    let after = file.text_after.as_deref().unwrap_or_default();
    let mut later_lines = after.lines();
    let mut earlier_lines = before.lines();
    if !earlier_lines.all(|line| later_lines.any(|it| it == line)) {
        return true;
    }
    if names::parts(path).stem == "conftest" {
        let is_new = |words: &&str| after.matches(*words).count() > before.matches(*words).count();
        return PYTEST_HOOKS.iter().any(is_new);
    }
    !matches!(
        files.role_of(path),
        Some(FileRole::CheckInput | FileRole::Mixed(MixedFormat::Makefile))
    )
}

struct Planner<'a> {
    files: &'a TestFiles<'a>,
    start_paths: &'a [RepoPath],
    began_with_tests: bool,
    /// The names of the added source files, without their folders and extensions.
    new_sources: HashSet<&'a str>,
    /// The test functions in the changed Rust files that are compiled.
    rust_tests: Vec<(&'a RepoPath, HashSet<String>)>,
}

impl<'a> Planner<'a> {
    fn new(
        files: &'a TestFiles<'a>,
        changed: &'a [ChangedFile],
        start_paths: &'a [RepoPath],
    ) -> Self {
        let mut new_sources = HashSet::new();
        for ChangedFile { change, .. } in changed {
            if change.before.is_none() && files.role_of(&change.path).is_none() {
                new_sources.insert(names::parts(&change.path).stem);
            }
        }
        Self {
            files,
            start_paths,
            began_with_tests: files.has_tests_among(start_paths),
            new_sources,
            rust_tests: compiled_rust_tests(changed),
        }
    }

    fn plan(&self, file: &ChangedFile) -> Option<PutBack> {
        let change = &file.change;
        let is_new = change.before.is_none();
        let whole = |only_adds_tests| PutBack {
            change: change.clone(),
            original: Original::Whole(change.before.clone()),
            only_adds_tests,
        };
        match self.files.role_of(&change.path) {
            None if is_new && self.hides_go_tests(&change.path) => Some(whole(false)),
            None => None,
            Some(FileRole::Mixed(format)) => self.plan_mixed(file, format),
            Some(_) if !is_new => Some(whole(false)),
            Some(FileRole::CheckInput) => None,
            Some(_) if self.files.is_named(&change.path) => None,
            Some(FileRole::Test) => Some(whole(true)),
            // With no earlier tests, a runner's settings are only a part of the new ones.
            Some(FileRole::RunnerConfig) => Some(whole(
                !self.began_with_tests && !names::is_tool_config(&change.path),
            )),
        }
    }

    fn plan_mixed(&self, file: &ChangedFile, format: MixedFormat) -> Option<PutBack> {
        let change = &file.change;
        let start = file.text_before.as_deref().unwrap_or_default();
        let now = file.text_after.as_deref().unwrap_or_default();
        let is_new = change.before.is_none();
        let put_back = |original, only_adds_tests| PutBack {
            change: change.clone(),
            original,
            only_adds_tests,
        };
        let whole = || put_back(Original::Whole(change.before.clone()), false);
        let is_readable = (is_new || file.text_before.is_some()) && file.text_after.is_some();
        let merged = match format {
            MixedFormat::RustSource if !is_readable => None,
            MixedFormat::RustSource => {
                let (text, only_adds_tests) =
                    self.with_earlier_rust_tests(&change.path, start, now)?;
                return Some(put_back(Original::Merged(text), only_adds_tests));
            }
            _ if !is_readable => return Some(whole()),
            MixedFormat::Makefile if is_new && self.shadows_a_makefile(&change.path) => {
                return Some(whole());
            }
            MixedFormat::ViteConfig if is_new && self.began_with_tests => {
                return manifest::vite_config(start, now).map(|_| whole());
            }
            MixedFormat::Pyproject if !is_new || self.began_with_tests => {
                manifest::pyproject(start, now)
            }
            // A new package has no earlier check to keep.
            _ if is_new => None,
            MixedFormat::PackageJson => manifest::package_json(start, now, &self.files.named),
            MixedFormat::CargoToml => manifest::cargo_toml(start, now),
            MixedFormat::ViteConfig => manifest::vite_config(start, now),
            MixedFormat::Makefile => makefile::restored(start, now, &self.new_sources),
            MixedFormat::Pyproject => None,
        };
        Some(put_back(Original::Merged(merged?), false))
    }

    /// The file to check with, and whether that only takes out new tests. None if today's will do.
    fn with_earlier_rust_tests(
        &self,
        path: &RepoPath,
        start: &str,
        now: &str,
    ) -> Option<(String, bool)> {
        let first = RustFile::new(start);
        let today = RustFile::new(now);
        if today.has_the_tests_of(&first) {
            return None;
        }
        let kept = today.test_functions();
        let mut lost = first.test_functions();
        lost.retain(|function| !kept.contains(function));
        let has_moved = |function: &String| {
            let mut elsewhere = self.rust_tests.iter().filter(|(other, _)| *other != path);
            elsewhere.any(|(_, functions)| functions.contains(function))
        };
        // Tests that went unchanged with their code to another file would not compile here.
        if !lost.is_empty() && lost.iter().all(has_moved) {
            return None;
        }
        Some((today.with_tests_of(&first), lost.is_empty()))
    }

    /// make reads only one of its usual files, so a new one can replace another.
    fn shadows_a_makefile(&self, path: &str) -> bool {
        let new = names::parts(path);
        let is_beside = |other: &RepoPath| {
            let other = names::parts(other);
            other.folder == new.folder && names::MAKEFILES.contains(&other.name)
        };
        names::MAKEFILES.contains(&new.name) && self.start_paths.iter().any(is_beside)
    }

    /// `go test ./...` leaves out a folder that has a `go.mod` of its own.
    fn hides_go_tests(&self, path: &str) -> bool {
        let Some(folder) = path.strip_suffix("go.mod").filter(|it| it.ends_with('/')) else {
            return false;
        };
        let mut paths = self.start_paths.iter();
        paths.any(|it| it.starts_with(folder) && it.ends_with("_test.go"))
    }
}

/// A new file is compiled only if another one declares it as a module.
fn compiled_rust_tests(changed: &[ChangedFile]) -> Vec<(&RepoPath, HashSet<String>)> {
    let mut sources = vec![];
    for file in changed {
        if let Some(text) = &file.text_after
            && file.change.path.ends_with(".rs")
        {
            sources.push((&file.change, RustFile::new(text)));
        }
    }
    let mut tests = vec![];
    for (change, source) in sources.iter().filter(|(_, it)| it.has_tests()) {
        let path = names::parts(&change.path);
        let module = match path.stem {
            "mod" => names::parts(path.folder).name,
            stem => stem,
        };
        let is_compiled = change.before.is_some()
            || matches!(module, "lib" | "main")
            || sources.iter().any(|(_, other)| other.declares(module));
        if is_compiled {
            tests.push((&change.path, source.test_functions().into_iter().collect()));
        }
    }
    tests
}
