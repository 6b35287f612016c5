//! The front end for a host's hooks: one event comes in, and at most one answer goes out.
//!
//! It never acts as the owner. `host::hooks` has the forms of the payloads and the answers, and
//! `ops::turn::conversation` works out what to say.

use std::io::Read;
use std::sync::Arc;

use crate::host::InteractiveHost;
use crate::host::hooks::{HookEvent, HookPayload};
use crate::ops::turn::conversation::{self, ToolCall};
use crate::ops::{Context, Frontend, Options, Result, caller};
use crate::shell;
use crate::store::{Repo, StoreError};
use crate::sys::Env;

/// What the hook is to print, if anything.
///
/// After an error the caller must print nothing, which lets the tool run and the agent stop.
pub fn answer(
    env: &Env,
    host: InteractiveHost,
    event: HookEvent,
    input: impl Read,
) -> Result<Option<String>> {
    let payload = HookPayload::read(input)?;
    let env = Arc::new(agents_env(env, host, &payload));
    let repo = match Repo::discover(env.clone(), &env.cwd) {
        Ok(repo) => repo,
        Err(StoreError::NotARepository(_)) => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    // In a hosted turn the runner gives the packet and decides on the next turn. Where Cursor
    // runs another host's hook, the hook that was set up for Cursor does those two things.
    let is_hosted_turn = env.var("LOOPX_TURN_ID").is_some();
    let is_borrowed = payload.is_cursor_running_hook_of(host);
    let leads_the_agent = !is_hosted_turn && !is_borrowed;
    // A subagent would take the news away with it.
    let passes_news = !is_borrowed && !payload.is_from_a_subagent();

    let ctx = open(repo)?;
    let text = match event {
        HookEvent::PreTool => {
            let Some(call) = payload.tool_call() else {
                return Ok(None);
            };
            let denial = conversation::denial(&ctx, &call)?;
            // loopx's own commands say what is new, and a completion must not count as informed by
            // news that arrives with it.
            let runs_loopx = matches!(&call, ToolCall::Shell(line) if shell::runs_loopx(line));
            if denial.is_none() && passes_news && !runs_loopx {
                return Ok(conversation::news(&ctx)?.map(|text| host.hook_news(text.trim_end())));
            }
            denial
        }
        HookEvent::SessionStart if leads_the_agent => conversation::briefing(&ctx)?,
        HookEvent::Stop if passes_news && payload.may_be_continued() => {
            let news = conversation::news(&ctx)?;
            if news.is_none() && leads_the_agent {
                conversation::continue_once(&ctx)?
            } else {
                news
            }
        }
        HookEvent::SessionStart | HookEvent::Stop => None,
    };
    Ok(text.map(|text| host.hook_answer(event, text.trim_end())))
}

/// The environment that the agent's own shell has: its folder, and its conversation's id. The hook
/// thereby acts under the same name as the agent's commands.
fn agents_env(env: &Env, host: InteractiveHost, payload: &HookPayload) -> Env {
    let mut env = env.clone();
    if let Some(folder) = payload.folder() {
        env.cwd = env.cwd.join(folder);
    }
    if let Some(id) = payload.conversation_id() {
        caller::set_conversation(&mut env, host.agent_prefix(), id);
    }
    env
}

fn open(repo: Repo) -> Result<Context> {
    let options = Options {
        frontend: Frontend::Hook,
        ..Options::default()
    };
    Context::of(repo, options)
}
