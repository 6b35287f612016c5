//! Every kind of change is seen, and recorded as git would commit it.

use serde_json::json;

use super::{SCOPE, WORK, complete, credited_paths, refused_paths, turn_after};
use crate::support::{Site, string};

/// Adds two submodules: `src/lib` is in scope, and `vendor` is not.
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
        assert_eq!(refused_paths(&site, "ann"), paths, "{change}");
        assert_eq!(site.tip(), tip, "{change}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn no_name_hides_a_file() {
    let (site, _) = turn_after("");
    site.sh(r#"touch "$(printf 'a\377')" "$(printf 'b\364\217\277\277')""#);
    assert_eq!(refused_paths(&site, "ann").as_array().unwrap().len(), 2);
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
        assert_eq!(refused_paths(&site, "ann"), paths);
    }
}

#[test]
fn the_guard_looks_into_submodules() {
    let (site, _) = turn_after(SUBMODULE);
    site.owner("configure-goal --protect src/lib/b").ok();
    site.sh("echo 2 > vendor/a; echo 2 > src/lib/a; echo 2 > src/lib/b");
    assert_eq!(
        refused_paths(&site, "ann"),
        json!(["src/lib/b", "vendor/a"])
    );
    site.sh("git -C vendor commit -qam Edit; git -C src/lib commit -qam Edit");
    assert_eq!(refused_paths(&site, "ann"), json!(["src/lib", "vendor"]));
    site.sh("git submodule -q update; echo 2 > src/lib/a");
    assert_eq!(
        credited_paths(&site, "ann"),
        json!(["src/app.css", "src/lib/a"])
    );
}

#[test]
fn the_recorded_tree_is_that_of_the_later_commit_and_the_snapshot_holds_it() {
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
        site.write("src/fresh", "fresh\n");
        let index = || std::fs::read(site.dir.join(".git/index")).unwrap();
        let untouched = index();
        let tree = string(&complete(&site, "ann").ok()["evidence"][0]["code"]["tree"]);
        assert_eq!(index(), untouched);
        assert_eq!(
            site.git("rev-parse refs/loopx/snapshots/g-code^{tree}"),
            tree,
            "{change}"
        );
        site.commit("Work");
        assert_eq!(site.git("rev-parse HEAD^{tree}"), tree, "{change}");
        assert_eq!(site.todo(&id)["evidence"][0]["stale"], false);
    }
}
