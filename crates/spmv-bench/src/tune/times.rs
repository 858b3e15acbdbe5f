//! What a search keeps of one launch's results.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use paired_stats::median;
use profile_format::Document;
use profile_format::study::{Status, Study};
use spmv_core::Backend;

#[derive(Clone, Debug, Default)]
pub(super) struct LaunchTimes {
    /// For each backend of the search, the slowest rank's time in each round: a product's, or the
    /// whole solve's.
    pub(super) backends: Vec<Vec<f64>>,
    /// Likewise for the baseline's second trials.
    pub(super) control: Vec<f64>,
    /// The places of the backends that gave a wrong result or an error.
    pub(super) failed: Vec<usize>,
    pub(super) is_busy: bool,
    pub(super) is_emulated: bool,
}

/// One trial's times on the slowest rank, which may be another for each.
#[derive(Clone, Copy, Default)]
struct Slowest {
    product_s: f64,
    setup_s: f64,
}

impl LaunchTimes {
    /// From the files in a launch's `folder`. `products` is the length of the solve, if one counts.
    pub(super) fn read(
        folder: &Path,
        ranks: u32,
        backends: &[Backend],
        products: Option<u64>,
    ) -> Result<Self> {
        let entries = folder.read_dir().with_context(|| format!("no {}", folder.display()))?;
        let files = entries.flatten().map(|entry| entry.path());
        let files = Vec::from_iter(files.filter(|file| Study::is_named(file)));
        ensure!(files.len() == ranks as usize, "only {} of {ranks} ranks left a file", files.len());

        let place_of = |name: &str| backends.iter().position(|backend| backend.name() == name);
        // The control comes after the backends.
        let mut trials = vec![Vec::<Slowest>::new(); backends.len() + 1];
        let (mut launch, mut preparation_s) = (Self::default(), 0.0_f64);
        for file in files {
            let WithConditions { document: study, conditions } =
                Study::load(&file).with_context(|| format!("cannot read {}", file.display()))?;
            ensure!(study.complete, "rank {} did not finish", study.origin.rank);
            let block = f64::from(study.schedule.block_products.max(1));
            let mut seen = vec![0; trials.len()];
            for trial in study.rounds.iter().flat_map(|round| &round.trials) {
                let place =
                    if trial.control { Some(backends.len()) } else { place_of(&trial.backend) };
                let Some(place) = place else { continue };
                if trials[place].len() == seen[place] {
                    trials[place].push(Slowest::default());
                }
                let slowest = &mut trials[place][seen[place]];
                slowest.product_s = slowest.product_s.max(trial.products_s / block);
                slowest.setup_s = slowest.setup_s.max(trial.setup_s(&study.schedule));
                seen[place] += 1;
            }
            let failed = study.backends.iter().filter(|it| it.status == Status::Failed);
            launch.failed = failed.filter_map(|it| place_of(&it.name)).collect();
            launch.is_busy |= conditions.cpu_wait.is_some_and(|wait| wait.is_busy());
            launch.is_emulated |= study.placement.gpu.is_some_and(|gpu| gpu.emulated);
            preparation_s = preparation_s.max(conditions.preparation_s.unwrap_or(0.0));
        }
        let time = |trial: Slowest| match products {
            Some(products) => preparation_s + trial.setup_s + products as f64 * trial.product_s,
            None => trial.product_s,
        };
        launch.backends = trials.into_iter().map(|it| it.into_iter().map(time).collect()).collect();
        launch.control = launch.backends.pop().unwrap_or_default();
        launch.failed.iter().for_each(|&place| launch.backends[place].clear());
        ensure!(launch.best_s().is_some(), "no backend could be timed");
        Ok(launch)
    }

    /// The median of its fastest backend.
    pub(super) fn best_s(&self) -> Option<f64> {
        self.backends.iter().filter_map(|rounds| median(rounds.iter().copied())).reduce(f64::min)
    }
}
