//! Writes a matrix, each rank its own rows into one file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Error, Result};
use crate::matrix::Matrix;
use crate::read::BinaryHeader;

impl Matrix {
    /// Saves the matrix in the binary form, from which [`read`](Self::read) takes only each
    /// rank's rows. Collective.
    ///
    /// The file has the source's numbering, and the same bytes at any number of ranks. It appears
    /// whole or not at all, and replaces any file at `path`.
    ///
    /// # Errors
    ///
    /// On every rank, if any cannot write in the folder of `path`.
    pub fn save_binary(&self, path: &Path) -> Result<()> {
        self.save(path, Self::write_binary)
    }

    /// Like [`save_binary`](Self::save_binary), as a general Matrix Market file. Its values read
    /// back exactly.
    ///
    /// # Errors
    ///
    /// As for [`save_binary`](Self::save_binary).
    pub fn save_matrix_market(&self, path: &Path) -> Result<()> {
        self.save(path, Self::write_market)
    }

    fn save(&self, path: &Path, write: fn(&Self, &PartialFile) -> io::Result<()>) -> Result<()> {
        if self.is_renumbered() {
            return self.in_source_order()?.save(path, write);
        }
        let comm = &self.comm;
        let agree = |own: io::Result<()>| {
            let failed = |cause| Error::input(format!("cannot write {}: {cause}", path.display()));
            comm.agree(own.map_err(failed))
        };
        let on_root =
            |act: &dyn Fn() -> io::Result<()>| if comm.rank() == 0 { act() } else { Ok(()) };

        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let stamp = comm.max(now);
        let partial = PartialFile(path.with_added_extension(format!("{stamp:x}.part")));
        agree(on_root(&|| File::create_new(&partial.0).map(drop)))?;
        let saved = agree(write(self, &partial).and_then(|()| partial.open()?.sync_all()))
            .and_then(|()| agree(on_root(&|| fs::rename(&partial.0, path))));
        if saved.is_err() {
            // The first failure is the one to report.
            let _ = on_root(&|| fs::remove_file(&partial.0));
        }
        saved
    }

    fn write_binary(&self, partial: &PartialFile) -> io::Result<()> {
        let rank = self.comm.rank();
        let mut end = self.comm.starts(self.local_entries() as u64)[rank];
        let (rows, cols) = (self.rows(), self.cols());
        let header =
            BinaryHeader { rows, cols, entries: self.entries(), checksum: self.hash_entries() };
        if rank == 0 {
            partial
                .open()?
                .write_all(&[header.to_bytes(), 0u64.to_le_bytes().to_vec()].concat())?;
        }
        let mut ends = partial.at(header.row_start_at(self.row_starts[rank] + 1))?;
        let mut columns = partial.at(header.column_at(end))?;
        let mut values = partial.at(header.value_at(end))?;
        for row in 0..self.local_rows() {
            self.source_row(row).try_for_each(|(column, value)| {
                end += 1;
                columns.write_all(&column.to_le_bytes()[..header.column_bytes()])?;
                values.write_all(&value.to_le_bytes())
            })?;
            ends.write_all(&end.to_le_bytes())?;
        }
        [ends, columns, values].iter_mut().try_for_each(Write::flush)
    }

    fn write_market(&self, partial: &PartialFile) -> io::Result<()> {
        // A rank's text starts where the earlier ranks' ends, which takes a dry run to learn.
        let mut length = ByteCounter(0);
        if self.comm.rank() + 1 < self.comm.size() {
            self.market_text(&mut length).expect("counting cannot fail");
        }
        let mut file = partial.at(self.comm.starts(length.0)[self.comm.rank()])?;
        self.market_text(&mut file)?;
        file.flush()
    }

    fn market_text(&self, out: &mut impl Write) -> io::Result<()> {
        if self.comm.rank() == 0 {
            writeln!(out, "%%MatrixMarket matrix coordinate real general")?;
            writeln!(out, "{} {} {}", self.rows(), self.cols(), self.entries())?;
        }
        self.source_entries()
            .try_for_each(|(i, j, value)| writeln!(out, "{} {} {value:?}", i + 1, j + 1))
    }
}

/// The file that all ranks write into, before it takes its name.
struct PartialFile(PathBuf);

impl PartialFile {
    fn open(&self) -> io::Result<File> {
        OpenOptions::new().write(true).open(&self.0)
    }

    fn at(&self, offset: u64) -> io::Result<BufWriter<File>> {
        let mut file = self.open()?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(BufWriter::with_capacity(1 << 20, file))
    }
}

/// Counts what is written to it.
struct ByteCounter(u64);

impl Write for ByteCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
