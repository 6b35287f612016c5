//! The dashboard as HTML.
//!
//! A project cannot override these templates, because an agent could then put a script on the
//! owner's page. Every value is escaped as it is printed.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Output, State, Value};
use serde::Serialize;

use crate::model::{Time, clip, printable};
use crate::view::dashboard::Dashboard;
use crate::view::render::{TemplateError, add_wording_filters};

pub const STYLE: &str = include_str!("../../../templates/dashboard/page.css");
pub const SCRIPT: &str = include_str!("../../../templates/dashboard/live.js");

const TEMPLATES: [(&str, &str); 6] = [
    (
        "page.html",
        include_str!("../../../templates/dashboard/page.html"),
    ),
    (
        "parts.html",
        include_str!("../../../templates/dashboard/parts.html"),
    ),
    (
        "gate.html",
        include_str!("../../../templates/dashboard/gate.html"),
    ),
    (
        "goal.html",
        include_str!("../../../templates/dashboard/goal.html"),
    ),
    (
        "figures.html",
        include_str!("../../../templates/dashboard/figures.html"),
    ),
    (
        "budget.txt",
        include_str!("../../../templates/parts/budget.txt"),
    ),
];

/// The values of `page.html`.
#[derive(Serialize)]
pub struct HtmlPage<'a> {
    /// The name of the repository's folder.
    pub project: &'a str,
    pub at: Time,
    pub body: PageBody<'a>,
    /// None in an export.
    pub live: Option<&'a LivePage>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum PageBody<'a> {
    State(Box<Dashboard<'a>>),
    /// The repository has no state yet.
    Unconnected,
    /// The state cannot be read, and this command may help.
    Trouble {
        error: String,
        command: String,
    },
}

/// What a served page needs in order to refresh itself, and to send answers.
#[derive(Serialize)]
pub struct LivePage {
    pub token: String,
    /// The page refreshes when the server's version differs from this.
    pub version: String,
    pub allow_answers: bool,
}

impl HtmlPage<'_> {
    pub fn html(&self) -> Result<String, TemplateError> {
        let name = "page.html";
        let fill = || environment()?.get_template(name)?.render(Serde(self));
        fill().map_err(|cause| TemplateError { name, cause })
    }
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut env = Environment::new();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .build()?;
    env.set_syntax(syntax);
    env.set_auto_escape_callback(|_| AutoEscape::Html);
    env.set_formatter(print_escaped);
    env.add_global("style", Value::from_safe_string(STYLE.to_owned()));
    env.add_filter("amount", amount);
    env.add_filter("clip", |text: String, max: usize| {
        clip(&text, max).into_owned()
    });
    add_wording_filters(&mut env);
    for (name, source) in TEMPLATES {
        env.add_template(name, source)?;
    }
    Ok(env)
}

/// Prints nothing for a missing value, and makes text harmless before it is escaped.
fn print_escaped(
    out: &mut Output,
    state: &mut State,
    value: &Value,
) -> Result<(), minijinja::Error> {
    if value.is_none() {
        return Ok(());
    }
    if let Some(text) = value.as_str()
        && !value.is_safe()
    {
        let harmless = Value::from(&*printable(text));
        return minijinja::escape_formatter(out, state, &harmless);
    }
    minijinja::escape_formatter(out, state, value)
}

/// A number in few digits: `12`, `0.75`, `48.2k`, `1.5M`.
fn amount(value: f64) -> String {
    let in_units = |unit: f64| (value / unit * 10.0).round() / 10.0;
    if value.abs() >= 1e9 {
        format!("{}G", in_units(1e9))
    } else if value.abs() >= 1e6 {
        format!("{}M", in_units(1e6))
    } else if value.abs() >= 1e4 {
        format!("{}k", in_units(1e3))
    } else {
        // Adding zero turns -0 into 0.
        ((value * 100.0).round() / 100.0 + 0.0).to_string()
    }
}
