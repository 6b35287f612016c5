//! `setup HOST`: what it writes, what it keeps, and what `--remove` gives back.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const HOSTS: [&str; 3] = ["claude-code", "codex", "cursor"];
const SETTINGS: &str = ".claude/settings.local.json";
const CONFIG: &str = ".codex/config.toml";
const BEGIN: &str = "<!-- loopx:begin -->";

/// Every path outside `.git`, with its mode and what it holds.
fn tree(site: &Site) -> Vec<String> {
    let (mut folders, mut found) = (vec![site.dir.clone()], vec![]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .filter(|path| !path.ends_with(".git"))
        {
            let metadata = path.symlink_metadata().unwrap();
            let bytes = fs::read(&path).unwrap_or_default();
            found.push(format!(
                "{path:?} {:?} {}",
                metadata.permissions(),
                bytes.escape_ascii()
            ));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    found.sort();
    found
}

fn settings(site: &Site, path: &str) -> Value {
    let text = site.read(path);
    if path.ends_with(".toml") {
        toml_edit::de::from_str(&text).unwrap()
    } else {
        serde_json::from_str(&text).unwrap()
    }
}

fn real(path: &std::path::Path) -> String {
    path.canonicalize().unwrap().display().to_string()
}

fn pending(site: &Site, host: &str) -> String {
    each(
        &site.agent("ann", &format!("setup {host} --check")).json()["pending"],
        "problem",
    )
    .join("\n")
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
        assert_eq!(
            (tree(&site), site.git("for-each-ref refs/loopx")),
            (before.clone(), String::new())
        );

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
fn the_sandbox_opens_the_state_and_hides_only_the_owner_key_even_from_a_linked_worktree() {
    let main = Site::new();
    main.git("worktree add -q ../linked");
    let site = main.at("linked");
    HOSTS
        .iter()
        .for_each(|host| drop(site.owner(&format!("setup {host}")).ok()));
    let folders =
        ["objects", "refs/loopx", "loopx"].map(|folder| real(&main.dir.join(".git").join(folder)));
    let key = real(&site.key("owner"));

    let claude = settings(&site, SETTINGS);
    assert_eq!(
        claude["sandbox"],
        json!({ "filesystem": { "allowWrite": folders, "denyRead": [key] } })
    );
    assert_eq!(
        claude["permissions"],
        json!({ "allow": ["mcp__loopx"], "deny": [format!("Read(/{key})")] })
    );
    assert_eq!(claude["hooks"]["SessionStart"][0].get("matcher"), None);
    let codex = settings(&site, CONFIG);
    let rules =
        json!({ &folders[0]: "write", &folders[1]: "write", &folders[2]: "write", &key: "deny" });
    assert_eq!(
        codex["permissions"]["loopx"],
        json!({ "extends": ":workspace", "filesystem": rules })
    );
    assert_eq!(
        settings(&site, ".cursor/sandbox.json"),
        json!({ "additionalReadwritePaths": folders })
    );
    assert_eq!(
        settings(&site, ".cursor/hooks.json")["hooks"]["stop"][0].get("loop_limit"),
        Some(&Value::Null)
    );
    assert!(pending(&site, "codex").contains("from the main one"));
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
        files
            .iter()
            .for_each(|(path, text)| site.write(path, style(text)));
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
            let (old, new) = (style(text), site.read(path));
            assert!(
                old.lines()
                    .filter(|line| line.contains("mine") || line.contains("model"))
                    .all(|line| new.contains(line))
            );
            assert_eq!(
                new.matches("\r\n").count(),
                if old.contains('\r') {
                    new.matches('\n').count()
                } else {
                    0
                }
            );
        }
        HOSTS
            .iter()
            .for_each(|host| drop(site.owner(&format!("setup {host} --remove")).ok()));
        assert_eq!(tree(&site), before);
    }
}

#[test]
fn later_edits_outlive_a_second_setup_and_a_removal() {
    let site = Site::new();
    let own_server = r#"{"mcpServers": {"loopx": {"command": "/opt/loopx"}}}"#;
    site.write(".mcp.json", own_server);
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
    assert_eq!(
        [
            site.read(".mcp.json"),
            site.read(".claude/skills/loopx/SKILL.md")
        ],
        [own_server, "My own.\n"]
    );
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
        let error = string(
            &site
                .owner(&format!("setup {host}"))
                .refused("invalid_input")["error"],
        );
        assert!(error.contains(path) && error.contains(cause), "{error}");
        assert_eq!(
            (tree(&site), site.git("for-each-ref refs/loopx")),
            (before, String::new())
        );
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

#[test]
fn codex_is_live_once_the_project_and_each_hook_are_trusted() {
    let site = Site::new();
    site.owner("setup codex").ok();
    assert!(
        string(&site.owner("setup codex --check").refused("not_ready")["error"])
            .contains("trust this project")
    );
    let (top, home) = (real(&site.dir), site.at("home"));
    let mut config = format!("[projects.\"{top}\"]\ntrust_level = \"trusted\"\n");
    home.write(CONFIG, &config);
    assert!(
        site.text("owner", "doctor")
            .contains("SessionStart, PreToolUse, Stop")
    );
    // As Codex 0.177.3 reports them. Whatever changes these makes every user trust the hooks again.
    for (event, hash) in [
        (
            "session_start",
            "145285547923468be7eed8fbf21a4a018b5ebcc299197f7b77221eba32d2cc8b",
        ),
        (
            "pre_tool_use",
            "2c20120df61057f77c6eb648de9a44647a595c4a6afa56242cff2b46f2aa9097",
        ),
        (
            "stop",
            "7396377e2fdcb620d12e833fbaf38afcf50842156390d56f7702818508bb6c8b",
        ),
    ] {
        config += &format!(
            "[hooks.state.\"{top}/.codex/hooks.json:{event}:0:0\"]\ntrusted_hash = \"sha256:{hash}\"\n"
        );
    }
    home.write(CONFIG, &config);
    assert_eq!(site.owner("setup codex --check").ok()["live"], true);
    site.write(
        ".codex/hooks.json",
        site.read(".codex/hooks.json").replacen("30", "31", 1),
    );
    assert!(pending(&site, "codex").ends_with(": SessionStart"));
}

#[test]
fn a_sandbox_that_the_user_chose_is_left_alone() {
    for choice in [
        "sandbox_mode = 'read-only'",
        "default_permissions = ':read-only'",
    ] {
        let site = Site::new();
        site.at("home").write(CONFIG, choice);
        assert!(
            string(&site.owner("setup codex").ok()["notes"][0]).contains("owner key is not hidden")
        );
        assert!(!site.read(CONFIG).contains("permissions"));
    }
}

#[test]
fn connect_offers_the_hosts_that_it_sees_and_check_says_what_is_missing() {
    let site = Site::new();
    assert_eq!(site.owner("connect").ok()["hosts"], json!([]));
    site.sh("mkdir .cursor ../home/.claude");
    assert!(
        site.text("owner", "connect")
            .contains("loopx setup claude-code\n")
    );
    site.owner("setup claude-code").ok();
    assert_eq!(site.owner("connect").ok()["hosts"], json!(["cursor"]));

    site.owner("setup claude-code --check").ok();
    let ran = Ran::of(
        site.command("owner", "--json setup claude-code --check")
            .env("PATH", &site.home),
    );
    assert!(string(&ran.refused("not_ready")["error"]).contains("not on PATH"));
    site.at("home")
        .write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert_eq!(pending(&site, "claude-code"), "all hooks are turned off");
}
