//! Random operations by three agents and the owner, on a moving clock, never break a promise.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::str::FromStr;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::kernel::code::scope::TurnDiff;
use crate::kernel::todo::plan::NewTodo;
use crate::kernel::*;
use crate::kernel::{
    goal::quota,
    todo::plan,
    turn::{claim, settle},
};
use crate::model::*;

const CALLERS: [&str; 4] = ["a", "b", "c", "owner"];
const TURNS_AN_HOUR: u64 = 4;

#[derive(Clone, Copy, Debug)]
enum Act {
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
    Pause(bool),
    Configure,
}

/// `this` and `that` pick among whatever exists when the step is taken.
#[derive(Clone, Copy, Debug)]
struct Step {
    act: Act,
    who: usize,
    this: usize,
    that: usize,
    minutes_later: u64,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    use prop::sample::select;
    let rare = vec![
        Act::Renew,
        Act::Transfer,
        Act::Spend,
        Act::Pause(false),
        Act::Pause(true),
        Act::Configure,
    ];
    let act = prop_oneof![
        3 => select(vec![Act::Add, Act::Add, Act::Depend]),
        6 => (any::<bool>(), prop::bool::weighted(0.2)).prop_map(|(named, take_over)| Act::Claim { named, take_over }),
        4 => any::<(bool, bool)>().prop_map(|(complete, changed)| Act::Settle { complete, changed }),
        2 => Just(Act::Release),
        1 => select(vec![Status::Open, Status::Open, Status::Blocked, Status::Done]).prop_map(Act::SetStatus),
        1 => any::<bool>().prop_map(|by_new| Act::Supersede { by_new }),
        3 => select(vec![Act::Ask, Act::Answer(Verdict::Approved), Act::Answer(Verdict::Rejected)]),
        2 => select(rare),
    ];
    let step = (
        act,
        0..CALLERS.len(),
        0..60usize,
        0..60usize,
        select(vec![0, 0, 0, 1, 1, 2, 5, 50]),
    )
        .prop_map(|(act, who, this, that, minutes_later)| Step {
            act,
            who,
            this,
            that,
            minutes_later,
        });
    prop::collection::vec(step, 1..100)
}

fn parsed<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

/// `a` and `b` share a worktree.
fn caller(who: usize) -> Caller {
    let place = Place {
        clone: "clone".parse().unwrap(),
        worktree: (who / 2).to_string().parse().unwrap(),
        boot: None,
    };
    Caller {
        is_runner: false,
        agent: parsed(CALLERS[who]),
        is_owner: CALLERS[who] == "owner",
        place,
        capabilities: vec![],
    }
}

fn start() -> State {
    let goal = Goal {
        write_scope: vec![parsed("**")],
        quota: Quota {
            window_hours: Some(1),
            turns: Some(TURNS_AN_HOUR),
            ..Quota::default()
        },
        ..Goal::new(
            parsed("g"),
            parsed("Add dark mode"),
            parsed("owner"),
            Time::default(),
        )
    };
    let settings = Settings::default();
    State {
        settings,
        trust: Trust::default(),
        goals: vec![GoalState::new(goal)],
    }
}

