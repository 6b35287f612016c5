//! The text of each command that could store a key in release 0.1.0, with holes for its arguments.
//!
//! - `<ID KIND>` is the value of the argument that clap knows as `ID`. The kinds are listed in
//!   `values::of_kind`.
//! - `<ID KIND?>` is an optional argument, and `<ID KIND*>` one that can be repeated.
//! - `<Name>` is one of the [`PARTS`].

/// Each command's words, and its template.
pub const COMMANDS: &[(&str, &str)] = &[
    (
        "start-goal",
        "StartGoal(StartArgs { guided: <guided bool>, flags: <GoalFlags> })",
    ),
    (
        "configure-goal",
        "ConfigureGoal(ConfigureArgs { flags: <GoalFlags> })",
    ),
    ("goal pause", "Goal(Pause(<PauseArgs>))"),
    ("goal resume", "Goal(Resume(<PauseArgs>))"),
    (
        "goal audit",
        "Goal(Audit { goal: <GoalArg>, accept_paths: <accept_paths bool> })",
    ),
    (
        "todo add",
        "Todo(Add(AddArgs { words: <words string?>, text: <text string?>, from: <from path?>, \
         priority: <priority priority?>, after: <after string*>, \
         validation_command: <validation_command command?>, \
         required_write_scope: <required_write_scope glob*>, \
         required_capability: <required_capability capability*>, read_only: <read_only bool>, \
         meant_for: <meant_for agent?>, not_by_author_of: <not_by_author_of string?>, \
         resume_when: <resume_when resume_when?>, every: <every span?>, \
         max_turns: <max_turns integer?> }))",
    ),
    (
        "todo claim",
        "Todo(Claim(ClaimArgs { todo: <TodoArg>, ttl_seconds: <ttl_seconds integer?>, \
         take_over: <take_over bool>, capabilities: <CapabilityArg> }))",
    ),
    ("todo complete", "Todo(Complete(<CompleteArgs>))"),
    (
        "todo update",
        "Todo(Update(UpdateArgs { note: <note text*>, text: <text text?>, \
         priority: <priority priority?>, status: <status status?>, reason: <reason text?>, \
         after: <after todo*>, validation_command: <validation_command string?>, \
         required_write_scope: <required_write_scope string*>, meant_for: <meant_for agent?>, \
         resume_when: <resume_when resume_when?>, max_turns: <max_turns integer?>, \
         settle: <CompleteArgs> }))",
    ),
    ("todo release", "Todo(Release(<ReleaseArgs>))"),
    (
        "todo supersede",
        "Todo(Supersede(SupersedeArgs { release: <ReleaseArgs>, \
         next_agent_todo: <next_agent_todo text*>, by: <by todo*> }))",
    ),
    ("task-lease renew", "TaskLease(Renew(<RenewArgs>))"),
    (
        "task-lease transfer",
        "TaskLease(Transfer { renew: <RenewArgs>, new_owner: <new_owner agent> })",
    ),
    ("task-lease release", "TaskLease(Release(<ReleaseArgs>))"),
    (
        "handoff prepare",
        "Handoff(HandoffArgs { command: Some(Prepare(PrepareArgs { target: <TurnArg>, \
         to: <to agent?>, summary: <summary text?>, decision: <decision text*>, \
         tried: <tried text*>, next: <next text*> })) })",
    ),
    (
        "handoff adopt",
        "Handoff(HandoffArgs { command: Some(Adopt { accept_missing: <accept_missing bool> }) })",
    ),
    (
        "quota spend-slot",
        "Quota(SpendSlot { target: <TurnArg>, slots: <slots integer?> })",
    ),
    // The original LoopX's `refresh-state` writes a note, and is parsed as this command.
    ("quota status", "Quota(Status)"),
    (
        "gate ask",
        "Gate(Ask(AskArgs { words: <words text?>, question: <question text?>, \
         blocks: <blocks todo*>, blocks_all: <blocks_all bool>, option: <option text*>, \
         command: <command command?>, readback: <readback command?>, \
         write_scope: <write_scope glob*> }))",
    ),
    (
        "gate approve",
        "Gate(Approve { reply: <ReplyArgs>, commit: <commit string?> })",
    ),
    ("gate reject", "Gate(Reject(<ReplyArgs>))"),
    ("gate answer", "Gate(Answer(<ReplyArgs>))"),
    ("gate exec", "Gate(Exec(<GateArg>))"),
    (
        "monitor add",
        "Monitor(Add(AddArgs { words: <words text?>, text: <text text?>, probe: <probe command>, \
         cadence: <cadence span>, expires_at: <expires_at string?> }))",
    ),
    (
        "monitor poll",
        "Monitor(Poll { todo: <TodoArg>, due: <due bool> })",
    ),
    (
        "capability start",
        "Capability(Start(StartArgs { built_in: None, name: <name workflow?>, \
         set: <set setting*>, flags: <GoalFlags> }))",
    ),
    (
        "capability start benchmark",
        "Capability(Start(StartArgs { built_in: Some(Benchmark(BenchmarkArgs { \
         command: <command command>, better: <better better>, metric: <metric text>, \
         target: <target float?>, plateau: <plateau integer>, runs: <runs integer>, \
         min_gain: <min_gain float>, flags: <GoalFlags> })), <NoExtension> }))",
    ),
    (
        "capability start pr-review",
        "Capability(Start(StartArgs { built_in: Some(PrReview(PrReviewArgs { \
         pull: <pull reference>, flags: <GoalFlags> })), <NoExtension> }))",
    ),
    (
        "capability start issue-fix",
        "Capability(Start(StartArgs { built_in: Some(IssueFix(IssueFixArgs { \
         issue: <issue reference>, check: <check command>, remote: <remote branch>, \
         branch: <branch branch?>, base: <base branch?>, title: <title text?>, \
         cadence: <cadence span>, flags: <GoalFlags> })), <NoExtension> }))",
    ),
    ("conflict clear", "Conflict(Clear { id: <id conflict?> })"),
    (
        "import loopx",
        "Import(Loopx { path: <path path>, runtime_root: <runtime_root path?>, \
         limit: <LimitArg> })",
    ),
    (
        "import beads",
        "Import(Beads { path: <path path>, limit: <LimitArg> })",
    ),
];

