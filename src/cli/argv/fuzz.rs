//! Command lines in the original's dialect, on their way to the parser.

use std::ffi::OsString;

use crate::cli::argv;
use crate::compat::translate;
use crate::fuzz::Target;
use crate::sys::Env;

pub const COMMAND_LINE: Target = Target {
    name: "command-line",
    samples: LINES,
    check,
};

const LINES: &[&str] = &[
    "--format json --registry .loopx/registry.json quota should-run --goal-id g --agent-id ann --turn-instance-id t",
    "todo add --goal-id g --role agent --text Watch --task-class continuous_monitor --cadence 2h",
    "todo add -gg --role user --task-class user_gate --text=Which --unblocks-todo-id todo_12ab",
    "todo update --goal-id g --todo-id todo_12ab --status deferred --resume-when todo_done:todo_34cd --note Hm",
    "todo complete -g g --todo-id gate_12ab --decision-outcome approve --evidence Yes",
    "connect --objective Shop --write-scope src/{a,b}/**,docs/** -C .",
    "register-agent --goal-id g --agent-id ann --agent-id bob --execute",
    "refresh-state --goal-id g --classification progress --todo-id todo_12ab",
    "task-lease acquire --goal-id g --todo-id todo_12ab --owner ann --idempotency-key k --ttl-seconds 60",
    "quota spend-slot --goal-id g --slots 2 --source heartbeat --execute",
    "operator-gate --goal-id g --decision approve --reason-summary Fine",
    "turn run-once --goal-id g --host generic-cli --host-command-json [\"sh\",\"host.sh\"] --execute",
    "handoff prepare --goal-id g --summary-file words --to bob",
];

/// A line is translated or refused, and keeps what follows two dashes.
fn check(line: &str) {
    // These would read standard input, or a file outside the scratch folder.
    let mut words = line.split([' ', '=']);
    if words.any(|word| word == "-" || word.starts_with('/')) || line.contains("..") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("words"), "Text").unwrap();
    let env = Env {
        vars: Default::default(),
        cwd: folder.path().to_owned(),
        ..Env::from_process()
    };
    let tail = ["--", "--goal-id", "x"].map(OsString::from);
    let args = line.split(' ').map(OsString::from).chain(tail.clone());
    if let Ok(args) = argv::prepare(args.collect(), &env)
        && let Ok(translation) = translate(args, &env)
    {
        let may_take_the_tail = line.contains("-json") || line.contains("-file");
        let args = translation.args;
        assert!(may_take_the_tail || args.ends_with(&tail[1..]), "{args:?}");
    }
}