fn apply(tx: &mut Tx, step: Step) -> Result<(), Refusal> {
    let pick = |number: usize| {
        let todos: Vec<&Todo> = tx.goal().todos.iter().collect();
        todos
            .get(number % todos.len().max(1))
            .map(|todo| todo.id)
            .ok_or(Refusal::Outdated {})
    };
    let (this, that) = (pick(step.this), pick(step.that));
    // Mostly the caller's own turn, or few turns would ever be settled.
    let own = tx
        .board()
        .callers_claims()
        .next()
        .filter(|_| !step.this.is_multiple_of(5))
        .map(|todo| todo.id);
    let own = own.map_or(this.clone(), Ok);
    let code = Code {
        at: CodeRef {
            head: None,
            tree: Oid::from_bytes(&[0; 20]),
            dirty: false,
        },
        changes: vec![],
    };
    let new = [NewTodo::from(parsed::<Text>(&format!(
        "Step {}",
        step.this
    )))];
    let release = turn::Release {
        reason: None,
        tried: vec![],
        turn_diff: None,
    };
    match step.act {
        Act::Add => plan::add(tx, &new).map(drop),
        Act::Claim { named, take_over } => {
            let request = claim::ClaimOptions {
                todo: this.ok().filter(|_| named),
                ttl: None,
                take_over,
            };
            claim::claim(
                tx,
                &request,
                &claim::WorktreeAtClaim {
                    code: &code,
                    reflog: 0,
                    turn_diffs: &[],
                },
            )
            .map(drop)
        }
        Act::Settle { complete, changed } => {
            let id = own?;
            let turn = tx
                .goal()
                .todo(id)?
                .state
                .claim
                .as_ref()
                .map_or(TurnId::from_bits(0), |claim| claim.turn);
            let path = RepoPath::from_bytes(b"app.css");
            let change = Change {
                path: path.clone(),
                before: None,
                after: Content::new("100644", "1"),
            };
            let changes = changed.then_some(change).into_iter().collect();
            let observed = settle::ObservedWork {
                turn_diff: TurnDiff {
                    turn,
                    code,
                    changes,
                    merged_in: vec![],
                    carried_over: vec![],
                },
                facts: vec![Fact::File { path }],
                runs: vec![],
                side_effects: vec![],
                earlier_work: vec![],
            };
            settle::settle(
                tx,
                id,
                &settle::TurnReport {
                    complete,
                    ..Default::default()
                },
                &observed,
            )
            .map(drop)
        }
        Act::Release => turn::release(tx, own?, None, &release).map(drop),
        Act::Renew => turn::renew(tx, own?, None, None),
        Act::Transfer => turn::transfer(
            tx,
            own?,
            None,
            &caller(step.that % CALLERS.len()).agent,
            None,
        ),
        Act::Depend => todo::update(
            tx,
            this?,
            None,
            &todo::TodoChange {
                after: vec![that?.into()],
                ..Default::default()
            },
            None,
        ),
        Act::SetStatus(status) => todo::update(
            tx,
            this?,
            None,
            &todo::TodoChange {
                status: Some(status),
                ..Default::default()
            },
            None,
        ),
        Act::Supersede { by_new: true } => {
            todo::supersede(tx, this?, None, &[], &new, &release).map(drop)
        }
        Act::Supersede { by_new: false } => {
            todo::supersede(tx, this?, None, &[that?.into()], &[], &release).map(drop)
        }
        Act::Ask => {
            let question = gate::Question {
                text: parsed("May I?"),
                blocks: vec![own?.into()],
                blocks_all: step.that == 0,
                options: vec![],
                command: None,
                readback: None,
                write_scope: vec![],
            };
            gate::ask(tx, &question, None).map(drop)
        }
        Act::Answer(verdict) => {
            let id = tx
                .goal()
                .open_gates()
                .next()
                .ok_or(Refusal::Outdated {})?
                .id;
            gate::answer(
                tx,
                id,
                &gate::GateReply {
                    verdict,
                    option: None,
                    text: None,
                    relayed: false,
                    via: None,
                    commit: None,
                },
            )
        }
        Act::Spend => goal::spend::spend(tx, None, None, Some(step.that as u64)).map(drop),
        Act::Pause(true) => goal::pause(tx, None),
        Act::Pause(false) => goal::resume(tx, None),
        Act::Configure => goal::configure(
            tx,
            &Terms {
                objective: Some(new[0].text.clone()),
                ..Terms::default()
            },
        ),
    }
}

fn receipts(goal: &GoalState, kind: ReceiptKind) -> impl Iterator<Item = &Receipt> {
    goal.receipts
        .iter()
        .filter(move |receipt| receipt.kind == kind)
}

fn assert_each_turn_is_held_or_charged_once(goal: &GoalState) {
    let mut opened: Vec<TurnId> = receipts(goal, ReceiptKind::Opened)
        .map(|receipt| receipt.turn)
        .collect();
    let charged = receipts(goal, ReceiptKind::Closed)
        .filter(|receipt| receipt.slots >= 1)
        .map(|receipt| receipt.turn);
    let mut accounted: Vec<TurnId> = charged
        .chain(goal.claims().map(|(_, claim)| claim.turn))
        .collect();
    opened.sort();
    accounted.sort();
    assert_eq!(opened, accounted);
    assert!(
        goal.claims().all(|(todo, _)| !todo.is_closed()),
        "a closed todo is held"
    );
}

