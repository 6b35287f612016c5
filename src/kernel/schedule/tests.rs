//! Which of several goals goes next, and how long a scheduler sleeps.

use crate::kernel::decide::Action;
use crate::kernel::goal::tests::add_closed_turn;
use crate::kernel::schedule::{
    ScheduledGoal, SchedulerAction, SchedulerHint, in_turn_order, next_turn,
};
use crate::kernel::testing::{World, agent, parsed};
use crate::kernel::{Caller, GoalState};
use crate::model::Span;

/// A goal with work that is ready, this share of the time, and these slots spent.
fn ready(id: &str, share: &str, spent_slots: u64) -> GoalState {
    let mut world = World::with_goal(|goal| {
        goal.id = parsed(id);
        goal.quota.compute = Some(parsed(share));
    });
    world.add("Style the header");
    let mut goal = world.state.goals.remove(0);
    add_closed_turn(&mut goal, world.now).slots = spent_slots;
    goal
}

fn paused(id: &str) -> GoalState {
    let mut goal = ready(id, "1", 0);
    goal.goal.paused = true;
    goal
}

/// A goal whose work is done, and which has spent one slot.
fn due_for_audit(id: &str) -> GoalState {
    let mut world = World::with_goal(|goal| goal.id = parsed(id));
    let todo = world.add("Style the header");
    world.claim(&agent("bob"), todo).unwrap();
    world.complete(&agent("bob"), todo, &["src/a"]).unwrap();
    world.state.goals.remove(0)
}

fn world_of(goals: Vec<GoalState>) -> World {
    let mut world = World::new();
    world.state.goals = goals;
    world
}

fn order<'a>(world: &'a World, caller: &'a Caller) -> Vec<ScheduledGoal<'a>> {
    in_turn_order(&world.state, &world.state.goals, caller, world.now)
}

fn id<'a>(scheduled: &ScheduledGoal<'a>) -> &'a str {
    &scheduled.goal.goal.id
}

#[test]
fn the_goal_that_has_had_least_of_its_share_is_first() {
    let cases = [
        (
            "equal goals keep their order",
            vec![ready("a", "1", 10), ready("b", "1", 10)],
            ["a", "b"],
        ),
        (
            "fewer slots spent",
            vec![ready("a", "1", 20), ready("b", "1", 10)],
            ["b", "a"],
        ),
        (
            "more slots spent, but less of a larger share",
            vec![ready("a", "0.1", 10), ready("b", "1", 50)],
            ["b", "a"],
        ),
        (
            "nothing spent, and a larger share",
            vec![ready("a", "0.5", 0), ready("b", "1", 0)],
            ["b", "a"],
        ),
        (
            "one that may not run is last",
            vec![paused("a"), ready("b", "1", 1000)],
            ["b", "a"],
        ),
    ];
    for (case, goals, expected) in cases {
        let world = world_of(goals);
        let ann = agent("ann");
        let ids: Vec<&str> = order(&world, &ann).iter().map(id).collect();
        assert_eq!(ids, expected, "{case}");
    }
}

#[test]
fn a_runner_takes_an_audit_first_and_passes_over_what_it_may_not_try() {
    let world = world_of(vec![
        paused("paused"),
        ready("busy", "1", 500),
        due_for_audit("done"),
        ready("idle", "1", 0),
    ]);
    // The goals that the runner may not try now, and the one that it takes.
    let cases: [(&[&str], _); 4] = [
        (&[], Some("done")),
        (&["done"], Some("idle")),
        (&["done", "idle"], Some("busy")),
        (&["done", "idle", "busy"], None),
    ];
    let ann = agent("ann");
    let order = order(&world, &ann);
    for (backing_off, expected) in cases {
        let next = next_turn(&order, |goal| !backing_off.contains(&id(goal)));
        assert_eq!(next.map(id), expected, "without {backing_off:?}");
    }
}

#[test]
fn turns_are_dealt_in_proportion_to_the_shares() {
    let mut world = world_of(vec![ready("small", "0.25", 0), ready("large", "0.75", 0)]);
    let ann = agent("ann");
    let mut small_turns = 0;
    for _ in 0..40 {
        let is_small = id(&order(&world, &ann)[0]) == "small";
        small_turns += usize::from(is_small);
        let chosen = &mut world.state.goals[usize::from(!is_small)];
        add_closed_turn(chosen, world.now);
    }
    assert_eq!(small_turns, 10);
}

#[test]
fn a_scheduler_sleeps_until_the_decision_changes_but_at_most_half_an_hour() {
    use SchedulerAction::{RunNow, Stop, WaitForChange, WaitForUser};

    let now = World::new().now;
    let in_minutes = |minutes| Some(now + Span::minutes(minutes));
    // The decision, when it changes, the advice, and the seconds to sleep.
    let cases = [
        (Action::Run, None, RunNow, Some(0)),
        (Action::Audit, None, RunNow, Some(0)),
        (Action::Wait, in_minutes(2), WaitForChange, Some(121)),
        (Action::Wait, in_minutes(600), WaitForChange, Some(1800)),
        (Action::Ask, None, WaitForUser, Some(1800)),
        (Action::Stop, None, Stop, None),
    ];
    for (decided, wake_at, action, seconds) in cases {
        let hint = SchedulerHint::new(decided, wake_at, now);
        assert_eq!(hint.action, action, "{decided} until {wake_at:?}");
        assert_eq!(hint.wait_seconds, seconds, "{decided} until {wake_at:?}");
    }
}

#[test]
fn a_pause_doubles_from_one_minute_up_to_thirty() {
    let pauses = [0, 1, 2, 4, 5, u32::MAX].map(super::pause_after);
    assert_eq!(
        pauses,
        [1, 2, 4, 16, 30, 30].map(crate::model::Span::minutes)
    );
}
