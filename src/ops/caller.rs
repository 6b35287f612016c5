//! Who is calling: the caller's name, and whether it is the owner.
//!
//! It is read from the environment, so it stops mistakes and overreach but not a determined agent.
//! Only an owner key that the agent cannot use stops that.

use crate::kernel::turn::review::Reviewer;
use crate::model::AgentId;
use crate::ops::{Frontend, Options, Result};
use crate::sys::Env;

/// The variable in which Codex names its conversation.
pub const CODEX_THREAD: &str = "CODEX_THREAD_ID";

/// Variables that hold a host's conversation id, with the host's name.
const CONVERSATIONS: [(&str, &str); 4] = [
    ("CLAUDE_CODE_SESSION_ID", "claude"),
    (CODEX_THREAD, "codex"),
    ("CODEX_SESSION_ID", "codex"),
    ("CURSOR_CONVERSATION_ID", "cursor"),
];

/// Other variables that only an agent's shell has.
const MARKERS: [&str; 12] = [
    "LOOPX_AGENT_ID",
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CODEX_CI",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_TOOL_CALL_ID",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCODE",
    "SANDBOX_RUNTIME",
];

/// The variables that mark a host's shell.
pub fn host_variables() -> impl Iterator<Item = &'static str> {
    MARKERS
        .into_iter()
        .chain(CONVERSATIONS.map(|(name, _)| name))
}

/// The option or variable that marks the caller as an agent, if any does.
pub fn agent_marker(env: &Env, options: &Options) -> Option<&'static str> {
    if options.agent.is_some() {
        return Some("--agent-id");
    }
    let mut variables = host_variables().chain(["LOOPX_CHILD"]);
    variables.find(|name| env.var(name).is_some())
}

/// The owner sits at a terminal or says that it is the owner, and bears no mark of an agent.
pub fn is_owner(env: &Env, options: &Options) -> bool {
    let says_so = options.as_owner || matches!(env.var("LOOPX_AS_OWNER"), Some("1" | "true"));
    let is_a_persons_frontend = matches!(options.frontend, Frontend::Cli | Frontend::Web);
    (env.terminal || says_so) && is_a_persons_frontend && agent_marker(env, options).is_none()
}

/// The name that the caller gave, or else that of its conversation, or else the user's login.
pub fn name(env: &Env, options: &Options) -> Result<AgentId> {
    if let Some(agent) = &options.agent {
        return Ok(agent.clone());
    }
    if let Some(agent) = env.var("LOOPX_AGENT_ID") {
        let agent = agent.parse::<AgentId>();
        return Ok(agent.map_err(|invalid| invalid.at("LOOPX_AGENT_ID"))?);
    }
    if let Some(conversation) = conversation(env) {
        return Ok(conversation);
    }
    let login = env.var("USER").or(env.var("LOGNAME"));
    Ok(AgentId::lossy(login.unwrap_or_default()))
}

/// The name of the host's conversation that the call comes from.
fn conversation(env: &Env) -> Option<AgentId> {
    CONVERSATIONS.into_iter().find_map(|(variable, host)| {
        let id = env.var(variable)?;
        Some(AgentId::lossy(&format!("{host}:{id}")))
    })
}

/// What shows that the caller is a todo's author, whatever name it gives. A runner's surroundings
/// show nothing, since its hosts do not share them.
pub fn reviewer(env: &Env, options: &Options) -> Reviewer {
    if options.frontend == Frontend::Runner {
        return Reviewer::default();
    }
    Reviewer {
        conversation: conversation(env),
        inside_turn: env.var("LOOPX_TURN_ID").and_then(|id| id.parse().ok()),
        ..Reviewer::default()
    }
}

/// Sets a host's conversation id, for a front end that is told it in a message. The caller then has
/// the same name as in that conversation's shell.
pub fn set_conversation(env: &mut Env, host: &str, id: &str) {
    for (variable, its_host) in CONVERSATIONS {
        if its_host == host {
            env.set(variable, id);
        }
    }
}
