//! The turn packet: all that an agent with no memory needs for one turn, most important first.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::decide::Action;
use crate::kernel::gate::effect;
use crate::kernel::goal::audit;
use crate::kernel::turn::settle;
use crate::model::{
    Answer, Change, CommandLine, Condition, Evidence, Fact, Gate, GateId, GateKind, Glob, Goal,
    Grade, Handoff, Note, Receipt, Record, RecordKind, RepoPath, Run, Status, Text, Todo, TodoId,
    Verdict, clip, listed,
};
use crate::view::error::Result;
use crate::view::render::{Screen, Template};
use crate::view::todo::TurnView;
use crate::view::{LeaseView, View, last};

const MAX_CHARS: usize = 7900;
/// Items in a list and characters in an item, tried in turn until the packet fits.
const SIZES: [(usize, usize); 6] = [(12, 600), (8, 400), (6, 250), (4, 160), (2, 100), (1, 60)];
const MAX_ITEMS_READ: usize = SIZES[0].0 + 1;

/// How the packet's reader is to end its turn.
#[derive(Serialize)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum Finish {
    /// By a loopx command, with these words to say whose it is.
    Command {
        identity: String,
    },
    /// By a typed result, as a host.
    Result,
    ExitCode,
}

#[derive(Serialize)]
struct AtSize<T> {
    items: usize,
    chars: usize,
    #[serde(flatten)]
    value: T,
}

#[derive(Serialize)]
struct Packet<'a> {
    goal: &'a Goal,
    todo: &'a Todo,
    lease: Option<LeaseView>,
    decision: Action,
    finish: Finish,
    /// What an earlier holder of this todo left for the next.
    handoff: Option<Handoff>,
    /// For a recurring todo.
    last_success: Option<TurnView>,
    last_failure: Option<TurnView>,
    /// The monitor that it waited for.
    watched: Option<&'a Todo>,
    several_goals: bool,
    write_scope: &'a [Glob],
    checks: Vec<CommandLine>,
    /// Left outside the scope by an earlier turn.
    #[serde(rename = "strays")]
    out_of_scope: Vec<&'a RepoPath>,
    /// The last check or audit that failed.
    failures: Vec<Run>,
    missing: Vec<MissingDependency>,
    /// Lists of what happened are newest first.
    answers: Vec<AnsweredGate<'a>>,
    turns: Vec<TurnView>,
    tried: Vec<Note>,
    notes: Vec<Note>,
    decisions: Vec<Note>,
    findings: Vec<DependencyResult<'a>>,
}

#[derive(Serialize)]
pub struct AnsweredGate<'a> {
    gate: &'a Gate,
    answer: &'a Answer,
    /// Its command was approved, and has not run.
    to_exec: bool,
}

/// A dependency whose changes are not in this worktree.
#[derive(Serialize)]
pub struct MissingDependency {
    todo_id: TodoId,
    code: String,
    paths: String,
}

/// What a dependency's last turn had to say.
#[derive(Serialize)]
pub struct DependencyResult<'a> {
    text: &'a Text,
    summary: Text,
    asserted: bool,
}

fn newest_first<T>(mut items: Vec<T>) -> Vec<T> {
    items.reverse();
    items
}

impl<'a> View<'a> {
    pub fn packet(&self, goal: &'a GoalState, todo: &'a Todo, finish: Finish) -> Result<String> {
        let of_kind = |kind| -> crate::store::Result<Vec<Note>> {
            self.records(
                goal,
                todo.state
                    .notes
                    .iter()
                    .rev()
                    .filter(|link| link.kind == kind)
                    .take(MAX_ITEMS_READ),
            )
        };
        let mut tried = of_kind(RecordKind::Tried)?;
        let elsewhere = self.latest::<Note>(goal, RecordKind::Tried, MAX_ITEMS_READ)?;
        tried.extend(
            elsewhere
                .into_iter()
                .filter(|note| !todo.state.notes.contains(&note.link())),
        );
        let (missing, findings) = self.dependencies(goal, todo)?;
        let handoffs = self
            .handoffs(goal)?
            .into_iter()
            .filter(|handoff| handoff.todo == Some(todo.id));
        let packet = Packet {
            goal: &goal.goal,
            todo,
            lease: self.lease(goal, todo),
            decision: Action::on(todo),
            finish,
            handoff: handoffs.max_by_key(|handoff| handoff.rank),
            last_success: self
                .records::<Receipt>(goal, &todo.state.last_success)?
                .pop()
                .map(Into::into),
            last_failure: self
                .records::<Receipt>(goal, &todo.state.last_failure)?
                .pop()
                .map(Into::into),
            watched: match todo.state.resume_when {
                Some(Condition::MonitorChanged { monitor, .. }) => goal.todo(monitor).ok(),
                _ => None,
            },
            several_goals: self.snapshot.state.goals.len() > 1,
            write_scope: goal.scope_of(todo),
            checks: settle::checks(&goal.goal, todo),
            out_of_scope: todo
                .state
                .out_of_scope
                .iter()
                .map(|stray| &stray.change.path)
                .collect(),
            failures: self.failures(goal, todo)?,
            missing,
            answers: answers(goal, Some(todo))
                .into_iter()
                .take(MAX_ITEMS_READ)
                .collect(),
            turns: newest_first(self.turns(goal, todo, 3)?),
            tried,
            notes: of_kind(RecordKind::Notes)?,
            decisions: self.latest(goal, RecordKind::Decisions, MAX_ITEMS_READ)?,
            findings,
        };
        self.fitted(Template::Packet, &packet, &SIZES)
    }

