//! Template filters that keep users' text as text in Markdown and HTML. Each makes one line of bounded length.

use minijinja::Environment;

use crate::model::excerpt;
use crate::view::render::MAX_COLUMNS;

const DEFAULT_CHARS: usize = 300;
/// A zero-width space. Forges find mentions, references and links after Markdown's escapes are undone.
const BREAK: &str = "&#8203;";

/// For a forge: safe in a paragraph, a list item, a table cell or a link's text, and mentions nobody.
fn markdown(line: &str) -> String {
    let mut out = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        let follows = |word: &str| {
            before
                .get(at.saturating_sub(word.len())..)
                .is_some_and(|end| end.eq_ignore_ascii_case(word))
        };
        let is_joined = after.starts_with(|next: char| !next.is_whitespace());
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '#' => true,
            '_' => {
                !before.ends_with(char::is_alphanumeric)
                    || !after.starts_with(char::is_alphanumeric)
            }
            '-' | '+' | '=' => at == 0,
            '.' | ')' => !is_joined && at > 0 && before.bytes().all(|byte| byte.is_ascii_digit()),
            _ => false,
        };
        if is_markup {
            out.push('\\');
        }
        match c {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            _ => out.push(c),
        }
        if is_joined
            && ("@#:".contains(c) || (c == '.' && follows("www")) || (c == '-' && follows("gh")))
        {
            out += BREAK;
        }
    }
    out
}

/// One line that Markdown shows as it is, provided that it does not start a line. Agents read it raw, so few marks are escaped.
fn prose(line: &str) -> String {
    let chars: Vec<char> = line.chars().collect();
    let is_word = |at: usize| chars.get(at).is_some_and(|c| c.is_alphanumeric());
    let is_markup = |at: usize| match chars[at] {
        '_' => !(is_word(at.wrapping_sub(1)) && is_word(at + 1)),
        '&' => is_word(at + 1) || chars.get(at + 1) == Some(&'#'),
        c => "\\`*~<[|".contains(c),
    };
    (0..chars.len())
        .flat_map(|at| is_markup(at).then_some('\\').into_iter().chain([chars[at]]))
        .collect()
}

/// A code span, with a fence that the text cannot close. Not for table cells, which end at any `|`.
fn code_span(line: &str) -> String {
    let longest = line.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, space) = (
        "`".repeat(longest + 1),
        if longest > 0 || line.is_empty() {
            " "
        } else {
            ""
        },
    );
    format!("{fence}{space}{line}{space}{fence}")
}

/// Safe between tags, and in a quoted attribute.
fn html(line: &str) -> String {
    line.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}

pub fn add_filters(env: &mut Environment) {
    // `literal` is `code` under the name that a project's own templates know.
    let filters = [
        ("md", markdown as fn(&str) -> String),
        ("prose", prose),
        ("code", code_span),
        ("literal", code_span),
        ("html", html),
    ];
    for (name, escape) in filters {
        env.add_filter(name, move |text: String, max: Option<usize>| {
            escape(&excerpt(
                &text,
                max.unwrap_or(DEFAULT_CHARS).min(MAX_COLUMNS),
            ))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_defused_and_prose_is_left_alone() {
        for (text, expected) in [
            (
                "Plain words: snake_case, a.css (深色).",
                "Plain words: snake_case, a.css (深色).",
            ),
            (r"a \| b", r"a \\\| b"),
            ("![x](y) <b> &lt;", r"!\[x\](y) &lt;b&gt; &amp;lt;"),
            (
                "@team fixes #1, GH-2",
                r"@&#8203;team fixes \#&#8203;1, GH-&#8203;2",
            ),
            (
                "https://a.test www.a.test",
                "https:&#8203;//a.test www.&#8203;a.test",
            ),
            ("1. _one_", r"1\. \_one\_"),
            ("- $x$", r"\- \$x\$"),
        ] {
            assert_eq!(markdown(text), expected);
        }
        assert_eq!(code_span("a`` b"), "``` a`` b ```");
        assert_eq!(
            html("<a href='x'>&\""),
            "&lt;a href=&#39;x&#39;&gt;&amp;&quot;"
        );
    }
}
