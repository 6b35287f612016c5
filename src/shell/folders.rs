//! The folder in which each command of a line would run.

use std::rc::Rc;

use crate::shell::path::{Site, join};
use crate::shell::variables::{MAX_PATH_BYTES, UNKNOWN, Variables};

pub(super) struct Folders {
    current: Rc<str>,
    /// The folder of each shell around the current one, the outermost first.
    of_outer_shells: Vec<Rc<str>>,
    /// The folders that `pushd` has left.
    pushed: Vec<Rc<str>>,
}

impl Folders {
    pub fn starting_in(folder: Rc<str>) -> Self {
        Self {
            current: folder,
            of_outer_shells: vec![],
            pushed: vec![],
        }
    }

    pub fn current(&self) -> Rc<str> {
        self.current.clone()
    }

    /// Leaves the subshells that lie deeper than `shared_depth`, and enters new ones up to `depth`.
    pub fn move_to_shell(&mut self, shared_depth: usize, depth: usize) {
        if let Some(outer) = self.of_outer_shells.get(shared_depth) {
            self.current = outer.clone();
        }
        self.of_outer_shells.truncate(shared_depth);
        self.of_outer_shells.resize(depth, self.current());
    }

    /// Takes note of a command that changes the folder.
    pub fn follow(
        &mut self,
        program: &str,
        arguments: &[String],
        site: &Site,
        variables: &Variables,
    ) {
        if program == "pushd" {
            self.pushed.push(self.current());
        }
        match program {
            "cd" | "pushd" => {
                self.current = change_folder(site, &self.current, arguments, variables)
            }
            "popd" => self.current = self.pushed.pop().unwrap_or(UNKNOWN.into()),
            _ => {}
        }
    }
}

/// The folder after `cd` with these arguments. If there could be several, one outside the worktree
/// stands for them all.
fn change_folder(
    site: &Site,
    folder: &str,
    arguments: &[String],
    variables: &Variables,
) -> Rc<str> {
    let target = arguments.iter().find(|word| !word.starts_with('-'));
    let targets = variables.expand(target.map_or("~", String::as_str), folder);
    let next = targets
        .iter()
        .map(|target| join(folder, target))
        .filter(|next| next.len() <= MAX_PATH_BYTES)
        .min_by_key(|next| (site.contains(next), site.is_temporary(next)));
    next.as_deref().unwrap_or(UNKNOWN).into()
}
