//! How much a host may do in a goal's hosted turns. Each host's module puts it in that host's terms.

use crate::model::word_enum;

word_enum! {
    /// The least comes first.
    #[derive(Default)]
    Access {
        /// Edit files, and run the owner's checks and allowed commands.
        #[default]
        Edits = "edits",
        /// Run any command inside the host's own sandbox, with the network and the package caches.
        Sandbox = "sandbox",
        /// Run anything, with no sandbox. It is meant for a container that will be thrown away.
        Full = "full",
    }
}

impl Access {
    /// What it lets a host do, as the end of a sentence.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Edits => "edit files, and run the checks and the allowed commands",
            Self::Sandbox => "run any command, inside its own sandbox, with the network",
            Self::Full => "run any command as you, with no sandbox",
        }
    }
}
