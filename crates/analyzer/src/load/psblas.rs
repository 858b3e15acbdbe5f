//! What PSBLAS's benchmark prints: `label : value` lines, one block a backend.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::ensure;
use encoding_rs_io::DecodeReaderBytes;

use super::line_prefix;

const MAX_BYTES: u64 = 256 << 20;

/// The contents of a `run.out`, or of a batch job's output.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Printout {
    pub(crate) emulated: bool,
    /// Whether it ends within a time.
    pub(super) cut_off: bool,
    pub(crate) blocks: Vec<Block>,
}

/// One backend's single sample.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Block {
    pub(crate) backend: String,
    /// The line that names the backend, counted from 1.
    pub(crate) line: usize,
    /// The launch, if `spmv-bench` printed it.
    pub(super) launch: Option<String>,
    pub(crate) configuration: PrintedConfiguration,
    pub(crate) ranks: Option<u32>,
    /// Rank 0's rows, which tell rank counts apart where those are not printed.
    pub(crate) rows: Option<u64>,
    pub(crate) product_s: Option<f64>,
    pub(crate) setup_s: Option<f64>,
}

/// What the lines ahead of a block say was measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PrintedConfiguration {
    pub(crate) matrix: Option<String>,
    pub(crate) cpu_format: Option<String>,
    pub(crate) gpu_format: Option<String>,
    /// What its heading has in brackets, such as `no overlap`.
    pub(crate) variant: Option<String>,
}

impl PrintedConfiguration {
    pub(crate) fn format(&self) -> Option<&str> {
        self.gpu_format.as_deref().or(self.cpu_format.as_deref())
    }

    pub(crate) fn device(&self) -> Option<&'static str> {
        self.format().map(|_| if self.gpu_format.is_some() { "cuda" } else { "cpu" })
    }
}

fn parse(text: &str) -> Printout {
    let mut blocks: Vec<Block> = Vec::new();
    // What holds for the next block.
    let (mut next, mut repetitions) = (Block::default(), None);
    let (mut is_ours, mut is_open) = (false, false);
    for (line, number) in line_prefix::stripped(text, "comm backend").zip(1..) {
        let (label, value) = labelled(line);
        if label.starts_with("welcome to psblas") || label.starts_with("haloscope") {
            (next, repetitions, is_open) = (Block::default(), None, false);
            is_ours |= label.starts_with("haloscope");
        } else if let Some(rest) = label.strip_prefix("spmv benchmark") {
            let variant = rest.trim_matches([' ', '(', ')']).replace(['-', '_'], " ");
            next.configuration.variant = Some(variant).filter(|it| !it.is_empty());
        }
        let first = value.split(", ").next().unwrap_or_default();
        let configuration = &mut next.configuration;
        match (label.as_str(), blocks.last_mut().filter(|_| is_open)) {
            ("launch", _) if is_ours => next.launch = Some(value.to_owned()),
            ("matrix file" | "matrix", _) => {
                configuration.matrix = first.rsplit('/').next().map(Into::into)
            }
            ("idim", _) => configuration.matrix = Some(format!("dim {value}")),
            ("cpu matrix fmt", _) => configuration.cpu_format = Some(value.to_uppercase()),
            ("gpu matrix fmt", _) => configuration.gpu_format = Some(value.to_uppercase()),
            ("ranks", _) if is_ours => next.ranks = first.parse().ok().filter(|&ranks| ranks > 0),
            ("global rows", _) => next.rows = value.parse().ok(),
            ("repetitions", _) => repetitions = value.parse::<f64>().ok().filter(|&n| n > 0.0),
            ("comm backend", _) => {
                blocks.push(Block { backend: value.to_uppercase(), line: number, ..next.clone() });
                is_open = true;
            }
            ("avg time", Some(block)) => block.product_s = time(value).or(block.product_s),
            ("total time", Some(block)) => {
                block.product_s =
                    block.product_s.or(time(value).zip(repetitions).map(|(t, n)| t / n));
            }
            ("setup time", Some(block)) => block.setup_s = time(value),
            _ => {}
        }
    }
    let emulated = is_ours && text.to_lowercase().contains("emulated");
    Printout { emulated, cut_off: false, blocks }
}

/// Splits a line into its label, without unit or padding, and its value, which may be empty.
fn labelled(line: &str) -> (String, &str) {
    let (label, value) = line.split_once(':').unwrap_or((line, ""));
    let words: Vec<&str> = label.split_whitespace().filter(|&word| word != "[s]").collect();
    (words.join(" ").to_lowercase(), value.trim())
}

/// A time as Fortran writes it.
fn time(value: &str) -> Option<f64> {
    let number = value.split_whitespace().next()?.replace(['D', 'd'], "E");
    number.parse().ok().filter(|time: &f64| time.is_finite() && *time >= 0.0)
}

pub(super) fn read(path: &Path) -> anyhow::Result<Printout> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    let limit = MAX_BYTES >> 20;
    ensure!(
        file.metadata()?.len() <= MAX_BYTES,
        "it is too long for a printout: the limit is {limit} MiB"
    );
    DecodeReaderBytes::new(file).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    // A last line without its end may have lost its exponent, and would read as another number.
    let (whole, last) = text.rsplit_once('\n').unwrap_or_default();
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
            "[node1:12] UCX WARN: x\r\n  repetitions     : 50\r\n  gpu matrix fmt : hlg\r\n\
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
