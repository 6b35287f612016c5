//! Recording a landing.
//!
//! [`begin`] asks once more whether the work is wanted, and records the intent to move the branch.
//! [`finish`] records that the branch has the work, which closes the todo. A caller that is cut off
//! in between leaves the intent, and the next one reads the branch to see what became of it.
//!
//! Work that cannot land goes back to its todo ([`send_back`]). That is no strike, since the agent
//! did nothing wrong, but the rounds are bounded.

use crate::kernel::branch::queue::{self, Waiting};
use crate::kernel::turn::settle::{self, evidence};
use crate::kernel::turn::{self, wording};
use crate::kernel::{GoalState, Refusal, Tx};
use crate::model::{
    Change, Claim, Code, CommandLine, Digest, Fact, GateId, Goal, Landed, Landing, Oid, Op,
    Returned, Run, RunOutcome, Span, Text, Todo, TodoId, TurnId,
};

/// How long work waits after a check has said "not yet".
const NOT_YET_PAUSE: Span = Span::minutes(5);

/// The commit that was made of a completed turn's work.
#[derive(Clone, Debug)]
pub struct Offer {
    pub commit: Oid,
    /// The commit that it was made on. None for a merge.
    pub base: Option<Oid>,
    /// The tree on which the turn's checks ran.
    pub checked_tree: Oid,
}

/// Names one turn's work, so that a step never applies to later work of the same todo.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct LandingId {
    pub todo: TodoId,
    pub turn: TurnId,
}

impl Waiting<'_> {
    pub fn id(&self) -> LandingId {
        LandingId {
            todo: self.todo.id,
            turn: self.landing.turn,
        }
    }

    /// Whether its turn ran today's checks on this very tree.
    pub fn was_checked_on(&self, goal: &Goal, tree: &Oid) -> bool {
        self.landing.checked.as_ref() == Some(&digest_of_checks(goal, self.todo, tree))
    }

    pub fn is_reworded(&self, goal: &GoalState) -> bool {
        self.landing.wording != wording::digest(goal, self.todo)
    }
}

/// Work joined to the branch's tip, with the checks that ran on it.
pub struct Trial<'a> {
    pub code: &'a Code,
    pub runs: &'a [Run],
}

fn digest_of_checks(goal: &Goal, todo: &Todo, tree: &Oid) -> Digest {
    let checks = settle::checks(goal, todo);
    Digest::of_fields([&**tree].into_iter().chain(checks.iter().map(|it| &**it)))
}

/// What a todo keeps of a turn that has just been accepted.
pub(in crate::kernel) fn of_turn(tx: &Tx, todo: &Todo, claim: &Claim, offer: &Offer) -> Landing {
    let goal = tx.goal();
    Landing {
        turn: claim.turn,
        agent: claim.agent.clone(),
        commit: offer.commit.clone(),
        base: offer.base.clone(),
        checked: Some(digest_of_checks(&goal.goal, todo, &offer.checked_tree)),
        wording: wording::digest(goal, todo),
        place: tx.caller.place.clone(),
        by_hand: !claim.hosted,
        since: tx.now,
        intent: None,
    }
}

/// Refuses if the work is no longer there: somebody else has landed it, or sent it back.
fn find(goal: &GoalState, id: LandingId) -> Result<Waiting<'_>, Refusal> {
    let todo = goal.todo(id.todo)?;
    match &todo.state.branch.landing {
        Some(landing) if landing.turn == id.turn => Ok(Waiting { todo, landing }),
        _ => Err(Refusal::Outdated {}),
    }
}

/// Records the intent to move the branch to the trial's commit. It is refused unless the work is
/// still wanted as it is, and today's checks have passed on that very tree.
pub fn begin(tx: &mut Tx, id: LandingId, trial: &Trial) -> Result<(), Refusal> {
    let board = tx.board();
    let waiting = find(board.goal, id)?;
    let goal = &board.goal.goal;
    let required = settle::checks(goal, waiting.todo);
    let ran: Vec<&CommandLine> = trial.runs.iter().map(|run| &run.command).collect();
    let has_passed =
        ran.into_iter().eq(&required) && !trial.runs.iter().any(Run::blocks_completion);
    let is_green = has_passed || waiting.was_checked_on(goal, &trial.code.at.tree);
    let is_wanted = queue::delay(&board, waiting).is_none() && !waiting.is_reworded(board.goal);
    if !is_green || !is_wanted {
        return Err(Refusal::Outdated {});
    }

    record_runs(tx, id, trial)?;
    if let Some(landing) = &mut tx.edit(id.todo)?.state.branch.landing {
        landing.intent.clone_from(&trial.code.at.head);
    }
    describe(tx, Op::Intent, "start to land", id, None)
}

