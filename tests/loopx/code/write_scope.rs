//! The workspace guard: it judges what really changed, and blames only the turn that changed it.

use serde_json::{Value, json};

use crate::support::*;

const SCOPE: &str = "--write-scope src --write-scope tests --protect tests/check.sh";
const WORK: &str = "echo dark >> src/app.css";

/// After `before`, ann claims a todo and does some work that is in scope.
fn turn_after(before: &str) -> (Site, String) {
    let site = Site::with_goal(SCOPE);
    site.sh(before);
    let id = site.add("Work");
    site.agent("ann", "todo claim").ok();
    site.sh(WORK);
    (site, id)
}

fn complete(site: &Site, who: &str) -> Ran {
    site.agent(who, "todo complete --summary Done")
}

#[track_caller]
fn strays(site: &Site, who: &str) -> Value {
    complete(site, who).refused("out_of_scope")["paths"].take()
}

/// Completes the turn, and returns the paths that it is credited with.
#[track_caller]
fn credited(site: &Site, who: &str) -> Value {
    let settled = complete(site, who).ok();
    settled["evidence"]
        .as_array()
        .unwrap()
        .iter()
        .find(|item| item["kind"] == "diff")
        .unwrap()["paths"]
        .clone()
}

const SUBMODULE: &str =
    "git init -q ../lib; (cd ../lib; echo 1 > a; echo 1 > b; git add .; git commit -qm Lib)
    git submodule -q add ../lib src/lib; git submodule -q add ../lib vendor; git commit -qm Vendor";

