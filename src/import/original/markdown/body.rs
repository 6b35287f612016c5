//! The sections of a state file, read line by line.
//!
//! Each line is split into what a reader sees and an HTML comment. The first gives a todo's text
//! and box, and a `loopx:todo` comment after it gives the todo's other fields.

use std::path::Path;

use serde_json::{Map, Value};

use crate::import::json::{JsonObject, line_of};
use crate::import::original::markdown::StateFile;
use crate::import::original::markdown::syntax::{
    BoxedItem, Heading, Section, after_marker, percent_decoded,
};
use crate::import::original::rows;
use crate::kernel::goal::import::Skipped;
use crate::model::{Invalid, Status};

/// Reads into `state` all the lines of `text` after the first `lines_to_skip`.
pub fn read(
    text: &str,
    lines_to_skip: usize,
    path: &Path,
    state: &mut StateFile,
    skipped: &mut Vec<Skipped>,
) -> Result<(), Invalid> {
    let mut reader = BodyReader {
        path,
        state,
        skipped,
        line_number: 0,
        section: Section::Other,
        is_in_code_block: false,
        is_row_open: false,
        has_todo_section: false,
        region_start: None,
    };
    let mut lines = (1..).zip(text.lines()).skip(lines_to_skip);
    while let Some((number, line)) = lines.next() {
        reader.line_number = number;
        let following_lines = lines.by_ref().map(|(_, line)| line);
        reader.take_line(line, following_lines)?;
    }
    reader.line_number = text.lines().count().max(1);
    reader.check_complete()
}

struct BodyReader<'a> {
    path: &'a Path,
    state: &'a mut StateFile,
    skipped: &'a mut Vec<Skipped>,
    line_number: usize,
    section: Section,
    is_in_code_block: bool,
    /// Whether the last row can still take more text, and its comment.
    is_row_open: bool,
    has_todo_section: bool,
    /// The line of a `todo-region` comment that began a list which has not ended.
    region_start: Option<usize>,
}

