//! A heartbeat's worker processes: starting them, hearing from them, and seeing them end.
//!
//! `dispatch` decides what they are given, and `news` what follows from what they say.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use crate::model::{GoalId, Oid, TodoId};
use crate::runner::worker::{Job, Message, Task};
use crate::sys::Env;
use crate::sys::process;

/// How a heartbeat starts a worker.
pub struct WorkerCommand {
    pub program: PathBuf,
    /// The arguments with which that program does a job, given as JSON.
    pub arguments: Box<dyn Fn(String) -> Vec<String>>,
}

/// A worker that has a job.
pub(super) struct Busy {
    pub job: Job,
    /// The todo that it has been given.
    pub todo: Option<TodoId>,
    /// Its turn is over, and only the landing is left.
    pub is_landing: bool,
    /// Set if it was started while the host was in doubt.
    pub probing_since: Option<Instant>,
    /// How often this kind of job had failed in a row when it was started.
    pub failures_before: usize,
    /// The state when it was started.
    pub state: Oid,
    /// It has said how its job ended.
    pub has_reported: bool,
    child: Child,
}

pub(super) struct Team {
    pub size: u32,
    busy: BTreeMap<u32, Busy>,
    sender: Sender<(u32, Option<Message>)>,
    receiver: Receiver<(u32, Option<Message>)>,
}

impl Team {
    pub fn new(size: u32) -> Self {
        let (sender, receiver) = mpsc::channel();
        Self {
            size,
            busy: BTreeMap::new(),
            sender,
            receiver,
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.busy.is_empty()
    }

    pub fn free_workers(&self) -> Vec<u32> {
        let all = 1..=self.size;
        all.filter(|it| !self.busy.contains_key(it)).collect()
    }

    pub fn busy(&self) -> impl Iterator<Item = &Busy> {
        self.busy.values()
    }

    pub fn busy_in<'t>(&'t self, goal: &'t GoalId) -> impl Iterator<Item = &'t Busy> {
        self.busy().filter(move |it| it.job.goal == *goal)
    }

    pub fn has_task(&self, task: Task) -> bool {
        self.busy().any(|it| it.job.task == task)
    }

    pub fn worker(&mut self, number: u32) -> Option<&mut Busy> {
        self.busy.get_mut(&number)
    }

    /// `lock` is one that the worker must hold for as long as it lives.
    pub fn start(
        &mut self,
        env: &Env,
        how: &WorkerCommand,
        job: Job,
        state: Oid,
        lock: Option<&File>,
    ) -> io::Result<&mut Busy> {
        let mut command = env.command(&how.program, &env.cwd);
        command.args((how.arguments)(serde_json::to_string(&job)?));
        if env.test_var("LOOPX_TEST_SEED").is_some() {
            // With one seed, all workers would make the same ids.
            command.env("LOOPX_TEST_SEED", env.random().to_string());
        }
        command.stdout(Stdio::piped());
        command.stdin(match lock {
            Some(lock) => lock.try_clone()?.into(),
            None => Stdio::null(),
        });
        let mut child = command.spawn()?;

        let number = job.worker;
        let sender = self.sender.clone();
        let output = child.stdout.take().map(BufReader::new);
        std::thread::spawn(move || {
            let lines = output.into_iter().flat_map(|output| output.lines());
            for line in lines.map_while(Result::ok) {
                if let Ok(message) = serde_json::from_str(&line) {
                    let _ = sender.send((number, Some(message)));
                }
            }
            let _ = sender.send((number, None));
        });
        let busy = Busy {
            todo: None,
            is_landing: job.task == Task::Land,
            probing_since: None,
            failures_before: 0,
            state,
            has_reported: false,
            job,
            child,
        };
        Ok(self.busy.entry(number).or_insert(busy))
    }

    /// The next thing that a worker says within this time. No message means that it has ended.
    pub fn hear(&self, patience: Duration) -> Option<(u32, Option<Message>)> {
        self.receiver.recv_timeout(patience).ok()
    }

    /// Frees a worker whose process has ended.
    pub fn release(&mut self, number: u32) -> Option<Busy> {
        let mut busy = self.busy.remove(&number)?;
        let _ = busy.child.wait();
        Some(busy)
    }

    /// Asks each worker to end its host, and to close its turn.
    pub fn ask_to_stop(&self) {
        for busy in self.busy() {
            process::terminate(&busy.child);
        }
    }
}
