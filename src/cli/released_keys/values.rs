//! Single values, spelled as release 0.1.0's `Debug` spelled them.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use crate::capability::benchmark::Better;
use crate::capability::provider::github::Reference;
use crate::model::{
    AgentId, Capability, CommandLine, Compute, ConflictId, Cost, GateId, Glob, GoalId, Id,
    Milestone, Prefix, Priority, Quota, ResumeWhen, Span, Status, Text, TodoId, TurnId,
    WorkflowName,
};

/// Parses an argument as the kind that a template names, and spells it. The release hashed parsed
/// values, so `--every 60m` and `--every 1h` are the same call.
pub fn of_kind(kind: &str, raw: &OsStr) -> Option<String> {
    if kind == "path" {
        return Some(format!("{:?}", Path::new(raw)));
    }
    let raw = raw.to_str()?;
    let spelled = match kind {
        "string" => string(raw),
        "bool" => parse::<bool>(raw)?.to_string(),
        "integer" => parse::<u64>(raw)?.to_string(),
        "float" => format!("{:?}", parse::<f64>(raw)?),
        "text" => text(&parse(raw)?),
        "command" => command(&parse(raw)?),
        "glob" => glob(&parse(raw)?),
        "goal" => goal_id(&parse(raw)?),
        "agent" => agent(&parse(raw)?),
        "capability" => capability(&parse(raw)?),
        "workflow" => named_string("Capability", &parse::<WorkflowName>(raw)?),
        "branch" => named_string("Branch", raw),
        "todo" => prefix::<TodoId>("TodoId", parse(raw)?),
        "turn" => prefix::<TurnId>("TurnId", parse(raw)?),
        "gate" => prefix::<GateId>("GateId", parse(raw)?),
        "conflict" => prefix::<ConflictId>("ConflictId", parse(raw)?),
        "priority" => variant(parse::<Priority>(raw)?),
        "status" => variant(parse::<Status>(raw)?),
        "better" => variant(parse::<Better>(raw)?),
        "span" => span(parse(raw)?),
        "seconds_or_span" => span(parse(raw).map(Span::seconds).or_else(|| parse(raw))?),
        "compute" => compute(parse(raw)?),
        "cost" => cost(parse(raw)?),
        "resume_when" => resume_when(parse(raw)?),
        "reference" => reference(parse(raw)?)?,
        "setting" => setting(raw)?,
        _ => return None,
    };
    Some(spelled)
}

fn parse<T: FromStr>(raw: &str) -> Option<T> {
    raw.parse().ok()
}

pub fn option(value: Option<impl Display>) -> String {
    match value {
        Some(value) => format!("Some({value})"),
        None => "None".to_owned(),
    }
}

pub fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

/// A struct with named fields.
pub fn record(name: &str, fields: &[(&str, String)]) -> String {
    let fields: Vec<String> = fields
        .iter()
        .map(|(field, value)| format!("{field}: {value}"))
        .collect();
    format!("{name} {{ {} }}", fields.join(", "))
}

pub fn string(value: &str) -> String {
    format!("{value:?}")
}

fn named_string(name: &str, value: &str) -> String {
    format!("{name}({value:?})")
}

pub fn text(value: &Text) -> String {
    named_string("Text", value)
}

pub fn command(value: &CommandLine) -> String {
    named_string("CommandLine", value)
}

pub fn glob(value: &Glob) -> String {
    named_string("Glob", value)
}

pub fn goal_id(value: &GoalId) -> String {
    named_string("GoalId", value)
}

pub fn agent(value: &AgentId) -> String {
    named_string("AgentId", value)
}

pub fn capability(value: &Capability) -> String {
    named_string("Capability", value)
}

/// A variant of an enum of single words. Each was named as its word, with a capital.
pub fn variant(word: impl Display) -> String {
    let mut name = word.to_string();
    name[..1].make_ascii_uppercase();
    name
}

pub fn span(value: Span) -> String {
    format!("Span({})", value.as_seconds())
}

pub fn compute(value: Compute) -> String {
    let quota = Quota {
        compute: Some(value),
        ..Quota::default()
    };
    let share: f64 = quota.compute();
    format!("Compute({share:?})")
}

pub fn cost(value: Cost) -> String {
    let amount: f64 = value.amount();
    format!("Cost({amount:?})")
}

fn prefix<I: Id>(id_name: &str, value: Prefix<I>) -> String {
    let lowest = value.lowest().bits();
    // A prefix is displayed as the id's kind, `_` and the digits that were given.
    let digits = value.to_string().len() - I::PREFIX.len() - 1;
    format!("Prefix {{ lowest: {id_name}({lowest}), digits: {digits} }}")
}

pub fn resume_when(value: ResumeWhen) -> String {
    match value {
        ResumeWhen::TodoDone(todo) => format!("TodoDone({})", prefix("TodoId", todo)),
        ResumeWhen::MonitorChanged(todo) => format!("MonitorChanged({})", prefix("TodoId", todo)),
        ResumeWhen::At(time) => format!("At(Time({}))", time.millis()),
        ResumeWhen::Happened(Milestone::PrMerged(number)) => {
            format!("Happened(PrMerged({number}))")
        }
    }
}

fn reference(Reference { repo, number }: Reference) -> Option<String> {
    let repo = match repo {
        Some(repo) => Some(repository(&repo.to_string())?),
        None => None,
    };
    let fields = [("repo", option(repo)), ("number", number.to_string())];
    Some(record("Reference", &fields))
}

/// `path` is `[HOST/]OWNER/NAME`.
fn repository(path: &str) -> Option<String> {
    let mut parts = path.rsplit('/').map(string);
    let name = parts.next()?;
    let owner = parts.next()?;
    let host = option(parts.next());
    let fields = [("host", host), ("owner", owner), ("name", name)];
    Some(record("Repo", &fields))
}

/// `raw` is `NAME=VALUE`.
fn setting(raw: &str) -> Option<String> {
    let (name, value) = raw.split_once('=')?;
    let name: WorkflowName = parse(name)?;
    Some(format!("({}, {})", string(&name), text(&parse(value)?)))
}
