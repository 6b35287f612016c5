//! Text for people outside the project, such as a chat channel's readers.
//!
//! Commands, addresses and paths are found by their shape, as secrets are, so some may be missed.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::model::{excerpt, scrub};

/// One kind of detail that outsiders should not see.
struct PrivateDetail {
    placeholder: &'static str,
    /// Group 1 is kept before the placeholder.
    regex: &'static str,
}

const DETAILS: [PrivateDetail; 5] = [
    PrivateDetail {
        placeholder: "[command]",
        regex: r"()`+[^`]*`*",
    },
    // A URL.
    PrivateDetail {
        placeholder: "[address]",
        regex: r"()\b[a-zA-Z][a-zA-Z0-9+.-]*://\S+",
    },
    // An email address, or `user@host:path`.
    PrivateDetail {
        placeholder: "[address]",
        regex: r"()[\w.+-]+@[\w-]+[\w./:-]*",
    },
    // An IP address or an internal host, with its port.
    PrivateDetail {
        placeholder: "[address]",
        regex: r"(?i)()\b(?:(?:\d{1,3}\.){3}\d{1,3}|localhost|[\w.-]+\.(?:local|internal|lan|corp))\b(?::\d+)?",
    },
    // An absolute path, or one in the home folder.
    PrivateDetail {
        placeholder: "[path]",
        regex: r#"(^|[\s"'(=:])(?:~?/[\w.-]+/|~/|[A-Za-z]:\\)[^\s"')]*"#,
    },
];

static COMPILED: LazyLock<[Regex; DETAILS.len()]> = LazyLock::new(|| {
    DETAILS.map(|detail| Regex::new(detail.regex).expect("a test compiles every pattern"))
});

/// One line of at most `max` characters, without secrets, commands, addresses or paths outside the
/// repository.
pub fn public_line(text: &str, max: usize) -> String {
    let mut text = scrub(text).into_owned();
    for (detail, regex) in DETAILS.iter().zip(COMPILED.iter()) {
        let replacement = format!("${{1}}{}", detail.placeholder);
        text = regex.replace_all(&text, replacement).into_owned();
    }
    excerpt(&text, max)
}

#[cfg(test)]
mod tests {
    use super::public_line;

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
