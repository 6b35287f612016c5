//! `connect`: make sure that this repository has a state, and say what to do next.
//!
//! Two states with different roots never merge. So `connect` first looks for one on the remotes and
//! adopts it (`search`), and creates a new root only if there is none (`establish`). Running it
//! again changes nothing. Commands such as `start-goal` connect by themselves, through
//! `first_write`.

mod establish;
mod first_write;
mod search;

use serde::Serialize;

pub use self::establish::{Connection, establish, existing};
pub use self::first_write::{ConnectedWrite, connect_and_write};
pub use self::search::{RemoteSearch, StateSource};
use crate::kernel::State;
use crate::model::NextStep;
use crate::ops::{Context, Response, Result};
use crate::store::Store;
use crate::view::next_step::command_line;
use crate::view::render::{Wording, Words};

/// The importers and the hosts are built on `ops`, so the front end passes in the two functions
/// that ask them.
#[derive(Debug)]
pub struct ConnectRequest {
    pub source: StateSource,
    /// Gives the commands that would import another tool's state from this worktree.
    pub find_imports: fn(&Context, &State) -> Vec<String>,
    /// Names the agent hosts that the user has, and that are not set up in this project.
    pub find_hosts: fn(&Store) -> Vec<String>,
}

#[derive(Serialize)]
pub struct ConnectResponse {
    #[serde(flatten)]
    pub connection: Connection,
    /// The hosts to offer `loopx setup` for.
    pub hosts: Vec<String>,
    pub import_commands: Vec<String>,
    #[serde(skip)]
    has_goals: bool,
}

pub fn connect(ctx: &Context, request: &ConnectRequest) -> Result<Response<ConnectResponse>> {
    let written = establish(ctx, &request.source)?;
    let state = &written.snapshot.state;
    let body = ConnectResponse {
        connection: written.value.clone(),
        import_commands: (request.find_imports)(ctx, state),
        hosts: (request.find_hosts)(&ctx.store),
        has_goals: !state.goals.is_empty(),
    };
    Ok(Response::wrote(ctx, &written, body))
}

/// The text that offers these import commands. None if there are none.
pub fn import_offer(commands: &[String]) -> Option<String> {
    if commands.is_empty() {
        return None;
    }
    Some(format!(
        "Another tool's state is here, and is not imported. \
         The owner can bring it over (--dry-run previews):\n  {}",
        commands.join("\n  ")
    ))
}

impl ConnectResponse {
    fn headline(&self) -> String {
        let connection = &self.connection;
        let root = connection.root.short();
        if connection.search.adopted
            && let Some(remote) = &connection.search.remote
        {
            return format!("Adopted the state of {remote} (root {root}).");
        }
        let verb = if connection.created {
            "Created"
        } else {
            "Found"
        };
        format!("{verb} the state at refs/loopx/state (root {root}).")
    }

    fn advice(&self) -> String {
        if !self.connection.trusted
            && let Some(key) = &self.connection.public_key
        {
            let trust = command_line(&NextStep::Trust(key.to_string()).into());
            return format!(
                "This machine can read it. To let it write, the owner runs:\n  {trust}"
            );
        }
        if let Some(offer) = import_offer(&self.import_commands) {
            return offer;
        }
        if self.has_goals {
            format!("Next: {}", command_line(&NextStep::Status.into()))
        } else {
            "Next: loopx start-goal --guided".to_owned()
        }
    }
}

impl Wording for ConnectResponse {
    fn words(&self) -> Words {
        let search = &self.connection.search;
        let mut lines = vec![self.headline()];
        if let Some(backup) = &search.backup_ref {
            lines.push(format!(
                "The old state is kept. To bring its goals over: loopx import store {backup}"
            ));
        }
        lines.extend(search.warning.clone());
        lines.push(self.advice());
        for host in &self.hosts {
            lines.push(format!("To work inside {host}: loopx setup {host}"));
        }
        lines.join("\n").into()
    }
}
