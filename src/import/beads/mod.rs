//! beads' `issues.jsonl`: one issue a line, each with its dependencies and comments.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::import::record::{self, Fields, prose};
use crate::kernel::State;
use crate::kernel::goal::import::{
    ImportBatch, ImportedGoal, ImportedNote, ImportedText, ImportedTodo, Skipped, id_of,
};
use crate::model::{
    AgentId, Condition, GoalId, Invalid, NoteKind, Status, Terms, Text, Time, Todo,
};

pub const FILE: &str = ".beads/issues.jsonl";
/// How far up a child looks for its parents' blockers.
const MAX_DEPTH: usize = 50;

/// `path` is the file, its folder or the project. With no goal named, a repeat goes where the first import went.
pub fn read(
    path: &Path,
    named: Option<&GoalId>,
    state: &State,
    now: Time,
) -> Result<ImportBatch, Invalid> {
    let file = [path.join(FILE), path.join("issues.jsonl"), path.to_owned()]
        .into_iter()
        .find(|file| file.is_file());
    let absent = || {
        Invalid::new("there is no issues.jsonl; write one with `bd export -o .beads/issues.jsonl`")
    };
    let file = file.ok_or_else(|| absent().at(path.display()))?;
    let (mut issues, mut skipped) = (vec![], vec![]);
    for issue in Fields::lines(&record::read(&file)?.unwrap_or_default(), &file) {
        let issue = issue?;
        match not_work(&issue)? {
            Some(why) => skipped.push(Skipped::new(issue.text("id")?.unwrap_or(issue.place), why)),
            None => issues.push(issue),
        }
    }
    let positions = record::index(&issues, "id")?;
    if issues.is_empty() {
        skipped.push(Skipped::new(
            file.display(),
            "it has no issues; if beads has some, run `bd export` again",
        ));
        return Ok(ImportBatch {
            goals: vec![],
            skipped,
        });
    }
    let keys = issues
        .iter()
        .map(|issue| issue.required("id"))
        .collect::<Result<Vec<_>, _>>()?;
    let earlier = || {
        let mut goals = state.goals.iter();
        goals.find(|here| {
            keys.iter()
                .take(100)
                .any(|key| here.todo(id_of(&here.goal.id, key)).is_ok())
        })
    };
    let id = named
        .or_else(|| earlier().map(|here| &here.goal.id))
        .cloned()
        .map_or_else(|| "beads".parse(), Ok)?;
    let mut todos = issues
        .iter()
        .map(|issue| todo(&id, issue, now, &mut skipped))
        .collect::<Result<Vec<_>, _>>()?;
    link(&issues, &positions, &mut todos, &mut skipped)?;
    todos.sort_by_key(|item| item.todo.created_at);
    let terms = Terms {
        objective: Some(Text::clipped("Finish the issues imported from beads")),
        ..Terms::default()
    };
    Ok(ImportBatch {
        goals: vec![ImportedGoal {
            id,
            terms,
            paused: false,
            todos,
            gates: vec![],
            spends: vec![],
        }],
        skipped,
    })
}

fn not_work(issue: &Fields) -> Result<Option<String>, Invalid> {
    let (record, kind, status) = (
        issue.word("_type")?,
        issue.word("issue_type")?,
        issue.word("status")?,
    );
    let what = match () {
        () if !matches!(&*record, "" | "issue") => &record,
        () if issue.map.contains_key("_schema") && !issue.map.contains_key("id") => "header",
        () if status == "tombstone" => "deleted",
        () if status == "pinned" || issue.flag("pinned")? => "pinned",
        () if issue.flag("is_template")? => "template",
        () if issue.flag("ephemeral")? => "ephemeral",
        () if matches!(&*kind, "message" | "event" | "agent" | "role" | "rig") => &kind,
        () => return Ok(None),
    };
    Ok(Some(format!("it is not work ({what})")))
}

