//! How a hosted turn ends, for each thing that its host can answer.

use crate::kernel::gate::Question;
use crate::kernel::testing::parsed;
use crate::kernel::todo::plan::NewTodo;
use crate::kernel::turn::hosted::{self, Concluded, Fault, HostFailure, HostProposal};
use crate::kernel::turn::tests::{Row, Scene};
use crate::model::ResultKind::{
    ReplanRequired, UserActionRequired, ValidatedCompletion, ValidatedProgress, ValidationFailed,
    Wait,
};
use crate::model::{Op, ResultKind, RunOutcome, Status, Text};

impl Scene {
    fn conclude(&mut self, answer: Result<&HostProposal, &HostFailure>) -> Concluded {
        let concluded = self.world.run(&self.caller, |tx| {
            hosted::conclude(
                tx,
                self.todo,
                answer,
                &hosted::HostRun::default(),
                &self.work,
                None,
            )
        });
        assert_eq!(self.todo().state.claim, None, "the turn is still open");
        concluded.unwrap()
    }

    fn proposal(&self, kind: ResultKind) -> HostProposal {
        let mut report = self.report.clone();
        report.complete = kind == ValidatedCompletion;
        HostProposal {
            verdict: None,
            kind,
            report,
            new_todos: vec![],
            gate: None,
        }
    }
}

#[test]
fn a_proposal_to_complete_closes_the_turn_even_if_it_is_refused() {
    // Each row gives the turn's result and the todo's strikes.
    let rows: [Row<(ResultKind, u32)>; 6] = [
        ("good work", |_| {}, (ValidatedCompletion, 0)),
        (
            "an edit outside the scope, which is put to the owner",
            |s| s.edited(&["README.md"]),
            (ValidationFailed, 0),
        ),
        (
            "an edit of a protected file",
            |s| s.edited(&["tests/check.sh"]),
            (ValidationFailed, 1),
        ),
        (
            "a failed check",
            |s| s.goals_check_ran(RunOutcome::Failed),
            (ValidationFailed, 1),
        ),
        (
            "a check that says not yet",
            |s| s.goals_check_ran(RunOutcome::NotYet),
            (Wait, 0),
        ),
        (
            "a gate on the todo",
            |s| {
                s.ask();
            },
            (UserActionRequired, 0),
        ),
    ];
    for (situation, arrange, (result, strikes)) in rows {
        let mut scene = Scene::arranged(arrange);
        let proposal = scene.proposal(ValidatedCompletion);
        let closed = scene.conclude(Ok(&proposal)).closed;
        assert_eq!(closed.result_kind, result, "{situation}");
        assert_eq!(closed.strikes, strikes, "{situation}");
    }
}

#[test]
fn a_hosts_failure_is_a_strike_unless_its_cause_is_external() {
    let rows = [
        (Fault::Crashed, 1),
        (Fault::TimedOut, 1),
        (Fault::InvalidResult, 1),
        (Fault::RateLimited, 0),
        (Fault::NotLoggedIn, 0),
    ];
    for (fault, strikes) in rows {
        let failure = HostFailure::new(fault, "as the host said");
        let closed = Scene::new().conclude(Err(&failure)).closed;
        assert_eq!(closed.result_kind, ResultKind::HostFailure, "{fault}");
        assert_eq!(closed.strikes, strikes, "{fault}");
    }
}

#[test]
fn a_question_blocks_its_todo_unless_that_is_done_and_never_names_the_commit() {
    // Each row gives the result proposed, whether the gate blocks the todo, and the commit's op.
    let rows = [
        (ValidatedCompletion, false, Op::Complete),
        (ValidatedProgress, true, Op::Progress),
        (UserActionRequired, true, Op::Release),
    ];
    for (kind, blocks, op) in rows {
        let mut scene = Scene::new();
        let mut proposal = scene.proposal(kind);
        proposal.gate = Some(Question::from(parsed::<Text>("Which blue?")));
        let closed = scene.conclude(Ok(&proposal)).closed;
        let gate = scene.world.goal().gate(closed.gate_id.unwrap()).unwrap();
        assert_eq!(closed.result_kind, kind);
        assert_eq!(gate.blocks.contains(&scene.todo), blocks, "{kind}");
        assert_eq!(scene.world.last_edits.message.op, Some(op), "{kind}");
    }
}

#[test]
fn a_replan_replaces_the_todo_with_the_new_ones() {
    let mut scene = Scene::new();
    let mut proposal = scene.proposal(ReplanRequired);
    proposal.new_todos = vec![NewTodo::from(parsed::<Text>("Use CSS variables"))];
    let concluded = scene.conclude(Ok(&proposal));
    assert_eq!(scene.todo().state.status, Status::Superseded);
    assert_eq!(scene.todo().state.replaced_by, concluded.new_todo_ids);
    assert_eq!(scene.world.last_edits.message.op, Some(Op::Release));
}

#[test]
fn a_todo_that_the_rules_refuse_becomes_a_note_and_the_work_stands() {
    let mut scene = Scene::new();
    let mut new = NewTodo::from(parsed::<Text>("Style the footer"));
    new.after = vec!["no such todo".to_owned()];
    let mut proposal = scene.proposal(ValidatedCompletion);
    proposal.new_todos = vec![new];
    let concluded = scene.conclude(Ok(&proposal));
    assert_eq!(concluded.closed.result_kind, ValidatedCompletion);
    assert_eq!(concluded.new_todo_ids, []);
    assert_eq!(scene.todo().state.notes.len(), 1);
}
