//! Sharing a state through a remote: separate clones, homes and keys, and bare repositories beside them.

use serde_json::{Value, json};

use crate::support::{Ran, Site, each, string};

const STATE: &str = "refs/loopx/state";

fn bare(site: &Site, name: &str) -> Site {
    let remote = site.at(name);
    remote.git("init -q --bare");
    remote.git("config uploadpack.allowFilter true");
    remote
}

/// The owner's clone with the goal `g`, and its origin, which has two commits of code.
fn unshared() -> (Site, Site) {
    let site = Site::with_goal("");
    let origin = bare(&site, "origin.git");
    site.write("README.md", "# Second\n");
    site.commit("Second");
    site.git(&format!(
        "remote add origin file://{}",
        origin.dir.display()
    ));
    site.git("push -q origin main");
    (site, origin)
}

fn shared(flags: &str) -> (Site, Site) {
    let (site, origin) = unshared();
    site.owner(&format!("share {flags}")).ok();
    (site, origin)
}

fn clone(origin: &Site, name: &str, flags: &str) -> Site {
    let clone = origin.at(name).with_home(&format!("{name}-home"));
    clone.git(&format!(
        "clone -q {flags} file://{} .",
        origin.dir.display()
    ));
    clone
}

/// A clone that has connected, and that the owner trusts.
fn machine(site: &Site, origin: &Site, flags: &str) -> Site {
    let other = clone(origin, "other", flags);
    let key = string(&other.agent("bob", "connect").ok()["public_key"]);
    site.owner(&format!("trust add '{key}'")).ok();
    other.agent("bob", "sync").ok();
    other
}

fn refs(site: &Site) -> String {
    site.git("for-each-ref --format=%(refname)")
}

fn script(site: &Site, path: &str, body: &str) -> String {
    site.write(path, format!("#!/bin/sh\n{body}\n"));
    site.sh(&format!("chmod +x {path}"));
    site.dir.join(path).display().to_string()
}

fn standing(site: &Site) -> Value {
    let status = site.owner("status").ok();
    json!([status["sync"]["ahead"], status["sync"]["behind"]])
}

/// Runs the command that a refusal hints at.
fn follow(site: &Site, who: &str, refusal: &Value) -> Value {
    site.agent(
        who,
        string(&refusal["hint"]).strip_prefix("loopx ").unwrap(),
    )
    .ok()
}

fn goals(site: &Site) -> Vec<String> {
    each(&site.owner("status").ok()["goals"], "goal_id")
}

#[test]
fn nothing_leaves_until_the_owner_shares() {
    let (site, origin) = unshared();
    site.add("One");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "share").refused("owner_required");
    site.owner("sync").refused("remote_unavailable");
    let before = site.tip();
    let preview = site.owner("share --dry-run").ok();
    assert_eq!(
        preview["publishes"],
        json!({ "commits": site.commits(), "goals": ["g"], "todos": 1 })
    );
    assert_eq!(
        (site.tip(), refs(&origin)),
        (before, "refs/heads/main".to_owned())
    );

    let shared = site.owner("share").ok();
    assert_eq!(shared["pushed"], site.commits());
    assert_eq!(shared["publishes"]["commits"], site.commits());
    assert_eq!(origin.tip(), site.tip());
    assert_eq!(site.owner("share").ok()["pushed"], 0);
}

#[test]
fn a_clone_adopts_the_state_at_whichever_ref_it_is_shared() {
    for (flags, refname, connect) in [
        ("", STATE, "loopx connect"),
        ("--branch", "refs/heads/loopx/state", "loopx connect"),
        (
            "--ref refs/team/one",
            "refs/team/one",
            "loopx connect --ref refs/team/one",
        ),
    ] {
        let (site, origin) = unshared();
        let said = site.text("owner", &format!("share {flags}"));
        assert!(
            said.contains(&format!("On another machine: {connect}\n")),
            "{said}"
        );
        assert_eq!(origin.git(&format!("rev-parse {refname}")), site.tip());

        let other = clone(&origin, "other", "");
        let said = other.text("bob", connect.strip_prefix("loopx ").unwrap());
        assert_eq!(other.tip(), site.tip());
        other
            .agent("bob", "todo add Early")
            .refused("untrusted_key");
        site.text(
            "owner",
            said.lines()
                .last()
                .unwrap()
                .trim()
                .strip_prefix("loopx ")
                .unwrap(),
        );
        assert_eq!(other.agent("bob", "todo add Late").ok()["synced"], true);
        assert_eq!(site.owner("sync").ok()["fetched"], 1);
        assert_eq!(site.tip(), other.tip());
        other.assert_sound();
    }
}

