//! Finds guarded commands in a shell line.
//!
//! It sees what the line spells out, through `cd`, wrappers, `sh -c` and substitutions. It cannot see inside a
//! script or an alias: it stops mistakes, not someone who means to hide.

pub mod deny;
#[cfg(test)]
mod fuzz;
pub mod parse;

use std::rc::Rc;

use crate::model::CommandLine;

/// Pushing and publishing.
const GUARDED: [&str; 20] = [
    "git push",
    "git send-pack",
    "git subtree push",
    "gh pr create",
    "gh pr merge",
    "gh release create",
    "glab mr create",
    "glab mr merge",
    "jj git push",
    "cargo publish",
    "npm publish",
    "pnpm publish",
    "yarn publish",
    "bun publish",
    "twine upload",
    "uv publish",
    "poetry publish",
    "gem push",
    "docker push",
    "podman push",
];

/// Words that run the command after them, with those of their options that take a value.
const WRAPPERS: [(&str, &[&str]); 13] = [
    ("sudo", &["-u", "-g", "-h", "-D"]),
    ("doas", &["-u"]),
    ("env", &["-u", "-C"]),
    ("command", &[]),
    ("builtin", &[]),
    ("exec", &["-a"]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("time", &["-o", "-f"]),
    ("nice", &["-n"]),
    ("stdbuf", &[]),
    ("timeout", &["-s", "-k"]),
    ("xargs", &["-I", "-n", "-P", "-d", "-L", "-a"]),
];
const KEYWORDS: [&str; 9] = [
    "if", "then", "elif", "else", "while", "until", "do", "!", "{",
];
const SHELLS: [&str; 6] = ["sh", "bash", "zsh", "dash", "ksh", "fish"];
/// Options that stand before a subcommand and take a value, so that `git -C . push` is still a push.
const VALUE_OPTIONS: [&str; 12] = [
    "-C",
    "-c",
    "-R",
    "-w",
    "--git-dir",
    "--work-tree",
    "--namespace",
    "--repo",
    "--prefix",
    "--filter",
    "--context",
    "--config",
];
const MAX_SCRIPT_DEPTH: usize = 8;
/// A longer folder counts as unknown, or each `cd` of a long line would cost more than the last.
const MAX_FOLDER_BYTES: usize = 4096;

/// Where a line runs. The default is the top of a worktree whose path is not known.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// The worktree's absolute path.
    pub top: Option<String>,
    /// The working folder, absolute or from the top.
    pub folder: String,
}

/// A program that a line would start.
#[derive(Debug)]
pub struct Invocation {
    /// Without its folder.
    pub program: String,
    pub arguments: Vec<String>,
    /// Where it would run, as in `Site::folder`.
    pub folder: Rc<str>,
    /// The wrappers and variables before the program.
    preamble: Vec<String>,
    /// The files that its output is sent to.
    writes: Vec<String>,
    input: String,
}

impl Invocation {
    /// The arguments that are neither options nor the values of well-known ones.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.operands_beside(&VALUE_OPTIONS)
    }

    fn operands_beside(&self, value_options: &[&str]) -> impl Iterator<Item = &str> {
        let mut is_value = false;
        self.arguments
            .iter()
            .map(String::as_str)
            .filter(move |word| {
                let skip = is_value || word.starts_with(['-', '+']);
                is_value = !is_value && value_options.contains(word);
                !skip
            })
    }

    /// Whether it starts as `prefix` does. The prefix's options may stand anywhere.
    fn matches(&self, prefix: &[String]) -> bool {
        let Some((program, rest)) = prefix.split_first() else {
            return false;
        };
        let (options, wanted): (Vec<&String>, Vec<&String>) =
            rest.iter().partition(|word| word.starts_with('-'));
        let mut operands = self.operands();
        self.program == base_name(program)
            && (self.arguments.starts_with(rest)
                || (options.iter().all(|option| self.arguments.contains(option))
                    && wanted.iter().all(|word| operands.next() == Some(word))))
    }

    /// A rehearsal publishes nothing.
    fn is_rehearsal(&self) -> bool {
        let has = |option: &str| self.arguments.iter().any(|word| word == option);
        (has("--dry-run") && !has("--no-dry-run")) || has("--help")
    }

    fn deletes_outside(&self, site: &Site) -> bool {
        let recursive = |word: &String| {
            word == "--recursive"
                || (word.starts_with('-') && !word.starts_with("--") && word.contains(['r', 'R']))
        };
        let mut targets = self.arguments.iter().filter(|word| !word.starts_with('-'));
        self.program == "rm"
            && self.arguments.iter().any(recursive)
            && targets.any(|target| !is_inside(&join(&self.folder, target), site))
    }
}

fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~', '$']) {
        path.to_owned()
    } else {
        format!("{folder}/{path}")
    }
}

