//! Gives a store a long past, in seconds where real turns would take hours.
//!
//! `git fast-import` builds the trees from records in loopx's format. The commits are then made again with signatures.

use std::io::{BufWriter, Write};
use std::process::Stdio;

use chrono::{DateTime, Duration, Utc};
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use crate::rig::*;

const DRAFT: &str = "refs/bench/draft";
/// Past this many, and a turn for each todo, the oldest commits are signed but change nothing.
const MAX_TURN_COMMITS: usize = 100_000;
/// About as many turns as the default budget allows.
const SECONDS_PER_COMMIT: i64 = 450;

/// Spreads numbers over the shards, as random ids are.
fn id(kind: u64, number: usize) -> String {
    format!(
        "{:016x}",
        (number as u64 * 8 + kind).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    )
}

struct Past {
    /// Finished todos, which share the commits equally.
    todos: usize,
    commits: usize,
    end: DateTime<Utc>,
    code: String,
}

impl Past {
    fn at(&self, commit: usize) -> DateTime<Utc> {
        self.end - Duration::seconds((self.commits - commit) as i64 * SECONDS_PER_COMMIT)
    }

    fn todo_of(&self, commit: usize) -> usize {
        commit / 2 * self.todos / self.commits.div_ceil(2)
    }

    fn link(&self, shelf: &str, prefix: &str, kind: u64, commit: usize) -> String {
        let id = id(kind, commit);
        format!(
            "{shelf}/{}/{}/{prefix}_{id}.yaml",
            self.at(commit).format("%Y/%m/%d"),
            &id[..1]
        )
    }

    /// Even commits claim and odd ones settle. A todo's last turn completes it.
    fn message(&self, commit: usize) -> String {
        let (todo, turn) = (self.todo_of(commit), id(2, commit / 2));
        let op = match commit % 2 {
            0 => "claim",
            _ if self.todo_of(commit + 1) == todo => "progress",
            _ => "complete",
        };
        let (id, nonce) = (id(1, todo), id(5, commit));
        format!(
            "g: {op} todo_{} Old work {todo}\n\nLoopx-Op: {op}\nLoopx-Goal: g\nLoopx-Todo: todo_{id}\n\
             Loopx-Turn: turn_{turn}\nLoopx-Agent: bench\nLoopx-Nonce: {nonce}\n",
            &id[..8]
        )
    }

    fn files(&self, commit: usize) -> Vec<(String, String)> {
        let (number, code) = (self.todo_of(commit), &self.code);
        let (todo, turn, at) = (
            id(1, number),
            id(2, commit / 2),
            self.at(commit).format("\"%FT%TZ\""),
        );
        let (receipt, evidence) = (
            |at| self.link("receipts", "receipt", 3, at),
            |at| self.link("evidence", "ev", 4, at),
        );
        let ids = format!("turn: turn_{turn}\ntodo: todo_{todo}\n");
        let receipt_of = |rest: &str| {
            let text = format!(
                "id: receipt_{}\n{ids}agent: bench\n{rest}worktree: bench\n{code}at: {at}\n",
                id(3, commit)
            );
            (receipt(commit), text)
        };
        if commit.is_multiple_of(2) {
            return vec![receipt_of("kind: opened\nslots: 45\n")];
        }
        let turns = (0..=commit)
            .rev()
            .step_by(2)
            .take_while(|earlier| self.todo_of(*earlier) == number)
            .take(100);
        let list = |link: &dyn Fn(usize) -> String| {
            turns
                .clone()
                .map(|at| format!("  - {}\n", link(at)))
                .collect::<String>()
        };
        let is_last = self.todo_of(commit + 1) != number;
        let (status, result) = if is_last {
            ("done", "completion")
        } else {
            ("open", "progress")
        };
        vec![
            receipt_of(&format!(
                "kind: closed\nresult: validated_{result}\nsummary: Went on with it\nslots: 1\nevidence:\n  - {}\n",
                evidence(commit)
            )),
            (
                evidence(commit),
                format!(
                    "id: ev_{}\ngrade: observed\nkind: file\npath: src/0/0.txt\n{ids}{code}by: bench\nat: {at}\n",
                    id(4, commit)
                ),
            ),
            (
                format!("todos/{}/todo_{todo}.yaml", &todo[..2]),
                format!(
                    "id: todo_{todo}\ntext: Old work {number}\nstatus: {status}\nworked_by:\n  - bench\nturns:\n{}\
                     evidence:\n{}rank: {number}\ncreated_by: bench\ncreated_at: {at}\n{}",
                    list(&receipt),
                    list(&evidence),
                    if is_last {
                        format!("closed_at: {at}\n")
                    } else {
                        String::new()
                    }
                ),
            ),
        ]
    }
}

