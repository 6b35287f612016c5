//! A host at work: its output goes to its session and its log, and its limits are watched.
//!
//! A host that must stop is first interrupted, so that it can still report its usage, then
//! terminated, and then killed.

use std::io::{self, Write};
use std::process::ChildStdin;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use crate::host::run::log::TurnLog;
use crate::host::run::output::{CapturedOutput, MAX_OUTPUT_BYTES};
use crate::host::run::{
    FinishedProcess, HostControl, HostEvent, HostTurn, Outbox, RawResult, ReportedUsage, Session,
};
use crate::kernel::turn::hosted::{Fault, HostDenial, HostFailure, MAX_DENIALS};
use crate::model::{Usage, excerpt};
use crate::sys::process::{Exit, Stream, Supervised};

/// How often the runner hears of the host, and is asked whether to go on.
const CHECK_IN_EVERY: Duration = Duration::from_millis(250);
/// How long a host has to stop by itself once it has been interrupted.
const INTERRUPT_GRACE: Duration = Duration::from_secs(2);
/// How long a host may stay after it has answered.
const EXIT_GRACE: Duration = Duration::from_secs(3);
/// How much of a tool call goes into the log, and of any line into the runner's report.
const LINE_CHARS: usize = 300;

/// What a host's events add up to.
#[derive(Default)]
pub(super) struct Heard {
    pub conversation: Option<String>,
    pub usage: Option<ReportedUsage>,
    pub denials: Vec<HostDenial>,
    pub last_line: String,
}

pub(super) enum HostEnd {
    /// By itself, with this code, or with none if by a signal.
    Exited(Option<i32>),
    CutOff(HostFailure),
}

pub(super) struct RunningHost<'a> {
    turn: &'a HostTurn<'a>,
    session: &'a mut dyn Session,
    input: Option<Sender<String>>,
    output: CapturedOutput,
    log: TurnLog,
    pub heard: Heard,
}

impl<'a> RunningHost<'a> {
    pub fn new(
        turn: &'a HostTurn<'a>,
        session: &'a mut dyn Session,
        stdin: Option<ChildStdin>,
    ) -> Self {
        Self {
            turn,
            session,
            input: stdin.map(write_in_background),
            output: CapturedOutput::new(),
            log: TurnLog::open(&turn.ctx.store.local, turn.input.turn),
            heard: Heard::default(),
        }
    }

    pub fn run_to_end(
        &mut self,
        child: &mut Supervised,
        control: &mut HostControl,
    ) -> io::Result<HostEnd> {
        let ended = self.watch(child, control)?;
        if matches!(ended, HostEnd::CutOff(_)) {
            let is_asked = self.with_session(|session, out| session.cancel(out));
            if !is_asked {
                child.interrupt();
            }
            let asked = Instant::now();
            while asked.elapsed() < INTERRUPT_GRACE
                && child.is_still_running(&mut |stream, chunk| self.read(stream, chunk))?
            {
            }
        }
        child.end(&mut |stream, chunk| self.read(stream, chunk))?;
        Ok(ended)
    }

    fn watch(&mut self, child: &mut Supervised, control: &mut HostControl) -> io::Result<HostEnd> {
        self.with_session(|session, out| session.poll(out));
        let mut last_check_in = Duration::ZERO;
        let mut last_output = Duration::ZERO;
        loop {
            let bytes_before = self.output.total_bytes;
            match child.step(&mut |stream, chunk| self.read(stream, chunk))? {
                Some(Exit::Code(code)) => return Ok(HostEnd::Exited(Some(code))),
                Some(Exit::Signal) => return Ok(HostEnd::Exited(None)),
                Some(Exit::Interrupted | Exit::TimedOut | Exit::Stopped) => {
                    return Ok(HostEnd::CutOff(HostFailure::new(
                        Fault::Interrupted,
                        "the host was stopped",
                    )));
                }
                None => {}
            }
            let awake = child.stopwatch.awake();
            if self.output.total_bytes > bytes_before {
                last_output = awake;
            }
            if let Some(failure) = self.passed_limit(awake, awake - last_output) {
                return Ok(HostEnd::CutOff(failure));
            }
            if awake - last_check_in >= CHECK_IN_EVERY {
                last_check_in = awake;
                self.with_session(|session, out| session.poll(out));
                if let Some(why) = (control.check_in)(&self.heard.last_line, self.usage()) {
                    return Ok(HostEnd::CutOff(HostFailure::new(Fault::Interrupted, why)));
                }
            }
        }
    }

