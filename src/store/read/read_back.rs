//! Checks that a file can be read, before it is written.
//!
//! A signed file that the reader refuses would make the whole state unreadable, and on every
//! machine that fetches it. So `TreeEdit` passes each new file through [`check`], which parses it
//! as the type that its path calls for, under the rules in `file`.

use crate::model::{
    Answer, Audit, Code, Conflict, Effect, Evidence, Gate, Goal, Handoff, KeptResult, Note,
    Observation, OwnerNote, Permit, Receipt, Record, RecordKind, Settings, Todo, Trust,
};
use crate::store::read::file::{self, FormatNumber, GOAL_FILE};
use crate::store::{Result, SETTINGS_FILE, StoreError, TRUST_FILE};

/// Refuses content that the reader would refuse at this path. A path that no reader of this
/// release opens, such as a newer release's kind of record, may hold anything.
pub fn check(path: &str, bytes: &[u8]) -> Result<()> {
    read_file(path, bytes).map_err(|error| match error {
        // The stored state is sound, so this must not be reported as damage to repair.
        StoreError::Damaged { path, problem } => StoreError::WouldNotReadBack { path, problem },
        other => other,
    })
}

fn read_file(path: &str, bytes: &[u8]) -> Result<()> {
    if path == SETTINGS_FILE {
        file::parse::<FormatNumber>(bytes, path)?.require_supported()?;
        file::parse::<Settings>(bytes, path)?;
    } else if path == TRUST_FILE {
        file::parse::<Trust>(bytes, path)?;
    } else if let Some(in_goals) = path.strip_prefix("goals/")
        && let Some((goal, in_goal)) = in_goals.split_once('/')
    {
        let folder = format!("goals/{goal}");
        file::require_goal_folder(&file::goal_id_of(&folder)?, &folder)?;
        if in_goal == GOAL_FILE {
            let goal: Goal = file::parse(bytes, path)?;
            file::require_goal_folder(&goal.id, &folder)?;
        } else if let Some(kind) = RecordKind::of_path(in_goal) {
            read_record(kind, path, bytes)?;
        }
    }
    Ok(())
}

/// A new kind must also be listed for `RecordKind::of_path`, or its files would pass unread.
fn read_record(kind: RecordKind, path: &str, bytes: &[u8]) -> Result<()> {
    let mut link = match kind {
        RecordKind::Todos => file::parse::<Todo>(bytes, path)?.link(),
        RecordKind::Gates => file::parse::<Gate>(bytes, path)?.link(),
        RecordKind::Answers | RecordKind::Relays => file::parse::<Answer>(bytes, path)?.link(),
        RecordKind::Permits => file::parse::<Permit>(bytes, path)?.link(),
        RecordKind::OwnerNotes => file::parse::<OwnerNote>(bytes, path)?.link(),
        RecordKind::Effects => file::parse::<Effect>(bytes, path)?.link(),
        RecordKind::Audits => file::parse::<Audit>(bytes, path)?.link(),
        RecordKind::Codes => file::parse::<Code>(bytes, path)?.link(),
        RecordKind::Keys => file::parse::<KeptResult>(bytes, path)?.link(),
        RecordKind::Conflicts => file::parse::<Conflict>(bytes, path)?.link(),
        RecordKind::Receipts => file::parse::<Receipt>(bytes, path)?.link(),
        RecordKind::Evidence => file::parse::<Evidence>(bytes, path)?.link(),
        RecordKind::Notes | RecordKind::Decisions | RecordKind::Tried => {
            file::parse::<Note>(bytes, path)?.link()
        }
        RecordKind::Handoffs => file::parse::<Handoff>(bytes, path)?.link(),
        RecordKind::Observations => file::parse::<Observation>(bytes, path)?.link(),
    };
    link.kind = kind;
    let (shard, file_name) = path.rsplit_once('/').unwrap_or_default();
    file::require_place(link, shard, file_name.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::check;
    use crate::model::{Id, Time, Todo, TodoId};
    use crate::store::{StoreError, yaml};

    const TODO_PATH: &str = "goals/g/todos/ab/todo_ab00000000000001.yaml";

    fn todo_file() -> String {
        let id = TodoId::from_bits(0xab00_0000_0000_0001);
        let text = "Write it".parse().unwrap();
        let todo = Todo::new(id, text, 1, "ann".parse().unwrap(), Time::default());
        yaml::to_text(&yaml::to_value(&todo))
    }

    #[track_caller]
    fn problem_of(path: &str, text: &str) -> String {
        match check(path, text.as_bytes()) {
            Err(StoreError::WouldNotReadBack { problem, .. }) => problem,
            other => panic!("{path}: {other:?}"),
        }
    }

    #[test]
    fn a_record_reads_back_only_in_its_own_place() {
        check(TODO_PATH, todo_file().as_bytes()).unwrap();
        for path in [
            "goals/g/todos/ac/todo_ab00000000000001.yaml",
            "goals/g/todos/ab/todo_ab00000000000002.yaml",
        ] {
            let problem = problem_of(path, &todo_file());
            assert_eq!(problem, "its id does not match its place");
        }
    }

    #[test]
    fn a_folder_that_is_no_goal_id_is_refused() {
        let path = TODO_PATH.replace("/g/", "/not an id!/");
        assert!(problem_of(&path, &todo_file()).contains("not an id!"));
    }

    #[test]
    fn the_limits_of_the_yaml_reader_apply() {
        let deep = format!("{}x: {}{}\n", todo_file(), "[".repeat(40), "]".repeat(40));
        assert!(problem_of(TODO_PATH, &deep).contains("nests deeper"));
    }

    #[test]
    fn every_file_that_has_a_reader_is_parsed_as_its_type() {
        let in_goal = [
            "goal.yaml",
            "todos/ab/x.yaml",
            "gates/ab/x.yaml",
            "answers/gates/ab/x.yaml",
            "answers/permits/ab/x.yaml",
            "evidence/2026/01/02/a/x.yaml",
            "receipts/2026/01/02/a/x.yaml",
            "receipts/effects/ab/x.yaml",
            "receipts/audits/ab/x.yaml",
            "records/note/2026/01/02/a/x.yaml",
            "records/decision/2026/01/02/a/x.yaml",
            "records/tried/2026/01/02/a/x.yaml",
            "records/handoff/2026/01/02/a/x.yaml",
            "records/relay/ab/x.yaml",
            "records/code/ab/x.yaml",
            "records/conflict/ab/x.yaml",
            "records/observation/ab/x.yaml",
            "records/key/ab/x.yaml",
        ];
        let top = ["loopx.yaml", "trust.yaml"].map(str::to_owned);
        let in_goal = in_goal.map(|path| format!("goals/g/{path}"));
        for path in top.iter().chain(&in_goal) {
            let problem = problem_of(path, "unknown: field\n");
            assert!(problem.contains("missing field"), "{path}: {problem}");
        }
    }

    #[test]
    fn files_of_a_newer_release_pass_unread() {
        for path in [
            "plugins.yaml",
            "goals/g/records/future/ab/x.yaml",
            "goals/g/records/notebook/ab/x.yaml",
            "goals/g/receipts/future/ab/x.yaml",
        ] {
            assert!(check(path, b"[not yaml").is_ok(), "{path}");
        }
    }
}
