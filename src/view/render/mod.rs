//! Fills the templates. Every value is made harmless on its way in, so only a filter can colour the terminal.

pub mod escape;
pub mod overrides;
mod wording;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use self::wording::{Rendered, Renderer, Wording, Words};
use crate::kernel::turn::STALL_AFTER;
use crate::model::{Time, clip, counted, excerpt, figure, printable};

/// No filter makes a line wider, whatever a project's template asks for.
pub(super) const MAX_COLUMNS: usize = 30_000;

macro_rules! templates {
    ($($variant:ident = $file:literal),+ $(,)?) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Template {
            $($variant),+
        }

        impl Template {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $file),+ }
            }
        }

        /// The built-in text of a template, or of a part that templates include.
        pub fn source(name: &str) -> Option<&'static str> {
            match name {
                $($file => Some(include_str!(concat!("../../../templates/", $file))),)+
                "parts/evidence.txt" => Some(include_str!("../../../templates/parts/evidence.txt")),
                "parts/budget.txt" => Some(include_str!("../../../templates/parts/budget.txt")),
                "parts/review.txt" => Some(include_str!("../../../templates/parts/review.txt")),
                "parts/terms.txt" => Some(include_str!("../../../templates/parts/terms.txt")),
                _ => None,
            }
        }
    };
}

templates! {
    Audit = "audit.txt",
    BenchmarkGoal = "capability/benchmark.yaml",
    BenchmarkTodo = "capability/benchmark-todo.md",
    Briefing = "briefing.md",
    Capabilities = "capabilities.txt",
    Capability = "capability.txt",
    Conflicts = "conflicts.txt",
    Continue = "continue.md",
    Cron = "schedule/cron.txt",
    Denial = "denial.md",
    Diagnose = "diagnose.txt",
    Diff = "diff.txt",
    Doctor = "doctor.txt",
    Gate = "gate.txt",
    Gates = "gates.txt",
    Goal = "goal.txt",
    Goals = "goals.txt",
    Handoff = "handoff.md",
    Heartbeat = "heartbeat.txt",
    HeartbeatPrompt = "heartbeat-prompt.md",
    History = "history.txt",
    Imported = "imported.txt",
    IssueFix = "capability/issue-fix.yaml",
    Keys = "keys.txt",
    Launchd = "schedule/launchd.plist",
    Monitors = "monitors.txt",
    Packet = "packet.md",
    PrReview = "capability/pr-review.yaml",
    PrReviewTodo = "capability/pr-review-todo.txt",
    Quota = "quota.txt",
    QuotaPlan = "quota-plan.txt",
    Repair = "repair.txt",
    ReviewHtml = "review.html",
    ReviewMarkdown = "review.md",
    Settled = "settled.txt",
    ShouldRun = "should-run.txt",
    Started = "started.txt",
    Status = "status.txt",
    StatusAll = "status-all.txt",
    StatusPublic = "status-public.txt",
    Sync = "sync.txt",
    Systemd = "schedule/systemd.service",
    Todo = "todo.txt",
    Todos = "todos.txt",
}

/// Where the text is going.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub colour: bool,
    pub width: usize,
}

impl Screen {
    /// A pipe, a file or an agent.
    pub const PLAIN: Self = Self {
        colour: false,
        width: 120,
    };

    /// `style` is a colour, or a word whose meaning has one.
    pub fn paint(self, text: &str, style: &str) -> String {
        let code = match style.trim() {
            "bold" => "1",
            "dim" | "done" | "superseded" | "withdrawn" | "finished" => "2",
            "red" | "fail" | "rejected" | "blocked" | "blocked_health" => "31",
            "green"
            | "ok"
            | "verified"
            | "approved"
            | "answered"
            | "eligible"
            | "terminal_no_followup"
            | "ready" => "32",
            "yellow" | "warn" | "asserted" | "operator_gate" | "throttled" | "paused" | "gated"
            | "proposed" => "33",
            "cyan" | "observed" | "claimed" => "36",
            _ => "",
        };
        let text = printable(text);
        if self.colour && !code.is_empty() {
            format!("\x1b[{code}m{text}\x1b[0m")
        } else {
            text.into_owned()
        }
    }
}

