//! A plan: a list of todos to add, in YAML, JSON or a Markdown checklist.

use crate::import::node::{FieldKeys, GivenField, Node, NodeValue, keys};
use crate::import::{checklist, document};
use crate::kernel::todo::plan::NewTodo;
use crate::model::{Invalid, Priority, Text};

/// What was read from a plan. Reading fails unless there is at least one todo.
#[derive(Debug, Default)]
pub struct Plan {
    pub todos: Vec<NewTodo>,
    /// The lines that looked like todos and are not added, each with the reason.
    pub skipped: Vec<String>,
}

/// A field of one todo.
#[derive(Clone, Copy, PartialEq)]
enum TodoKey {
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
    MaxCost,
    ResumeWhen,
    Every,
}

const FIELDS: &[FieldKeys<TodoKey>] = &[
    keys(TodoKey::Text, &["text", "title", "todo", "task"]),
    keys(TodoKey::Key, &["key", "id"]),
    keys(TodoKey::After, &["after", "depends_on"]),
    keys(TodoKey::Priority, &["priority"]),
    keys(TodoKey::Check, &["validation_command", "check"]),
    keys(
        TodoKey::Scope,
        &[
            "required_write_scope",
            "required_write_scopes",
            "write_scope",
            "write_scopes",
        ],
    ),
    keys(
        TodoKey::Capabilities,
        &[
            "required_capability",
            "required_capabilities",
            "capabilities",
        ],
    ),
    keys(TodoKey::ReadOnly, &["read_only"]),
    keys(TodoKey::For, &["for"]),
    keys(TodoKey::NotBy, &["not_by_author_of"]),
    keys(TodoKey::MaxTurns, &["max_turns"]),
    keys(TodoKey::MaxCost, &["max_cost"]),
    keys(TodoKey::ResumeWhen, &["resume_when"]),
    keys(TodoKey::Every, &["every"]),
];

/// A field of a map that holds the list of todos.
#[derive(Clone, Copy, PartialEq)]
enum WrapperField {
    Todos,
    Title,
}

const WRAPPER_FIELDS: &[FieldKeys<WrapperField>] = &[
    keys(WrapperField::Todos, &["todos", "tasks", "plan"]),
    keys(WrapperField::Title, &["title", "name"]),
];

/// Reads a plan in any of its formats.
///
/// The text decides the format, and `file_name` only breaks ties: people save YAML as `.txt`, and
/// pipe it in.
pub fn parse(text: &str, file_name: &str) -> Result<Plan, Invalid> {
    let text = document::unfenced(text);
    if is_checklist(text, file_name) {
        return from_checklist(text);
    }
    from_node(&document::parse(text)?)
}

/// A plan that arrives inside another JSON document, as an extension's todos do.
pub fn from_json(json: &serde_json::Value) -> Result<Plan, Invalid> {
    from_node(&Node::from_json(json))
}

/// A todo from its text alone, which may start with a priority: `[P0] Survey the styles`.
pub fn from_text(text: &str) -> Result<NewTodo, Invalid> {
    let (priority, text) = split_priority(text.trim()).unwrap_or((Priority::default(), text));
    let mut todo = NewTodo::from(text.parse::<Text>()?);
    todo.priority = priority;
    Ok(todo)
}

/// The texts of the unticked boxes in a program's output.
pub fn boxes_in(output: &str) -> Vec<String> {
    let items = checklist::items(document::unfenced(output)).unwrap_or_default();
    items
        .into_iter()
        .filter(|item| item.checkbox == Some(checklist::Checkbox::Empty))
        .map(|item| item.text)
        .collect()
}

/// The priority of a text that starts with the likes of `[P0]`, and the rest of the text.
pub(super) fn split_priority(text: &str) -> Option<(Priority, &str)> {
    let (tag, rest) = text.strip_prefix('[')?.split_once(']')?;
    Some((tag.parse().ok()?, rest))
}

fn is_checklist(text: &str, file_name: &str) -> bool {
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#') && *line != "---");
    let file_name = file_name.to_lowercase();
    if file_name.ends_with(".md") || file_name.ends_with(".markdown") {
        return !lines.next().is_some_and(is_yaml_field);
    }
    // Boxes alone do not decide it: a todo's text in YAML may hold a checklist of its own.
    checklist::has_boxes(text) && !lines.any(is_yaml_field)
}

/// Whether a line is the `text:` or the `key:` of a todo in YAML.
fn is_yaml_field(line: &str) -> bool {
    let Some((key, _)) = line.trim_start_matches(['-', ' ']).split_once(": ") else {
        return false;
    };
    key.eq_ignore_ascii_case("text") || key.eq_ignore_ascii_case("key")
}

/// In a list with boxes, the unticked ones are the todos. In a list with none, every item is one.
fn from_checklist(text: &str) -> Result<Plan, Invalid> {
    // A plan that was copied from a web page has no-break spaces. In YAML they become plain too.
    let text = &text.replace('\u{a0}', " ");
    let has_boxes = checklist::has_boxes(text);
    let mut plan = Plan::default();
    for item in checklist::items(text)? {
        let place = format!("line {}", item.line);
        if item.checkbox == Some(checklist::Checkbox::Ticked) {
            plan.skipped.push(format!("{place}: ticked"));
        } else if item.checkbox.is_none() && has_boxes {
            plan.skipped.push(format!("{place}: no box"));
        } else {
            let todo = from_text(&item.text).map_err(|invalid| invalid.at(place))?;
            plan.todos.push(todo);
        }
    }
    require_todos(plan)
}

