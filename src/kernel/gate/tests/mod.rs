//! Table tests of the rules for gates, and the scenes that they share.

mod answering;
mod asking;
mod effects;

use crate::kernel::gate::AskersWorktree;
use crate::kernel::gate::{self, Asked, GateReply, Question};
use crate::kernel::testing::{World, agent, clean_code, globs, parsed, reply};
use crate::kernel::{Caller, GateStatus, Refusal};
use crate::model::{GateId, Oid, Text, TodoId, Verdict};

/// Turns a plain question into the one that a case needs.
type Shape = fn(&mut Question);

fn plain(_: &mut Question) {}

fn with_options(question: &mut Question) {
    question.options = vec![parsed("Red"), parsed("Blue")];
}

fn with_command(question: &mut Question) {
    question.command = Some(parsed("make deploy"));
}

fn with_scope(question: &mut Question) {
    question.write_scope = globs(&["docs/**"]);
}

/// A goal that may write only to `src/`, and that allows relayed answers.
fn world() -> World {
    World::with_goal(|goal| {
        goal.write_scope = globs(&["src/**"]);
        goal.allow_relay = true;
    })
}

/// The HEAD at which every question is asked.
fn asked_at() -> Oid {
    parsed(&"a".repeat(40))
}

/// An agent asks.
fn try_ask(
    world: &mut World,
    blocks: &[TodoId],
    shape: impl FnOnce(&mut Question),
) -> Result<Asked, Refusal> {
    let mut question = Question::from(parsed::<Text>("May I?"));
    question.blocks = blocks.iter().map(|id| (*id).into()).collect();
    shape(&mut question);
    let mut code = clean_code();
    code.at.head = Some(asked_at());
    let worktree = AskersWorktree {
        code: Some(&code),
        refused: &[],
    };
    world.run(&agent("ann"), |tx| gate::ask(tx, &question, worktree))
}

fn ask(world: &mut World, blocks: &[TodoId], shape: impl FnOnce(&mut Question)) -> GateId {
    try_ask(world, blocks, shape).unwrap().gate_id
}

fn try_answer(
    world: &mut World,
    caller: &Caller,
    id: GateId,
    reply: &GateReply,
) -> Result<(), Refusal> {
    world.run(caller, |tx| gate::answer(tx, id, reply))
}

fn relayed(verdict: Verdict) -> GateReply {
    GateReply {
        relayed: true,
        ..reply(verdict)
    }
}

fn status(world: &World, id: GateId) -> GateStatus {
    world.goal().status(world.goal().gate(id).unwrap())
}

fn is_gated(world: &World, id: TodoId) -> bool {
    world.board(&agent("ann")).gate_on(world.todo(id)).is_some()
}
