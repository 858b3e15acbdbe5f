//! The members of a zip archive, stored or deflated.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;

use crc32fast::Hasher;
use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};

use crate::comm::Comm;
use crate::error::{Error, Result};
use crate::matrix::partition::even_share;
use crate::read::arrays::Content;
use crate::read::errors::unreadable;
use crate::read::lines::Reader;
use crate::read::source::{MOST_INFLATION, Source, skip};

const DAMAGED: &str = "an array does not match its checksum";

#[derive(Clone)]
pub(super) struct ZipMember<'a> {
    source: &'a Source,
    /// Where in the archive its bytes lie.
    place: Range<u64>,
    is_deflated: bool,
    /// Once inflated.
    pub(super) size: u64,
    checksum: u32,
}

impl<'a> ZipMember<'a> {
    /// The member with this name, if the archive has one.
    pub(super) fn find(source: &'a Source, name: &str) -> Result<Option<Self>> {
        let broken = |cause: rawzip::Error| {
            Error::input(format!("this zip archive is truncated or damaged: {cause}"))
        };
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let file = File::open(&source.path).map_err(unreadable)?;
        let archive = ZipArchive::from_file(file, &mut buffer).map_err(broken)?;
        let mut records = archive.entries(&mut buffer);
        while let Some(record) = records.next_entry().map_err(broken)? {
            if record.file_path().as_bytes() != name.as_bytes() {
                continue;
            }
            let is_deflated = match record.compression_method() {
                CompressionMethod::STORE => false,
                CompressionMethod::DEFLATE => true,
                _ => return Err(Error::input(format!("{name} is compressed, but not by deflate"))),
            };
            let entry = archive.get_entry(record.wayfinder()).map_err(broken)?;
            let ((start, end), size) =
                (entry.compressed_data_range(), record.uncompressed_size_hint());
            let packed = end.min(source.size).saturating_sub(start);
            if size > packed.saturating_mul(if is_deflated { MOST_INFLATION } else { 1 }) {
                return Err(Error::input(format!("truncated: {name} cannot hold {size} bytes")));
            }
            let (place, checksum) = (start..start + packed, record.crc32());
            return Ok(Some(Self { source, place, is_deflated, size, checksum }));
        }
        Ok(None)
    }

    /// Checks a stored member, each rank a share. A deflated one is checked by the rank that
    /// inflates its end. Collective.
    pub(super) fn verify(&self, comm: &Comm) -> Result<()> {
        if self.is_deflated {
            return Ok(());
        }
        let share = |rank| even_share(self.size, rank, comm.size());
        let own = share(comm.rank());
        let hash = || -> io::Result<u32> {
            let reader = self.starting_at(own.start)?.take(own.end - own.start);
            let mut reader = flate2::CrcReader::new(reader);
            io::copy(&mut reader, &mut io::sink())?;
            Ok(reader.crc().sum())
        };
        let mut parts = vec![0; comm.size()];
        parts[comm.rank()] = comm.agree(hash().map_err(unreadable))?.into();
        let mut whole = Hasher::new();
        for (rank, part) in comm.sum_each(&parts).into_iter().enumerate() {
            let Range { start, end } = share(rank);
            whole.combine(&Hasher::new_with_initial_len(part as u32, end - start));
        }
        match whole.finalize() == self.checksum {
            true => Ok(()),
            false => Err(unreadable(io::Error::other(DAMAGED))),
        }
    }
}

impl Content for ZipMember<'_> {
    fn starting_at(&self, offset: u64) -> io::Result<Reader> {
        let Range { start, end } = self.place;
        if !self.is_deflated {
            return Ok(Box::new(self.source.at(start + offset)?.take(self.size - offset)));
        }
        let reader = DeflateDecoder::new(self.source.at(start)?.take(end - start)).take(self.size);
        let checked = Checked { reader, hasher: Hasher::new(), checksum: self.checksum };
        let mut reader = BufReader::with_capacity(1 << 15, checked);
        skip(&mut reader, offset)?;
        Ok(Box::new(reader))
    }
}

/// Fails in place of giving its last bytes, if they do not complete the checksum.
struct Checked<R> {
    reader: io::Take<R>,
    hasher: Hasher,
    checksum: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        if self.reader.limit() == 0 && self.hasher.clone().finalize() != self.checksum {
            return Err(io::Error::other(DAMAGED));
        }
        Ok(count)
    }
}
