//! How `setup` edits the user's files: it keeps what is theirs, and `--remove` gives back the same
//! bytes.

use std::fs;

use serde_json::json;

use super::{CONFIG, HOSTS, SETTINGS, pending, settings};
use crate::support::{Site, each, string};

const BEGIN: &str = "<!-- loopx:begin -->";

/// Every path outside `.git`, with its mode and what it holds.
fn tree(site: &Site) -> Vec<String> {
    let mut folders = vec![site.dir.clone()];
    let mut found = vec![];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            if path.ends_with(".git") {
                continue;
            }
            let metadata = path.symlink_metadata().unwrap();
            let bytes = fs::read(&path).unwrap_or_default();
            found.push(format!(
                "{path:?} {:?} {}",
                metadata.permissions(),
                bytes.escape_ascii()
            ));
            if metadata.is_dir() {
                folders.push(path);
            }
        }
    }
    found.sort();
    found
}

#[test]
fn previews_repeats_and_leaves_no_trace() {
    for host in HOSTS {
        let site = Site::new();
        let before = tree(&site);
        site.owner(&format!("setup {host} --check"))
            .refused("not_found");
        let preview = site.agent("ann", &format!("setup {host} --dry-run")).ok();
        assert!(
            each(&preview["files"], "diff")
                .concat()
                .contains(&format!("loopx hook {host} pre-tool"))
        );
        site.agent("ann", &format!("setup {host}"))
            .refused("owner_required");
        assert_eq!(tree(&site), before);
        assert_eq!(site.git("for-each-ref refs/loopx"), "");

        let done = site.at("site/src").owner(&format!("setup {host}")).ok();
        assert_eq!(
            each(&done["files"], "path"),
            each(&preview["files"], "path")
        );
        let installed = tree(&site);
        assert_eq!(site.owner(&format!("setup {host}")).ok()["changed"], false);
        site.agent("ann", &format!("setup {host} --remove"))
            .refused("owner_required");
        site.owner(&format!("setup {host} --remove --dry-run")).ok();
        assert_eq!(tree(&site), installed);

        site.owner(&format!("setup {host} --remove")).ok();
        assert_eq!(tree(&site), before);
        assert_eq!(
            site.owner(&format!("setup {host} --remove")).ok()["changed"],
            false
        );
    }
}

#[test]
fn files_as_people_save_them_keep_their_style_and_come_back_byte_for_byte() {
    let json = "{\n\t// mine\n\t\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"say é\"}]}]},\n\t\"permissions\": {},\n}\n";
    let toml = "# mine\nmodel   = 'x'\nmcp_servers = { docs = { command = \"docs\" } }\n";
    let styles: [fn(&str) -> String; 4] = [
        |text| text.to_owned(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.trim_end().to_owned(),
        |_| String::new(),
    ];
    for style in styles {
        let site = Site::new();
        let files = [(SETTINGS, json), (CONFIG, toml), ("AGENTS.md", "# mine\n")];
        for (path, text) in files {
            site.write(path, style(text));
        }
        site.sh("chmod 600 .codex/config.toml; mkdir .cursor");
        let before = tree(&site);
        for host in HOSTS {
            assert_eq!(site.owner(&format!("setup {host}")).ok()["installed"], true);
        }
        assert_eq!(
            pending(&site, "claude-code").contains("not strict JSON"),
            !style(json).is_empty()
        );
        for (path, text) in files {
            let old = style(text);
            let new = site.read(path);
            for line in old.lines() {
                if line.contains("mine") || line.contains("model") {
                    assert!(new.contains(line), "{path} lost {line:?}");
                }
            }
            let crlf_lines = if old.contains('\r') {
                new.matches('\n').count()
            } else {
                0
            };
            assert_eq!(new.matches("\r\n").count(), crlf_lines, "{path}");
        }
        for host in HOSTS {
            site.owner(&format!("setup {host} --remove")).ok();
        }
        assert_eq!(tree(&site), before);
    }
}

#[test]
fn later_edits_outlive_a_second_setup_and_a_removal() {
    let site = Site::new();
    let users_server = r#"{"mcpServers": {"loopx": {"command": "/opt/loopx"}}}"#;
    site.write(".mcp.json", users_server);
    site.write(
        SETTINGS,
        r#"{"permissions": {"allow": ["mcp__loopx"], "deny": []}}"#,
    );
    site.write("AGENTS.md", "# Rules\n");
    site.owner("setup claude-code").ok();
    site.owner("setup codex").ok();

    let mut claude = settings(&site, SETTINGS);
    claude["hooks"]["Stop"][0]["hooks"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "command": "say done" }));
    claude["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = 5.into();
    claude["hooks"]
        .as_object_mut()
        .unwrap()
        .remove("SessionStart");
    site.write(SETTINGS, claude.to_string());
    site.write(
        CONFIG,
        site.read(CONFIG) + "\n[tui]\ntheme = 'dark' # mine\n",
    );
    site.write("AGENTS.md", site.read("AGENTS.md") + "\nBe brief.\n");
    site.write(".claude/skills/loopx/SKILL.md", "My own.\n");
    assert!(pending(&site, "claude-code").contains(SETTINGS));
    assert_eq!(
        each(&site.owner("setup claude-code").ok()["files"], "path"),
        [SETTINGS]
    );
    assert_eq!(site.read(SETTINGS).matches("loopx hook").count(), 3);

    site.owner("setup claude-code --remove").ok();
    site.owner("setup codex --remove").ok();
    let hooks = json!({ "Stop": [{ "hooks": [{ "command": "say done" }] }] });
    assert_eq!(
        settings(&site, SETTINGS),
        json!({ "permissions": { "allow": ["mcp__loopx"], "deny": [] }, "hooks": hooks })
    );
    assert_eq!(site.read(CONFIG).trim(), "[tui]\ntheme = 'dark' # mine");
    assert_eq!(site.read("AGENTS.md"), "# Rules\n\nBe brief.\n");
    assert_eq!(site.read(".mcp.json"), users_server);
    assert_eq!(site.read(".claude/skills/loopx/SKILL.md"), "My own.\n");
}