/// One line of at most `width` columns. A CJK character takes two.
fn fit(text: &str, width: usize) -> String {
    let line = excerpt(text, width.min(MAX_COLUMNS) * 2);
    if line.width() <= width {
        return line;
    }
    let mut used = 1;
    let kept = line.chars().take_while(|c| {
        used += c.width().unwrap_or(0);
        used <= width
    });
    kept.collect::<String>().trim_end().to_owned() + "…"
}

fn pad(text: &str, width: usize) -> String {
    let line = fit(text, width);
    format!(
        "{line}{:1$}",
        "",
        width.min(MAX_COLUMNS).saturating_sub(line.width())
    )
}

/// An id or a commit, to 8 hex digits.
pub(super) fn short(id: &str) -> String {
    id.chars()
        .take(id.find('_').map_or(0, |at| at + 1) + 8)
        .collect()
}

/// The filters that text and the dashboard have in common.
pub(super) fn add_wording_filters(env: &mut Environment) {
    env.add_filter("short", |id: String| short(&id));
    env.add_filter("time", |time: String| {
        time.parse().map_or(time, Time::brief)
    });
    env.add_filter("figure", figure);
    env.add_filter("counted", |count: usize, noun: String| {
        counted(count, &noun)
    });
}

pub(super) fn environment(screen: Screen) -> Environment<'static> {
    let mut env = Environment::new();
    if let Ok(syntax) = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build()
    {
        env.set_syntax(syntax);
    }
    env.set_loader(|name| Ok(source(name).map(str::to_owned)));
    env.set_auto_escape_callback(|_| minijinja::AutoEscape::None);
    env.set_formatter(|out, _, value| {
        let text = if value.is_none() {
            String::new()
        } else {
            value.to_string()
        };
        Ok(out.write_str(&if value.is_safe() {
            text.as_str().into()
        } else {
            printable(&text)
        })?)
    });
    env.add_global("width", screen.width);
    env.add_global("strike_limit", STALL_AFTER);
    env.add_filter("paint", move |text: String, style: Option<String>| {
        Value::from_safe_string(screen.paint(&text, style.as_deref().unwrap_or(&text)))
    });
    env.add_filter("fit", |text: String, width: isize| {
        fit(&text, width.max(20).unsigned_abs())
    });
    env.add_filter("pad", |text: String, width: usize| pad(&text, width));
    env.add_filter("columns", |text: String| text.width());
    // Later lines are indented, so that a user's text cannot pass for a heading of ours.
    env.add_filter("block", |text: String, max: usize, indent: usize| {
        clip(&text, max).replace('\n', &format!("\n{:1$}", "", indent.min(80)))
    });
    crate::view::render::escape::add_filters(&mut env);
    // For templates of YAML, which reads a JSON string as it is.
    env.add_filter("json", |text: String| {
        serde_json::Value::from(printable(&text)).to_string()
    });
    add_wording_filters(&mut env);
    env
}

/// A built-in template could not be filled. That is a fault in loopx, not in the caller's input.
#[derive(Debug, thiserror::Error)]
#[error("the built-in template {name} failed, which is a fault in loopx: {cause}")]
pub struct TemplateError {
    pub name: &'static str,
    pub cause: minijinja::Error,
}

/// Fills a built-in template, whatever the worktree holds. `Overrides` has the project's own.
pub fn render(
    template: Template,
    value: &impl Serialize,
    screen: Screen,
) -> Result<String, TemplateError> {
    let name = template.name();
    environment(screen)
        .get_template(name)
        .and_then(|template| template.render(Serde(value)))
        .map_err(|cause| TemplateError { name, cause })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_line_up() {
        assert_eq!(pad("深色模式", 10), "深色模式  ");
        assert_eq!(pad("深色模式支持", 10), "深色模式… ");
        assert_eq!(pad("dark\nmode", 10), "dark mode ");
    }
}
