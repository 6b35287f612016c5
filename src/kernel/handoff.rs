//! Leaving work for another agent, and taking it up.

use serde::{Deserialize, Serialize};

use super::guard::Sighting;
use super::{Board, GoalState, Hold, Refusal, Tx, turn};
use crate::model::*;

/// What the agent that leaves has to say.
#[derive(Clone, Debug, Default)]
pub struct Parting {
    pub to: Option<AgentId>,
    pub summary: Option<Text>,
    pub decisions: Vec<Text>,
    pub tried: Vec<Text>,
    pub next: Vec<Text>,
}

/// What was seen of the worktree that is being left.
pub struct Leaving {
    pub code: Code,
    pub unpushed: Vec<Oid>,
    /// The caller's open turn.
    pub turn: Option<(TodoId, TurnId)>,
    pub sighting: Option<Sighting>,
    pub last_rank: u64,
}

/// What was seen of the worktree that takes over.
pub struct Arrival {
    pub handoff: Handoff,
    pub code: Code,
    pub reflog: usize,
    pub lacking: Lacking,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Handed {
    pub goal_id: GoalId,
    pub handoff_id: HandoffId,
    /// The turn that changed hands, or is on offer.
    pub todo_id: Option<TodoId>,
    pub turn_id: Option<TurnId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adopted {
    #[serde(flatten)]
    pub handed: Handed,
    #[serde(flatten)]
    pub lacking: Lacking,
}

/// The handoff's turn, while that is open.
pub fn open_turn<'a>(goal: &'a GoalState, handoff: &Handoff) -> Option<(&'a Todo, &'a Claim)> {
    let todo = goal.todo(handoff.todo?).ok()?;
    Some((
        todo,
        todo.claim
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
        let is_held = open_turn(board.here, handoff)
            .is_some_and(|(_, claim)| claim.agent == board.caller.agent);
        (
            is_held,
            handoff.to.is_none() && is_waiting(board.here, handoff),
            handoff.rank,
            handoff.at,
            handoff.id,
        )
    })
}

pub fn prepare(tx: &mut Tx, parting: &Parting, leaving: &Leaving) -> Result<Handed, Refusal> {
    if parting
        .next
        .len()
        .max(parting.decisions.len())
        .max(parting.tried.len())
        > MAX_ITEMS
    {
        return Err(Refusal::LimitExceeded {
            problem: format!("a handoff takes at most {MAX_ITEMS} items of a kind"),
        });
    }
    let (todo, turn) = leaving.turn.unzip();
    for (kind, texts) in [
        (NoteKind::Decision, &parting.decisions),
        (NoteKind::Tried, &parting.tried),
    ] {
        tx.add_notes(todo, kind, texts)?;
    }
    let mut evidence = vec![];
    if let Some((id, turn)) = leaving.turn {
        turn::renew(tx, id, Some(turn.into()), None)?;
        // On record now, since to the next worktree these changes will look like somebody else's.
        if let Some(sighting) = &leaving.sighting {
            evidence = turn::put_on_record(tx, id, sighting)?;
        }
        if let Some(to) = &parting.to {
            turn::transfer(tx, id, Some(turn.into()), to, None)?;
        }
    }
    let handoff = Handoff {
        id: tx.id(),
        summary: parting.summary.clone(),
        next: parting.next.clone(),
        to: parting.to.clone(),
        todo,
        turn,
        evidence,
        code: tx.add_code(&leaving.code),
        unpushed: leaving.unpushed.clone(),
        rank: leaving.last_rank.saturating_add(1),
        by: tx.caller.agent.clone(),
        at: tx.now,
    };
    let verb = parting
        .to
        .as_ref()
        .map_or("hand off".to_owned(), |to| format!("hand off to {to}"));
    let story = match todo {
        Some(id) => tx.tell_of(Op::Handoff, &verb, id)?,
        None => tx.tell(Op::Handoff, verb),
    };
    story.detail = parting.summary.clone();
    let handed = Handed {
        goal_id: tx.goal_id(),
        handoff_id: handoff.id,
        todo_id: todo,
        turn_id: turn,
    };
    tx.add(handoff);
    Ok(handed)
}

/// Refuses a worktree that lacks the code. Writes nothing unless there is a turn to take up.
pub fn adopt(tx: &mut Tx, arrival: &Arrival, accept_missing: bool) -> Result<Adopted, Refusal> {
    let (handoff, board) = (&arrival.handoff, tx.board());
    let open = open_turn(board.here, handoff).map(|(todo, _)| todo);
    let is_ours = handoff
        .to
        .as_ref()
        .is_none_or(|to| *to == board.caller.agent);
    let to_take = open.filter(|_| is_ours && is_waiting(board.here, handoff));
    let taken =
        open.filter(|todo| to_take.is_none() && board.own_claims().any(|own| own.id == todo.id));
    if let Some(todo) = open.filter(|_| to_take.or(taken).is_none())
        && let Some(lease) = board
            .lease(todo)
            .filter(|lease| lease.keeps_out(board.caller))
    {
        return Err(Hold::Held(lease).refusal(todo, board.caller));
    }
    // Whoever has taken the turn up has gone on from its code since.
    let lacking = if taken.is_some() {
        Lacking::default()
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
    let handed = Handed {
        goal_id: tx.goal_id(),
        handoff_id: handoff.id,
        todo_id,
        turn_id: todo_id.and(handoff.turn),
    };
    Ok(Adopted { handed, lacking })
}

fn take_up(tx: &mut Tx, id: TodoId, arrival: &Arrival) -> Result<(), Refusal> {
    let (agent, place) = (tx.caller.agent.clone(), tx.caller.place.clone());
    let code = tx.add_code(&arrival.code);
    let todo = tx.edit(id)?;
    turn::credit(todo, &agent);
    if let Some(claim) = &mut todo.claim {
        // In another worktree the guard starts from the code there; `prepare` recorded what came before.
        if claim.place.worktree != place.worktree {
            (claim.code, claim.reflog) = (code, arrival.reflog);
        }
        (claim.agent, claim.place, claim.handed_over, claim.hosted) = (agent, place, false, false);
    }
    turn::renew(tx, id, None, None)?;
    tx.tell_of(Op::Adopt, "adopt", id).map(drop)
}

const MAX_NAMED: usize = 20;

/// What is missing, and how to get it.
pub(super) fn describe(lacking: &Lacking, by: &AgentId) -> String {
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
pub(super) fn remedy(lacking: &Lacking) -> Hint {
    match lacking.missing_commits.first() {
        Some(_) if lacking.needs_fetch => Hint::run("git fetch --all"),
        Some(head) => Hint::Run(format!("git merge {head}")),
        None => Hint::Retry,
    }
}
