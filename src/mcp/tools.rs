//! The commands and options that are offered as tools. Every word here is paid for in every conversation.

use rmcp::model::{JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use self::Kind::{Flag, List, Plan, Text};

pub struct Tool {
    /// The command's words, joined by `_`.
    pub name: &'static str,
    about: &'static str,
    writes: bool,
    own: &'static [Param],
    pub required: &'static [&'static str],
}

pub struct Param {
    /// The long option, with `_` for `-`.
    pub name: &'static str,
    pub kind: Kind,
    /// Empty where the name says it all.
    about: &'static str,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    /// An option that repeats.
    List,
    Flag,
    /// A plan file's todos, with these fields.
    Plan(&'static [Param]),
}

const fn param(name: &'static str, kind: Kind, about: &'static str) -> Param {
    Param { name, kind, about }
}

const GLOBAL: &[Param] = &[
    param("goal_id", Text, ""),
    param("agent_id", Text, "Omit unless given one"),
];
const TODO: Param = param("todo_id", Text, "");
const TURN: Param = param("turn_id", Text, "");
const DECISION: Param = param("decision", List, "With reasons, for later turns");
const TRIED: Param = param("tried", List, "Approaches that failed");

const NEW_TODO: &[Param] = &[
    param("text", Text, ""),
    param("key", Text, "A name for `after`"),
    param("after", List, "Keys or ids that come first"),
    param("priority", Text, "P0 (first) to P4"),
    param("validation_command", Text, ""),
    param("read_only", Flag, "Changes no files"),
];

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "status",
        about: "Whether a turn may run, what is next, and what waits for the owner",
        writes: false,
        own: &[],
        required: &[],
    },
    Tool {
        name: "todo_claim",
        about: "Start a turn, by default on the next todo. Returns what to do, or why no turn may run",
        writes: true,
        own: &[
            TODO,
            param("take_over", Flag, "Replace a holder that is gone"),
            param("available_capability", List, ""),
        ],
        required: &[],
    },
    Tool {
        name: "todo_complete",
        about: "Run the checks and settle your todo as done. If refused, you still hold it",
        writes: true,
        own: &[
            TODO,
            TURN,
            param("summary", Text, "What was done or found"),
            param("evidence", List, "Files or commits"),
            DECISION,
            TRIED,
            param("next_agent_todo", List, "Todos that follow"),
            param("claim_next", Flag, ""),
        ],
        required: &["summary"],
    },
    Tool {
        name: "todo_update",
        about: "Leave a note on a todo, by default yours. With evidence, end the turn as partial progress",
        writes: true,
        own: &[
            TODO,
            TURN,
            param("note", List, ""),
            param("evidence", List, "Files or commits"),
            DECISION,
            TRIED,
        ],
        required: &[],
    },
    Tool {
        name: "todo_release",
        about: "Give your todo back unfinished",
        writes: true,
        own: &[TODO, TURN, param("reason", Text, ""), TRIED],
        required: &[],
    },
    Tool {
        name: "todo_add",
        about: "Add small todos, all or none",
        writes: true,
        own: &[param("todos", Plan(NEW_TODO), "")],
        required: &["todos"],
    },
    Tool {
        name: "gate_ask",
        about: "Ask the owner one concrete question. Work that it does not block goes on",
        writes: true,
        own: &[
            param("question", Text, ""),
            param("blocks", List, "Ids of todos that must wait"),
            param("option", List, "Answers to choose from"),
            param(
                "command",
                Text,
                "An exact command to approve, such as a push",
            ),
            param("readback", Text, "Exits 0 if the command took effect"),
            param("write_scope", List, "Globs to be granted"),
        ],
        required: &["question"],
    },
    Tool {
        name: "handoff",
        about: "All that a newcomer needs: the goal, where it stands, decisions and failures",
        writes: false,
        own: &[],
        required: &[],
    },
    Tool {
        name: "handoff_prepare",
        about: "Record where the work stands, and pass your turn to the next agent",
        writes: true,
        own: &[
            param("summary", Text, ""),
            param("next", List, "Steps, in order"),
            DECISION,
            TRIED,
        ],
        required: &[],
    },
    Tool {
        name: "handoff_adopt",
        about: "Take up a prepared handoff and its turn",
        writes: true,
        own: &[param(
            "accept_missing",
            Flag,
            "Go on without some of its code",
        )],
        required: &[],
    },
];

impl Tool {
    pub fn params(&self) -> impl Iterator<Item = &Param> {
        self.own.iter().chain(GLOBAL)
    }

    /// The state only grows, so no write is destructive. Headless Codex cancels a tool that does not say so.
    pub fn listing(&self) -> rmcp::model::Tool {
        let hints = ToolAnnotations::new().open_world(false);
        let hints = if self.writes {
            hints.destructive(false)
        } else {
            hints.read_only(true)
        };
        rmcp::model::Tool::new(self.name, self.about, object(self.params(), self.required))
            .annotate(hints)
    }
}

fn object<'a>(params: impl Iterator<Item = &'a Param>, required: &[&str]) -> JsonObject {
    let properties: JsonObject = params
        .map(|param| (param.name.to_owned(), param.schema()))
        .collect();
    let required = (!required.is_empty()).then(|| ("required", json!(required)));
    let fields = [("type", json!("object")), ("properties", properties.into())]
        .into_iter()
        .chain(required);
    fields.map(|(key, value)| (key.to_owned(), value)).collect()
}

impl Param {
    fn schema(&self) -> Value {
        let mut schema = match self.kind {
            Text => json!({"type": "string"}),
            List => json!({"type": "array", "items": {"type": "string"}}),
            Flag => json!({"type": "boolean"}),
            Plan(fields) => json!({"type": "array", "items": object(fields.iter(), &["text"])}),
        };
        if !self.about.is_empty() {
            schema["description"] = self.about.into();
        }
        schema
    }
}
