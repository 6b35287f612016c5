//! Asking the owner, and what each answer does.

pub mod effect;

use serde::{Deserialize, Serialize};

use crate::kernel::goal::audit;
use crate::kernel::state::covered;
use crate::kernel::turn::lease;
use crate::kernel::{GateStatus, Refusal, Tx, authority, goal, turn};
use crate::model::{
    Allows, Answer, Code, CommandLine, CommitMessage, EffectStage, Gate, GateId, GateKind, Glob,
    Id, Invalid, MAX_ITEMS, NoteKind, Oid, Op, Prefix, Status, Text, TodoId, Verdict, Via, excerpt,
    listed,
};

const MAX_OPEN_GATES: usize = 100;

#[derive(Clone, Debug)]
pub struct Question {
    pub text: Text,
    pub blocks: Vec<Prefix<TodoId>>,
    pub blocks_all: bool,
    pub options: Vec<Text>,
    pub command: Option<CommandLine>,
    pub readback: Option<CommandLine>,
    pub write_scope: Vec<Glob>,
}

impl From<Text> for Question {
    fn from(text: Text) -> Self {
        Self {
            text,
            blocks: vec![],
            blocks_all: false,
            options: vec![],
            command: None,
            readback: None,
            write_scope: vec![],
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Asked {
    pub gate_id: GateId,
    /// False when the same question was open already.
    pub created: bool,
}

/// A gate of loopx's own making.
pub(super) fn raise(tx: &mut Tx, question: &str, kind: GateKind, blocks: Vec<TodoId>) -> GateId {
    let gate = Gate {
        id: tx.id(),
        question: Text::clipped(question),
        kind,
        blocks,
        blocks_all: false,
        asked_by: tx.caller.agent.clone(),
        at: tx.now,
    };
    let id = gate.id;
    tx.add(gate);
    id
}

/// Offers skipped commands to the owner, each only once, in a gate that blocks nothing.
pub(super) fn offer(tx: &mut Tx, mut commands: Vec<CommandLine>) {
    for gate in &tx.goal().gates {
        match &gate.kind {
            GateKind::Authorise { commands: offered } => {
                commands.retain(|command| !offered.contains(command))
            }
            GateKind::Grant { proposal } => commands.retain(|command| {
                !proposal
                    .validation_command
                    .iter()
                    .flatten()
                    .any(|own| own == command)
            }),
            _ => {}
        }
    }
    if !commands.is_empty() {
        raise(
            tx,
            "May these commands, which an agent wrote, run unattended?",
            GateKind::Authorise { commands },
            vec![],
        );
    }
}

/// `code` is the asker's, and is needed for a command.
pub fn ask(tx: &mut Tx, question: &Question, code: Option<&Code>) -> Result<Asked, Refusal> {
    let asked = insert(tx, question, code)?;
    if asked.created {
        let gate = tx.goal().gate(asked.gate_id)?.clone();
        let message = describe(tx, Op::Ask, "ask", &gate);
        if let GateKind::Command { command, code, .. } = gate.kind {
            message.detail = Some(Text::clipped(&command));
            message.code_commit = code.head;
        }
    }
    Ok(asked)
}

/// As `ask`, as one part of a larger transition. It leaves the commit message alone.
pub fn insert(tx: &mut Tx, question: &Question, code: Option<&Code>) -> Result<Asked, Refusal> {
    let Question {
        text,
        options,
        command,
        readback,
        write_scope,
        ..
    } = question.clone();
    if [
        !options.is_empty(),
        command.is_some(),
        !write_scope.is_empty(),
    ]
    .into_iter()
    .filter(|given| *given)
    .count()
        > 1
    {
        return Err(Refusal::invalid(
            "a gate carries one thing: options, a command or a scope",
        ));
    }
    if options.len().max(write_scope.len()) > MAX_ITEMS {
        return Err(Refusal::LimitExceeded {
            problem: format!("a gate has at most {MAX_ITEMS} options or scopes"),
        });
    }
    let kind = match (command, code) {
        (Some(command), Some(code)) => GateKind::Command {
            command,
            readback,
            code: code.at.clone(),
        },
        (Some(_), None) => return Err(Refusal::Outdated {}),
        (None, _) if readback.is_some() => {
            return Err(Refusal::invalid(
                "a readback needs the --command that it reads back",
            ));
        }
        (None, _) if write_scope.is_empty() => GateKind::Question { options },
        (None, _) => GateKind::Scope { write_scope },
    };
    let mut blocks = vec![];
    for prefix in &question.blocks {
        let todo = tx.goal().todo(tx.goal().resolve(*prefix)?)?;
        if todo.is_closed() {
            return Err(Refusal::TodoClosed {
                todo_id: todo.id,
                status: todo.state.status,
            });
        }
        blocks.push(todo.id);
    }
    blocks.sort();
    blocks.dedup();

    let gate = Gate {
        id: tx.id(),
        question: text,
        kind,
        blocks,
        blocks_all: question.blocks_all,
        asked_by: tx.caller.agent.clone(),
        at: tx.now,
    };
    let open: Vec<&Gate> = tx.goal().open_gates().collect();
    if let Some(same) = open.iter().find(|open| {
        Gate {
            id: open.id,
            asked_by: open.asked_by.clone(),
            at: open.at,
            ..gate.clone()
        } == ***open
    }) {
        return Ok(Asked {
            gate_id: same.id,
            created: false,
        });
    }
    if open.len() >= MAX_OPEN_GATES {
        return Err(Refusal::LimitExceeded {
            problem: format!("{MAX_OPEN_GATES} gates are open already; wait for answers"),
        });
    }
    if tx.goal().status(&gate) == GateStatus::Withdrawn {
        return Err(Refusal::invalid(
            "that scope is granted already. A protected path stays protected inside it",
        ));
    }
    if let (
        GateKind::Command {
            command, readback, ..
        },
        Some(code),
    ) = (&gate.kind, code)
    {
        readback.iter().try_for_each(|readback| {
            authority::refuse_guarded(tx.find_guard, &tx.goal().goal, readback)
        })?;
        tx.edits
            .commands
            .extend(readback.iter().chain([command]).map(CommandLine::digest));
        if code.at.dirty {
            tx.add(code.clone());
        }
    }
    gate.blocks
        .iter()
        .try_for_each(|id| turn::renew_if_holder(tx, *id))?;

    let gate_id = gate.id;
    tx.add(gate);
    Ok(Asked {
        gate_id,
        created: true,
    })
}

pub(super) fn describe<'a>(
    tx: &'a mut Tx,
    op: Op,
    verb: &str,
    gate: &Gate,
) -> &'a mut CommitMessage {
    let message = tx.describe_as(op, format!("{verb} {} {}", gate.id.short(), gate.question));
    message.gate_id = Some(gate.id);
    message.todo_id = gate
        .blocks
        .first()
        .copied()
        .filter(|_| gate.blocks.len() == 1);
    message
}

#[derive(Clone, Debug)]
pub struct GateReply {
    pub verdict: Verdict,
    pub option: Option<Text>,
    pub text: Option<Text>,
    pub relayed: bool,
    pub via: Option<Via>,
    /// The commit to approve a command for, in place of the one at which it was asked.
    pub commit: Option<Oid>,
}

pub fn answer(tx: &mut Tx, id: GateId, reply: &GateReply) -> Result<(), Refusal> {
    let gate = tx.goal().gate(id)?.clone();
    if !(reply.relayed && authority::may_relay(&tx.goal().goal, &gate)) {
        tx.require_owner("answer this gate")?;
    }
    let relayed = !tx.edits.by_owner;
    let overruled = tx
        .goal()
        .answer(&gate)
        .filter(|answer| answer.relayed && !relayed)
        .map(|answer| answer.verdict);
    match tx.goal().status(&gate) {
        GateStatus::Open => {}
        _ if overruled.is_some() => {}
        // The owner may take an approval back until its command starts.
        _ if !relayed
            && reply.verdict == Verdict::Rejected
            && effect::is_yet_to_start(tx.goal(), &gate) => {}
        status => {
            return Err(Refusal::AlreadyAnswered {
                gate_id: id,
                status,
            });
        }
    }
    let code_commit = match &gate.kind {
        GateKind::Command { code, .. } => reply.commit.clone().or(code.head.clone()),
        _ if reply.commit.is_some() => {
            return Err(Refusal::invalid(
                "--commit is for a gate that carries a command",
            ));
        }
        _ => None,
    };
    let answer = Answer {
        id: tx.id(),
        gate: id,
        verdict: reply.verdict,
        option: chosen_option(&gate, reply)?,
        text: reply.text.clone(),
        relayed,
        via: reply.via,
        question_digest: gate.digest(),
        code_commit,
        by: tx.caller.agent.clone(),
        at: tx.now,
    };
    let words: Vec<&str> = answer
        .option
        .iter()
        .chain(&answer.text)
        .map(|text| &**text)
        .collect();
    let detail = words.join("\n").parse().ok();
    tx.add(answer);
    if overruled == Some(Verdict::Rejected) {
        unblock(tx, &gate)?;
    }
    match reply.verdict {
        Verdict::Rejected => reject(tx, &gate, reply.text.as_ref())?,
        Verdict::Approved => approve(tx, &gate, reply.text.as_ref())?,
        Verdict::Answered => {}
    }
    let op = match reply.verdict {
        Verdict::Approved => Op::Approve,
        Verdict::Answered => Op::Answer,
        Verdict::Rejected => Op::Reject,
    };
    describe(
        tx,
        op,
        &format!("{op}{}", if relayed { " (relayed)" } else { "" }),
        &gate,
    )
    .detail = detail;
    Ok(())
}

fn chosen_option(gate: &Gate, reply: &GateReply) -> Result<Option<Text>, Refusal> {
    let options = match &gate.kind {
        GateKind::Question { options } => &options[..],
        _ if reply.verdict == Verdict::Answered => {
            return Err(Refusal::invalid(
                "this gate needs a yes or a no: use `gate approve` or `gate reject`",
            ));
        }
        _ => &[],
    };
    let choices = || {
        listed(
            options
                .iter()
                .map(|option| format!("`{}`", excerpt(option, 60))),
            20,
        )
    };
    match &reply.option {
        Some(_) if options.is_empty() => {
            Err(Refusal::invalid("this gate has no options; give --text"))
        }
        Some(wanted) => {
            let by_number = || {
                wanted
                    .parse::<usize>()
                    .ok()
                    .and_then(|number| options.get(number.checked_sub(1)?))
            };
            let found = options
                .iter()
                .find(|option| option.to_lowercase() == wanted.to_lowercase())
                .or_else(by_number);
            found.cloned().map(Some).ok_or_else(|| {
                Invalid::not(wanted, &format!("one of the options: {}", choices())).into()
            })
        }
        None if reply.verdict == Verdict::Rejected || reply.text.is_some() => Ok(None),
        None if !options.is_empty() => Err(Refusal::invalid(format!(
            "choose with --option: {}",
            choices()
        ))),
        None if reply.verdict == Verdict::Answered => {
            Err(Refusal::invalid("give the answer with --text"))
        }
        None => Ok(None),
    }
}

fn approve(tx: &mut Tx, gate: &Gate, advice: Option<&Text>) -> Result<(), Refusal> {
    match &gate.kind {
        GateKind::Question { .. } => {}
        // Approval lets the command run once, through `gate exec`. It does not authorise it as a check.
        GateKind::Command { .. } => {}
        GateKind::Grant { proposal } => {
            tx.set_goal(goal::granted(proposal, &tx.goal().goal, tx.find_guard)?)
        }
        GateKind::Authorise { commands } => tx.permit(Allows::Commands {
            digests: commands.iter().map(CommandLine::digest).collect(),
        }),
        GateKind::Scope { write_scope } => {
            let mut goal = tx.goal().goal.clone();
            widen(&mut goal.write_scope, write_scope);
            tx.set_goal(goal);
            for id in &gate.blocks {
                let todo = tx.goal().todo(*id)?;
                if !tx.goal().has_share_of(todo, write_scope) {
                    let todo = tx.edit(*id)?;
                    todo.spec.read_only = false;
                    widen(&mut todo.spec.write_scope, write_scope);
                }
            }
        }
        GateKind::Stall => {
            for id in &gate.blocks {
                tx.add_notes(*id, NoteKind::Note, advice.cloned().as_slice())?;
                turn::clear_stall(tx.edit(*id)?);
            }
        }
        GateKind::Audit { basis, code } => audit::conclude(tx, gate.id, basis, code, true)?,
        GateKind::Outcome { of } => {
            effect::conclude(tx, *of, EffectStage::Succeeded, None, None).map(drop)?
        }
    }
    Ok(())
}

fn widen(scope: &mut Vec<Glob>, by: &[Glob]) {
    for glob in by {
        if !covered(scope, std::slice::from_ref(glob)) {
            scope.push(glob.clone());
        }
    }
}

/// The answer is what binds the blocked todos; their status only shows it.
/// A claim stays until its holder gives it back, since only its worktree can show what it changed.
fn reject(tx: &mut Tx, gate: &Gate, reason: Option<&Text>) -> Result<(), Refusal> {
    match &gate.kind {
        GateKind::Audit { basis, code } => return audit::conclude(tx, gate.id, basis, code, false),
        GateKind::Outcome { of } => {
            return effect::conclude(tx, *of, EffectStage::Failed, None, None).map(drop);
        }
        _ => {}
    }
    let blocked = tx
        .goal()
        .todos
        .unfinished()
        .filter(|todo| !todo.is_plan() && lease::blocks(gate, todo));
    for id in blocked.map(|todo| todo.id).collect::<Vec<_>>() {
        let todo = tx.edit(id)?;
        (todo.state.status, todo.state.reason) = (Status::Blocked, reason.cloned());
    }
    Ok(())
}

/// Undoes what a rejection did to its todos' status, where no other rejection binds them.
fn unblock(tx: &mut Tx, gate: &Gate) -> Result<(), Refusal> {
    let board = tx.board();
    let blocked = board
        .goal
        .work()
        .filter(|todo| todo.state.status == Status::Blocked && lease::blocks(gate, todo));
    let freed: Vec<TodoId> = blocked
        .filter(|todo| board.rejections_of(todo).next().is_none())
        .map(|todo| todo.id)
        .collect();
    for id in freed {
        let todo = tx.edit(id)?;
        (todo.state.status, todo.state.reason) = (Status::Open, None);
    }
    Ok(())
}
