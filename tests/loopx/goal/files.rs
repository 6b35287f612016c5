//! Plans and goal files, in the formats and encodings in which people save them.

use serde_json::{Value, json};

use crate::support::{Site, assert_mentions, each};

const YAML: &str = "- key: a\n  text: Survey 样式\n  priority: P0\n- text: Edit\n  after: a\n";
const LIST: &str = "- [ ] [P0] Survey 样式\n- [ ] Edit\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

/// Starts a goal, adds the plan to it from a file with this name, and returns its todos.
fn add_plan(site: &Site, goal: &str, name: &str, content: &[u8]) -> Value {
    site.write(name, content);
    site.owner(&format!("start-goal -g {goal} --goal-text Work"))
        .ok();
    site.owner(&format!("todo add -g {goal} --from {name}"))
        .ok();
    site.owner(&format!("todo list -g {goal}")).ok()["todos"].take()
}

#[test]
fn a_plan_means_the_same_however_it_was_saved() {
    let json = r#"[{"key": "a", "text": "Survey \u6837式", "priority": 0}, {"text": "Edit", "after": ["a"]}]"#;
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("p.yaml", YAML.into()),
        (
            "p.txt",
            format!("\u{feff}# Plan\n\n{YAML}")
                .replace('\n', "\r\n")
                .into(),
        ),
        (
            "p.yaml",
            utf16(&format!("\u{feff}{YAML}"), u16::to_le_bytes),
        ),
        (
            "p.yaml",
            utf16(&format!("\u{feff}{YAML}"), u16::to_be_bytes),
        ),
        ("p.md", LIST.replace('\n', "\r").into()),
        (
            "p.yaml",
            YAML.replace("text", "Text")
                .replace("P0", "p0 # first")
                .into(),
        ),
        ("p.yaml", YAML.replace(": ", ":\u{a0}").into()),
        ("p.yaml", format!("title: Plan\ntodos:\n{YAML}").into()),
        ("p.md", format!("```yaml\n{YAML}```\n").into()),
        ("p.json", json.into()),
        ("p.json", format!("```json\n{json}\n```").into()),
        (
            "p.md",
            format!(
                "# Plan\n\nSome words.\n\n{LIST}- [x] Done already\n<!--\n- [ ] Not this\n-->\n"
            )
            .into(),
        ),
        ("p.txt", format!("Plan:\n{LIST}").into()),
        ("p.txt", format!("```\n{LIST}```\n").into()),
        ("p.md", "1. [p0] Survey 样式\n2) Edit\n".into()),
        ("p.md", "> - [ ] [P0] Survey 样式\n[ ] Edit\n".into()),
        (
            "p.md",
            "\u{200b}- [ ] [P0] Survey 样式\n– [ ] Edit\n".into(),
        ),
    ];
    let site = Site::new();
    for (number, (name, content)) in forms.iter().enumerate() {
        let todos = add_plan(&site, &format!("g{number}"), name, content);
        assert_eq!(
            each(&todos, "text"),
            ["Survey 样式", "Edit"],
            "form {number}"
        );
        assert_eq!(each(&todos, "priority"), ["P0", "P1"], "form {number}");
    }
}

#[test]
fn a_plan_that_is_not_plain_text_is_refused_with_the_cause() {
    let no_mark = "NUL bytes, as UTF-16 without a byte-order mark";
    let forms: [(Vec<u8>, &str); 5] = [
        (utf16(LIST, u16::to_le_bytes), no_mark),
        (utf16(YAML, u16::to_be_bytes), no_mark),
        (format!("{LIST}\0\0").into(), "NUL bytes"),
        (
            format!("{LIST}\x1b[32m- Ship\x1b[0m\n").into(),
            "line 3 has a terminal's colour",
        ),
        (
            format!("{LIST}- [ ] Ship\x1a").into(),
            "line 3 has a Ctrl-Z",
        ),
    ];
    let site = Site::with_goal("");
    let before = site.commits();
    for (content, cause) in forms {
        site.write("p.md", content);
        let refusal = site.owner("todo add --from p.md").refused("invalid_input");
        let message = refusal["error"].as_str().unwrap();
        assert!(message.contains(cause), "{message}");
        assert!(message.contains("as UTF-8"), "{message}");
    }
    assert_eq!(site.commits(), before);
}

