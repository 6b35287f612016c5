//! The dashboard as HTML. A project cannot override these templates: an agent could then script the owner's page.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Value};
use serde::Serialize;

use crate::model::{Time, clip, printable};
use crate::view::dashboard::Dashboard;
use crate::view::render::add_wording_filters;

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

#[derive(Serialize)]
pub struct Page<'a> {
    pub project: &'a str,
    pub at: Time,
    pub body: Body<'a>,
    /// None in an export.
    pub live: Option<Live<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Body<'a> {
    State(Box<Dashboard<'a>>),
    Unconnected,
    Trouble { error: String, command: String },
}

#[derive(Clone, Copy, Serialize)]
pub struct Live<'a> {
    pub token: &'a str,
    pub version: &'a str,
    pub allow_answers: bool,
}

/// `12`, `0.75`, `48.2k`, `1.5M`.
fn amount(value: f64) -> String {
    let units = [(1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")];
    match units.into_iter().find(|(from, ..)| value.abs() >= *from) {
        Some((_, unit, suffix)) => format!("{}{suffix}", (value / unit * 10.0).round() / 10.0),
        None => ((value * 100.0).round() / 100.0 + 0.0).to_string(),
    }
}

impl Page<'_> {
    fn render(&self) -> Result<String, minijinja::Error> {
        let mut env = Environment::new();
        env.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .build()?,
        );
        env.set_auto_escape_callback(|_| AutoEscape::Html);
        env.set_formatter(|out, state, value| match value.as_str() {
            _ if value.is_none() => Ok(()),
            Some(text) if !value.is_safe() => {
                minijinja::escape_formatter(out, state, &Value::from(&*printable(text)))
            }
            _ => minijinja::escape_formatter(out, state, value),
        });
        env.add_global("style", Value::from_safe_string(STYLE.to_owned()));
        env.add_filter("amount", amount);
        env.add_filter("clip", |text: String, max: usize| {
            clip(&text, max).into_owned()
        });
        add_wording_filters(&mut env);
        TEMPLATES
            .into_iter()
            .try_for_each(|(name, source)| env.add_template(name, source))?;
        env.get_template("page.html")?.render(Serde(self))
    }

    pub fn html(&self) -> String {
        self.render().unwrap_or_else(|error| {
            format!(
                "The dashboard's template failed: {}\n",
                error.to_string().replace('<', "&lt;")
            )
        })
    }
}
