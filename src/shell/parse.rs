//! Splits a shell line into the simple commands that it would run. It expands nothing and never fails.

use crate::shell::KEYWORDS;

const MAX_DEPTH: usize = 32;

/// The words of each simple command, in order, with those inside `$(…)`, backticks and subshells.
/// Redirections and here-documents are dropped, but for a here-document's text, which is its command's `input`.
pub fn commands(line: &str) -> Vec<Simple> {
    let mut parser = Parser {
        rest: line,
        found: vec![],
    };
    parser.list(None, 0);
    parser.found
}

#[derive(Debug, Default, PartialEq)]
pub struct Simple {
    pub words: Vec<String>,
    /// The files that it writes by redirection.
    pub writes: Vec<String>,
    /// Here-documents and here-strings, which a shell would run as a script.
    pub input: String,
}

struct Parser<'a> {
    rest: &'a str,
    found: Vec<Simple>,
}

/// What the next word is for.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Argument,
    Read,
    Write,
    HereString,
    HereDocument,
}

impl Parser<'_> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.peek()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest
            .strip_prefix(text)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn line(&mut self) -> &str {
        let (line, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
        self.rest = rest;
        line
    }

    /// Reads commands up to `close`, or the end.
    fn list(&mut self, close: Option<char>, depth: usize) {
        let mut simple = Simple::default();
        let mut target = Target::Argument;
        // The delimiters of this command's here-documents; then of all that start on the next line, with their commands.
        let (mut ends, mut documents) = (vec![], vec![]);
        // Inside `case`, a `)` ends a pattern.
        let mut cases = 0usize;
        while let Some(c) = self.peek() {
            match c {
                _ if Some(c) == close && (c != ')' || cases == 0) => break,
                ' ' | '\t' | '\r' => drop(self.next()),
                '#' => self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..],
                _ if self.eat("\\\n") => {}
                _ if self.eat("<(") || self.eat(">(") => self.nested(')', depth),
                _ if self.eat("<<<") => target = Target::HereString,
                _ if self.eat("<<-") || self.eat("<<") => target = Target::HereDocument,
                _ if self.eat(">&") || self.eat("<&") || self.eat("<") => target = Target::Read,
                _ if self.eat("&>") || self.eat(">|") || self.eat(">") => target = Target::Write,
                ';' | '&' | '|' | '\n' | '(' | ')' => {
                    self.next();
                    let command = self.finish(&mut simple);
                    documents.extend(ends.drain(..).map(|end: String| (end, command)));
                    target = Target::Argument;
                    match c {
                        '(' => self.nested(')', depth),
                        '\n' => documents
                            .drain(..)
                            .for_each(|(end, command)| self.document(&end, command)),
                        _ => {}
                    }
                }
                _ => {
                    let word = self.word(close, depth);
                    let is_descriptor = word.bytes().all(|b| b.is_ascii_digit())
                        && self.rest.starts_with(['<', '>']);
                    let is_first = || {
                        simple.words.len() < 8
                            && simple.words.iter().all(|word| KEYWORDS.contains(&&**word))
                    };
                    match &*word {
                        "case" if is_first() => cases += 1,
                        "esac" if is_first() => cases = cases.saturating_sub(1),
                        _ => {}
                    }
                    match std::mem::replace(&mut target, Target::Argument) {
                        Target::Argument if !is_descriptor => simple.words.push(word),
                        Target::Write => simple.writes.push(word),
                        Target::HereString => simple.input = word,
                        Target::HereDocument => ends.push(word),
                        Target::Argument | Target::Read => {}
                    }
                }
            }
        }
        self.next();
        self.finish(&mut simple);
    }

    /// Returns its place in `found`, unless it is empty.
    fn finish(&mut self, simple: &mut Simple) -> Option<usize> {
        (*simple != Simple::default()).then(|| {
            self.found.push(std::mem::take(simple));
            self.found.len() - 1
        })
    }

    /// Past the depth limit the opener is a mere separator, so that what is inside is still seen.
    fn nested(&mut self, close: char, depth: usize) {
        if depth < MAX_DEPTH {
            self.list(Some(close), depth + 1);
        }
    }

    fn document(&mut self, end: &str, command: Option<usize>) {
        let mut input = String::new();
        while !self.rest.is_empty() {
            let line = self.line();
            if line.trim() == end {
                break;
            }
            input.extend([line, "\n"]);
        }
        if let Some(command) = command {
            self.found[command].input += &input;
        }
    }

    /// The rest of `$'…'`, in which a backslash can escape the quote.
    fn escaped_text(&mut self, word: &mut String) {
        while let Some(c) = self.next().filter(|c| *c != '\'') {
            word.extend(match c {
                '\\' => self.next().map(|c| match c {
                    'n' => '\n',
                    't' => '\t',
                    _ => c,
                }),
                _ => Some(c),
            });
        }
    }

    /// Reads one word, of at least one character. A substitution leaves a `$` in it.
    fn word(&mut self, close: Option<char>, depth: usize) -> String {
        let mut word = String::new();
        let mut quoted = false;
        while let Some(c) = self.peek() {
            if !quoted && (Some(c) == close || " \t\r\n;&|()<>".contains(c)) {
                break;
            }
            self.next();
            match c {
                '"' => quoted = !quoted,
                '\\' => word.extend(self.next().filter(|c| *c != '\n')),
                '$' if !quoted && self.eat("'") => self.escaped_text(&mut word),
                '$' if !quoted && self.rest.starts_with('"') => {}
                '\'' if !quoted => {
                    let (text, rest) = self.rest.split_once('\'').unwrap_or((self.rest, ""));
                    word += text;
                    self.rest = rest;
                }
                '$' | '`' if c == '`' || self.eat("(") => {
                    word.push('$');
                    self.nested(if c == '`' { '`' } else { ')' }, depth);
                }
                _ => word.push(c),
            }
        }
        word
    }
}
