//! Remotes that refuse, rewind or hang, and the user's own git settings.

use serde_json::json;

use super::{STATE, ahead_and_behind, clone, follow, machine, shared, unshared};
use crate::support::{Ran, Site, string};

/// Writes an executable shell script, and returns its absolute path.
fn executable(site: &Site, path: &str, body: &str) -> String {
    site.write(path, format!("#!/bin/sh\n{body}\n"));
    site.sh(&format!("chmod +x {path}"));
    site.dir.join(path).display().to_string()
}

#[test]
fn a_rewound_or_deleted_remote_stops_claims_until_it_is_restored() {
    for (damage, code) in [
        (
            "update-ref refs/loopx/state refs/loopx/state~",
            "remote_rewound",
        ),
        ("update-ref -d refs/loopx/state", "remote_deleted"),
    ] {
        let (site, origin) = shared("");
        site.add("One");
        let tip = site.tip();
        origin.git(damage);
        let refusal = site.agent("ann", "todo claim").refused(code);
        assert_eq!(site.tip(), tip);
        follow(&site, "owner", &refusal);
        assert_eq!(origin.tip(), tip);
        site.agent("ann", "todo claim").ok();
    }
}

#[test]
fn a_refusal_by_the_remote_is_not_taken_for_a_lost_race() {
    for words in ["closed for the night", "a lock file already exists"] {
        let (site, origin) = shared("");
        site.add("One");
        executable(
            &origin,
            "hooks/pre-receive",
            &format!("echo x >>tries; echo '{words}' >&2; exit 1"),
        );
        let refusal = site.agent("ann", "todo claim").refused("remote_refused");
        assert!(string(&refusal["error"]).contains(words), "{refusal}");
        assert_eq!(origin.read("tries"), "x\n");
        assert_eq!(site.owner("todo add Two").ok()["synced"], false);
        assert_eq!(ahead_and_behind(&site), json!([1, 0]));
    }
}

#[test]
fn a_remote_that_takes_only_branches_is_met_with_the_branch_flag() {
    let (site, origin) = unshared();
    executable(
        &origin,
        "hooks/update",
        "case $1 in refs/heads/*) ;; *) echo 'branches only' >&2; exit 1;; esac",
    );
    let before = site.tip();
    let refusal = site.owner("share").refused("remote_refused");
    assert!(
        string(&refusal["error"]).contains("loopx share --branch"),
        "{refusal}"
    );
    assert_eq!(site.tip(), before);
    site.owner("share --branch").ok();
    assert_eq!(origin.git("rev-parse refs/heads/loopx/state"), site.tip());
}

#[test]
fn plain_git_can_carry_the_state() {
    let (site, origin) = shared("");
    site.owner("--offline todo add One").ok();
    site.git("push -q origin loopx/state");
    let other = clone(&origin, "other", "").with_home("home");
    other.git(&format!("fetch -q origin {STATE}:{STATE}"));
    assert_eq!(other.agent("bob", "todo claim").ok()["synced"], true);
    site.git(&format!("fetch -q origin {STATE}:{STATE}"));
    assert_eq!(site.owner("todo add Two").ok()["synced"], true);
    assert_eq!(origin.tip(), site.tip());
    site.assert_sound();
}

#[test]
fn setup_git_fetches_beside_the_state_and_status_counts_both_ways() {
    let (site, origin) = shared("");
    let other = machine(&site, &origin, "");
    site.write("signers", "# mine\n");
    site.git("config gpg.ssh.allowedSignersFile signers");
    let config = site.read(".git/config");
    site.owner("setup git --check").refused("not_found");
    site.owner("setup git --dry-run").ok();
    assert_eq!(site.read(".git/config"), config);
    for _ in 0..2 {
        site.owner("setup git").ok();
    }
    site.owner("setup git --check").ok();
    assert!(
        site.sh("cat \"$(git config gpg.ssh.allowedSignersFile)\"")
            .starts_with("# mine\n")
    );
    assert_eq!(site.git("log -1 --format=%G? refs/loopx/state"), "G");

    other.agent("bob", "todo add One").ok();
    other.agent("bob", "todo add Two").ok();
    site.owner("--offline todo add Three").ok();
    let tip = site.tip();
    site.git("fetch -q --prune");
    assert_eq!(site.tip(), tip);
    assert_eq!(ahead_and_behind(&site), json!([1, 2]));
    assert!(
        site.text("owner", "status")
            .contains("with origin: 1 ahead, 2 behind; last sync ")
    );
    site.wait_minutes(24 * 60);
    assert_eq!(site.owner("sync").ok()["merged"], true);
    assert_eq!(ahead_and_behind(&site), json!([0, 0]));
    assert!(string(&site.owner("status").ok()["sync"]["last_sync_at"]).starts_with("2030-01-08"));

    site.owner("setup git --remove").ok();
    assert_eq!(site.read(".git/config"), config);
}

