//! What PSBLAS's benchmark prints: `label : value` lines, one block a backend.

use std::fs;
use std::path::Path;

use anyhow::Context;

/// The contents of a `run.out`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Printout {
    /// The launch that it names, if `spmv-bench` printed it.
    pub(crate) launch: Option<String>,
    pub(crate) emulated: bool,
    /// Whether it ends within a time.
    pub(super) cut_off: bool,
    pub(crate) blocks: Vec<Block>,
}

/// One backend's single sample.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Block {
    pub(crate) backend: String,
    pub(crate) configuration: PrintedConfiguration,
    pub(crate) product_s: Option<f64>,
    pub(crate) setup_s: Option<f64>,
}

/// What the lines ahead of a block say was measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PrintedConfiguration {
    pub(crate) matrix: Option<String>,
    pub(crate) cpu_format: Option<String>,
    pub(crate) gpu_format: Option<String>,
}

impl PrintedConfiguration {
    pub(crate) fn format(&self) -> Option<&str> {
        self.gpu_format.as_deref().or(self.cpu_format.as_deref())
    }

    pub(crate) fn device(&self) -> Option<&'static str> {
        self.format().map(|_| if self.gpu_format.is_some() { "cuda" } else { "cpu" })
    }
}

pub(super) fn parse(text: &str) -> Printout {
    let ours =
        text.lines().any(|line| line.trim_start_matches('\u{feff}').starts_with("Haloscope"));
    let emulated = ours && text.to_lowercase().contains("emulated");
    let mut printout = Printout { emulated, ..Printout::default() };
    let mut configuration = PrintedConfiguration::default();
    let mut repetitions = None;
    for (label, value) in text.lines().filter_map(labelled) {
        match (label.as_str(), printout.blocks.last_mut()) {
            ("launch", _) if ours => printout.launch = Some(value.to_owned()),
            ("matrix file" | "matrix", _) => {
                configuration.matrix = value
                    .split(", ")
                    .next()
                    .and_then(|path| path.rsplit('/').next())
                    .map(Into::into)
            }
            ("idim", _) => configuration.matrix = Some(format!("dim {value}")),
            ("cpu matrix fmt", _) => configuration.cpu_format = Some(value.to_uppercase()),
            ("gpu matrix fmt", _) => configuration.gpu_format = Some(value.to_uppercase()),
            ("repetitions", _) => repetitions = value.parse::<f64>().ok().filter(|&n| n > 0.0),
            ("comm backend", _) => printout.blocks.push(Block {
                backend: value.to_uppercase(),
                configuration: configuration.clone(),
                ..Block::default()
            }),
            ("avg time", Some(block)) => block.product_s = time(value).or(block.product_s),
            ("total time", Some(block)) => {
                block.product_s =
                    block.product_s.or(time(value).zip(repetitions).map(|(t, n)| t / n));
            }
            ("setup time", Some(block)) => block.setup_s = time(value),
            _ => {}
        }
    }
    printout
}

/// Splits a line into its label, without unit or padding, and its value.
fn labelled(line: &str) -> Option<(String, &str)> {
    // `srun --label` puts the rank in front of every line.
    let line = line
        .split_once(':')
        .filter(|(rank, _)| rank.trim().parse::<u32>().is_ok())
        .map_or(line, |(_, rest)| rest);
    let (label, value) = line.trim_start_matches('\u{feff}').split_once(':')?;
    let words: Vec<&str> = label.split_whitespace().filter(|&word| word != "[s]").collect();
    Some((words.join(" ").to_lowercase(), value.trim()))
}

/// A time as Fortran writes it.
fn time(value: &str) -> Option<f64> {
    let number = value.split_whitespace().next()?.replace(['D', 'd'], "E");
    number.parse().ok().filter(|time: &f64| time.is_finite() && *time >= 0.0)
}

pub(super) fn read(path: &Path) -> anyhow::Result<Printout> {
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    // A last line without its end may have lost its exponent, and would read as another number.
    let (whole, last) = text.rsplit_once('\n').context("it is empty or cut off")?;
    let last_is_whole = last
        .trim_end()
        .rsplit_once(['E', 'e', 'D', 'd'])
        .is_some_and(|(_, exponent)| exponent.len() == 3);
    let cut_off = !last_is_whole && last.contains(" time");
    Ok(Printout { cut_off, ..parse(if cut_off { whole } else { &text }) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_blocks_among_other_output() {
        let printout = parse(
            "[node1:12] UCX WARN: x\r\n 0:  repetitions     : 50\r\n  gpu matrix fmt : hlg\r\n\
             comm backend    : p2p\r\n  total time [s]  :  5.00000D-02\r\n\
             comm backend : MPI_PUT\n avg time   [s]  :  9.0E-04\n setup time [s] : 1.5E-01\n\
             comm backend : MPI_GET\n avg time   [s]  : ************\n",
        );
        let times: Vec<_> =
            printout.blocks.iter().map(|b| (&*b.backend, b.product_s, b.setup_s)).collect();
        assert_eq!(
            times,
            [
                ("P2P", Some(1e-3), None),
                ("MPI_PUT", Some(9e-4), Some(0.15)),
                ("MPI_GET", None, None)
            ]
        );
        assert_eq!(printout.blocks[1].configuration.gpu_format.as_deref(), Some("HLG"));
    }
}
