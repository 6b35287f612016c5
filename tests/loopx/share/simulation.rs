//! Machines that work at random through partitions, kills and wrong clocks, and must agree in the
//! end.
//!
//! `LOOPX_SIM_SEEDS` and `LOOPX_SIM_STEPS` make the run longer.

use serde_json::Value;

use super::merges::{machine, shared};
use crate::support::{Ran, Site, each, string};

const REMOTES: [&str; 2] = ["origin", "second"];
const KILL_POINTS: [&str; 5] = [
    "objects-staged",
    "signed",
    "after-push",
    "before-swap",
    "after-swap",
];
/// The error codes that a healthy store may give to an agent that acts at random.
const REFUSALS: &str = "already_claimed lease_lost not_claimed todo_closed dependency_pending dependency_cycle gated \
                        ambiguous_claim remote_unavailable scope_busy";
/// The tokens that a turn reports if it is not to be killed. A turn that is to be killed reports
/// one token, so that the total shows how many of each kind landed.
const TOKENS: u64 = 10_000;

struct Machine {
    site: Site,
    name: &'static str,
    /// How far its clock is ahead.
    skew_minutes: i64,
    /// Whether it has no network.
    is_cut_off: bool,
    /// The todo that it believes it holds.
    holds: Option<String>,
}

