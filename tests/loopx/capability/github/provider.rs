//! How loopx reports that GitHub is ready, or why it is not.

use serde_json::{Value, json};

use super::mock::{Hub, Trouble};
use crate::support::{Site, assert_mentions};

fn readiness(site: &Site) -> Value {
    site.owner("capability show github").ok()["capability"].take()
}

#[test]
fn without_gh_the_provider_is_missing() {
    assert_eq!(readiness(&Site::with_goal(""))["fault"]["kind"], "missing");
}

#[test]
#[ignore = "needs gh"]
fn each_way_of_failing_has_its_kind() {
    let hub = Hub::new();
    hub.site
        .owner("start-goal --goal-text 'Add dark mode'")
        .ok();
    assert_eq!(readiness(&hub.site)["ready"], true);
    for (kind, status, headers, body) in [
        ("logged_out", 401, "", r#"{"message":"Bad credentials"}"#),
        ("rate_limited", 403, "X-RateLimit-Remaining: 0\r\n", "{}"),
        (
            "rate_limited",
            403,
            "",
            r#"{"message":"You have exceeded a secondary rate limit"}"#,
        ),
        ("rate_limited", 429, "", "{}"),
        (
            "failed",
            403,
            "X-RateLimit-Remaining: 9\r\n",
            r#"{"message":"Resource not accessible"}"#,
        ),
        ("failed", 502, "", "<html>"),
        ("not_found", 404, "", "{}"),
        ("malformed", 200, "", ""),
        ("malformed", 204, "", ""),
        ("malformed", 200, "", "{}"),
        ("malformed", 200, "", r#"{"login":"#),
    ] {
        hub.trouble("", Trouble::Reply(status, headers, body));
        let found = readiness(&hub.site);
        assert_eq!(found["ready"], false, "{status} {found}");
        assert_eq!(found["fault"]["kind"], kind, "{status} {found}");
    }
    hub.recover();
    let mut site = hub.site.clone();
    site.vars.extend([
        ("GH_FORCE_TTY", "80".into()),
        ("CLICOLOR_FORCE", "1".into()),
    ]);
    assert_eq!(readiness(&site)["ready"], true);
    site.vars.retain(|(name, _)| !name.ends_with("TOKEN"));
    assert_eq!(readiness(&site)["fault"]["kind"], "logged_out");
}

#[test]
#[ignore = "needs gh"]
fn a_bare_number_is_looked_up_on_the_host_of_the_remote() {
    let hub = Hub::new();
    hub.open_pull(7, "ann", "dark");
    hub.merge(7);
    hub.set(
        "/issues/8",
        json!({ "title": "No dark mode", "state": "open" }),
    );
    let mut site = hub.site.clone();
    site.owner("start-goal -g g --goal-text Announce").ok();
    site.add("Announce --read-only --resume-when pr_merged:#7");

    // gh is logged in to two hosts, and its default is not the remote's.
    site.vars
        .retain(|(name, _)| !matches!(*name, "GH_HOST" | "GH_REPO"));
    let login = "{ user: owner, oauth_token: dummy-token }";
    site.write(
        "../gh/hosts.yml",
        format!("github.com: {login}\ngithub.localhost: {login}\n"),
    );
    site.vars.push((
        "GH_CONFIG_DIR",
        site.dir.join("../gh").display().to_string(),
    ));
    site.git("remote add upstream http://github.localhost/acme/site.git");
    site.git("update-ref refs/remotes/upstream/main HEAD");

    assert_eq!(readiness(&site)["ready"], true);
    let polled = site.owner("monitor poll").ok();
    assert_eq!(
        polled["ended"].as_array().map(Vec::len),
        Some(1),
        "{polled}"
    );
    let started = site.owner("capability start issue-fix 8 --check true").ok();
    assert_eq!(
        started["goal"]["charter"]["settings"]["repo"],
        "github.localhost/acme/site"
    );
}

#[test]
#[ignore = "needs gh"]
fn an_apps_token_may_review_any_pull_request_but_the_apps_own() {
    let hub = Hub::new();
    hub.open_pull(7, "stranger", "dark");
    hub.open_pull(8, "checker[bot]", "light");
    let refusal = r#"{"message":"Resource not accessible by integration"}"#;
    hub.trouble("GET /user", Trouble::Reply(403, "", refusal));
    hub.set(
        "/graphql",
        json!({ "data": { "viewer": { "login": "checker[bot]" } } }),
    );

    assert_eq!(readiness(&hub.site)["ready"], true);
    hub.site.owner("capability start pr-review 7").ok();
    assert_mentions(
        &hub.site.owner("capability start pr-review 8").json(),
        "needs another login",
    );
}
