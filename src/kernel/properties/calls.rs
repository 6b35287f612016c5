//! Random calls to the kernel's rules. Many are refused, as many real calls would be.

use crate::kernel::code::scope;
use crate::kernel::gate::{self, AskersWorktree, Question, effect};
use crate::kernel::goal::audit::{self, AuditFindings};
use crate::kernel::goal::tell;
use crate::kernel::properties::ACCEPT;
use crate::kernel::properties::work::Work;
use crate::kernel::testing::{World, agent, clean_code, globs, in_worktree, owner, parsed, reply};
use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::todo::{self, TodoChange};
use crate::kernel::turn::claim::{self, ClaimOptions, WorktreeAtClaim};
use crate::kernel::turn::handoff::{
    self, IfCodeIsMissing, NewHandoff, SourceWorktree, TargetWorktree, TurnToPass,
};
use crate::kernel::turn::hosted::{self, Fault, HostFailure, HostProposal};
use crate::kernel::turn::settle;
use crate::kernel::turn::{self, Release};
use crate::kernel::{Caller, Refusal, Tx, goal};
use crate::model::{
    AgentId, Gate, GateId, GateKind, Handoff, MissingCode, ResultKind, Run, RunOutcome, Status,
    Terms, Text, TodoId, Verdict,
};

/// The refusal of a call that finds no todo or gate to be about.
const NOTHING_TO_PICK: Refusal = Refusal::Outdated {};

/// What a call does.
#[derive(Clone, Copy, Debug)]
pub enum Verb {
    Add,
    Claim {
        named: bool,
        take_over: bool,
    },
    Settle {
        complete: bool,
        work: Work,
    },
    /// The runner ends its turn, with this from its host or with a failure.
    Conclude {
        result: Option<ResultKind>,
        work: Work,
    },
    Release {
        work: Work,
    },
    HandOff {
        to_another: bool,
    },
    Adopt,
    AskToRun,
    AskForScope,
    BeginEffect,
    FinishEffect(RunOutcome),
    Audit(RunOutcome),
    Reword,
    Tell,
    Close,
    Renew,
    Transfer,
    Depend,
    SetStatus(Status),
    Supersede {
        by_new: bool,
    },
    Ask,
    Answer(Verdict),
    Spend,
    Pause,
    Resume,
    Configure,
}

/// One call. Its numbers pick among the callers, and among the todos that exist when it is made.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub verb: Verb,
    pub minutes_later: u64,
    pub who: usize,
    /// Picks the todo that the call is about.
    pub subject: usize,
    /// Picks whatever else the call needs, such as a second todo or a new holder.
    pub object: usize,
}

/// Two agents share one worktree, and a third shares another with the owner. That third one is
/// both a runner and, when it calls loopx itself, the runner's host.
fn pick_caller(number: usize) -> Caller {
    match number % 5 {
        0 => in_worktree(agent("ann"), "first"),
        1 => in_worktree(agent("bob"), "first"),
        2 => in_worktree(agent("cy"), "second"),
        3 => runner(),
        _ => in_worktree(owner(), "second"),
    }
}

fn runner() -> Caller {
    Caller {
        is_runner: true,
        ..in_worktree(agent("cy"), "second")
    }
}

fn pick_todo(world: &World, number: usize) -> Result<TodoId, Refusal> {
    let ids: Vec<TodoId> = world.goal().todos.iter().map(|todo| todo.id).collect();
    if ids.is_empty() {
        return Err(NOTHING_TO_PICK);
    }
    Ok(ids[number % ids.len()])
}

impl Call {
    /// Answers mostly come from the owner, or few gates would ever close.
    pub fn caller(&self) -> Caller {
        match self.verb {
            Verb::Conclude { .. } => runner(),
            Verb::Answer(_) | Verb::Resume if self.who > 0 => pick_caller(4),
            _ => pick_caller(self.who),
        }
    }

