//! Edits that no rule makes, and the invariant that stops each.
//!
//! That the rules themselves pass is shown by every other test, since `World` checks each change.

use crate::kernel::authority::path_rule;
use crate::kernel::goal::audit;
use crate::kernel::share::legal::merge::{self, TodoVersions};
use crate::kernel::share::legal::{self, Lookup, Rule, Step, TodoEdit, Violation};
use crate::kernel::testing::{World, agent, globs, owner, parsed};
use crate::kernel::{Draft, Edits, GoalState, Inputs, State, Tx};
use crate::model::{
    Addition, Audit, CodeRef, Cost, Digest, Evidence, Fact, GivenVerdict, Id, Landing, LastVerdict,
    Link, Oid, Op, Opinion, Receipt, Record, ResultKind, Role, Run, RunOutcome, Span, Status,
    Submission, Todo, TodoId, TodoKind, Verdict,
};

struct InMemory<'a> {
    before: &'a GoalState,
    edits: &'a Edits,
}

impl Lookup for InMemory<'_> {
    fn todo(&self, id: TodoId) -> Option<Todo> {
        self.before.todo(id).ok().cloned()
    }

    fn todos(&self) -> Vec<Todo> {
        self.before.todos.iter().cloned().collect()
    }

    fn evidence(&self, link: Link) -> Option<Evidence> {
        let mut records = self.edits.additions.iter();
        records.find_map(|(_, record)| match record {
            Addition::Evidence(evidence) if evidence.link() == link => Some(*evidence.clone()),
            _ => None,
        })
    }
}

/// Judges a draft as the store does: not at all if the owner's key would sign it.
pub fn check_draft(before: &State, draft: &Draft) -> Result<(), Violation> {
    let edits = &draft.edits;
    let mut records = edits.additions.iter();
    let adds_owners_record =
        records.any(|(goal, it)| path_rule(&it.link().path_in(goal)).role == Role::Owner);
    if edits.by_owner || !edits.goals.is_empty() || adds_owners_record {
        return Ok(());
    }
    for after in &draft.state.goals {
        let goal = legal::goal_before(after, edits);
        let before = before.goal(&goal.goal.id).unwrap_or(&goal);
        let mut step = Step::default();
        for (_, id) in edits.todos.iter().filter(|(it, _)| *it == goal.goal.id) {
            let new = after.todo(*id).unwrap().clone();
            let old = before.todo(*id).ok().cloned();
            step.todos.push(TodoEdit::new(old, new));
        }
        for (_, record) in edits.additions.iter().filter(|(it, _)| *it == goal.goal.id) {
            match record {
                Addition::Evidence(evidence) => step.evidence.push(evidence.link()),
                other => step.records.push(other.clone()),
            }
        }
        legal::check(&step, &goal, &InMemory { before, edits })?;
    }
    Ok(())
}

/// The rule that an agent's key would break by signing these edits.
fn broken(world: &World, forge: impl FnOnce(&mut Tx)) -> Option<Rule> {
    let inputs = Inputs {
        op: Op::Update,
        caller: agent("ann"),
        now: world.now,
        seed: u64::MAX / 3,
        find_guard: |_, _| None,
    };
    let mut draft = Draft::new(world.state.clone(), inputs);
    forge(&mut draft.within(&world.goal().goal.id).unwrap());
    let violation = check_draft(&world.state, &draft).err()?;
    Some(violation.rule)
}

fn broken_by_edit(world: &World, id: TodoId, edit: impl FnOnce(&mut Todo)) -> Option<Rule> {
    broken(world, |tx| edit(tx.edit(id).unwrap()))
}

/// The rule that is broken by the last change of `later`, if that is made in `world`, with each of
/// its records altered or left out.
fn broken_by_copy(
    world: &World,
    later: &World,
    alter: impl Fn(Addition) -> Option<Addition>,
) -> Option<Rule> {
    broken(world, |tx| {
        for (_, id) in &later.last_edits.todos {
            *tx.edit(*id).unwrap() = later.todo(*id).clone();
        }
        for (_, record) in &later.last_edits.additions {
            if let Some(record) = alter(record.clone()) {
                tx.add(record);
            }
        }
    })
}

