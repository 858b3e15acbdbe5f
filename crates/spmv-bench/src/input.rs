//! From the matrix flags to rows on their ranks.

use anyhow::{Context, Result};
use profile_format::study::MatrixSummary;
use spmv_core::Matrix;

use crate::flags::MatrixFlags;
use crate::world::World;
use crate::{terminal, watchdog};

/// Collective.
pub(crate) fn load(world: &World, flags: &MatrixFlags) -> Result<(Matrix, MatrixSummary)> {
    let partition_file = flags.partition_file_for(world.size());
    if let Some(path) = &partition_file {
        // A mistyped name should not cost the read of a large matrix.
        let cause = || format!("{}: cannot be read", path.display());
        world.agree(path.metadata().with_context(cause))?;
    }
    let (mut matrix, summary) = load_unassigned(world, flags)?;
    if let Some(path) = partition_file {
        watchdog::preparing("while moving the rows to the partition file's ranks");
        matrix = matrix.with_partition_file(&path)?;
    }
    matrix.warnings().for_each(|warning| terminal::warn(world, warning));
    Ok((matrix, summary))
}

/// Like [`load`], but without any partition file, and with no warning printed. Collective.
pub(crate) fn load_unassigned(
    world: &World,
    flags: &MatrixFlags,
) -> Result<(Matrix, MatrixSummary)> {
    let (matrix, name) = match &flags.matrix {
        Some(path) => {
            watchdog::preparing("while reading and partitioning the matrix");
            let bar = terminal::progress(world, "reading", 0);
            let progress = |done, total| {
                watchdog::advance();
                bar.set_length(total);
                bar.set_position(done);
            };
            let matrix = Matrix::read_with_progress(&**world, path, flags.partition, &progress)?;
            (matrix, path.file_name().unwrap_or_default().to_string_lossy().into_owned())
        }
        None => {
            watchdog::preparing("while generating and partitioning the matrix");
            let generator = world.agree(flags.generator())?;
            world.expect_alike("IDIM", &generator)?;
            (Matrix::generate(&**world, &generator, flags.partition)?, generator.to_string())
        }
    };
    let summary = MatrixSummary {
        name,
        rows: matrix.rows(),
        cols: matrix.cols(),
        entries: matrix.entries(),
        checksum: format!("{:016x}", matrix.checksum()),
    };
    Ok((matrix, summary))
}
