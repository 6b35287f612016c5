//! `dashboard`: starts the server in `web`, or writes its page to a file.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;

use crate::cli::{Outcome, Session};
use crate::model::Invalid;
use crate::ops::dashboard::page::{self, DashboardRequest};
use crate::ops::{Context, Response};
use crate::view::render::{Wording, Words};
use crate::web::DashboardServer;

#[derive(Debug, Args)]
pub struct DashboardArgs {
    /// Listen on this port of 127.0.0.1; by default any free one
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Let whoever has the page's address answer gates as you
    #[arg(long)]
    allow_answers: bool,
    /// Write the page as one HTML file, and serve nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["port", "allow_answers"])]
    export: Option<PathBuf>,
}

/// Where the page was written.
#[derive(Serialize)]
struct Exported {
    /// The absolute path.
    file: String,
    #[serde(skip)]
    file_as_given: PathBuf,
    #[serde(skip)]
    dry_run: bool,
}

/// Where the page is served.
#[derive(Serialize)]
struct Serving {
    url: String,
    allow_answers: bool,
    #[serde(skip)]
    dry_run: bool,
}

pub fn dashboard(session: &mut Session, args: DashboardArgs) -> Outcome {
    let ctx = session.open()?;
    if let Some(file) = &args.export {
        return export(session, &ctx, file);
    }
    let server = DashboardServer::bind(&ctx, args.port.unwrap_or(0), args.allow_answers)?;
    let dry_run = ctx.options.dry_run;
    let serving = Serving {
        url: server.url(),
        allow_answers: args.allow_answers,
        dry_run,
    };
    let exit = session.ui.respond(&Response::read(serving))?;
    if !dry_run {
        server.serve();
    }
    Ok(exit)
}

fn export(session: &mut Session, ctx: &Context, file: &Path) -> Outcome {
    let page = page::dashboard(ctx, DashboardRequest::Export)?;
    let path = session.env.cwd.join(file);
    let dry_run = ctx.options.dry_run;
    if !dry_run && let Err(error) = std::fs::write(&path, page.html) {
        let problem = format!("{} cannot be written: {error}", file.display());
        return Err(Invalid::new(problem).at("--export").into());
    }
    let exported = Exported {
        file: path.to_string_lossy().into_owned(),
        file_as_given: file.to_owned(),
        dry_run,
    };
    session.ui.respond(&Response::read(exported))
}

impl Wording for Exported {
    fn words(&self) -> Words {
        let verb = if self.dry_run { "Would write" } else { "Wrote" };
        format!("{verb} {}", self.file_as_given.display()).into()
    }
}

impl Wording for Serving {
    fn words(&self) -> Words {
        let url = &self.url;
        let text = if self.dry_run {
            format!("Would serve {url}")
        } else if self.allow_answers {
            format!("{url}\nWhoever has this address can answer gates as you. Ctrl-C stops it.")
        } else {
            format!("{url}\nRead-only. Ctrl-C stops it.")
        };
        text.into()
    }
}
