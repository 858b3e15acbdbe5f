//! The verdicts on a comparison of formats.

use paired_stats::{BreakEven, FormatSamples, conversion_break_evens, mean, median};
use profile_format::study::Status;
use serde::Serialize;

use super::backends::gflops;
use super::efficiency::Bandwidth;
use super::placement;
use super::warning::{Distortion, Warning};
use crate::model::{FormatStudy, FormatTimes};

#[derive(Debug)]
pub(crate) struct FormatVerdicts {
    pub(crate) formats: Vec<Format>,
    pub(crate) warnings: Vec<Warning>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Format {
    pub(crate) name: String,
    pub(crate) device: String,
    pub(crate) status: Status,
    pub(crate) detail: String,
    pub(crate) product_s: Option<f64>,
    pub(crate) host_x_product_s: Option<f64>,
    pub(crate) first_convert_s: Option<f64>,
    pub(crate) convert_s: Option<f64>,
    pub(crate) bytes: Option<u64>,
    pub(crate) gflops: Option<f64>,
    pub(crate) bandwidth: Option<Bandwidth>,
    pub(crate) error: Option<f64>,
    pub(crate) break_even: BreakEven,
}

impl FormatVerdicts {
    pub(crate) fn of(study: &FormatStudy) -> Self {
        let emulated = study.emulated.then_some(Warning::Emulated);
        let warnings =
            Vec::from_iter(emulated.into_iter().chain(placement::warnings(&study.setup)));
        let has_cores = !Distortion::is_contention(&warnings);
        let format = |(times, break_even): (&FormatTimes, BreakEven)| {
            let product_s = median(times.products_s.iter().copied());
            let bandwidth =
                |time| Bandwidth::new(times.product_bytes, time, times.memory_bandwidth);
            Format {
                name: times.name.clone(),
                device: times.device.clone(),
                status: times.status,
                detail: times.detail.clone(),
                product_s,
                host_x_product_s: median(times.host_x_products_s.iter().copied()),
                first_convert_s: times.conversions_s.first().copied(),
                convert_s: mean(times.conversions_s.iter().copied()),
                bytes: product_s.map(|_| times.bytes),
                gflops: product_s.and_then(|time| gflops(study.matrix.entries, time)),
                bandwidth: product_s.filter(|_| has_cores).and_then(bandwidth),
                error: times.error,
                break_even,
            }
        };
        let break_evens =
            conversion_break_evens(&Vec::from_iter(study.formats.iter().map(samples)));
        Self { formats: study.formats.iter().zip(break_evens).map(format).collect(), warnings }
    }

    /// The format with the lowest median, and that median.
    pub(crate) fn fastest(&self) -> Option<(&Format, f64)> {
        let timed = self.formats.iter().filter_map(|format| Some((format, format.product_s?)));
        timed.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub(crate) fn distortion(&self) -> Option<Distortion> {
        Distortion::among(&self.warnings)
    }
}

fn samples(times: &FormatTimes) -> FormatSamples<'_> {
    let FormatTimes { name, device, conversions_s, products_s, .. } = times;
    FormatSamples { name, device, conversions_s, products_s }
}
