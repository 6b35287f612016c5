//! Whether an agent has resolved a conflict, or only thrown one side away.

use crate::kernel::code::presence::{Comparer, Fate};
use crate::model::{Change, Content, RepoPath};

/// A file that both the branch and a todo's work have changed.
pub struct Conflict<'a> {
    pub path: &'a RepoPath,
    pub base: Option<Content>,
    pub on_tip: Option<Content>,
    pub in_work: Option<Content>,
    /// The work is other people's commits, which the todo merges.
    pub is_of_merge: bool,
}

impl Conflict<'_> {
    /// Whether `resolved` is one side whole, with nothing of the other. An agent may give up its
    /// own side, since the checks and the rule of completion judge what is left of its todo.
    pub fn drops_a_side(&self, resolved: &Option<Content>, lines: Comparer) -> bool {
        let lacks = |side: &Option<Content>| {
            let change = Change {
                path: self.path.clone(),
                before: self.base.clone(),
                after: side.clone(),
            };
            lines.fate(&change, resolved.as_ref()) != Fate::Present
        };
        if *resolved == self.in_work {
            return lacks(&self.on_tip);
        }
        self.is_of_merge && *resolved == self.on_tip && lacks(&self.in_work)
    }
}

#[cfg(test)]
mod tests {
    use super::Conflict;
    use crate::kernel::code::presence::tests::{COMPARER, change, file};

    #[test]
    fn a_side_is_dropped_only_if_nothing_of_it_is_left() {
        let path = change("f", "", "a").path;
        for (in_work, resolved, is_of_merge, expected) in [
            ("a/own", "a/landed/own", false, false),
            ("a/own", "a/both", false, false),
            ("a/own", "a/own", false, true),
            ("a/own/landed", "a/own/landed", false, false),
            ("a/own", "a/landed", false, false),
            ("a/own", "a/landed", true, true),
        ] {
            let conflict = Conflict {
                path: &path,
                base: file("a"),
                on_tip: file("a/landed"),
                in_work: file(in_work),
                is_of_merge,
            };
            let found = conflict.drops_a_side(&file(resolved), COMPARER);
            assert_eq!(found, expected, "{in_work} resolved as {resolved}");
        }
    }
}
