//! Lines at the foot of a terminal that say what is going on now. Elsewhere they draw nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::model::printable;

const SPINNER_FRAME: Duration = Duration::from_millis(150);

/// The lines stand in the order of their numbers, and are cleared when this is dropped.
#[derive(Default)]
pub struct LiveLines {
    all: MultiProgress,
    lines: BTreeMap<u32, ProgressBar>,
}

impl LiveLines {
    /// Returns whether the line can be seen.
    pub fn show(&mut self, number: u32, text: &str) -> bool {
        let line = self.line(number, "{spinner} {wide_msg}");
        line.set_message(printable(text).to_string());
        if !line.is_hidden() {
            line.enable_steady_tick(SPINNER_FRAME);
        }
        !line.is_hidden()
    }

    /// Shows a line that stands still, and so costs nothing.
    pub fn rest(&mut self, number: u32, text: &str) {
        let line = self.line(number, "  {wide_msg:.dim}");
        line.disable_steady_tick();
        line.set_message(text.to_owned());
    }

    pub fn remove(&mut self, number: u32) {
        if let Some(line) = self.lines.remove(&number) {
            line.finish_and_clear();
            self.all.remove(&line);
        }
    }

    /// Lets `print` write above the lines.
    pub fn above(&self, print: impl FnOnce()) {
        self.all.suspend(print);
    }

    fn line(&mut self, number: u32, template: &str) -> &ProgressBar {
        let position = self.lines.range(..number).count();
        let line = self.lines.entry(number).or_insert_with(|| {
            let line = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
            self.all.insert(position, line)
        });
        let style = ProgressStyle::with_template(template);
        line.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        line
    }
}
