//! Reads, writes, the guard and verification.

use crate::rig::*;

pub fn everyday() {
    let rig = Rig::new(100, 100);
    let key = rig.root.path().join(".config/loopx/agent.key");
    let signed_commit = format!(
        "git -c gpg.format=ssh commit -q -a -m Edit -S'{}'",
        key.display()
    );
    let [
        cat_file,
        should_run,
        list,
        history,
        status,
        git_status,
        commit,
        claim,
        note,
        complete,
    ] = medians(50, |round| {
        let [cat_file, should_run, list, history, status, git_status] = [
            "git cat-file -p refs/loopx/state:goals/g/goal.yaml",
            "loopx quota should-run",
            "loopx todo list",
            "loopx history",
            "loopx status",
            "git status --porcelain",
        ]
        .map(|line| rig.time(line));
        let claim = rig.time("loopx todo claim");
        rig.write("src/0/0.txt", &format!("round {round}"));
        let (note, complete) = (
            rig.time("loopx todo update --note Halfway"),
            rig.time("loopx todo complete --summary Done"),
        );
        [
            cat_file,
            should_run,
            list,
            history,
            status,
            git_status,
            rig.time(&signed_commit),
            claim,
            note,
            complete,
        ]
    });
    for (name, time) in [
        ("quota should-run", should_run),
        ("todo list", list),
        ("history", history),
        ("status", status),
    ] {
        compare(&format!("`{name}`"), time, "`git cat-file -p`", cat_file);
    }
    compare("`todo update --note`", note, "`git commit -S`", commit);
    compare(
        "`todo claim`",
        claim,
        "`git commit -S` + `git status`",
        commit + git_status,
    );
    compare(
        "`todo complete`, with the check `true`",
        complete,
        "`git commit -S` + `git status`",
        commit + git_status,
    );
    row(
        "Output of `should-run`",
        &format!("{} bytes", rig.run("loopx quota should-run").len()),
        "",
    );
    row(
        "The turn packet",
        &format!("{} characters", rig.run("loopx todo claim").chars().count()),
        "",
    );
    row(
        "Memory of `should-run`",
        &rig.memory("quota should-run"),
        "",
    );
    row(
        "Memory of `todo complete`",
        &rig.memory("todo complete"),
        "",
    );
}

/// What the guard adds is a settlement's time in a large repository, less the same in a tiny one.
pub fn guard() {
    let (large, tiny) = (Rig::new(50_000, 100), Rig::new(1, 100));
    // Files as new as the index would be read again by every `git status`.
    std::thread::sleep(std::time::Duration::from_secs(2));
    large.run("git status");
    let turn = |rig: &Rig, round: usize| {
        let claim = rig.time("loopx todo claim");
        rig.write("src/0/0.txt", &format!("round {round}"));
        (claim, rig.time("loopx todo complete"))
    };
    let [status, claim, complete] = medians(15, |round| {
        let (large_turn, tiny_turn) = (turn(&large, round), turn(&tiny, round));
        [
            large.time("git status --porcelain"),
            large_turn.0 - tiny_turn.0,
            large_turn.1 - tiny_turn.1,
        ]
    });
    compare(
        "Added to `todo claim` by 50,000 files",
        claim,
        "`git status`",
        status,
    );
    compare(
        "Added to `todo complete` by 50,000 files",
        complete,
        "`git status`",
        status,
    );
}

pub fn verify() {
    let rig = Rig::new(1, 1).aged(5000, 10_000);
    let [time] = medians(3, |_| [rig.time("loopx verify")]);
    row(
        "`verify`, 10,000 commits of turns",
        &format!("{:.2} s", time / 1000.0),
        "",
    );
}
