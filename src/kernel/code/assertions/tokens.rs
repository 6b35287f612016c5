//! Cuts the source of a test into tokens, so that layout, quotes and comments make no difference.

/// The kinds of source whose tests can be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    JavaScript,
    Python,
    Ruby,
    Rust,
    Go,
    /// Another language with C's comments and brackets.
    LikeC,
}

impl Language {
    pub fn of_extension(extension: &str) -> Option<Self> {
        match extension {
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(Self::JavaScript),
            "py" => Some(Self::Python),
            "rb" | "exs" => Some(Self::Ruby),
            "rs" => Some(Self::Rust),
            "go" => Some(Self::Go),
            "c" | "h" | "cc" | "cpp" | "java" | "kt" | "cs" | "php" | "swift" | "dart" => {
                Some(Self::LikeC)
            }
            _ => None,
        }
    }

    /// Whether a comment starts with `#`, and a statement ends with its line.
    pub fn goes_by_lines(self) -> bool {
        matches!(self, Self::Python | Self::Ruby)
    }
}

/// A word, a string with its quotes, or any other single character.
#[derive(Clone, Copy)]
pub struct Token<'t> {
    pub text: &'t str,
    /// Where it starts in the source.
    pub start: usize,
    pub begins_a_line: bool,
    pub is_string: bool,
}

impl Token<'_> {
    /// What a string holds, whichever quotes it has.
    pub fn unquoted(&self) -> String {
        let inner = self.text.trim_matches(['"', '\'', '`']);
        inner.replace("\\\"", "\"").replace("\\'", "'")
    }
}

pub fn tokens(source: &str, language: Language) -> Vec<Token<'_>> {
    let line_comment = if language.goes_by_lines() { "#" } else { "//" };
    let mut tokens = vec![];
    let mut start = 0;
    let mut begins_a_line = true;
    while let Some(first) = source[start..].chars().next() {
        let rest = &source[start..];
        if first.is_whitespace() {
            begins_a_line |= first == '\n';
            start += first.len_utf8();
        } else if rest.starts_with("\\\n") {
            start += 2;
        } else if rest.starts_with(line_comment) {
            start += rest.find('\n').unwrap_or(rest.len());
        } else if rest.starts_with("/*") && !language.goes_by_lines() {
            start += rest.find("*/").map_or(rest.len(), |end| end + 2);
        } else {
            let string = string_length(rest, language);
            let length = string.unwrap_or_else(|| other_length(rest, first));
            tokens.push(Token {
                text: &rest[..length],
                start,
                begins_a_line,
                is_string: string.is_some(),
            });
            begins_a_line = false;
            start += length;
        }
    }
    tokens
}

fn other_length(rest: &str, first: char) -> usize {
    let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
    if is_in_a_word(first) {
        return rest.find(|c| !is_in_a_word(c)).unwrap_or(rest.len());
    }
    if first == '\\' {
        // In a regular expression, the next character is no bracket and no quote.
        return rest.chars().take(2).map(char::len_utf8).sum();
    }
    first.len_utf8()
}

/// None if no string starts here. A lone quote, as in a regular expression, starts none.
fn string_length(rest: &str, language: Language) -> Option<usize> {
    if language == Language::Rust {
        return rust_string_length(rest);
    }
    for quotes in ["\"\"\"", "'''", "`"] {
        if rest.starts_with(quotes) {
            return quoted_length(rest, quotes, true);
        }
    }
    let quote = ["\"", "'"].into_iter().find(|it| rest.starts_with(it))?;
    quoted_length(rest, quote, false)
}

fn rust_string_length(rest: &str) -> Option<usize> {
    if rest.starts_with('"') {
        return quoted_length(rest, "\"", true);
    }
    if let Some(after) = rest.strip_prefix('\'') {
        // Otherwise it begins a lifetime.
        if after.starts_with('\\') || after.chars().nth(1) == Some('\'') {
            return quoted_length(rest, "'", false);
        }
        return None;
    }
    let raw = rest.strip_prefix('r').or(rest.strip_prefix("br"))?;
    let hashes = &raw[..raw.len() - raw.trim_start_matches('#').len()];
    let body = raw[hashes.len()..].strip_prefix('"')?;
    let end = body.find(&format!("\"{hashes}"))?;
    Some(rest.len() - body.len() + end + 1 + hashes.len())
}

fn quoted_length(rest: &str, quotes: &str, may_span_lines: bool) -> Option<usize> {
    let mut chars = rest.char_indices().skip(quotes.len());
    while let Some((at, c)) = chars.next() {
        if c == '\\' {
            chars.next();
        } else if rest[at..].starts_with(quotes) {
            return Some(at + quotes.len());
        } else if c == '\n' && !may_span_lines {
            return None;
        }
    }
    None
}
