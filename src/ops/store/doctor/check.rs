//! One line of the report that `doctor` gives.

use serde::Serialize;

use crate::model::{Explain, Hint, NextStep, word_enum};
use crate::view::next_step::command_line;

word_enum! {
    /// How a check came out. Only `Fail` makes `doctor` exit with 1.
    Health { Ok = "ok", Warn = "warn", Fail = "fail" }
}

/// One thing that `doctor` looked at, and what it found.
#[derive(Serialize)]
pub struct HealthCheck {
    pub name: &'static str,
    pub status: Health,
    pub detail: String,
    /// What to run or do about it.
    pub hint: Option<String>,
}

impl HealthCheck {
    pub fn new(name: &'static str, status: Health, detail: impl ToString) -> Self {
        Self {
            name,
            status,
            detail: detail.to_string(),
            hint: None,
        }
    }

    pub fn with_hint(self, hint: String) -> Self {
        Self {
            hint: Some(hint),
            ..self
        }
    }

    /// A check that shows an error, with the error's next step unless that is `doctor` itself.
    pub(super) fn of_error(name: &'static str, status: Health, error: &dyn Explain) -> Self {
        let check = Self::new(name, status, error);
        match error.explain().hint {
            Hint::Run(next) if next.step != NextStep::Doctor => {
                check.with_hint(command_line(&next))
            }
            _ => check,
        }
    }
}
