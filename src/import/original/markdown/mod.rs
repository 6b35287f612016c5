//! `ACTIVE_GOAL_STATE.md`: front matter, then checklists whose items carry their fields in a comment.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use crate::import::record::{self, Fields, line_of};
use crate::kernel::goal::import::Skipped;
use crate::model::{Digest, Invalid, Status};

#[derive(Default)]
pub struct Page {
    pub objective: Option<String>,
    pub status: Option<String>,
    pub non_goals: Vec<String>,
    /// The oldest revision of the SQLite store that any of its lists shows.
    pub cursor: Option<i64>,
    /// With the keys of the store's rows.
    pub rows: Vec<Fields>,
    pub other_sections: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Todos { role: &'static str },
    Objective,
    NonGoals,
    Other,
}

fn section(heading: &str) -> Section {
    let heading = heading.to_lowercase().replace(['-', '\u{a0}'], " ");
    let has = |names: &[&str]| names.iter().any(|name| heading.contains(name));
    match () {
        () if has(&["user todo", "owner review", "owner reading queue"]) => {
            Section::Todos { role: "user" }
        }
        () if has(&[
            "agent todo",
            "codex todo",
            "work archive",
            "todo archive",
            "完成归档",
            "待办归档",
        ]) =>
        {
            Section::Todos { role: "agent" }
        }
        () if has(&["non goals"]) => Section::NonGoals,
        () if heading == "objective" => Section::Objective,
        () => Section::Other,
    }
}

/// What follows a list's marker.
fn bullet(line: &str) -> Option<&str> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered == line {
        line.strip_prefix(['-', '*', '+', '•'])
    } else {
        numbered.strip_prefix(['.', ')'])
    };
    rest.filter(|rest| rest.is_empty() || rest.starts_with(|c: char| c.is_whitespace() || c == '['))
        .map(str::trim)
}

/// The status that a box shows, and the text after it.
fn checkbox(item: &str) -> Option<(&'static str, &str)> {
    let (mark, text) = item.strip_prefix('[')?.split_once(']')?;
    let statuses = [
        ("", "open"),
        ("x", "done"),
        ("X", "done"),
        ("-", "deferred"),
    ];
    statuses
        .iter()
        .find(|(known, _)| *known == mark.trim())
        .map(|(_, status)| (*status, text.trim()))
}

fn percent_decoded(text: &str) -> Option<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        bytes.push(u8::from_str_radix(part.get(..2)?, 16).ok()?);
        bytes.extend(part[2..].bytes());
    }
    String::from_utf8(bytes).ok()
}

/// Takes the `key=value` tokens of an item's comment.
fn annotate(row: &mut Fields, tokens: &str) -> Result<(), Invalid> {
    let boxed = row.word("status")?;
    for token in tokens.split_whitespace() {
        let field = token
            .split_once('=')
            .and_then(|(key, value)| Some((key.to_owned(), percent_decoded(value)?)));
        let (key, value) =
            field.ok_or_else(|| row.fault(Invalid::not(token, "a percent-encoded key=value")))?;
        row.map.insert(key, value.into());
    }
    match crate::import::original::rows::status(row)? {
        Status::Open | Status::Blocked if boxed == "open" => Ok(()),
        Status::Done | Status::Superseded if boxed == "done" => Ok(()),
        Status::Deferred if boxed == "deferred" => Ok(()),
        status => Err(row.fault(format!(
            "the box says {boxed} and the comment says {status}; make them agree"
        ))),
    }
}

/// Returns how many lines it takes up.
fn front_matter(text: &str, path: &Path, page: &mut Page) -> Result<usize, Invalid> {
    let mut lines = text
        .lines()
        .map(str::trim)
        .zip(1..)
        .skip_while(|(line, _)| line.is_empty());
    if lines.next().is_none_or(|(line, _)| line != "---") {
        return Ok(0);
    }
    for (line, number) in lines {
        match line
            .split_once(':')
            .map(|(key, value)| (key.trim(), value.trim()))
        {
            _ if line == "---" => return Ok(number),
            Some(("objective", value)) if value.starts_with('"') => {
                let bare = || value[1..].strip_suffix('"').map(str::to_owned);
                let unclosed = || {
                    Invalid::new("the objective's quotes are not closed").at(line_of(path, number))
                };
                page.objective = Some(
                    serde_json::from_str(value)
                        .ok()
                        .or_else(bare)
                        .ok_or_else(unclosed)?,
                );
            }
            Some(("objective", value)) => page.objective = Some(value.to_owned()),
            Some(("status", value)) => page.status = Some(value.trim_matches('"').to_owned()),
            _ => {}
        }
    }
    Err(
        Invalid::new("the front matter has no closing `---`; is the file cut short?")
            .at(line_of(path, 1)),
    )
}

