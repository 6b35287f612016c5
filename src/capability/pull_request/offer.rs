//! An offer: the gate that asks the owner to push the work.
//!
//! The pull request's description is the goal's review packet, between two marks. Each later push
//! rewrites what is between them, and leaves whatever people have written around it.

use serde_json::Value;

use crate::capability::provider::github::Pull;
use crate::capability::pull_request::key::PullKey;
use crate::capability::pull_request::{PullTarget, count_offers};
use crate::capability::view::WorkflowView;
use crate::kernel::GoalState;
use crate::kernel::gate::Question;
use crate::kernel::goal::workflow::WorkflowProposal;
use crate::model::{Code, FaultKind, Oid, ProviderFault, Text, counted};
use crate::ops::Result;

/// The mark before the packet is a comment of these words and the packet's commit.
const PACKET_START: &str = "<!-- loopx ";
const PACKET_END: &str = "<!-- /loopx -->";

/// Finished work, and what is known of where it is to go.
pub struct Offer<'a> {
    goal: &'a GoalState,
    target: &'a PullTarget,
    pull: Option<&'a Pull>,
    /// As it was given to `follow`.
    work: Value,
    code: &'a Code,
    commit: &'a Oid,
    /// How many commits the code adds to the base. None if this clone lacks the base.
    commits_ahead: Option<usize>,
}

/// How a commit gets to GitHub.
struct Publication {
    /// The end of the gate's first sentence.
    purpose: String,
    command: String,
    readback: String,
}

impl<'a> Offer<'a> {
    pub fn new(
        view: WorkflowView<'a>,
        target: &'a PullTarget,
        pull: Option<&'a Pull>,
        work: Value,
        code: &'a Code,
    ) -> Result<Self> {
        let Some(commit) = &code.at.head else {
            let detail = "nothing is committed, so there is nothing to push";
            return Err(ProviderFault::new(FaultKind::Refused, detail).into());
        };
        let context = view.context();
        let mut commits_ahead = None;
        if let Some(base) = context.resolve(&target.tracking) {
            commits_ahead = Some(context.worktree()?.count_commits(&base, commit)?);
        }
        Ok(Self {
            goal: view.goal,
            target,
            pull,
            work,
            code,
            commit,
            commits_ahead,
        })
    }

    pub fn adds_nothing(&self) -> bool {
        self.commits_ahead == Some(0)
    }

    /// What takes the place of a push if the pull request stands at this commit.
    ///
    /// Under `--push-branch` it always does. That grant does not cover the description, so the owner
    /// is asked about that alone.
    pub fn if_pushed_already(&self) -> Result<Option<WorkflowProposal>> {
        let Some(pull) = self.pull.filter(|pull| pull.head.sha == *self.commit) else {
            return Ok(None);
        };
        let mut proposal = self.record("the todos are done, and there is nothing new to push");
        let is_current = has_mark(pull, &self.start_mark());
        if self.goal.goal.push_branch.is_some()
            && !is_current
            && let Some(command) = self.rewrite_description(pull)
        {
            let text = format!(
                "Update the review packet in the description of pull request #{} to {}, which is \
                 pushed already?",
                pull.number,
                self.commit.short()
            );
            proposal.gate = Some(Question {
                command: Some(command.parse()?),
                ..Text::clipped(&text).into()
            });
        }
        Ok(Some(proposal))
    }

    /// Asks the owner for the push. `assurance` says why the code is thought to be ready.
    ///
    /// The gate's command names its commit, so an approval pushes that one wherever HEAD is by then.
    pub fn ask(&self, assurance: &str) -> Result<WorkflowProposal> {
        let Publication {
            purpose,
            command,
            readback,
        } = match self.pull {
            Some(pull) => self.update_pull(pull),
            None => self.open_pull(),
        };
        let remote = &self.target.remote;
        let branch = &self.target.head.branch;
        let commit = self.commit.short();
        let mut text = format!("Push {commit} to {branch} on {remote}, {purpose}?");
        if let Some(count) = self.commits_ahead {
            let commits = counted(count, "commit");
            text += &format!("\nIt is {commits} ahead of {}.", self.target.tracking);
        }
        text += &format!("\n{assurance}");
        let gate = Question {
            command: Some(command.parse()?),
            readback: Some(readback.parse()?),
            ..Text::clipped(&text).into()
        };
        Ok(WorkflowProposal {
            gate: Some(gate),
            ..self.record(&format!("{commit} is ready to be pushed"))
        })
    }

    /// Records that the work done so far has been dealt with.
    fn record(&self, summary: &str) -> WorkflowProposal {
        let number = count_offers(self.goal) + 1;
        WorkflowProposal {
            data: self.work.clone(),
            code: Some(self.code.clone()),
            ..WorkflowProposal::new(PullKey::Offer(number), summary)
        }
    }

    fn open_pull(&self) -> Publication {
        let PullTarget {
            repo,
            head,
            base,
            title,
            ..
        } = self.target;
        let mut print_body = self.print_packet();
        if let Some(issue) = self.target.fixes {
            print_body = format!("printf 'Fixes #{issue}\\n\\n' && {print_body}");
        }
        let create = repo.create_pull(head, base, title, &print_body);
        Publication {
            purpose: format!("and open a pull request into {base} of {repo}"),
            command: format!("{} && {create}", self.push()),
            readback: repo.pull_exists(head, self.commit),
        }
    }

    /// The readback looks only for the push. A description that is behind is no failure.
    fn update_pull(&self, pull: &Pull) -> Publication {
        let remote = &self.target.remote;
        let branch = &self.target.head.branch;
        let commit = self.commit;
        let mut command = self.push();
        if let Some(rewrite) = self.rewrite_description(pull) {
            command += &format!(" && {rewrite}");
        }
        Publication {
            purpose: format!("to update pull request #{}", pull.number),
            command,
            readback: format!(
                "found=$(git ls-remote {remote} refs/heads/{branch}) || exit 75; \
                 echo \"$found\" | grep -q ^{commit}"
            ),
        }
    }

    fn push(&self) -> String {
        let remote = &self.target.remote;
        let branch = &self.target.head.branch;
        format!("git push {remote} {}:refs/heads/{branch}", self.commit)
    }

    /// None if the description has no packet of loopx's, and so is somebody else's.
    fn rewrite_description(&self, pull: &Pull) -> Option<String> {
        if !has_mark(pull, PACKET_START) || !has_mark(pull, PACKET_END) {
            return None;
        }
        let repo = &self.target.repo;
        let marks = (PACKET_START, PACKET_END);
        Some(repo.replace_in_description(pull.number, marks, &self.print_packet()))
    }

    /// The command that prints the packet with its marks.
    fn print_packet(&self) -> String {
        let goal_id = &self.goal.goal.id;
        let base = &self.target.tracking;
        let commit = self.commit;
        format!(
            "echo '{}' && loopx review-packet -g {goal_id} --base {base} --head {commit} && echo \
             && echo '{PACKET_END}'",
            self.start_mark()
        )
    }

    fn start_mark(&self) -> String {
        format!("{PACKET_START}{} -->", self.commit.short())
    }
}

/// A mark counts only at the start of a line, since the packet quotes the commands that write them.
fn has_mark(pull: &Pull, mark: &str) -> bool {
    let description = pull.body.as_deref().unwrap_or_default();
    description.lines().any(|line| line.starts_with(mark))
}