/// A todo that `ann` holds in a goal with a check, and the same world once she has completed it.
fn before_and_after_completion() -> (World, World, TodoId) {
    let mut world = World::with_goal(|goal| {
        goal.validation_command = Some(parsed("make test"));
        goal.accept = vec![parsed("make accept")];
    });
    let id = world.add("Work");
    world.claim(&agent("ann"), id).unwrap();
    let mut done = world.clone();
    done.complete(&agent("ann"), id, &["a"]).unwrap();
    (world, done, id)
}

#[test]
fn an_agent_tightens_bounds_and_loosens_none() {
    let mut world = World::new();
    let first = world.add("First");
    let id = world.add_with("Bound", |new| {
        new.validation_command = Some(parsed("make test"));
        new.write_scope = globs(&["src/**"]);
        new.meant_for = Some(parsed("bob"));
        new.not_for = vec![parsed("ann")];
        new.max_turns = Some(3);
        new.max_cost = Cost::checked(2.0);
        new.after = vec![first.to_string()];
    });
    world.change_todo(id, |todo| {
        todo.state.worked_by = vec![parsed("bob")];
        todo.state.cost = Cost::checked(1.0).unwrap();
    });

    let loosenings: [fn(&mut Todo); 15] = [
        |todo| todo.spec.validation_command = None,
        |todo| todo.spec.validation_command = Some(parsed("true")),
        |todo| todo.spec.write_scope.clear(),
        |todo| todo.spec.read_only = true,
        |todo| todo.spec.meant_for = None,
        |todo| todo.spec.not_for.clear(),
        |todo| todo.spec.max_turns = Some(4),
        |todo| todo.spec.max_cost = None,
        |todo| todo.spec.after.clear(),
        |todo| todo.spec.every = Some(Span::hours(1)),
        |todo| todo.spec.not_by_author_of = Some(TodoId::from_bits(1)),
        |todo| todo.kind = TodoKind::Plan,
        |todo| todo.state.worked_by.clear(),
        |todo| todo.state.cost = Cost::default(),
        |todo| todo.state.status = Status::Superseded,
    ];
    for (number, edit) in loosenings.into_iter().enumerate() {
        let rule = broken_by_edit(&world, id, edit);
        assert_eq!(rule, Some(Rule::Bound), "{number}");
    }
    let harmless: [fn(&mut Todo); 4] = [
        |todo| todo.spec.text = parsed("Other words"),
        |todo| todo.spec.max_turns = Some(2),
        |todo| todo.spec.not_for.push(parsed("cy")),
        |todo| todo.state.status = Status::Blocked,
    ];
    for (number, edit) in harmless.into_iter().enumerate() {
        assert_eq!(broken_by_edit(&world, id, edit), None, "{number}");
    }
}

#[test]
fn a_completion_needs_its_receipt_its_evidence_and_a_check_that_did_not_fail() {
    let (world, done, id) = before_and_after_completion();
    assert_eq!(broken_by_copy(&world, &done, Some), None);

    let forgeries: [fn(Addition) -> Option<Addition>; 4] = [
        |record| (!matches!(record, Addition::Receipt(_))).then_some(record),
        |record| (!matches!(record, Addition::Evidence(_))).then_some(record),
        |mut record| {
            if let Addition::Receipt(receipt) = &mut record {
                receipt.result = Some(ResultKind::Released);
            }
            Some(record)
        },
        |mut record| {
            if let Addition::Evidence(evidence) = &mut record
                && let Fact::Check(run) = &mut evidence.fact
            {
                run.outcome = RunOutcome::Failed;
            }
            Some(record)
        },
    ];
    for (number, alter) in forgeries.into_iter().enumerate() {
        let rule = broken_by_copy(&world, &done, alter);
        assert_eq!(rule, Some(Rule::Evidence), "{number}");
    }
    let reopened = broken_by_edit(&done, id, |todo| todo.state.status = Status::Open);
    assert_eq!(reopened, Some(Rule::Closed));
}

