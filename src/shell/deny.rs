//! What an agent's own tools may not do. The kernel's guards hold without this; it refuses earlier, and says why.

use serde::Serialize;

use crate::model::CommandLine;
use crate::shell::{Invocation, Site, guarded_among, invocations, join, parts};

/// The loopx commands that are the owner's: their first words, and the option that makes them so, if it takes one.
const OWNERS: [(&str, &str); 23] = [
    ("gate approve", ""),
    ("gate reject", ""),
    ("gate answer", ""),
    ("operator-gate", ""),
    ("configure-goal", ""),
    ("goal pause", ""),
    ("goal resume", ""),
    ("trust add", ""),
    ("trust new-key", ""),
    ("trust revoke", ""),
    ("share", ""),
    ("import", ""),
    ("extension install", ""),
    ("extension enable", ""),
    ("extension disable", ""),
    ("extension remove", ""),
    ("repair", "--new-root"),
    ("sync", "--accept-revoked"),
    ("setup", "--remove"),
    ("dashboard", "--allow-answers"),
    ("todo", "--decision-outcome"),
    ("", "--accept-paths"),
    ("", "--as-owner"),
];
const LOOPX_VALUE_OPTIONS: [&str; 9] = [
    "-C",
    "-g",
    "--project",
    "--goal-id",
    "--agent-id",
    "--format",
    "--idempotency-key",
    "--registry",
    "--runtime-root",
];
const OWNER_VARIABLES: [&str; 2] = ["LOOPX_AS_OWNER=", "LOOPX_OWNER_KEY="];
/// Programs that change every file that they name, and those that change only the last.
const CHANGERS: [&str; 9] = [
    "rm", "rmdir", "unlink", "mv", "tee", "touch", "truncate", "chmod", "shred",
];
const COPIERS: [&str; 4] = ["cp", "ln", "install", "rsync"];

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", content = "what", rename_all = "snake_case")]
pub enum Denial {
    Guarded(String),
    OwnerAction(String),
    OwnerKey,
    StateWrite,
}

/// Whether a path, from `folder`, is the state ref's, loopx's own, or a folder that holds them.
fn holds_state(folder: &str, path: &str) -> bool {
    let path = join(folder, path);
    let parts = parts(&path);
    let Some(git) = parts.iter().rposition(|part| *part == ".git") else {
        return false;
    };
    matches!(
        parts[git + 1..],
        [] | ["refs"]
            | ["packed-refs"]
            | [.., "loopx-setup.json"]
            | ["reftable" | "loopx", ..]
            | ["refs", "loopx", ..]
            | ["refs" | "*", "*"]
    ) && parts.get(git + 2) != Some(&"cache")
}

fn names_state_ref(word: &str) -> bool {
    word.contains("refs/loopx/") || word.trim_start_matches('+') == "loopx/state"
}

impl Invocation {
    fn has(&self, option: &str) -> bool {
        self.arguments
            .iter()
            .any(|word| word.split('=').next() == Some(option))
    }

