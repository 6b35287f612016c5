//! The hook that a host runs before each of an agent's shell commands.

use std::fs::File;

use crate::measure::{Series, row, time};
use crate::rig::Rig;

const EVENT: &str = r#"{"session_id":"s","tool_name":"Bash","tool_input":{"command":"cd web && npm test 2>&1 | tail"}}"#;

fn time_hook(rig: &Rig) -> f64 {
    rig.write("../event.json", EVENT);
    let mut command = rig.command("loopx hook claude-code pre-tool");
    command.stdin(File::open(rig.root.path().join("event.json")).unwrap());
    time(&mut command)
}

pub fn hook() {
    let small = Rig::new(100, 100);
    let large = Rig::new(100, 10_000);
    let mut in_small = Series::default();
    let mut in_large = Series::default();
    for _ in 0..100 {
        in_small.push(time_hook(&small));
        in_large.push(time_hook(&large));
    }
    row(
        "`hook claude-code pre-tool`",
        &format!("{:.1} ms", in_small.median()),
        &format!("{:.1} ms with 10,000 todos", in_large.median()),
    );
}
