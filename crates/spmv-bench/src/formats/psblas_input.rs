//! The five lines that PSBLAS's `d_file_spmv` reads.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use spmv_core::{CpuFormat, GpuFormat, Partition};

const LONGEST_FILE: u64 = 1 << 20;

#[derive(Debug, PartialEq)]
pub(super) struct Input {
    pub(super) matrix: PathBuf,
    pub(super) cpu: CpuFormat,
    pub(super) gpu: GpuFormat,
    pub(super) partition: Partition,
}

pub(super) fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LONGEST_FILE).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(super) fn parse(text: &str) -> Result<Input> {
    ensure!(!text.starts_with("%%"), "the input file is a matrix: name it with --matrix");
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let mut values = lines.filter_map(|(line, number)| {
        let value = line.split('!').next()?.trim().trim_matches(['\'', '"']);
        (!value.is_empty()).then_some((value, number))
    });
    let mut next = |what: &str| {
        let (value, number) = values.next().ok_or_else(|| {
            anyhow!("the input file ends before {what}; its five lines are matrix, MM or HB, CPU format, GPU format, partition")
        })?;
        anyhow::Ok((value, format!("line {number} of the input file should give {what}")))
    };
    let matrix = next("the matrix")?.0.into();
    let (kind, place) = next("MM or HB")?;
    ensure!(
        ["MM", "HB"].iter().any(|known| known.eq_ignore_ascii_case(kind)),
        "{place}, not '{kind}'"
    );
    let (cpu, place) = next("the CPU format")?;
    let cpu = cpu.parse().context(place)?;
    let (gpu, place) = next("the GPU format")?;
    let gpu = gpu.parse().context(place)?;
    let (partition, place) = next("the partition as a number")?;
    // Fortran reads a number up to the first blank or comma.
    let number = partition.split([' ', '\t', ',']).next().unwrap_or_default();
    let partition = if number.parse::<i64>().context(place)? == 2 {
        Partition::Graph
    } else {
        Partition::Block
    };
    Ok(Input { matrix, cpu, gpu, partition })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_case_and_windows_habits_change_nothing() {
        let expected = Input {
            matrix: "my a.mtx".into(),
            cpu: CpuFormat::Hll,
            gpu: GpuFormat::Hlg,
            partition: Partition::Graph,
        };
        for text in [
            "my a.mtx\nMM\nHLL\nHLG\n2\n",
            "\u{feff}my a.mtx  ! the matrix\r\nmm\t! kind\r\n\r\n! formats\r\nhll\r\nHlg\r\n2   graph",
        ] {
            assert_eq!(parse(text).unwrap(), expected);
        }
        assert_eq!(parse("a\nHB\nCSR\nCSRG\n0\n").unwrap().partition, Partition::Block);
    }

    #[test]
    fn faults_are_named_with_their_line() {
        let message = |text| format!("{:#}", parse(text).unwrap_err());
        assert!(message("a\nMM\nCSR\n").contains("ends before the GPU format"));
        assert!(message("a\n\nMM\nJAD\nHLG\n1").contains("line 4"));
        assert!(message("a\nCSR\nHLG\n1\n").contains("MM or HB, not 'CSR'"));
    }
}
