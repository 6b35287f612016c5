//! A whole turn in worktrees, submodules, partial clones, hooks and other unusual places.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::packing::{add_plan, packs};
use super::{GOAL, cloned};
use crate::support::{Ran, Site, each, reftable, script, unborn};

/// What loopx must leave alone.
#[derive(Debug, PartialEq)]
struct Footprint {
    refs: String,
    index: Option<Vec<u8>>,
    config: Option<Vec<u8>>,
    head: Option<Vec<u8>>,
}

fn footprint(site: &Site) -> Footprint {
    let git_file = |name: &str| {
        let path = site.git(&format!("rev-parse --git-path {name}"));
        fs::read(site.dir.join(path)).ok()
    };
    Footprint {
        refs: site.sh("git for-each-ref | grep -v refs/loopx/ || true"),
        index: git_file("index"),
        config: git_file("config"),
        head: git_file("HEAD"),
    }
}

/// A claim, a failing check, a fix and a completion, with `run` as the agent's way to call loopx.
fn whole_turn_through(top: &Site, run: impl Fn(&str) -> Ran) {
    top.owner(GOAL).ok();
    let id = top.add("Style");
    assert_eq!(run("todo claim").ok()["todo_id"], id);
    top.write("src/app.css", "body { color: grey }\n");
    run("todo complete --summary Grey").refused("validation_failed");
    top.write("src/app.css", "body { color: dark }\n");
    let before = top.tip();
    let settled = run("todo complete --summary Dark").ok();

    assert_eq!(settled["result_kind"], "validated_completion");
    assert!(
        each(&settled["evidence"], "grade").contains(&"verified".to_owned()),
        "{settled:#}"
    );
    assert_eq!(
        settled["commit"],
        top.git(&format!("rev-list {before}..refs/loopx/state"))
    );
    assert_eq!(top.todo(&id)["status"], "done");
    top.assert_sound();
    fs::write(top.home.join("signers"), top.text("owner", "trust signers")).unwrap();
    top.sh("git -c gpg.ssh.allowedSignersFile=\"$HOME/signers\" verify-commit $(git rev-list refs/loopx/state)");
}

/// A whole turn, with the agent in `folder` of the worktree `top`. It must leave no footprint.
fn whole_turn_from(top: &Site, folder: &Site) {
    let before = footprint(top);
    whole_turn_through(top, |line| folder.agent("ann", line));
    assert_eq!(footprint(top), before);
}

fn whole_turn(site: &Site) {
    whole_turn_from(site, site);
}

#[test]
fn a_turn_works_from_a_subfolder() {
    let site = Site::new();
    whole_turn_from(&site, &site.at("site/src"));
}

#[test]
fn a_turn_works_in_a_linked_worktree_and_shows_in_the_main_one() {
    let site = Site::new();
    site.git("worktree add -q ../linked");
    whole_turn(&site.at("linked"));
    assert_eq!(
        each(&site.owner("todo list --status done").ok()["todos"], "text"),
        ["Style"]
    );
}

#[test]
fn a_turn_works_in_a_worktree_of_a_bare_clone() {
    let bare = cloned("--bare");
    bare.git("worktree add -q ../linked");
    whole_turn(&bare.at("linked"));
    assert_eq!(
        each(&bare.owner("todo list --status done").ok()["todos"], "text"),
        ["Style"]
    );
}

#[test]
fn a_turn_works_in_a_submodule_and_leaves_the_outer_repository_without_state() {
    let outer = Site::new().at("outer");
    outer.sh("git init -q; git submodule -q add ../site inner");
    whole_turn(&outer.at("outer/inner"));
    outer.owner("todo list").refused("not_connected");
}

#[test]
fn a_turn_works_when_the_git_folder_lies_elsewhere() {
    for git_dir in ["store", "other/.git"] {
        let site = Site::new();
        site.sh(&format!(
            "mkdir ../other; git init -q --separate-git-dir ../{git_dir}"
        ));
        whole_turn_from(&site, &site.at("site/src"));
    }
}

