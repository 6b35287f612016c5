//! `doctor`.

use crate::cli::ui::object;
use crate::cli::{Outcome, Session};
use crate::model::ErrorCode;
use crate::ops::store::doctor::{self, Health};
use crate::view::render::Template;

pub fn doctor(session: &mut Session) -> Outcome {
    let checks = doctor::doctor(&session.env, &session.options);
    let failed = checks.iter().find(|check| check.status == Health::Fail);
    let refusal = failed.map(|check| object!({ "error_code": ErrorCode::Unhealthy, "error": check.detail, "hint": check.hint.as_deref().unwrap_or("loopx doctor") }));
    session.ui.verdict(
        failed.is_none(),
        &object!({ "checks": checks }, refusal),
        Template::Doctor,
    )
}
