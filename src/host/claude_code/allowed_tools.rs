//! The rules for `--allowedTools`: the shell commands that Claude Code may run in a hosted turn.
//!
//! These are the checks that the owner authorised, exactly as written, and any command that starts
//! with one of the goal's `--allow-command` prefixes.

use crate::host::run::HostInput;

pub fn rules(input: &HostInput) -> Vec<String> {
    let mut patterns = vec![];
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

/// The commands of a chain or a pipeline, each as it is written. Claude Code matches each of them
/// against the rules by itself.
fn split_commands(line: &str) -> Vec<&str> {
    let mut commands = vec![];
    let mut start = 0;
    let mut open_quote = None;
    let mut previous = ' ';
    for (index, c) in line.char_indices() {
        if previous == '\\' && open_quote != Some('\'') {
            // The character is escaped. If it is a backslash, it does not escape the next one.
            previous = ' ';
            continue;
        }
        if open_quote == Some(c) {
            open_quote = None;
        } else if open_quote.is_none() && matches!(c, '\'' | '"') {
            open_quote = Some(c);
        } else if open_quote.is_none() && is_separator(previous, c) {
            commands.push(line[start..index].trim());
            start = index + c.len_utf8();
        }
        previous = c;
    }
    commands.push(line[start..].trim());
    commands.retain(|command| !command.is_empty());
    commands
}

fn is_separator(previous: char, c: char) -> bool {
    match c {
        '|' | ';' | '\n' => true,
        // In `2>&1` it is part of a redirection.
        '&' => !matches!(previous, '>' | '<'),
        _ => false,
    }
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

#[cfg(test)]
mod tests {
    use super::split_commands;

    #[test]
    fn a_line_is_split_only_at_separators_outside_quotes() {
        let cases: [(&str, &[&str]); 5] = [
            ("make && make test | tail", &["make", "make test", "tail"]),
            ("make 2>&1; ls", &["make 2>&1", "ls"]),
            (r#"grep 'a|b' "c;d""#, &[r#"grep 'a|b' "c;d""#]),
            (r"echo a\;b \\; ls", &[r"echo a\;b \\", "ls"]),
            (r"echo '\'; ls", &[r"echo '\'", "ls"]),
        ];
        for (line, expected) in cases {
            assert_eq!(split_commands(line), expected, "{line}");
        }
    }
}
