//! Profiles as a CUBE file: a tar of `anchor.xml`, and an index and the data of each metric.

mod anchor;
mod metrics;
mod mpi;
mod tree;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::ensure;
use profile_format::profile::Profile;

use super::purpose::Purposes;
use metrics::Values;
use tree::Tree;

/// The most call paths times locations that are written. CUBE stores every pair.
const MAX_VALUES: usize = 1 << 28;

pub(super) fn write(profiles: &[Profile], path: &Path) -> anyhow::Result<()> {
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
    let of_mpi = metrics::OF_MPI_ENTRIES.iter().filter(|_| !tree.entries.is_empty());
    let metrics = Vec::from_iter(metrics::OF_CALL_PATHS.iter().chain(of_mpi));
    let (purposes, program) = (Purposes::new(profiles), &profiles[0].program);
    add("anchor.xml", anchor::text(&tree, &metrics, &purposes, program)?.as_bytes())?;
    for (id, metric) in metrics.iter().enumerate() {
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
        for (node, value) in values.of(tree, column) {
            value.add_to(&mut cells[rows[node] * width + place]);
        }
    }
    data
}
