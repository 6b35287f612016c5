//! Watching over a running host: telling others what it does, and seeing when it must stop.

use crate::kernel::turn::hosted;
use crate::model::{GoalId, Oid, Todo, Usage, excerpt, scrub};
use crate::ops::{Context, Result};
use crate::runner::turn::{OnTurnEvent, TurnEvent};
use crate::store::{Activity, LocalRecord, STATE_REF};

const LAST_LINE_CHARS: usize = 200;

pub(super) struct Watch<'a> {
    pub ctx: &'a Context,
    pub goal: &'a GoalId,
    pub todo: &'a Todo,
    pub activity: Activity,
    /// What the turn had used under a runner that was killed.
    pub earlier_usage: Usage,
    /// The state that was last looked at. While the tip is the same, nothing need be read.
    pub tip: Option<Oid>,
    pub report: OnTurnEvent<'a>,
}

impl Watch<'_> {
    /// Returns a reason to stop the host. Trouble with the clone is none: the turn's end will meet it.
    pub fn check_in(&mut self, last_line: &str, usage: Usage) -> Option<&'static str> {
        if let Err(error) = self.note(last_line, usage) {
            tracing::debug!(%error, "the host's activity was not saved");
        }
        (self.report)(TurnEvent::Working {
            goal: self.goal,
            todo: self.todo,
            activity: &self.activity,
            for_time: self.ctx.now().since(self.activity.started_at),
        });
        self.reason_to_stop().ok().flatten()
    }

    pub fn save(&self) -> Result<()> {
        let record = LocalRecord::Activity(&self.ctx.caller.place.worktree);
        Ok(self.ctx.store.local.save(record, &self.activity)?)
    }

    fn note(&mut self, last_line: &str, usage: Usage) -> Result<()> {
        let before = self.activity.clone();
        let shown = excerpt(
            &scrub(&self.ctx.workspace()?.tidy(last_line)),
            LAST_LINE_CHARS,
        );
        if !shown.is_empty() && before.last_line.as_ref() != Some(&shown) {
            self.activity.last_line = Some(shown);
            self.activity.last_at = self.ctx.now();
        }
        self.activity.usage = self.earlier_usage.plus(usage);
        if self.activity == before {
            return Ok(());
        }
        self.save()
    }

    fn reason_to_stop(&mut self) -> Result<Option<&'static str>> {
        let tip = self.ctx.store.repo.read_ref(STATE_REF)?;
        if tip == self.tip {
            return Ok(None);
        }
        let snapshot = self.ctx.read()?;
        self.tip = tip;
        let (goal, todo) = snapshot.state.find_todo(None, self.todo.id.into())?;
        Ok(hosted::reason_to_stop(goal, todo, self.activity.turn_id))
    }
}
