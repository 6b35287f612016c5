//! What needs the owner: which files, which commands, which answers.

use crate::kernel::{GoalState, Refusal, Tx};
use crate::model::{Allows, CommandLine, Digest, Gate, GateKind, Goal, GoalId, Role};

/// Who may do what to a file of the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathRule {
    pub role: Role,
    pub may_edit: bool,
    pub may_delete: bool,
}

/// The rule follows from the path alone, so verifying a commit takes only a tree diff and a signature.
pub fn path_rule(path: &str) -> PathRule {
    let in_goal = || {
        let (goal, rest) = path.strip_prefix("goals/")?.split_once('/')?;
        let plain =
            GoalId::from_stored(goal).is_ok_and(|id| *id == *goal) && rest.ends_with(".yaml");
        let tame = rest.split('/').all(|part| {
            !part.starts_with('.')
                && part
                    .bytes()
                    .all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' | b'.'))
        });
        (plain && tame).then_some(rest.split_once('/')?.0)
    };
    let (role, may_edit, may_delete) = match in_goal() {
        Some("todos") => (Role::Agent, true, false),
        Some("gates" | "evidence" | "receipts" | "records") => (Role::Agent, false, false),
        Some("answers") => (Role::Owner, false, false),
        _ => (Role::Owner, true, true),
    };
    PathRule {
        role,
        may_edit,
        may_delete,
    }
}

/// On whose word a command from the state would run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Authority {
    /// The owner wrote or approved this very line.
    Exact,
    /// The owner allowed its first arguments. It runs without a shell, so that the rest can only be arguments.
    Prefix(Vec<String>),
    /// Nobody's but its author's.
    None,
}

impl Authority {
    pub fn is_granted(&self) -> bool {
        *self != Self::None
    }
}

pub fn of(state: &GoalState, command: &CommandLine) -> Authority {
    let goal = &state.goal;
    let chartered = goal.workflow.iter().flat_map(|workflow| &workflow.commands);
    let mut in_goal = goal
        .validation_command
        .iter()
        .chain(&goal.accept)
        .chain(&goal.notify_command)
        .chain(chartered);
    if (!goal.provisional && in_goal.any(|own| own == command))
        || state.authorised.contains(&command.digest())
    {
        return Authority::Exact;
    }
    let mut prefixes = goal
        .allow_commands
        .iter()
        .filter_map(|prefix| shlex::split(prefix))
        .filter(|prefix| !prefix.is_empty());
    match shlex::split(command) {
        Some(argv) if prefixes.any(|prefix| argv.starts_with(&prefix)) => Authority::Prefix(argv),
        _ => Authority::None,
    }
}

/// What this clone knows about a command, and about the call that would run it.
#[derive(Clone, Copy, Debug)]
pub struct CommandOrigin {
    pub written_in_this_clone: bool,
    /// The call comes from the command line, and so from inside the caller's sandbox.
    pub called_from_shell: bool,
}

impl CommandOrigin {
    /// Without the owner's authority, a command runs only where its author could run it anyway.
    pub fn may_run_unauthorised(self) -> bool {
        self.written_in_this_clone && self.called_from_shell
    }
}

/// Whether a check or a probe may run. One that may not is skipped.
pub fn may_run(state: &GoalState, command: &CommandLine, origin: CommandOrigin) -> bool {
    of(state, command).is_granted() || origin.may_run_unauthorised()
}

/// Names the rule that guards a command in a goal, if one does. Reading shell lines is the job of
/// `shell`, which lies above the kernel, so the kernel is handed this function.
pub type FindGuard = fn(&Goal, &CommandLine) -> Option<String>;

/// Guarded commands go through a gate. They are never checks, even the owner's, since a check runs many times.
pub fn refuse_guarded(
    find_guard: FindGuard,
    goal: &Goal,
    command: &CommandLine,
) -> Result<(), Refusal> {
    match find_guard(goal, command) {
        Some(rule) => Err(Refusal::GuardedCommand {
            command: command.clone(),
            rule,
        }),
        None => Ok(()),
    }
}

/// Lets commands into the state: authorised if they are the owner's, and in any case known to this clone.
pub(super) fn admit<'a>(
    tx: &mut Tx,
    commands: impl IntoIterator<Item = &'a CommandLine>,
) -> Result<(), Refusal> {
    let mut commands: Vec<&CommandLine> = commands.into_iter().collect();
    commands.sort();
    commands.dedup();
    commands
        .iter()
        .try_for_each(|command| refuse_guarded(tx.find_guard, &tx.goal().goal, command))?;
    let digests: Vec<Digest> = commands
        .iter()
        .map(|command| command.digest())
        .filter(|digest| !tx.goal().authorised.contains(digest))
        .collect();
    if !tx.caller.is_owner {
        tx.edits.commands.extend(digests);
    } else if !digests.is_empty() {
        tx.permit(Allows::Commands { digests });
    }
    Ok(())
}

/// A relayed answer cannot change a goal, a scope or a budget.
pub fn may_relay(goal: &Goal, gate: &Gate) -> bool {
    goal.allow_relay
        && matches!(
            gate.kind,
            GateKind::Question { .. } | GateKind::Command { .. }
        )
}
