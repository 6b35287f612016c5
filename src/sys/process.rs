//! Child processes with a time limit, which are ended together with everything that they started.
//!
//! A child's descendants are found in two ways: by its process group, and by a marker variable
//! that they inherit even if they leave the group. Output is handed over in chunks and never kept
//! whole, so memory stays bounded.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::sys::env::system_random;
pub use crate::sys::signals::Interrupts;

/// How often the limits are checked while a child is silent.
const TICK: Duration = Duration::from_millis(20);
/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);
/// How many reads empty the pipes after the child has ended.
const MAX_LAST_READS: usize = 32;

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    /// A signal that loopx did not send ended it.
    Signal,
    TimedOut,
    /// loopx itself was asked to stop.
    Interrupted,
    /// `Limits::stop` said to end it.
    Stopped,
}

/// Which of a child's outputs some bytes came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// The stream of each of a child's pipes. A child with one pipe writes both outputs to it.
const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

/// When to end a child.
pub struct Limits<'a> {
    pub time: Duration,
    /// Asked again and again while the child runs.
    pub stop: &'a dyn Fn() -> bool,
}

impl From<Duration> for Limits<'_> {
    fn from(time: Duration) -> Self {
        Self {
            time,
            stop: &|| false,
        }
    }
}

/// Puts a child in a process group of its own, so that a signal to loopx's group misses it.
pub fn own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// The last bytes of a stream.
pub struct Tail {
    bytes: Vec<u8>,
    limit: usize,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self {
            bytes: vec![],
            limit,
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let skipped = chunk.len().saturating_sub(self.limit);
        self.bytes.extend_from_slice(&chunk[skipped..]);
        let excess = self.bytes.len().saturating_sub(self.limit);
        self.bytes.drain(..excess);
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// A running child. Dropping it ends its process group.
pub struct Supervised {
    child: Child,
    /// A variable that only its descendants have, also those that leave its group.
    /// None for a child that shares loopx's group in order to use the terminal.
    marker: Option<String>,
    /// One for each stream. A pipe that has been read to its end is None.
    pipes: Vec<Option<PipeReader>>,
    interrupts: Interrupts,
}

impl Supervised {
    /// In a process group of its own, with standard output and error as one stream.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let marker = marker_name(new_marker());
        let (reader, writer) = io::pipe()?;
        own_group(&mut command)
            .env(&marker, "1")
            .stdout(writer.try_clone()?)
            .stderr(writer);
        let interrupts = Interrupts::catch();
        Ok(Self {
            child: command.spawn()?,
            marker: Some(marker),
            pipes: vec![Some(reader)],
            interrupts,
        })
    }

    /// In a process group of its own, with a marker by which `end_marked` can find it later.
    pub fn spawn_marked(mut command: Command, marker: u64) -> io::Result<Self> {
        own_group(&mut command).env(marker_name(marker), "1");
        let mut child = Self::spawn_in_foreground(command)?;
        child.marker = Some(marker_name(marker));
        Ok(child)
    }

    /// For a program that may prompt on the terminal.
    pub fn spawn_in_foreground(mut command: Command) -> io::Result<Self> {
        let (out, out_writer) = io::pipe()?;
        let (err, err_writer) = io::pipe()?;
        command.stdout(out_writer).stderr(err_writer);
        let interrupts = Interrupts::catch();
        Ok(Self {
            child: command.spawn()?,
            marker: None,
            pipes: vec![Some(out), Some(err)],
            interrupts,
        })
    }

    /// Feeds each stream to `sink` until the child ends or a limit is reached.
    pub fn wait<'a>(
        mut self,
        limits: impl Into<Limits<'a>>,
        mut sink: impl FnMut(Stream, &[u8]),
    ) -> io::Result<Exit> {
        let limits = limits.into();
        let started = Instant::now();
        let mut buffer = vec![0; 64 * 1024];
        let mut pause = Duration::from_micros(50);
        let exit = loop {
            if self.pipes.iter().any(Option::is_some) {
                self.read_ready(TICK, &mut buffer, &mut sink)?;
            } else {
                // A child that has closed its output is usually about to exit.
                std::thread::sleep(pause);
                pause = (pause * 2).min(TICK);
            }
            if let Some(exit) = self.poll_exit(&limits, started)? {
                break exit;
            }
        };
        if matches!(exit, Exit::TimedOut | Exit::Interrupted | Exit::Stopped) {
            self.signal_tree(Signal::TERM);
            let asked = Instant::now();
            while self.child.try_wait()?.is_none() && asked.elapsed() < GRACE {
                self.read_ready(TICK, &mut buffer, &mut sink)?;
            }
            self.signal_tree(Signal::KILL);
        }
        // Something that the child left running could write for ever, so the reads are counted.
        for _ in 0..MAX_LAST_READS {
            let has_read = self.read_ready(Duration::ZERO, &mut buffer, &mut sink)?;
            if !has_read {
                break;
            }
        }
        Ok(exit)
    }

