//! Text for people outside the project. Like the search for secrets, this goes by shape.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::model::{excerpt, scrub};

/// What stands in for each kind of detail, and its shape. The first group is kept.
const DETAILS: [(&str, &str); 5] = [
    ("[command]", r"()`+[^`]*`*"),
    ("[address]", r"()\b[a-zA-Z][a-zA-Z0-9+.-]*://\S+"),
    ("[address]", r"()[\w.+-]+@[\w-]+[\w./:-]*"),
    (
        "[address]",
        r"(?i)()\b(?:(?:\d{1,3}\.){3}\d{1,3}|localhost|[\w.-]+\.(?:local|internal|lan|corp))\b(?::\d+)?",
    ),
    (
        "[path]",
        r#"(^|[\s"'(=:])(?:~?/[\w.-]+/|~/|[A-Za-z]:\\)[^\s"')]*"#,
    ),
];

static SHAPES: LazyLock<[Regex; DETAILS.len()]> = LazyLock::new(|| {
    DETAILS.map(|(_, shape)| Regex::new(shape).expect("a test compiles every pattern"))
});

/// One line without secrets, commands, addresses or paths outside the repository.
pub fn public_line(text: &str, max: usize) -> String {
    let hidden =
        SHAPES
            .iter()
            .zip(DETAILS)
            .fold(scrub(text).into_owned(), |text, (shape, (name, _))| {
                shape
                    .replace_all(&text, format!("${{1}}{name}"))
                    .into_owned()
            });
    excerpt(&hidden, max)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn details_of_machines_go_and_the_question_stays() {
        for (text, expected) in [
            (
                "May I run `ssh db1 reboot` now?",
                "May I run [command] now?",
            ),
            (
                "See https://ci.example.com/7 and root@db1:/srv",
                "See [address] and [address]",
            ),
            (
                "Is 10.0.0.7:5432 or build.corp up?",
                "Is [address] or [address] up?",
            ),
            (
                "Read /home/me/notes.txt, ~/x or C:\\Users\\me",
                "Read [path] [path] or [path]",
            ),
            (
                "Edit src/app.css and/or 1.2.3?",
                "Edit src/app.css and/or 1.2.3?",
            ),
        ] {
            assert_eq!(public_line(text, 100), expected);
        }
    }
}