    /// The text at the first of the sizes that fits the limit.
    pub fn fitted(
        &self,
        template: Template,
        value: &impl Serialize,
        sizes: &[(usize, usize)],
    ) -> Result<String> {
        let mut text = String::new();
        for &(items, chars) in sizes {
            text = self.overrides().render(
                template,
                &AtSize {
                    items,
                    chars,
                    value,
                },
                Screen::PLAIN,
            )?;
            if text.chars().count() <= MAX_CHARS {
                break;
            }
        }
        Ok(clip(&text, MAX_CHARS).into_owned())
    }

    pub fn failures(&self, goal: &GoalState, todo: &Todo) -> Result<Vec<Run>> {
        if todo.is_plan() {
            return Ok(audit::failed(goal)
                .iter()
                .flat_map(|audit| &audit.checks)
                .filter(|run| run.blocks_completion())
                .cloned()
                .collect());
        }
        let recent: Vec<Evidence> =
            self.records(goal, last(&todo.state.evidence, MAX_ITEMS_READ))?;
        let last_run = recent.into_iter().rev().find_map(|evidence| {
            if let Fact::Check(run) = evidence.fact {
                Some(run)
            } else {
                None
            }
        });
        Ok(last_run
            .filter(Run::blocks_completion)
            .into_iter()
            .collect())
    }

    pub fn dependencies(
        &self,
        goal: &'a GoalState,
        todo: &Todo,
    ) -> Result<(Vec<MissingDependency>, Vec<DependencyResult<'a>>)> {
        let (mut missing, mut findings) = (vec![], vec![]);
        let board = self.board(goal);
        let mut done: Vec<&Todo> = todo
            .spec
            .after
            .iter()
            .flat_map(|id| board.lineage(*id))
            .filter(|other| other.state.status == Status::Done)
            .collect();
        done.sort_by_key(|other| std::cmp::Reverse(other.state.closed_at));
        for other in done.into_iter().take(MAX_ITEMS_READ) {
            let evidence: Vec<Evidence> =
                self.records(goal, last(&other.state.evidence, MAX_ITEMS_READ))?;
            let asserted = evidence
                .iter()
                .all(|evidence| evidence.grade == Grade::Asserted);
            let summary = self
                .turns(goal, other, 1)?
                .pop()
                .and_then(|turn| turn.summary);
            findings.extend(summary.map(|summary| DependencyResult {
                text: &other.spec.text,
                summary,
                asserted,
            }));
            for evidence in evidence.iter().rev() {
                let Fact::Diff { changes } = &evidence.fact else {
                    continue;
                };
                let paths = self.absent(goal, todo, changes)?;
                if !paths.is_empty() {
                    missing.push(MissingDependency {
                        todo_id: other.id,
                        code: evidence.code.describe(),
                        paths: listed(paths, 5),
                    });
                    break;
                }
            }
        }
        Ok((missing, findings))
    }

    /// The paths that are still as they were before these changes. Any other content may be later work on top.
    fn absent<'c>(
        &self,
        goal: &GoalState,
        todo: &Todo,
        changes: &'c [Change],
    ) -> Result<Vec<&'c RepoPath>> {
        let Ok(workspace) = crate::workspace::Workspace::of(&self.store.repo) else {
            return Ok(vec![]);
        };
        let at_claim = todo
            .state
            .claim
            .as_ref()
            .map(|claim| {
                self.store
                    .code(&self.snapshot.version, &goal.goal.id, &claim.code)
            })
            .transpose()?;
        let Some(code) = at_claim
            .as_ref()
            .or_else(|| self.today().map(|(_, code)| code))
        else {
            return Ok(vec![]);
        };
        let is_absent = |change: &&Change| {
            workspace
                .content(code, &change.path)
                .is_ok_and(|content| content == change.before)
        };
        Ok(changes
            .iter()
            .take(200)
            .filter(is_absent)
            .map(|change| &change.path)
            .collect())
    }
}

/// What the owner has said: about this todo first, then rejections, then the rest, each newest first.
pub fn answers<'a>(goal: &'a GoalState, todo: Option<&Todo>) -> Vec<AnsweredGate<'a>> {
    let to_exec: Vec<GateId> = effect::pending(goal).map(|gate| gate.id).collect();
    let answered = goal.gates.iter().filter_map(|gate| {
        Some(AnsweredGate {
            gate,
            answer: goal.answer(gate)?,
            to_exec: to_exec.contains(&gate.id),
        })
    });
    let says_something = |item: &AnsweredGate| {
        item.to_exec
            || item.answer.verdict != Verdict::Approved
            || item.answer.text.is_some()
            || matches!(item.gate.kind, GateKind::Question { .. })
    };
    let mut answers: Vec<AnsweredGate> = answered.filter(says_something).collect();
    answers.sort_by_key(|item| {
        (
            !todo.is_some_and(|todo| item.gate.blocks.contains(&todo.id)),
            item.answer.verdict != Verdict::Rejected,
            std::cmp::Reverse(item.answer.at),
        )
    });
    answers
}

impl Finish {
    pub fn by_command(agent: Option<&crate::model::AgentId>) -> Self {
        Self::Command {
            identity: agent_flag(agent),
        }
    }
}

pub fn agent_flag(agent: Option<&crate::model::AgentId>) -> String {
    match agent {
        Some(agent) => format!(" --agent-id {agent}"),
        None => String::new(),
    }
}
