//! The experiment loop, on a metric that is the number in `src/cost` plus a jitter of up to 4.

use serde_json::{Value, json};

use crate::runner::heartbeat::{beat, host};
use crate::support::{Ran, Site, kill_at, string};

/// The benchmark. It counts its runs in `../runs`, and a test can disturb it through `src/hook`.
const BENCH: &str = "echo run >> ../runs; n=$(wc -l < ../runs); date > last-run.log\n\
                     if [ -f src/hook ]; then . src/hook; fi\n\
                     echo measuring; echo ms: $(( $(cat src/cost) + n * 3 % 5 ))\n";
const START: &str = "capability start benchmark 'sh ./bench.sh' -g g --metric ms --better lower --write-scope 'src/**' \
                     --validation-command 'test ! -e src/wrong'";

/// A host that restores the best code as its packet says, and then tries the next of the costs in
/// `../ideas`.
const EXPERIMENTER: &str = r#"
grep -o 'git diff-tree.*' ../packet | sh
grep -q '^Todo: Experiment' ../packet || exit 0
n=$(wc -l < ../calls); cp ../packet ../packet-$n; cost=$(sed -n ${n}p ../ideas)
echo $cost > src/cost; echo $n > "src/idea $n"; echo "Idea $n costs $cost""#;

fn site() -> Site {
    let site = Site::new();
    site.write("bench.sh", BENCH);
    site.write("src/cost", "100\n");
    site.write("../runs", "");
    site.commit("Add a benchmark");
    site
}

/// A benchmark goal with these further flags, whose baseline has been measured.
fn started(flags: &str) -> Site {
    let site = site();
    site.owner(&format!("{START} {flags}")).ok();
    poll(&site);
    site
}

fn poll(site: &Site) -> Value {
    site.agent("ann", "monitor poll").ok()
}

/// What `capability show` says of the goal.
fn progress(site: &Site) -> Value {
    site.owner("capability show benchmark").ok()["goals"][0].take()
}

