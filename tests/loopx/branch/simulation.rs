//! Three machines with two workers each land one goal's todos on one remote, through partitions.
//!
//! A seed decides the todos and the partitions. A partition is counted in a machine's calls to the
//! remote, and not in seconds, so it falls in the middle of the work at any speed. Which machine wins
//! a race is left to chance.
//!
//! `LOOPX_SIM_SEEDS` makes the run longer, and `LOOPX_SIM_FIRST_SEED` starts it elsewhere.

use std::ops::Range;

use super::machines::machines;
use super::rig::{add, assert_each_commit_is_green, calls, heartbeat_command};
use crate::faults::draw;
use crate::support::{Ran, Site, each, script};

const MACHINES: usize = 3;
const WORKERS: usize = 2;
/// The first todos wait for each other, so that every worker has one when the partitions begin.
const FIRST_TODOS: usize = MACHINES * WORKERS;
const TODOS: usize = 10;
/// In a round each machine runs a heartbeat, until that is idle or gives up on the remote.
const ROUNDS_WITH_PARTITIONS: usize = 3;
/// More calls than any machine makes in a round.
const TO_THE_END: usize = 1_000_000;
const MAX_ROUNDS: usize = 10;
/// Between rounds: enough for the take-over of a turn, for that of a landing, and for neither.
const PAUSE_MINUTES: [i64; 3] = [120, 15, 1];

/// Stands between a machine and the remote. `$LINK.plan` has the numbers of the calls at which the
/// partition begins and ends, and whether the push just before it loses its answer.
const LINK: &str = r#"
if [ -e "$ROOT/all-at-work" ]; then
    read -r from until loses_answer < "$LINK.plan"
    echo >> "$LINK.calls"
    call=$(wc -l < "$LINK.calls")
    if [ "$call" -ge "$from" ] && [ "$call" -lt "$until" ]; then
        if [ "$1" = receive-pack ] && [ "$loses_answer" = true ] && mkdir "$LINK.lost" 2>/dev/null; then
            echo "$LINK, after its push" >> "$ROOT/refused"
            LOSES_ANSWER=1 exec git "$@"
        fi
        echo "$LINK" >> "$ROOT/refused"
        echo "Network is unreachable" >&2
        exit 1
    fi
fi
exec git "$@"
"#;

/// The remote's `reference-transaction` hook, which can end a push that has just taken effect.
const HANG_UP: &str = r#"
cat > /dev/null
[ "$1" = committed ] && [ -n "$LOSES_ANSWER" ] && kill -9 $PPID
exit 0
"#;

struct Simulation {
    seed: usize,
    machines: [Site; MACHINES],
    remote: Site,
    todos: Vec<String>,
}

impl Simulation {
    fn new(seed: usize) -> Self {
        let mut machines = machines("--push-branch origin --quota-turns 1000");
        let remote = machines[0].at("remote.git");
        remote.git("config core.logAllRefUpdates always");
        script(
            &remote,
            &remote.dir.join("hooks/reference-transaction"),
            HANG_UP,
        );
        let link = remote.root.path().join("link");
        script(&remote, &link, LINK);
        for (number, site) in machines.iter_mut().enumerate() {
            let link = link.display();
            site.vars.push(("LINK", format!("{link}-{number}")));
            site.git(&format!(
                "config remote.origin.uploadpack '{link} upload-pack'"
            ));
            site.git(&format!(
                "config remote.origin.receivepack '{link} receive-pack'"
            ));
        }
        remote.write("../repair", "cp src/names src/a.uses");
        let mut simulation = Self {
            seed,
            machines,
            remote,
            todos: vec![],
        };
        for number in 0..TODOS {
            simulation.add_todo(number);
        }
        for site in &simulation.machines {
            site.agent("ann", "sync").ok();
        }
        simulation
    }

    /// Each todo writes a file of its own. Its line can be run again on its own unfinished work.
    fn add_todo(&mut self, number: usize) {
        let mut steps = vec![];
        let mut flags = String::new();
        if number < FIRST_TODOS {
            steps.push(format!("meet first {FIRST_TODOS}; touch $ROOT/all-at-work"));
        } else {
            for which in 0..=draw((self.seed, number, "dependencies"), 2) {
                let other = draw((self.seed, number, which), number);
                steps.push(format!(
                    "test -f src/todo-{other} || echo {number} >> $ROOT/blind"
                ));
                flags += &format!(" --after {}", self.todos[other]);
            }
        }
        steps.push(format!("echo x > src/todo-{number}"));
        match number {
            // These two break only together.
            0 => steps
                .push("echo new > src/names; test ! -e src/a.uses || echo new > src/a.uses".into()),
            1 => steps.push("cp src/names src/a.uses".into()),
            _ if self.is_on_the_list(number) => {
                steps.push(format!(
                    "grep -qx {number} src/list || echo {number} >> src/list"
                ));
            }
            _ => {}
        }
        let id = add(&self.machines[0], &steps.join("; "), &flags);
        println!("{id}: {}", steps.join("; "));
        self.todos.push(id);
    }

    /// Whether a todo adds a line to the one file that several change. At least two conflict there.
    fn is_on_the_list(&self, number: usize) -> bool {
        match number {
            0 | 1 => false,
            2 | 3 => true,
            _ => draw((self.seed, number, "list"), 3) == 0,
        }
    }

