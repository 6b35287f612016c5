//! Leaving work for another agent, and taking it up.

use serde::{Deserialize, Serialize};

use crate::kernel::code::scope::TurnDiff;
use crate::kernel::{Board, GoalState, Hold, Refusal, Tx, turn};
use crate::model::{
    AgentId, Claim, Code, GitStep, GoalId, Handoff, HandoffId, Hint, MAX_ITEMS, MissingCode,
    NoteKind, Oid, Op, RepoPath, Text, Todo, TodoId, TurnId, excerpt, listed,
};

/// What the agent that leaves has to say.
#[derive(Clone, Debug, Default)]
pub struct HandoffRequest {
    pub to: Option<AgentId>,
    pub summary: Option<Text>,
    pub decisions: Vec<Text>,
    pub tried: Vec<Text>,
    pub next: Vec<Text>,
}

/// What was seen of the worktree that is being left.
pub struct SourceWorktree {
    pub code: Code,
    pub unpushed: Vec<Oid>,
    /// The caller's open turn.
    pub turn: Option<(TodoId, TurnId)>,
    pub turn_diff: Option<TurnDiff>,
    pub last_rank: u64,
}

/// What was seen of the worktree that takes over.
pub struct TargetWorktree {
    pub handoff: Handoff,
    pub code: Code,
    pub reflog: usize,
    pub lacking: MissingCode,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HandoffOutcome {
    pub goal_id: GoalId,
    pub handoff_id: HandoffId,
    /// The turn that changed hands, or is on offer.
    pub todo_id: Option<TodoId>,
    pub turn_id: Option<TurnId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adopted {
    #[serde(flatten)]
    pub handed: HandoffOutcome,
    #[serde(flatten)]
    pub lacking: MissingCode,
}

/// The handoff's turn, while that is open.
pub fn open_turn<'a>(goal: &'a GoalState, handoff: &Handoff) -> Option<(&'a Todo, &'a Claim)> {
    let todo = goal.todo(handoff.todo?).ok()?;
    Some((
        todo,
        todo.state
            .claim
            .as_deref()
            .filter(|claim| Some(claim.turn) == handoff.turn)?,
    ))
}

/// Whether its turn is yet to be taken up. One that names nobody is anybody's, until its holder writes again.
pub fn is_waiting(goal: &GoalState, handoff: &Handoff) -> bool {
    open_turn(goal, handoff).is_some_and(|(_, claim)| match &handoff.to {
        Some(to) => claim.agent == *to && claim.handed_over,
        None => claim.agent == handoff.by && claim.renewed_at <= handoff.at,
    })
}

/// The handoff that concerns the caller: one whose turn it holds or may take, else the latest.
pub fn current(board: &Board, handoffs: Vec<Handoff>) -> Option<Handoff> {
    handoffs.into_iter().max_by_key(|handoff| {
        let is_held = open_turn(board.goal, handoff)
            .is_some_and(|(_, claim)| claim.agent == board.caller.agent);
        (
            is_held,
            handoff.to.is_none() && is_waiting(board.goal, handoff),
            handoff.rank,
            handoff.at,
            handoff.id,
        )
    })
}

pub fn prepare(
    tx: &mut Tx,
    request: &HandoffRequest,
    source: &SourceWorktree,
) -> Result<HandoffOutcome, Refusal> {
    if request
        .next
        .len()
        .max(request.decisions.len())
        .max(request.tried.len())
        > MAX_ITEMS
    {
        return Err(Refusal::LimitExceeded {
            problem: format!("a handoff takes at most {MAX_ITEMS} items of a kind"),
        });
    }
    let (todo, turn) = source.turn.unzip();
    for (kind, texts) in [
        (NoteKind::Decision, &request.decisions),
        (NoteKind::Tried, &request.tried),
    ] {
        tx.add_notes(todo, kind, texts)?;
    }
    let mut evidence = vec![];
    if let Some((id, turn)) = source.turn {
        turn::renew(tx, id, Some(turn.into()), None)?;
        // On record now, since to the next worktree these changes will look like somebody else's.
        if let Some(turn_diff) = &source.turn_diff {
            evidence = turn::record_changes(tx, id, turn_diff)?;
        }
        if let Some(to) = &request.to {
            turn::transfer(tx, id, Some(turn.into()), to, None)?;
        }
    }
    let handoff = Handoff {
        id: tx.id(),
        summary: request.summary.clone(),
        next: request.next.clone(),
        to: request.to.clone(),
        todo,
        turn,
        evidence,
        code: tx.add_code(&source.code),
        unpushed: source.unpushed.clone(),
        rank: source.last_rank.saturating_add(1),
        by: tx.caller.agent.clone(),
        at: tx.now,
    };
    let verb = request
        .to
        .as_ref()
        .map_or("hand off".to_owned(), |to| format!("hand off to {to}"));
    let message = match todo {
        Some(id) => tx.describe_todo_as(Op::Handoff, &verb, id)?,
        None => tx.describe_as(Op::Handoff, verb),
    };
    message.detail = request.summary.clone();
    let handed = HandoffOutcome {
        goal_id: tx.goal_id(),
        handoff_id: handoff.id,
        todo_id: todo,
        turn_id: turn,
    };
    tx.add(handoff);
    Ok(handed)
}

/// Refuses a worktree that lacks the code. Writes nothing unless there is a turn to take up.
pub fn adopt(
    tx: &mut Tx,
    arrival: &TargetWorktree,
    accept_missing: bool,
) -> Result<Adopted, Refusal> {
    let (handoff, board) = (&arrival.handoff, tx.board());
    let open = open_turn(board.goal, handoff).map(|(todo, _)| todo);
    let is_ours = handoff
        .to
        .as_ref()
        .is_none_or(|to| *to == board.caller.agent);
    let to_take = open.filter(|_| is_ours && is_waiting(board.goal, handoff));
    let taken = open
        .filter(|todo| to_take.is_none() && board.callers_claims().any(|own| own.id == todo.id));
    if let Some(todo) = open.filter(|_| to_take.or(taken).is_none())
        && let Some(lease) = board
            .lease(todo)
            .filter(|lease| lease.keeps_out(board.caller))
    {
        return Err(Hold::Held(lease).refusal(todo, board.caller));
    }
    // Whoever has taken the turn up has gone on from its code since.
    let lacking = if taken.is_some() {
        MissingCode::default()
    } else {
        arrival.lacking.clone()
    };
    if !lacking.is_empty() && !accept_missing {
        return Err(Refusal::CodeMissing {
            handoff_id: handoff.id,
            by: handoff.by.clone(),
            lacking: Box::new(lacking),
        });
    }
    let todo_id = to_take.or(taken).map(|todo| todo.id);
    if let Some(todo) = to_take {
        board
            .barred(todo, &board.caller.agent)
            .map_or(Ok(()), |hold| Err(hold.refusal(todo, board.caller)))?;
        take_up(tx, todo.id, arrival)?;
    }
    let handed = HandoffOutcome {
        goal_id: tx.goal_id(),
        handoff_id: handoff.id,
        todo_id,
        turn_id: todo_id.and(handoff.turn),
    };
    Ok(Adopted { handed, lacking })
}

fn take_up(tx: &mut Tx, id: TodoId, arrival: &TargetWorktree) -> Result<(), Refusal> {
    let (agent, place) = (tx.caller.agent.clone(), tx.caller.place.clone());
    let code = tx.add_code(&arrival.code);
    let todo = tx.edit(id)?;
    turn::record_worker(todo, &agent);
    if let Some(claim) = &mut todo.state.claim {
        // In another worktree the guard starts from the code there; `prepare` recorded what came before.
        if claim.place.worktree != place.worktree {
            (claim.code, claim.reflog) = (code, arrival.reflog);
        }
        (claim.agent, claim.place, claim.handed_over, claim.hosted) = (agent, place, false, false);
    }
    turn::renew(tx, id, None, None)?;
    tx.describe_todo_as(Op::Adopt, "adopt", id).map(drop)
}

const MAX_NAMED: usize = 20;

/// What is missing, and how to get it.
pub fn describe(lacking: &MissingCode, by: &AgentId) -> String {
    let mut text = String::new();
    if let Some(head) = lacking.missing_commits.first().map(Oid::short) {
        text += &format!(
            "\n  Commits: {}",
            listed(lacking.missing_commits.iter().map(Oid::short), MAX_NAMED)
        );
        text += &match lacking.needs_fetch {
            true => format!(
                "\n    Not in this clone. Once {by} has pushed them: git fetch --all && git merge {head}"
            ),
            false => format!("\n    In this clone, but not under HEAD: git merge {head}"),
        };
    }
    let named =
        |paths: Vec<&RepoPath>| listed(paths.into_iter().map(|path| excerpt(path, 200)), MAX_NAMED);
    let (uncommitted, committed): (Vec<_>, Vec<_>) = lacking
        .missing_paths
        .iter()
        .partition(|path| lacking.uncommitted_paths.binary_search(path).is_ok());
    if !committed.is_empty() {
        text += &format!("\n  Paths that come with them: {}", named(committed));
    }
    if !uncommitted.is_empty() {
        text += &format!("\n  Uncommitted paths: {}", named(uncommitted));
        text += &format!(
            "\n    The state holds no code. Copy them from {by}'s worktree, or commit them there and merge that."
        );
    }
    text + "\n  To go on without: loopx handoff adopt --accept-missing"
}

/// The first step towards getting it.
pub fn remedy(lacking: &MissingCode) -> Hint {
    match lacking.missing_commits.first() {
        Some(_) if lacking.needs_fetch => GitStep::FetchAll.into(),
        Some(head) => GitStep::Merge(head.clone()).into(),
        None => Hint::Retry,
    }
}
