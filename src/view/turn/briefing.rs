//! What an agent is told when its conversation starts, or has been compacted.

use serde::Serialize;

use crate::kernel::GoalState;
use crate::kernel::goal::audit;
use crate::model::Text;
use crate::view::error::Result;
use crate::view::goal::TodoCounts;
use crate::view::render::{Screen, Template};
use crate::view::{Finish, Page, ShouldRun, View};

const MAX_GOALS: usize = 3;

#[derive(Serialize)]
struct Briefing<'a> {
    goals: Vec<Outline<'a>>,
    #[serde(flatten)]
    page: Page,
    /// Of the turn that the conversation holds, which a compaction may have lost.
    packet: Option<String>,
}

#[derive(Serialize)]
struct Outline<'a> {
    objective: &'a Text,
    todos: TodoCounts,
    #[serde(flatten)]
    decision: ShouldRun,
}

impl<'a> View<'a> {
    /// None if no goal is unfinished.
    pub fn briefing(&self) -> Result<Option<String>> {
        let unfinished = || {
            self.snapshot
                .state
                .goals
                .iter()
                .filter(|goal| !audit::finished(goal))
        };
        let outline = |goal: &'a GoalState| Outline {
            objective: &goal.goal.objective,
            todos: TodoCounts::of(goal),
            decision: self.should_run(goal),
        };
        let mut goals: Vec<Outline> = unfinished().map(outline).collect();
        goals.sort_by_key(|goal| !goal.decision.should_run);
        let held =
            unfinished().find_map(|goal| Some((goal, self.board(goal).callers_claims().next()?)));
        let packet = held
            .map(|(goal, todo)| self.packet(goal, todo, Finish::by_command(None)))
            .transpose()?;
        let briefing = Briefing {
            page: Page::cut(&mut goals, MAX_GOALS),
            goals,
            packet,
        };
        Ok((briefing.page.total > 0)
            .then(|| {
                self.overrides()
                    .render(Template::Briefing, &briefing, Screen::PLAIN)
            })
            .transpose()?)
    }
}