    /// The calls for which a machine is cut off in a round.
    fn partition(&self, round: usize, machine: usize) -> Range<usize> {
        if round >= ROUNDS_WITH_PARTITIONS {
            return 0..0;
        }
        let choose = |what: &str, limit| draw((self.seed, round, machine, what), limit);
        // Whatever the seed, one machine misses the end of its first turns and all of the next
        // round, in which the others may take its todos over.
        if round < 2 && machine == self.seed % MACHINES {
            let from = if round == 0 { 1 + choose("from", 6) } else { 1 };
            return from..TO_THE_END;
        }
        let from = 1 + choose("from", 25);
        match choose("kind", 3) {
            0 => from..TO_THE_END,
            _ => from..from + 1 + choose("length", 8),
        }
    }

    /// Returns whether all three found the goal finished.
    fn play_round(&self, round: usize) -> bool {
        let mut heartbeats = vec![];
        for (number, site) in self.machines.iter().enumerate() {
            let Range { start, end } = self.partition(round, number);
            let loses_answer = draw((self.seed, round, number, "answer"), 2) == 0;
            let plan = format!("{start} {end} {loses_answer}");
            println!("round {round}, machine {number}: {plan}");
            site.sh(&format!("rm -rf $LINK.*; echo {plan} > $LINK.plan"));
            let flags = format!("--until-idle --workers {WORKERS} --agent-id machine{number}");
            heartbeats.push(heartbeat_command(site, &flags));
        }
        let mut are_finished = true;
        for ran in Ran::race(heartbeats) {
            println!("{}{}", ran.stderr, ran.stdout);
            if round < ROUNDS_WITH_PARTITIONS && ran.code != Some(0) {
                let code = &ran.json()["error_code"];
                assert!(
                    code == "remote_unavailable" || code == "outcome_unknown",
                    "{ran:#?}"
                );
            } else {
                ran.ok();
            }
            are_finished &= ran.json()["state"] == "terminal_no_followup";
        }
        let pause = (self.seed + round) % PAUSE_MINUTES.len();
        self.remote.wait_minutes(PAUSE_MINUTES[pause]);
        are_finished
    }

    fn play(&self) {
        let is_finished = (0..MAX_ROUNDS).any(|round| self.play_round(round));
        assert!(is_finished, "{}", self.machines[0].text("owner", "status"));
        self.remote.sh("rm ../all-at-work");
        for site in self.machines.iter().chain(&self.machines) {
            site.agent("ann", "sync").ok();
        }
    }

    fn assert_each_todo_landed_once(&self) {
        let remote = &self.remote;
        let trailers =
            remote.git("log --format=%(trailers:key=Loopx-Todo,valueonly,separator=) main..work");
        let mut landed: Vec<&str> = trailers.lines().collect();
        let mut todos = self.todos.clone();
        landed.sort();
        todos.sort();
        assert_eq!(landed, todos);

        let mut expected = vec![];
        for number in 0..TODOS {
            assert_eq!(remote.git(&format!("show work:src/todo-{number}")), "x");
            if self.is_on_the_list(number) {
                expected.push(number.to_string());
            }
        }
        expected.push("first".to_owned());
        assert_eq!(
            remote.sh("git show work:src/list | sort"),
            expected.join("\n")
        );
        assert!(
            !remote.dir.join("../blind").exists(),
            "{}",
            remote.read("../blind")
        );

        let reader = remote.at("reader");
        reader.git("clone -q ../remote.git .");
        assert_each_commit_is_green(&reader, "origin/work");
    }

    /// The remote would take a forced push, and its reflog would show that.
    fn assert_nothing_was_forced(&self) {
        for name in ["refs/heads/work", "refs/loopx/state"] {
            let log = self.remote.read(&format!("logs/{name}"));
            assert!(log.lines().count() >= TODOS, "{log}");
            let forced = self.remote.sh(&format!(
                "grep -v '^00000000' logs/{name} | while read -r old new _; do
                     git merge-base --is-ancestor $old $new || echo $old $new
                 done"
            ));
            assert_eq!(forced, "", "{name}");
        }
    }

    fn assert_machines_agree(&self) {
        let tip = self.remote.git("rev-parse work");
        for site in &self.machines {
            assert_eq!(site.tip(), self.remote.tip());
            site.assert_sound();
            let landing = site.agent("ann", "branch land").ok();
            assert_eq!(landing["tip"], tip);
            assert_eq!(landing["waiting"], serde_json::json!([]));
            site.agent("ann", "review-packet --check").ok();
            assert_eq!(site.git("status --porcelain"), "");
        }
        let todos = self.machines[0].owner("todo list --limit 0").ok()["todos"].take();
        assert_eq!(each(&todos, "status"), ["done"; TODOS]);
    }

    /// The run must have had the hard case.
    fn assert_all_worked_and_some_were_cut_off(&self) {
        let workers = self.remote.sh("cut -d' ' -f1 ../calls | sort -u");
        assert_eq!(workers.lines().count(), FIRST_TODOS, "{workers}");
        let refused = self.remote.read("../refused");
        assert!(!refused.is_empty());
        println!(
            "{} turns; {} calls failed, {} of them after a push",
            calls(&self.remote).len(),
            refused.lines().count(),
            refused.matches("after its push").count()
        );
    }
}

#[test]
fn three_machines_land_each_todo_once_through_partitions() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |it| it.parse().unwrap());
    let first: usize = setting("LOOPX_SIM_FIRST_SEED", 0);
    for seed in first..first + setting("LOOPX_SIM_SEEDS", 1) {
        println!("seed {seed}; to play it alone, set LOOPX_SIM_FIRST_SEED={seed}");
        let simulation = Simulation::new(seed);
        simulation.play();
        simulation.assert_each_todo_landed_once();
        simulation.assert_nothing_was_forced();
        simulation.assert_machines_agree();
        simulation.assert_all_worked_and_some_were_cut_off();
    }
}