    /// Mostly the todo that the caller holds, or few turns would ever be settled.
    fn todo_of_turn(&self, world: &World) -> Result<TodoId, Refusal> {
        let caller = self.caller();
        let board = world.board(&caller);
        if let Some(held) = board.callers_claims().next()
            && !self.subject.is_multiple_of(5)
        {
            return Ok(held.id);
        }
        pick_todo(world, self.subject)
    }

    fn pick_command(&self, world: &World) -> Result<GateId, Refusal> {
        let gates = world.goal().gates.iter();
        let commands: Vec<&Gate> = gates
            .filter(|it| matches!(it.kind, GateKind::Command { .. }))
            .collect();
        let picked = commands.get(self.object % commands.len().max(1));
        Ok(picked.ok_or(NOTHING_TO_PICK)?.id)
    }

    /// `world` is the state that the transaction starts from, and `handoffs` are those prepared so far.
    pub fn apply(&self, tx: &mut Tx, world: &World, handoffs: &[Handoff]) -> Result<(), Refusal> {
        let subject = pick_todo(world, self.subject);
        let object = pick_todo(world, self.object);
        let held = self.todo_of_turn(world);
        let text: Text = parsed(&format!("Step {}", self.subject));
        let release = Release::default();
        match self.verb {
            Verb::Add => {
                plan::add(tx, &[NewTodo::from(text)])?;
            }
            Verb::Claim { named, take_over } => {
                let options = ClaimOptions {
                    todo: if named { subject.ok() } else { None },
                    ttl: None,
                    take_over,
                };
                let worktree = WorktreeAtClaim {
                    branch: None,
                    code: &clean_code(),
                    reflog: 0,
                    turn_diffs: &[],
                };
                claim::claim(tx, &options, &worktree)?;
            }
            Verb::Settle { complete, work } => {
                let id = held?;
                settle::settle(tx, id, &work.report(complete), &work.observed(world, id))?;
            }
            Verb::Conclude { result, work } => conclude(tx, world, held?, result, work)?,
            Verb::Release { work } => {
                let id = held?;
                let diff = work.observed(world, id).turn_diff;
                let claim = world.todo(id).state.claim.as_ref();
                let is_here = claim.is_some_and(|it| it.place.worktree == tx.caller.place.worktree);
                let worktree = is_here.then_some(&diff).into();
                turn::release(
                    tx,
                    id,
                    None,
                    &Release {
                        worktree,
                        ..release
                    },
                )?;
            }
            Verb::HandOff { to_another } => {
                let to = to_another.then(|| pick_caller(self.object).agent);
                hand_off(tx, world, held?, to)?;
            }
            Verb::Adopt => {
                let target = TargetWorktree {
                    branch: None,
                    handoff: handoffs.last().ok_or(NOTHING_TO_PICK)?.clone(),
                    code: clean_code(),
                    reflog: 0,
                    missing: MissingCode::default(),
                };
                handoff::adopt(tx, &target, IfCodeIsMissing::Refuse)?;
            }
            Verb::AskToRun => ask(tx, held?, |it| it.command = Some(parsed("make deploy")))?,
            Verb::AskForScope => ask(tx, held?, |it| it.write_scope = globs(&["docs/**"]))?,
            Verb::BeginEffect => effect::begin(tx, self.pick_command(world)?, None)?,
            Verb::FinishEffect(outcome) => {
                let gate = self.pick_command(world)?;
                // `gate exec` finishes only what has begun.
                effect::latest(world.goal(), gate).ok_or(NOTHING_TO_PICK)?;
                let run = Run::not_run(parsed("make deploy"), outcome);
                effect::finish(tx, gate, Some(&run), None)?;
            }
            Verb::Audit(outcome) => {
                let outstanding = scope::outstanding(&world.state, world.goal());
                let findings = AuditFindings {
                    original_tests: None,
                    test_changes: vec![],
                    basis: audit::basis_if_due(&tx.board())?,
                    code: clean_code(),
                    checks: vec![Run::not_run(parsed(ACCEPT), outcome)],
                    out_of_scope: outstanding.into_iter().cloned().collect(),
                    missing: None,
                };
                audit::record(tx, &findings, false)?;
            }
            Verb::Reword => {
                let change = TodoChange {
                    text: Some(text),
                    ..TodoChange::default()
                };
                todo::update(tx, object?, None, &change, None)?;
            }
            Verb::Tell => {
                tell::tell(tx, &text, object.ok())?;
            }
            Verb::Close => goal::close(tx, None, &[])?,
            Verb::Renew => turn::renew(tx, held?, None, None)?,
            Verb::Transfer => {
                let to = pick_caller(self.object).agent;
                turn::transfer(tx, held?, None, &to, None)?;
            }
            Verb::Depend => {
                let change = TodoChange {
                    after: vec![object?.into()],
                    ..TodoChange::default()
                };
                todo::update(tx, subject?, None, &change, None)?;
            }
            Verb::SetStatus(status) => {
                let change = TodoChange {
                    status: Some(status),
                    ..TodoChange::default()
                };
                todo::update(tx, subject?, None, &change, None)?;
            }
            Verb::Supersede { by_new: true } => {
                todo::supersede(tx, subject?, None, &[], &[NewTodo::from(text)], &release)?;
            }
            Verb::Supersede { by_new: false } => {
                todo::supersede(tx, subject?, None, &[object?.into()], &[], &release)?;
            }
            Verb::Ask => ask(tx, held?, |it| it.blocks_all = self.object == 0)?,
            Verb::Answer(verdict) => {
                let oldest = world.goal().open_gates().next().ok_or(NOTHING_TO_PICK)?;
                gate::answer(tx, oldest.id, &reply(verdict))?;
            }
            Verb::Spend => {
                goal::spend::spend(tx, None, None, Some(self.object as u64))?;
            }
            Verb::Pause => goal::pause(tx, None, false)?,
            Verb::Resume => goal::resume(tx, None)?,
            Verb::Configure => {
                let terms = Terms {
                    objective: Some(text),
                    ..Terms::default()
                };
                goal::configure(tx, &terms)?;
            }
        }
        Ok(())
    }
}

