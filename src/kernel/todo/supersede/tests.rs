//! Who may drop or replace a todo, and what its replacements inherit.

use super::{Superseded, replace, supersede};
use crate::kernel::testing::{World, agent, error_code, globs, owner, parsed};
use crate::kernel::todo::plan::{self, NewTodo};
use crate::kernel::turn::Release;
use crate::kernel::turn::WorktreeEvidence;
use crate::kernel::{Caller, Refusal};
use crate::model::{
    ErrorCode, NoteKind, Prefix, Priority, RecordKind, Span, Status, Text, Todo, TodoId,
};

/// Gives a new todo its bounds.
type SetBounds = fn(&mut NewTodo);

const NO_REASON: Release = Release {
    reason: None,
    tried: vec![],
    worktree: WorktreeEvidence::Unreachable,
};

fn supersede_by(
    world: &mut World,
    caller: &Caller,
    old: TodoId,
    by: &[TodoId],
) -> Result<Superseded, Refusal> {
    let by: Vec<Prefix<TodoId>> = by.iter().map(|id| Prefix::from(*id)).collect();
    world.run(caller, |tx| supersede(tx, old, None, &by, &[], &NO_REASON))
}

fn new_todo(text: &str) -> NewTodo {
    NewTodo::from(parsed::<Text>(text))
}

/// What a plain todo becomes when `caller` makes it the replacement of a todo with these bounds.
fn replacement_of(set_bounds: SetBounds, caller: &Caller) -> Todo {
    let mut world = World::new();
    let old = world.add_with("Old", set_bounds);
    let new = world.add("New");
    supersede_by(&mut world, caller, old, &[new]).unwrap();
    world.todo(new).clone()
}

#[test]
fn an_agents_replacement_inherits_every_bound_and_the_owners_none() {
    type HasIt = fn(&Todo) -> bool;
    let cases: [(&str, bool, SetBounds, HasIt); 9] = [
        (
            "check",
            true,
            |old| old.validation_command = Some(parsed("make test")),
            |new| new.spec.validation_command == Some(parsed("make test")),
        ),
        (
            "agent",
            true,
            |old| old.meant_for = Some(parsed("bob")),
            |new| new.spec.meant_for == Some(parsed("bob")),
        ),
        (
            "excluded agents",
            true,
            |old| old.not_for = vec![parsed("bob")],
            |new| new.spec.not_for == [parsed("bob")],
        ),
        (
            "turn limit",
            true,
            |old| old.max_turns = Some(4),
            |new| new.spec.max_turns == Some(4),
        ),
        (
            "priority",
            false,
            |old| old.priority = Priority::P0,
            |new| new.spec.priority == Priority::P0,
        ),
        (
            "read-only",
            true,
            |old| old.read_only = true,
            |new| new.spec.read_only,
        ),
        (
            "write scope",
            true,
            |old| old.write_scope = globs(&["src/**"]),
            |new| !new.spec.write_scope.is_empty(),
        ),
        (
            "capabilities",
            true,
            |old| old.capabilities = vec![parsed("gpu")],
            |new| !new.spec.capabilities.is_empty(),
        ),
        (
            "period",
            true,
            |old| old.every = Some(Span::minutes(60)),
            |new| new.spec.every.is_some(),
        ),
    ];
    for (bound, is_inherited, set_bounds, has_it) in cases {
        let by_agent = replacement_of(set_bounds, &agent("ann"));
        assert_eq!(has_it(&by_agent), is_inherited, "{bound}, by an agent");
        let by_owner = replacement_of(set_bounds, &owner());
        assert!(!has_it(&by_owner), "{bound}, by the owner");
    }
}

