//! Who is calling. This stops mistakes and overreach; only a key that the agent cannot use stops more.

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

/// What marks the caller as an agent, if anything does.
pub fn agent_marker(env: &Env, options: &Options) -> Option<&'static str> {
    let mut variables = host_variables().chain(["LOOPX_CHILD"]);
    options
        .agent
        .as_ref()
        .map(|_| "--agent-id")
        .or_else(|| variables.find(|name| env.var(name).is_some()))
}

pub fn is_owner(env: &Env, options: &Options) -> bool {
    let says_so = options.as_owner || matches!(env.var("LOOPX_AS_OWNER"), Some("1" | "true"));
    (env.terminal || says_so)
        && matches!(options.frontend, Frontend::Cli | Frontend::Web)
        && agent_marker(env, options).is_none()
}

pub fn name(env: &Env, options: &Options) -> Result<AgentId> {
    if let Some(agent) = &options.agent {
        return Ok(agent.clone());
    }
    if let Some(agent) = env.var("LOOPX_AGENT_ID") {
        return Ok(agent
            .parse::<AgentId>()
            .map_err(|invalid| invalid.at("LOOPX_AGENT_ID"))?);
    }
    let conversation = CONVERSATIONS
        .into_iter()
        .find_map(|(variable, host)| Some(format!("{host}:{}", env.var(variable)?)));
    Ok(AgentId::lossy(
        conversation
            .as_deref()
            .or(env.var("USER"))
            .or(env.var("LOGNAME"))
            .unwrap_or(""),
    ))
}

/// For a door that is told the conversation's id: the caller then has the name that its shell has.
pub fn set_conversation(env: &mut Env, host: &str, id: &str) {
    CONVERSATIONS
        .into_iter()
        .filter(|(_, name)| *name == host)
        .for_each(|(variable, _)| env.set(variable, id));
}
