//! The hook that runs before every shell command.

use crate::rig::*;

pub fn hook() {
    let rigs = [100, 10_000].map(|todos| Rig::new(100, todos));
    let event = r#"{"session_id":"s","tool_name":"Bash","tool_input":{"command":"cd web && npm test 2>&1 | tail"}}"#;
    let time = |rig: &Rig| {
        rig.write("../event.json", event);
        let mut command = rig.command("loopx hook claude-code pre-tool");
        time(command.stdin(std::fs::File::open(rig.root.path().join("event.json")).unwrap()))
    };
    let [small, large] = medians(100, |_| rigs.each_ref().map(time));
    row(
        "`hook claude-code pre-tool`",
        &format!("{small:.1} ms"),
        &format!("{large:.1} ms with 10,000 todos"),
    );
}