fn assert_no_cycle(goal: &GoalState) {
    let mut left: BTreeSet<TodoId> = goal.todos.iter().map(|todo| todo.id).collect();
    let waits = |todo: &Todo, left: &BTreeSet<TodoId>| {
        (if todo.is_closed() {
            &todo.state.replaced_by
        } else {
            &todo.spec.after
        })
        .iter()
        .any(|id| left.contains(id))
    };
    while let Some(free) = goal
        .todos
        .iter()
        .find(|todo| left.contains(&todo.id) && !waits(todo, &left))
    {
        left.remove(&free.id);
    }
    assert!(left.is_empty(), "these wait for each other: {left:?}");
}

/// `before` is the goal as the caller found it.
fn assert_step_was_allowed(before: &Board, step: Step, draft: &Draft) {
    let (after, by_agent) = (&draft.state.goals[0], !before.caller.is_owner);
    for receipt in &after.receipts[before.goal.receipts.len()..] {
        let Ok(todo) = before.goal.todo(receipt.todo) else {
            continue;
        };
        let settles = matches!(
            receipt.result,
            Some(ResultKind::ValidatedCompletion | ResultKind::ValidatedProgress)
        );
        if (settles || receipt.kind == ReceiptKind::Opened) && todo.kind == TodoKind::Work {
            assert!(before.gate_on(todo).is_none(), "gated work went on");
        }
        let is_live = before.lease(todo).is_some_and(|lease| lease.is_live());
        let takes_over = matches!(
            step.act,
            Act::Claim {
                take_over: true,
                ..
            }
        );
        if receipt.kind == ReceiptKind::Closed && by_agent && is_live && !takes_over {
            assert_eq!(
                receipt.agent, before.caller.agent,
                "another's live turn was ended"
            );
        }
    }
    if receipts(after, ReceiptKind::Opened).count()
        > receipts(before.goal, ReceiptKind::Opened).count()
    {
        let budget = quota::budget(before.state, before.goal, before.now);
        assert!(
            budget.spent_turns < TURNS_AN_HOUR && budget.spent_slots < budget.allowed_slots,
            "{budget:?}"
        );
        assert!(!before.goal.goal.paused);
    }
    for old in before.goal.todos.iter() {
        let new = after.todo(old.id).unwrap();
        assert!(
            new == old || draft.edits.todos.contains(&(parsed("g"), old.id)),
            "a change would not be written"
        );
        assert!(
            !(by_agent && old.is_closed()) || new.state.status == old.state.status,
            "an agent reopened closed work"
        );
    }
    if by_agent {
        assert_eq!(after.goal, before.goal.goal);
        assert!(!draft.edits.by_owner && !draft.edits.trust && draft.edits.goals.is_empty());
        for (goal, record) in &draft.edits.additions {
            assert_eq!(
                authority::path_rule(&record.link().path_in(goal)).role,
                Role::Agent
            );
        }
    }
}

/// Keeps each step's edits as the store would, and checks the promises after each.
fn play(steps: &[Step], seed: u64) -> State {
    let (mut state, mut now) = (start(), Time::from_seconds(1_900_000_000));
    for (step, number) in steps.iter().zip(0..) {
        now = now + Span::minutes(step.minutes_later) + Span::seconds(1);
        let caller = caller(step.who);
        let inputs = crate::kernel::Inputs {
            op: Op::Update,
            caller: caller.clone(),
            now,
            seed: seed.wrapping_add(number),
            find_guard: |_, _| None,
        };
        let mut draft = Draft::new(state.clone(), inputs);
        if apply(&mut draft.within(&parsed("g")).unwrap(), *step).is_ok() || draft.edits.on_record {
            assert_step_was_allowed(
                &Board::new(&state, &state.goals[0], &caller, now),
                *step,
                &draft,
            );
            state = draft.state;
            assert_each_turn_is_held_or_charged_once(&state.goals[0]);
            assert_no_cycle(&state.goals[0]);
        }
    }
    state
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_sequence_of_operations_breaks_a_promise_and_a_replay_ends_the_same(steps in steps(), seed: u64) {
        prop_assert_eq!(format!("{:?}", play(&steps, seed)), format!("{:?}", play(&steps, seed)));
    }
}
