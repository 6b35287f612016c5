//! Finds credentials by their shape. A safety net: it cannot know a secret that looks like a word.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex_lite::Regex;

/// Lower-case needles that say a pattern is worth compiling, then the pattern. Its first group is kept.
const PATTERNS: [(&[&str], &str); 12] = [
    (
        &["private key"],
        r"()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?-----END [A-Z ]*-----|.*)",
    ),
    (
        &["private key"],
        r"()(?:[A-Za-z0-9+/=]+\s+)+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----",
    ),
    (
        &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_"],
        r"()(?:gh[pousr]|github_pat)_[A-Za-z0-9_]{20,}",
    ),
    (
        &["glpat-", "xox", "xapp-", "pypi-"],
        r"()\b(?:glpat-|xox[a-z]-|xapp-|pypi-AgE)[A-Za-z0-9_-]{10,}",
    ),
    (
        &["sk-", "k_live_", "k_test_"],
        r"()\b(?:sk-|[sr]k_(?:live|test)_)[A-Za-z0-9_-]{16,}",
    ),
    (&["npm_", "hf_"], r"()\b(?:npm|hf)_[A-Za-z0-9]{30,}"),
    (
        &["akia", "asia", "aiza"],
        r"()\b(?:A[KS]IA[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,})",
    ),
    (
        &["eyj"],
        r"()\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]+",
    ),
    (&["://"], r"(://[^\s/:@]*:)[^\s/@$][^\s/@]*(@)"),
    (
        &["hooks.slack.com/", "/bot/v2/hook/"],
        r"(hooks\.slack\.com/[a-z]+/|/bot/v2/hook/)[A-Za-z0-9/_-]{8,}",
    ),
    (
        &["bearer", "authorization"],
        r"(?i)(\bbearer\s+|authorization:\s*(?:basic|token)\s+)[a-z0-9._~+/=-]{16,}",
    ),
    (
        &["passw", "secret", "token", "key"],
        r#"(?i)((?:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key)(?:=["']?|["']?\s*[:=]\s*["'])|(?:passw(?:or)?d|secret|_token|(?:api|access|secret)[_-]?key)\s*[:=] *)[a-z0-9_+/.~!@#%^*-][^\s"'&;,()]{7,}"#,
    ),
];

pub const REDACTED: &str = "[REDACTED]";

static COMPILED: [OnceLock<Regex>; PATTERNS.len()] = [const { OnceLock::new() }; PATTERNS.len()];

pub fn scrub(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let mut text = Cow::Borrowed(text);
    for ((needles, pattern), compiled) in PATTERNS.iter().zip(&COMPILED) {
        if needles.iter().any(|needle| lower.contains(needle)) {
            let regex = compiled
                .get_or_init(|| Regex::new(pattern).expect("a test compiles every pattern"));
            if let Cow::Owned(scrubbed) =
                regex.replace_all(&text, format!("${{1}}{REDACTED}${{2}}"))
            {
                text = Cow::Owned(scrubbed);
            }
        }
    }
    text
}

pub fn found_in(text: &str) -> bool {
    scrub(text) != text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        assert!(
            PATTERNS
                .iter()
                .all(|(_, pattern)| Regex::new(pattern).is_ok())
        );
    }

    #[test]
    fn secrets_go_and_their_context_stays() {
        let filler = "a1B2c3D4".repeat(5);
        for (text, expected) in [
            (format!("use ghp_{filler} here"), "use [REDACTED] here"),
            (format!("KEY sk-ant-{filler}"), "KEY [REDACTED]"),
            (format!("AKIA{}", "Q7".repeat(8)), "[REDACTED]"),
            (
                format!("Authorization: Bearer {filler}"),
                "Authorization: Bearer [REDACTED]",
            ),
            (
                "https://me:hunter2@example.com/x".into(),
                "https://me:[REDACTED]@example.com/x",
            ),
            (
                "DB_PASSWORD=hunter2hunter2 make".into(),
                "DB_PASSWORD=[REDACTED] make",
            ),
            (
                format!("aws_secret_access_key = {filler}"),
                "aws_secret_access_key = [REDACTED]",
            ),
            (
                r#"{"token": "abcdefgh1234"}"#.into(),
                r#"{"token": "[REDACTED]"}"#,
            ),
            (
                format!(
                    "a\n-----BEGIN RSA PRIVATE KEY-----\n{filler}\n-----END RSA PRIVATE KEY-----\nb"
                ),
                "a\n[REDACTED]\nb",
            ),
            (
                format!("{filler}\n-----END OPENSSH PRIVATE KEY-----"),
                "[REDACTED]",
            ),
        ] {
            assert_eq!(scrub(&text), expected);
            assert!(!found_in(expected));
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for text in [
            "unexpected token: semicolon",
            "TOKEN=$GITHUB_TOKEN make",
            "task-management-for-everyone",
            "ssh://git@host:22/x",
        ] {
            assert_eq!(scrub(text), text);
        }
    }
}
