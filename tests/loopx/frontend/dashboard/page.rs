//! What the page holds, served or exported.

use super::hostile_site;
use super::rig::Served;
use crate::support::Site;

#[test]
fn an_export_is_one_inert_file_in_which_text_stays_text() {
    let site = hostile_site();
    site.owner("dashboard --export copy.html --dry-run").ok();
    assert!(!site.dir.join("copy.html").exists());
    site.owner("dashboard --export missing/copy.html")
        .refused("invalid_input");
    site.owner("dashboard --export copy.html -g nothing")
        .refused("not_found");
    site.at("outside")
        .owner("-C ../site dashboard --export copy.html")
        .ok();
    let page = site.read("copy.html");
    for absent in [
        "<script",
        "<img",
        "<form",
        "token=",
        "\x1b",
        "\u{202e}",
        site.dir.to_str().unwrap(),
    ] {
        assert!(!page.contains(absent), "{absent}");
    }
    let grant = [
        "Grant a goal",
        "Not a goal",
        "Audit",
        "lib&#x2f;**",
        "answers that you gave in chat",
        "<dt>Budget",
    ];
    for present in [
        "&lt;script&gt;",
        "{{ 7 * 7 }}",
        "goal:g",
        "goal:h",
        ">stale<",
        &site.tip()[..8],
    ]
    .iter()
    .chain(&grant)
    {
        assert!(page.contains(present), "{present}: {page}");
    }
}

#[test]
fn an_empty_or_damaged_store_gets_a_page_that_says_what_to_run() {
    Site::empty().owner("dashboard").refused("not_a_repository");
    let site = Site::new();
    let served = Served::start(&site, "a", "");
    let says = |words: &str| served.get("/").body.contains(words);
    assert!(says("loopx connect"));
    assert!(says("loopx start-goal"));
    site.owner("connect").ok();
    assert!(!says("loopx connect"));
    assert!(says("loopx start-goal"));
    site.owner("start-goal -g g --goal-text Work").ok();
    assert!(says("Nothing is waiting for you"));
    assert!(says("No turn yet"));
    site.forge(None, &[("goals/g/goal.yaml", Some("forged"))]);
    assert!(says("The state cannot be shown"));
    assert!(says("loopx repair"));
}

#[test]
fn a_large_goal_is_cut_and_says_what_is_left_out() {
    let site = Site::with_goal("");
    let root = site.add("Root");
    let plan: String = (0..300)
        .map(|n| format!("- text: Step {n}\n  after: [{root}]\n"))
        .collect();
    site.write("../plan.yaml", plan);
    site.owner("todo add --from ../plan.yaml").ok();
    let page = Served::start(&site, "a", "").get("/").body;
    assert!(page.contains("270 more"), "{page}");
    assert!(page.contains("40 of 301 linked todos"), "{page}");
    assert!(page.len() < 60_000, "{page}");
}
