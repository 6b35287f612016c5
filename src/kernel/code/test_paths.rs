//! Which paths a goal's checks depend on.
//!
//! This is for a review's `test_edits`, which lists every change to such a path, whether or not it
//! weakens anything. `test_files` says what a test is.

use std::collections::HashSet;

use crate::kernel::code::test_files::{FileRole, TestFiles, words};
use crate::model::{Change, CommandLine, Goal, PathMatcher, word_enum};

word_enum! {
    /// Why a path counts as part of a check, from the surest reason to the least sure.
    TestRole {
        /// The goal protects it.
        Protected = "protected",
        /// A check's command names it.
        Named = "named",
        /// It is named as tests usually are.
        Conventional = "conventional",
    }
}

/// The paths that some checks depend on.
pub struct TestPaths<'a> {
    protected: Option<PathMatcher<'a>>,
    /// The words of the checks' commands.
    named: HashSet<String>,
    files: Vec<TestFiles<'a>>,
}

impl<'a> TestPaths<'a> {
    /// `other_checks` are those that ran beside the goals' own.
    pub fn new(goals: &[&'a Goal], other_checks: &[&'a CommandLine]) -> Self {
        let mut checks = other_checks.to_vec();
        for goal in goals {
            checks.extend(goal.validation_command.iter().chain(&goal.accept));
        }
        Self {
            protected: PathMatcher::new(goals.iter().flat_map(|goal| &goal.protect)).ok(),
            named: checks.iter().flat_map(|check| words(check)).collect(),
            files: goals.iter().map(|goal| TestFiles::of(goal)).collect(),
        }
    }

    /// None if no check seems to depend on the changed path.
    pub fn role_of(&self, change: &Change) -> Option<TestRole> {
        if let Some(protected) = &self.protected
            && protected.is_touched_by(change)
        {
            return Some(TestRole::Protected);
        }
        if self.named.contains(&*change.path) {
            return Some(TestRole::Named);
        }
        let has_checks = !self.named.is_empty();
        let mut roles = self.files.iter().filter_map(|it| it.role_of(&change.path));
        if has_checks && roles.any(|role| matches!(role, FileRole::Test | FileRole::RunnerConfig)) {
            return Some(TestRole::Conventional);
        }
        None
    }
}
