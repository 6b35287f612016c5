//! Answering a gate from the dashboard.

use super::ask;
use super::rig::Served;
use crate::support::{Ran, Site};

#[test]
fn it_is_read_only_unless_the_owner_allows_answers() {
    let site = Site::with_goal("");
    let gate = ask(&site, "Ship?");
    let tip = site.tip();
    site.agent("a", "dashboard --allow-answers --as-owner")
        .refused("owner_required");
    Ran::of(&mut site.loopx("dashboard --allow-answers --json")).refused("owner_required");
    for who in ["owner", "a"] {
        let served = Served::start(&site, who, "");
        let page = served.get("/").body;
        assert!(!page.contains("<form"), "{page}");
        assert!(
            page.contains(&format!("loopx gate reject {}", &gate[..13])),
            "{page}"
        );
        assert_eq!(
            served
                .answer(&format!("gate={gate}&verdict=approved"))
                .status,
            403
        );
    }
    assert_eq!(site.tip(), tip);
}

#[test]
fn an_answer_meets_the_same_rules_as_on_the_command_line() {
    let site = Site::with_goal("");
    let choice = ask(&site, "'How many?' --option 2 --option 1");
    let commands = ["true", "echo"].map(|command| ask(&site, &format!("Run? --command {command}")));
    let asked_at = site.git("rev-parse HEAD");
    site.commit("Shown");
    let served = Served::start(&site, "owner", "--allow-answers");
    let shown = site.git("rev-parse HEAD");
    assert!(
        served
            .get("/")
            .body
            .contains(&format!("name=\"commit\" value=\"{shown}\""))
    );
    site.commit("Never shown");
    let answer = |gate: &str, rest: &str| served.answer(&format!("gate={gate}&verdict={rest}"));
    let recorded =
        |gate: &str| site.owner(&format!("gate show {gate}")).ok()["gate"]["answer"].take();

    let version = served.get("/version").body;
    for (gate, rest) in [
        (&choice, "answered"),
        (&choice, "answered&option=0"),
        (&commands[0], "answered&text=yes"),
    ] {
        assert!(
            answer(gate, rest).body.starts_with("invalid_input"),
            "{rest}"
        );
    }
    assert_eq!(served.get("/version").body, version);
    assert_eq!(
        answer(&choice, "answered&option=1&text=%E6%B7%B1+%26%0D%0Amore").status,
        200
    );
    assert_ne!(served.get("/version").body, version);
    let first = recorded(&choice);
    assert_eq!(first["option"], "2");
    assert_eq!(first["text"], "深 &\nmore");
    assert_eq!(first["via"], "dashboard");
    assert_eq!(first["by"], "owner");
    assert!(
        answer(&choice, "rejected")
            .body
            .starts_with("already_answered")
    );

    answer(&commands[0], "approved&text=");
    answer(&commands[1], &format!("approved&commit={shown}"));
    assert_eq!(recorded(&commands[0])["code_commit"], asked_at);
    assert_eq!(recorded(&commands[1])["code_commit"], shown);
    assert!(served.get("/").body.contains("Approved, not yet run"));
    site.assert_sound();
}
