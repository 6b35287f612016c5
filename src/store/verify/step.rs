//! Reading a commit's change for `kernel::share::legal`, which says if an agent's key may sign it.
//!
//! Only the changed todos and the few kinds of record that an invariant is about are parsed. The
//! verifier and the writer both come here, so a commit that would be refused is never written.
//!
//! A new file that does not parse is left out, and so is grounds for nothing. If it is a todo, the
//! state then fails to load, and no agent's key may edit it again.

use std::collections::{BTreeMap, HashMap};

use gix::ObjectId;
use gix::objs::Kind;
use serde::de::DeserializeOwned;

use crate::kernel::Draft;
use crate::kernel::share::legal::{self, Lookup, Step, TodoEdit, Violation};
use crate::model::{
    Addition, Audit, Change, Conflict, Content, Effect, Evidence, GoalId, Link, Receipt,
    RecordKind, Todo, TodoId,
};
use crate::store::git::repo::{Object, parse_content};
use crate::store::read::file;
use crate::store::verify::goals::GoalReader;
use crate::store::{Repo, Result, StoreError};

/// How many todos a verifier keeps parsed, before it starts afresh.
const MAX_KEPT_TODOS: usize = 1024;

/// The blobs of a change: those in the repository, and those that a writer has not yet stored.
#[derive(Clone, Copy)]
pub(super) struct Blobs<'a> {
    pub repo: &'a Repo,
    pub unstored: &'a [Object],
}

impl Blobs<'_> {
    fn bytes(&self, blob: &ObjectId) -> Result<Vec<u8>> {
        match self.unstored.iter().find(|object| object.id == *blob) {
            Some(object) => Ok(object.data.clone()),
            // Asking for its size first, as a reader does, would unpack it twice.
            None => self.repo.read_checked(blob, Kind::Blob),
        }
    }

    /// None if the file does not parse. A blob that cannot be read is an error.
    pub fn parse<T: DeserializeOwned>(&self, blob: &ObjectId, path: &str) -> Result<Option<T>> {
        Ok(file::parse(&self.bytes(blob)?, path).ok())
    }

    /// The record, if it is of a kind that an invariant reads at once.
    pub fn record(&self, file: &GoalFile) -> Result<Option<Addition>> {
        let GoalFile { after, path, .. } = file;
        Ok(match file.kind {
            RecordKind::Receipts => self.parse::<Receipt>(after, path)?.map(Into::into),
            RecordKind::Audits => self.parse::<Audit>(after, path)?.map(Into::into),
            RecordKind::Effects => self.parse::<Effect>(after, path)?.map(Into::into),
            RecordKind::Conflicts => self.parse::<Conflict>(after, path)?.map(Into::into),
            _ => None,
        })
    }
}

/// A record of a known kind that a commit adds or edits.
pub(super) struct GoalFile<'a> {
    /// The name of its goal's folder.
    pub goal: &'a str,
    pub kind: RecordKind,
    pub path: &'a str,
    pub before: Option<ObjectId>,
    pub after: ObjectId,
}

impl<'a> GoalFile<'a> {
    pub fn of(change: &'a Change) -> Option<Self> {
        let (goal, rest) = change.path.strip_prefix("goals/")?.split_once('/')?;
        Some(Self {
            goal,
            kind: RecordKind::of_path(rest)?,
            path: &change.path,
            before: blob_of(change.before.as_ref()),
            after: blob_of(change.after.as_ref())?,
        })
    }

    /// The link that leads to this file, if it is filed by day.
    fn link(&self, goal: &GoalId) -> Option<Link> {
        let in_goal = self.path.splitn(3, '/').nth(2)?;
        let link: Link = in_goal.parse().ok()?;
        (link.path_in(goal) == self.path).then_some(link)
    }
}

/// Whether judging a step always reads this file. These are the commonest kinds.
pub(super) fn is_judged(change: &Change) -> bool {
    let kind = GoalFile::of(change).map(|file| file.kind);
    matches!(kind, Some(RecordKind::Todos | RecordKind::Receipts))
}

pub(in crate::store) fn blob_of(content: Option<&Content>) -> Option<ObjectId> {
    let (_, blob) = parse_content(content?)?;
    Some(blob)
}

/// Judges the commits of one thread, and keeps what the next commit is likely to need.
#[derive(Default)]
pub(super) struct StepReader {
    goals: GoalReader,
    /// The latest version of each todo that was seen, by its blob. The next edit starts from it.
    todos: HashMap<ObjectId, Todo>,
}

