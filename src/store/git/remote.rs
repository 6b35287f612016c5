//! Naming the remote at which a state is shared. `fetch` and `push` talk to it.

use serde::{Deserialize, Serialize};

use crate::model::{Digest, Invalid, NextStep, Oid, Settings, Text};
use crate::store::{Repo, Result, STATE_REF, StoreError};

/// The ref that is used on a remote that takes only branches.
const BRANCH_REF: &str = "refs/heads/loopx/state";
/// The refs at which a clone looks for a state without being told.
pub(super) const USUAL_REFS: [&str; 2] = [STATE_REF, BRANCH_REF];

/// Where a clone shares its state. Clones name their remotes differently, so each keeps its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    /// A remote's name, or a URL.
    pub name: String,
    /// The ref on the remote that holds the state.
    #[serde(rename = "ref")]
    pub refname: String,
}

impl Remote {
    /// Checks a user's name and ref. The ref defaults to the state's own.
    pub fn new(name: &str, refname: Option<&str>) -> std::result::Result<Self, Invalid> {
        if name.is_empty() || name.starts_with('-') || name.contains(char::is_control) {
            return Err(Invalid::not(name, "a remote's name or URL"));
        }
        let refname = refname.unwrap_or(STATE_REF);
        if !refname.starts_with("refs/") || gix::validate::reference::name(refname.into()).is_err()
        {
            let expected = "a full ref name, such as refs/loopx/team";
            return Err(Invalid::not(refname, expected));
        }
        Ok(Self {
            name: name.to_owned(),
            refname: refname.to_owned(),
        })
    }

    /// The ref for a remote that takes only branches.
    pub fn branch_ref() -> &'static str {
        BRANCH_REF
    }

    /// Whether another clone finds the ref without being told.
    pub fn has_usual_ref(&self) -> bool {
        USUAL_REFS.contains(&self.refname.as_str())
    }

    /// Its name for messages, without any password that a URL holds.
    pub fn label(&self) -> Text {
        Text::clipped(&self.name)
    }

    /// Its name and its ref, for messages.
    pub fn describe(&self) -> String {
        format!("{} at {}", self.label(), self.refname)
    }

    /// Fails if these settings, which are those of its tip, say that the owner has left it.
    pub fn refuse_if_left(&self, settings: &Settings) -> Result<()> {
        let sharing = settings.sharing.as_ref();
        let Some(destination) = sharing.and_then(|sharing| sharing.moved_to.as_ref()) else {
            return Ok(());
        };
        let name = destination.remote.clone().unwrap_or_else(|| self.label());
        Err(StoreError::RemoteMoved {
            from: self.describe(),
            to: Self {
                name: name.to_string(),
                refname: destination.refname.clone(),
            },
        })
    }

    /// The step that connects to this remote's state, whose first commit is `root`.
    pub fn connect_step(&self, root: &Oid) -> NextStep {
        let refname = if self.has_usual_ref() {
            None
        } else {
            Some(self.refname.clone())
        };
        NextStep::ConnectToRoot {
            remote: self.label().to_string(),
            refname,
            root: root.clone(),
        }
    }

    /// The local ref where a fetch puts the remote's tip. A fetch never writes the state ref, which
    /// takes only verified commits.
    pub fn tracking_ref(&self) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        let name = if self.name.chars().all(is_plain) {
            self.name.clone()
        } else {
            Digest::of(self.name.as_bytes()).hex()[..12].to_owned()
        };
        format!("refs/loopx/remotes/{name}/state")
    }

    /// The error for when it cannot be reached.
    pub fn unavailable(&self, problem: Text) -> StoreError {
        // git takes a name that it does not know for a path, and repeats it.
        let is_unknown = format!("'{}' does not appear to be a git repository", self.name);
        if problem.contains(&is_unknown) && !self.name.contains(['/', ':']) {
            return StoreError::UnknownRemote(self.label());
        }
        StoreError::RemoteUnavailable {
            remote: self.label(),
            problem,
        }
    }
}

impl Repo {
    /// The repository's remotes, `origin` first.
    pub fn remote_names(&self) -> Result<Vec<String>> {
        let listing = self.git(["remote"]).text()?;
        let mut names: Vec<String> = listing.lines().map(str::to_owned).collect();
        names.sort_by_key(|name| name != "origin");
        Ok(names)
    }

    /// The address by which another clone can reach the remote, without any password. None for
    /// `origin`, which another clone has already.
    pub fn address_elsewhere(&self, remote: &Remote) -> Option<Text> {
        if remote.name == "origin" {
            return None;
        }
        let key = format!("remote.{}.url", remote.name);
        match self.git(["config", "--get", &key]).text() {
            Ok(url) => Some(Text::clipped(&url)),
            Err(_) => Some(remote.label()),
        }
    }
}
