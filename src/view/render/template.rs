//! The built-in templates, which are compiled into the program from `templates/`.
//!
//! A template's name is public: projects override and include templates by name, and
//! `template show` takes it. So a name never changes, even if its file moves to another folder.

macro_rules! templates {
    ($($variant:ident = $name:literal $(in $folder:literal)?),+ $(,)?) => {
        /// A built-in template that code can fill.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Template {
            $($variant),+
        }

        impl Template {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }

        /// The built-in text of a template, or of a part that templates include.
        pub fn source(name: &str) -> Option<&'static str> {
            match name {
                $($name => Some(include_str!(
                    concat!("../../../templates/", $($folder, "/",)? $name)
                )),)+
                _ => part(name),
            }
        }
    };
}

templates! {
    Audit = "audit.txt" in "goal",
    BenchmarkGoal = "capability/benchmark.yaml",
    BenchmarkTodo = "capability/benchmark-todo.md",
    Blame = "blame.txt" in "code",
    Briefing = "briefing.md" in "hook",
    Capabilities = "capabilities.txt" in "capability",
    Capability = "capability.txt" in "capability",
    Conflicts = "conflicts.txt" in "share",
    Continue = "continue.md" in "hook",
    Cron = "schedule/cron.txt",
    Denial = "denial.md" in "hook",
    News = "news.md" in "hook",
    Diagnose = "diagnose.txt" in "goal",
    Diff = "diff.txt" in "store",
    Doctor = "doctor.txt" in "store",
    Gate = "gate.txt" in "gate",
    Gates = "gates.txt" in "gate",
    Goal = "goal.txt" in "goal",
    Goals = "goals.txt" in "goal",
    Handoff = "handoff.md" in "turn",
    Heartbeat = "heartbeat.txt" in "turn",
    HeartbeatPrompt = "heartbeat-prompt.md" in "turn",
    History = "history.txt" in "store",
    Imported = "imported.txt" in "goal",
    IssueFix = "capability/issue-fix.yaml",
    Keys = "keys.txt" in "share",
    Launchd = "schedule/launchd.plist",
    Monitors = "monitors.txt" in "todo",
    Packet = "packet.md" in "turn",
    PrReview = "capability/pr-review.yaml",
    PrReviewTodo = "capability/pr-review-todo.txt",
    Quota = "quota.txt" in "goal",
    QuotaPlan = "quota-plan.txt" in "goal",
    Repair = "repair.txt" in "store",
    ReviewHtml = "review.html" in "code",
    ReviewMarkdown = "review.md" in "code",
    ReviewText = "review.txt" in "code",
    ReviewTurn = "review-turn.md" in "turn",
    Settled = "settled.txt" in "turn",
    ShouldRun = "should-run.txt" in "turn",
    Spend = "spend.txt" in "goal",
    Started = "started.txt" in "goal",
    Status = "status.txt" in "goal",
    StatusAll = "status-all.txt" in "goal",
    StatusPublic = "status-public.txt" in "goal",
    Sync = "sync.txt" in "share",
    Systemd = "schedule/systemd.service",
    Todo = "todo.txt" in "todo",
    Todos = "todos.txt" in "todo",
    Turns = "turns.txt" in "turn",
    Undone = "undone.txt" in "turn",
}

fn part(name: &str) -> Option<&'static str> {
    match name {
        "parts/access.txt" => Some(include_str!("../../../templates/parts/access.txt")),
        "parts/budget.txt" => Some(include_str!("../../../templates/parts/budget.txt")),
        "parts/evidence.txt" => Some(include_str!("../../../templates/parts/evidence.txt")),
        "parts/news.txt" => Some(include_str!("../../../templates/parts/news.txt")),
        "parts/original-tests.txt" => {
            Some(include_str!("../../../templates/parts/original-tests.txt"))
        }
        "parts/review.txt" => Some(include_str!("../../../templates/parts/review.txt")),
        "parts/terms.txt" => Some(include_str!("../../../templates/parts/terms.txt")),
        _ => None,
    }
}
