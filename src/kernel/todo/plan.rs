//! Adding todos, one or a whole plan at a time.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::kernel::goal::audit;
use crate::kernel::state::covered;
use crate::kernel::todo::monitor;
use crate::kernel::{GoalState, Refusal, Tx, authority, gate, turn};
use crate::model::{
    AgentId, Capability, CommandLine, Condition, GateId, GateKind, Glob, Id, Invalid, MAX_ITEMS,
    Op, Prefix, Priority, ResumeWhen, Span, Status, Text, Todo, TodoId, TodoSpec, excerpt, listed,
};

pub const MAX_PLAN_TODOS: usize = 100_000;

/// A todo as it is asked for.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewTodo {
    pub text: Text,
    /// Its name within the plan.
    pub key: Option<String>,
    /// Keys from the same plan, or ids of todos that exist.
    pub after: Vec<String>,
    pub priority: Priority,
    pub validation_command: Option<CommandLine>,
    pub write_scope: Vec<Glob>,
    pub read_only: bool,
    pub capabilities: Vec<Capability>,
    pub meant_for: Option<AgentId>,
    /// A key or an id.
    pub not_by_author_of: Option<String>,
    pub not_for: Vec<AgentId>,
    pub max_turns: Option<u32>,
    pub resume_when: Option<ResumeWhen>,
    pub every: Option<Span>,
}