#[test]
fn an_open_or_rejected_gate_holds_work_until_the_owner_approves() {
    let (mut world, done, id) = before_and_after_completion();
    let gate = world.ask(&agent("ann"), id);
    let mut approved = world.clone();
    approved.answer(gate, Verdict::Approved);
    let mut rejected = world.clone();
    rejected.answer(gate, Verdict::Rejected);

    for (world, rule) in [
        (world, Some(Rule::Gate)),
        (rejected, Some(Rule::Gate)),
        (approved, None),
    ] {
        assert_eq!(broken_by_copy(&world, &done, Some), rule);
        let drop = |todo: &mut Todo| todo.state.status = Status::Superseded;
        assert_eq!(broken_by_edit(&world, id, drop), rule);
    }
}

#[test]
fn a_claim_is_charged_and_keeps_to_the_pause_the_order_and_the_agent() {
    let mut world = World::new();
    let other = world.add("Other");
    let id = world.add("Work");
    let mut claimed = world.clone();
    claimed.claim(&agent("ann"), id).unwrap();
    assert_eq!(broken_by_copy(&world, &claimed, Some), None);
    let uncharged = broken_by_copy(&world, &claimed, |_| None);
    assert_eq!(uncharged, Some(Rule::Claim));

    let mut paused = world.clone();
    paused.state.goals[0].goal.paused = true;
    assert_eq!(broken_by_copy(&paused, &claimed, Some), Some(Rule::Claim));

    let bounds: [&dyn Fn(&mut Todo); 2] = [&|todo| todo.spec.after = vec![other], &|todo| {
        todo.spec.meant_for = Some(parsed("bob"))
    }];
    for bind in bounds {
        let mut world = world.clone();
        world.change_todo(id, bind);
        let mut claimed = claimed.clone();
        bind(claimed.state.goals[0].todos.edit(id).unwrap());
        assert_eq!(broken_by_copy(&world, &claimed, Some), Some(Rule::Claim));
    }
}

#[test]
fn an_audit_passes_only_on_closed_work_with_every_check_passed() {
    let (unfinished, done, _) = before_and_after_completion();
    let audit_with = |outcomes: &[RunOutcome]| {
        let run = |outcome: &RunOutcome| Run::not_run(parsed("make accept"), *outcome);
        Audit {
            id: Id::from_bits(1),
            passed: true,
            basis: audit::basis(done.goal()).unwrap(),
            checks: outcomes.iter().map(run).collect(),
            gate: None,
            original_tests: None,
            replaces: None,
            code: CodeRef::unknown(),
            by: parsed("ann"),
            at: done.now,
        }
    };
    let mut to_be_judged = done.clone();
    to_be_judged.state.goals[0].goal.criteria = vec![parsed("Looks right")];
    for (world, outcomes, rule) in [
        (&done, &[RunOutcome::Passed][..], None),
        (&done, &[RunOutcome::Failed], Some(Rule::Audit)),
        (&done, &[], Some(Rule::Audit)),
        (&unfinished, &[RunOutcome::Passed], Some(Rule::Audit)),
        (&to_be_judged, &[RunOutcome::Passed], Some(Rule::Audit)),
    ] {
        let found = broken(world, |tx| {
            tx.add(audit_with(outcomes));
        });
        assert_eq!(found, rule, "{outcomes:?}");
    }
}

