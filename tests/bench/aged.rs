//! Gives a store a long history, in seconds where real turns would take hours.
//!
//! [`MadeUpHistory`] writes records in loopx's format, and `git fast-import` builds their trees. It
//! cannot sign, so the commits are then made again, with signatures, straight into a pack.

use std::io::{self, BufWriter, Write};
use std::process::Stdio;

use chrono::{DateTime, Duration, Utc};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use gix::hash::Kind::Sha1;
use gix::odb::pack::data::entry::Header;
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use crate::rig::Rig;

/// Holds the unsigned commits until the signed ones are made.
const UNSIGNED_REF: &str = "refs/bench/draft";
/// At most this many commits hold turns, unless it takes more to give each todo one. Any older
/// commits are signed, but change nothing.
const MAX_TURN_COMMITS: usize = 100_000;
/// This makes about as many turns as the default budget allows.
const SECONDS_PER_COMMIT: i64 = 450;
/// A todo links to this many of its latest turns.
const LINKED_TURNS: usize = 100;

/// What an id is for. Its number keeps the ids of different things apart.
#[derive(Clone, Copy)]
enum IdKind {
    Todo = 1,
    Turn = 2,
    Receipt = 3,
    Evidence = 4,
    Nonce = 5,
}

/// The digits of an id. The multiplier spreads ids over the store's folders, as random ones are.
fn id(kind: IdKind, number: usize) -> String {
    let unique = number as u64 * 8 + kind as u64;
    format!("{:016x}", unique.wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// A file of the goal's folder in the state.
struct StateFile {
    path: String,
    text: String,
}

/// A series of commits, numbered from 0. Each even one claims a todo, and the next one settles
/// that turn. A todo's last turn completes it.
struct MadeUpHistory {
    /// How many todos are finished. They share the commits equally.
    todos: usize,
    commits: usize,
    /// When the last commit is over.
    end: DateTime<Utc>,
    /// The lines of YAML with which a record names the code.
    code: String,
}

impl MadeUpHistory {
    fn time_of(&self, commit: usize) -> DateTime<Utc> {
        self.end - Duration::seconds((self.commits - commit) as i64 * SECONDS_PER_COMMIT)
    }

    fn yaml_time_of(&self, commit: usize) -> String {
        self.time_of(commit).format("\"%FT%TZ\"").to_string()
    }

    /// The number of the todo that a commit is about.
    fn todo_of(&self, commit: usize) -> usize {
        commit / 2 * self.todos / self.commits.div_ceil(2)
    }

    fn is_last_of_its_todo(&self, commit: usize) -> bool {
        self.todo_of(commit + 1) != self.todo_of(commit)
    }

    fn record_path(&self, folder: &str, prefix: &str, kind: IdKind, commit: usize) -> String {
        let id = id(kind, commit);
        let day = self.time_of(commit).format("%Y/%m/%d");
        format!("{folder}/{day}/{}/{prefix}_{id}.yaml", &id[..1])
    }

    fn receipt_path(&self, commit: usize) -> String {
        self.record_path("receipts", "receipt", IdKind::Receipt, commit)
    }

    fn evidence_path(&self, commit: usize) -> String {
        self.record_path("evidence", "ev", IdKind::Evidence, commit)
    }

    fn message(&self, commit: usize) -> String {
        let op = if commit.is_multiple_of(2) {
            "claim"
        } else if self.is_last_of_its_todo(commit) {
            "complete"
        } else {
            "progress"
        };
        let number = self.todo_of(commit);
        let todo = id(IdKind::Todo, number);
        let turn = id(IdKind::Turn, commit / 2);
        let nonce = id(IdKind::Nonce, commit);
        format!(
            "g: {op} todo_{} Old work {number}\n\n\
             Loopx-Op: {op}\nLoopx-Goal: g\nLoopx-Todo: todo_{todo}\n\
             Loopx-Turn: turn_{turn}\nLoopx-Agent: bench\nLoopx-Nonce: {nonce}\n",
            &todo[..8]
        )
    }

    /// The files that a commit writes.
    fn files(&self, commit: usize) -> Vec<StateFile> {
        if commit.is_multiple_of(2) {
            let opening = self.receipt(commit, "kind: opened\nslots: 45\n");
            return vec![opening, self.todo(commit)];
        }
        let result = if self.is_last_of_its_todo(commit) {
            "completion"
        } else {
            "progress"
        };
        let closing = format!(
            "kind: closed\nresult: validated_{result}\nsummary: Went on with it\nslots: 1\n\
             evidence:\n  - {}\n",
            self.evidence_path(commit)
        );
        vec![
            self.receipt(commit, &closing),
            self.evidence(commit),
            self.todo(commit),
        ]
    }

    /// The lines of YAML with which a record names its turn and its todo.
    fn turn_and_todo(&self, commit: usize) -> String {
        let turn = id(IdKind::Turn, commit / 2);
        let todo = id(IdKind::Todo, self.todo_of(commit));
        format!("turn: turn_{turn}\ntodo: todo_{todo}\n")
    }

    fn receipt(&self, commit: usize, fields: &str) -> StateFile {
        let text = format!(
            "id: receipt_{id}\n{subject}agent: bench\n{fields}worktree: bench\n{code}at: {at}\n",
            id = id(IdKind::Receipt, commit),
            subject = self.turn_and_todo(commit),
            code = self.code,
            at = self.yaml_time_of(commit),
        );
        StateFile {
            path: self.receipt_path(commit),
            text,
        }
    }

    fn evidence(&self, commit: usize) -> StateFile {
        let text = format!(
            "id: ev_{id}\ngrade: verified\nkind: check\ncommand: \"true\"\n\
             outcome: passed\nexit_code: 0\n\
             {subject}{code}by: bench\nat: {at}\n",
            id = id(IdKind::Evidence, commit),
            subject = self.turn_and_todo(commit),
            code = self.code,
            at = self.yaml_time_of(commit),
        );
        StateFile {
            path: self.evidence_path(commit),
            text,
        }
    }

    /// The lines of YAML for the turn that a commit opens.
    fn claim(&self, commit: usize) -> String {
        format!(
            "claim:\n  agent: bench\n  turn: turn_{turn}\n  opened_at: {at}\n  renewed_at: {at}\n  \
             expires_at: {end}\n  place:\n    clone: bench\n    worktree: bench\n  {code}\n",
            turn = id(IdKind::Turn, commit / 2),
            at = self.yaml_time_of(commit),
            end = self.yaml_time_of(commit + 1),
            code = self.code.trim_end().replace('\n', "\n  "),
        )
    }

    /// The todo as it stands after a commit.
    fn todo(&self, commit: usize) -> StateFile {
        let number = self.todo_of(commit);
        let settling_commits = (0..=commit)
            .rev()
            .take_while(|earlier| self.todo_of(*earlier) == number)
            .filter(|earlier| !earlier.is_multiple_of(2))
            .take(LINKED_TURNS);
        let mut turns = String::new();
        let mut evidence = String::new();
        for earlier in settling_commits {
            turns += &format!("  - {}\n", self.receipt_path(earlier));
            evidence += &format!("  - {}\n", self.evidence_path(earlier));
        }

        let id = id(IdKind::Todo, number);
        let at = self.yaml_time_of(commit);
        let is_done = self.is_last_of_its_todo(commit);
        let status = if is_done { "done" } else { "open" };
        let mut text = format!(
            "id: todo_{id}\ntext: Old work {number}\nstatus: {status}\nworked_by:\n  - bench\n\
             rank: {number}\ncreated_by: bench\ncreated_at: {start}\n",
            start = self.yaml_time_of(0),
        );
        if !turns.is_empty() {
            text += &format!("turns:\n{turns}evidence:\n{evidence}");
        }
        if commit.is_multiple_of(2) {
            text += &self.claim(commit);
        }
        if is_done {
            text += &format!("closed_at: {at}\n");
        }
        StateFile {
            path: format!("todos/{}/todo_{id}.yaml", &id[..2]),
            text,
        }
    }

    /// Writes the input for `git fast-import`, with `start` as the first commit's parent.
    fn write_fast_import(&self, start: &str, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "reset {UNSIGNED_REF}\nfrom {start}")?;
        for commit in 0..self.commits {
            writeln!(
                out,
                "commit {UNSIGNED_REF}\ncommitter b <b> {commit} +0000\ndata 0"
            )?;
            for StateFile { path, text } in self.files(commit) {
                writeln!(
                    out,
                    "M 100644 inline goals/g/{path}\ndata {}\n{text}",
                    text.len()
                )?;
            }
        }
        Ok(())
    }

    /// The bytes of a commit object, signed as git signs with an SSH key.
    fn signed_commit(&self, commit: usize, tree: &str, parent: &str, key: &PrivateKey) -> Vec<u8> {
        let who = format!(
            "<loopx@localhost> {} +0000",
            self.time_of(commit).timestamp()
        );
        let header =
            format!("tree {tree}\nparent {parent}\nauthor bench {who}\ncommitter loopx {who}\n");
        let message = self.message(commit);
        let unsigned = format!("{header}\n{message}");
        let signature = key
            .sign("git", HashAlg::Sha512, unsigned.as_bytes())
            .unwrap();
        let signature = signature.to_pem(LineEnding::LF).unwrap();
        let indented = signature.trim_end().replace('\n', "\n ");
        format!("{header}gpgsig {indented}\n\n{message}").into_bytes()
    }

    /// One signed commit for each tree. Trees beyond the history's length come first, and all have
    /// the time and message of its first commit.
    fn signed_pack(&self, start: String, trees: &[&str], key: &PrivateKey) -> CommitPack {
        let version = 2u32;
        let count = trees.len() as u32;
        let mut bytes = [*b"PACK", version.to_be_bytes(), count.to_be_bytes()].concat();
        let mut compressor = ZlibEncoder::new(vec![], Compression::fast());
        let mut tip = start;
        for (index, tree) in trees.iter().enumerate() {
            let commit = (index + self.commits).saturating_sub(trees.len());
            let object = self.signed_commit(commit, tree, &tip, key);
            let object_id = gix::objs::compute_hash(Sha1, gix::objs::Kind::Commit, &object);
            tip = object_id.unwrap().to_string();
            Header::Commit
                .write_to(object.len() as u64, &mut bytes)
                .unwrap();
            compressor.write_all(&object).unwrap();
            bytes.extend(compressor.reset(vec![]).unwrap());
        }
        let mut checksum = gix::hash::hasher(Sha1);
        checksum.update(&bytes);
        bytes.extend(checksum.try_finalize().unwrap().as_bytes());
        CommitPack { bytes, tip }
    }
}

/// A git pack that holds a chain of commits.
struct CommitPack {
    bytes: Vec<u8>,
    /// The id of the last commit.
    tip: String,
}

impl Rig {
    /// Adds `commits` commits of turns, an even number, which finish `todos` todos and end now.
    pub fn aged(self, todos: usize, commits: usize) -> Self {
        let code = format!(
            "code:\n  head: \"{}\"\n  tree: \"{}\"\n",
            self.rev_parse("HEAD"),
            self.rev_parse("HEAD^{tree}")
        );
        let turn_commits = commits.min(MAX_TURN_COMMITS.max(2 * todos));
        let history = MadeUpHistory {
            todos,
            commits: turn_commits,
            end: Utc::now(),
            code,
        };
        let start = self.rev_parse("refs/loopx/state");
        self.run_with_input("git fast-import --quiet", |out| {
            history.write_fast_import(&start, out)
        });

        let turn_trees = self.run(&format!(
            "git log --first-parent --reverse --format=%T -n {turn_commits} {UNSIGNED_REF}"
        ));
        let unchanged_tree = self.rev_parse("refs/loopx/state^{tree}");
        let mut trees = vec![unchanged_tree.as_str(); commits - turn_commits];
        trees.extend(turn_trees.lines());

        let key = PrivateKey::from_openssh(std::fs::read(self.agent_key()).unwrap()).unwrap();
        let pack = history.signed_pack(start, &trees, &key);
        self.run_with_input("git index-pack --stdin", |out| out.write_all(&pack.bytes));
        self.run(&format!("git update-ref -d {UNSIGNED_REF}"));
        self.run(&format!("git update-ref refs/loopx/state {}", pack.tip));
        // The first command verifies every new commit, so the history is known to be valid.
        self.run("loopx status");
        self
    }

    fn rev_parse(&self, revision: &str) -> String {
        self.run(&format!("git rev-parse {revision}"))
            .trim()
            .to_owned()
    }

    /// Runs a line, which must succeed, on the standard input that `write` produces.
    fn run_with_input(&self, line: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let mut child = self
            .command(line)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let mut input = BufWriter::new(child.stdin.take().unwrap());
        write(&mut input).unwrap();
        input.flush().unwrap();
        drop(input);
        assert!(child.wait().unwrap().success(), "{line}");
    }
}