#[test]
fn a_repository_that_a_group_shares_stays_open_to_the_group_whatever_the_umask() {
    let site = Site::new();
    site.git("init -q --shared=group ../shared");
    let site = site.at("shared");
    site.sh(
        "umask 077; loopx start-goal -g g --goal-text Share --as-owner; loopx todo add A --validation-command true",
    );
    let mut pending = vec![site.dir.join(".git/objects"), site.dir.join(".git/loopx")];
    while let Some(path) = pending.pop() {
        let mode = path.metadata().unwrap().permissions().mode();
        let user_rights = (mode >> 6) & 0o7;
        let group_rights = (mode >> 3) & 0o7;
        assert_eq!(group_rights, user_rights, "{}", path.display());
        if path.is_dir() {
            for entry in fs::read_dir(path).unwrap() {
                pending.push(entry.unwrap().path());
            }
        }
    }
}

#[test]
fn a_turn_works_in_a_shallow_clone() {
    let site = cloned("--depth 1");
    assert_eq!(site.git("rev-parse --is-shallow-repository"), "true");
    whole_turn(&site);
}

#[test]
fn a_turn_works_in_a_blobless_clone_whose_remote_is_gone() {
    let site = cloned("--filter=blob:none");
    assert_eq!(
        site.sh("git rev-list --objects --missing=print HEAD | grep -c '^?'"),
        "1"
    );
    site.sh("rm -rf ../site");
    whole_turn(&site);
}

#[test]
fn a_turn_works_on_an_unborn_head() {
    whole_turn(&unborn("").unwrap());
}

#[test]
fn a_turn_works_on_a_detached_head() {
    let site = Site::new();
    site.git("checkout -q --detach");
    whole_turn(&site);
}

#[test]
fn a_turn_and_a_large_plan_work_with_sha256() {
    let site = unborn("--object-format=sha256").unwrap();
    site.commit("Start");
    whole_turn(&site);
    add_plan(&site, 120);
    assert_eq!(site.tip().len(), 64);
    assert_eq!(packs(&site), 1);
    site.assert_sound();
}

#[test]
fn a_turn_works_with_reftable() {
    if let Some(site) = reftable() {
        whole_turn(&site);
    }
}

#[test]
fn a_turn_works_with_no_git_identity_and_no_user_name() {
    let site = Site::new();
    fs::write(
        site.home.join(".gitconfig"),
        "[user]\nuseConfigOnly = true\n[core]\nlogAllRefUpdates = always\n",
    )
    .unwrap();
    whole_turn_through(&site, |line| {
        Ran::of(
            site.command("ann", &format!("--json {line}"))
                .env_remove("USER"),
        )
    });
}

#[test]
fn a_turn_works_inside_a_git_hook() {
    // In a linked worktree git gives its hooks GIT_DIR, and with `commit -a` an index of their own.
    let main = Site::new();
    main.git("worktree add -q ../linked");
    let site = main.at("linked");
    let hook = r#"test -n "$GIT_DIR" && test -n "$GIT_INDEX_FILE" || exit 1
        cd src; loopx --json --agent-id ann $LINE >"$HOME/out"; echo $? >"$HOME/code"; exit 1"#;
    script(&site, &main.dir.join(".git/hooks/pre-commit"), hook);
    whole_turn_through(&site, |line| {
        let commit = Ran::of(
            site.program("git")
                .args(["commit", "-am", "Work", "--allow-empty"])
                .env("LINE", line),
        );
        let read = |name| fs::read_to_string(site.home.join(name)).unwrap();
        Ran {
            code: read("code").trim().parse().ok(),
            stdout: read("out"),
            stderr: commit.stderr,
        }
    });
}

#[test]
fn the_users_hooks_do_not_run() {
    let site = Site::new();
    for hook in [
        "reference-transaction",
        "post-index-change",
        "pre-commit",
        "post-commit",
        "pre-auto-gc",
    ] {
        script(
            &site,
            &site.dir.join(".git/hooks").join(hook),
            "touch \"$HOME/hook-ran\"; exit 1",
        );
    }
    whole_turn(&site);
    assert!(!site.home.join("hook-ran").exists());
    Ran::of(site.program("git").args(["branch", "other"]));
    assert!(site.home.join("hook-ran").exists());
}
