//! Which completions and verdicts finish the work of a todo's first turn.

use crate::kernel::code::coverage::PathAccount;
use crate::kernel::code::recorded::RecordedTurn;
use crate::kernel::code::review::standing::{Standings, WorkStanding};
use crate::kernel::goal::charge::TurnCharge;
use crate::kernel::testing::{World, agent, clean_code, edit};
use crate::model::{
    Evidence, Fact, GivenVerdict, Grade, Id, Opinion, Receipt, ResultKind, TodoId, TurnId,
};

/// One turn for each word. Only the first changes a file. A verdict is about the turn before it.
fn turns<'w>(world: &'w World, todo: TodoId, story: &str) -> Vec<RecordedTurn<'w>> {
    let opened = &world.goal().receipts[0];
    let mut turns: Vec<RecordedTurn> = vec![];
    for (number, word) in (1..).zip(story.split(' ')) {
        let mut closed = Receipt {
            result: Some(ResultKind::ValidatedCompletion),
            ..opened.clone()
        };
        let verdict = |verdict| GivenVerdict {
            verdict,
            todo,
            turn: turns.last().map(|turn| turn.id),
            by_owner: false,
        };
        match word {
            "progress" => closed.result = Some(ResultKind::ValidatedProgress),
            "submit" => closed.work.needs_review = true,
            "approve" => closed.work.verdict = Some(verdict(Opinion::Approve)),
            "refuse" => closed.work.verdict = Some(verdict(Opinion::RequestChanges)),
            _ => assert_eq!(word, "complete"),
        }
        closed.work.is_review = closed.work.verdict.is_some();
        turns.push(RecordedTurn {
            id: TurnId::from_bits(number),
            goal: world.goal(),
            opened: opened.clone(),
            closed: Some(closed),
            charge: TurnCharge::default(),
            evidence: vec![],
        });
    }
    turns[0].evidence.push(Evidence {
        id: Id::from_bits(1),
        grade: Grade::Observed,
        fact: Fact::Diff {
            changes: vec![edit("a")],
            by_check: false,
        },
        todo: Some(todo),
        turn: None,
        code: clean_code().at,
        by: opened.agent.clone(),
        at: opened.at,
    });
    turns
}

#[test]
fn work_is_finished_by_a_completion_with_the_approval_that_it_needs() {
    let mut world = World::new();
    let todo = world.add("Work");
    world.claim(&agent("ann"), todo).unwrap();
    let unfinished = Some(WorkStanding::Unfinished);
    let unreviewed = Some(WorkStanding::Unreviewed);
    // The story, what is still loose, and whether a request for changes stands.
    let cases = [
        ("complete", None, false),
        ("progress", unfinished, false),
        ("progress complete", None, false),
        ("submit", unreviewed, false),
        ("progress approve", unfinished, false),
        ("submit approve", None, false),
        ("submit refuse", unreviewed, true),
        ("submit refuse submit", unreviewed, true),
        ("submit refuse submit approve", None, false),
        ("submit refuse complete", None, false),
    ];
    for (story, loose, is_refused) in cases {
        let turns = turns(&world, todo, story);
        let standings = Standings::new(&turns);
        let accounts = [PathAccount {
            change: edit("a"),
            gap: None,
            turns: [turns[0].id].into(),
            other_edits: [].into(),
        }];
        let found = standings.loose_ends(&accounts, &[]);
        assert_eq!(found.first().map(|(_, it)| *it), loose, "{story}");
        assert_eq!(
            standings.request_for_changes(todo).is_some(),
            is_refused,
            "{story}"
        );
        assert!(
            standings.loose_ends(&accounts, &[&edit("a")]).is_empty(),
            "{story}"
        );
    }
}
