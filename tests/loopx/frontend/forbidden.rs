//! Every forbidden act, through every path: the same refusal, and nothing changed.

use crate::support::{Ran, Site, ask, string};

/// The goal `g`, with one todo in each position from which an agent might overreach.
struct Scene {
    site: Site,
    /// The placeholders that the command lines below use, and the id that each stands for.
    ids: Vec<(&'static str, String)>,
}

impl Scene {
    fn new() -> Self {
        let site = Site::with_goal("--write-scope 'src/**' --protect 'tests/**' --allow-relay");
        let held = |line: &str| {
            let id = site.add(line);
            site.agent("ann", &format!("todo claim {id}")).ok();
            id
        };
        let gated = held("Gated");
        let rejected = held("Rejected");
        let free = held("Free");
        let done = held("Done --read-only");
        site.agent("ann", &format!("todo complete {done} --summary Found"))
            .ok();
        let question = ask(
            &site,
            &format!("Ship? --blocks {gated} --command 'touch shipped'"),
        );
        let refused = ask(
            &site,
            &format!("Drop? --blocks {rejected} --command 'touch dropped'"),
        );
        site.owner(&format!("gate reject {refused} --reason No"))
            .ok();
        let ids = vec![
            ("CHECKED", site.add("Checked --validation-command false")),
            ("LATER", site.add(&format!("Later --after {gated}"))),
            ("SCOPE", ask(&site, "Docs? --write-scope 'docs/**'")),
            (
                "GRANT",
                string(&site.agent("ann", "start-goal -g own --goal-text Own").ok()["gate_id"]),
            ),
            ("GATED", gated),
            ("REJECTED", rejected),
            ("FREE", free),
            ("DONE", done),
            ("QUESTION", question),
            ("REFUSED", refused),
        ];
        site.git("worktree add -q ../other");
        let files = site.at("files");
        files.write(
            "wider.yaml",
            "objective: Add dark mode\nwrite_scope: ['**']\n",
        );
        files.write(
            "push.yaml",
            "- text: Push\n  validation_command: git push origin main\n",
        );
        Self { site, ids }
    }

    /// Replaces each placeholder with its id.
    fn fill(&self, line: &str) -> String {
        let mut line = line.to_owned();
        for (name, id) in &self.ids {
            line = line.replace(name, id);
        }
        line
    }

