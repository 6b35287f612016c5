//! What setup puts in one file, and how it comes out again. Text in, text out.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::host::setup::document::Document;
use crate::model::Invalid;

const BEGIN: &str = "<!-- loopx:begin -->";
const END: &str = "<!-- loopx:end -->";
const BOM: &str = "\u{feff}";

pub enum Content {
    /// A file of our own.
    Whole(&'static str),
    /// Between markers, in the user's Markdown.
    Block(&'static str),
    Json(Vec<Setting>),
    Toml(Vec<Setting>),
}

/// One entry of a settings file. Where the user has their own, theirs stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    path: Vec<String>,
    value: Value,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Key,
    /// Of the list at the path.
    Member,
    /// A key that the format needs, so it stays while anything else does.
    Header,
}

/// How a file stood before setup changed it, and after.
#[derive(Clone, Serialize, Deserialize)]
pub struct Memo {
    before: Option<String>,
    after: String,
    added: Vec<Setting>,
}

fn at<'a>(top: &'a Value, path: &[String]) -> Option<&'a Value> {
    path.iter().try_fold(top, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    })
}

fn is_empty(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|fields| fields.is_empty())
}

impl Setting {
    pub fn new(kind: Kind, path: &[&str], value: impl Into<Value>) -> Self {
        Self {
            path: path.iter().map(ToString::to_string).collect(),
            value: value.into(),
            kind,
        }
    }

    /// The path to it. A hook is known by its command, whatever else the user has changed in it or put in its group.
    fn find(&self, top: &Value) -> Option<Vec<String>> {
        let found = at(top, &self.path)?;
        if self.kind != Kind::Member {
            return Some(self.path.clone());
        }
        let command = self
            .value
            .get("command")
            .or(self.value.pointer("/hooks/0/command"));
        let runs_ours = |item: &Value| command.is_some() && item.get("command") == command;
        let steps = found
            .as_array()?
            .iter()
            .enumerate()
            .find_map(|(index, item)| {
                let group = item["hooks"].as_array().map_or(&[][..], Vec::as_slice);
                match group.iter().position(runs_ours) {
                    Some(inner) if group.len() > 1 => {
                        Some(vec![index.to_string(), "hooks".into(), inner.to_string()])
                    }
                    inner => (inner.is_some() || runs_ours(item) || *item == self.value)
                        .then(|| vec![index.to_string()]),
                }
            });
        Some([self.path.clone(), steps?].concat())
    }

    pub fn is_in(&self, top: &Value) -> bool {
        self.find(top).is_some()
    }

    /// Takes it out, with the containers that it leaves empty and that were not there `before`.
    /// Once edited, it goes only if setup added it here and it is loopx's by name or command.
    fn take_out(&self, document: &mut Document, before: Option<&Value>) {
        let top = document.value();
        let Some(path) = self.find(&top) else { return };
        let is_named =
            self.kind == Kind::Member || self.path.last().is_some_and(|key| key == "loopx");
        let is_ours = at(&top, &path) == Some(&self.value) || (is_named && before.is_some());
        if !is_ours
            || (self.kind == Kind::Header && top.as_object().is_some_and(|fields| fields.len() > 1))
        {
            return;
        }
        document.remove(&path);
        for parent in (1..path.len()).rev().map(|length| &path[..length]) {
            if at(&document.value(), parent).is_some_and(is_empty)
                && before.and_then(|top| at(top, parent)).is_none()
            {
                document.remove(parent);
            }
        }
    }
}

/// Runs an edit on plain text, and gives the result the file's own byte order mark and line ends.
fn in_style(
    text: &str,
    edit: impl FnOnce(&str) -> Result<String, Invalid>,
) -> Result<String, Invalid> {
    let (mark, body) = text
        .strip_prefix(BOM)
        .map_or(("", text), |body| (BOM, body));
    let is_crlf = body.contains('\n') && body.matches('\n').count() == body.matches("\r\n").count();
    let plain = if is_crlf {
        body.replace("\r\n", "\n")
    } else {
        body.to_owned()
    };
    let edited = edit(&plain)?;
    Ok(mark.to_owned()
        + &if is_crlf {
            edited.replace('\n', "\r\n")
        } else {
            edited
        })
}

/// The marked lines, markers included.
fn block(text: &str) -> Result<Option<Range<usize>>, Invalid> {
    let mut end = 0;
    let lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim(), end - line.len()..end)
    });
    match &lines
        .filter(|(line, _)| [BEGIN, END].contains(line))
        .collect::<Vec<_>>()[..]
    {
        [] => Ok(None),
        [(BEGIN, first), (END, last)] => Ok(Some(first.start..last.end)),
        _ => Err(Invalid(format!(
            "it needs one `{BEGIN}` line and then one `{END}` line, or neither"
        ))),
    }
}

impl Content {
    fn settings(&self) -> &[Setting] {
        match self {
            Self::Json(settings) | Self::Toml(settings) => settings,
            Self::Whole(_) | Self::Block(_) => &[],
        }
    }