    /// How the child has ended, or why it must be ended now. None if it may go on.
    fn poll_exit(&mut self, limits: &Limits, started: Instant) -> io::Result<Option<Exit>> {
        if self.interrupts.seen() {
            return Ok(Some(Exit::Interrupted));
        }
        if let Some(status) = self.child.try_wait()? {
            return Ok(Some(status.code().map_or(Exit::Signal, Exit::Code)));
        }
        if started.elapsed() >= limits.time {
            return Ok(Some(Exit::TimedOut));
        }
        if (limits.stop)() {
            return Ok(Some(Exit::Stopped));
        }
        Ok(None)
    }

    /// Reads once from each stream that is ready within `patience`. Returns whether any was.
    fn read_ready(
        &mut self,
        patience: Duration,
        buffer: &mut [u8],
        sink: &mut impl FnMut(Stream, &[u8]),
    ) -> io::Result<bool> {
        let ready = self.ready_streams(patience)?;
        for &index in &ready {
            let Some(pipe) = &mut self.pipes[index] else {
                continue;
            };
            match pipe.read(buffer)? {
                0 => self.pipes[index] = None,
                length => sink(STREAMS[index], &buffer[..length]),
            }
        }
        Ok(!ready.is_empty())
    }

    fn ready_streams(&self, patience: Duration) -> io::Result<Vec<usize>> {
        let mut streams = vec![];
        let mut polled = vec![];
        for (stream, pipe) in self.pipes.iter().enumerate() {
            if let Some(pipe) = pipe {
                streams.push(stream);
                polled.push(PollFd::new(pipe, PollFlags::IN));
            }
        }
        match poll(&mut polled, Timespec::try_from(patience).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready = streams
            .into_iter()
            .zip(&polled)
            .filter(|(_, pipe)| !pipe.revents().is_empty())
            .map(|(stream, _)| stream);
        Ok(ready.collect())
    }

    /// Signals the child and its descendants. Any of them may be gone already.
    fn signal_tree(&self, signal: Signal) {
        let pid = Pid::from_child(&self.child);
        if let Some(marker) = &self.marker {
            let _ = kill_process_group(pid, signal);
            signal_marked(marker, signal);
        }
        let _ = kill_process(pid, signal);
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        if self.marker.is_some() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A new marker. It must differ from every other on this machine, so it never comes from a seed.
pub fn new_marker() -> u64 {
    system_random()
}

fn marker_name(marker: u64) -> String {
    format!("LOOPX_RUN_{marker:016X}")
}

/// Ends whatever is left of a child that an earlier loopx started with this marker.
pub fn end_marked(marker: u64) {
    signal_marked(&marker_name(marker), Signal::KILL);
}

/// Signals the processes that inherited a marker. It finds them on Linux only.
fn signal_marked(marker: &str, signal: Signal) {
    let Ok(entries) = std::fs::read_dir("/proc") else {
        return;
    };
    for entry in entries.flatten() {
        if let Some(pid) = pid_if_marked(&entry, marker) {
            let _ = kill_process(pid, signal);
        }
    }
}

fn pid_if_marked(entry: &std::fs::DirEntry, marker: &str) -> Option<Pid> {
    let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
    let environment = std::fs::read(entry.path().join("environ")).ok()?;
    let is_marked = environment
        .split(|byte| *byte == 0)
        .any(|variable| variable.starts_with(marker.as_bytes()));
    if is_marked { Pid::from_raw(pid) } else { None }
}