fn todo(
    goal: &GoalId,
    issue: &Fields,
    now: Time,
    skipped: &mut Vec<Skipped>,
) -> Result<ImportedTodo, Invalid> {
    let key = issue.required("id")?;
    let by = issue
        .agent("created_by")?
        .unwrap_or_else(|| AgentId::lossy("beads"));
    let at = issue.get("created_at")?.unwrap_or(now);
    let mut todo = Todo::new(
        id_of(goal, &key),
        prose(&key, &issue.required("title")?, skipped),
        0,
        by.clone(),
        at,
    );
    // Some versions leave out a priority of 0, as Go does with any zero.
    let priority = issue.text("priority")?.unwrap_or("0".to_owned());
    todo.spec.priority = format!("P{}", priority.trim_start_matches(['p', 'P']))
        .parse()
        .map_err(|_| issue.fault(Invalid::not(&priority, "a priority from 0 to 4")))?;
    todo.state.resume_when = issue
        .get("defer_until")?
        .map(|at| Condition::ResumeAt { at });
    let (status, assignee) = (
        issue.word("status")?.replace(['-', ' '], "_"),
        issue.agent("assignee")?,
    );
    (todo.state.status, todo.state.reason) = match &*status {
        "closed" => (Status::Done, None),
        _ if issue.word("issue_type")? == "gate" => {
            (Status::Blocked, Some(Text::clipped("a gate in beads")))
        }
        "" | "open" | "in_progress" | "hooked" => (Status::Open, None),
        "blocked" => (Status::Blocked, Some(Text::clipped("blocked in beads"))),
        "deferred" => (Status::Deferred, None),
        custom => {
            skipped.push(Skipped::new(
                &key,
                format!("its status `{custom}`: it is blocked until someone opens it"),
            ));
            (
                Status::Blocked,
                Some(Text::clipped(&format!("`{custom}` in beads"))),
            )
        }
    };
    if matches!(&*status, "in_progress" | "hooked") {
        skipped.push(Skipped::new(
            &key,
            "its claim: it is open, to be claimed again",
        ));
    }
    todo.state.worked_by.extend(
        assignee
            .clone()
            .filter(|_| matches!(&*status, "in_progress" | "hooked" | "closed")),
    );
    let mut evidence = None;
    if todo.is_closed() {
        let at = issue
            .get("closed_at")?
            .or(issue.get("updated_at")?)
            .unwrap_or(at);
        let by = assignee.unwrap_or(by.clone());
        evidence = issue.text("close_reason")?.map(|reason| ImportedText {
            text: prose(&key, &reason, skipped),
            by,
            at,
        });
        todo.state.closed_at = Some(at);
    }
    let mut notes = vec![ImportedNote {
        kind: NoteKind::Note,
        body: ImportedText {
            text: prose(&key, &details(&key, issue)?, skipped),
            by,
            at,
        },
    }];
    for comment in issue.children("comments")? {
        let (by, at) = (
            comment.agent("author")?,
            comment.get("created_at")?.unwrap_or(at),
        );
        let by = by.unwrap_or(todo.created_by.clone());
        notes.extend(comment.text("text")?.map(|text| ImportedNote {
            kind: NoteKind::Note,
            body: ImportedText {
                text: prose(&key, &text, skipped),
                by,
                at,
            },
        }));
    }
    Ok(ImportedTodo {
        key,
        todo,
        awaits: None,
        notes,
        evidence,
    })
}

/// All that a todo has no field for.
fn details(key: &str, issue: &Fields) -> Result<String, Invalid> {
    let mut facts = vec![format!("beads {key}")];
    facts.extend(issue.text("issue_type")?);
    facts.extend(
        issue
            .list("labels")?
            .iter()
            .map(|label| format!("#{label}")),
    );
    for name in ["assignee", "external_ref", "due_at", "estimated_minutes"] {
        facts.extend(issue.text(name)?.map(|value| format!("{name} {value}")));
    }
    for dependency in issue.children("dependencies")? {
        let kind = dependency.word("type")?;
        if !matches!(&*kind, "" | "blocks") {
            facts.push(format!("{kind} {}", dependency.required("depends_on_id")?));
        }
    }
    let mut parts = vec![facts.join(", ")];
    for (name, title) in [
        ("description", ""),
        ("acceptance_criteria", "Acceptance: "),
        ("design", "Design: "),
        ("notes", "Notes: "),
    ] {
        parts.extend(issue.text(name)?.map(|text| format!("{title}{text}")));
    }
    Ok(parts.join("\n\n"))
}

/// A parent waits for its children, and a child for whatever blocks its parents.
fn link(
    issues: &[Fields],
    positions: &HashMap<String, usize>,
    todos: &mut [ImportedTodo],
    skipped: &mut Vec<Skipped>,
) -> Result<(), Invalid> {
    let (mut blockers, mut parents) = (
        vec![BTreeSet::new(); issues.len()],
        vec![vec![]; issues.len()],
    );
    for (own, issue) in issues.iter().enumerate() {
        for dependency in issue.children("dependencies")? {
            let (kind, other) = (
                dependency.word("type")?,
                dependency.required("depends_on_id")?,
            );
            let mut skip = |reason: String| skipped.push(Skipped::new(&todos[own].key, reason));
            match (&*kind, positions.get(&other)) {
                ("parent-child", Some(parent)) => parents[own].push(*parent),
                ("" | "blocks", Some(blocker)) => _ = blockers[own].insert(*blocker),
                ("conditional-blocks" | "waits-for", Some(blocker)) => {
                    skip(format!(
                        "the condition of `{kind}`: it simply waits for {other}"
                    ));
                    blockers[own].insert(*blocker);
                }
                ("" | "blocks" | "parent-child" | "conditional-blocks" | "waits-for", None) => {
                    skip(format!(
                        "its dependency on {other}, which is not among the imported issues"
                    ));
                }
                _ => {}
            }
        }
    }
    let lineage = |own: usize| {
        std::iter::successors(Some(own), |at| parents[*at].first().copied()).take(MAX_DEPTH)
    };
    let mut after = vec![BTreeSet::new(); issues.len()];
    for own in 0..issues.len() {
        for ancestor in lineage(own) {
            // Within one family the parent's waiting for its children is all the order there is.
            let is_kin = |other: usize| {
                lineage(own).skip(1).any(|at| at == other)
                    || (ancestor != own && lineage(other).any(|at| at == ancestor))
            };
            after[own].extend(
                blockers[ancestor]
                    .iter()
                    .filter(|other| !is_kin(**other))
                    .map(|at| todos[*at].todo.id),
            );
        }
        for parent in &parents[own] {
            after[*parent].insert(todos[own].todo.id);
            if blockers[own].contains(parent) {
                skipped.push(Skipped::new(
                    &todos[own].key,
                    "its wait for its own parent, which waits for it",
                ));
            }
        }
    }
    for (item, after) in todos.iter_mut().zip(after) {
        item.todo.spec.after = after.into_iter().collect();
    }
    Ok(())
}