    fn passed_limit(&self, awake: Duration, silence: Duration) -> Option<HostFailure> {
        let settings = self.turn.settings;
        let timed_out = |detail: String| Some(HostFailure::new(Fault::TimedOut, detail));
        if awake >= settings.timeout.duration() {
            return timed_out(format!("the host was ended after {}", settings.timeout));
        }
        if let Some(limit) = settings.idle_limit().filter(|it| silence >= it.duration()) {
            return timed_out(format!("the host was ended after {limit} of silence"));
        }
        if self.output.total_bytes > MAX_OUTPUT_BYTES {
            let detail = format!(
                "the host was ended after {} MB of output",
                MAX_OUTPUT_BYTES >> 20
            );
            return Some(HostFailure::new(Fault::TooMuchOutput, detail));
        }
        if !self.session.has_answered() {
            let why = self.turn.input.allowance.passed_by(self.usage())?;
            return Some(HostFailure::new(Fault::CostLimit, why));
        }
        if settings.profile().reports_steps && silence >= EXIT_GRACE {
            return timed_out("the host answered, and did not exit".to_owned());
        }
        None
    }

    fn usage(&self) -> Usage {
        let reported = self.heard.usage;
        reported.map_or(Usage::unknown(), |usage| {
            usage.since(self.turn.total_before)
        })
    }

    fn read(&mut self, stream: Stream, chunk: &[u8]) {
        // A host that reports its steps prints only diagnostics there, which are logged if it fails.
        if stream == Stream::Stderr && !self.turn.settings.profile().reports_steps {
            let text = String::from_utf8_lossy(chunk);
            self.log.write(&text);
            self.note_last_line(&text);
        }
        let lines = self.output.push(stream, chunk);
        if !lines.is_empty() {
            self.with_session(|session, out| session.read(&lines, out));
        }
    }

    /// Takes one step of the session, and deals with all that it gives.
    fn with_session<T>(&mut self, step: impl FnOnce(&mut dyn Session, &mut Outbox) -> T) -> T {
        let mut out = Outbox::default();
        let value = step(self.session, &mut out);
        for event in out.events {
            self.hear(event);
        }
        if let Some(input) = &self.input {
            for message in out.messages {
                // A host that has closed its input is about to exit, and its exit says why.
                let _ = input.send(format!("{message}\n"));
            }
        }
        if self.session.has_answered() {
            self.input = None;
        }
        value
    }

    fn hear(&mut self, event: HostEvent) {
        let line = match event {
            HostEvent::Said(text) => text,
            HostEvent::Did(what) => format!("> {}", excerpt(&what, LINE_CHARS)),
            HostEvent::Denied(denial) => {
                let line = format!("! denied: {}", denial.what);
                let denials = &mut self.heard.denials;
                if !denials.contains(&denial) {
                    denials.push(denial);
                    // Those that more access would lift are the ones to keep.
                    denials.sort_by_key(|denial| denial.needs.is_none());
                    denials.truncate(MAX_DENIALS);
                }
                line
            }
            HostEvent::Used(usage) => {
                self.heard.usage = Some(usage);
                return;
            }
            HostEvent::Conversation(id) => {
                self.heard.conversation = Some(id);
                return;
            }
        };
        self.log.write(&line);
        self.note_last_line(&line);
    }

    fn note_last_line(&mut self, text: &str) {
        if let Some(line) = text.trim_end().lines().next_back() {
            self.heard.last_line = line.chars().take(LINE_CHARS).collect();
        }
    }

    pub fn result(&mut self, end: HostEnd) -> RawResult {
        let (exit_code, cut_off) = match end {
            HostEnd::Exited(exit_code) => (exit_code, None),
            HostEnd::CutOff(why) => (None, Some(why)),
        };
        let rest = self.output.take_rest();
        self.with_session(|session, out| session.read(&rest, out));
        self.with_session(|session, out| session.poll(out));
        let finished = FinishedProcess {
            exit_code,
            stdout: self.output.stdout.text(),
            stderr: self.output.stderr.text(),
            cut_off,
        };
        let mut result = self.with_session(|session, out| session.end(&finished, out));
        let was_stopped = finished
            .cut_off
            .as_ref()
            .is_some_and(|it| it.fault.is_a_stop());
        let has_failed = result.is_err() && !was_stopped;
        if has_failed && self.turn.settings.profile().reports_steps && !finished.stderr.is_empty() {
            self.log.write(&finished.stderr);
        }
        if let Some(cut_off) = finished.cut_off {
            // A host that hangs may have given its result, or said what it is waiting for.
            let says_more = result.as_ref().err().is_none_or(|it| it.fault.is_outage());
            if cut_off.fault != Fault::TimedOut || !says_more {
                result = Err(cut_off);
            }
        }
        result
    }
}

/// A host that does not read must not hold up the loop that watches it. Dropping the sender closes
/// the host's input.
fn write_in_background(mut stdin: ChildStdin) -> Sender<String> {
    let (sender, lines) = mpsc::channel::<String>();
    std::thread::spawn(move || {
        lines
            .iter()
            .try_for_each(|line| stdin.write_all(line.as_bytes()))
    });
    sender
}
