//! One call of a tool: from its arguments to the text of its result or its refusal.

use std::sync::Arc;

use rmcp::model::JsonObject;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::mcp::arguments::CallerArguments;
use crate::mcp::schema;
use crate::mcp::tools::{Tool, ToolEntry};
use crate::model::{ErrorCode, Hint, Invalid};
use crate::ops::share::clocks;
use crate::ops::share::unknown_id::fetch_if_unknown;
use crate::ops::{self, Context, Fetched, Frontend, Options};
use crate::sys::Env;
use crate::view::next_step::{CallFlags, loopx_line, may_repeat};
use crate::view::render::overrides::Overrides;
use crate::view::render::{Renderer, Screen, failure_text};

/// A call whose arguments fit its tool's schema.
pub struct FittedCall {
    tool: &'static ToolEntry,
    arguments: JsonObject,
    env: Arc<Env>,
    /// The global options that the server was started with.
    defaults: Options,
}

/// What the model is shown.
pub struct ToolOutput {
    pub text: String,
    pub is_error: bool,
}

impl ToolOutput {
    /// The refusal of arguments that do not fit the tool's schema.
    pub fn misfit(tool: &ToolEntry, why: &Invalid) -> Self {
        let hint = format!("call {} again", tool.name);
        Self::refusal(ErrorCode::Usage, why, &hint)
    }

    fn refusal(code: ErrorCode, why: &impl ToString, hint: &str) -> Self {
        Self {
            text: failure_text(Screen::PLAIN, code, &why.to_string(), hint),
            is_error: true,
        }
    }
}

impl FittedCall {
    pub fn new(
        tool: &'static ToolEntry,
        arguments: JsonObject,
        env: Env,
        defaults: Options,
    ) -> Result<Self, Invalid> {
        Ok(Self {
            tool,
            arguments: schema::fit(&(tool.schema)(), arguments)?,
            env: Arc::new(env),
            defaults,
        })
    }

    pub fn run(&self) -> ToolOutput {
        (self.tool.run)(self)
    }

    /// Runs the call as one of the tool `T`.
    pub(super) fn run_as<T: Tool>(&self) -> ToolOutput {
        let (tool, caller) = match self.read_arguments::<T>() {
            Ok(arguments) => arguments,
            Err(invalid) => return ToolOutput::refusal(ErrorCode::Usage, &invalid, &self.help()),
        };
        let flags = CallFlags {
            goal: caller.goal_id.0,
            agent: caller.agent_id.0,
            folder: None,
        };
        let options = Options {
            frontend: Frontend::Mcp,
            goal: flags.goal.clone().or(self.defaults.goal.clone()),
            agent: flags.agent.clone().or(self.defaults.agent.clone()),
            idempotency: None,
            capabilities: tool.capabilities(),
            ..self.defaults.clone()
        };
        let mut result = self.call_use_case(tool, options.clone());
        if let Err(error) = &result
            && let Fetched::News = fetch_if_unknown(error, &self.env, &options)
            && let Ok((tool, _)) = self.read_arguments::<T>()
        {
            result = self.call_use_case(tool, options.clone());
        }
        match result {
            Ok(output) => output,
            Err(error) => {
                let explanation = ops::explain(&error, &self.env, &options);
                let hint = self.spell(&explanation.hint, &flags);
                let message = clocks::word_error(&error, &self.env, &options);
                ToolOutput::refusal(explanation.code, &message, &hint)
            }
        }
    }

    fn read_arguments<T: Tool>(&self) -> Result<(T, CallerArguments), Invalid> {
        let tool: T = read(&self.arguments)?;
        tool.check()?;
        Ok((tool, read(&self.arguments)?))
    }

    fn call_use_case(&self, tool: impl Tool, options: Options) -> ops::Result<ToolOutput> {
        let ctx = Context::open(self.env.clone(), options)?;
        let response = tool.run(&ctx)?;
        let rendered = response.to_text(Renderer {
            screen: Screen::PLAIN,
            overrides: Some(&Overrides::of(&ctx.store.repo)),
        })?;
        Ok(ToolOutput {
            text: rendered.text + &rendered.warning.unwrap_or_default(),
            is_error: !response.ok,
        })
    }

    /// Spells a hint as a command line. The server's instructions tell the model how a command
    /// maps to a tool, and a line is what the owner needs too.
    fn spell(&self, hint: &Hint, flags: &CallFlags) -> String {
        match hint {
            Hint::Run(next) => flags.command_line(next),
            Hint::Help => self.help(),
            Hint::Retry => self.as_command_line(&self.arguments),
            Hint::AskOwner => {
                let mut arguments = self.arguments.clone();
                arguments.shift_remove("agent_id");
                self.as_command_line(&arguments)
            }
        }
    }

    fn help(&self) -> String {
        loopx_line(self.tool.name.split('_').chain(["--help"]))
    }

    /// The command that does what this tool does with these arguments.
    fn as_command_line(&self, arguments: &JsonObject) -> String {
        let mut words: Vec<String> = self.tool.name.split('_').map(str::to_owned).collect();
        for (name, value) in arguments {
            words.extend(as_options(name, value));
        }
        if !words.iter().all(|word| may_repeat(word)) {
            return self.help();
        }
        loopx_line(words.iter().map(String::as_str))
    }
}

/// Parses the arguments that `T` has. An error names the argument at fault.
fn read<T: DeserializeOwned>(arguments: &JsonObject) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(arguments).map_err(|error| Invalid::new(error.to_string()))
}

fn as_options(name: &str, value: &Value) -> Vec<String> {
    // The command line takes a plan on standard input.
    if name == "todos" {
        return vec!["--from=-".to_owned()];
    }
    let option = format!("--{}", name.replace('_', "-"));
    match value {
        Value::String(text) => vec![format!("{option}={text}")],
        Value::Array(items) => items
            .iter()
            .flat_map(|item| as_options(name, item))
            .collect(),
        Value::Bool(true) => vec![option],
        _ => vec![],
    }
}
