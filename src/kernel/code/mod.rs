//! Rules about changes to the project's code. They compare contents, and never run git.
//!
//! `scope` judges what one turn changed against what it may change. `work` and `presence` say
//! whether earlier work is still there. The rest serve a review of
//! finished work: `recorded` puts turns together from the state, `coverage` follows their edits for
//! one path, `review` judges a whole range, and `test_paths` says which paths the checks depend on.
//! `blame` finds the turn behind each line of a file.
//! `assertions` finds what tests have lost, `environment` the variables that change what a check
//! runs, and `vouch` lets the owner account for commits that no turn made.

pub mod assertions;
pub mod blame;
pub mod coverage;
pub mod environment;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod presence;
pub mod recorded;
pub mod review;
pub mod scope;
pub mod test_files;
pub mod test_paths;
pub mod vouch;
pub mod work;
