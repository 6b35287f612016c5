//! The sandbox rules that `setup` writes, and what `--check` says that a host still needs.

use serde_json::{Value, json};

use super::{CONFIG, HOSTS, SETTINGS, pending, settings};
use crate::support::{Ran, Site, string};

fn canonical(path: &std::path::Path) -> String {
    path.canonicalize().unwrap().display().to_string()
}

#[test]
fn the_sandbox_opens_the_state_and_hides_only_the_owner_key_even_from_a_linked_worktree() {
    let main = Site::new();
    main.git("worktree add -q ../linked");
    let site = main.at("linked");
    for host in HOSTS {
        site.owner(&format!("setup {host}")).ok();
    }
    let folders = ["objects", "refs/loopx", "loopx"]
        .map(|folder| canonical(&main.dir.join(".git").join(folder)));
    let key = canonical(&site.key("owner"));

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
fn codex_is_live_once_the_project_and_each_hook_are_trusted() {
    let site = Site::new();
    site.owner("setup codex").ok();
    assert!(
        string(&site.owner("setup codex --check").refused("not_ready")["error"])
            .contains("trust this project")
    );
    let top = canonical(&site.dir);
    let home = site.at("home");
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
