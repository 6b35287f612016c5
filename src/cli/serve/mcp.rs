//! `mcp`: starts the server, and runs the command behind each of its tools.

use std::ffi::OsString;
use std::sync::Arc;

use crate::cli::args::Format;
use crate::cli::failure::Invocation;
use crate::cli::ui::Ui;
use crate::cli::{Exit, Failure, Outcome, Session, argv, parse};
use crate::mcp::{self, Answer, Call};
use crate::ops::{Frontend, Options};
use crate::sys::Env;
use crate::view::render::Screen;

/// The store is opened for each call, so the server also starts where there is none yet.
pub fn serve(session: &mut Session) -> Outcome {
    let (env, defaults) = (session.env.clone(), session.options.clone());
    mcp::serve(move |call| answer(Env::clone(&env), &defaults, call)).map_err(Failure::Output)?;
    Ok(Exit::Success)
}

fn answer(mut env: Env, defaults: &Options, call: Call) -> Answer {
    env.input = Some(call.input);
    if let Some(thread) = call.codex_thread {
        env.set("CODEX_THREAD_ID", thread);
    }
    let args: Vec<OsString> = call.words.into_iter().map(Into::into).collect();
    let (mut out, mut err, mut invocation) = (vec![], vec![], Invocation::new(&args));
    let mut ui = Ui::new(&env, &mut out, &mut err, false);
    ui.screen = Screen::PLAIN;
    let mut session = Session {
        env: Arc::new(env),
        options: Options::default(),
        ui,
        result_judge: None,
    };
    let args = argv::prepare(args, &session.env).map_err(Failure::from);
    let outcome = args
        .and_then(|args| parse(&mut session, args, &mut invocation))
        .and_then(|command| {
            session.options = Options {
                frontend: Frontend::Mcp,
                goal: session
                    .options
                    .goal
                    .take()
                    .or_else(|| defaults.goal.clone()),
                agent: session
                    .options
                    .agent
                    .take()
                    .or_else(|| defaults.agent.clone()),
                idempotency: None,
                ..defaults.clone()
            };
            session.ui.set_format(Some(Format::Text), defaults.dry_run);
            command.run(&mut session)
        });
    let exit = session.finish(outcome, &mut invocation);
    drop(session);
    let text = String::from_utf8_lossy(&[out, err].concat()).into_owned();
    if exit == Exit::Success {
        Answer::Done(text)
    } else {
        Answer::Refused(text)
    }
}
