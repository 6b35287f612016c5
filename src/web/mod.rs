//! The dashboard's door: one page on loopback, for whoever has its token.

mod answer;
mod http;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde::Deserialize;

use self::http::{Request, Response, Status};
use crate::model::{Digest, Explain, Hint, Invalid, printable, scrub};
use crate::ops::{Context, Error, Frontend, Options, Result};
use crate::store::{STATE_REF, StoreError};
use crate::sys::Env;
use crate::view::dashboard::page::{self, Body, Live, Page};

const MAX_CONNECTIONS: usize = 64;

pub struct Server {
    listener: TcpListener,
    port: u16,
    token: String,
    allow_answers: bool,
    env: Arc<Env>,
    options: Options,
}

#[derive(Deserialize)]
struct Query {
    token: String,
}

fn render(ctx: &Context, body: Body, live: Option<Live>) -> String {
    let repo = &ctx.store.repo;
    let folder = repo
        .top
        .as_ref()
        .unwrap_or(&repo.git_dir)
        .file_name()
        .unwrap_or_default();
    Page {
        project: &folder.to_string_lossy(),
        at: ctx.now(),
        body,
        live,
    }
    .html()
}

fn page(ctx: &Context, live: Option<Live>) -> Result<String> {
    let snapshot = match ctx.read() {
        Err(Error::Store(StoreError::NotConnected)) => {
            return Ok(render(ctx, Body::Unconnected, live));
        }
        snapshot => snapshot?,
    };
    let dashboard = ctx
        .view(&snapshot)
        .dashboard(snapshot.state.goals_within(ctx.options.goal.as_ref())?)?;
    Ok(render(ctx, Body::State(Box::new(dashboard)), live))
}

/// The page as one file, with no script, form or token.
pub fn export(ctx: &Context) -> Result<String> {
    page(ctx, None)
}

/// Changes when the ref moves, and each minute: leases, the window and the code change without a commit.
fn version(ctx: &Context) -> String {
    let tip = ctx.store.repo.read_ref(STATE_REF).ok().flatten();
    format!(
        "{}-{}",
        tip.as_deref().unwrap_or("none"),
        ctx.now().seconds() / 60
    )
}

impl Server {
    pub fn bind(ctx: &Context, port: u16, allow_answers: bool) -> Result<Self> {
        if allow_answers {
            ctx.caller.require_owner("let the dashboard answer gates")?;
        }
        if let (Some(goal), Ok(snapshot)) = (&ctx.options.goal, ctx.read()) {
            snapshot.state.goal(goal)?;
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Invalid(format!(
                "port {port} cannot be used: {error}; leave out --port to get a free one"
            ))
        })?;
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(|error| std::io::Error::other(error.to_string()))?;
        Ok(Self {
            port: listener.local_addr()?.port(),
            listener,
            token: Digest::of(&secret).hex()[..32].to_owned(),
            allow_answers,
            env: ctx.store.repo.env.clone(),
            options: Options {
                frontend: Frontend::Web,
                idempotency: None,
                ..ctx.options.clone()
            },
        })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    /// Until the process is ended. That needs no care, since a write survives a kill.
    pub fn serve(&self) {
        let open = &AtomicUsize::new(0);
        std::thread::scope(|scope| {
            loop {
                let accepted = (open.load(Ordering::Relaxed) < MAX_CONNECTIONS)
                    .then(|| self.listener.accept());
                let Some(Ok((stream, _))) = accepted else {
                    std::thread::sleep(Duration::from_millis(20));
                    continue;
                };
                open.fetch_add(1, Ordering::Relaxed);
                scope.spawn(move || {
                    if let Err(error) = http::exchange(&stream, |request| self.respond(request)) {
                        tracing::debug!("a connection ended early: {error}");
                    }
                    open.fetch_sub(1, Ordering::Relaxed);
                });
            }
        })
    }

    /// Host stops a site that points its own name at loopback, Origin any other page, and the token any other program.
    fn admit(&self, request: &Request) -> std::result::Result<(), &'static str> {
        let host = request.host.as_deref().unwrap_or_default();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        if !matches!(name, "127.0.0.1" | "localhost") || port.parse() != Ok(self.port) {
            return Err("The dashboard answers only to 127.0.0.1 and localhost, at its own port.");
        }
        let is_read = matches!(&*request.method, "GET" | "HEAD");
        if !request
            .origin
            .as_ref()
            .map_or(is_read, |origin| *origin == format!("http://{host}"))
        {
            return Err("The dashboard takes requests only from its own page.");
        }
        // Digests are compared, so that the time taken says nothing about the token.
        let given = serde_urlencoded::from_str(&request.query)
            .map(|Query { token }| Digest::of(token.as_bytes()));
        if given != Ok(Digest::of(self.token.as_bytes())) {
            return Err(
                "Open the whole address that `loopx dashboard` printed. Its token is new at each start.",
            );
        }
        if !is_read && !self.allow_answers {
            return Err(
                "This dashboard is read-only. The owner can start one with --allow-answers.",
            );
        }
        Ok(())
    }

    fn respond(&self, request: &Request) -> Response {
        if let Err(why) = self.admit(request) {
            return Response::refusal(Status::Forbidden, why);
        }
        self.route(request).unwrap_or_else(|error| {
            let why = format!("{}: {error}", error.explain().code);
            Response::refusal(Status::Conflict, &printable(&scrub(&why)))
        })
    }

    fn route(&self, request: &Request) -> Result<Response> {
        let open = || Context::open(self.env.clone(), self.options.clone());
        Ok(match (&*request.method, &*request.path) {
            ("GET" | "HEAD", "/") => Response::ok("text/html", self.page(&open()?)),
            ("GET", "/page.css") => Response::ok("text/css", page::STYLE),
            ("GET", "/live.js") => Response::ok("text/javascript", page::SCRIPT),
            ("GET", "/version") => Response::ok("text/plain", version(&open()?)),
            ("POST", "/answer") => {
                Response::ok("text/plain", answer::answer(&open()?, &request.body)?)
            }
            _ => Response::refusal(Status::NotFound, "The dashboard has no such page."),
        })
    }

    /// A state that cannot be read gets a page too, which goes on watching for a repair.
    fn page(&self, ctx: &Context) -> String {
        // Taken before the read: a commit in between then costs one more refresh, and is not missed.
        let version = version(ctx);
        let live = Some(Live {
            token: &self.token,
            version: &version,
            allow_answers: self.allow_answers,
        });
        page(ctx, live).unwrap_or_else(|error| {
            let command = if let Hint::Run(next) = error.explain().hint {
                crate::view::next_step::command_line(&next)
            } else {
                "loopx doctor".to_owned()
            };
            render(
                ctx,
                Body::Trouble {
                    error: scrub(&error.to_string()).into_owned(),
                    command,
                },
                live,
            )
        })
    }
}