fn ask(tx: &mut Tx, blocks: TodoId, shape: impl FnOnce(&mut Question)) -> Result<(), Refusal> {
    let mut question = Question::from(parsed::<Text>("May I?"));
    question.blocks = vec![blocks.into()];
    shape(&mut question);
    let worktree = AskersWorktree {
        code: Some(&clean_code()),
        refused: &[],
    };
    gate::ask(tx, &question, worktree)?;
    Ok(())
}

fn conclude(
    tx: &mut Tx,
    world: &World,
    id: TodoId,
    result: Option<ResultKind>,
    work: Work,
) -> Result<(), Refusal> {
    let proposal = result.map(|kind| HostProposal {
        verdict: None,
        kind,
        report: work.report(kind == ResultKind::ValidatedCompletion),
        new_todos: vec![],
        gate: None,
    });
    let failure = HostFailure::new(Fault::Crashed, "it crashed");
    let answer = proposal.as_ref().ok_or(&failure);
    hosted::conclude(
        tx,
        id,
        answer,
        &hosted::HostRun::default(),
        &work.observed(world, id),
        None,
    )?;
    Ok(())
}

fn hand_off(tx: &mut Tx, world: &World, id: TodoId, to: Option<AgentId>) -> Result<(), Refusal> {
    let turn_diff = Work::InScope.observed(world, id).turn_diff;
    let source = SourceWorktree {
        code: clean_code(),
        unpushed: vec![],
        turn: Some(TurnToPass {
            todo_id: id,
            turn_id: turn_diff.turn,
            turn_diff: Some(turn_diff),
        }),
        last_rank: 0,
    };
    let new = NewHandoff {
        to,
        ..NewHandoff::default()
    };
    handoff::prepare(tx, &new, &source)?;
    Ok(())
}
