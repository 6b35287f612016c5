//! How loopx reports that GitHub is ready, or why it is not.

use serde_json::Value;

use super::mock::{Hub, Trouble};
use crate::support::Site;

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
