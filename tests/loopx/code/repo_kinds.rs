//! The same turn in every kind of repository, and what loopx does to the repository around it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::store::races::texts;
use crate::support::*;

const GOAL: &str = "start-goal -g g --goal-text 'Add dark mode' --write-scope 'src/**' --validation-command 'sh tests/check.sh'";

/// A child writes the file: one that this process had open could be busy in another test's fork.
pub fn script(site: &Site, file: &Path, body: &str) {
    let write = r#"mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n%s\n' "$2" >"$1"; chmod +x "$1""#;
    Ran::of(
        site.program("sh")
            .args(["-ec", write, "sh"])
            .arg(file)
            .arg(body),
    )
    .succeeded();
}

/// Has these shell lines run before each git that the command starts.
pub fn with_git_wrapper<'a>(site: &Site, command: &'a mut Command, lines: &str) -> &'a mut Command {
    let (folder, path) = (site.home.join("wrapper"), site.sh("echo \"$PATH\""));
    script(
        site,
        &folder.join("git"),
        &format!("PATH='{path}'\n{lines}\nexec git \"$@\""),
    );
    command.env("PATH", format!("{}:{path}", folder.display()))
}

/// The files of `Site::new`, uncommitted. None if git does not know the flags.
fn unborn(flags: &str) -> Option<Site> {
    let site = Site::empty();
    site.write("src/app.css", "body {}\n");
    site.write("tests/check.sh", "grep -q dark src/app.css\n");
    (Ran::of(
        site.program("sh")
            .args(["-c", &format!("git init -q {flags}")]),
    )
    .code
        == Some(0))
    .then_some(site)
}

pub fn reftable() -> Option<Site> {
    let site = unborn("--ref-format=reftable");
    site.iter().for_each(|site| site.commit("Start"));
    site.or_else(|| {
        eprintln!("skipped: reftable, which needs git 2.45");
        None
    })
}

/// A clone of a repository with two commits.
fn cloned(flags: &str) -> Site {
    let origin = Site::new();
    origin.write("README.md", "# Site, again\n");
    origin.commit("Again");
    origin.git("config uploadpack.allowFilter true");
    origin.git(&format!(
        "clone -q {flags} 'file://{}' ../clone",
        origin.dir.display()
    ));
    origin.at("clone")
}

/// What loopx must leave alone.
fn footprint(site: &Site) -> (String, [Option<Vec<u8>>; 3]) {
    let file = |name| {
        fs::read(
            site.dir
                .join(site.git(&format!("rev-parse --git-path {name}"))),
        )
        .ok()
    };
    (
        site.sh("git for-each-ref | grep -v refs/loopx/ || true"),
        ["index", "config", "HEAD"].map(file),
    )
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
        assert_eq!(mode >> 3 & 0o7, mode >> 6 & 0o7, "{}", path.display());
        pending.extend(
            fs::read_dir(path)
                .into_iter()
                .flatten()
                .map(|entry| entry.unwrap().path()),
        );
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
    assert_eq!((site.tip().len(), packs(&site)), (64, 1));
    site.assert_sound();
}

#[test]
fn a_turn_works_with_reftable() {
    reftable().iter().for_each(whole_turn);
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

/// Runs loopx as a user whom file modes bind, which root is not.
struct Unprivileged<'a>(&'a Site);

impl<'a> Unprivileged<'a> {
    const NOBODY: u32 = 65534;

    fn of(site: &'a Site) -> Self {
        // That user may not be able to reach the build folder.
        site.sh(&format!(
            "mkdir ../bin; cp -P \"$PATH\"/* ../bin; rm ../bin/loopx; cp '{LOOPX}' ../bin"
        ));
        if rustix::process::geteuid().is_root() {
            Self::hand_over(site.root.path());
        }
        Self(site)
    }

    fn hand_over(path: &Path) {
        std::os::unix::fs::lchown(path, Some(Self::NOBODY), Some(Self::NOBODY)).unwrap();
        if !path.is_symlink() && path.is_dir() {
            fs::read_dir(path)
                .unwrap()
                .for_each(|entry| Self::hand_over(&entry.unwrap().path()));
        }
    }

    fn run(&self, line: &str) -> Ran {
        let bin = self.0.root.path().join("bin");
        let mut command = self.0.program(bin.join("loopx"));
        command
            .args(["--json", "--agent-id", "ann"])
            .args(shlex::split(line).unwrap())
            .env("PATH", bin);
        if rustix::process::geteuid().is_root() {
            command.uid(Self::NOBODY).gid(Self::NOBODY);
        }
        Ran::of(&mut command)
    }
}

