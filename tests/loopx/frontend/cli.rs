//! What holds for every command: global options, errors, hints, and bounded lists.

use std::fs::File;

use crate::support::{Ran, Site, string};

#[test]
fn global_options_stand_before_between_or_after() {
    let outside = Site::with_goal("").at("outside");
    let options = "-C ../site -g g --agent-id a --format json --dry-run --offline --require-sync";
    let site = outside.at("site");
    let tip = site.tip();
    for line in [
        format!("{options} todo add x"),
        format!("todo {options} add x"),
        format!("todo add x {options}"),
    ] {
        assert_eq!(Ran::of(&mut outside.loopx(&line)).ok()["dry_run"], true);
    }
    assert_eq!(site.tip(), tip);
    assert_eq!(site.owner("todo add x").ok()["commit"], site.tip());
}

#[test]
fn failures_go_to_stderr_and_tracing_leaves_json_alone() {
    let site = Site::with_goal("");
    for (line, code, start) in [
        ("todo show ffff", 1, "error[not_found]"),
        ("statsu", 2, "error[usage]"),
        ("todo", 2, "Add, claim"),
    ] {
        let ran = Ran::of(&mut site.loopx(line));
        assert_eq!(ran.code, Some(code), "{ran:#?}");
        assert!(ran.stdout.is_empty(), "{ran:#?}");
        assert!(ran.stderr.starts_with(start), "{ran:#?}");
    }
    Ran::of(&mut site.loopx("statsu --format JSON")).refused("usage");
    assert_eq!(site.owner("-v todo add x").ok()["changed"], true);
}

#[test]
fn a_text_comes_from_an_argument_a_file_or_stdin() {
    let site = Site::with_goal("");
    site.write("words", "- one\r\n- two\r\n");
    for line in [
        "-C ../site --text-file words",
        "-C../site --text-file=words",
        "--project=../site --text-file words",
        "-C ../site --text-file -",
        "-C ../site --text '- one\n- two'",
    ] {
        let mut command = site
            .at("outside")
            .command("owner", &format!("todo add --json {line}"));
        let added = Ran::of(command.stdin(File::open(site.dir.join("words")).unwrap())).ok();
        assert_eq!(
            site.todo(&string(&added["todo_id"]))["text"],
            "- one\n- two",
            "{line}"
        );
    }
}

#[test]
fn hints_run_as_they_are_printed() {
    let outside = Site::empty().at("outside");
    let follow = |line: &str, code: &str| {
        outside.sh(&string(
            &outside.owner(&format!("-C ../site {line}")).refused(code)["hint"],
        ))
    };
    follow("status", "not_a_repository");
    follow("status", "not_connected");
    for goal in ["g", "h"] {
        outside
            .owner(&format!("-C ../site start-goal -g {goal} --goal-text Work"))
            .ok();
    }
    assert!(follow("todo list", "ambiguous").starts_with("g  active"));
    follow("todo show ffff -g h", "not_found");
    follow("todo show ffff", "not_found");
    follow("gate show ffff", "not_found");
    assert!(follow("todo add --nonsense", "usage").starts_with("Add a todo"));
}

#[test]
fn among_several_goals_an_id_says_which_is_meant_and_lists_are_bounded() {
    let site = Site::with_goal("");
    site.owner("start-goal -g h --goal-text Other").ok();
    site.owner("todo add x").refused("ambiguous");
    let first = site.add("First -g h");
    site.add(&format!("Second --after {}", &first[..13]));
    site.agent("a", &format!("todo claim --todo-id {}", &first[5..11]))
        .ok();
    assert_eq!(site.agent("a", "todo show").ok()["todo"]["todo_id"], first);
    for (line, key) in [
        ("goal list", "goals"),
        ("status", "goals"),
        ("todo list -g h", "todos"),
    ] {
        for (limit, shown) in [(1, 1), (0, 2)] {
            let page = site.owner(&format!("{line} --limit {limit}")).ok();
            assert_eq!(page[key].as_array().unwrap().len(), shown, "{line}");
            assert_eq!(page["total"], 2, "{line}");
            assert_eq!(page["truncated"], shown < 2, "{line}");
        }
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let site = Site::with_goal("");
    for line in [
        "status",
        "history --json",
        "--help",
        "completions bash",
        "todo add x",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = Ran::of(site.command("owner", line).stdout(writer));
        assert_eq!(ran.code, Some(0), "{line}");
        assert_eq!(ran.stderr, "", "{line}");
    }
}

#[test]
fn status_is_one_screen_and_cuts_wide_text_by_columns() {
    let site =
        Site::with_goal("--write-scope 'src/**' --validation-command true --quota-compute 0.4");
    for text in [
        "Survey",
        &"调整深色模式的颜色".repeat(9),
        &"Write the docs. ".repeat(9),
    ] {
        site.add(&format!("'{text}'"));
    }
    site.agent("a", "todo claim").ok();
    site.write("src/app.css", "dark\n");
    site.agent("a", "todo complete --summary Surveyed --claim-next")
        .ok();
    site.agent("b", "gate ask '用哪种颜色？'").ok();
    let status = site.at("outside").text("owner", "-C ../site status");
    assert!(
        status
            .lines()
            .all(|line| unicode_width::UnicodeWidthStr::width(line) <= 120),
        "{status}"
    );
    let filters = vec![(r"_[0-9a-f]{8}", "_00000000"), (r"\b[0-9]+ ms", "0 ms")];
    insta::with_settings!({ filters => filters }, {
        insta::assert_snapshot!(status);
    });
}
