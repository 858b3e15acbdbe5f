//! Reads one file of a tar archive.

use std::io::{self, Read};

use super::lines::Reader;

/// A file's place in an archive.
pub(super) struct Member {
    pub(super) offset: u64,
    pub(super) size: u64,
}

impl Member {
    /// This file's bytes, given the archive's.
    pub(super) fn within(&self, mut archive: Reader) -> io::Result<impl Read + Send + use<>> {
        io::copy(&mut archive.by_ref().take(self.offset), &mut io::sink())?;
        Ok(MemberReader(archive.take(self.size)))
    }
}

struct MemberReader(io::Take<Reader>);

impl Read for MemberReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            // Only gzip's last bytes tell whether the earlier ones were damaged.
            return io::copy(self.0.get_mut(), &mut io::sink()).map(|_| 0);
        }
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("the archive is truncated")),
            count => Ok(count),
        }
    }
}
