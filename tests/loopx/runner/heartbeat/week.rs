//! A simulated week: one heartbeat, two hosts and a shared state, on a clock that they move together.
//!
//! Each host asks the test what to do, and the test answers from a seed: work, or an outage, a usage
//! limit, a hang, a kill of the runner, or a sleep of the machine. The remote is down for some hours.
//! The test restarts a heartbeat that was killed, as a scheduler would, and helps in no other way.

use std::fs;
use std::ops::Range;
use std::time::{Duration, Instant};

use chrono::DateTime;
use serde_json::json;

use super::{TELL, WRITABLE, told};
use crate::support::{Ran, Site, checklist, each};

/// 2030-01-08 00:00 UTC, which is after all that sets the site up.
const START: i64 = 1_894_060_800;
const MINUTE: i64 = 60;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const TOKENS_A_DAY: i64 = 320_000;
const TOKENS_A_TURN: Range<i64> = 8_000..12_000;

const HOST: &str = r#"cat > /dev/null
echo "$1" > ../ask.new; mv ../ask.new ../ask
until test -e ../do; do sleep 0.01; done
mv ../do ../doing; . ../doing
"#;

/// Stands before git's own end of a fetch or a push.
const REMOTE: &str = r#"root=$(dirname "$0")
if grep -qxF "$(cut -c1-13 "$root/clock")" "$root/remote-down"; then echo >> "$root/refused"; exit 1; fi
exec git "$@"
"#;

struct Dice(u64);

impl Dice {
    fn roll(&mut self, range: Range<i64>) -> i64 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        range.start + (self.0 >> 33) as i64 % (range.end - range.start)
    }
}

/// How often each mishap was met.
#[derive(Debug, Default)]
struct Mishaps {
    outages: usize,
    limits: usize,
    hangs: usize,
    kills: usize,
    sleeps: usize,
}

struct World {
    site: Site,
    dice: Dice,
    /// One mishap of each kind comes in each stretch of this many turns of work.
    period: i64,
    turns: i64,
    /// Until then both hosts crash, and say nothing of why.
    outage_ends: i64,
    /// Until then the first host is at its usage limit.
    limit_ends: i64,
    /// When tokens were used, and how many.
    spent: Vec<(i64, i64)>,
    met: Mishaps,
}

fn written(seconds: i64) -> String {
    DateTime::from_timestamp(seconds, 0).unwrap().to_rfc3339()
}

impl World {
    fn new(seed: u64, todos: usize, period: i64) -> Self {
        let flags =
            format!("--validation-command true --accept true --quota-tokens {TOKENS_A_DAY}");
        let mut site = Site::with_goal(&format!("{WRITABLE} {flags}"));
        site.write("../plan.md", checklist("Step", 0..todos));
        site.owner("todo add --from ../plan.md").ok();
        site.git("init -q --bare ../remote.git");
        site.git("remote add origin ../remote.git");
        site.owner("share").ok();

        let mut dice = Dice(seed);
        let mut hours_down = String::new();
        for day in 0..30 {
            let hour = START + day * DAY + dice.roll(1..6) * HOUR;
            hours_down += &format!("{}\n", &written(hour)[..13]);
        }
        site.write("../remote-down", hours_down);
        site.write("../remote.sh", REMOTE);
        site.write("../host.sh", HOST);
        let root = site.root.path().display().to_string();
        for (key, program) in [
            ("uploadpack", "upload-pack"),
            ("receivepack", "receive-pack"),
        ] {
            site.git(&format!(
                "config remote.origin.{key} 'sh {root}/remote.sh {program}'"
            ));
        }
        site.vars = vec![
            ("LOOPX_TEST_CLOCK_FILE", format!("{root}/clock")),
            ("LOOPX_FETCH_INTERVAL", "1800".to_owned()),
        ];
        let world = Self {
            site,
            dice,
            period,
            turns: 0,
            outage_ends: 0,
            limit_ends: 0,
            spent: vec![],
            met: Mishaps::default(),
        };
        world.replace("clock", &written(START));
        world
    }

    fn replace(&self, name: &str, text: &str) {
        let root = self.site.root.path();
        fs::write(root.join("next"), text).unwrap();
        fs::rename(root.join("next"), root.join(name)).unwrap();
    }

    fn now(&self) -> i64 {
        DateTime::parse_from_rfc3339(&self.site.read("../clock"))
            .unwrap()
            .timestamp()
    }

    fn pass(&self, seconds: i64) {
        self.replace("clock", &written(self.now() + seconds));
    }

