//! Finds the tests inside a Rust source file, and puts earlier ones in their place.
//!
//! A test item is one at the top level of its file that has `#[test]` or `#[cfg(test)]`. Items are
//! compared by their tokens, so layout and comments make no difference.

use std::ops::Range;

/// A source file, cut into its top-level items.
pub struct RustFile<'a> {
    text: &'a str,
    tokens: Vec<Range<usize>>,
}

impl<'a> RustFile<'a> {
    pub fn new(text: &'a str) -> Self {
        let tokens = tokens(text);
        Self { text, tokens }
    }

    fn token(&self, index: usize) -> &'a str {
        self.tokens
            .get(index)
            .map_or("", |at| &self.text[at.clone()])
    }

    /// The items among these tokens, as ranges of tokens.
    fn items(&self, within: Range<usize>) -> Vec<Range<usize>> {
        let mut items = vec![];
        let mut start = within.start;
        let mut depth = 0;
        for index in within {
            let token = self.token(index);
            match token {
                "{" | "(" | "[" => depth += 1,
                "}" | ")" | "]" => depth -= 1,
                _ => {}
            }
            let ends_block = token == "}" && self.token(index + 1) != ";";
            let ends_inner_attribute =
                token == "]" && self.token(start + 1) == "!" && self.token(start) == "#";
            if depth == 0 && (token == ";" || ends_block || ends_inner_attribute) {
                items.push(start..index + 1);
                start = index + 1;
            }
        }
        items
    }

    /// The tokens as one string, without the commas that a formatter adds or drops.
    fn spelling(&self, item: Range<usize>) -> String {
        let mut spelling = String::new();
        for index in item {
            let is_trailing_comma =
                self.token(index) == "," && matches!(self.token(index + 1), ")" | "]" | "}");
            if !is_trailing_comma {
                spelling += self.token(index);
                spelling.push(' ');
            }
        }
        spelling
    }

    fn is_test_item(&self, item: &Range<usize>) -> bool {
        let mut index = item.start;
        while index < item.end && self.token(index) == "#" && self.token(index + 1) == "[" {
            let end = (index..item.end)
                .find(|it| self.token(*it) == "]")
                .unwrap_or(item.end);
            let attribute = self.spelling(index + 2..end);
            if attribute == "test "
                || attribute.contains(": : test ")
                || attribute == "cfg ( test ) "
                || attribute.starts_with("cfg ( all ( test ")
            {
                return true;
            }
            index = end + 1;
        }
        false
    }

    fn test_items(&self) -> Vec<Range<usize>> {
        let mut items = self.items(0..self.tokens.len());
        items.retain(|item| self.is_test_item(item));
        items
    }

    pub fn has_tests(&self) -> bool {
        !self.test_items().is_empty()
    }

    pub fn has_the_tests_of(&self, other: &RustFile) -> bool {
        let spelt = |file: &RustFile| -> Vec<String> {
            let items = file.test_items().into_iter();
            items.map(|item| file.spelling(item)).collect()
        };
        spelt(self) == spelt(other)
    }

    /// Each test and each helper, wherever it stands in a test module. Imports are left out, since
    /// they change when a test moves.
    pub fn test_functions(&self) -> Vec<String> {
        let mut functions = vec![];
        for item in self.test_items() {
            let body = item.clone().find(|index| self.token(*index) == "{");
            let inner = match body {
                Some(open) if open >= 2 && self.token(open - 2) == "mod" => {
                    self.items(open + 1..item.end - 1)
                }
                _ => vec![item],
            };
            functions.extend(inner.into_iter().map(|it| self.spelling(it)));
        }
        functions.retain(|it| !it.starts_with("use "));
        functions
    }

    /// Whether it has the line `mod NAME;`.
    pub fn declares(&self, module: &str) -> bool {
        let mut all = 0..self.tokens.len();
        all.any(|at| [at, at + 1, at + 2].map(|it| self.token(it)) == ["mod", module, ";"])
    }

    fn bytes_of(&self, item: &Range<usize>) -> Range<usize> {
        self.tokens[item.start].start..self.tokens[item.end - 1].end
    }

    /// This file with another's test items in place of its own.
    pub fn with_tests_of(&self, other: &RustFile) -> String {
        let mut text = String::new();
        let mut copied = 0;
        for item in self.test_items() {
            let bytes = self.bytes_of(&item);
            // A doc comment with no item under it would not compile.
            text += without_last_comments(&self.text[copied..bytes.start]);
            copied = bytes.end;
        }
        text += self.text[copied..].trim_end();
        for item in other.test_items() {
            text += "\n\n";
            text += &other.text[other.bytes_of(&item)];
        }
        text.trim_start().to_owned() + "\n"
    }
}

fn without_last_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_end();
        let (before, last_line) = text.rsplit_once('\n').unwrap_or(("", text));
        if !last_line.trim_start().starts_with("///") {
            return text;
        }
        text = before;
    }
}

/// Where the tokens are. A word or a literal is one token, as is each other character.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let mut tokens = vec![];
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        if first.is_whitespace() {
            at += first.len_utf8();
        } else if rest.starts_with("//") {
            at += rest.find('\n').unwrap_or(rest.len());
        } else if rest.starts_with("/*") {
            at += block_comment_length(rest);
        } else {
            let length = token_length(rest, first);
            tokens.push(at..at + length);
            at += length;
        }
    }
    tokens
}

fn token_length(rest: &str, first: char) -> usize {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if first == '"' {
        return quoted_length(rest, first);
    }
    if first == '\'' {
        // Otherwise it begins a lifetime.
        let is_character = rest[1..].starts_with('\\') || rest.chars().nth(2) == Some('\'');
        return if is_character {
            quoted_length(rest, first)
        } else {
            1
        };
    }
    if !is_word(first) {
        return first.len_utf8();
    }
    let word = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
    let hashes = rest[word..]
        .bytes()
        .take_while(|byte| *byte == b'#')
        .count();
    let is_raw_string =
        matches!(&rest[..word], "r" | "br" | "cr") && rest[word + hashes..].starts_with('"');
    if !is_raw_string {
        return word;
    }
    let body = word + hashes + 1;
    let closing = format!("\"{}", "#".repeat(hashes));
    rest[body..]
        .find(&closing)
        .map_or(rest.len(), |at| body + at + closing.len())
}

fn quoted_length(rest: &str, quote: char) -> usize {
    let mut chars = rest.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        if c == '\\' {
            chars.next();
        } else if c == quote {
            return at + 1;
        }
    }
    rest.len()
}

/// Block comments nest.
fn block_comment_length(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let mut depth = 0;
    let mut at = 0;
    while at < bytes.len() {
        if bytes[at..].starts_with(b"/*") {
            depth += 1;
            at += 2;
        } else if bytes[at..].starts_with(b"*/") {
            depth -= 1;
            at += 2;
            if depth == 0 {
                return at;
            }
        } else {
            at += 1;
        }
    }
    rest.len()
}
