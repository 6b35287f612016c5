//! The owner's `turn undo`.

use serde_json::json;

use super::{TERMS, begin, complete, tree, turn};
use crate::runner::hosted_turn::shell;
use crate::support::{Site, kill_at, string};

fn with_a_long_file() -> Site {
    let site = Site::new();
    site.sh("seq 20 > src/list.txt; printf 'a\\0b' > src/logo.bin");
    site.commit("More");
    site.owner(&format!("start-goal --goal-text Dark {TERMS}"))
        .ok();
    site
}

#[test]
fn every_kind_of_change_is_undone_and_redone_after_gc() {
    for script in [
        "echo dark >> src/app.css; mkdir -p src/a/b; echo new > 'src/a/b/é f.css'",
        "mv src/list.txt src/moved.txt; echo 21 >> src/moved.txt",
        "chmod +x tests/check.sh",
        "printf 'c\\0d' > src/logo.bin; printf '\\0' > src/new.bin",
        "rm README.md; ln -s src/app.css README.md",
        "rm src/app.css; mkdir src/app.css; echo in > src/app.css/main.css",
        "rm -r tests; echo file > tests",
        "echo dark >> src/app.css; git rm -q README.md; git commit -qam Own",
    ] {
        let site = with_a_long_file();
        site.sh("echo mine >> src/list.txt");
        let before = tree(&site);
        let done = turn(&site, "Work", script);
        let after = tree(&site);
        site.git("gc -q --prune=now");

        site.agent("ann", "turn undo").refused("owner_required");
        let undo = site.owner("turn undo").ok();
        assert_eq!(undo["todo_id"], done.todo);
        assert_eq!(tree(&site), before, "{script}");
        assert_eq!(site.todo(&done.todo)["status"], "open");

        site.git("gc -q --prune=now");
        site.owner(&format!("turn undo {}", string(&undo["turn_id"])))
            .ok();
        assert_eq!(tree(&site), after, "{script}");
        assert_eq!(site.todo(&done.todo)["status"], "done");
        assert_eq!(site.owner("quota status").ok()["quota"]["spent_turns"], 1);
    }
}

#[test]
fn later_work_beside_it_stays_even_in_a_file_that_was_renamed() {
    let site = with_a_long_file();
    let first = turn(&site, "First", "sed -i s/^2$/two/ src/list.txt");
    turn(
        &site,
        "Second",
        "sed -i s/^19$/nineteen/ src/list.txt; mv src/list.txt src/moved.txt",
    );
    let undo = site
        .owner(&format!("turn undo {} --reason 'Keep digits'", first.turn))
        .ok();
    assert_eq!(undo["paths"], json!(["src/moved.txt"]));
    assert_eq!(site.sh("sed -n '2p;19p' src/moved.txt"), "2\nnineteen");

    assert!(site.text("ann", "next").contains("Keep digits"));
    complete(&site, "").refused("evidence_required");
    site.sh("sed -i s/^2$/02/ src/moved.txt");
    complete(&site, "").ok();
    assert_eq!(site.owner("goal audit").ok()["passed"], true);
    site.owner("review-packet --check").ok();
}

#[test]
fn later_work_in_the_way_refuses_it_and_nothing_changes() {
    let site = with_a_long_file();
    let start = tree(&site);
    let first = turn(
        &site,
        "First",
        "sed -i s/^2$/two/ src/list.txt; echo one > src/one.css",
    );
    let second = turn(&site, "Second", "sed -i s/^two$/zwei/ src/list.txt");
    let code = tree(&site);
    let tip = site.tip();
    let undo_first = format!("turn undo {}", first.turn);
    let refusal = site.owner(&undo_first).refused("not_ready");
    assert_eq!(refusal["paths"], json!(["src/list.txt"]));
    assert!(string(&refusal["error"]).contains(&second.turn[..13]));
    assert_eq!(tree(&site), code);
    assert_eq!(site.tip(), tip);

    site.owner(&format!("turn undo {}", second.turn)).ok();
    site.owner(&undo_first).ok();
    assert_eq!(tree(&site), start);
}

#[test]
fn an_ignored_file_is_never_overwritten() {
    let site = with_a_long_file();
    turn(&site, "Work", "git rm -q src/logo.bin; git commit -qm Gone");
    site.sh("echo logo.bin >> .git/info/exclude; echo precious > src/logo.bin");
    site.owner("turn undo")
        .refused_saying("not_ready", "src/logo.bin");
    assert_eq!(site.read("src/logo.bin"), "precious\n");
}

#[test]
fn an_open_turn_is_not_undone_and_a_dry_run_changes_nothing() {
    let site = with_a_long_file();
    let first = turn(&site, "First", "echo one > src/one.css");
    let second = begin(&site, "Second", "echo two > src/two.css");
    site.owner(&format!("turn undo {second}"))
        .refused_saying("not_ready", "still open");
    site.owner(&format!("turn undo {} --dry-run", first.turn))
        .ok();
    assert_eq!(site.read("src/one.css"), "one\n");

    // The owner's undo is not held against the turn that is open meanwhile.
    site.owner(&format!("turn undo {}", first.turn)).ok();
    let settled = complete(&site, "").ok();
    assert_eq!(settled["evidence"][1]["paths"], json!(["src/two.css"]));
}

#[test]
fn an_undo_that_was_cut_off_is_finished_by_repeating_it() {
    let site = with_a_long_file();
    let start = tree(&site);
    let first = turn(&site, "First", "echo one > src/one.css");
    let line = format!("turn undo {}", first.turn);
    kill_at("after-swap", &mut site.command("owner", &line));
    let commits = site.commits();
    site.owner(&line).ok();
    assert_eq!(tree(&site), start);
    assert_eq!(site.commits(), commits);
}

#[test]
fn a_goal_that_commits_its_turns_commits_the_undo() {
    let site = Site::with_goal(&format!("{TERMS} --commit-turns"));
    site.add("'Add the colours'");
    shell(&site, "echo dark >> src/app.css").ok();
    site.owner("turn undo").ok();
    assert_eq!(
        site.git("log --format=%s"),
        "Revert: Add the colours\nAdd the colours\nStart"
    );
    assert_eq!(site.git("status --porcelain"), "");
    site.owner("review-packet --check").ok();
}
