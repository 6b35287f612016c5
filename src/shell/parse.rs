//! Splits a shell line into the simple commands that it would run.
//!
//! It expands no variable and never fails, and it takes time in proportion to the line, since it runs
//! before each of an agent's tool calls.

/// Words of the shell's own that can stand before a command.
pub(super) const KEYWORDS: [&str; 9] = [
    "if", "then", "elif", "else", "while", "until", "do", "!", "{",
];
/// Other words after which a command may be skipped.
const BRANCHES: [&str; 3] = ["case", "for", "function"];
/// How many subshells and substitutions inside each other are followed.
const MAX_DEPTH: usize = 32;
/// A command's first word is looked for behind fewer keywords than this.
const MAX_LEADING_KEYWORDS: usize = 8;

/// What each redirection makes of the word after it. Longer operators come first.
const REDIRECTIONS: [(&str, WordUse); 9] = [
    ("<<<", WordUse::HereString),
    ("<<-", WordUse::HereDocument),
    ("<<", WordUse::HereDocument),
    (">&", WordUse::Read),
    ("<&", WordUse::Read),
    ("<", WordUse::Read),
    ("&>", WordUse::Write),
    (">|", WordUse::Write),
    (">", WordUse::Write),
];

/// Each simple command in order, with those inside `$(…)`, backticks and subshells.
pub(super) fn commands(line: &str) -> Vec<SimpleCommand> {
    let mut parser = Parser {
        rest: line,
        found: vec![],
        lowest_depth: 0,
    };
    parser.read_list(None, 0);
    parser.found
}

/// One command with no `;`, `&&` or `|` in it.
#[derive(Debug, Default, PartialEq)]
pub(super) struct SimpleCommand {
    /// Its words, unquoted, without the redirections.
    pub words: Vec<String>,
    /// The files that it writes by redirection.
    pub writes: Vec<String>,
    /// Its here-documents and here-strings, which a shell would run as a script.
    pub input: String,
    /// It may be skipped or run in a subshell, so the rest of the line cannot rely on what it sets.
    pub is_conditional: bool,
    /// How many subshells and substitutions it stands in.
    pub depth: usize,
    /// How many of those the command before it stood in too.
    pub shared_depth: usize,
}

/// What the next word is for.
#[derive(Clone, Copy, Default, PartialEq)]
enum WordUse {
    #[default]
    Argument,
    /// It names a file or a descriptor that is only read.
    Read,
    Write,
    HereString,
    /// It is the line that will end a here-document.
    HereDocument,
}

/// A here-document whose text starts on the next line.
struct PendingDocument {
    /// The line that ends it.
    delimiter: String,
    /// The place of its command in `Parser::found`.
    command: Option<usize>,
}

/// The state of reading one list of commands.
#[derive(Default)]
struct CommandList {
    command: SimpleCommand,
    next_word: WordUse,
    /// The delimiters of the here-documents of `command`.
    delimiters: Vec<String>,
    documents: Vec<PendingDocument>,
    /// How many `case` statements are open. Inside one, a `)` ends a pattern and not the list.
    open_cases: usize,
    /// How many subshells and substitutions the list stands in.
    depth: usize,
    /// Whether `command` follows `&&` or `||`, or is part of a pipeline or a background job.
    is_chained: bool,
    /// Whether a branch, a loop or a function has begun. Where it ends is not followed.
    has_branched: bool,
}

impl CommandList {
    /// `is_descriptor` says that the word is the number in a redirection such as `2>`.
    fn add_word(&mut self, word: String, is_descriptor: bool) {
        let is_shells_own = KEYWORDS.contains(&word.as_str()) || BRANCHES.contains(&word.as_str());
        if is_shells_own && self.is_at_first_word() {
            self.has_branched = true;
        }
        if word == "case" && self.is_at_first_word() {
            self.open_cases += 1;
        } else if word == "esac" && self.is_at_first_word() {
            self.open_cases = self.open_cases.saturating_sub(1);
        }
        match std::mem::take(&mut self.next_word) {
            WordUse::Argument if !is_descriptor => self.command.words.push(word),
            WordUse::Write => self.command.writes.push(word),
            WordUse::HereString => self.command.input = word,
            WordUse::HereDocument => self.delimiters.push(word),
            WordUse::Argument | WordUse::Read => {}
        }
    }

    fn is_at_first_word(&self) -> bool {
        let words = &self.command.words;
        words.len() < MAX_LEADING_KEYWORDS
            && words.iter().all(|word| KEYWORDS.contains(&word.as_str()))
    }
}

