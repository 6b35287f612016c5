//! The rules for `--allowedTools`: the shell commands that Claude Code may run in a hosted turn.
//!
//! These are the checks that the owner authorised, exactly as written, and any command that starts
//! with one of the goal's `--allow-command` prefixes.

use crate::host::run::{HostInput, split_commands};

pub fn rules(input: &HostInput) -> Vec<String> {
    let mut patterns = vec![];
    // Claude Code matches each command of a chain against the rules by itself.
    for check in input.authorised_checks() {
        patterns.extend(split_commands(&check).into_iter().map(escape));
    }
    for prefix in &input.goal.goal.allow_commands {
        patterns.push(format!("{} *", escape(prefix)));
    }
    patterns
        .iter()
        .filter(|pattern| is_one_rule(pattern))
        .map(|pattern| format!("Bash({pattern})"))
        .collect()
}

/// A command as it is written in a rule. A `*` stays a wildcard, because an escaped one does not
/// match itself.
fn escape(command: &str) -> String {
    command
        .replace('\\', r"\\")
        .replace('(', r"\(")
        .replace(')', r"\)")
}

/// After a `)`, even an escaped one, Claude Code takes a space or a comma for the start of another
/// rule, which could allow any tool. Such a command gets no rule. The host then cannot run it, but
/// loopx still does.
fn is_one_rule(pattern: &str) -> bool {
    let Some((_, rest)) = pattern.split_once(')') else {
        return true;
    };
    !rest.contains(|c: char| c == ',' || c.is_whitespace())
}
