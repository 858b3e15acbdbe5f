//! What a search keeps of one launch's results.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use paired_stats::median;
use profile_format::study::Status;
use result_reader::Sample;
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

impl LaunchTimes {
    /// From the files in a launch's `folder`. `products` is the length of the solve, if one counts.
    pub(super) fn read(
        folder: &Path,
        ranks: u32,
        backends: &[Backend],
        products: Option<u64>,
    ) -> Result<Self> {
        ensure!(folder.is_dir(), "no {}", folder.display());
        let mut damage = Vec::new();
        let studies = result_reader::files(folder, &mut damage)?.studies;
        let files = result_reader::Files { studies, ..Default::default() };
        let stored = result_reader::launches(&files, &mut damage).pop();
        let stored = stored.with_context(|| format!("only 0 of {ranks} ranks left a file"))?;
        let found = stored.studies.len();
        ensure!(found == ranks as usize, "only {found} of {ranks} ranks left a file");
        for study in &stored.studies {
            ensure!(study.complete, "rank {} did not finish", study.origin.rank);
        }

        let times = stored.times();
        let preparation_s = times.preparation_s.unwrap_or(0.0);
        let time = |sample: &Sample| match products {
            Some(products) => {
                Some(preparation_s + sample.setup_s? + products as f64 * sample.product_s?)
            }
            None => sample.product_s,
        };
        let mut launch = Self {
            control: times.rounds.iter().filter_map(|round| time(round.control()?)).collect(),
            is_busy: stored.is_busy(),
            is_emulated: stored
                .studies
                .iter()
                .any(|it| it.placement.gpu.as_ref().is_some_and(|gpu| gpu.emulated)),
            ..Self::default()
        };
        for (place, backend) in backends.iter().enumerate() {
            let samples = times.rounds.iter().filter_map(|round| round.sample(backend.name()));
            launch.backends.push(samples.filter_map(time).collect());
            let mut outcomes = stored.studies[0].backends.iter();
            if outcomes.any(|it| it.name == backend.name() && it.status == Status::Failed) {
                launch.failed.push(place);
            }
        }
        launch.failed.iter().for_each(|&place| launch.backends[place].clear());
        ensure!(launch.best_s().is_some(), "no backend could be timed");
        Ok(launch)
    }

    /// The median of its fastest backend.
    pub(super) fn best_s(&self) -> Option<f64> {
        self.backends.iter().filter_map(|rounds| median(rounds.iter().copied())).reduce(f64::min)
    }
}
