//! The door for a host's hooks: one event in, one answer or none out. It never acts as the owner.

mod protocol;

use std::io::Read;
use std::sync::Arc;

pub use self::protocol::Event;
use self::protocol::Payload;
use crate::host::setup::Host;
use crate::ops::turn::conversation;
use crate::ops::{Context, Frontend, Options, Result, caller};
use crate::store::{Repo, StoreError};
use crate::sys::Env;

/// What to print. The caller turns an error into no answer, which lets the tool run and the agent stop.
pub fn answer(env: &Env, host: Host, event: Event, input: impl Read) -> Result<Option<String>> {
    let payload = Payload::read(input)?;
    let mut env = Env {
        cwd: payload
            .folder()
            .map_or(env.cwd.clone(), |folder| env.cwd.join(folder)),
        ..env.clone()
    };
    // A runner gives its host the packet, and decides for itself about the next turn.
    let stands_down = env.var("LOOPX_TURN_ID").is_some() || payload.is_an_echo(host);
    if let Some(id) = payload.conversation() {
        caller::set_conversation(&mut env, protocol::family(host), id);
    }
    let env = Arc::new(env);
    let repo = match Repo::discover(env.clone(), &env.cwd) {
        Err(StoreError::NotARepository(_)) => return Ok(None),
        repo => repo?,
    };
    let open = |repo| {
        Context::of(
            repo,
            Options {
                frontend: Frontend::Hook,
                ..Options::default()
            },
        )
    };
    let text = match event {
        Event::PreTool => match payload.action() {
            Some(action) => conversation::denial(repo, &env.cwd, &action)?,
            None => None,
        },
        _ if stands_down => None,
        Event::SessionStart => conversation::briefing(&open(repo)?)?,
        Event::Stop if payload.may_be_continued() => conversation::continuation(&open(repo)?)?,
        Event::Stop => None,
    };
    Ok(text.map(|text| protocol::answer(host, event, text.trim_end())))
}
