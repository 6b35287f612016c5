//! When a machine fetches, so that it acts on what the others wrote.

use super::{ASK, fleet, go_away, newcomer};
use crate::support::{Site, string};

#[test]
fn what_another_machine_wrote_is_usable_at_once() {
    let [first] = fleet("");
    let (other, key) = newcomer(&first, 1);
    other
        .agent("bob", "todo add Early")
        .refused("untrusted_key");
    first.owner(&format!("trust add '{key}'")).ok();
    let gate = string(&other.agent("bob", ASK).ok()["gate_id"]);
    first.owner(&format!("gate approve {gate}")).ok();
    other.agent("bob", &format!("gate exec {gate}")).ok();
    assert_eq!(first.read("../runs"), "ran\n");

    let id = first.add("Work");
    other.agent("bob", &format!("todo claim {id}")).ok();
    assert_eq!(
        first.owner(&format!("todo claim {id} --take-over")).ok()["claimed_by"],
        "owner"
    );
    other.agent("bob", "task-lease renew").refused("lease_lost");
    first.owner("todo release --reason Later").ok();
    assert_eq!(other.agent("bob", "todo claim").ok()["todo_id"], id);
}

#[test]
fn a_completion_is_judged_by_the_checks_that_another_machine_just_set() {
    let [first, other] = fleet("");
    first.add("Work");
    other.agent("bob", "todo claim").ok();
    other.write("src/app.css", "dark\n");
    first
        .owner("configure-goal --validation-command 'echo ran >> ../runs'")
        .ok();
    other.agent("bob", "todo complete --summary Done").ok();
    assert_eq!(first.read("../runs"), "ran\n");
}

#[test]
fn should_run_fetches_at_most_once_a_minute_whether_or_not_the_remote_answers() {
    let [first, other] = fleet("");
    let id = first.add("Work");
    other.git("config remote.origin.uploadpack 'echo >> ../fetches; git upload-pack'");
    other.write("../fetches", "");
    let fetches_after_asking = || {
        for _ in 0..3 {
            other.should_run("bob");
        }
        other.read("../fetches").len()
    };
    assert_eq!(fetches_after_asking(), 0);
    other.wait_minutes(1);
    assert_eq!(fetches_after_asking(), 1);
    go_away(&first);
    other.wait_minutes(1);
    assert_eq!(fetches_after_asking(), 2);
    assert_eq!(other.should_run("bob")["selected_todo"]["todo_id"], id);
}

#[test]
fn a_fetch_that_loses_its_tracking_ref_to_another_is_made_again() {
    let site = Site::with_goal("");
    site.sh("git init -q --bare ../hub.git; git remote add origin ../hub.git");
    site.owner("share").ok();
    site.git("clone -q ../hub.git ../other");
    let other = site.at("other");
    other.owner("connect").ok();
    let id = site.add("Theirs");
    let git_dir = other.dir.join(".git");
    let flag = site.home.join("raced");
    let race = format!(
        "git --git-dir={} update-ref -d refs/loopx/remotes/origin/state",
        git_dir.display()
    );
    site.write(
        "../home/race.sh",
        format!(
            "test -e {0} || {race}\ntouch {0}\nexec \"$@\"\n",
            flag.display()
        ),
    );
    site.sh("git config --global uploadpack.packObjectsHook \"sh $HOME/race.sh\"");
    other.owner("sync").ok();
    assert!(flag.exists());
    assert_eq!(other.todo(&id)["text"], "Theirs");
}