#[test]
fn connect_takes_only_the_ref_and_the_root_that_it_is_told() {
    let (site, origin) = shared("");
    let other = clone(&origin, "other", "");
    other
        .agent("bob", "connect --ref refs/team/typo")
        .refused("remote_unavailable");
    other
        .agent("bob", "connect --root 0123456789")
        .refused("different_root");
    assert_eq!(
        other.agent("bob", "connect --dry-run").ok()["root"],
        site.owner("verify").ok()["root"]
    );
    other.agent("bob", "status").refused("not_connected");
    let root = string(&site.owner("verify").ok()["root"]);
    assert_eq!(
        other.agent("bob", &format!("connect --root {root}")).ok()["adopted"],
        true
    );
}

#[test]
fn a_remote_of_its_own_gets_the_state_and_no_code() {
    let (site, origin) = unshared();
    let private = bare(&site, "private.git");
    site.git("tag -a v1 -m One");
    site.git("config push.followTags true");
    let said = site.text("owner", "share ../private.git");
    site.add("One");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "todo complete --summary Done --evidence src/app.css")
        .ok();
    assert_eq!(
        (refs(&origin), refs(&private)),
        ("refs/heads/main".to_owned(), STATE.to_owned())
    );
    assert_eq!(private.tip(), site.tip());
    let there = private.git("cat-file --batch-all-objects --batch-check");
    for object in site
        .git("rev-list --objects --no-object-names main v1")
        .lines()
    {
        assert!(!there.contains(object), "{object}");
    }

    let other = clone(&origin, "other", "");
    let connect = said
        .lines()
        .find_map(|line| line.strip_prefix("On another machine: loopx "))
        .unwrap();
    other.agent("bob", connect).ok();
    assert_eq!(other.tip(), site.tip());
}

#[test]
fn sharing_is_turned_off_for_every_machine() {
    let (site, origin) = shared("");
    let other = machine(&site, &origin, "");
    other.agent("bob", "share --off").refused("owner_required");
    site.owner("share --off").ok();
    let last = origin.tip();
    site.add("Here");
    other.agent("bob", "todo add There").ok();
    assert_eq!(other.agent("bob", "sync").ok()["shared"], false);
    assert_eq!(origin.tip(), last);
}

#[test]
fn moving_the_state_says_how_the_other_machines_follow() {
    let (site, origin) = shared("");
    let other = machine(&site, &origin, "");
    let said = site.text("owner", "share --branch");
    assert!(
        said.contains("still use origin at refs/loopx/state"),
        "{said}"
    );
    let id = string(&other.agent("bob", "todo add Meanwhile").ok()["todo_id"]);
    other
        .agent(
            "bob",
            said.lines()
                .find_map(|line| line.strip_prefix("On another machine: loopx "))
                .unwrap(),
        )
        .ok();
    assert_eq!(
        other.agent("bob", "sync").ok()["ref"],
        "refs/heads/loopx/state"
    );
    site.owner("sync").ok();
    assert_eq!(site.todo(&id)["text"], "Meanwhile");
}

#[test]
fn a_job_needs_one_secret() {
    let (site, origin) = shared("");
    let secret = site.text("owner", "trust new-key --name ci");
    let id = site.add("One");
    let job = clone(&origin, "job", "--depth 1");
    let run = |line: &str| {
        Ran::of(
            job.command("ci", line)
                .env("LOOPX_SIGNING_KEY", secret.trim_end()),
        )
        .ok()
    };
    assert_eq!(run("--json connect")["trusted"], true);
    run("--json todo claim");
    site.owner("sync").ok();
    assert_eq!(site.todo(&id)["claimed_by"], "ci");
    assert!(!job.key("agent").exists());
}

