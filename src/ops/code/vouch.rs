//! `vouch`: the owner accounts for commits that no turn made. The rule is in `kernel::code::vouch`.

use serde::{Deserialize, Serialize};

use crate::kernel::code::vouch::{self, MAX_COMMITS, VOUCH};
use crate::kernel::{Draft, Refusal};
use crate::model::{Change, GoalId, Oid, Op, RepoPath, Text, counted, excerpt, listed};
use crate::ops::code::review::resolve;
use crate::ops::{Context, Response, Result, Transition};
use crate::store::Snapshot;
use crate::view::render::{Wording, Words};

const MAX_PATHS_NAMED: usize = 50;

#[derive(Debug, Serialize)]
pub struct VouchRequest {
    /// Commits, and ranges such as `main..HEAD`.
    pub revisions: Vec<String>,
    pub reason: Text,
}

/// It is stored under idempotency keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct VouchResponse {
    pub goal_id: GoalId,
    pub commits: Vec<Oid>,
    /// The first of the paths that they changed.
    pub paths: Vec<RepoPath>,
    pub total_paths: usize,
}

pub fn vouch(ctx: &Context, request: &VouchRequest) -> Result<Response<VouchResponse>> {
    let written = ctx.write(request)?;
    Ok(Response::wrote(ctx, &written, written.value.clone()))
}

/// The commits that the owner named, and what each of them changed.
pub struct NamedCommits {
    goal_id: GoalId,
    commits: Vec<Oid>,
    changes: Vec<Change>,
}

impl Transition for VouchRequest {
    type Observed = NamedCommits;
    type Outcome = VouchResponse;

    fn op(&self) -> Op {
        Op::Vouch
    }

    fn observe(&self, ctx: &Context, snapshot: &Snapshot) -> Result<NamedCommits> {
        ctx.caller.require_owner(VOUCH)?;
        let goal_id = ctx.goal(snapshot)?.goal.id.clone();
        let mut commits = vec![];
        for revision in &self.revisions {
            for commit in commits_of(ctx, revision)? {
                if !commits.contains(&commit) {
                    commits.push(commit);
                }
            }
        }
        let changes = ctx.workspace()?.changes_in(&commits)?;
        Ok(NamedCommits {
            goal_id,
            commits,
            changes,
        })
    }

    fn decide(&self, draft: &mut Draft, named: &NamedCommits) -> Result<VouchResponse, Refusal> {
        let tx = &mut draft.within(&named.goal_id)?;
        vouch::vouch(tx, &named.commits, &named.changes, &self.reason)?;
        let mut paths: Vec<RepoPath> = named.changes.iter().map(|it| it.path.clone()).collect();
        paths.sort();
        paths.dedup();
        let total_paths = paths.len();
        paths.truncate(MAX_PATHS_NAMED);
        Ok(VouchResponse {
            goal_id: named.goal_id.clone(),
            commits: named.commits.clone(),
            paths,
            total_paths,
        })
    }
}

/// For a range that is too long, this gives one commit more than a vouch may hold.
fn commits_of(ctx: &Context, revision: &str) -> Result<Vec<Oid>> {
    let Some((from, to)) = revision.split_once("..") else {
        return Ok(vec![resolve(ctx, "REV", revision)?]);
    };
    let end = |name: &str| resolve(ctx, "REV", if name.is_empty() { "HEAD" } else { name });
    let workspace = ctx.workspace()?;
    let commits = workspace.commits_between(&end(from)?, &end(to)?, MAX_COMMITS + 1)?;
    if commits.is_empty() {
        let range = excerpt(revision, 100);
        let problem = format!("`{range}` holds no commit; the older end of a range comes first");
        return Err(Refusal::invalid(problem).into());
    }
    Ok(commits)
}

impl Wording for VouchResponse {
    fn words(&self) -> Words {
        let commits = counted(self.commits.len(), "commit");
        let mut line = format!(
            "Vouched for {commits}, with changes to {}",
            counted(self.total_paths, "path")
        );
        if (1..=MAX_PATHS_NAMED).contains(&self.total_paths) {
            line += &format!(": {}", listed(&self.paths, 5));
        }
        line.into()
    }
}
