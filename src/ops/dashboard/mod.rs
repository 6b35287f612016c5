//! What the dashboard asks for: its page, and the answer to a gate from the page's form.

pub mod answer;
pub mod page;
