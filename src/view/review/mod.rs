//! The review packet: what turns did to a range of the code, led by what a reviewer should doubt.
//!
//! It reads the state and git's objects. It needs no key, and runs no command from the state.

mod doubts;
mod ledger;
mod rows;

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use self::doubts::Doubts;
use self::ledger::Turn;
use self::rows::{DecisionRow, Diffstat, GateLine, Signatures, Spend, TurnRow};
use crate::kernel::GoalState;
use crate::kernel::code::coverage::{self, Account, Edit};
use crate::model::{Change, Code, CodeRef, Content, GoalId, Grade, Oid, RepoPath, Text, TurnId};
use crate::view::goal::GoalView;
use crate::view::render::{Screen, Template, render};
use crate::view::{Page, View};
use crate::workspace::{CodeCommit, Workspace, WorkspaceError};

type Result<T> = std::result::Result<T, WorkspaceError>;

/// GitHub's limit for a pull request's description. It is kept in bytes, which fits however characters are counted.
/// Less a line, for the one that `issue-fix` puts before it.
const MAX_MARKDOWN: usize = 65_536 - 100;

/// What to review.
pub struct Subject<'a> {
    /// Show only this goal's turns. Those of every goal account for changes.
    pub goal: Option<&'a GoalState>,
    /// Where the range forks off. Without it the subject is the whole goal, from its first turn.
    pub base: Option<Oid>,
    pub head: Code,
    /// Where the state was fetched from, if it is not this clone's.
    pub remote: Option<Text>,
    pub root_pinned: bool,
    /// The most turns to list, or 0 for all.
    pub limit: usize,
}

#[derive(Serialize)]
pub struct Review<'a> {
    /// Whether settled turns account for every change.
    pub passed: bool,
    pub state_commit: &'a Oid,
    pub base: Option<Oid>,
    pub head: CodeRef,
    /// The commit that the goal began on, if this clone cannot compare with it.
    pub unknown_base: Option<Oid>,
    pub commits: usize,
    pub diffstat: Diffstat,
    #[serde(flatten)]
    pub doubts: Doubts,
    pub goals: Vec<GoalView>,
    /// The latest, oldest first.
    pub turns: Vec<TurnRow<'a>>,
    #[serde(flatten)]
    pub page: Page,
    pub evidence_by_grade: BTreeMap<Grade, usize>,
    pub decisions: Vec<DecisionRow>,
    pub gates: Vec<GateLine>,
    pub spend: Spend,
    pub signatures: Signatures<'a>,
}

/// A range of the code, laid beside the turns.
struct Case<'c, 'a> {
    view: &'c View<'a>,
    workspace: Workspace<'c>,
    subject: &'c Subject<'a>,
    base: Option<&'c Oid>,
    commits: &'c [CodeCommit],
    /// Every path that differs between the base and the head, or was reverted on the way.
    accounts: Vec<(&'c Change, Account)>,
    ledger: &'c [Turn<'a>],
    /// The turns and the goals that the packet is about.
    turns: Vec<&'c Turn<'a>>,
    goals: Vec<&'a GoalState>,
}

/// Paths whose work was taken back in full outside any turn, which a diff of the range would not show.
fn reverted(
    workspace: Workspace,
    head: &Code,
    changes: &[Change],
    edits: &BTreeMap<&RepoPath, Vec<Edit>>,
) -> Result<Vec<Change>> {
    let (changed, mut reverted): (HashSet<_>, _) =
        (changes.iter().map(|change| &change.path).collect(), vec![]);
    for (path, edits) in edits.iter().filter(|(path, _)| !changed.contains(**path)) {
        let Some(last) = edits.iter().rfind(|edit| edit.landed) else {
            continue;
        };
        let after = workspace.content(head, path)?;
        if coverage::is_undone(&after, edits) {
            reverted.push(Change {
                path: (*path).clone(),
                before: last.change.after.clone(),
                after,
            });
        }
    }
    Ok(reverted)
}

/// The base's history is read only for paths that the edits alone do not explain.
fn accounts<'c>(
    workspace: Workspace,
    base: Option<&Oid>,
    changes: impl Iterator<Item = &'c Change>,
    edits: &BTreeMap<&RepoPath, Vec<Edit>>,
) -> Result<Vec<(&'c Change, Account)>> {
    let account = |change: &Change, earlier: &[Option<Content>]| {
        let edits = edits.get(&change.path).map_or(&[][..], Vec::as_slice);
        coverage::account(change, edits, earlier, |content, from, onto| {
            workspace.transplant(content, from, onto)
        })
    };
    let mut accounts: Vec<_> = changes
        .map(|change| (change, account(change, &[])))
        .collect();
    let unexplained = accounts
        .iter()
        .filter(|(_, account)| account.gap.is_some())
        .map(|(change, _)| &change.path);
    let paths: Vec<&RepoPath> = unexplained
        .filter(|path| edits.contains_key(path))
        .collect();
    let versions = base
        .map(|base| workspace.versions(base, &paths))
        .transpose()?
        .unwrap_or_default();
    for (change, found) in &mut accounts {
        if let Some(earlier) = versions.get(&change.path) {
            *found = account(change, earlier);
        }
    }
    Ok(accounts)
}

