//! The part of a command's output that is kept in the state.

use crate::model::{Text, clip, scrub};

const MAX_CHARS: usize = 1500;
/// How much of that may go to a failure which lies before the end.
const MAX_FAILURE_CHARS: usize = 800;
const FRAMES_KEPT: usize = 3;
/// How TAP, Go and Jest begin a failed test. They report it in place, and go on with the others.
const FAILURE_MARKS: [&str; 3] = ["not ok ", "--- FAIL: ", "FAIL "];

/// Where the first line that reports a failed test begins.
pub fn first_failure(output: &str) -> Option<usize> {
    let mut at = 0;
    for line in output.split_inclusive('\n') {
        let words = line.trim_start();
        if FAILURE_MARKS.iter().any(|mark| words.starts_with(mark)) && !words.contains("# TODO") {
            return Some(at);
        }
        at += line.len();
    }
    None
}

/// The end of the output, and then the failure unless that shows already. The failure comes last
/// because whatever has less room shows only the end of this.
pub fn of(end: &str, from_first_failure: Option<&str>) -> Text {
    let end = with_short_stacks(end);
    let tail = Text::tail(&end, MAX_CHARS);
    let Some(failure) = from_first_failure.map(with_short_stacks) else {
        return tail;
    };
    if tail.contains(failure.lines().next().unwrap_or_default().trim()) {
        return tail;
    }
    // A secret that is cut in two would no longer be found.
    let failure = scrub(&failure);
    let failure = clip(&failure, MAX_FAILURE_CHARS);
    let last_part = format!("\n\nThe first failure, further up:\n{failure}");
    Text::tail(&(end.trim_end().to_owned() + &last_part), MAX_CHARS)
}

/// Keeps the first frames of each stack trace. Node and Java print the error above those, so a long
/// trace would push it out of the tail.
fn with_short_stacks(output: &str) -> String {
    let is_frame =
        |line: &str| line.starts_with([' ', '\t']) && line.trim_start().starts_with("at ");
    let lines: Vec<&str> = output.lines().collect();
    let mut kept: Vec<String> = vec![];
    for run in lines.chunk_by(|one, next| is_frame(one) && is_frame(next)) {
        let shown = if run.len() > FRAMES_KEPT + 1 {
            FRAMES_KEPT
        } else {
            run.len()
        };
        kept.extend(run[..shown].iter().map(|line| line.to_string()));
        if shown < run.len() {
            kept.push(format!("    … {} more frames", run.len() - shown));
        }
    }
    kept.join("\n")
}
