//! Reading the source that an `import` command names.

use crate::import::{beads, original};
use crate::kernel::goal::import::ImportBatch;
use crate::model::Invalid;
use crate::ops::goal::import::ImportSource;
use crate::ops::{Context, Result};

/// All that the source holds, or with `-g` all that belongs to that goal.
pub fn read(ctx: &Context, source: &ImportSource) -> Result<ImportBatch> {
    let env = ctx.env();
    let goal = ctx.options.goal.as_ref();
    let batch = match source {
        ImportSource::Loopx {
            project,
            runtime_root,
        } => {
            let runtime_root = runtime_root.as_ref().map(|root| env.cwd.join(root));
            original::read(env, &env.cwd.join(project), runtime_root.as_deref(), goal)
        }
        ImportSource::Beads { path } => {
            let state = ctx.read_or_empty()?.state;
            beads::read(&env.cwd.join(path), goal, &state, ctx.now())
        }
    };
    batch.map_err(|fault| Invalid(format!("{fault}\nNothing was imported.")).into())
}