struct Parser<'a> {
    /// What has not been read yet.
    rest: &'a str,
    found: Vec<SimpleCommand>,
    /// The least depth that was reached since the last command was found.
    lowest_depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn take_char(&mut self) -> Option<char> {
        let c = self.peek()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    /// Moves past `text` if that comes next, and says whether it did.
    fn take(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Moves past the next `end`, or to the end of the line, and returns what lay before it.
    fn take_through(&mut self, end: char) -> &'a str {
        let (text, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        text
    }

    fn take_redirection(&mut self) -> Option<WordUse> {
        for (operator, word_use) in REDIRECTIONS {
            if self.take(operator) {
                return Some(word_use);
            }
        }
        None
    }

    /// Reads commands up to and including `close`, or to the end.
    fn read_list(&mut self, close: Option<char>, depth: usize) {
        let mut list = CommandList {
            depth,
            ..CommandList::default()
        };
        while let Some(c) = self.peek() {
            let ends_a_pattern = c == ')' && list.open_cases > 0;
            if Some(c) == close && !ends_a_pattern {
                self.take_char();
                break;
            }
            if self.take("\\\n") {
                continue;
            }
            if matches!(c, ' ' | '\t' | '\r') {
                self.take_char();
            } else if c == '#' {
                let comment_length = self.rest.find('\n').unwrap_or(self.rest.len());
                self.rest = &self.rest[comment_length..];
            } else if self.take("<(") || self.take(">(") {
                self.read_nested(')', depth);
            } else if let Some(word_use) = self.take_redirection() {
                list.next_word = word_use;
            } else if matches!(c, ';' | '&' | '|' | '\n' | '(' | ')') {
                self.take_char();
                let is_operator = matches!(c, '&' | '|');
                let is_doubled = is_operator && self.peek() == Some(c);
                list.is_chained |= is_operator && !is_doubled;
                self.end_command(&mut list);
                list.is_chained |= is_operator;
                if c == '(' {
                    self.read_nested(')', depth);
                } else if c == '\n' {
                    self.read_documents(&mut list);
                }
            } else {
                let word = self.read_word(close, depth);
                let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
                list.add_word(word, is_number && self.rest.starts_with(['<', '>']));
            }
        }
        self.end_command(&mut list);
    }

    /// Adds the command that was being read to those found, unless it is empty.
    fn end_command(&mut self, list: &mut CommandList) {
        let mut command = None;
        if list.command != SimpleCommand::default() {
            command = Some(self.found.len());
            list.command.is_conditional = list.depth > 0 || list.is_chained || list.has_branched;
            list.command.depth = list.depth;
            list.command.shared_depth = self.lowest_depth.min(list.depth);
            list.is_chained = false;
            self.lowest_depth = list.depth;
            self.found.push(std::mem::take(&mut list.command));
        }
        for delimiter in list.delimiters.drain(..) {
            list.documents.push(PendingDocument { delimiter, command });
        }
        list.next_word = WordUse::Argument;
    }

    /// Past the depth limit the opener is only a separator, so what is inside is still seen.
    fn read_nested(&mut self, close: char, depth: usize) {
        if depth < MAX_DEPTH {
            self.read_list(Some(close), depth + 1);
            self.lowest_depth = self.lowest_depth.min(depth);
        }
    }

    /// Reads the texts of the here-documents that the last line announced.
    fn read_documents(&mut self, list: &mut CommandList) {
        for document in list.documents.drain(..) {
            let mut text = String::new();
            while !self.rest.is_empty() {
                let line = self.take_through('\n');
                if line.trim() == document.delimiter {
                    break;
                }
                text.push_str(line);
                text.push('\n');
            }
            if let Some(command) = document.command {
                self.found[command].input += &text;
            }
        }
    }

    /// Reads one word, of at least one character.
    fn read_word(&mut self, close: Option<char>, depth: usize) -> String {
        let mut word = String::new();
        let mut in_quotes = false;
        while let Some(c) = self.peek() {
            if !in_quotes && (Some(c) == close || " \t\r\n;&|()<>".contains(c)) {
                break;
            }
            self.take_char();
            match c {
                '"' => in_quotes = !in_quotes,
                '\'' if !in_quotes => word += self.take_through('\''),
                '\\' => match self.take_char() {
                    Some('\n') | None => {}
                    Some(escaped) => word.push(escaped),
                },
                '`' => word += self.read_substitution('`', depth),
                '$' => self.read_after_dollar(&mut word, in_quotes, depth),
                _ => word.push(c),
            }
        }
        word
    }

    /// A `$` can start `$'…'`, `$"…"`, a substitution or a variable.
    fn read_after_dollar(&mut self, word: &mut String, in_quotes: bool, depth: usize) {
        if !in_quotes && self.take("'") {
            self.read_escaped_text(word);
            return;
        }
        if !in_quotes && self.rest.starts_with('"') {
            return;
        }
        if self.take("(") {
            *word += self.read_substitution(')', depth);
        } else {
            word.push('$');
        }
    }

    /// Reads the commands of a substitution, and returns what stands for their output in a word.
    /// That is a variable with no name, unless the output is a folder whose place is known.
    fn read_substitution(&mut self, close: char, depth: usize) -> &'static str {
        let first = self.found.len();
        self.read_nested(close, depth);
        let [only] = &self.found[first..] else {
            return "${}";
        };
        match only.words.first().map(String::as_str) {
            Some("pwd") => "${PWD}",
            // Wherever it makes the folder, that is new and holds nothing of the user's.
            Some("mktemp") => "/tmp/mktemp",
            _ => "${}",
        }
    }

    /// Reads the rest of `$'…'`, in which a backslash can escape the quote.
    fn read_escaped_text(&mut self, word: &mut String) {
        while let Some(c) = self.take_char() {
            match c {
                '\'' => return,
                '\\' => match self.take_char() {
                    Some('n') => word.push('\n'),
                    Some('t') => word.push('\t'),
                    escaped => word.extend(escaped),
                },
                _ => word.push(c),
            }
        }
    }
}