pub fn read(path: &Path, skipped: &mut Vec<Skipped>) -> Result<Page, Invalid> {
    let text = record::read(path)?.unwrap_or_default();
    let mut page = Page::default();
    let start = front_matter(&text, path, &mut page)?;
    let (mut within, mut region, mut fenced) = (Section::Other, None, false);
    // Whether the last row can still take its comment, and whether the file has any list of todos.
    let (mut awaits, mut has_todos) = (false, false);
    let mut lines = text.lines().zip(1..).skip(start);
    while let Some((raw, number)) = lines.next() {
        let fault = |problem: &str| Invalid::new(problem).at(line_of(path, number));
        if raw.starts_with("<<<<<<<") {
            return Err(fault("it has a merge conflict; resolve that"));
        }
        fenced ^= raw.trim().starts_with("```");
        if fenced || raw.trim().starts_with("```") {
            continue;
        }
        let is_ours = |(_, rest): &(&str, &str)| {
            raw.trim().starts_with('<') || rest.trim().starts_with("loopx:")
        };
        let (line, mut comment) = raw
            .split_once("<!--")
            .filter(is_ours)
            .map_or((raw, None), |(line, rest)| (line, Some(rest.to_owned())));
        while let Some(comment) = comment.as_mut().filter(|comment| !comment.contains("-->")) {
            let more = lines.next().filter(|(more, _)| !more.contains("<!--"));
            *comment += &format!(
                " {}",
                more.ok_or_else(|| fault("the comment has no `-->`; is the file cut short?"))?
                    .0
            );
        }
        let line = line.trim();
        let heading = line.trim_start_matches('#');
        match (within, bullet(line).and_then(checkbox)) {
            _ if line.is_empty() => {}
            _ if heading.len() < line.len() && heading.starts_with(char::is_whitespace) => {
                let (level, named) = (line.len() - heading.len(), section(heading.trim()));
                within = if level > 2 && named == Section::Other {
                    within
                } else {
                    named
                };
                page.other_sections.extend(
                    (level == 2 && named == Section::Other).then(|| heading.trim().to_owned()),
                );
                (awaits, has_todos) = (false, has_todos || matches!(within, Section::Todos { .. }));
            }
            (Section::Todos { role }, Some((status, text))) => {
                let fields = [("role", role), ("status", status), ("text", text)];
                let map = fields
                    .into_iter()
                    .map(|(key, value)| (key.to_owned(), value.into()))
                    .collect();
                page.rows.push(Fields {
                    place: line_of(path, number),
                    map,
                });
                awaits = true;
            }
            (Section::Todos { .. }, None) => {
                match page.rows.last_mut().and_then(|row| row.map.get_mut("text")) {
                    _ if "<!--".starts_with(line) || "- [ ".starts_with(line) => {
                        return Err(fault("the line is cut short"));
                    }
                    Some(Value::String(text))
                        if awaits && (raw.starts_with([' ', '\t']) || bullet(line).is_none()) =>
                    {
                        *text += &format!(" {line}");
                    }
                    _ => {
                        skipped.push(Skipped::new(
                            line_of(path, number),
                            format!("it has no checkbox: {line}"),
                        ));
                        awaits = false;
                    }
                }
            }
            (_, Some(_)) => skipped.push(Skipped::new(
                line_of(path, number),
                format!("it is in no todo section: {line}"),
            )),
            (Section::NonGoals, None) => match (bullet(line), page.non_goals.last_mut()) {
                (None, Some(last)) => *last += &format!(" {line}"),
                (item, _) => page.non_goals.push(item.unwrap_or(line).to_owned()),
            },
            (Section::Objective, None) => {
                page.objective
                    .get_or_insert_with(|| line.trim_start_matches('>').trim().to_owned());
            }
            (Section::Other, None) => {}
        }
        let comment = comment
            .as_deref()
            .and_then(|comment| comment.split("-->").next())
            .unwrap_or("")
            .trim();
        match comment.split_once(char::is_whitespace) {
            Some(("loopx:todo", tokens)) => {
                let row = page.rows.last_mut().filter(|_| std::mem::take(&mut awaits));
                annotate(
                    row.ok_or_else(|| {
                        fault("no `- [ ]` item of a todo section comes before this comment")
                    })?,
                    tokens,
                )?;
            }
            Some(("loopx:todo-region-v0", tokens)) => match (tokens.ends_with("begin"), region) {
                (true, Some(_)) => break,
                (begins, _) => region = begins.then_some(number),
            },
            Some(("loopx:todo-section-projection-v0", tokens)) => {
                let revision = tokens
                    .split_whitespace()
                    .find_map(|token| token.strip_prefix("provider_revision="));
                let cursor =
                    revision.and_then(|revision| revision.rsplit(':').next()?.parse().ok());
                page.cursor = page.cursor.into_iter().chain(cursor).min();
            }
            _ => {}
        }
    }
    let last = text.lines().count().max(1);
    if let Some(begun) = region {
        return Err(
            Invalid::new("this list of todos has no end; is the file cut short?")
                .at(line_of(path, begun)),
        );
    } else if fenced
        || !(has_todos
            || page
                .other_sections
                .iter()
                .any(|name| name.eq_ignore_ascii_case("Next Action")))
    {
        return Err(
            Invalid::new("it ends before its todos; is the file cut short?")
                .at(line_of(path, last)),
        );
    }
    page.objective = page
        .objective
        .filter(|objective| !objective.trim().is_empty());
    name_rows(&mut page.rows)?;
    Ok(page)
}

/// A row with no id is known by its text, which stays when rows are moved or ticked.
fn name_rows(rows: &mut [Fields]) -> Result<(), Invalid> {
    let mut seen: HashMap<Digest, usize> = HashMap::new();
    for row in rows
        .iter_mut()
        .filter(|row| !row.map.contains_key("todo_id"))
    {
        let digest = Digest::of(crate::import::original::rows::title(row)?.1.as_bytes());
        let count = seen
            .entry(digest.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        row.map.insert(
            "todo_id".to_owned(),
            format!("row_{}_{count}", &digest.hex()[..16]).into(),
        );
    }
    Ok(())
}
