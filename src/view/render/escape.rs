//! Template filters that keep users' text as text in Markdown and HTML.
//!
//! Each makes one line of bounded length.

use minijinja::Environment;

use crate::model::excerpt;
use crate::view::render::screen::MAX_COLUMNS;

const DEFAULT_CHARS: usize = 300;
/// A zero-width space. A forge looks for mentions and links after it has undone Markdown's
/// escapes, so only a character in between stops it.
const BREAK: &str = "&#8203;";

/// Text for a forge such as GitHub. It is safe in a paragraph, a list item, a table cell or a
/// link's text, and it mentions nobody.
fn markdown(line: &str) -> String {
    let mut out = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let before = &line[..at];
        let after = &line[at + c.len_utf8()..];
        if is_markup(before, c, after) {
            out.push('\\');
        }
        match c {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            _ => out.push(c),
        }
        if could_link(before, c, after) {
            out += BREAK;
        }
    }
    out
}

/// Whether Markdown gives a character a meaning at this place in a line.
fn is_markup(before: &str, c: char, after: &str) -> bool {
    match c {
        '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '#' => true,
        '_' => !is_inside_a_word(before, after),
        // A bullet, or the line under a heading.
        '-' | '+' | '=' => before.is_empty(),
        // The number of a list item.
        '.' | ')' => {
            let is_after_a_number =
                !before.is_empty() && before.bytes().all(|byte| byte.is_ascii_digit());
            is_after_a_number && !starts_with_text(after)
        }
        _ => false,
    }
}

/// Whether a forge could make a mention, a reference or a link that runs through this character.
fn could_link(before: &str, c: char, after: &str) -> bool {
    let follows = |word: &str| {
        let end = before.get(before.len().saturating_sub(word.len())..);
        end.is_some_and(|end| end.eq_ignore_ascii_case(word))
    };
    let may_start_a_link = match c {
        '@' | '#' | ':' => true,
        '.' => follows("www"),
        '-' => follows("gh"),
        _ => false,
    };
    may_start_a_link && starts_with_text(after)
}

fn starts_with_text(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_whitespace())
}

fn is_inside_a_word(before: &str, after: &str) -> bool {
    before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
}

/// Text that Markdown shows as it is, provided that it does not start a line. Agents read it raw,
/// so few marks are escaped.
fn prose(line: &str) -> String {
    let mut out = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let before = &line[..at];
        let after = &line[at + c.len_utf8()..];
        let needs_escape = match c {
            '\\' | '`' | '*' | '~' | '<' | '[' | '|' => true,
            '_' => !is_inside_a_word(before, after),
            '&' => after.starts_with(|next: char| next.is_alphanumeric() || next == '#'),
            _ => false,
        };
        if needs_escape {
            out.push('\\');
        }
        out.push(c);
    }
    out
}

/// A code span, with a fence that the text cannot close. It is not for a table cell, which ends at
/// any `|`.
fn code_span(line: &str) -> String {
    let longest_run = line.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    if longest_run > 0 || line.is_empty() {
        format!("{fence} {line} {fence}")
    } else {
        format!("{fence}{line}{fence}")
    }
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
            let max = max.unwrap_or(DEFAULT_CHARS).min(MAX_COLUMNS);
            escape(&excerpt(&text, max))
        });
    }
}

#[cfg(test)]
mod tests {
    use super::{code_span, html, markdown};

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
