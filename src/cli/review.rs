//! The arguments of `review-packet`. The use case is `ops::code::review`.

use clap::Args;

use crate::cli::args::Format;
use crate::cli::store::root_prefix;
use crate::cli::{Outcome, Session};
use crate::host::setup;
use crate::ops::code::review::{PacketFormat, ReviewPacketRequest, review_packet};
use crate::ops::store::connect::StateSource;

#[derive(Debug, Args)]
pub struct ReviewArgs {
    /// Review what the head adds to this revision, as a pull request does; by default the whole goal
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The code to review; by default HEAD, and for a goal in this clone its uncommitted changes too
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Read the state that this remote shares, without adopting it
    #[arg(long, value_name = "NAME-OR-URL")]
    remote: Option<String>,
    /// The state's ref on that remote, if it is not one of the usual two
    #[arg(long = "ref", value_name = "REF", requires = "remote")]
    refname: Option<String>,
    /// Trust only the state with this root
    #[arg(long, value_name = "COMMIT", value_parser = root_prefix)]
    root: Option<String>,
    /// Exit 1 unless settled turns account for every change
    #[arg(long)]
    check: bool,
    /// List at most this many of the latest turns; 0 for all
    #[arg(long, value_name = "N", default_value_t = 200)]
    limit: usize,
}

pub fn review(session: &mut Session, args: ReviewArgs) -> Outcome {
    let format = match session.ui.format {
        Some(Format::Html) => PacketFormat::Html,
        _ => PacketFormat::Markdown,
    };
    let ctx = session.open()?;
    let request = ReviewPacketRequest {
        setup_files: setup::files_of_all_hosts(&ctx.store),
        source: StateSource {
            remote: args.remote,
            refname: args.refname,
            root: args.root,
        },
        base: args.base,
        head: args.head,
        check: args.check,
        limit: args.limit,
        format,
    };
    let response = review_packet(&ctx, &request)?;
    let exit = session.ui.respond(&response)?;
    // The reason goes to stderr, so that stdout holds only the document.
    if !session.ui.is_json()
        && let Some(failure) = &response.body.failure
    {
        session.ui.aside(&format!(
            "error[{}]: {}\nnext: {}\n",
            failure.error_code, failure.error, failure.hint
        ));
    }
    Ok(exit)
}