impl StepReader {
    /// The invariant that these changes from `parent` to `tree` break, if any.
    pub fn violation(
        &mut self,
        repo: &Repo,
        parent: ObjectId,
        tree: ObjectId,
        changes: &[Change],
    ) -> Result<Option<Violation>> {
        let blobs = Blobs {
            repo,
            unstored: &[],
        };
        for (step, files) in self.steps(blobs, parent, changes)? {
            // A goal that an agent starts is not in the parent.
            let goal = self.goals.read(repo, [parent, tree], &files.goal)?;
            if let Err(violation) = legal::check(&step, goal, &files) {
                return Ok(Some(violation));
            }
        }
        Ok(None)
    }

    /// The step in each goal that has one.
    fn steps<'a>(
        &mut self,
        blobs: Blobs<'a>,
        parent: ObjectId,
        changes: &[Change],
    ) -> Result<Vec<(Step, GoalFiles<'a>)>> {
        let mut by_goal: BTreeMap<&str, Vec<GoalFile>> = BTreeMap::new();
        for file in changes.iter().filter_map(GoalFile::of) {
            by_goal.entry(file.goal).or_default().push(file);
        }
        let mut steps = vec![];
        for (folder, changed) in by_goal {
            let mut step = Step::default();
            let mut files = GoalFiles {
                blobs,
                parent,
                goal: file::goal_id_of(folder)?,
                evidence: HashMap::new(),
            };
            for file in changed {
                match file.kind {
                    RecordKind::Todos => step.todos.extend(self.todo_edit(blobs, &file)?),
                    RecordKind::Evidence => {
                        if let Some(link) = file.link(&files.goal) {
                            step.evidence.push(link);
                            files.evidence.insert(link, file.after);
                        }
                    }
                    _ => step.records.extend(blobs.record(&file)?),
                }
            }
            if !step.is_empty() {
                steps.push((step, files));
            }
        }
        Ok(steps)
    }

    fn todo_edit(&mut self, blobs: Blobs, file: &GoalFile) -> Result<Option<TodoEdit>> {
        let mut before = None;
        if let Some(blob) = &file.before {
            before = Some(match self.todos.remove(blob) {
                Some(todo) => todo,
                None => file::parse(&blobs.bytes(blob)?, file.path)?,
            });
        }
        let Some(after) = blobs.parse::<Todo>(&file.after, file.path)? else {
            return Ok(None);
        };
        if !after.is_closed() {
            if self.todos.len() >= MAX_KEPT_TODOS {
                self.todos.clear();
            }
            self.todos.insert(file.after, after.clone());
        }
        Ok(Some(TodoEdit::new(before, after)))
    }
}

/// Refuses a draft that an agent's key may not sign. The draft has the goals' terms and gates at
/// hand, which spares reading them.
pub(in crate::store) fn check_draft(
    repo: &Repo,
    parent: ObjectId,
    draft: &Draft,
    changes: &[Change],
    unstored: &[Object],
) -> Result<()> {
    let blobs = Blobs { repo, unstored };
    for (step, files) in StepReader::default().steps(blobs, parent, changes)? {
        if let Ok(edited) = draft.state.goal(&files.goal) {
            let goal = legal::goal_before(edited, &draft.edits);
            legal::check(&step, &goal, &files).map_err(StoreError::WouldBreakRule)?;
        }
    }
    Ok(())
}

/// The files of one goal that an invariant may ask for.
struct GoalFiles<'a> {
    blobs: Blobs<'a>,
    /// The tree before the step.
    parent: ObjectId,
    goal: GoalId,
    /// The blob of each new piece of evidence.
    evidence: HashMap<Link, ObjectId>,
}

impl GoalFiles<'_> {
    fn in_parent(&self, path: &str) -> Option<ObjectId> {
        let (_, id) = self
            .blobs
            .repo
            .lookup(self.parent, path.as_bytes())
            .ok()??;
        Some(id)
    }

    fn parse<T: DeserializeOwned>(&self, blob: &ObjectId) -> Option<T> {
        self.blobs.parse(blob, &self.goal).ok()?
    }
}

impl Lookup for GoalFiles<'_> {
    fn todo(&self, id: TodoId) -> Option<Todo> {
        let path = Link::new(RecordKind::Todos, id).path_in(&self.goal);
        self.parse(&self.in_parent(&path)?)
    }

    fn todos(&self) -> Vec<Todo> {
        let repo = self.blobs.repo;
        let folder = format!("goals/{}/{}", self.goal, RecordKind::Todos.folder());
        let folder = self.in_parent(&folder).unwrap_or(repo.empty_tree());
        let files = repo.diff(repo.empty_tree(), folder).unwrap_or_default();
        let blobs = files.iter().filter_map(|it| blob_of(it.after.as_ref()));
        blobs.filter_map(|blob| self.parse(&blob)).collect()
    }

    fn evidence(&self, link: Link) -> Option<Evidence> {
        self.parse(self.evidence.get(&link)?)
    }
}
