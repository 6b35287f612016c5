//! How often each call is drawn.

use proptest::arbitrary::any;
use proptest::sample::select;
use proptest::strategy::{Just, Strategy};
use proptest::{collection, prop_compose, prop_oneof};

use crate::kernel::properties::calls::{Call, Verb};
use crate::kernel::properties::work::Work;
use crate::model::{ResultKind, RunOutcome, Status, Verdict};

pub fn many() -> impl Strategy<Value = Vec<Call>> {
    collection::vec(one(), 1..150)
}

prop_compose! {
    fn one()(
        verb in verbs(),
        minutes_later in select(vec![0, 0, 0, 1, 1, 2, 5, 50]),
        who in 0..5usize,
        subject in 0..60usize,
        object in 0..60usize,
    ) -> Call {
        Call { verb, minutes_later, who, subject, object }
    }
}

fn works() -> impl Strategy<Value = Work> {
    let unusual = vec![
        Work::Nothing,
        Work::NoChange,
        Work::OutOfScope,
        Work::Protected,
        Work::Undoing,
    ];
    prop_oneof![Just(Work::InScope), select(unusual)]
}

fn verbs() -> impl Strategy<Value = Verb> {
    let claim = (any::<bool>(), proptest::bool::weighted(0.2))
        .prop_map(|(named, take_over)| Verb::Claim { named, take_over });
    let settle = (proptest::bool::weighted(0.7), works())
        .prop_map(|(complete, work)| Verb::Settle { complete, work });
    let results = vec![
        None,
        Some(ResultKind::ValidatedCompletion),
        Some(ResultKind::ValidatedCompletion),
        Some(ResultKind::ValidatedProgress),
        Some(ResultKind::RepairRequired),
        Some(ResultKind::Wait),
    ];
    let conclude =
        (select(results), works()).prop_map(|(result, work)| Verb::Conclude { result, work });
    let about_handoffs = vec![
        Verb::HandOff { to_another: true },
        Verb::HandOff { to_another: false },
        Verb::Adopt,
        Verb::Adopt,
    ];
    let about_effects = vec![
        Verb::AskToRun,
        Verb::BeginEffect,
        Verb::BeginEffect,
        Verb::FinishEffect(RunOutcome::Passed),
        Verb::FinishEffect(RunOutcome::Failed),
    ];
    let outcomes = vec![RunOutcome::Passed, RunOutcome::Passed, RunOutcome::Failed];
    let statuses = vec![Status::Open, Status::Open, Status::Blocked, Status::Done];
    let about_gates = vec![
        Verb::Ask,
        Verb::AskForScope,
        Verb::Answer(Verdict::Approved),
        Verb::Answer(Verdict::Approved),
        Verb::Answer(Verdict::Approved),
        Verb::Answer(Verdict::Rejected),
    ];
    let rare = vec![
        Verb::Renew,
        Verb::Transfer,
        Verb::Spend,
        Verb::Pause,
        Verb::Resume,
        Verb::Resume,
        Verb::Resume,
        Verb::Close,
        Verb::Reword,
        Verb::Tell,
        Verb::Configure,
    ];
    prop_oneof![
        3 => select(vec![Verb::Add, Verb::Add, Verb::Depend]),
        6 => claim,
        4 => settle,
        3 => conclude,
        2 => works().prop_map(|work| Verb::Release { work }),
        2 => select(about_handoffs),
        3 => select(about_effects),
        2 => select(outcomes).prop_map(Verb::Audit),
        1 => select(statuses).prop_map(Verb::SetStatus),
        1 => any::<bool>().prop_map(|by_new| Verb::Supersede { by_new }),
        4 => select(about_gates),
        2 => select(rare),
    ]
}