fn feed(rig: &Rig, line: &str, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) {
    let mut child = rig
        .command(line)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = BufWriter::new(child.stdin.take().unwrap());
    write(&mut input).and_then(|()| input.flush()).unwrap();
    drop(input);
    assert!(child.wait().unwrap().success(), "{line}");
}

/// One pack of signed commits, and the last of them.
fn signed(rig: &Rig, past: &Past, mut parent: String, trees: &[&str]) -> (Vec<u8>, String) {
    let key = PrivateKey::from_openssh(
        std::fs::read(rig.root.path().join(".config/loopx/agent.key")).unwrap(),
    )
    .unwrap();
    let mut pack = [
        &b"PACK"[..],
        &2u32.to_be_bytes(),
        &(trees.len() as u32).to_be_bytes(),
    ]
    .concat();
    let mut deflater = flate2::write::ZlibEncoder::new(vec![], flate2::Compression::fast());
    for (number, tree) in trees.iter().enumerate() {
        let commit = (number + past.commits).saturating_sub(trees.len());
        let (who, message) = (
            format!("<loopx@localhost> {} +0000", past.at(commit).timestamp()),
            past.message(commit),
        );
        let header =
            format!("tree {tree}\nparent {parent}\nauthor bench {who}\ncommitter loopx {who}\n");
        let signature = key
            .sign(
                "git",
                HashAlg::Sha512,
                format!("{header}\n{message}").as_bytes(),
            )
            .unwrap();
        let signature = signature
            .to_pem(LineEnding::LF)
            .unwrap()
            .trim_end()
            .replace('\n', "\n ");
        let data = format!("{header}gpgsig {signature}\n\n{message}").into_bytes();
        parent = gix::objs::compute_hash(gix::hash::Kind::Sha1, gix::objs::Kind::Commit, &data)
            .unwrap()
            .to_string();
        gix::odb::pack::data::entry::Header::Commit
            .write_to(data.len() as u64, &mut pack)
            .unwrap();
        deflater.write_all(&data).unwrap();
        pack.extend(deflater.reset(vec![]).unwrap());
    }
    let mut hasher = gix::hash::hasher(gix::hash::Kind::Sha1);
    hasher.update(&pack);
    pack.extend(hasher.try_finalize().unwrap().as_bytes());
    (pack, parent)
}

impl Rig {
    /// Adds `commits` commits of turns, an even number, which finish `todos` todos and end now.
    pub fn aged(self, todos: usize, commits: usize) -> Self {
        let parse = |revision: &str| {
            self.run(&format!("git rev-parse {revision}"))
                .trim()
                .to_owned()
        };
        let code = format!(
            "code:\n  head: \"{}\"\n  tree: \"{}\"\n",
            parse("HEAD"),
            parse("HEAD^{tree}")
        );
        let (length, commits) = (commits, commits.min(MAX_TURN_COMMITS.max(2 * todos)));
        let (past, start) = (
            Past {
                todos,
                commits,
                end: Utc::now(),
                code,
            },
            parse("refs/loopx/state"),
        );
        feed(&self, "git fast-import --quiet", |out| {
            writeln!(out, "reset {DRAFT}\nfrom {start}")?;
            for commit in 0..commits {
                writeln!(
                    out,
                    "commit {DRAFT}\ncommitter b <b> {commit} +0000\ndata 0"
                )?;
                for (path, text) in past.files(commit) {
                    writeln!(
                        out,
                        "M 100644 inline goals/g/{path}\ndata {}\n{text}",
                        text.len()
                    )?;
                }
            }
            Ok(())
        });
        let trees = self.run(&format!(
            "git log --first-parent --reverse --format=%T -n {commits} {DRAFT}"
        ));
        let first = parse("refs/loopx/state^{tree}");
        let trees: Vec<&str> = std::iter::repeat_n(&*first, length - commits)
            .chain(trees.lines())
            .collect();
        let (pack, tip) = signed(&self, &past, start, &trees);
        feed(&self, "git index-pack --stdin", |out| out.write_all(&pack));
        self.run(&format!("git update-ref -d {DRAFT}"));
        self.run(&format!("git update-ref refs/loopx/state {tip}"));
        // The first command verifies every new commit, so the past is known to be valid.
        self.run("loopx status");
        self
    }
}