#[test]
fn start_goal_joins_a_shared_state() {
    let (site, origin) = shared("");
    let other = clone(&origin, "other", "").with_home("home");
    assert_eq!(
        other.owner("start-goal -g h --goal-text More").ok()["adopted"],
        true
    );
    site.owner("sync").ok();
    assert_eq!(goals(&site), ["g", "h"]);
}

#[test]
fn start_goal_says_when_it_could_not_look_for_a_shared_state() {
    let start = |flags: &str| {
        let site = Site::new();
        site.git("remote add origin ../gone.git");
        Ran::of(&mut site.command(
            "owner",
            &format!("{flags} start-goal -g g --goal-text More"),
        ))
    };
    assert!(string(&start("--json").ok()["warning"]).contains("origin cannot be reached"));
    let ran = start("");
    assert!(ran.stderr.contains("origin cannot be reached"), "{ran:?}");
    assert!(ran.succeeded().starts_with("Started g"));
}

#[test]
fn a_store_with_another_root_adopts_the_shared_one_and_imports_its_goals() {
    let (site, origin) = shared("");
    let other = clone(&origin, "other", "").with_home("home");
    other
        .owner("--offline start-goal -g h --goal-text More")
        .ok();
    other.add("Kept");
    let refusal = other.owner("share").refused("different_root");
    assert_eq!(origin.tip(), site.tip());
    other
        .agent("bob", &string(&refusal["hint"])["loopx ".len()..])
        .refused("owner_required");
    let backup = string(&follow(&other, "owner", &refusal)["backup_ref"]);
    assert_eq!(goals(&other), ["g"]);
    let imported = other.owner(&format!("import store {backup}")).ok();
    assert_eq!(
        (&imported["goal_ids"], &imported["todos"]),
        (&json!(["h"]), &json!(1))
    );
    site.owner("sync").ok();
    assert_eq!(goals(&site), ["g", "h"]);
    assert_eq!(
        site.owner("import store ../other").ok()["skipped"],
        json!(["g", "h"])
    );
    site.assert_sound();
}

#[test]
fn a_new_root_replaces_the_remote_and_is_adopted_on_request() {
    let (site, origin) = shared("");
    let other = machine(&site, &origin, "");
    let id = string(&other.agent("bob", "todo add Theirs").ok()["todo_id"]);
    site.owner("repair --new-root").ok();
    assert_eq!((origin.tip(), site.commits()), (site.tip(), 1));
    assert_eq!(standing(&site), json!([0, 0]));
    let before = other.tip();
    let refusal = other.agent("bob", "sync").refused("different_root");
    assert_eq!(other.tip(), before);
    follow(&other, "bob", &refusal);
    assert_eq!(other.todo(&id)["text"], "Theirs");
    assert_eq!(other.agent("bob", "todo add Next").ok()["synced"], true);
    other.assert_sound();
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
        script(
            &origin,
            "hooks/pre-receive",
            &format!("echo x >>tries; echo '{words}' >&2; exit 1"),
        );
        let refusal = site.agent("ann", "todo claim").refused("remote_refused");
        assert!(string(&refusal["error"]).contains(words), "{refusal}");
        assert_eq!(origin.read("tries"), "x\n");
        assert_eq!(site.owner("todo add Two").ok()["synced"], false);
        assert_eq!(standing(&site), json!([1, 0]));
    }
}

#[test]
fn a_remote_that_takes_only_branches_is_met_with_the_branch_flag() {
    let (site, origin) = unshared();
    script(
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
    assert_eq!((site.tip(), standing(&site)), (tip, json!([1, 2])));
    assert!(
        site.text("owner", "status")
            .contains("with origin: 1 ahead, 2 behind; last sync ")
    );
    site.wait_minutes(24 * 60);
    assert_eq!(site.owner("sync").ok()["merged"], true);
    assert_eq!(standing(&site), json!([0, 0]));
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
        script(&site, "ssh", ssh);
        script(&site, ".git/hooks/pre-push", "exit 1");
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
            script(&site, "ssh", body)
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

#[test]
fn the_way_out_of_another_root_names_an_unusual_ref() {
    let (_, origin) = shared("--ref refs/loopx/team");
    let other = clone(&origin, "other", "");
    other.owner("connect").ok();
    let refusal = other
        .owner("share --ref refs/loopx/team")
        .refused("different_root");
    assert_eq!(follow(&other, "owner", &refusal)["adopted"], true);
}
