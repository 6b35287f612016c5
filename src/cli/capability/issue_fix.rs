//! `capability start issue-fix`.

use clap::Args;

use crate::capability::issue_fix::{self, Request};
use crate::capability::provider::github::{Branch, Reference};
use crate::cli::Failure;
use crate::cli::argv::TEXT;
use crate::cli::goal::flags::GoalFlags;
use crate::model::{CommandLine, Span, Text};
use crate::ops::Context;
use crate::ops::goal::NewGoal;

#[derive(Debug, Args)]
pub struct IssueFixArgs {
    /// The issue: its number, OWNER/NAME#NUMBER or its address
    issue: Reference,
    /// Must fail before the fix, and pass after it
    #[arg(long, value_name = "CMD")]
    check: CommandLine,
    /// The remote to push to, which may be a fork
    #[arg(long, value_name = "NAME", default_value = "origin")]
    remote: Branch,
    /// The branch to push to [default: fix/issue-NUMBER]
    #[arg(long, value_name = "NAME")]
    branch: Option<Branch>,
    /// The branch to merge into [default: the repository's default]
    #[arg(long, value_name = "NAME")]
    base: Option<Branch>,
    /// The pull request's title [default: Fix issue #NUMBER]
    #[arg(long, value_name = TEXT)]
    title: Option<Text>,
    /// How often to look at the pull request
    #[arg(long, value_name = "DURATION", default_value = "5m")]
    cadence: Span,
    #[command(flatten)]
    flags: GoalFlags,
}

impl IssueFixArgs {
    pub fn goal(self, ctx: &Context) -> Result<NewGoal, Failure> {
        let Self {
            issue,
            check,
            remote,
            branch,
            base,
            title,
            cadence,
            flags,
        } = self;
        let request = Request {
            issue,
            check,
            remote,
            branch,
            base,
            title,
            cadence,
        };
        Ok(issue_fix::goal(ctx, request, flags.read(ctx.env())?)?)
    }
}
