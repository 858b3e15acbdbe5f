//! When the conversion to another matrix format pays off. It is judged as a backend's set-up is.

use crate::break_even::{BreakEven, Reason};
use crate::comparison::{Pair, PairedComparison};
use crate::estimate::mean;

/// One format's times in one launch, each the slowest rank's.
#[derive(Clone, Copy, Debug)]
pub struct FormatSamples<'a> {
    /// As in `--cpu_fmt` and `--gpu_fmt`.
    pub name: &'a str,
    /// `cpu` or `cuda`.
    pub device: &'a str,
    /// Each conversion from CSR.
    pub conversions_s: &'a [f64],
    /// The time of a product in each round. Empty for a format that failed or is unsupported.
    pub products_s: &'a [f64],
}

/// The format that a conversion on `device` has to beat.
pub fn baseline_format(device: &str) -> &'static str {
    if device == "cpu" { "CSR" } else { "CSRG" }
}

/// The break-even of each format against the baseline of its device, in the same order.
pub fn conversion_break_evens(formats: &[FormatSamples]) -> Vec<BreakEven> {
    let judge = |own: &FormatSamples| {
        let timed =
            formats.iter().filter(|it| it.device == own.device && !it.products_s.is_empty());
        let Some(baseline) = timed.clone().find(|it| it.name == baseline_format(own.device)) else {
            return BreakEven::unresolved(Reason::NoPairs);
        };
        if own.name == baseline.name {
            return BreakEven::unresolved(Reason::IsBaseline);
        }
        let convert_s = |format: &FormatSamples| mean(format.conversions_s.iter().copied());
        let extra_setup_s = convert_s(own).zip(convert_s(baseline)).map(|(own, base)| own - base);
        let rounds = own.products_s.iter().zip(baseline.products_s);
        let pairs = rounds.map(|(own, base)| Pair { gain_s: base - own, extra_setup_s });
        PairedComparison::new(vec![pairs.collect()], timed.count() - 1).break_even()
    };
    formats.iter().map(judge).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_meets_the_baseline_of_its_own_device() {
        let format = |name, device, conversions_s, products_s| FormatSamples {
            name,
            device,
            conversions_s,
            products_s,
        };
        let verdicts = conversion_break_evens(&[
            format("CSR", "cpu", &[1.0], &[2.0; 10]),
            format("AUTO", "cpu", &[20.0, 6.0], &[1.0; 10]),
            format("ELL", "cpu", &[5.0], &[24.0; 10]),
            format("HDIA", "cpu", &[], &[]),
            format("HLG", "cuda", &[5.0], &[0.1; 10]),
        ]);
        assert_eq!(
            Vec::from_iter(verdicts.iter().map(BreakEven::to_string)),
            ["baseline", "after 12 (12 to 12)", "never", "unresolved", "unresolved"]
        );
    }
}