    /// The script that this host is to run now.
    fn script_for(&mut self, host: &str) -> String {
        let now = self.now();
        if now < self.outage_ends {
            self.met.outages += 1;
            return "exit 1".to_owned();
        }
        if host == "first" && now < self.limit_ends {
            self.met.limits += 1;
            let error =
                json!({"host_error": {"kind": "rate_limited", "resets_at": self.limit_ends}});
            return format!("echo '{error}'; exit 1");
        }
        self.turns += 1;
        let minutes = self.dice.roll(5..25);
        self.pass(minutes * MINUTE);
        let is_at = |tenths: i64| self.turns % self.period == self.period * tenths / 10;
        let mut script = String::new();
        if is_at(1) || is_at(6) {
            self.outage_ends = self.now() + self.dice.roll(20..150) * MINUTE;
        } else if is_at(3) || is_at(8) {
            self.limit_ends = self.now() + self.dice.roll(2..6) * HOUR;
        } else if is_at(5) {
            self.met.hangs += 1;
            return "sleep 100".to_owned();
        } else if is_at(7) {
            self.met.kills += 1;
            return "echo half > src/$LOOPX_TODO_ID; kill -9 $PPID; sleep 100".to_owned();
        } else if is_at(9) {
            self.met.sleeps += 1;
            self.pass(6 * HOUR);
            script += "kill -STOP $PPID; sleep 2.2; kill -CONT $PPID\n";
        }
        let tokens = self.dice.roll(TOKENS_A_TURN);
        self.spent.push((self.now(), tokens));
        let usage = json!({"usage": {"tokens": tokens}});
        let result = json!({"result_kind": "validated_completion", "usage": usage["usage"]});
        script
            + &format!(
                "echo $LOOPX_TURN_ID > src/$LOOPX_TODO_ID; echo '{usage}'; sleep 0.05; echo '{result}'"
            )
    }

    /// Runs heartbeats until one ends by itself.
    fn run(&mut self) -> Ran {
        let flags =
            "--idle-timeout 2 --fallback-host 'generic-cli:sh ../host.sh spare' --host generic-cli";
        let line = format!("--json heartbeat {TELL} {flags} -- sh ../host.sh first");
        let ask = self.site.root.path().join("ask");
        loop {
            let mut command = self.site.command("owner", &line);
            command.stderr(fs::File::create(self.site.dir.join("../heartbeat.log")).unwrap());
            let mut heartbeat = command.spawn().unwrap();
            let mut last_asked = Instant::now();
            while heartbeat.try_wait().unwrap().is_none() {
                if let Ok(host) = fs::read_to_string(&ask) {
                    fs::remove_file(&ask).unwrap();
                    let script = self.script_for(host.trim());
                    self.replace("do", &script);
                    last_asked = Instant::now();
                } else if last_asked.elapsed() > Duration::from_secs(120) {
                    heartbeat.kill().unwrap();
                    heartbeat.wait().unwrap();
                    panic!("it is stuck:\n{}", self.site.read("../heartbeat.log"));
                }
                std::thread::sleep(Duration::from_millis(5));
            }
            let ran = Ran::from(heartbeat.wait_with_output().unwrap());
            if ran.code.is_some() {
                return ran;
            }
        }
    }

    fn receipts_with(&self, line: &str) -> usize {
        let found = self.site.sh(&format!(
            "git grep -l '{line}' refs/loopx/state -- goals/g/receipts || true"
        ));
        found.lines().count()
    }

    /// The most tokens that the hosts used in any 24 hours.
    fn busiest_day(&self) -> i64 {
        let day_up_to = |end: i64| {
            let within = self
                .spent
                .iter()
                .filter(|(at, _)| end - DAY < *at && *at <= end);
            within.map(|(_, tokens)| tokens).sum()
        };
        self.spent
            .iter()
            .map(|(at, _)| day_up_to(*at))
            .max()
            .unwrap()
    }
}

fn simulate(seed: u64, todos: usize, period: i64) {
    let mut world = World::new(seed, todos, period);
    assert_eq!(world.run().ok()["state"], "terminal_no_followup");
    let site = &world.site;
    let tries = world.receipts_with("^kind: closed");
    let charged = tries - world.receipts_with("host_at_fault: true");
    let wasted = charged - todos;
    let remote_refusals = site.read("../refused").len();
    println!(
        "seed {seed}: {todos} todos in {:.1} days; {tries} tries, {charged} charged turns, {wasted} wasted; \
         the busiest day used {} of {TOKENS_A_DAY} tokens; {} notices; {remote_refusals} refusals by the remote; {:?}",
        (world.now() - START) as f64 / DAY as f64,
        world.busiest_day(),
        told(site).len(),
        world.met,
    );
    let Mishaps {
        outages,
        limits,
        hangs,
        kills,
        sleeps,
    } = world.met;
    assert!(![outages, limits, hangs, kills, sleeps, remote_refusals].contains(&0));
    assert_eq!(
        each(&site.owner("gate list").ok()["gates"], "question"),
        [""; 0]
    );
    assert!(wasted * 20 < charged);
    assert!(world.busiest_day() <= TOKENS_A_DAY + TOKENS_A_TURN.end);
    assert_eq!(site.git("ls-files --others src").lines().count(), todos);
    site.owner("verify").ok();
}

#[test]
fn a_bad_day_ends_with_all_work_done_and_nobody_asked() {
    simulate(1, 26, 26);
}

#[test]
#[ignore = "takes several minutes"]
fn a_bad_week_ends_with_all_work_done_and_nobody_asked() {
    for seed in 1..=3 {
        simulate(seed, 200, 70);
    }
}
