//! Splits a shell line into the simple commands that it would run. It expands nothing and never fails.

const MAX_DEPTH: usize = 32;

/// The words of each simple command, in order, with those inside `$(…)`, backticks and subshells.
/// Redirections and here-documents are dropped, but for a here-document's text, which ends its command as `input`.
pub fn commands(line: &str) -> Vec<Simple> {
    let mut parser = Parser { rest: line, found: vec![] };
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
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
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
        // The delimiter of each here-document that starts on the next line, and the words of its command.
        let mut documents: Vec<(String, Vec<String>)> = vec![];
        while let Some(c) = self.peek() {
            match c {
                _ if Some(c) == close => break,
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
                    self.finish(&mut simple);
                    target = Target::Argument;
                    match c {
                        '(' => self.nested(')', depth),
                        '\n' => std::mem::take(&mut documents)
                            .into_iter()
                            .for_each(|(end, words)| self.document(&end, words)),
                        _ => {}
                    }
                }
                _ => {
                    let word = self.word(close, depth);
                    let is_descriptor = word.bytes().all(|b| b.is_ascii_digit()) && self.rest.starts_with(['<', '>']);
                    match std::mem::replace(&mut target, Target::Argument) {
                        Target::Argument if !is_descriptor => simple.words.push(word),
                        Target::Write => simple.writes.push(word),
                        Target::HereString => simple.input = word,
                        Target::HereDocument => documents.push((word, simple.words.iter().take(8).cloned().collect())),
                        Target::Argument | Target::Read => {}
                    }
                }
            }
        }
        self.next();
        self.finish(&mut simple);
    }

    fn finish(&mut self, simple: &mut Simple) {
        if *simple != Simple::default() {
            self.found.push(std::mem::take(simple));
        }
    }

    /// Past the depth limit the opener is a mere separator, so that what is inside is still seen.
    fn nested(&mut self, close: char, depth: usize) {
        if depth < MAX_DEPTH {
            self.list(Some(close), depth + 1);
        }
    }

    fn document(&mut self, end: &str, words: Vec<String>) {
        let mut input = String::new();
        while !self.rest.is_empty() {
            let line = self.line();
            if line.trim() == end {
                break;
            }
            input.extend([line, "\n"]);
        }
        self.found.push(Simple { words, writes: vec![], input });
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
                '$' if !quoted && self.rest.starts_with(['\'', '"']) => {}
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