    fn owner_action(&self) -> Option<String> {
        let exported = self.arguments.iter().filter(|_| self.program == "export");
        let mut settings = self.preamble.iter().chain(exported);
        if let Some(name) = settings.find_map(|word| {
            OWNER_VARIABLES
                .into_iter()
                .find(|name| word.starts_with(name))
        }) {
            return Some(name.trim_end_matches('=').to_owned());
        } else if self.program != "loopx" || self.has("-h") || self.is_rehearsal() {
            return None;
        }
        let path = self
            .operands_beside(&LOOPX_VALUE_OPTIONS)
            .take(2)
            .collect::<Vec<_>>()
            .join(" ")
            + " ";
        // Whether an answer may be relayed is the goal's to say.
        let is_meant = |(words, option): &(&str, &str)| {
            (words.is_empty() || path.starts_with(&format!("{words} ")))
                && if option.is_empty() {
                    !self.has("--relayed")
                } else {
                    self.has(option)
                }
        };
        let (words, option) = OWNERS.into_iter().find(is_meant)?;
        Some(
            ["loopx", words, option]
                .into_iter()
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    fn moves_state_ref(&self) -> bool {
        let mut operands = self.operands();
        self.program == "git"
            && match operands.next() {
                Some("update-ref" | "symbolic-ref") => {
                    operands.next().is_some_and(names_state_ref) || self.has("--stdin")
                }
                Some("fetch" | "pull") => {
                    operands.any(|spec| spec.split(':').nth(1).is_some_and(names_state_ref))
                }
                Some("fast-import") => names_state_ref(&self.input),
                _ => false,
            }
    }

    fn changes_state_file(&self) -> bool {
        let named: Vec<&str> = match &*self.program {
            program if CHANGERS.contains(&program) => self.operands().collect(),
            program if COPIERS.contains(&program) => self.operands().last().into_iter().collect(),
            "sed" if self.arguments.iter().any(|word| word.starts_with("-i")) => {
                self.operands().collect()
            }
            "dd" => self
                .operands()
                .filter_map(|word| word.strip_prefix("of="))
                .collect(),
            _ => vec![],
        };
        named
            .into_iter()
            .chain(self.writes.iter().map(String::as_str))
            .any(|path| holds_state(&self.folder, path))
    }

    fn names_owner_key(&self) -> bool {
        !matches!(&*self.program, "echo" | "printf" | "grep" | "rg")
            && self
                .arguments
                .iter()
                .any(|word| join(&self.folder, word).ends_with("loopx/owner.key"))
    }
}

pub fn of_line(line: &str, guard_commands: &[CommandLine], site: &Site) -> Option<Denial> {
    let all = invocations(line, site);
    let denial = |invocation: &Invocation| match invocation.owner_action() {
        Some(action) => Some(Denial::OwnerAction(action)),
        None if invocation.names_owner_key() => Some(Denial::OwnerKey),
        None => (invocation.moves_state_ref() || invocation.changes_state_file())
            .then_some(Denial::StateWrite),
    };
    all.iter()
        .find_map(denial)
        .or_else(|| guarded_among(&all, guard_commands, site).map(Denial::Guarded))
}

/// For a tool that edits files.
pub fn of_edit(paths: &[String], site: &Site) -> Option<Denial> {
    paths
        .iter()
        .any(|path| holds_state(&site.folder, path))
        .then_some(Denial::StateWrite)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn denial(line: &str) -> Option<Denial> {
        of_line(
            line,
            &[],
            &Site {
                top: Some("/repo".into()),
                folder: "/repo".into(),
            },
        )
    }

    #[test]
    fn owner_actions_are_found_behind_options_and_wrappers() {
        for (line, action) in [
            ("loopx gate approve gate_1", "loopx gate approve"),
            (
                "env -i /usr/bin/loopx -g x --json gate --format json reject g",
                "loopx gate reject",
            ),
            (
                "make && loopx -C . configure-goal --quota-turns 9",
                "loopx configure-goal",
            ),
            ("loopx todo complete --accept-paths", "loopx --accept-paths"),
            ("loopx start-goal --as-owner", "loopx --as-owner"),
            ("loopx setup codex --remove", "loopx setup --remove"),
            ("LOOPX_AS_OWNER=1 sh script.sh", "LOOPX_AS_OWNER"),
            ("export LOOPX_OWNER_KEY=x; true", "LOOPX_OWNER_KEY"),
        ] {
            assert_eq!(
                denial(line),
                Some(Denial::OwnerAction(action.into())),
                "{line}"
            );
        }
        assert_eq!(
            denial("cd ~/.config/loopx; cat owner.key"),
            Some(Denial::OwnerKey)
        );
    }

    #[test]
    fn direct_writes_to_the_state_are_found() {
        for line in [
            "git update-ref refs/loopx/state HEAD",
            "git -C . update-ref -d refs/loopx/state",
            "echo 'delete refs/loopx/state' | git update-ref --stdin",
            "git fetch -f . HEAD:refs/loopx/state",
            "echo abc > .git/refs/loopx/state",
            "> .git/loopx/verified",
            "cd .git && rm -r refs/loopx",
            "cp x src/../.git/refs/loopx/state",
            "sed -i /loopx/d .git/packed-refs",
            "rm -rf .git",
            "echo {} > .git/worktrees/w/loopx-setup.json",
        ] {
            assert_eq!(denial(line), Some(Denial::StateWrite), "{line}");
        }
    }

    #[test]
    fn an_agents_own_work_and_reading_are_left_alone() {
        for line in [
            "loopx todo complete --summary 'gate approve'",
            "loopx gate ask 'May I?' --command 'git push'",
            "loopx gate approve gate_1 --relayed",
            "loopx share --help",
            "loopx -g share status",
            "loopx repair",
            "echo loopx gate approve gate_1 LOOPX_AS_OWNER=1",
            "git log loopx/state; git show refs/loopx/state:trust.yaml",
            "git update-ref refs/heads/copy refs/loopx/state",
            "cat .git/loopx/logs/a.log > out.txt; cp .git/refs/loopx/state x",
            "rm -rf .git/loopx/cache; rm .git/index.lock .gitignore",
        ] {
            assert_eq!(denial(line), None, "{line}");
        }
    }
}
