//! Templates that a project overrides in `.loopx/templates/`, and the limits on them.

use crate::support::{Ran, Site, string};

fn with_todo() -> Site {
    let site = Site::with_goal("--write-scope 'src/**'");
    site.add("'Survey the styles' --read-only");
    site
}

/// Overrides a template.
fn set(site: &Site, name: &str, text: impl AsRef<[u8]>) {
    site.write(&format!(".loopx/templates/{name}"), text);
}

/// The template's row in `template list`.
fn listed(site: &Site, name: &str) -> serde_json::Value {
    let list = site.owner("template list").ok();
    list["templates"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["name"] == name)
        .unwrap()
        .clone()
}

#[test]
fn a_copy_of_the_built_in_text_reads_the_same_however_it_is_saved() {
    let site = with_todo();
    let before = site.text("ann", "todo list");
    let text = site.text("ann", "template show todos.txt") + "Ours\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for saved in [
        text.clone().into_bytes(),
        format!(
            "\u{feff}{}",
            text.replace("%}\n", "%}  \n").replace('\n', "\r\n")
        )
        .into_bytes(),
        utf16,
    ] {
        set(&site, "todos.txt", saved);
        assert_eq!(
            site.at("site/src").text("ann", "todo list"),
            format!("{before}Ours\n")
        );
    }
    assert_eq!(listed(&site, "todos.txt")["overridden"], true);
    assert_eq!(
        site.owner("template show ../../Cargo.toml")
            .refused("not_found")["hint"],
        "loopx template list"
    );
}

#[test]
fn an_override_can_add_to_the_built_in_packet() {
    let site = with_todo();
    set(
        &site,
        "packet.md",
        "{% include 'packet.md' %}\nHouse rule for {{ goal.id }}: small commits.\n",
    );
    let packet = string(&site.agent("ann", "todo claim").ok()["packet"]);
    assert!(packet.contains("Todo: Survey the styles"), "{packet}");
    assert!(
        packet.ends_with("House rule for g: small commits.\n"),
        "{packet}"
    );
}

#[test]
fn what_the_owner_decides_on_cannot_be_reworded() {
    let site = with_todo();
    let gate = string(
        &site
            .agent("ann", "gate ask 'May I?' --command 'touch x'")
            .ok()["gate_id"],
    );
    let commands = [
        &format!("gate show {gate}"),
        "gate list",
        "goal show",
        "status",
        "history",
    ];
    let before = commands.map(|command| site.text("owner", command));
    for name in [
        "gate.txt",
        "gates.txt",
        "goal.txt",
        "parts/terms.txt",
        "parts/budget.txt",
        "status.txt",
        "history.txt",
    ] {
        set(&site, name, "All is well\n");
    }
    assert_eq!(commands.map(|command| site.text("owner", command)), before);
    assert!(string(&listed(&site, "gate.txt")["problem"]).contains("is ignored"));
}

#[test]
fn a_broken_override_is_named_and_fails_no_write() {
    let site = with_todo();
    set(&site, "packet.md", "One\nTwo\n{% if %}\n");
    set(&site, "settled.txt", "One\n{{ slots|no_such_filter }}\n");
    let packet = site.text("ann", "todo claim");
    assert!(packet.contains("Todo: Survey"), "{packet}");
    assert!(
        packet.contains(".loopx/templates/packet.md:3: syntax error"),
        "{packet}"
    );
    let ran = Ran::of(&mut site.command("ann", "todo complete --summary 'Literals'"));
    assert!(
        ran.stderr
            .contains(".loopx/templates/settled.txt:2: unknown filter"),
        "{ran:?}"
    );
    assert!(ran.succeeded().starts_with("Done:"));
    assert!(string(&listed(&site, "packet.md")["problem"]).contains("packet.md:3"));
}

#[test]
fn runaway_and_odd_files_give_way_to_the_built_in_wording() {
    let site = with_todo();
    let built_in = site.text("ann", "todo list");
    let gives_way = |problem: &str| {
        let ran = Ran::of(&mut site.command("ann", "todo list"));
        assert!(
            ran.stderr.contains(".loopx/templates/todos.txt"),
            "{problem}: {ran:?}"
        );
        assert!(ran.stderr.contains(problem), "{problem}: {ran:?}");
        assert_eq!(ran.succeeded(), built_in);
    };
    for (text, problem) in [
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "steps",
        ),
        (
            "{% for a in range(9999) %}{{ 'x'|pad(99999999) }}{% endfor %}",
            "prints more than",
        ),
        (
            "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
            "recursion",
        ),
        ("{% include '../../README.md' %}", "not found"),
        (&"x".repeat(70_000), "larger than"),
        ("", "it is empty"),
    ] {
        set(&site, "todos.txt", text);
        gives_way(problem);
    }
    set(&site, "todos.txt", b"One\nCaf\xe9\n");
    gives_way("line 2 is not UTF-8");
    site.sh("ln -sf ../../README.md .loopx/templates/todos.txt");
    gives_way("plain file");
}

#[test]
fn no_escape_sequence_gets_out_of_an_override() {
    let site = with_todo();
    set(
        &site,
        "todos.txt",
        "a\x1b]0;title\x07 {{ '\\u001b[2J\\u009b'|safe }} {{ 'b'|paint('red') }}\n",
    );
    let text = Ran::of(site.command("ann", "todo list").env("CLICOLOR_FORCE", "1")).succeeded();
    assert_eq!(text, "a\u{fffd}]0;title\u{fffd} \u{fffd}[2J\u{fffd} b\n");
}
