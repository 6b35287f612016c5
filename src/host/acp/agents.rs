//! The agents that loopx starts over the protocol, and what is particular to each.

use serde_json::{Value, json};

use crate::host::acp::session::AcpSession;
use crate::host::run::{Adapter, HostCommand, HostProfile, HostTurn, Restraint, Session};
use crate::ops::Result;

pub struct AcpAgent {
    profile: HostProfile,
    /// What makes it speak the protocol, and ask before it acts.
    command: fn(&HostTurn) -> HostCommand,
    tokens: TokenReport,
}

/// How an agent's tokens can be known. The protocol does not say yet.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum TokenReport {
    /// The reply to a prompt has all of them, if it has any.
    InReply,
    /// So it does, and each `usage_update` also gives those of one call of the model.
    ForEachCall,
    /// The reply has only those of the last call.
    OfLastCall,
}

pub const ANY: AcpAgent = AcpAgent {
    profile: HostProfile {
        programs: &[],
        answers_by_exit_code: false,
        reports_steps: true,
        restraint: Restraint::Asks,
        oldest_version: None,
        version_program: None,
    },
    command: |_| HostCommand::default(),
    tokens: TokenReport::InReply,
};

pub const GEMINI: AcpAgent = AcpAgent {
    profile: HostProfile {
        programs: &["gemini"],
        oldest_version: Some("0.72.0"),
        ..ANY.profile
    },
    command: |_| HostCommand {
        arguments: vec!["--acp".to_owned()],
        ..HostCommand::default()
    },
    tokens: TokenReport::ForEachCall,
};

pub const OPENCODE: AcpAgent = AcpAgent {
    profile: HostProfile {
        programs: &["opencode"],
        oldest_version: Some("1.19.5"),
        ..ANY.profile
    },
    command: opencode_command,
    tokens: TokenReport::OfLastCall,
};

/// Pi speaks the protocol through an adapter, which does not say its version.
pub const PI: AcpAgent = AcpAgent {
    profile: HostProfile {
        programs: &["pi-acp"],
        restraint: Restraint::Nothing,
        oldest_version: Some("1.10.0"),
        version_program: Some("pi"),
        ..ANY.profile
    },
    ..ANY
};

impl Adapter for AcpAgent {
    fn profile(&self) -> HostProfile {
        self.profile
    }

    fn start<'a>(&self, turn: &'a HostTurn<'a>) -> Result<(HostCommand, Box<dyn Session + 'a>)> {
        let mut command = (self.command)(turn);
        command.arguments.extend_from_slice(turn.options);
        let session = AcpSession::new(turn, self.tokens)?;
        Ok((command, Box::new(session)))
    }
}

/// By default OpenCode asks for nothing, and it ends its turn at the first no. A subagent's requests
/// never reach the client, so it gets no subagents.
fn opencode_command(turn: &HostTurn) -> HostCommand {
    const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
    let users = turn.ctx.env().var(CONFIG).unwrap_or("");
    let mut config: Value = serde_json::from_str(users).unwrap_or_default();
    let permission = json!({
        "edit": "ask", "bash": "ask", "webfetch": "ask", "external_directory": "ask", "task": "deny",
    });
    // A project's setting for the agent would win over the general one.
    set(
        &mut config,
        &["agent", "build", "permission"],
        permission.clone(),
    );
    set(&mut config, &["permission"], permission);
    set(
        &mut config,
        &["experimental", "continue_loop_on_deny"],
        true.into(),
    );
    HostCommand {
        arguments: vec!["acp".to_owned()],
        variables: vec![(CONFIG, config.to_string())],
        stdin: None,
    }
}

fn set(mut place: &mut Value, keys: &[&str], value: Value) {
    for key in keys {
        if !place.is_object() {
            *place = json!({});
        }
        place = &mut place[key];
    }
    *place = value;
}
