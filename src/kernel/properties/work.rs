//! The kinds of work, good and bad, with which the random calls end their turns.

use crate::kernel::code::work::UndoneWork;
use crate::kernel::properties::PROTECTED;
use crate::kernel::testing::{World, edit, parsed};
use crate::kernel::turn::settle::{ObservedWork, TurnReport};
use crate::model::{Change, Fact, TodoId};

/// What a turn has done to its worktree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    Nothing,
    /// Nothing, and it says that no change is needed.
    NoChange,
    InScope,
    OutOfScope,
    Protected,
    /// It is in scope, and takes a finished todo's work away.
    Undoing,
}

impl Work {
    pub fn path(self) -> Option<&'static str> {
        match self {
            Self::Nothing | Self::NoChange => None,
            Self::InScope | Self::Undoing => Some("src/app.css"),
            Self::OutOfScope => Some("docs/guide.md"),
            Self::Protected => Some(PROTECTED),
        }
    }

    pub fn observed(self, world: &World, id: TodoId) -> ObservedWork {
        let mut diff = world.turn_diff(id, self.path().as_slice());
        if self == Self::Undoing {
            let restore = diff.changes.iter().map(Change::reversed).collect();
            diff.undone.push(UndoneWork {
                todo: Some(id),
                restore,
            });
        }
        let mut work = ObservedWork::of(diff);
        let path = edit("README.md").path;
        work.facts.push(Fact::File { path });
        work
    }

    pub fn report(self, complete: bool) -> TurnReport {
        TurnReport {
            complete,
            no_change: (self == Self::NoChange).then(|| parsed("It is so already")),
            ..TurnReport::default()
        }
    }
}