/// The names in a path, with `.` and `..` worked out.
fn parts(path: &str) -> Vec<&str> {
    let mut parts: Vec<&str> = vec![];
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

/// A path that starts with a variable could be anywhere, and counts as outside.
fn is_inside(path: &str, site: &Site) -> bool {
    let top = site.top.as_deref().unwrap_or("/\0");
    !path.starts_with(['~', '$']) && parts(&join(top, path)).starts_with(&parts(top))
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

/// The words from the real program on.
fn unwrap(mut words: &[String]) -> &[String] {
    while let [first, rest @ ..] = words {
        if let Some((_, value_options)) =
            WRAPPERS.iter().find(|(name, _)| *name == base_name(first))
        {
            words = rest;
            // A word that starts with a digit is a time limit, not a program.
            while let [option, rest @ ..] = words
                && option.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            {
                words = rest
                    .get(usize::from(value_options.contains(&option.as_str()))..)
                    .unwrap_or(&[]);
            }
        } else if is_assignment(first) || KEYWORDS.contains(&first.as_str()) {
            words = rest;
        } else {
            break;
        }
    }
    words
}

fn collect(line: &str, mut folder: Rc<str>, depth: usize, found: &mut Vec<Invocation>) {
    for simple in crate::shell::parse::commands(line) {
        let (preamble, command) = simple
            .words
            .split_at(simple.words.len() - unwrap(&simple.words).len());
        // A line may only set a variable, or empty a file.
        let (program, arguments) = command
            .split_first()
            .map_or(("", command), |(first, rest)| (base_name(first), rest));
        let script = match program {
            "cd" | "pushd" => {
                let next = join(
                    &folder,
                    arguments
                        .iter()
                        .find(|word| !word.starts_with('-'))
                        .map_or("~", String::as_str),
                );
                folder = if next.len() > MAX_FOLDER_BYTES {
                    "$"
                } else {
                    &next
                }
                .into();
                None
            }
            "eval" => Some(arguments.join(" ")),
            _ if SHELLS.contains(&program) => {
                let mut after_c = arguments.iter().skip_while(|word| {
                    !(word.starts_with('-') && !word.starts_with("--") && word.contains('c'))
                });
                Some(
                    after_c
                        .find(|word| !word.starts_with('-'))
                        .unwrap_or(&simple.input)
                        .clone(),
                )
            }
            _ => None,
        };
        if let Some(script) = script.filter(|_| depth < MAX_SCRIPT_DEPTH) {
            collect(&script, folder.clone(), depth + 1, found);
        }
        found.push(Invocation {
            program: program.to_owned(),
            arguments: arguments.to_vec(),
            folder: folder.clone(),
            preamble: preamble.to_vec(),
            writes: simple.writes,
            input: simple.input,
        });
    }
}

pub fn invocations(line: &str, site: &Site) -> Vec<Invocation> {
    let mut found = vec![];
    collect(line, site.folder.as_str().into(), 0, &mut found);
    found
}

/// The rule that guards a check or a probe of this goal, if one does.
pub fn find_guard(
    goal: &crate::model::Goal,
    command: &crate::model::CommandLine,
) -> Option<String> {
    guarded(command, &goal.guard_commands, &Site::default())
}

/// The rule that a line runs into, if any: one of the defaults, or one of the goal's prefixes.
pub fn guarded(line: &str, extra: &[CommandLine], site: &Site) -> Option<String> {
    guarded_among(&invocations(line, site), extra, site)
}

fn guarded_among(invocations: &[Invocation], extra: &[CommandLine], site: &Site) -> Option<String> {
    let words = |prefix: &str| shlex::split(prefix).unwrap_or_default();
    invocations.iter().find_map(|invocation| {
        let default = || {
            GUARDED.into_iter().find(|prefix| {
                prefix.starts_with(&invocation.program)
                    && invocation.matches(&words(prefix))
                    && !invocation.is_rehearsal()
            })
        };
        let own = extra
            .iter()
            .map(|prefix| &**prefix)
            .find(|prefix| invocation.matches(&words(prefix)));
        let deletion = || {
            invocation
                .deletes_outside(site)
                .then_some("recursive deletion outside the worktree")
        };
        own.or_else(default).or_else(deletion).map(str::to_owned)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(line: &str) -> Option<String> {
        guarded(
            line,
            &["terraform apply".parse().unwrap()],
            &Site {
                top: Some("/repo".into()),
                folder: String::new(),
            },
        )
    }

    #[test]
    fn finds_a_push_however_it_is_spelt() {
        for line in [
            "git push",
            "cd x && git -C . push origin main",
            "A=1 sudo -u me /usr/bin/git -c a=b push",
            "echo $(git push)",
            "echo \"`git push`\"",
            "bash -lc 'make; git push'",
            "if true; then timeout 5 g\"i\"t pu\\sh; fi",
            "(true | git push 2>&1 >log)",
            "sh <<EOF\ngit push\nEOF",
            "eval git push",
            "git \\\n push",
            "2>/dev/null git push",
        ] {
            assert_eq!(rule(line).as_deref(), Some("git push"), "{line}");
        }
    }

    #[test]
    fn leaves_mentions_and_lookalikes_alone() {
        for line in [
            "echo 'git push'",
            "git commit -m \"git push\"",
            "git stash push",
            "git log # git push",
            "cat <<EOF\ngit push\nEOF",
            "cargo publish --dry-run",
            "rm -rf target ./a/../b /repo/tmp",
            "rm /tmp/one-file",
            "terraform plan",
            "echo 'unclosed",
        ] {
            assert_eq!(rule(line), None, "{line}");
        }
    }

    #[test]
    fn guards_deletion_outside_and_the_goals_own_prefixes() {
        for line in [
            "rm -rf /",
            "rm -r ../x",
            "cd .. && rm -fR y",
            "rm -rf ~/x",
            "rm --recursive $HOME",
            "rm -rf /repository",
        ] {
            assert_eq!(
                rule(line).as_deref(),
                Some("recursive deletion outside the worktree"),
                "{line}"
            );
        }
        assert_eq!(
            rule("terraform -chdir=x apply -auto-approve").as_deref(),
            Some("terraform apply")
        );
    }
}
