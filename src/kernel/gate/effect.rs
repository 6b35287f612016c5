//! An approved command runs at most once: its intent is committed before it starts, and a gate gets only one.

use crate::kernel::{Board, GateStatus, GoalState, Refusal, Tx, gate};
use crate::model::{
    CommandLine, Effect, EffectStage, Gate, GateId, GateKind, Id, Oid, Op, Run, RunOutcome, Span,
    Text, Verdict,
};

/// How much longer than the time limit another machine waits before it takes a command for cut off.
const GRACE: Span = Span::minutes(5);

/// What `gate exec` has to do.
#[derive(Debug, PartialEq)]
pub struct ExecPlan {
    /// Absent when an earlier caller was cut off, and only the readback is left.
    pub command: Option<CommandLine>,
    pub readback: Option<CommandLine>,
    /// Approved by an agent's relay, which does not authorise it.
    pub relayed: bool,
}

/// The result if there is one, else the intent.
pub fn latest(goal: &GoalState, gate: GateId) -> Option<&Effect> {
    goal.effects
        .iter()
        .filter(|effect| effect.gate == gate)
        .max_by_key(|effect| (effect.stage != EffectStage::Intent, effect.at))
}

/// Approved commands that have no result yet.
pub fn pending(goal: &GoalState) -> impl Iterator<Item = &Gate> {
    goal.gates.iter().filter(|gate| is_pending(goal, gate))
}

pub fn is_pending(goal: &GoalState, gate: &Gate) -> bool {
    matches!(gate.kind, GateKind::Command { .. })
        && latest(goal, gate.id).is_none_or(|effect| effect.stage == EffectStage::Intent)
        && goal.status(gate) == GateStatus::Approved
}

pub fn has_head_moved(goal: &GoalState, gate: &Gate, head: Option<&Oid>) -> bool {
    let GateKind::Command { command, code, .. } = &gate.kind else {
        return false;
    };
    let bound = goal
        .answer(gate)
        .map_or(code.head.as_ref(), |answer| answer.code_commit.as_ref());
    latest(goal, gate.id).is_none()
        && bound != head
        && !bound.is_some_and(|commit| names(command, commit))
}

/// Whether a gate's command is approved, and nobody has begun it.
pub fn is_yet_to_start(goal: &GoalState, gate: &Gate) -> bool {
    matches!(gate.kind, GateKind::Command { .. })
        && goal.status(gate) == GateStatus::Approved
        && latest(goal, gate.id).is_none()
}

/// The caller holds this clone's lock on the gate, so an intent from this clone is one that was cut off.
pub fn next_step(board: &Board, id: GateId, head: Option<&Oid>) -> Result<ExecPlan, Refusal> {
    let gate = board.goal.gate(id)?;
    let GateKind::Command {
        command, readback, ..
    } = &gate.kind
    else {
        return Err(Refusal::invalid(format!(
            "{} carries no command",
            id.short()
        )));
    };
    let answer = board.goal.answer(gate);
    let step = ExecPlan {
        command: None,
        readback: readback.clone(),
        relayed: answer.is_some_and(|answer| answer.relayed),
    };
    match latest(board.goal, id) {
        Some(effect) if effect.stage != EffectStage::Intent => {
            return Err(Refusal::AlreadyExecuted {
                gate_id: id,
                stage: effect.stage,
            });
        }
        Some(intent)
            if intent.place.clone != board.caller.place.clone
                && board.now < intent.at + board.goal.goal.time_limit() + GRACE =>
        {
            return Err(Refusal::EffectRunning { gate_id: id });
        }
        Some(_) => return Ok(step),
        None => {}
    }
    let Some(answer) = answer.filter(|answer| answer.verdict == Verdict::Approved) else {
        let reason = if answer.is_some() {
            "the owner rejected"
        } else {
            "the owner has not yet approved"
        };
        return Err(Refusal::Gated {
            gate_id: id,
            reason: format!("{reason} {}", id.short()),
        });
    };
    if let Some(reason) = board.pause() {
        return Err(Refusal::Paused {
            goal_id: board.goal.goal.id.clone(),
            reason,
        });
    }
    let approved = answer.code_commit.as_ref();
    if has_head_moved(board.goal, gate, head) {
        let name = |commit: Option<&Oid>| commit.map_or("none", Oid::short).to_owned();
        return Err(Refusal::CodeMoved {
            gate_id: id,
            approved: name(approved),
            head: name(head),
        });
    }
    Ok(ExecPlan {
        command: Some(command.clone()),
        ..step
    })
}

