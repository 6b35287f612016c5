//! Finds credentials by their shape, so that they are not committed.
//!
//! It is only a safety net: it cannot know a secret that looks like a word. Patterns may be added
//! in any release, so nothing that decides whether stored state is valid may call [`scrub`] or
//! [`found_in`].

use std::borrow::Cow;
use std::sync::OnceLock;

use regex_lite::Regex;

/// What stands in the place of a secret. Stored state holds it, so it cannot change.
pub const REDACTED: &str = "[REDACTED]";

/// The shape of one kind of secret.
struct SecretPattern {
    /// In lower case. Compiling is slow, so a text that has none of these is not searched.
    needles: &'static [&'static str],
    /// Group 1 is kept before the secret, and group 2, if there is one, after it.
    regex: &'static str,
}

const PATTERNS: [SecretPattern; 12] = [
    // A private key, to its end or to the end of the text.
    SecretPattern {
        needles: &["private key"],
        regex: r"()-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?-----END [A-Z ]*-----|.*)",
    },
    // The end of a private key whose start was cut off.
    SecretPattern {
        needles: &["private key"],
        regex: r"()(?:[A-Za-z0-9+/=]+\s+)+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----",
    },
    // GitHub.
    SecretPattern {
        needles: &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_"],
        regex: r"()(?:gh[pousr]|github_pat)_[A-Za-z0-9_]{20,}",
    },
    // GitLab, Slack and PyPI.
    SecretPattern {
        needles: &["glpat-", "xox", "xapp-", "pypi-"],
        regex: r"()\b(?:glpat-|xox[a-z]-|xapp-|pypi-AgE)[A-Za-z0-9_-]{10,}",
    },
    // OpenAI, Anthropic and Stripe.
    SecretPattern {
        needles: &["sk-", "k_live_", "k_test_"],
        regex: r"()\b(?:sk-|[sr]k_(?:live|test)_)[A-Za-z0-9_-]{16,}",
    },
    // npm and Hugging Face.
    SecretPattern {
        needles: &["npm_", "hf_"],
        regex: r"()\b(?:npm|hf)_[A-Za-z0-9]{30,}",
    },
    // AWS and Google.
    SecretPattern {
        needles: &["akia", "asia", "aiza"],
        regex: r"()\b(?:A[KS]IA[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,})",
    },
    // A JSON web token.
    SecretPattern {
        needles: &["eyj"],
        regex: r"()\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]+",
    },
    // The password in a URL.
    SecretPattern {
        needles: &["://"],
        regex: r"(://[^\s/:@]*:)[^\s/@$][^\s/@]*(@)",
    },
    // The address of a Slack or Lark webhook.
    SecretPattern {
        needles: &["hooks.slack.com/", "/bot/v2/hook/"],
        regex: r"(hooks\.slack\.com/[a-z]+/|/bot/v2/hook/)[A-Za-z0-9/_-]{8,}",
    },
    // An HTTP `Authorization` header.
    SecretPattern {
        needles: &["bearer", "authorization"],
        regex: r"(?i)(\bbearer\s+|authorization:\s*(?:basic|token)\s+)[a-z0-9._~+/=-]{16,}",
    },
    // A value that is assigned to a name such as `password` or `api_key`.
    SecretPattern {
        needles: &["passw", "secret", "token", "key"],
        regex: r#"(?i)((?:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key)(?:=["']?|["']?\s*[:=]\s*["'])|(?:passw(?:or)?d|secret|_token|(?:api|access|secret)[_-]?key)\s*[:=] *)[a-z0-9_+/.~!@#%^*-][^\s"'&;,()]{7,}"#,
    },
];

/// Each of `PATTERNS`, compiled when it is first needed.
static COMPILED: [OnceLock<Regex>; PATTERNS.len()] = [const { OnceLock::new() }; PATTERNS.len()];

/// The text with [`REDACTED`] in place of each secret that is found.
pub fn scrub(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let mut text = Cow::Borrowed(text);
    for (pattern, compiled) in PATTERNS.iter().zip(&COMPILED) {
        if !pattern.needles.iter().any(|needle| lower.contains(needle)) {
            continue;
        }
        let regex = compiled
            .get_or_init(|| Regex::new(pattern.regex).expect("a test compiles every pattern"));
        let replacement = format!("${{1}}{REDACTED}${{2}}");
        if let Cow::Owned(scrubbed) = regex.replace_all(&text, replacement) {
            text = Cow::Owned(scrubbed);
        }
    }
    text
}

/// Whether the text seems to hold a secret.
pub fn found_in(text: &str) -> bool {
    scrub(text) != text
}

/// Whether a part of the text was replaced by [`REDACTED`].
///
/// `repair --new-root --redact` does that to any string in a goal's files, names and commands too.
/// The mark can be longer than what it replaces, so a redacted value is held to no length.
pub fn is_redacted(text: &str) -> bool {
    text.contains(REDACTED)
}

/// Whether the text is a redacted word of an alphabet that has the ASCII letters.
///
/// A second redaction can cut into the first one's mark, so brackets may stand anywhere.
pub fn is_redacted_word(text: &str, is_in_alphabet: fn(char) -> bool) -> bool {
    let is_allowed = |c: char| is_in_alphabet(c) || c == '[' || c == ']';
    is_redacted(text) && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use regex_lite::Regex;

    use super::{PATTERNS, found_in, scrub};

    #[test]
    fn every_pattern_compiles() {
        for pattern in PATTERNS {
            assert!(Regex::new(pattern.regex).is_ok(), "{}", pattern.regex);
        }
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
