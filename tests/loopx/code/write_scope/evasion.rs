//! There is no way around the scope, except that the owner accepts the paths.

use serde_json::json;

use super::{SCOPE, WORK, complete, credited_paths, refused_paths, turn_after};
use crate::support::Site;

#[test]
fn a_check_is_no_way_round_the_guard() {
    for (author, check, path) in [
        ("owner", "echo x >> tests/check.sh", "tests/check.sh"),
        ("ann", "touch new", "new"),
    ] {
        let site = Site::with_goal(SCOPE);
        site.agent(
            author,
            &format!("todo add Work --validation-command '{check}'"),
        )
        .ok();
        site.agent("ann", "todo claim").ok();
        assert_eq!(refused_paths(&site, "ann"), json!([path]));
    }
}

#[test]
fn starting_again_hides_no_change_and_undoing_it_clears_the_refusal() {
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
        site.sh("echo x >> README.md; git commit -qam Outside");
        site.wait_minutes(minutes);
        for (who, line) in steps {
            site.agent(who, &line.replace("ID", &id)).ok();
        }
        let who = steps.last().unwrap().0;
        site.sh(WORK);
        assert_eq!(refused_paths(&site, who), json!(["README.md"]), "{steps:?}");
        site.git("checkout HEAD~ README.md");
        assert_eq!(
            credited_paths(&site, who),
            json!(["src/app.css"]),
            "{steps:?}"
        );
    }
}

#[test]
fn only_the_owner_accepts_a_change_outside_the_scope_and_only_as_it_is() {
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
        credited_paths(&site, "ann"),
        json!(["src/app.css", "tests/check.sh"])
    );
    site.assert_sound();
}

#[test]
fn a_check_may_not_make_a_protected_file() {
    let site = Site::with_goal(
        "--write-scope src --protect 'tests/**' --validation-command 'touch tests/new'",
    );
    site.add("Work");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "todo complete --summary Done")
        .refused_saying("out_of_scope", "tests/new");
}