/// Whether a command names a commit itself, and so does not depend on HEAD. A mention in a comment does not count.
pub fn names(command: &CommandLine, commit: &Oid) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    words
        .iter()
        .flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric()))
        .any(|word| word.len() >= 7 && commit.starts_with(word))
}

pub fn begin(tx: &mut Tx, id: GateId, head: Option<&Oid>) -> Result<(), Refusal> {
    if next_step(&tx.board(), id, head)?.command.is_none() {
        return Err(Refusal::EffectRunning { gate_id: id });
    }
    conclude(tx, id, EffectStage::Intent, None, None)?;
    let gate = tx.goal().gate(id)?.clone();
    gate::describe(tx, Op::Intent, "start the command of", &gate).code_commit = head.cloned();
    Ok(())
}

/// Records the result. The readback decides; without one, the command's exit; without that, the owner.
pub fn finish(
    tx: &mut Tx,
    id: GateId,
    run: Option<&Run>,
    readback: Option<&Run>,
) -> Result<Effect, Refusal> {
    let gate = tx.goal().gate(id)?.clone();
    if let Some(effect) = latest(tx.goal(), id).filter(|effect| effect.stage != EffectStage::Intent)
    {
        return Err(Refusal::AlreadyExecuted {
            gate_id: id,
            stage: effect.stage,
        });
    }
    let is_conclusive =
        |run: &&Run| run.passed() || (run.outcome == RunOutcome::Failed && run.exit_code.is_some());
    let Some(decisive) = readback.or(run).filter(is_conclusive) else {
        let kind = GateKind::Outcome { of: id };
        let asked = tx
            .goal()
            .open_gates()
            .find(|open| open.kind == kind)
            .map(|open| open.id);
        let question = format!(
            "The command of {} was cut off, or could not be read back. Did it take effect?",
            id.short()
        );
        let gate_id = asked.unwrap_or_else(|| gate::raise(tx, &question, kind, vec![]));
        gate::describe(tx, Op::Ask, "ask for the outcome of", &gate);
        return Err(tx.on_record(Refusal::OutcomeUnknown { gate_id }));
    };
    let stage = if decisive.passed() {
        EffectStage::Succeeded
    } else {
        EffectStage::Failed
    };
    let effect = conclude(tx, id, stage, run.cloned(), readback.cloned())?;
    let lines: Vec<String> = run.into_iter().chain(readback).map(Run::describe).collect();
    gate::describe(tx, Op::Effect, &format!("command {stage} for"), &gate).detail =
        Some(Text::clipped(&lines.join("\n")));
    match run.filter(|run| !run.passed()).unwrap_or(decisive) {
        cause if stage == EffectStage::Failed => Err(tx.on_record(Refusal::EffectFailed {
            gate_id: id,
            run: Box::new(cause.clone()),
        })),
        _ => Ok(effect),
    }
}

pub fn conclude(
    tx: &mut Tx,
    gate: GateId,
    stage: EffectStage,
    run: Option<Run>,
    readback: Option<Run>,
) -> Result<Effect, Refusal> {
    tx.goal().gate(gate)?;
    let effect = Effect {
        id: tx.id(),
        gate,
        stage,
        run,
        readback,
        place: tx.caller.place.clone(),
        by: tx.caller.agent.clone(),
        at: tx.now,
    };
    tx.add(effect.clone());
    Ok(effect)
}
