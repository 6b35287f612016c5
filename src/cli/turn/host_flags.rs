//! The options that say which host runs turns, and how.

use clap::{Args, ValueEnum};

use crate::cli::args::CapabilityArg;
use crate::cli::{Failure, Session};
use crate::host::run::Host;
use crate::model::{CommandLine, Span, listed};
use crate::runner::heartbeat::Limits;
use crate::runner::{Runner, Setup};

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum IterationContext {
    Fresh,
    Resume,
}

#[derive(Debug, Args)]
pub struct HostFlags {
    /// claude-code, codex, cursor, generic-cli or shell
    #[arg(long)]
    pub host: Option<Host>,
    /// End the host after this long
    #[arg(long, value_name = "N", default_value_t = 1800)]
    timeout_seconds: u64,
    /// Whether each turn starts a new conversation, or goes on in the last
    #[arg(long, value_name = "MODE", default_value = "fresh")]
    iteration_context: IterationContext,
    /// The length of the lease, which is renewed while the host works [default: 2700]
    #[arg(long, value_name = "N")]
    ttl_seconds: Option<u64>,
    /// Commit each settled turn's paths on the current branch
    #[arg(long)]
    commit_turns: bool,
    #[command(flatten)]
    capabilities: CapabilityArg,
    /// After `--`: the host's command, or further options for one that loopx knows
    #[arg(last = true, value_name = "ARGV")]
    argv: Vec<String>,
}

#[derive(Debug, Args)]
pub struct HeartbeatFlags {
    /// Stop after this many turns
    #[arg(long, value_name = "N")]
    max_turns: Option<u64>,
    /// Stop after this many ticks, quiet ones included
    #[arg(long, value_name = "N")]
    max_ticks: Option<u64>,
    /// Stop when nothing can be done now, and do not wait
    #[arg(long)]
    until_idle: bool,
    /// Sleep at most this long between quiet ticks; by default from 1 to 30 minutes
    #[arg(long, value_name = "N", requires_if("0", "max_ticks"))]
    interval_seconds: Option<u32>,
    /// Tells the owner of each new gate, stall or finished goal, in place of the goal's own
    #[arg(long, value_name = "CMD")]
    notify_command: Option<CommandLine>,
    #[command(flatten)]
    pub host: HostFlags,
}

impl HostFlags {
    pub fn setup(&self) -> Result<Setup, Failure> {
        let missing = || {
            clap::Error::raw(
                clap::error::ErrorKind::MissingRequiredArgument,
                "name the host: --host claude-code|codex|cursor|generic-cli|shell",
            )
        };
        let setup = self.setup_for(self.host.ok_or_else(missing)?);
        setup
            .check()
            .map_err(|invalid| clap::Error::raw(clap::error::ErrorKind::InvalidValue, invalid))?;
        Ok(setup)
    }

    pub fn setup_for(&self, host: Host) -> Setup {
        Setup {
            host,
            argv: self.argv.clone(),
            timeout: Span::seconds(self.timeout_seconds),
            ttl: self.ttl_seconds.map(Span::seconds),
            resume: self.iteration_context == IterationContext::Resume,
            commit_turns: self.commit_turns,
        }
    }

    pub fn start(&self, session: &mut Session, setup: Setup) -> Result<Runner, Failure> {
        session.options.capabilities = self.capabilities.available_capability.clone();
        Ok(Runner::start(
            session.env.clone(),
            session.options.clone(),
            setup,
        )?)
    }
}

impl HeartbeatFlags {
    pub fn limits(&self) -> Limits {
        Limits {
            max_turns: self.max_turns,
            max_ticks: self.max_ticks,
            until_idle: self.until_idle,
            interval: self
                .interval_seconds
                .map(|seconds| Span::seconds(seconds.into())),
            notify_command: self.notify_command.clone(),
        }
    }

    /// The same flags as words, for a scheduler to start the heartbeat with.
    pub fn words(&self, session: &Session) -> Vec<String> {
        fn text(value: Option<impl ToString>) -> Option<String> {
            value.as_ref().map(ToString::to_string)
        }
        let host = &self.host;
        let capabilities = &host.capabilities.available_capability;
        let valued = [
            ("goal-id", text(session.options.goal.as_ref())),
            ("agent-id", text(session.options.agent.as_ref())),
            ("host", text(host.host)),
            ("timeout-seconds", text(Some(host.timeout_seconds))),
            (
                "iteration-context",
                text((host.iteration_context == IterationContext::Resume).then_some("resume")),
            ),
            ("ttl-seconds", text(host.ttl_seconds)),
            (
                "available-capability",
                (!capabilities.is_empty())
                    .then(|| listed(capabilities, usize::MAX).replace(' ', "")),
            ),
            ("max-turns", text(self.max_turns)),
            ("max-ticks", text(self.max_ticks)),
            ("interval-seconds", text(self.interval_seconds)),
            ("notify-command", text(self.notify_command.as_ref())),
        ];
        let switches = [
            ("--until-idle", self.until_idle),
            ("--commit-turns", host.commit_turns),
            ("--", !host.argv.is_empty()),
        ];
        let valued = valued
            .into_iter()
            .filter_map(|(name, value)| Some([format!("--{name}"), value?]))
            .flatten();
        valued
            .chain(
                switches
                    .into_iter()
                    .filter(|(_, on)| *on)
                    .map(|(name, _)| name.to_owned()),
            )
            .chain(host.argv.iter().cloned())
            .collect()
    }
}
