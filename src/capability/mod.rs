//! Workflows: plug-ins that drive one goal by adding its next todos and gates.
//!
//! Users call a workflow a "capability", as in `loopx capability start`. In code, `Capability` is
//! only something that an agent has, such as a GPU.
//!
//! At each poll, a workflow looks at the goal and the outside through a read-only `view`, and
//! returns proposals. The kernel accepts those with an agent's authority, or refuses them. That is
//! the only way in which a workflow changes the state.
//!
//! Read `workflow` first, and then `pr_review` as an example. `extension` runs a workflow that is
//! a program of the user's. `pull_request` publishes a goal's work, for `issue_fix` and for the goal
//! flag `--pull-request`. `provider` talks to outside services, and `ops` has the use cases.
//!
//! To add a built-in workflow, implement `BuiltInWorkflow` in a new module, name it in
//! [`BUILT_IN`], and give it a subcommand in `cli/capability/start.rs`.

pub mod benchmark;
pub mod extension;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod goal_template;
pub mod issue_fix;
mod milestone;
pub mod ops;
pub mod pr_review;
pub mod provider;
mod pull_request;
mod untrusted;
mod view;
mod workflow;

use self::workflow::Registration;
pub use self::workflow::Workflow;

/// The built-in workflows, in the order of `capability list`.
const BUILT_IN: &[Registration] = &[
    Registration::of::<benchmark::Benchmark>(),
    Registration::of::<issue_fix::IssueFix>(),
    Registration::of::<pr_review::PrReview>(),
];

/// The built-in workflow of this name. Any other name is taken for an extension's.
fn built_in(name: &str) -> Option<&'static Registration> {
    BUILT_IN.iter().find(|workflow| workflow.name == name)
}

pub fn is_built_in(name: &str) -> bool {
    built_in(name).is_some()
}
