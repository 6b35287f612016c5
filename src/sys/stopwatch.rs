//! Measuring a child's time without the time for which the machine slept, or loopx was stopped.

use std::time::{Duration, Instant, SystemTime};

/// It is ticked many times a second, so a gap as long as this means that nothing ran.
const LONGEST_GAP: Duration = Duration::from_secs(2);

pub struct Stopwatch {
    awake: Duration,
    has_slept: bool,
    last_tick: Instant,
    /// The monotonic clock may stand still while the machine is suspended, and this one does not.
    last_tick_by_wall: SystemTime,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self {
            awake: Duration::ZERO,
            has_slept: false,
            last_tick: Instant::now(),
            last_tick_by_wall: SystemTime::now(),
        }
    }

    pub fn tick(&mut self) {
        let gap = self.last_tick.elapsed();
        let gap_by_wall = self.last_tick_by_wall.elapsed().unwrap_or_default();
        self.last_tick = Instant::now();
        self.last_tick_by_wall = SystemTime::now();
        if gap.max(gap_by_wall) < LONGEST_GAP {
            self.awake += gap;
        } else {
            self.has_slept = true;
        }
    }

    pub fn awake(&self) -> Duration {
        self.awake
    }

    pub fn has_slept(&self) -> bool {
        self.has_slept
    }
}
