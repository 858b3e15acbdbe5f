//! Profiles as a CUBE file: a tar of `anchor.xml`, and an index and the data of each metric.

mod anchor;
mod tree;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::ensure;
use profile_format::details::FullProfile;
use profile_format::profile::CallPath;

use tree::{ROOT, Tree};

/// The most call paths times locations that are written. CUBE stores every pair.
const MAX_VALUES: usize = 1 << 28;

struct Metric {
    name: &'static str,
    title: &'static str,
    unit: &'static str,
    values: Values,
}

#[derive(Clone, Copy)]
enum Values {
    Count(fn(&CallPath) -> u64),
    Inclusive,
    Min,
    Max,
}

/// Named as in Score-P, so that scripts find them.
const METRICS: [Metric; 5] = [
    Metric {
        name: "visits",
        title: "Visits",
        unit: "occ",
        values: Values::Count(|path| path.visits),
    },
    Metric { name: "time", title: "Time", unit: "sec", values: Values::Inclusive },
    Metric { name: "min_time", title: "Shortest visit", unit: "sec", values: Values::Min },
    Metric { name: "max_time", title: "Longest visit", unit: "sec", values: Values::Max },
    Metric {
        name: "bytes",
        title: "Bytes",
        unit: "bytes",
        values: Values::Count(|path| path.bytes),
    },
];

impl Values {
    fn is_inclusive(self) -> bool {
        matches!(self, Self::Inclusive)
    }

    fn data_type(self) -> &'static str {
        match self {
            Self::Count(_) => "UINT64",
            Self::Inclusive => "DOUBLE",
            Self::Min => "MINDOUBLE",
            Self::Max => "MAXDOUBLE",
        }
    }

    fn add(self, cell: &mut [u8; 8], path: &CallPath) {
        *cell = match self {
            Self::Count(count) => {
                u64::from_le_bytes(*cell).saturating_add(count(path)).to_le_bytes()
            }
            Self::Inclusive => (f64::from_le_bytes(*cell) + path.inclusive_s).to_le_bytes(),
            Self::Min => path.min_s.to_le_bytes(),
            Self::Max => path.max_s.to_le_bytes(),
        };
    }
}

pub(super) fn write(profiles: &[FullProfile], path: &Path) -> anyhow::Result<()> {
    let tree = Tree::merge(profiles);
    let size = tree.nodes.len().saturating_mul(tree.columns.len());
    ensure!(size <= MAX_VALUES, "it has {size} values a metric, and the limit is {MAX_VALUES}");
    let mut archive = tar::Builder::new(BufWriter::new(File::create(path)?));
    let mut add = |name: &str, contents: &[u8]| -> io::Result<()> {
        let mut header = tar::Header::new_ustar();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(contents.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, name, contents)
    };
    add("anchor.xml", anchor::text(&tree, &profiles[0].profile.program)?.as_bytes())?;
    for (id, metric) in METRICS.iter().enumerate() {
        add(&format!("{id}.index"), &index(tree.nodes.len() as u32))?;
        add(&format!("{id}.data"), &data(&tree, metric.values))?;
    }
    Ok(archive.into_inner()?.flush()?)
}

/// Lists every row.
fn index(rows: u32) -> Vec<u8> {
    let (byte_order, version, listed) = (1u32.to_le_bytes(), 0u16.to_le_bytes(), [1]);
    let mut index =
        [&b"CUBEX.INDEX"[..], &byte_order, &version, &listed, &rows.to_le_bytes()].concat();
    index.extend((0..rows).flat_map(u32::to_le_bytes));
    index
}

fn data(tree: &Tree, values: Values) -> Vec<u8> {
    const HEADER: &[u8] = b"CUBEX.DATA";
    let (rows, width) = (tree.rows(values.is_inclusive()), tree.columns.len());
    let mut data = vec![0; HEADER.len() + rows.len() * width * 8];
    data[..HEADER.len()].copy_from_slice(HEADER);
    let cells = data[HEADER.len()..].as_chunks_mut().0;
    for (place, column) in tree.columns.iter().enumerate() {
        for (path, &node) in column.location.paths.iter().zip(&column.nodes) {
            values.add(&mut cells[rows[node] * width + place], path);
            if values.is_inclusive() && path.parent.is_none() {
                values.add(&mut cells[rows[ROOT] * width + place], path);
            }
        }
    }
    data
}
