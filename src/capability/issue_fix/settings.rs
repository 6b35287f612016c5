//! What a goal stores for `issue-fix`.

use crate::capability::issue_fix::IssueFix;
use crate::capability::provider::github::{GithubRepo, PullHead};
use crate::capability::workflow::{BuiltInWorkflow, WorkflowSettings, setting_texts};
use crate::model::{CommandLine, GitName, Invalid, Span, Text, WorkflowConfig};

pub struct IssueFixSettings {
    /// The repository that has the issue, and gets the pull request.
    pub repo: GithubRepo,
    pub issue: u64,
    /// The remote to which the branch is pushed. It may be a fork.
    pub remote: GitName,
    pub head: PullHead,
    pub base: GitName,
    /// The base as this clone knows it, such as `origin/main`.
    pub tracking: GitName,
    /// The pull request's title.
    pub title: Text,
    /// The owner's check, which fails before the fix and passes after it.
    pub check: CommandLine,
    /// Passes when `check` runs and fails.
    pub reproduction: CommandLine,
    pub cadence: Span,
}

impl WorkflowSettings for IssueFixSettings {
    fn from_config(config: &WorkflowConfig) -> Result<Self, Invalid> {
        let [check, reproduction] = &config.commands[..] else {
            return Err(Invalid::new(
                "the goal's capability must have the check and its reproduction",
            ));
        };
        Ok(Self {
            repo: config.setting("repo")?,
            issue: config.setting("issue")?,
            remote: config.setting("remote")?,
            head: config.setting("head")?,
            base: config.setting("base")?,
            tracking: config.setting("tracking")?,
            title: config.setting("title")?,
            check: check.clone(),
            reproduction: reproduction.clone(),
            cadence: config.cadence,
        })
    }

    fn to_config(&self) -> Result<WorkflowConfig, Invalid> {
        Ok(WorkflowConfig {
            name: IssueFix::NAME.parse()?,
            settings: setting_texts(&[
                ("repo", &self.repo),
                ("issue", &self.issue),
                ("remote", &self.remote),
                ("head", &self.head),
                ("base", &self.base),
                ("tracking", &self.tracking),
                ("title", &self.title),
            ]),
            commands: vec![self.check.clone(), self.reproduction.clone()],
            cadence: self.cadence,
        })
    }
}
