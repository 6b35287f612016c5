//! Reads the source that an `import` command names.

use crate::import::{beads, original};
use crate::kernel::goal::import::ImportBatch;
use crate::model::Invalid;
use crate::ops::goal::import::ImportSource;
use crate::ops::{Context, Result};

/// Reads all that the source holds. With `-g`, it reads only that goal of the original's, or puts
/// the issues of beads into that goal.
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
    batch.map_err(|error| Invalid(format!("{error}\nNothing was imported.")).into())
}
