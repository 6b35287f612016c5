//! What giving a todo back does to it.

use crate::kernel::testing::owner;
use crate::kernel::turn::WorktreeEvidence;
use crate::kernel::turn::tests::{Row, Scene};
use crate::kernel::turn::{self, Closed, Release};
use crate::model::ResultKind::{Released, UserActionRequired, ValidatedCompletion, Wait};
use crate::model::{ResultKind, RunOutcome, Span};

impl Scene {
    fn release(&mut self) -> Closed {
        let release = Release {
            worktree: WorktreeEvidence::Seen(&self.work.turn_diff),
            ..Release::default()
        };
        let released = self.world.run(&self.caller, |tx| {
            turn::release(tx, self.todo, None, &release)
        });
        released.unwrap()
    }

    /// Ann asks for completion, and the goal's check does not pass.
    fn be_refused_by_the_check(&mut self, outcome: RunOutcome) {
        self.work.runs.clear();
        self.goals_check_ran(outcome);
        assert!(self.settle().is_err());
    }
}

#[test]
fn giving_a_todo_back_is_a_strike_unless_the_holder_had_to() {
    // Each row gives the turn's result and the todo's strikes.
    let rows: [Row<(ResultKind, u32)>; 6] = [
        ("the holder gives up", |_| {}, (Released, 1)),
        (
            "the holder gives up after a failed check",
            |s| s.be_refused_by_the_check(RunOutcome::Failed),
            (Released, 1),
        ),
        (
            "the check said not yet",
            |s| s.be_refused_by_the_check(RunOutcome::NotYet),
            (Wait, 0),
        ),
        (
            "the todo waits at a gate",
            |s| {
                s.ask();
            },
            (UserActionRequired, 0),
        ),
        ("the owner ends it", |s| s.caller = owner(), (Released, 0)),
        (
            "a planning turn has added a todo",
            |s| {
                s.start_planning();
                s.world.add("Choose the colours");
            },
            (ValidatedCompletion, 0),
        ),
    ];
    for (situation, arrange, (result, strikes)) in rows {
        let closed = Scene::arranged(arrange).release();
        assert_eq!(closed.result_kind, result, "{situation}");
        assert_eq!(closed.strikes, strikes, "{situation}");
    }
}

#[test]
fn a_todo_stalls_at_its_third_strike_or_its_turn_limit() {
    let rows: [Row<bool>; 4] = [
        (
            "a second strike",
            |s| s.change_todo(|todo| todo.state.strikes = 1),
            false,
        ),
        (
            "a third strike",
            |s| s.change_todo(|todo| todo.state.strikes = 2),
            true,
        ),
        (
            "the first of two turns",
            |s| s.change_todo(|todo| todo.spec.max_turns = Some(2)),
            false,
        ),
        (
            "its only turn",
            |s| s.change_todo(|todo| todo.spec.max_turns = Some(1)),
            true,
        ),
    ];
    for (situation, arrange, stalls) in rows {
        let closed = Scene::arranged(arrange).release();
        assert_eq!(closed.gate_id.is_some(), stalls, "{situation}");
    }
}

#[test]
fn each_wait_holds_the_todo_back_twice_as_long_up_to_six_hours() {
    let mut scene = Scene::new();
    for minutes in [5, 10, 20, 40, 80, 160, 320, 360, 360] {
        scene.be_refused_by_the_check(RunOutcome::NotYet);
        scene.release();
        let expected = scene.world.now + Span::minutes(minutes);
        assert_eq!(scene.todo().state.not_before, Some(expected));
        // Asked for by name, it can be claimed all the same.
        let claimed = scene.world.claim(&scene.caller, scene.todo).unwrap();
        scene.work.turn_diff.turn = claimed.turn_id;
    }
}
