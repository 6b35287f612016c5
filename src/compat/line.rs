//! An argument list, split into its command and its options without the parser.

use std::ffi::OsString;

/// Options that take no value, ours and the original's. Any other takes the next word, which is so never read as an option.
const SWITCHES: &str = "--json --dry-run --as-owner --offline --require-sync --verbose --help --version --guided \
    --allow-relay --commit-turns --read-only --ready --take-over --claim-next --accept-paths --exit-code --blocks-all \
    --relayed --due --all --public --check --accept-missing --until-idle --execute --deep --force --preserve-todos \
    --no-global-sync --require-new --global-gate --goal-bound --watch-only --clear-claim --clear-resume-when \
    --no-follow-up --transfer-claim --turn-envelope --material-change --retry-failed-turn --handoff-only --thin \
    --brief --compact --full";

/// Commands whose next word is a verb.
const GROUPS: [&str; 8] = [
    "todo",
    "task-lease",
    "quota",
    "turn",
    "handoff",
    "handoff-mode",
    "gate",
    "goal",
];

#[derive(Clone, Debug, PartialEq)]
struct Token {
    /// An option's long name, or empty for any other word.
    name: String,
    value: Option<String>,
    /// As it will reach the parser.
    words: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    /// Such as `todo add`.
    pub command: String,
    items: Vec<Token>,
    /// From `--` on.
    pub tail: Vec<String>,
}

impl Line {
    /// None if a word is not UTF-8, which is the parser's to judge.
    pub fn read(args: &[OsString]) -> Option<Self> {
        let mut words = args
            .iter()
            .map(|arg| arg.to_str())
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .peekable();
        let mut line = Self::default();
        while let Some(word) = words.next_if(|word| *word != "--") {
            if !word.starts_with('-')
                && (line.command.is_empty() || GROUPS.contains(&&*line.command))
            {
                line.command = format!("{} {word}", line.command).trim_start().to_owned();
                continue;
            }
            let (name, inline) = match (word.get(..2), word.get(2..)) {
                (Some("--"), _) => word
                    .split_once('=')
                    .map_or((word, None), |(name, value)| (name, Some(value))),
                (Some(short @ ("-g" | "-C")), Some(rest)) => (
                    short,
                    Some(rest.trim_start_matches('=')).filter(|_| !rest.is_empty()),
                ),
                _ => ("", None),
            };
            let takes_value =
                !name.is_empty() && inline.is_none() && !SWITCHES.split(' ').any(|own| own == name);
            let next = words.next_if(|next| takes_value && *next != "--");
            // An option that lacks its value is left for the parser to refuse.
            let lacks_value = takes_value
                && next.is_none_or(|next| next.starts_with("--") && !next.contains(' '));
            line.items.push(Token {
                name: if lacks_value { "" } else { name }.to_owned(),
                value: inline.or(next).map(str::to_owned),
                words: [word].into_iter().chain(next).map(str::to_owned).collect(),
            });
        }
        line.tail = words.map(str::to_owned).collect();
        Some(line)
    }

    pub fn into_args(self) -> Vec<OsString> {
        let command = self.command.split_whitespace().map(str::to_owned);
        command
            .chain(self.items.into_iter().flat_map(|item| item.words))
            .chain(self.tail)
            .map(Into::into)
            .collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.items.iter().any(|item| item.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.items
            .iter()
            .rfind(|item| item.name == name)?
            .value
            .as_deref()
    }

    /// Removes every use of an option, and returns the values. A switch's is empty.
    pub fn take_all(&mut self, name: &str) -> Vec<String> {
        self.items
            .extract_if(.., |item| item.name == name)
            .map(|item| item.value.unwrap_or_default())
            .collect()
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.take_all(name).pop()
    }

    pub fn put(&mut self, name: &str, value: &str) {
        let words = vec![format!("{name}={value}")];
        self.items.push(Token {
            name: name.to_owned(),
            value: Some(value.to_owned()),
            words,
        });
    }

    pub fn switch_on(&mut self, name: &str) {
        if !self.has(name) {
            self.items.push(Token {
                name: name.to_owned(),
                value: None,
                words: vec![name.to_owned()],
            });
        }
    }

    pub fn rename(&mut self, name: &str, to: &str) {
        self.take_all(name)
            .iter()
            .for_each(|value| self.put(to, value));
    }
}

/// The globs in a list with commas. One inside `{a,b}` or `[,]`, or after a backslash, belongs to its glob.
pub fn globs(list: &str) -> Vec<&str> {
    let (mut depth, mut escaped) = (0usize, false);
    let separates = |c: char| {
        match c {
            _ if std::mem::take(&mut escaped) => return false,
            '\\' => escaped = true,
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    };
    list.split(separates)
        .map(str::trim)
        .filter(|glob| !glob.is_empty())
        .collect()
}