/// The outcome of each measurement so far.
fn outcomes(site: &Site) -> Vec<String> {
    progress(site)["observations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|seen| string(&seen["data"]["outcome"]))
        .collect()
}

fn runs(site: &Site) -> usize {
    site.read("../runs").lines().count()
}

/// One turn that runs the script and claims a success, which is not yet measured. Returns its
/// packet.
fn turn(site: &Site, script: &str) -> String {
    let packet = string(&site.agent("ann", "todo claim").ok()["packet"]);
    site.sh(script);
    site.agent(
        "ann",
        "todo complete --summary 'It is 10 times faster: the target is reached'",
    )
    .ok();
    packet
}

/// The command in the text that puts the best code back.
fn restore_command(text: &str) -> &str {
    let start = text.find("git diff-tree").unwrap();
    text[start..].lines().next().unwrap()
}

/// Lets the heartbeat run a goal to its end. `ideas` are the costs that its host tries, in order.
fn unattended(flags: &str, ideas: &str) -> Site {
    let site = site();
    site.write("../ideas", ideas.replace(' ', "\n"));
    site.owner(&format!("{START} {flags}")).ok();
    let beaten = beat(
        &site,
        &format!("--max-ticks 40 {}", host(&site, "shell", EXPERIMENTER)),
    );
    assert_eq!(beaten.ok()["state"], "terminal_no_followup", "{beaten:#?}");
    site.assert_sound();
    site
}

#[test]
fn it_reaches_a_target_past_noise_and_a_setback() {
    let site = unattended("--target 75", "99 90 120 70");
    assert_eq!(
        outcomes(&site),
        ["baseline", "noise", "improved", "worse", "improved"]
    );
    assert_eq!(site.sh("ls src"), "app.css\ncost\nidea 2\nidea 4");
    assert_eq!(runs(&site), 25);
    assert_eq!(site.git("diff --cached --name-only"), "");
    let packet = site.read("../packet-4");
    for line in [
        "experiment 1 rejected: ms 101 (99 to 103), within the noise of 102 (100 to 104). Idea: Idea 1 costs 99",
        "experiment 3 rejected: ms 122 (120 to 124), worse than 92 (90 to 94). Idea: Idea 3 costs 120",
        "Never change: bench.sh",
    ] {
        assert!(packet.contains(line), "{packet}");
    }
    site.git("gc -q --prune=now");
    let rejected = string(&progress(&site)["observations"][3]["data"]["commit"]);
    assert_eq!(site.git(&format!("show {rejected}:src/cost")), "120");
    let text = site.text("owner", "capability show benchmark");
    assert!(text.contains("ms  ▅▅▄█▁  now 72, target 75"), "{text}");
    assert!(text.contains("target reached"), "{text}");
    site.owner("dashboard --export ../page.html").ok();
    let page = site.read("../page.html");
    assert_eq!(page.matches(r#"<circle class="kept""#).count(), 3);
    assert_eq!(page.matches(r#"<circle class="rejected""#).count(), 2);
}

#[test]
fn at_a_plateau_the_best_code_is_put_back_before_the_audit() {
    let site = unattended("--plateau 2 --commit-turns", "101 80 79 95");
    assert_eq!(
        outcomes(&site),
        [
            "baseline", "noise", "improved", "noise", "worse", "restored"
        ]
    );
    assert_eq!(
        site.sh("cat src/cost; ls src; git status -s src"),
        "80\napp.css\ncost\nidea 2"
    );
}

#[test]
fn the_audit_fails_on_any_code_but_the_best() {
    let site = started("--target 60");
    turn(&site, "echo 50 > src/cost");
    site.agent("ann", "goal audit").refused("audit_not_due");
    poll(&site);
    site.sh("echo 200 > src/cost; rm src/app.css; echo more >> README.md");
    let audit = site.agent("ann", "goal audit").json();
    assert_eq!(audit["passed"], false, "{audit}");
    site.sh(restore_command(&string(&audit["checks"][1]["tail"])));
    assert_eq!(
        site.sh("cat src/cost src/app.css; tail -1 README.md"),
        "50\nbody {}\nmore"
    );
    assert_eq!(site.agent("ann", "goal audit").ok()["passed"], true);
}

#[test]
fn a_command_that_gives_no_number_is_no_improvement_and_no_plateau() {
    let site = started("--plateau 1 --check-timeout 2s");
    let hooks = [
        "echo 1; echo oops >&2; exit 3",
        "sleep 60",
        "exit 0",
        "echo NaN; exit 0",
        "echo 1",
    ];
    for hook in hooks {
        turn(
            &site,
            &format!("echo 1 > src/cost; echo '{hook}' > src/hook"),
        );
        poll(&site);
    }
    assert_eq!(outcomes(&site)[1..], ["failed"; 5]);
    let gate = string(&site.should_run("ann")["gate_id"]);
    site.owner(&format!("gate approve {gate}")).ok();
    let packet = string(&site.agent("ann", "todo claim").ok()["packet"]);
    for words in [
        "exit 3",
        "> oops",
        "no answer in 2s",
        "printed no line",
        "printed NaN",
        "printed 2 numbers",
    ] {
        assert!(packet.contains(words), "{words}: {packet}");
    }
}

#[test]
fn a_broken_baseline_is_a_fault_and_makes_no_commit() {
    let site = site();
    site.owner(START).ok();
    let tip = site.tip();
    for (script, kind, words) in [
        ("touch src/wrong", "failed", "the goal's check"),
        (
            "rm src/wrong; echo 'echo no data >&2; exit 2' > src/hook",
            "failed",
            "exit 2. no data",
        ),
        ("echo 'exit 0' > src/hook", "malformed", "printed no line"),
        (
            "echo 'echo $n > src/out' > src/hook",
            "changed",
            "src/out changed",
        ),
    ] {
        site.sh(script);
        poll(&site);
        let fault = progress(&site)["fault"].take();
        assert_eq!(fault["kind"], kind, "{fault}");
        assert!(string(&fault["detail"]).contains(words), "{fault}");
    }
    assert_eq!(site.tip(), tip);
    site.sh("rm src/hook");
    poll(&site);
    let tip = site.tip();
    let before = runs(&site);
    poll(&site);
    assert_eq!(outcomes(&site), ["baseline"]);
    assert_eq!(site.tip(), tip);
    assert_eq!(runs(&site), before);
}

#[test]
fn only_code_that_met_the_guards_and_stood_still_is_measured() {
    let site = started("--target 60");
    site.agent("ann", "todo claim").ok();
    site.write("bench.sh", "echo 1");
    site.agent("ann", "todo complete --summary Faster")
        .refused("out_of_scope");
    site.sh("git checkout bench.sh; echo 1 > src/cost; touch src/wrong");
    site.agent("ann", "todo complete --summary Faster")
        .refused("validation_failed");
    site.sh("rm src/wrong; echo 90 > src/cost");
    site.agent("ann", "todo complete --summary Faster").ok();

    site.write("bench.sh", "echo 1");
    poll(&site);
    assert_eq!(progress(&site)["fault"]["kind"], "changed");
    site.sh("git checkout bench.sh; echo 1 > src/cost");
    poll(&site);
    assert_eq!(runs(&site), 5);
    turn(&site, "echo 'echo 2 > src/cost' > src/hook");
    poll(&site);
    assert_eq!(outcomes(&site), ["baseline", "moved", "moved"]);
}

#[test]
fn neither_dropping_todos_nor_words_nor_retries_end_the_loop() {
    let site = started("--plateau 2 --target 10");
    let monitor = string(&site.owner("monitor list").ok()["monitors"][0]["todo_id"]);
    site.agent("ann", &format!("todo supersede {monitor} --reason Plateau"))
        .refused("owner_required");
    for _ in 0..2 {
        site.agent("ann", "todo claim").ok();
        site.agent("ann", "todo supersede --reason 'Plateau reached'")
            .ok();
        poll(&site);
    }
    site.agent("ann", "todo claim").ok();
    site.agent("ann", "todo supersede --next-agent-todo 'A smaller idea'")
        .ok();
    poll(&site);
    let stall = string(&site.agent("ann", "todo claim").refused("gated")["gate_id"]);
    site.owner(&format!("gate approve {stall}")).ok();
    for script in [
        "echo 99 > src/cost",
        "echo 100 > src/cost",
        "echo 99 > src/cost; git commit -qam Again",
    ] {
        turn(&site, script);
        poll(&site);
    }
    assert_eq!(
        outcomes(&site),
        [
            "baseline", "dropped", "dropped", "noise", "repeated", "repeated"
        ]
    );
    assert_eq!(progress(&site)["steering"], true);
    assert_eq!(runs(&site), 10);
}

#[test]
fn a_crash_after_the_runs_loses_none_and_racing_polls_record_them_once() {
    let site = started("");
    turn(&site, "echo 50 > src/cost");
    kill_at("measured", &mut site.command("ann", "monitor poll"));
    site.write("src/cost", "70\n");
    for ran in Ran::race((0..3).map(|_| site.command("ann", "--json monitor poll"))) {
        ran.ok();
    }
    assert_eq!(outcomes(&site), ["baseline", "improved"]);
    assert_eq!(runs(&site), 10);
    site.sh(restore_command(&string(
        &site.agent("ann", "todo claim").ok()["packet"],
    )));
    assert_eq!(site.read("src/cost"), "50\n");
    site.assert_sound();
}

#[test]
fn an_agents_benchmark_runs_nothing_before_the_grant() {
    let site = site();
    let gate = string(&site.agent("ann", START).ok()["gate_id"]);
    poll(&site);
    beat(
        &site,
        &format!("--max-ticks 3 {}", host(&site, "shell", "true")),
    )
    .ok();
    assert_eq!(runs(&site), 0);
    assert!(
        site.text("owner", &format!("gate show {gate}"))
            .contains("sh ./bench.sh")
    );
    site.owner(&format!("gate approve {gate}")).ok();
    poll(&site);
    assert_eq!(outcomes(&site), ["baseline"]);
}

#[test]
fn what_the_command_names_is_protected_and_bad_settings_are_refused() {
    let site = site();
    let start = |line: &str| {
        site.owner(&format!(
            "capability start benchmark --better higher {line}"
        ))
    };
    for flags in ["--runs 0", "--plateau 0", "--target NaN", "--min-gain 100"] {
        start(&format!("true --write-scope src {flags}")).refused("invalid_input");
    }
    start("true").refused("invalid_input");
    start("'cat src/cost' --write-scope src/cost").refused("invalid_input");
    site.write("data/a b.csv", "");
    start(
        r#""(./bench.sh --in=README.md src . tests)<'data/a b.csv'" --write-scope src --protect Makefile --target -1"#,
    )
    .ok();
    let protect = site.owner("goal show").ok()["goal"]["protect"].take();
    assert_eq!(
        protect,
        json!(["README.md", "bench.sh", "data/a b.csv", "tests", "Makefile"])
    );
}
