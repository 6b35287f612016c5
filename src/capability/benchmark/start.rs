//! A benchmark's settings, and the goal that they make.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use crate::capability;
use crate::capability::benchmark::rule::{self, Better};
use crate::model::{CommandLine, Glob, Invalid, Span, Text, WorkflowConfig, excerpt};
use crate::ops::goal::NewGoal;
use crate::ops::{Context, Result};
use crate::view::render::Template;

const MAX_RUNS: usize = 50;
const MAX_PLATEAU: usize = 100;
const MAX_NAME_CHARS: usize = 40;

#[derive(Debug, Serialize)]
pub struct Settings {
    pub metric: Text,
    pub better: Better,
    pub target: Option<f64>,
    pub runs: usize,
    pub plateau: usize,
    /// In percent of the best median.
    pub min_gain: f64,
}

impl Settings {
    pub(super) fn of(workflow: &WorkflowConfig) -> std::result::Result<Self, Invalid> {
        let settings = Self {
            metric: workflow.setting("metric")?,
            better: workflow.setting("better")?,
            target: workflow
                .settings
                .contains_key("target")
                .then(|| workflow.setting("target"))
                .transpose()?,
            runs: workflow.setting("runs")?,
            plateau: workflow.setting("plateau")?,
            min_gain: workflow.setting("min_gain")?,
        };
        Err(Invalid(if !(1..=MAX_RUNS).contains(&settings.runs) {
            format!("--runs is from 1 to {MAX_RUNS}")
        } else if !(1..=MAX_PLATEAU).contains(&settings.plateau) {
            format!("--plateau is from 1 to {MAX_PLATEAU}")
        } else if !(0.0..100.0).contains(&settings.min_gain) {
            "--min-gain is a percentage, from 0 to below 100".to_owned()
        } else if !settings.target.is_none_or(rule::is_measurement) {
            "--target is a finite number".to_owned()
        } else if excerpt(&settings.metric, MAX_NAME_CHARS) != *settings.metric {
            format!("--metric is a name of at most {MAX_NAME_CHARS} characters, on one line")
        } else {
            return Ok(settings);
        }))
    }

    fn workflow(&self, command: CommandLine) -> std::result::Result<WorkflowConfig, Invalid> {
        let always = [
            ("metric", self.metric.to_string()),
            ("better", self.better.to_string()),
            ("runs", self.runs.to_string()),
            ("plateau", self.plateau.to_string()),
            ("min_gain", self.min_gain.to_string()),
        ];
        let all = always
            .into_iter()
            .chain(self.target.map(|target| ("target", target.to_string())));
        let settings = all
            .map(|(name, value)| (name.to_owned(), Text::clipped(&value)))
            .collect();
        let capability = crate::capability::benchmark::CAPABILITY.name.parse()?;
        let workflow = WorkflowConfig {
            name: capability,
            settings,
            commands: vec![command],
            cadence: Span::minutes(1),
        };
        Self::of(&workflow).map(|_| workflow)
    }
}

pub(super) fn command(workflow: &WorkflowConfig) -> std::result::Result<&CommandLine, Invalid> {
    workflow
        .commands
        .first()
        .ok_or_else(|| Invalid::new("the goal has no command to measure with"))
}

/// The files and folders that a command names, and what they link to. A folder that holds a write scope is left out.
fn named_in(command: &str, top: &Path, scope: &[Glob]) -> BTreeSet<Glob> {
    let pieces = command.split(|c: char| c.is_whitespace() || ";&|()<>='\"`".contains(c));
    let pieces = pieces.chain(command.split(['\'', '"'])).map(str::to_owned);
    let words = shlex::split(command)
        .into_iter()
        .flatten()
        .chain(pieces)
        .filter(|word| !word.is_empty());
    let top = top.canonicalize().unwrap_or_else(|_| top.to_owned());
    let paths = words
        .map(|word| top.join(word))
        .filter_map(|path| Some([path.canonicalize().ok()?, path]))
        .flatten();
    let glob = |path: std::path::PathBuf| {
        let glob: Glob = path.strip_prefix(&top).ok()?.to_str()?.parse().ok()?;
        (path.is_file() || !scope.iter().any(|scope| glob.covers(scope))).then_some(glob)
    };
    paths.filter_map(glob).collect()
}

#[derive(Serialize)]
struct Plan<'a> {
    settings: &'a Settings,
    command: &'a CommandLine,
    protect: BTreeSet<Glob>,
    check: Option<CommandLine>,
}

pub fn goal(
    ctx: &Context,
    command: &CommandLine,
    settings: &Settings,
    given: NewGoal,
) -> Result<NewGoal> {
    let (workflow, scope) = (
        settings.workflow(command.clone())?,
        given.terms.write_scope.as_deref().unwrap_or_default(),
    );
    let protect = named_in(command, ctx.workspace()?.top, scope);
    if scope.is_empty() {
        return Err(
            Invalid::new("say what experiments may change, as in --write-scope 'src/**'").into(),
        );
    } else if scope
        .iter()
        .all(|scope| protect.iter().any(|glob| glob.covers(scope)))
    {
        let problem = "the command names all of the write scope, and what it names is protected; put it in a script";
        return Err(Invalid::new(problem).into());
    }
    let check = given
        .terms
        .validation_command
        .iter()
        .flatten()
        .next()
        .cloned();
    capability::goal(
        Template::BenchmarkGoal,
        &Plan {
            settings,
            command,
            protect,
            check,
        },
        workflow,
        given,
    )
}
