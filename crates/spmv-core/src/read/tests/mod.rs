//! Plays every rank of a read in one process.

mod containers;
mod refusals;
mod round_trips;

use std::collections::BTreeMap;
use std::io::Write;

use super::format::FileFormat;
use super::lines::Lines;
use super::share::Share;
use super::{harwell_boeing, listing, market};
use crate::error::Result;
use crate::matrix::entries::{Batch, Entries, Entry};
use crate::matrix::partition::even_share;

/// Values by row and column, counted from 0.
type Values = BTreeMap<(u32, u32), f64>;

const BANNER: &str = "%%MatrixMarket matrix coordinate real general\n";

/// The entries of a text file, mirrored and summed.
fn read_split(file: impl AsRef<[u8]>, ranks: usize, chunk_bytes: u64) -> Result<Values> {
    let mut on_disk = tempfile::NamedTempFile::new().unwrap();
    on_disk.write_all(file.as_ref()).unwrap();
    let source = super::archive::open_matrix(on_disk.path())?;
    let mut stored = Vec::new();
    let shape = if FileFormat::of(&source.head)? == FileFormat::Market {
        let header = market::MarketHeader::parse(source.content().unwrap())?.listing;
        let share = |rank| Share { rank, ranks, threads: 2, chunk_bytes };
        let scans = (0..ranks).map(|rank| header.scan(&source, share(rank), &|| ()));
        let scans = scans.collect::<Result<Vec<_>>>()?;
        let all = listing::tallies(scans.iter().flatten());
        for pieces in scans {
            stored.extend(header.settle(&source, pieces, &all)?.0);
        }
        header.shape
    } else {
        let open = || Lines::new(source.content().unwrap());
        for rank in 0..ranks {
            let mut lines = open();
            let header = harwell_boeing::HbHeader::parse(&mut lines)?;
            let own = even_share(header.shape.stored, rank, ranks);
            stored.push(Batch::new(header.scan(&mut lines, own, &|| ())?));
        }
        harwell_boeing::HbHeader::parse(&mut open())?.shape
    };
    let mut values = Values::new();
    let mut add = |run: &[Entry]| {
        for entry in run {
            *values.entry((entry.row, entry.column)).or_default() += entry.value;
        }
    };
    let entries = Entries { batches: stored, mirror: shape.mirror() };
    let some_rows = even_share(shape.rows, ranks / 2, ranks);
    entries.inside(some_rows.clone(), &mut add);
    entries.outside(some_rows, &mut add);
    Ok(values)
}

/// The outcome of a read, which must not depend on how the file is split.
#[track_caller]
fn read(file: impl AsRef<[u8]>) -> Result<Values> {
    let whole = read_split(&file, 1, 1 << 18);
    assert_eq!(read_split(&file, 3, 7), whole);
    whole
}

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, expected: &str) {
    let message = read(file).expect_err(expected).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