#[derive(Default)]
struct Simulation {
    /// The state of the random number generator.
    random: u64,
    machines: Vec<Machine>,
    todos: Vec<String>,
    /// Ids and texts that a command acknowledged.
    records: Vec<String>,
    /// The todos whose completion was acknowledged.
    done: Vec<String>,
    /// The tokens of the turns that were acknowledged.
    tokens: u64,
    /// The tokens of the turns that were to be killed, which may or may not have landed.
    doubtful_tokens: u64,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let first = shared("--quota-turns 10000 --quota-window-hours 720");
        let todos = (0..3)
            .map(|number| first.add(&format!("'Start {number}' --read-only")))
            .collect();
        let mut machines = vec![];
        for (name, skew_minutes) in [("ann", 0), ("bob", 60), ("cat", -60), ("dan", 0)]
            .into_iter()
            .take(3 + seed as usize % 2)
        {
            let site = if machines.is_empty() {
                first.clone()
            } else {
                machine(&first, name)
            };
            site.git("remote add second ../second.git");
            machines.push(Machine {
                site,
                name,
                skew_minutes,
                is_cut_off: false,
                holds: None,
            });
        }
        first.sh("git init -q --bare ../second.git; git push -q second refs/loopx/state");
        let simulation = Self {
            random: seed,
            machines,
            todos,
            ..Self::default()
        };
        for at in 0..simulation.machines.len() {
            simulation.run_ok(at, "sync");
        }
        simulation
    }

    fn random_below(&mut self, bound: usize) -> usize {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % bound
    }

    /// Picks one of the latest todos that the machine knows, so that machines collide.
    fn todo(&mut self, at: usize) -> String {
        let files = self.machines[at]
            .site
            .git("ls-tree -r --name-only refs/loopx/state goals/g/todos");
        let back = self.random_below(3);
        self.todos
            .iter()
            .rev()
            .filter(|id| files.contains(*id))
            .nth(back)
            .unwrap()
            .clone()
    }

    /// Runs a command on the machine at this index, on that machine's clock.
    fn run(&self, at: usize, line: &str, variables: &[(&str, &str)]) -> Ran {
        let Machine {
            site,
            name,
            skew_minutes,
            ..
        } = &self.machines[at];
        site.wait_minutes(*skew_minutes);
        let ran = Ran::of(
            site.command(name, &format!("--json {line}"))
                .envs(variables.iter().copied()),
        );
        site.wait_minutes(-skew_minutes);
        println!(
            "{name} {variables:?} {line}: {:?} {}",
            ran.code,
            if ran.code == Some(0) { "" } else { &ran.stdout }
        );
        ran
    }

    #[track_caller]
    fn run_ok(&self, at: usize, line: &str) {
        self.run(at, line, &[]).ok();
    }

    /// Runs a command that may be refused, or killed at a fault point. Returns its answer if it
    /// succeeded.
    fn attempt(&self, at: usize, line: &str, kill: Option<&str>) -> Option<Value> {
        let mut variables = vec![];
        if let Some(point) = kill {
            variables.push(("LOOPX_TEST_KILL_AT", point));
        }
        if self.machines[at].is_cut_off {
            variables.push(("GIT_ALLOW_PROTOCOL", "none"));
        }
        let ran = self.run(at, line, &variables);
        match ran.code {
            Some(0) => return Some(ran.ok()),
            None => assert!(kill.is_some(), "{ran:#?}"),
            _ => assert!(
                REFUSALS
                    .split(' ')
                    .any(|code| ran.json()["error_code"] == code),
                "{ran:#?}"
            ),
        }
        None
    }

    /// One random act on one random machine. One in six is killed.
    fn step(&mut self, number: usize) {
        let at = self.random_below(self.machines.len());
        let kill = KILL_POINTS
            .get(self.random_below(KILL_POINTS.len() * 6))
            .copied();
        let todo = self.todo(at);
        let text = format!("Words {number}.");
        match self.random_below(20) {
            0..=1 => {
                let add = format!("todo add '{text}' --read-only");
                if let Some(added) = self.attempt(at, &add, kill) {
                    self.todos.push(string(&added["todo_id"]));
                }
            }
            2..=3 => {
                let noted = self.attempt(at, &format!("todo update {todo} --note '{text}'"), kill);
                if noted.is_some() {
                    self.records.push(text);
                }
            }
            4 => {
                self.attempt(at, &format!("todo update {todo} --text '{text}'"), kill);
            }
            5 => {
                let other = self.todo(at);
                self.attempt(at, &format!("todo update {todo} --after {other}"), kill);
            }
            6..=14 => self.work(at, &todo, text, kill),
            15..=16 => self.machines[at].is_cut_off = !self.machines[at].is_cut_off,
            17 => self.machines[at].site.wait_minutes(30),
            18 => {
                self.attempt(at, "sync", kill);
            }
            _ => self.cross(at, number),
        }
    }

    /// Claims a todo, or ends the turn that the machine believes it holds.
    fn work(&mut self, at: usize, todo: &str, text: String, kill: Option<&str>) {
        let Some(held) = self.machines[at].holds.take() else {
            let offline = if self.machines[at].is_cut_off || self.random_below(2) == 0 {
                "--offline"
            } else {
                ""
            };
            if let Some(claim) = self.attempt(at, &format!("{offline} todo claim {todo}"), kill) {
                self.records.push(string(&claim["turn_id"]));
                self.machines[at].holds = Some(todo.to_owned());
            }
            return;
        };
        if self.random_below(4) == 0 {
            self.attempt(at, &format!("todo release {held}"), kill);
            return;
        }
        let mut tokens = TOKENS;
        if kill.is_some() {
            tokens = 1;
            self.doubtful_tokens += 1;
        }
        let complete = format!("todo complete {held} --summary '{text}' --tokens {tokens}");
        if self.attempt(at, &complete, kill).is_none() {
            return;
        }
        if kill.is_none() {
            self.tokens += TOKENS;
        }
        self.records.push(text);
        self.done.push(held);
    }

    /// Two machines publish to a remote each, and then each merges what the other published.
    fn cross(&mut self, at: usize, number: usize) {
        let pair = [at, (at + 1) % self.machines.len()];
        for (at, remote) in pair.into_iter().zip(REMOTES) {
            self.run_ok(at, &format!("connect --remote {remote}"));
        }
        for at in pair {
            let added = self
                .run(
                    at,
                    &format!("--require-sync todo add 'Crossing {number}' --read-only"),
                    &[],
                )
                .ok();
            self.todos.push(string(&added["todo_id"]));
        }
        for (at, remote) in pair.into_iter().zip(REMOTES.into_iter().rev()) {
            self.run_ok(at, &format!("connect --remote {remote}"));
        }
    }

    fn sync_everywhere(&self) {
        self.run_ok(0, "connect --remote second");
        for at in 0..self.machines.len() {
            self.run_ok(at, "connect --remote origin");
            self.run_ok(at, "sync");
        }
        for at in 0..self.machines.len() {
            self.run_ok(at, "sync");
        }
    }

    /// Asserts that all machines have one sound state, which lost nothing and charged nothing
    /// twice.
    fn assert_agreed(&self) {
        let site = &self.machines[0].site;
        for machine in &self.machines {
            assert_eq!(machine.site.tip(), site.tip(), "{}", machine.name);
            machine.site.assert_sound();
        }
        let files = site.git("grep -h '' refs/loopx/state");
        for record in self.records.iter().chain(&self.todos) {
            assert!(files.contains(record), "{record} is lost");
        }

        let conflicts = site.owner("conflict list --limit 0").ok()["conflicts"].take();
        for id in &self.done {
            let gave_way = conflicts.as_array().unwrap().iter().any(|conflict| {
                conflict["todo"] == **id
                    && string(&conflict["kept"]).starts_with("claimed")
                    && string(&conflict["lost"]).starts_with("done")
            });
            assert!(
                gave_way || site.todo(id)["status"] == "done",
                "{id} is open again: {conflicts}"
            );
        }

        let quota = site.owner("quota status").ok()["quota"].take();
        let spent = quota["spent_tokens"].as_u64().unwrap();
        assert!(
            (self.tokens..=self.tokens + self.doubtful_tokens).contains(&spent),
            "{spent} for {}",
            self.tokens
        );
        let turns =
            site.sh("git grep -h '^turn:' refs/loopx/state -- goals/g/receipts | sort -u | wc -l");
        assert_eq!(quota["spent_turns"].to_string(), turns.trim());

        // The run must have had the hard case: a merge with more than one base.
        let bases = "git rev-list --merges --parents refs/loopx/state |
                     while read _ a b; do git merge-base --all $a $b | wc -l; done";
        assert!(
            site.sh(bases).lines().any(|count| count.trim() != "1"),
            "no merge was criss-cross"
        );
        assert_eq!(
            each(&site.owner("history --limit 0").ok()["events"], "commit").len(),
            site.commits()
        );
        println!(
            "{} commits, {} done, {} conflicts",
            site.commits(),
            self.done.len(),
            conflicts.as_array().unwrap().len()
        );
    }
}

#[test]
fn machines_agree_and_lose_nothing_whatever_happens_between_them() {
    let setting =
        |name, usual| std::env::var(name).map_or(usual, |value| value.parse::<usize>().unwrap());
    let steps = setting("LOOPX_SIM_STEPS", 80);
    for seed in 0..setting("LOOPX_SIM_SEEDS", 1) {
        println!("seed {seed}");
        let mut simulation = Simulation::new(seed as u64);
        for number in 0..steps {
            simulation.step(number);
        }
        simulation.cross(0, steps);
        simulation.sync_everywhere();
        simulation.assert_agreed();
    }
}
