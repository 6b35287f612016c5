//! `capability`.

mod benchmark;
pub mod extension;
mod issue_fix;
mod pr_review;

use clap::{Args, Subcommand};

use crate::capability::registry;
use crate::cli::goal::flags::GoalFlags;
use crate::cli::{Failure, Outcome, Session, goal};
use crate::model::{Digest, Invalid, Text, WorkflowName};
use crate::ops::Context;
use crate::ops::goal::NewGoal;
use crate::view::render::Template;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum CapabilityCommand {
    /// List the capabilities and providers, and whether each is ready
    List,
    /// Show a capability, and what it has seen for each of its goals
    Show {
        /// The capability
        name: WorkflowName,
    },
    /// Start a goal that a capability or an extension steers
    Start(Box<StartArgs>),
    /// Print the review that a gate is to post, unless it is stale
    #[command(hide = true)]
    ReviewText {
        /// Of the text
        digest: Digest,
    },
}

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct StartArgs {
    #[command(subcommand)]
    built_in: Option<BuiltIn>,
    /// An installed extension
    #[arg(required = true)]
    name: Option<WorkflowName>,
    /// A setting for the extension
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, Text)>,
    #[command(flatten)]
    flags: GoalFlags,
}

#[derive(Debug, Subcommand)]
enum BuiltIn {
    /// Improve a metric by experiments, up to a target or a plateau
    Benchmark(benchmark::BenchmarkArgs),
    /// Review a pull request, read-only, and post the findings through a gate
    PrReview(pr_review::PrReviewArgs),
    /// Reproduce and fix a GitHub issue, and follow its pull request until it is merged
    IssueFix(issue_fix::IssueFixArgs),
}

fn setting(text: &str) -> Result<(String, Text), Invalid> {
    let (name, value) = text
        .split_once('=')
        .ok_or_else(|| Invalid::not(text, "NAME=VALUE"))?;
    Ok((name.parse::<WorkflowName>()?.to_string(), value.parse()?))
}

impl StartArgs {
    fn goal(self, ctx: &Context) -> Result<NewGoal, Failure> {
        match (self.built_in, self.name) {
            (Some(built_in), _) => match built_in {
                BuiltIn::Benchmark(args) => args.goal(ctx),
                BuiltIn::PrReview(args) => args.goal(ctx),
                BuiltIn::IssueFix(args) => args.goal(ctx),
            },
            (_, Some(name)) if !registry::is_built_in(&name) => {
                Ok(crate::capability::extension::goal(
                    ctx,
                    &name,
                    self.set.into_iter().collect(),
                    self.flags.read(ctx.env())?,
                )?)
            }
            _ => Err(Invalid::new(
                "put the capability's name right after `capability start`, before any option",
            )
            .into()),
        }
    }
}

impl CapabilityCommand {
    pub(super) fn run(self, session: &mut Session) -> Outcome {
        let ctx = session.open()?;
        match self {
            Self::List => session.ui.show(
                &registry::list(&ctx, &ctx.read_or_empty()?.state),
                Template::Capabilities,
            ),
            Self::Show { name } => session.ui.show(
                &registry::show(&ctx, &ctx.read_or_empty()?.state, &name)?,
                Template::Capability,
            ),
            Self::ReviewText { digest } => pr_review::text(session, &ctx, &digest),
            Self::Start(args) => {
                let request = crate::ops::goal::start::StartGoalRequest {
                    goal: args.goal(&ctx)?,
                };
                let find_imports = crate::import::offer::commands;
                let response = crate::ops::goal::start::start_goal(&ctx, &request, find_imports)?;
                goal::show_started(session, &response)
            }
        }
    }
}