fn from_node(node: &Node) -> Result<Plan, Invalid> {
    require_todos(Plan {
        todos: todos_in(node)?,
        skipped: vec![],
    })
}

fn require_todos(plan: Plan) -> Result<Plan, Invalid> {
    if !plan.todos.is_empty() {
        return Ok(plan);
    }
    if !plan.skipped.is_empty() {
        return Err(Invalid::new("every todo in it is ticked already"));
    }
    Err(Invalid::new(
        "it has no todos; write a list such as `- [ ] Survey the styles`",
    ))
}

/// Reads a list of todos, a map that has such a list under `todos:`, or a single todo.
pub(super) fn todos_in(node: &Node) -> Result<Vec<NewTodo>, Invalid> {
    let children = match &node.value {
        NodeValue::Map(children) => children,
        NodeValue::List(_) | NodeValue::Empty => return node.items().map(read_todo).collect(),
        NodeValue::Scalar(_) => {
            let problem = "a list of todos belongs here, one to a line, each starting with `- `";
            return Err(node.error(problem));
        }
    };
    let wrapper_fields = match node.fields(WRAPPER_FIELDS) {
        Ok(fields) => fields,
        // No field of a todo is a list of maps, so this was meant as a wrapper.
        Err(error) if children.iter().any(is_list_with_maps) => return Err(error),
        Err(_) => vec![],
    };
    let list = wrapper_fields
        .iter()
        .find(|given| given.field == WrapperField::Todos);
    match list {
        Some(list) => todos_in(list.value),
        None => Ok(vec![read_todo(node)?]),
    }
}

fn is_list_with_maps(node: &Node) -> bool {
    matches!(&node.value, NodeValue::List(items) if items.iter().any(Node::is_map))
}

/// Reads a todo that is only its text, or a map of fields.
fn read_todo(node: &Node) -> Result<NewTodo, Invalid> {
    if !node.is_map() {
        return read_text(node);
    }
    let fields = node.fields(FIELDS)?;
    let Some(text) = fields.iter().find(|given| given.field == TodoKey::Text) else {
        return Err(node.error("this todo has no `text`"));
    };
    let mut todo = read_text(text.value)?;
    for GivenField { field, value } in fields {
        match field {
            TodoKey::Text => {}
            TodoKey::Key => todo.key = Some(value.text()?.to_owned()),
            TodoKey::After => todo.after = read_dependencies(value)?,
            TodoKey::Priority => todo.priority = read_priority(value)?,
            TodoKey::Check => todo.validation_command = Some(value.one()?),
            TodoKey::Scope => todo.write_scope = value.many()?,
            TodoKey::Capabilities => todo.capabilities = value.many()?,
            TodoKey::ReadOnly => todo.read_only = value.flag()?,
            TodoKey::For => todo.meant_for = Some(value.one()?),
            TodoKey::NotBy => todo.not_by_author_of = Some(value.text()?.to_owned()),
            TodoKey::MaxTurns => todo.max_turns = Some(value.number()?),
            TodoKey::MaxCost => todo.max_cost = Some(value.one()?),
            TodoKey::ResumeWhen => todo.resume_when = Some(value.one()?),
            TodoKey::Every => todo.every = Some(value.one()?),
        }
    }
    Ok(todo)
}

fn read_text(node: &Node) -> Result<NewTodo, Invalid> {
    from_text(node.text()?).map_err(|invalid| node.error(invalid))
}

/// Keys or ids of other todos, in a list, separated by commas, or both.
fn read_dependencies(node: &Node) -> Result<Vec<String>, Invalid> {
    let mut names = vec![];
    for item in node.items() {
        names.extend(item.text()?.split(',').map(|name| name.trim().to_owned()));
    }
    Ok(names)
}

/// `P2`, or just `2`.
fn read_priority(node: &Node) -> Result<Priority, Invalid> {
    let as_number = format!("P{}", node.text()?).parse();
    as_number.or_else(|_| node.one())
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn no_break_spaces_are_plain_in_every_format() {
        let plans = [
            ("- [ ] Edit them", "p.md"),
            ("- text: Edit them", "p.yaml"),
            (r#"["Edit them"]"#, "p.json"),
        ];
        for (text, name) in plans {
            let plan = parse(&text.replace(' ', "\u{a0}"), name).unwrap();
            assert_eq!(&*plan.todos[0].text, "Edit them", "{name}");
        }
    }

    #[test]
    fn a_comment_in_json_does_not_become_a_todo() {
        for (text, line) in [
            ("[\n  // First\n  \"Edit\"\n]", 2),
            ("// Plan\n[\"Edit\"]", 1),
        ] {
            let message = parse(text, "p.json").unwrap_err().0;
            assert_eq!(
                message,
                format!("line {line}: JSON has no `//` comments; remove it")
            );
        }
        let code_in_yaml = parse("- text: |\n    Remove\n    // this\n", "p.yaml").unwrap();
        assert_eq!(&*code_in_yaml.todos[0].text, "Remove\n// this");
    }
}
