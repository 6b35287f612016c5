//! A way to meet each error code, in a store with the goal `g` and the todo `$TODO`.

/// A shell script whose last line is refused.
pub struct Case {
    pub code: &'static str,
    pub script: &'static str,
    /// What the message asks of a person before the hint, such as mending the code.
    pub cure: &'static str,
    /// Whether the refused line must work once the hint has been run.
    pub then_works: bool,
}

const fn case(code: &'static str, script: &'static str) -> Case {
    Case {
        code,
        script,
        cure: "",
        then_works: false,
    }
}

impl Case {
    const fn after(self, cure: &'static str) -> Self {
        Self { cure, ..self }
    }

    const fn then_works(self) -> Self {
        Self {
            then_works: true,
            ..self
        }
    }
}

pub const CASES: &[Case] = &[
    case("already_answered", "G=$(made gate_id ann gate ask Go?); owner gate approve $G
        owner gate reject $G --reason No"),
    case("already_claimed", "ann todo claim
        bob todo claim $TODO"),
    case("already_executed", "G=$(made gate_id ann gate ask Go? --command true); owner gate approve $G; ann gate exec $G
        ann gate exec $G"),
    case("ambiguous", "owner start-goal -g h --goal-text More
        ann todo list"),
    case("audit_not_due", "ann goal audit"),
    case("busy", ": > .git/refs/loopx/state.lock
        ann todo add More").then_works(),
    case("capability_missing", "T=$(made todo_id owner todo add Train --required-capability gpu)
        ann todo claim $T"),
    case("code_missing", "git worktree add -q ../other; ann todo claim; echo dark > src/app.css; git commit -qam Dark; ann handoff prepare --summary Half; cd ../other
        bob handoff adopt").after("cd ../other"),
    case("code_moved", "G=$(made gate_id ann gate ask Go? --command true); owner gate approve $G --commit HEAD; git commit -q --allow-empty -m On
        ann gate exec $G"),
    case("dependency_cycle", "T=$(made todo_id owner todo add Next --after $TODO)
        owner todo update $TODO --after $T"),
    case("dependency_pending", "T=$(made todo_id owner todo add Next --after $TODO)
        ann todo claim $T"),
    case("different_root", "share; git clone -q ../origin.git ../other; cd ../other; owner --offline start-goal --goal-text Apart
        owner share").after("cd ../other"),
    case("different_root", "git init -q ../other; owner -C ../other connect; git fetch -q ../other +refs/loopx/state:refs/loopx/state
        ann todo list").then_works(),
    case("effect_failed", "G=$(made gate_id ann gate ask Go? --command false); owner gate approve $G
        ann gate exec $G"),
    case("evidence_required", "ann todo claim
        ann todo complete --summary Done"),
    case("gated", "ann gate ask Go? --blocks $TODO
        ann todo claim $TODO"),
    case("git_failed", "echo torn > .git/index
        ann todo claim").after("rm .git/index; git reset -q"),
    case("goal_exists", "owner start-goal -g g --goal-text Other"),
    case("goal_finished", "owner goal close --reason Enough
        ann todo add -g g More"),
    case("guarded_command", "ann todo add Ship --validation-command 'git push'"),
    case("host_failure", "owner turn run-once --host shell -- no-such-program"),
    case("idempotency_conflict", "ann todo add One --idempotency-key k
        ann todo add Two --idempotency-key k"),
    case("interrupted", "owner configure-goal --validation-command 'test -e ../calm || { kill -INT $PPID; sleep 20; }'; ann todo claim; echo dark > src/app.css
        ann todo complete --summary Done").after("touch ../calm"),
    case("invalid_input", "ann todo add --from nowhere.md"),
    case("io_error", "rm .git/loopx/lock; mkdir .git/loopx/lock
        ann todo add More"),
    case("last_owner", "owner trust revoke owner"),
    case("lease_lost", "U=$(made turn_id ann todo claim); owner todo release $TODO; bob todo claim
        ann todo complete $TODO --turn-id $U --summary Done"),
    case("limit_exceeded", "owner configure-goal $(seq -f --non-goal=x%g 501)"),
    case("newer_format", "export GIT_INDEX_FILE=../index; git read-tree refs/loopx/state
        git update-index --cacheinfo 100644,$(echo 'format: 99' | git hash-object -w --stdin),loopx.yaml
        git update-ref refs/loopx/state $(git -c gpg.format=ssh commit-tree -S$HOME/.config/loopx/owner.key -p refs/loopx/state -m Upgrade $(git write-tree))
        ann repair"),
    case("no_settled_turn", "ann quota spend-slot"),
    case("not_a_repository", "rm -rf .git
        ann todo list"),
    case("not_assigned", "T=$(made todo_id owner todo add Hers --for ann)
        bob todo claim $T"),
    case("not_claimed", "ann todo complete --summary Done"),
    case("not_claimed", "owner start-goal -g h --goal-text More
        ann todo complete --summary Done"),
    case("not_claimed", "ann todo claim; echo dark > src/app.css; cp -a . ../moved; cd ../moved
        ann todo complete --summary Done").after("cd ../moved"),
    case("not_connected", "git update-ref -d refs/loopx/state; rm -r .git/loopx
        owner verify").then_works(),
    case("not_found", "ann todo show todo_00000000"),
    case("not_offered", "ann todo archive-completed --goal-id g"),
    case("not_ready", "owner todo update $TODO --status deferred
        ann todo claim $TODO"),
    case("not_verified", "ann todo claim; echo dark > src/app.css; ann todo update --evidence src/app.css; git commit -qam Dark
        owner review-packet --check --strict"),
    case("not_yet", "owner configure-goal --validation-command 'test -e ../ready || exit 75'; ann todo claim; echo dark > src/app.css
        ann todo complete --summary Done").after("touch ../ready"),
    case("nothing_to_claim", "owner todo update $TODO --status deferred
        ann todo claim"),
    case("out_of_scope", r#"ann todo claim; mkdir -p a/b; touch -- -x 'a,b' '!c' 'd e ' '[f]' "$(printf 'g\nh')" $(seq -f a/b/%g 60)
        ann todo complete --summary Done"#),
    case("outcome_unknown", r#"share; printf '#!/bin/sh\nmv $PWD ../away; kill -9 $PPID\n' > ../origin.git/hooks/pre-receive; chmod +x ../origin.git/hooks/pre-receive
        ann todo claim"#).after("mv ../away ../origin.git; rm ../origin.git/hooks/pre-receive"),
    case("owner_required", "ann goal pause"),
    case("owner_required", r#"ann tell "$(seq 1000)""#),
    case("owner_required", "ann repair --new-root --accept-loss --redact swordfish"),
    case("owner_required", "rm -r $HOME/.config/loopx
        owner goal pause"),
    case("owner_required", "git init -q ../other; owner -C ../other start-goal -g h --goal-text More; rm $HOME/.config/loopx/owner.key
        owner import store ../other"),
    case("paused", "owner goal pause
        ann todo claim"),
    case("provider_unavailable", "git remote add origin .
        owner capability start issue-fix owner/name#1 --check true"),
    case("read_only_git_dir", "chmod -R a-w .git
        LOOPX_AGENT_ID=ann $UNPRIVILEGED loopx --json todo add More").after("chmod -R u+w .git"),
    case("remote_deleted", "share; git -C ../origin.git update-ref -d refs/loopx/state
        owner sync").then_works(),
    case("remote_moved", "share; git clone -q ../origin.git ../other; owner -C ../other connect; owner -C ../other share --ref refs/loopx/team
        ann sync").then_works(),
    case("remote_refused", r#"share; printf '#!/bin/sh\nexit 1\n' > ../origin.git/hooks/pre-receive; chmod +x ../origin.git/hooks/pre-receive
        ann todo claim"#),
    case("remote_rewound", "share; owner todo add More; git -C ../origin.git update-ref refs/loopx/state refs/loopx/state~
        ann todo claim").then_works(),
    case("remote_unavailable", "share; mv ../origin.git ../away
        ann todo claim").after("mv ../away ../origin.git").then_works(),
    case("remote_unavailable", "owner share orign"),
    case("signing_failed", "LOOPX_SIGNING_KEY=hunter2 ann todo add More"),
    case("state_damaged", "forge
        ann todo list").then_works(),
    case("state_damaged", "share; forge; git push -q origin refs/loopx/state; git update-ref refs/loopx/state refs/loopx/state~
        owner sync").then_works(),
    case("throttled", "owner configure-goal --quota-turns 1; owner todo add More; ann todo claim; ann todo complete --no-change Fine
        ann todo claim"),
    case("todo_changed", "ann todo claim; echo dark > src/app.css; owner todo update $TODO --text Other
        ann todo complete --summary Done").then_works(),
    case("todo_closed", "owner todo supersede $TODO --reason No
        ann todo claim $TODO"),
    case("unauthorised_command", "owner configure-goal --allow-relay; G=$(made gate_id ann gate ask Go? --command true); ann gate approve $G --relayed; rm -r .git/loopx/commands
        ann gate exec $G"),
    case("uncovered_changes", "echo dark > src/app.css; git commit -qam Dark
        owner review-packet --check --base HEAD~"),
    case("unhealthy", ": > .git/refs/loopx/torn
        owner doctor").then_works(),
    case("untrusted_key", "rm $HOME/.config/loopx/agent.key
        ann todo add More").then_works(),
    case("usage", "ann todo add --no-such-flag"),
    case("validation_failed", "ann todo claim; echo dark > src/app.css; touch ../red
        ann todo complete --summary Done").after("rm ../red"),
    case("work_undone", "owner todo add More; ann todo claim; echo one > src/one; ann todo complete --summary One; ann todo claim; git clean -qfd; echo dark > src/app.css
        ann todo complete --summary Two").then_works(),
    case("would_lose", "rm -rf .git/loopx/cache .git/objects/$(git rev-parse refs/loopx/state^{tree} | sed 's|..|&/|')
        owner repair"),
    case("write_scope_conflict", "for n in 1 2; do T=$(made todo_id owner todo add Part$n --required-write-scope src); test $n = 2 || ann todo claim $T; done
        bob todo claim $T"),
    case("writeback_failed", r#"K=$HOME/.config/loopx/agent.key
        owner turn run-once --host shell -- sh -c "echo dark > src/app.css; mv $K ../key; mkdir $K; echo Done""#).after("rmdir $HOME/.config/loopx/agent.key; mv ../key $HOME/.config/loopx/agent.key"),
    case("wrong_branch", "owner start-goal -g b --goal-text Tidy --branch tidy --write-scope src --validation-command true; owner todo add -g b Sweep
        ann next -g b").then_works(),
];