/// Records that the branch holds the work since the commit of `code`, and closes the todo. One that
/// was dropped after the branch had moved stays dropped.
pub fn finish(tx: &mut Tx, id: LandingId, code: &Code, changes: &[Change]) -> Result<(), Refusal> {
    find(tx.goal(), id)?;
    let commit = code.at.head.clone().ok_or(Refusal::Outdated {})?;
    let fact = Fact::Landed {
        commit: commit.clone(),
        changes: changes.to_vec(),
    };
    let at = tx.add_code(code);
    let facts = vec![evidence::GradedFact::of(fact)];
    evidence::add(tx, id.todo, id.turn, &at, facts)?;

    let now = tx.now;
    let todo = tx.edit(id.todo)?;
    start_afresh(todo);
    todo.state.branch.landed = Some(Landed {
        turn: id.turn,
        commit,
    });
    if let Some(change) = changes.first() {
        todo.state.sample_change = Some(Box::new(change.clone()));
    }
    if !todo.is_closed() {
        turn::mark_done(todo, now);
    }
    describe(tx, Op::Land, "land", id, None)
}

/// Leaves behind all of a todo's work that has not landed.
pub(in crate::kernel) fn start_afresh(todo: &mut Todo) {
    let work = &mut todo.state.branch;
    work.landing = None;
    work.returned = None;
    work.returns = 0;
    work.generation += 1;
}

/// Gives work back to its todo. Returns the gate at which it now waits, if it has had its rounds.
pub fn send_back(
    tx: &mut Tx,
    id: LandingId,
    why: &Returned,
    trial: Option<&Trial>,
) -> Result<Option<GateId>, Refusal> {
    find(tx.goal(), id)?;
    let mut failed = None;
    if let Some(trial) = trial {
        record_runs(tx, id, trial)?;
        failed = trial.runs.iter().find(|run| run.blocks_completion());
    }
    let state = &mut tx.edit(id.todo)?.state;
    state.last_check = failed.map(|run| run.outcome);
    state.no_change = None;
    state.branch.landing = None;
    // The reviewer's reasons are kept with its verdict, and reviews have their own count of rounds.
    state.branch.returned = Some(why.clone()).filter(|it| *it != Returned::NotApproved);
    if !matches!(why, Returned::Reworded | Returned::NotApproved) {
        state.branch.returns += 1;
    }
    let detail = Text::clipped(&format!("Its work {why}"));
    describe(tx, Op::Land, "send back", id, Some(detail))?;
    turn::ask_if_stalled(tx, id.todo)
}

/// Has work wait a while, since a check of the trial said "not yet".
pub fn postpone(tx: &mut Tx, id: LandingId, trial: &Trial) -> Result<(), Refusal> {
    find(tx.goal(), id)?;
    record_runs(tx, id, trial)?;
    let at = tx.now + NOT_YET_PAUSE;
    tx.edit(id.todo)?.state.not_before = Some(at);
    describe(tx, Op::Check, "check says not yet on", id, None)
}

pub fn says_not_yet(runs: &[Run]) -> bool {
    runs.iter().any(|run| run.outcome == RunOutcome::NotYet)
}

/// Clears away the work of a todo that was dropped before it landed.
pub fn clear_away(tx: &mut Tx, id: LandingId) -> Result<(), Refusal> {
    if !find(tx.goal(), id)?.todo.is_closed() {
        return Err(Refusal::Outdated {});
    }
    tx.edit(id.todo)?.state.branch.landing = None;
    describe(tx, Op::Land, "leave out the dropped", id, None)
}

fn record_runs(tx: &mut Tx, id: LandingId, trial: &Trial) -> Result<(), Refusal> {
    let code = tx.add_code(trial.code);
    let facts = evidence::of_runs(tx.goal(), trial.runs);
    evidence::add(tx, id.todo, id.turn, &code, facts)?;
    Ok(())
}

fn describe(
    tx: &mut Tx,
    op: Op,
    verb: &str,
    id: LandingId,
    detail: Option<Text>,
) -> Result<(), Refusal> {
    let message = tx.describe_todo_as(op, verb, id.todo)?;
    message.turn_id = Some(id.turn);
    message.detail = detail;
    Ok(())
}