impl From<Text> for NewTodo {
    fn from(text: Text) -> Self {
        Self {
            text,
            key: None,
            after: vec![],
            priority: Priority::default(),
            validation_command: None,
            write_scope: vec![],
            read_only: false,
            capabilities: vec![],
            meant_for: None,
            not_by_author_of: None,
            not_for: vec![],
            max_turns: None,
            resume_when: None,
            every: None,
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Added {
    pub todo_ids: Vec<TodoId>,
    /// The gate that asks for a scope which the new todos need.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate_id: Option<GateId>,
}

/// Adds todos as one part of a larger transition, and leaves the commit message alone.
pub fn insert(tx: &mut Tx, plan: &[NewTodo]) -> Result<Added, Refusal> {
    if plan.is_empty() {
        return Ok(Added::default());
    }
    if plan.len() > MAX_PLAN_TODOS {
        return Err(Refusal::LimitExceeded {
            problem: format!("a plan holds at most {MAX_PLAN_TODOS} todos"),
        });
    }
    if audit::finished(tx.goal()) {
        tx.require_owner("add work to a finished goal")?;
    }
    if !tx.caller.is_owner {
        refuse_copies_of_gated_work(tx, plan)?;
    }
    let todos = build(tx, plan)?;
    let ids: Vec<TodoId> = todos.iter().map(|todo| todo.id).collect();
    tx.insert(todos);
    refuse_cycles(tx.goal(), &ids)?;
    authority::admit(
        tx,
        plan.iter()
            .filter_map(|new| new.validation_command.as_ref()),
    )?;
    if !tx.caller.is_owner {
        adopt_strikes(tx, &ids)?;
    }
    retire_planning(tx)?;
    turn::renew_live(tx)?;
    let gate_id = ask_for_scope(tx, &ids)?;
    Ok(Added {
        todo_ids: ids,
        gate_id,
    })
}

/// Adds todos, and describes the commit.
pub fn add(tx: &mut Tx, plan: &[NewTodo]) -> Result<Added, Refusal> {
    let Added {
        todo_ids: ids,
        gate_id,
    } = insert(tx, plan)?;
    match ids[..] {
        [] => {}
        [id] => tx.describe_todo_as(Op::Add, "add", id)?.gate_id = gate_id,
        _ => {
            let lines = ids
                .iter()
                .zip(plan)
                .take(20)
                .map(|(id, new)| format!("{} {}\n", id.short(), excerpt(&new.text, 80)));
            let detail = lines
                .chain((ids.len() > 20).then(|| format!("and {} more", ids.len() - 20)))
                .collect::<String>();
            tx.describe_as(Op::Add, format!("add {} todos", ids.len()))
                .detail = Some(Text::clipped(&detail));
        }
    }
    Ok(Added {
        todo_ids: ids,
        gate_id,
    })
}

pub fn next_rank(goal: &GoalState) -> u64 {
    goal.todos
        .summaries()
        .map(|head| head.rank.saturating_add(1))
        .max()
        .unwrap_or(1)
}

fn build(tx: &mut Tx, plan: &[NewTodo]) -> Result<Vec<Todo>, Refusal> {
    let ids: Vec<TodoId> = plan.iter().map(|_| tx.id()).collect();
    let conditions = plan.iter().map(|new| {
        new.resume_when
            .map(|when| monitor::condition(tx, when))
            .transpose()
    });
    let conditions: Vec<Option<Condition>> = conditions.collect::<Result<_, _>>()?;
    let mut keys: HashMap<String, TodoId> = HashMap::new();
    for (key, id) in plan
        .iter()
        .zip(&ids)
        .filter_map(|(new, id)| Some((new.key.as_ref()?, id)))
    {
        if keys.insert(key.to_lowercase(), *id).is_some() {
            return Err(Refusal::invalid(format!(
                "two todos have the key `{}`",
                excerpt(key, 60)
            )));
        }
    }
    let resolve = |name: &String| match keys.get(&name.to_lowercase()) {
        Some(id) => Ok(*id),
        None if keys.is_empty() => tx.goal().resolve(name.parse()?),
        // Among keys, an id must look like one: a mistyped `a` must not find todo_a….
        None if name.starts_with("todo_")
            || name.len() >= 8 && name.parse::<Prefix<TodoId>>().is_ok() =>
        {
            tx.goal().resolve(name.parse()?)
        }
        None => Err(Invalid::not(name, "a key in this plan or a todo id").into()),
    };
    let first_rank = next_rank(tx.goal());
    let mut todos = Vec::with_capacity(plan.len());
    for (((new, id), condition), offset) in plan.iter().zip(&ids).zip(conditions).zip(0..) {
        let not_by_author_of = new.not_by_author_of.as_ref().map(resolve).transpose()?;
        // A review waits for the work, since until then its author is not known.
        let after: BTreeSet<TodoId> = new
            .after
            .iter()
            .map(resolve)
            .chain(not_by_author_of.map(Ok))
            .collect::<Result<_, _>>()?;
        let spec = TodoSpec {
            text: new.text.clone(),
            priority: new.priority,
            after: after.into_iter().collect(),
            validation_command: new.validation_command.clone(),
            write_scope: new.write_scope.clone(),
            read_only: new.read_only,
            capabilities: new.capabilities.clone(),
            meant_for: new.meant_for.clone(),
            not_by_author_of,
            not_for: new.not_for.clone(),
            max_turns: new.max_turns,
            every: new.every,
        };
        let mut todo = Todo {
            spec,
            ..Todo::new(
                *id,
                new.text.clone(),
                first_rank.saturating_add(offset),
                tx.caller.agent.clone(),
                tx.now,
            )
        };
        condition
            .into_iter()
            .for_each(|condition| monitor::wait_for(&mut todo, condition));
        validate(&todo)
            .map_err(|invalid| invalid.at(format!("`{}`", excerpt(&todo.spec.text, 40))))?;
        todos.push(todo);
    }
    Ok(todos)
}

pub fn validate(todo: &Todo) -> Result<(), Invalid> {
    if todo.spec.read_only && !todo.spec.write_scope.is_empty() {
        return Err(Invalid::new("a read-only todo cannot have a write scope"));
    }
    if todo.spec.every == Some(Span::default()) {
        return Err(Invalid::new("a todo recurs at most every 1s"));
    }
    if todo
        .spec
        .max_turns
        .is_some_and(|turns| !(1..=Todo::MAX_LINKS).contains(&(turns as usize)))
    {
        return Err(Invalid(format!(
            "a todo's turn limit is from 1 to {}",
            Todo::MAX_LINKS
        )));
    }
    if todo
        .spec
        .write_scope
        .len()
        .max(todo.spec.capabilities.len())
        > MAX_ITEMS
    {
        return Err(Invalid(format!(
            "a todo has at most {MAX_ITEMS} scopes and {MAX_ITEMS} capabilities"
        )));
    }
    Ok(())
}

/// Adding the same work again would be a way round its gate.
fn refuse_copies_of_gated_work(tx: &Tx, plan: &[NewTodo]) -> Result<(), Refusal> {
    let board = tx.board();
    if board.goal.gates.is_empty() {
        return Ok(());
    }
    let gated = board
        .goal
        .todos
        .entries()
        .iter()
        .filter(|entry| entry.summary().is_work() && entry.summary().status != Status::Done);
    let gated = gated
        .map(|entry| entry.todo())
        .filter(|todo| board.gate_on(todo).is_some());
    let gated: HashMap<String, &Todo> = gated.map(|todo| (todo.spec.text.gist(), todo)).collect();
    plan.iter()
        .filter_map(|new| gated.get(&new.text.gist()))
        .try_for_each(|todo| board.refuse_if_gated(todo))
}

/// Refuses if any todo that is reachable from `starts` waits for itself.
pub fn refuse_cycles(goal: &GoalState, starts: &[TodoId]) -> Result<(), Refusal> {
    let waits_for = |id: TodoId| {
        let todo = goal.todo(id).ok();
        let own = todo
            .into_iter()
            .filter(|todo| !todo.is_closed())
            .flat_map(|todo| &todo.spec.after);
        own.chain(todo.into_iter().flat_map(|todo| &todo.state.replaced_by))
            .copied()
    };
    // True once a todo is known to lead to no cycle; false while it is on the path.
    let mut cleared: HashMap<TodoId, bool> = HashMap::new();
    for &start in starts {
        let mut path = vec![(start, waits_for(start))];
        cleared.entry(start).or_insert(false);
        while let Some((id, rest)) = path.last_mut() {
            let Some(next) = rest.next() else {
                cleared.insert(*id, true);
                path.pop();
                continue;
            };
            match cleared.get(&next) {
                Some(true) => {}
                Some(false) => {
                    let ring = path
                        .iter()
                        .map(|(id, _)| *id)
                        .skip_while(|id| *id != next)
                        .filter_map(|id| goal.todo(id).ok());
                    return Err(Refusal::DependencyCycle {
                        cycle: ring
                            .take(20)
                            .map(|todo| format!("`{}`", excerpt(&todo.spec.text, 40)))
                            .collect(),
                    });
                }
                None => {
                    cleared.insert(next, false);
                    path.push((next, waits_for(next)));
                }
            }
        }
    }
    Ok(())
}

/// A stuck todo that was dropped is replaced by the next that an agent adds, so that dropping it clears no strikes.
fn adopt_strikes(tx: &mut Tx, ids: &[TodoId]) -> Result<(), Refusal> {
    let dropped = tx.goal().todos.with_strikes().filter(|todo| {
        !todo.is_plan()
            && todo.state.status == Status::Superseded
            && todo.state.strikes > 0
            && todo.state.replaced_by.is_empty()
    });
    for (old, strikes) in dropped
        .map(|todo| (todo.id, todo.state.strikes))
        .collect::<Vec<_>>()
    {
        tx.edit(old)?.state.strikes = 0;
        for id in ids {
            let new = tx.edit(*id)?;
            new.state.strikes = new.state.strikes.max(strikes);
        }
    }
    Ok(())
}

/// Closes planning todos that nobody holds, once they have nothing left to plan.
pub fn retire_planning(tx: &mut Tx) -> Result<(), Refusal> {
    let idle = tx
        .goal()
        .todos
        .open_plans()
        .filter(|todo| todo.is_plan() && !todo.is_closed() && todo.state.claim.is_none());
    let now = tx.now;
    for id in idle.map(|todo| todo.id).collect::<Vec<_>>() {
        let todo = tx.edit(id)?;
        (todo.state.status, todo.state.closed_at) = (Status::Superseded, Some(now));
    }
    Ok(())
}

/// Raises one gate for whatever these todos need and the goal lacks, before any work is done on them.
pub fn ask_for_scope(tx: &mut Tx, ids: &[TodoId]) -> Result<Option<GateId>, Refusal> {
    let board = tx.board();
    let (mut missing, mut blocks) = (BTreeSet::new(), vec![]);
    for id in ids {
        let todo = board.goal.todo(*id)?;
        let mut lacking = todo
            .spec
            .write_scope
            .iter()
            .filter(|glob| !covered(&board.goal.goal.write_scope, std::slice::from_ref(glob)))
            .peekable();
        if lacking.peek().is_some() && board.grant_for(&todo.spec.write_scope).is_none() {
            missing.extend(lacking.cloned());
            blocks.push(*id);
        }
    }
    if missing.len() > MAX_ITEMS {
        return Err(Refusal::LimitExceeded {
            problem: format!("the plan needs more than {MAX_ITEMS} scopes that the goal lacks"),
        });
    }
    let question = format!("May the goal write to {}?", listed(&missing, 5));
    Ok((!blocks.is_empty()).then(|| {
        gate::raise(
            tx,
            &question,
            GateKind::Scope {
                write_scope: missing.into_iter().collect(),
            },
            blocks,
        )
    }))
}
