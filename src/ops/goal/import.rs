//! `import loopx` and `import beads`: bring in another tool's goals, in one commit.
//!
//! The `import` module reads the tool's files, and `kernel::goal::import` has the rules for what is
//! kept of them.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::kernel::goal::import::{self, ImportBatch, ImportSummary};
use crate::kernel::{Draft, Refusal};
use crate::model::Op;
use crate::ops::store::connect;
use crate::ops::{Context, Response, Result, Transition};
use crate::store::Snapshot;
use crate::view::Page;
use crate::view::goal::GoalView;
use crate::view::render::{Template, Wording, Words};

#[derive(Debug, Serialize)]
pub struct ImportRequest {
    pub source: ImportSource,
    /// The most skipped items to show; 0 for all.
    pub limit: usize,
}

/// Another tool's files. Paths are relative to the caller's folder.
#[derive(Debug)]
pub enum ImportSource {
    /// The project of the original LoopX, and where its runs are if not where its registry says.
    Loopx {
        project: PathBuf,
        runtime_root: Option<PathBuf>,
    },
    /// An `issues.jsonl`, or the project that holds one.
    Beads { path: PathBuf },
}

impl ImportSource {
    fn tool(&self) -> &'static str {
        match self {
            Self::Loopx { .. } => "LoopX",
            Self::Beads { .. } => "beads",
        }
    }

    fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Loopx {
                project,
                runtime_root,
            } => {
                let mut paths = vec![project.as_path()];
                paths.extend(runtime_root.as_deref());
                paths
            }
            Self::Beads { path } => vec![path],
        }
    }
}

/// The tool's name and then its paths. The derived form would fail on a path that is not UTF-8.
impl Serialize for ImportSource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let paths = self.paths().into_iter().map(Path::to_string_lossy);
        serializer.collect_seq(std::iter::once(self.tool().into()).chain(paths))
    }
}

/// Reads a source's files. A front end passes `import::source::read`, which `ops` may not name.
pub type ReadSource = fn(&Context, &ImportSource) -> Result<ImportBatch>;

#[derive(Serialize)]
pub struct ImportResponse {
    #[serde(flatten)]
    pub summary: ImportSummary,
    /// How much of the summary's `skipped` is shown.
    #[serde(flatten)]
    pub page: Page,
    pub tool: &'static str,
    /// Each goal of the source, as it is here after the import.
    pub terms: Vec<ImportedGoalView>,
}

#[derive(Serialize)]
pub struct ImportedGoalView {
    #[serde(flatten)]
    pub goal: GoalView,
    pub open_gates: usize,
}

/// Connects first if there is no state yet.
pub fn import_goals(
    ctx: &Context,
    request: &ImportRequest,
    read: ReadSource,
) -> Result<Response<ImportResponse>> {
    let batch = read(ctx, &request.source)?;
    let written = connect::connect_and_write(ctx, &WriteImport { request, batch })?.written;

    let mut summary = written.value.clone();
    let page = Page::cut(&mut summary.skipped, request.limit);
    let view = ctx.view(&written.snapshot);
    let mut terms = vec![];
    for id in &summary.goal_ids {
        if let Ok(goal) = written.snapshot.state.goal(id) {
            terms.push(ImportedGoalView {
                goal: view.goal(goal),
                open_gates: goal.open_gates().count(),
            });
        }
    }
    let body = ImportResponse {
        summary,
        page,
        tool: request.source.tool(),
        terms,
    };
    Ok(Response::wrote(ctx, &written, body))
}

/// A request, with what its source holds. The source is read once, before connecting.
#[derive(Serialize)]
struct WriteImport<'a> {
    #[serde(flatten)]
    request: &'a ImportRequest,
    /// It depends on the time and on what is here already, so two equal calls differ in it.
    #[serde(skip)]
    batch: ImportBatch,
}

impl Transition for WriteImport<'_> {
    type Observed = ();
    type Outcome = ImportSummary;

    fn op(&self) -> Op {
        Op::Import
    }

    fn observe(&self, _: &Context, _: &Snapshot) -> Result<()> {
        Ok(())
    }

    fn decide(&self, draft: &mut Draft, (): &()) -> Result<ImportSummary, Refusal> {
        import::import(draft, &self.batch, self.request.source.tool())
    }
}

impl Wording for ImportResponse {
    fn words(&self) -> Words {
        Template::Imported.into()
    }
}
