//! `status` for several repositories and for the public, and what no view may print.

use crate::support::{Site, each, string};

#[test]
fn status_of_all_gathers_every_connected_repository() {
    let site = Site::with_goal("");
    site.agent("a", "gate ask 'First?'").ok();
    for name in ["it's two", "gone", "broken"] {
        let other = site.at(name);
        other.git("init -q");
        other.owner("start-goal -g h --goal-text Other").ok();
        other.agent("a", "gate ask 'Second?'").ok();
    }
    std::fs::remove_dir_all(site.at("gone").dir).unwrap();
    site.at("broken").forge(None, &[("x", Some("y"))]);
    let outside = site.at("outside");
    let all = outside.owner("status --all").ok();
    assert_eq!(each(&all["attention"], "text"), ["Second?", "First?"]);
    let show_gate = string(&all["attention"][0]["command"]);
    assert!(outside.sh(&show_gate).contains("Second?"));
    let look_at_damage = string(&all["repositories"][0]["command"]);
    assert!(outside.sh(&look_at_damage).contains("loopx repair"));
    let text = outside.text("owner", "status --all");
    assert!(text.contains("site/g: First?"), "{text}");
    let to_a_newcomer = outside.with_home("new").text("owner", "status --all");
    assert!(to_a_newcomer.contains("loopx connect"), "{to_a_newcomer}");
}

#[test]
fn the_public_status_has_no_logs_commands_or_names() {
    let site = Site::with_goal("--write-scope src --validation-command 'echo private-log; false'");
    let [first, second] = ["First", "Second"].map(|text| site.add(text));
    site.agent("laptop-agent", &format!("todo claim {first}"))
        .ok();
    site.write("src/app.css", "dark\n");
    site.agent("laptop-agent", "todo complete")
        .refused("validation_failed");
    site.owner(&format!(
        "todo update {second} --status blocked --reason 'db7 is down'"
    ))
    .ok();
    site.agent(
        "laptop-agent",
        "gate ask 'Run `deploy-now` on 10.1.2.3 from /home/me/x?' --command 'echo ship-it'",
    )
    .ok();
    site.wait_minutes(600);
    for shown in [
        site.text("owner", "status --public"),
        site.text("owner", "status --public --json"),
    ] {
        for private in [
            "private-log",
            "laptop",
            "db7",
            "deploy-now",
            "10.1.2.3",
            "/home/me",
            "ship-it",
            "loopx ",
        ] {
            assert!(!shown.contains(private), "{private}: {shown}");
        }
        assert!(
            shown.contains("Run [command] on [address] from [path]"),
            "{shown}"
        );
        assert!(shown.contains("Second"), "{shown}");
    }
}

#[test]
fn no_escape_sequence_reaches_the_terminal() {
    let site = Site::with_goal("");
    let id = site.add("'plain'");
    site.owner(&format!(
        "todo update {id} --text 'a\x1b[2Jb\u{202e}' --status blocked --reason '\x1b]0;x\x07'"
    ))
    .ok();
    site.agent("a", "gate ask 'q\x1b[31m\r\u{9b}?'").ok();
    for line in [
        "history",
        "diff ~2",
        "diagnose",
        "status --all",
        "status --public",
        "status --at ~0",
        "diff ~2 --json",
    ] {
        let shown = site.text("owner", line);
        assert!(
            !shown.contains(['\x1b', '\x07', '\r', '\u{9b}', '\u{202e}']),
            "{line}: {shown:?}"
        );
    }
}
