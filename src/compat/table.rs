//! What becomes of each of the original's commands and options, where that takes no more than a row.

#[derive(Clone)]
pub enum OptionMapping {
    /// It asks for what happens here anyway, or for bookkeeping that there is no need of.
    Needless,
    /// The command goes ahead without it, and the caller is told this.
    Ignored(&'static str),
    /// Going ahead would do something else than was asked.
    Lacking(Pointer),
    Renamed(&'static str),
    /// A JSON list of arguments, which our option takes as a shell line.
    Joined(&'static str),
}

/// What to know, and what to run.
#[derive(Clone, Debug)]
pub struct Pointer(pub &'static str, pub NextStep);

use crate::model::{NextStep, Noun};
use OptionMapping::{Ignored, Joined, Lacking, Needless, Renamed};

const SCOPES: &str =
    "a gate blocks the todos that it names with --unblocks-todo-id, or else all work";
const PROBE: Pointer = Pointer(
    "a monitor runs its own probe; a recurring todo is completed",
    NextStep::HelpOf(&["monitor", "add"]),
);

/// Commands (or the groups of commands), options, and their fate.
pub const OPTIONS: &[(&[&str], &str, OptionMapping)] = &[
    (
        &[
            "todo",
            "task-lease",
            "quota",
            "turn",
            "handoff",
            "gate",
            "goal",
            "monitor",
            "start-goal",
            "configure-goal",
        ],
        "--execute --turn-instance-id --task-lease-idempotency-key --task-lease-expected-version --expected-version",
        Needless,
    ),
    (
        &["quota", "turn", "heartbeat-prompt"],
        "--runtime-profile --turn-envelope --include-detail",
        Needless,
    ),
    (&["doctor"], "--deep", Needless),
    (
        &["connect", "start-goal"],
        "--force --preserve-todos --no-global-sync --adapter-kind --adapter-status",
        Needless,
    ),
    (&["connect", "start-goal"], "--host-surface", Needless),
    (
        &["connect", "start-goal"],
        "--display-name --goal-doc",
        Ignored("a goal has only its id and its objective"),
    ),
    (&["start-goal"], "--objective", Renamed("--goal-text")),
    (&["configure-goal"], "--registered-agent", Needless),
    (&["todo add"], "--claimed-by", Renamed("--for")),
    (
        &["todo add", "todo update"],
        "--validation-command-json",
        Joined("--validation-command"),
    ),
    (
        &["todo add", "gate ask", "monitor add"],
        "--action-kind --continuation-policy --watch-only",
        Needless,
    ),
    (&["todo add"], "--required-decision-scope", Ignored(SCOPES)),
    (
        &["todo add"],
        "--validation-timeout-seconds",
        Ignored("the goal's --check-timeout limits every check"),
    ),
    (
        &["todo add"],
        "--expires-at",
        Ignored("the todo recurs until `todo supersede`; a monitor with a probe can expire"),
    ),
    (
        &["todo add"],
        "--excluded-agent",
        Lacking(Pointer(
            "use --for AGENT, or --not-by-author-of ID",
            NextStep::HelpOf(&["todo", "add"]),
        )),
    ),
    (&["gate ask"], "--text", Renamed("--question")),
    (&["gate ask"], "--unblocks-todo-id", Renamed("--blocks")),
    (
        &["gate ask"],
        "--decision-scope --blocks-agent --bound-agent --goal-bound --priority",
        Needless,
    ),
    (
        &["gate ask"],
        "--status --resume-when",
        Ignored("a gate is open until it is answered"),
    ),
    (
        &["todo complete", "todo update", "gate"],
        "--no-follow-up",
        Needless,
    ),
    (
        &["todo complete", "todo supersede"],
        "--next-claimed-by",
        Ignored("any agent may claim the next todo"),
    ),
    (
        &["todo complete"],
        "--successor-todo-id",
        Ignored("order todos with `todo update ID --after ID`"),
    ),
    (&["todo supersede"], "--successor-todo-id", Renamed("--by")),
    (
        &["todo complete", "todo supersede"],
        "--next-user-todo --next-user-task-class",
        Lacking(Pointer(
            "ask the owner in a command of its own",
            NextStep::HelpOf(&["gate", "ask"]),
        )),
    ),
    (
        &["todo update"],
        "--clear-resume-when",
        Lacking(Pointer(
            "give --resume-when resume_at:TIME with a time that has passed",
            NextStep::HelpOf(&["todo", "update"]),
        )),
    ),
    (&["todo release"], "--note", Renamed("--reason")),
    (
        &["task-lease"],
        "--new-idempotency-key --transfer-claim",
        Needless,
    ),
    (
        &["todo claim", "task-lease"],
        "--write-scope",
        Ignored("a turn has its todo's --required-write-scope"),
    ),
    (
        &["quota should-run"],
        "--todo-id",
        Ignored("nothing needs selecting; `todo claim` takes any todo that is ready"),
    ),
    (&["quota spend-slot"], "--source", Needless),
    (
        &["monitor poll"],
        "--result-hash --material-change --next-agent-todo",
        Lacking(PROBE),
    ),
    (
        &["handoff"],
        "--session-id --operation-id --expected-revision",
        Needless,
    ),
    (
        &["turn"],
        "--execution-mode --resume-turn-key --retry-failed-turn",
        Needless,
    ),
    (
        &["turn"],
        "--todo-id",
        Lacking(Pointer(
            "a hosted turn takes the first todo that is ready",
            NextStep::PlanHostedTurn,
        )),
    ),
    (
        &["review-packet"],
        "--handoff-only",
        Lacking(Pointer(
            "a handoff is a command of its own",
            NextStep::ShowHandoff,
        )),
    ),
    (
        &["heartbeat-prompt"],
        "--thin --brief --compact --full",
        Needless,
    ),
];

/// The original's name for a command, and ours.
pub const COMMANDS: &[(&str, &str)] = &[
    ("bootstrap", "connect"),
    ("task-lease acquire", "todo claim"),
    ("handoff inspect", "handoff"),
    ("quota monitor-poll", "monitor poll"),
];

pub const LACKING: &[(&str, Pointer)] = &[
    (
        "operator-gate",
        Pointer(
            "the owner answers a gate by its id, with `gate approve` or `gate reject`",
            NextStep::List(Noun::Gate),
        ),
    ),
    (
        "quota void-slot",
        Pointer(
            "a charge is never taken back; the owner can raise the budget",
            NextStep::HelpOf(&["configure-goal"]),
        ),
    ),
    (
        "todo archive-completed",
        Pointer("closed todos need no archive", NextStep::ListOpenTodos),
    ),
];

/// What `refresh-state` says of a turn, and the words that lead each in the note. The rest is bookkeeping.
pub const REFRESH_NOTES: [(&str, &str); 6] = [
    ("--classification", ""),
    ("--delivery-outcome", "Outcome: "),
    ("--recommended-action", "Recommended: "),
    ("--next-action", "Next: "),
    ("--vision-summary", "Vision: "),
    ("--agent-vision-json", "Vision: "),
];
pub const REFRESH_NEEDLESS: [&str; 3] = [
    "--delivery-batch-scale",
    "--delivery-boundary",
    "--vision-unchanged-reason",
];