#[test]
fn a_text_from_a_file_may_hold_colour_codes_which_never_reach_the_terminal() {
    let site = Site::with_goal("");
    site.write("words.txt", "Fix \x1b[31mthe red test\x1b[0m\n");
    site.owner("todo add --text-file words.txt").ok();
    let shown = site.text("owner", "todo list");
    assert!(shown.contains("the red test"), "{shown}");
    assert!(!shown.contains('\x1b'), "{shown}");
}

#[test]
fn a_checklist_or_a_number_inside_a_todos_text_stays_there() {
    let plan = "todos:\n  - text: |\n      Ship #12\n      - [ ] tag\n  - text: 'Fix #13'\n";
    let todos = add_plan(&Site::new(), "g", "p.yaml", plan.as_bytes());
    assert_eq!(each(&todos, "text"), ["Ship #12\n- [ ] tag", "Fix #13"]);
}

#[test]
fn a_goal_file_is_read_in_any_spelling_and_flags_override_it() {
    let site = Site::new();
    let file = "\u{feff}# Ours\r\nID: Dark\r\nGoal Text: 深色模式\r\nwrite-scope: src/**\r\nAccept: true\r\n\r\n\
                allowRelay: yes\r\nquota:\r\n  compute: 40%\r\n  turns: 5\r\ntodos:\r\n  - Survey\r\n";
    site.write("goal.yaml", utf16(file, u16::to_le_bytes));
    assert_eq!(
        site.owner("start-goal --from goal.yaml --quota-turns 7")
            .ok()["goal_id"],
        "dark"
    );
    let goal = site.owner("goal show").ok()["goal"].take();
    assert_eq!(goal["objective"], "深色模式");
    assert_eq!(goal["write_scope"], json!(["src/**"]));
    assert_eq!(goal["accept"], json!(["true"]));
    assert_eq!(goal["allow_relay"], true);
    assert_eq!(goal["quota"]["allowed_slots"], 576);
    assert_eq!(goal["quota"]["allowed_turns"], 7);
    assert_eq!(goal["todos"]["total"], 1);
}

#[test]
fn a_chain_of_ten_thousand_todos_is_one_commit_and_a_ring_of_them_is_refused() {
    let site = Site::with_goal("");
    let chain: String = (1..10_000)
        .rev()
        .map(|n| format!("- {{key: k{n}, text: Step {n}, after: k{}}}\n", n - 1))
        .collect();
    let before = site.commits();
    site.write(
        "plan.yaml",
        format!("{chain}- {{key: k0, text: Step 0, after: k9999}}\n"),
    );
    site.owner("todo add --from plan.yaml")
        .refused("dependency_cycle");
    site.write("plan.yaml", format!("{chain}- {{key: k0, text: Step 0}}\n"));
    let added = site.owner("todo add --from plan.yaml").ok();
    assert_eq!(added["todo_ids"].as_array().unwrap().len(), 10_000);
    assert_eq!(site.commits(), before + 1);
    let list = site.owner("todo list").ok();
    assert_eq!(list["total"], 10_000);
    assert_eq!(list["truncated"], true);
    assert_eq!(each(&list["todos"], "text").len(), 50);
    assert_eq!(site.should_run("a")["selected_todo"]["text"], "Step 0");
}

#[test]
fn a_plan_past_the_limit_is_refused() {
    let site = Site::with_goal("");
    let plan: String = (1..=100_001).map(|n| format!("- [ ] T{n}\n")).collect();
    site.write("../plan.md", plan);
    site.agent("ann", "todo add --from ../plan.md")
        .refused("limit_exceeded");
}

#[test]
fn a_pattern_typed_in_a_subfolder_is_pointed_out_with_the_one_meant() {
    let site = Site::new();
    site.write("packages/web/app/page.js", "");
    let run = |line: &str| {
        let line = format!("-C packages/web {line}");
        site.owner(&line).ok()["warnings"].take()
    };
    let started = run("start-goal --goal-text Style --write-scope 'app/**' --write-scope 'new/**'");
    assert_eq!(started.as_array().unwrap().len(), 1);
    assert_mentions(&started[0], "--write-scope 'packages/web/app/**'");
    let protected = run("configure-goal --protect app/page.js");
    assert_mentions(&protected[0], "--protect packages/web/app/page.js");
    assert!(run("configure-goal --write-scope 'packages/web/app/**'").is_null());
}
