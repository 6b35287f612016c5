//! `dashboard`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::model::Invalid;
use crate::web;

#[derive(Debug, Args)]
pub struct DashboardArgs {
    /// Listen on this port of 127.0.0.1; by default any free one
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Let whoever has the page's address answer gates as you (owner)
    #[arg(long)]
    allow_answers: bool,
    /// Write the page as one HTML file, and serve nothing
    #[arg(long, value_name = "FILE", conflicts_with_all = ["port", "allow_answers"])]
    export: Option<PathBuf>,
}

pub fn dashboard(session: &mut Session, args: DashboardArgs) -> Outcome {
    let ctx = session.open()?;
    let is_dry = ctx.options.dry_run;
    if let Some(file) = args.export {
        let (page, path) = (web::export(&ctx)?, session.env.cwd.join(&file));
        if !is_dry {
            std::fs::write(&path, page).map_err(|error| {
                Invalid(format!("{} cannot be written: {error}", file.display())).at("--export")
            })?;
        }
        let line = format!(
            "{} {}",
            if is_dry { "Would write" } else { "Wrote" },
            file.display()
        );
        return session
            .ui
            .show(&object!({ "file": path.to_string_lossy() }), line);
    }
    let server = web::Server::bind(&ctx, args.port.unwrap_or(0), args.allow_answers)?;
    let url = server.url();
    let line = match (is_dry, args.allow_answers) {
        (true, _) => format!("Would serve {url}"),
        (_, true) => {
            format!("{url}\nWhoever has this address can answer gates as you. Ctrl-C stops it.")
        }
        (_, false) => format!("{url}\nRead-only. Ctrl-C stops it."),
    };
    let shown = session.ui.show(
        &object!({ "url": url, "allow_answers": args.allow_answers }),
        line,
    )?;
    if !is_dry {
        server.serve();
    }
    Ok(shown)
}