#[test]
fn a_file_that_cannot_be_edited_stops_everything() {
    let deep = format!("{{\"a\": {}", "[".repeat(100_000));
    let cases: [(&str, &str, &[u8], &str); 9] = [
        (
            "claude-code",
            ".mcp.json",
            b"{\"a\": 1\n\"b\": 2}",
            "not JSON",
        ),
        ("claude-code", ".mcp.json", deep.as_bytes(), "not JSON"),
        ("claude-code", ".mcp.json", b"[]", "not a JSON object"),
        ("claude-code", ".mcp.json", b"\xff\xfe{\0}\0", "UTF-8"),
        (
            "claude-code",
            SETTINGS,
            br#"{"hooks": {"Stop": 1}}"#,
            "`Stop` is not a list",
        ),
        (
            "cursor",
            ".cursor/hooks.json",
            br#"{"hooks": {}, "hooks": {}}"#,
            "twice",
        ),
        ("codex", CONFIG, b"a = 1\nb = ", "line 2"),
        ("codex", CONFIG, b"mcp_servers = 1", "not a table"),
        ("codex", "AGENTS.md", BEGIN.as_bytes(), "loopx:end"),
    ];
    for (host, path, bytes, cause) in cases {
        let site = Site::new();
        site.write(path, bytes);
        let before = tree(&site);
        let refusal = site
            .owner(&format!("setup {host}"))
            .refused("invalid_input");
        let error = string(&refusal["error"]);
        assert!(error.contains(path), "{error}");
        assert!(error.contains(cause), "{error}");
        assert_eq!(tree(&site), before);
        assert_eq!(site.git("for-each-ref refs/loopx"), "");
    }
}

#[test]
fn no_link_leads_an_edit_out_of_the_project() {
    for link in [
        "ln -s ../home/notes.md AGENTS.md",
        "ln -s .git/config AGENTS.md",
        "ln -s ../home .codex",
        "ln -s AGENTS.md AGENTS.md",
    ] {
        let site = Site::new();
        site.sh(link);
        assert!(
            string(&site.owner("setup codex").refused("invalid_input")["error"]).contains("link")
        );
        assert_eq!(site.sh("ls ../home"), "");
    }
}

#[test]
fn the_block_goes_where_claude_reads_it_and_stays_while_a_host_needs_it() {
    for (layout, file) in [
        ("echo a > AGENTS.md", "AGENTS.md"),
        ("echo a > AGENTS.md; echo c > CLAUDE.md", "CLAUDE.md"),
        (
            "echo a > AGENTS.md; echo @AGENTS.md > CLAUDE.md",
            "AGENTS.md",
        ),
        ("echo a > AGENTS.md; ln -s AGENTS.md CLAUDE.md", "AGENTS.md"),
        ("ln -s AGENTS.md CLAUDE.md", "AGENTS.md"),
    ] {
        let site = Site::new();
        site.sh(layout);
        let before = tree(&site);
        assert_eq!(
            site.owner("setup claude-code").ok()["files"][1]["path"],
            file,
            "{layout}"
        );
        site.owner("setup codex").ok();
        site.owner("setup claude-code --remove").ok();
        assert_eq!(site.read("AGENTS.md").matches(BEGIN).count(), 1, "{layout}");
        site.owner("setup codex --remove").ok();
        assert_eq!(tree(&site), before, "{layout}");
    }
}

#[test]
fn a_moved_repository_gets_new_paths_and_a_clone_can_remove_what_was_committed() {
    let old = Site::new();
    old.owner("setup cursor").ok();
    old.sh("mv ../site ../moved");
    let site = old.at("moved");
    assert!(pending(&site, "cursor").contains("sandbox.json"));
    site.owner("setup cursor").ok();
    assert!(!site.read(".cursor/sandbox.json").contains("/site/"));

    site.sh("rm .cursor/sandbox.json");
    site.commit("Set up Cursor");
    site.git("clone -q . ../clone");
    let clone = site.at("clone");
    clone.owner("setup cursor --remove").ok();
    assert_eq!(clone.sh("ls -A"), ".git\nREADME.md\nsrc\ntests");
}
