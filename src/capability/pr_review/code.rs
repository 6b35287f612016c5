//! A pull request's commits: bringing them into the repository but not the worktree, and finding who wrote them.

use std::collections::{BTreeSet, HashSet};

use crate::capability::Step;
use crate::capability::provider::github::{Pull, Repo};
use crate::capability::provider::{Fault, call};
use crate::model::{AgentId, Code, CodeRef, Content, Evidence, Fact, FaultKind, RepoPath, Span};
use crate::ops::{Context, Result};

const TIME_LIMIT: Span = Span::minutes(5);

fn git(ctx: &Context, args: &[&str]) -> Result<Vec<u8>> {
    let output = call(ctx, ctx.store.repo.git(args).command, "", TIME_LIMIT)?;
    match output.code {
        0 => Ok(output.stdout),
        _ => Err(Fault::new(
            FaultKind::Failed,
            format!("git {} failed: {}", args[0], output.stderr),
        )
        .into()),
    }
}

/// The remote whose address ends in the repository's name, else `origin`.
fn remote(ctx: &Context, repo: &Repo) -> Result<String> {
    fn owner_and_name(address: &str) -> Vec<String> {
        address
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .rsplit(['/', ':'])
            .take(2)
            .map(str::to_lowercase)
            .collect()
    }
    let (listing, wanted) = (
        git(ctx, &["remote", "--verbose"])?,
        owner_and_name(&repo.to_string()),
    );
    let listing = String::from_utf8_lossy(&listing);
    let mut remotes = listing
        .lines()
        .filter_map(|line| line.strip_suffix(" (fetch)")?.split_once('\t'));
    Ok(remotes
        .find(|(_, address)| owner_and_name(address) == wanted)
        .map_or("origin", |(name, _)| name)
        .to_owned())
}

/// Fetches by id, so that a push meanwhile changes nothing. The refs only keep the commits from `git gc`.
pub fn fetch(ctx: &Context, repo: &Repo, pull: &Pull) -> Result<Code> {
    let (head, base, number) = (&pull.head.sha, &pull.base.sha, pull.number);
    let specs = [
        format!("+{head}:refs/pull-reviews/{number}/head"),
        format!("+{base}:refs/pull-reviews/{number}/base"),
    ];
    let quietly = [
        "fetch",
        "--quiet",
        "--no-tags",
        "--no-write-fetch-head",
        "--no-recurse-submodules",
        "--no-auto-gc",
    ];
    git(
        ctx,
        &[
            &quietly[..],
            &["--", &remote(ctx, repo)?, &specs[0], &specs[1]],
        ]
        .concat(),
    )?;
    let tree = String::from_utf8_lossy(&git(ctx, &["rev-parse", &format!("{head}^{{tree}}")])?)
        .trim()
        .parse()?;
    Ok(Code {
        at: CodeRef {
            head: Some(head.clone()),
            tree,
            dirty: false,
        },
        changes: vec![],
    })
}

/// Whoever worked on a todo, in any goal, that gave a file the very content that one of these commits gives it.
pub fn authors(Step { ctx, snapshot, .. }: Step, pull: &Pull) -> Result<Vec<AgentId>> {
    let range = format!("{}..{}", pull.base.sha, pull.head.sha);
    let log = git(
        ctx,
        &[
            "log",
            "-z",
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--no-show-signature",
            "--format=",
            &range,
            "--",
        ],
    )?;
    let fields: Vec<&[u8]> = log.split(|byte| *byte == 0).collect();
    let change = |pair: &[&[u8]]| {
        // `:MODE MODE OLD NEW STATUS`, and then the path.
        let words: Vec<&str> = str::from_utf8(pair[0])
            .ok()?
            .trim()
            .strip_prefix(':')?
            .split(' ')
            .collect();
        Some((
            RepoPath::from_bytes(pair[1]),
            Content::new(words.get(1)?, words.get(3)?),
        ))
    };
    let written: HashSet<(RepoPath, Option<Content>)> =
        fields.windows(2).filter_map(change).collect();
    let is_in_it = |evidence: &Evidence| match &evidence.fact {
        Fact::Diff { changes } => changes
            .iter()
            .any(|it| written.contains(&(it.path.clone(), it.after.clone()))),
        _ => false,
    };
    let mut authors = BTreeSet::new();
    for goal in &snapshot.state.goals {
        for todo in goal.work().filter(|todo| !todo.spec.read_only) {
            if ctx
                .store
                .records(&snapshot.version, &goal.goal.id, &todo.state.evidence)?
                .iter()
                .any(is_in_it)
            {
                authors.extend(todo.state.worked_by.iter().cloned());
            }
        }
    }
    Ok(authors.into_iter().collect())
}
