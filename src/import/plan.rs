//! A plan: todos in YAML, JSON or a Markdown checklist.

use crate::import::checklist;
use crate::import::document::{self, Names, Node, Value};
use crate::kernel::todo::plan::NewTodo;
use crate::model::{Invalid, Priority, Text};

#[derive(Debug, Default)]
pub struct Plan {
    pub todos: Vec<NewTodo>,
    /// Lines that looked like todos and are not added, with the reason.
    pub skipped: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Text,
    Key,
    After,
    Priority,
    Check,
    Scope,
    Capabilities,
    ReadOnly,
    For,
    NotBy,
    MaxTurns,
    ResumeWhen,
    Every,
}

const FIELDS: &Names<Field> = &[
    (Field::Text, &["text", "title", "todo", "task"]),
    (Field::Key, &["key", "id"]),
    (Field::After, &["after", "depends_on"]),
    (Field::Priority, &["priority"]),
    (Field::Check, &["validation_command", "check"]),
    (
        Field::Scope,
        &[
            "required_write_scope",
            "required_write_scopes",
            "write_scope",
            "write_scopes",
        ],
    ),
    (
        Field::Capabilities,
        &[
            "required_capability",
            "required_capabilities",
            "capabilities",
        ],
    ),
    (Field::ReadOnly, &["read_only"]),
    (Field::For, &["for"]),
    (Field::NotBy, &["not_by_author_of"]),
    (Field::MaxTurns, &["max_turns"]),
    (Field::ResumeWhen, &["resume_when"]),
    (Field::Every, &["every"]),
];

/// `file_name` only breaks ties: people save YAML as `.txt`, and pipe it in.
pub fn parse(text: &str, file_name: &str) -> Result<Plan, Invalid> {
    let named = |endings: [&str; 2]| {
        endings
            .iter()
            .any(|ending| file_name.to_lowercase().ends_with(ending))
    };
    let text = document::unfenced(text);
    let is_field = |line: &str| {
        let field = line.trim_start_matches(['-', ' ']).split_once(": ");
        field.is_some_and(|(key, _)| {
            ["text", "key"]
                .iter()
                .any(|name| key.eq_ignore_ascii_case(name))
        })
    };
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#') && *line != "---");
    // A todo's text in YAML may hold a checklist of its own.
    let as_list = if named([".md", ".markdown"]) {
        !lines.next().is_some_and(is_field)
    } else {
        checklist::has_boxes(text) && !lines.any(is_field)
    };
    let plan = if as_list {
        from_list(text)?
    } else {
        Plan {
            todos: todos_in(&document::parse(text)?)?,
            skipped: vec![],
        }
    };
    require_todos(plan)
}

/// A plan that arrives inside another JSON document, as an extension's todos do.
pub fn from_json(json: &serde_json::Value) -> Result<Plan, Invalid> {
    require_todos(Plan {
        todos: todos_in(&Node::from_json(json))?,
        skipped: vec![],
    })
}

fn require_todos(plan: Plan) -> Result<Plan, Invalid> {
    match (&plan.todos[..], &plan.skipped[..]) {
        ([], []) => Err(Invalid::new(
            "it has no todos; write a list such as `- [ ] Survey the styles`",
        )),
        ([], _) => Err(Invalid::new("every todo in it is ticked already")),
        _ => Ok(plan),
    }
}

/// The texts of the unticked boxes in a program's output.
pub fn boxes_in(output: &str) -> Vec<String> {
    let items = checklist::items(document::unfenced(output)).unwrap_or_default();
    items
        .into_iter()
        .filter(|item| item.ticked == Some(false))
        .map(|item| item.text)
        .collect()
}

fn from_list(text: &str) -> Result<Plan, Invalid> {
    let (mut plan, has_boxes) = (Plan::default(), checklist::has_boxes(text));
    for item in checklist::items(text)? {
        match item.ticked {
            Some(true) => plan.skipped.push(format!("line {}: ticked", item.line)),
            None if has_boxes => plan.skipped.push(format!("line {}: no box", item.line)),
            _ => plan.todos.push(
                from_text(&item.text)
                    .map_err(|invalid| invalid.at(format!("line {}", item.line)))?,
            ),
        }
    }
    Ok(plan)
}

/// A text may start with its priority, as in `[P0] Survey the styles`.
pub fn from_text(text: &str) -> Result<NewTodo, Invalid> {
    let tagged = text
        .trim()
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
        .and_then(|(tag, rest)| Some((tag.parse().ok()?, rest)));
    let (priority, text) = tagged.unwrap_or((Priority::default(), text));
    Ok(NewTodo {
        priority,
        ..text.parse::<Text>()?.into()
    })
}

/// A list of todos, one todo, or `todos:` under a title.
pub(super) fn todos_in(node: &Node) -> Result<Vec<NewTodo>, Invalid> {
    const WRAPPER: &Names<bool> = &[
        (true, &["todos", "tasks", "plan"]),
        (false, &["title", "name"]),
    ];
    let wraps = |entries: &[Node]| {
        entries.iter().any(|entry| matches!(&entry.value, Value::List(items) if items.iter().any(|item| matches!(item.value, Value::Map(_)))))
    };
    match &node.value {
        Value::Scalar(_) => {
            Err(node.fault("a list of todos belongs here, one to a line, each starting with `- `"))
        }
        Value::Map(entries) => {
            match node
                .fields(WRAPPER)
                .map(|fields| fields.into_iter().find(|(is_list, _)| *is_list))
            {
                Ok(Some((_, list))) => todos_in(list),
                Err(fault) if wraps(entries) => Err(fault),
                _ => todo(node).map(|todo| vec![todo]),
            }
        }
        _ => node.items().map(todo).collect(),
    }
}

fn todo(node: &Node) -> Result<NewTodo, Invalid> {
    let text_of = |node: &Node| from_text(node.text()?).map_err(|invalid| node.fault(invalid.0));
    if !matches!(node.value, Value::Map(_)) {
        return text_of(node);
    }
    let fields = node.fields(FIELDS)?;
    let text = fields
        .iter()
        .find(|(field, _)| *field == Field::Text)
        .ok_or_else(|| node.fault("this todo has no `text`"))?;
    let mut todo = text_of(text.1)?;
    for (field, value) in fields {
        match field {
            Field::Text => {}
            Field::Key => todo.key = Some(value.text()?.to_owned()),
            Field::After => {
                let lists = value
                    .items()
                    .map(Node::text)
                    .collect::<Result<Vec<_>, _>>()?;
                todo.after = lists
                    .iter()
                    .flat_map(|list| list.split(','))
                    .map(|name| name.trim().to_owned())
                    .collect();
            }
            Field::Priority => {
                todo.priority = value
                    .one()
                    .or_else(|fault| format!("P{}", value.text()?).parse().or(Err(fault)))?
            }
            Field::Check => todo.validation_command = Some(value.one()?),
            Field::Scope => todo.write_scope = value.many()?,
            Field::Capabilities => todo.capabilities = value.many()?,
            Field::ReadOnly => todo.read_only = value.flag()?,
            Field::For => todo.meant_for = Some(value.one()?),
            Field::NotBy => todo.not_by_author_of = Some(value.text()?.to_owned()),
            Field::MaxTurns => todo.max_turns = Some(value.number()?),
            Field::ResumeWhen => todo.resume_when = Some(value.one()?),
            Field::Every => todo.every = Some(value.one()?),
        }
    }
    Ok(todo)
}
