//! The git commands in a line that throw uncommitted work away.

use crate::shell::call::{ProgramCall, calls_in, has_short_flag};
use crate::shell::path::{Site, join};

/// One such command.
#[derive(Debug, PartialEq)]
pub struct Discard {
    pub kind: DiscardKind,
    /// Where git would run.
    pub folder: String,
    /// With none, it is all that git would take by default.
    pub pathspecs: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum DiscardKind {
    /// Tracked files become as this revision has them.
    ToRevision(String),
    /// Edits that are not staged go.
    Unstaged,
    /// Untracked files go.
    Untracked,
}

/// Those before the line's first `git stash` or `git commit`, which may put the work in safety.
pub fn discards(line: &str, site: &Site) -> Vec<Discard> {
    let mut found = vec![];
    for call in calls_in(line, site)
        .iter()
        .filter(|call| call.program == "git")
    {
        let operands = call.operands_beside(&["-C", "-c", "-e", "--exclude", "-s", "--source"]);
        let Some((&verb, rest)) = operands.split_first() else {
            continue;
        };
        if matches!(verb, "stash" | "commit") {
            break;
        }
        if let Some((kind, pathspecs)) = discard_of(call, verb, rest) {
            let mut arguments = call.arguments.iter().take_while(|word| *word != verb);
            let folder = arguments
                .find(|word| *word == "-C")
                .and_then(|_| arguments.next());
            found.push(Discard {
                kind,
                folder: join(&call.folder, folder.map_or(".", String::as_str)),
                pathspecs: pathspecs.iter().map(|path| (*path).to_owned()).collect(),
            });
        }
    }
    found
}

fn discard_of<'a>(
    call: &ProgramCall,
    verb: &str,
    rest: &'a [&'a str],
) -> Option<(DiscardKind, &'a [&'a str])> {
    let has = |letter: char, option: &str| {
        call.has_option(option)
            || call
                .arguments
                .iter()
                .any(|word| has_short_flag(word, &[letter]))
    };
    let to_head = DiscardKind::ToRevision("HEAD".to_owned());
    match (verb, rest) {
        ("reset", _) if call.has_option("--hard") => {
            let revision = rest.first().map_or("HEAD", |revision| revision);
            Some((DiscardKind::ToRevision(revision.to_owned()), &[":/"]))
        }
        // `-X` takes only what git ignores.
        ("clean", _) if !has('n', "--dry-run") && !has('X', "--help") => {
            Some((DiscardKind::Untracked, rest))
        }
        ("checkout", []) if has('f', "--force") => Some((to_head, &[":/"])),
        ("checkout", ["HEAD", paths @ ..]) if !paths.is_empty() => Some((to_head, paths)),
        // A branch's name matches no file, and so discards nothing.
        ("checkout", [_, ..]) if !has('b', "-B") => Some((DiscardKind::Unstaged, rest)),
        ("restore", [_, ..]) if has('S', "--staged") => {
            has('W', "--worktree").then_some((to_head, rest))
        }
        ("restore", [_, ..]) => Some((DiscardKind::Unstaged, rest)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Site, discards};

    #[test]
    fn only_commands_that_lose_work_are_found() {
        let site = Site {
            top: Some("/r".into()),
            folder: "/r".into(),
            through_links: None,
        };
        for (line, expected) in [
            ("git reset --hard", r#"ToRevision("HEAD") /r/. :/"#),
            (
                "git reset -q --hard HEAD~1",
                r#"ToRevision("HEAD~1") /r/. :/"#,
            ),
            ("cd a && git -C b clean -fdx", "Untracked /r/a/b "),
            ("git checkout -- src a.txt", "Unstaged /r/. src a.txt"),
            ("git checkout HEAD -- .", r#"ToRevision("HEAD") /r/. ."#),
            ("git restore .", "Unstaged /r/. ."),
            ("git restore -SW a", r#"ToRevision("HEAD") /r/. a"#),
            (
                "git reset; git reset --soft HEAD~1; git restore --staged .",
                "",
            ),
            ("git clean -nd; git clean -fdX; git checkout -b src", ""),
            ("git stash -u && git reset --hard", ""),
            ("echo git reset --hard", ""),
        ] {
            let found = discards(line, &site).into_iter();
            let found: Vec<String> = found
                .map(|it| format!("{:?} {} {}", it.kind, it.folder, it.pathspecs.join(" ")))
                .collect();
            assert_eq!(found.join(", "), expected, "{line}");
        }
    }
}
