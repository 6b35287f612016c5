//! What a `git push` in a line would send, so that the owner can be shown the commits.

use crate::shell::call::{calls_in, has_short_flag};
use crate::shell::path::Site;

/// One branch or tag of a push.
#[derive(Debug, PartialEq)]
pub struct PushedRef {
    /// None if git is left to choose.
    pub remote: Option<String>,
    /// The revision that is sent.
    pub source: String,
    /// For a forced push, the remote's branch that it replaces.
    pub overwrites: Option<String>,
}

/// The refs that the line's pushes name. One that names none sends HEAD.
pub fn pushed_refs(line: &str) -> Vec<PushedRef> {
    let mut pushed = vec![];
    for call in calls_in(line, &Site::default()) {
        let operands = call.operands_beside(&["-C", "-c", "-o", "--push-option", "--repo"]);
        let ["push", targets @ ..] = &operands[..] else {
            continue;
        };
        if call.program != "git" || call.has_option("--delete") || call.has_option("-d") {
            continue;
        }
        let is_force_flag =
            |word: &String| word.starts_with("--force") || has_short_flag(word, &['f']);
        let is_forced = call.arguments.iter().any(is_force_flag);
        let mut refspecs: Vec<&str> = targets.iter().skip(1).copied().collect();
        // A word that starts with a plus is not among the operands.
        refspecs.extend(
            call.arguments
                .iter()
                .map(String::as_str)
                .filter(|word| word.starts_with('+')),
        );
        if refspecs.is_empty() {
            refspecs.push("HEAD");
        }
        for refspec in refspecs {
            let names = refspec.trim_start_matches('+');
            let (source, destination) = names.split_once(':').unwrap_or((names, names));
            if source.is_empty() || source.starts_with('-') {
                continue;
            }
            let replaces = is_forced || refspec.starts_with('+');
            pushed.push(PushedRef {
                remote: targets.first().map(|remote| (*remote).to_owned()),
                source: source.to_owned(),
                overwrites: replaces
                    .then(|| destination.trim_start_matches("refs/heads/").to_owned()),
            });
        }
    }
    pushed
}

#[cfg(test)]
mod tests {
    use super::pushed_refs;

    #[test]
    fn a_push_names_its_remote_its_source_and_what_it_overwrites() {
        for (line, expected) in [
            ("git push", "- HEAD -"),
            ("make && git -C . push -u origin fix", "origin fix -"),
            (
                "git push origin HEAD:refs/heads/main --force-with-lease",
                "origin HEAD main",
            ),
            ("git push up v1 +a:b", "up v1 -, up a b"),
            ("git push origin :old", ""),
            ("git push --delete origin old", ""),
            ("git stash push", ""),
        ] {
            let mut found = vec![];
            for pushed in pushed_refs(line) {
                let remote = pushed.remote.unwrap_or("-".into());
                let overwrites = pushed.overwrites.unwrap_or("-".into());
                found.push(format!("{remote} {} {overwrites}", pushed.source));
            }
            assert_eq!(found.join(", "), expected, "{line}");
        }
    }
}