#[test]
fn new_replacements_take_the_priority_and_scope_and_only_the_last_takes_the_check() {
    let mut world = World::new();
    let dependency = world.add("First");
    let old = world.add_with("Old", |old| {
        old.priority = Priority::P0;
        old.write_scope = globs(&["src/**"]);
        old.validation_command = Some(parsed("make test"));
        old.after = vec![dependency.to_string()];
    });
    let halves = [new_todo("First half"), new_todo("Second half")];
    let result = world.run(&agent("ann"), |tx| {
        supersede(tx, old, None, &[], &halves, &NO_REASON)
    });
    let ids = result.unwrap().replaced_by;

    assert_eq!(world.todo(old).state.status, Status::Superseded);
    assert_eq!(world.todo(old).state.replaced_by, ids);
    for id in &ids {
        let spec = &world.todo(*id).spec;
        assert_eq!(spec.priority, Priority::P0);
        assert_eq!(spec.write_scope, globs(&["src/**"]));
        assert_eq!(spec.after, [dependency]);
    }
    assert_eq!(world.todo(ids[0]).spec.validation_command, None);
    assert_eq!(
        world.todo(ids[1]).spec.validation_command,
        Some(parsed("make test"))
    );
}

#[test]
fn a_replacement_takes_the_strikes_the_turns_left_and_the_failed_approaches() {
    let mut world = World::new();
    let ann = agent("ann");
    let old = world.add_with("Old", |old| old.max_turns = Some(4));
    let new = world.add("New");
    world.claim(&ann, old).unwrap();
    let noted = world.run(&ann, |tx| {
        tx.add_notes(old, NoteKind::Note, &[parsed("A remark")])?;
        tx.add_notes(old, NoteKind::Tried, &[parsed("A dead end")])
    });
    noted.unwrap();
    supersede_by(&mut world, &ann, old, &[new]).unwrap();

    assert_eq!(world.todo(old).state.claim, None);
    let new = world.todo(new);
    assert_eq!(new.state.strikes, 1);
    assert_eq!(new.spec.max_turns, Some(3));
    let kinds: Vec<RecordKind> = new.state.notes.iter().map(|link| link.kind).collect();
    assert_eq!(kinds, [RecordKind::Tried]);
}

#[test]
fn dropping_a_todo_passes_its_strikes_to_the_next_that_an_agent_adds() {
    let mut world = World::new();
    let ann = agent("ann");
    let old = world.add("Old");
    world.claim(&ann, old).unwrap();
    supersede_by(&mut world, &ann, old, &[]).unwrap();
    let added = world.run(&ann, |tx| plan::add(tx, &[new_todo("Again")]));

    assert_eq!(world.todo(added.unwrap().todo_ids[0]).state.strikes, 1);
    assert_eq!(world.todo(old).state.strikes, 0);
}

#[test]
fn only_the_owner_drops_a_bounded_todo_with_no_replacement() {
    let needs_owner = Some(ErrorCode::OwnerRequired);
    let cases: [(&str, SetBounds, Option<ErrorCode>); 3] = [
        ("no bounds", |_| {}, None),
        (
            "a check",
            |old| old.validation_command = Some(parsed("make test")),
            needs_owner,
        ),
        ("a turn limit", |old| old.max_turns = Some(2), needs_owner),
    ];
    for (case, set_bounds, expected) in cases {
        let mut world = World::new();
        let old = world.add_with("Old", set_bounds);
        let by_owner = supersede_by(&mut world.clone(), &owner(), old, &[]);
        assert_eq!(error_code(&by_owner), None, "{case}");
        let by_agent = supersede_by(&mut world, &agent("ann"), old, &[]);
        assert_eq!(error_code(&by_agent), expected, "{case}");
    }
}

