//! The lines that PSBLAS's `d_file_spmv` reads: five since it has had GPUs, and three before.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytes;
use spmv_core::{CpuFormat, GpuFormat, Partition};

use crate::flags::Named;

const LONGEST_FILE: u64 = 1 << 20;
const LINES: &str = "its lines are the matrix, MM or HB, the CPU format, the GPU format and the \
                     partition, or the same without the formats";

#[derive(Debug, PartialEq)]
pub(super) struct Input {
    /// The matrix's name, perhaps with a remark after it.
    matrix_line: String,
    pub(super) formats: Option<(Named<CpuFormat>, Named<GpuFormat>)>,
    pub(super) partition: Partition,
}

pub(super) fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file.take(LONGEST_FILE)).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn ends_value(character: char) -> bool {
    character.is_whitespace() || character == ','
}

fn quoted_value(line: &str) -> Option<&str> {
    ['\'', '"'].into_iter().find_map(|quote| Some(line.strip_prefix(quote)?.split_once(quote)?.0))
}

/// Fortran reads a value up to its closing quote, or else to the first blank or comma. The rest of
/// the line is a remark, with or without a `!`.
fn value(line: &str) -> &str {
    quoted_value(line)
        .or_else(|| line.split(|it| ends_value(it) || it == '!').next())
        .unwrap_or(line)
}

pub(super) fn parse(text: &str) -> Result<Input> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    ensure!(!text.starts_with("%%"), "the input file is a matrix: name it with --matrix");
    let lines = text.split(['\n', '\r']).map(str::trim).zip(1..);
    let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('!'));
    let mut next = |what: &str| {
        let (line, number) =
            lines.next().ok_or_else(|| anyhow!("the input file ends before {what}; {LINES}"))?;
        anyhow::Ok((line, format!("line {number} of the input file should give {what}")))
    };
    let matrix_line = next("the matrix")?.0.to_owned();
    let (kind, place) = next("MM or HB")?;
    let is_kind = |known: &str| known.eq_ignore_ascii_case(value(kind));
    ensure!(is_kind("MM") || is_kind("HB"), "{place}, not '{}'", value(kind));

    let (third, place) = next("the CPU format or the partition")?;
    let (formats, partition) = match value(third).parse::<i64>() {
        Ok(partition) => (None, partition),
        Err(_) => {
            let cpu = value(third).parse().context(place)?;
            let (gpu, place) = next("the GPU format")?;
            let gpu = value(gpu).parse().context(place)?;
            let (partition, place) = next("the partition as a number")?;
            (Some((cpu, gpu)), value(partition).parse().context(place)?)
        }
    };
    let partition = if partition == 2 { Partition::Graph } else { Partition::Block };
    Ok(Input { matrix_line, formats, partition })
}

impl Input {
    /// The matrix's file. A name may have blanks, so it is the longest start of its line that names
    /// a file: in the working directory, as for PSBLAS, or else in `input_folder`.
    pub(super) fn matrix(&self, input_folder: Option<&Path>) -> PathBuf {
        let line = &self.matrix_line;
        let names: Vec<_> = match quoted_value(line) {
            Some(name) => vec![name],
            None => {
                let line = line.split('!').next().unwrap_or_default().trim_end();
                let starts = line.rmatch_indices(ends_value).map(|(end, _)| &line[..end]);
                [line].into_iter().chain(starts).collect()
            }
        };
        let folders = [Path::new("")].into_iter().chain(input_folder);
        let mut paths = folders.flat_map(|folder| names.iter().map(|name| folder.join(name)));
        paths.find(|path| path.exists() && !path.is_dir()).unwrap_or_else(|| names[0].into())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn remarks_case_and_windows_habits_change_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (matrix, file) = (folder.path().join("my a.mtx"), folder.path().join("dfs.inp"));
        fs::write(&matrix, "").unwrap();
        let clean = "my a.mtx\nMM\nHLL\nHLG\n2\n";
        let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let typed = [
            clean,
            "\u{feff}my a.mtx  ! the matrix\r\nmm\t! kind\r\n\r\n! formats\r\nhll!\r\nHlg\r\n2   graph",
            "my a.mtx   matrix\nMM   or HB\nHLL\tCPU format\nHLG, on the GPU\n2  2 is graph",
            "'my a.mtx' matrix\r\"MM\"\r'HLL' CPU\rHLG\r+2",
        ];
        for bytes in typed.map(Vec::from).into_iter().chain([utf16]) {
            fs::write(&file, bytes).unwrap();
            let input = parse(&read(&file).unwrap()).unwrap();
            let (cpu, gpu) = input.formats.unwrap();
            assert_eq!((cpu.format, gpu.format), (CpuFormat::Hll, GpuFormat::Hlg), "{input:?}");
            assert_eq!(
                (&input.matrix(file.parent()), input.partition),
                (&matrix, Partition::Graph)
            );
        }
    }

    #[test]
    fn three_lines_name_no_formats() {
        let input = parse("a\nHB\n0\n").unwrap();
        assert_eq!((input.formats, input.partition), (None, Partition::Block));
        assert_eq!(parse("a\nHB\n2 graph\n").unwrap().partition, Partition::Graph);
    }

    #[test]
    fn faults_are_named_with_their_line() {
        let message = |text| format!("{:#}", parse(text).unwrap_err());
        assert!(message("a\nMM\nCSR\n").contains("ends before the GPU format"));
        assert!(message("a\n\nMM\nJAD\nHLG\n1").contains("line 4"));
        assert!(message("a\nCSR\nHLG\n1\n").contains("MM or HB, not 'CSR'"));
    }
}