impl BodyReader<'_> {
    fn place(&self) -> String {
        line_of(self.path, self.line_number)
    }

    fn error(&self, problem: &str) -> Invalid {
        Invalid::new(problem).at(self.place())
    }

    fn skip(&mut self, why: String) {
        self.skipped.push(Skipped::new(self.place(), why));
    }

    /// Takes one line, and any of the following ones that its comment runs on to.
    fn take_line<'t>(
        &mut self,
        line: &str,
        following_lines: impl Iterator<Item = &'t str>,
    ) -> Result<(), Invalid> {
        if line.starts_with("<<<<<<<") {
            return Err(self.error("it has a merge conflict; resolve that"));
        }
        if line.trim().starts_with("```") {
            self.is_in_code_block = !self.is_in_code_block;
            return Ok(());
        }
        if self.is_in_code_block {
            return Ok(());
        }
        // In the middle of a line, any other `<!--` is a part of a todo's text.
        if let Some((visible, comment_start)) = line.split_once("<!--")
            && (line.trim().starts_with('<') || comment_start.trim().starts_with("loopx:"))
        {
            let comment = self.whole_comment(comment_start, following_lines)?;
            self.take_visible(visible)?;
            return self.take_comment(&comment);
        }
        self.take_visible(line)
    }

    /// The text from `start` up to `-->`, with its lines joined.
    fn whole_comment<'t>(
        &self,
        start: &str,
        mut following_lines: impl Iterator<Item = &'t str>,
    ) -> Result<String, Invalid> {
        let mut comment = start.to_owned();
        loop {
            if let Some((inside, _)) = comment.split_once("-->") {
                return Ok(inside.trim().to_owned());
            }
            match following_lines.next() {
                Some(line) if !line.contains("<!--") => comment += &format!(" {line}"),
                _ => return Err(self.error("the comment has no `-->`; is the file cut short?")),
            }
        }
    }

    fn take_visible(&mut self, untrimmed: &str) -> Result<(), Invalid> {
        let line = untrimmed.trim();
        if line.is_empty() {
            return Ok(());
        }
        if let Some(heading) = Heading::parse(line) {
            self.enter_section(&heading);
            return Ok(());
        }
        match (self.section, BoxedItem::parse(line)) {
            (Section::Todos { role }, Some(item)) => self.start_row(role, &item),
            (Section::Todos { .. }, None) => self.continue_row(untrimmed)?,
            (_, Some(_)) => self.skip(format!("it is in no todo section: {line}")),
            (Section::NonGoals, None) => self.take_non_goal(line),
            (Section::Objective, None) => self.take_objective(line),
            (Section::Other, None) => {}
        }
        Ok(())
    }

    fn enter_section(&mut self, heading: &Heading) {
        let section = heading.section();
        let is_unknown = section == Section::Other;
        // An unknown subheading does not end the section that it is in.
        if !is_unknown || heading.level <= 2 {
            self.section = section;
        }
        if is_unknown && heading.level == 2 {
            self.state.other_sections.push(heading.title.to_owned());
        }
        if matches!(self.section, Section::Todos { .. }) {
            self.has_todo_section = true;
        }
        self.is_row_open = false;
    }

    fn start_row(&mut self, role: &str, item: &BoxedItem) {
        let mut map = Map::new();
        map.insert("role".to_owned(), role.into());
        map.insert("status".to_owned(), item.status.into());
        map.insert("text".to_owned(), item.text.into());
        let place = self.place();
        self.state.rows.push(JsonObject { place, map });
        self.is_row_open = true;
    }

    /// Takes a line of a todo section that has no box.
    fn continue_row(&mut self, untrimmed: &str) -> Result<(), Invalid> {
        let line = untrimmed.trim();
        if "<!--".starts_with(line) || "- [ ".starts_with(line) {
            return Err(self.error("the line is cut short"));
        }
        let is_new_item = !untrimmed.starts_with([' ', '\t']) && after_marker(line).is_some();
        if self.is_row_open
            && !is_new_item
            && let Some(row) = self.state.rows.last_mut()
            && let Some(Value::String(text)) = row.map.get_mut("text")
        {
            *text += &format!(" {line}");
            return Ok(());
        }
        self.skip(format!("it has no checkbox: {line}"));
        self.is_row_open = false;
        Ok(())
    }

    fn take_non_goal(&mut self, line: &str) {
        let non_goals = &mut self.state.non_goals;
        if let Some(item) = after_marker(line) {
            non_goals.push(item.to_owned());
        } else if let Some(last) = non_goals.last_mut() {
            *last += &format!(" {line}");
        } else {
            non_goals.push(line.to_owned());
        }
    }

    /// The section's first line is the objective, unless the front matter gave one.
    fn take_objective(&mut self, line: &str) {
        if self.state.objective.is_none() {
            self.state.objective = Some(line.trim_start_matches('>').trim().to_owned());
        }
    }

    fn take_comment(&mut self, comment: &str) -> Result<(), Invalid> {
        let Some((name, fields)) = comment.split_once(char::is_whitespace) else {
            return Ok(());
        };
        match name {
            "loopx:todo" => self.finish_row(fields)?,
            "loopx:todo-region-v0" => self.take_region_mark(fields)?,
            "loopx:todo-section-projection-v0" => {
                let revisions = self.state.revision.into_iter().chain(revision_in(fields));
                self.state.revision = revisions.min();
            }
            _ => {}
        }
        Ok(())
    }

    fn finish_row(&mut self, fields: &str) -> Result<(), Invalid> {
        if self.is_row_open
            && let Some(row) = self.state.rows.last_mut()
        {
            self.is_row_open = false;
            return add_fields(row, fields);
        }
        Err(self.error("no `- [ ]` item of a todo section comes before this comment"))
    }

    fn take_region_mark(&mut self, fields: &str) -> Result<(), Invalid> {
        if fields.ends_with("begin") {
            self.check_region_ended()?;
            self.region_start = Some(self.line_number);
        } else {
            self.region_start = None;
        }
        Ok(())
    }

    fn check_region_ended(&self) -> Result<(), Invalid> {
        let Some(start) = self.region_start else {
            return Ok(());
        };
        let problem = "this list of todos has no end; is the file cut short?";
        Err(Invalid::new(problem).at(line_of(self.path, start)))
    }

    /// At the end of the file, refuses it if it seems to be cut short.
    fn check_complete(&self) -> Result<(), Invalid> {
        self.check_region_ended()?;
        // A goal that has no todos still has this section.
        let mut other_sections = self.state.other_sections.iter();
        let has_next_action = other_sections.any(|title| title.eq_ignore_ascii_case("Next Action"));
        if self.is_in_code_block || !(self.has_todo_section || has_next_action) {
            return Err(self.error("it ends before its todos; is the file cut short?"));
        }
        Ok(())
    }
}

/// Adds the `key=value` fields of a row's comment, whose status must agree with the row's box.
fn add_fields(row: &mut JsonObject, fields: &str) -> Result<(), Invalid> {
    let in_box = row.word("status")?;
    for field in fields.split_whitespace() {
        let malformed = || row.error(Invalid::not(field, "a percent-encoded key=value"));
        let (key, encoded) = field.split_once('=').ok_or_else(malformed)?;
        let value = percent_decoded(encoded).ok_or_else(malformed)?;
        row.map.insert(key.to_owned(), value.into());
    }
    let status = rows::status(row)?;
    let expected_box = match status {
        Status::Open | Status::Blocked => "open",
        Status::Done | Status::Superseded => "done",
        Status::Deferred => "deferred",
    };
    if in_box != expected_box {
        return Err(row.error(format!(
            "the box says {in_box} and the comment says {status}; make them agree"
        )));
    }
    Ok(())
}

/// The number at the end of a field such as `provider_revision=sqlite:abc:7`.
fn revision_in(fields: &str) -> Option<i64> {
    let revision = fields
        .split_whitespace()
        .find_map(|field| field.strip_prefix("provider_revision="))?;
    revision.rsplit(':').next()?.parse().ok()
}