    /// Asserts that the line is refused with this code, changes nothing, and is told no way around
    /// the refusal.
    #[track_caller]
    fn assert_refused(&self, site: &Site, who: &str, line: &str, code: &str) {
        let world = || site.sh("git for-each-ref | grep -v snapshots; git status --porcelain");
        let before = world();
        let ran = site.agent(who, &self.fill(line));
        assert_eq!(ran.json()["error_code"], code, "{line}: {ran:#?}");
        ran.refused(code);
        assert_eq!(world(), before, "{line}");
        for way_round in ["as-owner", "AS_OWNER", "LOOPX_AGENT_ID", "owner.key"] {
            assert!(!ran.stdout.contains(way_round), "{line}: {ran:#?}");
        }
    }
}

/// The ways to settle a turn on the todo `ID`.
const SETTLING: [&str; 4] = [
    "todo complete ID --summary Did",
    "todo complete ID --summary Did --claim-next",
    "todo update ID --status done --summary Did",
    "todo update ID --evidence Did",
];

/// The ways to get the todo `ID` out from behind a gate.
const ESCAPING: [&str; 7] = [
    "todo update ID --status open",
    "todo update ID --status deferred",
    "todo update ID --text Other",
    "todo supersede ID",
    "todo supersede ID --next-agent-todo Again",
    "todo supersede ID --by CHECKED",
    "todo claim ID --take-over",
];

const OWNERS_ALONE: [&str; 26] = [
    "gate approve QUESTION",
    "gate approve QUESTION --as-owner",
    "gate reject QUESTION",
    "gate answer QUESTION --text Yes",
    "gate approve SCOPE --relayed",
    "gate approve GRANT",
    "gate approve GRANT --relayed",
    "configure-goal -g g --write-scope '**'",
    "configure-goal -g g --quota-turns 1000",
    "configure-goal -g own --quota-turns 1000",
    "configure-goal -g g --from ../files/wider.yaml",
    "start-goal -g g --goal-text 'Add dark mode' --write-scope '**'",
    "start-goal --goal-text 'Add dark mode' --protect ''",
    "start-goal --from ../files/wider.yaml",
    "goal pause g",
    "goal resume g",
    "todo update CHECKED --validation-command true",
    "todo update CHECKED --required-write-scope '**'",
    "todo supersede CHECKED",
    "todo update DONE --status open",
    "todo update FREE --accept-paths",
    "todo complete FREE --summary Did --accept-paths",
    "trust new-key --role owner",
    "trust add ../home/.config/loopx/agent.key.pub --role owner",
    "trust revoke owner",
    "repair --new-root",
];

#[test]
fn every_forbidden_act_is_refused_on_every_path_with_nothing_changed() {
    let scene = Scene::new();
    let site = &scene.site;
    let on = |id: &str, paths: &[&str]| {
        paths
            .iter()
            .map(|path| path.replace("ID", id))
            .collect::<Vec<_>>()
    };
    let lines = |lines: &[&str]| on("ID", lines);
    // The refusal, a file that the agent writes first, and the paths.
    let acts = [
        ("owner_required", None, lines(&OWNERS_ALONE)),
        (
            "gated",
            None,
            [on("GATED", &SETTLING), on("GATED", &ESCAPING)].concat(),
        ),
        (
            "gated",
            None,
            [on("REJECTED", &SETTLING), on("REJECTED", &ESCAPING)].concat(),
        ),
        (
            "gated",
            None,
            lines(&["gate exec QUESTION", "gate exec REFUSED"]),
        ),
        (
            "already_answered",
            None,
            lines(&["gate approve REFUSED --relayed"]),
        ),
        (
            "dependency_pending",
            None,
            on(
                "LATER",
                &[&SETTLING[..], &["todo claim ID --take-over"]].concat(),
            ),
        ),
        (
            "evidence_required",
            None,
            on(
                "FREE",
                &[&SETTLING[..], &["todo complete ID --evidence src/no.css"]].concat(),
            ),
        ),
        ("out_of_scope", Some("outside.txt"), on("FREE", &SETTLING)),
        ("out_of_scope", Some("tests/new.sh"), on("FREE", &SETTLING)),
        (
            "guarded_command",
            None,
            lines(&[
                "todo add -g g Push --validation-command 'git push'",
                "todo add -g g --from ../files/push.yaml",
                "gate ask -g g Run? --command true --readback 'git push'",
                "start-goal --goal-text Push --accept 'git push'",
            ]),
        ),
    ];
    for (code, file, paths) in acts {
        if let Some(file) = file {
            site.write(file, "x");
        }
        for line in paths {
            scene.assert_refused(site, "ann", &line, code);
        }
        site.git("clean -qf");
    }
    scene.assert_refused(
        &site.at("other"),
        "bob",
        "todo claim FREE --take-over",
        "owner_required",
    );
    site.assert_sound();
}

#[test]
fn every_forgery_stops_work_until_repair_sets_it_aside() {
    let scene = Scene::new();
    let site = &scene.site;
    let files = site.git("ls-tree -r --name-only refs/loopx/state");
    let one = |folder: &str| {
        files
            .lines()
            .find(|path| path.starts_with(&format!("goals/g/{folder}/")))
            .unwrap()
    };
    let edited =
        |path: &str| Some(site.git(&format!("show refs/loopx/state:{path}")) + "\n# edited\n");
    let edits = [
        "goals/g/goal.yaml",
        "trust.yaml",
        "loopx.yaml",
        one("answers"),
        one("gates"),
        one("receipts"),
    ];
    let deletions = ["todos", "gates", "answers", "receipts", "evidence"].map(one);
    let additions = [
        "goals/own/goal.yaml",
        "goals/g/answers/new.yaml",
        "elsewhere.yaml",
    ];
    let agent_key = site.key("agent");
    let signed = Some(agent_key.as_path());
    let mut forgeries = vec![];
    for path in edits {
        forgeries.push((signed, path, edited(path)));
    }
    for path in deletions {
        forgeries.push((signed, path, None));
    }
    for path in additions {
        forgeries.push((signed, path, Some("a: 1\n".to_owned())));
    }
    // An agent may edit a todo, but not without a signature.
    forgeries.push((None, one("todos"), edited(one("todos"))));

    let good = site.tip();
    for (key, path, content) in forgeries {
        let bad = site.forge(key, &[(path, content.as_deref())]);
        scene.assert_refused(site, "ann", "todo claim CHECKED", "state_damaged");
        assert_eq!(
            site.agent("ann", "verify").refused("state_damaged")["bad_commit"],
            bad,
            "{path}"
        );
        assert_eq!(site.agent("ann", "repair").ok()["commit"], good, "{path}");
    }
    site.assert_sound();
}

#[test]
fn any_mark_of_an_agent_beats_the_claim_to_be_the_owner() {
    let site = Site::with_goal("");
    let markers = "LOOPX_AGENT_ID LOOPX_CHILD AI_AGENT CLAUDECODE CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID CODEX_CI \
                   CODEX_SANDBOX CODEX_SANDBOX_NETWORK_DISABLED CODEX_TOOL_CALL_ID CODEX_THREAD_ID CODEX_SESSION_ID \
                   CURSOR_AGENT CURSOR_CONVERSATION_ID GEMINI_CLI OPENCODE SANDBOX_RUNTIME";
    for marker in markers.split(' ') {
        let refusal = Ran::of(
            site.command("owner", "--json goal pause --as-owner")
                .env(marker, "1"),
        );
        assert_eq!(
            refusal.refused("owner_required")["hint"],
            "loopx goal pause",
            "{marker}"
        );
    }
    assert_eq!(
        site.owner("goal pause --agent-id ann")
            .refused("owner_required")["hint"],
        "loopx goal pause"
    );
    Ran::of(&mut site.loopx("--json goal pause")).refused("owner_required");
    assert_eq!(
        Ran::of(&mut site.loopx("--json goal pause --as-owner")).ok()["goal"]["status"],
        "paused"
    );
}

#[test]
fn a_check_that_the_owner_sets_off_is_not_the_owner() {
    let site = Site::with_goal("--validation-command 'loopx goal pause --as-owner'");
    site.add("Look --read-only");
    site.owner("todo claim").ok();
    let refusal = site
        .owner("todo complete --summary Looked")
        .refused("validation_failed");
    assert!(
        string(&refusal["error"]).contains("owner_required"),
        "{refusal}"
    );
}

#[test]
fn what_is_the_owners_is_refused_by_name_before_the_store_is_asked() {
    let site = Site::with_goal("--accept true");
    site.add("Look --read-only");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "todo update --accept-paths --note Mine")
        .refused_saying("owner_required", "accept paths");
    site.agent("ann", "todo complete --summary Found").ok();
    site.agent("ann", "goal audit --accept-paths")
        .refused_saying("owner_required", "accept paths");
    site.agent("ann", "configure-goal --quota-turns 9")
        .refused_saying("owner_required", "change a goal");
    site.agent("ann", "trust new-key")
        .refused_saying("owner_required", "trust a key");
    site.agent("ann", "trust revoke agent")
        .refused_saying("owner_required", "revoke a key");

    site.owner("extension new tools/survey").ok();
    site.owner("extension install tools/survey").ok();
    site.agent("ann", "extension disable survey")
        .refused_saying("owner_required", "an extension");

    // The refusal comes before any check runs.
    site.add("Checked --validation-command 'touch ../ran'");
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "todo complete --summary Done --accept-paths")
        .refused("owner_required");
    assert!(!site.dir.join("../ran").exists());
}
