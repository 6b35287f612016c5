//! Machines that work at random through partitions, kills and wrong clocks, and must agree in the end.
//!
//! `LOOPX_SIM_SEEDS` and `LOOPX_SIM_STEPS` make the run longer.

use serde_json::Value;

use crate::share::merges::{machine, shared};
use crate::support::*;

const REMOTES: [&str; 2] = ["origin", "second"];
const KILL_POINTS: [&str; 5] = [
    "objects-staged",
    "signed",
    "after-push",
    "before-swap",
    "after-swap",
];
/// What a healthy store may say to an agent that acts blindly.
const REFUSALS: &str = "already_claimed lease_lost not_claimed todo_closed dependency_pending dependency_cycle gated \
                        ambiguous_claim remote_unavailable scope_busy";
/// The tokens of a turn that is not to be killed. One that is reports a single token, so the total tells them apart.
const TOKENS: u64 = 10_000;

struct Machine {
    site: Site,
    name: &'static str,
    skew_minutes: i64,
    is_cut_off: bool,
    holds: Option<String>,
}

#[derive(Default)]
struct Simulation {
    random: u64,
    machines: Vec<Machine>,
    todos: Vec<String>,
    /// Ids and texts that a command acknowledged.
    records: Vec<String>,
    done: Vec<String>,
    tokens: u64,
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
        (0..simulation.machines.len()).for_each(|at| simulation.must(at, "sync"));
        simulation
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.random >> 33) as usize % bound
    }

    /// One of the latest that the machine knows, so that machines collide.
    fn todo(&mut self, at: usize) -> String {
        let files = self.machines[at]
            .site
            .git("ls-tree -r --name-only refs/loopx/state goals/g/todos");
        let back = self.below(3);
        self.todos
            .iter()
            .rev()
            .filter(|id| files.contains(*id))
            .nth(back)
            .unwrap()
            .clone()
    }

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
    fn must(&self, at: usize, line: &str) {
        self.run(at, line, &[]).ok();
    }

    /// The answer, unless the command was refused or killed.
    fn attempt(&self, at: usize, line: &str, kill: Option<&str>) -> Option<Value> {
        let mut variables = Vec::from_iter(kill.map(|point| ("LOOPX_TEST_KILL_AT", point)));
        variables.extend(
            self.machines[at]
                .is_cut_off
                .then_some(("GIT_ALLOW_PROTOCOL", "none")),
        );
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

    fn step(&mut self, number: usize) {
        let at = self.below(self.machines.len());
        let kill = KILL_POINTS.get(self.below(KILL_POINTS.len() * 6)).copied();
        let (todo, text) = (self.todo(at), format!("Words {number}."));
        match self.below(20) {
            0..=1 => {
                let added = self.attempt(at, &format!("todo add '{text}' --read-only"), kill);
                self.todos
                    .extend(added.map(|added| string(&added["todo_id"])));
            }
            2..=3 => {
                let noted = self.attempt(at, &format!("todo update {todo} --note '{text}'"), kill);
                self.records.extend(noted.map(|_| text));
            }
            4 => drop(self.attempt(at, &format!("todo update {todo} --text '{text}'"), kill)),
            5 => {
                let other = self.todo(at);
                self.attempt(at, &format!("todo update {todo} --after {other}"), kill);
            }
            6..=14 => self.work(at, &todo, text, kill),
            15..=16 => self.machines[at].is_cut_off ^= true,
            17 => self.machines[at].site.wait_minutes(30),
            18 => drop(self.attempt(at, "sync", kill)),
            _ => self.cross(at, number),
        }
    }

    /// Claims a todo, or ends the turn that the machine believes it holds.
    fn work(&mut self, at: usize, todo: &str, text: String, kill: Option<&str>) {
        let Some(held) = self.machines[at].holds.take() else {
            let offline = if self.machines[at].is_cut_off || self.below(2) == 0 {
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
        if self.below(4) == 0 {
            self.attempt(at, &format!("todo release {held}"), kill);
            return;
        }
        let tokens = if kill.is_some() { 1 } else { TOKENS };
        self.doubtful_tokens += tokens % TOKENS;
        if self
            .attempt(
                at,
                &format!("todo complete {held} --summary '{text}' --tokens {tokens}"),
                kill,
            )
            .is_some()
        {
            self.tokens += tokens / TOKENS * TOKENS;
            self.records.push(text);
            self.done.push(held);
        }
    }

    /// Two machines publish to a remote each, and then each merges what the other published.
    fn cross(&mut self, at: usize, number: usize) {
        let pair = [at, (at + 1) % self.machines.len()];
        for (at, remote) in pair.into_iter().zip(REMOTES) {
            self.must(at, &format!("connect --remote {remote}"));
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
            self.must(at, &format!("connect --remote {remote}"));
        }
    }

    fn settle(&self) {
        self.must(0, "connect --remote second");
        for at in 0..self.machines.len() {
            self.must(at, "connect --remote origin");
            self.must(at, "sync");
        }
        (0..self.machines.len()).for_each(|at| self.must(at, "sync"));
    }

    fn assert_agreed(&self) {
        let site = &self.machines[0].site;
        assert!(
            self.machines
                .iter()
                .all(|machine| machine.site.tip() == site.tip())
        );
        self.machines
            .iter()
            .for_each(|machine| machine.site.assert_sound());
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

        let bases = "git rev-list --merges --parents refs/loopx/state | while read _ a b; do git merge-base --all $a $b | wc -l; done";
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
        (0..steps).for_each(|number| simulation.step(number));
        simulation.cross(0, steps);
        simulation.settle();
        simulation.assert_agreed();
    }
}
