//! What a goal stores for `issue-fix`.

use crate::capability::issue_fix::IssueFix;
use crate::capability::pull_request::PullTarget;
use crate::capability::workflow::{BuiltInWorkflow, WorkflowSettings, setting_texts};
use crate::model::{CommandLine, Invalid, Span, WorkflowConfig};

pub struct IssueFixSettings {
    /// Its repository has the issue too.
    pub target: PullTarget,
    pub issue: u64,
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
        let issue = config.setting("issue")?;
        let target = PullTarget {
            repo: config.setting("repo")?,
            remote: config.setting("remote")?,
            head: config.setting("head")?,
            base: config.setting("base")?,
            tracking: config.setting("tracking")?,
            title: config.setting("title")?,
            fixes: Some(issue),
            merge_check: Some(check.clone()),
        };
        Ok(Self {
            target,
            issue,
            check: check.clone(),
            reproduction: reproduction.clone(),
            cadence: config.cadence,
        })
    }

    fn to_config(&self) -> Result<WorkflowConfig, Invalid> {
        Ok(WorkflowConfig {
            name: IssueFix::NAME.parse()?,
            settings: setting_texts(&[
                ("repo", &self.target.repo),
                ("issue", &self.issue),
                ("remote", &self.target.remote),
                ("head", &self.target.head),
                ("base", &self.target.base),
                ("tracking", &self.target.tracking),
                ("title", &self.target.title),
            ]),
            commands: vec![self.check.clone(), self.reproduction.clone()],
            cadence: self.cadence,
        })
    }
}
