//! The binary matrix, of which each rank reads only its rows. `docs/matrices.md` gives the layout.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::rc::Rc;

use super::errors::{SHORT_HEADER, unreadable};
use super::format::MAGIC;
use super::share::Progress;
use super::source::Source;
use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::matrix::block_rule::BlockRule;
use crate::matrix::partition::{Distribution, block_start};
use crate::matrix::{BlockBuilder, LocalBlock};
use crate::resources::{Resources, STORED_ENTRY_BYTES, reserve};

const VERSION: u64 = 1;
const HEADER_BYTES: u64 = 48;

/// What follows the magic bytes and the version. The arrays' places follow from it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BinaryHeader {
    pub(crate) rows: u64,
    pub(crate) cols: u64,
    pub(crate) entries: u64,
    pub(crate) checksum: u64,
}

impl BinaryHeader {
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let words = [VERSION, self.rows, self.cols, self.entries, self.checksum];
        [&MAGIC, words.map(u64::to_le_bytes).as_flattened()].concat()
    }

    /// From the `head` of a file of `size` bytes.
    fn parse(head: &[u8], size: u64) -> Result<Self> {
        let words: Vec<u64> = head.as_chunks().0.iter().map(|w| u64::from_le_bytes(*w)).collect();
        let [_, version, rows, cols, entries, checksum, ..] = words[..] else {
            return Err(Error::input(SHORT_HEADER));
        };
        if version != VERSION {
            return Err(Error::input(format!(
                "this binary matrix has version {version}, but this release reads version \
                 {VERSION}; use a newer release"
            )));
        }
        let header = Self { rows, cols, entries, checksum };
        if rows > size / 8 || entries > size / 12 || header.value_at(entries) != size {
            return Err(Error::input(format!(
                "truncated or damaged: {size} bytes do not match {rows} rows and {entries} entries"
            )));
        }
        Ok(header)
    }

    pub(crate) fn column_bytes(&self) -> usize {
        if self.cols <= 1 << 32 { 4 } else { 8 }
    }

    pub(crate) fn row_start_at(&self, row: u64) -> u64 {
        HEADER_BYTES + 8 * row
    }

    pub(crate) fn column_at(&self, entry: u64) -> u64 {
        self.row_start_at(self.rows + 1) + self.column_bytes() as u64 * entry
    }

    pub(crate) fn value_at(&self, entry: u64) -> u64 {
        self.column_at(self.entries) + 8 * entry
    }
}

/// An open binary matrix. Nothing here needs MPI.
pub(super) struct BinaryFile<'a> {
    path: &'a Path,
    file: File,
    pub(super) header: BinaryHeader,
}

impl<'a> BinaryFile<'a> {
    pub(super) fn open(source: &'a Source) -> Result<Self> {
        if !source.is_plain {
            return Err(Error::input("ranks seek in a binary matrix, so unpack it first"));
        }
        let (path, header) = (&source.path, BinaryHeader::parse(&source.head, source.size)?);
        Ok(Self { path, file: File::open(path).map_err(unreadable)?, header })
    }

    /// Where a rank's rows start, found by a few reads of the row starts.
    pub(super) fn first_row(&self, rank: usize, ranks: usize) -> Result<u64> {
        let BinaryHeader { rows, entries, .. } = self.header;
        block_start(rows, entries, (rank, ranks), |row| self.row_start(row))
    }

    fn row_start(&self, row: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        self.file.read_exact_at(&mut bytes, self.header.row_start_at(row)).map_err(unreadable)?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// `tick` is told the fraction done.
    pub(super) fn block(
        &self,
        rows: Range<u64>,
        own_columns: Range<u64>,
        tick: impl Fn(f64),
    ) -> Result<LocalBlock> {
        let header = &self.header;
        let damaged = |row: u64| Error::input(format!("damaged at row {}", row + 1));
        let (first, last) = (self.row_start(rows.start)?, self.row_start(rows.end)?);
        if first > last || last > header.entries {
            return Err(damaged(rows.start));
        }
        let count = (rows.end - rows.start) as usize;
        let mut builder = BlockBuilder::new(own_columns, count, (last - first) as usize)?;
        let mut ends = self.array(header.row_start_at(rows.start + 1))?;
        let mut columns = self.array(header.column_at(first))?;
        let mut values = self.array(header.value_at(first))?;

        let (mut start, mut entries) = (first, Vec::new());
        for row in rows {
            let end = ends.next::<8>()?;
            if end < start || end > last {
                return Err(damaged(row));
            }
            entries.clear();
            reserve(&mut entries, (end - start) as usize)?;
            for _ in start..end {
                let is_narrow = header.column_bytes() == 4;
                let column = if is_narrow { columns.next::<4>() } else { columns.next::<8>() }?;
                entries.push((column, f64::from_bits(values.next::<8>()?)));
            }
            let in_range = entries.last().is_none_or(|last| last.0 < header.cols);
            if !in_range || !entries.is_sorted_by(|a, b| a.0 < b.0) {
                return Err(damaged(row));
            }
            builder.push_row(&entries)?;
            if start >> 20 != end >> 20 {
                tick((end - first) as f64 / (last - first) as f64);
            }
            start = end;
        }
        builder.finish()
    }

    fn array(&self, offset: u64) -> Result<Array> {
        let open = || -> io::Result<File> {
            let mut file = File::open(self.path)?;
            file.seek(SeekFrom::Start(offset))?;
            Ok(file)
        };
        Ok(Array(BufReader::with_capacity(1 << 17, open().map_err(unreadable)?)))
    }
}

/// Little-endian words, read in order.
struct Array(BufReader<File>);

impl Array {
    #[inline]
    fn next<const BYTES: usize>(&mut self) -> Result<u64> {
        let mut word = [0; 8];
        self.0.read_exact(&mut word[..BYTES]).map_err(unreadable)?;
        Ok(u64::from_le_bytes(word))
    }
}

pub(super) fn read(comm: Rc<Comm>, source: &Source, progress: Progress) -> Result<Matrix> {
    let file = comm.agree(BinaryFile::open(source))?;
    let BinaryHeader { rows, cols, entries, checksum } = file.header;
    comm.agree(Resources::of(&comm).admit(rows, cols, entries as f64 * STORED_ENTRY_BYTES))?;

    let (rank, ranks) = (comm.rank(), comm.size());
    let own_rows = || Ok(file.first_row(rank + 1, ranks)? - file.first_row(rank, ranks)?);
    let distribution = Distribution::for_rows(comm.starts(comm.agree(own_rows())?), cols)?;
    let tick = |done: f64| progress((done * source.size as f64) as u64, source.size);
    let block =
        comm.agree(file.block(distribution.rows_of(rank), distribution.columns_of(rank), tick))?;

    let mut matrix = Matrix::new(comm, distribution, block);
    matrix.provenance.block_rule = BlockRule::Bisection;
    if matrix.checksum() != checksum {
        return Err(Error::input("damaged: the entries do not match the checksum"));
    }
    Ok(matrix)
}
