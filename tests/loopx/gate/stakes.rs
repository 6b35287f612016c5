//! A gate shows what is being decided, and only that.

use serde_json::json;

use crate::support::{Site, ask, shown};

#[test]
fn a_gate_about_paths_shows_their_diff_and_no_other_work() {
    let site = Site::with_goal("--write-scope src --validation-command true");
    site.add("First");
    let second = site.add("Second");
    site.agent("ann", "next").ok();
    site.sh("echo first > src/first.css");
    site.agent("ann", "todo complete").ok();
    site.agent("ann", "next").ok();
    site.sh("echo dark >> src/app.css; seq 100 >> README.md");
    let gate = ask(
        &site,
        &format!("'May I change these paths?' --write-scope README.md --blocks {second}"),
    );

    assert!(site.text("owner", "status").contains("README.md"));
    assert_eq!(shown(&site, &gate)["evidence"], json!([]));
    let text = site.text("owner", "gate show");
    assert!(
        text.contains("\n+1\n") && text.contains("… and more: loopx turn diff"),
        "{text}"
    );
    assert!(!text.contains("dark") && !text.contains("first"), "{text}");
}

#[test]
fn a_gate_about_a_push_shows_the_commits_that_it_sends_and_drops() {
    let site = Site::with_goal("");
    site.commit("Published");
    site.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main");
    site.git("reset -q --hard HEAD~");
    site.commit("Rewritten");
    let plain = ask(&site, "Push? --command 'git push origin HEAD:other'");
    let forced = ask(&site, "Force? --command 'git push -f origin main'");

    let line_of = |revision: &str| json!({"first": [site.git(&format!("log -1 '--format=%h %s' {revision}"))], "total": 1});
    assert_eq!(shown(&site, &plain)["sends"], line_of("HEAD"));
    assert_eq!(shown(&site, &plain)["drops"], json!(null));
    assert_eq!(shown(&site, &forced)["drops"], line_of("origin/main"));
    let text = site.text("owner", &format!("gate show {forced}"));
    assert!(
        text.contains("Rewritten") && text.contains("Published"),
        "{text}"
    );
}
