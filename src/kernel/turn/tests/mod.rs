//! The rules of a turn by example.
//!
//! Each table starts every row from the same [`Scene`]. A row names a situation, makes the changes
//! that bring it about, and says what must come of it.

mod claiming;
mod hosted;
mod leases;
mod releasing;
mod settlement;

use crate::kernel::testing::{World, agent, globs, parsed};
use crate::kernel::turn::claim::ClaimOptions;
use crate::kernel::turn::settle::{self, ObservedWork, Settled, TurnReport};
use crate::kernel::{Caller, Refusal};
use crate::model::{
    Claim, ErrorCode, Explain, GateId, Goal, LocationHash, Run, RunOutcome, Span, Todo, TodoId,
    TurnId,
};

/// A situation, the changes to the scene that bring it about, and the outcome expected.
type Row<Expected> = (&'static str, fn(&mut Scene), Expected);

/// A goal that may write in `src/` and protects `tests/`. Ann has just claimed its one todo for 45
/// minutes. She has edited `src/app.css`, and is about to ask for completion.
struct Scene {
    world: World,
    todo: TodoId,
    turn: TurnId,
    /// Who makes the call that is tested.
    caller: Caller,
    report: TurnReport,
    work: ObservedWork,
}

impl Scene {
    fn new() -> Self {
        let mut world = World::with_goal(|goal| {
            goal.write_scope = globs(&["src/**"]);
            goal.protect = globs(&["tests/**"]);
        });
        let todo = world.add("Style the header");
        let turn = world.claim(&ann(), todo).unwrap().turn_id;
        let work = ObservedWork::of(world.turn_diff(todo, &["src/app.css"]));
        Self {
            world,
            todo,
            turn,
            caller: ann(),
            report: TurnReport {
                complete: true,
                ..TurnReport::default()
            },
            work,
        }
    }

    fn arranged(arrange: fn(&mut Self)) -> Self {
        let mut scene = Self::new();
        arrange(&mut scene);
        scene
    }

    fn todo(&self) -> &Todo {
        self.world.todo(self.todo)
    }

    fn terms_mut(&mut self) -> &mut Goal {
        &mut self.world.state.goals[0].goal
    }

    fn change_todo(&mut self, change: impl FnOnce(&mut Todo)) {
        self.world.change_todo(self.todo, change);
    }

    fn change_claim(&mut self, change: impl FnOnce(&mut Claim)) {
        self.change_todo(|todo| change(todo.state.claim.as_mut().unwrap()));
    }

    fn wait_minutes(&mut self, minutes: u64) {
        self.world.wait(Span::minutes(minutes));
    }

    /// Ann asks a question that blocks the todo.
    fn ask(&mut self) -> GateId {
        self.world.ask(&ann(), self.todo)
    }

    /// Ann's lease expires, and this agent claims the todo.
    fn replace_ann(&mut self, by: &Caller) {
        self.wait_minutes(46);
        self.world.claim(by, self.todo).unwrap();
    }

    /// The turn has edited these paths, and no others.
    fn edited(&mut self, paths: &[&str]) {
        self.work.turn_diff.changes = self.world.turn_diff(self.todo, paths).changes;
    }

    /// The goal has a check, which is the owner's, and it has run.
    fn goals_check_ran(&mut self, outcome: RunOutcome) {
        self.terms_mut().validation_command = Some(parsed("cargo test"));
        let run = Run::not_run(parsed("cargo test"), outcome);
        self.work.runs.push(run);
    }

    /// The todo has a check that the owner has not authorised, and it has run.
    fn agents_check_ran(&mut self, outcome: RunOutcome) {
        self.change_todo(|todo| todo.spec.validation_command = Some(parsed("npm test")));
        let run = Run::not_run(parsed("npm test"), outcome);
        self.work.runs.push(run);
    }

    /// The scene of Ann's planning turn in the same goal with no todos. She has changed nothing.
    fn start_planning(&mut self) {
        self.world = World::with_goal(|goal| *goal = self.world.goal().goal.clone());
        let options = ClaimOptions::default();
        let claimed = self.world.claim_with(&ann(), &options).unwrap();
        self.todo = claimed.todo_id;
        self.turn = claimed.turn_id;
        self.work = ObservedWork::of(self.world.turn_diff(self.todo, &[]));
    }

    fn settle(&mut self) -> Result<Settled, Refusal> {
        self.world.run(&self.caller, |tx| {
            settle::settle(tx, self.todo, &self.report, &self.work)
        })
    }
}

fn ann() -> Caller {
    agent("ann")
}

fn bob() -> Caller {
    agent("bob")
}

fn on_another_machine(mut caller: Caller) -> Caller {
    caller.place.clone = LocationHash::of(b"another clone");
    caller.place.worktree = LocationHash::of(b"its worktree");
    caller
}

/// A result with its refusal reduced to the error code that a caller sees.
fn with_code<T>(result: Result<T, Refusal>) -> Result<T, ErrorCode> {
    result.map_err(|refusal| refusal.explain().code)
}