    fn parse(&self, text: &str) -> Result<Document, Invalid> {
        let text = text.trim_start_matches(BOM);
        if matches!(self, Self::Toml(_)) {
            Document::toml(text)
        } else {
            Document::json(text)
        }
    }

    /// What a settings file says.
    pub fn value(&self, text: &str) -> Result<Value, Invalid> {
        Ok(self.parse(text)?.value())
    }

    pub fn is_in(&self, text: &str) -> Result<bool, Invalid> {
        Ok(match self {
            Self::Whole(_) => true,
            Self::Block(_) => block(text.trim_start_matches(BOM))?.is_some(),
            Self::Json(settings) | Self::Toml(settings) => {
                let top = self.value(text)?;
                settings.iter().all(|setting| setting.is_in(&top))
            }
        })
    }

    /// The file with our part in it, and what `remove` will need. None if it is right as it is.
    pub fn add(
        &self,
        now: Option<&str>,
        memo: Option<&Memo>,
    ) -> Result<Option<(String, Memo)>, Invalid> {
        let mut added = memo.map(|memo| memo.added.clone()).unwrap_or_default();
        let after = in_style(now.unwrap_or(""), |text| match self {
            Self::Whole(ours) if self.remove(now, memo)?.is_none() => Ok((*ours).to_owned()),
            Self::Whole(_) => Ok(text.to_owned()),
            Self::Block(ours) => {
                let marked = format!("{BEGIN}\n{ours}{END}\n");
                let gap = if text.is_empty() || text.ends_with('\n') {
                    ""
                } else {
                    "\n"
                };
                Ok(match block(text)? {
                    Some(old) => [&text[..old.start], &marked, &text[old.end..]].concat(),
                    None if text.is_empty() => marked,
                    None => format!("{text}{gap}\n{marked}"),
                })
            }
            Self::Json(settings) | Self::Toml(settings) => {
                let mut document = self.parse(text)?;
                let untouched = document.text();
                // Such as the paths of a repository that has moved.
                for stale in added
                    .extract_if(.., |old| !settings.contains(old))
                    .collect::<Vec<_>>()
                    .iter()
                    .rev()
                {
                    stale.take_out(&mut document, Some(&self.before(memo)));
                }
                for setting in settings {
                    match setting.kind {
                        _ if setting.is_in(&document.value()) => continue,
                        Kind::Member => document.push(&setting.path, &setting.value)?,
                        Kind::Key | Kind::Header => {
                            document.insert(&setting.path, &setting.value)?
                        }
                    }
                    added.extend((!added.contains(setting)).then(|| setting.clone()));
                }
                Ok(Some(document.text())
                    .filter(|edited| *edited != untouched)
                    .unwrap_or_else(|| text.to_owned()))
            }
        })?;
        if now == Some(&after) {
            return Ok(None);
        }
        let has_only_users = memo.is_none() && !self.settings().is_empty();
        let before = if has_only_users {
            now.map(str::to_owned)
        } else {
            self.remove(now, memo)?
        };
        Ok(Some((
            after.clone(),
            Memo {
                before,
                after,
                added,
            },
        )))
    }

    fn before(&self, memo: Option<&Memo>) -> Value {
        memo.and_then(|memo| self.value(memo.before.as_ref()?).ok())
            .unwrap_or_default()
    }

    /// The file without our part; none if nothing is left of it. With no memo, as in a clone of a project that
    /// committed the file, only what is exactly ours goes.
    pub fn remove(
        &self,
        now: Option<&str>,
        memo: Option<&Memo>,
    ) -> Result<Option<String>, Invalid> {
        let Some(now) = now else { return Ok(None) };
        if let Some(memo) = memo.filter(|memo| memo.after == now) {
            return Ok(memo.before.clone());
        }
        let rest = in_style(now, |text| match self {
            Self::Whole(ours) => Ok(if text == *ours { "" } else { text }.to_owned()),
            Self::Block(_) => Ok(block(text)?.map_or(text.to_owned(), |ours| {
                let (above, below) = (&text[..ours.start], &text[ours.end..]);
                let has_gap =
                    above.ends_with("\n\n") && (below.is_empty() || below.starts_with('\n'));
                [&above[..above.len() - usize::from(has_gap)], below].concat()
            })),
            Self::Json(settings) | Self::Toml(settings) => {
                let (mut document, before) = (self.parse(text)?, memo.map(|_| self.before(memo)));
                let untouched = document.text();
                for setting in memo.map_or(settings, |memo| &memo.added).iter().rev() {
                    setting.take_out(&mut document, before.as_ref());
                }
                Ok(Some(document.text())
                    .filter(|edited| *edited != untouched)
                    .unwrap_or_else(|| text.to_owned()))
            }
        })?;
        let is_blank = rest
            .chars()
            .all(|c| c.is_whitespace() || "{}\u{feff}".contains(c));
        let was_there = memo.is_some_and(|memo| memo.before.is_some());
        Ok((rest == now || was_there || !is_blank).then_some(rest))
    }
}