#[test]
fn an_agent_cannot_overwrite_the_bounds_of_the_replacement() {
    let cases: [(&str, SetBounds, SetBounds); 4] = [
        (
            "period",
            |old| old.every = Some(Span::hours(1)),
            |new| new.every = Some(Span::hours(24)),
        ),
        (
            "scope",
            |old| {
                old.read_only = true;
                old.max_turns = Some(2);
            },
            |new| new.write_scope = globs(&["src/**"]),
        ),
        (
            "check",
            |old| old.validation_command = Some(parsed("true")),
            |new| new.validation_command = Some(parsed("make test")),
        ),
        (
            "agent",
            |old| old.meant_for = Some(parsed("ann")),
            |new| new.meant_for = Some(parsed("bob")),
        ),
    ];
    for (bound, of_old, of_new) in cases {
        let mut world = World::new();
        let old = world.add_with("Old", of_old);
        let new = world.add_with("New", of_new);
        let result = supersede_by(&mut world, &agent("ann"), old, &[new]);
        assert_eq!(
            error_code(&result),
            Some(ErrorCode::OwnerRequired),
            "{bound}"
        );
    }
}

#[test]
fn the_replacement_of_a_todo_that_could_be_dropped_keeps_the_scope_that_it_declares() {
    let mut world = World::new();
    let old = world.add_with("Old", |old| old.write_scope = globs(&["src/a/**"]));
    let new = world.add_with("New", |new| new.write_scope = globs(&["src/b/**"]));
    supersede_by(&mut world, &agent("ann"), old, &[new]).unwrap();
    assert_eq!(world.todo(new).spec.write_scope, globs(&["src/b/**"]));
}

#[test]
fn both_todos_must_be_open_and_free_of_gates() {
    let mut world = World::new();
    let free = world.add("Free");
    let gated = world.add("Gated");
    let claimed = world.add("Claimed");
    let closed = world.add("Closed");
    world.claim(&agent("bob"), claimed).unwrap();
    world.ask(&agent("bob"), gated);
    supersede_by(&mut world, &owner(), closed, &[]).unwrap();
    let cases = [
        ("a closed todo", closed, free, ErrorCode::TodoClosed),
        ("a gated todo", gated, free, ErrorCode::Gated),
        ("another's turn", claimed, free, ErrorCode::AlreadyClaimed),
        ("by itself", free, free, ErrorCode::InvalidInput),
        ("by a closed todo", free, closed, ErrorCode::InvalidInput),
        ("by a claimed todo", free, claimed, ErrorCode::InvalidInput),
        ("by a gated todo", free, gated, ErrorCode::Gated),
    ];
    for (case, old, new, expected) in cases {
        let result = supersede_by(&mut world, &agent("ann"), old, &[new]);
        assert_eq!(error_code(&result), Some(expected), "{case}");
    }
}

#[test]
fn a_replacement_no_longer_waits_for_the_todo_that_it_replaces() {
    let mut world = World::new();
    let old = world.add("Old");
    let new = world.add_with("New", |new| new.after = vec![old.to_string()]);
    supersede_by(&mut world, &agent("ann"), old, &[new]).unwrap();
    assert_eq!(world.todo(new).spec.after, []);
}

#[test]
fn replacing_as_a_part_of_a_transition_keeps_its_commit_message() {
    let mut world = World::new();
    let old = world.add("Old");
    let result = world.run(&owner(), |tx| {
        tx.describe("the larger transition");
        replace(tx, old, None, &[], &[new_todo("New")], &NO_REASON)
    });
    result.unwrap();
    assert_eq!(world.last_edits.message.summary, "the larger transition");
}

#[test]
fn a_throwaway_todo_cannot_narrow_the_owners() {
    let cases: [SetBounds; 3] = [
        |junk| junk.read_only = true,
        |junk| junk.capabilities = vec![parsed("gpu")],
        |junk| junk.every = Some(Span::hours(720)),
    ];
    for set_bounds in cases {
        let mut world = World::new();
        let owners = world.add("Real work");
        let junk = world.add_with("Junk", set_bounds);
        world.change_todo(junk, |todo| todo.created_by = parsed("ann"));
        let result = supersede_by(&mut world, &agent("ann"), junk, &[owners]);
        assert_eq!(error_code(&result), Some(ErrorCode::OwnerRequired));
    }
}