#[test]
fn a_read_only_git_folder_allows_every_read_and_names_the_remedies_on_a_write() {
    let kinds = [(Some(Site::new()), "refs"), (reftable(), "reftable")];
    for (site, refs) in kinds
        .into_iter()
        .filter_map(|(site, refs)| Some((site?, refs)))
    {
        site.owner(GOAL).ok();
        let (id, other) = (site.add("Style"), site.add("Document"));
        site.agent("ann", &format!("todo claim {id}")).ok();
        site.write("src/app.css", "dark\n");
        // With no cache and no verified tip, a read has the most to write down.
        site.sh("rm -rf .git/loopx/cache .git/loopx/verified");
        let (tip, user) = (site.tip(), Unprivileged::of(&site));

        site.sh("chmod -R a-w .git");
        let reads = "status,history,verify,connect,goal list,goal show,todo list,todo show,gate list,trust list,\
                     quota should-run,quota status,quota plan,task-lease inspect,todo add More --dry-run";
        for read in reads.split(',') {
            user.run(read).ok();
        }
        for part in [".", "objects", refs, "loopx"] {
            site.sh(&format!("chmod -R u+w .git; chmod -R a-w .git/{part}"));
            for write in [
                "todo add More",
                &format!("todo update {other} --note Hm"),
                "todo complete --summary Done",
            ] {
                let error = string(&user.run(write).refused("read_only_git_dir")["error"]);
                assert!(
                    error.contains(&format!(".git/{refs}")) && error.contains("--add-dir"),
                    "{error}"
                );
            }
        }
        site.sh("chmod -R u+w .git");
        assert_eq!(user.run("status").ok()["state_commit"], tip);
        user.run("todo complete --summary Done").ok();
    }
}

fn add_plan(site: &Site, todos: usize) {
    let file = site.home.join("plan.md");
    fs::write(
        &file,
        (0..todos)
            .map(|n| format!("- [ ] Step {n:03}\n"))
            .collect::<String>(),
    )
    .unwrap();
    site.owner(&format!("todo add --from '{}'", file.display()))
        .ok();
}

fn packs(site: &Site) -> usize {
    site.sh("ls .git/objects/pack")
        .lines()
        .filter(|name| name.ends_with(".pack"))
        .count()
}

fn loose_objects(site: &Site) -> usize {
    site.git("count-objects")
        .split(' ')
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn a_large_plan_is_one_commit_in_one_pack() {
    let site = Site::with_goal("");
    let (loose, commits) = (loose_objects(&site), site.commits());
    add_plan(&site, 150);
    assert_eq!(
        (loose_objects(&site), packs(&site), site.commits()),
        (loose, 1, commits + 1)
    );
    assert_eq!(
        texts(&site),
        (0..150).map(|n| format!("Step {n:03}")).collect::<Vec<_>>()
    );
    site.agent("ann", "todo claim").ok();
    site.assert_sound();
}

#[test]
fn loose_objects_are_packed_in_the_background_while_commands_go_on() {
    for site in [Site::new(), cloned("--filter=blob:none")] {
        site.owner(GOAL).ok();
        // loopx judges the number of loose objects by those whose ids start with 17.
        let id = |text: &String| {
            gix::objs::compute_hash(
                gix::hash::Kind::Sha1,
                gix::objs::Kind::Blob,
                text.as_bytes(),
            )
        };
        for text in (0..)
            .map(|n: u32| n.to_string())
            .filter(|text| id(text).unwrap().as_bytes()[0] == 0x17)
            .take(12)
        {
            site.write(&format!("filler/{text}"), &text);
        }
        site.commit("Fill");

        let hold = r#"case "$*" in *repack*)
            touch "$HOME/repacking"; while test -e "$HOME/hold"; do sleep 0.01; done;; esac"#;
        fs::write(site.home.join("hold"), "").unwrap();
        Ran::of(with_git_wrapper(
            &site,
            &mut site.command("ann", "--json todo add One"),
            hold,
        ))
        .ok();
        until(|| site.home.join("repacking").exists());
        site.add("Two");
        assert!(loose_objects(&site) > 12);

        fs::remove_file(site.home.join("hold")).unwrap();
        fs::File::open(site.dir.join(".git/loopx/repack"))
            .unwrap()
            .lock()
            .unwrap();
        assert_eq!(loose_objects(&site), 0);
        assert_eq!(texts(&site), ["One", "Two"]);
        site.assert_sound();
    }
}
