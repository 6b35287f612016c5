//! Children with a time limit and bounded output, that are ended together with everything they started.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const TICK: Duration = Duration::from_millis(20);
/// Between asking a child to stop and making it.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal,
    TimedOut,
    /// loopx itself was asked to stop.
    Interrupted,
    /// Its caller had seen enough.
    Stopped,
}

/// When to end a child.
pub struct Limits<'a> {
    pub time: Duration,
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

struct Signals {
    seen: Arc<AtomicBool>,
    /// While set, a signal ends the process as it would with no handler.
    fatal: Arc<AtomicBool>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals {
        seen: Arc::default(),
        fatal: Arc::new(AtomicBool::new(true)),
    };
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Without a handler the default applies, which is safe if less tidy.
        let _ = signal_hook::flag::register_conditional_default(signal, signals.fatal.clone());
        let _ = signal_hook::flag::register(signal, signals.seen.clone());
    }
    signals
});

/// While one lives, Ctrl-C and SIGTERM are noted and not fatal, so that there is time to end a child.
pub struct Interrupts {
    was_fatal: bool,
}

impl Interrupts {
    pub fn catch() -> Self {
        Self {
            was_fatal: SIGNALS.fatal.swap(false, Ordering::SeqCst),
        }
    }

    pub fn seen(&self) -> bool {
        SIGNALS.seen.load(Ordering::SeqCst)
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        SIGNALS.fatal.store(self.was_fatal, Ordering::SeqCst);
    }
}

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
        self.bytes
            .extend_from_slice(&chunk[chunk.len().saturating_sub(self.limit)..]);
        self.bytes
            .drain(..self.bytes.len().saturating_sub(self.limit));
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

    /// As `spawn`, with a marker that `end_marked` can find it by later. Stream 0 is its output, and 1 its errors.
    pub fn spawn_marked(mut command: Command, marker: u64) -> io::Result<Self> {
        own_group(&mut command).env(marker_name(marker), "1");
        let mut child = Self::spawn_in_foreground(command)?;
        child.marker = Some(marker_name(marker));
        Ok(child)
    }

    /// For a program that may prompt on the terminal. Stream 0 is its output, and 1 its errors.
    pub fn spawn_in_foreground(mut command: Command) -> io::Result<Self> {
        let ((out, out_writer), (err, err_writer)) = (io::pipe()?, io::pipe()?);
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
        mut sink: impl FnMut(usize, &[u8]),
    ) -> io::Result<Exit> {
        let (limits, started) = (limits.into(), Instant::now());
        let mut buffer = vec![0; 64 * 1024];
        let mut nap = Duration::from_micros(50);
        let exit = loop {
            if self.pipes.iter().any(Option::is_some) {
                self.read(TICK, &mut buffer, &mut sink)?;
            } else {
                std::thread::sleep(nap);
                nap = (nap * 2).min(TICK);
            }
            if self.interrupts.seen() {
                break Exit::Interrupted;
            } else if let Some(status) = self.child.try_wait()? {
                break status.code().map_or(Exit::Signal, Exit::Code);
            } else if started.elapsed() >= limits.time {
                break Exit::TimedOut;
            } else if (limits.stop)() {
                break Exit::Stopped;
            }
        };
        if matches!(exit, Exit::TimedOut | Exit::Interrupted | Exit::Stopped) {
            self.signal_tree(Signal::TERM);
            let asked = Instant::now();
            while self.child.try_wait()?.is_none() && asked.elapsed() < GRACE {
                self.read(TICK, &mut buffer, &mut sink)?;
            }
            self.signal_tree(Signal::KILL);
        }
        // Only what is in the pipes now: something that the child left running could write for ever.
        for _ in 0..32 {
            if !self.read(Duration::ZERO, &mut buffer, &mut sink)? {
                break;
            }
        }
        Ok(exit)
    }

    /// Whether any stream had something.
    fn read(
        &mut self,
        patience: Duration,
        buffer: &mut [u8],
        sink: &mut impl FnMut(usize, &[u8]),
    ) -> io::Result<bool> {
        let mut polled: Vec<PollFd> = self
            .pipes
            .iter()
            .flatten()
            .map(|pipe| PollFd::new(pipe, PollFlags::IN))
            .collect();
        match poll(&mut polled, Timespec::try_from(patience).ok().as_ref()) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready: Vec<bool> = polled
            .iter()
            .map(|pipe| !pipe.revents().is_empty())
            .collect();
        let open = self
            .pipes
            .iter_mut()
            .enumerate()
            .filter(|(_, pipe)| pipe.is_some());
        for ((stream, pipe), _) in open.zip(&ready).filter(|(_, ready)| **ready) {
            match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(buffer))? {
                0 => *pipe = None,
                length => sink(stream, &buffer[..length]),
            }
        }
        Ok(ready.contains(&true))
    }

    fn signal_tree(&self, signal: Signal) {
        let pid = Pid::from_child(&self.child);
        // Any of them may be gone already.
        if self.marker.is_some() {
            let _ = kill_process_group(pid, signal);
        }
        for process in self
            .marker
            .iter()
            .flat_map(|marker| marked(marker))
            .chain([pid])
        {
            let _ = kill_process(process, signal);
        }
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

/// It must differ from that of every other loopx on this machine, so it never comes from a seed.
pub fn new_marker() -> u64 {
    getrandom::u64().unwrap_or(std::process::id().into())
}

fn marker_name(marker: u64) -> String {
    format!("LOOPX_RUN_{marker:016X}")
}

/// Ends whatever is left of a child that an earlier loopx started with this marker.
pub fn end_marked(marker: u64) {
    for process in marked(&marker_name(marker)) {
        let _ = kill_process(process, Signal::KILL);
    }
}

/// The processes that inherited a marker. Found on Linux only.
fn marked(marker: &str) -> impl Iterator<Item = Pid> {
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(move |entry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let environment = std::fs::read(entry.path().join("environ")).ok()?;
            environment
                .split(|byte| *byte == 0)
                .any(|variable| variable.starts_with(marker.as_bytes()))
                .then_some(pid)
        })
}
