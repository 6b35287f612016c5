//! Prints a patch as git would: on a terminal, in colour and through the user's pager.

use std::io::Write;
use std::process::Stdio;

use crate::cli::output::ui::Ui;
use crate::cli::{ExitStatus, Outcome};
use crate::model::printable;
use crate::ops::Context;
use crate::ops::turn::changes::diff::DiffTurnResponse;

pub fn show(ui: &mut Ui, ctx: &Context, diff: &DiffTurnResponse) -> Outcome {
    let is_terminal = ctx.env().stdout_is_terminal;
    let mut screen = ui.screen;
    if screen.colour {
        let setting = ctx
            .store
            .repo
            .git(["config", "--get-colorbool", "color.diff", "true"]);
        screen.colour = !setting.text().is_ok_and(|value| value == "false");
    }
    let mut text = screen.paint(&diff.heading(), "yellow") + "\n";
    // In a pipe the patch may be on its way to `git apply`, which needs its line endings.
    text += &screen.paint_patch(&diff.patch.text, !is_terminal);
    for remark in &diff.remarks {
        text += &format!("{}\n", printable(remark));
    }
    if is_terminal && page(ctx, &text) {
        return Ok(ExitStatus::Success);
    }
    ui.print(&text)
}

/// Returns whether a pager has shown the text.
fn page(ctx: &Context, text: &str) -> bool {
    let env = ctx.env();
    let pager = ctx
        .store
        .repo
        .git(["var", "GIT_PAGER"])
        .text()
        .unwrap_or_default();
    if pager.is_empty() || pager == "cat" {
        return false;
    }
    let mut command = env.command("sh", &env.cwd);
    command.args(["-c", &pager]).stdin(Stdio::piped());
    // These are the settings that git gives its pagers.
    for (name, value) in [("LESS", "FRX"), ("LV", "-c")] {
        if env.var(name).is_none() {
            command.env(name, value);
        }
    }
    let Ok(mut child) = command.spawn() else {
        return false;
    };
    if let Some(mut input) = child.stdin.take() {
        // The reader may quit before the end.
        let _ = input.write_all(text.as_bytes());
    }
    const NOT_FOUND: i32 = 127;
    child
        .wait()
        .is_ok_and(|status| status.code() != Some(NOT_FOUND))
}