#[test]
fn work_under_review_is_closed_only_by_anothers_approval() {
    let (mut world, done, id) = before_and_after_completion();
    world.state.goals[0].goal.review = true;
    assert_eq!(broken_by_copy(&world, &done, Some), Some(Rule::Review));

    let completion = done.goal().receipts.last().unwrap().clone();
    let mut waiting = done.clone();
    waiting.state.goals[0].goal.review = true;
    let state = &mut waiting.state.goals[0].todos.edit(id).unwrap().state;
    state.status = Status::Open;
    state.closed_at = None;
    state.review.submitted = Some(Submission {
        turn: completion.turn,
        agent: parsed("ann"),
        wording: Digest::of(b""),
        since: done.now,
    });
    assert_eq!(broken_by_copy(&world, &waiting, Some), None);

    let judged = |by: &str, verdict: Opinion, by_owner: bool, status: Status| {
        let mut receipt = Receipt {
            turn: Id::from_bits(7),
            agent: parsed(by),
            evidence: vec![],
            ..completion.clone()
        };
        receipt.work.verdict = Some(GivenVerdict {
            verdict,
            todo: id,
            turn: Some(completion.turn),
            by_owner,
        });
        broken(&waiting, |tx| {
            tx.add(receipt);
            let state = &mut tx.edit(id).unwrap().state;
            state.status = status;
            state.review.submitted = None;
        })
    };
    let review = Some(Rule::Review);
    for (by, verdict, by_owner, status, rule) in [
        ("bob", Opinion::Approve, false, Status::Done, None),
        ("bob", Opinion::RequestChanges, false, Status::Open, None),
        ("bob", Opinion::RequestChanges, false, Status::Done, review),
        ("ann", Opinion::Approve, false, Status::Done, review),
        (
            "bob",
            Opinion::Approve,
            true,
            Status::Done,
            Some(Rule::Owner),
        ),
    ] {
        assert_eq!(
            judged(by, verdict, by_owner, status),
            rule,
            "{by} {verdict}"
        );
    }
    let drop = |todo: &mut Todo| todo.state.status = Status::Superseded;
    assert_eq!(broken_by_edit(&waiting, id, drop), review);
}

#[test]
fn a_merge_neither_invents_a_change_nor_takes_one_back() {
    let mut world = World::new();
    let id = world.add("Work");
    let base = world.todo(id).clone();
    let with = |edits: &[fn(&mut Todo)]| {
        let mut todo = base.clone();
        for edit in edits {
            edit(&mut todo);
        }
        todo
    };
    let limit: fn(&mut Todo) = |todo| todo.spec.max_turns = Some(2);
    let reword: fn(&mut Todo) = |todo| todo.spec.text = parsed("Other");
    let close: fn(&mut Todo) = |todo| todo.state.status = Status::Done;
    let wait: fn(&mut Todo) = |todo| todo.spec.after = vec![TodoId::from_bits(1)];
    let author: fn(&mut Todo) = |todo| todo.state.worked_by = vec![owner().agent];

    for (merged, is_legal) in [
        (with(&[limit, wait, reword, author]), true),
        (with(&[limit, wait, reword, author, close]), false),
        (with(&[wait, reword, author]), false),
        (with(&[limit, reword, author]), false),
        (with(&[limit, wait, reword]), false),
    ] {
        let versions = TodoVersions {
            bases: std::slice::from_ref(&base),
            ours: &with(&[reword, author]),
            theirs: &with(&[limit, wait]),
            merged: &merged,
        };
        let result = merge::check_todo(&versions, &[]);
        assert_eq!(result.is_ok(), is_legal, "{merged:?}");
    }
}

#[test]
fn work_that_was_turned_down_does_not_land() {
    let mut world = World::with_goal(|goal| goal.review = true);
    let id = world.add("Work");
    let commit = Oid::from_bytes(&[1; 20]);
    let landing = Landing {
        turn: Id::from_bits(1),
        agent: parsed("ann"),
        commit: commit.clone(),
        base: None,
        checked: None,
        wording: Digest::of(b""),
        place: agent("ann").place,
        by_hand: false,
        since: world.now,
        intent: None,
    };
    let offer = |todo: &mut Todo| todo.state.branch.landing = Some(landing.clone());
    assert_eq!(broken_by_edit(&world, id, offer), Some(Rule::Review));
    world.change_todo(id, |todo| {
        offer(todo);
        todo.state.review.last = Some(LastVerdict {
            verdict: Opinion::RequestChanges,
            by: parsed("bob"),
            reason: None,
        });
    });

    let forget = |todo: &mut Todo| todo.state.review.last = None;
    assert_eq!(broken_by_edit(&world, id, forget), Some(Rule::Review));
    let land = |todo: &mut Todo| todo.state.branch.landing.as_mut().unwrap().intent = Some(commit);
    assert_eq!(broken_by_edit(&world, id, land), Some(Rule::Review));
    let send_back = |todo: &mut Todo| todo.state.branch.landing = None;
    assert_eq!(broken_by_edit(&world, id, send_back), None);
}
