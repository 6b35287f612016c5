//! `review-packet`.

use clap::Args;

use crate::cli::args::Format;
use crate::cli::store::root_prefix;
use crate::cli::ui::object;
use crate::cli::{Exit, Outcome, Session};
use crate::model::{ErrorCode, Oid, excerpt, listed};
use crate::ops::code::review::{self, Request};
use crate::ops::store::connect::StateSource;
use crate::view::review::Review;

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

/// Why `--check` fails, and where to look.
fn objection(review: &Review) -> (String, String) {
    let (paths, head) = (
        &review.doubts.uncovered_paths,
        review.head.head.as_ref().map_or("HEAD", Oid::short),
    );
    if let Some(start) = &review.unknown_base {
        let error = format!(
            "the goal began on {}, which the head cannot be compared with; give --base",
            start.short()
        );
        return (error, "loopx review-packet --help".to_owned());
    }
    let range = review
        .base
        .as_ref()
        .map_or(head.to_owned(), |base| format!("{}..{head}", base.short()));
    let hint = if review.head.dirty {
        "git status --short".to_owned()
    } else {
        format!("git log --stat {range}")
    };
    (
        format!(
            "no settled turn accounts for {}",
            excerpt(&listed(paths, 5), 600)
        ),
        hint,
    )
}

pub fn review(session: &mut Session, args: ReviewArgs) -> Outcome {
    let ReviewArgs {
        base,
        head,
        remote,
        refname,
        root,
        check,
        limit,
    } = args;
    let (ctx, request) = (
        session.open()?,
        Request {
            source: StateSource {
                remote,
                refname,
                root,
            },
            base,
            head,
            limit,
        },
    );
    let snapshot = review::state(&ctx, &request.source)?;
    let review = review::review(&ctx, &snapshot, &request)?;
    let (error_code, objection) = (
        ErrorCode::UncoveredChanges,
        (check && !review.passed).then(|| objection(&review)),
    );
    let packet = if session.ui.format == Some(Format::Html) {
        review.html()?
    } else {
        review.markdown()?
    };
    if session.ui.is_json() {
        let refusal = objection.as_ref().map(
            |(error, hint)| object!({ "error_code": error_code, "error": error, "hint": hint }),
        );
        return session.ui.verdict(
            refusal.is_none(),
            &object!({ "packet": packet }, refusal, review),
            String::new(),
        );
    }
    session.ui.print(&packet)?;
    let Some((error, hint)) = objection else {
        return Ok(Exit::Success);
    };
    session
        .ui
        .aside(&format!("error[{error_code}]: {error}\nnext: {hint}\n"));
    Ok(Exit::Failure)
}