/// The turns that made a range, and those of their goals that changed nothing but saw the same code.
fn turns_of_range<'c, 'a>(
    turns: &[&'c Turn<'a>],
    accounts: &[(&Change, Account)],
    commits: &HashSet<&Oid>,
) -> Vec<&'c Turn<'a>> {
    let credited: HashSet<&TurnId> = accounts
        .iter()
        .flat_map(|(_, account)| &account.turns)
        .collect();
    let ended_in_range = |turn: &Turn| {
        turn.code()
            .and_then(|code| code.head.as_ref())
            .is_some_and(|id| commits.contains(id))
    };
    let is_idle = |turn: &Turn| turn.changes().next().is_none();
    let is_maker = |turn: &Turn| {
        let is_committed = turn.code().is_some_and(|code| !code.dirty);
        credited.contains(&turn.id) || (ended_in_range(turn) && (is_committed || is_idle(turn)))
    };
    let seen: HashSet<(&GoalId, &Oid)> = (turns.iter().filter(|turn| is_maker(turn)))
        .flat_map(|turn| {
            turn.opened
                .code
                .iter()
                .chain(turn.code())
                .map(|code| (&turn.goal.goal.id, &code.tree))
        })
        .collect();
    let looked_on = |turn: &Turn| {
        turn.code()
            .is_some_and(|code| seen.contains(&(&turn.goal.goal.id, &code.tree)))
    };
    turns
        .iter()
        .copied()
        .filter(|turn| is_maker(turn) || (is_idle(turn) && looked_on(turn)))
        .collect()
}

impl<'a> View<'a> {
    pub fn review(&self, subject: &Subject<'a>) -> Result<Review<'a>> {
        let (workspace, ledger) = (Workspace::of(&self.store.repo)?, self.ledger()?);
        let (all_goals, head) = (&self.snapshot.state.goals, subject.head.at.head.as_ref());
        let is_named = |goal: &GoalState| {
            subject
                .goal
                .is_some_and(|named| named.goal.id == goal.goal.id)
        };
        let mut turns: Vec<&Turn> = ledger
            .iter()
            .filter(|turn| subject.goal.is_none() || is_named(turn.goal))
            .collect();

        let first = turns
            .iter()
            .min_by_key(|turn| turn.opened.at)
            .and_then(|turn| turn.opened.code.as_ref());
        let start = first.map_or(head, |code| code.head.as_ref());
        let base = subject
            .base
            .clone()
            .or_else(|| workspace.merge_base(start?, head?));
        let unknown_base = start.filter(|_| base.is_none()).cloned();
        let (mut changes, mut commits) = (vec![], vec![]);
        if unknown_base.is_none() {
            changes = workspace.changes(&workspace.committed(base.as_ref())?, &subject.head)?;
            commits = head
                .map(|head| workspace.commits_in(base.as_ref(), head))
                .transpose()?
                .unwrap_or_default();
        }

        let in_range: HashSet<&Oid> = commits.iter().map(|commit| &commit.id).collect();
        let edits = ledger::edits(all_goals, &ledger, &in_range);
        let reverted = reverted(workspace, &subject.head, &changes, &edits)?;
        let accounts = accounts(
            workspace,
            base.as_ref(),
            changes.iter().chain(&reverted),
            &edits,
        )?;
        if subject.base.is_some() {
            turns = turns_of_range(&turns, &accounts, &in_range);
        }
        let has_turns =
            |goal: &GoalState| turns.iter().any(|turn| turn.goal.goal.id == goal.goal.id);
        let goals = all_goals
            .iter()
            .filter(|goal| is_named(goal) || has_turns(goal))
            .collect();
        let case = Case {
            view: self,
            workspace,
            subject,
            base: base.as_ref(),
            commits: &commits,
            accounts,
            ledger: &ledger,
            turns,
            goals,
        };

        let (doubts, log) = (case.doubts()?, case.log()?);
        let (turns, page) = case.turn_rows(&log);
        Ok(Review {
            passed: doubts.uncovered_paths.is_empty() && unknown_base.is_none(),
            state_commit: &self.snapshot.version.commit,
            base: base.clone(),
            head: subject.head.at.clone(),
            unknown_base,
            commits: commits.len(),
            diffstat: case.diffstat(changes.iter()),
            doubts,
            goals: case.goals.iter().map(|goal| self.goal(goal)).collect(),
            turns,
            page,
            evidence_by_grade: case.grades(),
            decisions: case.decisions(&log)?,
            gates: case.gates(&log),
            spend: case.spend(),
            signatures: case.signatures()?,
        })
    }
}

impl Review<'_> {
    /// `rows` is the most items that the template may show of any list.
    fn fill(
        &self,
        template: Template,
        rows: usize,
    ) -> std::result::Result<String, crate::view::render::TemplateError> {
        #[derive(Serialize)]
        struct Values<'r, R> {
            #[serde(flatten)]
            review: &'r R,
            rows: usize,
        }
        render(template, &Values { review: self, rows }, Screen::PLAIN)
    }

    /// Fit for a pull request's description: lists are shortened until it is, and say by how much.
    pub fn markdown(&self) -> std::result::Result<String, crate::view::render::TemplateError> {
        let mut text = String::new();
        for rows in [200, 100, 50, 20, 5, 1] {
            text = self.fill(Template::ReviewMarkdown, rows)?;
            if text.len() <= MAX_MARKDOWN {
                return Ok(text);
            }
        }
        // Escapes make a text up to ten times longer, so even one of everything may be too much.
        text.truncate(text.floor_char_boundary(MAX_MARKDOWN - 30));
        Ok(text + "\n\nThe rest is left out.\n")
    }

    /// One file, with no script and no outside request.
    pub fn html(&self) -> std::result::Result<String, crate::view::render::TemplateError> {
        self.fill(Template::ReviewHtml, 10_000)
    }
}
