//! Splitting a shell line into its commands, each as it is written, for a host's permissions.

/// The commands of a chain or a pipeline.
pub fn split_commands(line: &str) -> Vec<&str> {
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
