//! A property test of the whole kernel: random calls by three agents and the owner, on a moving
//! clock, never break an invariant, and the same calls always end in the same state.
//!
//! `calls` makes the calls and applies them, and `invariants` says what must hold after each.

mod calls;
mod invariants;

use proptest::test_runner::{Config, RngSeed};
use proptest::{prop_assert_eq, proptest};

use self::calls::Call;
use crate::kernel::State;
use crate::kernel::testing::World;
use crate::model::Span;

/// The goal's quota, which is small enough to be used up often.
const TURNS_AN_HOUR: u64 = 4;

/// Makes the calls in order, and checks the invariants after each one that wrote something.
fn play(calls: &[Call], seed: u64) -> State {
    let mut world = World::with_goal(|goal| {
        goal.quota.window_hours = Some(1);
        goal.quota.turns = Some(TURNS_AN_HOUR);
    });
    world.seed = seed;
    for call in calls {
        world.wait(Span::minutes(call.minutes_later) + Span::seconds(1));
        let before = world.clone();
        let mut is_on_record = false;
        let result = world.run(&call.caller(), |tx| {
            let result = call.apply(tx, &before);
            is_on_record = tx.edits.on_record;
            result
        });
        if result.is_ok() || is_on_record {
            invariants::assert_all(&before, call, &world);
        }
    }
    world.state
}

fn config() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_calls_break_an_invariant_and_a_replay_ends_the_same(calls in calls::many(), seed: u64) {
        let first = format!("{:?}", play(&calls, seed));
        let second = format!("{:?}", play(&calls, seed));
        prop_assert_eq!(first, second);
    }
}
