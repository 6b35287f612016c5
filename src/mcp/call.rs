//! A tool's arguments, as those of its command.

use rmcp::model::JsonObject;
use serde_json::Value;

use crate::mcp::tools::{Kind, Param, Tool};
use crate::model::{Invalid, excerpt};

pub struct Call {
    /// The command line. A value is always joined to its option, so it can never be read as another.
    pub words: Vec<String>,
    /// What `-` reads.
    pub input: String,
    /// Codex names the conversation in each call, and not in the server's environment.
    pub codex_thread: Option<String>,
}

impl Call {
    pub(super) fn new(
        tool: &Tool,
        arguments: JsonObject,
        codex_thread: Option<String>,
    ) -> Result<Self, Invalid> {
        let words = tool.name.split('_').map(str::to_owned).collect();
        let mut call = Self {
            words,
            input: String::new(),
            codex_thread,
        };
        // Models fill in what they mean to leave out.
        let given: JsonObject = arguments
            .into_iter()
            .filter(|(_, value)| !value.is_null() && value != "")
            .collect();
        for (name, value) in &given {
            let param = tool
                .params()
                .find(|param| param.name == name)
                .ok_or_else(|| {
                    let known: Vec<&str> = tool.params().map(|param| param.name).collect();
                    Invalid(format!(
                        "there is no argument `{}`; there are {}",
                        excerpt(name, 60),
                        known.join(", ")
                    ))
                })?;
            call.push(param, value)
                .map_err(|invalid| invalid.at(name))?;
        }
        match tool
            .required
            .iter()
            .find(|name| !given.contains_key(**name))
        {
            Some(name) => Err(Invalid(format!("`{name}` is required"))),
            None => Ok(call),
        }
    }

    fn push(&mut self, param: &Param, value: &Value) -> Result<(), Invalid> {
        let option = format!("--{}", param.name.replace('_', "-"));
        match (param.kind, value) {
            (Kind::Text | Kind::List, Value::String(text)) => {
                self.words.push(format!("{option}={text}"))
            }
            (Kind::List, Value::Array(items)) if items.iter().all(Value::is_string) => {
                return items
                    .iter()
                    .filter(|item| *item != "")
                    .try_for_each(|item| self.push(param, item));
            }
            (Kind::Flag, Value::Bool(on)) => self.words.extend(on.then_some(option)),
            (Kind::Plan(_), Value::Array(_)) => {
                self.words.push("--from=-".to_owned());
                self.input = value.to_string();
            }
            (Kind::Text, _) => return Err(Invalid::new("give a string")),
            (Kind::List, _) => return Err(Invalid::new("give a list of strings")),
            (Kind::Flag, _) => return Err(Invalid::new("give true or false")),
            (Kind::Plan(_), _) => return Err(Invalid::new("give a list of todos")),
        }
        Ok(())
    }
}
