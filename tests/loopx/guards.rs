//! Guards that no story elsewhere depends on. Each script fails if its guard is switched off.

use crate::support::*;

/// Plays a script, a step to a line:
///
/// - `goal FLAGS` begins afresh, with the owner's goal `g`.
/// - `$ SHELL` must succeed, and `wait MINUTES` moves the clock.
/// - `forge PATH[ < SHELL]` commits a file by hand, with the agent key.
/// - `[NAME = ]WHO[@FOLDER] COMMAND[ => CODE[ WORDS]]` must succeed, or end with that error code or `ok`, and print
///   those words. `{NAME}` then stands for its gate if the name starts with `G`, and otherwise for its todo.
///   `501*--flag` gives the flag 501 values.
fn play(script: &str) {
    let (mut site, mut ids) = (Site::empty(), Vec::<(String, String)>::new());
    for step in script
        .lines()
        .map(str::trim)
        .filter(|step| !step.is_empty())
    {
        let step = ids
            .iter()
            .rev()
            .fold(step.to_owned(), |step, (name, id)| step.replace(name, id));
        println!("{step}");
        match first_word(&step) {
            ("goal", flags) => site = Site::with_goal(flags),
            ("$", script) => drop(site.sh(script)),
            ("wait", minutes) => site.wait_minutes(minutes.parse().unwrap()),
            ("forge", file) => {
                let (path, script) = file.split_once(" < ").unwrap_or((file, "echo 'a: 1'"));
                let (path, content) = (site.sh(&format!("echo {path}")), site.sh(script) + "\n");
                site.forge(Some(&site.key("agent")), &[(&path, Some(&content))]);
            }
            (name, rest) if rest.starts_with("= ") => {
                let key = if name.starts_with('G') {
                    "gate_id"
                } else {
                    "todo_id"
                };
                ids.push((
                    format!("{{{name}}}"),
                    string(&command(&site, &rest[2..])[key]),
                ));
            }
            _ => drop(command(&site, &step)),
        }
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

fn command(site: &Site, step: &str) -> serde_json::Value {
    let (line, expected) = step.split_once(" => ").unwrap_or((step, "ok"));
    let ((caller, line), (code, words)) = (first_word(line), first_word(expected));
    let (who, folder) = caller.split_once('@').unwrap_or((caller, "site"));
    let line = match line.split_once("501*") {
        Some((line, flag)) => (0..501).fold(line.to_owned(), |line, number| {
            format!("{line} {flag} x{number}")
        }),
        None => line.to_owned(),
    };
    let ran = site.at(folder).agent(who, &line);
    let json = if code == "ok" {
        ran.ok()
    } else {
        ran.refused(code)
    };
    assert!(json.to_string().contains(words), "{json}");
    json
}

macro_rules! scripts {
    ($($name:ident: $script:literal)*) => {
        $(#[test] fn $name() { play($script) })*
    };
}

scripts! {
    the_audit_waits_for_a_pause_a_plan_and_work_that_arrives_while_it_runs: "
        goal --accept 'loopx todo add Late --read-only && loopx todo claim && loopx todo complete --summary Found'
        owner todo add Look --read-only
        ann todo claim
        ann todo complete --summary Found
        owner goal pause
        ann goal audit => paused
        owner goal resume
        G = ann gate ask Q --blocks-all
        ann goal audit => gated
        owner gate approve {G}
        ann goal audit => busy
        owner configure-goal --accept false
        ann goal audit => validation_failed
        ann todo claim
        ann goal audit => audit_not_due planning turn"

    a_gate_that_is_malformed_or_pointless_is_not_asked: "
        goal --write-scope src
        A = owner todo add Dropped
        owner todo supersede {A}
        ann gate ask Q --option a --command true => invalid_input one thing
        ann gate ask Q 501*--option => limit_exceeded
        ann gate ask Q --blocks {A} => todo_closed
        ann gate ask Q --write-scope src => invalid_input granted already
        G = ann gate ask Q
        owner gate answer {G} --option a => invalid_input has no options
        owner gate answer {G} => invalid_input --text
        $ for n in $(seq 99); do loopx gate ask Q$n; done
        ann gate ask More => limit_exceeded"

    an_answer_is_given_once_and_relayed_only_when_it_says_so: "
        goal --allow-relay
        G = ann gate ask Q
        ann gate approve {G} => owner_required
        ann gate approve {G} --relayed
        ann gate reject {G} --relayed => already_answered
        G = ann gate ask Run --command true
        owner gate approve {G}
        owner gate approve {G} => already_answered"

    terms_and_todos_past_their_limits_are_refused: r#"
        goal
        A = owner todo add Work
        owner configure-goal 501*--non-goal => limit_exceeded
        owner configure-goal --quota-slot-minutes 0 => invalid_input a slot
        owner todo update {A} => invalid_input nothing to change
        owner todo update {A} --max-turns 0 => invalid_input turn limit
        owner todo update {A} --validation-command 'git push' => guarded_command
        ann todo add X --read-only --required-write-scope src => invalid_input read-only
        ann todo add X --every 0s => invalid_input recurs
        ann todo add X 501*--required-capability => invalid_input at most
        ann monitor add X --probe true --cadence 0s => invalid_input cadence
        ann monitor add X --probe true --expires-at 2020-01-01T00:00:00Z => invalid_input expired
        ann monitor add X --probe 'git push' => guarded_command
        ann handoff prepare 501*--next => limit_exceeded
        ann quota spend-slot --slots 0 => invalid_input from 1
        $ seq 501 | sed 's/.*/- {text: T&, write_scope: [d&]}/' > ../plan.yaml
        ann todo add --from ../plan.yaml => limit_exceeded scopes
        $ seq 101 | sed 's/.*/- {text: T&, resume_when: "pr_merged:#&"}/' > ../plan.yaml
        ann todo add --from ../plan.yaml => limit_exceeded outside"#

    an_agent_neither_loosens_nor_drops_the_bounds_of_a_todo: "
        goal
        A = owner todo add Work
        B = owner todo add Limited --max-turns 2 --for bob
        C = owner todo add Review --not-by-author-of {A}
        ann todo update {B} --max-turns 9 => owner_required
        ann todo update {B} --for ann => owner_required
        ann todo supersede {B} => owner_required
        ann todo supersede {C} => owner_required
        D = owner todo add Heir
        ann todo supersede {B} --by {D}
        ann todo claim {D} => not_assigned
        ann todo supersede {D} => owner_required
        E = owner todo add Checked --validation-command false
        F = owner todo add Lenient --validation-command true
        ann todo supersede {E} --by {F} => owner_required
        H = owner todo add Unchecked --read-only
        ann todo supersede {E} --by {H}
        ann todo claim {H}
        ann todo complete --summary Done => validation_failed"

    a_replacement_is_another_todo_that_is_open_and_free: "
        goal
        P = ann todo claim
        ann todo supersede {P} => owner_required
        A = ann todo add Work
        B = ann todo add Closed
        C = ann todo add Held
        ann todo supersede {B}
        bob todo claim {C}
        ann todo supersede {B} => todo_closed
        ann todo claim {B} => todo_closed
        ann todo update {B} --text Other => todo_closed
        ann todo supersede {A} --by {A} => invalid_input
        ann todo supersede {A} --by {B} => invalid_input
        ann todo supersede {A} --by {C} => invalid_input
        ann gate ask Q --blocks {A}
        ann todo add work => gated"

    a_review_reaches_its_author_by_no_route: "
        goal
        A = owner todo add Work --read-only
        B = owner todo add Review --not-by-author-of {A}
        C = owner todo add Heir
        ann todo claim {A}
        ann todo complete --summary Found
        ann todo supersede {B} --by {C}
        ann todo claim {C} => not_assigned
        bob todo claim {C}
        ann todo claim {C} --take-over => not_assigned
        bob task-lease transfer --new-owner ann => not_assigned
        bob handoff prepare
        ann handoff adopt => not_assigned
        D = owner todo add Judge
        $ git ls-tree -r --name-only loopx/state | grep {D} > ../path
        forge $(cat ../path) < git show loopx/state:$(cat ../path); echo 'not_for: [ann]'
        ann todo claim {D} => not_assigned"

    a_turn_is_out_of_reach_from_another_worktree_or_under_another_name: "
        goal
        $ git worktree add -q ../other
        A = owner todo add Work --read-only
        ann todo claim
        ann@other todo complete {A} --summary Found => already_claimed
        bob@other todo claim --take-over => already_claimed
        ann task-lease transfer --new-owner bob
        cy@other todo claim {A} --take-over => owner_required
        cy todo update {A} --status blocked --reason No => already_claimed
        bob todo complete => evidence_required
        bob todo complete --summary Found
        cy quota spend-slot --slots 9 => no_settled_turn
        $ turn=$(git grep -ho 'turn_[0-9a-f]*' refs/loopx/state -- goals/g/receipts | head -1); LOOPX_AGENT_ID=cy loopx --json quota spend-slot --slots 9 --turn-id $turn | grep no_settled_turn"

    a_turn_that_is_replaced_while_its_check_runs_settles_nothing: "
        goal --validation-command 'LOOPX_AGENT_ID=ann loopx todo claim --take-over'
        A = owner todo add Work --read-only
        ann todo claim
        ann todo complete {A} --summary Found => lease_lost"

    a_check_may_not_make_a_protected_file: "
        goal --write-scope src --protect 'tests/**' --validation-command 'touch tests/new'
        owner todo add Work
        ann todo claim
        ann todo complete --summary Done => out_of_scope tests/new"

    only_a_neighbour_that_was_there_at_the_time_excuses_a_change: r#"
        goal --write-scope src --write-scope tests
        $ git worktree add -q ../other
        A = owner todo add Lapsed --required-write-scope tests/a
        B = owner todo add Closed --read-only
        C = owner todo add Elsewhere --required-write-scope tests/c
        D = owner todo add Over --required-write-scope tests/d
        E = owner todo add Work --required-write-scope src
        bob todo claim {A} --ttl-seconds 60
        cy todo claim {D}
        cy todo release
        wait 5
        cy@other todo claim {C}
        ann todo claim {E}
        $ touch src/new tests/a tests/c tests/d
        ann todo complete --summary Done => out_of_scope ["tests/a","tests/c","tests/d"]
        cy@other todo release
        ann todo complete --summary Done => out_of_scope ["tests/a","tests/c","tests/d"]"#

    a_command_has_authority_only_from_the_owner: r#"
        goal --allow-command 'echo ok'
        ann todo add Work --validation-command 'echo other'
        ann todo claim
        ann todo complete --summary Done => ok "grade":"observed"
        ann start-goal -g own --goal-text Own --validation-command true
        ann todo add -g own Look --read-only
        ann todo claim -g own
        ann todo complete -g own --summary Done => ok "grade":"observed" "#

    the_agent_key_adds_only_plain_files_with_plain_names: "
        goal
        forge goals/G/records/a.yaml
        ann verify => state_damaged agent key
        ann repair
        forge goals/g/records/a.sh
        ann verify => state_damaged agent key
        ann repair
        forge goals/g/records/.a.yaml
        ann verify => state_damaged agent key
        ann repair
        forge goals/g/records/A.yaml
        ann verify => state_damaged agent key
        ann repair
        $ export GIT_INDEX_FILE=$HOME/index; git read-tree loopx/state; git update-index --add --cacheinfo 120000,$(echo x | git hash-object -w --stdin),goals/g/records/a.yaml; git update-ref refs/loopx/state $(git -c gpg.format=ssh commit-tree -S$HOME/.config/loopx/agent.key -p loopx/state -m Link $(git write-tree))
        ann verify => state_damaged not a plain file"

    verify_knows_a_rewound_history_and_another_root: "
        goal
        owner todo add Work
        ann status
        $ git update-ref refs/loopx/state refs/loopx/state~
        ann verify => state_damaged
        $ git init -q ../other; cd ../other; loopx --as-owner start-goal --goal-text Other; git push -qf ../site refs/loopx/state
        ann verify => different_root
        ann todo add More => different_root"

    what_is_the_owners_is_refused_by_name_before_the_store_is_asked: "
        goal --accept true
        owner todo add Look --read-only
        ann todo claim
        ann todo update --accept-paths --note Mine => owner_required accept paths
        ann todo complete --summary Found
        ann goal audit --accept-paths => owner_required accept paths
        ann configure-goal --quota-turns 9 => owner_required change a goal
        ann trust new-key => owner_required trust a key
        ann trust revoke agent => owner_required revoke a key
        owner extension new tools/survey
        owner extension install tools/survey
        ann extension disable survey => owner_required an extension
        owner todo add Checked --validation-command 'touch ../ran'
        ann todo claim
        ann todo complete --summary Done --accept-paths => owner_required
        $ test ! -e ../ran"

    a_rejection_or_a_pending_grant_holds_work_whatever_else_is_permitted: "
        goal
        A = owner todo add Work --validation-command true
        G = ann gate ask Q --blocks-all
        owner gate reject {G}
        ann todo update {A} --status open => gated
        ann start-goal -g own --goal-text Own --write-scope src
        B = ann todo add -g own Write --required-write-scope src
        ann todo claim {B} => gated"

    only_a_todos_own_successful_command_is_its_evidence: r#"
        goal --write-scope src
        A = owner todo add Work
        G = ann gate ask Other --command true
        owner gate approve {G}
        ann gate exec {G}
        G = ann gate ask Own --command false --blocks {A}
        owner gate approve {G}
        ann gate exec {G} => effect_failed
        ann todo claim
        ann todo complete --summary Done => evidence_required
        ann todo release
        ann turn run-once --host generic-cli -- echo '{"result_kind":"validated_completion","summary":"Done","evidence":["README.md"]}' => validation_failed no file changed"#

    a_few_digits_do_not_name_the_approved_commit: "
        goal
        G = ann gate ask Run --command 'echo 0 1 2 3 4 5 6 7 8 9 a b c d e f'
        owner gate approve {G}
        $ git commit -q --allow-empty -m Moved
        ann gate exec {G} => code_moved"

    a_turn_keeps_its_own_scope_though_a_neighbour_had_it_too: "
        goal --write-scope src
        A = owner todo add Ours --required-write-scope src
        B = owner todo add Theirs --required-write-scope src
        ann todo claim {A} --ttl-seconds 60
        wait 5
        bob todo claim {B}
        bob todo release
        $ touch src/new
        ann todo complete {A} --summary Done => ok src/new"

    a_step_is_bounded_and_each_key_counts_once: r#"
        goal
        owner extension new ../survey
        $ printf '#!/bin/sh\necho "{\\"protocol\\": 1, \\"proposals\\": [$(cat "$HOME/proposals")]}"' > ../survey/step.sh; : > ~/proposals
        owner extension install ../survey
        owner capability start survey
        $ seq -s, 51 | sed 's/[0-9][0-9]*/{"key": "k&", "summary": "s"}/g' > ~/proposals
        ann monitor poll -g survey => ok at most 50 proposals
        $ echo '{"key": "k", "summary": "s", "gate": {"question": "Q", "readback": "true"}}' > ~/proposals
        ann monitor poll -g survey => ok a readback needs
        $ echo '{"key": "k", "summary": "first"}, {"key": "k", "summary": "second"}' > ~/proposals
        ann monitor poll -g survey => ok "observed":["first"]
        $ echo '{"key": "late", "summary": "late"}' > ~/proposals
        $ echo "; cd '$PWD'; env -u LOOPX_CHILD -u LOOPX_AGENT_ID loopx --as-owner goal pause survey >&2" >> ../survey/step.sh
        owner extension enable survey
        ann monitor poll -g survey
        $ git log -1 --format=%s loopx/state | grep pause"#

    the_hook_sees_the_rarer_ways_to_write_the_state_or_push: r#"
        goal
        $ printf '%s\n' 'dd of=.git/refs/loopx/state' 'git fast-import <<< refs/loopx/state' 'git push --dry-run --no-dry-run' > ../lines
        $ while read -r line; do echo '{"tool_name": "Bash", "tool_input": {"command": "'"$line"'"}}' | loopx hook codex pre-tool | grep deny; done < ../lines"#

    an_agent_cannot_merge_in_what_a_revoked_key_signed: "
        goal
        $ ssh-keygen -q -t ed25519 -N '' -f ../old
        owner trust add ../old.pub --name old
        owner trust revoke old
        $ git read-tree loopx/state~; git update-index --add --cacheinfo 100644,$(echo 'a: 1' | git hash-object -w --stdin),goals/g/records/x/a.yaml
        $ git branch side $(git -c gpg.format=ssh commit-tree -S../old -p loopx/state~ -m Late $(git write-tree))
        $ git reset -q loopx/state -- trust.yaml
        $ git update-ref refs/loopx/state $(git -c gpg.format=ssh commit-tree -S$HOME/.config/loopx/agent.key -p loopx/state -p side -m Merge $(git write-tree))
        ann verify => state_damaged no owner signed"

    a_forged_audit_does_not_stand_in_for_the_owners_verdict: r#"
        goal
        owner todo add Look --read-only
        ann todo claim
        ann todo complete --summary Found
        GOTHER = ann gate ask Q
        owner gate approve {GOTHER}
        G = ann goal audit
        owner gate reject {G}
        $ git show loopx/state:$(git ls-tree -r --name-only loopx/state | grep audit_) | sed 's/passed: false/passed: true/' > ../audit
        forge goals/g/receipts/audits/00/audit_0000000000000001.yaml < sed 's/^id: .*/id: audit_0000000000000001/' ../audit
        ann quota should-run => ok "decision":"plan"
        forge goals/g/receipts/audits/00/audit_0000000000000002.yaml < sed 's/^id: .*/id: audit_0000000000000002/; s/{G}/{GOTHER}/' ../audit
        ann quota should-run => ok "decision":"plan" "#

    a_command_has_one_outcome_and_is_then_not_read_back: "
        goal
        G = ann gate ask Run --command true --readback 'sh ../readback'
        owner gate approve {G}
        $ echo 'exit 75' > ../readback
        GOUTCOME = ann gate exec {G} => outcome_unknown
        $ echo 'env -u LOOPX_CHILD -u LOOPX_AGENT_ID loopx --as-owner gate reject {GOUTCOME}' > ../readback
        ann gate exec {G} => already_executed failed
        $ echo 'touch ../read' > ../readback
        ann gate exec {G} => already_executed
        $ test ! -e ../read"

    not_even_the_owner_rewrites_or_deletes_an_answer: "
        goal
        G = ann gate ask Q
        owner gate approve {G}
        $ git ls-tree -r --name-only loopx/state | grep answer_ > ../path
        $ echo 'git update-ref refs/loopx/state $(git -c gpg.format=ssh commit-tree -S$HOME/.config/loopx/owner.key -p loopx/state -m Edit $(git write-tree))' > ../commit
        $ git read-tree loopx/state; git update-index --cacheinfo 100644,$(git rev-parse HEAD:README.md),$(cat ../path); sh ../commit
        ann verify => state_damaged add-only
        ann repair
        $ git update-index --force-remove $(cat ../path); sh ../commit
        ann verify => state_damaged never deleted"

    a_plan_past_the_limit_is_refused: "
        goal
        $ seq 100001 | sed 's/^/- [ ] T/' > ../plan.md
        ann todo add --from ../plan.md => limit_exceeded"
}
