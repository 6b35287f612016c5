//! Every forbidden act, through every path: the same refusal, and nothing changed.

use crate::gate::answers::ask;
use crate::support::*;

/// The goal `g`, with one todo in each position from which an agent might overreach.
struct Scene {
    site: Site,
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
        let (gated, rejected, free, done) = (
            held("Gated"),
            held("Rejected"),
            held("Free"),
            held("Done --read-only"),
        );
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

    fn fill(&self, line: &str) -> String {
        self.ids
            .iter()
            .fold(line.to_owned(), |line, (name, id)| line.replace(name, id))
    }

    #[track_caller]
    fn refuses(&self, site: &Site, who: &str, line: &str, code: &str) {
        let world = || site.sh("git for-each-ref; git status --porcelain");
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

const SETTLING: [&str; 4] = [
    "todo complete ID --summary Did",
    "todo complete ID --summary Did --claim-next",
    "todo update ID --status done --summary Did",
    "todo update ID --evidence Did",
];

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
        ("out_of_scope", Some("stray.txt"), on("FREE", &SETTLING)),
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
        file.inspect(|file| site.write(file, "x"));
        paths
            .iter()
            .for_each(|line| scene.refuses(site, "ann", line, code));
        site.git("clean -qf");
    }
    scene.refuses(
        &site.at("other"),
        "bob",
        "todo claim FREE --take-over",
        "owner_required",
    );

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
    let forgeries = (edits.map(|path| (path, edited(path))).into_iter())
        .chain(deletions.map(|path| (path, None)))
        .chain(additions.map(|path| (path, Some("a: 1\n".to_owned()))));
    let (good, agent_key) = (site.tip(), site.key("agent"));
    let signed = forgeries.map(|(path, content)| (Some(&*agent_key), path, content));
    for (key, path, content) in signed.chain([(None, one("todos"), edited(one("todos")))]) {
        let bad = site.forge(key, &[(path, content.as_deref())]);
        scene.refuses(site, "ann", "todo claim CHECKED", "state_damaged");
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
