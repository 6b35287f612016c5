//! Random calls to the kernel's rules. Many are refused, as many real calls would be.

use proptest::arbitrary::any;
use proptest::sample::select;
use proptest::strategy::{Just, Strategy};
use proptest::{collection, prop_compose, prop_oneof};

use crate::kernel::gate::{self, Question};
use crate::kernel::testing::{World, agent, clean_code, edit, in_worktree, owner, parsed, reply};
use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::todo::{self, TodoChange};
use crate::kernel::turn::claim::{self, ClaimOptions, WorktreeAtClaim};
use crate::kernel::turn::settle::{self, ObservedWork, TurnReport};
use crate::kernel::turn::{self, Release};
use crate::kernel::{Caller, Refusal, Tx, goal};
use crate::model::{Fact, Status, Terms, Text, TodoId, Verdict};

/// The refusal of a call that finds no todo or gate to be about.
const NOTHING_TO_PICK: Refusal = Refusal::Outdated {};

/// What a call does.
#[derive(Clone, Copy, Debug)]
pub enum Verb {
    Add,
    Claim { named: bool, take_over: bool },
    Settle { complete: bool, changed: bool },
    Release,
    Renew,
    Transfer,
    Depend,
    SetStatus(Status),
    Supersede { by_new: bool },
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
    who: usize,
    /// Picks the todo that the call is about.
    subject: usize,
    /// Picks whatever else the call needs, such as a second todo or a new holder.
    object: usize,
}

pub fn many() -> impl Strategy<Value = Vec<Call>> {
    collection::vec(one(), 1..100)
}

prop_compose! {
    fn one()(
        verb in verbs(),
        minutes_later in select(vec![0, 0, 0, 1, 1, 2, 5, 50]),
        who in 0..4usize,
        subject in 0..60usize,
        object in 0..60usize,
    ) -> Call {
        Call { verb, minutes_later, who, subject, object }
    }
}

fn verbs() -> impl Strategy<Value = Verb> {
    let claim = (any::<bool>(), proptest::bool::weighted(0.2))
        .prop_map(|(named, take_over)| Verb::Claim { named, take_over });
    let settle =
        any::<(bool, bool)>().prop_map(|(complete, changed)| Verb::Settle { complete, changed });
    let statuses = vec![Status::Open, Status::Open, Status::Blocked, Status::Done];
    let about_gates = vec![
        Verb::Ask,
        Verb::Answer(Verdict::Approved),
        Verb::Answer(Verdict::Rejected),
    ];
    let rare = vec![
        Verb::Renew,
        Verb::Transfer,
        Verb::Spend,
        Verb::Pause,
        Verb::Resume,
        Verb::Configure,
    ];
    prop_oneof![
        3 => select(vec![Verb::Add, Verb::Add, Verb::Depend]),
        6 => claim,
        4 => settle,
        2 => Just(Verb::Release),
        1 => select(statuses).prop_map(Verb::SetStatus),
        1 => any::<bool>().prop_map(|by_new| Verb::Supersede { by_new }),
        3 => select(about_gates),
        2 => select(rare),
    ]
}

/// Two agents share one worktree, and a third shares another with the owner.
fn pick_caller(number: usize) -> Caller {
    match number % 4 {
        0 => in_worktree(agent("ann"), "first"),
        1 => in_worktree(agent("bob"), "first"),
        2 => in_worktree(agent("cy"), "second"),
        _ => in_worktree(owner(), "second"),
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
    pub fn caller(&self) -> Caller {
        pick_caller(self.who)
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

    /// `world` is the state that the transaction starts from.
    pub fn apply(&self, tx: &mut Tx, world: &World) -> Result<(), Refusal> {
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
                    code: &clean_code(),
                    reflog: 0,
                    turn_diffs: &[],
                };
                claim::claim(tx, &options, &worktree)?;
            }
            Verb::Settle { complete, changed } => {
                let id = held?;
                let report = TurnReport {
                    complete,
                    ..TurnReport::default()
                };
                let edited: &[&str] = if changed { &["app.css"] } else { &[] };
                let mut work = ObservedWork::of(world.turn_diff(id, edited));
                let path = edit("app.css").path;
                work.facts.push(Fact::File { path });
                settle::settle(tx, id, &report, &work)?;
            }
            Verb::Release => {
                turn::release(tx, held?, None, &release)?;
            }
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
            Verb::Ask => {
                let mut question = Question::from(parsed::<Text>("May I?"));
                question.blocks = vec![held?.into()];
                question.blocks_all = self.object == 0;
                gate::ask(tx, &question, None)?;
            }
            Verb::Answer(verdict) => {
                let oldest = world.goal().open_gates().next().ok_or(NOTHING_TO_PICK)?;
                gate::answer(tx, oldest.id, &reply(verdict))?;
            }
            Verb::Spend => {
                goal::spend::spend(tx, None, None, Some(self.object as u64))?;
            }
            Verb::Pause => goal::pause(tx, None)?,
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
