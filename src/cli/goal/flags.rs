//! The goal flags, which `start-goal` and `configure-goal` share.

use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;

use crate::cli::argv::{self, TEXT};
use crate::import;
use crate::model::{Compute, Cost, Invalid, Quota, Span, Terms, Text};
use crate::ops::goal::NewGoal;
use crate::sys::Env;

#[derive(Debug, Args)]
pub struct GoalFlags {
    /// The objective
    #[arg(long, value_name = TEXT)]
    goal_text: Option<Text>,
    /// Read the goal from a YAML or JSON file, or - for stdin; flags override it
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Where agents may write; with none the goal is read-only
    #[arg(long, value_name = "GLOB")]
    write_scope: Vec<String>,
    /// What agents may not change, even inside the scope
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Something that is not to be done
    #[arg(long, value_name = TEXT)]
    non_goal: Vec<String>,
    /// A check that runs at every completion
    #[arg(long, value_name = "CMD")]
    validation_command: Option<String>,
    /// A check that must pass at the audit
    #[arg(long, value_name = "CMD")]
    accept: Vec<String>,
    /// Something for the owner to judge at the audit
    #[arg(long, value_name = TEXT)]
    criterion: Vec<String>,
    /// The time limit of each check [default: 30m]
    #[arg(long, value_name = "DURATION", value_parser = seconds_or_span)]
    check_timeout: Option<Span>,
    /// Authorise agents' checks that start with these arguments; they run without a shell
    #[arg(long, value_name = "PREFIX")]
    allow_command: Vec<String>,
    /// Commands that need a gate, beside pushing, publishing and deleting outside the worktree
    #[arg(long, value_name = "PREFIX")]
    guard_command: Vec<String>,
    /// Tells the owner of each new gate, stall or finished goal
    #[arg(long, value_name = "CMD")]
    notify_command: Option<String>,
    /// Let agents record answers that the owner gave in chat
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    allow_relay: Option<bool>,
    /// Commit each hosted turn's changes on the current branch
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    commit_turns: Option<bool>,
    /// The share of the window that agents may work, such as 0.4 or 40% [default: 1]
    #[arg(long, value_name = "F")]
    quota_compute: Option<Compute>,
    /// The length of the sliding window [default: 24]
    #[arg(long, value_name = "N")]
    quota_window_hours: Option<u32>,
    /// The length of a slot [default: 1]
    #[arg(long, value_name = "N")]
    quota_slot_minutes: Option<u32>,
    /// Turns in a window [default: 100]
    #[arg(long, value_name = "N")]
    quota_turns: Option<u64>,
    /// Tokens in a window; 0 for no limit
    #[arg(long, value_name = "N")]
    quota_tokens: Option<u64>,
    /// Cost in a window; 0 for no limit
    #[arg(long, value_name = "X")]
    quota_cost: Option<Cost>,
}

fn seconds_or_span(text: &str) -> Result<Span, Invalid> {
    text.parse::<u32>()
        .map(|seconds| Span::seconds(seconds.into()))
        .or_else(|_| text.parse())
}

/// None if the flag was not given. An empty value gives an empty list.
pub fn list<T: FromStr<Err = Invalid>>(
    flag: &str,
    values: impl IntoIterator<Item = String>,
) -> Result<Option<Vec<T>>, Invalid> {
    let values: Vec<String> = values.into_iter().collect();
    let parsed = values
        .iter()
        .filter(|value| !value.trim().is_empty())
        .map(|value| value.parse().map_err(|invalid: Invalid| invalid.at(flag)));
    (!values.is_empty()).then(|| parsed.collect()).transpose()
}

impl GoalFlags {
    pub fn read(self, env: &Env) -> Result<NewGoal, Invalid> {
        let from_file = |name: &PathBuf| {
            import::goal::parse(&argv::read_file(env, name)?)
                .map_err(|invalid| invalid.at(name.display()))
        };
        let NewGoal {
            id,
            terms: file,
            todos,
        } = self
            .from
            .as_ref()
            .map(from_file)
            .transpose()?
            .unwrap_or_default();
        let terms = Terms {
            objective: self.goal_text.or(file.objective),
            non_goals: list("--non-goal", self.non_goal)?.or(file.non_goals),
            write_scope: list("--write-scope", self.write_scope)?.or(file.write_scope),
            protect: list("--protect", self.protect)?.or(file.protect),
            validation_command: list("--validation-command", self.validation_command)?
                .or(file.validation_command),
            accept: list("--accept", self.accept)?.or(file.accept),
            criteria: list("--criterion", self.criterion)?.or(file.criteria),
            check_timeout: self.check_timeout.or(file.check_timeout),
            allow_commands: list("--allow-command", self.allow_command)?.or(file.allow_commands),
            guard_commands: list("--guard-command", self.guard_command)?.or(file.guard_commands),
            notify_command: list("--notify-command", self.notify_command)?.or(file.notify_command),
            allow_relay: self.allow_relay.or(file.allow_relay),
            commit_turns: self.commit_turns.or(file.commit_turns),
            quota: Quota {
                compute: self.quota_compute,
                window_hours: self.quota_window_hours,
                slot_minutes: self.quota_slot_minutes,
                turns: self.quota_turns,
                tokens: self.quota_tokens,
                cost: self.quota_cost,
            }
            .or(file.quota),
            workflow: None,
        };
        Ok(NewGoal { id, terms, todos })
    }
}