/// The parts that several commands share, by name.
pub const PARTS: &[(&str, &str)] = &[
    ("GoalArg", "GoalArg { goal: <goal goal?> }"),
    (
        "TodoArg",
        "TodoArg { id: <id todo?>, todo_id: <todo_id todo?> }",
    ),
    (
        "TurnArg",
        "TurnArg { todo: <TodoArg>, turn_id: <turn_id turn?> }",
    ),
    (
        "GateArg",
        "GateArg { id: <id gate?>, gate_id: <gate_id gate?> }",
    ),
    (
        "CapabilityArg",
        "CapabilityArg { available_capability: <available_capability capability*> }",
    ),
    ("LimitArg", "LimitArg { limit: <limit integer> }"),
    (
        "PauseArgs",
        "PauseArgs { goal: <GoalArg>, reason: <reason text?> }",
    ),
    (
        "CompleteArgs",
        "CompleteArgs { target: <TurnArg>, summary: <summary text?>, evidence: <evidence text*>, \
         decision: <decision text*>, tried: <tried text*>, \
         next_agent_todo: <next_agent_todo text*>, tokens: <tokens integer?>, cost: <cost cost?>, \
         claim_next: <claim_next bool>, accept_paths: <accept_paths bool>, \
         capabilities: <CapabilityArg> }",
    ),
    (
        "ReleaseArgs",
        "ReleaseArgs { target: <TurnArg>, reason: <reason text?>, tried: <tried text*> }",
    ),
    (
        "RenewArgs",
        "RenewArgs { target: <TurnArg>, ttl_seconds: <ttl_seconds integer?> }",
    ),
    (
        "ReplyArgs",
        "ReplyArgs { gate: <GateArg>, option: <option text?>, text: <text text?>, \
         reason: <reason text?>, relayed: <relayed bool> }",
    ),
    (
        "GoalFlags",
        "GoalFlags { goal_text: <goal_text text?>, from: <from path?>, \
         write_scope: <write_scope string*>, protect: <protect string*>, \
         non_goal: <non_goal string*>, validation_command: <validation_command string?>, \
         accept: <accept string*>, criterion: <criterion string*>, \
         check_timeout: <check_timeout seconds_or_span?>, allow_command: <allow_command string*>, \
         guard_command: <guard_command string*>, notify_command: <notify_command string?>, \
         allow_relay: <allow_relay bool?>, commit_turns: <commit_turns bool?>, \
         quota_compute: <quota_compute compute?>, \
         quota_window_hours: <quota_window_hours integer?>, \
         quota_slot_minutes: <quota_slot_minutes integer?>, quota_turns: <quota_turns integer?>, \
         quota_tokens: <quota_tokens integer?>, quota_cost: <quota_cost cost?> }",
    ),
    // The arguments of `capability start` itself, which cannot go with a built-in workflow.
    (
        "NoExtension",
        "name: None, set: [], flags: GoalFlags { goal_text: None, from: None, write_scope: [], \
         protect: [], non_goal: [], validation_command: None, accept: [], criterion: [], \
         check_timeout: None, allow_command: [], guard_command: [], notify_command: None, \
         allow_relay: None, commit_turns: None, quota_compute: None, quota_window_hours: None, \
         quota_slot_minutes: None, quota_turns: None, quota_tokens: None, quota_cost: None }",
    ),
];

/// The ids of the release's global options. They were no part of the text.
pub const GLOBAL_OPTIONS: &[&str] = &[
    "project",
    "goal_id",
    "agent_id",
    "json",
    "format",
    "dry_run",
    "idempotency_key",
    "as_owner",
    "offline",
    "require_sync",
    "verbose",
];