#[test]
fn every_kind_of_change_outside_the_scope_refuses_the_turn() {
    for (change, paths) in [
        ("echo x >> README.md", json!(["README.md"])),
        (
            "echo x >> README.md; git commit -qam Edit",
            json!(["README.md"]),
        ),
        ("mkdir -p a/b; touch a/b/c", json!(["a/b/c"])),
        ("rm README.md", json!(["README.md"])),
        (
            "git mv README.md src/; git commit -qm Move",
            json!(["README.md"]),
        ),
        ("git mv src/app.css app.css", json!(["app.css"])),
        ("chmod +x README.md", json!(["README.md"])),
        ("ln -sf src/app.css README.md", json!(["README.md"])),
        (
            "ln -s ../README.md src/link; echo x >> src/link",
            json!(["README.md"]),
        ),
        (
            "mv tests src/t; ln -s src/t tests",
            json!(["tests/check.sh"]),
        ),
        (
            "git update-index --assume-unchanged README.md; echo x >> README.md",
            json!(["README.md"]),
        ),
        (
            "git update-index --skip-worktree README.md; rm README.md",
            json!(["README.md"]),
        ),
        ("touch -- '-a \"b\"\n深'", json!(["-a \"b\"\n深"])),
        ("echo true > tests/check.sh", json!(["tests/check.sh"])),
    ] {
        let (site, _) = turn_after("");
        site.sh(change);
        let tip = site.tip();
        assert_eq!((strays(&site, "ann"), site.tip()), (paths, tip), "{change}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_name_hides_a_file() {
    let (site, _) = turn_after("");
    site.sh(r#"touch "$(printf 'a\377')" "$(printf 'b\364\217\277\277')""#);
    assert_eq!(strays(&site, "ann").as_array().unwrap().len(), 2);
}

#[test]
fn a_todos_own_scope_narrows_the_goals() {
    for (flags, paths) in [
        ("--required-write-scope src", json!(["tests/new"])),
        ("--read-only", json!(["src/app.css", "tests/new"])),
    ] {
        let site = Site::with_goal(SCOPE);
        site.add(&format!("Work {flags}"));
        site.agent("ann", "todo claim").ok();
        site.sh(&format!("{WORK}; touch tests/new"));
        assert_eq!(strays(&site, "ann"), paths);
    }
}

#[test]
fn the_guard_looks_into_submodules() {
    let (site, _) = turn_after(SUBMODULE);
    site.owner("configure-goal --protect src/lib/b").ok();
    site.sh("echo 2 > vendor/a; echo 2 > src/lib/a; echo 2 > src/lib/b");
    assert_eq!(strays(&site, "ann"), json!(["src/lib/b", "vendor/a"]));
    site.sh("git -C vendor commit -qam Edit; git -C src/lib commit -qam Edit");
    assert_eq!(strays(&site, "ann"), json!(["src/lib", "vendor"]));
    site.sh("git submodule -q update; echo 2 > src/lib/a");
    assert_eq!(credited(&site, "ann"), json!(["src/app.css", "src/lib/a"]));
}

#[test]
fn the_recorded_tree_is_that_of_the_later_commit_and_nothing_is_stored() {
    for (before, change) in [
        (
            "",
            "rm tests/old; chmod +x src/app.css; ln -s nowhere src/link; mkdir src/a; touch src/a/b src/a.b src/a0",
        ),
        (
            "",
            "rm src/app.css tests/old; mkdir src/app.css; echo x > 'src/app.css/\"深\n'",
        ),
        (
            "",
            "git add src; echo more >> src/app.css; echo x > src/gone; git add src/gone; rm src/gone",
        ),
        (
            "git config core.autocrlf true",
            r"printf 'a\r\nb\r\n' > src/dos; printf '# Site\r\n' > README.md",
        ),
        (
            r"printf 'a\r\n' > src/dos; git add .; git commit -qm Dos; git config core.autocrlf true",
            r"printf 'b\r\n' >> src/dos",
        ),
        (
            "git config core.fileMode false",
            "touch src/new; chmod +x README.md src/new src/app.css",
        ),
    ] {
        let (site, id) = turn_after(&format!(
            "touch tests/old; git add .; git commit -qm Old; {before}"
        ));
        site.sh(change);
        site.write("src/fresh", "never stored\n");
        let index = || std::fs::read(site.dir.join(".git/index")).unwrap();
        let untouched = index();
        let tree = string(&complete(&site, "ann").ok()["evidence"][0]["code"]["tree"]);
        assert_eq!(index(), untouched);
        let stored = site.git("cat-file --batch-all-objects --batch-check");
        assert!(
            !stored.contains(&tree) && !stored.contains(&site.git("hash-object src/fresh")),
            "{change}"
        );
        site.commit("Work");
        assert_eq!(site.git("rev-parse HEAD^{tree}"), tree, "{change}");
        assert_eq!(site.todo(&id)["evidence"][0]["stale"], false);
    }
}

#[test]
fn what_was_dirty_before_the_claim_is_not_the_turns_until_it_is_touched() {
    let (site, _) = turn_after("echo mine >> README.md; echo mine > notes; rm tests/check.sh");
    site.sh("git checkout -q README.md");
    assert_eq!(strays(&site, "ann"), json!(["README.md"]));
    site.sh("echo mine >> README.md");
    site.commit("Everything");
    assert_eq!(credited(&site, "ann"), json!(["src/app.css"]));
}

/// The remote is one commit ahead: it changes the end of `long`, a protected file, and deletes another.
const UPSTREAM: &str = "seq 20 > long; git add .; git commit -qm Long; git clone -q . ../up
    (cd ../up; echo theirs >> long; echo true > tests/check.sh; git rm -q README.md; git commit -qam Theirs)
    git remote add origin ../up; git fetch -q; git branch -qu origin/main";
const EDIT_LONG: &str = "(echo first; seq 20) > long; git commit -qm First long";

#[test]
fn what_is_pulled_or_merged_in_is_not_the_turns() {
    for (before, during) in [
        ("", "git pull -q --ff-only"),
        (
            "",
            "git commit -qam Work; git pull -q --no-rebase --no-edit",
        ),
        ("", "git commit -qam Work; git pull -q --rebase"),
        (
            "",
            "git commit -qam Work; git merge -q --no-commit origin/main",
        ),
        (
            EDIT_LONG,
            "git commit -qam Work; git pull -q --no-rebase --no-edit",
        ),
        (EDIT_LONG, "git commit -qam Work; git pull -q --rebase"),
        (
            "git switch -qc side; touch x; git add x; git commit -qm Side; git switch -q main",
            "git merge -q side",
        ),
    ] {
        let (site, _) = turn_after(&format!("{UPSTREAM}; {before}"));
        site.sh(during);
        assert_eq!(credited(&site, "ann"), json!(["src/app.css"]), "{during}");
    }
}

#[test]
fn the_turns_own_commits_stay_its_own_wherever_they_travel() {
    for during in [
        format!(
            "git switch -qc side; {EDIT_LONG}; git switch -q main; git merge -q --no-ff --no-edit side"
        ),
        format!(
            "{EDIT_LONG}; git push -q origin HEAD:side; git reset -q --hard HEAD~; git pull -q origin side"
        ),
        format!("{EDIT_LONG}; git pull -q --no-rebase --no-edit"),
        format!("{EDIT_LONG}; git pull -q --rebase --autostash"),
        "git pull -q; echo more >> long".to_owned(),
    ] {
        let (site, _) = turn_after(UPSTREAM);
        site.sh(&during);
        assert_eq!(strays(&site, "ann"), json!(["long"]), "{during}");
    }
}

#[test]
fn a_neighbours_declared_scope_is_excused_but_never_a_protected_path() {
    let site = Site::with_goal(SCOPE);
    for (who, scope) in [("ann", "src"), ("bob", "tests")] {
        let id = site.add(&format!("Work --required-write-scope {scope}"));
        site.agent(who, &format!("todo claim {id}")).ok();
    }
    site.sh(&format!(
        "{WORK}; touch tests/new; echo true > tests/check.sh"
    ));
    assert_eq!(strays(&site, "ann"), json!(["tests/check.sh"]));
    site.git("checkout tests/check.sh");
    assert_eq!(credited(&site, "ann"), json!(["src/app.css"]));
    assert_eq!(credited(&site, "bob"), json!(["tests/new"]));
}

#[test]
fn the_files_that_a_check_makes_are_nobodys_fault_in_this_turn_or_the_next() {
    let site = Site::with_goal(&format!(
        "{SCOPE} --validation-command 'echo ran >> report; sh tests/check.sh'"
    ));
    site.add("First");
    site.add("Second");
    site.agent("ann", "todo claim").ok();
    complete(&site, "ann").refused("validation_failed");
    site.sh(WORK);
    assert_eq!(credited(&site, "ann"), json!(["src/app.css"]));
    site.agent("ann", "todo claim").ok();
    site.sh(WORK);
    assert_eq!(credited(&site, "ann"), json!(["src/app.css"]));
}

#[test]
fn a_check_is_no_way_round_the_guard() {
    for (author, check, path) in [
        ("owner", "echo x >> README.md", "README.md"),
        ("ann", "touch new", "new"),
    ] {
        let site = Site::with_goal(SCOPE);
        site.agent(
            author,
            &format!("todo add Work --validation-command '{check}'"),
        )
        .ok();
        site.agent("ann", "todo claim").ok();
        assert_eq!(strays(&site, "ann"), json!([path]));
    }
}

#[test]
fn starting_again_launders_nothing_and_undoing_clears() {
    for (minutes, steps) in [
        (0, &[("ann", "todo release"), ("ann", "todo claim")][..]),
        (0, &[("ann", "todo release"), ("bob", "todo claim")]),
        (
            0,
            &[
                ("ann", "todo release"),
                ("ann", "todo add Other --priority P0"),
                ("ann", "todo claim"),
            ],
        ),
        (60, &[("bob", "todo claim")]),
        (0, &[("bob", "todo claim --take-over")]),
        (
            0,
            &[
                ("ann", "todo supersede ID --reason No"),
                ("ann", "todo add Other"),
                ("ann", "todo claim"),
            ],
        ),
    ] {
        let (site, id) = turn_after("");
        site.sh("echo x >> README.md; git commit -qam Stray");
        site.wait_minutes(minutes);
        for (who, line) in steps {
            site.agent(who, &line.replace("ID", &id)).ok();
        }
        let who = steps.last().unwrap().0;
        site.sh(WORK);
        assert_eq!(strays(&site, who), json!(["README.md"]), "{steps:?}");
        site.git("checkout HEAD~ README.md");
        assert_eq!(credited(&site, who), json!(["src/app.css"]), "{steps:?}");
    }
}

#[test]
fn only_the_owner_accepts_a_stray_and_only_as_it_is() {
    let (site, id) = turn_after("");
    site.sh("echo true > tests/check.sh");
    site.agent("ann", "todo complete --summary Done --accept-paths")
        .refused("owner_required");
    site.agent("ann", "todo update --accept-paths")
        .refused("owner_required");
    site.owner(&format!("todo update {id} --accept-paths")).ok();
    site.sh("echo : > tests/check.sh");
    assert_eq!(
        complete(&site, "ann").refused("out_of_scope")["protected_paths"],
        json!(["tests/check.sh"])
    );
    site.sh("echo true > tests/check.sh");
    assert_eq!(
        credited(&site, "ann"),
        json!(["src/app.css", "tests/check.sh"])
    );
    site.assert_sound();
}