#[test]
fn the_users_git_settings_apply_and_their_hooks_do_not() {
    let ssh = "shift $(($# - 1)); exec sh -c \"git ${1#git-}\"";
    for settings in [
        "git remote set-url origin short:origin.git; git config url.$ROOT/.insteadOf short:",
        "git remote set-url origin stand-in.invalid:$ROOT/origin.git; git config core.sshCommand $PWD/ssh",
        "git config remote.origin.pushurl $ROOT/origin.git; git config remote.origin.receivepack 'touch pushed; git receive-pack'",
        "git config remote.origin.mirror true",
    ] {
        let (site, origin) = unshared();
        executable(&site, "ssh", ssh);
        executable(&site, ".git/hooks/pre-push", "exit 1");
        site.sh(&format!("ROOT={}; {settings}", site.root.path().display()));
        site.owner("share").ok();
        assert_eq!(origin.tip(), site.tip(), "{settings}");
        assert_eq!(
            site.dir.join("pushed").exists(),
            settings.contains("pushurl")
        );
    }
}

#[test]
fn a_transport_that_hangs_or_would_prompt_ends() {
    // ssh asks on the terminal unless it is made to use the askpass program.
    let prompts = "test $SSH_ASKPASS_REQUIRE = force || sleep 600; $SSH_ASKPASS || echo 'no passphrase' >&2; exit 255";
    for (body, words) in [
        ("sleep 600", "did not answer in time"),
        (prompts, "no passphrase"),
    ] {
        let (site, _origin) = shared("");
        site.add("One");
        site.git(&format!(
            "config core.sshCommand {}",
            executable(&site, "ssh", body)
        ));
        site.git("config ssh.variant simple");
        site.git("remote set-url origin stand-in.invalid:origin.git");
        site.wait_minutes(5);
        let ran = Ran::of(
            site.command("ann", "--json todo claim")
                .env("LOOPX_REMOTE_TIMEOUT", "2"),
        );
        assert!(
            string(&ran.refused("remote_unavailable")["error"]).contains(words),
            "{ran:?}"
        );
    }
}

#[test]
fn a_partial_clone_gets_all_of_the_state_and_no_more_of_the_code() {
    for (share, flags) in [
        ("", "--depth 1"),
        ("", "--filter=blob:none"),
        ("--branch", "--depth 1 --no-single-branch"),
        ("--branch", "--filter=blob:none"),
        (
            "--branch",
            "--depth 1 --no-single-branch --filter=blob:none",
        ),
    ] {
        let (site, origin) = shared(share);
        let other = clone(&origin, "other", flags).with_home("home");
        let code = || other.git("rev-list --objects --missing=print main");
        let before = code();
        other.agent("bob", "connect").ok();
        assert_eq!(
            other.owner("verify").ok()["commits"],
            site.commits(),
            "{share} {flags}"
        );
        site.add("One");
        // A plain fetch brings a branch's new commits without their files.
        other.git("fetch -q");
        assert_eq!(
            other.agent("bob", "sync").ok()["fetched"],
            1,
            "{share} {flags}"
        );
        assert_eq!(other.agent("bob", "todo claim").ok()["synced"], true);
        assert!(
            !other
                .git("rev-list --objects --missing=print refs/loopx/state")
                .contains('?'),
            "{share} {flags}"
        );
        assert_eq!(code(), before, "{share} {flags}");
    }
}
