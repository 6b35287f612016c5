//! The arguments of `blame`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::{Outcome, Session};
use crate::ops;
use crate::ops::code::blame::BlameRequest;

#[derive(Debug, Args)]
pub struct BlameArgs {
    /// A file, from the working folder, with one line or with lines such as 10-20
    #[arg(value_name = "FILE[:LINE]")]
    target: PathBuf,
    /// Give at most this many lines; 0 for all
    #[arg(long, value_name = "N", default_value_t = 2000)]
    limit: usize,
}

pub fn blame(session: &mut Session, BlameArgs { target, limit }: BlameArgs) -> Outcome {
    let response = ops::code::blame::blame(&session.open()?, &BlameRequest { target, limit })?;
    session.ui.respond(&response)
}
