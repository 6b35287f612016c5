//! A scratch repository with a sealed environment, and ways to measure commands in it.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

pub const LOOPX: &str = env!("CARGO_BIN_EXE_loopx");

#[derive(Clone)]
pub struct Rig {
    /// Under `target/`, since the system's temporary folder may be memory, where a sync costs nothing.
    pub root: Arc<tempfile::TempDir>,
    pub dir: PathBuf,
}

impl Rig {
    /// A repository of `files` files, with a goal of `todos` todos whose budget is out of the way.
    pub fn new(files: usize, todos: usize) -> Self {
        let root = Arc::new(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let rig = Self {
            dir: root.path().join("site"),
            root,
        };
        let config = "[user]\nname = bench\nemail = bench@example.com\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        rig.write("../.gitconfig", config);
        for number in 0..files {
            rig.write(
                &format!("src/{}/{number}.txt", number / 100),
                &number.to_string(),
            );
        }
        ["git init -q", "git add -A", "git commit -q -m Start"]
            .iter()
            .for_each(|line| drop(rig.run(line)));
        rig.run("loopx start-goal -g g --goal-text Measure --write-scope src --validation-command true --quota-compute 1000 --quota-turns 1000000");
        rig.write(
            "../plan.md",
            &(0..todos)
                .map(|number| format!("- [ ] Give component {number} its dark colours\n"))
                .collect::<String>(),
        );
        rig.run("loopx todo add --from ../plan.md");
        rig
    }

    /// A copy of a rig that takes minutes to build. It is built once a day, since its quota window moves on.
    pub fn kept(name: &str, build: impl FnOnce() -> Self) -> Self {
        let kept = format!(
            "{}/kept-{}-{name}",
            env!("CARGO_TARGET_TMPDIR"),
            chrono::Utc::now().date_naive()
        );
        if !fs::exists(&kept).unwrap() {
            fs::rename(build().root.path(), &kept).unwrap();
        }
        let root = Arc::new(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        assert!(
            Command::new("cp")
                .args(["-Rp", &format!("{kept}/.")])
                .arg(root.path())
                .status()
                .unwrap()
                .success()
        );
        Self {
            dir: root.path().join("site"),
            root,
        }
    }

    pub fn write(&self, path: &str, content: &str) {
        let file = self.dir.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let path = std::env::var_os("PATH").unwrap();
        // A full path, so that finding the program is not part of anyone's time.
        let on_path = || {
            std::env::split_paths(&path)
                .map(|folder| folder.join(&words[0]))
                .find(|file| file.is_file())
        };
        let mut command = Command::new(if words[0] == "loopx" {
            LOOPX.into()
        } else {
            on_path().unwrap_or(words[0].clone().into())
        });
        command
            .args(&words[1..])
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", &path);
        command.env("HOME", self.root.path()).envs([
            ("USER", "bench"),
            ("LOOPX_AS_OWNER", "1"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ]);
        command
    }

    pub fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Milliseconds.
    pub fn time(&self, line: &str) -> f64 {
        time(&mut self.command(line))
    }

    /// The peak resident memory, if GNU time is there to tell.
    pub fn memory(&self, arguments: &str) -> String {
        let output = self
            .command(&format!("/usr/bin/time -f %M '{LOOPX}' {arguments}"))
            .output()
            .ok();
        let kilobytes = output.and_then(|output| {
            String::from_utf8_lossy(&output.stderr)
                .lines()
                .last()?
                .parse::<f64>()
                .ok()
        });
        kilobytes.map_or("skipped: no GNU time".to_owned(), |kilobytes| {
            format!("{:.1} MB", kilobytes / 1024.0)
        })
    }
}

/// Milliseconds.
pub fn time(command: &mut Command) -> f64 {
    let started = Instant::now();
    let output = command.output().unwrap();
    let elapsed = started.elapsed();
    assert!(output.status.success(), "{command:?}: {output:?}");
    elapsed.as_secs_f64() * 1000.0
}

/// The median of each of a round's times. Rounds interleave the commands, so that noise falls on all alike.
pub fn medians<const N: usize>(rounds: usize, round: impl FnMut(usize) -> [f64; N]) -> [f64; N] {
    let samples: Vec<[f64; N]> = (0..rounds).map(round).collect();
    std::array::from_fn(|index| {
        let mut times: Vec<f64> = samples.iter().map(|sample| sample[index]).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    })
}

pub fn row(what: &str, measured: &str, against: &str) {
    println!("| {what} | {measured} | {against} |");
}

pub fn compare(what: &str, time: f64, floor_name: &str, floor: f64) {
    row(
        what,
        &format!("{time:.1} ms"),
        &format!("{:.2}× {floor_name} ({floor:.1} ms)", time / floor),
    );
}
